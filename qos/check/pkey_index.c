/* Hosts whose working P_Key is not at index 0, which is the one that most verbs programs use. */
#include "checker.h"

#define PROGRAMS_HANG "Programs that use index 0, as most do, hang between such hosts"

typedef VEC(const struct partition *) partition_list;

/* A GUID that the fabric lacks is taken for a host's, as is 0 for "any other host". */
static bool may_be_host(const struct file_check *report, uint64_t guid)
{
    const struct fabric *fabric = report->checker->fabric;
    const struct port *port = fabric && guid ? fabric_port_by_guid(fabric, guid) : NULL;
    return !port || port->node->type == NODE_CA;
}

static bool has_full_host(const struct file_check *report, const struct partition *partition)
{
    vec_each (member, &partition->members)
        if (partition_membership(partition, member->guid, NODES_CA) >= MEMBER_FULL &&
            may_be_host(report, member->guid))
            return true;
    return false;
}

/* Whether the files leave the limited default key at this host's index 0. */
static bool starts_limited(const struct partitions *partitions, const partition_list *firsts,
                           uint64_t guid)
{
    vec_each (first, firsts)
        if (partition_membership(*first, guid, NODES_CA))
            return false;
    return partition_membership(partitions_find(partitions, PKEY_DEFAULT), guid, NODES_CA) ==
           MEMBER_LIMITED;
}

static struct label index_text(const struct partitions *partitions,
                               const struct partition *partition, const struct port_list *ports)
{
    const struct pkey_table *held = ports->count ? ports->at[0]->pkeys : NULL;
    for (unsigned index = 1; held && index < held->count; index++)
        if ((held->key[index] & PKEY_MASK) == partition->pkey)
            return label_printf("index %u", index);
    return label_printf(partitions->in_force.count == 2 ? "index 1" : "a later index");
}

/* Without a keyword for hosts, a tenant's few GUIDs spare a walk of the fabric. To be freed. */
static struct port_list possible_members(const struct fabric *fabric,
                                         const struct partition *partition)
{
    struct port_list ports = {0};
    if (fabric && partition_membership(partition, 0, NODES_CA)) {
        fabric_each_port (port, fabric)
            *vec_add(&ports) = port;
    } else if (fabric) {
        vec_each (member, &partition->members) {
            struct port *port = fabric_port_by_guid(fabric, member->guid);
            if (port && map_get(&partition->last_by_guid, member->guid) == member)
                *vec_add(&ports) = port;
        }
    }
    return ports;
}

/* A limited member is no worse off with the default key if that too reaches some full hosts. */
static void check_partition(struct file_check *report, const struct partition *partition,
                            const partition_list *firsts, bool default_works)
{
    const struct partitions *partitions = &report->config->partitions;
    enum membership working = default_works ? MEMBER_FULL : MEMBER_LIMITED;
    bool affected = false;
    vec_each (member, &partition->members)
        affected =
            affected ||
            (partition_membership(partition, member->guid, NODES_CA) >= working &&
             may_be_host(report, member->guid) && starts_limited(partitions, firsts, member->guid));
    if (!affected || report->made[RULE_PKEY_INDEX] > FINDINGS_PER_RULE)
        return;
    struct port_list candidates = possible_members(report->checker->fabric, partition), ports = {0};
    vec_each (port, &candidates)
        if (check_is_host_port(*port) &&
            partition_membership(partition, (*port)->guid, NODES_CA) >= working &&
            starts_limited(partitions, firsts, (*port)->guid))
            *vec_add(&ports) = *port;
    vec_free(&candidates);
    struct finding *finding =
        check_report(report, RULE_PKEY_INDEX, CONFIG_PARTITIONS, partition->line,
                     "Hosts in %s have its key at %s, and the limited 0x7fff at index 0. "
                     "%s; the indx0 flag moves the key there.",
                     check_partition_text(partition).text,
                     index_text(partitions, partition, &ports).text, PROGRAMS_HANG);
    check_give_ports(finding, &ports);
    const struct partition_entry *entry = check_entry_at(partitions, partition->line);
    if (finding && default_works)
        finding->severity = SEVERITY_HINT;
    if (finding && entry)
        partitions_edit_flag(&report->config->documents[CONFIG_PARTITIONS], entry, "indx0", "",
                             finding_fix(finding, "add the indx0 flag to %.60s", partition->name));
}

/* The index of a port's first full key, or 0 if there is none. */
static unsigned first_full_index(const struct pkey_table *held)
{
    for (unsigned index = 0; held && index < held->count; index++)
        if (held->key[index] & PKEY_FULL)
            return index;
    return 0;
}

/* What the ports hold, where the files do not account for it: they may not be the SM's. */
static void check_held_keys(struct file_check *report)
{
    struct port_list ports = {0};
    fabric_each_port (port, report->checker->fabric) {
        uint16_t given = 0;
        if (!first_full_index(port->pkeys) || !check_is_host_port(port))
            continue;
        subnet_pkeys(report->checker->subnet, port, &given, 1);
        if (given != port->pkeys->key[0])
            *vec_add(&ports) = port;
    }
    if (!ports.count)
        return;
    const struct pkey_table *held = ports.at[0]->pkeys;
    unsigned index = first_full_index(held);
    struct finding *finding = check_report(
        report, RULE_PKEY_INDEX, CONFIG_FILES, 0,
        "%s holds its full key 0x%04x at index %u, and %s at index 0, which these files do not "
        "give it. %s.",
        port_name(ports.at[0]).text, held->key[index], index,
        held->key[0] ? label_printf("the limited 0x%04x", held->key[0]).text : "nothing",
        PROGRAMS_HANG);
    check_give_ports(finding, &ports);
}

void check_pkey_index(struct file_check *report)
{
    const struct partitions *partitions = &report->config->partitions;
    bool default_works = has_full_host(report, partitions_find(partitions, PKEY_DEFAULT));
    partition_list firsts = {0};
    if (report->checker->fabric)
        check_held_keys(report);
    vec_each (partition, &partitions->in_force)
        if (partition->index0)
            *vec_add(&firsts) = partition;
    vec_each (partition, &partitions->in_force)
        if (!partition->index0 && partition->pkey != PKEY_DEFAULT &&
            has_full_host(report, partition))
            check_partition(report, partition, &firsts, default_works);
    vec_free(&firsts);
}
