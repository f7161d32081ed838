#include "sm/mad/smp.h"

#include "sm/mad/wire.h"

enum {
    SUPPORTS_EXTENDED_SPEEDS = 31, /* the modifier's bit */
    VLARB_FIRST_LOW_BLOCK = 1,
    VLARB_FIRST_HIGH_BLOCK = 3,
};

void smp_get(struct mad_request *request, const struct port *port, unsigned attribute,
             uint32_t modifier)
{
    request->port = port;
    request->class = IB_SMI_DIRECT_CLASS;
    request->method = IB_MAD_METHOD_GET;
    request->attribute = attribute;
    request->modifier = modifier;
}

void smp_put(struct mad_request *request, const struct port *port, unsigned attribute,
             uint32_t modifier)
{
    smp_get(request, port, attribute, modifier);
    request->method = IB_MAD_METHOD_SET;
}

unsigned smp_vlarb_blocks(const struct port *port, enum table_kind kind)
{
    if (!port_has_table(port, kind))
        return 0;
    return (port_table_cap(port, kind) + VLARB_BLOCK_ENTRIES - 1) / VLARB_BLOCK_ENTRIES;
}

static uint32_t vlarb_modifier(const struct port *port, enum table_kind kind, unsigned block)
{
    unsigned first = kind == TABLE_HIGH ? VLARB_FIRST_HIGH_BLOCK : VLARB_FIRST_LOW_BLOCK;
    return (first + block) << 16 | port->number;
}

/* One past the last entry of this block that the port has. */
static unsigned block_end(const struct port *port, enum table_kind kind, unsigned block)
{
    unsigned end = (block + 1) * VLARB_BLOCK_ENTRIES, cap = port_table_cap(port, kind);
    return end < cap ? end : cap;
}

void smp_get_vlarb(struct mad_request *request, const struct port *port, enum table_kind kind,
                   unsigned block)
{
    smp_get(request, port, IB_ATTR_VL_ARBITRATION, vlarb_modifier(port, kind, block));
}

/* libibmad has no fields for the two tables. A block is (VL, weight) byte pairs. */
void smp_set_vlarb(struct mad_request *request, const struct port *port, enum table_kind kind,
                   unsigned block, const struct vlarb *table)
{
    smp_put(request, port, IB_ATTR_VL_ARBITRATION, vlarb_modifier(port, kind, block));
    uint8_t *pair = memset(request->payload, 0, IB_SMP_DATA_SIZE);
    unsigned end = block_end(port, kind, block);
    for (unsigned i = block * VLARB_BLOCK_ENTRIES; i < end && i < table->count; i++, pair += 2) {
        pair[0] = table->entry[i].vl;
        pair[1] = table->entry[i].weight;
    }
}

void smp_decode_vlarb(const uint8_t *payload, const struct port *port, enum table_kind kind,
                      unsigned block, struct vlarb *table)
{
    unsigned end = block_end(port, kind, block);
    for (unsigned i = block * VLARB_BLOCK_ENTRIES; i < end; i++, payload += 2)
        table->entry[i] = (struct vlarb_entry){payload[0] & 0xf, payload[1]};
    if (table->count < end)
        table->count = end;
    vlarb_trim(table);
}

static uint32_t sl2vl_modifier(const struct port *port, unsigned input)
{
    return port->node->type == NODE_SWITCH ? input << 8 | port->number : 0;
}

void smp_get_sl2vl(struct mad_request *request, const struct port *port, unsigned input)
{
    smp_get(request, port, IB_ATTR_SLVL_TABLE, sl2vl_modifier(port, input));
}

/* Two SLs a byte, the even one in the high half. */
void smp_set_sl2vl(struct mad_request *request, const struct port *port, unsigned input,
                   const struct sl2vl *row)
{
    smp_put(request, port, IB_ATTR_SLVL_TABLE, sl2vl_modifier(port, input));
    for (unsigned sl = 0; sl < SL_COUNT; sl += 2)
        request->payload[sl / 2] = row->vl[sl] << 4 | row->vl[sl + 1];
}

struct sl2vl smp_decode_sl2vl(const uint8_t *payload)
{
    struct sl2vl row;
    for (unsigned sl = 0; sl < SL_COUNT; sl += 2) {
        row.vl[sl] = payload[sl / 2] >> 4;
        row.vl[sl + 1] = payload[sl / 2] & 0xf;
    }
    return row;
}

