/* The Port view's keys. */
#include "fabric.h"
#include "port.h"
#include "qos/model/names.h"
#include "sm/session/review.h"
#include "waiting.h"

enum {
    USUAL_MTU = 4096
};

bool port_edit_at_cursor(const struct port_state *view, struct edit *edit, struct error *error)
{
    const struct port *port = view->port;
    enum table_kind kind = view->cursor.table;

    if (!port_has_table(port, kind))
        return fail(error, "%s has no %s table", port_name(port).text, table_kind_name(kind));
    slot_value value =
        port_slot(port, STAGE_DRAFT, kind == TABLE_SL2VL ? slot_of_row(view->cursor.input) : kind);
    if (!value)
        return fail(error, "the %s table of %s has not been read", table_kind_name(kind),
                    port_name(port).text);
    *edit = (struct edit){kind, table_value_of(kind, value)};
    return true;
}

struct grouped_row {
    const struct row_groups *groups;
    unsigned input;
};

static void give_group(void *context, const struct port *port, struct port_tables *tables)
{
    const struct grouped_row *row = context;
    for (unsigned input = 0; input < port_input_count(port); input++)
        if (row->groups->group_of[input] == row->groups->group_of[row->input])
            tables_set_row(port, tables, input, port_row(port, STAGE_DRAFT, row->input));
}

/* A row that only some inputs share means nothing on another port, so it stays on this one. */
static bool stage_group(struct session *session, struct port_state *view,
                        const struct row_groups *groups, struct edit *edit, struct error *error)
{
    struct staging staging = {0};
    struct port_list alone = {&view->port, 1};
    edit->one_input = true;
    edit->input = view->cursor.input;
    if (!draft_stage(session->workspace, &alone, edit, &staging, error))
        return false;
    workspace_stage(session->workspace, &alone, give_group,
                    &(struct grouped_row){groups, edit->input});
    return true;
}

bool port_stage(struct console *console, struct edit *edit, bool preview, struct error *error)
{
    struct session *session = console_session(console);
    struct port_state *view = port_state_of(console);
    struct port_list ports = *scope_begin_edit(view, session->workspace);
    struct staging staging = {0};
    struct row_groups groups;
    port_group_rows(view, &groups);
    if (preview)
        ports.count = 1;
    bool some_inputs = edit->kind == TABLE_SL2VL && groups.count > 1;
    bool staged = some_inputs ? stage_group(session, view, &groups, edit, error)
                              : draft_stage(session->workspace, &ports, edit, &staging, error);
    scope_end_edit(view, session->workspace);

    if (staged && some_inputs && ports.count > 1)
        console_say(console, SEVERITY_HINT, "A row for some inputs is staged on this port alone.");
    else if (staged && !preview && (ports.count > 1 || staging.folded || staging.cut))
        console_say(console, SEVERITY_NOTE, "%s", staging_text(&staging).text);
    return staged;
}

static bool on_weight(const struct port_state *view)
{
    return view->cursor.table != TABLE_SL2VL && view->cursor.table != TABLE_LIMIT &&
           !view->cursor.on_vl;
}

unsigned port_edit_value(const struct port_state *view, const struct edit *edit)
{
    if (edit->kind == TABLE_SL2VL)
        return edit->value.row.vl[view->cursor.sl];
    if (edit->kind == TABLE_LIMIT)
        return edit->value.limit;
    const struct vlarb_entry *entry = &edit->value.vlarb.entry[view->cursor.entry];
    return on_weight(view) ? entry->weight : entry->vl;
}

void port_edit_set(const struct port_state *view, struct edit *edit, unsigned value)
{
    if (edit->kind == TABLE_SL2VL)
        edit->value.row.vl[view->cursor.sl] = value;
    else if (edit->kind == TABLE_LIMIT)
        edit->value.limit = value;
    else if (on_weight(view))
        edit->value.vlarb.entry[view->cursor.entry].weight = value;
    else
        edit->value.vlarb.entry[view->cursor.entry].vl = value;
}

unsigned port_edit_maximum(const struct port_state *view)
{
    if (on_weight(view) || view->cursor.table == TABLE_LIMIT)
        return WEIGHT_MAX;
    return clamp(view->port->vls ? view->port->vls : view->port->vl_cap, 1, DATA_VLS) - 1;
}

