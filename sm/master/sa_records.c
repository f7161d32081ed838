/* The records that describe ports: their node, PortInfo, GUIDs, tables and subnet manager.
 * Each starts with the LID of the end port that it belongs to. */
#include "peers.h"
#include "sa.h"

enum {
    HAS_LID = COMPONENT(0),
    HAS_M_KEY = COMPONENT(3),
    HAS_CAPABILITIES = COMPONENT(7),
    MATCH_CAPABILITY_BITS = 1U << 31, /* in the modifier: those asked for must be set */
    NODE_INFO_OFFSET = 4,
    NODE_DESCRIPTION_OFFSET = 44,
};

struct port_info_record {
    __be16 lid;
    uint8_t port, options;
    uint8_t info[IB_SMP_DATA_SIZE], padding[4];
};

struct sl2vl_record {
    __be16 lid;
    uint8_t input, output, reserved[4];
    uint8_t row[SL_COUNT / 2];
};

struct vlarb_record {
    __be16 lid;
    uint8_t output, block, reserved[4];
    uint8_t entries[IB_SMP_DATA_SIZE];
};

struct pkey_record {
    __be16 lid, block;
    uint8_t port, reserved[3];
    __be16 keys[KEYS_PER_BLOCK];
};

struct guid_info_record {
    __be16 lid;
    uint8_t block, reserved[5];
    __be64 guids[8];
};

struct sm_info_record {
    __be16 lid, reserved;
    uint8_t info[28];
};

static bool offer_agent(struct sa_call *call, const struct port *agent, record_source *source)
{
    if (!port_is_end(agent) || !pkeys_shared(call->master, call->requester, agent))
        return true;
    if (agent->node->type != NODE_SWITCH)
        return source(call, agent);
    node_each_port (port, agent->node)
        if (!source(call, port))
            return false;
    return true;
}

void sa_offer_ports(struct sa_call *call, record_source *source)
{
    const struct fabric *fabric = call->master->fabric;
    if (call->mask & HAS_LID) {
        const struct port *agent =
            fabric_port_by_lid(fabric, wire_field(call->wanted, IB_SA_NR_LID_F));
        if (agent)
            offer_agent(call, agent, source);
        return;
    }
    fabric_each_port (port, fabric)
        if (!offer_agent(call, port, source))
            return;
}

bool sa_offer(struct sa_call *call, uint64_t mask, const uint16_t *widths, const void *record)
{
    return !sa_matches(call, mask, widths, record) || sa_add(call, record);
}

bool sa_node_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512, 0};
    const struct node *node = port->node;
    uint8_t record[UMAD_LEN_SA_DATA] = {0}, *info = record + NODE_INFO_OFFSET;
    if (port != port_agent(port))
        return true;
    mad_set_field(record, 0, IB_SA_NR_LID_F, port->lid);
    mad_set_field(info, 0, IB_NODE_BASE_VERS_F, 1);
    mad_set_field(info, 0, IB_NODE_CLASS_VERS_F, 1);
    mad_set_field(info, 0, IB_NODE_TYPE_F, node->type);
    mad_set_field(info, 0, IB_NODE_NPORTS_F, node->port_count);
    mad_set_field64(info, 0, IB_NODE_SYSTEM_GUID_F, node->system_guid);
    mad_set_field64(info, 0, IB_NODE_GUID_F, node->guid);
    mad_set_field64(info, 0, IB_NODE_PORT_GUID_F, port->guid);
    mad_set_field(info, 0, IB_NODE_PARTITION_CAP_F, node->partition_cap);
    mad_set_field(info, 0, IB_NODE_DEVID_F, node->device_id);
    mad_set_field(info, 0, IB_NODE_REVISION_F, node->revision);
    mad_set_field(info, 0, IB_NODE_LOCAL_PORT_F, port->number);
    mad_set_field(info, 0, IB_NODE_VENDORID_F, node->vendor_id);
    memcpy(record + NODE_DESCRIPTION_OFFSET, node->description, strlen(node->description));
    return sa_offer(call, call->mask, widths, record);
}

