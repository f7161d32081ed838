/* Reads ports' counters, learning once what each device can answer. */
#pragma once

#include "sm/monitor/reading.h"
#include "sm/session.h"

enum sampling_depth {
    DEPTH_SWEEP,    /* totals and SL data, and VL waits only where a port is in use */
    DEPTH_WATCH,    /* VL waits always */
    DEPTH_CLEARING, /* and narrow lane counters are cleared after reading */
    DEPTH_FULL,     /* everything that the device has */
};

struct sampling {
    const struct port_list *ports;
    enum sampling_depth depth;
    enum mad_priority priority;
    void *context;
    /* Runs on the MAD thread, once a port. `reading` is NULL if the port gave none. */
    void (*take)(void *context, const struct port *port, const struct reading *reading);
    unsigned width; /* the most devices asked at once; 0 for no limit */
};

struct sampler;

NEVER_NULL struct sampler *sampler_new(struct session *session);
void sampler_free(struct sampler *sampler);

/* Waits, and returns how many ports gave no reading. */
size_t sampler_run(struct sampler *sampler, const struct sampling *sampling);
/* The port's device did not answer when it was last asked. */
bool sampler_is_silent(const struct sampler *sampler, const struct port *port);
/* Gives up on the 64-bit SL counters of the port's device, for the next rung. */
void sampler_distrust_wide_lanes(struct sampler *sampler, const struct port *port);
