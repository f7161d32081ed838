/* PortInfo in the simulated fabric. As on real devices, a Set with a bad field is rejected after
 * its good fields have been taken. */
#include "packets.h"

enum {
    PHYSICAL_POLLING = 2,
    PHYSICAL_DISABLED,
    PHYSICAL_LINK_UP = 5,

    ALL_WIDTHS = 255,
    ALL_SPEEDS = 15,
    NO_EXTENDED_SPEEDS = 30,
    ALL_EXTENDED_SPEEDS = 31,

    CAP2_WIDTH_2X = 1 << 4,
    CAP2_HDR = 1 << 5,
    CAP2_NDR = 1 << 10,

    XDR_ACTIVE = 0x20,
    XDR_SUPPORTED_AND_ENABLED = 0x09,
};

#define MODIFIER_EXTENDED_SPEEDS (UINT32_C(1) << 31)

static const enum MAD_FIELDS stored_everywhere[] = {
    IB_PORT_VL_STALL_COUNT_F, IB_PORT_HOQ_LIFE_F,       IB_PORT_PART_EN_INB_F,
    IB_PORT_PART_EN_OUTB_F,   IB_PORT_FILTER_RAW_INB_F, IB_PORT_FILTER_RAW_OUTB_F,
    IB_PORT_LOCAL_PHYS_ERR_F, IB_PORT_OVERRUN_ERR_F,
};
static const enum MAD_FIELDS stored_by_agents[] = {
    IB_PORT_MKEY_LEASE_F,
    IB_PORT_SMSL_F,
    IB_PORT_SUBN_TIMEOUT_F,
    IB_PORT_MCAST_PKEY_SUPR_ENAB_F,
};

static unsigned second_capabilities(const struct sim_port *port)
{
    unsigned mask = port->supported.width & link_lanes_to_code(2) ? CAP2_WIDTH_2X : 0;
    if (port->supported.speed_ext & link_speed_ext_code(SPEED_HDR))
        mask |= CAP2_HDR;
    if (port->supported.speed_ext & link_speed_ext_code(SPEED_NDR))
        mask |= CAP2_NDR;
    if (port->supported.speed_ext & LINK_EXT_XDR)
        mask |= CAP2_EXTENDED_SPEEDS2 | CAP2_XDR;
    return mask;
}

static void get_identity(const struct sim *sim, const struct sim_port *agent, uint64_t m_key,
                         uint8_t *data)
{
    bool hidden = agent->key_level && m_key != agent->m_key;
    mad_set_field64(data, 0, IB_PORT_MKEY_F, hidden ? 0 : agent->m_key);
    mad_set_field(data, 0, IB_PORT_MKEY_PROT_BITS_F, agent->key_level);
    mad_set_field(data, 0, IB_PORT_LID_F, agent->lid);
    mad_set_field(data, 0, IB_PORT_LMC_F, agent->lmc);
    mad_set_field(data, 0, IB_PORT_SMLID_F, agent->sm_lid);
    mad_set_field(data, 0, IB_PORT_CAPMASK_F, sim_capabilities(sim, agent));
    mad_set_field(data, 0, IB_PORT_CAPMASK2_F, second_capabilities(agent));
    mad_set_field(data, 0, IB_PORT_GUID_CAP_F, 1);
}

static unsigned physical_state(const struct sim_port *port)
{
    if (port->state != LINK_DOWN)
        return PHYSICAL_LINK_UP;
    return port->disabled ? PHYSICAL_DISABLED : PHYSICAL_POLLING;
}

