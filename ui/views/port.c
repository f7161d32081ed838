/* The Port view: its layout and its cursor. */
#include "port.h"

#include "fabric.h"
#include "sm/session/jobs.h"
#include "sm/session/review.h"
#include "traffic.h"
#include "vls.h"

enum {
    EDITOR_WIDTH = 80,
    CHART_FROM_WIDTH = 120,
    TREE_FROM_WIDTH = 148,
    TREE_WIDTH = 26,
    MAP_FROM_HEIGHT = 40,
    ROOMY_FROM_HEIGHT = 26,
    TABLE_HEAD_ROWS = 2,
    FEWEST_ENTRY_ROWS = 3,
};

int port_limit(const struct port *port, enum stage stage)
{
    return stage == STAGE_DRAFT && port->draft.limit != LIMIT_UNKNOWN ? port->draft.limit
                                                                      : port->live.limit;
}

int port_table_lines(const struct port *port, enum table_kind kind)
{
    const struct vlarb *table = port_slot(port, STAGE_DRAFT, kind);
    return table ? table->count + (table->count < port_table_cap(port, kind)) : 1;
}

void port_group_rows(const struct port_state *view, struct row_groups *groups)
{
    int lone = -1;
    groups->count = groups->unread = 0;
    for (unsigned input = 0; input < port_input_count(view->port); input++) {
        const struct sl2vl *row = port_row(view->port, STAGE_DRAFT, input);
        bool alone = view->has_lone_input && input == view->lone_input;
        int group = alone ? groups->count : 0;
        while (group < groups->count && (groups->row[group] != row || group == lone))
            group++;
        groups->group_of[input] = row ? group : -1;
        groups->unread += !row;
        if (row && group == groups->count) {
            groups->row[group] = row;
            groups->first_input[groups->count++] = input;
            lone = alone ? group : lone;
        }
    }
}

static bool in_vlarb(const struct cursor *cursor)
{
    return cursor->table == TABLE_LOW || cursor->table == TABLE_HIGH;
}

struct port_state *port_state_of(struct console *console)
{
    struct port_state *view = console_view_state(console, VIEW_PORT);
    struct cursor *cursor = &view->cursor;
    if (view->port != console_port(console)) {
        view->port = console_port(console);
        view->has_lone_input = false;
        cursor->input = 0;
        scope_reset(&view->scope);
    }
    if (in_vlarb(cursor) && port_slot(view->port, STAGE_DRAFT, cursor->table))
        cursor->entry = clamp(cursor->entry, 0, port_table_lines(view->port, cursor->table) - 1);
    return view;
}

static void draw_header(const struct port_state *view, struct rect area)
{
    const struct port *port = view->port;
    struct label scope = label_printf("scope: %s ", scope_text(view).text);
    struct pen pen = pen_at(rect_take_right(&area, text_columns(scope.text)), 0, 0);
    pen_print(&pen, view->scope.reach ? ROLE_WARNING : ROLE_DIM, "%s", scope.text);
    pen = pen_at(area, 1, 0);
    pen.area.width--;
    bool is_well = port->state == LINK_ACTIVE && !port->node->stale;
    struct label rate = link_capacity_text(port->rate);
    int after = is_well ? 2 + text_columns(rate.text) : (int)strlen(" stale Unknown");
    struct link_names names =
        link_fitted(port, pen.area.width - 1 - clamp(after, 0, pen.area.width / 3));
    pen_print(&pen, ROLE_TITLE, "%s", names.near.text);
    if (port->node->stale || !port->node->present)
        pen_print(&pen, ROLE_ERROR, " %s", port->node->present ? "stale" : "gone");
    if (port->state != LINK_ACTIVE)
        pen_print(&pen, ROLE_WARNING, " %s", link_state_name(port->state));
    pen_print(&pen, ROLE_TEXT, "%s", names.far.text);
    if (port->state <= LINK_DOWN)
        return;
    const struct label facts[] = {
        rate, label_printf("MTU %u", port->mtu),
        label_printf("VL%s", text_bit_ranges((1U << port->vls) - 1).text)};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (pen.x + 2 + text_columns(facts[i].text) <= pen.area.width)
            pen_print(&pen, ROLE_DIM, "  %s", facts[i].text);
    }
}

/* Takes its room from the right of `area`. */
static void draw_job(const struct slurm_job *job, struct rect *area)
{
    if (!job)
        return;
    struct label text = label_printf(" job %s (%s) ", job->id, job->user);
    struct pen pen = {rect_take_right(area, clamp(text_columns(text.text), 0, area->width / 2))};
    pen_print(&pen, ROLE_DIM, "%s", text.text);
}

static void draw_pkeys(const struct pkey_table *table, struct rect area)
{
    struct pen pen = pen_at(area, 1, 0);
    pen_print(&pen, ROLE_DIM, "P_Keys%s", !table ? "  not read" : table->count ? "" : "  none");
    for (unsigned index = 0; table && index < table->count; index++) {
        uint16_t key = table->key[index];
        if (key)
            pen_print(&pen, ROLE_TEXT, "  %u:0x%04x%s", index, key,
                      key & PKEY_FULL ? "" : " limited");
    }
}

