#include "visit.h"

#include "sm/mad/wire.h"

/* A sweep asks for VL waits on links at least this full. */
#define IN_USE_LOAD 0.01

struct port_notes *notes_of(const struct sampler *sampler, const struct port *port)
{
    return &sampler->notes.at[port->index];
}

struct device *device_of(const struct sampler *sampler, const struct port *port)
{
    struct port_notes *notes = notes_of(sampler, port_agent(port));
    if (!notes->device)
        notes->device = xcalloc(1, sizeof *notes->device);
    return notes->device;
}

void device_distrust(struct device *device, enum attribute attribute)
{
    device->lacks |= 1 << attribute;
    device->distrusted |=
        attribute == ATTRIBUTE_TRANSMIT_SL64 || attribute == ATTRIBUTE_TRANSMIT_SL32;
}

static bool has_asked(const struct visit *visit, enum attribute attribute)
{
    return visit->asked >> attribute & 1;
}

/* ibsim hands a request that it does not know to the subnet manager on that node, and OpenSM dies
 * of it. A manager can start anywhere at any moment, so none is sent. */
static bool ibsim_lacks(enum attribute attribute)
{
    return attribute == ATTRIBUTE_SAMPLES_CONTROL ||
           (attribute >= ATTRIBUTE_TRANSMIT_SL64 && attribute <= ATTRIBUTE_RECEIVE_SL32);
}

static bool is_in_use(const struct visit *visit)
{
    const struct port_notes *notes = notes_of(visit->sampler, visit->port);
    const struct reading *reading = &visit->reading;
    if (!notes->time)
        return false;
    double words = (double)(reading->counter[COUNTER_TRANSMIT_DATA] - notes->sent);
    double room = link_bits_per_second(visit->port->rate) * (reading->time - notes->time);
    return words * 8 * COUNTER_WORD_BYTES > IN_USE_LOAD * room ||
           reading->counter[COUNTER_WAIT] != notes->waited ||
           reading->stuck & (1 << COUNTER_TRANSMIT_DATA | 1 << COUNTER_WAIT);
}

static bool wants_lanes(struct visit *visit, enum lane_set set)
{
    struct lanes *lanes = &visit->reading.lanes[set];
    if (lanes->bits)
        return false;
    if (set != LANES_WAIT)
        return set == LANES_TRANSMIT || visit->depth == DEPTH_FULL;
    lanes->put_off = visit->depth == DEPTH_SWEEP && !is_in_use(visit);
    return !lanes->put_off;
}

static bool wants_narrow_counters(const struct visit *visit, const struct device *device)
{
    if (has_asked(visit, ATTRIBUTE_EXTENDED))
        return !visit->reading.extended;
    return !(device->has >> ATTRIBUTE_EXTENDED & 1) ||
           !(device->abilities.extended_errors || visit->spared);
}

static bool wants_discard_causes(const struct visit *visit)
{
    const struct reading *reading = &visit->reading;
    uint64_t explained = notes_of(visit->sampler, visit->port)->discards_explained;
    return visit->depth == DEPTH_FULL && (reading->counter[COUNTER_DISCARDS] != explained ||
                                          reading->stuck >> COUNTER_DISCARDS & 1);
}

static bool wants(struct visit *visit, const struct device *device, enum attribute attribute)
{
    if ((visit->asked | device->lacks) >> attribute & 1 ||
        (visit->sampler->on_ibsim && ibsim_lacks(attribute)))
        return false;
    switch (attribute) {
    case ATTRIBUTE_SWITCH_SUM:
        return false;
    case ATTRIBUTE_COUNTERS:
        return wants_narrow_counters(visit, device);
    case ATTRIBUTE_CLASS_INFO:
        return !(device->has >> ATTRIBUTE_CLASS_INFO & 1);
    case ATTRIBUTE_EXTENDED:
        return device->abilities.extended;
    case ATTRIBUTE_SAMPLES_CONTROL:
        return visit->reading.counter[COUNTER_WAIT] && !device->tick_bytes &&
               !device_tick_bits(visit->port->node);
    case ATTRIBUTE_DISCARD_DETAILS:
        return wants_discard_causes(visit);
    default:
        return wants_lanes(visit, attribute_lane_set(attribute));
    }
}

/* ATTRIBUTES if there is none. An optional attribute comes after PortCounters until its answers are
 * known to be no echo of that. */
static enum attribute next_attribute(struct visit *visit)
{
    const struct device *device = device_of(visit->sampler, visit->port);
    enum attribute next = 0;
    while (next < ATTRIBUTES && !wants(visit, device, next))
        next++;
    bool may_echo =
        next > ATTRIBUTE_EXTENDED && next < ATTRIBUTES && !(device->genuine >> next & 1);
    return may_echo && !has_asked(visit, ATTRIBUTE_COUNTERS) ? ATTRIBUTE_COUNTERS : next;
}

static void finish_reading(struct visit *visit)
{
    struct reading *reading = &visit->reading;
    struct port_notes *notes = notes_of(visit->sampler, visit->port);
    const struct device *device = device_of(visit->sampler, visit->port);
    reading->has_wait = device->abilities.wait || reading->counter[COUNTER_WAIT];
    reading->tick_bits = device_tick_bits(visit->port->node);
    if (!reading->tick_bits)
        reading->tick_bits = 8 * device->tick_bytes * visit->port->rate.lanes;
    reading->distrusted = device->distrusted;
    if (notes->discards_explained == reading->counter[COUNTER_DISCARDS])
        reading->causes = notes->causes;

    notes->time = reading->time;
    notes->sent = reading->counter[COUNTER_TRANSMIT_DATA];
    notes->waited = reading->counter[COUNTER_WAIT];
}

