/* Rules and levels of the policy that take no effect, or only half of it.
 *
 * Holding every rule against every earlier one would be quadratic. So each rule is looked up by
 * the hash of every subset of its conditions, which finds earlier rules that ask for the same or
 * less, and is compared range by range with only the first few. */
#include "checker.h"
#include "qos/check/rewrite.h"

enum condition {
    CONDITION_SOURCE,
    CONDITION_DESTINATION,
    CONDITION_CLASS,
    CONDITION_SERVICE,
    CONDITION_PKEY,
    CONDITIONS,
};

enum {
    COMPARED_RULES = 32,
    COMPARED_GROUPS = 16, /* a rule that names more is found by its hash alone */
    LARGEST_QOS_CLASS = 0xfff,
    RDMA_CM_SERVICES = 0x1060000, /* plus a TCP port */
};

typedef VEC(const struct match_rule *) rule_list;

/* 0 where there is no such condition. */
struct signature {
    uint64_t of[CONDITIONS];
};

static uint64_t hash_ranges(const struct ranges *ranges)
{
    return ranges->count ? hash_bytes(ranges->at, ranges->count * sizeof *ranges->at) : 0;
}

static bool means_every_port(const struct policy *policy, const struct policy_names *groups)
{
    vec_each (name, groups)
        if (name->index != NOT_GIVEN &&
            (policy->groups.at[name->index].node_types & NODES_ALL) == NODES_ALL)
            return true;
    return false;
}

static uint64_t hash_end(const struct policy *policy, const struct policy_names *groups,
                         const struct ranges *guids)
{
    if (means_every_port(policy, groups))
        return 0;
    uint64_t hash = hash_ranges(guids);
    vec_each (name, groups)
        hash += name->index == NOT_GIVEN ? hash_bytes(name->text, strlen(name->text))
                                         : hash_bytes(&name->index, sizeof name->index);
    return hash;
}

static struct signature signature_of(const struct policy *policy, const struct match_rule *rule)
{
    return (struct signature){{hash_end(policy, &rule->sources, &rule->source_guids),
                               hash_end(policy, &rule->destinations, &rule->destination_guids),
                               hash_ranges(&rule->classes), hash_ranges(&rule->service_ids),
                               hash_ranges(&rule->pkeys)}};
}

static uint64_t key_of(struct signature signature)
{
    uint64_t key = 0;
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        key = (key << 7 | key >> 57) * 0x9e3779b97f4a7c15 + signature.of[condition];
    return key;
}

/* The first rule in `seen` whose conditions are some or all of these. */
static const struct match_rule *find_by_subset(const struct map *seen, struct signature signature)
{
    unsigned present = 0;
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        present |= (signature.of[condition] != 0) << condition;
    const struct match_rule *first = NULL;
    for (unsigned subset = present;; subset = (subset - 1) & present) {
        struct signature part = {{0}};
        for (enum condition condition = 0; condition < CONDITIONS; condition++)
            part.of[condition] = subset >> condition & 1 ? signature.of[condition] : 0;
        const struct match_rule *rule = map_get(seen, key_of(part));
        if (rule && (!first || rule < first))
            first = rule;
        if (!subset)
            return first;
    }
}

static bool values_cover(const struct ranges *outer, const struct ranges *inner)
{
    return !outer->count || (inner->count && ranges_cover(outer, inner));
}

static bool group_is_among(const struct policy_names *groups, int index)
{
    vec_each (name, groups)
        if (index != NOT_GIVEN && name->index == index)
            return true;
    return false;
}

static bool end_covers(const struct policy *policy, const struct policy_names *outer_groups,
                       const struct ranges *outer_guids, const struct policy_names *groups,
                       const struct ranges *guids)
{
    if (!outer_groups->count)
        return values_cover(outer_guids, guids);
    if (outer_groups->count > COMPARED_GROUPS)
        return false;
    if (means_every_port(policy, outer_groups))
        return true;
    vec_each (name, outer_groups) {
        const struct port_group *group =
            name->index == NOT_GIVEN ? NULL : &policy->groups.at[name->index];
        if (group && group->guids.count && values_cover(&group->guids, guids))
            return true;
    }
    vec_each (name, groups)
        if (!group_is_among(outer_groups, name->index))
            return false;
    return groups->count;
}

