/* Simulated nodes and ports, and the tables that they hold. */
#include "model.h"

#include <endian.h>

enum {
    ROUTE_BLOCK = 64,
    CAP_TRAPS = 1 << 3,
    CAP_MASK_NOTICE = 1 << 22,
    LINK_DOWN_POLLING = 2,
};

static const struct sim_device plain_device = {.vls = 8, .low_cap = 8, .high_cap = 8, .mtu = 4096};

struct sim_node *sim_add_node(struct sim *sim, uint64_t guid, enum node_type type,
                              unsigned port_count)
{
    struct sim_node *node = xcalloc(1, sizeof *node);
    *node = (struct sim_node){.guid = guid,
                              .system_guid = guid,
                              .index = sim->nodes.count,
                              .type = type,
                              .device = plain_device,
                              .port_count = port_count,
                              .ports = xcalloc(port_count + 1, sizeof *node->ports)};
    for (unsigned number = 0; number <= port_count; number++)
        node->ports[number] = (struct sim_port){.node = node,
                                                .number = number,
                                                .guid = type == NODE_SWITCH ? guid : guid + number,
                                                .state = LINK_DOWN};
    *vec_add(&sim->nodes) = node;
    map_put(&sim->nodes_by_guid, guid, node);
    return node;
}

static void forget_routes(struct sim_node *node)
{
    free(node->routes);
    node->routes = NULL;
    node->route_count = node->linear_top = 0;
    map_clear(&node->multicast, free);
}

void sim_free_node(struct sim_node *node)
{
    sim_each_port (port, node) {
        free(port->rows);
        free(port->pkeys);
        free(port->meter);
    }
    forget_routes(node);
    free(node->ports);
    free(node);
}

static void reset_tables(struct sim_port *port)
{
    const struct sim_device *device = &port->node->device;
    port->arbitration = (struct arbitration){0};
    if (device->vls > 1) {
        port->arbitration.low.count = device->low_cap;
        port->arbitration.high.count = device->high_cap;
    }
    for (unsigned vl = 0; vl < device->vls && vl < port->arbitration.low.count; vl++)
        port->arbitration.low.entry[vl] = (struct vlarb_entry){vl, 4};
    free(port->rows);
    port->rows = NULL;
}

/* A base port 0 has no link state of its own. */
static void start_port0(struct sim_node *node)
{
    if (node->type == NODE_SWITCH)
        node->ports->state = node->device.enhanced_port0 ? LINK_INIT : LINK_ACTIVE;
}

static void power_on_port(struct sim_port *port)
{
    reset_tables(port);
    free(port->pkeys);
    free(port->meter);
    port->pkeys = NULL;
    port->meter = NULL;
    port->disabled = false;
    port->enabled = port->supported;
    port->mtu = port->node->device.mtu;
    port->vls = port->node->device.vls;
    port->lid = port->sm_lid = port->lmc = port->key_level = 0;
    port->m_key = 0;
    memset(port->info, 0, sizeof port->info);
    mad_set_field(port->info, 0, IB_PORT_LINK_DOWN_DEF_F, LINK_DOWN_POLLING);
    if (port == sim_agent(port))
        mad_set_field64(port->info, 0, IB_PORT_GID_PREFIX_F, SIM_DEFAULT_PREFIX);
}

void sim_power_on(struct sim_node *node)
{
    sim_each_port (port, node)
        power_on_port(port);
    forget_routes(node);
    memset(node->switch_info, 0, sizeof node->switch_info);
    start_port0(node);
}

void sim_equip(struct sim *sim, struct sim_node *node, const struct sim_device *device)
{
    struct sim_device old = node->device;
    sim_expect_change(sim);
    node->device = *device;
    sim_each_port (port, node)
        reset_tables(port);
    if (old.enhanced_port0 != device->enhanced_port0)
        start_port0(node);
    if (old.vls == device->vls && old.mtu == device->mtu)
        return;
    sim_each_port (port, node) {
        port->vls = device->vls;
        port->mtu = device->mtu;
    }
    sim_retrain_node(sim, node);
}

struct sim_port *sim_agent(const struct sim_port *port)
{
    return &port->node->ports[port->node->type == NODE_SWITCH ? 0 : port->number];
}

struct sim_port *sim_first_port(const struct sim_node *node)
{
    sim_each_port (port, node)
        if (node->type == NODE_SWITCH || port->peer)
            return port;
    return &node->ports[1];
}

uint32_t sim_capabilities(const struct sim *sim, const struct sim_port *agent)
{
    const struct sim_node *node = agent->node;
    uint32_t mask = CAP_TRAPS | CAP_MASK_NOTICE;
    if (agent->other_sm.present || (agent == sim->local && sim->listener))
        mask |= CAP_IS_SM;
    if (node->type == NODE_SWITCH || !node->device.no_sl_mapping)
        mask |= CAP_SL_MAPPING;
    if (node->type != NODE_SWITCH)
        mask |= CAP_CLIENT_REREGISTER;
    if (agent->supported.speed_ext)
        mask |= CAP_EXTENDED_SPEEDS | CAP_MASK2;
    return mask;
}

bool sim_owns_lid(const struct sim_port *agent, unsigned lid)
{
    return agent->lid && (unsigned)agent->lid >> agent->lmc == lid >> agent->lmc;
}

struct sl2vl sim_row(const struct sim_port *port, unsigned input)
{
    if (port->rows)
        return port->rows[input];
    struct sl2vl row;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        row.vl[sl] = sl % port->node->device.vls;
    return row;
}

void sim_set_row(struct sim_port *port, unsigned input, const struct sl2vl *row)
{
    if (!port->rows) {
        unsigned inputs = port->node->type == NODE_SWITCH ? port->node->port_count + 1 : 1;
        struct sl2vl power_on = sim_row(port, 0);
        port->rows = xcalloc(inputs, sizeof *port->rows);
        for (unsigned i = 0; i < inputs; i++)
            port->rows[i] = power_on;
    }
    port->rows[input] = *row;
}

unsigned sim_pkey_count(const struct sim_port *port)
{
    return port == sim_agent(port) ? SIM_PKEYS : SIM_ENFORCED_PKEYS;
}

uint16_t *sim_pkeys(struct sim_port *port)
{
    if (!port->pkeys) {
        port->pkeys = xcalloc(sim_pkey_count(port), sizeof *port->pkeys);
        port->pkeys[0] = htobe16(SIM_FULL_PKEY);
    }
    return port->pkeys;
}

unsigned sim_route(const struct sim_node *node, unsigned lid)
{
    return lid <= node->linear_top && lid < node->route_count ? node->routes[lid] : SIM_NO_ROUTE;
}

uint8_t *sim_route_entry(struct sim_node *node, unsigned lid)
{
    if (lid >= node->route_count) {
        size_t count = ((size_t)lid + lid / 8) / ROUTE_BLOCK * ROUTE_BLOCK + ROUTE_BLOCK;
        node->routes = xreallocarray(node->routes, count, 1);
        memset(node->routes + node->route_count, SIM_NO_ROUTE, count - node->route_count);
        node->route_count = count;
    }
    return &node->routes[lid];
}

void sim_load_table(struct vlarb *held, const struct vlarb *table)
{
    for (unsigned i = 0; i < held->count; i++)
        held->entry[i] = i < table->count ? table->entry[i] : (struct vlarb_entry){0};
}
