/* Reading and writing a plan's ports, each Set verified by a Get. All of it waits. */
#pragma once

#include "qos/workspace/plan.h"
#include "sm/session.h"

/* The work on one port. */
struct job {
    struct port_change *change;
    const struct port_tables *goal; /* what it is to hold; NULL once it does, or to pass it over */
    struct port_tables found;       /* what it last reported of those tables */
    bool surveyed;                  /* `found` is whole, and the route led to the port */
    bool touched;                   /* a Set was sent */
    bool limit_lost;                /* it kept its old VLHighLimit, and that was let pass */
    char *problem;                  /* the last thing that went wrong */
};

struct transaction {
    struct session *session;
    struct progress *progress;
    VEC(struct job) jobs;
    bool lets_limit_pass;
};

/* A job for each change, with `after` as its goal. */
void transaction_open(struct transaction *transaction, struct session *session, struct plan *plan,
                      struct progress *progress);
void transaction_close(struct transaction *transaction);

/* Checks each route and reads what would be overwritten, discovering again if a port is not where
 * it was. False if some port was not surveyed. */
bool transaction_survey(struct transaction *transaction);
/* After a survey: makes each `before` what was found, and drops the jobs of the ports that need no
 * Set, whose changes move from `plan` to `unchanged`. */
void transaction_narrow(struct transaction *transaction, struct plan *plan, struct plan *unchanged);
/* After a survey. Stops at the first failure, or when cancelled. True if every goal is reached. */
bool transaction_write(struct transaction *transaction);
/* Brings every port that it can to its goal, trying several times. It cannot be cancelled. */
bool write_with_retries(struct transaction *transaction, const char *phase);
