/* The operator's edits, to ports and to the files. */
#include "state.h"

void workspace_update_draft(struct workspace *workspace, struct port *port)
{
    const struct port_tables *staged = &workspace_staged(workspace, port)->value;
    tables_clear(&port->draft);
    slots_overlay(port, &port->draft, staged);
    slots_clear(&port->draft, slots_held(port, staged, &port->live));
    workspace->fabric->edited.at[port->index] = !tables_are_empty(&port->draft);
    workspace->fabric->draft_revision++;
}

static void stage_port(struct workspace *workspace, struct port *port,
                       const struct port_tables *tables, bool by_files)
{
    unsigned kinds = slots_kinds(tables);
    if (!kinds)
        return;
    struct override *staged = overrides_open(&workspace->edited.by_port, port);
    slots_overlay(port, &staged->value, tables);
    slots_copy(port, &staged->base, &port->live, tables);
    staged->by_files = by_files ? staged->by_files | kinds : staged->by_files & ~kinds;
    workspace_update_draft(workspace, port);
}

void workspace_stage(struct workspace *workspace, const struct port_list *ports,
                     table_source *source, void *context)
{
    unsigned types = 0, kinds = 0;
    vec_each (port, ports) {
        struct port_tables tables = NO_TABLES;
        source(context, *port, &tables);
        kinds |= slots_kinds(&tables);
        types |= (*port)->node->type == NODE_SWITCH && (*port)->number
                     ? 1U << PORT_SWE | 1U << PORT_SW2SW
                     : 1U << port_type_of(*port);
        stage_port(workspace, *port, &tables, false);
        tables_clear(&tables);
    }
    workspace_normalise_staged(workspace, types, kinds);
}

void workspace_unstage_port(struct workspace *workspace, struct port *port, unsigned kinds)
{
    if (!(slots_kinds(&workspace_staged(workspace, port)->value) & kinds))
        return;
    struct override *staged = overrides_open(&workspace->edited.by_port, port);
    slots_clear(&staged->value, kinds);
    slots_clear(&staged->base, kinds);
    staged->by_files &= ~kinds;
    staged->saved &= ~kinds;
    workspace_update_draft(workspace, port);
}

size_t workspace_unstage(struct workspace *workspace, const struct port_list *ports, unsigned kinds)
{
    size_t count = 0;
    vec_each (port, ports) {
        count += (slots_kinds(&(*port)->draft) & kinds) != 0;
        workspace_unstage_port(workspace, *port, kinds);
    }
    workspace_normalise_keys(workspace);
    return count;
}

/* A table that goes back to what is applied needs no push. */
static void restage_port(struct workspace *workspace, struct subnet *before, struct port *port,
                         struct restaged *counts)
{
    struct port_tables old = NO_TABLES, new = NO_TABLES;
    subnet_port_slots(before, workspace->fabric, port, &old);
    workspace_tables(workspace, LAYER_EDITED, port, &new);
    slots_remove_same(port, &new, &old);
    unsigned kinds = slots_kinds(&new);
    if (kinds) {
        const struct override *staged = workspace_staged(workspace, port);
        counts->replaced += (slots_kinds(&port->draft) & kinds & ~staged->by_files) != 0;
        stage_port(workspace, port, &new, true);
        struct port_tables pushed = NO_TABLES;
        workspace_tables(workspace, LAYER_SAVED, port, &old);
        workspace_tables(workspace, LAYER_PUSHED, port, &pushed);
        slots_overlay(port, &old, &pushed);
        staged = workspace_staged(workspace, port);
        workspace_unstage_port(workspace, port,
                               kinds & slots_held(port, &staged->value, &old) & ~staged->saved);
        counts->staged += (slots_kinds(&port->draft) & kinds) != 0;
        tables_clear(&pushed);
    }
    tables_clear(&old);
    tables_clear(&new);
}

/* Only opensm.conf and qos-setup give tables. */
static bool may_change_tables(const struct config *before, const struct config *after)
{
    return before->policy.scopes.count || after->policy.scopes.count ||
           config_differences(before, after) >> CONFIG_OPENSM & 1;
}

/* Stages what the files now give each port where that is not what `before` gave, and frees it. */
static struct restaged restage(struct workspace *workspace, struct config *before)
{
    struct restaged counts = {0};
    workspace->edited.touched |= config_differences(before, workspace->edited.files);
    if (workspace->fabric && may_change_tables(before, workspace->edited.files)) {
        workspace_detect_routing(workspace);
        struct subnet *subnet = workspace_subnet_of(workspace, before);
        fabric_each_port (port, workspace->fabric)
            if (port_carries_traffic(port))
                restage_port(workspace, subnet, port, &counts);
        subnet_free(subnet);
    }
    config_free(before);
    workspace_normalise_keys(workspace);
    return counts;
}

struct restaged workspace_edit(struct workspace *workspace, enum config_file file,
                               const struct edits *edits)
{
    struct config *before = config_copy(workspace->edited.files);
    workspace->edited.touched |= 1U << file;
    config_edit(workspace->edited.files, edits);
    return restage(workspace, before);
}

struct restaged workspace_set_text(struct workspace *workspace, enum config_file file,
                                   struct slice text)
{
    struct config *before = config_copy(workspace->edited.files);
    config_set_text(workspace->edited.files, file, text);
    return restage(workspace, before);
}

struct label restaged_text(struct restaged counts)
{
    struct label text = {""};
    if (counts.staged)
        text = label_printf(" and staged on %s", text_count(counts.staged, "port").text);
    if (counts.replaced)
        text = label_printf("%s, in place of the unpushed edits to %s", text.text,
                            text_count(counts.replaced, "port").text);
    return text;
}

struct snapshot {
    struct slice texts[CONFIG_FILES];
    struct overrides by_port;
};

static void copy_override(const struct port *port, struct override *to, const struct override *from)
{
    tables_clear(&to->value);
    tables_clear(&to->base);
    *to = (struct override){NO_TABLES, NO_TABLES, from->by_files, from->saved};
    slots_overlay(port, &to->value, &from->value);
    slots_overlay(port, &to->base, &from->base);
}

struct snapshot *workspace_snapshot(const struct workspace *workspace)
{
    struct snapshot *snapshot = xcalloc(1, sizeof *snapshot);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        snapshot->texts[file] = slice_copy(config_text(workspace->edited.files, file));
    for (size_t i = 0; i < workspace->edited.by_port.count; i++) {
        const struct port *port = workspace->fabric->ports.at[i];
        if (!tables_are_empty(&workspace_staged(workspace, port)->value))
            copy_override(port, overrides_open(&snapshot->by_port, port),
                          workspace_staged(workspace, port));
    }
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        free((char *)snapshot->texts[file].at);
    overrides_free(&snapshot->by_port);
    free(snapshot);
}

void workspace_restore_ports(struct workspace *workspace, const struct snapshot *snapshot,
                             const struct port_list *ports)
{
    vec_each (port, ports) {
        const struct override *earlier = overrides_get(&snapshot->by_port, *port);
        workspace_unstage_port(workspace, *port, ALL_KINDS);
        if (tables_are_empty(&earlier->value))
            continue;
        copy_override(*port, overrides_open(&workspace->edited.by_port, *port), earlier);
        workspace_update_draft(workspace, *port);
    }
    workspace_normalise_keys(workspace);
}

void workspace_restore_files(struct workspace *workspace, const struct snapshot *snapshot)
{
    struct config *before = config_copy(workspace->edited.files);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        config_set_text(workspace->edited.files, file, snapshot->texts[file]);
    restage(workspace, before);
}
