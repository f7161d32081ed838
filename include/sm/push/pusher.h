/* What the files of sm/push/ share. */
#pragma once

#include "qos/config/subnet.h"
#include "sm/push/journal.h"
#include "sm/push/operations.h"
#include "sm/push/transaction.h"
#include "sm/worker.h"

/* A private copy of the files, applied to the fabric with the routing that it really has. */
struct intent {
    struct config *config;
    struct subnet *subnet;
    uint64_t config_revision, live_revision;
    double routing_checked;
};

/* How the ports stood at the last whole look at them. */
struct drift {
    struct change_groups lost, off_files;
    size_t lost_ports, off_files_ports, unsaved_ports;
    bool limit_unsaved;
    uint64_t revision;
    bool wanted; /* of the worker, because the fabric is large */
};

struct pusher {
    struct session *session;
    struct journal journal;
    VEC(struct push_entry) history; /* this fabric's, the oldest first */
    unsigned flip_id;
    bool unreadable;
    bool held_elsewhere; /* another program had the writer lock at the last look */

    struct writer_lock writer;
    bool busy; /* it has its turn to write */
    unsigned confirm_id;
    double confirm_by; /* by session_now() */
    bool has_lapsed;
    struct worker worker;

    struct config *in_force; /* the files that the other master is believed to have read */
    pid_t opensm;            /* the one that the operator lets us signal */
    bool rules_edited;
    uint64_t rules_revision;

    struct intent saved;            /* the files as they are on disk */
    VEC(uint8_t) saved_then_undone; /* by port, bit n: the files got a table n that is undone */
    enum config_file changed_file;  /* by someone else, at the last look; or CONFIG_FILES */
    double files_seen;
    uint64_t files_revision;
    struct drift drift;
    size_t edited_ports;
    uint64_t edited_revision;
};

/* One push or undo on its way. */
struct attempt {
    struct pusher *pusher;
    struct session *session;
    const struct push_request *request;
    struct push_report *report;
    struct error *error; /* the report's result */
    struct record record;
    struct transaction transaction;
    struct label text;  /* what it changes, for the history */
    struct label news;  /* how the rules were confirmed */
    bool from_files;    /* its tables need no saving */
    bool files_touched; /* the rules may no longer be the old ones */
    bool files_owed;    /* the old rules could not be put back */
    bool under_edits;   /* a table or file that it changed has later edits, made on the old one */
    bool undone_saved;  /* the files on disk give a table that it has taken back */
    bool unproven;      /* no path tells the new rules from the old */
};

/* ---- pusher.c ---- */

struct attempt attempt_new(struct pusher *pusher, const struct push_request *request,
                           struct push_report *report);
void attempt_free(struct attempt *attempt);
bool attempt_ask(const struct attempt *attempt, const char *format, ...) PRINTF_LIKE(2);
/* Real time, with the lock let go. */
void attempt_pause(const struct attempt *attempt, double seconds);
/* Tells the files which pushed tables they give already. */
void attempt_settle_tables(const struct attempt *attempt);
/* Takes the session's turn and the writer lock, and brings the history up to date. */
bool attempt_begin(struct attempt *attempt);
void attempt_end(struct attempt *attempt);
/* Journals the record before its first Set, and gives the report its id. */
bool attempt_journal(struct attempt *attempt);
/* Records the state of the report's push, with the ports that the report has as owed.
 * A failure is added to the result, since the ports are what they are by now. */
void attempt_record(struct attempt *attempt, enum push_state state);
void pusher_start_worker(struct pusher *pusher);
void pusher_index_history(struct pusher *pusher);

/* ---- report.c ---- */

/* Takes `problem`. */
void push_report_add(struct push_report *report, struct port *port, enum port_fate fate,
                     char *problem);
void push_report_add_job(struct push_report *report, struct job *job, enum port_fate fate);
void push_report_add_missing(struct push_report *report, const struct record *record,
                             enum port_fate fate);
