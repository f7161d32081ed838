/* One port's raw counters, and the PerfMgt attributes that they are read from. */
#pragma once

#include "sm/mad/wire.h"

enum {
    COUNTER_WORD_BYTES = 4
};

enum port_counter {
    COUNTER_TRANSMIT_DATA, /* data counts in words */
    COUNTER_RECEIVE_DATA,
    COUNTER_TRANSMIT_PACKETS,
    COUNTER_RECEIVE_PACKETS,
    COUNTER_WAIT,
    COUNTER_DISCARDS,
    COUNTER_SYMBOL_ERRORS, /* the rest are errors */
    COUNTER_LINK_RECOVERIES,
    COUNTER_LINK_DOWNS,
    COUNTER_RECEIVE_ERRORS,
    COUNTER_REMOTE_PHYSICAL_ERRORS,
    COUNTER_RELAY_ERRORS,
    COUNTER_TRANSMIT_CONSTRAINT_ERRORS,
    COUNTER_RECEIVE_CONSTRAINT_ERRORS,
    COUNTER_LINK_INTEGRITY_ERRORS,
    COUNTER_BUFFER_OVERRUNS,
    COUNTER_VL15_DROPS,
    PORT_COUNTERS,
};

enum lane_set {
    LANES_TRANSMIT, /* these two by SL */
    LANES_RECEIVE,
    LANES_WAIT, /* the rest by VL */
    LANES_OPCODE_DATA,
    LANES_OPCODE_PACKETS,
    LANE_SETS,
};

/* In the order of asking: lanes come right after the totals that they must add up to, and a wide
 * source before the narrow one that it makes needless. */
enum attribute {
    ATTRIBUTE_SWITCH_SUM, /* PortCounters of all ports at once */
    ATTRIBUTE_COUNTERS,
    ATTRIBUTE_CLASS_INFO,
    ATTRIBUTE_EXTENDED,
    ATTRIBUTE_TRANSMIT_SL64, /* each of these seven fills a lane set */
    ATTRIBUTE_TRANSMIT_SL32,
    ATTRIBUTE_RECEIVE_SL64,
    ATTRIBUTE_RECEIVE_SL32,
    ATTRIBUTE_VL_WAIT,
    ATTRIBUTE_OPCODE_DATA,
    ATTRIBUTE_OPCODE_PACKETS,
    ATTRIBUTE_SAMPLES_CONTROL, /* for its Tick */
    ATTRIBUTE_DISCARD_DETAILS,
    ATTRIBUTES,
};

/* What ClassPortInfo advertises. */
struct abilities {
    bool extended, extended_errors, wait, all_ports;
};

/* PortCounters alone. */
struct narrow_counters {
    uint32_t value[PORT_COUNTERS];
    uint32_t stuck; /* by enum port_counter */
};

/* PortXmitDiscardDetails. Each count sticks at its maximum. */
struct discard_causes {
    bool known;
    uint16_t count[DISCARD_CAUSES];
};

struct lanes {
    uint64_t value[SL_COUNT];
    double time;
    uint16_t stuck; /* bit n: lane n stands at its maximum */
    uint8_t bits;   /* the counters' width; 0 if they were not read */
    bool put_off;   /* not read this time, though the device may have them */
};

struct reading {
    double began, time; /* when the first request left, and when the totals were taken */
    double doubt;       /* `time` may be early by up to this much */
    uint64_t counter[PORT_COUNTERS];
    uint32_t stuck; /* by enum port_counter */
    bool extended;  /* data and packets are the 64-bit ones */
    bool has_wait;
    uint16_t tick_bits; /* what the link could send in one tick of waiting; 0 if not known */
    bool distrusted;    /* the device has lane counters, but they were found not to be that */
    struct discard_causes causes;
    struct lanes lanes[LANE_SETS];
};

enum lane_set attribute_lane_set(enum attribute attribute);
void attribute_get(struct mad_request *request, const struct port *port, enum attribute attribute);
/* Only narrow per-lane counters may be cleared: other monitors share the totals. */
bool attribute_may_be_cleared(enum attribute attribute);
void attribute_clear(struct mad_request *request, const struct port *port,
                     enum attribute attribute);

struct abilities reading_decode_abilities(const uint8_t *payload);
/* PortSamplesControl's Tick, as the bytes that one lane of a link could send in that time. */
unsigned reading_decode_tick(const uint8_t *payload);
/* For a device whose tick is known by its id, what a link could send in one; otherwise 0. */
unsigned device_tick_bits(const struct node *node);
struct discard_causes reading_decode_causes(const uint8_t *payload);
struct narrow_counters reading_decode_narrow(const uint8_t *payload);
void reading_take_narrow(struct reading *reading, const struct narrow_counters *narrow);
void reading_decode_extended(struct reading *reading, const uint8_t *payload, bool errors_too);
void reading_decode_lanes(struct lanes *lanes, const uint8_t *payload, enum attribute attribute);
/* Whether `payload` is PortCounters again, a moment after `counters` was: that is how some drivers
 * answer an attribute that they do not know. `no_traffic`: it fills in only errors and waits. */
bool reading_echoes_counters(const uint8_t *payload, const uint8_t *counters, bool no_traffic);
/* Whether `payload`, read as PortCounters, has less than `counters` somewhere: it is then no echo.
 */
bool reading_falls_below_counters(const uint8_t *payload, const uint8_t *counters);
/* The sum of the error counters, and whether any of them is stuck. */
uint64_t reading_errors(const struct reading *reading, bool *stuck);
