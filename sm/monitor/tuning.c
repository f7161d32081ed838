#include "sm/monitor/tuning.h"

#include <math.h>

uint16_t port_lanes_in_use(const struct port *port)
{
    uint16_t running = port->vls ? (1U << port->vls) - 1 : 1;
    uint16_t mapped = port_mapped_vls(port, STAGE_LIVE) & running;
    return mapped ? mapped : running;
}

struct tuning tuning_of(const struct port *port)
{
    return (struct tuning){port->live.low, port->live.high, port_common_row(port, STAGE_LIVE),
                           port->live.limit};
}

bool tuning_equal(const struct tuning *a, const struct tuning *b)
{
    return a->low == b->low && a->high == b->high && a->row == b->row && a->limit == b->limit;
}

static struct label arbitration_text(const struct tuning *tuning)
{
    if (!tuning->low)
        return label_printf("tables not read");
    if (!tuning->high || !vlarb_weighted_vls(tuning->high))
        return label_printf("low %s", vlarb_format(tuning->low).text);
    return label_printf("high %s limit %d low %s", vlarb_format(tuning->high).text, tuning->limit,
                        vlarb_format(tuning->low).text);
}

struct label tuning_text(const struct tuning *tuning, bool with_row)
{
    if (!with_row || !tuning->low)
        return arbitration_text(tuning);
    return label_printf("%s sl2vl %s", arbitration_text(tuning).text,
                        tuning->row ? sl2vl_format(tuning->row).text : "by input");
}

bool tuning_predict(const struct tuning *tuning, const struct port *port, uint16_t busy,
                    enum low_turn low_turn, double share[DATA_VLS])
{
    /* The port as it was then, so that the model judges which tables it needs. */
    struct port then = *port;
    then.live.low = tuning->low;
    then.live.high = tuning->high;
    then.live.limit = tuning->limit;
    if (!busy)
        busy = tuning->row ? sl2vl_mapped_vls(tuning->row) : port_mapped_vls(port, STAGE_LIVE);
    busy = port->vls == 1 ? 1 : busy & ((1U << port->vls) - 1);

    struct arbitration arbitration;
    bool known = busy && port->mtu && port_arbitration(&then, STAGE_LIVE, &arbitration);
    struct prediction prediction = {0};
    if (known)
        prediction = arbiter_predict(&arbitration, busy, port->mtu, low_turn);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        share[vl] = known ? prediction.share[vl] : NAN;
    return known;
}

void traffic_predict_lanes(struct traffic *traffic, const struct tuning *tuning,
                           const struct port *port, enum low_turn low_turn)
{
    double share[DATA_VLS];
    /* Below a full link the programs divide it, and the tables say nothing of how. */
    bool partly_used = traffic->load.value > IDLE_LOAD && traffic->load.value < FULL_LOAD;
    if (partly_used || traffic->vl_transmit[0].kind != FIGURE_UNSUPPORTED ||
        !figure_has_value(traffic->transmit) || !tuning_predict(tuning, port, 0, low_turn, share))
        return;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        traffic->vl_transmit[vl] =
            (struct figure){share[vl] * traffic->transmit.value, FIGURE_PREDICTED};
}
