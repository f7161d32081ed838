/* Unicast routes: the shortest legal ones, spread by the host-to-host paths that each link has.
 *
 * Counting table entries instead would not do: on three levels a spine would send all the LIDs
 * that really reach it to one core, and keep the other cores for LIDs that never come. */
#include "updn.h"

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

struct updn_run {
    const struct graph *graph;
    size_t count, most_ends;
    bool keep; /* leave alone each entry that is still a good one */
    struct switch_route_state *switches;
    uint32_t *order, *bucket;
};

static void find_descents(struct updn_run *run, size_t target)
{
    for (size_t i = 0; i < run->count; i++) {
        run->switches[i].descent = FAR;
        run->switches[i].must_descend = false;
    }
    run->switches[target].descent = 0;
    for (size_t i = target + 1; i-- > 0;) {
        unsigned descent = run->switches[i].descent;
        if (descent == FAR)
            continue;
        vec_each (link, &run->graph->vertices.at[i].up)
            if (descent + 1 < run->switches[link->to].descent)
                run->switches[link->to].descent = descent + 1;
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
static void find_choices(struct updn_run *run, size_t index)
{
    const struct vertex *vertex = &run->graph->vertices.at[index];
    struct switch_route_state *state = &run->switches[index];
    state->distance = state->descent;
    state->choice_count = 0;
    if (!state->must_descend)
        vec_each (link, &vertex->up)
            offer(state, link, run->switches[link->to].distance);
    if (state->descent == FAR || state->distance < state->descent)
        return;
    unsigned first_down = state->choice_count;
    vec_each (link, &vertex->down)
        offer(state, link, run->switches[link->to].descent);
    for (unsigned i = first_down; i < state->choice_count; i++)
        run->switches[state->choices[i]->to].must_descend = true;
}

/* Fills run->order with the switches that have a route, the farthest first. */
static size_t sort_by_distance(struct updn_run *run)
{
    size_t placed = 0;
    memset(run->bucket, 0, run->count * sizeof *run->bucket);
    for (size_t i = 0; i < run->count; i++)
        if (run->switches[i].choice_count)
            run->bucket[run->switches[i].distance]++;
    for (size_t distance = run->count; distance-- > 0;) {
        size_t size = run->bucket[distance];
        run->bucket[distance] = placed;
        placed += size;
    }
    for (size_t i = 0; i < run->count; i++)
        if (run->switches[i].choice_count)
            run->order[run->bucket[run->switches[i].distance]++] = i;
    return placed;
}

/* NULL unless the switch has an entry for that LID which may stay. */
static const struct graph_link *kept_link(const struct updn_run *run, size_t index, unsigned lid)
{
    const struct switch_route_state *state = &run->switches[index];
    if (!run->keep)
        return NULL;
    unsigned port = forwarding_route(&run->graph->vertices.at[index].managed->unicast, lid);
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
static void forward(struct updn_run *run, size_t index, const struct vertex *target, bool kept)
{
    const struct vertex *vertex = &run->graph->vertices.at[index];
    struct switch_route_state *state = &run->switches[index];
    for (size_t i = 0; i < target->ends.count; i++) {
        const struct graph_end *end = &target->ends.at[i];
        const struct graph_link *link = kept_link(run, index, end->lid);
        if (kept != (link != NULL))
            continue;
        uint32_t paths = end->is_host ? state->passing[i] + vertex->hosts : 0;
        link = link ? link : choose(state, paths);
        state->table[end->lid] = link->port;
        state->load[link->port] += paths;
        state->passing[i] = 0;
        run->switches[link->to].passing[i] += paths;
    }
}

static void route_to(struct updn_run *run, size_t index)
{
    const struct vertex *target = &run->graph->vertices.at[index];
    find_descents(run, index);
    for (size_t i = 0; i < run->count; i++)
        find_choices(run, i);
    size_t reached = sort_by_distance(run);
    for (size_t i = 0; i < reached; i++) {
        /* Those that stay are counted first, so that a newcomer sees which link they leave free. */
        if (run->keep)
            forward(run, run->order[i], target, true);
        forward(run, run->order[i], target, false);
    }

    struct switch_route_state *state = &run->switches[index];
    vec_each (end, &target->ends)
        state->table[end->lid] = end->port;
    memset(state->passing, 0, run->most_ends * sizeof *state->passing);
}

static void run_open(struct updn_run *run, const struct master *master)
{
    vec_each (vertex, &run->graph->vertices)
        if (vertex->ends.count > run->most_ends)
            run->most_ends = vertex->ends.count;
    run->switches = xcalloc(run->count, sizeof *run->switches);
    run->order = xcalloc(run->count, sizeof *run->order);
    run->bucket = xcalloc(run->count, sizeof *run->bucket);
    for (size_t i = 0; i < run->count; i++) {
        struct switch_route_state *state = &run->switches[i];
        size_t ports = run->graph->vertices.at[i].node->port_count + 1;
        state->table = routing_new_table(master);
        state->load = xcalloc(ports, sizeof *state->load);
        state->choices = xcalloc(ports, sizeof *state->choices);
        state->passing = xcalloc(run->most_ends, sizeof *state->passing);
    }
}

static void run_close(struct updn_run *run, struct master *master)
{
    for (size_t i = 0; i < run->count; i++) {
        struct switch_route_state *state = &run->switches[i];
        routing_give_table(master, run->graph->vertices.at[i].node, state->table);
        free(state->load);
        free(state->choices);
        free(state->passing);
    }
    free(run->switches);
    free(run->order);
    free(run->bucket);
}

void *updn_route(struct master *master, const void *previous, bool keep, struct error *error)
{
    (void)error;
    struct graph *graph = graph_new(master, previous);
    /* A lost link moves only its own routes; a new one would get none that way. */
    struct updn_run run = {.graph = graph, .count = graph->vertices.count, .keep = keep};
    run_open(&run, master);
    /* Only whoever has the turn to write changes the old tables. */
    without_lock (&master->session->lock)
        for (size_t i = 0; i < run.count; i++)
            route_to(&run, i);
    run_close(&run, master);
    return graph;
}
