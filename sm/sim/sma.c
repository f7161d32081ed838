/* The subnet-management agent of a simulated node. */
#include "packets.h"
#include "sm/session.h"

enum {
    BAD_VALUE = IB_MAD_STS_INV_ATTR_VALUE,
    UNSUPPORTED = IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED,
    BLOCK_BYTES = IB_SMP_DATA_SIZE,
    BLOCK_WORDS = BLOCK_BYTES / 2,
    ALL_OUTPUTS = 1 << 16,
    ALL_INPUTS = 1 << 17,
    SM_HANDOVER = 1,
    KEY_LEVEL_REFUSES_GETS = 2,
};

bool sma_admits(struct sim *sim, struct sim_port *agent, uint64_t m_key, bool set)
{
    if (!agent->m_key || m_key == agent->m_key)
        return true;
    if (!set && agent->key_level < KEY_LEVEL_REFUSES_GETS)
        return true;
    unsigned violations = mad_get_field(agent->info, 0, IB_PORT_MKEY_VIOL_F);
    mad_set_field(agent->info, 0, IB_PORT_MKEY_VIOL_F, violations + (violations < UINT16_MAX));
    sim->counts.m_key_violations++;
    return false;
}

static int node_description(struct exchange *exchange)
{
    memcpy(exchange->data, exchange->entry->node->description, BLOCK_BYTES);
    return IB_MAD_STS_OK;
}

static int node_info(struct exchange *exchange)
{
    const struct sim_node *node = exchange->entry->node;
    uint8_t *data = memset(exchange->data, 0, BLOCK_BYTES);
    mad_set_field(data, 0, IB_NODE_BASE_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_TYPE_F, node->type);
    mad_set_field(data, 0, IB_NODE_NPORTS_F, node->port_count);
    mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, node->system_guid);
    mad_set_field64(data, 0, IB_NODE_GUID_F, node->guid);
    mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, sim_agent(exchange->entry)->guid);
    mad_set_field(data, 0, IB_NODE_PARTITION_CAP_F, SIM_PKEYS);
    mad_set_field(data, 0, IB_NODE_DEVID_F, node->device_id);
    mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, exchange->entry->number);
    mad_set_field(data, 0, IB_NODE_VENDORID_F, node->vendor_id);
    return IB_MAD_STS_OK;
}

static int guid_info(struct exchange *exchange)
{
    memset(exchange->data, 0, BLOCK_BYTES);
    mad_set_field64(exchange->data, 0, IB_GUID_GUID0_F, sim_agent(exchange->entry)->guid);
    return exchange->modifier ? BAD_VALUE : IB_MAD_STS_OK;
}

void sma_switch_info(const struct sim_node *node, uint8_t *data)
{
    memcpy(data, node->switch_info, sizeof node->switch_info);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_CAP_F, FABRIC_MAX_LID + 1);
    mad_set_field(data, 0, IB_SW_MCAST_FDB_CAP_F, SIM_MULTICAST_CAP);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, node->linear_top);
    mad_set_field(data, 0, IB_SW_OPT_SLTOVL_MAPPING_F, node->device.optimized_sl2vl);
    mad_set_field(data, 0, IB_SW_PARTITION_ENFORCE_CAP_F, SIM_ENFORCED_PKEYS);
    mad_set_field(data, 0, IB_SW_PARTITION_ENF_INB_F, 1);
    mad_set_field(data, 0, IB_SW_PARTITION_ENF_OUTB_F, 1);
    mad_set_field(data, 0, IB_SW_ENHANCED_PORT0_F, node->device.enhanced_port0);
}

static int switch_info(struct exchange *exchange)
{
    static const enum MAD_FIELDS stored[] = {IB_SW_DEF_PORT_F, IB_SW_DEF_MCAST_PRIM_F,
                                             IB_SW_DEF_MCAST_NOT_PRIM_F, IB_SW_LIFE_TIME_F,
                                             IB_SW_MCAST_FDB_TOP_F};
    struct sim_node *node = exchange->entry->node;
    uint8_t *data = exchange->data;
    if (exchange->set) {
        unsigned top = mad_get_field(data, 0, IB_SW_LINEAR_FDB_TOP_F);
        if (top > FABRIC_MAX_LID)
            return BAD_VALUE;
        node->linear_top = top;
        for (size_t i = 0; i < COUNT_OF(stored); i++)
            mad_set_field(node->switch_info, 0, stored[i], mad_get_field(data, 0, stored[i]));
        /* Writing a one clears it. */
        if (mad_get_field(data, 0, IB_SW_STATE_CHANGE_F))
            mad_set_field(node->switch_info, 0, IB_SW_STATE_CHANGE_F, 0);
    }
    sma_switch_info(node, data);
    return IB_MAD_STS_OK;
}

