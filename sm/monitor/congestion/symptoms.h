/* What one port's last few samples say, in the few bytes that can be kept for every port. */
#pragma once

#include "sm/monitor/sample.h"

/* Below this load a port sends nothing but management packets. */
#define NO_LOAD 1e-4

/* The session's options, with the defaults filled in. */
struct thresholds {
    double load, stall; /* 0 to 1 */
    double ticks;       /* a second, in place of `stall` where the tick is unknown */
    unsigned samples;
    double sample_seconds; /* shorter samples, such as a watched port's, are put together */
};

/* All zeros to begin. */
struct symptoms {
    struct {
        float seconds, load, inbound, stall, ticks; /* the others are multiplied by the first */
        bool filled;
    } forming;

    /* The latest sample. NAN and 0 stand for what the device does not tell. */
    float load, inbound, stall;
    uint16_t sending_vls, waiting_vls;
    uint16_t stuck_vls; /* those of `waiting_vls` that have waited, and may not any more */
    bool eased;         /* it was calm, so the figures above are those of the sample before */
    bool counts_waiting;
    float load_when_waiting;

    /* A bit a sample, the latest lowest. */
    uint16_t full, full_inbound, waits;
    uint16_t hesitates; /* it waits, if perhaps less than the threshold */
    uint16_t stops;     /* a VL waits and sends nothing, while others send */
    uint8_t samples;
};

struct symptoms_by_port {
    struct symptoms *at;
    size_t count, capacity;
};

struct thresholds thresholds_of(const struct session_options *options);
void symptoms_add(struct symptoms *symptoms, const struct port *port, const struct sample *sample,
                  const struct thresholds *thresholds);
/* Whether one of those histories shows it often enough for a verdict. */
bool symptom_persists(uint16_t history, const struct thresholds *thresholds);
