#include "symptoms.h"

#include <math.h>

/* A VL counts if it has this part of the port's traffic, or of the longest wait among its VLs. */
#define SENDING_PART 0.01
#define WAITING_PART 0.25
/* This part of the threshold tells a busy port that lacks credits from one that does not. */
#define HESITATING_PART 0.2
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

static void note_waiting_vls(struct symptoms *symptoms, const struct sample *sample,
                             const struct port *port)
{
    double longest = 0;
    uint16_t stuck = 0, growing = 0;
    symptoms->waiting_vls = symptoms->stuck_vls = 0;
    for (unsigned vl = 0; vl < port->vls; vl++) {
        struct figure wait = sample_get(sample, SLOT_VL_WAIT + vl);
        if (wait.kind == FIGURE_SATURATED || wait.kind == FIGURE_FILLED)
            stuck |= 1U << vl;
        else if (!figure_has_value(wait))
            return;
        longest = fmax(longest, wait.value);
    }
    for (unsigned vl = 0; vl < port->vls; vl++)
        growing |= (sample_get(sample, SLOT_VL_WAIT + vl).value > WAITING_PART * longest) << vl;
    symptoms->waiting_vls = growing | stuck;
    symptoms->stuck_vls = stuck;
}

/* What the port's own counter says, against `part` of the thresholds. */
static bool waits_at_least(const struct symptoms *symptoms, const struct thresholds *thresholds,
                           double part)
{
    if (!isnan(symptoms->stall))
        return symptoms->stall >= part * thresholds->stall;
    /* Whatever a tick is, a port cannot have been stalled while it sent. */
    if (1 - symptoms->load < part * thresholds->stall)
        return false;
    return symptoms->forming.filled ||
           symptoms->forming.ticks / symptoms->forming.seconds >= part * thresholds->ticks;
}

static bool judge_waiting(struct symptoms *symptoms, const struct thresholds *thresholds)
{
    symptoms->counts_waiting = symptoms->forming.filled || !isnan(symptoms->forming.ticks);
    if (symptoms->counts_waiting) {
        symptoms->load_when_waiting = symptoms->load;
        return waits_at_least(symptoms, thresholds, 1);
    }
    /* A counter that stuck while the port waited: it goes on waiting until its load moves. */
    double moved = fabsf(symptoms->load - symptoms->load_when_waiting);
    return symptoms->waits & 1 && moved <= SAME_LOAD * symptoms->load + NO_LOAD;
}

static void close_sample(struct symptoms *symptoms, const struct thresholds *thresholds)
{
    float seconds = symptoms->forming.seconds;
    symptoms->load = symptoms->forming.load / seconds;
    symptoms->inbound = symptoms->forming.inbound / seconds;
    symptoms->stall = symptoms->forming.stall / seconds;
    symptoms->waits = symptoms->waits << 1 | judge_waiting(symptoms, thresholds);
    symptoms->hesitates =
        symptoms->hesitates << 1 | waits_at_least(symptoms, thresholds, HESITATING_PART);
    uint16_t stopped = symptoms->waiting_vls & ~symptoms->stuck_vls & ~symptoms->sending_vls;
    symptoms->stops = symptoms->stops << 1 | (symptoms->sending_vls && stopped);
    symptoms->full = symptoms->full << 1 | (symptoms->load >= thresholds->load);
    symptoms->full_inbound = symptoms->full_inbound << 1 | (symptoms->inbound >= thresholds->load);
    symptoms->samples += symptoms->samples < UINT8_MAX;
    memset(&symptoms->forming, 0, sizeof symptoms->forming);
}

/* A verdict outlasts one sample without its symptom, and so must the figures behind it. */
static void bridge_a_lull(struct symptoms *symptoms, const struct symptoms *before,
                          const struct thresholds *thresholds)
{
    symptoms->eased = !((symptoms->waits | symptoms->full) & 1) &&
                      (symptom_persists(symptoms->waits, thresholds) ||
                       symptom_persists(symptoms->full, thresholds));
    if (!symptoms->eased)
        return;
    symptoms->load = before->load;
    symptoms->stall = before->stall;
    symptoms->sending_vls = before->sending_vls;
    symptoms->waiting_vls = before->waiting_vls;
    symptoms->stuck_vls = before->stuck_vls;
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
    struct symptoms before = *symptoms;
    symptoms->sending_vls = sending_vls(sample, port);
    note_waiting_vls(symptoms, sample, port);
    close_sample(symptoms, thresholds);
    bridge_a_lull(symptoms, &before, thresholds);
}
