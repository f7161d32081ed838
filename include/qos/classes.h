/* Traffic classes: the policy's levels by name, with the share that each wants in its `use:` text.
 * They are worked out from the files, and stored nowhere else. */
#pragma once

#include "qos/arbiter/arbiter.h"
#include "qos/config.h"

/* In a level's `use:` text, before "30%" or "priority". */
#define CLASS_SHARE_WORD "min-share="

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
/* The names that need no match, such as "lustre"; NULL past the last. */
const char *class_built_in_name(size_t index);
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

/* ---- How traffic gets into a class ---- */

/* Match rules that name its level, or lines of qos-ulps with its SL. */
bool class_has_rules(const struct policy *policy, const struct traffic_class *class);
/* "rdma_cm port 987", "pkey 0x7fff", or that no rule leads to it. */
struct label class_match_text(const struct config *config, const struct traffic_class *class);
/* "NCCL_IB_SL=1" for a program that picks its own SL; otherwise nothing. */
struct label class_host_setting(const struct classes *classes, const struct traffic_class *class);
/* What its match cannot do, or NULL. */
const char *class_caveat(const struct config *config, const struct traffic_class *class);
/* False if path queries that are meant for it get another SL; `error` then says why. */
bool class_is_reached(const struct config *config, const struct traffic_class *class,
                      struct error *error);
/* The SLs that its packets carry. */
uint16_t class_sls(const struct classes *classes, const struct traffic_class *class);

/* ---- Changing them ---- */

struct workspace;

#define CLASS_SYNTAX "NAME=SHARE[@port:N|@qos-class:N|@partition:P|@hosts:TARGET|@none]"

struct class_change {
    char *const *words; /* each in CLASS_SYNTAX, or to remove, a name */
    size_t count;
    bool removes;
    bool share_vls; /* where there are too few, classes may go without a VL of their own */
    enum low_turn low_turn;
};

/* Edits the three files so that every class gets its share, and stages their tables on all ports.
 * On failure nothing has changed. `result` says how it went. */
bool classes_stage(struct workspace *workspace, const struct class_change *change,
                   struct error *result);
