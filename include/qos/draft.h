/* The operator's edits to ports: the only way to change port->draft and port->base. */
#pragma once

#include "qos/config.h"
#include "qos/slots.h"

enum {
    EVERY_INPUT = -1
};

/* One table, as the operator gave it. `kind` says which of the three values counts. */
struct edit {
    enum table_kind kind;
    struct vlarb vlarb;
    unsigned limit;
    struct sl2vl row;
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
bool draft_stage(struct fabric *fabric, const struct config *config, const struct port_list *ports,
                 const struct edit *edit, struct staging *staging, struct error *error);
/* "staged on 36 ports; VLs folded on 2 ports". */
struct label staging_text(const struct staging *staging);

/* Known from routing_engine, or from rows read so far that depend on the input port as a torus's
 * do. */
enum routing draft_routing(const struct fabric *fabric, const struct config *config);
/* The name of the routing that relies on SL2VL ("torus-2QoS", "lash"), or NULL. */
const char *draft_guarded_routing(const struct fabric *fabric, const struct config *config);
bool port_joins_switches(const struct port *port);
/* It joins two switches, and has rows that depend on the input port and were not pushed. */
bool draft_routing_owns_rows(const struct port *port);

/* An edit that equals what is live is no edit. Tables are stored as given: fit them first. */
void draft_set_vlarb(struct fabric *fabric, struct port *port, enum table_kind kind,
                     const struct vlarb *table);
void draft_set_slot(struct fabric *fabric, struct port *port, unsigned slot, slot_value value);
void draft_set_limit(struct fabric *fabric, struct port *port, unsigned limit);
void draft_set_row(struct fabric *fabric, struct port *port, int input, const struct sl2vl *row);
void draft_revert(struct fabric *fabric, struct port *port);
void draft_revert_table(struct fabric *fabric, struct port *port, enum table_kind kind);
/* After these tables were written: drops the edits that are now live, and bases the others on
 * what is. */
void draft_settle(struct fabric *fabric, struct port *port, const struct port_tables *written);

size_t draft_count_ports(const struct fabric *fabric);
