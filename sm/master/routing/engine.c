/* What the engines share. */
#include "engine.h"

const struct node *routing_switch_beyond(struct master *master, const struct port *port)
{
    return port->peer && managed_port(master, port)->routed ? port->peer->node : NULL;
}

bool port_faces_host(const struct port *port)
{
    return port_is_linked(port) && port->peer->node->type != NODE_SWITCH;
}

unsigned routing_delivered_lid(struct master *master, const struct port *port)
{
    if (port->number && !port_faces_host(port))
        return 0;
    unsigned lid = managed_port(master, port->number ? port->peer : port)->lid;
    return lid <= master->top_lid ? lid : 0;
}

static size_t table_blocks(const struct master *master)
{
    return master->top_lid / BLOCK_BYTES + 1;
}

uint8_t *routing_new_table(const struct master *master)
{
    size_t bytes = table_blocks(master) * BLOCK_BYTES;
    return memset(xcalloc(bytes, 1), NO_ROUTE, bytes);
}

void routing_give_table(struct master *master, const struct node *node, uint8_t *table)
{
    forwarding_replace(&managed_node(master, node)->unicast, table, table_blocks(master));
    lock_yield(&master->session->lock);
}

void masks_add(struct port_masks *masks, unsigned port)
{
    masks->mask[port / PORTS_PER_MASK] |= 1U << port % PORTS_PER_MASK;
}

void routing_give_masks(struct master *master, const struct node *node, unsigned mlid,
                        const struct port_masks *masks)
{
    if (mlid - FIRST_MLID < node->sw.multicast_cap)
        forwarding_set_masks(&managed_node(master, node)->multicast, node, mlid, masks->mask);
}

const struct port *tree_member_entry(const struct tree_member *member)
{
    return member->port->node->type == NODE_SWITCH ? member->port : member->port->peer;
}