static bool rule_covers(const struct policy *policy, const struct match_rule *outer,
                        const struct match_rule *rule)
{
    return values_cover(&outer->service_ids, &rule->service_ids) &&
           values_cover(&outer->pkeys, &rule->pkeys) &&
           values_cover(&outer->classes, &rule->classes) &&
           end_covers(policy, &outer->sources, &outer->source_guids, &rule->sources,
                      &rule->source_guids) &&
           end_covers(policy, &outer->destinations, &outer->destination_guids, &rule->destinations,
                      &rule->destination_guids);
}

/* `seen` has the rules before `place`, and perhaps later ones. */
static const struct match_rule *find_shadow(const struct policy *policy, const struct map *seen,
                                            const struct match_rule *rule,
                                            const struct match_rule *place)
{
    for (const struct match_rule *earlier = policy->rules.at;
         earlier < place && earlier < policy->rules.at + COMPARED_RULES; earlier++)
        if (rule_covers(policy, earlier, rule))
            return earlier;
    return find_by_subset(seen, signature_of(policy, rule));
}

static int sl_of(const struct qos_level *level)
{
    return level ? level->sl : NOT_GIVEN;
}

static bool same_section(const struct match_rule *a, const struct match_rule *b)
{
    return (a->ulp == ULP_NONE) == (b->ulp == ULP_NONE);
}

/* A line of qos-ulps gives an SL and nothing else. */
static bool gives_the_same(const struct policy *policy, const struct match_rule *rule,
                           const struct match_rule *earlier)
{
    const struct qos_level *level = policy_rule_level(policy, rule);
    const struct qos_level *earlier_level = policy_rule_level(policy, earlier);
    return level == earlier_level ||
           (rule->ulp != ULP_NONE && sl_of(level) == sl_of(earlier_level));
}

static void offer_move(const struct config *config, struct finding *finding,
                       const struct match_rule *rule, const struct match_rule *before)
{
    const struct document *document = &config->documents[CONFIG_POLICY];
    if (before->block.lines.last < rule->block.lines.first)
        rewrite_move(config, CONFIG_POLICY, rewrite_with_comments(document, rule->block.lines),
                     rewrite_with_comments(document, before->block.lines).first,
                     finding_fix(finding, "move it before line %u", before->block.lines.first));
}

static void report_shadowed(struct file_check *report, const struct match_rule *rule,
                            const struct match_rule *shadow)
{
    const struct policy *policy = &report->config->policy;
    struct finding *finding =
        check_report(report, RULE_NEVER_MATCHES, CONFIG_POLICY, rule->block.lines.first,
                     "This rule never matches: the one on line %u (%s) takes all its requests "
                     "first.%s",
                     shadow->block.lines.first, policy_rule_text(shadow).text,
                     same_section(rule, shadow) ? "" : " Match rules are tried before qos-ulps.");
    if (!finding || !same_section(rule, shadow))
        return;
    if (gives_the_same(policy, rule, shadow))
        check_offer_deletion(finding, rule->block.lines);
    else if (!rule_covers(policy, rule, shadow) &&
             key_of(signature_of(policy, rule)) != key_of(signature_of(policy, shadow)))
        offer_move(report->config, finding, rule, shadow);
}

/* Whether it tells one kind of traffic from the rest of a partition's. */
static bool picks_traffic(const struct match_rule *rule)
{
    return rule->service_ids.count || rule->classes.count || rule->ulp == ULP_SRP;
}

/* The earlier rule for whole partitions that gets this one's requests there, or NULL. */
static const struct match_rule *find_swallower(const struct policy *policy, const struct map *seen,
                                               const rule_list *by_pkey,
                                               const struct match_rule *rule)
{
    for (size_t i = 0; picks_traffic(rule) && i < by_pkey->count && i < COMPARED_RULES; i++) {
        const struct match_rule *earlier = by_pkey->at[i];
        struct match_rule there = *rule;
        there.pkeys = earlier->pkeys;
        if (!values_cover(&rule->pkeys, &earlier->pkeys) || !rule_covers(policy, earlier, &there) ||
            gives_the_same(policy, rule, earlier))
            continue;
        const struct match_rule *first = find_shadow(policy, seen, &there, earlier);
        if (!first || first >= earlier)
            return earlier;
    }
    return NULL;
}

