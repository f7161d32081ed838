/* The part of the monitor that keeps a diagnosis of congestion up to date. */
#pragma once

#include "qos/model/lft.h"
#include "sm/monitor/congestion.h"
#include "sm/session/worker.h"
#include "symptoms.h"

/* All zeros to begin. */
struct diagnostician {
    struct symptoms_by_port symptoms;
    struct congestion latest;
    double made_at;
    bool busy; /* a diagnosis lets go of the lock, and only one may use `lfts` */

    struct lfts lfts;
    double lfts_since;
    uint64_t lfts_topology;

    struct worker worker;
    struct progress background;
    bool asked;
};

void diagnostician_take_sample(struct monitor *monitor, const struct port *port,
                               const struct sample *sample);
/* After a sweep. Wakes the thread or, if there is none, diagnoses at once, which waits. */
void diagnostician_update(struct monitor *monitor);
void diagnostician_start(struct monitor *monitor);
void diagnostician_stop(struct monitor *monitor);
/* Forgets every sample, and frees all that it holds. */
void diagnostician_clear(struct monitor *monitor);
