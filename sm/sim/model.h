/* The simulated fabric's own state. Everything declared here expects sim->lock held. */
#pragma once

#include "control.h"
#include "qos/base/rng.h"
#include "sm/session/lock.h"

#include <infiniband/mad.h>
#include <sys/queue.h>

enum {
    SIM_PKEYS = 128,          /* at an adapter's port or a switch's port 0 */
    SIM_ENFORCED_PKEYS = 32,  /* at a switch's other ports */
    SIM_MULTICAST_CAP = 1024, /* groups */
    SIM_MULTICAST_BASE = FABRIC_MAX_LID + 1,
    SIM_PERMISSIVE_LID = 0xffff,
    SIM_FULL_PKEY = 0xffff,
};

#define SIM_DEFAULT_PREFIX UINT64_C(0xfe80000000000000)

struct sim_port {
    struct sim_node *node;
    struct sim_port *peer; /* the cable's other end, plugged in or not */
    uint8_t number;
    uint64_t guid;

    bool unplugged, disabled, fdr10;
    struct link_choices supported, enabled;
    enum link_state state;
    struct link_rate rate;
    uint16_t mtu;
    uint8_t trained_vls;
    uint8_t vls;
    double drain_gbps;              /* the most that a host takes in; 0 for no limit */
    uint8_t info[IB_SMP_DATA_SIZE]; /* the PortInfo fields that are only stored */

    struct arbitration arbitration; /* each table's count is its room */
    struct sl2vl *rows;             /* by input; NULL until one is written */
    uint16_t *pkeys;                /* as on the wire; NULL until they are written */
    struct meter *meter;            /* NULL while every counter is zero */

    /* Only on ports that answer for themselves: see sim_agent(). */
    uint16_t lid, sm_lid;
    uint8_t lmc, key_level;
    uint64_t m_key;
    unsigned reregisters;
    struct {
        bool present;
        uint8_t priority, state;
        unsigned control, activity;
    } other_sm;
};

struct sim_node {
    uint64_t guid, system_guid;
    uint32_t index, vendor_id, device_id;
    enum node_type type;
    char description[IB_SMP_DATA_SIZE + 1];
    struct sim_device device;
    bool off, silent;
    double busy_until; /* when it will have answered the SMPs that it holds */

    uint8_t switch_info[IB_SMP_DATA_SIZE]; /* the fields that are only stored */
    uint16_t linear_top;
    uint8_t *routes; /* by LID */
    size_t route_count;
    struct map multicast; /* MulticastForwardingTable blocks, by modifier */

    uint8_t port_count;
    struct sim_port *ports; /* by number; only a switch uses 0 */
};

#define sim_each_port(it, of)                                                                      \
    for (struct sim_port * (it) = (of)->ports + ((of)->type != NODE_SWITCH);                       \
         (it) <= (of)->ports + (of)->port_count; (it)++)

struct sim_port_list {
    struct sim_port **at;
    size_t count, capacity;
};

/* One output port on a flow's way. */
struct hop {
    struct sim_port *port;
    uint8_t vl;
    /* Only while links are being shared: see queues.h. */
    struct flow *flow;
    struct feed *feed;
    double part; /* of its feed's traffic */
};

struct flow {
    struct sim_flow spec;
    int sa_sl; /* SL_FROM_SA while the SA has given no path */
    unsigned sa_mtu;

    enum flow_state state;
    VEC(struct hop) hops;
    const struct sim_port *held_up_at;
    bool is_victim;
    unsigned payload;
    double offered, rate; /* bits a second */
};

struct report {
    const struct sim_port *host;
    uint8_t mad[MAD_BYTES];
};

struct sim {
    struct lock lock;
    char name[64];
    const char *config_texts[CONFIG_FILES];
    struct sim_torus_files torus; /* until they have been lent */
    struct sim_port *manager;     /* of the last `manager` line */
    VEC(char *) warnings;         /* about its file */

    VEC(struct sim_node *) nodes;
    struct map nodes_by_guid;
    struct sim_port *local, *focus;
    bool local_gone;

    atomic_bool stopped;
    _Atomic double clock; /* the time if stopped, else what to add to monotonic_seconds() */
    double started;

    VEC(struct flow) flows;
    struct sim_port_list loaded; /* the ports whose counters are moving */
    bool changed;                /* the flows' rates are out of date, since `changed_at` */
    double changed_at, next_burst;

