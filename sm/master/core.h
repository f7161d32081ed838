/* What the parts of sm/master/ share. */
#pragma once

#include "forwarding.h"
#include "qos/config/subnet.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"
#include "sm/master.h"
#include "sm/session/worker.h"

/* A port's part in one multicast group. */
struct join {
    uint16_t mlid;
    uint8_t state; /* MCMemberRecord's JoinState bits */
};

enum {
    SERVICE_RECORD_BYTES = 176,
    SWITCH_INFO_BYTES = 20,
    KEYS_PER_BLOCK = 32,
};

/* What a host has registered with the SA. */
struct service {
    uint8_t record[SERVICE_RECORD_BYTES];
    double expiry; /* by session_now() */
};

struct managed_port {
    uint16_t lid;           /* the one that it was given; end ports only */
    uint8_t kept_vls;       /* the operator's choice, or 0 */
    uint8_t programmed_vls; /* the lanes that it ran when it last came up */

    /* What it has been given since its link last came up. */
    bool configured, pkeys_programmed, qos_programmed;

    struct port_tables
        sent_rows; /* the SL2VL rows that it was sent, most of which are not read back */
    VEC(uint16_t) pkeys;
    VEC(uint16_t) pkey_slots; /* the same as its table holds them, up to the last */

    bool recheck;         /* its switch says that some link has changed */
    bool resized;         /* an adapter whose VLs or MTU have changed since its link trained */
    bool reregister;      /* its host has to be told to join its groups again */
    bool routed;          /* the last routes could use its link */
    bool stayed_inactive; /* the last sweep could not activate its link to a switch */
    bool in_service;      /* subscribers have been told that it is there */

    uint8_t info[IB_SMP_DATA_SIZE]; /* its last PortInfo */
    VEC(struct join) joins;
    VEC(struct service) services;
};

struct managed_node {
    bool surveyed;    /* a switch's SwitchInfo has been set */
    bool single_rows; /* it advertises optimized SL2VL, but has failed such a Set */
    uint16_t linear_top;
    uint8_t info[SWITCH_INFO_BYTES]; /* its last SwitchInfo */
    struct forwarding unicast, multicast;
    struct managed_port ports[];
};

struct master {
    struct session *session;
    struct fabric *fabric;
    const struct config *config; /* the workspace's applied files */
    struct subnet *subnet;
    uint64_t warned_settings; /* a hash of those that it does not support */

    enum manager_state state;
    unsigned priority;
    enum takeover {
        TAKEOVER_NONE,
        TAKEOVER_IF_ALONE, /* the master has stopped answering */
        TAKEOVER_HANDED,
    } takeover;   /* what a standby does at its next turn to write */
    bool serving; /* the SA has routes to answer by */

    VEC(struct managed_node *) nodes; /* by node->index */
    struct guid2lid *lids;
    unsigned top_lid;
    struct router *router;
    struct groups *groups;
    struct peers *peers;
    struct reports *reports;
    struct queries *queries;

    struct worker worker;
    bool sweeping, sweep_due;
    size_t faults;      /* in the last sweep */
    struct error fault; /* the first of them */
    uint64_t logged_fault;
};

NEVER_NULL struct managed_node *managed_node(struct master *master, const struct node *node);
NEVER_NULL struct managed_port *managed_port(struct master *master, const struct port *port);
/* Any wait may free it. */
NEVER_NULL struct subnet *master_subnet(struct master *master);
struct port *master_port(const struct master *master);
/* Something that the sweep could not do; the next one tries again. */
void master_fault(struct master *master, const struct port *port, const char *format, ...)
    PRINTF_LIKE(3);
void master_ask_for_sweep(struct master *master);
/* Takes what the fabric sends to the master; `context` is the master. */
mad_handler master_handle;
/* A simulated fabric's flows ask for their paths again. Waits. */
void master_reconnect_flows(struct master *master);

void files_start(struct master *master);

/* Both ends are known, and past Down. */
bool port_is_linked(const struct port *port);
/* It has a LID of its own: a switch's port 0, or an adapter port that can be reached. */
bool port_is_end(const struct port *port);
/* The code of the MTU that its link runs. */
unsigned port_mtu_code(const struct port *port);
/* The SL on which an end port is to ask the SA. */
unsigned port_sm_sl(const struct master *master, const struct port *port);
/* An end port, or a switch port that can enforce its host's partitions. */
bool port_has_pkeys(const struct port *port);

/* ---- The steps of a sweep. All wait, and need the turn to write. ---- */

/* Brings up the fabric as the model has it, and rediscovers for as long as that gets further. */
void sweep_run(struct master *master, bool rediscover);
/* Whether anything calls for a sweep, at the cost of one Get a switch. */
bool sweep_is_needed(struct master *master);
/* The partitions have changed: P_Key tables and multicast groups follow. */
void sweep_partitions(struct master *master);
/* Logs the faults, unless they are old news. */
void sweep_log_faults(struct master *master);

void switches_survey(struct master *master);
bool switches_report_change(struct master *master);
/* Writes the forwarding blocks that have changed. */
void switches_write_tables(struct master *master);
/* It may have been reset, so nothing that it was given can be relied on. */
void switch_forget(struct master *master, const struct node *node);

/* False, with the code EEXIST, if having no partitions file would erase keys that an earlier SM
 * gave out. Writes nothing. */
bool pkeys_allow_start(struct master *master, struct error *error);
void pkeys_program(struct master *master);
/* Whether the two may talk: they share a partition, and one of them is a full member. */
bool pkeys_shared(struct master *master, const struct port *a, const struct port *b);
/* The slots of its table that are used. */
size_t pkeys_capacity(const struct port *port);
bool pkeys_include(struct master *master, const struct port *port, unsigned pkey);

/* LIDs, prefix, MTU, lanes and enforcement. */
void ports_configure(struct master *master);
/* Marks the end ports whose SL to the SA is not what the routing now gives. True if any is. */
bool ports_follow_routing(struct master *master);
/* Takes the links of resized adapters down, and waits for them. True if there were any. */
bool ports_retrain(struct master *master);
void ports_activate(struct master *master, bool hosts_too);
void ports_reregister(struct master *master);
/* Takes in a PortInfo that the port has sent. */
void ports_note_info(struct master *master, struct port *port, const uint8_t *info);

/* To the ports that have none yet, those whose routing engine has new rows for them and, with
 * `running_too`, those whose files have changed. */
void qos_program(struct master *master, bool running_too);
