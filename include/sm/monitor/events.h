/* Pushes, marks and runs on the time line, and what the traffic did around them. */
#pragma once

#include "sm/monitor/benchmark.h"
#include "sm/monitor/tuning.h"

enum event_kind {
    EVENT_MARK,
    EVENT_PUSH,
    EVENT_RUN,
};

enum {
    EVENTS_KEPT = 512,
    EVENT_TEXT_LIMIT = 1000,
    EVENT_PORTS = 16,   /* that a push or a run is followed on */
    SETTLE_SECONDS = 5, /* "before" and "after" are means over at most this long */
};

struct event {
    enum event_kind kind;
    double time;
    char *text;
    /* Watched and pinned ports, then the busiest that were pushed; those pushed come first. */
    size_t port_count;
    struct effect *effects;
    struct benchmark *benchmark; /* NULL unless it is a run that printed figures */
};

/* One side of an event on one port. */
struct phase {
    struct tuning tuning;
    struct traffic traffic;
    double predicted[DATA_VLS]; /* shares of a full link among the lanes in use; NAN if unknown */
};

struct comparison {
    const struct port *port;
    bool pushed;    /* the event wrote to this port */
    uint16_t lanes; /* those in use on either side, or all that are mapped if that is unknown */
    struct phase before, after;
    struct phase whole; /* until the next push, or the end of the run */
};

/* The newest is at 0; NULL past the oldest. Good until the next wait. */
const struct event *monitor_event(const struct monitor *monitor, size_t index);
/* The newest push that was followed on this port, or on any if that is NULL; NULL if none. */
const struct event *monitor_last_push(const struct monitor *monitor, const struct port *port);
const struct port *event_port(const struct event *event, size_t index);
/* Of the event's ports, the first that most events were followed on: a recording has no pins, but
 * a pinned port is in every event. */
const struct port *events_most_followed(const struct monitor *monitor, const struct event *event);
/* Whether it is certain that the push did not write to this port. */
bool event_missed_port(const struct event *push, const struct port *port);
/* False if the event was not followed on this port. */
bool monitor_compare(const struct monitor *monitor, const struct event *event,
                     const struct port *port, struct comparison *comparison);

void monitor_mark(struct monitor *monitor, const char *text);
/* Around a benchmark. They wait, to sample at its very start and end. */
void monitor_begin_run(struct monitor *monitor, const char *text);
/* Returns the run, or NULL if none was open. */
const struct event *monitor_end_run(struct monitor *monitor, const struct benchmark *benchmark);
