/* Ordering the switches.
 *
 * The root is a leaf. Rooted at a spine, a fat-tree would have its other spines below the leaves,
 * where no traffic may cross them; rooted at a leaf, every shortest path is legal. From the root
 * the order grows along the links, higher levels first, so that a missing cable does not push a
 * spine below its leaves either. */
#include "updn.h"

enum {
    LEVELS = UINT8_MAX + 1
};

/* Switches next to the ordered ones, in a queue for each level. */
struct frontier {
    struct {
        VEC(const struct node *) nodes;
        size_t next;
    } level[LEVELS];
    bool *seen; /* by node->index */
};

static unsigned count_hosts(const struct node *node)
{
    unsigned hosts = 0;
    node_each_port (port, node)
        hosts += port_faces_host(port) && !port->peer->node->aggregation;
    return hosts;
}

static const struct node *choose_root(const struct fabric *fabric, const struct graph *previous)
{
    if (previous && previous->vertices.count) {
        const struct node *former = previous->vertices.at[0].node;
        if (former->present && former->level == 1)
            return former;
    }
    const struct node *root = NULL;
    unsigned most = 0;
    fabric_each_node (node, fabric) {
        if (node->type != NODE_SWITCH)
            continue;
        unsigned hosts = count_hosts(node);
        if (!root || hosts > most || (hosts == most && node->guid < root->guid)) {
            root = node;
            most = hosts;
        }
    }
    return root;
}

static void frontier_add(struct frontier *frontier, const struct node *node)
{
    if (!node || frontier->seen[node->index])
        return;
    frontier->seen[node->index] = true;
    *vec_add(&frontier->level[node->level].nodes) = node;
}

static const struct node *frontier_take(struct frontier *frontier)
{
    for (unsigned level = LEVELS; level-- > 0;)
        if (frontier->level[level].next < frontier->level[level].nodes.count)
            return frontier->level[level].nodes.at[frontier->level[level].next++];
    return NULL;
}

static void order_from(struct master *master, struct graph *graph, struct frontier *frontier,
                       const struct node *root)
{
    frontier_add(frontier, root);
    for (const struct node *node; (node = frontier_take(frontier));) {
        vec_add(&graph->vertices)->node = node;
        node_each_port (port, node)
            frontier_add(frontier, routing_switch_beyond(master, port));
    }
}

static void order_switches(struct master *master, struct graph *graph, const struct node *root)
{
    const struct fabric *fabric = master->fabric;
    struct frontier frontier = {.seen = xcalloc(fabric->nodes.count, sizeof(bool))};
    order_from(master, graph, &frontier, root);
    /* Those behind links that would not come up still forward among themselves. */
    fabric_each_node (node, fabric)
        if (node->type == NODE_SWITCH)
            order_from(master, graph, &frontier, node);
    for (unsigned level = 0; level < LEVELS; level++)
        vec_free(&frontier.level[level].nodes);
    free(frontier.seen);
    vec_each (vertex, &graph->vertices)
        map_put(&graph->by_node, vertex->node->index, vertex);
}

static void add_link(struct graph *graph, struct vertex *vertex, const struct port *port)
{
    const struct vertex *far = map_get(&graph->by_node, port->peer->node->index);
    struct graph_link link = {far - graph->vertices.at, port->number, port->peer->number};
    if (far > vertex) {
        *vec_add(&vertex->down) = link;
        return;
    }
    if (!vertex->up.count || far->depth + 1 < vertex->depth)
        vertex->depth = far->depth + 1;
    *vec_add(&vertex->up) = link;
}

static void add_end(struct master *master, struct vertex *vertex, const struct port *port)
{
    unsigned lid = routing_delivered_lid(master, port);
    if (!lid)
        return;
    bool is_host = port->number && !port->peer->node->aggregation;
    *vec_add(&vertex->ends) = (struct graph_end){lid, port->number, is_host};
    vertex->hosts += is_host;
}

static void connect_vertex(struct master *master, struct graph *graph, struct vertex *vertex)
{
    vertex->managed = managed_node(master, vertex->node);
    node_each_port (port, vertex->node) {
        if (routing_switch_beyond(master, port))
            add_link(graph, vertex, port);
        else
            add_end(master, vertex, port);
    }
}

struct graph *graph_new(struct master *master, const struct graph *previous)
{
    struct graph *graph = xcalloc(1, sizeof *graph);
    order_switches(master, graph, choose_root(master->fabric, previous));
    vec_each (vertex, &graph->vertices)
        connect_vertex(master, graph, vertex);
    return graph;
}

void updn_free(void *routes)
{
    struct graph *graph = routes;
    vec_each (vertex, &graph->vertices) {
        vec_free(&vertex->up);
        vec_free(&vertex->down);
        vec_free(&vertex->ends);
    }
    vec_free(&graph->vertices);
    map_clear(&graph->by_node, NULL);
    free(graph);
}
