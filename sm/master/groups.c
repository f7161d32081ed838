#include "groups.h"

#include "routing/routing.h"
#include "sa.h"

struct group *group_find(struct master *master, const uint8_t *mgid)
{
    for (size_t i = 0; i < master->groups->count; i++) {
        struct group *group = &master->groups->at[i];
        if (group->exists && !memcmp(group->record.mgid, mgid, GID_BYTES))
            return group;
    }
    return NULL;
}

bool mgid_is_ip(const uint8_t *mgid)
{
    return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

struct umad_sa_mcmember_record group_like_broadcast(struct master *master,
                                                    struct umad_sa_mcmember_record record)
{
    const uint8_t *own = record.mgid;
    uint8_t mgid[GID_BYTES] = {0xff, own[1], 0x40, 0x1b, own[4] | PKEY_FULL >> 8, own[5]};
    memset(mgid + 12, 0xff, 4);
    const struct group *broadcast = mgid_is_ip(own) ? group_find(master, mgid) : NULL;
    if (!broadcast)
        return record;
    record.mtu = broadcast->record.mtu;
    record.rate = broadcast->record.rate;
    record.tclass = broadcast->record.tclass;
    record.sl_flow_hop = broadcast->record.sl_flow_hop;
    /* rdma_cm marks its UDP groups in this byte, and gives them a Q_Key of their own. */
    if (!own[7])
        record.qkey = broadcast->record.qkey;
    return record;
}

static struct group *group_of(struct master *master, const struct join *join)
{
    return &master->groups->at[join->mlid - FIRST_MLID];
}

static void mark_changed(struct master *master, struct group *group)
{
    group->tree_is_old = master->groups->trees_are_old = true;
    worker_wake(&master->worker);
}

/* A transient address with the signature that is kept for the SA's own: ff1S:a01b:prefix:number. */
static void invent_mgid(struct master *master, struct umad_sa_mcmember_record *record)
{
    uint8_t mgid[GID_BYTES] = {0xff, 0x10 | record->scope_state >> 4, 0xa0, 0x1b};
    uint64_t prefix = htobe64(master->config->settings.subnet_prefix);
    memcpy(mgid + 4, &prefix, sizeof prefix);
    uint32_t number = be16toh(record->mlid);
    do {
        uint32_t wire = htobe32(number++);
        memcpy(mgid + 12, &wire, sizeof wire);
    } while (group_find(master, mgid));
    memcpy(record->mgid, mgid, GID_BYTES);
}

struct group *group_create(struct master *master, const struct umad_sa_mcmember_record *record)
{
    struct groups *groups = master->groups;
    size_t place = 0;
    while (place < groups->room && groups->at[place].exists)
        place++;
    if (place == groups->room)
        return NULL;
    if (place >= groups->count)
        groups->count = place + 1;

    struct group *group = &groups->at[place];
    *group = (struct group){.record = *record, .mlid = FIRST_MLID + place};
    group->record.mlid = htobe16(group->mlid);
    if (!record->mgid[0])
        invent_mgid(master, &group->record);
    group->exists = true;
    mark_changed(master, group);
    reports_announce_group(master, UMAD_SM_MGID_CREATED_TRAP, &group->record);
    return group;
}

static struct join *find_join(struct managed_port *managed, const struct group *group)
{
    vec_each (join, &managed->joins)
        if (join->mlid == group->mlid)
            return join;
    return NULL;
}

unsigned group_state_of(struct master *master, const struct group *group, const struct port *port)
{
    const struct join *join = find_join(managed_port(master, port), group);
    return join ? join->state : 0;
}

static void store_state(struct managed_port *managed, struct group *group, unsigned state)
{
    struct join *join = find_join(managed, group);
    if (!join && !state)
        return;
    if (!join)
        join = vec_add(&managed->joins);
    group->members += (state != 0) - (join->state != 0);
    group->full_members -= (join->state & JOIN_FULL) != 0;
    group->full_members += (state & JOIN_FULL) != 0;
    *join = state ? (struct join){group->mlid, state} : managed->joins.at[--managed->joins.count];
}

static void end_group(struct master *master, struct group *group)
{
    for (size_t i = 0; group->members && i < master->fabric->ports.count; i++)
        store_state(managed_port(master, master->fabric->ports.at[i]), group, 0);
    group->exists = false;
    mark_changed(master, group);
    reports_announce_group(master, UMAD_SM_MGID_DESTROYED_TRAP, &group->record);
}

void group_set_state(struct master *master, struct group *group, const struct port *port,
                     unsigned state)
{
    if (state == group_state_of(master, group, port))
        return;
    store_state(managed_port(master, port), group, state);
    mark_changed(master, group);
    if (!group->full_members && !group->from_files)
        end_group(master, group);
}

/* With `all` false, only from groups whose partition it is no longer in. */
static void evict(struct master *master, const struct port *port, bool all)
{
    struct managed_port *managed = managed_port(master, port);
    for (size_t i = managed->joins.count; i-- > 0;) {
        struct group *group = group_of(master, &managed->joins.at[i]);
        if (all || !pkeys_include(master, port, be16toh(group->record.pkey)))
            group_set_state(master, group, port, 0);
    }
}

void groups_drop_port(struct master *master, const struct port *port)
{
    evict(master, port, true);
}

static struct umad_sa_mcmember_record record_for(const struct master *master, unsigned pkey,
                                                 const struct multicast_group *group)
{
    const struct group_flags *flags = &group->flags;
    struct umad_sa_mcmember_record record = {
        .qkey = htobe32(flags->q_key),
        .mtu = sa_exactly(flags->mtu),
        .tclass = flags->traffic_class,
        .pkey = htobe16(pkey | PKEY_FULL),
        .rate = sa_exactly(sa_known_rate(master, flags->rate)),
        .pkt_life = sa_exactly(master->config->settings.subnet_timeout),
        /* The library's helper overflows an int from SL 8 on. */
        .sl_flow_hop = htobe32(routing_group_sl(master, flags->sl) << 28) |
                       umad_sa_mcm_set_sl_flow_hop(0, flags->flow_label, 0),
        .scope_state = umad_sa_mcm_set_scope_state(group->mgid[1] & 0xf, 0),
    };
    memcpy(record.mgid, group->mgid, GID_BYTES);
    return record;
}

/* Members learn a group's SL and MTU only by joining, so they are told to join again. */
static void change_group(struct master *master, struct group *group,
                         struct umad_sa_mcmember_record record)
{
    record.mlid = group->record.mlid;
    if (!memcmp(&record, &group->record, sizeof record))
        return;
    group->record = record;
    fabric_each_port (port, master->fabric)
        if (group_state_of(master, group, port))
            managed_port(master, port)->reregister = true;
}

static void provide(struct master *master, const struct partition *partition,
                    const struct multicast_group *wanted)
{
    struct umad_sa_mcmember_record record = record_for(master, partition->pkey, wanted);
    struct group *group = group_find(master, record.mgid);
    if (group)
        change_group(master, group, record);
    else
        group = group_create(master, &record);
    if (group)
        group->from_files = true;
    else
        master_fault(master, NULL, "no multicast LID is left for a group of partition 0x%04x",
                     partition->pkey);
}

static void measure_fabric(struct master *master)
{
    const struct fabric *fabric = master->fabric;
    struct groups *groups = master->groups;
    groups->mtu = port_mtu_code(fabric->local);
    double gbps = link_nominal_gbps(fabric->local->rate);
    groups->room = MOST_GROUPS;
    fabric_each_port (port, fabric) {
        unsigned cap = port->node->sw.multicast_cap;
        if (port->node->type == NODE_SWITCH && cap && cap < groups->room)
            groups->room = cap;
        if (!port_is_linked(port))
            continue;
        if (managed_port(master, port)->configured && port_mtu_code(port) < groups->mtu)
            groups->mtu = port_mtu_code(port);
        if (link_nominal_gbps(port->rate) < gbps)
            gbps = link_nominal_gbps(port->rate);
    }
    groups->rate = rate_code_for(gbps);
}

/* Told to join again, Linux forgets its groups without leaving them, and asks for each with the
 * broadcast group's new values. One that kept the old values would refuse every host for good. */
static void follow_broadcast(struct master *master, struct group *group)
{
    struct umad_sa_mcmember_record record = group_like_broadcast(master, group->record);
    record.sl_flow_hop &= htobe32(routing_group_sl(master, SL_COUNT - 1) << 28 | 0x0fffffff);
    change_group(master, group, record);
}

void groups_follow_files(struct master *master)
{
    struct groups *groups = master->groups;
    measure_fabric(master);
    fabric_each_port (port, master->fabric)
        evict(master, port, false);
    for (size_t i = 0; i < groups->count; i++)
        groups->at[i].from_files = false;
    vec_each (partition, &master->config->partitions.in_force)
        vec_each (wanted, &partition->groups)
            provide(master, partition, wanted);
    for (struct group *group = groups->at; group < groups->at + groups->count; group++) {
        if (!group->exists || group->from_files)
            continue;
        if (group->full_members)
            follow_broadcast(master, group);
        else
            end_group(master, group);
    }
}

void groups_update_trees(struct master *master, bool all)
{
    struct groups *groups = master->groups;
    size_t count = groups->count;
    struct {
        bool due;
        VEC(struct tree_member) members;
    } *trees = xcalloc(count, sizeof *trees);
    for (size_t i = 0; i < count; i++) {
        trees[i].due = all || groups->at[i].tree_is_old;
        groups->at[i].tree_is_old = false;
    }
    groups->trees_are_old = false;
    fabric_each_port (port, master->fabric)
        vec_each (join, &managed_port(master, port)->joins)
            if (trees[join->mlid - FIRST_MLID].due)
                *vec_add(&trees[join->mlid - FIRST_MLID].members) =
                    (struct tree_member){port, join->state & JOIN_RECEIVES};
    for (size_t i = 0; i < count; i++) {
        if (trees[i].due)
            routing_update_tree(master, FIRST_MLID + i, trees[i].members.at,
                                trees[i].members.count);
        vec_free(&trees[i].members);
        lock_yield(&master->session->lock);
    }
    free(trees);
}
