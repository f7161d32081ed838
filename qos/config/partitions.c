/* The partitions that are in force: building them, and looking things up in them. */
#include "reader.h"

enum {
    LINK_LOCAL_SCOPE = 2
};

const struct group_flags default_group_flags = {.mtu = 4, .rate = 3};

static uint64_t name_hash(const char *name)
{
    return hash_bytes(name, strlen(name));
}

/* Of partitions with one name, the one with the lowest pkey answers to it. */
static void index_name(struct map *by_name, struct partition *partition)
{
    const struct partition *other = map_get(by_name, name_hash(partition->name));
    if (!other || other->pkey > partition->pkey)
        map_put(by_name, name_hash(partition->name), partition);
}

static struct partition *add_partition(struct partition_builder *builder, const char *name,
                                       unsigned pkey)
{
    struct partition *partition = xcalloc(1, sizeof *partition);
    partition->pkey = pkey;
    partition->name = *name ? xstrdup(name) : xasprintf("%04x", pkey);
    map_put(&builder->by_pkey, pkey, partition);
    index_name(&builder->by_name, partition);
    return partition;
}

static struct partition *default_partition(struct partition_builder *builder)
{
    struct partition *partition = map_get(&builder->by_pkey, PKEY_DEFAULT);
    if (partition)
        return partition;
    partition = add_partition(builder, "Default", PKEY_DEFAULT);
    *vec_add(&partition->members) = (struct partition_member){0, NODES_ALL, MEMBER_LIMITED};
    *vec_add(&partition->members) = (struct partition_member){0, NODES_SELF, MEMBER_FULL};
    return partition;
}

struct partition *builder_open(struct partition_builder *builder, const char *name, unsigned pkey)
{
    default_partition(builder);
    struct partition *known =
        pkey ? map_get(&builder->by_pkey, pkey) : map_get(&builder->by_name, name_hash(name));
    if (known)
        return known;
    while (!pkey && builder->last_generated < PKEY_DEFAULT - 1)
        if (!map_get(&builder->by_pkey, ++builder->last_generated))
            pkey = builder->last_generated;
    return pkey ? add_partition(builder, name, pkey) : NULL;
}

void builder_add_group(struct partition_builder *builder, struct partition *partition,
                       struct multicast_group group)
{
    if (!code_is_valid(true, group.flags.mtu) || !code_is_valid(false, group.flags.rate))
        return;
    unsigned scopes = group.flags.scopes ? group.flags.scopes : 1 << LINK_LOCAL_SCOPE;
    for (unsigned scope = 0; scopes >> scope; scope++) {
        group.mgid[1] = (group.mgid[1] & 0xf0) | scope;
        group.flags.scopes = 1 << scope;
        uint64_t hash = hash_bytes(group.mgid, sizeof group.mgid);
        if (scopes >> scope & 1 && !map_get(&builder->mgids, hash)) {
            map_put(&builder->mgids, hash, partition);
            *vec_add(&partition->groups) = group;
        }
    }
}

void builder_add_broadcast(struct partition_builder *builder, struct partition *partition,
                           struct group_flags flags, unsigned line)
{
    unsigned pkey = partition->pkey | PKEY_FULL;
    struct multicast_group group = {
        {0xff, 0x12, 0x40, 0x1b, pkey >> 8, pkey & 0xff, [12] = 0xff, 0xff, 0xff, 0xff},
        flags,
        true,
        line,
    };
    /* OpenSM passes scope= on to the groups that are listed, but not to this one. */
    group.flags.scopes = 0;
    group.flags.q_key = flags.q_key ? flags.q_key : IPOIB_Q_KEY;
    partition->ipoib = true;
    builder_add_group(builder, partition, group);
}

static void partition_free(struct partition *partition)
{
    free(partition->name);
    vec_free(&partition->members);
    vec_free(&partition->groups);
    map_clear(&partition->last_by_guid, NULL);
}

static void index_members(struct partition *partition)
{
    vec_each (member, &partition->members) {
        if (member->guid)
            map_put(&partition->last_by_guid, member->guid, member);
        for (size_t bit = 0; bit < COUNT_OF(partition->last_by_type); bit++)
            if (member->node_types >> bit & 1)
                partition->last_by_type[bit] = member;
    }
}

static int by_pkey(const void *left, const void *right)
{
    return ((const struct partition *)left)->pkey - ((const struct partition *)right)->pkey;
}

