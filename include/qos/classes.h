/* Traffic classes: the policy's levels by name, with the share that each wants in its `use:` text.
 * They are worked out from the files, and stored nowhere else. */
#pragma once

#include "qos/arbiter/arbiter.h"
#include "qos/config.h"

struct traffic_class {
    struct label name; /* safe to print */
    unsigned sl;
    double wanted;   /* the least share of a full link, 0 to 1; 0 if it asks for none */
    bool priority;   /* it goes first, and the shares are of what it leaves */
    bool may_share;  /* the operator has accepted that it has no VL of its own */
    bool is_default; /* unclassified traffic */
    /* NULL for a class that only qos-ulps or a partition makes. It points into the config. */
    const struct qos_level *level;
    unsigned line; /* in the policy, or 0 */
};

struct classes {
    struct traffic_class *at;
    size_t count, capacity;
    enum routing routing;
};

/* Fills in `classes`, by SL; there is always a default one. Free it with vec_free(). */
void classes_list(const struct config *config, struct classes *classes);
/* It ignores case, and gives NULL if there is none. */
const struct traffic_class *classes_find(const struct classes *classes, const char *name);
/* It wants a share, or priority. */
bool class_is_planned(const struct traffic_class *class);
/* "30%", "priority", or nothing. */
struct label class_wanted_text(const struct traffic_class *class);

/* Bit n: the class's SL leaves the port on VL n, by the rows that have been read. There are several
 * between the switches of a torus, and none where the routing engine picks the SL. */
uint16_t class_vls(const struct classes *classes, const struct traffic_class *class,
                   const struct port *port, enum stage stage);
/* The one VL, or NOT_GIVEN. */
int class_vl(const struct classes *classes, const struct traffic_class *class,
             const struct port *port, enum stage stage);
/* "lustre", "lustre+nccl", or nothing; also nothing while the default is the only class. */
struct label classes_on_vl(const struct classes *classes, const struct port *port, enum stage stage,
                           unsigned vl);
struct label classes_on_sl(const struct classes *classes, unsigned sl);