static void get_link(const struct sim_port *port, uint8_t *data)
{
    bool xdr = port->rate.speed == SPEED_XDR;
    unsigned extended = link_speed_ext_code(xdr ? SPEED_NDR : port->rate.speed);
    mad_set_field(data, 0, IB_PORT_STATE_F, port->state);
    mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, physical_state(port));
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, port->supported.width);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F, port->enabled.width);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, link_lanes_to_code(port->rate.lanes));
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, port->supported.speed);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F, port->enabled.speed);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F,
                  link_speed_code(extended ? SPEED_QDR : port->rate.speed));
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F,
                  port->supported.speed_ext & ~LINK_EXT_XDR);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F,
                  port->enabled.speed_ext & ~LINK_EXT_XDR);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended);
    if (port->supported.speed_ext & LINK_EXT_XDR)
        data[PORT_INFO_EXT2_BYTE] = XDR_SUPPORTED_AND_ENABLED | (xdr ? XDR_ACTIVE : 0);
}

static void get_lanes(const struct sim_port *port, uint8_t *data)
{
    const struct sim_device *device = &port->node->device;
    mad_set_field(data, 0, IB_PORT_MTU_CAP_F, mtu_to_code(device->mtu));
    mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F, mtu_to_code(port->mtu));
    mad_set_field(data, 0, IB_PORT_VL_CAP_F, vls_to_code(device->vls));
    mad_set_field(data, 0, IB_PORT_OPER_VLS_F, vls_to_code(port->vls));
    if (!port->number && !device->enhanced_port0)
        return;
    mad_set_field(data, 0, IB_PORT_VL_HIGH_LIMIT_F, port->arbitration.limit);
    mad_set_field(data, 0, IB_PORT_VL_ARBITRATION_HIGH_CAP_F, port->arbitration.high.count);
    mad_set_field(data, 0, IB_PORT_VL_ARBITRATION_LOW_CAP_F, port->arbitration.low.count);
}

void sma_port_info(const struct sim *sim, const struct sim_port *port, const struct sim_port *entry,
                   uint64_t m_key, uint8_t *data)
{
    memcpy(data, port->info, sizeof port->info);
    mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, entry->number);
    if (port == sim_agent(port))
        get_identity(sim, port, m_key, data);
    get_link(port, data);
    get_lanes(port, data);
}

static void store(struct sim_port *port, uint8_t *data, const enum MAD_FIELDS *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        mad_set_field(port->info, 0, fields[i], mad_get_field(data, 0, fields[i]));
}

static bool set_lid(uint16_t *lid, unsigned wanted)
{
    if (!wanted || wanted > FABRIC_MAX_LID)
        return false;
    *lid = wanted;
    return true;
}

static bool set_identity(struct sim_port *agent, uint8_t *data)
{
    store(agent, data, stored_by_agents, COUNT_OF(stored_by_agents));
    mad_set_field64(agent->info, 0, IB_PORT_GID_PREFIX_F,
                    mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F));
    if (!mad_get_field(data, 0, IB_PORT_MKEY_VIOL_F))
        mad_set_field(agent->info, 0, IB_PORT_MKEY_VIOL_F, 0);
    agent->m_key = mad_get_field64(data, 0, IB_PORT_MKEY_F);
    agent->key_level = mad_get_field(data, 0, IB_PORT_MKEY_PROT_BITS_F);
    agent->lmc = mad_get_field(data, 0, IB_PORT_LMC_F);
    agent->reregisters += mad_get_field(data, 0, IB_PORT_CLIENT_REREG_F);
    bool good = set_lid(&agent->lid, mad_get_field(data, 0, IB_PORT_LID_F));
    return set_lid(&agent->sm_lid, mad_get_field(data, 0, IB_PORT_SMLID_F)) && good;
}

/* 0 changes nothing. What is enabled takes effect at the next training. */
static bool enable(uint8_t *enabled, unsigned wanted, unsigned supported, unsigned all)
{
    if (wanted != all && wanted & ~supported)
        return false;
    if (wanted)
        *enabled = wanted & supported;
    return true;
}

