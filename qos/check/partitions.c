/* Partitions, and what the policy's pkey rules do to IPoIB in them. */
#include "checker.h"
#include "qos/check/rewrite.h"

enum {
    WIDEST_FOLLOWED_RANGE = 16 /* of a rule's pkeys; wider ones are never expanded */
};

static int compare_line_with_entry(const void *line, const void *entry)
{
    struct span lines = ((const struct partition_entry *)entry)->lines;
    return (*(const unsigned *)line > lines.last) - (*(const unsigned *)line < lines.first);
}

const struct partition_entry *check_entry_at(const struct partitions *partitions, unsigned line)
{
    if (!line || !partitions->entries.count || partitions->failed_open)
        return NULL;
    return bsearch(&line, partitions->entries.at, partitions->entries.count,
                   sizeof *partitions->entries.at, compare_line_with_entry);
}

struct label check_partition_text(const struct partition *partition)
{
    return label_printf("%.60s (pkey 0x%04x)", partition->name, partition->pkey | PKEY_FULL);
}

static bool asks_only_for_a_pkey(const struct match_rule *rule)
{
    return rule->pkeys.count && !rule->sources.count && !rule->destinations.count &&
           !rule->classes.count && !rule->service_ids.count;
}

/* By pkey, the first rule that asks for nothing else: it decides the partition's paths. */
static struct map find_pkey_rules(const struct policy *policy)
{
    struct map rules = {0};
    vec_each (rule, &policy->rules) {
        if (!asks_only_for_a_pkey(rule))
            continue;
        vec_each (range, &rule->pkeys) {
            uint64_t width = range->high - range->low;
            for (uint64_t i = 0; width < WIDEST_FOLLOWED_RANGE && i <= width; i++)
                if (!map_get(&rules, (range->low + i) & PKEY_MASK))
                    map_put(&rules, (range->low + i) & PKEY_MASK, rule);
        }
    }
    return rules;
}

static void check_bad_ipoib_rule(struct file_check *report)
{
    unsigned pkey;
    const struct match_rule *rule = subnet_bad_ipoib_rule(report->checker->subnet, &pkey);
    /* The error for which OpenSM drops partitions.conf is the one to mend. */
    if (!rule || config_fatal_error(report->config, CONFIG_PARTITIONS))
        return;
    const struct partition *partition = partitions_find(&report->config->partitions, pkey);
    if (partition)
        check_report(report, RULE_IPOIB_PARTITION, CONFIG_POLICY, rule->block.lines.first,
                     "Partition %s has fewer than two members on the fabric, so OpenSM drops the "
                     "whole policy for this ipoib rule.",
                     check_partition_text(partition).text);
    else
        check_report(
            report, RULE_IPOIB_PARTITION, CONFIG_POLICY, rule->block.lines.first,
            "No partition has pkey 0x%04x, so OpenSM drops the whole policy for this ipoib "
            "rule.",
            pkey);
}

/* The one partition with IPoIB that no rule is for; NULL if there are none or several. */
static const struct partition *only_unruled_ipoib(const struct partitions *partitions,
                                                  const struct map *rules)
{
    const struct partition *found = NULL;
    vec_each (partition, &partitions->in_force) {
        if (!partition_broadcast(partition) || map_get(rules, partition->pkey))
            continue;
        if (found)
            return NULL;
        found = partition;
    }
    return found;
}

static void report_no_broadcast(struct file_check *report, const struct match_rule *rule,
                                const struct partition *partition, const struct partition *other)
{
    const struct config *config = report->config;
    struct label elsewhere = {""};
    if (other)
        elsewhere =
            label_printf(" IPoIB runs in %s, whose broadcast group stays on SL%u.",
                         check_partition_text(other).text, partition_broadcast(other)->flags.sl);
    struct finding *finding = check_report(
        report, RULE_IPOIB_NO_BROADCAST, CONFIG_POLICY, rule->block.lines.first,
        "Paths in %s get SL%d, but it has no broadcast group, so IPoIB cannot run there.%s",
        check_partition_text(partition).text, rule->own_level.sl, elsewhere.text);
    const struct partition_entry *entry = check_entry_at(&config->partitions, partition->line);
    if (finding && other && rule->pkeys.count == 1 && rule->pkeys.at->low == rule->pkeys.at->high) {
        struct label text =
            label_printf("ipoib, pkey 0x%04x : %d", other->pkey, rule->own_level.sl);
        rewrite_lines(config, CONFIG_POLICY, rule->block.lines, text.text,
                      finding_fix(finding, "write \"%s\"", text.text));
    } else if (finding && entry && !entry->ipoib) {
        partitions_edit_flag(&config->documents[CONFIG_PARTITIONS], entry, "ipoib", "",
                             finding_fix(finding, "add the ipoib flag to %.60s", partition->name));
    }
}

static void check_broadcast_sl(struct file_check *report, const struct match_rule *rule,
                               const struct partition *partition)
{
    const struct config *config = report->config;
    const struct multicast_group *broadcast = partition_broadcast(partition);
    const struct qos_level *level = policy_rule_level(&config->policy, rule);
    if (!level || level->sl == NOT_GIVEN || level->sl == (int)broadcast->flags.sl ||
        !config->settings.qos || config->settings.routing == ROUTING_LAYERED)
        return;
    struct finding *finding = check_report(
        report, RULE_IPOIB_SL, CONFIG_POLICY, rule->block.lines.first,
        "Paths in %s get SL%d, but its broadcast group stays on SL%u, and with it ARP and all IP "
        "multicast.",
        check_partition_text(partition).text, level->sl, broadcast->flags.sl);
    const struct partition_entry *entry = check_entry_at(&config->partitions, broadcast->line);
    if (finding && entry)
        partitions_edit_flag(
            &config->documents[CONFIG_PARTITIONS], entry, "sl", label_printf("%d", level->sl).text,
            finding_fix(finding, "put sl=%d on %.60s", level->sl, partition->name));
    else if (finding && !config->partitions.entries.count)
        edits_append(finding_fix(finding, "make a partitions.conf with sl=%d", level->sl),
                     CONFIG_PARTITIONS, "Default=0x7fff, ipoib, sl=%d : ALL=full;", level->sl);
}

