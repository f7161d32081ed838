/* The heat map: a cell for each switch, by level. */
#include "overview.h"

#include <math.h>

enum {
    LABEL_COLUMNS = 13,
    VALUE_COLUMNS = 7, /* a mark, and "100%" */
    TILE_GAP = 2,
    NARROWEST_TILE = 16,
    LONGEST_NAME = 24,
    BAR_ROWS = 4,
    EIGHTHS = 8,
    FRAME_ROWS = 3, /* the heading, the legend, and the line on one cell */
};

/* The switches of a level, as places in the Fabric view's tree. */
struct band {
    struct label name;
    int first, count;
};

/* How a cell is drawn. A tile has a name and a figure, and below them perhaps each port. */
struct cell_shape {
    int width, height;
    int fold; /* switches a cell */
    bool is_tile;
    int port_rows, port_columns;
};

struct heat_map {
    struct overview *view;
    const struct monitor *monitor;
    const struct tree *tree;
    const struct link_faults *faults;
    VEC(struct band) bands;
    int columns, name_columns, most_ports;
    struct cell_shape shape;
    struct heat worst, selected;
};

static const char *const measure_names[MEASURES] = {"load", "stall", "errors"};

static const char *mark_of(enum grade grade)
{
    static const char *const marks[GRADES][2] = {
        {"·", "."}, {"?", "?"}, {"w", "w"}, {"▂", "-"}, {"▄", "+"}, {"▆", "*"}, {"█", "#"},
    };
    return glyph(marks[grade][0], marks[grade][1]);
}

static enum role role_of_grade(enum grade grade)
{
    static const enum role roles[GRADES] = {ROLE_BORDER, ROLE_DIM,     ROLE_WARNING, ROLE_HINT,
                                            ROLE_GOOD,   ROLE_WARNING, ROLE_ERROR};
    return roles[grade];
}

static struct label value_text(enum measure measure, double value)
{
    if (measure != MEASURE_ERRORS)
        return label_printf("%.0f%%", 100 * value);
    return value < 1e4   ? label_printf("%.0f", value)
           : value < 1e6 ? label_printf("%.0fk", floor(value / 1e3))
                         : label_printf(">1M");
}

static void find_bands(struct heat_map *map, int rows)
{
    const struct tree *tree = map->tree;
    struct band all = {{"switches"}};
    for (int level = TREE_LEVELS - 1; level > 0; level--) {
        int count = tree->levels[level].count;
        if (count)
            *vec_add(&map->bands) =
                (struct band){node_tree_level_name(tree, level), tree->levels[level].first, count};
        all.count += count;
    }
    if ((int)map->bands.count > rows) {
        map->bands.count = 1;
        map->bands.at[0] = all;
    }
    for (int i = 0; i < all.count && all.count <= rows * map->columns / NARROWEST_TILE; i++) {
        const struct node *node = tree->nodes.at[i];
        map->name_columns =
            clamp(text_columns(node_label(node).text), map->name_columns, LONGEST_NAME);
        map->most_ports = clamp(node->port_count, map->most_ports, FABRIC_MAX_PORTS);
    }
}

static int divide_up(int count, int by)
{
    return (count + by - 1) / by;
}

static int rows_needed(const struct heat_map *map, struct cell_shape shape)
{
    int across = map->columns / shape.width, rows = 0;
    if (!across)
        return INT16_MAX;
    vec_each (band, &map->bands)
        rows += divide_up(divide_up(band->count, shape.fold), across) * shape.height;
    return rows;
}

