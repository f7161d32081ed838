/* The VL arbiter, packet by packet: a model of IBA 7.6.9.2 that is not checked on hardware. */
#pragma once

#include "qos/tables.h"

/* What the low table may send when its turn comes. */
enum low_turn {
    LOW_TURN_PACKET,
    LOW_TURN_ENTRY,
};

struct prediction {
    double share[DATA_VLS]; /* of the bytes on the wire, 0 to 1 */
    /* The most bytes that others send between two packets of this VL; INFINITY if it starves. */
    double wait_bytes[DATA_VLS];
};

/* The steady state while the VLs in `busy` (bit n for VL n) always have an MTU-sized packet. */
struct prediction arbiter_predict(const struct arbitration *arbitration, uint16_t busy,
                                  unsigned mtu, enum low_turn low_turn);

struct lane_load {
    double offered;   /* as a part of the link's rate; 0 is idle, and 1 or more is always busy */
    unsigned payload; /* bytes a packet */
};

/* The part of the link that each VL gets; one that asks for less leaves the rest to the others. */
void arbiter_share_link(const struct arbitration *arbitration,
                        const struct lane_load load[DATA_VLS], enum low_turn low_turn,
                        double granted[DATA_VLS]);
