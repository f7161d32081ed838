#include "sm/monitor/reading.h"

#include "sm/mad/wire.h"

/* libibmad has no names for these. */
enum {
    PORT_XMIT_DATA_SL_EXT = 0x38,
    PORT_RCV_DATA_SL_EXT = 0x39,
};

/* ClassPortInfo's CapabilityMask and CapabilityMask2. */
enum {
    CAN_ALL_PORTS = 1 << 8,
    CAN_EXTENDED = 1 << 9 | 1 << 10,
    CAN_WAIT = 1 << 12,
    CAN2_EXTENDED_ERRORS = 1 << 1,
};

enum {
    DEVICE_QUANTUM = 0xd2f0,
    DEVICE_QUANTUM_2 = 0xd2f2,
    DEVICE_QUANTUM_3 = 0xd2f4,
    QUANTUM_TICK_BITS = 64,
};

enum {
    ALL_PORTS = 0xff,
    ALL_LANES = 0xffff,
    COUNTERS_BYTES = 44 /* PortCounters ends with PortXmitWait */
};

static const struct {
    uint16_t id;
    enum lane_set set;
    uint8_t bits;
    enum MAD_FIELDS first;
} attributes[ATTRIBUTES] = {
    [ATTRIBUTE_SWITCH_SUM] = {IB_GSI_PORT_COUNTERS},
    [ATTRIBUTE_COUNTERS] = {IB_GSI_PORT_COUNTERS},
    [ATTRIBUTE_CLASS_INFO] = {CLASS_PORT_INFO},
    [ATTRIBUTE_EXTENDED] = {IB_GSI_PORT_COUNTERS_EXT},
    [ATTRIBUTE_TRANSMIT_SL64] = {PORT_XMIT_DATA_SL_EXT, LANES_TRANSMIT, 64},
    [ATTRIBUTE_TRANSMIT_SL32] = {IB_GSI_PORT_XMIT_DATA_SL, LANES_TRANSMIT, 32,
                                 IB_PC_XMT_DATA_SL0_F},
    [ATTRIBUTE_RECEIVE_SL64] = {PORT_RCV_DATA_SL_EXT, LANES_RECEIVE, 64},
    [ATTRIBUTE_RECEIVE_SL32] = {IB_GSI_PORT_RCV_DATA_SL, LANES_RECEIVE, 32, IB_PC_RCV_DATA_SL0_F},
    [ATTRIBUTE_VL_WAIT] = {IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, LANES_WAIT, 16,
                           IB_PC_PORT_VL_XMIT_WAIT0_F},
    [ATTRIBUTE_OPCODE_DATA] = {IB_GSI_PORT_PORT_VL_OP_DATA, LANES_OPCODE_DATA, 32,
                               IB_PC_PORT_VL_OP_DATA0_F},
    [ATTRIBUTE_OPCODE_PACKETS] = {IB_GSI_PORT_PORT_VL_OP_PACKETS, LANES_OPCODE_PACKETS, 16,
                                  IB_PC_PORT_VL_OP_PACKETS0_F},
    [ATTRIBUTE_SAMPLES_CONTROL] = {IB_GSI_PORT_SAMPLES_CONTROL},
    [ATTRIBUTE_DISCARD_DETAILS] = {IB_GSI_PORT_XMIT_DISCARD_DETAILS},
};

static const struct {
    enum MAD_FIELDS narrow, wide;
    uint8_t bits;
} counters[PORT_COUNTERS] = {
    [COUNTER_TRANSMIT_DATA] = {IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F, 32},
    [COUNTER_RECEIVE_DATA] = {IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F, 32},
    [COUNTER_TRANSMIT_PACKETS] = {IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F, 32},
    [COUNTER_RECEIVE_PACKETS] = {IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F, 32},
    [COUNTER_WAIT] = {IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F, 32},
    [COUNTER_DISCARDS] = {IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F, 16},
    [COUNTER_SYMBOL_ERRORS] = {IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F, 16},
    [COUNTER_LINK_RECOVERIES] = {IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F, 8},
    [COUNTER_LINK_DOWNS] = {IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F, 8},
    [COUNTER_RECEIVE_ERRORS] = {IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F, 16},
    [COUNTER_REMOTE_PHYSICAL_ERRORS] = {IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F, 16},
    [COUNTER_RELAY_ERRORS] = {IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F, 16},
    [COUNTER_TRANSMIT_CONSTRAINT_ERRORS] = {IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F, 8},
    [COUNTER_RECEIVE_CONSTRAINT_ERRORS] = {IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F, 8},
    [COUNTER_LINK_INTEGRITY_ERRORS] = {IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F, 4},
    [COUNTER_BUFFER_OVERRUNS] = {IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F, 4},
    [COUNTER_VL15_DROPS] = {IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F, 16},
};

static bool is_all_ones(uint64_t value, unsigned bits)
{
    return value == UINT64_MAX >> (64 - bits);
}

enum lane_set attribute_lane_set(enum attribute attribute)
{
    return attributes[attribute].set;
}

void attribute_get(struct mad_request *request, const struct port *port, enum attribute attribute)
{
    request->port = port;
    request->class = IB_PERFORMANCE_CLASS;
    request->method = IB_MAD_METHOD_GET;
    request->attribute = attributes[attribute].id;
    if (attribute != ATTRIBUTE_CLASS_INFO)
        mad_set_field(request->payload, 0, IB_PC_PORT_SELECT_F,
                      attribute == ATTRIBUTE_SWITCH_SUM ? ALL_PORTS : port->number);
}

