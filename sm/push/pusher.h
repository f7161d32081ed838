/* What the files of sm/push/ share. */
#pragma once

#include "qos/config/subnet.h"
#include "qos/torus.h"
#include "sm/push/journal.h"
#include "sm/push/operations.h"
#include "sm/session/worker.h"
#include "transaction.h"

/* How the ports stood at the last whole look at them. */
struct drift {
    struct change_groups groups[DRIFTS];
    size_t ports[DRIFTS], unsaved_ports;
    bool limit_unsaved;
    uint64_t revision;
    bool wanted; /* of the worker, because the fabric is large */
};

struct remains_list {
    struct push_remains *at;
    size_t count, capacity;
};

struct pusher {
    struct session *session;
    struct journal *journal;        /* the session's */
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

    pid_t
        opensm; /* the one that the operator lets us signal; one that takes its place may be too */
    enum config_file changed_file; /* by someone else, at the last look; or CONFIG_FILES */
    double files_seen;
    uint64_t files_revision; /* of the saved files then */
    struct drift drift;
    struct remains_list remains; /* of the pushes that had lost something at the last look */
    bool remains_wanted;
    double remains_due;
    size_t edited_ports;
    unsigned rules_edited;
    uint64_t edited_revision;
};

/* How one push or undo changes the files. A config is NULL where it changes nothing. */
struct file_plan {
    struct config *disk, *wanted; /* on disk, as it was found and as it is to be */
    struct config *in_force;      /* what the embedded master is to go by */
    unsigned recorded;            /* the files on disk that its records are about */
    unsigned exact;               /* the files that an undo brings back just as they were */
    bool reloads;                 /* the other master is to read them again */
    bool signalled;               /* it has been told to */
    bool edited_follow;           /* the edited files do not have the change yet */
    bool touched;                 /* they may no longer be the old ones */
    struct plan kept;             /* the tables that the reload must not replace */
};

/* One push, undo or rollback on its way. */
struct attempt {
    struct pusher *pusher;
    struct session *session;
    struct workspace *workspace;
    const struct push_request *request;
    struct push_report *report;
    struct error *error; /* the report's result */
    bool undoing, rolls_back, flips_back;
    struct record record;

    struct transaction transaction;
    struct file_plan files;
    struct label text; /* what it changes, for the history */
    struct error news; /* what the result has to add */
    struct error debt; /* why the next two are set */
    bool files_owed;   /* the old files could not be put back */
    bool reload_owed;  /* the master could not be made to read them */
    bool saves_left;   /* a rollback could not reverse every save */
    bool under_edits;  /* a table or file that it changed has later edits, made on the old one */
    bool unnoted;      /* the result says that the journal could not be written */
    bool unproven;     /* no path tells the new rules from the old */
    bool found_unread; /* the SA did not answer by the files that were taken to be in force */
};

/* ---- pusher.c ---- */

struct attempt attempt_new(struct pusher *pusher, const struct push_request *request,
                           struct push_report *report);
void attempt_free(struct attempt *attempt);
/* Adds a clause to the news. */
void attempt_tell(struct attempt *attempt, const char *format, ...) PRINTF_LIKE(2);
/* Real time, with the lock let go. */
void attempt_pause(const struct attempt *attempt, double seconds);
/* Takes the session's turn and the writer lock, and brings the history up to date. */
bool attempt_begin(struct attempt *attempt);
void attempt_end(struct attempt *attempt);
/* Journals the record before its first Set, and gives the report its id. */
bool attempt_journal(struct attempt *attempt);
/* Records the state of a push, with the ports that the report has as owed. A failure is added to
 * the result, since the ports are what they are by now. */
void attempt_record(struct attempt *attempt, unsigned id, enum push_state state);
void pusher_start_worker(struct pusher *pusher);

/* ---- report.c ---- */

/* Takes `problem`. */
void push_report_add(struct push_report *report, struct port *port, enum port_result result,
                     char *problem);
void push_report_add_job(struct push_report *report, struct job *job, enum port_result result);
void push_report_add_missing(struct push_report *report, const struct record *record,
                             enum port_result result);
/* If a surveyed port holds neither what was expected nor what is wanted, reports every job. */
bool push_report_conflicts(struct attempt *attempt);
/* The ports with this result: "leaf1/P1-4 and 9 more". */
struct label push_report_ports_text(const struct push_report *report, enum port_result result);

/* ---- push.c and undo.c ---- */

