/* The switches in up/down order, and the routes and multicast trees that follow from it.
 *
 * A link leads up if it goes to an earlier switch. No route turns up after it has gone down, which
 * rules out a cycle of channel dependencies. Each switch but the root has a link up, so all reach
 * all, the spines included. */
#pragma once

#include "engine.h"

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
};

/* It keeps the root of `previous`, which may be NULL. */
NEVER_NULL struct graph *graph_new(struct master *master, const struct graph *previous);

/* The engine, whose routes are a graph. It never refuses. */
void *updn_route(struct master *master, const void *previous, bool keep, struct error *error);
void updn_free(void *routes);
void updn_tree(struct master *master, const void *routes, unsigned mlid,
               const struct tree_member *members, size_t count);
