/* A series of SMPs to each of many ports: one at a time to a node, and nodes side by side. */
#pragma once

#include "core.h"

struct visit {
    struct master *master;
    struct port *port;
    struct managed_port *managed;
    unsigned step; /* how many requests this port has had */
    void *scratch; /* zeroed for each port */
    void *context;
};

struct visitor {
    const char *subject; /* "PortInfo", for faults */
    size_t scratch_bytes;
    /* Fills in the port's next request, or returns false when it has had them all. */
    bool (*next)(struct visit *visit, struct mad_request *request);
    /* Takes an answer; false if it shows that the port did not keep what was set. */
    bool (*done)(struct visit *visit, const uint8_t *payload);
    /* Optional. Takes a refusal or a silence; true makes it no fault, and the visit goes on. */
    bool (*recover)(struct visit *visit, const struct mad_reply *reply);
};

typedef bool port_filter(struct master *master, const struct port *port);

/* Visits the ports that `wanted` picks. A port is left at its first fault, and a node at its first
 * silence. Waits. */
void visit_ports(struct master *master, port_filter *wanted, const struct visitor *visitor,
                 void *context);

/* Starts a PortInfo Set from the last that the port sent. False, with a fault, if it is not safe.
 */
bool ports_start_set(struct visit *visit, struct mad_request *request);
