/* What the two halves of `tune` share. */
#pragma once

#include "qos/arbiter/tuner.h"
#include "tuning.h"

/* One `tune` on its way. */
struct loop {
    struct call *call;
    const char *command; /* the benchmark, or NULL to go by the counters */
    double seconds;
    uint64_t most_steps;
    struct port_list ports;
    struct arbitration *start; /* of each of those */
    struct port *port;         /* the one that is measured */
    struct label names[DATA_VLS];
    struct tuner tuner;
    unsigned push;    /* the step that is live, or 0 */
    double peak_load; /* in the last step; NAN if unknown */
    json_t *steps;
    const char *reason; /* why it ended, for scripts */
};

/* From the call, fills in what to tune, on which ports, and where to measure. It waits, and writes
 * nothing. On false, return STATUS_USAGE. */
bool tune_prepare(struct loop *loop);