static void report_swallowed(struct file_check *report, const struct match_rule *rule,
                             const struct match_rule *swallower)
{
    const struct policy *policy = &report->config->policy;
    int sl = sl_of(policy_rule_level(policy, swallower));
    struct finding *finding = check_report(
        report, RULE_SWALLOWED, CONFIG_POLICY, rule->block.lines.first,
        "This rule never matches with pkey %s: Linux's requests always carry one, so line %u (%s) "
        "takes them first%s.%s",
        ranges_text(&swallower->pkeys).text, swallower->block.lines.first,
        policy_rule_text(swallower).text,
        sl == NOT_GIVEN ? "" : label_printf(" and gives them SL%d", sl).text,
        same_section(rule, swallower) ? "" : " Match rules are tried before qos-ulps.");
    if (finding && same_section(rule, swallower))
        offer_move(report->config, finding, rule, swallower);
}

/* Only for a policy that tells services apart, and leaves some of rdma_cm's unnamed. */
static void check_ipoib_reach(struct file_check *report, const rule_list *rules)
{
    const struct policy *policy = &report->config->policy;
    struct range every_port = {RDMA_CM_SERVICES + 1, RDMA_CM_SERVICES + UINT16_MAX};
    int default_sl = sl_of(policy_default_level(policy));
    bool names_services = false;
    vec_each (rule, rules)
        names_services |= (*rule)->service_ids.count > 0;
    for (size_t i = 0; names_services && default_sl != NOT_GIVEN && i < rules->count; i++) {
        const struct match_rule *rule = rules->at[i];
        if (ranges_cover(&rule->service_ids, &(struct ranges){&every_port, 1}))
            return;
        if (rule->ulp == ULP_IPOIB && rule->own_level.sl != default_sl)
            check_report(report, RULE_IPOIB_TAKES_MORE, CONFIG_POLICY, rule->block.lines.first,
                         "This rule takes more than IPoIB: it matches by pkey alone, so rdma_cm "
                         "and SRP traffic there that no earlier rule names gets SL%d too, and not "
                         "the default's SL%d.",
                         rule->own_level.sl, default_sl);
    }
}

static bool names_only_empty_groups(const struct policy *policy, const struct policy_names *groups)
{
    vec_each (name, groups) {
        if (name->index == NOT_GIVEN)
            return false;
        const struct port_group *group = &policy->groups.at[name->index];
        if (group->node_types || group->guids.count || group->pkeys.count ||
            group->port_names.count || group->partitions.count)
            return false;
    }
    return groups->count;
}

/* Why no request can meet the rule's conditions, or NULL. */
static const char *impossibility(const struct policy *policy, const struct match_rule *rule)
{
    const struct ranges *from = &rule->source_guids, *to = &rule->destination_guids;
    if (rule->classes.count && rule->classes.at->low > LARGEST_QOS_CLASS)
        return "a QoS class is at most 4095";
    if (names_only_empty_groups(policy, &rule->sources))
        return "its source group has no members";
    if (names_only_empty_groups(policy, &rule->destinations))
        return "its destination group has no members";
    if (from->count == 1 && to->count == 1 && from->at->low == to->at->high)
        return "source-target-port-guid needs both ends in its list, and this one has one port";
    return NULL;
}

