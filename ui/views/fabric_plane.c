/* How a plane of a torus looks, and below it the links of the switch at the cursor. */
#include "fabric.h"
#include "sm/monitor.h"
#include "sm/session/health.h"

#include <math.h>
#include <sys/param.h>

enum {
    MARGIN = 4, /* for the rows' coordinates and a dateline */
    SHORTEST_LINK = 5,
    LONGEST_LINK = 13,
    NARROWEST_NAME = 6,
    SNUG_NAME = 12,
    WIDEST_NAME = 24,
    TALL_LINK = 3,
    FEWEST_PLANE_ROWS = 6,
    FAULT_ROWS = 3,
};

/* What leads from a place one step in some direction. */
struct span_of_cables {
    enum {
        SPAN_NONE, /* the end of a line, or no switch at one of its ends */
        SPAN_LOST,
        SPAN_UP,
    } state;
    bool troubled; /* one of its cables is lost, degraded or not Active */
    unsigned count;
    struct port *ports[FABRIC_MAX_PORTS];
    double out, in; /* the highest loads, or NAN */
};

struct scene {
    struct grid *grid;
    const struct torus *torus;
    const struct monitor *monitor;
    const struct link_faults *faults;
    struct rect area;
    int name_width, link_width, link_height;
    int shown[2]; /* switches across and down */
};

static double load_of(const struct scene *scene, const struct port *port)
{
    struct figure load = monitor_load(scene->monitor, port);
    return figure_has_value(load) ? fmin(load.value, 1) : NAN;
}

static bool has_fault(const struct scene *scene, const struct node *a, const struct node *b)
{
    vec_each (fault, &scene->faults->links)
        if (fault->peer && ((fault->port->node == a && fault->peer->node == b) ||
                            (fault->port->node == b && fault->peer->node == a)))
            return true;
    return false;
}

static void look_along(const struct scene *scene, struct torus_place place, int dimension,
                       enum torus_way way, struct span_of_cables *span)
{
    const struct node *here = torus_switch_at(scene->torus, place), *there = NULL;
    if (torus_step(&scene->torus->shape, &place, dimension, way))
        there = torus_switch_at(scene->torus, place);
    span->count = here ? torus_port_group(scene->torus, here, dimension, way, span->ports) : 0;
    span->state = span->count ? SPAN_UP : here && there ? SPAN_LOST : SPAN_NONE;
    span->troubled = span->count && has_fault(scene, here, there);
    span->out = span->in = NAN;
    for (unsigned i = 0; i < span->count; i++) {
        span->troubled |= port_is_troubled(span->ports[i]);
        span->out = fmax(span->out, load_of(scene, span->ports[i]));
        span->in = fmax(span->in, load_of(scene, span->ports[i]->peer));
    }
}

static enum role role_of_load(double load)
{
    return load >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD;
}

static struct label percent_text(double load)
{
    return isnan(load) ? label_printf("?") : label_printf("%.0f%%", load * 100);
}

/* What is written on a link. An idle one is bare, so that the busy ones stand out. */
static struct label span_mark(const struct span_of_cables *span, enum role *role)
{
    double load = fmax(span->out, span->in);
    *role = span->state == SPAN_LOST || span->troubled ? ROLE_ERROR
            : isnan(load)                              ? ROLE_DIM
                                                       : role_of_load(load);
    if (span->state == SPAN_LOST)
        return label_printf("%s", glyph("✗", "X"));
    return label_printf("%s%s", span->troubled ? "!" : "",
                        load < 0.005 ? "" : percent_text(load).text);
}

static int left_of(const struct scene *scene, int column)
{
    return MARGIN + scene->link_width + column * (scene->name_width + 2 + scene->link_width);
}

static int top_of(const struct scene *scene, int row)
{
    return 1 + scene->link_height + row * (1 + scene->link_height);
}

