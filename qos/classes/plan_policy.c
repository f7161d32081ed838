/* A class's SL, level and rules. Each edit parses the files again, so nothing is held across one.
 *
 * Every query of Linux's carries a pkey, so a rule that goes by the pkey alone must come last. Such
 * rules go at the end of qos-ulps, which is tried after all match rules, and name the class's SL.
 */
#include "internal.h"

#include "qos/check/rewrite.h"
#include "qos/config/outline.h"
#include "qos/model/target.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

/* In a rule's `use:` text or comment, before the class's name: only such rules are ever removed. */
#define OUR_MARK "class "

static void apply(struct config *config, struct edits *edits)
{
    config_edit(config, edits);
    edits_free(edits);
}

static void add(struct config *config, enum policy_section section, const char *text)
{
    struct edits edits = {0};
    policy_edit_add(&config->policy, section, text, &edits);
    apply(config, &edits);
}

static void delete_line(struct config *config, unsigned line)
{
    struct outline_edit edit = {0};
    struct item item;
    if (outline_item_at(config, CONFIG_POLICY, line, &item))
        outline_delete(config, &item, &edit, &(struct error){""});
    apply(config, &edit.edits);
}

/* False if there is none. Its `level` lasts until the next edit. */
static bool find_class(const struct config *config, const char *name, struct traffic_class *class)
{
    struct classes classes;
    classes_list(config, &classes);
    const struct traffic_class *found = classes_find(&classes, name);
    *class = found ? *found : (struct traffic_class){.sl = 0};
    vec_free(&classes);
    return found != NULL;
}

static unsigned default_sl(const struct config *config)
{
    const struct qos_level *level = policy_default_level(&config->policy);
    return level && level->sl != NOT_GIVEN ? level->sl : 0;
}

static struct label group_name(const char *class)
{
    return label_printf("%s-hosts", class);
}

static bool is_ours(const struct config *config, const struct match_rule *rule, const char *name)
{
    struct label mark = label_printf("%s%s%s", rule->ulp ? " " : "", OUR_MARK, name);
    size_t length = strlen(mark.text);
    struct slice line = document_line(&config->documents[CONFIG_POLICY], rule->block.lines.last);
    if (!rule->ulp)
        return rule->use && !strcasecmp(rule->use, mark.text);
    return line.length >= length && !strncasecmp(line.at + line.length - length, mark.text, length);
}

/* ---- Levels ---- */

void plan_use(struct config *config, const char *name, const char *share, bool shares_vl)
{
    const struct qos_level *level = policy_level(&config->policy, name);
    if (!level)
        return;
    const char *old = level->use ? level->use : "", *ours = strstr(old, CLASS_SHARE_WORD);
    const char *rest = ours ? ours + strcspn(ours, " \t,;") : "";
    if (!strncmp(rest, " " SHARED_WORD, strlen(" " SHARED_WORD)))
        rest += strlen(" " SHARED_WORD);
    int kept = (int)(ours ? (size_t)(ours - old) : strlen(old));
    while (kept && strchr(" \t,;", old[kept - 1]))
        kept--;
    char *use =
        xasprintf("%.*s%s%s%s%s%s", kept, old, kept && *share ? ", " : "",
                  *share ? CLASS_SHARE_WORD : "", share, shares_vl ? " " SHARED_WORD : "", rest);
    const struct policy_field *field = policy_block_field(&level->block, "use");
    struct edits edits = {0};
    if (*use && strcmp(use, old) != 0)
        rewrite_field(config, &level->block, "use", use, &edits);
    else if (!*use && field)
        edits_delete(&edits, CONFIG_POLICY, field->lines);
    free(use);
    apply(config, &edits);
}

static void set_level(struct config *config, const char *name, unsigned sl)
{
    const struct qos_level *level = policy_level(&config->policy, name);
    struct edits edits = {0};
    if (!level)
        add(config, SECTION_LEVELS,
            label_printf("qos-level\n    name: %s\n    sl: %u\nend-qos-level", name, sl).text);
    else if (level->sl != (int)sl)
        rewrite_field(config, &level->block, "sl", label_printf("%u", sl).text, &edits);
    apply(config, &edits);
}

/* OpenSM needs a default, and that beats the partitions' SLs, so rules keep those. */
static void add_default(struct config *config)
{
    if (policy_default_level(&config->policy))
        return;
    set_level(config, "default", 0);
    for (size_t i = 0; i < config->partitions.entries.count; i++) {
        const struct partition_entry *entry = &config->partitions.entries.at[i];
        if (entry->flags.sl && !query_rule(&config->policy, (struct query){.pkey = entry->pkey}))
            add(config, SECTION_ULPS,
                label_printf("any, pkey 0x%04x : %u", entry->pkey, entry->flags.sl).text);
    }
}