/* Judges the draft and pushes it. */
bool push_staged(struct attempt *attempt);
/* The rest go between attempt_begin() and attempt_end(). */
bool push_record(struct attempt *attempt);
bool attempt_may_push(const struct attempt *attempt);
/* Adds the news to the result. */
void attempt_tell_news(struct attempt *attempt);
void attempt_tell_monitor(const struct attempt *attempt, const char *verb);
/* Once the report has every port. */
void attempt_explain_failure(struct attempt *attempt, const struct error *cause);
/* Fails, because of what has changed since the push. */
bool attempt_refuse_undo(struct attempt *attempt, const char *changed);
void attempt_mark_undoing(struct attempt *attempt, unsigned id);
/* Once the report has every port that the fabric has: says and records how the undo went. */
bool attempt_finish_undo(struct attempt *attempt);

/* ---- history.c ---- */

void pusher_index_history(struct pusher *pusher);
/* Needs the session's turn to write. */
bool pusher_read_history(struct pusher *pusher, struct error *error);
/* It was verified, and has not been taken back. */
bool push_is_live(enum push_state state);
/* Reads the tables that the plan writes. */
void read_planned_ports(struct session *session, const struct plan *plan,
                        struct progress *progress);

/* ---- remains.c ---- */

/* For the worker: looks again, by what has been read, if anyone has asked since the last look. */
void remains_update(struct pusher *pusher);

/* ---- status.c ---- */

/* Looks at every port if anything has changed, letting go of the lock if `yields`. */
void drift_update(struct pusher *pusher, bool yields);
void drift_free(struct drift *drift);

/* ---- policy_files.c: the policy and the partitions ---- */

/* The files that a push would put in force. */
unsigned policy_files_unpushed(const struct session *session);
/* Puts those edits in the record. */
void policy_files_capture(struct attempt *attempt);
/* Before the journal: works out the files of a push, and who will take them, asking if need be. */
bool policy_files_plan_push(struct attempt *attempt);
/* An undo calls the first for each change, the newest first, and then the second. `on_disk` says
 * whether the change is reversed there or in the embedded master. */
bool policy_files_reverse(struct attempt *attempt, const struct record *record, bool on_disk);
bool policy_files_plan_undo(struct attempt *attempt);
/* Carries out attempt->files. For an undo, a failure sets what is owed. */
bool policy_files_put(struct attempt *attempt, struct error *error);
/* After a failed push. */
void policy_files_roll_back(struct attempt *attempt);
void file_plan_free(struct file_plan *plan);

/* ---- reload.c: all that a reload of OpenSM does ---- */

/* Refuses one that would do harm, and works out which tables it would replace. */
bool reload_plan(struct attempt *attempt);
/* Signals, and waits until the SA shows the `changed` files and the sweep is over. */
bool reload_run(struct attempt *attempt, unsigned changed, struct error *error);
/* Writes the kept tables again where it has replaced them. */
bool reload_mend(struct attempt *attempt, struct error *error);
/* After a push: leaves in the record only what the reload has really changed. */
void reload_record(struct attempt *attempt);

/* ---- opensm.c and probe.c ---- */

enum opensm_place {
    OPENSM_HERE,
    OPENSM_ABSENT,    /* no master answers */
    OPENSM_ELSEWHERE, /* no process of this host is the master; `error` says who is */
    OPENSM_REFUSED,
};

/* Notes whether --opensm-pid names an OpenSM, so that its successor may be signalled. */
void opensm_note_named(struct pusher *pusher);
enum opensm_place opensm_find(struct attempt *attempt);
bool opensm_reload(struct attempt *attempt, struct error *error);
/* For each of these files, asks the SA for a path that tells the two apart, until it answers by
 * `new`. */
bool probe_confirm(struct attempt *attempt, const struct config *old, const struct config *new,
                   unsigned files, struct error *error);
/* Whether the SA answers a path of one of their rules otherwise than `files` do; `how` says so. */
bool probe_disagrees(struct session *session, const struct config *files, struct label *how);
/* A dimension in which the SA's paths do not cross the torus's dateline, or TORUS_NO_DIMENSION. */
int probe_moved_dateline(struct session *session, const struct torus *torus);
/* Whether it answers at all. */
bool probe_is_answered(struct session *session);

/* ---- link.c ---- */

/* For an undo, between attempt_begin() and attempt_end(). */
bool links_undo(struct attempt *attempt, bool checks_conflicts);
