/* What changes to the files on disk, and to those in force, do to a workspace. */
#include "state.h"

/* Returns the files that could not take the change. */
static unsigned merge(struct config *files, const struct config *from, const struct config *to,
                      unsigned chosen)
{
    unsigned conflicts = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (chosen >> file & 1)
            conflicts |= !config_merge(files, file, config_text(from, file), config_text(to, file))
                         << file;
    return conflicts;
}

static bool merge_keys(struct config *files, const struct config *from, const struct config *to)
{
    struct slice old = config_changed_keys(from, to), new = config_changed_keys(to, from);
    bool clean = config_merge_keys(files, old, new);
    free((char *)old.at);
    free((char *)new.at);
    return clean;
}

/* A pushed table that the files stop giving is unsaved again if that is our doing, and no longer
 * ours if it is someone else's. */
static void follow_saved_tables(struct workspace *workspace, struct subnet *before,
                                struct port *port, bool ours)
{
    struct port_tables old = NO_TABLES, new = NO_TABLES;
    subnet_port_slots(before, workspace->fabric, port, &old);
    workspace_tables(workspace, LAYER_SAVED, port, &new);
    unsigned changed = workspace->saved->settings.qos ? slots_differ(port, &old, &new) : ALL_KINDS;
    unsigned staged = slots_kinds(&workspace_staged(workspace, port)->value);
    if (ours && changed & staged)
        overrides_open(&workspace->edited.by_port, port)->saved |= changed & staged;
    workspace_tables(workspace, LAYER_PUSHED, port, &new);
    changed &= port->verified & ~slots_kinds(&new);
    slots_clear(&old, ~changed);
    if (!ours)
        port->verified &= ~changed;
    else if (changed)
        slots_overlay(port, &overrides_open(&workspace->applied.by_port, port)->value, &old);
    tables_clear(&old);
    tables_clear(&new);
}

/* After `saved` has changed from `before`, which is freed. */
static void follow_saved(struct workspace *workspace, struct config *before, bool ours)
{
    if (workspace->fabric) {
        workspace_detect_routing(workspace);
        struct subnet *subnet = workspace_subnet_of(workspace, before);
        vec_each (port, &workspace->fabric->ports)
            if ((*port)->verified || !tables_are_empty(&workspace_staged(workspace, *port)->value))
                follow_saved_tables(workspace, subnet, *port, ours);
        subnet_free(subnet);
    }
    config_free(before);
    workspace_normalise(workspace);
}

void workspace_mark_saved(struct workspace *workspace, const struct config *edited,
                          const struct config *files, unsigned written)
{
    struct config *before = config_copy(workspace->saved);
    config_assign_paths(workspace->saved, files);
    config_assign_paths(workspace->applied.files, files);
    config_assign_paths(workspace->edited.files, files);
    config_assign(workspace->saved, files, written);
    merge(workspace->edited.files, edited, files, ALL_FILES);
    /* Scopes change no path, so the policy that has gained them is as much in force as it was. */
    merge(workspace->applied.files, edited, files, RULE_FILES);
    workspace->applied.ahead &= ~written;
    follow_saved(workspace, before, true);
}

bool workspace_mark_written(struct workspace *workspace, const struct config *before,
                            const struct config *after, unsigned follow)
{
    struct config *saved = config_copy(workspace->saved);
    /* A file that cannot take it stays as it was read, and so goes on waiting for a reload. */
    merge(workspace->saved, before, after, ALL_FILES);
    unsigned conflicts = merge(workspace->edited.files, saved, workspace->saved, follow);
    /* Keys on neighbouring lines do not collide. */
    if (conflicts >> CONFIG_OPENSM & 1 &&
        merge_keys(workspace->edited.files, saved, workspace->saved))
        conflicts &= ~(1U << CONFIG_OPENSM);
    workspace->applied.ahead |=
        config_differences(before, after) & ~follow &
        ~config_differences(workspace->applied.files, workspace->edited.files);
    follow_saved(workspace, saved, true);
    return !conflicts;
}

