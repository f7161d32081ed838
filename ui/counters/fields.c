#include "counters.h"

#include <inttypes.h>
#include <math.h>

static const struct value absent = {VALUE_ABSENT}, saturated = {VALUE_SATURATED};

static struct value whole(uint64_t number)
{
    /* JSON's integers are signed. */
    if (number > INT64_MAX)
        return (struct value){VALUE_REAL, .real = (double)number};
    return (struct value){VALUE_WHOLE, number};
}

static struct value part(double number)
{
    return isnan(number) ? absent : (struct value){VALUE_REAL, .real = round(number * 1e6) / 1e6};
}

static struct value bytes_of(uint64_t words)
{
    if (words > UINT64_MAX / COUNTER_WORD_BYTES)
        return (struct value){VALUE_REAL, .real = (double)words * COUNTER_WORD_BYTES};
    return whole(words * COUNTER_WORD_BYTES);
}

static struct value port_counter(const struct port_report *port, int counter, unsigned lane)
{
    const struct reading *reading = &port->tally->reading;
    (void)lane;
    if (!port->tally->answered || (counter == COUNTER_WAIT && !reading->has_wait))
        return absent;
    if (reading->stuck >> counter & 1)
        return saturated;
    return (counter <= COUNTER_RECEIVE_DATA ? bytes_of : whole)(reading->counter[counter]);
}

static struct value lane_counter(const struct port_report *port, int set, unsigned lane)
{
    const struct lanes *lanes = &port->tally->reading.lanes[set];
    if (!port->tally->answered || !lanes->bits)
        return absent;
    return lanes->stuck >> lane & 1 ? saturated : whole(lanes->value[lane]);
}

/* Most SLs are never used, and are left out. */
static struct value sl_bytes(const struct port_report *port, int set, unsigned sl)
{
    const struct tally *tally = port->tally;
    struct value value = lane_counter(port, set, sl);
    uint64_t words = tally->reading.lanes[set].value[sl];
    if (!words ||
        !(set == LANES_TRANSMIT ? tally->sent_lanes_trusted : tally->received_lanes_trusted))
        return absent;
    return value.state < VALUE_WHOLE ? value : bytes_of(words);
}

static struct value vl_bytes(const struct port_report *port, int index, unsigned vl)
{
    const struct tally *tally = port->tally;
    if (tally->meter.sample.source == SOURCE_ONE_LANE)
        return vl ? absent : port_counter(port, COUNTER_TRANSMIT_DATA, 0);
    (void)index;
    if (!tally->answered || !tally->sent_lanes_trusted)
        return absent;
    return tally->vl_stuck >> vl & 1 ? saturated : bytes_of(tally->vl_words[vl]);
}

static struct value rate_value(struct figure figure)
{
    if (figure.kind == FIGURE_SATURATED)
        return saturated;
    if (!figure_has_value(figure))
        return absent;
    /* Samples hold six digits; any more would be noise. */
    double unit = pow(10, fmax(0, ceil(log10(fmax(figure.value, 1))) - 6));
    double rounded = round(figure.value / unit) * unit;
    return rounded < (double)INT64_MAX ? whole((uint64_t)rounded) : absent;
}

static struct value rate(const struct port_report *port, int slot, unsigned lane)
{
    return rate_value(sample_get(&port->tally->meter.sample, slot + lane));
}

/* The whole counter, at the link's present rate. */
static struct value stalled_seconds(const struct port_report *port, int index, unsigned lane)
{
    const struct tally *tally = port->tally;
    const struct sample *sample = &tally->meter.sample;
    struct value ticks = port_counter(port, index, lane);
    double capacity = link_bits_per_second(tally->port->rate);
    if (ticks.state < VALUE_WHOLE || !tally->reading.counter[index])
        return ticks;
    if (!sample->tick_bits || capacity <= 0 || !port_carries_traffic(tally->port) ||
        sample_stall(sample, tally->port).kind == FIGURE_UNSUPPORTED)
        return absent;
    return part((double)tally->reading.counter[index] * sample->tick_bits / capacity);
}

static struct value discards_by_cause(const struct port_report *port, int cause, unsigned lane)
{
    const struct discard_causes *causes = &port->tally->reading.causes;
    (void)lane;
    if (!port->tally->answered || !causes->known)
        return absent;
    return causes->count[cause] == UINT16_MAX ? saturated : whole(causes->count[cause]);
}