static struct torus_place place_in_sight(const struct scene *scene, int column, int row)
{
    const struct grid *grid = scene->grid;
    struct torus_place place = grid->cursor;
    place.at[grid->axis[GRID_ACROSS]] = grid->corner.at[grid->axis[GRID_ACROSS]] + column;
    place.at[grid->axis[GRID_DOWN]] = grid->corner.at[grid->axis[GRID_DOWN]] + row;
    return place;
}

static void draw_link_across(const struct scene *scene, int column, int row, enum torus_way way)
{
    struct span_of_cables span;
    enum role role;
    look_along(scene, place_in_sight(scene, column, row), scene->grid->axis[GRID_ACROSS], way,
               &span);
    if (span.state == SPAN_NONE)
        return;
    int x = left_of(scene, column + (way == TORUS_PLUS)) - scene->link_width;
    struct pen pen = pen_at(scene->area, x, top_of(scene, row));
    if (span.state == SPAN_UP)
        pen_repeat(&pen, ROLE_DIM, span.count > 1 ? glyph("═", "=") : glyph("─", "-"),
                   scene->link_width);
    struct label mark = span_mark(&span, &role);
    pen.x = x + (scene->link_width - text_columns(mark.text)) / 2;
    pen_print(&pen, role, "%s", mark.text);
}

static void draw_link_down(const struct scene *scene, int column, int row, enum torus_way way)
{
    struct span_of_cables span;
    enum role role;
    look_along(scene, place_in_sight(scene, column, row), scene->grid->axis[GRID_DOWN], way, &span);
    if (span.state == SPAN_NONE)
        return;
    int x = left_of(scene, column) + (scene->name_width + 1) / 2;
    int y = top_of(scene, row + (way == TORUS_PLUS)) - scene->link_height;
    for (int i = 0; i < scene->link_height && span.state == SPAN_UP; i++) {
        struct pen pen = pen_at(scene->area, x, y + i);
        pen_print(&pen, ROLE_DIM, "%s", span.count > 1 ? glyph("║", "H") : glyph("│", "|"));
    }
    struct label mark = span_mark(&span, &role);
    struct pen pen = pen_at(scene->area, x + (span.state == SPAN_UP), y + scene->link_height / 2);
    pen_print(&pen, role, "%s", mark.text);
}

/* Trouble that the plane's own links do not show. */
static bool has_hidden_trouble(const struct scene *scene, const struct node *node,
                               struct torus_place place)
{
    bool troubled = node->stale;
    for (enum torus_way way = 0; way < TORUS_WAYS; way++) {
        struct span_of_cables span;
        look_along(scene, place, scene->grid->axis[GRID_PLANES], way, &span);
        troubled |= span.state == SPAN_LOST || span.troubled;
    }
    vec_each (fault, &scene->faults->links)
        troubled |=
            fault->port->node == node && fault->peer && fault->peer->node->type != NODE_SWITCH;
    return troubled;
}

static void draw_switch(const struct scene *scene, int column, int row)
{
    struct torus_place place = place_in_sight(scene, column, row);
    const struct node *node = torus_switch_at(scene->torus, place);
    bool selected = !memcmp(&place, &scene->grid->cursor, sizeof place);
    bool troubled = node && has_hidden_trouble(scene, node, place);
    int width = scene->name_width;
    struct pen pen = pen_at(scene->area, left_of(scene, column), top_of(scene, row));
    *vec_add(&scene->grid->cells) =
        (struct grid_cell){{scene->area.x + pen.x, scene->area.y + pen.y, width + 2, 1}, place};
    struct label name = node ? node_fitted(node, width)
                             : label_printf(scene->torus->unplaced.count ? "?" : "absent");
    enum role role = node ? ROLE_TEXT : scene->torus->unplaced.count ? ROLE_WARNING : ROLE_ERROR;
    pen.selected = selected;
    pen_print(&pen, selected ? ROLE_KEY : ROLE_BORDER, selected ? ">" : node ? "[" : "(");
    pen_left(&pen, role, width, "%*s%s", MAX(0, width - text_columns(name.text)) / 2, "",
             name.text);
    if (troubled)
        pen_print(&pen, ROLE_ERROR, "!");
    else
        pen_print(&pen, selected ? ROLE_KEY : ROLE_BORDER, selected ? "<" : node ? "]" : ")");
}

