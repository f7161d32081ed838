/* Which path queries lead to a class, and what is left to the hosts. */
#include "internal.h"

#include <inttypes.h>
#include <strings.h>

/* No rule is likely to name it. */
static const struct query other_service = {RDMA_CM_TCP + UINT16_MAX, 0, PKEY_DEFAULT};

static bool meets(const struct ranges *ranges, bool carried, uint64_t value)
{
    return !ranges->count || (carried && ranges_contain(ranges, value));
}

const struct match_rule *query_rule(const struct policy *policy, struct query query)
{
    vec_each (rule, &policy->rules)
        if (!rule->sources.count && !rule->destinations.count && !rule->source_guids.count &&
            !rule->destination_guids.count &&
            meets(&rule->service_ids, query.service_id, query.service_id) &&
            meets(&rule->classes, query.service_id || query.qos_class, query.qos_class) &&
            meets(&rule->pkeys, true, query.pkey))
            return rule;
    return NULL;
}

bool class_owns_rule(const struct policy *policy, const struct traffic_class *class,
                     const struct match_rule *rule)
{
    if (!rule->ulp)
        return class->level && policy_rule_level(policy, rule) == class->level;
    if (rule->own_level.sl != (int)class->sl || rule_takes_every_service(rule))
        return false;
    const char *name = ulp_class_name(rule);
    if (name && !strncasecmp(name, class->name.text, strlen(name)))
        return true;
    const struct qos_level *fallback = policy_default_level(policy);
    return (!name || class_is_planned(class)) && (!fallback || fallback->sl != (int)class->sl);
}

bool class_has_rules(const struct policy *policy, const struct traffic_class *class)
{
    vec_each (rule, &policy->rules)
        if (class_owns_rule(policy, class, rule))
            return true;
    return false;
}

/* An earlier rule that gives one of this rule's queries another SL, or NULL. */
static const struct match_rule *rule_in_the_way(const struct policy *policy,
                                                const struct match_rule *rule, unsigned sl)
{
    struct query query = {0, rule->classes.count ? rule->classes.at->low : 0,
                          rule->pkeys.count ? rule->pkeys.at->low : PKEY_DEFAULT};
    for (size_t i = 0; !i || i < rule->service_ids.count; i++) {
        query.service_id = rule->service_ids.count ? rule->service_ids.at[i].low : 0;
        const struct match_rule *first = query_rule(policy, query);
        const struct qos_level *level = first ? policy_rule_level(policy, first) : NULL;
        if (level && first < rule && level->sl != (int)sl)
            return first;
    }
    return NULL;
}

static bool is_ipoib(const struct traffic_class *class)
{
    return !strcasecmp(class->name.text, "ipoib");
}

bool class_is_reached(const struct config *config, const struct traffic_class *class,
                      struct error *error)
{
    const struct policy *policy = &config->policy;
    const struct known_class *known = known_class_named(class->name.text);
    if (known && (known->services->low || is_ipoib(class)) && !class_has_rules(policy, class))
        return fail(error, "no rule gives its path queries SL%u", class->sl);
    vec_each (rule, &policy->rules) {
        const struct match_rule *first =
            class_owns_rule(policy, class, rule) ? rule_in_the_way(policy, rule, class->sl) : NULL;
        if (first)
            return fail(error,
                        "its path queries cannot be told apart from those of an earlier rule "
                        "(%s), which gives them SL%d",
                        policy_rule_text(first).text, policy_rule_level(policy, first)->sl);
    }
    return true;
}

static struct label rule_match_text(const struct match_rule *rule)
{
    const struct ranges *ids = &rule->service_ids;
    bool by_port = ids->count && ids->at->low >= RDMA_CM_TCP &&
                   ids->at[ids->count - 1].high <= other_service.service_id;
    if (!by_port || rule->sources.count || rule->destinations.count || rule->classes.count ||
        rule->pkeys.count)
        return policy_rule_text(rule);
    struct label text = {"rdma_cm port "};
    vec_each (range, ids) {
        text = label_printf("%s%s%" PRIu64, text.text, range == ids->at ? "" : ",",
                            range->low - RDMA_CM_TCP);
        if (range->high > range->low)
            text = label_printf("%s-%" PRIu64, text.text, range->high - RDMA_CM_TCP);
    }
    return text;
}

struct label class_match_text(const struct config *config, const struct traffic_class *class)
{
    if (class->is_default)
        return label_printf("all else");
    struct label text = {""};
    size_t count = 0;
    vec_each (rule, &config->policy.rules)
        if (class_owns_rule(&config->policy, class, rule) && !count++)
            text = rule_match_text(rule);
    if (count > 1)
        return label_printf("%.100s, and %zu more", text.text, count - 1);
    return count ? text : label_printf("no rule: by its SL");
}

struct label class_host_setting(const struct classes *classes, const struct traffic_class *class)
{
    const struct known_class *known = known_class_named(class->name.text);
    if (!known || !known->setting || classes->routing != ROUTING_PLAIN)
        return (struct label){""};
    return label_printf("%s%u", known->setting, class->sl);
}

const char *class_caveat(const struct config *config, const struct traffic_class *class)
{
    const struct policy *policy = &config->policy;
    const struct known_class *known = known_class_named(class->name.text);
    bool has_rules = class_has_rules(policy, class);
    if (class->is_default || (!has_rules && !class_is_planned(class)))
        return NULL;
    if (!has_rules && config->settings.routing == ROUTING_TORUS)
        return "no path query tells it apart, and on a torus an SL that a program picks itself "
               "can deadlock: give it a match";
    if (!has_rules && !(known && known->setting))
        return "no path query tells it apart, so its programs must pick its SL (perftest's -S "
               "does, but not with -R)";
    const struct match_rule *other = query_rule(policy, other_service);
    if (other && class_owns_rule(policy, class, other) && is_ipoib(class))
        return "its rule goes by the pkey alone, so it also takes the rdma_cm services that no "
               "earlier rule names";
    const struct match_rule *own =
        known && known->services->low
            ? query_rule(policy, (struct query){known->services->low, 0, PKEY_DEFAULT})
            : NULL;
    if (known && known->services->low && !(own && class_owns_rule(policy, class, own)))
        return "its usual service ID does not get its SL by itself; only its match does";
    return known && (known->setting || (own && class_owns_rule(policy, class, own))) ? known->caveat
                                                                                     : NULL;
}