    LIST_HEAD(, attachment) attachments;
    struct attachment *listener;
    uint32_t last_id;
    LIST_HEAD(, question) questions;
    pthread_cond_t answered;
    VEC(struct report) reports;

    struct sim_faults faults;
    struct sim_wire wire;
    struct rng rng;
    struct sim_counts counts;
    sim_hook *hook;
    void *hook_context;
};

/* ---- nodes.c ---- */

NEVER_NULL struct sim_node *sim_add_node(struct sim *sim, uint64_t guid, enum node_type type,
                                         unsigned port_count);
void sim_free_node(struct sim_node *node);
/* Forgets all that a subnet manager has set. */
void sim_power_on(struct sim_node *node);
void sim_equip(struct sim *sim, struct sim_node *node, const struct sim_device *device);

/* Port 0 of a switch, otherwise the port itself. */
struct sim_port *sim_agent(const struct sim_port *port);
/* A switch's port 0, or a host's first cabled port. */
struct sim_port *sim_first_port(const struct sim_node *node);
uint32_t sim_capabilities(const struct sim *sim, const struct sim_port *agent);
bool sim_owns_lid(const struct sim_port *agent, unsigned lid);

struct sl2vl sim_row(const struct sim_port *port, unsigned input);
void sim_set_row(struct sim_port *port, unsigned input, const struct sl2vl *row);
/* Fills a port's table, as far as it has room. */
void sim_load_table(struct vlarb *held, const struct vlarb *table);
unsigned sim_pkey_count(const struct sim_port *port);
uint16_t *sim_pkeys(struct sim_port *port);
unsigned sim_route(const struct sim_node *node, unsigned lid);
/* The entry for `lid`; those of its 64-LID block are contiguous. */
uint8_t *sim_route_entry(struct sim_node *node, unsigned lid);

/* ---- links.c ---- */

/* The port then supports every width and speed up to `rate`, and runs at it. */
void sim_support_rate(struct sim_port *port, struct link_rate rate);
/* Takes the link down, and up to Init if its ends can agree. */
void sim_retrain(struct sim *sim, struct sim_port *port);
void sim_retrain_node(struct sim *sim, struct sim_node *node);

/* The port by which a packet from the agent `from` enters the node that has `lid`, or NULL. Links
 * must be in state `least` or higher. `visit`, unless NULL, sees each output port with its input.
 */
typedef bool hop_visitor(void *context, struct sim_port *out, unsigned input);
struct sim_port *sim_follow_lid(struct sim_port *from, unsigned lid, enum link_state least,
                                hop_visitor *visit, void *context);

/* ---- topology.c, scenario.c, workload.c ---- */

/* `name` is the file's, for errors. */
bool sim_read_topology(struct sim *sim, const char *text, const char *name, struct error *error);
/* Carries out the lines of `text` that begin with `prefix`. */
bool sim_read_scenario(struct sim *sim, const char *text, const char *prefix, const char *name,
                       struct error *error);
/* The next line of *cursor, which is cut up in place, without its leading blanks; NULL at the end.
 */
char *sim_next_line(char **cursor);
void sim_invent_flows(struct sim *sim);

/* ---- bring_up.c ---- */

void sim_configure(struct sim *sim, const struct sim_port *manager);
/* Makes the files that sim_lend_torus() gives. Switch ports 1 and 3 lead along x and y. */
bool sim_describe_torus(struct sim *sim, const struct vlarb *swe, const struct vlarb *ca,
                        struct error *error);

/* ---- discover.c ---- */

/* The most links between the local port and a node that it can reach. */
unsigned sim_depth(const struct sim *sim);
struct fabric *sim_discover(struct sim *sim, uint64_t m_key, struct error *error);

/* ---- flows.c, sharing.c ---- */

/* Call it before a change that may move traffic. */
void sim_expect_change(struct sim *sim);
/* Makes the counters' rates those of now, which it returns. */
double sim_catch_up(struct sim *sim);
/* The same, with the very latest change too. */
double sim_settle(struct sim *sim);
bool sim_put_drain(struct sim *sim, struct sim_port *port, double gbps);
void sim_put_flow(struct sim *sim, const struct sim_flow *spec);
struct flow *sim_find_flow(struct sim *sim, const char *name);
int sim_flow_sl(const struct flow *flow);
/* Works out each flow's rate from its hops, and sets the counters going at time `now`. */
void sim_share_links(struct sim *sim, double now);
