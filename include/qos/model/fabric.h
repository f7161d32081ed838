/* The model of a fabric: nodes, ports, cables and the tables that were read.
 *
 * Nodes and ports never move and are freed only with the fabric. One that rediscovery no longer
 * finds stays, marked absent, so pointers and `index` stay good and drafts survive. */
#pragma once

#include "qos/base/map.h"
#include "qos/model/link.h"
#include "qos/model/tables.h"

enum {
    FABRIC_MAX_LID = 49151,
    FABRIC_MAX_PORTS = 254,
    FABRIC_MAX_HOPS = 63,
    LIMIT_UNKNOWN = -1,
};

/* NodeInfo's NodeType. */
enum node_type {
    NODE_CA = 1,
    NODE_SWITCH,
    NODE_ROUTER,
};

/* The kinds that opensm.conf has keys for. */
enum port_type {
    PORT_CA,
    PORT_SWE,
    PORT_SW0,
    PORT_RTR,
    PORT_SW2SW, /* NVIDIA's: those swe ports that are cabled to a switch */
    PORT_TYPES,
};

/* PortInfo's CapabilityMask. */
enum {
    CAP_IS_SM = 1 << 1,
    CAP_SL_MAPPING = 1 << 6,
    CAP_EXTENDED_SPEEDS = 1 << 14,
    CAP_MASK2 = 1 << 15,
    CAP_CLIENT_REREGISTER = 1 << 25,
};

/* Why discovery could not get past a port. */
enum gap {
    GAP_NONE,
    GAP_PORT_SILENT, /* the port itself is unread */
    GAP_PEER_SILENT,
    GAP_REJECTED,
    GAP_NOT_SENT,
    GAP_TOO_FAR,
    GAP_CONFLICT,
};

/* CapabilityMask2. */
enum {
    CAP2_EXTENDED_SPEEDS2 = 1 << 11,
    CAP2_XDR = 1 << 12,
};

/* The output port at each hop from the local port. */
struct route {
    uint8_t hops;
    uint8_t out[FABRIC_MAX_HOPS];
};

/* Tables come from fabric_vlarb() and fabric_sl2vl(), so equal tables are equal pointers.
 * NULL and LIMIT_UNKNOWN mean "nothing here": not read, or not edited. */
struct port_tables {
    const struct vlarb *low, *high;
    int limit;
    const struct sl2vl *every_row; /* stands for each input that `rows` has nothing for */
    const struct sl2vl **rows;     /* by input, unless all are alike; use tables_set_row() */
};

#define NO_TABLES ((struct port_tables){.limit = LIMIT_UNKNOWN})

/* A P_Key table up to its last key, with the membership bits; 0 is a free slot. */
struct pkey_table {
    uint16_t count;
    uint16_t key[];
};

struct port {
    struct node *node;
    struct port *peer; /* NULL without a cable */
    uint32_t index;    /* its place in fabric->ports, for side arrays */
    uint8_t number;
    bool known; /* its PortInfo has been read; an uncabled adapter port cannot be */
    enum gap gap;

    /* A switch's ports all carry port 0's identity. */
    uint64_t guid, gid_prefix;
    uint16_t lid, sm_lid;
    uint8_t lmc, sm_sl;
    uint32_t capabilities;
    uint16_t capabilities2;

    enum link_state state;
    uint8_t physical_state;
    struct link_rate rate;
    bool fdr10; /* what the vendor's own attribute says; PortInfo calls it QDR */
    struct link_choices {
        uint8_t width, speed, speed_ext; /* PortInfo's bit masks */
    } supported, enabled;
    uint16_t mtu, mtu_cap; /* bytes */
    uint8_t vls, vl_cap;   /* lanes running, and lanes it has */
    uint8_t low_cap, high_cap;

    struct port_tables live;  /* what the port last reported */
                              /* Only the workspace writes these two. */
    struct port_tables draft; /* the edits that it does not hold yet */
    uint8_t verified;         /* bit n: a push of this program gave it its table of kind n */