static unsigned mtu_of(const struct port *port)
{
    return port->mtu ? port->mtu : USUAL_MTU;
}

static void stage_or_say(struct console *console, struct edit *edit)
{
    struct error error;
    if (!port_stage(console, edit, false, &error))
        console_say(console, SEVERITY_ERROR, "%s", error.text);
}

bool port_edit_or_say(struct console *console, struct edit *edit)
{
    struct error error;
    bool editable = port_edit_at_cursor(port_state_of(console), edit, &error);
    if (!editable)
        console_say(console, SEVERITY_WARNING, "%s", error.text);
    return editable;
}

static bool vlarb_or_say(struct console *console, struct edit *edit)
{
    enum table_kind kind = port_state_of(console)->cursor.table;
    if (kind == TABLE_LOW || kind == TABLE_HIGH)
        return port_edit_or_say(console, edit);
    console_say(console, SEVERITY_HINT, "Move to an entry of the high or the low table first.");
    return false;
}

void port_add_entry(struct console *console, void *state)
{
    (void)state;
    struct port_state *view = port_state_of(console);
    struct edit edit;
    if (!vlarb_or_say(console, &edit))
        return;
    if (edit.value.vlarb.count >= port_table_cap(view->port, edit.kind)) {
        console_say(console, SEVERITY_WARNING, "The table is full: this port has room for %s.",
                    text_count(edit.value.vlarb.count, "entry").text);
        return;
    }
    uint16_t unserved =
        port_mapped_vls(view->port, STAGE_DRAFT) & ~vlarb_weighted_vls(&edit.value.vlarb);
    view->cursor.entry = edit.value.vlarb.count;
    view->cursor.on_vl = false;
    edit.value.vlarb.entry[edit.value.vlarb.count++] = (struct vlarb_entry){
        unserved ? __builtin_ctz(unserved) : 0, weight_for_packets(1, mtu_of(view->port))};
    stage_or_say(console, &edit);
}

static void delete_entry(struct console *console, void *state)
{
    (void)state;
    int at = port_state_of(console)->cursor.entry;
    struct edit edit;
    if (!vlarb_or_say(console, &edit) || at >= edit.value.vlarb.count)
        return;
    struct vlarb_entry *entries = edit.value.vlarb.entry;
    memmove(entries + at, entries + at + 1, (--edit.value.vlarb.count - at) * sizeof *entries);
    entries[edit.value.vlarb.count] = (struct vlarb_entry){0};
    stage_or_say(console, &edit);
}

static int stepped(const struct port_state *view, int value, int step, bool by_packet)
{
    int most = (int)port_edit_maximum(view);
    unsigned mtu = mtu_of(view->port);
    if (by_packet && on_weight(view)) {
        int packets = (int)weight_packets(value, mtu) + step;
        return packets > 0 ? clamp((int)weight_for_packets(packets, mtu), 0, most) : 0;
    }
    /* After a port's last lane comes VL15, which drops. */
    if (view->cursor.table == TABLE_SL2VL && value + step > most)
        return step > 0 ? VL_DROP : most;
    return clamp(value + step, 0, most);
}

static void step_value(struct console *console, int step, bool by_packet)
{
    struct port_state *view = port_state_of(console);
    struct edit edit;
    if (!port_edit_or_say(console, &edit))
        return;
    if (edit.kind <= TABLE_HIGH && view->cursor.entry >= edit.value.vlarb.count) {
        if (step > 0)
            port_add_entry(console, view);
        return;
    }
    int value = (int)port_edit_value(view, &edit), next = stepped(view, value, step, by_packet);
    port_edit_set(view, &edit, next);
    if (next != value)
        stage_or_say(console, &edit);
    else if (step > 0 && on_weight(view))
        console_say(console, SEVERITY_HINT,
                    "255 is the most: lower the others, add an entry (a), or type shares (%%).");
}

static void step_up(struct console *console, void *state)
{
    (void)state;
    step_value(console, 1, true);
}

static void step_down(struct console *console, void *state)
{
    (void)state;
    step_value(console, -1, true);
}

static void nudge_up(struct console *console, void *state)
{
    (void)state;
    step_value(console, 1, false);
}

