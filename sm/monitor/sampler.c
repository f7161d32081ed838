#include "sampler.h"

#include "qos/model/names.h"
#include "sm/mad/wire.h"

/* A sweep asks for VL waits on links at least this full. */
#define IN_USE_LOAD 0.01
/* Until an attribute that got no answer is asked for again; four times as long each time. */
#define FIRST_PATIENCE_SECONDS 60.0

/* What has been learnt of the agent that answers for a switch, or for an adapter's port. */
struct device {
    uint16_t has, lacks; /* by enum attribute; in neither until it has been tried */
    uint16_t mute;       /* those of `lacks` that merely went unanswered */
    double mute_since, patience;
    struct abilities abilities;
    uint16_t tick_bytes; /* a lane's, by PortSamplesControl; 0 if not known */
    bool distrusted, silent;
};

struct port_notes {
    struct device device; /* on agents only */
    /* The last totals, to tell whether the port is in use. */
    double time;
    uint64_t sent, waited;
    /* All that has been cleared, so that readings go on counting. NULL if nothing has. */
    struct lanes *cleared;
};

struct sampler {
    struct session *session;
    VEC(struct port_notes) notes; /* by port index */
};

/* The reading of one port, while it is being made. */
struct visit {
    struct reading reading;
    uint8_t counters[MAD_PAYLOAD_BYTES]; /* PortCounters as it came */
    enum attribute attribute;
    bool clearing; /* `attribute` has been read, and is to be cleared next */
};

/* The ports of one device, which are asked in turn. */
struct chain {
    struct port **next, **end;
    struct visit *visit;
};

struct run {
    struct sampler *sampler;
    const struct sampling *sampling;
    VEC(struct chain) chains;
    size_t unanswered, newly_silent;
    const struct port *first_silent;
};

struct sampler *sampler_new(struct session *session)
{
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->session = session;
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    vec_each (notes, &sampler->notes)
        free(notes->cleared);
    vec_free(&sampler->notes);
    free(sampler);
}

static struct device *device_of(struct sampler *sampler, const struct port *port)
{
    return &sampler->notes.at[port_agent(port)->index].device;
}

bool sampler_is_silent(const struct sampler *sampler, const struct port *port)
{
    size_t index = port_agent(port)->index;
    return index < sampler->notes.count && sampler->notes.at[index].device.silent;
}

static void distrust(struct device *device, enum attribute attribute)
{
    device->lacks |= 1 << attribute;
    device->distrusted |= attribute_lane_set(attribute) == LANES_TRANSMIT;
}

void sampler_distrust_wide_lanes(struct sampler *sampler, const struct port *port)
{
    distrust(device_of(sampler, port), ATTRIBUTE_TRANSMIT_SL64);
}

/* ibsim has no SL counters and no PortSamplesControl. It hands a request that it does not know to
 * the subnet manager on that node, and OpenSM dies of it. A manager can start anywhere at any
 * moment, so none is sent. */
static bool would_upset_ibsim(const struct session *session, enum attribute attribute)
{
    return (attribute == ATTRIBUTE_SAMPLES_CONTROL ||
            (attribute >= ATTRIBUTE_TRANSMIT_SL64 && attribute <= ATTRIBUTE_RECEIVE_SL32)) &&
           !strncmp(session->transport->name, "ibsim", strlen("ibsim"));
}

static bool is_in_use(const struct port_notes *notes, const struct port *port,
                      const struct reading *reading)
{
    if (!notes->time)
        return false;
    double words = (double)(reading->counter[COUNTER_TRANSMIT_DATA] - notes->sent);
    double room = link_bits_per_second(port->rate) * (reading->time - notes->time);
    return words * 8 * COUNTER_WORD_BYTES > IN_USE_LOAD * room ||
           reading->counter[COUNTER_WAIT] != notes->waited ||
           reading->stuck & (1 << COUNTER_TRANSMIT_DATA | 1 << COUNTER_WAIT);
}

static bool wants_lanes(struct run *run, const struct port *port, struct visit *visit)
{
    enum lane_set set = attribute_lane_set(visit->attribute);
    enum sampling_depth depth = run->sampling->depth;
    struct lanes *lanes = &visit->reading.lanes[set];
    if (lanes->bits)
        return false;
    if (set != LANES_WAIT)
        return set == LANES_TRANSMIT || depth == DEPTH_FULL;
    lanes->put_off = depth == DEPTH_SWEEP &&
                     !is_in_use(&run->sampler->notes.at[port->index], port, &visit->reading);
    return !lanes->put_off;
}

static bool wants(struct run *run, const struct port *port, struct visit *visit)
{
    const struct device *device = device_of(run->sampler, port);
    if (device->lacks >> visit->attribute & 1 ||
        would_upset_ibsim(run->sampler->session, visit->attribute))
        return false;
    switch (visit->attribute) {
    case ATTRIBUTE_COUNTERS:
        return true;
    case ATTRIBUTE_CLASS_INFO:
        return !(device->has >> ATTRIBUTE_CLASS_INFO & 1);
    case ATTRIBUTE_EXTENDED:
        return device->abilities.extended;
    case ATTRIBUTE_SAMPLES_CONTROL:
        return visit->reading.counter[COUNTER_WAIT] && !device->tick_bytes &&
               !device_tick_bits(port->node);
    default:
        return wants_lanes(run, port, visit);
    }
}

