/* From a fabric and a seed to each switch's place, or to the reason why there is none. */
#include "qos/model/names.h"
#include "solver.h"

#include <inttypes.h>

/* The vertices are the fabric's nodes, by index; only switches have neighbours. */
struct placer {
    const struct torus_config *config;
    const struct torus_shape *shape;
    const struct fabric *fabric;
    struct torus *torus;
    struct vertex *vertices;
    size_t count;
    struct error *error;
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define fail_at(placer, line, ...)                                                                 \
    ((placer)->torus->fault_line = (line), fail((placer)->error, __VA_ARGS__))

static struct node *present_switch(const struct fabric *fabric, uint64_t guid)
{
    struct node *node = fabric_node_by_guid(fabric, guid);
    return node && node->present && node->type == NODE_SWITCH ? node : NULL;
}

/* A cable from a switch to itself leads nowhere, and does no harm. */
static struct node *next_switch(const struct port *port)
{
    if (port->node->type != NODE_SWITCH || !port->peer || !port_link_is_up(port) ||
        !port_link_is_up(port->peer))
        return NULL;
    struct node *next = port->peer->node;
    return next->type == NODE_SWITCH && next->present && next != port->node ? next : NULL;
}

static struct label place_text(const struct placer *placer, int32_t index)
{
    return torus_place_text(torus_place_at(placer->shape, index));
}

static bool are_joined(const struct vertex *vertex, uint32_t other)
{
    vec_each (neighbour, &vertex->neighbours)
        if (*neighbour == other)
            return true;
    return false;
}

static void build_graph(struct placer *placer)
{
    for (size_t i = 0; i < placer->count; i++)
        placer->vertices[i].place = NOWHERE;
    fabric_each_port (port, placer->fabric) {
        const struct node *next = next_switch(port);
        struct vertex *vertex = &placer->vertices[port->node->index];
        if (next && !are_joined(vertex, next->index))
            *vec_add(&vertex->neighbours) = next->index;
    }
}

/* A line that names a switch which is not there, or 0. */
static unsigned find_absent(const struct fabric *fabric, const struct torus_seed *seed,
                            uint64_t *guid)
{
    *guid = seed->origin;
    if (!present_switch(fabric, *guid))
        return seed->line;
    for (int i = 0; i < TORUS_DIMENSIONS * TORUS_WAYS; i++) {
        const struct torus_seed_link *link = &seed->link[i / TORUS_WAYS][i % TORUS_WAYS];
        *guid = link->to;
        if (link->line && !present_switch(fabric, *guid))
            return link->line;
    }
    return 0;
}

static bool choose_seed(struct placer *placer)
{
    const struct torus_config *config = placer->config;
    uint64_t guid;
    for (size_t i = 0; i < config->seeds.count; i++) {
        placer->torus->seed = i;
        if (!find_absent(placer->fabric, &config->seeds.at[i], &guid))
            return true;
    }
    placer->torus->seed = 0;
    unsigned line = find_absent(placer->fabric, config->seeds.at, &guid);
    return fail_at(placer, line,
                   "no seed has all its switches: no switch has the node GUID 0x%" PRIx64, guid);
}

static bool plant(struct placer *placer, uint64_t guid, struct torus_place place, unsigned line)
{
    const struct node *node = present_switch(placer->fabric, guid);
    struct vertex *vertex = &placer->vertices[node->index];
    int32_t index = (int32_t)torus_index(placer->shape, place);
    if (vertex->place != NOWHERE && vertex->place != index)
        return fail_at(placer, line, "the seed puts %s both at %s and at %s", node_label(node).text,
                       place_text(placer, vertex->place).text, torus_place_text(place).text);
    for (size_t i = 0; i < placer->count; i++)
        if (placer->vertices[i].place == index && i != node->index)
            return fail_at(placer, line, "the seed puts both %s and %s at %s",
                           node_label(placer->fabric->nodes.at[i]).text, node_label(node).text,
                           torus_place_text(place).text);
    vertex->place = index;
    return true;
}

/* A seed's steps wrap on a line too, as OpenSM's do. */
static bool plant_seed(struct placer *placer)
{
    const struct torus_seed *seed = &placer->config->seeds.at[placer->torus->seed];
    const unsigned *radix = placer->shape->radix;
    struct torus_place origin;
    for (int d = 0; d < TORUS_DIMENSIONS; d++)
        origin.at[d] = ((int)radix[d] - seed->dateline[d]) % radix[d];
    if (!plant(placer, seed->origin, origin, seed->line))
        return false;
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        for (enum torus_way way = 0; way < TORUS_WAYS; way++) {
            const struct torus_seed_link *link = &seed->link[d][way];
            struct torus_place place = origin;
            place.at[d] = (place.at[d] + (way == TORUS_PLUS ? 1 : radix[d] - 1)) % radix[d];
            if (link->line && !plant(placer, link->to, place, link->line))
                return false;
        }
    }
    return true;
}

