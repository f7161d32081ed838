/* How the tree's rows look. */
#include "fabric.h"
#include "vls.h"

#include <math.h>

enum {
    PERCENT_WIDTH = 5,
    RATE_WIDTH = 9,
    STATE_WIDTH = 7,
    NAME_INDENT = 4,
    PEER_INDENT = 9
};

struct columns {
    int name_end, rate, state, load;
};

bool port_is_troubled(const struct port *port)
{
    return port->number && port->state != LINK_ACTIVE && (port->peer || port->state > LINK_DOWN);
}

static void draw_load(struct pen *pen, struct figure load, int width)
{
    if (!figure_has_value(load)) {
        bool quiet = load.kind == FIGURE_PENDING || load.kind == FIGURE_UNSUPPORTED;
        const char *name = figure_kind_name(load.kind);
        pen_right(pen, quiet ? ROLE_DIM : ROLE_WARNING, width, "%s",
                  quiet && text_columns(name) > width ? "?" : name);
        return;
    }
    enum role role = load.value >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD;
    pen_bar(pen, role, width - PERCENT_WIDTH, load.value);
    pen_right(pen, load.value >= FULL_LOAD ? role : ROLE_TEXT, PERCENT_WIDTH, "%.0f%%",
              fmin(load.value, 1) * 100);
}

/* An adapter's uncabled port cannot be asked. */
static const char *state_text(const struct port *port)
{
    return port->state == LINK_UNKNOWN ? "?" : link_state_name(port->state);
}

static void draw_link_load(struct pen *pen, const struct session *session, const struct port *port,
                           int width)
{
    if (port->state == LINK_ACTIVE)
        draw_load(pen, monitor_load(session->monitor, port), width);
    else
        pen_left(pen, port_is_troubled(port) ? ROLE_ERROR : ROLE_DIM, width, "%s",
                 state_text(port));
}

static void draw_title(struct pen *pen, const struct tree *tree, unsigned level)
{
    pen_print(pen, ROLE_TITLE, "%s %s",
              tree->levels[level].open ? glyph("▾", "-") : glyph("▸", "+"),
              node_tree_level_name(tree, level).text);
    pen_print(pen, ROLE_DIM, " %d", tree->levels[level].count);
}

static void draw_node(struct pen *pen, const struct tree *tree, const struct session *session,
                      const struct node *node, struct columns columns)
{
    unsigned up = 0, troubled = 0;
    bool edited = false;
    struct figure peak = {NAN, node->stale ? FIGURE_STALE : FIGURE_PENDING};
    node_each_port (port, node) {
        struct figure load = monitor_load(session->monitor, port);
        up += port->number && port->state == LINK_ACTIVE;
        troubled += port_is_troubled(port);
        edited |= !tables_are_empty(&port->draft);
        if (port->peer && !node->stale && !(peak.value >= load.value) &&
            (figure_has_value(load) || !figure_has_value(peak)))
            peak = load;
    }
    pen_print(pen, ROLE_DIM, " %s", tree->open.at[node->index] ? glyph("▾", "-") : glyph("▸", "+"));
    pen_print(pen, ROLE_EDITED, "%s", edited ? "*" : "");
    pen_repeat(pen, ROLE_TEXT, " ", !edited);
    pen_left(pen, node->stale ? ROLE_DIM : ROLE_TEXT, columns.name_end - NAME_INDENT, "%s",
             node->name);
    if (columns.rate)
        pen_left(pen, troubled ? ROLE_ERROR : ROLE_DIM, columns.rate + columns.state,
                 columns.state ? " %u of %u up%s" : " %u/%u%s", up, node->port_count,
                 troubled ? "!" : "");
    draw_load(pen, peak, columns.load);
}

/* A long name is cut before its port number is. */
static void draw_peer(struct pen *pen, const struct port *port, enum role role, int width)
{
    if (!port->peer) {
        pen_left(pen, ROLE_DIM, width, "%s", port->number ? "no link" : "the switch");
        return;
    }
    const char *name = port->peer->node->name;
    struct label number = label_printf("/P%u", port->peer->number);
    int name_width = clamp(text_columns(name), 0, width - text_columns(number.text));
    pen_left(pen, role, name_width, "%s", name);
    pen_left(pen, role, width - name_width, "%s", number.text);
}

static void draw_port(struct pen *pen, const struct session *session, const struct port *port,
                      struct columns columns)
{
    bool up = port->state > LINK_DOWN;
    enum role role = up ? ROLE_TEXT : ROLE_DIM;
    pen_repeat(pen, ROLE_TEXT, " ", NAME_INDENT - 2);
    pen_print(pen, ROLE_EDITED, "%s", tables_are_empty(&port->draft) ? "" : "*");
    pen_repeat(pen, ROLE_TEXT, " ", NAME_INDENT - pen->x);
    pen_left(pen, role, PEER_INDENT - NAME_INDENT, " P%u", port->number);
    draw_peer(pen, port, role, columns.name_end - PEER_INDENT);
    if (columns.rate && up && port->rate.lanes)
        pen_left(pen, ROLE_DIM, columns.rate, " %ux %s", port->rate.lanes,
                 link_speed_name(port->rate.speed));
    else
        pen_repeat(pen, ROLE_TEXT, " ", columns.rate);
    if (columns.state && port->number)
        pen_left(pen, port_is_troubled(port) ? ROLE_ERROR : ROLE_DIM, columns.state, "%s",
                 state_text(port));
    if (port->number && (!columns.state || port->state == LINK_ACTIVE))
        draw_link_load(pen, session, port, columns.load);
}

static struct columns fit_columns(int width)
{
    struct columns columns = {.rate = width >= 36 ? RATE_WIDTH + (width >= 48) : 0,
                              .state = width >= 48 ? STATE_WIDTH : 0,
                              .load = width >= 44 ? clamp(width / 6, PERCENT_WIDTH, 24)
                                                  : PERCENT_WIDTH};
    columns.name_end = width - 1 - columns.rate - columns.state - columns.load;
    return columns;
}

void node_tree_draw(struct tree *tree, struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    struct columns columns = fit_columns(area.width);
    node_tree_update(tree, console);
    int place = tree->list.selected - tree->list.top;
    if (tree->wants_centring && (place < 0 || place >= area.height || !tree->list.area.height))
        tree->list.top = tree->list.selected - area.height / 2;
    tree->wants_centring = false;
    list_layout(&tree->list, (int)tree->rows.count, area);
    struct pen pen = pen_at(area, 0, 0);
    for (int i = tree->list.top; i < tree->list.count && pen.y < area.height; i++) {
        const struct tree_row *row = &tree->rows.at[i];
        pen.selected = i == tree->list.selected;
        pen_print(&pen, ROLE_KEY, "%s", pen.selected ? ">" : " ");
        if (row->is_title)
            draw_title(&pen, tree, row->node->level);
        else if (row->port)
            draw_port(&pen, session, row->port, columns);
        else
            draw_node(&pen, tree, session, row->node, columns);
        pen_newline(&pen);
    }
}