bool attribute_may_be_cleared(enum attribute attribute)
{
    return attribute == ATTRIBUTE_TRANSMIT_SL32 || attribute == ATTRIBUTE_VL_WAIT;
}

void attribute_clear(struct mad_request *request, const struct port *port, enum attribute attribute)
{
    attribute_get(request, port, attribute);
    request->method = IB_MAD_METHOD_SET;
    mad_set_field(request->payload, 0, IB_PC_COUNTER_SELECT_F, ALL_LANES);
}

struct abilities reading_decode_abilities(const uint8_t *payload)
{
    uint32_t mask = wire_field(payload, IB_CPI_CAPMASK_F);
    return (struct abilities){
        .extended = mask & CAN_EXTENDED,
        .extended_errors = wire_field(payload, IB_CPI_CAPMASK2_F) & CAN2_EXTENDED_ERRORS,
        .wait = mask & CAN_WAIT,
        .all_ports = mask & CAN_ALL_PORTS,
    };
}

unsigned reading_decode_tick(const uint8_t *payload)
{
    return wire_field(payload, IB_PSC_TICK_F) + 1;
}

/* Quantum counts once for every 8 bytes not sent, whatever the link's width and its own Tick. */
unsigned device_tick_bits(const struct node *node)
{
    bool quantum = node->device_id == DEVICE_QUANTUM || node->device_id == DEVICE_QUANTUM_2 ||
                   node->device_id == DEVICE_QUANTUM_3;
    return quantum ? QUANTUM_TICK_BITS : 0;
}

struct discard_causes reading_decode_causes(const uint8_t *payload)
{
    struct discard_causes causes = {.known = true};
    for (unsigned cause = 0; cause < DISCARD_CAUSES; cause++)
        causes.count[cause] = wire_field(payload, IB_PC_XMT_INACT_DISC_F + cause);
    return causes;
}

struct narrow_counters reading_decode_narrow(const uint8_t *payload)
{
    struct narrow_counters narrow = {0};
    for (unsigned i = 0; i < PORT_COUNTERS; i++) {
        narrow.value[i] = wire_field(payload, counters[i].narrow);
        narrow.stuck |= (unsigned)is_all_ones(narrow.value[i], counters[i].bits) << i;
    }
    return narrow;
}

void reading_take_narrow(struct reading *reading, const struct narrow_counters *narrow)
{
    for (unsigned i = 0; i < PORT_COUNTERS; i++)
        reading->counter[i] = narrow->value[i];
    reading->stuck = narrow->stuck;
}

void reading_decode_extended(struct reading *reading, const uint8_t *payload, bool errors_too)
{
    for (unsigned i = 0; i < (errors_too ? PORT_COUNTERS : COUNTER_WAIT); i++) {
        reading->counter[i] = wire_field64(payload, counters[i].wide);
        reading->stuck &= ~(1U << i);
        reading->stuck |= (unsigned)is_all_ones(reading->counter[i], 64) << i;
    }
    reading->extended = true;
}

/* No layout of the 64-bit lanes is public. They are taken to follow the header as the values of
 * PortCountersExtended do. */
static uint64_t wide_lane(const uint8_t *payload, unsigned lane)
{
    return wire_field64(payload + lane * sizeof(uint64_t), IB_PC_EXT_XMT_BYTES_F);
}

void reading_decode_lanes(struct lanes *lanes, const uint8_t *payload, enum attribute attribute)
{
    lanes->bits = attributes[attribute].bits;
    lanes->stuck = 0;
    for (unsigned lane = 0; lane < SL_COUNT; lane++) {
        lanes->value[lane] = lanes->bits == 64
                                 ? wide_lane(payload, lane)
                                 : wire_field(payload, attributes[attribute].first + lane);
        lanes->stuck |= is_all_ones(lanes->value[lane], lanes->bits) << lane;
    }
}

/* Adding up the lanes is not enough to unmask this: read as 32-bit lanes, PortCounters has the
 * port's total in SL5, and on a one-way link little else. */
bool reading_echoes_counters(const uint8_t *payload, const uint8_t *port_counters, bool no_traffic)
{
    if (!no_traffic && !wire_field(port_counters, IB_PC_XMT_PKTS_F) &&
        !wire_field(port_counters, IB_PC_RCV_PKTS_F) &&
        !wire_field(port_counters, IB_PC_XMT_WAIT_F))
        return false;
    for (unsigned i = 0; i < PORT_COUNTERS; i++) {
        uint32_t now = wire_field(payload, counters[i].narrow);
        uint32_t then = wire_field(port_counters, counters[i].narrow);
        bool may_grow = i == COUNTER_WAIT || (i < COUNTER_WAIT && !no_traffic);
        if (may_grow ? now < then : now != then)
            return false;
    }
    return !no_traffic || !memcmp(payload + COUNTERS_BYTES, port_counters + COUNTERS_BYTES,
                                  IB_PC_DATA_SZ - COUNTERS_BYTES);
}

bool reading_falls_below_counters(const uint8_t *payload, const uint8_t *port_counters)
{
    for (unsigned i = 0; i < PORT_COUNTERS; i++)
        if (wire_field(payload, counters[i].narrow) < wire_field(port_counters, counters[i].narrow))
            return true;
    return false;
}

uint64_t reading_errors(const struct reading *reading, bool *stuck)
{
    uint64_t sum = 0;
    for (unsigned i = COUNTER_SYMBOL_ERRORS; i < PORT_COUNTERS; i++)
        sum += reading->counter[i];
    *stuck = reading->stuck >> COUNTER_SYMBOL_ERRORS;
    return sum;
}
