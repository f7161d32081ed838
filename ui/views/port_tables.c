/* The Port view's SL2VL rows, VLArb tables and limit. */
#include "port.h"

enum {
    MAP_LABEL_WIDTH = 4,
    SL_WIDTH = 3,
    ENTRY_WIDTH = 7,
    VL_WIDTH = 4,
    WEIGHT_WIDTH = 8
};

/* Draws a value right-aligned, with a * after it if edited, as something to click. */
static void draw_value(struct port_state *view, struct pen *pen, struct cursor place, bool marked,
                       enum role role, int width, const char *text, bool edited)
{
    if (pen->y < pen->area.height)
        *vec_add(&view->targets) =
            (struct cursor_target){{pen->area.x + pen->x, pen->area.y + pen->y, width, 1}, place};
    pen_right(pen,
              marked   ? ROLE_TAB_ACTIVE
              : edited ? ROLE_EDITED
                       : role,
              width, "%s%s", text, edited ? "*" : " ");
}

static const char *absence(const struct port *port, enum table_kind kind)
{
    if (!port_has_table(port, kind))
        return port->known && port->vl_cap == 1 ? "none: the port has one VL" : "none on this port";
    return port->node->stale ? "not read: no answer" : "not read yet";
}

int port_map_rows(const struct port_state *view)
{
    struct row_groups groups;
    port_group_rows(view, &groups);
    return 2 + (groups.count ? groups.count : 1);
}

/* "in 1-8,12". */
static struct label inputs_text(const struct row_groups *groups, int group, int inputs)
{
    struct label text = {"in"};
    const char *separator = " ";
    for (int first = 0; first < inputs; first++) {
        if (groups->group_of[first] != group)
            continue;
        int last = first;
        while (last + 1 < inputs && groups->group_of[last + 1] == group)
            last++;
        text =
            label_printf(last > first ? "%s%s%d-%d" : "%s%s%d", text.text, separator, first, last);
        separator = ",";
        first = last;
    }
    return text;
}

static void draw_row(struct port_state *view, struct pen *pen, const struct row_groups *groups,
                     int group, bool marked)
{
    int inputs = (int)port_input_count(view->port);
    unsigned input = groups->first_input[group];
    pen_print(pen, ROLE_KEY, "%s", marked ? ">" : " ");
    pen_left(pen, ROLE_HEADING, MAP_LABEL_WIDTH - 1, "VL");
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        unsigned vl = groups->row[group]->vl[sl];
        bool edited = false;
        for (int other = 0; other < inputs; other++) {
            const struct sl2vl *live = port_row(view->port, STAGE_LIVE, other);
            edited |= groups->group_of[other] == group && live && live->vl[sl] != vl;
        }
        draw_value(view, pen, (struct cursor){TABLE_SL2VL, sl, input},
                   marked && view->cursor.sl == sl, role_of_vl(vl), SL_WIDTH,
                   vl == VL_DROP ? "-" : label_printf("%u", vl).text, edited);
    }
    if (groups->count > 1 || groups->unread)
        pen_print(pen, ROLE_DIM, "  %s", inputs_text(groups, group, inputs).text);
    else if (inputs > 1 && pen->area.width - pen->x > 22)
        pen_print(pen, ROLE_DIM, "  (same for all inputs)");
    pen_newline(pen);
}

void port_draw_map(struct port_state *view, struct rect area)
{
    struct row_groups groups;
    port_group_rows(view, &groups);
    bool active = view->cursor.table == TABLE_SL2VL;
    int current = clamp(groups.group_of[view->cursor.input], 0, groups.count);
    int rows = area.height - 2, first = clamp(current - rows / 2, 0, groups.count - rows);
    struct pen pen = pen_at(area, 0, 0);
    if (groups.count > rows)
        pen_heading(&pen, "SL to VL: rows %d-%d of %d", first + 1, first + rows, groups.count);
    else
        pen_heading(&pen, "SL to VL");
    pen_left(&pen, ROLE_HEADING, MAP_LABEL_WIDTH, " SL");
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        pen_right(&pen, active && sl == view->cursor.sl ? ROLE_KEY : ROLE_DIM, SL_WIDTH, "%u%s", sl,
                  active && sl == view->cursor.sl ? glyph("▾", "v") : " ");
    if (groups.count && groups.unread)
        pen_print(&pen, ROLE_HINT, "  %s not read yet", text_count(groups.unread, "input").text);
    pen_newline(&pen);
    for (int group = first; group < groups.count && pen.y < area.height; group++)
        draw_row(view, &pen, &groups, group, active && group == current);
    if (!groups.count)
        pen_print(&pen, ROLE_DIM, "%s%s", active ? ">" : " ", absence(view->port, TABLE_SL2VL));
}

