/* The plan: how the draft differs from what is live, and the order in which to write that. */
#pragma once

#include "qos/model/slots.h"

/* Only the tables that are touched are filled in. */
struct port_change {
    struct port *port;
    struct port_tables before; /* what the port is believed to hold; nothing where it is unread */
    struct port_tables after;
    /* Sets of kinds, for an undo: where the old table had come from. */
    uint8_t ours;      /* a push */
    uint8_t off_files; /* neither a push nor the files, which gave another */
};

/* A table that a push gave to every running port of a type. SL2VL is one row for all inputs. */
struct type_change {
    enum port_type type;
    struct port_tables before, after;
    uint8_t ours;
};

struct type_changes {
    struct type_change *at;
    size_t count, capacity;
};

/* The ports of one switch stand together. */
struct plan {
    struct port_change *at;
    size_t count, capacity;
};

/* A change with no tables in it yet. */
NEVER_NULL struct port_change *plan_add(struct plan *plan, struct port *port);
/* Makes it lead from `after` to `before`, without the tables in which those agree. */
void plan_reverse(struct plan *plan);
/* By port, which puts those of a switch together. */
void plan_sort(struct plan *plan);
/* Makes it lead on to where `next` leads, and empties that. Both are sorted. */
void plan_chain(struct plan *plan, struct plan *next);
/* In a sorted plan; NULL if the port has none. */
struct port_change *plan_find(const struct plan *plan, struct port *port);
void plan_drop_last(struct plan *plan);
void plan_free(struct plan *plan);
/* "low 0:64,1:192 on 36 ports", "low, sl2vl on leaf1/P9". */
struct label plan_text(const struct plan *plan);

/* One Set. */
struct plan_step {
    unsigned slot;
    unsigned block;   /* of a VLArb table */
    slot_value value; /* the whole table that the block is from */
};

struct plan_steps {
    struct plan_step *at;
    size_t count, capacity;
};

/* Appends the Sets that take a port from `from` to `to`, only for the blocks and rows that differ.
 * No VL that an SL maps to is without weight in between, unless it is so at either end; where no
 * order gives that, a table that serves all those VLs is written first. `from` has every slot that
 * `to` has. */
void plan_order(struct fabric *fabric, const struct port *port, const struct port_tables *from,
                const struct port_tables *to, struct plan_steps *steps);
bool plan_block_differs(const struct vlarb *a, const struct vlarb *b, unsigned block);

/* Ports on which one table goes from the same value to the same value. */
struct change_group {
    enum table_kind kind;
    slot_value before, after;
    slot_value found; /* what they hold instead of `before`, if that is a conflict; else NULL */
    bool some_inputs; /* an SL2VL row for only some of a port's inputs */
    bool inputs[FABRIC_MAX_PORTS + 1]; /* of SL2VL: those that it is about on any of the ports */
    struct port_list ports;
};

struct change_groups {
    struct change_group **at;
    size_t count, capacity;
    struct map by_key;
};

/* Adds each slot of `after` that `before` does not hold. `found` may be NULL. */
void change_groups_add(struct change_groups *groups, struct port *port,
                       const struct port_tables *before, const struct port_tables *after,
                       const struct port_tables *found);
/* Whether it is an SL2VL row that leaves some input of the first port out. */
bool change_group_is_partial(const struct change_group *group);
void change_groups_free(struct change_groups *groups);
/* "leaf1/P1-8, leaf2/P3 and 28 more". */
struct label ports_text(const struct port_list *ports, size_t columns);

/* What a push of the draft would send, if nothing has to be tried twice. */
struct plan_cost {
    size_t ports, sets, mads;
    const struct port *agent; /* of the last port that was added */
};

/* Adds one edited port; those of a switch come together. */
void plan_add_cost(struct plan_cost *cost, const struct port *port,
                   const struct port_tables *edits);
