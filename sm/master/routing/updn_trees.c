/* Multicast trees: each switch's one link up, cut back to the branches that have members.
 * They turn as unicast routes do, so the two together make no cycle either. */
#include "updn.h"

struct branch {
    unsigned members, receivers; /* on this switch and below it */
    const struct graph_link *parent;
    size_t root;
    struct port_masks masks;
};

/* The MLID picks among equal links, so that groups do not all cross one spine. */
static const struct graph_link *choose_parent(const struct graph *graph,
                                              const struct vertex *vertex, unsigned mlid)
{
    const struct graph_link *nearest[FABRIC_MAX_PORTS];
    unsigned count = 0;
    vec_each (link, &vertex->up)
        if (graph->vertices.at[link->to].depth + 1 == vertex->depth)
            nearest[count++] = link;
    return count ? nearest[mlid % count] : NULL;
}

static void add_member(const struct graph *graph, struct branch *branches,
                       const struct tree_member *member)
{
    const struct port *entry = tree_member_entry(member);
    const struct vertex *vertex = entry ? map_get(&graph->by_node, entry->node->index) : NULL;
    if (!vertex)
        return;
    struct branch *branch = &branches[vertex - graph->vertices.at];
    branch->members++;
    branch->receivers += member->receives;
    if (member->receives)
        masks_add(&branch->masks, entry->number);
}

static void count_upwards(const struct graph *graph, struct branch *branches, unsigned mlid)
{
    for (size_t i = graph->vertices.count; i-- > 0;) {
        struct branch *branch = &branches[i];
        if (branch->members)
            branch->parent = choose_parent(graph, &graph->vertices.at[i], mlid);
        if (branch->parent) {
            branches[branch->parent->to].members += branch->members;
            branches[branch->parent->to].receivers += branch->receivers;
        }
    }
}

/* A link carries a group one way if there is a member behind it and a receiver ahead. */
static void join_branches(struct branch *branches, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct branch *branch = &branches[i];
        branch->root = branch->parent ? branches[branch->parent->to].root : i;
        if (!branch->parent)
            continue;
        const struct branch *all = &branches[branch->root];
        if (all->receivers > branch->receivers)
            masks_add(&branch->masks, branch->parent->port);
        if (branch->receivers && all->members > branch->members)
            masks_add(&branches[branch->parent->to].masks, branch->parent->far_port);
    }
}

void updn_tree(struct master *master, const void *routes, unsigned mlid,
               const struct tree_member *members, size_t count)
{
    const struct graph *graph = routes;
    struct branch *branches = xcalloc(graph->vertices.count, sizeof *branches);
    for (size_t i = 0; i < count; i++)
        add_member(graph, branches, &members[i]);
    count_upwards(graph, branches, mlid);
    join_branches(branches, graph->vertices.count);
    for (size_t i = 0; i < graph->vertices.count; i++)
        routing_give_masks(master, graph->vertices.at[i].node, mlid, &branches[i].masks);
    free(branches);
}
