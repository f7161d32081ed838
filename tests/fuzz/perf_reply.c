/* Any bytes as a device's PerfMgt answers, through the engine and the sampler to each format. */
#include "sm/session/health.h"
#include "support/fuzz.h"
#include "ui/counters/counters.h"

#include <infiniband/mad.h>
#include <math.h>

/* Each answer is a byte that says how it goes, and then that many bytes of payload. */
enum {
    HOW_LOST = 0xff,
    HOW_REJECTED = 0xfe,
    MOST_IN_FLIGHT = 4,
};

struct device {
    struct transport transport;
    const uint8_t *data;
    size_t size, waiting;
    uint8_t requests[MOST_IN_FLIGHT][MAD_BYTES];
};

static bool take_request(struct transport *transport, const struct mad_packet *packet, int timeout)
{
    struct device *device = (struct device *)transport;
    (void)timeout;
    memcpy(device->requests[device->waiting++], packet->bytes, MAD_BYTES);
    return true;
}

static enum receipt answer(struct transport *transport, struct mad_packet *packet, int timeout)
{
    struct device *device = (struct device *)transport;
    (void)timeout;
    if (!device->waiting)
        return RECEIPT_NOTHING;
    memcpy(packet->bytes, device->requests[--device->waiting], MAD_BYTES);
    packet->length = MAD_BYTES;
    size_t how = device->size ? (device->size--, *device->data++) : 0;
    if (how == HOW_LOST)
        return RECEIPT_EXPIRED;
    mad_set_field(packet->bytes, 0, IB_MAD_RESPONSE_F, 1);
    if (how == HOW_REJECTED) {
        mad_set_field(packet->bytes, 0, IB_MAD_STATUS_F, IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
        return RECEIPT_PACKET;
    }
    size_t length = (size_t)fmin(fmin((double)how, IB_PC_DATA_SZ), (double)device->size);
    memcpy(packet->bytes + IB_PC_DATA_OFFS, device->data, length);
    device->data += length;
    device->size -= length;
    return RECEIPT_PACKET;
}

static struct fabric *one_port(void)
{
    struct fabric *fabric = fabric_new();
    struct port *port = &fabric_add_node(fabric, 1, NODE_CA, 1, "host")->ports[1];
    port->known = true;
    port->lid = 1;
    port->state = LINK_ACTIVE;
    port->rate = (struct link_rate){4, SPEED_EDR};
    port->vls = port->vl_cap = 4;
    port->capabilities = CAP_SL_MAPPING;
    port->live.every_row = fabric_sl2vl(fabric, &(struct sl2vl){{0, 1, 2, 3, VL_DROP, 7}});
    fabric->local = port;
    fabric_index(fabric);
    return fabric;
}

static void print_every_format(struct session *session, const struct tally *tally)
{
    static FILE *sink;
    struct counter_report report = {session};
    if (!sink)
        sink = fopen("/dev/null", "w");
    vec_add(&report.ports)->tally = tally;
    report_print_table(sink, &report);
    report_print_csv(sink, &report);
    report_print_json(sink, &report);
    report_print_prometheus(sink, &report);
    vec_free(&report.ports);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct transport_ops ops = {.send = take_request, .receive = answer};
    struct device device = {{&ops}, data, size};
    struct tallies tallies = {0};
    struct error error;
    struct session *session = xcalloc(1, sizeof *session);
    lock_init(&session->lock);
    lock_take(&session->lock);
    session->fabric = one_port();
    session->workspace = workspace_new(config_from_texts((const char *[]){"", NULL, NULL}));
    session->transport = &device.transport;
    session->engine = engine_start(session->transport, &session->lock, (struct engine_settings){0});
    session->monitor = monitor_open(session, &error);
    session->live = true;

    for (int round = 0; round < 8 && device.size; round++) {
        session->clock_offset++;
        tallies_read(&tallies, session->monitor, &session->fabric->ports);
        if (monitor_load(session->monitor, session->fabric->local).value < 0)
            abort();
    }
    if (tallies.current.count)
        print_every_format(session, tallies.current.at[0]);

    tallies_free(&tallies);
    monitor_close(session->monitor);
    health_free(session->health);
    engine_stop(session->engine);
    workspace_free(session->workspace);
    fabric_free(session->fabric);
    for (size_t i = 0; i < session->log_count; i++)
        free(session->log[i].text);
    lock_release(&session->lock);
    lock_destroy(&session->lock);
    free(session);
    return 0;
}
