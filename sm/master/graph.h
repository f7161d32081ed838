/* The switches in up/down order, and the routes and multicast trees that follow from it.
 *
 * A link leads up if it goes to an earlier switch. No route turns up after it has gone down, which
 * rules out a cycle of channel dependencies. Each switch but the root has a link up, so all reach
 * all, the spines included. */
#pragma once

#include "core.h"

struct graph_link {
    uint32_t to; /* the vertex */
    uint8_t port, far_port;
};

/* A LID that a switch delivers: its own, on port 0, or a host's. */
struct graph_end {
    uint16_t lid;
    uint8_t port;
    bool is_host; /* only paths between hosts are balanced */
};

struct vertex {
    const struct node *node;
    struct managed_node *managed;
    VEC(struct graph_link) up, down;
    VEC(struct graph_end) ends;
    unsigned hosts;
    unsigned depth; /* links up to the root */
};

struct graph {
    VEC(struct vertex) vertices;
    struct map by_node; /* node->index to its vertex */
    bool has_new_links; /* between switches, since `previous` */
};

/* Of the Active links between switches. It keeps the root of `previous`, which may be NULL. */
NEVER_NULL struct graph *graph_new(struct master *master, const struct graph *previous);
void graph_free(struct graph *graph);

/* Makes master->graph anew, and each switch's unicast table from it. Sends nothing, but works
 * with the lock released. */
void routes_update(struct master *master);

struct tree_member {
    const struct port *port;
    bool receives; /* false for a send-only member */
};

/* Sets each switch's entry for the MLID to a tree that joins these members. Sends nothing. */
void tree_update(const struct graph *graph, unsigned mlid, const struct tree_member *members,
                 size_t count);