static void check_sl_overridden(struct file_check *report, const struct partition *partition)
{
    const struct config *config = report->config;
    const struct qos_level *fallback = policy_default_level(&config->policy);
    if (!partition->sl || !fallback || fallback->sl == (int)partition->sl ||
        config->policy.dropped || config->settings.routing == ROUTING_LAYERED)
        return;
    struct finding *finding =
        check_report(report, RULE_PARTITION_SL_LOST, CONFIG_PARTITIONS, partition->line,
                     "The policy's default beats sl=%u: paths in %s that no rule matches get SL%d.",
                     partition->sl, check_partition_text(partition).text, fallback->sl);
    struct label rule = label_printf("any, pkey 0x%04x : %u", partition->pkey, partition->sl);
    if (finding)
        policy_edit_add(&config->policy, SECTION_ULPS, rule.text,
                        finding_fix(finding, "add \"%s\" to qos-ulps", rule.text));
}

static void check_sl_needs_qos(struct file_check *report, const struct partition_entry *entry)
{
    if (report->config->settings.qos || !entry->flags.sl)
        return;
    struct finding *finding =
        check_report(report, RULE_PARTITION_SL_OFF, CONFIG_PARTITIONS, entry->lines.first,
                     "qos is not TRUE, so OpenSM replaces sl=%u with 0 unless it runs with -Q.",
                     entry->flags.sl);
    check_offer_key(report, finding, "qos", "TRUE");
}

/* A default partition of limited members is how the other partitions are kept apart. */
static void check_can_talk(struct file_check *report, const struct partition *partition)
{
    bool has_limited = false;
    vec_each (member, &partition->members) {
        bool is_host = member->guid || member->node_types & NODES_CA;
        if (member->membership >= MEMBER_FULL && is_host)
            return;
        if (member->membership >= MEMBER_FULL && partition->pkey != PKEY_DEFAULT)
            return;
        has_limited |= member->membership == MEMBER_LIMITED;
    }
    const struct partitions *partitions = &report->config->partitions;
    if (!has_limited || (partition->pkey == PKEY_DEFAULT && partitions->in_force.count > 1))
        return;
    struct finding *finding = check_report(
        report, RULE_CANNOT_TALK, CONFIG_PARTITIONS, partition->line,
        "No host is a full member of %s, and limited members cannot talk to each other.",
        check_partition_text(partition).text);
    const struct document *document = &report->config->documents[CONFIG_PARTITIONS];
    const struct partition_entry *entry = check_entry_at(partitions, partition->line);
    if (!finding || !entry)
        return;
    char *text = rewrite_joined(document, entry->lines);
    if (!strstr(text, "limi"))
        partitions_edit_flag(document, entry, "defmember", "full",
                             finding_fix(finding, "put defmember=full on %.60s", partition->name));
    free(text);
}

/* The keys that each GUID is given, and under 0 those given by keyword: a cheap bound for a port.
 */
static struct map count_mentions(const struct partitions *partitions)
{
    struct map mentions = {0};
    vec_each (partition, &partitions->in_force) {
        vec_each (member, &partition->members) {
            size_t *count = map_get(&mentions, member->guid);
            if (!count)
                map_put(&mentions, member->guid, count = xcalloc(1, sizeof *count));
            *count += 1 + (member->membership == MEMBER_BOTH);
        }
    }
    return mentions;
}

static size_t mentions_of(const struct map *mentions, uint64_t guid)
{
    const size_t *count = map_get(mentions, guid);
    return count ? *count : 0;
}

static void check_pkey_room(struct file_check *report)
{
    const struct fabric *fabric = report->checker->fabric;
    if (!fabric)
        return;
    struct map mentions = count_mentions(&report->config->partitions);
    fabric_each_port (port, fabric) {
        size_t room = port->node->partition_cap;
        if (!room || port != port_agent(port) || !port->known ||
            mentions_of(&mentions, 0) + mentions_of(&mentions, port->guid) <= room)
            continue;
        size_t keys = subnet_pkeys(report->checker->subnet, port, NULL, 0);
        if (keys <= room)
            continue;
        check_report(report, RULE_PKEY_TABLE_FULL, CONFIG_PARTITIONS, 0,
                     "%s is given %zu P_Keys and has room for %zu, so it has no paths in the rest "
                     "of those partitions. Other ports may be as full.",
                     port_name(port).text, keys, room);
        break;
    }
    map_clear(&mentions, free);
}

void check_partitions(struct file_check *report)
{
    const struct partitions *partitions = &report->config->partitions;
    struct map rules = find_pkey_rules(&report->config->policy);
    const struct partition *unruled = only_unruled_ipoib(partitions, &rules);
    check_bad_ipoib_rule(report);
    check_pkey_room(report);
    vec_each (entry, &partitions->entries)
        check_sl_needs_qos(report, entry);
    vec_each (partition, &partitions->in_force) {
        const struct match_rule *rule = map_get(&rules, partition->pkey);
        if (!rule)
            check_sl_overridden(report, partition);
        else if (partition_broadcast(partition))
            check_broadcast_sl(report, rule, partition);
        else if (rule->ulp == ULP_IPOIB)
            report_no_broadcast(report, rule, partition, unruled);
        check_can_talk(report, partition);
    }
    map_clear(&rules, NULL);
}
