/* The routes and tables that OpenSM's torus-2QoS gives a whole two-dimensional torus. */
#include "model.h"
#include "qos/config/subnet.h"

enum {
    DIMENSIONS = 2,
    RING_PORTS = 2 * DIMENSIONS,
    LEVEL_SL_BIT = 3,
    TURN_VL_BIT = 1,
    LEVEL_VL_BIT = 2,
    LARGEST_RING = FABRIC_MAX_HOPS,
};

static bool is_ring_port(unsigned number)
{
    return number >= 1 && number <= RING_PORTS;
}

static unsigned dimension_of(unsigned number)
{
    return (number - 1) / 2;
}

static struct sl2vl row_for(const struct sim_port *out, unsigned input)
{
    struct sl2vl row;
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        unsigned level = sl >> LEVEL_SL_BIT;
        row.vl[sl] = level;
        if (out->node->type != NODE_SWITCH || !is_ring_port(out->number))
            continue;
        unsigned dimension = dimension_of(out->number);
        bool turns_back = is_ring_port(input) && dimension_of(input) > dimension;
        row.vl[sl] = (sl >> dimension & 1) | turns_back << TURN_VL_BIT | level << LEVEL_VL_BIT;
    }
    return row;
}

/* The next switch up the ring, or NULL. */
static struct sim_node *step(const struct sim_node *node, unsigned dimension)
{
    const struct sim_port *peer =
        node->port_count >= RING_PORTS ? node->ports[1 + 2 * dimension].peer : NULL;
    return peer && peer->node->type == NODE_SWITCH ? peer->node : NULL;
}

/* 0 if the ring does not close. */
static unsigned ring_size(const struct sim_node *start, unsigned dimension)
{
    const struct sim_node *node = step(start, dimension);
    unsigned size = 1;
    for (; node && node != start && size < LARGEST_RING; size++)
        node = step(node, dimension);
    return node == start ? size : 0;
}

/* The port for the shorter way to a switch that is `ahead` steps up the ring. */
static unsigned way_round(unsigned dimension, unsigned ahead, unsigned size)
{
    return 1 + 2 * dimension + (ahead > size / 2);
}

static void route_to_switch(struct sim_node *node, const struct sim_node *home, unsigned out)
{
    *sim_route_entry(node, home->ports->lid) = out;
    sim_each_port (port, home)
        if (port->peer && port->peer->node->type != NODE_SWITCH)
            *sim_route_entry(node, port->peer->lid) = out;
}

/* First along x, then along y. */
static void route_from(struct sim_node *node)
{
    const struct sim_node *column = node;
    for (unsigned x = 0, width = ring_size(node, 0); x < width; x++, column = step(column, 0)) {
        const struct sim_node *home = column;
        for (unsigned y = 0, height = ring_size(column, 1); y < height; y++, home = step(home, 1))
            if (x || y)
                route_to_switch(node, home, x ? way_round(0, x, width) : way_round(1, y, height));
    }
}

static void load_tables(struct sim_port *port, const struct vlarb *swe, const struct vlarb *ca)
{
    bool on_switch = port->node->type == NODE_SWITCH;
    struct vlarb low = !on_switch ? *ca : is_ring_port(port->number) ? *swe : torus_host_table(swe);
    sim_load_table(&port->arbitration.low, &low);
    for (unsigned input = 0; input <= (on_switch ? port->node->port_count : 0U); input++) {
        struct sl2vl row = row_for(port, input);
        sim_set_row(port, input, &row);
    }
}

bool sim_configure_torus(struct sim *sim, const struct vlarb *swe, const struct vlarb *ca,
                         struct error *error)
{
    vec_each (each, &sim->nodes) {
        struct sim_node *node = *each;
        bool is_switch = node->type == NODE_SWITCH;
        if (is_switch && !(ring_size(node, 0) && ring_size(node, 1)))
            return fail(error, "ports 1 and 3 of %s must each lead round a ring of switches",
                        sim_port_name(node->ports).text);
        if (is_switch)
            route_from(node);
        sim_each_port (port, node)
            load_tables(port, swe, ca);
    }
    return true;
}
