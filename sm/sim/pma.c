/* The performance-management agent of a simulated node. */
#include "meter.h"
#include "packets.h"

#include <endian.h>
#include <math.h>

enum {
    XMIT_DATA_SL_64 = 0x38,
    RCV_DATA_SL_64 = 0x39,
    SL_64_HEADER_BYTES = 8,
    SELECT_BYTES = 4,
    COUNTER_SELECT2_BYTE = 18,
    ALL_PORTS = 255,
    COUNTER_WIDTH_32 = 4,

    CAP_ALL_PORT_SELECT = 1 << 8,
    CAP_EXTENDED_WIDTH = 1 << 9,
    CAP_XMIT_WAIT = 1 << 12,
    CAP2_EXTENDED_ERRORS = 1 << 1,
};

static const struct total_field {
    enum MAD_FIELDS narrow, wide;
    uint8_t bits;
} total_fields[TOTALS] = {
    {IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F, 16},
    {IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F, 8},
    {IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F, 8},
    {IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F, 16},
    {IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F, 16},
    {IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F, 16},
    {IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F, 16},
    {IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F, 8},
    {IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F, 8},
    {IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F, 4},
    {IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F, 4},
    {IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F, 16},
    {IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F, 32},
    {IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F, 32},
    {IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F, 32},
    {IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F, 32},
    {IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F, 32},
};

static const struct lane_attribute {
    uint16_t attribute;
    enum bank bank;
    enum MAD_FIELDS first; /* libibmad has none for the 64-bit ones */
    uint8_t bits;
} lane_attributes[] = {
    {XMIT_DATA_SL_64, BANK_XMIT_SL_64, IB_NO_FIELD, 64},
    {RCV_DATA_SL_64, BANK_RCV_SL_64, IB_NO_FIELD, 64},
    {IB_GSI_PORT_XMIT_DATA_SL, BANK_XMIT_SL, IB_PC_XMT_DATA_SL0_F, 32},
    {IB_GSI_PORT_RCV_DATA_SL, BANK_RCV_SL, IB_PC_RCV_DATA_SL0_F, 32},
    {IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, BANK_VL_WAIT, IB_PC_PORT_VL_XMIT_WAIT0_F, 16},
    {IB_GSI_PORT_PORT_VL_OP_PACKETS, BANK_VL_PACKETS, IB_PC_PORT_VL_OP_PACKETS0_F, 16},
    {IB_GSI_PORT_PORT_VL_OP_DATA, BANK_VL_DATA, IB_PC_PORT_VL_OP_DATA0_F, 32},
};

/* Counters stick at their maximum. */
static uint64_t reading(double value, unsigned bits)
{
    return value >= ldexp(1, (int)bits) ? UINT64_MAX >> (64 - bits) : (uint64_t)value;
}

static bool sums_all_ports(const struct sim_node *node)
{
    return node->type == NODE_SWITCH && !node->device.no_all_ports &&
           node->device.counters != COUNTERS_MUTE;
}

static int class_port_info(struct exchange *exchange, const struct sim_node *node)
{
    enum sim_counters counters = node->device.counters;
    uint8_t *data = memset(exchange->data, 0, IB_PC_DATA_SZ);
    mad_set_field(data, 0, IB_CPI_BASEVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CAPMASK_F,
                  CAP_XMIT_WAIT | (sums_all_ports(node) ? CAP_ALL_PORT_SELECT : 0) |
                      (counters == COUNTERS_BASIC ? 0 : CAP_EXTENDED_WIDTH));
    mad_set_field(data, 0, IB_CPI_CAPMASK2_F, counters == COUNTERS_SL64 ? CAP2_EXTENDED_ERRORS : 0);
    return exchange->set ? IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED : IB_MAD_STS_OK;
}

static unsigned port_select(const struct exchange *exchange)
{
    return mad_get_field(exchange->data, 0, IB_PC_PORT_SELECT_F);
}

struct bank_values {
    double of[TOTALS];
};

/* A bank's values now, summed over the selected ports, after a Set has reset the counters in
 * `selected`. Clears the answer's counters. */
static struct bank_values read_bank(struct exchange *exchange, enum bank bank, uint32_t selected)
{
    struct bank_values sum = {0};
    double now = sim_catch_up(exchange->sim);
    struct sim_port *first = exchange->subject, *last = first;
    if (port_select(exchange) == ALL_PORTS)
        last += first->node->port_count;
    memset(exchange->data + SELECT_BYTES, 0, IB_PC_DATA_SZ - SELECT_BYTES);
    exchange->applied = exchange->set;
    for (struct sim_port *port = first; port <= last; port++) {
        /* A gathered change is dated back, but must not count before a time at which we said 0. */
        if (!port->meter && !exchange->sim->changed)
            continue;
        double *values = meter_at(port, now)->value[bank];
        for (unsigned i = 0; i < TOTALS; i++) {
            if (exchange->set && selected >> i & 1)
                values[i] = 0;
            sum.of[i] += floor(values[i]);
        }
    }
    return sum;
}

static uint32_t counter_select(const struct exchange *exchange)
{
    return mad_get_field(exchange->data, 0, IB_PC_COUNTER_SELECT_F);
}

static int port_counters(struct exchange *exchange)
{
    uint32_t selected = counter_select(exchange) | exchange->data[COUNTER_SELECT2_BYTE] << 16;
    struct bank_values values = read_bank(exchange, BANK_TOTALS, selected);
    for (unsigned i = 0; i < TOTALS; i++)
        mad_set_field(exchange->data, 0, total_fields[i].narrow,
                      reading(values.of[i], total_fields[i].bits));
    return IB_MAD_STS_OK;
}

