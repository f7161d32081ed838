/* What follows from the cabling: levels, directed routes, and the look-ups by GUID and LID. */
#include "qos/model/names.h"

/* The ports that answer for themselves. Most of a fabric's ports are a switch's others, and a
 * second start has no time to walk them. */
#define node_each_agent(it, of)                                                                    \
    for (struct port * (it) = (of)->ports + ((of)->type != NODE_SWITCH);                           \
         (it) <= (of)->ports + ((of)->type == NODE_SWITCH ? 0 : (of)->port_count); (it)++)

static void index_agent(struct fabric *fabric, struct port *port)
{
    if (port->guid)
        map_put(&fabric->ports_by_guid, port->guid, port);
    if (port->lid && port->lid <= FABRIC_MAX_LID)
        for (unsigned offset = 0; offset < 1U << (port->lmc & 7); offset++)
            map_put(&fabric->ports_by_lid, port->lid + offset, port);
}

static void index_identities(struct fabric *fabric)
{
    map_clear(&fabric->ports_by_guid, NULL);
    map_clear(&fabric->ports_by_lid, NULL);
    fabric_each_node (node, fabric) {
        node_each_agent(port, node)
        {
            index_agent(fabric, port);
        }
    }
}

static void route_across(const struct port *out, struct port_list *queue)
{
    const struct route *here = port_agent(out)->route;
    if (!out->peer || out->state == LINK_DOWN || here->hops == FABRIC_MAX_HOPS)
        return;
    struct port *next = port_agent(out->peer);
    if (next->route)
        return;
    next->route = xcalloc(1, sizeof *next->route);
    *next->route = *here;
    next->route->out[next->route->hops++] = out->number;
    if (next->node->type == NODE_SWITCH)
        *vec_add(queue) = next;
}

/* Breadth first, and through switches only: an adapter forwards nothing. */
static void find_routes(struct fabric *fabric)
{
    vec_each (node, &fabric->nodes) {
        node_each_agent(port, *node)
        {
            free(port->route);
            port->route = NULL;
        }
    }
    if (!fabric->local)
        return;
    struct port_list queue = {0};
    struct port *start = port_agent(fabric->local);
    start->route = xcalloc(1, sizeof *start->route);
    if (start->node->type == NODE_SWITCH)
        *vec_add(&queue) = start;
    else
        route_across(start, &queue);
    for (size_t i = 0; i < queue.count; i++) {
        const struct node *node = queue.at[i]->node;
        node_each_port (port, node)
            route_across(port, &queue);
    }
    vec_free(&queue);
}

static struct node *switch_beyond(const struct port *port)
{
    return port->peer && port->peer->node->type == NODE_SWITCH ? port->peer->node : NULL;
}

/* A spine with a management host or two on it is still a spine. */
static bool is_leaf(const struct node *node, const unsigned *hosts)
{
    const struct node *first = NULL;
    bool several_neighbours = false;
    if (!hosts[node->index])
        return false;
    node_each_port (port, node) {
        const struct node *neighbour = switch_beyond(port);
        if (!neighbour)
            continue;
        if (hosts[neighbour->index] <= 2 * hosts[node->index])
            return true;
        several_neighbours |= first && neighbour != first;
        first = neighbour;
    }
    return !several_neighbours;
}

static bool is_cabled_to(const struct node *node, const struct node *other)
{
    node_each_port (port, node)
        if (switch_beyond(port) == other)
            return true;
    return false;
}

static bool has_all_neighbours_of(const struct node *leaf, const struct node *node)
{
    node_each_port (port, node)
        if (switch_beyond(port) && !is_cabled_to(leaf, switch_beyond(port)))
            return false;
    return true;
}

/* A leaf whose hosts are all off looks like a core, but a core joins spines that no leaf does. */
static bool is_empty_leaf(const struct node *node)
{
    const struct node *spine = NULL;
    bool several_spines = false;
    node_each_port (port, node) {
        const struct node *neighbour = switch_beyond(port);
        several_spines |= spine && neighbour && neighbour != spine;
        spine = neighbour ? neighbour : spine;
    }
    if (!several_spines)
        return false;
    node_each_port (port, spine) {
        const struct node *leaf = switch_beyond(port);
        if (leaf && leaf->level == 1 && has_all_neighbours_of(leaf, node))
            return true;
    }
    return false;
}

static void find_levels(struct fabric *fabric)
{
    unsigned *hosts = xcalloc(fabric->nodes.count, sizeof *hosts);
    fabric_each_node (node, fabric)
        if (node->type != NODE_SWITCH && !node->aggregation)
            node_each_port (port, node)
                if (port->peer)
                    hosts[port->peer->node->index]++;

    VEC(struct node *) queue = {0};
    fabric_each_node (node, fabric) {
        node->level = node->type == NODE_SWITCH && is_leaf(node, hosts);
        if (node->level)
            *vec_add(&queue) = node;
    }
    for (size_t i = 0; i < queue.count; i++) {
        const struct node *node = queue.at[i];
        node_each_port (port, node) {
            struct node *above = switch_beyond(port);
            if (above && !above->level) {
                above->level = node->level + (node->level < UINT8_MAX);
                *vec_add(&queue) = above;
            }
        }
    }
    fabric_each_node (node, fabric)
        if (node->type == NODE_SWITCH &&
            (!node->level || (node->level == 3 && is_empty_leaf(node))))
            node->level = 1;
    vec_free(&queue);
    free(hosts);
}

void fabric_index(struct fabric *fabric)
{
    fabric_each_node (node, fabric)
        node->aggregation =
            node->type == NODE_CA && is_aggregation_node(node->device_id, node->description);
    index_identities(fabric);
    fabric_index_names(fabric);
    find_routes(fabric);
    find_levels(fabric);
    fabric->topology_revision++;
}