    /* Only on ports that answer for themselves: see port_agent(). */
    struct route *route;      /* NULL if there is no way there */
    struct pkey_table *pkeys; /* NULL while unread */
    uint64_t m_key;           /* never shown, logged or stored */
};

struct node {
    uint64_t guid, system_guid;
    uint32_t index; /* its place in fabric->nodes */
    enum node_type type;
    uint32_t vendor_id, revision;
    uint16_t device_id, partition_cap;
    char description[65]; /* the remote bytes, for matching and the SA: never print it */
    char *name;           /* safe to print: from the name map, or the description */
    char *short_name;     /* without "MF0;", the model or the vendor; see names.h */
    bool present;         /* found by the last discovery */
    bool stale;           /* it has stopped answering, so what is held of it may be old */

    /* fabric_index() works these out. */
    uint8_t level;        /* 0 for hosts, 1 for their switches, and up */
    bool aggregation;     /* an adapter inside a switch, for SHARP: no host */
    char *server;         /* "gpu01" for "gpu01 mlx5_0"; NULL if the name tells none */
    uint32_t server_size; /* the adapters of that server */
    uint32_t spare_words; /* bit n: the name is unique without its nth word from the end */
    enum name_tag {
        TAG_NONE,
        TAG_LID,
        TAG_GUID,
    } tag; /* what tells it from other nodes of its short name */

    struct switch_info {
        bool known, enhanced_port0, optimized_sl2vl;
        uint16_t linear_cap, linear_top, multicast_cap, enforcement_cap;
    } sw;

    uint8_t port_count;
    struct port *ports; /* by number, 0 to port_count; only a switch uses 0 */
};

struct port_list {
    struct port **at;
    size_t count, capacity;
};

struct fabric {
    VEC(struct node *) nodes;
    struct port_list ports;
    VEC(bool) edited;   /* by port index, whether it has a draft: a key must not walk every port */
    struct port *local; /* the port that we are attached by */
    struct job_list *jobs; /* what runs on its hosts; NULL while that is not known */

    /* Whoever changes the model adds one, so that caches can tell. */
    uint64_t topology_revision; /* nodes, cables, LIDs, link states and rates */
    uint64_t live_revision;
    uint64_t draft_revision;

    struct map nodes_by_guid, ports_by_guid, ports_by_lid;
    struct table_store {
        struct map by_hash;
        const void *latest; /* the next port most often has the same */
    } vlarbs, sl2vls;
};

/* These pass over absent nodes. `break` works as usual. */
#define fabric_each_node(it, fabric)                                                               \
    for (struct node * (it) = fabric_next_node(fabric, 0); (it);                                   \
         (it) = fabric_next_node(fabric, (it)->index + 1))
#define fabric_each_port(it, fabric)                                                               \
    for (struct port * (it) = fabric_next_port(fabric, 0); (it);                                   \
         (it) = fabric_next_port(fabric, (it)->index + 1))
#define node_each_port(it, of)                                                                     \
    for (struct port * (it) = (of)->ports + ((of)->type != NODE_SWITCH);                           \
         (it) <= (of)->ports + (of)->port_count; (it)++)

struct node *fabric_next_node(const struct fabric *fabric, size_t from);
struct port *fabric_next_port(const struct fabric *fabric, size_t from);

NEVER_NULL struct fabric *fabric_new(void);
void fabric_free(struct fabric *fabric);

/* To build one: add nodes, fill in their ports, cable them, set `local`, then fabric_index(). */
NEVER_NULL struct node *fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
                                        unsigned port_count, const char *description);
void fabric_cable(struct port *a, struct port *b);
void node_rename(struct node *node, const char *name);
/* Works out levels, servers, routes from `local` and the look-ups. Call it again when LIDs change.
 */
