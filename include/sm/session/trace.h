/* A path as the fabric really carries it. These wait. */
#pragma once

#include "qos/config/match.h"
#include "sm/session.h"

/* Follows the switches' forwarding tables, and reads the tables of each port on the way. */
bool trace_route(struct session *session, struct port *source, struct port *destination,
                 struct walk *walk, struct error *error);

struct sa_path {
    enum {
        SA_NOT_ASKED,
        SA_SILENT,
        SA_NO_PATH,
        SA_PATH,
    } outcome;
    unsigned sl, pkey, mtu, rate, packet_life; /* as the record has them */
};

/* What the running SA answers. It alone knows the SL that a deadlock-avoiding engine picks. */
struct sa_path trace_sa(struct session *session, const struct path_request *path);
