/* SwitchInfo and the forwarding tables. */
#include "visit.h"

enum {
    PACKET_LIFE = 18, /* 4.096 us times 2 to this power: about a second */
    CAP_MULTICAST_TOP = 1 << 30,
    MFT_POSITION_SHIFT = 28,
};

static bool is_switch_agent(struct master *master, const struct port *port)
{
    (void)master;
    return port->node->type == NODE_SWITCH && port->number == 0;
}

void switch_forget(struct master *master, const struct node *node)
{
    struct managed_node *managed = managed_node(master, node);
    managed->surveyed = false;
    forwarding_resend(&managed->unicast);
    forwarding_resend(&managed->multicast);
    node_each_port (port, node) {
        struct managed_port *state = &managed->ports[port->number];
        state->configured = state->pkeys_programmed = state->qos_programmed = false;
    }
}

static bool survey_next(struct visit *visit, struct mad_request *request)
{
    const uint8_t *info = visit->scratch;
    const struct node *node = visit->port->node;
    if (visit->step == 0) {
        smp_get(request, visit->port, IB_ATTR_SWITCH_INFO, 0);
        return true;
    }
    bool settled = managed_node(visit->master, node)->surveyed &&
                   node->sw.linear_top == visit->master->top_lid &&
                   !wire_field(info, IB_SW_STATE_CHANGE_F);
    if (visit->step > 1 || settled)
        return false;
    /* Echoing PortStateChange clears it. */
    memcpy(request->payload, info, IB_SMP_DATA_SIZE);
    mad_set_field(request->payload, 0, IB_SW_LINEAR_FDB_TOP_F, visit->master->top_lid);
    mad_set_field(request->payload, 0, IB_SW_LIFE_TIME_F, PACKET_LIFE);
    if (visit->port->capabilities & CAP_MULTICAST_TOP)
        mad_set_field(request->payload, 0, IB_SW_MCAST_FDB_TOP_F,
                      FIRST_MLID + node->sw.multicast_cap - 1);
    smp_put(request, visit->port, IB_ATTR_SWITCH_INFO, 0);
    return true;
}

static bool survey_done(struct visit *visit, const uint8_t *payload)
{
    struct node *node = visit->port->node;
    struct managed_node *managed = managed_node(visit->master, node);
    smp_decode_switch_info(payload, node);
    memcpy(managed->info, payload, sizeof managed->info);
    if (visit->step > 0) {
        managed->linear_top = node->sw.linear_top;
        managed->surveyed = node->sw.linear_top == visit->master->top_lid;
        return managed->surveyed;
    }
    memcpy(visit->scratch, payload, IB_SMP_DATA_SIZE);
    if (managed->surveyed && node->sw.linear_top != managed->linear_top)
        switch_forget(visit->master, node);
    /* The change may be newer than the discovery, and once cleared nothing else tells of it. */
    if (wire_field(payload, IB_SW_STATE_CHANGE_F))
        for (unsigned number = 1; number <= node->port_count; number++)
            managed->ports[number].recheck = true;
    return true;
}

void switches_survey(struct master *master)
{
    static const struct visitor survey = {"SwitchInfo", IB_SMP_DATA_SIZE, survey_next, survey_done};
    visit_ports(master, is_switch_agent, &survey, NULL);
}

static bool poll_next(struct visit *visit, struct mad_request *request)
{
    smp_get(request, visit->port, IB_ATTR_SWITCH_INFO, 0);
    return visit->step == 0;
}

static bool poll_done(struct visit *visit, const uint8_t *payload)
{
    bool *changed = visit->context;
    *changed |= wire_field(payload, IB_SW_STATE_CHANGE_F) ||
                wire_field(payload, IB_SW_LINEAR_FDB_TOP_F) != visit->master->top_lid;
    return true;
}

bool switches_report_change(struct master *master)
{
    static const struct visitor poll = {"SwitchInfo", 0, poll_next, poll_done};
    bool changed = false;
    visit_ports(master, is_switch_agent, &poll, &changed);
    return changed;
}

struct block_cursor {
    struct forwarding *table;
    size_t block;
};

static bool blocks_next(struct visit *visit, struct mad_request *request)
{
    struct block_cursor *cursor = visit->scratch;
    struct managed_node *managed = managed_node(visit->master, visit->port->node);
    if (!cursor->table)
        cursor->table = &managed->unicast;
    cursor->block = forwarding_next_unsent(cursor->table, cursor->block);
    if (cursor->table == &managed->unicast && cursor->block == cursor->table->blocks)
        *cursor = (struct block_cursor){&managed->multicast,
                                        forwarding_next_unsent(&managed->multicast, 0)};
    if (cursor->block == cursor->table->blocks)
        return false;

    uint32_t block = cursor->block, masks = forwarding_masks(visit->port->node);
    memcpy(request->payload, cursor->table->bytes + cursor->block * BLOCK_BYTES, BLOCK_BYTES);
    if (cursor->table == &managed->unicast)
        smp_put(request, visit->port, IB_ATTR_LINEARFORWTBL, block);
    else
        smp_put(request, visit->port, IB_ATTR_MULTICASTFORWTBL,
                block % masks << MFT_POSITION_SHIFT | block / masks);
    return true;
}

static bool blocks_done(struct visit *visit, const uint8_t *payload)
{
    struct block_cursor *cursor = visit->scratch;
    size_t first = cursor->block * BLOCK_BYTES, length = BLOCK_BYTES;
    /* What a switch answers for LIDs past its top is its own affair. */
    if (cursor->table == &managed_node(visit->master, visit->port->node)->unicast &&
        first + length > visit->master->top_lid)
        length = visit->master->top_lid % BLOCK_BYTES + 1;
    bool kept = !memcmp(payload, cursor->table->bytes + first, length);
    cursor->table->unsent[cursor->block] = !kept;
    return kept;
}

void switches_write_tables(struct master *master)
{
    static const struct visitor blocks = {"forwarding table", sizeof(struct block_cursor),
                                          blocks_next, blocks_done};
    visit_ports(master, is_switch_agent, &blocks, NULL);
}
