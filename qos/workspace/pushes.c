/* What pushes and undos do to the applied tables. */
#include "state.h"

void workspace_plan(const struct workspace *workspace, struct plan *plan)
{
    for (size_t i = 0; i < workspace->edited.by_port.count; i++) {
        const struct override *staged = &workspace->edited.by_port.at[i];
        if (tables_are_empty(&staged->value))
            continue;
        struct port_change *change = plan_add(plan, workspace->fabric->ports.at[i]);
        slots_overlay(change->port, &change->before, &staged->base);
        slots_overlay(change->port, &change->after, &staged->value);
    }
}

/* Whether every running port of the type gets this table, but for those that a scope speaks for. */
static bool covers_type(struct workspace *workspace, const struct plan *plan, enum port_type type,
                        enum table_kind kind, slot_value value)
{
    struct subnet *files = workspace_subnet(workspace, LAYER_EDITED);
    const struct port_change *change = plan->at, *end = plan->at + plan->count;
    size_t count = 0;
    fabric_each_port (port, workspace->fabric) {
        while (change < end && change->port->index < port->index)
            change++;
        if (port_type_of(port) != type || !port_carries_traffic(port) ||
            !port_has_table(port, kind))
            continue;
        bool planned =
            change < end && change->port == port && !(kind == TABLE_SL2VL && change->after.rows);
        slot_value given = planned ? slot_get(&change->after, kind) : NULL;
        if (given == value || given == slot_fit(workspace->fabric, port, kind, value))
            count++;
        else if (!(subnet_scoped_kinds(files, port) >> kind & 1))
            return false;
    }
    return count > 1;
}

static void trace_type(struct workspace *workspace, const struct plan *plan, enum port_type type,
                       struct type_changes *types)
{
    const struct port_change *model = NULL;
    vec_each (each, plan)
        if (port_type_of(each->port) == type && (!model || port_is_wider(each->port, model->port)))
            model = each;
    struct type_change *change = vec_add(types);
    *change = (struct type_change){type, NO_TABLES, NO_TABLES};
    for (enum table_kind kind = 0; model && kind < TABLE_KINDS; kind++) {
        slot_value value = slot_get(&model->after, kind);
        if (!value || !covers_type(workspace, plan, type, kind, value))
            continue;
        slot_value old = slot_get(&workspace->applied.by_type[type], kind);
        change->ours |= (old != NULL) << kind;
        if (!old && workspace->saved->settings.qos &&
            !(workspace_staged(workspace, model->port)->saved >> kind & 1))
            old =
                subnet_key(workspace_subnet(workspace, LAYER_SAVED), workspace->fabric, type, kind);
        slot_set_whole(&change->before, kind, old ? old : slot_get(&model->port->live, kind));
        slot_set_whole(&change->after, kind, value);
    }
    types->count -= tables_are_empty(&change->after);
}

void workspace_trace_plan(struct workspace *workspace, struct plan *plan,
                          struct type_changes *types)
{
    workspace_detect_routing(workspace);
    vec_each (change, plan) {
        const struct override *staged = workspace_staged(workspace, change->port);
        struct port_tables old = NO_TABLES, applied = NO_TABLES;
        slots_copy(change->port, &old, &change->port->live, &change->after);
        workspace_tables(workspace, LAYER_APPLIED, change->port, &applied);
        unsigned strayed = slots_differ(change->port, &old, &applied);
        workspace_tables(workspace, LAYER_PUSHED, change->port, &applied);
        change->ours = (slots_kinds(&applied) | change->port->verified) & ~strayed;
        change->off_files = strayed & ~staged->saved;
        tables_clear(&old);
        tables_clear(&applied);
    }
    types->count = 0;
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        trace_type(workspace, plan, type, types);
}

/* Drops the edits that the change has carried out or made idle, and bases the others on it. */
static bool update_staged(struct workspace *workspace, const struct port_change *change)
{
    struct port *port = change->port;
    const struct override *staged = workspace_staged(workspace, port);
    unsigned kinds = slots_kinds(&change->after) & slots_kinds(&staged->value);
    unsigned done = slots_held(port, &staged->value, &change->after) | ~slots_kinds(&port->draft);
    workspace_unstage_port(workspace, port, kinds & done);
    if (!(kinds & ~done))
        return false;
    struct override *left = overrides_open(&workspace->edited.by_port, port);
    slot_each (slot, port, &change->after)
        if (slot_get(&change->after, slot) && slot_get(&left->value, slot))
            slot_set(port, &left->base, slot, slot_get(&change->after, slot));
    workspace_update_draft(workspace, port);
    return slots_differ(port, &port->draft, &change->after);
}

