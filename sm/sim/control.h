/* The simulated fabric's faults and back doors, for tests. Ports come from sim_port_named() or
 * sim_port_of(). A plain topology has 4x EDR links (unless it names a rate), MTU 4096, 8 VLs,
 * 8-entry tables, base port 0 and 64-bit per-SL counters. */
#pragma once

#include "sm/sim.h"

/* ---- What a node is made of ---- */

/* The first three also answer PortSamplesControl. All but the last take AllPortSelect. */
enum sim_counters {
    COUNTERS_SL64,   /* 0x38/0x39, 0x36/0x37, VL wait, PortVLOp, discard details, the totals */
    COUNTERS_SL32,   /* the same without 0x38/0x39; 32-bit data sticks at its maximum */
    COUNTERS_TOTALS, /* PortCounters and PortCountersExtended; status 0x0c for the rest */
    COUNTERS_BASIC,  /* PortCounters alone, so 32 bits; status 0x0c for the rest */
    COUNTERS_ECHO,   /* the totals; the rest get success, with PortCounters' contents */
    COUNTERS_MUTE,   /* the totals; the rest get no answer */
};

/* What PortXmitWait counts. */
enum sim_tick {
    TICK_BY_DEVICE_ID, /* Quantum's for its device ids, else the specification's */
    TICK_SPECIFIED,    /* Tick 31, as on SwitchX and Switch-IB: 32 bytes on each lane */
    TICK_QUANTUM,      /* Tick 7, and 8 bytes whatever the width */
};

struct sim_device {
    uint8_t vls;               /* VLCap: 1, 2, 4, 8 or 15 */
    uint8_t low_cap, high_cap; /* up to 64 */
    uint16_t mtu;              /* bytes */
    bool no_sl_mapping;        /* an adapter with no SL2VL table: all goes on VL0 */
    bool ignores_limit;        /* accepts VLHighLimit and keeps the old one, as ibsim does */
    bool enhanced_port0, optimized_sl2vl;
    enum sim_counters counters;
    enum sim_tick tick;
    bool no_samples_control; /* refuses PortSamplesControl, so that its tick cannot be read */
    bool no_all_ports;       /* a switch without AllPortSelect */
};

/* These two take any port of the node; NULL sets every node. Setting puts the node's tables back
 * to their power-on values and, if the lanes or the MTU change, retrains its links. */
struct sim_device sim_get_device(struct sim *sim, const struct sim_port *port);
void sim_set_device(struct sim *sim, struct sim_port *port, const struct sim_device *device);

/* The key of a switch or of an adapter's port; NULL for all. Level 0 shows the key to any Get, 1
 * shows 0 to a Get without it, and 2 ignores such a Get. A Set without it is always ignored. */
void sim_set_m_key(struct sim *sim, struct sim_port *port, uint64_t key, unsigned level);
uint64_t sim_m_key(struct sim *sim, const struct sim_port *port);

/* ---- Faults ---- */

/* Chances from 0 to 1, drawn for each request. A lost request or reply expires at once. */
struct sim_faults {
    uint64_t seed;
    double drop_request;
    double drop_reply; /* a Set has landed all the same */
    double delay;      /* the request expires, and its reply comes after some later ones */
    double duplicate;
    double reorder;    /* the reply overtakes those that wait to be received */
    double refuse_set; /* status 0x1c, and nothing changes */
    double half_set;   /* half of an SL2VL row or VLArb block lands; success or 0x1c, by chance */
    double ignore_set; /* success and an echo, and nothing changes */
    /* Narrow them down; 0 and NULL for any. */
    uint16_t attribute;
    const struct sim_port *node; /* any port of it */
};

/* Replaces the faults in force; NULL ends them. */
void sim_set_faults(struct sim *sim, const struct sim_faults *faults);

/* Its links go down; it comes back with no LID, no routes and power-on tables. */
void sim_set_power(struct sim *sim, struct sim_port *port, bool on);
/* Its links stay up and it forwards, but it answers no MAD. */
void sim_set_silent(struct sim *sim, struct sim_port *port, bool silent);
/* While it is gone, sending fails, receiving gives RECEIPT_GONE and discovery fails. */
void sim_set_local_port_gone(struct sim *sim, bool gone);

/* ---- Time on the wire ---- */

/* In real time, whatever the simulated clock does. With all zeros an answer is there at once. */
struct sim_wire {
    double hop_seconds;   /* for each link, each way */
    double agent_seconds; /* a node answers its SMPs one by one, each in this time */
    unsigned vl15_queue;  /* SMPs that a node holds, the one in hand included; 0 for any number */
};

void sim_set_wire(struct sim *sim, struct sim_wire wire);

/* ---- Watching ---- */

