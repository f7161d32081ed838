/* Unicast routes: the shortest legal ones, spread by the host-to-host paths that each link has.
 *
 * Counting table entries instead would not do: on three levels a spine would send all the LIDs
 * that really reach it to one core, and keep the other cores for LIDs that never come. */
#include "graph.h"

enum {
    FAR = UINT16_MAX
};

struct switch_route_state {
    /* For the whole run. */
    uint8_t *table;
    uint64_t *load; /* paths, by output port */
    unsigned turn;  /* for entries that no host's traffic uses */
    const struct graph_link **choices;

    /* Towards the switch in hand. */
    unsigned descent, distance; /* links: going only down, and by the route taken */
    bool must_descend;          /* some route comes down into it */
    unsigned choice_count;
    uint32_t *passing; /* hosts whose paths come in, for each of that switch's ends */
};

struct router {
    const struct graph *graph;
    size_t count, table_bytes, most_ends;
    bool keep; /* leave alone each entry that is still a good one */
    struct switch_route_state *switches;
    uint32_t *order, *bucket;
};

static void find_descents(struct router *router, size_t target)
{
    for (size_t i = 0; i < router->count; i++) {
        router->switches[i].descent = FAR;
        router->switches[i].must_descend = false;
    }
    router->switches[target].descent = 0;
    for (size_t i = target + 1; i-- > 0;) {
        unsigned descent = router->switches[i].descent;
        if (descent == FAR)
            continue;
        vec_each (link, &router->graph->vertices.at[i].up)
            if (descent + 1 < router->switches[link->to].descent)
                router->switches[link->to].descent = descent + 1;
    }
}

static void offer(struct switch_route_state *state, const struct graph_link *link, unsigned beyond)
{
    if (beyond == FAR || beyond + 1 > state->distance)
        return;
    if (beyond + 1 < state->distance) {
        state->distance = beyond + 1;
        state->choice_count = 0;
    }
    state->choices[state->choice_count++] = link;
}

/* A table cannot tell where a packet came from, so a switch that any route enters from above may
 * send nothing up for that LID. The switches above have chosen already. */
static void find_choices(struct router *router, size_t index)
{
    const struct vertex *vertex = &router->graph->vertices.at[index];
    struct switch_route_state *state = &router->switches[index];
    state->distance = state->descent;
    state->choice_count = 0;
    if (!state->must_descend)
        vec_each (link, &vertex->up)
            offer(state, link, router->switches[link->to].distance);
    if (state->descent == FAR || state->distance < state->descent)
        return;
    unsigned first_down = state->choice_count;
    vec_each (link, &vertex->down)
        offer(state, link, router->switches[link->to].descent);
    for (unsigned i = first_down; i < state->choice_count; i++)
        router->switches[state->choices[i]->to].must_descend = true;
}

/* Fills router->order with the switches that have a route, the farthest first. */
static size_t sort_by_distance(struct router *router)
{
    size_t placed = 0;
    memset(router->bucket, 0, router->count * sizeof *router->bucket);
    for (size_t i = 0; i < router->count; i++)
        if (router->switches[i].choice_count)
            router->bucket[router->switches[i].distance]++;
    for (size_t distance = router->count; distance-- > 0;) {
        size_t size = router->bucket[distance];
        router->bucket[distance] = placed;
        placed += size;
    }
    for (size_t i = 0; i < router->count; i++)
        if (router->switches[i].choice_count)
            router->order[router->bucket[router->switches[i].distance]++] = i;
    return placed;
}

/* NULL unless the switch has an entry for that LID which may stay. */
static const struct graph_link *kept_link(const struct router *router, size_t index, unsigned lid)
{
    const struct switch_route_state *state = &router->switches[index];
    if (!router->keep)
        return NULL;
    unsigned port = forwarding_route(&router->graph->vertices.at[index].managed->unicast, lid);
    for (unsigned i = 0; i < state->choice_count; i++)
        if (state->choices[i]->port == port)
            return state->choices[i];
    return NULL;
}

