#include "qos/config/subnet_state.h"

#include "qos/config/side_files.h"

/* The ports that have a GUID and a P_Key table of their own. */
static bool is_end_port(const struct port *port)
{
    if (port->node->type == NODE_SWITCH)
        return port->number == 0;
    return port->guid && port->known && port->state != LINK_DOWN;
}

static unsigned node_types_of(const struct subnet *subnet, const struct port *port)
{
    return 1U << port->node->type | (port->guid == subnet->manager_guid ? NODES_SELF : 0);
}

static uint64_t find_manager(const struct fabric *fabric)
{
    if (!fabric || !fabric->local)
        return 0;
    const struct port *master =
        fabric->local->sm_lid ? fabric_port_by_lid(fabric, fabric->local->sm_lid) : NULL;
    return (master ? master : fabric->local)->guid;
}

/* Of nodes that share a name, OpenSM takes the one with the lowest GUID. */
static void index_name(struct map *nodes, const char *name, struct node *node)
{
    uint64_t hash = hash_bytes(name, strlen(name));
    const struct node *other = map_get(nodes, hash);
    if (!other || other->guid > node->guid)
        map_put(nodes, hash, node);
}

static struct node *find_node(const struct subnet *subnet, const char *name, size_t length)
{
    struct node *node = map_get(&subnet->nodes_by_name, hash_bytes(name, length));
    char *end;
    uint64_t guid = strtoull(name, &end, 16);
    if (node || strncmp(name, "0x", 2) != 0 || end != name + length)
        return node;
    const struct port *port = fabric_port_by_guid(subnet->fabric, guid);
    return port ? port->node : fabric_node_by_guid(subnet->fabric, guid);
}

struct port *subnet_named_port(const struct subnet *subnet, const char *name)
{
    const char *slash = strrchr(name, '/');
    if (!subnet->fabric || !slash || !slash[1])
        return NULL;
    struct node *node = find_node(subnet, name, slash - name);
    unsigned long number = strtoul(slash + 2, NULL, 0);
    if (!node || !node->present)
        return NULL;
    if (number == PORT_ZERO_ALIAS && node->type == NODE_SWITCH)
        return node->ports;
    return number && number <= node->port_count ? &node->ports[number] : NULL;
}

static void resolve_names(struct subnet *subnet, const struct port_group *group,
                          struct named_members *named)
{
    if (group->port_names.count && subnet->fabric && !subnet->nodes_by_name.count) {
        fabric_each_node (node, subnet->fabric)
            index_name(&subnet->nodes_by_name, config_node_name(subnet->config, node), node);
    }
    vec_each (name, &group->port_names) {
        /* A GUID in place of the name means something to scopes alone, as OpenSM ignores it. */
        const struct port *port = subnet_named_port(subnet, name->text);
        if (port && map_get(&subnet->nodes_by_name,
                            hash_bytes(name->text, strrchr(name->text, '/') - name->text)))
            ranges_add(&named->guids, port->guid, port->guid);
    }
    vec_each (range, &group->pkeys)
        *vec_add(&named->pkeys) = *range;
    vec_each (name, &group->partitions) {
        const struct partition *partition =
            partitions_find_name(&subnet->config->partitions, name->text);
        if (partition)
            ranges_add(&named->pkeys, partition->pkey, partition->pkey);
    }
    ranges_merge(&named->guids);
    ranges_merge(&named->pkeys);
}

static bool has_two_full_members_on_paper(const struct partition *partition)
{
    unsigned count = partition_membership(partition, 0, NODES_SELF) >= MEMBER_FULL;
    for (enum node_type type = NODE_CA; type <= NODE_ROUTER; type++)
        count += 2 * (partition_membership(partition, 0, 1U << type) >= MEMBER_FULL);
    vec_each (member, &partition->members)
        count += member->guid && map_get(&partition->last_by_guid, member->guid) == member &&
                 partition_membership(partition, member->guid, NODES_CA) >= MEMBER_FULL;
    return count >= 2;
}

static bool has_two_full_members(const struct subnet *subnet, const struct partition *partition)
{
    if (!subnet->fabric)
        return has_two_full_members_on_paper(partition);
    unsigned count = 0;
    fabric_each_node (node, subnet->fabric) {
        node_each_port (port, node) {
            count += is_end_port(port) && subnet_membership(subnet, partition, port) >= MEMBER_FULL;
            if (count == 2)
                return true;
            if (node->type == NODE_SWITCH)
                break;
        }
    }
    return false;
}

