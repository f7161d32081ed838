/* Questions to a placed torus. */
#include "qos/torus.h"

struct node *torus_switch_at(const struct torus *torus, struct torus_place place)
{
    return torus->switches ? torus->switches[torus_index(&torus->shape, place)] : NULL;
}

bool torus_place_of(const struct torus *torus, const struct node *node, struct torus_place *place)
{
    if (node->index >= torus->index_of_node.count || torus->index_of_node.at[node->index] < 0)
        return false;
    *place = torus_place_at(&torus->shape, torus->index_of_node.at[node->index]);
    return true;
}

bool torus_place_of_port(const struct torus *torus, const struct port *port,
                         struct torus_place *place)
{
    if (port->node->type == NODE_SWITCH)
        return torus_place_of(torus, port->node, place);
    return port->peer && torus_place_of(torus, port->peer->node, place);
}

int torus_port_dimension(const struct torus *torus, const struct port *port, enum torus_way *way)
{
    struct torus_place here, there;
    if (!port->peer || !port_link_is_up(port) || !port_link_is_up(port->peer) ||
        !torus_place_of(torus, port->node, &here) ||
        !torus_place_of(torus, port->peer->node, &there))
        return TORUS_NO_DIMENSION;
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        for (enum torus_way each = 0; each < TORUS_WAYS && here.at[d] != there.at[d]; each++) {
            struct torus_place next = here;
            if (!torus_step(&torus->shape, &next, d, each) ||
                memcmp(&next, &there, sizeof next) != 0)
                continue;
            if (way)
                *way = each;
            return d;
        }
    }
    return TORUS_NO_DIMENSION;
}

unsigned torus_port_group(const struct torus *torus, const struct node *node, int dimension,
                          enum torus_way way, struct port *ports[FABRIC_MAX_PORTS])
{
    struct torus_place place;
    if (!torus_place_of(torus, node, &place) || !torus_step(&torus->shape, &place, dimension, way))
        return 0;
    const struct node *next = torus_switch_at(torus, place);
    if (!next)
        return 0;
    const struct node *from = way == TORUS_PLUS ? node : next, *to = from == node ? next : node;
    unsigned count = 0;
    node_each_port (port, from)
        if (port->peer && port->peer->node == to && port_link_is_up(port) &&
            port_link_is_up(port->peer))
            ports[count++] = from == node ? port : port->peer;
    return count;
}

void torus_port_order(const struct torus_config *config, const struct node *node,
                      uint8_t order[FABRIC_MAX_PORTS + 1])
{
    bool listed[UINT8_MAX + 1] = {0};
    unsigned count = 0;
    vec_each (number, &config->port_order) {
        listed[*number] = true;
        if (*number <= node->port_count)
            order[count++] = *number;
    }
    for (unsigned number = 0; number <= node->port_count; number++)
        if (!listed[number])
            order[count++] = number;
}