bool sa_port_info_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8,  8,  8, 8, 4,
                                      4,  4, 4, 2,  3,  3,  4,  4,  4,  4,  4,  4,  8, 8, 8,
                                      4,  4, 3, 5,  4,  1,  1,  1,  1,  16, 16, 16, 8, 0};
    struct port_info_record record = {.lid = htobe16(port->lid), .port = port->number};
    memcpy(record.info, managed_port(call->master, port)->info, sizeof record.info);
    if (!wire_field(record.info, IB_PORT_STATE_F) && port->number)
        return true;
    /* What may have changed since the sweep read it. The key is never given out. */
    mad_set_field(record.info, 0, IB_PORT_CAPMASK_F,
                  port == port_agent(port) ? port->capabilities : 0);
    mad_set_field(record.info, 0, IB_PORT_STATE_F, port->state);
    mad_set_field(record.info, 0, IB_PORT_PHYS_STATE_F, port->physical_state);
    if (port->live.limit != LIMIT_UNKNOWN)
        mad_set_field(record.info, 0, IB_PORT_VL_HIGH_LIMIT_F, port->live.limit);
    mad_set_field64(record.info, 0, IB_PORT_MKEY_F, 0);

    uint64_t mask = call->mask & ~(uint64_t)HAS_M_KEY;
    if (mask & HAS_CAPABILITIES && call->modifier & MATCH_CAPABILITY_BITS) {
        const uint8_t *wanted = call->wanted + offsetof(struct port_info_record, info);
        if (wire_field(wanted, IB_PORT_CAPMASK_F) & ~wire_field(record.info, IB_PORT_CAPMASK_F))
            return true;
        mask &= ~(uint64_t)HAS_CAPABILITIES;
    }
    return sa_offer(call, mask, widths, &record);
}

/* A table that was neither read nor written has no record. */
bool sa_sl2vl_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 8, 8, 32, 64, 0};
    const struct port_tables *written = &managed_port(call->master, port)->sent_rows;
    const struct sl2vl *encoded = NULL;
    struct sl2vl_record record = {.lid = htobe16(port->lid), .output = port->number};
    for (unsigned input = 0; port_carries_traffic(port) && input < port_input_count(port);
         input++) {
        const struct sl2vl *row = tables_row(&port->live, input);
        if (!row && !(row = tables_row(written, input)))
            continue;
        if (row != encoded) {
            struct mad_request set = {0};
            smp_set_sl2vl(&set, port, input, encoded = row);
            memcpy(record.row, set.payload, sizeof record.row);
        }
        record.input = input;
        if (!sa_offer(call, call->mask, widths, &record))
            return false;
    }
    return true;
}

static bool offer_table(struct sa_call *call, const struct port *port, enum table_kind kind,
                        const struct vlarb *table)
{
    static const uint16_t widths[] = {16, 8, 8, 32, 512, 0};
    for (unsigned block = 0; table && block < smp_vlarb_blocks(port, kind); block++) {
        struct mad_request set = {0};
        smp_set_vlarb(&set, port, kind, block, table);
        struct vlarb_record record = {htobe16(port->lid), port->number, set.modifier >> 16};
        memcpy(record.entries, set.payload, sizeof record.entries);
        if (!sa_offer(call, call->mask, widths, &record))
            return false;
    }
    return true;
}

bool sa_vlarb_records(struct sa_call *call, const struct port *port)
{
    return offer_table(call, port, TABLE_LOW, port->live.low) &&
           offer_table(call, port, TABLE_HIGH, port->live.high);
}

static bool offer_pkeys(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 16, 8, 24, 512, 0};
    const struct managed_port *managed = managed_port(call->master, port);
    size_t slots = managed->pkeys_programmed ? pkeys_capacity(port) : 0;
    for (size_t first = 0; first < slots; first += KEYS_PER_BLOCK) {
        struct pkey_record record = {htobe16(port->lid), htobe16(first / KEYS_PER_BLOCK),
                                     port->number};
        for (size_t i = 0; i < KEYS_PER_BLOCK && first + i < managed->pkey_slots.count; i++)
            record.keys[i] = htobe16(managed->pkey_slots.at[first + i]);
        if (!sa_offer(call, call->mask, widths, &record))
            return false;
    }
    return true;
}

/* They name partitions that the requester is not in. */
void sa_find_pkey_tables(struct sa_call *call)
{
    if (call->trusted)
        sa_offer_ports(call, offer_pkeys);
    else
        call->status = UMAD_SA_STATUS_REQ_INVALID;
}

/* The SA knows no alias GUIDs. */
bool sa_guid_info_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64, 0};
    struct guid_info_record record = {htobe16(port->lid), .guids = {htobe64(port->guid)}};
    return port != port_agent(port) || sa_offer(call, call->mask, widths, &record);
}

/* Of the others, as they last answered. No key is given out. */
bool sa_sm_info_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 16, 64, 64, 32, 4, 4, 0};
    struct sm_info_record record = {htobe16(port->lid)};
    if (port == master_port(call->master)) {
        peers_describe_self(call->master->peers, record.info);
        return sa_offer(call, call->mask, widths, &record);
    }
    vec_each (other, &call->master->session->managers) {
        if (other->port != port)
            continue;
        mad_set_field64(record.info, 0, IB_SMINFO_GUID_F, port->guid);
        mad_set_field(record.info, 0, IB_SMINFO_ACT_F, other->activity);
        mad_set_field(record.info, 0, IB_SMINFO_PRIO_F, other->priority);
        mad_set_field(record.info, 0, IB_SMINFO_STATE_F, other->state);
        return sa_offer(call, call->mask, widths, &record);
    }
    return true;
}