bool workspace_mark_applied(struct workspace *workspace, const struct config *files,
                            bool edited_follow)
{
    struct config *applied = workspace->applied.files;
    unsigned conflicts =
        merge(workspace->edited.files, applied, files, edited_follow ? RULE_FILES : 0);
    if (edited_follow)
        merge_keys(workspace->edited.files, applied, files);
    workspace->applied.ahead |= config_differences(applied, files);
    config_assign(applied, files, ALL_FILES);
    workspace->edited.touched &= config_differences(applied, workspace->edited.files);
    workspace_normalise(workspace);
    return !conflicts;
}

static void reset_edited_files(struct workspace *workspace)
{
    const struct config *applied = workspace->applied.files;
    struct config *edited = workspace->edited.files;
    unsigned ahead = workspace->applied.ahead;

    config_assign(edited, workspace->saved, ~(ahead & RULE_FILES));
    config_assign(edited, applied, ahead & RULE_FILES);
    if (ahead >> CONFIG_OPENSM & 1 && applied->settings.qos != edited->settings.qos)
        config_set_key(edited, "qos", applied->settings.qos ? "TRUE" : "FALSE");
    workspace->edited.touched = 0;
}

static void unstage_unsaved_keys(struct workspace *workspace)
{
    struct port_tables edited = NO_TABLES, saved = NO_TABLES;
    workspace_detect_routing(workspace);
    for (size_t i = 0; i < workspace->edited.by_port.count; i++) {
        struct port *port = workspace->fabric->ports.at[i];
        unsigned kinds = workspace_staged(workspace, port)->by_files;
        if (!kinds)
            continue;
        workspace_tables(workspace, LAYER_EDITED, port, &edited);
        workspace_tables(workspace, LAYER_SAVED, port, &saved);
        workspace_unstage_port(workspace, port, kinds & slots_differ(port, &edited, &saved));
    }
    tables_clear(&edited);
    tables_clear(&saved);
}

bool workspace_revert_files(struct workspace *workspace)
{
    struct config *before = config_copy(workspace->edited.files);
    unstage_unsaved_keys(workspace);
    reset_edited_files(workspace);
    bool reverted = config_differences(before, workspace->edited.files);
    config_free(before);
    workspace_normalise(workspace);
    return reverted;
}

void workspace_take_side_files(struct workspace *workspace, const struct config *disk)
{
    config_assign_side_files(workspace->saved, disk);
    config_assign_side_files(workspace->applied.files, disk);
    config_assign_side_files(workspace->edited.files, disk);
}

/* Where their change and one of ours collide, theirs stands. */
static struct config *take_disk(struct workspace *workspace, const struct config *disk)
{
    struct config *before = config_copy(workspace->saved), *applied = workspace->applied.files;
    config_assign(applied, disk, merge(applied, before, disk, ALL_FILES));
    config_assign(workspace->saved, disk, ALL_FILES);
    workspace_take_side_files(workspace, disk);
    return before;
}

void workspace_reload(struct workspace *workspace, const struct config *disk)
{
    unstage_unsaved_keys(workspace);
    struct config *before = take_disk(workspace, disk);
    reset_edited_files(workspace);
    follow_saved(workspace, before, false);
}

bool workspace_rebase(struct workspace *workspace, const struct config *disk)
{
    struct config *edited = config_copy(workspace->edited.files);
    bool clean = !merge(edited, workspace->saved, disk, ALL_FILES);
    if (clean) {
        config_assign(workspace->edited.files, edited, ALL_FILES);
        struct config *before = take_disk(workspace, disk);
        config_assign(workspace->applied.files, disk, ~(workspace->applied.ahead & RULE_FILES));
        workspace->applied.ahead &= RULE_FILES;
        follow_saved(workspace, before, false);
    }
    config_free(edited);
    return clean;
}