/* The roomiest that shows every switch. */
static struct cell_shape choose_shape(const struct heat_map *map, int rows)
{
    int tile = clamp(1 + map->name_columns + VALUE_COLUMNS + TILE_GAP, NARROWEST_TILE, INT16_MAX);
    int strip = clamp(1 + map->most_ports + TILE_GAP, tile, INT16_MAX);
    int chart = clamp(1 + 2 * map->most_ports + TILE_GAP, tile, INT16_MAX);
    const struct cell_shape shapes[] = {
        {chart, BAR_ROWS + 2, 1, true, BAR_ROWS, 2},
        {strip, BAR_ROWS + 2, 1, true, BAR_ROWS, 1},
        {strip, 3, 1, true, 1, 1},
        {strip, 2, 1, true, 1, 1},
        {tile, 1, 1, true},
        {3, 1, 1},
        {2, 1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if ((map->name_columns || !shapes[i].is_tile) && rows_needed(map, shapes[i]) <= rows)
            return shapes[i];
    struct cell_shape folded = {1, 1, 1};
    while (rows_needed(map, folded) > rows)
        folded.fold++;
    return folded;
}

/* One row of a port's bar, counted from the floor. What has no height gets its mark there. */
static const char *bar_piece(struct heat heat, enum measure measure, int row)
{
    static const char *const blocks[EIGHTHS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (heat.grade < GRADE_LOW)
        return row ? " " : mark_of(heat.grade);
    double part = measure == MEASURE_ERRORS
                      ? (double)(heat.grade - GRADE_LOW + 1) / (GRADES - GRADE_LOW)
                      : heat.value;
    /* Round rates often fall on a half level, where noise would make the edge flicker. */
    int level = (int)fmax(part * BAR_ROWS * EIGHTHS + 0.58, 1) - row * EIGHTHS;
    return level > 0 ? glyph(blocks[clamp(level, 1, EIGHTHS) - 1], mark_of(heat.grade)) : " ";
}

static void draw_ports(const struct heat_map *map, struct pen corner, struct node *node)
{
    int rows = map->shape.port_rows;
    for (int number = 1; rows && number <= node->port_count; number++) {
        struct heat heat = heat_of_link(map->monitor, &node->ports[number], map->view->measure);
        for (int row = 0; heat.port && row < rows; row++) {
            struct pen pen = pen_at(corner.area, corner.x + (number - 1) * map->shape.port_columns,
                                    corner.y + rows - 1 - row);
            pen_repeat(&pen, role_of_grade(heat.grade),
                       rows > 1 ? bar_piece(heat, map->view->measure, row) : mark_of(heat.grade),
                       1);
        }
    }
}

/* A gap would look like a port that never had a cable. */
static void draw_lost_ports(const struct heat_map *map, struct pen corner, const struct node *node)
{
    for (size_t i = 0; map->shape.port_rows && i < map->faults->lost; i++) {
        const struct link_fault *fault = &map->faults->links.at[i];
        const struct port *end = fault->port->node == node ? fault->port : fault->peer;
        struct pen pen = pen_at(corner.area, corner.x + (end->number - 1) * map->shape.port_columns,
                                corner.y + map->shape.port_rows - 1);
        if (end->node == node && !port_link_is_up(end))
            pen_repeat(&pen, ROLE_ERROR, glyph_of_severity(SEVERITY_ERROR), 1);
    }
}

static void draw_tile(const struct heat_map *map, struct pen pen, struct node *node,
                      struct heat heat)
{
    enum measure measure = map->view->measure;
    int left = pen.x, name_columns = map->name_columns;
    bool has_value = heat.grade != GRADE_UNKNOWN && heat.grade != GRADE_TICKS;
    pen_print(&pen, ROLE_KEY, "%s", pen.selected ? ">" : " ");
    pen_left(&pen, ROLE_TEXT, name_columns + 1, "%s", node_fitted(node, name_columns).text);
    pen_repeat(&pen, role_of_grade(heat.grade), mark_of(heat.grade), 1);
    pen_right(&pen, heat.grade >= GRADE_HIGH ? role_of_grade(heat.grade) : ROLE_DIM,
              VALUE_COLUMNS - 2, "%s", has_value ? value_text(measure, heat.value).text : "");
    draw_ports(map, pen_at(pen.area, left + 1, pen.y + 1), node);
    draw_lost_ports(map, pen_at(pen.area, left + 1, pen.y + 1), node);
}

static void draw_cell(struct heat_map *map, struct pen pen, int first, int count)
{
    struct node *const *nodes = map->tree->nodes.at + first;
    struct place *selection = &map->view->selection;
    struct heat heat = {0};
    for (int i = 0; i < count; i++) {
        heat = heat_worse(heat, digest_heat(&map->view->digest, nodes[i], map->view->measure));
        /* A new size folds other switches together. */
        if (selection->kind == PLACE_SWITCH && selection->id == nodes[i]->index)
            selection->id = nodes[0]->index;
    }
    pen.selected = overview_place(map->view, &pen, map->shape.width,
                                  (struct place){PLACE_SWITCH, nodes[0]->index, heat.port});
    map->worst = heat_worse(map->worst, heat);
    if (pen.selected)
        map->selected = heat;
    int marks = clamp(map->shape.width - 1, 1, 2);
    if (map->shape.is_tile)
        draw_tile(map, pen, nodes[0], heat);
    else if (pen.selected)
        pen_repeat(&pen, ROLE_KEY, glyph("◆", "@"), marks);
    else
        pen_repeat(&pen, role_of_grade(heat.grade), mark_of(heat.grade), marks);
}

static void draw_band(struct heat_map *map, struct pen *pen, const struct band *band)
{
    struct cell_shape shape = map->shape;
    int across = map->columns / shape.width, cells = divide_up(band->count, shape.fold);
    pen->x = 1;
    pen_print(pen, ROLE_TITLE, "%s", band->name.text);
    if (pen->x + text_columns(label_printf(" %d", band->count).text) < LABEL_COLUMNS)
        pen_print(pen, ROLE_DIM, " %d", band->count);
    for (int cell = 0; cell < cells; cell++) {
        int skipped = cell * shape.fold;
        draw_cell(map,
                  pen_at(pen->area, LABEL_COLUMNS + cell % across * shape.width,
                         pen->y + cell / across * shape.height),
                  band->first + skipped, clamp(band->count - skipped, 1, shape.fold));
    }
    pen->y += divide_up(cells, across) * shape.height;
}

static void draw_legend_entry(struct pen *pen, enum grade grade, const char *text)
{
    pen_repeat(pen, role_of_grade(grade), mark_of(grade), 1);
    pen_print(pen, ROLE_DIM, " %s  ", text);
}

static void draw_legend(const struct heat_map *map, struct pen *pen)
{
    enum measure measure = map->view->measure;
    pen->x = 1;
    draw_legend_entry(pen, GRADE_IDLE, measure == MEASURE_LOAD ? "idle" : "none");
    for (enum grade grade = GRADE_LOW; grade < GRADE_TOP; grade++)
        draw_legend_entry(
            pen, grade,
            label_printf("<%s", value_text(measure, heat_bound(measure, grade)).text).text);
    draw_legend_entry(pen, GRADE_TOP, measure == MEASURE_LOAD ? "full" : "more");
    draw_legend_entry(pen, GRADE_UNKNOWN, "unknown");
    if (measure == MEASURE_STALL)
        draw_legend_entry(pen, GRADE_TICKS, "waits, tick unknown");
    if (map->shape.port_rows && map->faults->lost) {
        pen_print(pen, ROLE_ERROR, "%s", glyph_of_severity(SEVERITY_ERROR));
        pen_print(pen, ROLE_DIM, " lost");
    }
    pen_newline(pen);
}

static struct label heat_text(const struct heat_map *map, struct heat heat)
{
    struct traffic traffic = monitor_measured_traffic(map->monitor, heat.port);
    enum measure measure = map->view->measure;
    if (measure == MEASURE_STALL)
        return waiting_text(&traffic);
    if (heat.grade == GRADE_UNKNOWN)
        return label_printf("%s: %s", measure_names[measure],
                            figure_has_value(traffic.load) ? "pending"
                                                           : figure_kind_name(traffic.load.kind));
    if (measure == MEASURE_ERRORS)
        return label_printf("errors and discards: %.0f", heat.value);
    return label_printf("%.0f%% full, %s", 100 * heat.value, figure_text(traffic.transmit).text);
}

/* The port behind the selected cell's mark, or else the worst of all. */
static void draw_detail(const struct heat_map *map, struct pen *pen)
{
    struct heat heat = map->selected.port ? map->selected : map->worst;
    if (!heat.port || (!map->selected.port && heat.grade == GRADE_IDLE))
        return;
    struct label text = heat_text(map, heat);
    pen->x = 1;
    pen_left(pen, ROLE_DIM, LABEL_COLUMNS - 1, "%s", map->selected.port ? "selected" : "worst");
    struct link_names names =
        link_fitted(heat.port, clamp(map->columns - text_columns(text.text) - 2, map->columns / 2,
                                     map->columns));
    pen_print(pen, ROLE_TEXT, "%s%s  ", names.near.text, names.far.text);
    pen_print(pen, heat.grade >= GRADE_HIGH ? role_of_grade(heat.grade) : ROLE_TEXT, "%s",
              text.text);
}

static void draw_heading(const struct heat_map *map, struct pen *pen)
{
    const char *measure = measure_names[map->view->measure];
    if (map->shape.fold > 1)
        pen_heading(pen, "Switches by %s: a cell is the worst link of %d switches", measure,
                    map->shape.fold);
    else
        pen_heading(pen, "Switches by %s: the worst link of each%s", measure,
                    map->shape.port_rows ? ", and below it each port" : "");
}

void heat_map_draw(struct overview *view, struct console *console, struct rect *area, int most_rows)
{
    struct heat_map map = {view, console_session(console)->monitor, fabric_view_tree(console),
                           health_links(console_session(console)),
                           .columns = area->width - LABEL_COLUMNS - 1};
    int rows = clamp(most_rows - FRAME_ROWS, 1, most_rows);
    find_bands(&map, rows);
    if (!map.bands.count)
        return;
    map.shape = choose_shape(&map, rows);
    struct pen pen = {rect_take_top(area, rows_needed(&map, map.shape) + FRAME_ROWS)};
    draw_heading(&map, &pen);
    vec_each (band, &map.bands)
        draw_band(&map, &pen, band);
    draw_legend(&map, &pen);
    draw_detail(&map, &pen);
    vec_free(&map.bands);
}
