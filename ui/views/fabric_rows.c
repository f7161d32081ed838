/* How the tree's rows look. */
#include "fabric.h"
#include "sm/session/jobs.h"
#include "vls.h"

#include <math.h>

enum {
    PERCENT_WIDTH = 5,
    RATE_WIDTH = 9,
    STATE_WIDTH = 7,
    NAME_INDENT = 4,
    SERVER_INDENT = 2,
    PEER_INDENT = 9,
    NUMBER_WIDTH = 3,
    COUNT_WIDTH = 7,
    LONGEST_NAME_NEEDED = 18,
    SHORTEST_JOB_TAG = 9, /* " job 4411" */
};

struct columns {
    int name_end, rate, state, load;
    int count; /* of a node's links; it takes the place of the rate and state, or of the name's end
                */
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

static void draw_fold(struct pen *pen, enum role role, const struct tree *tree, struct tree_row row)
{
    pen_print(pen, role, "%s", node_tree_is_open(tree, row) ? glyph("▾", "-") : glyph("▸", "+"));
}

static void draw_title(struct pen *pen, const struct tree *tree, struct tree_row row)
{
    unsigned level = row.node->level;
    int count = tree->levels[level].count;
    draw_fold(pen, ROLE_TITLE, tree, row);
    pen_print(pen, ROLE_TITLE, " %s", node_tree_level_name(tree, level).text);
    pen_print(pen, ROLE_DIM, " %d", count);
    if (level || tree->servers == tree->adapters_in_servers)
        return;
    if (tree->adapters_in_servers < count)
        pen_print(pen, ROLE_DIM, ", %d", tree->adapters_in_servers);
    pen_print(pen, ROLE_DIM, " in %s", text_count(tree->servers, "server").text);
}

/* Of a node's ports, or a server's. */
struct summary {
    unsigned ports, up, troubled;
    bool edited, answers;
    struct figure peak;
};

static void summarise(struct summary *sum, const struct session *session, const struct node *node)
{
    sum->ports += node->port_count;
    sum->answers |= !node->stale;
    node_each_port (port, node) {
        struct figure load = monitor_load(session->monitor, port);
        sum->up += port->number && port->state == LINK_ACTIVE;
        sum->troubled += port_is_troubled(port);
        sum->edited |= !tables_are_empty(&port->draft);
        if (port->peer && !node->stale && !(sum->peak.value >= load.value) &&
            (figure_has_value(load) || !figure_has_value(sum->peak)))
            sum->peak = load;
    }
}

static struct summary summary_of(const struct tree *tree, const struct session *session,
                                 struct tree_row row)
{
    struct summary sum = {.peak = {NAN, FIGURE_PENDING}};
    size_t first = row.kind == TREE_SERVER ? (size_t)node_tree_place_of(tree, row.node) : 0;
    summarise(&sum, session, row.node);
    for (size_t i = 1;
         row.kind == TREE_SERVER && i < row.node->server_size && first + i < tree->nodes.count; i++)
        summarise(&sum, session, tree->nodes.at[first + i]);
    if (!sum.answers)
        sum.peak.kind = FIGURE_STALE;
    return sum;
}

static int indent_of(struct tree_row row)
{
    return row.kind > TREE_SERVER && row.node->server_size > 1 ? SERVER_INDENT : 0;
}

/* With its host's job on the right, where the name leaves room. */
static void draw_name(struct pen *pen, enum role role, int width, const char *name,
                      const struct slurm_job *job)
{
    struct label tag = job ? label_printf(" job %s", job->id) : (struct label){""};
    int room = width - text_columns(name);
    int columns = room < SHORTEST_JOB_TAG ? 0 : clamp(text_columns(tag.text), 0, room);
    pen_left(pen, role, width - columns, "%s", name);
    if (columns)
        pen_left(pen, ROLE_DIM, columns, "%s", tag.text);
}

static void draw_node(struct pen *pen, const struct tree *tree, const struct session *session,
                      struct tree_row row, struct columns columns)
{
    struct summary sum = summary_of(tree, session, row);
    pen_repeat(pen, ROLE_TEXT, " ", 1 + indent_of(row));
    draw_fold(pen, ROLE_DIM, tree, row);
    pen_print(pen, sum.edited ? ROLE_EDITED : ROLE_TEXT, "%s", sum.edited ? "*" : " ");
    int width = columns.name_end + columns.rate + columns.state - columns.count - NAME_INDENT -
                indent_of(row);
    draw_name(pen, sum.answers ? ROLE_TEXT : ROLE_DIM, width,
              (row.kind == TREE_SERVER ? server_fitted : node_fitted)(row.node, width).text,
              job_of(session, row.node));
    if (columns.count)
        pen_left(pen, sum.troubled ? ROLE_ERROR : ROLE_DIM, columns.count,
                 columns.state ? " %u of %u up%s" : " %u/%u%s", sum.up, sum.ports,
                 sum.troubled ? "!" : "");
    draw_load(pen, sum.peak, columns.load);
}

static void draw_peer(struct pen *pen, const struct session *session, const struct port *port,
                      enum role role, int width)
{
    if (port->peer)
        draw_name(pen, role, width, port_fitted(port->peer, width).text,
                  job_of(session, port->peer->node));
    else
        pen_left(pen, ROLE_DIM, width, "%s", port->number ? "no link" : "the switch");
}

static void draw_port(struct pen *pen, const struct session *session, struct tree_row row,
                      struct columns columns)
{
    const struct port *port = row.port;
    int indent = indent_of(row);
    bool up = port->state > LINK_DOWN;
    enum role role = up ? ROLE_TEXT : ROLE_DIM;
    pen_repeat(pen, ROLE_TEXT, " ", indent + NAME_INDENT - 2);
    pen_print(pen, ROLE_EDITED, "%s", tables_are_empty(&port->draft) ? "" : "*");
    pen_repeat(pen, ROLE_TEXT, " ", indent + NAME_INDENT - pen->x);
    pen_left(pen, role, PEER_INDENT - NAME_INDENT, " P%u", port->number);
    draw_peer(pen, session, port, role, columns.name_end - PEER_INDENT - indent);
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

/* The state and then the rate give way to long names: the panel beside the tree has both. */
static struct columns fit_columns(const struct tree *tree, int width)
{
    struct columns columns = {.rate = width >= 36 ? RATE_WIDTH + (width >= 48) : 0,
                              .state = width >= 48 ? STATE_WIDTH : 0,
                              .load = width >= 44 ? clamp(width / 6, PERCENT_WIDTH, 24)
                                                  : PERCENT_WIDTH};
    int spare = width - 1 - columns.load - PEER_INDENT - NUMBER_WIDTH -
                clamp(tree->least_name_columns, 0, LONGEST_NAME_NEEDED);
    if (spare < columns.rate + columns.state)
        columns.state = 0;
    if (spare < columns.rate)
        columns.rate = 0;
    columns.count = columns.rate || width < 36 ? columns.rate + columns.state : COUNT_WIDTH;
    columns.name_end = width - 1 - columns.rate - columns.state - columns.load;
    return columns;
}

int node_tree_width(const struct tree *tree, int least, int most)
{
    int width = least;
    while (width < most &&
           fit_columns(tree, width).name_end < PEER_INDENT + tree->name_columns + NUMBER_WIDTH)
        width++;
    return width;
}

void node_tree_draw(struct tree *tree, struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    node_tree_update(tree, console);
    struct columns columns = fit_columns(tree, area.width);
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
        if (row->kind == TREE_LEVEL)
            draw_title(&pen, tree, *row);
        else if (row->port)
            draw_port(&pen, session, *row, columns);
        else
            draw_node(&pen, tree, session, *row, columns);
        pen_newline(&pen);
    }
}