/* Switches out of sight before, or after, those that are shown. */
static int hidden(const struct scene *scene, enum grid_axis axis, enum torus_way way)
{
    int dimension = scene->grid->axis[axis], first = (int)scene->grid->corner.at[dimension];
    return way == TORUS_MINUS
               ? first
               : (int)scene->torus->shape.radix[dimension] - first - scene->shown[axis];
}

/* A ring's link from its last switch to its first is drawn at both edges, across the dateline. */
static void draw_edges(const struct scene *scene, enum torus_way way)
{
    const bool *ring = scene->torus->shape.ring, plus = way == TORUS_PLUS;
    int right = left_of(scene, scene->shown[GRID_ACROSS]);
    int bottom = top_of(scene, scene->shown[GRID_DOWN]) - 1;
    int columns = hidden(scene, GRID_ACROSS, way), rows = hidden(scene, GRID_DOWN, way);
    struct pen pen = pen_at(scene->area, MARGIN, plus ? bottom : 1);
    if (!rows && ring[scene->grid->axis[GRID_DOWN]])
        pen_repeat(&pen, ROLE_HINT, glyph("┄", "."), right - MARGIN);
    for (int y = 1; y <= bottom && !columns && ring[scene->grid->axis[GRID_ACROSS]]; y++) {
        pen = pen_at(scene->area, plus ? right : MARGIN - 1, y);
        pen_print(&pen, ROLE_HINT, "%s", glyph("┊", ":"));
    }
    pen = pen_at(scene->area, plus ? right - SHORTEST_LINK + 1 : MARGIN, 0);
    if (columns && plus)
        pen_print(&pen, ROLE_HINT, "%d%s", columns, glyph("›", ">"));
    else if (columns)
        pen_print(&pen, ROLE_HINT, "%s%d", glyph("‹", "<"), columns);
    pen = pen_at(scene->area, 0, plus ? bottom : 1);
    if (rows)
        pen_print(&pen, ROLE_HINT, "%s%d", plus ? glyph("↓", "v") : glyph("↑", "^"), rows);
}

static void draw_coordinate(const struct scene *scene, enum grid_axis axis, int index)
{
    int dimension = scene->grid->axis[axis];
    unsigned at = scene->grid->corner.at[dimension] + index;
    struct pen pen = axis == GRID_DOWN
                         ? pen_at(scene->area, 0, top_of(scene, index))
                         : pen_at(scene->area, left_of(scene, index) + scene->name_width / 2, 0);
    pen_print(&pen, at == scene->grid->cursor.at[dimension] ? ROLE_KEY : ROLE_DIM, "%c%u",
              'x' + dimension, at);
}

static void draw_plane(const struct scene *scene)
{
    draw_edges(scene, TORUS_MINUS);
    draw_edges(scene, TORUS_PLUS);
    for (int row = 0; row < scene->shown[GRID_DOWN]; row++) {
        draw_coordinate(scene, GRID_DOWN, row);
        for (int column = 0; column < scene->shown[GRID_ACROSS]; column++) {
            if (!row) {
                draw_coordinate(scene, GRID_ACROSS, column);
                draw_link_down(scene, column, row, TORUS_MINUS);
            }
            if (!column)
                draw_link_across(scene, column, row, TORUS_MINUS);
            draw_link_across(scene, column, row, TORUS_PLUS);
            draw_link_down(scene, column, row, TORUS_PLUS);
            draw_switch(scene, column, row);
        }
    }
}