/* A line of qos-ulps for that partition and nothing else, which takes its queries; or NULL. */
static const struct match_rule *partition_rule(const struct config *config, unsigned pkey)
{
    const struct match_rule *rule = query_rule(&config->policy, (struct query){.pkey = pkey});
    bool alone =
        rule && rule->ulp && rule->pkeys.count == 1 && rule->pkeys.at->low == rule->pkeys.at->high;
    return alone ? rule : NULL;
}

/* The SL that it has, unless unclassified traffic or another planned class has that too. */
static bool choose_sl(const struct config *config, const char *name, unsigned *sl,
                      struct error *error)
{
    struct classes classes;
    classes_list(config, &classes);
    const struct traffic_class *own = classes_find(&classes, name);
    unsigned used = 1, barred = 1;
    vec_each (class, &classes) {
        used |= 1U << class->sl;
        barred |= (class != own && (class->is_default || class_is_planned(class))) << class->sl;
    }
    bool keeps = own && (own->is_default || !(barred >> own->sl & 1));
    unsigned vacant = ~used & ((1U << SL_COUNT) - 1);
    *sl = keeps ? own->sl : (unsigned)__builtin_ctz(vacant | 1U << SL_COUNT);
    if (classes.routing == ROUTING_TORUS && !(used >> TORUS_LEVEL_SL) && !(own && own->is_default))
        *sl = TORUS_LEVEL_SL;
    vec_free(&classes);
    return *sl < SL_COUNT || fail(error, "all %d SLs are in use", SL_COUNT);
}

/* ---- Rules ---- */

static void set_partition_sl(struct config *config, unsigned pkey, unsigned sl)
{
    if (config->settings.routing == ROUTING_TORUS)
        sl &= TORUS_LEVEL_SL;
    struct edits edits = {0};
    if (!config->partitions.present && sl)
        edits_append(&edits, CONFIG_PARTITIONS, "Default=0x7fff, ipoib, sl=%u : ALL=full;", sl);
    vec_each (entry, &config->partitions.entries)
        if (entry->pkey == pkey && entry->flags.sl != sl && (entry->ipoib || entry->flags.sl))
            partitions_edit_flag(&config->documents[CONFIG_PARTITIONS], entry, "sl",
                                 sl ? label_printf("%u", sl).text : NULL, &edits);
    apply(config, &edits);
}

/* Returns whether there were any. */
static bool remove_our_rules(struct config *config, const char *name)
{
    bool removed = false;
    for (size_t i = config->policy.rules.count; i--;) {
        if (i >= config->policy.rules.count || !is_ours(config, &config->policy.rules.at[i], name))
            continue;
        const struct match_rule *rule = &config->policy.rules.at[i];
        unsigned pkey = rule->ulp && rule->pkeys.count ? rule->pkeys.at->low : 0;
        delete_line(config, rule->block.lines.first);
        if (pkey)
            set_partition_sl(config, pkey, default_sl(config));
        removed = true;
    }
    const struct port_group *group = policy_group(&config->policy, group_name(name).text);
    if (group && group->use && !strcasecmp(group->use, label_printf(OUR_MARK "%s", name).text))
        delete_line(config, group->block.lines.first);
    return removed;
}

static enum match_kind kind_of(const struct match_rule *rule)
{
    if (rule->service_ids.count)
        return MATCH_SERVICE;
    if (rule->classes.count)
        return MATCH_QOS_CLASS;
    return rule->sources.count || rule->destinations.count ? MATCH_HOSTS : MATCH_PARTITION;
}

/* It goes before the rules of a broader kind, and before any that would take its queries. */
static void add_match_rule(struct config *config, const struct class_request *request,
                           const char *key, const char *value)
{
    const struct match_rule *winner = query_rule(&config->policy, request->query);
    unsigned before = 0;
    vec_each (rule, &config->policy.rules)
        if (!before && !rule->ulp && (rule == winner || kind_of(rule) > request->match))
            before = rule->block.lines.first;
    const char *margin = before ? "    " : "", *name = request->name.text;
    char *text = xasprintf("%sqos-match-rule\n%s    use: " OUR_MARK "%s\n%s    %s: %s\n"
                           "%s    qos-level-name: %s\n%send-qos-match-rule",
                           margin, margin, name, margin, key, value, margin, name, margin);
    struct edits edits = {0};
    if (before)
        edits_insert(&edits, CONFIG_POLICY, before, "%s", text);
    else
        policy_edit_add(&config->policy, SECTION_RULES, text, &edits);
    free(text);
    apply(config, &edits);
}

