/* Reading what the checks of routes need, and running them; the front ends go through review.h.
 * `*tables` is NULL or what an earlier call left there. Both calls wait. */
#pragma once

#include "sm/session/review.h"

struct route_tables;

/* Reads the forwarding tables afresh; the caller has just read the rows. Returns the
 * routes_digest() that the report is good for. */
uint64_t routes_judge(struct session *session, struct route_tables **tables,
                      struct progress *progress, struct route_report *report);
/* Reads only what it takes to tell, and only if that has not been read lately. */
void routes_judge_edit(struct session *session, struct route_tables **tables,
                       struct progress *progress, struct findings *errors);
/* Changes with the topology, the SLs in use and the SL2VL rows of the draft. */
uint64_t routes_digest(const struct session *session);
/* Takes NULL too. */
void route_tables_free(struct route_tables *tables);