bool workspace_pushed(struct workspace *workspace, const struct plan *plan,
                      const struct type_changes *types, bool by_files)
{
    bool under_edits = false;
    vec_each (change, plan) {
        struct port *port = change->port;
        unsigned kinds = slots_kinds(&change->after);
        slots_overlay(port, &overrides_open(&workspace->applied.by_port, port)->value,
                      &change->after);
        port->verified = by_files ? port->verified & ~kinds : port->verified | kinds;
        under_edits |= update_staged(workspace, change);
    }
    vec_each (type, types)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            if (slot_get(&type->after, kind))
                slot_set_whole(&workspace->applied.by_type[type->type], kind,
                               slot_get(&type->after, kind));
    workspace_normalise(workspace);
    return under_edits;
}

/* An old table is an override again if it was one, or if the files have taken its successor. */
static unsigned kinds_to_override(struct workspace *workspace, const struct port_change *change,
                                  bool saved_since)
{
    if (!workspace->saved->settings.qos)
        return change->ours;
    struct port_tables files = NO_TABLES;
    workspace_tables(workspace, LAYER_SAVED, change->port, &files);
    unsigned taken = saved_since ? ALL_KINDS : slots_held(change->port, &change->before, &files);
    tables_clear(&files);
    return change->ours | (taken & ~change->off_files);
}

bool workspace_undone(struct workspace *workspace, const struct plan *plan, bool saved_since)
{
    bool under_edits = false;
    workspace_detect_routing(workspace);
    vec_each (change, plan) {
        struct port *port = change->port;
        struct port_tables *pushed = &overrides_open(&workspace->applied.by_port, port)->value;
        struct port_tables kept = NO_TABLES;
        slots_overlay(port, &kept, &change->after);
        slots_clear(&kept, ~kinds_to_override(workspace, change, saved_since));
        slots_remove(port, pushed, &change->after);
        slots_overlay(port, pushed, &kept);
        port->verified =
            (port->verified & ~slots_kinds(&change->after)) | (slots_kinds(&kept) & change->ours);
        under_edits |= update_staged(workspace, change);
        tables_clear(&kept);
    }
    workspace_normalise(workspace);
    return under_edits;
}

/* No push names such a port, and nothing was verified on it. */
static void add_heir(struct workspace *workspace, struct port *port, const struct type_change *type,
                     struct plan *heirs)
{
    struct port_change *change = plan_add(heirs, port);
    change->before = type->after;
    change->after = type->before;
    change->off_files = ALL_KINDS;
    /* swe's old key was never the table of a port that has sw2sw's. */
    struct subnet *saved = workspace_subnet(workspace, LAYER_SAVED);
    for (enum table_kind kind = 0; kind < TABLE_KINDS && port_joins_switches(port); kind++) {
        slot_value own = subnet_key(saved, workspace->fabric, PORT_SW2SW, kind);
        if (workspace->saved->settings.keys[PORT_SW2SW].key[kind].set &&
            !(type->ours >> kind & 1) && slot_get(&type->after, kind) &&
            slot_get(&type->after, kind) != own)
            slot_set_whole(&change->after, kind, own);
    }
    slots_fit(workspace->fabric, port, &change->before);
    slots_fit(workspace->fabric, port, &change->after);
    unsigned others =
        port->verified | slots_kinds(&overrides_get(&workspace->applied.by_port, port)->value) |
        subnet_scoped_kinds(saved, port) | slots_differ(port, &change->before, &port->live);
    slots_clear(&change->before, others);
    slots_clear(&change->after, others);
    if (tables_are_empty(&change->after))
        plan_drop_last(heirs);
}

void workspace_plan_heirs(struct workspace *workspace, const struct type_changes *types,
                          struct plan *heirs)
{
    fabric_each_port (port, workspace->fabric)
        vec_each (type, types)
            if (type->type == port_type_of(port) && port_carries_traffic(port))
                add_heir(workspace, port, type, heirs);
}

void workspace_undo_types(struct workspace *workspace, const struct type_changes *types,
                          bool saved_since)
{
    vec_each (type, types) {
        struct port_tables *tables = &workspace->applied.by_type[type->type];
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            slot_value now = slot_get(tables, kind), undone = slot_get(&type->after, kind);
            bool stays = type->ours >> kind & 1 || saved_since;
            if (undone && (now == undone || (!now && saved_since)))
                slot_set_whole(tables, kind, stays ? slot_get(&type->before, kind) : NULL);
        }
    }
}

void workspace_forget(struct workspace *workspace, struct port *port, unsigned kinds)
{
    slots_clear(&overrides_open(&workspace->applied.by_port, port)->value, kinds);
    port->verified &= ~kinds;
    workspace->revision++;
}
