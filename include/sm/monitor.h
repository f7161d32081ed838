/* Counters as rates, with their history and where each figure comes from. */
#pragma once

#include "sm/session.h"

enum figure_kind {
    /* These have no value: show figure_text() or figure_kind_name(), never a zero. */
    FIGURE_PENDING,     /* it takes two samples to make a rate */
    FIGURE_UNSUPPORTED, /* the device has no such counter */
    FIGURE_SATURATED,   /* the counter has stuck at its maximum */
    FIGURE_FILLED,      /* a wait counter reached its maximum within this very span */
    FIGURE_DOWN,        /* the link is not up */
    FIGURE_STALE,       /* the node has stopped answering */
    FIGURE_GAP,         /* someone reset the counter between two samples */

    FIGURE_MEASURED,
    FIGURE_FOLDED,    /* measured by SL, and added up through the port's SL2VL */
    FIGURE_PREDICTED, /* the port's measured total, split as the arbiter would if all were busy */
    FIGURE_KINDS,
};

struct figure {
    double value; /* NAN where the kind has none */
    enum figure_kind kind;
};

/* A port's rates over its latest sample, or over some span of its history. */
struct traffic {
    double time, seconds;            /* the end and the length of that span */
    struct figure transmit, receive; /* bits a second */
    struct figure load;              /* transmit, as a part of the link's rate */
    struct figure wait;              /* ticks a second with data to send but no way to */
    /* The wait as a share of the time, 0 to 1, and in bits a second that were not sent. Unsupported
     * while `wait` has a value means that the length of a tick is not known: show the ticks. */
    struct figure stall, lost;
    struct figure discards, errors; /* a second */
    struct figure vl_transmit[DATA_VLS], vl_wait[DATA_VLS];
};

enum {
    EVERY_VL = -1
};

enum series {
    SERIES_TRANSMIT,
    SERIES_WAIT,
};

bool figure_has_value(struct figure figure);
/* "measured", "folded", "predicted", "saturated", "stale", "unsupported" and so on. */
const char *figure_kind_name(enum figure_kind kind);
/* "59.4 Gb/s", or the kind's name if it has no value. Of a prediction only the share is shown. */
struct label figure_text(struct figure bits_per_second);
/* For a wait figure: it grew, or it filled up, in this sample. */
bool figure_shows_waiting(struct figure wait);
/* For ticks or events a second: "0", "12/s", "1.2M/s", or the kind's name. */
struct label figure_count_text(struct figure per_second);

/* "37.5%", or "1.2M ticks/s" where the tick is not known, or the kind's name. */
struct label traffic_stall_text(const struct traffic *traffic);
/* Its stall is known, and would not be printed as 0.0%. */
bool traffic_shows_stall(const struct traffic *traffic);

/* A VL's part of what the port sent; NAN if it sent nothing, or some lane has no value. */
double traffic_share(const struct traffic *traffic, unsigned vl);
/* Bit n: VL n was measured to send, or to wait. */
uint16_t traffic_busy_vls(const struct traffic *traffic);

/* Sends nothing yet. With options.replay it also makes session->fabric, from the recording. */
struct monitor *monitor_open(struct session *session, struct error *error);
/* Starts sampling: on a thread or, with a stepped clock, in monitor_tick(). */
void monitor_start(struct monitor *monitor);
void monitor_close(struct monitor *monitor);

/* Takes the samples due at session_now(), and returns the seconds until the next. Waits. */
double monitor_tick(struct monitor *monitor);
/* Where a replay stands, in seconds since 1970. */
double monitor_replay_time(const struct monitor *monitor);
/* Moves a replay on, or back. Waits. */
void monitor_replay_skip(struct monitor *monitor, double seconds);

/* One sweep of these ports, now. Waits, and returns how many did not answer. */
size_t monitor_sample(struct monitor *monitor, const struct port_list *ports);

/* A push or an undo has just been verified on these ports (NULL for a policy alone). */
void monitor_note_push(struct monitor *monitor, const struct port_list *ports, const char *text);

/* From here on nothing waits, so views may call it. */

/* Grows with every sample, for caches. */
uint64_t monitor_revision(const struct monitor *monitor);
/* Up to this load a link counts as idle. */
#define IDLE_LOAD 0.005
/* Arbitration decides nothing until a link is about this full. */
#define FULL_LOAD 0.95

/* These four are cheap enough to rank a whole fabric by. */
struct figure monitor_load(const struct monitor *monitor, const struct port *port);
/* As `stall` in struct traffic. A port that did not wait has 0, whatever its tick. */
struct figure monitor_stall(const struct monitor *monitor, const struct port *port);
/* The port's own wait or, if only lanes wait, the longest of theirs. */
struct figure monitor_waiting(const struct monitor *monitor, const struct port *port);
/* Errors and discards so far; NAN before the first sample. */
double monitor_error_count(const struct monitor *monitor, const struct port *port);

struct traffic monitor_traffic(const struct monitor *monitor, const struct port *port);
/* The same without a predicted split, and so cheaper. */
struct traffic monitor_measured_traffic(const struct monitor *monitor, const struct port *port);
/* The mean over a span of the port's history. */
struct traffic monitor_traffic_between(const struct monitor *monitor, const struct port *port,
                                       double from, double to);
/* Where a chart of `step` seconds a column should end: the last whole step that has been sampled.
 */
double monitor_chart_end(const struct monitor *monitor, const struct port *port, double step);
/* Where the port's VL rates come from: "folded from 64-bit SL counters", "predicted: ...". */
const char *monitor_source_text(const struct monitor *monitor, const struct port *port);

/* The last `count` steps of `step` seconds, oldest first, of one VL or of the whole port
 * (EVERY_VL). NAN stands wherever nothing was measured, so a predicted split has no history. */
void monitor_history(const struct monitor *monitor, const struct port *port, enum series series,
                     int vl, double step, float *values, int count);

/* The port on screen, or NULL: it is sampled often and lane by lane, and keeps a history.
 * Calling it on every frame is fine. */
void monitor_watch(struct monitor *monitor, const struct port *port);
/* A pinned port is watched whatever is on screen. Fails when too many are. */
bool monitor_pin(struct monitor *monitor, const struct port *port, bool pinned,
                 struct error *error);
/* The port that commands mean when given none: the one watched, the first pinned, or the busiest
 * of the last push or of a recording. May be NULL. */
const struct port *monitor_main_port(const struct monitor *monitor);
bool monitor_is_pinned(const struct monitor *monitor, const struct port *port);

/* Read-and-clear of watched ports' narrow per-lane counters. Refused when read-only. */
bool monitor_clear_lanes(struct monitor *monitor, bool on, struct error *error);
bool monitor_clears_lanes(const struct monitor *monitor);

/* Whether --record was given, and has stopped at an error. */
bool monitor_recording_failed(const struct monitor *monitor);
