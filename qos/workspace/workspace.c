/* A workspace's life, and what it says of a port. */
#include "state.h"

#include "qos/workspace/draft.h"

struct workspace *workspace_new(struct config *files)
{
    struct workspace *workspace = xcalloc(1, sizeof *workspace);
    workspace->saved = files;
    workspace->applied.files = config_copy(files);
    workspace->edited.files = config_copy(files);
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        workspace->applied.by_type[type] = NO_TABLES;
    return workspace;
}

void workspace_free(struct workspace *workspace)
{
    if (!workspace)
        return;
    for (size_t i = 0; i < COUNT_OF(workspace->subnets); i++)
        subnet_free(workspace->subnets[i]);
    overrides_free(&workspace->applied.by_port);
    overrides_free(&workspace->edited.by_port);
    config_free(workspace->saved);
    config_free(workspace->applied.files);
    config_free(workspace->edited.files);
    free(workspace);
}

void workspace_attach(struct workspace *workspace, struct fabric *fabric)
{
    workspace->fabric = fabric;
}

struct fabric *workspace_fabric(const struct workspace *workspace)
{
    return workspace->fabric;
}

const struct config *workspace_saved(const struct workspace *workspace)
{
    return workspace->saved;
}

const struct config *workspace_applied(const struct workspace *workspace)
{
    return workspace->applied.files;
}

const struct config *workspace_edited(const struct workspace *workspace)
{
    return workspace->edited.files;
}

uint64_t workspace_revision(const struct workspace *workspace)
{
    return workspace->revision;
}

unsigned workspace_unsaved_files(const struct workspace *workspace)
{
    return config_differences(workspace->edited.files, workspace->saved);
}

unsigned workspace_unpushed_files(const struct workspace *workspace)
{
    return config_differences(workspace->edited.files, workspace->applied.files) & RULE_FILES;
}

/* Switching QoS on or off is an edit to what the policy does. */
unsigned workspace_touched_files(const struct workspace *workspace)
{
    const struct config *saved = workspace->saved;
    bool switched = workspace->edited.touched >> CONFIG_OPENSM & 1 && saved->policy.present &&
                    saved->settings.qos != workspace->applied.files->settings.qos;
    return (workspace->edited.touched & RULE_FILES) | switched << CONFIG_POLICY;
}

static const struct override no_override = {{.limit = LIMIT_UNKNOWN}, {.limit = LIMIT_UNKNOWN}};

const struct override *overrides_get(const struct overrides *overrides, const struct port *port)
{
    return port->index < overrides->count ? &overrides->at[port->index] : &no_override;
}

struct override *overrides_open(struct overrides *overrides, const struct port *port)
{
    while (overrides->count <= port->index)
        *vec_add(overrides) = no_override;
    return &overrides->at[port->index];
}

void overrides_free(struct overrides *overrides)
{
    vec_each (override, overrides) {
        tables_clear(&override->value);
        tables_clear(&override->base);
    }
    vec_free(overrides);
}

const struct override *workspace_staged(const struct workspace *workspace, const struct port *port)
{
    return overrides_get(&workspace->edited.by_port, port);
}

void workspace_detect_routing(struct workspace *workspace)
{
    if (workspace->fabric && !workspace->routing_is_known)
        workspace->detected_routing = draft_routing(workspace->fabric, NULL);
}

void workspace_set_routing(struct workspace *workspace, enum routing routing)
{
    workspace->revision += workspace->detected_routing != routing;
    workspace->detected_routing = routing;
    workspace->routing_is_known = true;
}

void workspace_unset_routing(struct workspace *workspace)
{
    workspace->routing_is_known = false;
}

/* Files that are being edited to name another engine are taken at their word. */
static enum routing routing_under(const struct workspace *workspace, const struct config *files)
{
    enum routing named = files->settings.routing;
    bool known = workspace->routing_is_known && named == workspace->saved->settings.routing;
    return known || named == ROUTING_PLAIN ? workspace->detected_routing : named;
}

struct subnet *workspace_subnet_of(const struct workspace *workspace, const struct config *files)
{
    struct subnet *subnet = subnet_new(files, workspace->fabric, NULL);
    subnet_set_routing(subnet, routing_under(workspace, files));
    return subnet;
}