/* Hands over the reading, or the lack of one, and moves to the device's next port. */
static void leave_port(struct run *run, struct chain *chain, const struct reading *reading)
{
    run->sampling->take(run->sampling->context, *chain->next++, reading);
    run->unanswered += !reading;
    free(chain->visit);
    chain->visit = NULL;
}

static void finish_reading(struct run *run, struct chain *chain)
{
    struct reading *reading = &chain->visit->reading;
    const struct device *device = device_of(run->sampler, *chain->next);
    reading->has_wait = device->abilities.wait || reading->counter[COUNTER_WAIT];
    reading->tick_bits = device_tick_bits((*chain->next)->node);
    if (!reading->tick_bits)
        reading->tick_bits = 8 * device->tick_bytes * (*chain->next)->rate.lanes;
    reading->distrusted = device->distrusted;

    struct port_notes *notes = &run->sampler->notes.at[(*chain->next)->index];
    notes->time = reading->time;
    notes->sent = reading->counter[COUNTER_TRANSMIT_DATA];
    notes->waited = reading->counter[COUNTER_WAIT];
    leave_port(run, chain, reading);
}

static bool next_request(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct run *run = context;
    struct chain *chain = &run->chains.at[item];
    (void)step;
    while (chain->next < chain->end) {
        if (!chain->visit)
            chain->visit = xcalloc(1, sizeof *chain->visit);
        struct visit *visit = chain->visit;
        const struct port *port = *chain->next;
        if (visit->clearing) {
            attribute_clear(request, port, visit->attribute);
            return true;
        }
        while (visit->attribute < ATTRIBUTES && !wants(run, port, visit))
            visit->attribute++;
        if (visit->attribute < ATTRIBUTES) {
            attribute_get(request, port, visit->attribute);
            return true;
        }
        finish_reading(run, chain);
    }
    return false;
}

/* An adapter has counted at least our own requests. If only its 64-bit counters show that, then
 * PortCounters comes from a driver that leaves traffic out of it, as mlx5 does. */
static bool is_driver_made(const struct port *port, const struct visit *visit)
{
    return port->node->type == NODE_CA && visit->reading.extended &&
           visit->reading.counter[COUNTER_RECEIVE_PACKETS] &&
           !wire_field(visit->counters, IB_PC_RCV_PKTS_F);
}

static void forgive_silence(struct device *device, double now)
{
    double patience = device->patience ? device->patience : FIRST_PATIENCE_SECONDS;
    if (!device->mute || now < device->mute_since + patience)
        return;
    device->lacks &= ~device->mute;
    device->mute = 0;
    device->patience = 4 * patience;
}

static void take_lanes(struct run *run, const struct port *port, struct visit *visit,
                       const uint8_t *payload, double time)
{
    if (reading_echoes_counters(payload, visit->counters, is_driver_made(port, visit))) {
        distrust(device_of(run->sampler, port), visit->attribute);
        return;
    }
    enum lane_set set = attribute_lane_set(visit->attribute);
    struct lanes *lanes = &visit->reading.lanes[set];
    reading_decode_lanes(lanes, payload, visit->attribute);
    lanes->time = time;
    if (!attribute_may_be_cleared(visit->attribute))
        return;

    const struct lanes *cleared = run->sampler->notes.at[port->index].cleared;
    for (unsigned lane = 0; lane < SL_COUNT; lane++) {
        visit->clearing |= lanes->value[lane] && run->sampling->depth == DEPTH_CLEARING;
        lanes->value[lane] += cleared ? cleared[set].value[lane] : 0;
    }
}

static void take_answer(struct run *run, const struct port *port, struct visit *visit,
                        const struct mad_reply *reply)
{
    const struct session *session = run->sampler->session;
    struct device *device = device_of(run->sampler, port);
    struct reading *reading = &visit->reading;
    const uint8_t *payload = reply->payload;
    /* An answer may have waited for the lock, so its request's time is the better one. */
    double age = session->options.stepped_clock ? 0 : reply->age;
    double time = session_now(session) - age;

    device->has |= 1 << visit->attribute;
    switch (visit->attribute) {
    case ATTRIBUTE_COUNTERS:
        device->silent = false;
        forgive_silence(device, time);
        memcpy(visit->counters, payload, sizeof visit->counters);
        reading_decode_counters(reading, payload);
        reading->began = reading->time = time;
        reading->doubt = age;
        break;
    case ATTRIBUTE_CLASS_INFO:
        device->abilities = reading_decode_abilities(payload);
        break;
    case ATTRIBUTE_EXTENDED:
        reading_decode_extended(reading, payload, device->abilities.extended_errors);
        reading->time = time;
        reading->doubt = age;
        break;
    case ATTRIBUTE_SAMPLES_CONTROL:
        if (reading_echoes_counters(payload, visit->counters, is_driver_made(port, visit)))
            device->lacks |= 1 << ATTRIBUTE_SAMPLES_CONTROL;
        else
            device->tick_bytes = reading_decode_tick(payload);
        break;
    default:
        take_lanes(run, port, visit, payload, time);
    }
}