static int extended_counters(struct exchange *exchange, bool with_errors)
{
    uint32_t selected = (counter_select(exchange) & 0xf) << TOTAL_XMIT_DATA;
    struct bank_values values = read_bank(exchange, BANK_TOTALS_64, selected);
    uint8_t *data = exchange->data;
    for (unsigned i = 0; i < TOTALS; i++)
        if (with_errors || (i >= TOTAL_XMIT_DATA && i <= TOTAL_RCV_PACKETS))
            mad_set_field64(data, 0, total_fields[i].wide, reading(values.of[i], 64));
    mad_set_field64(data, 0, IB_PC_EXT_XMT_UPKTS_F, reading(values.of[TOTAL_XMIT_PACKETS], 64));
    mad_set_field64(data, 0, IB_PC_EXT_RCV_UPKTS_F, reading(values.of[TOTAL_RCV_PACKETS], 64));
    return IB_MAD_STS_OK;
}

static int lane_counters(struct exchange *exchange, const struct lane_attribute *lanes)
{
    struct bank_values values = read_bank(exchange, lanes->bank, counter_select(exchange));
    for (unsigned lane = 0; lane < SL_COUNT; lane++) {
        uint64_t value = reading(values.of[lane], lanes->bits), wire = htobe64(value);
        if (lanes->first)
            mad_set_field(exchange->data, 0, lanes->first + lane, value);
        else
            memcpy(exchange->data + SL_64_HEADER_BYTES + lane * sizeof wire, &wire, sizeof wire);
    }
    return IB_MAD_STS_OK;
}

static int discard_details(struct exchange *exchange)
{
    struct bank_values values = read_bank(exchange, BANK_DISCARD_CAUSES, counter_select(exchange));
    for (unsigned cause = 0; cause < DISCARD_CAUSES; cause++)
        mad_set_field(exchange->data, 0, IB_PC_XMT_INACT_DISC_F + cause,
                      reading(values.of[cause], 16));
    return IB_MAD_STS_OK;
}

/* It tells the tick, and takes no samples. */
static int samples_control(struct exchange *exchange)
{
    const struct sim_port *port = exchange->subject;
    if (exchange->set || port->node->device.no_samples_control)
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    uint8_t *data = memset(exchange->data, 0, IB_PC_DATA_SZ);
    mad_set_field(data, 0, IB_PSC_PORT_SELECT_F, port->number);
    mad_set_field(data, 0, IB_PSC_TICK_F, meter_tick(port->node));
    mad_set_field(data, 0, IB_PSC_COUNTER_WIDTH_F, COUNTER_WIDTH_32);
    return IB_MAD_STS_OK;
}

/* NULL if there is no such port. Port 0 stands for all of a switch's. */
static struct sim_port *selected_port(const struct exchange *exchange)
{
    struct sim_node *node = exchange->entry->node;
    unsigned number = port_select(exchange);
    bool is_total = exchange->attribute == IB_GSI_PORT_COUNTERS ||
                    exchange->attribute == IB_GSI_PORT_COUNTERS_EXT;
    if (number == ALL_PORTS && is_total && sums_all_ports(node))
        return node->ports;
    if (node->type == NODE_SWITCH ? number > node->port_count : number != exchange->entry->number)
        return NULL;
    return &node->ports[number];
}

static const struct lane_attribute *find_lanes(unsigned attribute, enum sim_counters counters)
{
    unsigned widest = counters == COUNTERS_SL64 ? 64 : counters == COUNTERS_SL32 ? 32 : 0;
    for (size_t i = 0; i < COUNT_OF(lane_attributes); i++)
        if (lane_attributes[i].attribute == attribute && lane_attributes[i].bits <= widest)
            return &lane_attributes[i];
    return NULL;
}

int pma_answer(struct exchange *exchange)
{
    struct sim_node *node = exchange->entry->node;
    enum sim_counters counters = node->device.counters;
    if (exchange->attribute == CLASS_PORT_INFO)
        return class_port_info(exchange, node);
    exchange->subject = selected_port(exchange);
    if (!exchange->subject)
        return IB_MAD_STS_INV_ATTR_VALUE;

    const struct lane_attribute *lanes = find_lanes(exchange->attribute, counters);
    if (lanes)
        return lane_counters(exchange, lanes);
    if (exchange->attribute == IB_GSI_PORT_XMIT_DISCARD_DETAILS && counters <= COUNTERS_SL32)
        return discard_details(exchange);
    if (exchange->attribute == IB_GSI_PORT_SAMPLES_CONTROL && counters <= COUNTERS_TOTALS)
        return samples_control(exchange);
    if (exchange->attribute == IB_GSI_PORT_COUNTERS_EXT && counters != COUNTERS_BASIC)
        return extended_counters(exchange, counters == COUNTERS_SL64);
    if (exchange->attribute == IB_GSI_PORT_COUNTERS ||
        (counters == COUNTERS_ECHO && !exchange->set))
        return port_counters(exchange);
    return counters == COUNTERS_MUTE ? NO_ANSWER : IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
}

void sim_add_errors(struct sim *sim, struct sim_port *port, int field, unsigned count)
{
    int cause = field - IB_PC_XMT_INACT_DISC_F;
    lock_take(&sim->lock);
    if (cause >= 0 && cause < DISCARD_CAUSES) {
        meter_count_error(sim, port, TOTAL_DISCARDS, count);
        port->meter->value[BANK_DISCARD_CAUSES][cause] += count;
    }
    for (unsigned i = 0; i < TOTALS; i++)
        if ((int)total_fields[i].narrow == field)
            meter_count_error(sim, port, i, count);
    lock_release(&sim->lock);
}
