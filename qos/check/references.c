/* GUIDs, port names, pkeys and partitions that the files name and that do not exist. */
#include "checker.h"

#include <inttypes.h>

struct references {
    struct file_check *report;
    const struct fabric *fabric;
    struct ranges guids, pkeys; /* those that exist */
    struct map partition_names;
};

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static void gather(struct references *known)
{
    vec_each (partition, &known->report->config->partitions.in_force) {
        ranges_add(&known->pkeys, partition->pkey, partition->pkey);
        ranges_add(&known->pkeys, partition->pkey | PKEY_FULL, partition->pkey | PKEY_FULL);
        map_put(&known->partition_names, hash_text(partition->name), partition);
    }
    ranges_merge(&known->pkeys);
    if (!known->fabric)
        return;
    fabric_each_node (node, known->fabric) {
        node_each_port (port, node)
            if (port->guid && port == port_agent(port))
                ranges_add(&known->guids, port->guid, port->guid);
    }
    ranges_merge(&known->guids);
}

static int compare_overlap(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->low > b->high) - (a->high < b->low);
}

static bool overlaps(const struct ranges *ranges, const struct range *range)
{
    return ranges->count &&
           bsearch(range, ranges->at, ranges->count, sizeof *range, compare_overlap);
}

/* The parts of `named` that hold nothing of `known`; the caller frees them. */
static struct ranges missing_from(const struct ranges *known, const struct ranges *named)
{
    struct ranges missing = {0};
    vec_each (range, named)
        if (!overlaps(known, range))
            ranges_add(&missing, range->low, range->high);
    return missing;
}

/* A node's GUID in the place of its port's is the usual slip. */
static struct label guid_advice(const struct fabric *fabric, uint64_t guid)
{
    const struct node *node = fabric_node_by_guid(fabric, guid);
    if (node && node->present) {
        node_each_port (port, node)
            if (port->guid)
                return label_printf(" 0x%" PRIx64 " is the node GUID of %.60s, whose port has "
                                    "0x%" PRIx64 ".",
                                    guid, node->name, port->guid);
    }
    return (struct label){""};
}

static void check_guids(const struct references *known, enum config_file file, unsigned line,
                        const struct ranges *guids)
{
    if (!known->fabric)
        return;
    struct ranges missing = missing_from(&known->guids, guids);
    if (missing.count)
        check_report(known->report, RULE_UNKNOWN_GUID, file, line,
                     "No port of the fabric has GUID %s, so that matches nothing.%s",
                     ranges_text(&missing).text, guid_advice(known->fabric, missing.at->low).text);
    vec_free(&missing);
}

static void check_pkeys(const struct references *known, const struct policy_block *block,
                        const struct ranges *pkeys, const char *consequence)
{
    struct ranges missing = missing_from(&known->pkeys, pkeys);
    if (missing.count)
        check_report(known->report, RULE_UNKNOWN_PKEY, CONFIG_POLICY,
                     policy_block_line(block, "pkey"), "No partition has pkey %s, so %s.",
                     ranges_text(&missing).text, consequence);
    vec_free(&missing);
}

static void check_group(const struct references *known, const struct port_group *group)
{
    check_guids(known, CONFIG_POLICY, policy_block_line(&group->block, "port-guid"), &group->guids);
    check_pkeys(known, &group->block, &group->pkeys, "that adds no port to the group");
    vec_each (name, &group->port_names)
        if (known->fabric && !subnet_named_port(known->report->checker->subnet, name->text))
            check_report(known->report, RULE_UNKNOWN_GUID, CONFIG_POLICY, name->line,
                         "No port of the fabric is named \"%.100s\" (its node's %s, then "
                         "/P and its number), so that matches nothing.",
                         name->text,
                         known->report->config->settings.name_map_file
                             ? "name in node_name_map_name, or if it has none its description"
                             : "description");
    vec_each (name, &group->partitions)
        if (!map_get(&known->partition_names, hash_text(name->text)))
            check_report(known->report, RULE_UNKNOWN_PKEY, CONFIG_POLICY, name->line,
                         "No partition is named \"%.100s\", so that adds no port to the group.",
                         name->text);
}

static void check_rule(const struct references *known, const struct match_rule *rule)
{
    unsigned line = rule->block.lines.first;
    /* source-target-port-guid has the same list at both ends. */
    check_guids(known, CONFIG_POLICY, line,
                rule->source_guids.count ? &rule->source_guids : &rule->destination_guids);
    if (rule->ulp != ULP_IPOIB)
        check_pkeys(known, &rule->block, &rule->pkeys, "no path matches that");
}

static void check_members(const struct references *known, const struct partition_entry *entry)
{
    struct ranges guids = {0};
    for (size_t i = 0; i < entry->members.count; i++) {
        const struct partition_member *member = &entry->members.at[i];
        if (member->guid)
            ranges_add(&guids, member->guid, member->guid);
        if (i + 1 == entry->members.count || member[1].line != member->line) {
            check_guids(known, CONFIG_PARTITIONS, member->line, &guids);
            guids.count = 0;
        }
    }
    vec_free(&guids);
}

void check_references(struct file_check *report)
{
    const struct policy *policy = &report->config->policy;
    struct references known = {report, report->checker->fabric};
    if (!policy->present && !report->config->partitions.present)
        return;
    gather(&known);
    vec_each (group, &policy->groups)
        check_group(&known, group);
    vec_each (level, &policy->levels)
        check_pkeys(&known, &level->block, &level->pkeys, "the level allows no path with it");
    vec_each (rule, &policy->rules)
        check_rule(&known, rule);
    vec_each (entry, &report->config->partitions.entries)
        check_members(&known, entry);
    vec_free(&known.guids);
    vec_free(&known.pkeys);
    map_clear(&known.partition_names, NULL);
}
