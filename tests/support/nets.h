/* Made-up fabrics as ibsim net text, to be freed. Hosts are h0, h1 and so on, and h0 comes first,
 * so it is the local port. */
#pragma once

#include <stdint.h>

/* leafN and spineN, with `cables` between each leaf and each spine. A leaf's hosts are on its
 * first ports. */
char *net_two_levels(unsigned leaves, unsigned spines, unsigned cables, unsigned hosts_a_leaf);
/* A full fat-tree with coreN on top: `half` hosts a leaf, and `half` leaves and spines a pod. */
char *net_three_levels(unsigned pods, unsigned half);
/* The same, with one on each switch. */
char *net_with_aggregation_nodes(unsigned pods, unsigned half);
/* swN, joined by a random tree and `extra` more cables, with up to two hosts each. */
char *net_irregular(uint64_t seed, unsigned switches, unsigned extra);
