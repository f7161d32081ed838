#include "support/small_fabric.h"

static struct node *add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
                             const char *name)
{
    struct node *node = fabric_add_node(fabric, guid, type, type == NODE_SWITCH ? 3 : 1, name);
    node->sw.enhanced_port0 = type == NODE_SWITCH;
    node_each_port (port, node) {
        port->known = true;
        port->guid = guid + (type != NODE_SWITCH);
        port->lid = node->index + 1;
        port->capabilities = CAP_SL_MAPPING;
        port->state = LINK_ACTIVE;
        port->rate = (struct link_rate){4, SPEED_EDR};
        port->mtu = port->mtu_cap = 4096;
        port->vls = port->vl_cap = port->low_cap = port->high_cap = 8;
    }
    return node;
}

struct fabric *small_fabric(void)
{
    static const char *const hosts[] = {"gpu01", "gpu02", "oss01", "mds01"};
    struct fabric *fabric = fabric_new();
    struct node *leaves[] = {add_node(fabric, 0xaa0000, NODE_SWITCH, "leaf-a"), NULL};
    leaves[1] = add_node(fabric, 0xbb0000, NODE_SWITCH, "leaf-b");
    fabric_cable(&leaves[0]->ports[3], &leaves[1]->ports[3]);
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        fabric_cable(&add_node(fabric, 0xc00010 + 0x10 * i, NODE_CA, hosts[i])->ports[1],
                     &leaves[i / 2]->ports[1 + i % 2]);
    fabric->local = leaves[0]->ports;
    fabric_index(fabric);
    return fabric;
}
