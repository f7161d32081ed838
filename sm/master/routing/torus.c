/* Laying the fabric out as a torus, and the SLs and VLs that follow from the places. */
#include "torus.h"

#include "qos/config/side_files.h"

#include <sys/param.h>

struct torus_switch *torus_along(const struct torus_routes *routes, const struct torus_switch *from,
                                 int dimension, unsigned coordinate)
{
    struct torus_place place = from->place;
    place.at[dimension] = coordinate;
    return &routes->switches.at[torus_index(&routes->torus.shape, place)];
}

unsigned torus_reach(const struct torus_switch *from, int dimension, enum torus_way way)
{
    unsigned passed = 0;
    for (const struct torus_switch *sw = from; (sw = sw->links[dimension][way].to);) {
        passed++;
        if (sw == from)
            break;
    }
    return passed;
}

static void add_links(struct master *master, struct torus_routes *routes, struct torus_switch *sw,
                      int dimension, enum torus_way way)
{
    struct torus_links *links = &sw->links[dimension][way];
    struct port *ports[FABRIC_MAX_PORTS];
    struct torus_place next = sw->place;
    unsigned count = torus_port_group(&routes->torus, sw->node, dimension, way, ports);
    for (unsigned i = 0; i < count; i++)
        if (routing_switch_beyond(master, ports[i]))
            *vec_add(&links->ports) = ports[i]->number;
    if (links->ports.count && torus_step(&routes->torus.shape, &next, dimension, way))
        links->to = torus_along(routes, sw, dimension, next.at[dimension]);
}

static void add_switches(struct master *master, struct torus_routes *routes)
{
    const struct torus *torus = &routes->torus;
    for (size_t i = 0; i < torus_place_count(&torus->shape); i++)
        *vec_add(&routes->switches) =
            (struct torus_switch){torus->switches[i], torus_place_at(&torus->shape, i)};
    torus_each_switch (sw, routes)
        for (int dimension = 0; dimension < TORUS_DIMENSIONS; dimension++)
            for (enum torus_way way = 0; way < TORUS_WAYS; way++)
                add_links(master, routes, sw, dimension, way);
}

static bool count_vls(struct master *master, struct torus_routes *routes, struct error *error)
{
    routes->vls = routes->end_vls = VL_DROP;
    fabric_each_port (port, master->fabric) {
        if (port_faces_host(port))
            routes->end_vls = MIN(routes->end_vls, port->peer->vls);
        if (!routing_switch_beyond(master, port))
            continue;
        if (port->vls < 2)
            return fail(error, "%s runs one VL, and links between switches need two",
                        port_name(port).text);
        if (!port_has_table(port, TABLE_SL2VL))
            return fail(error, "%s has no SL2VL table", port_name(port).text);
        routes->vls = MIN(routes->vls, port->vls);
    }
    return true;
}

static const struct torus_config *usable_file(const struct config *files, struct error *error)
{
    const struct side_document *file = config_side_file(files, SIDE_TORUS);
    if (!files->settings.qos)
        error_set(error, "it needs qos TRUE");
    else if (config_torus(files))
        return config_torus(files);
    else if (file && file->failure)
        error_set(error, "%s", file->failure);
    else if (file && file->document.path)
        error_set(error, "%s does not exist", file->document.path);
    else
        error_set(error, "no torus_config has been read");
    return NULL;
}

void *torus_route(struct master *master, const void *previous, bool keep, struct error *error)
{
    (void)previous, (void)keep;
    const struct torus_config *config = usable_file(master->config, error);
    struct torus_routes *routes = xcalloc(1, sizeof *routes);
    if (config && count_vls(master, routes, error) &&
        torus_place(config, master->fabric, &routes->torus, error)) {
        add_switches(master, routes);
        if (torus_check_damage(routes, error) && torus_grow_tree(routes, error) &&
            torus_fill_tables(master, routes, config, error))
            return routes;
    }
    torus_routes_free(routes);
    return NULL;
}

void torus_routes_free(void *routes)
{
    struct torus_routes *own = routes;
    vec_each (sw, &own->switches)
        for (int dimension = 0; dimension < TORUS_DIMENSIONS; dimension++)
            for (enum torus_way way = 0; way < TORUS_WAYS; way++)
                vec_free(&sw->links[dimension][way].ports);
    vec_free(&own->switches);
    torus_free(&own->torus);
    free(own);
}

unsigned torus_sl(const void *routes, const struct port *source, const struct port *destination,
                  unsigned sl)
{
    const struct torus_routes *own = routes;
    struct torus_place from, to;
    bool placed = own && torus_place_of_port(&own->torus, source, &from) &&
                  torus_place_of_port(&own->torus, destination, &to);
    return placed ? torus_path_sl(&own->torus.shape, from, to, sl) : sl & TORUS_LEVEL_BIT;
}

/* Under a fallback a link may have no dimension. It counts as x, which keeps the levels apart. */
struct sl2vl torus_row(const void *routes, const struct port *out, unsigned input)
{
    const struct torus_routes *own = routes;
    if (!port_joins_switches(out)) {
        bool on_adapter = own && out->node->type != NODE_SWITCH;
        return torus_sl2vl(TORUS_NO_DIMENSION, TORUS_NO_DIMENSION,
                           on_adapter ? own->end_vls : out->vls);
    }
    int dimension = own ? torus_port_dimension(&own->torus, out, NULL) : TORUS_NO_DIMENSION;
    if (dimension == TORUS_NO_DIMENSION)
        return torus_sl2vl(TORUS_NO_DIMENSION, 0, out->vls);
    return torus_sl2vl(torus_port_dimension(&own->torus, &out->node->ports[input], NULL), dimension,
                       own->vls);
}

bool torus_sls_differ(const void *routes, const void *other)
{
    const struct torus_routes *own = routes;
    const struct torus *before = &((const struct torus_routes *)other)->torus;
    struct torus_place place;
    torus_each_switch (sw, own)
        if (torus_place_of(before, sw->node, &place) &&
            memcmp(&place, &sw->place, sizeof place) != 0)
            return true;
    return memcmp(before->shape.radix, own->torus.shape.radix, sizeof before->shape.radix) != 0;
}
