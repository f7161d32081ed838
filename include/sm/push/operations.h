/* What the commands do to a fabric. Each waits, takes its own turn to write, and fills in a zeroed
 * report whether it succeeds or not. */
#pragma once

#include "sm/push.h"
#include "sm/push/record.h"

struct push_request {
    bool force;      /* despite errors that it brings in, and ports that keep their VLHighLimit */
    bool overwrite;  /* despite values that someone else has changed */
    bool disruptive; /* links may be bounced without asking */
    bool ends_trial; /* an undo takes back what it can, unless the push was confirmed meanwhile */
    bool in_passing; /* a push follows at once, so the charts are not told of this one */
    double confirm_seconds; /* 0: it stays without being confirmed */
    struct progress *progress;
    /* A yes-or-no question, which waits. NULL where nobody can be asked. */
    bool (*ask)(void *context, const char *question);
    void *context;
};

/* False where nobody can be asked. */
bool request_ask(const struct push_request *request, const char *format, ...) PRINTF_LIKE(2);

enum port_result {
    RESULT_NEW,       /* it holds the new values, verified */
    RESULT_UNTOUCHED, /* nothing was sent to it */
    RESULT_RESTORED,  /* it holds the old values, verified */
    RESULT_OWED,      /* it may hold anything, and the journal keeps its old values */
    RESULT_CONFLICT,  /* untouched: someone else has changed it */
    RESULT_UNREACHED, /* untouched: it could not be read */
    RESULT_RELOADED,  /* OpenSM gave it the files' tables when it read them again */
    PORT_RESULTS,
};

struct port_outcome {
    struct port_key key;
    struct port *port; /* NULL if the fabric does not have it */
    enum port_result result;
    char *problem; /* may be NULL */
};

struct push_report {
    unsigned id; /* in the journal; 0 if it did not get that far */
    VEC(struct port_outcome) ports;
    size_t counts[PORT_RESULTS];
    struct findings errors; /* those that the edit brings in */
    struct error result;    /* one line, on success too */
};

void push_report_free(struct push_report *report);
struct label port_outcome_name(const struct port_outcome *outcome);
/* "new", "owed". */
const char *port_result_name(enum port_result result);

/* The draft, and the edits to the policy and the partitions. */
bool push_draft(struct pusher *pusher, const struct push_request *request,
                struct push_report *report);
/* Pushes a sorted plan, which it empties, unjudged. The draft is left alone. */
bool push_plan(struct pusher *pusher, struct plan *plan, const struct push_request *request,
               struct push_report *report);
/* Pushes again the tables that ports have lost. The draft is left alone. */
bool push_drifted(struct pusher *pusher, const struct push_request *request,
                  struct push_report *report);
/* Makes these ports (NULL for all) hold what the files give them. */
bool push_files(struct pusher *pusher, const struct port_list *ports,
                const struct push_request *request, struct push_report *report);
/* An error by which the files may give other tables than their writer meant, or NULL. */
const struct finding *push_table_error(const struct config *config);
/* Reads these ports (NULL for all) whole and adds how they differ from `files`, whatever `qos`
 * says. `unread` gets the ports that did not answer. Returns how many ports differ. */
size_t push_compare_files(struct session *session, const struct config *files,
                          const struct port_list *ports, struct progress *progress,
                          struct change_groups *groups, struct port_list *unread);

/* `id` 0 means the newest push that is not taken back. */
bool push_undo(struct pusher *pusher, unsigned id, const struct push_request *request,
               struct push_report *report);
/* Takes back that push, all later ones, and every save since the push before it. */
bool push_rollback(struct pusher *pusher, unsigned id, const struct push_request *request,
                   struct push_report *report);
/* Takes a push out of undo's way, and writes to no port. */
bool push_forget(struct pusher *pusher, unsigned id, struct push_report *report);
bool push_flip(struct pusher *pusher, const struct push_request *request,
               struct push_report *report);
/* Takes back the last change: a push, or a flip. */
bool push_undo_last(struct pusher *pusher, const struct push_request *request,
                    struct push_report *report);
/* Also a push of another program that shares the state folder. */
bool push_confirm(struct pusher *pusher, struct push_report *report);
/* Reads what other programs have added to the history, and follows their pushes and undos. */
bool pusher_refresh(struct pusher *pusher, struct error *error);
/* A push of the history, to be freed; false if it has gone or cannot be read. `yields` lets go of
 * the lock meanwhile. */
bool pusher_load(struct pusher *pusher, unsigned id, bool yields, struct record *record,
                 struct error *error);

/* What is left of a push that the journal calls live. */
struct push_remains {
    unsigned id;
    size_t lost;     /* ports that hold something else, and not by a later push */
    bool lines_lost; /* the files no longer have its change */
    bool all_lost;   /* no port holds it, nor do the files */
    bool ended;      /* the same, and it had lived only in a master: a link's cap, unsaved rules */
};
/* As of the last look. It never waits, and has the pusher's thread look again. */
struct push_remains pusher_remains(struct pusher *pusher, const struct push_entry *entry);
/* Looks now, from a fresh reading of the ports. */
void pusher_read_remains(struct pusher *pusher, struct progress *progress);

/* What the operator wants of a link; 0 leaves each alone. */
struct link_wish {
    unsigned widths; /* PortInfo's bits, or LINK_ALL */
    unsigned speeds; /* bit n: enum link_speed n, or LINK_ALL */
    unsigned vls;    /* lanes, or LINK_ALL */
};

enum {
    LINK_ALL = 1 << 16
}; /* all that the ports support */

bool push_links(struct pusher *pusher, const struct port_list *ports, struct link_wish wish,
                const struct push_request *request, struct push_report *report);
