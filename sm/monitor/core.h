/* The monitor's insides, for sm/monitor/ alone. */
#pragma once

#include "congestion/diagnostician.h"
#include "history.h"
#include "sampler.h"
#include "sm/monitor/events.h"
#include "sm/monitor/meter.h"
#include "sm/session/worker.h"

enum {
    MOST_PINS = 12,
    SMALL_FABRIC_PORTS = 200, /* up to this many linked ports, each has a history */
};

/* What is known of one port's traffic. */
struct track {
    struct meter meter;
    struct history *history; /* NULL for most ports of a large fabric */
    struct tuning tuning;    /* as it stood at the last sample outside a write */
    double tuning_from, tuning_until;
    float errors_seen; /* and discards, in all its samples */
    bool tables_asked;
};

/* A push or a run, followed on one port. */
struct effect {
    const struct port *port;
    bool pushed;
    struct tuning tuning_before, tuning_after;
    struct sample before, after;
    struct mean whole;
};

/* Each has a thread, so that a long sweep or a dead node never holds up the watched ports. */
enum round_kind {
    ROUND_WATCH,
    ROUND_SWEEP,
    ROUND_RETRY,
    ROUND_KINDS,
};

struct round {
    struct monitor *monitor;
    enum round_kind kind;
    struct worker worker;
    double due;
    size_t count;
};

struct monitor {
    struct session *session;
    uint64_t revision;

    VEC(struct track *) tracks;  /* by port index; NULL until there is something to hold */
    struct port_list remembered; /* the ports with a history, the least lately wanted first */
    struct port_list pinned;
    const struct port *watched;
    size_t linked_ports;
    uint64_t counted_revision; /* the topology that `linked_ports` was counted in, plus one */

    struct event events[EVENTS_KEPT]; /* event n is at n % EVENTS_KEPT */
    size_t event_count;
    struct event *open_push, *open_run; /* those that still take samples, or NULL */

    struct sampler *sampler;
    struct round rounds[ROUND_KINDS];
    bool clears_lanes;
    struct diagnostician diagnostician;

    struct recorder *recorder;
    struct replay *replay;
    const struct port *replayed_port; /* where a recording has most to show */
};

/* tracks.c */
/* NULL if nothing is known of the port. */
struct track *track_find(const struct monitor *monitor, const struct port *port);
NEVER_NULL struct track *track_of(struct monitor *monitor, const struct port *port);
/* Gives the port a history, at the cost of the one least lately wanted if need be. */
void track_remember(struct monitor *monitor, const struct port *port);
/* A sampling's `take`; the context is the monitor. */
void track_take_reading(void *context, const struct port *port, const struct reading *reading);
void track_take_sample(struct monitor *monitor, const struct port *port,
                       const struct sample *sample);
/* The mean of the last seconds under the port's present setting. */
struct sample track_recent(const struct track *track);
/* Forgets every sample, but not what is pinned or watched. */
void tracks_clear(struct monitor *monitor);
size_t monitor_linked_ports(struct monitor *monitor);
/* Appends the watched and the pinned ports. */
void monitor_chosen_ports(const struct monitor *monitor, struct port_list *ports);

/* events.c */
/* The first `pushed` of `ports` were written to. */
void events_add(struct monitor *monitor, enum event_kind kind, double time, const char *text,
                const struct port_list *ports, size_t pushed);
const struct event *events_end_run(struct monitor *monitor, const struct benchmark *benchmark);
void events_take_sample(struct monitor *monitor, const struct port *port,
                        const struct sample *sample);
/* Appends the ports of a push that is still settling and of a run under way, unless there. */
void events_followed_ports(const struct monitor *monitor, struct port_list *ports);
void events_clear(struct monitor *monitor);

/* rounds.c */
void rounds_start(struct monitor *monitor);
void rounds_stop(struct monitor *monitor);
/* Has the watched ports sampled at once. */
void rounds_hurry(struct monitor *monitor);