/* Scrolls no further than keeps the cursor in sight. */
static void fit_axis(struct scene *scene, enum grid_axis axis, int room)
{
    struct grid *grid = scene->grid;
    int dimension = grid->axis[axis], radix = (int)scene->torus->shape.radix[dimension];
    int shown = scene->shown[axis] = clamp(room, 1, radix), at = (int)grid->cursor.at[dimension];
    grid->corner.at[dimension] =
        clamp(clamp((int)grid->corner.at[dimension], at - shown + 1, at), 0, radix - shown);
}

static void lay_out(struct scene *scene, const struct tree *tree)
{
    const unsigned *radix = scene->torus->shape.radix;
    int columns = (int)radix[scene->grid->axis[GRID_ACROSS]];
    int rows = (int)radix[scene->grid->axis[GRID_DOWN]];
    int least = NARROWEST_NAME, whole = NARROWEST_NAME, room = scene->area.width - MARGIN - 1;
    vec_each (node, &tree->nodes) {
        if ((*node)->type != NODE_SWITCH)
            break;
        least = clamp(node_least_columns(*node), least, SNUG_NAME);
        whole = clamp(text_columns(node_label(*node).text), whole, WIDEST_NAME);
    }
    scene->name_width = clamp((room - SHORTEST_LINK) / columns - SHORTEST_LINK - 2, least, whole);
    scene->link_width = clamp((room - columns * (scene->name_width + 2)) / (columns + 1),
                              SHORTEST_LINK, LONGEST_LINK);
    scene->link_height = scene->area.height > rows + (rows + 1) * TALL_LINK ? TALL_LINK : 1;
    fit_axis(scene, GRID_ACROSS,
             (room - scene->link_width) / (scene->name_width + 2 + scene->link_width));
    fit_axis(scene, GRID_DOWN,
             (scene->area.height - 1 - scene->link_height) / (1 + scene->link_height));
}

static void draw_direction(const struct scene *scene, struct rect area, int dimension,
                           enum torus_way way)
{
    enum {
        PORT_WIDTH = 7,
        LOADS_WIDTH = 18,
    };
    struct torus_place next = scene->grid->cursor;
    struct span_of_cables span;
    struct pen pen = pen_at(area, 1, 0);
    look_along(scene, next, dimension, way, &span);
    pen_print(&pen, ROLE_DIM, "%c%c ", way == TORUS_PLUS ? '+' : '-', 'x' + dimension);
    if (!torus_step(&scene->torus->shape, &next, dimension, way)) {
        pen_print(&pen, ROLE_DIM, "the end of the line");
        return;
    }
    const struct node *node = torus_switch_at(scene->torus, next);
    if (!node) {
        pen_print(&pen, ROLE_ERROR, "no switch is placed at %s", torus_place_text(next).text);
        return;
    }
    int width = MIN(area.width - pen.x - PORT_WIDTH - LOADS_WIDTH - 1, WIDEST_NAME);
    if (span.count)
        pen_left(&pen, span.troubled ? ROLE_ERROR : ROLE_TEXT, PORT_WIDTH, "P%u%s%s",
                 span.ports[0]->number,
                 span.count > 1 ? label_printf("+%u", span.count - 1).text : "",
                 span.troubled ? "!" : "");
    else
        pen.x += PORT_WIDTH;
    if (width >= NARROWEST_NAME)
        pen_left(&pen, ROLE_TEXT, width, "%s", node_fitted(node, width).text);
    if (!span.count) {
        pen_print(&pen, ROLE_ERROR, " no link is up");
        return;
    }
    pen_print(&pen, ROLE_DIM, " out");
    pen_right(&pen, isnan(span.out) ? ROLE_DIM : role_of_load(span.out), 5, "%s",
              percent_text(span.out).text);
    pen_print(&pen, ROLE_DIM, " in");
    pen_right(&pen, isnan(span.in) ? ROLE_DIM : role_of_load(span.in), 5, "%s",
              percent_text(span.in).text);
}

