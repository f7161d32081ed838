/* MCMemberRecord: join, leave and query. */
#include "routing/routing.h"
#include "sa.h"

#define HAS(name) ((uint64_t)UMAD_SA_MCM_COMP_MASK_##name)

typedef struct umad_sa_mcmember_record member_record;

static const uint16_t widths[] = {128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4, 1, 0};

static bool has(const struct sa_call *call, uint64_t components)
{
    return (call->mask & components) == components;
}

static member_record wanted_record(const struct sa_call *call)
{
    member_record record;
    memcpy(&record, call->wanted, sizeof record);
    return record;
}

static unsigned join_state(const member_record *record)
{
    return record->scope_state & 0xf;
}

static unsigned code_of(uint8_t selection)
{
    return umad_sa_get_rate_mtu_or_life(selection);
}

/* A value counts only with its selector, whose component comes just before it. */
static bool selects(const struct sa_call *call, uint64_t selector, enum quantity quantity,
                    uint8_t have, uint8_t selection)
{
    return !has(call, selector | selector << 1) || sa_satisfies(quantity, code_of(have), selection);
}

static bool record_matches(const struct sa_call *call, const member_record *have)
{
    const uint64_t plain = HAS(MGID) | HAS(QKEY) | HAS(MLID) | HAS(TCLASS) | HAS(SL) |
                           HAS(FLOW_LABEL) | HAS(HOP_LIMIT) | HAS(SCOPE);
    member_record wanted = wanted_record(call);
    return sa_matches(call, call->mask & plain, widths, have) &&
           !(has(call, HAS(PKEY)) && be16toh(wanted.pkey ^ have->pkey) & PKEY_MASK) &&
           selects(call, HAS(MTU_SEL), QUANTITY_MTU, have->mtu, wanted.mtu) &&
           selects(call, HAS(RATE_SEL), QUANTITY_RATE, have->rate, wanted.rate) &&
           selects(call, HAS(LIFE_TIME_SEL), QUANTITY_LIFE, have->pkt_life, wanted.pkt_life);
}

static bool add_member(struct sa_call *call, const struct group *group, const struct port *port,
                       unsigned state)
{
    member_record record = group->record;
    struct gid gid = sa_gid_of(call->master, port);
    /* Linux drops an answer that names it by another prefix than it used. */
    if (has(call, HAS(PORT_GID)))
        memcpy(&gid, call->wanted + offsetof(member_record, portgid), sizeof gid);
    memcpy(record.portgid, &gid, sizeof gid);
    umad_sa_mcm_set_join_state(&record, state);
    return sa_add(call, &record);
}

static bool may_see(const struct sa_call *call, const struct group *group)
{
    return group->exists &&
           pkeys_include(call->master, call->requester, be16toh(group->record.pkey)) &&
           record_matches(call, &group->record);
}

static bool offer_joins(struct sa_call *call, const struct port *port)
{
    member_record wanted = wanted_record(call);
    vec_each (join, &managed_port(call->master, port)->joins) {
        const struct group *group = &call->master->groups->at[join->mlid - FIRST_MLID];
        if (has(call, HAS(JOIN_STATE)) && !(join->state & join_state(&wanted)))
            continue;
        if (may_see(call, group) && !add_member(call, group, port, join->state))
            return false;
    }
    return true;
}

/* Who the members are is told only to a requester with the SA's key, or about itself. Others get
 * one record a group. */
void sa_find_members(struct sa_call *call)
{
    struct master *master = call->master;
    if (has(call, HAS(PORT_GID))) {
        const struct port *port = sa_port_by_gid(master, wanted_record(call).portgid);
        if (port && (call->trusted || port == call->requester))
            offer_joins(call, port);
        return;
    }
    for (size_t i = 0; i < master->groups->count; i++) {
        const struct group *group = &master->groups->at[i];
        bool listed_by_members = call->trusted && group->members;
        if (!listed_by_members && may_see(call, group) && !sa_add(call, &group->record))
            return;
    }
    if (call->trusted)
        fabric_each_port (port, master->fabric)
            if (!offer_joins(call, port))
                return;
}

/* A port joins and leaves for itself alone. */
static unsigned check_member(const struct sa_call *call, const member_record *wanted)
{
    if (!has(call, HAS(PORT_GID) | HAS(JOIN_STATE)))
        return UMAD_SA_STATUS_INSUF_COMPS;
    const struct port *port = sa_port_by_gid(call->master, wanted->portgid);
    if (!port)
        return UMAD_SA_STATUS_INVALID_GID;
    if (port != call->requester)
        return UMAD_SA_STATUS_REQ_DENIED;
    return join_state(wanted) ? UMAD_SA_STATUS_SUCCESS : UMAD_SA_STATUS_REQ_INVALID;
}

static bool port_can_carry(const struct sa_call *call, const member_record *group)
{
    const struct port *port = call->requester;
    return pkeys_include(call->master, port, be16toh(group->pkey)) &&
           code_of(group->mtu) <= port_mtu_code(port) &&
           rate_code_gbps(code_of(group->rate)) <= link_nominal_gbps(port->rate);
}

/* What suits every host if the request allows that, and otherwise what suits this one. */
static bool choose(const struct sa_call *call, uint64_t selector, enum quantity quantity,
                   unsigned common, unsigned own, uint8_t *selection)
{
    int code = (int)common;
    if (has(call, selector | selector << 1)) {
        code = sa_select(quantity, common, *selection);
        if (code < 0)
            code = sa_select(quantity, own, *selection);
    }
    if (code >= 0 && quantity == QUANTITY_RATE)
        code = (int)sa_known_rate(call->master, code);
    *selection = sa_exactly(code);
    return code >= 0;
}

