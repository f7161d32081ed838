/* A fabric of arbitrary answers: discovered, merged, read through the engine, and shown. */
#include "sm/mad/discover.h"
#include "sm/mad/read.h"
#include "sm/mad/wire.h"
#include "support/fuzz.h"
#include "ui/commands/show.h"

struct liar {
    struct transport transport;
    const uint8_t *data;
    size_t size, next;
    VEC(struct { uint8_t bytes[MAD_BYTES]; }) pending;
};

static uint8_t next_byte(struct liar *liar)
{
    return liar->data[liar->size - 1 - liar->next++ % liar->size];
}

static bool take(struct transport *transport, const struct mad_packet *packet, int timeout_ms)
{
    (void)timeout_ms;
    memcpy(vec_add(&((struct liar *)transport)->pending)->bytes, packet->bytes, MAD_BYTES);
    return true;
}

static enum receipt answer(struct transport *transport, struct mad_packet *packet, int timeout_ms)
{
    struct liar *liar = (struct liar *)transport;
    (void)timeout_ms;
    if (!liar->pending.count || liar->next > 20000)
        return RECEIPT_GONE;
    memcpy(packet->bytes, liar->pending.at[--liar->pending.count].bytes, MAD_BYTES);
    uint8_t mood = next_byte(liar);
    mad_set_field(packet->bytes, 0, IB_MAD_RESPONSE_F, 1);
    mad_set_field(packet->bytes, 0, IB_DRSMP_STATUS_F, mood == 0xfe ? 0x1c : 0);
    for (size_t i = 0; i < IB_SMP_DATA_SIZE; i++)
        packet->bytes[IB_SMP_DATA_OFFS + i] = next_byte(liar);
    return mood == 0xfd ? RECEIPT_EXPIRED : RECEIPT_PACKET;
}

static void read_and_show(struct fabric *fabric, struct liar *liar)
{
    struct session *session = xcalloc(1, sizeof *session);
    struct config *files = config_from_texts((const char *[]){"", NULL, NULL});
    session->fabric = fabric;
    session->config = files;
    lock_init(&session->lock);
    lock_take(&session->lock);
    session->engine = engine_start(&liar->transport, &session->lock, (struct engine_settings){0});
    read_ports(session, NULL, READ_OVERVIEW, PRIORITY_OPERATOR, NULL);
    read_ports(session, NULL, READ_PORT_INFO | READ_WHOLE, PRIORITY_OPERATOR, NULL);
    read_managers(session);
    engine_stop(session->engine);

    FILE *out = fmemopen(NULL, 1 << 16, "w");
    show_print_tables(session, out, &fabric->ports);
    fclose(out);
    json_decref(show_topology_json(session));
    json_decref(show_tables_json(session, &fabric->ports));
    lock_release(&session->lock);
    lock_destroy(&session->lock);
    vec_free(&session->managers);
    config_free(files);
    free(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct transport_ops ops = {.send = take, .receive = answer};
    struct liar liar = {{&ops}, data, size};
    struct error error;
    struct fabric *found = discover_decode(data, size, &error);
    if (!found)
        return 0;
    struct fabric *fabric = fabric_new();
    fabric_merge(fabric, found);
    read_and_show(fabric, &liar);
    fabric_merge(fabric, found);
    fabric_free(fabric);
    fabric_free(found);
    vec_free(&liar.pending);
    return 0;
}