struct subnet *workspace_subnet(struct workspace *workspace, enum layer layer)
{
    const struct config *files = layer == LAYER_SAVED ? workspace->saved : workspace->edited.files;
    struct subnet **subnet = &workspace->subnets[layer];
    if (!subnet_is_current(*subnet)) {
        subnet_free(*subnet);
        *subnet = subnet_new(files, workspace->fabric, NULL);
    }
    subnet_set_routing(*subnet, routing_under(workspace, files));
    return *subnet;
}

/* A push or a scope that names the port says more about it than its type does. */
static void overlay_pushed(struct workspace *workspace, const struct port *port,
                           struct port_tables *tables)
{
    const struct port_tables *own = &overrides_get(&workspace->applied.by_port, port)->value;
    const struct port_tables *by_type = &workspace->applied.by_type[port_type_of(port)];
    unsigned kinds = slots_kinds(by_type) &
                     ~((slots_kinds(own) | port->verified) & ~(own->rows ? 1U << TABLE_SL2VL : 0));
    if (kinds && port_carries_traffic(port)) {
        struct port_tables inherited = *by_type;
        slots_clear(&inherited,
                    ~kinds | subnet_scoped_kinds(workspace_subnet(workspace, LAYER_SAVED), port));
        slots_fit(workspace->fabric, port, &inherited);
        slots_overlay(port, tables, &inherited);
    }
    slots_overlay(port, tables, own);
}

void workspace_overlay_wanted(struct workspace *workspace, const struct port *port,
                              struct port_tables *tables)
{
    overlay_pushed(workspace, port, tables);
    slots_overlay(port, tables, &workspace_staged(workspace, port)->value);
}

/* An edit that is saved and not pushed is not in force. */
static void overlay_unpushed(const struct workspace *workspace, const struct port *port,
                             struct port_tables *tables)
{
    const struct override *staged = workspace_staged(workspace, port);
    struct port_tables old = NO_TABLES;
    if (!staged->saved)
        return;
    slots_overlay(port, &old, &staged->base);
    slots_clear(&old, ~staged->saved);
    slots_overlay(port, tables, &old);
    tables_clear(&old);
}

void workspace_tables(struct workspace *workspace, enum layer layer, const struct port *port,
                      struct port_tables *tables)
{
    bool programmed = workspace->saved->settings.qos ||
                      (layer == LAYER_AT_LINK_UP && workspace->applied.files->settings.qos);
    tables_clear(tables);
    if (layer <= LAYER_EDITED || (layer != LAYER_PUSHED && programmed))
        subnet_port_slots(workspace_subnet(workspace, layer == LAYER_EDITED ? layer : LAYER_SAVED),
                          workspace->fabric, port, tables);
    if (layer == LAYER_AT_LINK_UP)
        overlay_unpushed(workspace, port, tables);
    if (layer >= LAYER_PUSHED)
        overlay_pushed(workspace, port, tables);
}

struct standing workspace_standing(struct workspace *workspace, const struct port *port)
{
    const struct port_tables *staged = &workspace_staged(workspace, port)->value;
    struct port_tables files = NO_TABLES, pushed = NO_TABLES;
    if (workspace->saved->settings.qos)
        workspace_tables(workspace, LAYER_SAVED, port, &files);
    workspace_tables(workspace, LAYER_PUSHED, port, &pushed);
    struct standing standing = {slots_kinds(&pushed) | port->verified};
    standing.unsaved = slots_kinds(&pushed) & ~slots_held(port, &pushed, &files) &
                       ~workspace_staged(workspace, port)->saved;
    slots_overlay(port, &files, &pushed);
    unsigned differing = slots_differ(port, &files, &port->live);
    standing.lost = differing & standing.pushed & ~slots_held(port, staged, &port->live);
    standing.unsaved &= ~differing;
    standing.off_files = differing & ~standing.pushed;
    standing.off_keys =
        standing.off_files & ~subnet_scoped_kinds(workspace_subnet(workspace, LAYER_SAVED), port);
    tables_clear(&files);
    tables_clear(&pushed);
    return standing;
}