static void nudge_down(struct console *console, void *state)
{
    (void)state;
    step_value(console, -1, false);
}

static void fix(struct console *console, void *state)
{
    (void)state;
    struct session *session = console_session(console);
    struct port_state *view = port_state_of(console);
    const struct findings *findings = review_port(session, view->port);
    for (size_t i = 0; i < findings->count; i++) {
        if (!findings->at[i].fix.description)
            continue;
        struct error result = {""};
        bool fixed = review_apply_fix(session, &findings->at[i],
                                      scope_begin_edit(view, session->workspace), &result);
        scope_end_edit(view, session->workspace);
        console_say(console, fixed ? SEVERITY_NOTE : SEVERITY_ERROR, "%s", result.text);
        return;
    }
    console_say(console, SEVERITY_NOTE, "There is no fix to offer on this port.");
}

static void drop_edits(struct console *console, void *state)
{
    (void)state;
    struct workspace *workspace = console_session(console)->workspace;
    size_t edited = workspace_unstage(
        workspace, scope_begin_edit(port_state_of(console), workspace), ALL_KINDS);
    console_say(console, SEVERITY_NOTE, "Dropped the edits to %s.",
                text_count(edited, "port").text);
}

static void step_port(struct console *console, int step)
{
    const struct port *port = console_port(console);
    int count = port->node->port_count + 1;
    for (int i = 1; i < count; i++) {
        struct port *other = &port->node->ports[(port->number + count + i * step) % count];
        if ((other->number || other->node->type == NODE_SWITCH) && port_carries_traffic(other)) {
            console_select_port(console, other);
            return;
        }
    }
    console_say(console, SEVERITY_HINT, "%s has no other port that is up.",
                node_label(port->node).text);
}

static void next_port(struct console *console, void *state)
{
    (void)state;
    step_port(console, 1);
}

static void previous_port(struct console *console, void *state)
{
    (void)state;
    step_port(console, -1);
}

static void toggle_busy(struct console *console, void *state)
{
    struct port_state *view = state;
    view->all_busy = !view->all_busy;
    console_say(console, SEVERITY_NOTE, "Shares are predicted for %s.",
                view->all_busy ? "every VL that has an SL"
                               : "the VLs that carry traffic, while the link is full");
}

const struct action port_actions[] = {
    {"step-up", "+ =", "weight", "add a packet to the weight; add 1 to a VL or the limit", 0,
     step_up},
    {"step-down", "-", "weight", "take a packet from the weight, or 1 from the others", 0,
     step_down},
    {"scope", "s", "scope", "widen edits to the link, the node, the port type, or all ports", 0,
     scope_widen},
    {"shares", "%", "shares", "type the shares that you want, and get tables for them", 0,
     port_type_shares},
    {"type", "Enter", "type", "type the marked value", 0, port_type_value},
    {"edit-table", "e", "table", "type the whole table, as in opensm.conf", 0, port_type_table},
    {"add-entry", "a", "add", "add an entry to the table", 0, port_add_entry},
    {"delete-entry", "x Delete", "delete", "delete the marked entry", 0, delete_entry},
    {"nudge-up", ">", NULL, "add 1 to the marked value", 0, nudge_up},
    {"nudge-down", "<", NULL, "take 1 from the marked value", 0, nudge_down},
    {"input", "i", NULL, "give one input port an SL2VL row of its own", 0, port_type_input},
    {"fix", "f", NULL, "stage the fix that the checks offer", 0, fix},
    {"drop-edits", "r", "revert", "drop the edits to the ports in scope", 0, drop_edits},
    {"busy", "b", NULL, "predict for every VL, or for those with traffic", 0, toggle_busy},
    {"previous-port", "[", "port", "the node's port before this one", 0, previous_port},
    {"next-port", "]", "port", "the node's next port", 0, next_port},
    {"other-end", "o", "other end", "go to the other end of the link", 0, follow_cable},
    {"hosts", "H", "hosts", LIST_HOSTS_HELP, 0, list_hosts_here},
    {"find", "/", "find", "find a node by a part of its name or GUID, or by TARGET", 0, find_start},
    {"find-next", "n", NULL, "the next node that matches", 0, find_next},
    {"find-previous", "N", NULL, "the match before", 0, find_previous},
    {0},
};