bool visit_next_request(struct visit *visit, struct mad_request *request)
{
    if (visit->clearing) {
        attribute_clear(request, visit->port, visit->attribute);
        return true;
    }
    visit->attribute = next_attribute(visit);
    if (visit->attribute == ATTRIBUTES) {
        finish_reading(visit);
        return false;
    }
    visit->extended_errors = device_of(visit->sampler, visit->port)->abilities.extended_errors;
    visit->asked |= 1 << visit->attribute;
    attribute_get(request, visit->port, visit->attribute);
    return true;
}

/* An adapter has counted at least our own requests. If only its 64-bit counters show that, then
 * PortCounters comes from a driver that leaves traffic out of it, as mlx5 does. */
static bool is_driver_made(const struct visit *visit)
{
    return visit->port->node->type == NODE_CA && visit->reading.extended &&
           visit->reading.counter[COUNTER_RECEIVE_PACKETS] &&
           !wire_field(visit->counters, IB_PC_RCV_PKTS_F);
}

/* Lanes get the benefit of the doubt, since they must also add up to the total. */
static bool is_believed(struct visit *visit, struct device *device, const uint8_t *payload)
{
    if (device->genuine >> visit->attribute & 1)
        return true;
    if (reading_falls_below_counters(payload, visit->counters)) {
        device->genuine |= 1 << visit->attribute;
        return true;
    }
    return visit->attribute < ATTRIBUTE_SAMPLES_CONTROL &&
           !reading_echoes_counters(payload, visit->counters, is_driver_made(visit));
}

static void take_lanes(struct visit *visit, const uint8_t *payload, double time)
{
    enum lane_set set = attribute_lane_set(visit->attribute);
    struct lanes *lanes = &visit->reading.lanes[set];
    reading_decode_lanes(lanes, payload, visit->attribute);
    lanes->time = time;
    if (!attribute_may_be_cleared(visit->attribute))
        return;

    const struct lanes *cleared = notes_of(visit->sampler, visit->port)->cleared;
    for (unsigned lane = 0; lane < SL_COUNT; lane++) {
        visit->clearing |= lanes->value[lane] && visit->depth == DEPTH_CLEARING;
        lanes->value[lane] += cleared ? cleared[set].value[lane] : 0;
    }
}

static void take_optional(struct visit *visit, struct device *device, const uint8_t *payload,
                          double time)
{
    struct port_notes *notes = notes_of(visit->sampler, visit->port);
    if (!is_believed(visit, device, payload)) {
        device_distrust(device, visit->attribute);
    } else if (visit->attribute == ATTRIBUTE_SAMPLES_CONTROL) {
        device->tick_bytes = reading_decode_tick(payload);
    } else if (visit->attribute == ATTRIBUTE_DISCARD_DETAILS) {
        notes->causes = reading_decode_causes(payload);
        notes->discards_explained = visit->reading.counter[COUNTER_DISCARDS];
    } else {
        take_lanes(visit, payload, time);
    }
}

/* A port that has moved within an epoch ends it, whatever the sum says. */
static void take_narrow_counters(struct visit *visit, struct device *device, const uint8_t *payload)
{
    struct summand *summand = &notes_of(visit->sampler, visit->port)->summand;
    struct narrow_counters counters = reading_decode_narrow(payload);
    if (visit->epoch && visit->epoch == summand->epoch && summand_has_moved(summand, &counters))
        device->sum.epoch = ++visit->sampler->epochs;
    *summand = (struct summand){counters, visit->epoch};
    reading_take_narrow(&visit->reading, &counters);
}

static void take_extended(struct visit *visit, const uint8_t *payload)
{
    if (visit->spared)
        reading_take_narrow(&visit->reading, &notes_of(visit->sampler, visit->port)->summand.last);
    reading_decode_extended(&visit->reading, payload, visit->extended_errors);
}

static void time_totals(struct reading *reading, double time, double age)
{
    reading->began = reading->began ? reading->began : time;
    reading->time = time;
    reading->doubt = age;
}

static void note_cleared(struct visit *visit)
{
    struct port_notes *notes = notes_of(visit->sampler, visit->port);
    enum lane_set set = attribute_lane_set(visit->attribute);
    if (!notes->cleared)
        notes->cleared = xcalloc(LANE_SETS, sizeof *notes->cleared);
    notes->cleared[set] = visit->reading.lanes[set];
    visit->clearing = false;
}

void visit_take_answer(struct visit *visit, const struct mad_reply *reply)
{
    const struct session *session = visit->sampler->session;
    struct device *device = device_of(visit->sampler, visit->port);
    /* An answer may have waited for the lock, so its request's time is the better one. */
    double age = session->options.stepped_clock ? 0 : reply->age;
    double time = session_now(session) - age;

    if (visit->clearing) {
        note_cleared(visit);
    } else if (visit->attribute == ATTRIBUTE_COUNTERS) {
        memcpy(visit->counters, reply->payload, sizeof visit->counters);
        if (visit->reading.extended)
            return;
        take_narrow_counters(visit, device, reply->payload);
        time_totals(&visit->reading, time, age);
    } else if (visit->attribute == ATTRIBUTE_CLASS_INFO) {
        device->abilities = reading_decode_abilities(reply->payload);
    } else if (visit->attribute == ATTRIBUTE_EXTENDED) {
        take_extended(visit, reply->payload);
        time_totals(&visit->reading, time, age);
    } else {
        take_optional(visit, device, reply->payload, time);
    }
}
