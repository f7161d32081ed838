/* What the files of qos/classes/ share. */
#pragma once

#include "qos/classes.h"

/* The words in a level's `use:` text. */
#define SHARE_WORD "min-share="
#define SHARED_WORD "shared-vl"

enum {
    RDMA_CM_TCP = 0x1060000, /* plus a port, the service ID that rdma_cm asks a path for */
    TORUS_LEVEL_SL = 8,      /* the one bit of a class's SL that torus-2QoS keeps */
};

/* A class that needs no match from the operator. */
struct known_class {
    const char *name;
    struct range services[2]; /* zeros where there are fewer */
    const char *setting;      /* for a program that picks its own SL: what goes before the number */
    const char *caveat;
};

/* NULL past the last. */
const struct known_class *known_class_at(size_t index);
const struct known_class *known_class_named(const char *name);

/* The SLs that a class's packets carry. */
uint16_t class_sls(const struct classes *classes, const struct traffic_class *class);
/* The rule that keeps all other services out of the ipoib class. */
bool rule_takes_every_service(const struct match_rule *rule);