/* `f` takes the first fix that there is, so only that one is offered. */
static struct label fix_offered(const struct findings *findings, size_t index)
{
    const char *description = findings->at[index].fix.description;
    for (size_t i = 0; i < index; i++) {
        if (findings->at[i].fix.description)
            description = NULL;
    }
    return description ? label_printf("f: %s", description) : (struct label){""};
}

static void draw_hint(struct pen *pen, const struct findings *findings, size_t index)
{
    struct label fix = fix_offered(findings, index);
    enum severity severity = findings->at[index].severity;
    int fix_columns = clamp(text_columns(fix.text), 0, pen->area.width / 3);
    struct pen corner = pen_at(pen->area, pen->area.width - fix_columns - 1, pen->y);
    struct pen line = *pen;
    line.area.width -= fix_columns + 2;
    pen_print(&line, role_of_severity(severity), " %s ", glyph_of_severity(severity));
    pen_wrap(&line, role_of_severity(severity), "%s", findings->at[index].message);
    corner.area.width--;
    pen_wrap(&corner, ROLE_KEY, "%s", fix.text);
    pen->y = line.y > corner.y ? line.y : corner.y;
}

static void draw_hints(const struct findings *findings, const char *cap, struct rect area)
{
    struct pen pen = pen_at(area, 0, 1);
    size_t shown = 0;
    if (cap && !findings_count(findings, SEVERITY_ERROR)) {
        pen_print(&pen, ROLE_WARNING, " %s ", glyph_of_severity(SEVERITY_WARNING));
        pen_wrap(&pen, ROLE_WARNING, "%s", cap);
    }
    while (shown < findings->count && pen.y < area.height)
        draw_hint(&pen, findings, shown++);
    if (!findings->count && !cap)
        pen_print(&pen, ROLE_GOOD, " %s No findings on this port.", glyph("✓", " "));
    pen = pen_at(area, 0, 0);
    if (shown < findings->count)
        pen_heading(&pen, "Checks: %zu more in view 5", findings->count - shown);
    else
        pen_heading(&pen, "Checks");
}

static void draw_editor(struct port_state *view, struct session *session, struct rect area)
{
    struct port *port = view->port;
    bool roomy = area.height >= ROOMY_FROM_HEIGHT;
    draw_header(view, rect_take_top(&area, 1));
    struct rect line = rect_take_top(&area, port_has_own_pkeys(port) || roomy);
    if (port_has_own_pkeys(port)) {
        draw_job(job_of(session, port->node), &line);
        draw_pkeys(port->pkeys, line);
    }
    port_draw_map(view, rect_take_top(&area, clamp(port_map_rows(view), 0, area.height / 4 + 1)));
    rect_take_top(&area, roomy);

    int entries = clamp(port_table_lines(port, TABLE_LOW), port_table_lines(port, TABLE_HIGH) + 1,
                        VLARB_ENTRIES + 1);
    int hints = area.height < 12 ? 2 : 3, room = area.height - hints - 2 * roomy;
    int tables = TABLE_HEAD_ROWS + entries, shares = port_share_rows(session, port);
    if (tables + shares > room) {
        tables = clamp(room - shares, clamp(tables, 0, room / 2), room);
        shares = room - tables;
    }
    port_draw_tables(view, rect_take_top(&area, tables));
    rect_take_top(&area, roomy);
    port_draw_shares(view, session, rect_take_top(&area, shares));
    rect_take_top(&area, roomy);
    struct arbitration read;
    if (!port_carries_traffic(port) || !port_arbitration(port, STAGE_DRAFT, &read))
        return;
    char *cap = port_cap_text(view, session);
    draw_hints(review_port(session, port), cap, area);
    free(cap);
}

static void draw(struct console *console, void *state, struct rect area)
{
    (void)state;
    struct port_state *view = port_state_of(console);
    struct session *session = console_session(console);
    view->targets.count = 0;
    view->has_tree = area.width >= TREE_FROM_WIDTH;
    bool has_chart = area.width >= CHART_FROM_WIDTH;
    if (view->has_tree) {
        struct tree *tree = fabric_view_tree(console);
        int spare = clamp(area.width - TREE_FROM_WIDTH, 0, TREE_WIDTH / 3);
        node_tree_draw(
            tree, console,
            rect_take_left(&area, node_tree_width(tree, TREE_WIDTH, TREE_WIDTH + spare)));
        draw_vertical_rule(rect_take_left(&area, 1));
    }
    if (has_chart) {
        struct rect chart = rect_take_right(&area, area.width - EDITOR_WIDTH);
        draw_vertical_rule(rect_take_left(&chart, 1));
        traffic_draw_chart(console, view->port, chart);
    }
    view->map.targets.count = 0;
    if (area.height >= MAP_FROM_HEIGHT) {
        topology_draw(&view->map, fabric_view_tree(console), console,
                      rect_take_bottom(&area, topology_height(false)));
        struct pen pen = pen_at(rect_take_bottom(&area, 1), 0, 0);
        pen_heading(&pen, "Around this port");
    }
    draw_editor(view, session, area);
}

