#include "sm/monitor/sample.h"

#include <math.h>

/* A port cannot be stalled while it sends. Past this the excess is more than the readings' jitter.
 */
#define MOST_STALL_AND_LOAD 1.15

const char *lane_source_name(enum lane_source source)
{
    static const char *const names[LANE_SOURCES] = {
        [SOURCE_UNKNOWN] = "unknown",
        [SOURCE_SL64] = "sl64",
        [SOURCE_SL32] = "sl32",
        [SOURCE_ONE_LANE] = "one-lane",
        [SOURCE_TOTALS] = "totals",
        [SOURCE_DISTRUSTED] = "distrusted",
        [SOURCE_MAPS_DIFFER] = "maps-differ",
        [SOURCE_MAP_UNREAD] = "map-unread",
    };
    return names[source];
}

struct figure sample_get(const struct sample *sample, unsigned slot)
{
    struct figure figure = {sample->value[slot], sample->kind[slot]};
    return figure_has_value(figure) ? figure : figure_without_value(figure.kind);
}

void sample_put(struct sample *sample, unsigned slot, struct figure figure)
{
    sample->value[slot] = (float)figure.value;
    sample->kind[slot] = figure.kind;
}

void sample_fill(struct sample *sample, unsigned first, unsigned count, enum figure_kind kind)
{
    memset(sample->kind + first, kind, count);
}

struct figure sample_load(const struct sample *sample, const struct port *port)
{
    struct figure load = sample_get(sample, SLOT_TRANSMIT);
    double capacity = link_bits_per_second(port->rate);
    if (!figure_has_value(load))
        return load;
    if (capacity <= 0)
        return figure_without_value(FIGURE_UNSUPPORTED);
    /* The times of two readings are a little off, which can make a full link seem overfull. */
    load.value = fmin(load.value / capacity, 1);
    return load;
}

struct figure sample_stall(const struct sample *sample, const struct port *port)
{
    struct figure stall = sample_get(sample, SLOT_WAIT);
    if (!figure_has_value(stall) || stall.value == 0)
        return stall;
    double capacity = link_bits_per_second(port->rate);
    if (!sample->tick_bits || capacity <= 0)
        return figure_without_value(FIGURE_UNSUPPORTED);
    double share = stall.value * sample->tick_bits / capacity;
    if (share + fmax(sample_load(sample, port).value, 0) > MOST_STALL_AND_LOAD)
        return figure_without_value(FIGURE_UNSUPPORTED);
    stall.value = fmin(share, 1);
    return stall;
}

struct traffic sample_traffic(const struct sample *sample, const struct port *port)
{
    struct figure stall = sample_stall(sample, port);
    struct traffic traffic = {
        .time = sample->time,
        .seconds = sample->seconds,
        .transmit = sample_get(sample, SLOT_TRANSMIT),
        .receive = sample_get(sample, SLOT_RECEIVE),
        .load = sample_load(sample, port),
        .wait = sample_get(sample, SLOT_WAIT),
        .stall = stall,
        .lost = {stall.value * link_bits_per_second(port->rate), stall.kind},
        .discards = sample_get(sample, SLOT_DISCARDS),
        .errors = sample_get(sample, SLOT_ERRORS),
    };
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        traffic.vl_transmit[vl] = sample_get(sample, SLOT_VL_TRANSMIT + vl);
        traffic.vl_wait[vl] = sample_get(sample, SLOT_VL_WAIT + vl);
    }
    return traffic;
}

/* Which kind a mean takes when its samples differ: the highest, and among equals the latest. */
static int precedence(enum figure_kind kind)
{
    switch (kind) {
    case FIGURE_PENDING:
        return 0;
    case FIGURE_MEASURED:
    case FIGURE_FOLDED:
        return 2;
    case FIGURE_SATURATED:
        return 3;
    case FIGURE_FILLED:
        return 4;
    default:
        return 1;
    }
}

void mean_add(struct mean *mean, const struct sample *sample, double seconds)
{
    mean->time = sample->time;
    mean->seconds += seconds;
    mean->source = sample->source;
    mean->tick_bits = sample->tick_bits ? sample->tick_bits : mean->tick_bits;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (precedence(sample->kind[slot]) >= precedence(mean->kind[slot]))
            mean->kind[slot] = sample->kind[slot];
        if (sample->kind[slot] >= FIGURE_MEASURED) {
            mean->sum[slot] += sample->value[slot] * seconds;
            mean->weight[slot] += seconds;
        }
    }
}

struct sample mean_result(const struct mean *mean)
{
    struct sample sample = {mean->time, (float)mean->seconds, .source = mean->source,
                            .tick_bits = mean->tick_bits};
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        double value = mean->weight[slot] > 0 ? mean->sum[slot] / mean->weight[slot] : NAN;
        sample_put(&sample, slot, (struct figure){value, mean->kind[slot]});
    }
    return sample;
}
