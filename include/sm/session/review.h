/* The findings for the session as it stands, kept up to date as the operator types. */
#pragma once

#include "qos/check.h"
#include "qos/check/routes.h"
#include "sm/session.h"

/* Everything about the files and the draft, the worst first; good until the next call. It may be
 * called for each frame: on a large fabric each call does a part of the work, and findings about
 * ports are those of the last whole pass until review_is_current(). */
const struct findings *review_findings(struct session *session);
/* The same, but on a large fabric it does none of the work: after an edit to the files there are
 * no findings until that is called. */
const struct findings *review_latest(struct session *session);
bool review_is_current(const struct session *session);
/* Goes up whenever review_findings() gives a new list. */
uint64_t review_revision(const struct session *session);
/* The errors in the latest list; it does no work. */
size_t review_error_count(const struct session *session);
/* What those findings leave out: "checking the ports", "12 ports not read yet", or nothing. */
struct label review_status(const struct session *session);
/* Appends the same, complete and up to date. It yields the lock. */
void review_all(struct session *session, struct findings *findings);

/* One port's draft, the worst first, for each key if need be; good until the next call. */
const struct findings *review_port(struct session *session, struct port *port);

/* Applies a fix to the files or to the draft. A table goes to `ports`, or with NULL to the
 * finding's own. `result` says what was done, or why not. */
bool review_apply_fix(struct session *session, const struct finding *finding,
                      const struct port_list *ports, struct error *result);

/* Appends the errors that the draft and the edits to the files bring in. They are held against the
 * live tables, and against the saved opensm.conf and the rules in force. Tables that are unread
 * cannot be judged, so read the edited ports first. It yields the lock. */
void review_new_errors(struct session *session, struct findings *errors);

/* Appends an error for each credit loop that the draft's SL2VL would close, or one that says why
 * that cannot be told. It waits, but only if the draft has such an edit. */
void review_new_loops(struct session *session, struct progress *progress, struct findings *errors);

struct route_report {
    struct findings findings;
    struct route_tally tally;
    struct label gap;     /* why it is incomplete, or nothing */
    const char *sls_from; /* for scripts */
    VEC(char *) notes;    /* what was assumed, and what cannot be seen */
};

/* Reads the forwarding tables and fills a zeroed report; read every SL2VL row first. Its findings
 * are also among review_findings() until they are out of date. Waits. */
void review_routes(struct session *session, struct progress *progress, struct route_report *report);
void route_report_free(struct route_report *report);

enum route_standing {
    ROUTES_UNCHECKED,
    ROUTES_OUT_OF_DATE,
    ROUTES_INCOMPLETE,
    ROUTES_CHECKED,
};

enum route_standing review_route_standing(const struct session *session);

/* Takes NULL too. */
void review_close(struct review *review);