static bool check_cables(struct placer *placer)
{
    fabric_each_port (port, placer->fabric) {
        const struct node *next = next_switch(port);
        int32_t here = placer->vertices[port->node->index].place;
        int32_t there = next ? placer->vertices[next->index].place : NOWHERE;
        if (here != NOWHERE && there != NOWHERE &&
            !places_are_neighbours(placer->shape, here, there))
            return fail_at(placer, placer->config->shape_line,
                           "the cable from %s to %s does not fit a %s: it joins %s and %s",
                           port_name(port).text, port_name(port->peer).text,
                           torus_shape_text(placer->shape).text, place_text(placer, here).text,
                           place_text(placer, there).text);
    }
    return true;
}

static bool is_side_of_square(const struct vertex *vertices, uint32_t a, uint32_t b)
{
    vec_each (beside_a, &vertices[a].neighbours)
        vec_each (beside_b, &vertices[b].neighbours)
            if (*beside_a != b && *beside_b != a && are_joined(&vertices[*beside_a], *beside_b))
                return true;
    return false;
}

/* Fits what `keep` leaves of the graph into `shape`. If that works, the places are taken over. */
static bool fit_relaxed(struct placer *placer, const struct torus_shape *shape,
                        bool (*keep)(const struct vertex *, uint32_t, uint32_t))
{
    struct vertex *fewer = xcalloc(placer->count, sizeof *fewer);
    for (uint32_t i = 0; i < placer->count; i++) {
        fewer[i].place = placer->vertices[i].place;
        vec_each (neighbour, &placer->vertices[i].neighbours)
            if (!keep || keep(placer->vertices, i, *neighbour))
                *vec_add(&fewer[i].neighbours) = *neighbour;
    }
    bool fits = solver_fit(shape, fewer, placer->count).outcome == FIT_UNIQUE;
    for (size_t i = 0; i < placer->count; i++) {
        if (fits)
            placer->vertices[i].place = fewer[i].place;
        vec_free(&fewer[i].neighbours);
    }
    free(fewer);
    return fits;
}

/* Where the search ends may be far from the cable at fault. The usual ones are found by fitting the
 * rest: a cable that closes what the file calls a line, and a stray one, which is in no square. */
static bool find_misfit(struct placer *placer)
{
    struct torus_shape closed = *placer->shape;
    for (int d = 0; d < TORUS_DIMENSIONS; d++)
        closed.ring[d] = closed.radix[d] > 2;
    return (fit_relaxed(placer, &closed, NULL) ||
            fit_relaxed(placer, placer->shape, is_side_of_square)) &&
           !check_cables(placer);
}

/* This also bounds the work on a fabric that is no torus at all. */
static bool check_size(struct placer *placer)
{
    enum {
        MOST_NEIGHBOURS = 2 * TORUS_DIMENSIONS * TORUS_WAYS /* room for stray cables */
    };
    size_t switches = fabric_count_nodes(placer->fabric, NODE_SWITCH);
    if (switches > torus_place_count(placer->shape))
        return fail_at(placer, placer->config->shape_line, "a %s has no room for the fabric's %s",
                       torus_shape_text(placer->shape).text, text_count(switches, "switch").text);
    fabric_each_node (node, placer->fabric) {
        size_t neighbours = placer->vertices[node->index].neighbours.count;
        if (neighbours > MOST_NEIGHBOURS)
            return fail_at(placer, placer->config->shape_line,
                           "%s is cabled to %zu switches, which no torus allows",
                           node_label(node).text, neighbours);
    }
    return true;
}