enum derived {
    DERIVED_ANSWERING,
    DERIVED_CAPACITY,
    DERIVED_LOAD,
    DERIVED_STALL,
    DERIVED_LOST,
    DERIVED_DRIFT,
    DERIVED_SHARE,
    DERIVED_CONFIGURED_SHARE,
};

static struct value derived(const struct port_report *report, int what, unsigned vl)
{
    const struct tally *tally = report->tally;
    double capacity = link_bits_per_second(tally->port->rate);
    bool up = port_carries_traffic(tally->port);
    struct traffic traffic;
    switch (what) {
    case DERIVED_ANSWERING:
        return whole(tally->answered);
    case DERIVED_CAPACITY:
        return up && capacity > 0 ? whole((uint64_t)(capacity / 8)) : absent;
    case DERIVED_LOAD:
        return part(sample_load(&tally->meter.sample, tally->port).value);
    case DERIVED_STALL:
        return part(sample_stall(&tally->meter.sample, tally->port).value);
    case DERIVED_LOST:
        return rate_value(sample_traffic(&tally->meter.sample, tally->port).lost);
    case DERIVED_DRIFT:
        return tally->answered && report->drift != DRIFT_UNKNOWN
                   ? whole(report->drift != DRIFT_NONE)
                   : absent;
    case DERIVED_SHARE:
        traffic = sample_traffic(&tally->meter.sample, tally->port);
        return part(traffic_share(&traffic, vl));
    default:
        return up && tally->answered ? part(report->configured[vl]) : absent;
    }
}

#define PORT_COUNTER(name, counter, help)                                                          \
    {                                                                                              \
        name, OF_PORT, METRIC_COUNTER, help, port_counter, counter                                 \
    }

#define DISCARDS(name, cause, help)                                                                \
    {                                                                                              \
        "transmit_discards_" name, OF_PORT, METRIC_COUNTER, "Outbound packets dropped " help,      \
            discards_by_cause, cause, .late = true                                                 \
    }

