/* What a routing engine provides, and what it may use. A new one is a row in routing.c. */
#pragma once

#include "routing.h"

/* `routes` is what the engine's last successful route() returned. */
struct routing_engine {
    const char *name; /* as in routing_engine */
    /* Gives every switch its unicast table and returns what the others need; or else changes
     * nothing, and returns NULL with the cause. `previous` may be NULL. With `keep`, no link has
     * been added since then, and the tables are the engine's own. */
    void *(*route)(struct master *master, const void *previous, bool keep, struct error *error);
    void (*free)(void *routes);
    void (*tree)(struct master *master, const void *routes, unsigned mlid,
                 const struct tree_member *members, size_t count);

    /* The rest is for an engine that avoids deadlock by VLs. It keeps these duties when its routes
     * are refused, so `routes` may be old, or NULL. */
    enum routing kind;
    unsigned group_sl_bits;
    unsigned (*path_sl)(const void *routes, const struct port *source,
                        const struct port *destination, unsigned sl);
    struct sl2vl (*row)(const void *routes, const struct port *out, unsigned input);
    /* Whether the two give some path different SLs. */
    bool (*sls_differ)(const void *routes, const void *other);
};

/* The switch at the far end of a link that routes may use, or NULL. */
const struct node *routing_switch_beyond(struct master *master, const struct port *port);
/* Its link is up, and leads to an adapter or a router. */
bool port_faces_host(const struct port *port);
/* The LID that a switch delivers by this port, its own by port 0; or 0. */
unsigned routing_delivered_lid(struct master *master, const struct port *port);
/* A unicast table with no route yet, and handing it over to its switch. */
NEVER_NULL uint8_t *routing_new_table(const struct master *master);
void routing_give_table(struct master *master, const struct node *node, uint8_t *table);

/* A switch's ports in one multicast group. */
struct port_masks {
    uint16_t mask[FABRIC_MAX_PORTS / PORTS_PER_MASK + 1];
};

void masks_add(struct port_masks *masks, unsigned port);
void routing_give_masks(struct master *master, const struct node *node, unsigned mlid,
                        const struct port_masks *masks);
/* The switch port by which the group reaches the member, or NULL. */
const struct port *tree_member_entry(const struct tree_member *member);
