/* The operator's edits, to ports and to the files. */
#include "state.h"

/* Rows are costly to compare, so they are left alone unless they are among `kinds`. */
static void update_draft(struct workspace *workspace, struct port *port, unsigned kinds)
{
    struct port_tables staged = workspace_staged(workspace, port)->value;
    if (kinds >> TABLE_SL2VL & 1) {
        tables_clear(&port->draft);
    } else {
        staged.every_row = NULL;
        staged.rows = NULL;
        port->draft.low = port->draft.high = NULL;
        port->draft.limit = LIMIT_UNKNOWN;
    }
    slots_overlay(port, &port->draft, &staged);
    slots_clear(&port->draft, slots_held(port, &staged, &port->live));
    workspace->fabric->edited.at[port->index] = !tables_are_empty(&port->draft);
    workspace->fabric->draft_revision++;
}

void workspace_update_draft(struct workspace *workspace, struct port *port)
{
    update_draft(workspace, port, ALL_KINDS);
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
    update_draft(workspace, port, kinds);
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
    update_draft(workspace, port, kinds);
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

/* What a change to the files means for one set of ports. */
struct restaging {
    struct port_tables given, anew; /* by the edited files; and those of them that differ now */
    struct port_tables applied;
};

static void work_out(struct workspace *workspace, struct subnet *before, const struct port *port,
                     struct restaging *change)
{
    struct port_tables other = NO_TABLES;
    *change = (struct restaging){NO_TABLES, NO_TABLES, NO_TABLES};
    workspace_tables(workspace, LAYER_EDITED, port, &change->given);
    slots_overlay(port, &change->anew, &change->given);
    subnet_port_slots(before, workspace->fabric, port, &other);
    slots_remove_same(port, &change->anew, &other);
    workspace_tables(workspace, LAYER_SAVED, port, &change->applied);
    workspace_tables(workspace, LAYER_PUSHED, port, &other);
    slots_overlay(port, &change->applied, &other);
    tables_clear(&other);
}

/* A table that goes back to what is applied needs no push. */
static void restage_port(struct workspace *workspace, struct port *port,
                         const struct restaging *change, struct restaged *counts)
{
    unsigned kinds = slots_kinds(&change->anew);
    if (!kinds)
        return;
    const struct override *staged = overrides_open(&workspace->edited.by_port, port);
    counts->replaced += (slots_kinds(&port->draft) & kinds & ~staged->by_files) != 0;
    stage_port(workspace, port, &change->anew, true);
    unsigned back = kinds & slots_held(port, &staged->value, &change->applied) & ~staged->saved;
    if (back)
        workspace_unstage_port(workspace, port, back);
    counts->staged += (slots_kinds(&port->draft) & kinds) != 0;
}

/* The kinds of `tables` that the port will hold once its draft is pushed. */
static unsigned kinds_held(const struct port *port, const struct port_tables *tables)
{
    const struct port_tables *draft = &port->draft;
    struct port_tables held = port->live;
    if (draft->rows) {
        held = NO_TABLES;
        slots_overlay(port, &held, &port->live);
    } else if (draft->every_row) {
        held.rows = NULL; /* they are still the port's own */
    }
    slots_overlay(port, &held, draft);
    unsigned kinds = slots_held(port, tables, &held);
    if (draft->rows)
        tables_clear(&held);
    return kinds;
}

static void stage_missing(struct workspace *workspace, struct port *port,
                          const struct port_tables *given)
{
    unsigned held = kinds_held(port, given);
    if (held == slots_kinds(given))
        return;
    struct port_tables missing = NO_TABLES;
    slots_overlay(port, &missing, given);
    slots_clear(&missing, held);
    stage_port(workspace, port, &missing, false);
    tables_clear(&missing);
}

static struct restaged restage_sets(struct workspace *workspace, const struct config *before,
                                    const struct alike *alike, bool with_missing)
{
    struct restaged counts = {0};
    struct restaging *changes = xcalloc(alike->firsts.count + 1, sizeof *changes);
    workspace_detect_routing(workspace);
    struct subnet *subnet = workspace_subnet_of(workspace, before);
    for (size_t set = 0; set < alike->firsts.count; set++)
        work_out(workspace, subnet, alike->firsts.at[set], &changes[set]);
    subnet_free(subnet);
    for (size_t i = 0; i < workspace->fabric->ports.count; i++) {
        struct port *port = workspace->fabric->ports.at[i];
        if (alike->set_of[i] == NO_SET)
            continue;
        restage_port(workspace, port, &changes[alike->set_of[i]], &counts);
        if (with_missing)
            stage_missing(workspace, port, &changes[alike->set_of[i]].given);
    }
    for (size_t set = 0; set < alike->firsts.count; set++) {
        tables_clear(&changes[set].given);
        tables_clear(&changes[set].anew);
        tables_clear(&changes[set].applied);
    }
    free(changes);
    return counts;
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
    struct alike alike = {0};
    workspace->edited.touched |= config_differences(before, workspace->edited.files);
    if (workspace->fabric && may_change_tables(before, workspace->edited.files)) {
        alike = workspace_alike(workspace, before);
        counts = restage_sets(workspace, before, &alike, false);
    }
    config_free(before);
    workspace_normalise_alike(workspace, &alike);
    alike_free(&alike);
    return counts;
}

struct restaged workspace_enforce(struct workspace *workspace, const struct config *files,
                                  const struct alike *alike)
{
    struct restaged counts = {0};
    struct config *before = config_copy(workspace->edited.files);
    unsigned changed = config_differences(files, before);
    workspace->edited.touched |= changed;
    /* opensm.conf goes last, since it may name the other files. */
    for (enum config_file file = CONFIG_FILES; file--;)
        if (changed >> file & 1)
            config_set_text(workspace->edited.files, file, config_text(files, file));
    if (workspace->fabric)
        counts = restage_sets(workspace, before, alike, true);
    config_free(before);
    workspace_normalise_alike(workspace, alike);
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

struct snapshot *workspace_snapshot_files(const struct workspace *workspace)
{
    struct snapshot *snapshot = xcalloc(1, sizeof *snapshot);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        snapshot->texts[file] = slice_copy(config_text(workspace->edited.files, file));
    return snapshot;
}

struct snapshot *workspace_snapshot(const struct workspace *workspace)
{
    struct snapshot *snapshot = workspace_snapshot_files(workspace);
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
