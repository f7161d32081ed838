/* A simulated port's counters: each has a value at some time, and a rate from then on. */
#pragma once

#include "model.h"
#include "sm/mad/wire.h"

/* The counters of PortCounters, in its order. */
enum total {
    TOTAL_LINK_DOWNED = IB_PC_LINK_DOWNED_F - IB_PC_ERR_SYM_F,
    TOTAL_DISCARDS = IB_PC_XMT_DISCARDS_F - IB_PC_ERR_SYM_F,
    TOTAL_ERRORS = 12,
    TOTAL_XMIT_DATA = TOTAL_ERRORS,
    TOTAL_RCV_DATA,
    TOTAL_XMIT_PACKETS,
    TOTAL_RCV_PACKETS,
    TOTAL_XMIT_WAIT,
    TOTALS,
};

/* Each attribute has counters of its own, since each is reset on its own. */
enum bank {
    BANK_TOTALS,
    BANK_TOTALS_64,
    BANK_XMIT_SL,
    BANK_RCV_SL,
    BANK_XMIT_SL_64,
    BANK_RCV_SL_64,
    BANK_VL_WAIT,
    BANK_VL_PACKETS,
    BANK_VL_DATA,
    BANK_DISCARD_CAUSES,
    BANKS,
};

enum {
    WORD_BYTES = 4
}; /* what data counters count */

struct meter {
    double since;
    bool loaded; /* it is in sim->loaded */
    double value[BANKS][TOTALS], rate[BANKS][TOTALS];
    double lane_bits[DATA_VLS]; /* leaving, a second */
};

/* The port's meter, with its values brought up to `now`. */
NEVER_NULL struct meter *meter_at(struct sim_port *port, double now);
void meter_count_error(struct sim *sim, struct sim_port *port, enum total total, unsigned count);
/* PortSamplesControl's Tick. */
unsigned meter_tick(const struct sim_node *node);

/* Stops every counter, for the rest to set them going again. */
void meter_stop_all(struct sim *sim, double now);
void meter_add_traffic(struct sim *sim, const struct hop *hop, const struct flow *flow, double now);
/* The parts of the time in which each lane, and the whole port, has data and sends none. */
void meter_add_waiting(struct sim *sim, struct sim_port *port, const double lanes[DATA_VLS],
                       double whole, double now);
void meter_add_discards(struct sim *sim, struct sim_port *port, double packets, double now);
/* One of the port's VLs never sends: a switch discards its first packet after each HOQLife. */
void meter_add_expiries(struct sim *sim, struct sim_port *port, double now);
