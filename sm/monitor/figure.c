#include "sm/monitor/sample.h"

#include <math.h>

/* A lane with less of the traffic than this carries only management packets and the like. */
#define TRACE_SHARE 0.002

bool figure_has_value(struct figure figure)
{
    return figure.kind >= FIGURE_MEASURED;
}

struct figure figure_without_value(enum figure_kind kind)
{
    return (struct figure){NAN, kind};
}

const char *figure_kind_name(enum figure_kind kind)
{
    static const char *const names[FIGURE_KINDS] = {
        [FIGURE_PENDING] = "pending",
        [FIGURE_UNSUPPORTED] = "unsupported",
        [FIGURE_SATURATED] = "saturated",
        [FIGURE_FILLED] = "filled",
        [FIGURE_DOWN] = "down",
        [FIGURE_STALE] = "stale",
        [FIGURE_GAP] = "gap",
        [FIGURE_MEASURED] = "measured",
        [FIGURE_FOLDED] = "folded",
        [FIGURE_PREDICTED] = "predicted",
    };
    return names[kind];
}

static struct label kind_text(struct figure figure)
{
    return label_printf("%s", figure_kind_name(figure.kind));
}

struct label figure_text(struct figure bits_per_second)
{
    if (!figure_has_value(bits_per_second))
        return kind_text(bits_per_second);
    return bits_per_second.kind == FIGURE_PREDICTED ? label_printf("-")
                                                    : text_rate(bits_per_second.value);
}

static struct label prefixed(double value)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    size_t prefix = 0;
    for (; value >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    return label_printf("%.*f%s", value < 9.95, value, prefixes[prefix]);
}

struct label figure_count_text(struct figure per_second)
{
    if (!figure_has_value(per_second))
        return kind_text(per_second);
    return per_second.value == 0 ? label_printf("0")
                                 : label_printf("%s/s", prefixed(per_second.value).text);
}

struct label traffic_stall_text(const struct traffic *traffic)
{
    if (figure_has_value(traffic->stall))
        return label_printf("%.1f%%", 100 * traffic->stall.value);
    return figure_has_value(traffic->wait)
               ? label_printf("%s ticks/s", prefixed(traffic->wait.value).text)
               : kind_text(traffic->wait);
}

bool traffic_shows_stall(const struct traffic *traffic)
{
    return traffic->stall.value >= 0.0005;
}

bool figure_shows_waiting(struct figure wait)
{
    return wait.kind == FIGURE_FILLED || (figure_has_value(wait) && wait.value > 0);
}

double traffic_share(const struct traffic *traffic, unsigned vl)
{
    double sum = 0;
    for (unsigned lane = 0; lane < DATA_VLS; lane++)
        sum += traffic->vl_transmit[lane].value;
    return sum > 0 ? traffic->vl_transmit[vl].value / sum : NAN;
}

uint16_t traffic_busy_vls(const struct traffic *traffic)
{
    uint16_t busy = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        struct figure rate = traffic->vl_transmit[vl];
        if (rate.kind == FIGURE_PREDICTED || rate.kind == FIGURE_UNSUPPORTED)
            return 0;
        bool sends = rate.value > TRACE_SHARE * traffic->transmit.value;
        if (sends || rate.kind == FIGURE_SATURATED || figure_shows_waiting(traffic->vl_wait[vl]))
            busy |= 1 << vl;
    }
    return busy;
}
