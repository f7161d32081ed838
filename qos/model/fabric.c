/* Owning, finding and merging nodes and ports. */
#include "qos/model/jobs.h"
#include "qos/model/names.h"

#include <inttypes.h>
#include <stdio.h>

struct fabric *fabric_new(void)
{
    return xcalloc(1, sizeof(struct fabric));
}

static void free_node(struct node *node)
{
    node_each_port (port, node) {
        tables_clear(&port->live);
        tables_clear(&port->draft);
        free(port->pkeys);
        free(port->route);
    }
    free(node->ports);
    free(node->name);
    free(node->short_name);
    free(node->server);
    free(node);
}

void fabric_free(struct fabric *fabric)
{
    if (!fabric)
        return;
    vec_each (node, &fabric->nodes)
        free_node(*node);
    vec_free(&fabric->nodes);
    vec_free(&fabric->ports);
    vec_free(&fabric->edited);
    jobs_free(fabric->jobs);
    map_clear(&fabric->nodes_by_guid, NULL);
    map_clear(&fabric->ports_by_guid, NULL);
    map_clear(&fabric->ports_by_lid, NULL);
    map_clear(&fabric->vlarbs.by_hash, free);
    map_clear(&fabric->sl2vls.by_hash, free);
    free(fabric);
}

struct node *fabric_next_node(const struct fabric *fabric, size_t from)
{
    for (; from < fabric->nodes.count; from++)
        if (fabric->nodes.at[from]->present)
            return fabric->nodes.at[from];
    return NULL;
}

struct port *fabric_next_port(const struct fabric *fabric, size_t from)
{
    for (; from < fabric->ports.count; from++)
        if (fabric->ports.at[from]->node->present)
            return fabric->ports.at[from];
    return NULL;
}

void node_rename(struct node *node, const char *name)
{
    char *old = node->name;
    node->name = *name ? xstrdup(name) : xasprintf("0x%016" PRIx64, node->guid);
    text_sanitize(node->name);
    free(old);
    free(node->short_name);
    free(node->server);
    node->short_name = name_shortened(node->name);
    node->server = NULL;
    node->spare_words = node->server_size = 0;
}

static void describe(struct node *node, const char *description)
{
    snprintf(node->description, sizeof node->description, "%s", description);
    node_rename(node, node->description);
}

struct node *fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
                             unsigned port_count, const char *description)
{
    struct node *node = xcalloc(1, sizeof *node);
    *node = (struct node){.guid = guid,
                          .index = fabric->nodes.count,
                          .type = type,
                          .present = true,
                          .port_count = port_count,
                          .ports = xcalloc(port_count + 1, sizeof(struct port))};
    describe(node, description);
    *vec_add(&fabric->nodes) = node;
    map_put(&fabric->nodes_by_guid, guid, node);

    for (unsigned number = 0; number <= port_count; number++)
        node->ports[number] =
            (struct port){.node = node, .number = number, .live = NO_TABLES, .draft = NO_TABLES};
    node_each_port (port, node) {
        port->index = fabric->ports.count;
        *vec_add(&fabric->ports) = port;
        *vec_add(&fabric->edited) = false;
    }
    return node;
}

void fabric_cable(struct port *a, struct port *b)
{
    a->peer = b;
    b->peer = a;
}

struct node *fabric_node_by_guid(const struct fabric *fabric, uint64_t guid)
{
    struct node *node = map_get(&fabric->nodes_by_guid, guid);
    return node && node->present ? node : NULL;
}

struct port *fabric_port_by_guid(const struct fabric *fabric, uint64_t guid)
{
    return map_get(&fabric->ports_by_guid, guid);
}

struct port *fabric_port_by_lid(const struct fabric *fabric, unsigned lid)
{
    return map_get(&fabric->ports_by_lid, lid);
}

size_t fabric_count_nodes(const struct fabric *fabric, enum node_type type)
{
    size_t count = 0;
    fabric_each_node (node, fabric)
        count += node->type == type && !node->aggregation;
    return count;
}

bool node_is_host(const struct node *node)
{
    return node->type == NODE_CA && !node->aggregation;
}