/* The port that a modifier names on a switch, or NULL; an adapter goes by the port of entry. */
static struct sim_port *choose_port(struct exchange *exchange, unsigned number)
{
    struct sim_node *node = exchange->entry->node;
    if (node->type == NODE_SWITCH && number > node->port_count)
        return NULL;
    exchange->subject = node->type == NODE_SWITCH ? &node->ports[number] : exchange->entry;
    return exchange->subject;
}

static int transfer_block(struct exchange *exchange, void *block)
{
    if (exchange->set)
        memcpy(block, exchange->data, BLOCK_BYTES);
    else
        memcpy(exchange->data, block, BLOCK_BYTES);
    return IB_MAD_STS_OK;
}

static int pkey_table(struct exchange *exchange)
{
    struct sim_port *port = choose_port(exchange, exchange->modifier >> 16);
    size_t first = (size_t)(exchange->modifier & 0xffff) * BLOCK_WORDS;
    if (!port || first >= sim_pkey_count(port))
        return BAD_VALUE;
    return transfer_block(exchange, sim_pkeys(port) + first);
}

static int linear_table(struct exchange *exchange)
{
    if (exchange->modifier > FABRIC_MAX_LID / BLOCK_BYTES)
        return BAD_VALUE;
    unsigned first = exchange->modifier * BLOCK_BYTES;
    return transfer_block(exchange, sim_route_entry(exchange->entry->node, first));
}

static int multicast_table(struct exchange *exchange)
{
    struct sim_node *node = exchange->entry->node;
    uint32_t position = exchange->modifier >> 28, number = exchange->modifier & 0xfffffff;
    if (position > node->port_count / 16U || number >= SIM_MULTICAST_CAP / BLOCK_WORDS)
        return BAD_VALUE;
    void *block = map_get(&node->multicast, exchange->modifier);
    if (!block) {
        block = xcalloc(1, BLOCK_BYTES);
        map_put(&node->multicast, exchange->modifier, block);
    }
    return transfer_block(exchange, block);
}