static const struct graph_link *choose(struct switch_route_state *state, bool used)
{
    if (!used)
        return state->choices[state->turn++ % state->choice_count];
    const struct graph_link *best = state->choices[0];
    for (unsigned i = 1; i < state->choice_count; i++)
        if (state->load[state->choices[i]->port] < state->load[best->port])
            best = state->choices[i];
    return best;
}

/* Enters the ends that keep their link, or else those that need one. */
static void forward(struct router *router, size_t index, const struct vertex *target, bool kept)
{
    const struct vertex *vertex = &router->graph->vertices.at[index];
    struct switch_route_state *state = &router->switches[index];
    for (size_t i = 0; i < target->ends.count; i++) {
        const struct graph_end *end = &target->ends.at[i];
        const struct graph_link *link = kept_link(router, index, end->lid);
        if (kept != (link != NULL))
            continue;
        uint32_t paths = end->is_host ? state->passing[i] + vertex->hosts : 0;
        link = link ? link : choose(state, paths);
        state->table[end->lid] = link->port;
        state->load[link->port] += paths;
        state->passing[i] = 0;
        router->switches[link->to].passing[i] += paths;
    }
}

static void route_to(struct router *router, size_t index)
{
    const struct vertex *target = &router->graph->vertices.at[index];
    find_descents(router, index);
    for (size_t i = 0; i < router->count; i++)
        find_choices(router, i);
    size_t reached = sort_by_distance(router);
    for (size_t i = 0; i < reached; i++) {
        /* Those that stay are counted first, so that a newcomer sees which link they leave free. */
        if (router->keep)
            forward(router, router->order[i], target, true);
        forward(router, router->order[i], target, false);
    }

    struct switch_route_state *state = &router->switches[index];
    vec_each (end, &target->ends)
        state->table[end->lid] = end->port;
    memset(state->passing, 0, router->most_ends * sizeof *state->passing);
}

static void router_open(struct router *router)
{
    vec_each (vertex, &router->graph->vertices)
        if (vertex->ends.count > router->most_ends)
            router->most_ends = vertex->ends.count;
    router->switches = xcalloc(router->count, sizeof *router->switches);
    router->order = xcalloc(router->count, sizeof *router->order);
    router->bucket = xcalloc(router->count, sizeof *router->bucket);
    for (size_t i = 0; i < router->count; i++) {
        struct switch_route_state *state = &router->switches[i];
        size_t ports = router->graph->vertices.at[i].node->port_count + 1;
        state->table = memset(xcalloc(router->table_bytes, 1), NO_ROUTE, router->table_bytes);
        state->load = xcalloc(ports, sizeof *state->load);
        state->choices = xcalloc(ports, sizeof *state->choices);
        state->passing = xcalloc(router->most_ends, sizeof *state->passing);
    }
}

static void router_close(struct router *router, struct lock *lock)
{
    for (size_t i = 0; i < router->count; i++) {
        struct switch_route_state *state = &router->switches[i];
        forwarding_replace(&router->graph->vertices.at[i].managed->unicast, state->table,
                           router->table_bytes / BLOCK_BYTES);
        free(state->load);
        free(state->choices);
        free(state->passing);
        lock_yield(lock);
    }
    free(router->switches);
    free(router->order);
    free(router->bucket);
}

void routes_update(struct master *master)
{
    struct lock *lock = &master->session->lock;
    struct graph *graph = graph_new(master, master->graph);
    graph_free(master->graph);
    master->graph = graph;

    /* A lost link moves only its own routes; a new one would get none that way. */
    struct router router = {.graph = graph,
                            .count = graph->vertices.count,
                            .table_bytes = (master->top_lid / BLOCK_BYTES + 1) * BLOCK_BYTES,
                            .keep = !graph->has_new_links};
    router_open(&router);
    /* Only whoever has the turn to write changes the graph and the old tables. */
    lock_release(lock);
    for (size_t i = 0; i < router.count; i++)
        route_to(&router, i);
    lock_take(lock);
    router_close(&router, lock);
}
