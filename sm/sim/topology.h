/* What the readers of topology files share. */
#pragma once

#include "model.h"

#define BLANKS " \t\v\f"

/* A port's line: its far end may be declared further down. */
struct cable_end {
    struct sim_port *port;
    const char *peer_id;
    uint64_t peer_number, peer_guid;
    struct link_rate rate; /* a part is zero where the line has none */
    unsigned line;
};

/* A line of `ibnetdiscover -p`. A port without a cable has no second end. */
struct port_row {
    struct row_end {
        enum node_type type;
        uint64_t number, guid;
        const char *name;
    } ends[2];
    struct link_rate rate;
    unsigned line;
};

struct reader {
    struct sim *sim;
    struct error *error;
    unsigned line;
    struct map ids;
    VEC(struct cable_end) ends;
    VEC(struct port_row) rows;
    struct sim_node *node; /* the one whose ports are being listed */
    size_t port_total;
    uint64_t local_node, local_port;

    /* Lines of no dump: a terminal's banner before it, or its prompt after. */
    struct strays {
        const char *text;
        unsigned first, last;
    } before, after;
    bool begun;

    /* For the nodes to come. GUIDs count up as ibsim's do. */
    uint64_t next_guid[NODE_ROUTER + 1], port0_guid, system_guid, vendor_id, device_id;
};

/* Moves past blanks and then `word`, if that is next. */
bool topology_take(char **at, const char *word);
bool topology_take_number(char **at, int base, uint64_t *value);
/* From words such as "4xQDR", anywhere but in quotes. */
struct link_rate topology_read_rate(char *rest);
/* These fail with the reader's error. */
struct sim_node *topology_add_node(struct reader *reader, const char *id, enum node_type type,
                                   uint64_t guid, uint64_t ports);
bool topology_connect(struct reader *reader, struct sim_port *port, struct sim_port *peer,
                      struct link_rate rate);

/* ---- topology_rows.c ---- */

bool topology_is_row(char *line);
bool topology_read_row(struct reader *reader, char *line);
/* Makes the nodes and cables of all the rows, which may come in any order. */
bool topology_build_rows(struct reader *reader);
