#include "qos/config/match.h"

#include "qos/config/subnet_state.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

static bool end_matches(const struct subnet *subnet, const struct policy_names *groups,
                        const struct ranges *guids, const struct port *port)
{
    if (guids->count)
        return ranges_contain(guids, port->guid);
    vec_each (name, groups)
        if (name->index != NOT_GIVEN &&
            subnet_group_has(subnet, &subnet->config->policy.groups.at[name->index], port))
            return true;
    return !groups->count;
}

static bool number_matches(const struct ranges *ranges, bool carried, uint64_t value)
{
    return !ranges->count || (carried && ranges_contain(ranges, value));
}

enum mismatch path_rule_mismatch(const struct subnet *subnet, const struct match_rule *rule,
                                 const struct path_request *request)
{
    if (!end_matches(subnet, &rule->sources, &rule->source_guids, request->source))
        return MISMATCH_SOURCE;
    if (!end_matches(subnet, &rule->destinations, &rule->destination_guids, request->destination))
        return MISMATCH_DESTINATION;
    if (!number_matches(&rule->classes, request->has_qos_class, request->qos_class))
        return MISMATCH_QOS_CLASS;
    if (!number_matches(&rule->service_ids, request->has_service_id, request->service_id))
        return MISMATCH_SERVICE_ID;
    if (!number_matches(&rule->pkeys, request->has_pkey, request->pkey & PKEY_MASK))
        return MISMATCH_PKEY;
    return MISMATCH_NONE;
}

static void choose_level(const struct subnet *subnet, const struct path_request *request,
                         struct path_answer *answer)
{
    const struct policy *policy = &subnet->config->policy;
    if (subnet_policy_state(subnet) != POLICY_IN_FORCE)
        return;
    vec_each (rule, &policy->rules) {
        if (!path_rule_mismatch(subnet, rule, request)) {
            answer->rule = rule;
            break;
        }
        answer->rules_passed++;
    }
    answer->level =
        answer->rule ? policy_rule_level(policy, answer->rule) : policy_default_level(policy);
}

static bool can_talk(enum membership a, enum membership b)
{
    return a && b && (a >= MEMBER_FULL || b >= MEMBER_FULL);
}

/* One end of a path. A port is no member of a partition whose key its table has no room for. */
struct end {
    const struct subnet *subnet;
    const struct port *port;
    size_t held; /* 0 if all of its keys fit */
    uint16_t keys[PKEY_SLOTS_USED];
};

static void look_at_end(struct end *end, const struct subnet *subnet, const struct port *port)
{
    size_t room = MIN(port->node->partition_cap, PKEY_SLOTS_USED);
    bool may_overflow = room && 2 * subnet->config->partitions.in_force.count > room;
    end->subnet = subnet;
    end->port = port;
    end->held = may_overflow && subnet_pkeys(subnet, port, end->keys, room) > room ? room : 0;
}

static enum membership membership_of(const struct end *end, const struct partition *partition)
{
    bool fits = !end->held;
    for (size_t i = 0; i < end->held; i++)
        fits |= (end->keys[i] & PKEY_MASK) == partition->pkey;
    return fits ? subnet_membership(end->subnet, partition, end->port) : MEMBER_NONE;
}

static bool is_shared(const struct end ends[2], const struct partition *partition)
{
    return can_talk(membership_of(&ends[0], partition), membership_of(&ends[1], partition));
}

/* OpenSM sorts keys in network byte order, so on x86 and Arm the low byte counts most. It comes to
 * a limited member and one that holds both keys only in a second and a third pass. */
static unsigned search_order(unsigned pkey, enum membership source, enum membership destination)
{
    unsigned pass = (source == MEMBER_BOTH && destination == MEMBER_LIMITED) +
                    2 * (source == MEMBER_LIMITED && destination == MEMBER_BOTH);
    return pass << 16 | __builtin_bswap16(pkey);
}

/* With no pkey asked for, the first that the ends share, as the source holds it. */
static void choose_any_pkey(const struct subnet *subnet, const struct end ends[2],
                            struct path_answer *answer)
{
    unsigned best = UINT_MAX;
    vec_each (partition, &subnet->config->partitions.in_force) {
        enum membership source = membership_of(&ends[0], partition);
        enum membership destination = membership_of(&ends[1], partition);
        unsigned order = search_order(partition->pkey, source, destination);
        if (order > best || !can_talk(source, destination))
            continue;
        bool full = source == MEMBER_FULL || (source == MEMBER_BOTH && destination != MEMBER_FULL);
        best = order;
        answer->partition = partition;
        answer->pkey = partition->pkey | (full ? PKEY_FULL : 0);
    }
}