static void merge_port(struct port *port, const struct port *found)
{
    struct port kept = *port;
    *port = *found;
    port->node = kept.node;
    port->index = kept.index;
    port->peer = NULL;
    port->route = kept.route;
    port->m_key = kept.m_key;
    port->live = kept.live;
    port->draft = kept.draft;
    port->verified = kept.verified;
    free(kept.pkeys); /* they are read again, since a sweep may have changed them */

    if (!found->guid)
        port->guid = kept.guid;
    /* A port whose link went down or came up may have been reset or programmed since. */
    if (port->state != kept.state && (port->state < LINK_ARMED || kept.state < LINK_INIT))
        tables_clear(&port->live);
    port->live.limit = found->live.limit;
}

static void merge_node(struct fabric *fabric, const struct node *found)
{
    struct node *node = map_get(&fabric->nodes_by_guid, found->guid);
    if (!node || node->type != found->type || node->port_count != found->port_count)
        node = fabric_add_node(fabric, found->guid, found->type, found->port_count,
                               found->description);
    else if (strcmp(node->description, found->description) != 0)
        describe(node, found->description);
    node->present = true;
    node->stale = false;
    node->system_guid = found->system_guid;
    node->vendor_id = found->vendor_id;
    node->revision = found->revision;
    node->device_id = found->device_id;
    node->partition_cap = found->partition_cap;
    node->sw = found->sw;
    node_each_port (port, node)
        merge_port(port, &found->ports[port->number]);
}

static struct port *twin_of(const struct fabric *fabric, const struct port *found)
{
    struct node *node = found ? fabric_node_by_guid(fabric, found->node->guid) : NULL;
    return node && found->number <= node->port_count ? &node->ports[found->number] : NULL;
}

static void unplug(struct node *node)
{
    node_each_port (port, node) {
        port->peer = NULL;
        port->state = LINK_UNKNOWN;
    }
}

void fabric_merge(struct fabric *fabric, const struct fabric *found)
{
    vec_each (node, &fabric->nodes)
        (*node)->present = false;
    fabric_each_node (node, found)
        merge_node(fabric, node);
    vec_each (node, &fabric->nodes)
        if (!(*node)->present)
            unplug(*node);
    fabric_each_port (port, found) {
        struct port *twin = twin_of(fabric, port);
        if (twin)
            twin->peer = twin_of(fabric, port->peer);
    }
    fabric->local = twin_of(fabric, found->local);
    fabric->live_revision++;
    fabric_index(fabric);
}

/* Keyed by the hash of the bytes, and by the next key up where two tables collide. */
static const void *intern(struct table_store *store, const void *value, size_t size)
{
    if (store->latest && !memcmp(store->latest, value, size))
        return store->latest;
    for (uint64_t key = hash_bytes(value, size);; key++) {
        void *copy = map_get(&store->by_hash, key);
        if (!copy) {
            copy = memcpy(xcalloc(1, size), value, size);
            map_put(&store->by_hash, key, copy);
        }
        if (!memcmp(copy, value, size))
            return store->latest = copy;
    }
}

const struct vlarb *fabric_vlarb(struct fabric *fabric, const struct vlarb *table)
{
    struct vlarb trimmed = {.count = table->count};
    memcpy(trimmed.entry, table->entry, table->count * sizeof *table->entry);
    vlarb_trim(&trimmed);
    return intern(&fabric->vlarbs, &trimmed, sizeof trimmed);
}

const struct sl2vl *fabric_sl2vl(struct fabric *fabric, const struct sl2vl *row)
{
    return intern(&fabric->sl2vls, row, sizeof *row);
}

int node_compare(const void *a, const void *b)
{
    const struct node *left = *(struct node *const *)a, *right = *(struct node *const *)b;
    int order = right->level - left->level;
    if (!order)
        order = left->aggregation - right->aggregation;
    if (!order)
        order = !left->server - !right->server;
    if (!order && left->server && right->server)
        order = strverscmp(left->server, right->server);
    if (!order)
        order = strverscmp(left->short_name, right->short_name);
    return order ? order : (left->guid > right->guid) - (left->guid < right->guid);
}