static uint32_t port_info_modifier(const struct port *port)
{
    bool extended = port_agent(port)->capabilities & CAP_EXTENDED_SPEEDS;
    return (uint32_t)extended << SUPPORTS_EXTENDED_SPEEDS | port->number;
}

void smp_get_port_info(struct mad_request *request, const struct port *port)
{
    smp_get(request, port, IB_ATTR_PORT_INFO, port_info_modifier(port));
}

bool smp_set_port_info(struct mad_request *request, const struct port *port, const uint8_t *fresh)
{
    static const enum MAD_FIELDS zero_means_no_change[] = {
        IB_PORT_STATE_F,
        IB_PORT_PHYS_STATE_F,
        IB_PORT_LINK_DOWN_DEF_F,
        IB_PORT_LINK_WIDTH_ENABLED_F,
        IB_PORT_LINK_SPEED_ENABLED_F,
        IB_PORT_LINK_SPEED_EXT_ENABLED_F,
        IB_PORT_CLIENT_REREG_F,
    };
    smp_put(request, port, IB_ATTR_PORT_INFO, port_info_modifier(port));
    memcpy(request->payload, fresh, IB_SMP_DATA_SIZE);
    for (size_t i = 0; i < COUNT_OF(zero_means_no_change); i++)
        mad_set_field(request->payload, 0, zero_means_no_change[i], 0);
    if (port->capabilities2 & CAP2_EXTENDED_SPEEDS2)
        request->payload[PORT_INFO_EXT2_BYTE] &= ~EXT2_ENABLED;

    /* At protection level 1 a Get without the right key reads the key as 0. If ours is the right
     * one it must go back in, and if it is not the Set is refused. With no key of our own, a Set
     * that carries 0 is either refused or finds no key to erase. */
    bool may_be_hidden = port == port_agent(port) && wire_field(fresh, IB_PORT_MKEY_PROT_BITS_F) &&
                         !wire_field64(fresh, IB_PORT_MKEY_F);
    if (may_be_hidden && port->m_key)
        mad_set_field64(request->payload, 0, IB_PORT_MKEY_F, port->m_key);
    return !may_be_hidden || port->m_key;
}

static void decode_identity(const uint8_t *payload, struct port *agent)
{
    agent->gid_prefix = wire_field64(payload, IB_PORT_GID_PREFIX_F);
    agent->lid = wire_field(payload, IB_PORT_LID_F);
    agent->sm_lid = wire_field(payload, IB_PORT_SMLID_F);
    agent->sm_sl = wire_field(payload, IB_PORT_SMSL_F);
    agent->lmc = wire_field(payload, IB_PORT_LMC_F);
    agent->capabilities = wire_field(payload, IB_PORT_CAPMASK_F);
    agent->capabilities2 =
        agent->capabilities & CAP_MASK2 ? wire_field(payload, IB_PORT_CAPMASK2_F) : 0;
    if (agent->node->type != NODE_SWITCH)
        return;
    node_each_port (port, agent->node) {
        port->guid = agent->guid;
        port->gid_prefix = agent->gid_prefix;
        port->lid = agent->lid;
        port->sm_lid = agent->sm_lid;
        port->sm_sl = agent->sm_sl;
        port->lmc = agent->lmc;
        port->capabilities = agent->capabilities;
        port->capabilities2 = agent->capabilities2;
    }
}

/* Sources differ on whether XDR is 1 or 2 in these fields. It is their only speed, so take any. */
static void decode_xdr(const uint8_t *payload, struct port *port)
{
    if (!(port->capabilities & CAP_EXTENDED_SPEEDS && port->capabilities2 & CAP2_EXTENDED_SPEEDS2))
        return;
    unsigned fields = payload[PORT_INFO_EXT2_BYTE];
    if (fields & EXT2_ACTIVE)
        port->rate.speed = SPEED_XDR;
    if (fields & EXT2_SUPPORTED)
        port->supported.speed_ext |= LINK_EXT_XDR;
    if (fields & EXT2_ACTIVE || fields & EXT2_ENABLED & (fields & EXT2_SUPPORTED) >> 3)
        port->enabled.speed_ext |= LINK_EXT_XDR;
}

