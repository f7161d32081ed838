/* The inside of a subnet. Private to qos/config/. */
#pragma once

#include "qos/config/subnet.h"

/* Stands for port 0 in a `port-name`. */
enum {
    PORT_ZERO_ALIAS = 255
};

/* A group's members that it gives by name, as numbers. */
struct named_members {
    struct ranges guids, pkeys;
};

/* The scopes that reach one port. */
struct port_scopes {
    const struct scope *last[TABLE_KINDS]; /* for SL2VL, the last that covers every input */
    VEC(const struct scope *) some_inputs; /* later ones that cover only some */
    VEC(const struct scope *) as_input;    /* across-from: they cover what comes in by this port */
    bool node_has_input_scopes;            /* on port 0 */
};

/* All that a port's tables depend on, where no scope reaches it. Bytes alone, to be compared. */
struct port_shape {
    uint8_t type, routing, vls, low_cap, high_cap;
    bool has_tables, has_row, torus_host_link;
};

struct subnet {
    const struct config *config;
    const struct fabric *fabric;
    uint64_t config_revision, topology_revision;
    bool heeds_line_ends;
    uint64_t manager_guid;
    enum routing routing;
    bool ignores_scopes;

    struct map nodes_by_name;
    struct named_members *named; /* by group */
    size_t named_count;
    const struct match_rule *bad_ipoib_rule;
    unsigned bad_ipoib_pkey;

    struct type_tables type_tables[PORT_TYPES];
    struct port_scopes *scopes; /* by port, made on first use and only if there are scopes */
    size_t scopes_count;

    /* Walks of the whole fabric meet long runs of ports that are alike. */
    struct shaped_tables {
        struct port_shape shape;
        struct file_tables tables;
        struct port_tables slots; /* empty until they are asked for */
    } latest[PORT_TYPES];
};