struct sim_counts {
    uint64_t mads;    /* requests sent by the attachments; discovery costs none */
    uint64_t sets;    /* of those, Sets of any class */
    uint64_t listens; /* times that an attachment set IsSM */
    uint64_t represses;
    uint64_t link_downs; /* links that left Armed or Active */
    uint64_t m_key_violations;
    uint64_t vl15_drops;
};

struct sim_counts sim_counts(struct sim *sim);

/* A request that an attachment sent, whatever became of it. */
struct sim_event {
    uint64_t number; /* sim_counts().mads, with this one */
    uint8_t class, method;
    uint16_t attribute;
    uint32_t modifier;
    struct sim_port *port; /* the port that it is about; NULL if it did not arrive */
    bool applied;          /* a Set that was carried out, whole or in part */
};

/* Runs after each request, on the sender's thread and with the fabric unlocked, so it may call
 * anything here that does not wait: check the tables after each Set, or pull a cable at the Nth
 * MAD. NULL ends it. */
typedef void sim_hook(void *context, const struct sim_event *event);
void sim_set_hook(struct sim *sim, sim_hook *hook, void *context);

/* ---- The true state, without MADs ---- */

struct sim_port_state {
    enum link_state state;
    uint16_t lid, sm_lid; /* port 0's, on a switch */
    uint64_t guid, gid_prefix;
    struct link_rate rate;
    uint16_t mtu;
    uint8_t vls;
    uint8_t trained_vls; /* what it had when its link last retrained, or 0 */
    bool enforces_inbound, enforces_outbound;
    unsigned reregisters;           /* Sets with ClientReregister */
    struct arbitration arbitration; /* trimmed */
};

struct sim_port_state sim_peek(struct sim *sim, const struct sim_port *port);
struct sl2vl sim_peek_sl2vl(struct sim *sim, const struct sim_port *port, unsigned input);
/* 0 past the end of the table. */
uint16_t sim_peek_pkey(struct sim *sim, const struct sim_port *port, unsigned index);

enum {
    SIM_EVERY_INPUT = -1,
    SIM_NO_ROUTE = 255,
};

/* Someone else's writes. */
void sim_poke_arbitration(struct sim *sim, struct sim_port *port, const struct arbitration *tables);
void sim_poke_sl2vl(struct sim *sim, struct sim_port *port, int input, const struct sl2vl *row);

/* A switch's forwarding tables, by any of its ports. */
unsigned sim_peek_route(struct sim *sim, const struct sim_port *port, unsigned lid);
void sim_poke_route(struct sim *sim, struct sim_port *port, unsigned lid, unsigned out);
/* Whether packets for this multicast LID leave by this switch port. */
bool sim_peek_multicast(struct sim *sim, const struct sim_port *port, unsigned mlid);

/* As if another SM had run and left: LIDs, shortest routes, the most lanes that each link has and
 * every link Active. QoS tables are left alone; flows that wait for the SA get SL0. */
void sim_bring_up(struct sim *sim);

/* ---- Counters ---- */

struct sim_traffic {
    double gbps[DATA_VLS]; /* leaving the port now */
    uint64_t bytes;        /* sent since the last reset */
};

struct sim_traffic sim_peek_traffic(struct sim *sim, const struct sim_port *port);
/* Someone else resets all of a port's counters. */
void sim_reset_counters(struct sim *sim, struct sim_port *port);
/* Adds to an error counter of PortCounters, named as in libibmad: IB_PC_ERR_SYM_F. A cause of
 * PortXmitDiscardDetails, such as IB_PC_XMT_SW_HOL_DISC_F, adds to PortXmitDiscards too. */
void sim_add_errors(struct sim *sim, struct sim_port *port, int field, unsigned count);

/* ---- Other managers and hosts ---- */

/* Sets IsSM on a port (with trap 144), which then answers SMInfo with this priority and SMState.
 * A negative priority removes it. */
void sim_set_other_sm(struct sim *sim, struct sim_port *port, int priority, unsigned state);
/* The modifier of the last SMInfo Set that it got (1 is HANDOVER, 2 ACKNOWLEDGE), or 0. */
unsigned sim_other_sm_control(struct sim *sim, const struct sim_port *port);

/* Hands `request`, MAD_BYTES exactly as given, from a host's port to the listening SM and waits
 * for the answer with its TID: `*length` bytes, to be freed. NULL if no SM listens or none came
 * within `timeout_ms`. Release the session's lock around it. */
uint8_t *sim_ask_sm(struct sim *sim, const struct sim_port *from, const uint8_t *request,
                    int timeout_ms, size_t *length);
/* Takes the oldest SA Report that this host has got and acknowledged. False if there is none. */
bool sim_take_report(struct sim *sim, const struct sim_port *host, uint8_t report[MAD_BYTES]);
