/* Judges forwarding tables from outside, by walking from every LID to every other. */
#pragma once

#include "qos/model/fabric.h"

/* A switch's output port for a LID; anything else where it has none. */
typedef unsigned route_reader(void *context, const struct node *node, unsigned lid);

struct route_audit {
    size_t pairs, unreachable;
    bool has_cycle;  /* in the channel dependency graph, taking all traffic to share one lane */
    unsigned *paths; /* between hosts, by the index of each port that they leave by; to be freed */
};

struct route_audit route_audit(const struct fabric *fabric, route_reader *read, void *context);
