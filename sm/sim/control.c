/* The back doors of sm/sim/control.h. */
#include "meter.h"
#include "packets.h"

#include <endian.h>

struct sim_device sim_get_device(struct sim *sim, const struct sim_port *port)
{
    lock_take(&sim->lock);
    struct sim_device device = (port ? port : sim->local)->node->device;
    lock_release(&sim->lock);
    return device;
}

void sim_set_device(struct sim *sim, struct sim_port *port, const struct sim_device *device)
{
    lock_take(&sim->lock);
    vec_each (node, &sim->nodes)
        if (!port || port->node == *node)
            sim_equip(sim, *node, device);
    lock_release(&sim->lock);
}

void sim_set_m_key(struct sim *sim, struct sim_port *port, uint64_t key, unsigned level)
{
    lock_take(&sim->lock);
    vec_each (node, &sim->nodes)
        sim_each_port (each, *node)
            if (each == sim_agent(port ? port : each)) {
                each->m_key = key;
                each->key_level = level;
            }
    lock_release(&sim->lock);
}

uint64_t sim_m_key(struct sim *sim, const struct sim_port *port)
{
    lock_take(&sim->lock);
    uint64_t key = sim_agent(port)->m_key;
    lock_release(&sim->lock);
    return key;
}

void sim_set_faults(struct sim *sim, const struct sim_faults *faults)
{
    lock_take(&sim->lock);
    sim->faults = faults ? *faults : (struct sim_faults){0};
    sim->rng = (struct rng){sim->faults.seed};
    lock_release(&sim->lock);
}

void sim_set_power(struct sim *sim, struct sim_port *port, bool on)
{
    struct sim_node *node = port->node;
    lock_take(&sim->lock);
    if (node->off == on) {
        sim_settle(sim);
        sim_expect_change(sim);
        node->off = !on;
        if (on)
            sim_power_on(node);
        sim_retrain_node(sim, node);
    }
    lock_release(&sim->lock);
}

void sim_set_silent(struct sim *sim, struct sim_port *port, bool silent)
{
    lock_take(&sim->lock);
    port->node->silent = silent;
    lock_release(&sim->lock);
}

struct sim_counts sim_counts(struct sim *sim)
{
    lock_take(&sim->lock);
    struct sim_counts counts = sim->counts;
    lock_release(&sim->lock);
    return counts;
}

void sim_set_hook(struct sim *sim, sim_hook *hook, void *context)
{
    lock_take(&sim->lock);
    sim->hook = hook;
    sim->hook_context = context;
    lock_release(&sim->lock);
}

struct sim_port_state sim_peek(struct sim *sim, const struct sim_port *port)
{
    lock_take(&sim->lock);
    struct sim_port *agent = sim_agent(port);
    uint8_t *info = port->node->ports[port->number].info;
    struct sim_port_state state = {
        .state = port->state,
        .lid = agent->lid,
        .sm_lid = agent->sm_lid,
        .guid = agent->guid,
        .gid_prefix = mad_get_field64(agent->info, 0, IB_PORT_GID_PREFIX_F),
        .rate = port->rate,
        .mtu = port->mtu,
        .trained_vls = port->trained_vls,
        .vls = port->vls,
        .enforces_inbound = mad_get_field(info, 0, IB_PORT_PART_EN_INB_F),
        .enforces_outbound = mad_get_field(info, 0, IB_PORT_PART_EN_OUTB_F),
        .reregisters = port->reregisters,
        .arbitration = port->arbitration,
    };
    lock_release(&sim->lock);
    vlarb_trim(&state.arbitration.low);
    vlarb_trim(&state.arbitration.high);
    return state;
}

struct sl2vl sim_peek_sl2vl(struct sim *sim, const struct sim_port *port, unsigned input)
{
    lock_take(&sim->lock);
    struct sl2vl row = sim_row(port, input);
    lock_release(&sim->lock);
    return row;
}