static enum path_refusal choose_pkey(const struct subnet *subnet,
                                     const struct path_request *request, struct path_answer *answer)
{
    const struct partitions *partitions = &subnet->config->partitions;
    const struct ranges *allowed =
        answer->level && answer->level->pkeys.count ? &answer->level->pkeys : NULL;
    struct end ends[2];
    look_at_end(&ends[0], subnet, request->source);
    look_at_end(&ends[1], subnet, request->destination);
    if (request->has_pkey) {
        answer->pkey = request->pkey;
        answer->partition = partitions_find(partitions, request->pkey);
        if (!answer->partition || !is_shared(ends, answer->partition))
            return PATH_PKEY_NOT_SHARED;
        return allowed && !ranges_contain(allowed, request->pkey & PKEY_MASK)
                   ? PATH_PKEY_NOT_IN_LEVEL
                   : PATH_GRANTED;
    }
    if (!allowed) {
        choose_any_pkey(subnet, ends, answer);
        return answer->partition ? PATH_GRANTED : PATH_NO_SHARED_PKEY;
    }
    vec_each (partition, &partitions->in_force) {
        if (ranges_contain(allowed, partition->pkey) && is_shared(ends, partition)) {
            answer->partition = partition;
            answer->pkey = partition->pkey;
            return PATH_GRANTED;
        }
    }
    struct path_answer any = {0};
    choose_any_pkey(subnet, ends, &any);
    return any.partition ? PATH_PKEY_NOT_IN_LEVEL : PATH_NO_SHARED_PKEY;
}

/* The end that has no room for a key that the files let the two share, or NULL. */
static const struct port *find_crowded(const struct subnet *subnet,
                                       const struct path_request *request,
                                       const struct path_answer *answer)
{
    const struct ranges *allowed = answer->level ? &answer->level->pkeys : &(struct ranges){0};
    struct end ends[2];
    look_at_end(&ends[0], subnet, request->source);
    look_at_end(&ends[1], subnet, request->destination);
    vec_each (partition, &subnet->config->partitions.in_force) {
        bool wanted = request->has_pkey
                          ? partition == answer->partition
                          : !allowed->count || ranges_contain(allowed, partition->pkey);
        if (wanted && !is_shared(ends, partition) &&
            can_talk(subnet_membership(subnet, partition, request->source),
                     subnet_membership(subnet, partition, request->destination)))
            return ends[membership_of(&ends[0], partition) != MEMBER_NONE].port;
    }
    return NULL;
}

static void find_causes(const struct subnet *subnet, const struct path_request *request,
                        const struct walk *walk, struct path_answer *answer)
{
    if (answer->refusal == PATH_NO_ROUTE && walk) {
        answer->walk_end = walk->end;
        answer->stuck = walk->stuck;
        answer->stopped_at = walk->hop_count ? walk->hops[walk->hop_count - 1].out : NULL;
    } else if (answer->refusal == PATH_SL_DROPPED) {
        answer->stopped_at = walk ? walk->dropped_at[answer->sl] : NULL;
    } else if (answer->refusal != PATH_SL_CONFLICT) {
        answer->crowded = find_crowded(subnet, request, answer);
    }
    if (answer->partition) {
        answer->memberships[0] = subnet_membership(subnet, answer->partition, request->source);
        answer->memberships[1] = subnet_membership(subnet, answer->partition, request->destination);
    }
}

static enum path_refusal choose_sl(const struct subnet *subnet, const struct path_request *request,
                                   const struct walk *walk, struct path_answer *answer)
{
    const struct qos_level *level = answer->level;
    if (level && level->sl == NOT_GIVEN)
        return PATH_SL_DROPPED;
    if (level)
        answer->sl = level->sl;
    else
        answer->sl = request->has_sl ? request->sl % SL_COUNT : answer->partition->sl;
    if (request->has_sl && request->sl != answer->sl)
        return PATH_SL_CONFLICT;
    bool dropped = walk && subnet->config->settings.qos && walk->dropped_sls >> answer->sl & 1;
    return dropped ? PATH_SL_DROPPED : PATH_GRANTED;
}

static void apply_limits(const struct qos_level *level, struct path_answer *answer)
{
    if (level->mtu_limit != NOT_GIVEN && (!answer->mtu || answer->mtu > (unsigned)level->mtu_limit))
        answer->mtu = level->mtu_limit;
    if (level->rate_limit != NOT_GIVEN &&
        (!answer->rate || rate_code_gbps(answer->rate) > rate_code_gbps(level->rate_limit)))
        answer->rate = level->rate_limit;
    if (level->packet_life != NOT_GIVEN)
        answer->packet_life = level->packet_life;
}

