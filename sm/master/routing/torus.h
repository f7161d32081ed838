/* torus-2QoS: dimension-order routes, kept free of deadlock by a VL for the paths that cross a
 * ring's dateline and a VL for the turns that go round a missing switch. */
#pragma once

#include "engine.h"
#include "qos/torus.h"

enum {
    X,
    Y,
    Z,
};

/* A place of the torus. */
struct torus_switch {
    const struct node *node; /* NULL where it is missing */
    struct torus_place place;
    struct torus_links {
        VEC(uint8_t) ports;      /* parallel cables, in the order that both ends go by */
        struct torus_switch *to; /* NULL if there is none */
    } links[TORUS_DIMENSIONS][TORUS_WAYS];
    /* In the multicast tree: its links to its parent, and the parent's back. NULL at the root. */
    const struct torus_links *up, *down;
};

struct torus_routes {
    struct torus torus;
    VEC(struct torus_switch) switches; /* by torus_index() */
    unsigned vls, end_vls;             /* the fewest between switches, and on any other link */
};

#define torus_each_switch(it, routes)                                                              \
    vec_each (it, &(routes)->switches)                                                             \
        if ((it)->node)

/* The place that differs from `from`'s in that one coordinate. */
struct torus_switch *torus_along(const struct torus_routes *routes, const struct torus_switch *from,
                                 int dimension, unsigned coordinate);
/* How many links lead on that way before one is missing: the radix, on a whole ring. */
unsigned torus_reach(const struct torus_switch *from, int dimension, enum torus_way way);

/* Each of these three fails, naming the cause, on a torus that cannot be routed safely. */
bool torus_check_damage(const struct torus_routes *routes, struct error *error);
bool torus_grow_tree(struct torus_routes *routes, struct error *error);
bool torus_fill_tables(struct master *master, const struct torus_routes *routes,
                       const struct torus_config *config, struct error *error);

/* The engine. */
void *torus_route(struct master *master, const void *previous, bool keep, struct error *error);
void torus_routes_free(void *routes);
void torus_tree(struct master *master, const void *routes, unsigned mlid,
                const struct tree_member *members, size_t count);
unsigned torus_sl(const void *routes, const struct port *source, const struct port *destination,
                  unsigned sl);
struct sl2vl torus_row(const void *routes, const struct port *out, unsigned input);
bool torus_sls_differ(const void *routes, const void *other);
