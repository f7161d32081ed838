/* The files applied to a fabric: who is in which group and partition, and each port's tables. */
#pragma once

#include "qos/config.h"
#include "qos/model/slots.h"

struct subnet;

/* Cheap to make. It points into `config`, so it is good only while subnet_is_current().
 * With no `fabric`, every GUID in the files is taken to exist. `manager` is the port that SELF
 * means; NULL is the port that the local one names as its SM, or else the local one. */
NEVER_NULL struct subnet *subnet_new(const struct config *config, const struct fabric *fabric,
                                     const struct port *manager);
void subnet_free(struct subnet *subnet);
/* Neither the files nor the topology have changed since it was made. */
bool subnet_is_current(const struct subnet *subnet);

enum policy_state {
    POLICY_IN_FORCE,
    POLICY_ABSENT,
    POLICY_QOS_OFF,
    POLICY_DROPPED,
};

/* From now on the policy counts as dropped if its line ends are ones that only ibqos reads. */
void subnet_heed_line_ends(struct subnet *subnet);
enum policy_state subnet_policy_state(const struct subnet *subnet);
/* As JSON has it: "in-force". */
const char *policy_state_name(enum policy_state state);
/* An ipoib rule whose partition is missing or has fewer than two full members, for which OpenSM
 * drops the whole policy; or NULL. `pkey` gets that partition's. */
const struct match_rule *subnet_bad_ipoib_rule(const struct subnet *subnet, unsigned *pkey);

/* As OpenSM has it, by port GUID: a switch is in a group as a whole. */
bool subnet_group_has(const struct subnet *subnet, const struct port_group *group,
                      const struct port *port);
/* Appends the ports that the group means to qos-setup and as a TARGET: every port of a switch,
 * except that `port-name: NAME/P3` and `port-name: 0xGUID/P3` give that port alone. */
void subnet_group_ports(struct subnet *subnet, const struct port_group *group,
                        struct port_list *ports);

/* The port that a `port-name` means, or NULL. OpenSM refuses /P0, so 0xGUID/P255 stands for it. */
struct port *subnet_named_port(const struct subnet *subnet, const char *name);

enum membership subnet_membership(const struct subnet *subnet, const struct partition *partition,
                                  const struct port *port);

enum {
    PKEY_SLOTS_USED = 512 /* of a larger table, the embedded master fills only these */
};

/* An end port's P_Key table with the membership bits, the indx0 or else the default partition
 * first. Returns how many keys it has, which may be more than the `room` that is filled. */
size_t subnet_pkeys(const struct subnet *subnet, const struct port *port, uint16_t *pkeys,
                    size_t room);

/* The tables that the files give a port, whatever `qos` says: see config->settings.qos. */
struct file_tables {
    /* False where the port has no such table, and for SL2VL that the routing engine relies on. */
    bool programs[TABLE_KINDS];
    struct arbitration arbitration; /* folded to the port's lanes, cut to its room, trimmed */
    struct sl2vl row;               /* folded; for every input, unless rows_differ */
    bool rows_differ;               /* by a scope, or on port 0: ask subnet_port_row() */
    bool torus_translated;          /* swe's tables, as torus-2QoS rewrites them towards a host */
    struct type_tables written;     /* before any of that, and where each comes from */
};

/* They are fitted to port->vls and the port's capacities as they are now. */
void subnet_port_tables(struct subnet *subnet, const struct port *port, struct file_tables *tables);
struct sl2vl subnet_port_row(struct subnet *subnet, const struct port *port, unsigned input);
/* The same as the fabric's stored tables, in place of what `tables` had. */
void subnet_port_slots(struct subnet *subnet, struct fabric *fabric, const struct port *port,
                       struct port_tables *tables);
/* The kinds that a scope gives the port, on any input. */
unsigned subnet_scoped_kinds(struct subnet *subnet, const struct port *port);
/* What the keys give a type, fitted to no port. */
slot_value subnet_key(const struct subnet *subnet, struct fabric *fabric, enum port_type type,
                      enum table_kind kind);
/* What such a table becomes on this port. */
slot_value subnet_fit_key(const struct subnet *subnet, struct fabric *fabric,
                          const struct port *port, enum table_kind kind, slot_value value);
/* Where the fabric shows a routing that the files do not name. */
void subnet_set_routing(struct subnet *subnet, enum routing routing);
/* As OpenSM does. Before any table is asked for. */
void subnet_ignore_scopes(struct subnet *subnet);

/* What torus-2QoS makes of a swe table on a port that faces a host. */
struct vlarb torus_host_table(const struct vlarb *table);
