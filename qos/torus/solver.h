/* Fits a graph into a torus, so that each edge joins neighbouring places and no place is taken
 * twice. Private to qos/torus/. */
#pragma once

#include "qos/torus.h"

enum {
    NOWHERE = -1,
};

struct vertex {
    VEC(uint32_t) neighbours; /* each once */
    int32_t place;            /* a torus_index(), or NOWHERE */
};

struct fit {
    enum fit_outcome {
        FIT_UNIQUE,
        FIT_AMBIGUOUS,  /* `vertex` can be at either of `places` */
        FIT_IMPOSSIBLE, /* the attempt that got furthest had no place for `vertex` */
        FIT_UNDECIDED,  /* the search was given up, with `vertex` still open */
    } outcome;
    uint32_t vertex;
    int32_t places[2];
};

/* Starts from the vertices that have a place, and gives one to each whose place is certain. Those
 * with no path to the start get none, whatever the outcome. */
struct fit solver_fit(const struct torus_shape *shape, struct vertex *vertices, size_t count);
bool places_are_neighbours(const struct torus_shape *shape, int32_t a, int32_t b);