static bool fit_cabling(struct placer *placer)
{
    struct fit fit = solver_fit(placer->shape, placer->vertices, placer->count);
    struct label name = node_label(placer->fabric->nodes.at[fit.vertex]);
    unsigned line = placer->config->shape_line;
    if (fit.outcome == FIT_AMBIGUOUS)
        return fail_at(placer, line, "the cables that are up leave %s two places, %s and %s",
                       name.text, place_text(placer, fit.places[0]).text,
                       place_text(placer, fit.places[1]).text);
    if (fit.outcome != FIT_UNIQUE && find_misfit(placer))
        return false;
    if (fit.outcome == FIT_IMPOSSIBLE)
        return fail_at(
            placer, line,
            "the cables at or near %s do not fit a %s with this seed; check the radices, "
            "the seed and those cables",
            name.text, torus_shape_text(placer->shape).text);
    if (fit.outcome == FIT_UNDECIDED)
        return fail_at(placer, line, "too few cables are up to tell the place of %s", name.text);
    fabric_each_node (node, placer->fabric)
        if (node->type == NODE_SWITCH && placer->vertices[node->index].place == NOWHERE)
            return fail_at(placer, line, "no links between switches lead from the seed to %s",
                           node_label(node).text);
    return true;
}

static bool check_groups(struct placer *placer, const struct node *node)
{
    const struct torus_config *config = placer->config;
    unsigned ends = 1, most = config->portgroup_max_ports;
    node_each_port (port, node)
        ends += port->peer && port->peer->node->type != NODE_SWITCH && port_link_is_up(port);
    if (ends > most)
        return fail_at(placer, config->portgroup_line,
                       "%s has %s, which with its port 0 needs portgroup_max_ports %u, not %u",
                       node_label(node).text, text_count(ends - 1, "host").text, ends, most);
    vec_each (neighbour, &placer->vertices[node->index].neighbours) {
        const struct node *next = placer->fabric->nodes.at[*neighbour];
        unsigned cables = 0;
        node_each_port (port, node)
            cables += next_switch(port) == next;
        if (cables > most)
            return fail_at(placer, config->portgroup_line,
                           "the cables from %s to %s need portgroup_max_ports %u, not %u",
                           node_label(node).text, node_label(next).text, cables, most);
    }
    return true;
}

/* OpenSM looks at only as many entries as the switch has ports. */
static bool check_port_order(struct placer *placer, const struct node *node)
{
    const struct torus_config *config = placer->config;
    for (size_t i = 0; i < config->port_order.count && i <= node->port_count; i++)
        if (config->port_order.at[i] > node->port_count)
            return fail_at(placer, config->port_order_line,
                           "port_order names port %u, but %s has %s", config->port_order.at[i],
                           node_label(node).text, text_count(node->port_count, "port").text);
    return true;
}

static bool place_all(struct placer *placer)
{
    if (!choose_seed(placer) || !plant_seed(placer) || !check_cables(placer) ||
        !check_size(placer) || !fit_cabling(placer))
        return false;
    fabric_each_node (node, placer->fabric)
        if (node->type == NODE_SWITCH &&
            (!check_port_order(placer, node) || !check_groups(placer, node)))
            return false;
    return true;
}

static void keep_places(const struct placer *placer)
{
    struct torus *torus = placer->torus;
    torus->switches = xcalloc(torus_place_count(placer->shape), sizeof(struct node *));
    for (size_t i = 0; i < placer->count; i++) {
        struct node *node = placer->fabric->nodes.at[i];
        int32_t place = placer->vertices[i].place;
        *vec_add(&torus->index_of_node) = place;
        if (place != NOWHERE)
            torus->switches[place] = node;
        else if (node->present && node->type == NODE_SWITCH)
            *vec_add(&torus->unplaced) = node;
    }
}

static bool fail_as_refused(const struct torus_config *config, struct torus *torus,
                            struct error *error)
{
    const struct finding *first = config->findings.at;
    while (first->severity != SEVERITY_ERROR)
        first++;
    torus->fault_line = first->line;
    if (!first->line)
        return fail(error, "torus_config: %s", first->message);
    return fail(error, "torus_config, line %u: %s", first->line, first->message);
}

bool torus_place(const struct torus_config *config, const struct fabric *fabric,
                 struct torus *torus, struct error *error)
{
    *torus = (struct torus){.shape = {{1, 1, 1}}};
    if (config->refused)
        return fail_as_refused(config, torus, error);
    torus->shape = config->shape;
    struct placer placer = {
        config, &config->shape, fabric, torus, .count = fabric->nodes.count, .error = error};
    placer.vertices = xcalloc(placer.count + 1, sizeof *placer.vertices);
    build_graph(&placer);
    bool placed = place_all(&placer);
    keep_places(&placer);
    for (size_t i = 0; i < placer.count; i++)
        vec_free(&placer.vertices[i].neighbours);
    free(placer.vertices);
    return placed;
}

void torus_free(struct torus *torus)
{
    free(torus->switches);
    vec_free(&torus->unplaced);
    vec_free(&torus->index_of_node);
    *torus = (struct torus){0};
}