/* An SRP target never asks for a path, so a rule for one is complete as it is. */
static void check_direction(struct file_check *report, const struct map *all,
                            const struct match_rule *rule)
{
    const struct policy *policy = &report->config->policy;
    struct signature forth = signature_of(policy, rule), back = forth;
    back.of[CONDITION_SOURCE] = forth.of[CONDITION_DESTINATION];
    back.of[CONDITION_DESTINATION] = forth.of[CONDITION_SOURCE];
    int sl = sl_of(policy_rule_level(policy, rule));
    int default_sl = sl_of(policy_default_level(policy));
    if (rule->ulp == ULP_SRP || key_of(back) == key_of(forth) || map_get(all, key_of(back)) ||
        sl == default_sl || sl == NOT_GIVEN || default_sl == NOT_GIVEN)
        return;
    check_report(report, RULE_ONE_WAY, CONFIG_POLICY, rule->block.lines.first,
                 "This rule (%s) is one-way: SL%d out, but SL%d back unless another rule matches. "
                 "For both ways, add one with source and destination swapped.",
                 policy_rule_text(rule).text, sl, default_sl);
}

/* Lines of qos-ulps have its SL, and it has no limit that their paths would miss. */
static bool only_names_a_class(const struct policy *policy, const struct traffic_class *class)
{
    const struct qos_level *level = class->level;
    return level->mtu_limit == NOT_GIVEN && level->rate_limit == NOT_GIVEN &&
           level->packet_life == NOT_GIVEN && !level->pkeys.count && class_has_rules(policy, class);
}

static void check_levels(struct file_check *report)
{
    const struct policy *policy = &report->config->policy;
    bool *used = xcalloc(policy->levels.count + 1, sizeof *used);
    vec_each (rule, &policy->rules)
        if (rule->ulp == ULP_NONE && rule->level_name.text && rule->level_name.index != NOT_GIVEN)
            used[rule->level_name.index] = true;
    vec_each (class, &report->checker->classes)
        if (class->level && !used[class->level - policy->levels.at] &&
            (class_is_planned(class) || only_names_a_class(policy, class)))
            used[class->level - policy->levels.at] = true;
    for (size_t i = 0; i < policy->levels.count; i++)
        if (!used[i] && (int)i != policy->default_level)
            check_report(report, RULE_UNUSED_LEVEL, CONFIG_POLICY,
                         policy->levels.at[i].block.lines.first,
                         "No rule names the level \"%.100s\", so no path gets it.",
                         policy->levels.at[i].name);
    free(used);

    if (policy->default_level != NOT_GIVEN && policy->ulp_default.ulp != ULP_NONE)
        check_offer_deletion(
            check_report(
                report, RULE_NEVER_MATCHES, CONFIG_POLICY, policy->ulp_default.block.lines.first,
                "This default is never used: the level named default (line %u) comes first.",
                policy->levels.at[policy->default_level].block.lines.first),
            policy->ulp_default.block.lines);
}

void check_match_rules(struct file_check *report)
{
    const struct policy *policy = &report->config->policy;
    struct map seen = {0};
    rule_list effective = {0}, by_pkey = {0};
    vec_each (rule, &policy->rules) {
        const struct match_rule *shadow = find_shadow(policy, &seen, rule, rule);
        const char *reason = impossibility(policy, rule);
        if (shadow)
            report_shadowed(report, rule, shadow);
        else if (reason)
            check_report(report, RULE_NEVER_MATCHES, CONFIG_POLICY, rule->block.lines.first,
                         "This rule never matches a path between two ports: %s.", reason);
        else
            *vec_add(&effective) = rule;
        const struct match_rule *swallower =
            shadow || reason ? NULL : find_swallower(policy, &seen, &by_pkey, rule);
        if (swallower)
            report_swallowed(report, rule, swallower);
        if (!shadow && rule->pkeys.count && !rule->service_ids.count)
            *vec_add(&by_pkey) = rule;
        if (!shadow)
            map_put(&seen, key_of(signature_of(policy, rule)), rule);
    }
    vec_each (rule, &effective)
        check_direction(report, &seen, *rule);
    check_ipoib_reach(report, &effective);
    vec_free(&effective);
    vec_free(&by_pkey);
    map_clear(&seen, NULL);

    check_levels(report);
    if (policy->scopes.count)
        check_report(report, RULE_QOS_SETUP, CONFIG_POLICY, policy->scopes.at->block.lines.first,
                     "OpenSM accepts qos-setup and ignores it; ibqos programs it. After OpenSM "
                     "restarts, run apply again.");
}
