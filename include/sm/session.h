/* A session: one fabric, OpenSM's files, and the services that front ends attach to.
 *
 * session_open() returns with session->lock held, and everything in sm/ and ui/ expects it held
 * (see sm/session/lock.h). Functions that wait for the fabric say so; the UI thread calls none of
 * them. */
#pragma once

#include "qos/arbiter/arbiter.h"
#include "qos/workspace.h"
#include "sm/mad/engine.h"
#include "sm/session/state.h"

struct sim;

/* What counts as congestion; 0 for the default. */
struct congestion_options {
    unsigned load, stall; /* percent */
    unsigned ticks;       /* a second */
    unsigned samples;
};

struct session_options {
    /* Which fabric. With none of the last four it is the local port's. */
    const char *ca;
    int ca_port;
    const char *demo;     /* its name */
    const char *topology; /* a file to simulate */
    const char *replay;   /* a recording; the session then has no engine */
    struct sim *sim;      /* a test's own, which outlives the session and keeps `state_dir` */

    bool read_only;
    bool master;        /* a simulated fabric with no LIDs gets a master anyway */
    bool once;          /* as master: bring the fabric up, and serve nothing */
    bool standby;       /* as master: where another answers, wait for it to go */
    bool erase_pkeys;   /* as master: with no partitions file, open a partitioned fabric */
    unsigned priority;  /* as master: SMInfo's priority */
    bool stepped_clock; /* simulated time moves only in session_sleep() */
    int timeout_ms;     /* these three are 0 to go by opensm.conf */
    unsigned smps, retries;
    uint64_t m_key;
    const char *guid2mkey; /* NULL: OpenSM's own */
    const char *name_map;
    const char *state_dir;
    struct config_source files;
    enum low_turn low_turn;

    int opensm_pid;
    const char *reload_command;
    const char *jobs_command; /* NULL: squeue, if there is one */

    const char *record;
    double interval;       /* between sweeps of all counters; 0 for the default */
    double watch_interval; /* between samples of watched ports; 0 for the default */
    bool clear_lane_counters;
    struct congestion_options congestion;
};

/* How far some long work has come. The worker writes it; a front end shows it. */
struct progress {
    const char *phase; /* "writing"; NULL while there is nothing to show */
    size_t done, total;
    bool cancelled; /* set by the front end: stop at the next safe point */
};

struct log_entry {
    double time;
    enum severity severity;
    char *text;
};

enum {
    LOG_ENTRIES = 500
};

/* SMInfo's SMState. */
enum manager_state {
    MANAGER_INACTIVE,
    MANAGER_DISCOVERING,
    MANAGER_STANDBY,
    MANAGER_MASTER,
};

/* Another subnet manager. */
struct manager {
    struct port *port;
    unsigned priority;
    enum manager_state state;
    uint32_t activity; /* ActCount, which OpenSM raises for each SMP that it sends */
};

struct session {
    struct lock lock;
    struct session_options options;
    struct state *state;
    struct workspace *workspace;
    const struct config *config; /* the workspace's edited files */
    struct journal *journal;

    /* NULL until session_attach(). */
    struct fabric *fabric;
    struct transport *transport;
    struct engine *engine;
    struct sim *sim;         /* only on a simulated fabric */
    struct master *master;   /* only if it was started; it may be a standby */
    struct pusher *pusher;   /* pushes, the journal and drift */
    struct monitor *monitor; /* counters */
    struct watch *watch;     /* background reading, after session_go_live() */
    struct health *health;   /* links lost and degraded */
    struct review *review;   /* the current findings, made on first use */
    struct job_watch *job_watch;

    VEC(struct manager) managers;
    bool managers_known; /* `managers` has been read, so an empty list means none */

    struct log_entry log[LOG_ENTRIES]; /* entry n is at n % LOG_ENTRIES */
    size_t log_count;
    size_t first_news;  /* earlier entries are from before a replay went back */
    bool log_to_stderr; /* for front ends without a screen: warnings and errors */
    bool log_notes_too;

    bool is_preview;         /* `fabric` is the cached one, and nothing of it has been checked */
    bool is_excerpt;         /* `fabric` is a few nodes: see session_attach_named() */
    struct session *preview; /* see session_open_preview() */
    bool live;
    const void *writing;   /* the thread that has the turn to write, or NULL */
    uint64_t writes_begun; /* a read that began before the latest may be out of date */
    pthread_cond_t writer_done;
    struct map names;         /* the node name map, by GUID */
    struct session *stand_in; /* the SM of a simulated fabric that we may only read */
    double clock_offset;      /* from monotonic_seconds() to the time of day */
    size_t unanswered_links;
};

/* Loads the files and touches no fabric. */
struct session *session_open(const struct session_options *options, struct error *error);
/* Opens the port, discovers, and as master brings the fabric up. Reads no tables. Waits; does
 * nothing the second time. */
bool session_attach(struct session *session, struct error *error);
/* For reading the nodes that `target` names. Where the topology cache allows, only they, their
 * neighbours and the way there are discovered. Such an excerpt cannot be written to, and
 * session_attach() or session_rediscover() makes it whole. Waits. */
bool session_attach_named(struct session *session, const char *target, struct error *error);
/* Opens the port and, if a topology is cached, sets `preview` to a session that holds it, has no
 * engine and is not locked. Whoever takes it closes it. Waits, but for a few MADs only. */
bool session_open_preview(struct session *session, struct error *error);
/* For a front end that stays: starts background reading and sampling. Does nothing twice. */
void session_go_live(struct session *session);
/* Makes a session_attach() that another thread waits in fail soon. */
void session_interrupt_attach(struct session *session);
/* Releases the lock too. */
void session_close(struct session *session);

/* Discovers again and merges the result. Waits. */
bool session_rediscover(struct session *session, struct error *error);
/* The port on screen, or NULL: it is read whole, ahead of the rest, and kept fresh. */
void session_focus(struct session *session, struct port *port);

/* Pushes and the master's sweeps take turns. The first waits for its turn. */
void session_begin_writing(struct session *session);
void session_end_writing(struct session *session);
/* Whether this thread has the turn. */
bool session_has_turn(const struct session *session);

/* For long work in qos/: lets other threads have the lock. */
struct pause session_pause(struct session *session);

/* Seconds since 1970, by the simulated clock or the recording's where there is one. */
double session_now(const struct session *session);
/* Waits. A stepped clock is moved on instead, and every sample that falls due is taken. */
void session_sleep(struct session *session, double seconds);

/* The other SM that is master, or NULL. */
const struct manager *session_other_master(const struct session *session);
/* Whether the options name a simulated fabric. */
bool session_is_simulated(const struct session *session);

void session_log(struct session *session, enum severity severity, const char *format, ...)
    PRINTF_LIKE(3);
