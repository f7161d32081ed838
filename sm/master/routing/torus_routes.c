/* Unicast routes: along x, then y, then z, and round what is missing. */
#include "torus.h"

enum {
    TURN_VLS = 4 /* with fewer, a turn into an earlier dimension has no VL of its own */
};

/* The LIDs of one switch and its hosts, in the order in which they take turns on parallel cables.
 */
struct destination {
    VEC(struct delivery {
        uint16_t lid;
        uint8_t port;
    })
    lids;
};

/* The switch whose table is being made. */
struct source {
    const struct torus_routes *routes;
    const struct torus_switch *sw;
    unsigned reach[TORUS_DIMENSIONS][TORUS_WAYS];   /* links, until the first that is missing */
    unsigned turn[TORUS_DIMENSIONS][TORUS_WAYS][2]; /* for hosts' LIDs, and for switches' */
};

struct heading {
    int dimension;
    enum torus_way way;
    const struct torus_switch *hole; /* the one that it turns early for, or NULL */
};

static bool reaches(const struct source *source, int dimension, enum torus_way way, unsigned to)
{
    unsigned radix = source->routes->torus.shape.radix[dimension];
    unsigned from = source->sw->place.at[dimension];
    unsigned distance = (way == TORUS_PLUS ? radix + to - from : radix + from - to) % radix;
    return distance <= source->reach[dimension][way];
}

/* Where the switch at the turn is missing, the route goes up to it and turns one hop early. */
static bool find_heading(const struct source *source, const struct torus_switch *target,
                         struct heading *heading)
{
    heading->hole = NULL;
    for (int dimension = 0; dimension < TORUS_DIMENSIONS; dimension++) {
        unsigned from = source->sw->place.at[dimension], to = target->place.at[dimension];
        if (from == to)
            continue;
        const struct torus_switch *corner = torus_along(source->routes, source->sw, dimension, to);
        bool wraps = torus_wraps(source->routes->torus.shape.radix[dimension], from, to);
        heading->dimension = dimension;
        heading->way = (to > from) != wraps ? TORUS_PLUS : TORUS_MINUS;
        if (corner->node) {
            /* Its ring is in one piece, so one of the two ways is whole. */
            if (!reaches(source, dimension, heading->way, to))
                heading->way = heading->way == TORUS_PLUS ? TORUS_MINUS : TORUS_PLUS;
            return true;
        }
        if (dimension < TORUS_DIMENSIONS - 1 && source->reach[dimension][heading->way])
            return true;
        heading->hole = corner;
    }
    return false;
}

static bool route_to(struct source *source, const struct torus_switch *target,
                     const struct destination *destination, uint8_t *table, struct error *error)
{
    struct heading heading;
    if (!find_heading(source, target, &heading))
        return fail(error, "no route leads from %s to %s round what is missing",
                    source->sw->node->name, target->node->name);
    if (heading.hole && source->routes->vls < TURN_VLS)
        return fail(error,
                    "the routes round the missing switch at %s could deadlock on the 2 VLs that a "
                    "link between switches has; they need %d",
                    torus_place_text(heading.hole->place).text, TURN_VLS);
    const struct torus_links *links = &source->sw->links[heading.dimension][heading.way];
    unsigned *turn = source->turn[heading.dimension][heading.way];
    vec_each (delivery, &destination->lids)
        table[delivery->lid] = links->ports.at[turn[!delivery->port]++ % links->ports.count];
    return true;
}

static bool fill_table(const struct torus_routes *routes, const struct torus_switch *sw,
                       const struct destination *destinations, uint8_t *table, struct error *error)
{
    struct source source = {routes, sw};
    for (int dimension = 0; dimension < TORUS_DIMENSIONS; dimension++)
        for (enum torus_way way = 0; way < TORUS_WAYS; way++)
            source.reach[dimension][way] = torus_reach(sw, dimension, way);
    vec_each (delivery, &destinations[sw - routes->switches.at].lids)
        table[delivery->lid] = delivery->port;
    torus_each_switch (target, routes)
        if (target != sw &&
            !route_to(&source, target, &destinations[target - routes->switches.at], table, error))
            return false;
    return true;
}

static void list_lids(struct master *master, const struct torus_config *config,
                      const struct node *node, struct destination *destination)
{
    uint8_t order[FABRIC_MAX_PORTS + 1];
    torus_port_order(config, node, order);
    for (unsigned i = 0; i <= node->port_count; i++) {
        unsigned lid = routing_delivered_lid(master, &node->ports[order[i]]);
        if (lid)
            *vec_add(&destination->lids) = (struct delivery){lid, order[i]};
    }
}

bool torus_fill_tables(struct master *master, const struct torus_routes *routes,
                       const struct torus_config *config, struct error *error)
{
    size_t count = routes->switches.count;
    struct destination *destinations = xcalloc(count, sizeof *destinations);
    uint8_t **tables = xcalloc(count, sizeof *tables);
    bool routed = true;
    torus_each_switch (sw, routes)
        list_lids(master, config, sw->node, &destinations[sw - routes->switches.at]);
    for (size_t i = 0; routed && i < count; i++) {
        if (!routes->switches.at[i].node)
            continue;
        tables[i] = routing_new_table(master);
        routed = fill_table(routes, &routes->switches.at[i], destinations, tables[i], error);
        lock_yield(&master->session->lock);
    }
    for (size_t i = 0; i < count; i++) {
        if (routed && tables[i])
            routing_give_table(master, routes->switches.at[i].node, tables[i]);
        else
            free(tables[i]);
        vec_free(&destinations[i].lids);
    }
    free(destinations);
    free(tables);
    return routed;
}
