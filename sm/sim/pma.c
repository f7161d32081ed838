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

static int class_port_info(struct exchange *exchange, enum sim_counters counters)
{
    uint8_t *data = memset(exchange->data, 0, IB_PC_DATA_SZ);
    mad_set_field(data, 0, IB_CPI_BASEVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CAPMASK_F,
                  CAP_XMIT_WAIT | (counters == COUNTERS_BASIC ? 0 : CAP_EXTENDED_WIDTH));
    mad_set_field(data, 0, IB_CPI_CAPMASK2_F, counters == COUNTERS_SL64 ? CAP2_EXTENDED_ERRORS : 0);
    return exchange->set ? IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED : IB_MAD_STS_OK;
}

/* A bank's values now, after a Set has reset those in `selected`; clears the answer's counters. */
static const double *read_bank(struct exchange *exchange, enum bank bank, uint32_t selected)
{
    static const double zeros[TOTALS];
    double now = sim_catch_up(exchange->sim);
    memset(exchange->data + SELECT_BYTES, 0, IB_PC_DATA_SZ - SELECT_BYTES);
    exchange->applied = exchange->set;
    /* A gathered change is dated back, but must not count before a time at which we said 0. */
    if (!exchange->subject->meter && !exchange->sim->changed)
        return zeros;
    double *values = meter_at(exchange->subject, now)->value[bank];
    for (unsigned i = 0; exchange->set && i < TOTALS; i++)
        if (selected >> i & 1)
            values[i] = 0;
    return values;
}

static uint32_t counter_select(const struct exchange *exchange)
{
    return mad_get_field(exchange->data, 0, IB_PC_COUNTER_SELECT_F);
}

static int port_counters(struct exchange *exchange)
{
    uint32_t selected = counter_select(exchange) | exchange->data[COUNTER_SELECT2_BYTE] << 16;
    const double *values = read_bank(exchange, BANK_TOTALS, selected);
    for (unsigned i = 0; i < TOTALS; i++)
        mad_set_field(exchange->data, 0, total_fields[i].narrow,
                      reading(values[i], total_fields[i].bits));
    return IB_MAD_STS_OK;
}

static int extended_counters(struct exchange *exchange, bool with_errors)
{
    uint32_t selected = (counter_select(exchange) & 0xf) << TOTAL_XMIT_DATA;
    const double *values = read_bank(exchange, BANK_TOTALS_64, selected);
    uint8_t *data = exchange->data;
    for (unsigned i = 0; i < TOTALS; i++)
        if (with_errors || (i >= TOTAL_XMIT_DATA && i <= TOTAL_RCV_PACKETS))
            mad_set_field64(data, 0, total_fields[i].wide, reading(values[i], 64));
    mad_set_field64(data, 0, IB_PC_EXT_XMT_UPKTS_F, reading(values[TOTAL_XMIT_PACKETS], 64));
    mad_set_field64(data, 0, IB_PC_EXT_RCV_UPKTS_F, reading(values[TOTAL_RCV_PACKETS], 64));
    return IB_MAD_STS_OK;
}

static int lane_counters(struct exchange *exchange, const struct lane_attribute *lanes)
{
    const double *values = read_bank(exchange, lanes->bank, counter_select(exchange));
    for (unsigned lane = 0; lane < SL_COUNT; lane++) {
        uint64_t value = reading(values[lane], lanes->bits), wire = htobe64(value);
        if (lanes->first)
            mad_set_field(exchange->data, 0, lanes->first + lane, value);
        else
            memcpy(exchange->data + SL_64_HEADER_BYTES + lane * sizeof wire, &wire, sizeof wire);
    }
    return IB_MAD_STS_OK;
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
        return class_port_info(exchange, counters);
    unsigned number = mad_get_field(exchange->data, 0, IB_PC_PORT_SELECT_F);
    if (node->type == NODE_SWITCH ? number > node->port_count : number != exchange->entry->number)
        return IB_MAD_STS_INV_ATTR_VALUE;
    exchange->subject = &node->ports[number];

    const struct lane_attribute *lanes = find_lanes(exchange->attribute, counters);
    if (lanes)
        return lane_counters(exchange, lanes);
    if (exchange->attribute == IB_GSI_PORT_COUNTERS_EXT && counters != COUNTERS_BASIC)
        return extended_counters(exchange, counters == COUNTERS_SL64);
    if (exchange->attribute == IB_GSI_PORT_COUNTERS ||
        (counters == COUNTERS_ECHO && !exchange->set))
        return port_counters(exchange);
    return counters == COUNTERS_MUTE ? NO_ANSWER : IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
}

void sim_add_errors(struct sim *sim, struct sim_port *port, int field, unsigned count)
{
    lock_take(&sim->lock);
    for (unsigned i = 0; i < TOTALS; i++)
        if ((int)total_fields[i].narrow == field)
            meter_count_error(sim, port, i, count);
    lock_release(&sim->lock);
}