const struct field counter_fields[] = {
    {"answering", OF_PORT, METRIC_GAUGE, "1 if the port answered, 0 if its figures are stale",
     derived, DERIVED_ANSWERING},
    {"transmit_bps", OF_PORT, METRIC_NONE, NULL, rate, SLOT_TRANSMIT},
    {"receive_bps", OF_PORT, METRIC_NONE, NULL, rate, SLOT_RECEIVE},
    {"load", OF_PORT, METRIC_NONE, NULL, derived, DERIVED_LOAD},
    {"transmit_bps", OF_VL, METRIC_NONE, NULL, rate, SLOT_VL_TRANSMIT},
    {"share", OF_VL, METRIC_NONE, NULL, derived, DERIVED_SHARE},
    {"configured_share", OF_VL, METRIC_GAUGE,
     "The part of a full link, 0 to 1, that the port's tables are predicted to give the VL while "
     "every mapped VL is busy",
     derived, DERIVED_CONFIGURED_SHARE},
    {"drift", OF_PORT, METRIC_GAUGE,
     "1 if the port's tables differ from what was pushed or from OpenSM's files", derived,
     DERIVED_DRIFT},
    {"capacity_bytes_per_second", OF_PORT, METRIC_GAUGE, "What the link carries after line coding",
     derived, DERIVED_CAPACITY},

    PORT_COUNTER("transmit_bytes", COUNTER_TRANSMIT_DATA, "Bytes sent: PortXmitData times 4"),
    PORT_COUNTER("receive_bytes", COUNTER_RECEIVE_DATA, "Bytes received: PortRcvData times 4"),
    PORT_COUNTER("transmit_packets", COUNTER_TRANSMIT_PACKETS, "Packets sent: PortXmitPkts"),
    PORT_COUNTER("receive_packets", COUNTER_RECEIVE_PACKETS, "Packets received: PortRcvPkts"),
    PORT_COUNTER("transmit_wait_ticks", COUNTER_WAIT,
                 "Ticks with data to send but none sent: PortXmitWait"),
    PORT_COUNTER("transmit_discards", COUNTER_DISCARDS,
                 "Outbound packets dropped: PortXmitDiscards"),
    PORT_COUNTER("symbol_errors", COUNTER_SYMBOL_ERRORS, "SymbolErrorCounter"),
    PORT_COUNTER("link_error_recoveries", COUNTER_LINK_RECOVERIES, "LinkErrorRecoveryCounter"),
    PORT_COUNTER("link_downs", COUNTER_LINK_DOWNS, "LinkDownedCounter"),
    PORT_COUNTER("receive_errors", COUNTER_RECEIVE_ERRORS, "PortRcvErrors"),
    PORT_COUNTER("receive_remote_physical_errors", COUNTER_REMOTE_PHYSICAL_ERRORS,
                 "PortRcvRemotePhysicalErrors"),
    PORT_COUNTER("receive_switch_relay_errors", COUNTER_RELAY_ERRORS, "PortRcvSwitchRelayErrors"),
    PORT_COUNTER("transmit_constraint_errors", COUNTER_TRANSMIT_CONSTRAINT_ERRORS,
                 "PortXmitConstraintErrors"),
    PORT_COUNTER("receive_constraint_errors", COUNTER_RECEIVE_CONSTRAINT_ERRORS,
                 "PortRcvConstraintErrors"),
    PORT_COUNTER("local_link_integrity_errors", COUNTER_LINK_INTEGRITY_ERRORS,
                 "LocalLinkIntegrityErrors"),
    PORT_COUNTER("excessive_buffer_overruns", COUNTER_BUFFER_OVERRUNS,
                 "ExcessiveBufferOverrunErrors"),
    PORT_COUNTER("vl15_drops", COUNTER_VL15_DROPS, "VL15Dropped"),

    {"stall", OF_PORT, METRIC_NONE, NULL, derived, DERIVED_STALL, .late = true},
    {"lost_bps", OF_PORT, METRIC_NONE, NULL, derived, DERIVED_LOST, .late = true},
    {"stalled_seconds", OF_PORT, METRIC_COUNTER,
     "Time with data to send but none sent: PortXmitWait, where the length of its tick is known",
     stalled_seconds, COUNTER_WAIT, .late = true},
    DISCARDS("inactive", DISCARD_INACTIVE, "because the port was not active"),
    DISCARDS("neighbor_mtu", DISCARD_NEIGHBOR_MTU, "for being larger than the link's MTU"),
    DISCARDS("switch_lifetime", DISCARD_SWITCH_LIFETIME, "after too long in the switch"),
    DISCARDS("hoq_lifetime", DISCARD_HOQ_LIFETIME, "after too long at the head of the queue"),

    {"transmit_bytes", OF_VL, METRIC_COUNTER,
     "Bytes sent on the VL, from SL counters through SL2VL; only where measured", vl_bytes},
    {"transmit_wait_ticks", OF_VL, METRIC_COUNTER,
     "Ticks in which the VL had data but could not send: PortVLXmitWaitCounters", lane_counter,
     LANES_WAIT},
    {"opcode_receive_data", OF_VL, METRIC_COUNTER,
     "Data received on the VL with one opcode, in the device's unit; not throughput: PortVLOpData",
     lane_counter, LANES_OPCODE_DATA},
    {"opcode_receive_packets", OF_VL, METRIC_COUNTER,
     "Packets received on the VL with one opcode: PortVLOpPackets", lane_counter,
     LANES_OPCODE_PACKETS},
    {"transmit_bytes", OF_SL, METRIC_COUNTER, "Bytes sent with the SL", sl_bytes, LANES_TRANSMIT},
    {"receive_bytes", OF_SL, METRIC_COUNTER, "Bytes received with the SL", sl_bytes, LANES_RECEIVE},
    {0},
};

const struct field *field_named(enum field_scope scope, const char *name)
{
    for (const struct field *field = counter_fields; field->name; field++)
        if (field->scope == scope && !strcmp(field->name, name))
            return field;
    return NULL;
}

/* A lane that the port does not run now may have counted something earlier. */
struct value field_value(const struct field *field, const struct port_report *port, unsigned lane)
{
    struct value value = field->get(port, field->index, lane);
    bool runs = field->scope != OF_VL || lane < port->tally->port->vls;
    return runs || value.state == VALUE_SATURATED || value.whole ? value : absent;
}

unsigned scope_lanes(enum field_scope scope)
{
    return scope == OF_PORT ? 1 : scope == OF_VL ? DATA_VLS : SL_COUNT;
}

struct label value_text(struct value value)
{
    if (value.state == VALUE_WHOLE)
        return label_printf("%" PRIu64, value.whole);
    return value.state == VALUE_REAL ? label_printf("%.15g", value.real) : (struct label){""};
}

const char *report_source(const struct port_report *port)
{
    if (!port_carries_traffic(port->tally->port))
        return "down";
    return port->tally->answered ? lane_source_name(port->tally->meter.sample.source) : "stale";
}