static bool add_group(struct config *config, const struct fabric *fabric,
                      const struct class_request *request, struct error *error)
{
    struct label name = group_name(request->name.text);
    struct port_list ports = {0};
    struct ranges guids = {0};
    if (policy_group(&config->policy, name.text))
        return fail(error, "there is a group %s already: write @hosts:@%s", name.text, name.text);
    if (!fabric)
        return fail(error, "with no fabric, name a group of the policy: @hosts:@GROUP");
    bool found = target_ports(fabric, config, request->hosts, &ports, error);
    vec_each (port, &ports)
        if ((*port)->node->type != NODE_SWITCH && (*port)->guid)
            ranges_add(&guids, (*port)->guid, (*port)->guid);
    ranges_merge(&guids);
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    fprintf(out, "port-group\n    name: %s\n    use: " OUR_MARK "%s\n", name.text,
            request->name.text);
    vec_each (range, &guids)
        fprintf(out, "    port-guid: 0x%016" PRIx64 "%s\n", range->low,
                range->high > range->low ? label_printf("-0x%016" PRIx64, range->high).text : "");
    fprintf(out, "end-port-group");
    fclose(out);
    found = found && (guids.count || fail(error, "%s names no host", request->hosts));
    if (found)
        add(config, SECTION_GROUPS, text);
    free(text);
    vec_free(&guids);
    vec_free(&ports);
    return found;
}

/* Either end may be the one that asks for the path. */
static bool add_hosts_rules(struct config *config, const struct fabric *fabric,
                            const struct class_request *request, struct error *error)
{
    bool named = *request->hosts == '@' && policy_group(&config->policy, request->hosts + 1);
    if (!named && !add_group(config, fabric, request, error))
        return false;
    struct label made = group_name(request->name.text);
    add_match_rule(config, request, "destination", named ? request->hosts + 1 : made.text);
    add_match_rule(config, request, "source", named ? request->hosts + 1 : made.text);
    return true;
}

static void move_rule(struct config *config, const struct match_rule *rule, unsigned sl)
{
    struct edits edits = {0};
    if (rule->own_level.sl != (int)sl)
        rewrite_rule_sl(config, rule, sl, &edits);
    apply(config, &edits);
}

static struct label pkey_line(unsigned pkey, unsigned sl, const char *name)
{
    return label_printf("any, pkey 0x%04x : %u  # " OUR_MARK "%s", pkey, sl, name);
}

/* All of the partition's traffic, so it goes before the ipoib class's rules. */
static void add_partition_rule(struct config *config, const struct class_request *request,
                               unsigned sl)
{
    unsigned pkey = request->query.pkey, before = 0;
    const struct match_rule *old = partition_rule(config, pkey);
    if (old && is_ours(config, old, "ipoib")) {
        delete_line(config, old->block.lines.first);
        old = NULL;
    }
    vec_each (rule, &config->policy.rules)
        if (!before && rule_takes_every_service(rule))
            before = rule->block.lines.first;
    struct edits edits = {0};
    struct label line = pkey_line(pkey, sl, request->name.text);
    if (old)
        rewrite_rule_sl(config, old, sl, &edits);
    else if (before)
        edits_insert(&edits, CONFIG_POLICY, before, "    %s", line.text);
    else
        policy_edit_add(&config->policy, SECTION_ULPS, line.text, &edits);
    apply(config, &edits);
}

/* IPoIB's queries are those with no service ID, so a rule before its own takes all that have one.
 */
static bool add_ipoib_rules(struct config *config, unsigned sl, struct error *error)
{
    bool any = false, guarded = false;
    for (size_t i = 0; i < config->partitions.in_force.count; i++) {
        const struct partition *partition = &config->partitions.in_force.at[i];
        unsigned pkey = partition->pkey;
        if (!partition_broadcast(partition))
            continue;
        const struct match_rule *old = partition_rule(config, pkey);
        if (old && pkey == PKEY_DEFAULT) {
            move_rule(config, old, sl);
            any = true;
        } else if (!query_rule(&config->policy, (struct query){.pkey = pkey})) {
            if (!guarded)
                add(config, SECTION_ULPS,
                    label_printf("any, service-id 0x1-0x%" PRIx64
                                 " : %u  # the services that are not in " OUR_MARK "ipoib",
                                 UINT64_MAX, default_sl(config))
                        .text);
            add(config, SECTION_ULPS, pkey_line(pkey, sl, "ipoib").text);
            any = guarded = true;
        }
    }
    return any || fail(error, "no partition with the ipoib flag is left for it: each needs one in "
                              "partitions.conf, and no other rule that takes all of its queries");
}