static void note_cleared(struct port_notes *notes, const struct visit *visit)
{
    enum lane_set set = attribute_lane_set(visit->attribute);
    if (!notes->cleared)
        notes->cleared = xcalloc(LANE_SETS, sizeof *notes->cleared);
    notes->cleared[set] = visit->reading.lanes[set];
}

/* Only then is a port that has a LID unreachable, and a recording should not end on that. */
static bool is_shutting_down(const struct session *session, const struct port *port,
                             const struct mad_reply *reply)
{
    return reply->outcome == MAD_UNREACHABLE && !reply->refused && port_agent(port)->lid &&
           port->node->present && !engine_port_is_gone(session->engine);
}

/* It is probed afresh when it comes back: it may have died halfway through the last probe. */
static void give_up_on_device(struct run *run, struct chain *chain, const struct mad_reply *reply)
{
    struct device *device = device_of(run->sampler, *chain->next);
    if (is_shutting_down(run->sampler->session, *chain->next, reply)) {
        run->unanswered += chain->end - chain->next;
        chain->next = chain->end;
        free(chain->visit);
        return;
    }
    if (!device->silent && reply->outcome == MAD_TIMEOUT && !run->newly_silent++)
        run->first_silent = *chain->next;
    *device = (struct device){.silent = true};
    while (chain->next < chain->end)
        leave_port(run, chain, NULL);
}

/* Some devices reject an attribute that they lack, and others never answer it. A switch's port 0
 * and a passing refusal say nothing of the other ports. */
static bool proves_lack(const struct port *port, const struct mad_reply *reply)
{
    return reply->outcome == MAD_TIMEOUT || (port->number && !(reply->status & IB_MAD_STS_BUSY));
}

static void take_reply(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct run *run = context;
    struct chain *chain = &run->chains.at[item];
    struct visit *visit = chain->visit;
    const struct port *port = *chain->next;
    struct device *device = device_of(run->sampler, port);
    bool required = visit->attribute == ATTRIBUTE_COUNTERS;
    bool untried = !required && !(device->has >> visit->attribute & 1);
    (void)step;

    if (reply->outcome == MAD_UNREACHABLE || (reply->outcome == MAD_TIMEOUT && !untried)) {
        give_up_on_device(run, chain, reply);
        return;
    }
    if (required && reply->outcome != MAD_OK) {
        leave_port(run, chain, NULL);
        return;
    }

    if (visit->clearing) {
        if (reply->outcome == MAD_OK)
            note_cleared(&run->sampler->notes.at[port->index], visit);
        visit->clearing = false;
    } else if (reply->outcome == MAD_OK) {
        take_answer(run, port, visit, reply);
    } else if (untried && proves_lack(port, reply)) {
        device->lacks |= 1 << visit->attribute;
        if (reply->outcome == MAD_TIMEOUT) {
            device->mute |= 1 << visit->attribute;
            device->mute_since = session_now(run->sampler->session);
        }
    }
    visit->attribute += !visit->clearing;
}

static void make_chains(struct run *run, struct port **ports, size_t count)
{
    qsort(ports, count, sizeof *ports, port_compare);
    for (size_t i = 0; i < count; i++) {
        if (!i || port_agent(ports[i]) != port_agent(ports[i - 1]))
            vec_add(&run->chains)->next = ports + i;
        run->chains.at[run->chains.count - 1].end = ports + i + 1;
    }
}

size_t sampler_run(struct sampler *sampler, const struct sampling *sampling)
{
    struct session *session = sampler->session;
    size_t count = sampling->ports->count;
    if (!count)
        return 0;
    while (sampler->notes.count < session->fabric->ports.count)
        (void)vec_add(&sampler->notes);

    struct run run = {sampler, sampling};
    struct port **ports = xcalloc(count, sizeof *ports);
    memcpy(ports, sampling->ports->at, count * sizeof *ports);
    make_chains(&run, ports, count);
    engine_run(session->engine, &(struct mad_batch){.items = run.chains.count,
                                                    .priority = sampling->priority,
                                                    .width = sampling->width,
                                                    .context = &run,
                                                    .next = next_request,
                                                    .done = take_reply});
    if (run.newly_silent)
        session_log(session, SEVERITY_WARNING, "no counters from %s%s: marked stale%s",
                    node_label(run.first_silent->node).text,
                    run.newly_silent > 1 ? label_printf(" and %zu more", run.newly_silent - 1).text
                                         : "",
                    session->transport->limited_member ? LIMITED_MEMBER_CAUSE : "");
    vec_free(&run.chains);
    free(ports);
    return run.unanswered;
}