struct path_answer path_match(const struct subnet *subnet, const struct path_request *request,
                              const struct walk *walk)
{
    struct path_answer answer = {
        .mtu = walk ? walk->mtu : 0,
        .rate = walk ? walk->rate : 0,
        .packet_life = subnet->config->settings.subnet_timeout,
    };
    choose_level(subnet, request, &answer);
    if (answer.level)
        apply_limits(answer.level, &answer);
    if (request->source->guid == request->destination->guid)
        answer.packet_life = 0;

    answer.refusal = choose_pkey(subnet, request, &answer);
    if (!answer.refusal)
        answer.refusal = choose_sl(subnet, request, walk, &answer);
    /* The tables on a way that leads nowhere are not to blame. */
    bool by_tables = answer.refusal == PATH_SL_DROPPED && (!answer.level || answer.level->sl >= 0);
    if ((!answer.refusal || by_tables) && walk && walk->end != WALK_ARRIVED)
        answer.refusal = PATH_NO_ROUTE;
    if (answer.refusal)
        find_causes(subnet, request, walk, &answer);
    return answer;
}

static struct label not_among(const struct port *port, const struct policy_names *groups)
{
    struct label text = label_printf("%s is not in %s%s", port_name(port).text,
                                     groups->count ? groups->at->text : "its GUIDs",
                                     groups->count > 1 ? " or the other groups" : "");
    text_sanitize(text.text);
    return text;
}

static struct label other_number(const char *what, bool carried, struct label value)
{
    return carried ? label_printf("the request's %s is %s", what, value.text)
                   : label_printf("the request carries no %s", what);
}

struct label path_mismatch_text(enum mismatch mismatch, const struct match_rule *rule,
                                const struct path_request *request)
{
    switch (mismatch) {
    case MISMATCH_SOURCE:
        return not_among(request->source, &rule->sources);
    case MISMATCH_DESTINATION:
        return not_among(request->destination, &rule->destinations);
    case MISMATCH_QOS_CLASS:
        return other_number("QoS class", request->has_qos_class,
                            label_printf("%u", request->qos_class));
    case MISMATCH_SERVICE_ID:
        return other_number("service ID", request->has_service_id,
                            label_printf("0x%" PRIx64, request->service_id));
    case MISMATCH_PKEY:
        return other_number("pkey", request->has_pkey, label_printf("0x%04x", request->pkey));
    default:
        return label_printf("it matches");
    }
}

static struct label no_route_text(const struct path_answer *answer)
{
    const char *node = answer->stuck ? answer->stuck->name : "a switch";
    switch (answer->walk_end) {
    case WALK_LINK_DOWN:
        return label_printf("the link at %s is down", port_name(answer->stopped_at).text);
    case WALK_ASTRAY:
        return label_printf("the forwarding tables lead to %s, not to the destination", node);
    case WALK_LOOP:
        return label_printf("the forwarding tables loop at %s", node);
    default:
        return label_printf("the forwarding table of %s has no route to the destination", node);
    }
}

static struct label not_shared_text(const struct path_answer *answer,
                                    const struct path_request *request)
{
    const enum membership *ends = answer->memberships;
    unsigned pkey = request->pkey & PKEY_MASK;
    if (!answer->partition)
        return label_printf("no partition has pkey 0x%04x", pkey);
    if (ends[0] && ends[1])
        return label_printf("both ends are limited members of partition 0x%04x, and one must be "
                            "full",
                            pkey);
    if (!ends[0] && !ends[1])
        return label_printf("neither end is in partition 0x%04x", pkey);
    return label_printf("%s is not in partition 0x%04x",
                        port_name(ends[0] ? request->destination : request->source).text, pkey);
}

struct label path_refusal_text(const struct path_answer *answer, const struct path_request *request)
{
    if (answer->crowded)
        return label_printf("the P_Key table of %s has no room for the key that the ends share",
                            port_name(answer->crowded).text);
    switch (answer->refusal) {
    case PATH_NO_ROUTE:
        return no_route_text(answer);
    case PATH_NO_SHARED_PKEY:
        return label_printf("the ends share no partition in which one of them is a full member");
    case PATH_PKEY_NOT_SHARED:
        return not_shared_text(answer, request);
    case PATH_PKEY_NOT_IN_LEVEL:
        return label_printf(
            "the level allows only pkeys %s, %s", ranges_text(&answer->level->pkeys).text,
            request->has_pkey ? "not the one asked for" : "and the ends share none of those");
    case PATH_SL_CONFLICT:
        return label_printf("the request asks for SL%u, but the policy gives SL%u", request->sl,
                            answer->sl);
    case PATH_SL_DROPPED:
        if (answer->level && answer->level->sl == NOT_GIVEN)
            return label_printf("the level's SL is out of range");
        return label_printf("SL%u maps to VL15 on the way%s%s", answer->sl,
                            answer->stopped_at ? ", at " : "",
                            answer->stopped_at ? port_name(answer->stopped_at).text : "");
    default:
        return label_printf("there is a path");
    }
}
