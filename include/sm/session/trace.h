/* A path as the fabric really carries it. These wait. */
#pragma once

#include "qos/config/match.h"
#include "sm/session.h"

/* Follows the switches' forwarding tables, and reads the tables of each port on the way. */
bool trace_route(struct session *session, struct port *source, struct port *destination,
                 struct walk *walk, struct error *error);

/* A search along the routes to hosts that leave by one port. */
struct route_search {
    const struct port *port;
    /* Whether to go on from a port that was found; NULL for always. */
    bool (*follows)(void *context, const struct port *port);
    void *context;
    struct progress *progress; /* may be NULL */

    struct port_list receivers; /* the hosts' ports that those routes lead to */
    struct port_list before;    /* the output ports that they come by, the nearest first */
    struct port_list after;     /* and those that they go on by, if asked for */
    bool incomplete;            /* a switch did not give its table */
};

void trace_through(struct session *session, struct route_search *search, bool after_too);
void route_search_free(struct route_search *search);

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
