#include "qos/workspace/plan.h"

struct port_change *plan_add(struct plan *plan, struct port *port)
{
    struct port_change *change = vec_add(plan);
    change->port = port;
    tables_clear(&change->before);
    tables_clear(&change->after);
    return change;
}

static void reverse_change(struct port_change *change)
{
    struct port_tables was = change->after;
    change->after = change->before;
    change->before = NO_TABLES;
    slots_remove_same(change->port, &change->after, &was);
    slots_copy(change->port, &change->before, &was, &change->after);
    tables_clear(&was);
}

void plan_reverse(struct plan *plan)
{
    vec_each (change, plan)
        reverse_change(change);
}

static int compare_changes(const void *a, const void *b)
{
    uint32_t one = ((const struct port_change *)a)->port->index;
    uint32_t other = ((const struct port_change *)b)->port->index;
    return (one > other) - (one < other);
}

void plan_sort(struct plan *plan)
{
    if (plan->count)
        qsort(plan->at, plan->count, sizeof *plan->at, compare_changes);
}

struct port_change *plan_find(const struct plan *plan, struct port *port)
{
    return plan->count ? bsearch(&(struct port_change){port}, plan->at, plan->count,
                                 sizeof *plan->at, compare_changes)
                       : NULL;
}

static void chain_change(struct port_change *change, struct port_change *next)
{
    unsigned kinds = slots_kinds(&next->after);
    slots_remove(change->port, &next->before, &change->after);
    slots_overlay(change->port, &change->before, &next->before);
    slots_overlay(change->port, &change->after, &next->after);
    change->ours = (change->ours & ~kinds) | (next->ours & kinds);
    change->off_files = (change->off_files & ~kinds) | (next->off_files & kinds);
}

void plan_chain(struct plan *plan, struct plan *next)
{
    size_t sorted = plan->count;
    vec_each (change, next) {
        struct port_change *known = plan_find(&(struct plan){plan->at, sorted}, change->port);
        chain_change(known ? known : plan_add(plan, change->port), change);
    }
    plan_free(next);
    plan_sort(plan);
}

void plan_drop_last(struct plan *plan)
{
    struct port_change *last = &plan->at[--plan->count];
    tables_clear(&last->before);
    tables_clear(&last->after);
}

void plan_free(struct plan *plan)
{
    while (plan->count)
        plan_drop_last(plan);
    vec_free(plan);
}

/* The one value that the plan gives a kind of table everywhere, or NULL. */
static slot_value only_value(const struct plan *plan, enum table_kind kind)
{
    slot_value value = slot_get(&plan->at[0].after, kind);
    vec_each (change, plan)
        if (slot_get(&change->after, kind) != value || (kind == TABLE_SL2VL && change->after.rows))
            return NULL;
    return value;
}

struct label plan_text(const struct plan *plan)
{
    enum {
        LONGEST_VALUE = 64
    };
    unsigned kinds = 0;
    vec_each (change, plan)
        kinds |= slots_kinds(&change->after);
    if (!kinds)
        return (struct label){""};

    struct label what = {""};
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        if (!(kinds >> kind & 1))
            continue;
        what = label_printf("%s%s%s", what.text, *what.text ? ", " : "", table_kind_name(kind));
        slot_value value = kinds == 1U << kind ? only_value(plan, kind) : NULL;
        struct table_text text = slot_format(kind, value);
        if (value && strlen(text.text) <= LONGEST_VALUE)
            what = label_printf("%s %s", what.text, text.text);
    }
    struct label where =
        plan->count == 1 ? port_name(plan->at[0].port) : text_count(plan->count, "port");
    return label_printf("%s on %s", what.text, where.text);
}

static struct change_group *find_group(struct change_groups *groups,
                                       const struct change_group *like)
{
    uintptr_t parts[] = {like->kind, (uintptr_t)like->before, (uintptr_t)like->after,
                         (uintptr_t)like->found, like->some_inputs};
    uint64_t key = hash_bytes(parts, sizeof parts);
    struct change_group *group = map_get(&groups->by_key, key);
    if (!group) {
        group = *vec_add(groups) = xcalloc(1, sizeof *group);
        *group = *like;
        map_put(&groups->by_key, key, group);
    }
    return group;
}

/* Rows that have not been read are taken to be like those that have. */
static slot_value first_row(const struct port *port, const struct port_tables *tables)
{
    slot_value row = NULL;
    for (unsigned input = 0; !row && input < port_input_count(port); input++)
        row = tables_row(tables, input);
    return row;
}

void change_groups_add(struct change_groups *groups, struct port *port,
                       const struct port_tables *before, const struct port_tables *after,
                       const struct port_tables *found)
{
    slot_value read_row = after->every_row ? first_row(port, before) : NULL;
    struct change_group *group = NULL;
    slot_each (slot, port, after) {
        enum table_kind kind = slot_kind(slot);
        slot_value old = slot_get(before, slot), new = slot_get(after, slot);
        slot_value now = found ? slot_get(found, slot) : NULL;
        now = old && now != old && now != new ? now : NULL;
        if (kind == TABLE_SL2VL && !old && read_row != new)
            old = read_row;
        if (!new || (new == old && !now))
            continue;
        if (!group || group->kind != kind || group->before != old || group->after != new ||
            group->found != now)
            group = find_group(groups, &(struct change_group){kind, old, new, now,
                                                              kind == TABLE_SL2VL && after->rows});
        if (kind == TABLE_SL2VL)
            group->inputs[slot - TABLE_SL2VL] = true;
        if (!group->ports.count || group->ports.at[group->ports.count - 1] != port)
            *vec_add(&group->ports) = port;
    }
}

bool change_group_is_partial(const struct change_group *group)
{
    unsigned inputs = group->kind == TABLE_SL2VL ? port_input_count(group->ports.at[0]) : 0;
    return memchr(group->inputs, false, inputs);
}

void change_groups_free(struct change_groups *groups)
{
    vec_each (group, groups) {
        vec_free(&(*group)->ports);
        free(*group);
    }
    vec_free(groups);
    map_clear(&groups->by_key, NULL);
}

struct label ports_text(const struct port_list *ports, size_t columns)
{
    struct label text = {""};
    size_t named = 0;
    if (columns > sizeof text.text - 1)
        columns = sizeof text.text - 1;
    while (named < ports->count) {
        const struct port *first = ports->at[named];
        size_t end = named + 1;
        while (end < ports->count && ports->at[end] == first + (end - named) &&
               ports->at[end]->node == first->node)
            end++;
        struct label run = port_name(first);
        if (end - named > 1)
            run = label_printf("%s-%u", run.text, ports->at[end - 1]->number);
        size_t tail = end < ports->count ? strlen(" and 99999 more") : 0;
        if (named && strlen(text.text) + strlen(", ") + strlen(run.text) + tail > columns)
            return label_printf("%s and %zu more", text.text, ports->count - named);
        text = label_printf("%s%s%s", text.text, named ? ", " : "", run.text);
        named = end;
    }
    return text;
}