/* If a surveyed port holds neither what was expected nor what is wanted, reports every job. */
bool push_report_conflicts(struct attempt *attempt);
/* The ports with this fate: "leaf1/P1-4 and 9 more". */
struct label push_report_ports_text(const struct push_report *report, enum port_fate fate);

/* ---- push.c and undo.c ---- */

/* Judges the draft and pushes it. */
bool push_staged(struct attempt *attempt);
/* The rest go between attempt_begin() and attempt_end(). */
bool push_record(struct attempt *attempt);
bool attempt_may_push(const struct attempt *attempt);
/* After a port's tables were written: brings its draft up to date. */
void attempt_settle_draft(struct attempt *attempt, const struct port_change *change);
/* Adds to the result what could bring the replaced values back. */
void attempt_tell_leftovers(const struct attempt *attempt);
void attempt_tell_monitor(const struct attempt *attempt, const char *verb);
/* Once the report has every port. */
void attempt_explain_failure(struct attempt *attempt, const struct error *cause);
/* Fails, because of what has changed since the push. */
bool attempt_refuse_undo(struct attempt *attempt, const char *changed);
void attempt_mark_undoing(struct attempt *attempt);
/* Once the report has every port that the fabric has: says and records how the undo went. */
bool attempt_finish_undo(struct attempt *attempt);

/* ---- heirs.c ---- */

/* Adds them to a plan that has been reversed. */
void heirs_add_to_undo(struct attempt *attempt);
void heirs_note_restored(struct attempt *attempt, const struct port_change *change);

/* ---- intent.c ---- */

/* Brings it up to date; `saved` leaves the unsaved edits out. It does not wait. */
void intent_update(struct intent *intent, const struct session *session, bool saved);
void intent_free(struct intent *intent);
/* Replaces `tables` with what the files give the port. */
void intent_tables(struct intent *intent, struct fabric *fabric, const struct port *port,
                   struct port_tables *tables);
/* The same by the files on disk; nothing while they have QoS off. */
void pusher_saved_tables(struct pusher *pusher, const struct port *port,
                         struct port_tables *tables);

/* ---- status.c ---- */

/* Looks at every port if anything has changed, letting go of the lock if `yields`. */
void drift_update(struct pusher *pusher, bool yields);
void drift_free(struct drift *drift);

/* ---- rules.c: the policy and the partitions ---- */

bool rules_are_edited(struct pusher *pusher);
/* They are in force, and differ from the files on disk. */
bool rules_are_unsaved(struct pusher *pusher);
/* Puts the edits in the record. */
void rules_capture(struct attempt *attempt);
/* Before the journal: finds who will take the record's files, asking if need be. */
bool rules_prepare(struct attempt *attempt, bool undoing);
/* If tables have been saved into the policy since the push, carries the record's change over to
 * that text, so that they are neither a conflict nor lost. */
void rules_rebase(struct attempt *attempt, bool undoing);
/* The file that is in force with neither of the record's texts, or CONFIG_FILES. */
enum config_file rules_conflict(const struct attempt *attempt);

enum rules_way {
    RULES_PUSH,
    RULES_ROLL_BACK, /* the session's files keep the edits */
    RULES_UNDO,
};

/* Puts the record's `after` texts in force, or its `before` texts. */
bool rules_put(struct attempt *attempt, enum rules_way way, struct error *error);

/* ---- opensm.c and probe.c ---- */

enum opensm_place {
    OPENSM_HERE,
    OPENSM_ELSEWHERE, /* no process of this host is the master; `error` says who is */
    OPENSM_REFUSED,
};

enum opensm_place opensm_find(struct attempt *attempt);
bool opensm_reload(struct attempt *attempt, struct error *error);
/* For each of the record's files, asks the SA for a path that tells the two apart, until it answers
 * by `new`. */
bool probe_confirm(struct attempt *attempt, const struct config *old, const struct config *new,
                   struct error *error);

/* ---- link.c ---- */

/* For an undo, between attempt_begin() and attempt_end(). */
bool links_undo(struct attempt *attempt, bool checks_conflicts);
