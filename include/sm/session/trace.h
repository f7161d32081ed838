/* A path as the fabric really carries it. These wait. */
#pragma once

#include "qos/config/match.h"
#include "sm/session.h"

/* Follows the switches' forwarding tables, and reads the tables of each port on the way. */
bool trace_route(struct session *session, struct port *source, struct port *destination,
                 struct walk *walk, struct error *error);
/* Only the SA knows the SL that a deadlock-avoiding engine picks. -1 if it does not say. */
int trace_sl(struct session *session, const struct path_request *path);
