/* What ends every transition, so that nothing which was taken back or saved lingers. */
#include "state.h"

/* For each key of opensm.conf: whether its unsaved edit reaches a port, and one that wants it. */
struct following {
    bool reached[PORT_ANY + 1][TABLE_KINDS], followed[PORT_ANY + 1][TABLE_KINDS];
};

static void note_key(struct following *keys, enum port_type type, enum table_kind kind,
                     bool follows)
{
    keys->reached[type][kind] = true;
    keys->followed[type][kind] |= follows;
}

static void note_port(struct workspace *workspace, const struct port *port, struct following *keys)
{
    struct port_tables edited = NO_TABLES, wanted = NO_TABLES;
    workspace_tables(workspace, LAYER_EDITED, port, &edited);
    workspace_tables(workspace, LAYER_SAVED, port, &wanted);
    const struct settings *settings = &workspace->edited.files->settings;
    unsigned scoped = subnet_scoped_kinds(workspace_subnet(workspace, LAYER_EDITED), port);
    unsigned changed = 0;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        changed |= (slot_get(&edited, kind) != slot_get(&wanted, kind)) << kind;
    workspace_overlay_wanted(workspace, port, &wanted);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        if (!((changed & ~scoped & slots_kinds(&edited)) >> kind & 1))
            continue;
        bool follows = slot_get(&edited, kind) == slot_get(&wanted, kind);
        /* Its own key, and each that it falls back on. */
        enum port_type source = settings_key_type(settings, port_key_type(port), kind);
        note_key(keys, port_key_type(port), kind, follows);
        if (source != PORT_SW2SW)
            note_key(keys, port_type_of(port), kind, follows);
        note_key(keys, source, kind, follows);
    }
    tables_clear(&edited);
    tables_clear(&wanted);
}

static struct slice key_line(const struct config *files, enum port_type type, enum table_kind kind)
{
    return document_line(&files->documents[CONFIG_OPENSM],
                         files->settings.keys[type].key[kind].line);
}

static void restore_key(const struct workspace *workspace, enum port_type type,
                        enum table_kind kind, struct edits *edits)
{
    const struct config *edited = workspace->edited.files, *saved = workspace->saved;
    unsigned now = edited->settings.keys[type].key[kind].line;
    unsigned then = saved->settings.keys[type].key[kind].line;
    struct slice text = key_line(saved, type, kind);
    if (!then)
        edits_delete(edits, CONFIG_OPENSM, (struct span){now, now});
    else if (!now)
        edits_insert(edits, CONFIG_OPENSM, then, "%.*s", (int)text.length, text.at);
    else
        edits_replace(edits, CONFIG_OPENSM, (struct span){now, now}, "%.*s", (int)text.length,
                      text.at);
}

/* Whether one of those keys is edited, and no port has been found to follow it yet. */
static bool has_doubt(const struct following *keys, const unsigned doubted[PORT_ANY + 1])
{
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = 0; doubted[type] >> kind; kind++)
            if (doubted[type] >> kind & 1 && !keys->followed[type][kind])
                return true;
    return false;
}

/* A key that reaches the first port of no set reaches no port at all. */
static void note_sets(struct workspace *workspace, const struct alike *alike,
                      struct following *keys, unsigned doubted[PORT_ANY + 1])
{
    vec_each (first, &alike->firsts)
        note_port(workspace, *first, keys);
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            doubted[type] &= ~(!keys->reached[type][kind] << kind);
}

static void drop_unfollowed_keys(struct workspace *workspace, unsigned types, unsigned kinds,
                                 const struct alike *alike)
{
    struct config *edited = workspace->edited.files;
    struct following keys = {0};
    unsigned doubted[PORT_ANY + 1] = {0};
    struct edits edits = {0};
    workspace->revision++;
    if (!workspace->fabric || slice_equal(config_text(edited, CONFIG_OPENSM),
                                          config_text(workspace->saved, CONFIG_OPENSM)))
        return;
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = 0; types >> type & 1 && kind < TABLE_KINDS; kind++)
            if (!slice_equal(key_line(edited, type, kind), key_line(workspace->saved, type, kind)))
                doubted[type] |= kinds & 1U << kind;
    workspace_detect_routing(workspace);
    if (alike && alike->set_of)
        note_sets(workspace, alike, &keys, doubted);
    fabric_each_port (port, workspace->fabric) {
        if (!has_doubt(&keys, doubted))
            break;
        if (port_carries_traffic(port))
            note_port(workspace, port, &keys);
    }
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            if (doubted[type] >> kind & 1 && keys.reached[type][kind] && !keys.followed[type][kind])
                restore_key(workspace, type, kind, &edits);
    config_edit(edited, &edits);
    if (edits.count && !edited->documents[CONFIG_OPENSM].length)
        config_assign(edited, workspace->saved,
                      !workspace->saved->documents[CONFIG_OPENSM].text << CONFIG_OPENSM);
    edits_free(&edits);
}

void workspace_normalise_keys(struct workspace *workspace)
{
    drop_unfollowed_keys(workspace, ~0U, ALL_KINDS, NULL);
}

void workspace_normalise_alike(struct workspace *workspace, const struct alike *alike)
{
    drop_unfollowed_keys(workspace, ~0U, ALL_KINDS, alike);
}

void workspace_normalise_staged(struct workspace *workspace, unsigned types, unsigned kinds)
{
    drop_unfollowed_keys(workspace, types | 1U << PORT_ANY, kinds, NULL);
}

static const struct port *widest_port(const struct workspace *workspace, enum port_type type)
{
    const struct port *widest = NULL;
    fabric_each_port (port, workspace->fabric)
        if (port_type_of(port) == type && port_carries_traffic(port) &&
            (!widest || port_is_wider(port, widest)))
            widest = port;
    return widest;
}

/* A type's table is what its widest port was given, so it may be a key that was cut or folded. */
static void drop_saved_type(struct workspace *workspace, enum port_type type)
{
    struct fabric *fabric = workspace->fabric;
    struct port_tables *tables = &workspace->applied.by_type[type];
    const struct port *widest = tables_are_empty(tables) ? NULL : widest_port(workspace, type);
    for (enum table_kind kind = 0; widest && kind < TABLE_KINDS; kind++) {
        slot_value key = subnet_key(workspace_subnet(workspace, LAYER_SAVED), fabric, type, kind);
        if (slot_fit(fabric, widest, kind, key) ==
            slot_fit(fabric, widest, kind, slot_get(tables, kind)))
            slot_set_whole(tables, kind, NULL);
    }
}

static void drop_saved_overrides(struct workspace *workspace)
{
    struct port_tables files = NO_TABLES;
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        drop_saved_type(workspace, type);
    for (size_t i = 0; i < workspace->applied.by_port.count; i++) {
        const struct port *port = workspace->fabric->ports.at[i];
        struct port_tables *pushed = &workspace->applied.by_port.at[i].value;
        if (tables_are_empty(pushed))
            continue;
        workspace_tables(workspace, LAYER_SAVED, port, &files);
        slots_clear(pushed, slots_held(port, pushed, &files) &
                                ~slots_kinds(&workspace->applied.by_type[port_type_of(port)]));
    }
    tables_clear(&files);
}

void workspace_normalise(struct workspace *workspace)
{
    workspace->applied.ahead &= config_differences(workspace->applied.files, workspace->saved);
    workspace_detect_routing(workspace);
    if (workspace->fabric && workspace->saved->settings.qos)
        drop_saved_overrides(workspace);
    workspace_normalise_keys(workspace);
}