static bool set_choices(struct sim_port *port, uint8_t *data, bool extended)
{
    struct link_choices *enabled = &port->enabled, supported = port->supported;
    unsigned width = mad_get_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F);
    unsigned speed = mad_get_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F);
    unsigned speed_ext = extended ? mad_get_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F) : 0;
    bool good = enable(&enabled->width, width, supported.width, ALL_WIDTHS);
    good &= enable(&enabled->speed, speed, supported.speed, ALL_SPEEDS);
    if (speed_ext == NO_EXTENDED_SPEEDS)
        enabled->speed_ext = 0;
    else
        good &= enable(&enabled->speed_ext, speed_ext, supported.speed_ext, ALL_EXTENDED_SPEEDS);
    enabled->speed_ext |= supported.speed_ext & LINK_EXT_XDR;
    return good;
}

static bool set_lanes(struct sim_port *port, uint8_t *data)
{
    const struct sim_device *device = &port->node->device;
    unsigned mtu = mtu_from_code(mad_get_field(data, 0, IB_PORT_NEIGHBOR_MTU_F));
    unsigned vls_code = mad_get_field(data, 0, IB_PORT_OPER_VLS_F);
    unsigned vls = vls_code ? vls_from_code(vls_code) : port->vls;
    bool good_mtu = mtu && mtu <= device->mtu, good_vls = vls && vls <= device->vls;
    if (good_mtu)
        port->mtu = mtu;
    if (good_vls)
        port->vls = vls;
    if (!device->ignores_limit)
        port->arbitration.limit = mad_get_field(data, 0, IB_PORT_VL_HIGH_LIMIT_F);
    return good_mtu && good_vls;
}

static bool advance_state(struct sim_port *port, enum link_state wanted)
{
    if (wanted != LINK_ARMED && wanted != LINK_ACTIVE)
        return false;
    if (port->state != wanted - 1 || (port->peer && port->peer->state < wanted - 1))
        return false;
    port->state = wanted;
    return true;
}

static bool set_state(struct sim *sim, struct sim_port *port, uint8_t *data)
{
    enum link_state wanted = mad_get_field(data, 0, IB_PORT_STATE_F);
    unsigned physical = mad_get_field(data, 0, IB_PORT_PHYS_STATE_F);
    if (physical > PHYSICAL_DISABLED || (physical && wanted > LINK_DOWN))
        return false;
    if (wanted > LINK_DOWN)
        return advance_state(port, wanted);
    if (physical)
        port->disabled = physical == PHYSICAL_DISABLED;
    if (!port->number && wanted)
        port->state = LINK_INIT;
    if (physical || wanted)
        sim_retrain(sim, port);
    return true;
}

static bool set_port_info(struct sim *sim, struct sim_port *port, uint8_t *data, bool extended)
{
    sim_expect_change(sim);
    bool good = port != sim_agent(port) || set_identity(port, data);
    if (!port->number && !port->node->device.enhanced_port0)
        return good;
    store(port, data, stored_everywhere, COUNT_OF(stored_everywhere));
    good &= set_choices(port, data, extended);
    good &= set_lanes(port, data);
    return set_state(sim, port, data) && good;
}

int sma_answer_port_info(struct exchange *exchange)
{
    struct sim_port *entry = exchange->entry;
    struct sim_node *node = entry->node;
    bool extended = exchange->modifier & MODIFIER_EXTENDED_SPEEDS;
    uint32_t number = exchange->modifier & ~MODIFIER_EXTENDED_SPEEDS;
    if (number > node->port_count || (extended && !sim_agent(entry)->supported.speed_ext))
        return IB_MAD_STS_INV_ATTR_VALUE;
    struct sim_port *port = node->type == NODE_SWITCH || number ? &node->ports[number] : entry;
    exchange->subject = port;

    /* An adapter's port is set only through itself; through another the Set quietly fails. */
    exchange->applied = exchange->set && sim_agent(port) == sim_agent(entry);
    bool good = !exchange->applied || set_port_info(exchange->sim, port, exchange->data, extended);
    sma_port_info(exchange->sim, port, entry, exchange->m_key, exchange->data);
    return good ? IB_MAD_STS_OK : IB_MAD_STS_INV_ATTR_VALUE;
}