/* Each partition is looked at once, however many rules name it. */
static void check_ipoib_rules(struct subnet *subnet)
{
    const struct config *config = subnet->config;
    struct ranges named = {0}, good = {0};
    vec_each (rule, &config->policy.rules)
        if (rule->ulp == ULP_IPOIB)
            vec_each (range, &rule->pkeys)
                *vec_add(&named) = *range;
    ranges_merge(&named);
    vec_each (partition, &config->partitions.in_force)
        if (ranges_contain(&named, partition->pkey) && has_two_full_members(subnet, partition))
            ranges_add(&good, partition->pkey, partition->pkey);
    ranges_merge(&good);

    vec_each (rule, &config->policy.rules) {
        if (rule->ulp != ULP_IPOIB || ranges_cover(&good, &rule->pkeys))
            continue;
        subnet->bad_ipoib_rule = rule;
        unsigned pkey = 0;
        while (!ranges_contain(&rule->pkeys, pkey) || ranges_contain(&good, pkey))
            pkey++;
        subnet->bad_ipoib_pkey = pkey;
        break;
    }
    vec_free(&named);
    vec_free(&good);
}

struct subnet *subnet_new(const struct config *config, const struct fabric *fabric,
                          const struct port *manager)
{
    struct subnet *subnet = xcalloc(1, sizeof *subnet);
    *subnet = (struct subnet){
        .config = config,
        .fabric = fabric,
        .config_revision = config->revision,
        .topology_revision = fabric ? fabric->topology_revision : 0,
        .routing = config->settings.routing,
        .manager_guid = manager ? manager->guid : find_manager(fabric),
        .named = xcalloc(config->policy.groups.count + 1, sizeof *subnet->named),
        .named_count = config->policy.groups.count,
    };
    for (size_t i = 0; i < subnet->named_count; i++)
        resolve_names(subnet, &config->policy.groups.at[i], &subnet->named[i]);
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        subnet->type_tables[type] = settings_tables(&config->settings, type);
    check_ipoib_rules(subnet);
    return subnet;
}

void subnet_free(struct subnet *subnet)
{
    if (!subnet)
        return;
    for (size_t i = 0; i < subnet->named_count; i++) {
        vec_free(&subnet->named[i].guids);
        vec_free(&subnet->named[i].pkeys);
    }
    for (size_t i = 0; i < subnet->scopes_count; i++) {
        vec_free(&subnet->scopes[i].some_inputs);
        vec_free(&subnet->scopes[i].as_input);
    }
    map_clear(&subnet->nodes_by_name, NULL);
    free(subnet->named);
    free(subnet->scopes);
    free(subnet);
}

bool subnet_is_current(const struct subnet *subnet)
{
    return subnet && subnet->config_revision == subnet->config->revision &&
           (!subnet->fabric || subnet->topology_revision == subnet->fabric->topology_revision);
}

void subnet_heed_line_ends(struct subnet *subnet)
{
    subnet->heeds_line_ends = true;
}

enum policy_state subnet_policy_state(const struct subnet *subnet)
{
    const struct config *config = subnet->config;
    if (!config->policy.present)
        return POLICY_ABSENT;
    if (!config->settings.qos)
        return POLICY_QOS_OFF;
    if (subnet->heeds_line_ends && config_line_end_fault(config, CONFIG_POLICY))
        return POLICY_DROPPED;
    return config->policy.dropped || subnet->bad_ipoib_rule ? POLICY_DROPPED : POLICY_IN_FORCE;
}

const char *policy_state_name(enum policy_state state)
{
    static const char *const names[] = {"in-force", "absent", "qos-off", "dropped"};
    return names[state];
}

const struct match_rule *subnet_bad_ipoib_rule(const struct subnet *subnet, unsigned *pkey)
{
    if (pkey)
        *pkey = subnet->bad_ipoib_pkey;
    return subnet->bad_ipoib_rule;
}

enum membership subnet_membership(const struct subnet *subnet, const struct partition *partition,
                                  const struct port *port)
{
    return partition_membership(partition, port->guid, node_types_of(subnet, port));
}

static const struct named_members *named_of(const struct subnet *subnet,
                                            const struct port_group *group)
{
    return &subnet->named[group - subnet->config->policy.groups.at];
}

