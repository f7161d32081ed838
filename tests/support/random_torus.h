/* Seeded tori and meshes as ibsim net text, each with its torus_config. Port numbers and GUIDs are
 * shuffled. The switch at 2,0,1 is named sw-2-0-1, and its hosts h-2-0-1-0 and so on. */
#pragma once

#include "qos/torus.h"

struct torus_recipe {
    uint64_t seed; /* for all that the rest leaves open */
    struct torus_shape shape;
    unsigned cables[TORUS_DIMENSIONS]; /* between neighbours */
    unsigned hosts;                    /* on each switch; at least 1 */
    unsigned seeds;                    /* the last keeps all its switches */
    unsigned lost_cables;
    unsigned lost_links; /* each is all the cables between two switches */
    unsigned lost_switches;
    bool port_order;
};

struct random_torus {
    char *net, *config;
};

/* One to three dimensions and up to 150 switches; about two in three have failures, and some of
 * those cannot be routed. */
struct torus_recipe torus_recipe_random(uint64_t seed);
/* Rings wherever the radix allows, single cables and no failures. */
struct torus_recipe torus_recipe_whole(unsigned x, unsigned y, unsigned z, unsigned hosts);
/* The first node is a host on the last seed's switch, so it is the local port. */
struct random_torus random_torus(const struct torus_recipe *recipe);
void random_torus_free(struct random_torus *torus);