static void draw_limit(struct port_state *view, struct pen *pen)
{
    int limit = port_limit(view->port, STAGE_DRAFT), live = port_limit(view->port, STAGE_LIVE);
    bool marked = view->cursor.table == TABLE_LIMIT;
    pen_print(pen, ROLE_KEY, "%s", marked ? ">" : " ");
    pen_left(pen, ROLE_TEXT, ENTRY_WIDTH + VL_WIDTH - 1, "limit");
    draw_value(view, pen, (struct cursor){TABLE_LIMIT}, marked, ROLE_TEXT, WEIGHT_WIDTH,
               limit == LIMIT_UNKNOWN ? "?" : label_printf("%d", limit).text, limit != live);
    if (limit != live && live != LIMIT_UNKNOWN)
        pen_print(pen, ROLE_DIM, " live %d", live);
    else if (limit == LIMIT_UNBOUNDED)
        pen_print(pen, ROLE_DIM, " high always first");
    else if (limit > 0)
        pen_print(pen, ROLE_DIM, " %d KiB, then low", limit * LIMIT_BYTES / 1024);
    else if (!limit)
        pen_print(pen, ROLE_DIM, " 1 packet, then low");
    pen_newline(pen);
}

static void draw_entry(struct port_state *view, struct pen *pen, enum table_kind kind, int index)
{
    const struct port *port = view->port;
    const struct vlarb *table = port_slot(port, STAGE_DRAFT, kind);
    const struct vlarb *live = port_slot(port, STAGE_LIVE, kind);
    struct cursor place = {kind, .entry = index};
    bool marked = view->cursor.table == kind && view->cursor.entry == index;
    pen_print(pen, ROLE_KEY, "%s", marked ? ">" : " ");
    if (index == table->count) {
        draw_value(view, pen, place, marked, ROLE_DIM, ENTRY_WIDTH - 1, "+ add", false);
        if (live && live->count > index)
            pen_print(pen, ROLE_EDITED, " * live has %d more", live->count - index);
        return;
    }
    struct vlarb_entry entry = table->entry[index], was = live ? live->entry[index] : entry;
    pen_right(pen, ROLE_DIM, ENTRY_WIDTH - 1, "%d ", index + 1);
    draw_value(view, pen, (struct cursor){kind, .entry = index, .on_vl = true},
               marked && view->cursor.on_vl, role_of_vl(entry.vl), VL_WIDTH,
               label_printf("%u", entry.vl).text, entry.vl != was.vl);
    draw_value(view, pen, place, marked && !view->cursor.on_vl, entry.weight ? ROLE_TEXT : ROLE_DIM,
               WEIGHT_WIDTH, label_printf("%u", entry.weight).text, entry.weight != was.weight);
    if (port->mtu)
        pen_right(pen, ROLE_DIM, WEIGHT_WIDTH, "%u", weight_packets(entry.weight, port->mtu));
    if (live && index >= live->count)
        pen_print(pen, ROLE_DIM, "  new");
    else if (entry.vl != was.vl)
        pen_print(pen, ROLE_DIM, "  live %u:%u", was.vl, was.weight);
    else if (entry.weight != was.weight)
        pen_print(pen, ROLE_DIM, "  live %u", was.weight);
}

static void draw_table(struct port_state *view, enum table_kind kind, struct rect area)
{
    const struct port *port = view->port;
    const struct vlarb *table = port_slot(port, STAGE_DRAFT, kind);
    bool is_high = kind == TABLE_HIGH, active = view->cursor.table == kind;
    int lines = port_table_lines(port, kind), rows = area.height - 2 - is_high;
    struct list list = {active ? view->cursor.entry : view->first_entry[kind],
                        view->first_entry[kind]};
    list_layout(&list, lines, (struct rect){.height = rows});
    view->first_entry[kind] = list.top;

    struct label title = label_printf("%s", is_high ? "High priority" : "Low priority");
    if (table && rows > 0 && (list.top || table->count > rows))
        title = label_printf("%s: %d-%d of %d", title.text, list.top + 1,
                             clamp(list.top + rows, 0, table->count), table->count);
    else if (table && !table->count)
        title = label_printf("%s: empty", title.text);
    struct pen pen = pen_at(area, 0, 0);
    pen_heading(&pen, "%s", title.text);
    pen_print(&pen, ROLE_HEADING, " entry  VL  weight  packets");
    pen_newline(&pen);
    if (is_high && port_has_table(port, TABLE_LIMIT))
        draw_limit(view, &pen);
    if (!table || !port_has_table(port, kind)) {
        pen_print(&pen, ROLE_DIM, "%s%s", active ? ">" : " ", absence(port, kind));
        return;
    }
    for (int index = list.top; index < lines && pen.y < area.height; index++) {
        draw_entry(view, &pen, kind, index);
        pen_newline(&pen);
    }
}

void port_draw_tables(struct port_state *view, struct rect area)
{
    draw_table(view, TABLE_HIGH, rect_take_left(&area, area.width / 2));
    draw_table(view, TABLE_LOW, area);
}