uint16_t sim_peek_pkey(struct sim *sim, const struct sim_port *port, unsigned index)
{
    if (index >= sim_pkey_count(port))
        return 0;
    lock_take(&sim->lock);
    uint16_t pkey = be16toh(sim_pkeys(&port->node->ports[port->number])[index]);
    lock_release(&sim->lock);
    return pkey;
}

void sim_poke_arbitration(struct sim *sim, struct sim_port *port, const struct arbitration *tables)
{
    lock_take(&sim->lock);
    sim_expect_change(sim);
    sim_load_table(&port->arbitration.low, &tables->low);
    sim_load_table(&port->arbitration.high, &tables->high);
    port->arbitration.limit = tables->limit;
    lock_release(&sim->lock);
}

void sim_poke_sl2vl(struct sim *sim, struct sim_port *port, int input, const struct sl2vl *row)
{
    int last = port->node->type == NODE_SWITCH ? port->node->port_count : 0;
    lock_take(&sim->lock);
    sim_expect_change(sim);
    for (int each = 0; each <= last; each++)
        if (input == SIM_EVERY_INPUT || input == each)
            sim_set_row(port, each, row);
    lock_release(&sim->lock);
}

unsigned sim_peek_route(struct sim *sim, const struct sim_port *port, unsigned lid)
{
    lock_take(&sim->lock);
    unsigned out = sim_route(port->node, lid);
    lock_release(&sim->lock);
    return out;
}

void sim_poke_route(struct sim *sim, struct sim_port *port, unsigned lid, unsigned out)
{
    lock_take(&sim->lock);
    sim_expect_change(sim);
    *sim_route_entry(port->node, lid) = out;
    lock_release(&sim->lock);
}

bool sim_peek_multicast(struct sim *sim, const struct sim_port *port, unsigned mlid)
{
    enum {
        GROUPS_A_BLOCK = 32,
        PORTS_A_MASK = 16
    };
    unsigned group = mlid - SIM_MULTICAST_BASE;
    uint32_t modifier = (uint32_t)(port->number / PORTS_A_MASK) << 28 | group / GROUPS_A_BLOCK;
    lock_take(&sim->lock);
    const uint16_t *masks = map_get(&port->node->multicast, modifier);
    unsigned mask = masks ? be16toh(masks[group % GROUPS_A_BLOCK]) : 0;
    lock_release(&sim->lock);
    return mask >> port->number % PORTS_A_MASK & 1;
}

void sim_bring_up(struct sim *sim)
{
    lock_take(&sim->lock);
    sim_configure(sim, sim->local);
    lock_release(&sim->lock);
}

struct sim_traffic sim_peek_traffic(struct sim *sim, const struct sim_port *port)
{
    lock_take(&sim->lock);
    const struct meter *meter = meter_at(&port->node->ports[port->number], sim_settle(sim));
    struct sim_traffic traffic = {.bytes = (uint64_t)meter->value[BANK_TOTALS_64][TOTAL_XMIT_DATA] *
                                           WORD_BYTES};
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        traffic.gbps[vl] = meter->lane_bits[vl] / 1e9;
    lock_release(&sim->lock);
    return traffic;
}

void sim_reset_counters(struct sim *sim, struct sim_port *port)
{
    lock_take(&sim->lock);
    struct meter *meter = meter_at(port, sim_settle(sim));
    memset(meter->value, 0, sizeof meter->value);
    lock_release(&sim->lock);
}

void sim_set_other_sm(struct sim *sim, struct sim_port *port, int priority, unsigned state)
{
    struct sim_port *agent = sim_agent(port);
    lock_take(&sim->lock);
    bool was_present = agent->other_sm.present;
    agent->other_sm.present = priority >= 0;
    agent->other_sm.priority = priority;
    agent->other_sm.state = state;
    if (agent->other_sm.present != was_present)
        hosts_send_trap(sim, agent, TRAP_CAPABILITIES);
    lock_release(&sim->lock);
}

unsigned sim_other_sm_control(struct sim *sim, const struct sim_port *port)
{
    lock_take(&sim->lock);
    unsigned control = sim_agent(port)->other_sm.control;
    lock_release(&sim->lock);
    return control;
}
