/* Pushing the draft: journalled, verified and undoable.
 * Front ends run the commands `push`, `undo`, `flip` and `repush`; this is what they can show. */
#pragma once

#include "qos/workspace/plan.h"
#include "sm/session.h"

/* Reads the journal, and logs a push that was cut off. Never fails: a journal that cannot be used
 * stops only pushes. */
struct pusher *pusher_open(struct session *session);
/* Takes back a push that still waits to be confirmed, so the engine must still run. */
void pusher_close(struct pusher *pusher);

bool pusher_awaits_confirmation(const struct pusher *pusher);
/* The same, or another program's push does. */
bool pusher_sees_trial(const struct pusher *pusher);
/* Whether any push on trial has run out of time. */
bool pusher_has_lapsed(const struct pusher *pusher);

/* For the status line: edits not pushed, live but not saved, drift, a countdown. May be empty. */
struct label pusher_status(struct pusher *pusher, enum severity *severity);

/* What quitting would lose or leave behind. Cached, so it may be asked for each frame. */
struct push_summary {
    size_t edited;    /* ports with edits that are not pushed */
    size_t unsaved;   /* ports that hold a pushed table that the files on disk do not give them */
    size_t drifted;   /* ports that have lost a table that was pushed */
    size_t off_files; /* other ports that differ from the files, while those turn QoS on */
    unsigned rules_edited; /* the files that a push would put in force */
    double confirm_in;     /* seconds until a push takes itself back; negative if none will */
};

struct push_summary pusher_summary(struct pusher *pusher);

/* The summary's `off_files`, up to date. It yields the lock. */
size_t pusher_count_off_files(struct pusher *pusher);

/* Reads enough SL2VL rows for draft_routing() to know a torus by, unless they are read. Waits. */
void push_sample_routing(struct session *session);

enum port_drift {
    DRIFT_UNKNOWN, /* its tables are unread, or it carries no traffic */
    DRIFT_NONE,
    DRIFT_FROM_PUSH,  /* it has lost a table that was pushed */
    DRIFT_FROM_FILES, /* it differs from the files on disk, which turn QoS on */
    DRIFT_FROM_KEYS,  /* those of them that a reload of OpenSM may change; no port is given this */
    DRIFTS,
};

/* From what has been read; cheap enough for every port in turn. */
enum port_drift pusher_port_drift(struct pusher *pusher, const struct port *port);
/* The tables behind the summary's `drifted` or `off_files`, from what the ports hold to what they
 * should. Good until the next wait. */
const struct change_groups *pusher_drift(struct pusher *pusher, enum port_drift drift);
/* What would take an unsaved push away: "an OpenSM restart or a link flap". */
const char *pusher_unsaved_risk(struct pusher *pusher);

enum push_state {
    PUSH_WRITING,     /* it, or its undo, is under way */
    PUSH_CUT_OFF,     /* the same, but nobody is writing any more */
    PUSH_UNCONFIRMED, /* verified, and to be taken back unless confirmed */
    PUSH_LIVE,
    PUSH_ROLLED_BACK, /* it failed, and every port holds its old values */
    PUSH_OWED,        /* it failed or was undone, and some ports are still owed their old values */
    PUSH_UNDONE,
    PUSH_FORGOTTEN, /* the operator gave up on it */
    PUSH_STATES,
};

/* One push, as the journal has it. */
struct push_entry {
    unsigned id;
    enum push_state state;
    double time, state_time; /* seconds since 1970 */
    struct label user, text; /* "low 0:64,1:192 on 36 ports" */
    size_t ports, owed;
    bool bounces_links;
    bool flipped; /* it was `flip` that undid it */
};

/* This fabric's pushes, the newest at 0; NULL past the oldest. Good until the next wait. */
const struct push_entry *pusher_history(const struct pusher *pusher, size_t index);
/* "live", "undone". */
const char *push_state_name(enum push_state state);
/* The push that `flip` takes back (if it is live) or makes again (if it is undone), or NULL. */
const struct push_entry *pusher_flip_entry(const struct pusher *pusher);