static void write_row(const struct exchange *exchange, struct sim_port *port, unsigned input)
{
    struct sl2vl row = sim_row(port, input);
    for (unsigned sl = 0; sl < (exchange->only_half ? SL_COUNT / 2 : SL_COUNT); sl++)
        row.vl[sl] = exchange->data[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
    sim_set_row(port, input, &row);
}

static void write_rows(const struct exchange *exchange, struct sim_port *port, unsigned input,
                       unsigned wildcards)
{
    if (!(wildcards & ALL_INPUTS))
        write_row(exchange, port, input);
    for (unsigned each = 0; wildcards & ALL_INPUTS && each <= port->node->port_count; each++)
        write_row(exchange, port, each);
}

static int sl2vl_table(struct exchange *exchange)
{
    struct sim_node *node = exchange->entry->node;
    uint32_t modifier = node->type == NODE_SWITCH ? exchange->modifier : 0;
    unsigned input = modifier >> 8 & 0xff, wildcards = modifier & (ALL_INPUTS | ALL_OUTPUTS);
    struct sim_port *port = choose_port(exchange, modifier & 0xff);
    if (node->type != NODE_SWITCH && node->device.no_sl_mapping)
        return UNSUPPORTED;
    if (!port || input > node->port_count || (wildcards && !node->device.optimized_sl2vl))
        return BAD_VALUE;
    if (!port->number && !(wildcards & ALL_OUTPUTS) && !node->device.enhanced_port0)
        return BAD_VALUE;

    if (exchange->set && wildcards & ALL_OUTPUTS)
        for (unsigned out = !node->device.enhanced_port0; out <= node->port_count; out++)
            write_rows(exchange, &node->ports[out], input, wildcards);
    else if (exchange->set)
        write_rows(exchange, port, input, wildcards);
    if (exchange->set && (exchange->only_half || wildcards))
        return IB_MAD_STS_OK;

    struct sl2vl row = sim_row(port, input);
    memset(exchange->data, 0, BLOCK_BYTES);
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        exchange->data[sl / 2] |= row.vl[sl] << (sl % 2 ? 0 : 4);
    return IB_MAD_STS_OK;
}

static int vlarb_table(struct exchange *exchange)
{
    struct sim_port *port = choose_port(exchange, exchange->modifier & 0xffff);
    unsigned block = (exchange->modifier >> 16) - 1;
    if (exchange->entry->node->device.vls == 1)
        return UNSUPPORTED;
    if (!port || block > 3 || (!port->number && !port->node->device.enhanced_port0))
        return BAD_VALUE;
    struct vlarb *table = block < 2 ? &port->arbitration.low : &port->arbitration.high;
    unsigned first = block % 2 * VLARB_BLOCK_ENTRIES;
    if (first >= table->count)
        return BAD_VALUE;
    size_t count =
        table->count - first < VLARB_BLOCK_ENTRIES ? table->count - first : VLARB_BLOCK_ENTRIES;
    uint8_t *data = exchange->data;
    for (size_t i = 0; exchange->set && i < (exchange->only_half ? count / 2 : count); i++)
        table->entry[first + i] = (struct vlarb_entry){data[2 * i] & 0xf, data[2 * i + 1]};
    if (!exchange->only_half) {
        memset(data, 0, BLOCK_BYTES);
        memcpy(data, &table->entry[first], count * sizeof *table->entry);
    }
    return IB_MAD_STS_OK;
}

static int sm_info(struct exchange *exchange)
{
    struct sim_port *agent = sim_agent(exchange->entry);
    if (!agent->other_sm.present)
        return UNSUPPORTED;
    if (exchange->set) {
        agent->other_sm.control = exchange->modifier;
        if (exchange->modifier == SM_HANDOVER)
            agent->other_sm.state = MANAGER_MASTER;
    }
    uint8_t *data = memset(exchange->data, 0, BLOCK_BYTES);
    mad_set_field64(data, 0, IB_SMINFO_GUID_F, agent->guid);
    mad_set_field(data, 0, IB_SMINFO_ACT_F, ++agent->other_sm.activity);
    mad_set_field(data, 0, IB_SMINFO_PRIO_F, agent->other_sm.priority);
    mad_set_field(data, 0, IB_SMINFO_STATE_F, agent->other_sm.state);
    return IB_MAD_STS_OK;
}

static int vendor_port_info(struct exchange *exchange)
{
    const struct sim_port *port = choose_port(exchange, exchange->modifier);
    if (!port)
        return BAD_VALUE;
    uint8_t *data = memset(exchange->data, 0, BLOCK_BYTES);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, port->fdr10);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, port->fdr10);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, port->rate.speed == SPEED_FDR10);
    return IB_MAD_STS_OK;
}

static const struct handler {
    uint16_t attribute;
    int (*answer)(struct exchange *exchange);
    bool settable, switch_only;
} handlers[] = {
    {IB_ATTR_SLVL_TABLE, sl2vl_table, .settable = true},
    {IB_ATTR_VL_ARBITRATION, vlarb_table, .settable = true},
    {IB_ATTR_LINEARFORWTBL, linear_table, .settable = true, .switch_only = true},
    {IB_ATTR_MULTICASTFORWTBL, multicast_table, .settable = true, .switch_only = true},
    {IB_ATTR_SWITCH_INFO, switch_info, .settable = true, .switch_only = true},
    {IB_ATTR_PKEY_TBL, pkey_table, .settable = true},
    {IB_ATTR_SMINFO, sm_info, .settable = true},
    {IB_ATTR_NODE_INFO, node_info},
    {IB_ATTR_NODE_DESC, node_description},
    {IB_ATTR_GUID_INFO, guid_info},
    {IB_ATTR_MLNX_EXT_PORT_INFO, vendor_port_info},
};

static int dispatch(const struct handler *handler, struct exchange *exchange)
{
    if (exchange->set && !handler->settable)
        return UNSUPPORTED;
    if (handler->switch_only && exchange->entry->node->type != NODE_SWITCH)
        return UNSUPPORTED;
    if (exchange->set)
        sim_expect_change(exchange->sim);
    int status = handler->answer(exchange);
    exchange->applied = exchange->set && status == IB_MAD_STS_OK;
    return status;
}

int sma_answer(struct exchange *exchange)
{
    if (exchange->attribute == IB_ATTR_PORT_INFO)
        return sma_answer_port_info(exchange);
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (handlers[i].attribute == exchange->attribute)
            return dispatch(&handlers[i], exchange);
    return UNSUPPORTED;
}