static bool settle_parameters(const struct sa_call *call, member_record *record)
{
    const struct master *master = call->master;
    unsigned scope = record->mgid[0]         ? record->mgid[1] & 0xf
                     : has(call, HAS(SCOPE)) ? record->scope_state >> 4
                                             : UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL;
    memset(record->portgid, 0, sizeof record->portgid);
    memset(&record->proxy_join, 0, sizeof *record - offsetof(member_record, proxy_join));
    record->scope_state = umad_sa_mcm_set_scope_state(scope, 0);
    if (!has(call, HAS(HOP_LIMIT)))
        record->sl_flow_hop &= htobe32(~0xffU);
    return choose(call, HAS(MTU_SEL), QUANTITY_MTU, master->groups->mtu,
                  port_mtu_code(call->requester), &record->mtu) &&
           choose(call, HAS(RATE_SEL), QUANTITY_RATE, master->groups->rate,
                  rate_code_for(link_nominal_gbps(call->requester->rate)), &record->rate) &&
           choose(call, HAS(LIFE_TIME_SEL), QUANTITY_LIFE, master->config->settings.subnet_timeout,
                  UMAD_SA_RATE_MTU_PKT_LIFE_MASK, &record->pkt_life);
}

/* An IP group names its partition in its address. Another partition's member must not make it
 * first, with a key that would shut the rightful hosts out. */
static bool mgid_is_valid(const member_record *record)
{
    static const uint8_t none[GID_BYTES];
    const uint8_t *mgid = record->mgid;
    if (mgid_is_ip(mgid) && ((mgid[4] << 8 | mgid[5]) ^ be16toh(record->pkey)) & PKEY_MASK)
        return false;
    /* Link-local addresses with this signature are the SA's to give out. */
    if ((mgid[1] & 0xf) == UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL && mgid[2] == 0xa0 && mgid[3] == 0x1b)
        return false;
    /* Of the flags, only "transient" has a meaning. */
    return (mgid[0] == 0xff && mgid[1] >> 4 <= 1) || !memcmp(mgid, none, sizeof none);
}

/* A host that has not yet heard of a change to the broadcast group must not make an IP group with
 * the old values, which would shut out those that have. */
static bool follow_broadcast(const struct sa_call *call, member_record *record)
{
    if (!mgid_is_ip(record->mgid))
        return true;
    *record = group_like_broadcast(call->master, *record);
    return record_matches(call, record);
}

/* Another SL would take a group over VLs that the engine keeps for certain paths. */
static bool routing_allows(const struct sa_call *call, const member_record *record)
{
    unsigned sl = be32toh(record->sl_flow_hop) >> 28;
    return routing_group_sl(call->master, sl) == sl;
}

static struct group *create(struct sa_call *call, member_record record)
{
    struct group *group = NULL;
    if (!has(call, HAS(QKEY) | HAS(PKEY) | HAS(SL) | HAS(FLOW_LABEL) | HAS(TCLASS)))
        call->status = UMAD_SA_STATUS_INSUF_COMPS;
    else if (!(join_state(&record) & JOIN_FULL) || !mgid_is_valid(&record) ||
             !settle_parameters(call, &record) || !follow_broadcast(call, &record) ||
             !port_can_carry(call, &record) || !routing_allows(call, &record))
        call->status = UMAD_SA_STATUS_REQ_INVALID;
    else if (!(group = group_create(call->master, &record)))
        call->status = UMAD_SA_STATUS_NO_RESOURCES;
    return group;
}

void sa_join(struct sa_call *call)
{
    struct master *master = call->master;
    member_record wanted = wanted_record(call);
    call->status = check_member(call, &wanted);
    if (call->status)
        return;
    if (!has(call, HAS(MGID)))
        memset(wanted.mgid, 0, sizeof wanted.mgid);
    struct group *group = group_find(master, wanted.mgid);
    unsigned state = group ? group_state_of(master, group, call->requester) : 0;
    if (!state && managed_port(master, call->requester)->joins.count >= MOST_JOINS_A_PORT)
        call->status = UMAD_SA_STATUS_NO_RESOURCES;
    else if (!group)
        group = create(call, wanted);
    else if (!record_matches(call, &group->record) || !port_can_carry(call, &group->record))
        call->status = UMAD_SA_STATUS_REQ_INVALID;
    if (!group || call->status)
        return;
    state |= join_state(&wanted);
    group_set_state(master, group, call->requester, state);
    add_member(call, group, call->requester, state);
}

void sa_leave(struct sa_call *call)
{
    member_record wanted = wanted_record(call);
    call->status = has(call, HAS(MGID)) ? check_member(call, &wanted) : UMAD_SA_STATUS_INSUF_COMPS;
    if (call->status)
        return;
    struct group *group = group_find(call->master, wanted.mgid);
    unsigned state = group ? group_state_of(call->master, group, call->requester) : 0;
    if (!group || join_state(&wanted) & ~state) {
        call->status = UMAD_SA_STATUS_REQ_INVALID;
        return;
    }
    /* As in OpenSM, the answer has the states that are left. */
    unsigned left = state & ~join_state(&wanted);
    add_member(call, group, call->requester, left);
    group_set_state(call->master, group, call->requester, left);
}
