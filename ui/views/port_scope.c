/* Which ports an edit goes to. Widening the scope takes this port's edits along, and narrowing it
 * gives the other ports back the edits that they had. */
#include "port.h"

void scope_reset(struct edit_scope *scope)
{
    snapshot_free(scope->before);
    scope->before = NULL;
    vec_free(&scope->ports);
    scope->reach = REACH_PORT;
}

static bool in_reach(const struct port *port, const struct port *other, enum reach reach)
{
    return reach == REACH_ALL || (reach == REACH_LINK && other == port->peer) ||
           (reach == REACH_NODE && other->node == port->node) ||
           (reach == REACH_TYPE && port_type_of(other) == port_type_of(port));
}

static void gather(struct port_state *view, const struct workspace *workspace, enum reach reach)
{
    const struct fabric *fabric = workspace_fabric(workspace);
    struct edit_scope *scope = &view->scope;
    scope_reset(scope);
    scope->before = reach ? workspace_snapshot(workspace) : NULL;
    scope->reach = reach;
    *vec_add(&scope->ports) = view->port;
    for (size_t i = 0; reach && i < fabric->ports.count; i++) {
        struct port *other = fabric->ports.at[i];
        if (other == view->port || !in_reach(view->port, other, reach) || !other->node->present ||
            !port_carries_traffic(other))
            continue;
        *vec_add(&scope->ports) = other;
    }
    scope->revision = workspace_revision(workspace);
}

const struct port_list *scope_begin_edit(struct port_state *view, const struct workspace *workspace)
{
    if (!view->scope.ports.count || view->scope.revision != workspace_revision(workspace))
        gather(view, workspace, view->scope.reach);
    return &view->scope.ports;
}

void scope_end_edit(struct port_state *view, const struct workspace *workspace)
{
    view->scope.revision = workspace_revision(workspace);
}

struct label scope_text(const struct port_state *view)
{
    struct label count = text_count(view->scope.ports.count, "port");
    switch (view->scope.reach) {
    case REACH_LINK:
        return label_printf("this link");
    case REACH_NODE:
        return label_printf("node, %s", count.text);
    case REACH_TYPE:
        return label_printf("%s, %s", port_type_name(port_type_of(view->port)), count.text);
    case REACH_ALL:
        return label_printf("all %s", count.text);
    default:
        return label_printf("this port");
    }
}

static void withdraw(struct port_state *view, struct workspace *workspace)
{
    const struct port_list *ports = scope_begin_edit(view, workspace);
    if (view->scope.before)
        workspace_restore_ports(workspace, view->scope.before,
                                &(struct port_list){ports->at + 1, ports->count - 1});
}

/* This port's edited table of that kind; false if there is none that other ports could take. */
static bool own_edit(const struct port *port, enum table_kind kind, struct edit *edit)
{
    slot_value value =
        kind == TABLE_SL2VL ? port_common_row(port, STAGE_DRAFT) : slot_get(&port->draft, kind);
    if (!value || value == port_common_row(port, STAGE_LIVE))
        return false;
    *edit = (struct edit){kind, table_value_of(kind, value)};
    return true;
}

static void change_reach(struct console *console, enum reach reach)
{
    static const char *const meanings[REACHES] = {
        "this port alone", "both ends of this link", "every port of this node",
        "every port of this type", "every port of the fabric"};
    struct port_state *view = port_state_of(console);
    const struct session *session = console_session(console);
    withdraw(view, session->workspace);
    gather(view, session->workspace, reach);
    bool taken_along = false, refused = false;
    struct error error;
    for (enum table_kind kind = 0; reach && kind < TABLE_KINDS; kind++) {
        struct edit edit;
        struct staging staging = {0};
        if (!own_edit(view->port, kind, &edit))
            continue;
        taken_along = true;
        refused |= !draft_stage(session->workspace, &view->scope.ports, &edit, &staging, &error);
    }
    scope_end_edit(view, session->workspace);
    if (refused)
        console_say(console, SEVERITY_ERROR, "%s", error.text);
    else
        console_say(console, SEVERITY_NOTE, "Edits go to %s%s.", meanings[reach],
                    taken_along ? ", the tables edited here included" : "");
}

void scope_widen(struct console *console, void *state)
{
    (void)state;
    change_reach(console, (port_state_of(console)->scope.reach + 1) % REACHES);
}

bool scope_narrow(struct console *console, void *state)
{
    (void)state;
    if (!port_state_of(console)->scope.reach)
        return false;
    change_reach(console, REACH_PORT);
    return true;
}
