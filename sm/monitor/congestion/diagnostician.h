/* The part of the monitor that keeps a diagnosis of congestion up to date. */
#pragma once

#include "routes.h"
#include "sm/monitor/congestion.h"
#include "sm/session/worker.h"
#include "symptoms.h"

/* All zeros to begin. */
struct diagnostician {
    struct symptoms_by_port symptoms;
    struct congestion latest;
    double made_at;
    bool busy; /* a diagnosis lets go of the lock, and only one may use `routes` */

    /* Kept for as long as the topology stays. */
    struct known_routes routes;
    struct port_list hosts; /* by name */
    size_t port_count;
    uint64_t topology;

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