static bool add_rules(struct config *config, const struct fabric *fabric,
                      const struct class_request *request, unsigned sl, struct error *error)
{
    if (request->match == MATCH_SERVICE || request->match == MATCH_QOS_CLASS)
        add_match_rule(config, request,
                       request->match == MATCH_SERVICE ? "service-id" : "qos-class",
                       request->numbers.text);
    if (request->match == MATCH_PARTITION)
        add_partition_rule(config, request, sl);
    if (request->match == MATCH_HOSTS)
        return add_hosts_rules(config, fabric, request, error);
    return request->match != MATCH_IPOIB || add_ipoib_rules(config, sl, error);
}

/* The policy sets the SL of paths only; a partition's broadcast group has its own. */
static void move_broadcast_groups(struct config *config, unsigned sl)
{
    for (size_t i = 0; i < config->partitions.in_force.count; i++) {
        unsigned pkey = config->partitions.in_force.at[i].pkey;
        const struct match_rule *rule = query_rule(&config->policy, (struct query){.pkey = pkey});
        const struct qos_level *level = rule ? policy_rule_level(&config->policy, rule) : NULL;
        if (level && level->sl == (int)sl)
            set_partition_sl(config, pkey, sl);
    }
}

/* Lines of qos-ulps do not follow the level by themselves. */
static void move_ulps(struct config *config, const struct traffic_class *class, unsigned sl)
{
    struct edits edits = {0};
    vec_each (rule, &config->policy.rules)
        if (class->sl != sl && rule->ulp && class_owns_rule(&config->policy, class, rule))
            rewrite_rule_sl(config, rule, sl, &edits);
    apply(config, &edits);
}

/* Two classes cannot both have all of one partition. */
static bool check_partition_is_free(const struct config *config,
                                    const struct class_request *request, struct error *error)
{
    bool by_pkey = request->match == MATCH_PARTITION || request->match == MATCH_IPOIB;
    const struct match_rule *rule = by_pkey ? partition_rule(config, request->query.pkey) : NULL;
    struct classes classes;
    classes_list(config, &classes);
    bool vacant = true;
    vec_each (class, &classes)
        if (rule && class_is_planned(class) && class_owns_rule(&config->policy, class, rule) &&
            strcasecmp(class->name.text, request->name.text) != 0 &&
            !is_ours(config, rule, "ipoib"))
            vacant = fail(error, "a path query cannot tell it from %s, which has partition 0x%04x",
                          class->name.text, request->query.pkey);
    vec_free(&classes);
    return vacant;
}

bool plan_class(struct config *config, const struct fabric *fabric, struct class_request *request,
                struct error *error)
{
    const char *name = request->name.text;
    struct traffic_class class;
    unsigned sl;
    add_default(config);
    if (request->match != MATCH_AS_IT_IS)
        remove_our_rules(config, name);
    bool exists = find_class(config, name, &class);
    if (request->match == MATCH_AS_IT_IS && !(exists && class_has_rules(&config->policy, &class)))
        request_take_built_in(request);
    if (!check_partition_is_free(config, request, error) || !choose_sl(config, name, &sl, error))
        return false;
    if (exists)
        move_ulps(config, &class, sl);
    if (class.is_default && config->policy.ulp_default.ulp)
        delete_line(config, config->policy.ulp_default.block.lines.first);
    set_level(config, name, sl);
    plan_use(config, name, request->share.text, class.may_share);
    if (!add_rules(config, fabric, request, sl, error))
        return false;
    if (!class.is_default)
        move_broadcast_groups(config, sl);
    return true;
}

bool plan_removal(struct config *config, const char *name, struct error *error)
{
    struct traffic_class class;
    if (!find_class(config, name, &class))
        return fail(error, "there is no such class; \"class\" lists them");
    if (!remove_our_rules(config, name) && !class_is_planned(&class))
        return fail(error, "it has no share to take away, and \"policy delete\" is for a site's "
                           "own levels and rules");
    plan_use(config, name, "", false);
    const struct qos_level *level = policy_level(&config->policy, name);
    bool stays = !level || class.is_default || level->use;
    vec_each (rule, &config->policy.rules)
        stays |= policy_rule_level(&config->policy, rule) == level;
    if (!stays)
        delete_line(config, level->block.lines.first);
    return true;
}