static void decode_link(const uint8_t *payload, struct port *port)
{
    unsigned extended = port->capabilities & CAP_EXTENDED_SPEEDS ? ~0U : 0;
    unsigned state = wire_field(payload, IB_PORT_STATE_F);
    /* The one state past Active is ActiveDefer, which is Active to everyone outside the port. */
    port->state = state > LINK_ACTIVE ? LINK_ACTIVE : state;
    port->physical_state = wire_field(payload, IB_PORT_PHYS_STATE_F);
    port->rate.lanes = link_lanes_from_code(wire_field(payload, IB_PORT_LINK_WIDTH_ACTIVE_F));
    port->rate.speed = link_speed_from_codes(
        wire_field(payload, IB_PORT_LINK_SPEED_ACTIVE_F),
        wire_field(payload, IB_PORT_LINK_SPEED_EXT_ACTIVE_F) & extended, port->fdr10);
    port->supported.width = wire_field(payload, IB_PORT_LINK_WIDTH_SUPPORTED_F);
    port->supported.speed = wire_field(payload, IB_PORT_LINK_SPEED_SUPPORTED_F);
    port->supported.speed_ext = wire_field(payload, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F) & extended;
    port->enabled.width = wire_field(payload, IB_PORT_LINK_WIDTH_ENABLED_F);
    port->enabled.speed = wire_field(payload, IB_PORT_LINK_SPEED_ENABLED_F);
    port->enabled.speed_ext = wire_field(payload, IB_PORT_LINK_SPEED_EXT_ENABLED_F) & extended;
    port->mtu = mtu_from_code(wire_field(payload, IB_PORT_NEIGHBOR_MTU_F));
    port->mtu_cap = mtu_from_code(wire_field(payload, IB_PORT_MTU_CAP_F));
    port->vls = vls_from_code(wire_field(payload, IB_PORT_OPER_VLS_F));
    port->vl_cap = vls_from_code(wire_field(payload, IB_PORT_VL_CAP_F));
    port->low_cap = wire_field(payload, IB_PORT_VL_ARBITRATION_LOW_CAP_F);
    port->high_cap = wire_field(payload, IB_PORT_VL_ARBITRATION_HIGH_CAP_F);
}

static bool link_differs(const struct port *a, const struct port *b)
{
    return a->known != b->known || a->state != b->state || a->lid != b->lid ||
           a->rate.lanes != b->rate.lanes || a->rate.speed != b->rate.speed || a->vls != b->vls ||
           a->mtu != b->mtu || a->capabilities != b->capabilities;
}

void smp_decode_port_info(const uint8_t *payload, struct fabric *fabric, struct port *port)
{
    struct port before = *port;
    if (port == port_agent(port))
        decode_identity(payload, port);
    decode_link(payload, port);
    decode_xdr(payload, port);
    port->known = true;
    port->live.limit = (int)wire_field(payload, IB_PORT_VL_HIGH_LIMIT_F);
    fabric->topology_revision += link_differs(port, &before);
    fabric->live_revision += port->live.limit != before.live.limit;
}

void smp_decode_switch_info(const uint8_t *payload, struct node *node)
{
    node->sw = (struct switch_info){
        .known = true,
        .enhanced_port0 = wire_field(payload, IB_SW_ENHANCED_PORT0_F),
        .optimized_sl2vl = wire_field(payload, IB_SW_OPT_SLTOVL_MAPPING_F) & 1,
        .linear_cap = wire_field(payload, IB_SW_LINEAR_FDB_CAP_F),
        .linear_top = wire_field(payload, IB_SW_LINEAR_FDB_TOP_F),
        .multicast_cap = wire_field(payload, IB_SW_MCAST_FDB_CAP_F),
        .enforcement_cap = wire_field(payload, IB_SW_PARTITION_ENFORCE_CAP_F),
    };
}

bool smp_node_info_matches(const uint8_t *payload, const struct port *port)
{
    return wire_field64(payload, IB_NODE_GUID_F) == port->node->guid &&
           (port->node->type == NODE_SWITCH ||
            wire_field(payload, IB_NODE_LOCAL_PORT_F) == port->number);
}