static void draw_selection(const struct scene *scene, struct rect area)
{
    const struct node *node = torus_switch_at(scene->torus, scene->grid->cursor);
    struct label place = torus_place_text(scene->grid->cursor);
    struct pen pen = pen_at(rect_take_top(&area, 1), 0, 0);
    if (!node) {
        pen_heading(&pen, "No switch is placed at %s", place.text);
        return;
    }
    size_t hosts = 0;
    node_each_port (port, node)
        hosts += port->peer && port_link_is_up(port) && node_is_host(port->peer->node);
    pen_heading(&pen, "%s at %s, %s%s", node_fitted(node, area.width / 2).text, place.text,
                text_count(hosts, "host").text, node->stale ? ", not answering" : "");
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        if (scene->torus->shape.radix[d] < 2)
            continue;
        struct rect row = rect_take_top(&area, 1);
        draw_direction(scene, rect_take_left(&row, MIN(row.width / 2, 60)), d, TORUS_MINUS);
        draw_direction(scene, row, d, TORUS_PLUS);
    }
}

/* Says what the other planes hide. */
static void draw_title(const struct scene *scene, struct rect area)
{
    const struct torus *torus = scene->torus;
    size_t absent = 0, lost = 0;
    for (size_t i = 0; i < torus_place_count(&torus->shape); i++) {
        absent += !torus->switches[i] && !torus->unplaced.count;
        for (int d = 0; d < TORUS_DIMENSIONS && torus->switches[i]; d++) {
            struct port *ports[FABRIC_MAX_PORTS];
            struct torus_place next = torus_place_at(&torus->shape, i);
            lost += torus_step(&torus->shape, &next, d, TORUS_PLUS) &&
                    torus_switch_at(torus, next) &&
                    !torus_port_group(torus, torus->switches[i], d, TORUS_PLUS, ports);
        }
    }
    int planes = scene->grid->axis[GRID_PLANES];
    struct pen pen = pen_at(area, 0, 0);
    pen_heading(
        &pen, "%s%s%s%s%s", torus_shape_text(&torus->shape).text,
        grid_has_planes(scene->grid)
            ? label_printf(", plane %c%u", 'x' + planes, scene->grid->cursor.at[planes]).text
            : "",
        absent ? label_printf("; %s absent", text_count(absent, "switch").text).text : "",
        torus->unplaced.count
            ? label_printf("; %s not placed", text_count(torus->unplaced.count, "switch").text).text
            : "",
        lost ? label_printf("; %s down", text_count(lost, "link").text).text : "");
}

static void draw_legend(struct rect area)
{
    struct pen pen = pen_at(area, 1, 0);
    pen_print(&pen, ROLE_DIM,
              "%s dateline  %s parallel cables  %s link down  ! trouble  ? no figure",
              glyph("┊┄", ":."), glyph("═", "="), glyph("✗", "X"));
}

void grid_draw(struct grid *grid, const struct tree *tree, struct console *console,
               struct rect area)
{
    struct session *session = console_session(console);
    struct scene scene = {grid, &grid->torus, session->monitor, health_links(session)};
    const unsigned *radix = grid->torus.shape.radix;
    int detail_rows = 1 + (radix[0] > 1) + (radix[1] > 1) + (radix[2] > 1);
    grid->cells.count = 0;
    draw_title(&scene, rect_take_top(&area, 1));
    if (*grid->fault.text) {
        int rows = text_wrapped_lines(grid->fault.text, area.width - 3);
        struct pen pen = pen_at(rect_take_top(&area, MIN(rows, FAULT_ROWS)), 1, 0);
        pen_print(&pen, ROLE_ERROR, "%s ", glyph_of_severity(SEVERITY_ERROR));
        pen_wrap(&pen, ROLE_ERROR, "%s", grid->fault.text);
    }
    if (area.height >= FEWEST_PLANE_ROWS + detail_rows)
        draw_selection(&scene, rect_take_bottom(&area, detail_rows));
    if (area.height > FEWEST_PLANE_ROWS)
        draw_legend(rect_take_bottom(&area, 1));
    scene.area = area;
    lay_out(&scene, tree);
    draw_plane(&scene);
}
