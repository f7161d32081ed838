#include "symptoms.h"

#include <math.h>

/* A VL counts if it has this part of the port's traffic, or of the longest wait among its VLs. */
#define SENDING_PART 0.01
#define WAITING_PART 0.25
/* Within this part of itself a load has not moved. */
#define SAME_LOAD 0.05

struct thresholds thresholds_of(const struct session_options *options)
{
    const struct congestion_options *given = &options->congestion;
    return (struct thresholds){
        .load = given->load ? given->load / 100.0 : FULL_LOAD,
        .stall = given->stall ? given->stall / 100.0 : 0.05,
        /* 5% of a second in ticks of 10 ns, the longest that a switch is known to have at EDR. */
        .ticks = given->ticks ? given->ticks : 5e6,
        .samples = given->samples ? given->samples : 3,
        .sample_seconds = options->interval > 0 ? fmin(options->interval, 1) : 1,
    };
}

bool symptom_persists(uint16_t history, const struct thresholds *thresholds)
{
    /* One sample may miss it, so that a verdict does not flicker. */
    unsigned window = (2U << thresholds->samples) - 1;
    return (unsigned)__builtin_popcount(history & window) >= thresholds->samples;
}

static uint16_t sending_vls(const struct sample *sample, const struct port *port)
{
    uint16_t vls = 0;
    for (unsigned vl = 0; vl < port->vls; vl++) {
        double rate = sample_get(sample, SLOT_VL_TRANSMIT + vl).value;
        if (isnan(rate))
            return 0;
        vls |= (rate > SENDING_PART * sample->value[SLOT_TRANSMIT]) << vl;
    }
    return vls;
}

/* A VL whose counter is stuck may be the one that waits, so then none is named. */
static uint16_t waiting_vls(const struct sample *sample, const struct port *port)
{
    double longest = 0;
    for (unsigned vl = 0; vl < port->vls; vl++) {
        double wait = sample_get(sample, SLOT_VL_WAIT + vl).value;
        if (isnan(wait))
            return 0;
        longest = fmax(longest, wait);
    }
    uint16_t vls = 0;
    for (unsigned vl = 0; vl < port->vls; vl++)
        vls |= (sample->value[SLOT_VL_WAIT + vl] > WAITING_PART * longest) << vl;
    return vls;
}

static bool judge_waiting(struct symptoms *symptoms, const struct thresholds *thresholds)
{
    double ticks = symptoms->forming.ticks / symptoms->forming.seconds;
    double moved = fabsf(symptoms->load - symptoms->load_when_waiting);
    symptoms->counts_waiting = symptoms->forming.filled || !isnan(ticks);
    symptoms->presumed_waiting = !symptoms->counts_waiting && symptoms->waits & 1 &&
                                 moved <= SAME_LOAD * symptoms->load + NO_LOAD;
    if (!symptoms->counts_waiting)
        return symptoms->presumed_waiting;
    symptoms->load_when_waiting = symptoms->load;
    if (!isnan(symptoms->stall))
        return symptoms->stall >= thresholds->stall;
    /* Whatever a tick is, a port cannot have been stalled while it sent. */
    return (symptoms->forming.filled || ticks >= thresholds->ticks) &&
           !(1 - symptoms->load < thresholds->stall);
}

static void close_sample(struct symptoms *symptoms, const struct thresholds *thresholds)
{
    float seconds = symptoms->forming.seconds;
    symptoms->load = symptoms->forming.load / seconds;
    symptoms->inbound = symptoms->forming.inbound / seconds;
    symptoms->stall = symptoms->forming.stall / seconds;
    symptoms->waits = symptoms->waits << 1 | judge_waiting(symptoms, thresholds);
    symptoms->full = symptoms->full << 1 | (symptoms->load >= thresholds->load);
    symptoms->full_inbound = symptoms->full_inbound << 1 | (symptoms->inbound >= thresholds->load);
    symptoms->samples += symptoms->samples < UINT8_MAX;
    memset(&symptoms->forming, 0, sizeof symptoms->forming);
}

void symptoms_add(struct symptoms *symptoms, const struct port *port, const struct sample *sample,
                  const struct thresholds *thresholds)
{
    enum figure_kind kind = sample->kind[SLOT_TRANSMIT];
    if (kind == FIGURE_STALE || kind == FIGURE_DOWN)
        *symptoms = (struct symptoms){0};
    if (kind != FIGURE_MEASURED && kind != FIGURE_SATURATED)
        return;

    double seconds = sample->seconds, capacity = link_bits_per_second(port->rate);
    double inbound = capacity > 0 ? sample_get(sample, SLOT_RECEIVE).value / capacity : NAN;
    symptoms->forming.seconds += sample->seconds;
    symptoms->forming.load += (float)(seconds * sample_load(sample, port).value);
    symptoms->forming.inbound += (float)(seconds * (inbound > 1 ? 1 : inbound));
    symptoms->forming.stall += (float)(seconds * sample_stall(sample, port).value);
    symptoms->forming.ticks += (float)(seconds * sample_get(sample, SLOT_WAIT).value);
    symptoms->forming.filled |= sample->kind[SLOT_WAIT] == FIGURE_FILLED;
    /* Sweeps are not quite evenly spaced. */
    if (symptoms->forming.seconds < 0.7 * thresholds->sample_seconds)
        return;
    symptoms->sending_vls = sending_vls(sample, port);
    symptoms->waiting_vls = waiting_vls(sample, port);
    close_sample(symptoms, thresholds);
}