void builder_finish(struct partition_builder *builder, bool open, struct partitions *partitions)
{
    /* What was read before a fault leaves its SL and its groups on the default partition. */
    struct partition *everyone = default_partition(builder);
    if (open) {
        everyone->members.count = 0;
        *vec_add(&everyone->members) = (struct partition_member){0, NODES_ALL, MEMBER_FULL};
        builder_add_broadcast(builder, everyone, default_group_flags, 0);
    }
    for (size_t i = 0; i < builder->by_pkey.capacity; i++) {
        struct partition *partition = builder->by_pkey.slots[i].value;
        if (partition == everyone || (partition && !open && partition->members.count))
            *vec_add(&partitions->in_force) = *partition;
        else if (partition)
            partition_free(partition);
    }
    map_clear(&builder->by_pkey, free);
    map_clear(&builder->by_name, NULL);
    map_clear(&builder->mgids, NULL);

    if (partitions->in_force.count > 1)
        qsort(partitions->in_force.at, partitions->in_force.count, sizeof(struct partition),
              by_pkey);
    vec_each (partition, &partitions->in_force) {
        index_members(partition);
        index_name(&partitions->by_name, partition);
    }
}

void partitions_free(struct config *config)
{
    struct partitions *partitions = &config->partitions;
    vec_each (entry, &partitions->entries) {
        free(entry->name);
        vec_free(&entry->members);
    }
    vec_each (partition, &partitions->in_force)
        partition_free(partition);
    vec_free(&partitions->entries);
    vec_free(&partitions->in_force);
    map_clear(&partitions->by_name, NULL);
}

const struct partition *partitions_find(const struct partitions *partitions, unsigned pkey)
{
    return bsearch(&(struct partition){.pkey = pkey & PKEY_MASK}, partitions->in_force.at,
                   partitions->in_force.count, sizeof(struct partition), by_pkey);
}

const struct partition *partitions_find_name(const struct partitions *partitions, const char *name)
{
    const struct partition *partition = map_get(&partitions->by_name, name_hash(name));
    return partition && !strcmp(partition->name, name) ? partition : NULL;
}

enum membership partition_membership(const struct partition *partition, uint64_t guid,
                                     unsigned node_types)
{
    const struct partition_member *last = map_get(&partition->last_by_guid, guid);
    for (size_t bit = 0; bit < COUNT_OF(partition->last_by_type); bit++) {
        const struct partition_member *member = partition->last_by_type[bit];
        if (node_types >> bit & 1 && member && (!last || member > last))
            last = member;
    }
    return last ? last->membership : MEMBER_NONE;
}

const struct multicast_group *partition_broadcast(const struct partition *partition)
{
    vec_each (group, &partition->groups)
        if (group->broadcast)
            return group;
    return NULL;
}

const char *membership_name(enum membership membership)
{
    static const char *const names[] = {"none", "limited", "full", "both"};
    return names[membership];
}

/* The entry's header, up to its colon. Several entries may share a line. */
static struct slice header_of(struct slice line, const struct partition_entry *entry)
{
    struct slice rest = slice_code(line);
    if (entry->column < rest.length)
        rest = slice_between(rest.at + entry->column, rest.at + rest.length);
    return slice_trim(slice_cut(&rest, ':'));
}

void partitions_edit_flag(const struct document *document, const struct partition_entry *entry,
                          const char *flag, const char *value, struct edits *edits)
{
    struct slice line = document_line(document, entry->lines.first);
    struct slice header = header_of(line, entry), rest = header;
    struct slice old = {header.at + header.length, 0};
    const char *separator =
        memmem(header.at, header.length, ", ", 2) || !memchr(header.at, ',', header.length) ? ", "
                                                                                            : ",";
    for (slice_cut(&rest, ','); rest.at;) {
        struct slice item = slice_cut(&rest, ','), pair = item;
        if (!slice_is(slice_trim(slice_cut(&pair, '=')), flag))
            continue;
        old = value ? slice_trim(item) : (struct slice){item.at - 1, item.length + 1};
        separator = "";
    }
    const char *after = old.at + old.length;
    edits_replace(edits, CONFIG_PARTITIONS, (struct span){entry->lines.first, entry->lines.first},
                  "%.*s%s%s%s%s%.*s", (int)(old.at - line.at), line.at, value ? separator : "",
                  value ? flag : "", value && *value ? "=" : "", value ? value : "",
                  (int)(line.at + line.length - after), after);
}
