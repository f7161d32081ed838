/* The VL arbiter, packet by packet: a model of IBA 7.6.9.2 that is not checked on hardware. */
#pragma once

#include "qos/model/tables.h"

/* What the low table may send when its turn comes. */
enum low_turn {
    LOW_TURN_PACKET,
    LOW_TURN_ENTRY,
};

/* Where an arbiter stands; all zeros is its start. The tables may change between steps. */
struct arbiter {
    struct arbiter_pointer {
        uint8_t entry;
        unsigned spent;  /* bytes that this entry has sent in its turn */
    } pointer[2];        /* by TABLE_LOW and TABLE_HIGH */
    unsigned high_spent; /* bytes since the high budget was reloaded */
    bool low_sent_last;
};

/* Why that table was served. */
enum arbiter_reason {
    SENT_HIGH_IN_BUDGET,
    SENT_HIGH_UNBOUNDED,
    SENT_HIGH_LOW_IDLE, /* the budget ran out, but low had nothing to send */
    SENT_LOW_HIGH_IDLE,
    SENT_LOW_BUDGET_SPENT,
    SENT_LOW_ENTRY_GOES_ON, /* only with LOW_TURN_ENTRY */
};

struct arbiter_packet {
    uint8_t vl, entry;
    enum table_kind table;
    enum arbiter_reason reason;
    unsigned bytes;  /* on the wire */
    bool opens_turn; /* its entry's weight was loaded for it */
};

/* TABLE_LOW or TABLE_HIGH. */
const struct vlarb *arbitration_table(const struct arbitration *arbitration, enum table_kind kind);
/* Bit n: VL n has weight in either table. */
uint16_t arbitration_weighted_vls(const struct arbitration *arbitration);

/* Sends one packet. `waiting` is the payload of each VL's next packet, 0 where it has none.
 * False if no VL with weight has one. */
bool arbiter_step(struct arbiter *arbiter, const struct arbitration *arbitration,
                  const unsigned waiting[DATA_VLS], enum low_turn low_turn,
                  struct arbiter_packet *packet);
/* Bytes left to the entry under a table's pointer, and of the high budget; both can be negative. */
int arbiter_weight_left(const struct arbiter *arbiter, const struct arbitration *arbitration,
                        enum table_kind kind);
int arbiter_budget_left(const struct arbiter *arbiter, const struct arbitration *arbitration);

struct prediction {
    double share[DATA_VLS]; /* of the bytes on the wire, 0 to 1 */
    /* The most bytes that others send between two packets of this VL, wherever the pointers began;
     * INFINITY if it starves, and 0 if it is not busy. */
    double wait_bytes[DATA_VLS];
};

/* The steady state while the VLs in `busy` (bit n for VL n) always have an MTU-sized packet. */
struct prediction arbiter_predict(const struct arbitration *arbitration, uint16_t busy,
                                  unsigned mtu, enum low_turn low_turn);

/* Where the two readings of the low turn are further apart than this, say so. */
#define LOW_TURN_TOLERANCE 0.02

/* The largest difference that the reading makes to a VL's share. */
double arbiter_low_turn_gap(const struct arbitration *arbitration, uint16_t busy, unsigned mtu);

/* A weight of these VLs at which Mellanox's simulator, which counts in whole flits, sends another
 * number of packets in a turn; or 0. */
unsigned arbiter_doubtful_weight(const struct arbitration *arbitration, uint16_t busy,
                                 unsigned mtu);

struct lane_load {
    double offered;   /* as a part of the link's rate; 0 is idle, and 1 or more is always busy */
    unsigned payload; /* bytes a packet */
};

/* The part of the link that each VL gets; one that asks for less leaves the rest to the others. */
void arbiter_share_link(const struct arbitration *arbitration,
                        const struct lane_load load[DATA_VLS], enum low_turn low_turn,
                        double granted[DATA_VLS]);