void fabric_index(struct fabric *fabric);
/* Brings `fabric` up to date with a newer discovery, keeping its tables, keys and names. */
void fabric_merge(struct fabric *fabric, const struct fabric *found);

struct node *fabric_node_by_guid(const struct fabric *fabric, uint64_t guid);
/* For a switch these give port 0. */
struct port *fabric_port_by_guid(const struct fabric *fabric, uint64_t guid);
struct port *fabric_port_by_lid(const struct fabric *fabric, unsigned lid);
/* Aggregation nodes are left out. */
size_t fabric_count_nodes(const struct fabric *fabric, enum node_type type);
/* An adapter, and no aggregation node. */
bool node_is_host(const struct node *node);
/* For qsort() over pointers to nodes: the top level first, then by server and name. Adapters of no
 * server follow the others, and aggregation nodes come last. */
int node_compare(const void *a, const void *b);

/* The one stored copy of a table; a VLArb table is trimmed first. */
NEVER_NULL const struct vlarb *fabric_vlarb(struct fabric *fabric, const struct vlarb *table);
NEVER_NULL const struct sl2vl *fabric_sl2vl(struct fabric *fabric, const struct sl2vl *row);

/* The port that management packets for this one go to: port 0 of a switch, otherwise itself. */
struct port *port_agent(const struct port *port);
/* Never PORT_SW2SW, which is a part of swe. */
enum port_type port_type_of(const struct port *port);
/* The type whose keys come first for the port: as above, but PORT_SW2SW between switches. */
enum port_type port_key_type(const struct port *port);
/* "ca", "swe", "sw0", "rtr", "sw2sw". */
const char *port_type_name(enum port_type type);
/* "leaf1/P9", from node_label(). */
struct label port_name(const struct port *port);
bool port_link_is_up(const struct port *port);
/* Its link is up, or it is an enhanced port 0: the ports that a subnet manager programs. */
bool port_carries_traffic(const struct port *port);
/* Whether the port has that table at all, by its capabilities. */
bool port_has_table(const struct port *port, enum table_kind kind);
/* An end port, as against a switch's external one, whose keys only filter. */
bool port_has_own_pkeys(const struct port *port);
/* It loses less of a table by folding and cutting. */
bool port_is_wider(const struct port *port, const struct port *other);
bool port_joins_switches(const struct port *port);
/* Room in the low or the high table. */
unsigned port_table_cap(const struct port *port, enum table_kind kind);
/* SL2VL rows: on every port of a switch, one for each input, 0 included; elsewhere one, input 0. */
unsigned port_input_count(const struct port *port);

/* For qsort() over pointers to ports: by index, which keeps a node's together. */
int port_compare(const void *a, const void *b);
bool port_list_has(const struct port_list *ports, const struct port *port);
void port_list_remove(struct port_list *ports, const struct port *port);

const struct sl2vl *tables_row(const struct port_tables *tables, unsigned input);
void tables_set_row(const struct port *port, struct port_tables *tables, unsigned input,
                    const struct sl2vl *row);
bool tables_are_empty(const struct port_tables *tables);
/* Back to "nothing here"; also makes a zeroed struct ready for use. */
void tables_clear(struct port_tables *tables);

/* A port as it is, or as it would be after a push. */
enum stage {
    STAGE_LIVE,
    STAGE_DRAFT,
};

/* False while any of it is unread. A one-lane port has no tables and gives VL0 everything. */
bool port_arbitration(const struct port *port, enum stage stage, struct arbitration *arbitration);
/* NULL while unread. */
const struct sl2vl *port_row(const struct port *port, enum stage stage, unsigned input);
/* The row of the inputs that have been read, or NULL if there are none or they differ. */
const struct sl2vl *port_common_row(const struct port *port, enum stage stage);
/* Bit n: an SL of some input that has been read maps to data VL n. */
uint16_t port_mapped_vls(const struct port *port, enum stage stage);
