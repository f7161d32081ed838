/* Staging a table that the operator gave, and the routings that restrict that. */
#pragma once

#include "qos/workspace.h"

/* One table, as the operator gave it.  */
struct edit {
    enum table_kind kind;
    union table_value value;
    bool one_input; /* the row is for `input` alone, and not for every input port */
    uint8_t input;
    bool override_routing; /* change SL2VL although the routing relies on it against deadlock */
};

/* What became of an edit, in ports. */
struct staging {
    size_t changed;    /* they now have it as an edit */
    size_t same;       /* they hold it already */
    size_t lacking;    /* passed over: they have no such table */
    size_t folded;     /* VLs that they do not run were folded onto those that they do */
    size_t cut;        /* they have no room for the last entries */
    size_t translated; /* ports of a torus's end links, which got the table in their own lanes */
    size_t overridden; /* their SL2VL kept the routing free of deadlock */
};

/* Stages one table on these ports, fitted to each as OpenSM would fit it. On a torus, a VLArb
 * table for both inter-switch ports and the ports of end links is translated for the latter.
 * Fails, staging nothing, if no port has the table or the routing relies on the SL2VL. */
bool draft_stage(struct workspace *workspace, const struct port_list *ports,
                 const struct edit *edit, struct staging *staging, struct error *error);
/* "staged on 36 ports; VLs folded on 2 ports". */
struct label staging_text(const struct staging *staging);

/* Known from routing_engine, or from rows read so far that depend on the input port as a torus's
 * do. */
enum routing draft_routing(const struct fabric *fabric, const struct config *config);
/* The name of the routing that relies on SL2VL ("torus-2QoS", "lash"), or NULL. */
const char *draft_guarded_routing(const struct fabric *fabric, const struct config *config);
/* It joins two switches, and has rows that depend on the input port and were not pushed. */
bool draft_routing_owns_rows(const struct port *port);

size_t draft_count_ports(const struct fabric *fabric);