static void move_in_map(struct port_state *view, enum motion motion)
{
    struct cursor *cursor = &view->cursor;
    struct row_groups groups;
    port_group_rows(view, &groups);
    int group = clamp(groups.group_of[cursor->input], 0, groups.count);
    if (motion == MOTION_LEFT || motion == MOTION_RIGHT)
        cursor->sl = clamp((int)cursor->sl + (motion == MOTION_LEFT ? -1 : 1), 0, SL_COUNT - 1);
    else if (motion == MOTION_FIRST || motion == MOTION_LAST)
        cursor->sl = motion == MOTION_FIRST ? 0 : SL_COUNT - 1;
    else if (motion == MOTION_UP && group > 0)
        cursor->input = groups.first_input[group - 1];
    else if (motion == MOTION_DOWN && group + 1 < groups.count)
        cursor->input = groups.first_input[group + 1];
    else if (motion == MOTION_DOWN || motion == MOTION_PAGE_DOWN)
        *cursor = (struct cursor){TABLE_LOW, cursor->sl, cursor->input};
}

/* From left to right: the high table's VL and weight, then the low table's. The limit is the first
 * line on the high side. */
static void move_sideways(struct port_state *view, bool right)
{
    struct cursor *cursor = &view->cursor;
    const struct vlarb *table =
        in_vlarb(cursor) ? port_slot(view->port, STAGE_DRAFT, cursor->table) : NULL;
    if (table && cursor->entry < table->count && cursor->on_vl == right) {
        cursor->on_vl = !right;
    } else if (right && cursor->table != TABLE_LOW) {
        cursor->entry = cursor->table == TABLE_LIMIT ? 0 : cursor->entry + 1;
        cursor->table = TABLE_LOW;
        cursor->on_vl = true;
    } else if (!right && cursor->table == TABLE_LOW) {
        cursor->table = cursor->entry-- ? TABLE_HIGH : TABLE_LIMIT;
        cursor->on_vl = false;
    }
}

static void move(struct console *console, void *state, enum motion motion)
{
    (void)state;
    struct port_state *view = port_state_of(console);
    struct cursor *cursor = &view->cursor;
    if (cursor->table == TABLE_SL2VL) {
        move_in_map(view, motion);
    } else if (motion == MOTION_LEFT || motion == MOTION_RIGHT) {
        move_sideways(view, motion == MOTION_RIGHT);
    } else if (motion == MOTION_UP && (cursor->table == TABLE_LIMIT || !cursor->entry)) {
        cursor->table = cursor->table == TABLE_HIGH ? TABLE_LIMIT : TABLE_SL2VL;
    } else if (cursor->table == TABLE_LIMIT) {
        *cursor = (struct cursor){TABLE_HIGH, cursor->sl, cursor->input};
    } else {
        struct list entries = {cursor->entry,
                               0,
                               port_table_lines(view->port, cursor->table),
                               {.height = 2 * FEWEST_ENTRY_ROWS}};
        list_move(&entries, motion);
        cursor->entry = entries.selected;
    }
}

static bool same_place(const struct cursor *a, const struct cursor *b)
{
    if (a->table != b->table)
        return false;
    if (a->table == TABLE_SL2VL)
        return a->sl == b->sl && a->input == b->input;
    return a->table == TABLE_LIMIT || (a->entry == b->entry && a->on_vl == b->on_vl);
}

/* A click on the value that is marked already opens it for typing. */
static void click(struct console *console, void *state, int x, int y)
{
    struct port_state *view = port_state_of(console);
    if (view->has_tree && node_tree_click(fabric_view_tree(console), console, x, y))
        return;
    console_select_port(console, topology_port_at(&view->map, x, y));
    vec_each (target, &view->targets) {
        if (!rect_holds(target->area, x, y))
            continue;
        if (same_place(&view->cursor, &target->cursor))
            port_type_value(console, state);
        else
            view->cursor = target->cursor;
        return;
    }
}

static void release(void *state)
{
    struct port_state *view = state;
    scope_reset(&view->scope);
    snapshot_free(view->typing.before);
    vec_free(&view->targets);
    vec_free(&view->map.targets);
}

const struct view port_view = {
    .name = "Port",
    .about = "How one port sends. At the top, the VL that each service level (SL) takes; "
             "- is a dropped SL. Below it, the two tables by which VLs share a full link. Move "
             "to any value with the arrows and change it: the draft shares follow at once, and "
             "nothing reaches the fabric until p. Shares are predicted for the VLs that carry "
             "traffic, as if each always had a packet waiting.",
    .state_size = sizeof(struct port_state),
    .actions = port_actions,
    .draw = draw,
    .move = move,
    .click = click,
    .back = scope_narrow,
    .release = release,
};