/* By anything but its name. */
static bool has_by_identity(const struct subnet *subnet, const struct port_group *group,
                            const struct port *port)
{
    if (group->node_types & node_types_of(subnet, port) ||
        ranges_contain(&group->guids, port->guid))
        return true;
    const struct ranges *pkeys = &named_of(subnet, group)->pkeys;
    if (pkeys->count)
        vec_each (partition, &subnet->config->partitions.in_force)
            if (ranges_contain(pkeys, partition->pkey) &&
                subnet_membership(subnet, partition, port))
                return true;
    return false;
}

bool subnet_group_has(const struct subnet *subnet, const struct port_group *group,
                      const struct port *port)
{
    return has_by_identity(subnet, group, port) ||
           ranges_contain(&named_of(subnet, group)->guids, port->guid);
}

static void add_with_siblings(struct port *end_port, struct port_list *ports)
{
    if (end_port->node->type != NODE_SWITCH)
        *vec_add(ports) = end_port;
    else
        node_each_port (port, end_port->node)
            *vec_add(ports) = port;
}

/* Whether looking up each GUID is less work than a walk of the fabric. */
static bool is_short_list(const struct subnet *subnet, const struct port_group *group)
{
    enum {
        SHORT_RANGE = 64
    };
    vec_each (range, &group->guids)
        if (range->high - range->low > SHORT_RANGE)
            return false;
    return !group->node_types && !named_of(subnet, group)->pkeys.count;
}

static void add_by_identity(const struct subnet *subnet, const struct port_group *group,
                            struct port_list *ports)
{
    if (!is_short_list(subnet, group)) {
        fabric_each_port (port, subnet->fabric)
            if (is_end_port(port) && has_by_identity(subnet, group, port))
                add_with_siblings(port, ports);
        return;
    }
    vec_each (range, &group->guids) {
        for (uint64_t i = 0; i <= range->high - range->low; i++) {
            struct port *port = fabric_port_by_guid(subnet->fabric, range->low + i);
            if (port && port->node->present && is_end_port(port))
                add_with_siblings(port, ports);
        }
    }
}

void subnet_group_ports(struct subnet *subnet, const struct port_group *group,
                        struct port_list *ports)
{
    if (!subnet->fabric)
        return;
    add_by_identity(subnet, group, ports);
    struct map added = {0};
    vec_each (name, &group->port_names) {
        struct port *port = subnet_named_port(subnet, name->text);
        if (port && !has_by_identity(subnet, group, port) && !map_get(&added, port->index)) {
            map_put(&added, port->index, port);
            *vec_add(ports) = port;
        }
    }
    map_clear(&added, NULL);
}

bool config_group_ports(const struct config *config, const struct fabric *fabric, const char *name,
                        struct port_list *ports, struct error *error)
{
    const struct port_group *group = policy_group(&config->policy, name);
    if (!group) {
        struct suggestion suggestion = {name};
        vec_each (other, &config->policy.groups)
            suggestion_offer(&suggestion, other->name);
        error_set(error, "%s has no port group %s%s", config_path(config, CONFIG_POLICY), name,
                  suggestion_text(&suggestion).text);
        text_sanitize(error->text);
        return false;
    }
    struct subnet *subnet = subnet_new(config, fabric, NULL);
    subnet_group_ports(subnet, group, ports);
    subnet_free(subnet);
    return true;
}

static size_t add_pkeys(const struct subnet *subnet, const struct partition *partition,
                        const struct port *port, uint16_t *pkeys, size_t room, size_t count)
{
    enum membership membership = subnet_membership(subnet, partition, port);
    if (membership >= MEMBER_FULL && count++ < room)
        pkeys[count - 1] = partition->pkey | PKEY_FULL;
    if ((membership == MEMBER_LIMITED || membership == MEMBER_BOTH) && count++ < room)
        pkeys[count - 1] = partition->pkey;
    return count;
}

size_t subnet_pkeys(const struct subnet *subnet, const struct port *port, uint16_t *pkeys,
                    size_t room)
{
    const struct partitions *partitions = &subnet->config->partitions;
    const struct partition *first = NULL;
    vec_each (partition, &partitions->in_force)
        if (partition->index0 && subnet_membership(subnet, partition, port) &&
            (!first || partition->line > first->line))
            first = partition;
    if (!first)
        first = partitions_find(partitions, PKEY_DEFAULT);

    size_t count = add_pkeys(subnet, first, port, pkeys, room, 0);
    vec_each (partition, &partitions->in_force)
        if (partition != first)
            count = add_pkeys(subnet, partition, port, pkeys, room, count);
    return count;
}
