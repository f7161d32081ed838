/* The topology as a picture: one level's nodes in a row, and every link of one of them going up
 * and down to the levels beside it. Rows too long for the screen slide to keep the selection. */
#include "fabric.h"
#include "vls.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

enum {
    MARGIN = 7,
    BOX_ROWS = 3,
    BAND_ROWS = 4,
    ROOMY_BAND_ROWS = 8,
    NARROWEST = 9,
    WIDEST = 24,
    MORE_WIDTH = 5,
    NAMES_SAMPLED = 32,
    BOTH_WAYS_WIDTH = 11,
    SNUG_NAME = 14,
};

enum {
    GOES_UP = 1,
    GOES_DOWN = 2,
    GOES_LEFT = 4,
    GOES_RIGHT = 8
};

struct scene {
    struct topology_map *map;
    const struct tree *tree;
    const struct session *session;
    struct node *centre;
    struct port *selected; /* a port of `centre` */
    struct rect area;
    bool roomy;
    int stem; /* the column where the centre's links leave its box */
};

/* The part of a row of equal cells that is in sight. */
struct window {
    int first, shown, count, left, pitch;
};

int topology_height(bool roomy)
{
    return BOX_ROWS + 2 * (roomy ? ROOMY_BAND_ROWS : BAND_ROWS);
}

static struct window fit_window(const struct scene *scene, int count, int wanted, int pitch)
{
    int room = scene->area.width - MARGIN;
    struct window window = {.count = count, .shown = count, .pitch = pitch};
    if (count * pitch > room) {
        window.shown = clamp((room - 2 * MORE_WIDTH) / pitch, 1, count);
        window.first = clamp(wanted - window.shown / 2, 0, count - window.shown);
    }
    window.left = MARGIN + (room - window.shown * pitch) / 2;
    return window;
}

static void draw_more(const struct scene *scene, struct window window, int y)
{
    int after = window.count - window.first - window.shown;
    struct pen pen = pen_at(scene->area, window.left - MORE_WIDTH, y);
    if (window.first)
        pen_print(&pen, ROLE_HINT, "%s%d", glyph("‹", "<"), window.first);
    pen.x = window.left + window.shown * window.pitch;
    if (after)
        pen_print(&pen, ROLE_HINT, "%d%s", after, glyph("›", ">"));
}

static void add_target(const struct scene *scene, struct rect area, struct port *port)
{
    area.x += scene->area.x;
    area.y += scene->area.y;
    *vec_add(&scene->map->targets) = (struct map_target){area, port};
}

static void draw_level_name(const struct scene *scene, const char *name, int y)
{
    struct pen pen = pen_at(scene->area, 0, y);
    pen_print(&pen, ROLE_DIM, "%s%s", strlen(name) < MARGIN ? " " : "", name);
}

static void draw_centred(struct pen *pen, enum role role, int width, const char *text)
{
    int indent = clamp((width - text_columns(text)) / 2, 0, width);
    pen_left(pen, role, width, "%*s%s", indent, "", text);
}

/* One mark for these ports: the worst state, or else the highest load. */
static void draw_port_mark(struct pen *pen, const struct scene *scene, const struct node *node,
                           int first, int last)
{
    float peak = NAN;
    bool troubled = false, up = false;
    for (const struct port *port = node->ports + first; port <= node->ports + last; port++) {
        troubled |= port_is_troubled(port);
        up |= port->state == LINK_ACTIVE;
        if (port->state == LINK_ACTIVE)
            peak = fmaxf(peak, (float)monitor_load(scene->session->monitor, port).value);
    }
    if (troubled)
        pen_print(pen, ROLE_ERROR, "!");
    else if (isnan(peak))
        pen_print(pen, ROLE_DIM, "%s", up ? "-" : glyph("·", " "));
    else
        pen_sparkline(pen, peak >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD, &peak, 1, 1);
}

static void draw_port_marks(struct pen *pen, const struct scene *scene, const struct node *node,
                            int width)
{
    int ports = node->port_count, each = clamp((ports + width - 1) / width, 1, FABRIC_MAX_PORTS);
    pen->x += (width - (ports + each - 1) / each) / 2;
    for (int first = 1; first <= ports; first += each)
        draw_port_mark(pen, scene, node, first, clamp(first + each - 1, first, ports));
}

static void draw_box(const struct scene *scene, struct rect box, enum role role)
{
    const char *const sides[BOX_ROWS][3] = {{"╭", "─", "╮"}, {"│", " ", "│"}, {"╰", "─", "╯"}};
    for (int row = 0; row < BOX_ROWS; row++) {
        struct pen pen = pen_at(scene->area, box.x, box.y + row);
        pen_repeat(&pen, role, glyph(sides[row][0], row == 1 ? "|" : "+"), 1);
        pen_repeat(&pen, role, glyph(sides[row][1], row == 1 ? " " : "-"), box.width - 2);
        pen_repeat(&pen, role, glyph(sides[row][2], row == 1 ? "|" : "+"), 1);
    }
}

static void draw_wire(const struct scene *scene, int x, int y, unsigned goes, bool lit)
{
    static const char *const wires[] = {" ", "│", "│", "│", "─", "╯", "╮", "┤",
                                        "─", "╰", "╭", "├", "─", "┴", "┬", "┼"};
    const char *ascii = goes < GOES_LEFT ? "|" : goes & (GOES_UP | GOES_DOWN) ? "+" : "-";
    struct pen pen = pen_at(scene->area, x, y);
    pen_repeat(&pen, lit ? ROLE_KEY : ROLE_DIM, glyph(wires[goes], ascii), 1);
}

/* In a crowded row, where it is better to see more nodes than more of each name. */
static int name_columns(const struct node *node)
{
    return text_columns(node_fitted(node, clamp(node_least_columns(node), SNUG_NAME, WIDEST)).text);
}

static int whole_name_columns(const struct node *node)
{
    return text_columns(node_label(node).text);
}

/* Draws the centre's level, each node with a mark for each port, and finds the stem. */
static void draw_level(struct scene *scene, int y)
{
    struct span_of_level level = scene->tree->levels[scene->centre->level];
    struct node **nodes = scene->tree->nodes.at + level.first;
    int name = clamp(name_columns(scene->centre) + 2, NARROWEST - 2, WIDEST);
    for (int i = 0; i < level.count && i < NAMES_SAMPLED; i++)
        name = clamp(name_columns(nodes[i]) + 2, name, WIDEST);
    int marks = clamp(scene->centre->port_count, 0, scene->roomy ? WIDEST : NARROWEST + 3);
    int room = scene->area.width - MARGIN;
    int width =
        clamp(room / level.count - 3, name, MAX(whole_name_columns(scene->centre) + 2, marks)) + 2;
    int pitch = clamp(room / level.count, width + 1, 2 * width);
    struct window window = fit_window(
        scene, level.count, node_tree_place_of(scene->tree, scene->centre) - level.first, pitch);
    draw_level_name(scene, node_tree_level_name(scene->tree, scene->centre->level).text, y + 1);
    draw_more(scene, window, y + 1);
    for (int i = 0; i < window.shown; i++) {
        struct node *node = nodes[window.first + i];
        struct rect box = {window.left + i * pitch + (pitch - width) / 2, y, width, BOX_ROWS};
        bool is_centre = node == scene->centre;
        draw_box(scene, box, is_centre ? ROLE_KEY : ROLE_BORDER);
        struct label label = node_fitted(node, width - 4);
        int title = text_columns(label.text) + 2;
        struct pen pen = pen_at(scene->area, box.x + (width - title) / 2, y);
        pen_left(&pen,
                 is_centre     ? ROLE_TITLE
                 : node->stale ? ROLE_DIM
                               : ROLE_TEXT,
                 title, " %s", label.text);
        pen = pen_at(scene->area, box.x + 1, y + 1);
        draw_port_marks(&pen, scene, node, width - 2);
        if (is_centre)
            scene->stem = box.x + width / 2;
        add_target(scene, box, is_centre ? scene->selected : node_main_port(node));
    }
}

/* The cables to one neighbour. */
struct bundle {
    struct port *port; /* the selected one, or else the first */
    int count;
};

/* The neighbours on one side of the centre; `away` is -1 above it and 1 below. */
struct band {
    struct bundle bundles[FABRIC_MAX_PORTS];
    int count, selected, away, wire_row;
};

static bool run_together(const struct port *port, const struct port *other)
{
    return port == other || (port->peer && other->peer && port->peer->node == other->peer->node);
}

static int side_of(const struct port *port)
{
    if (!port->peer)
        return port->node->type == NODE_SWITCH ? 1 : -1;
    return port->peer->node->level < port->node->level ? 1 : -1;
}

/* The tree lists every empty port and aggregation node; here they would crowd the links out. */
static bool is_worth_drawing(const struct scene *scene, const struct port *port)
{
    return port == scene->selected || port_is_troubled(port) ||
           (port->peer && !port->peer->node->aggregation);
}

static void add_to_band(const struct scene *scene, struct band *band, struct port *port)
{
    int place = 0;
    while (place < band->count && !run_together(band->bundles[place].port, port))
        place++;
    if (place == band->count)
        band->bundles[band->count++].port = port;
    band->bundles[place].count++;
    if (port == scene->selected) {
        band->bundles[place].port = port;
        band->selected = place;
    }
}

static void gather_band(const struct scene *scene, struct band *band)
{
    band->selected = -1;
    for (int cabled = 1; cabled >= 0; cabled--)
        node_each_port (port, scene->centre)
            if (port->number && !!port->peer == cabled && side_of(port) == band->away &&
                is_worth_drawing(scene, port))
                add_to_band(scene, band, port);
}

static int junction_of(struct window window, int place)
{
    return window.left + (place - window.first) * window.pitch + (window.pitch - 1) / 2;
}

static void draw_bus(const struct scene *scene, const struct band *band, struct window window)
{
    int last = window.first + window.shown - 1, stem = scene->stem;
    int left = window.first ? window.left - 1 : junction_of(window, 0);
    int right = last + 1 < window.count ? window.left + window.shown * window.pitch
                                        : junction_of(window, last);
    int lit = band->selected < 0 ? stem : junction_of(window, band->selected);
    unsigned outwards = band->away < 0 ? GOES_UP : GOES_DOWN;
    unsigned inwards = outwards ^ (GOES_UP | GOES_DOWN);
    left = clamp(left, 0, stem);
    right = clamp(right, stem, scene->area.width);
    for (int x = left, place = window.first; x <= right; x++) {
        bool joins = place <= last && x == junction_of(window, place);
        place += joins;
        draw_wire(scene, x, band->wire_row,
                  (x > left ? GOES_LEFT : 0) | (x < right ? GOES_RIGHT : 0) |
                      (joins ? outwards : 0) | (x == stem ? inwards : 0),
                  band->selected >= 0 && (x - stem) * (x - lit) <= 0);
    }
    if (band->away > 0)
        draw_wire(scene, stem, band->wire_row - 1, GOES_LEFT | GOES_RIGHT | GOES_DOWN, true);
}

static struct label load_text(struct figure load, bool upwards)
{
    return label_printf("%s%.0f%%", upwards ? glyph("↑", "^") : glyph("↓", "v"),
                        fmin(load.value, 1) * 100);
}

static void keep_higher(struct figure *peak, struct figure load)
{
    if (figure_has_value(load) && !(figure_has_value(*peak) && peak->value >= load.value))
        *peak = load;
}

/* False if all its cables are Active. */
static bool draw_trouble(struct pen *pen, struct bundle bundle, int width)
{
    const struct port *worst = NULL;
    int alike = 0;
    node_each_port (port, bundle.port->node) {
        if (!run_together(bundle.port, port) || (port->state == LINK_ACTIVE && port->peer))
            continue;
        if (!worst || port->state < worst->state) {
            worst = port;
            alike = 0;
        }
        alike += port->state == worst->state;
    }
    if (!worst)
        return false;
    const char *state = link_state_name(worst->state);
    draw_centred(pen, port_is_troubled(worst) ? ROLE_ERROR : ROLE_DIM, width,
                 bundle.count > 1 ? label_printf("%d %s", alike, state).text : state);
    return true;
}

/* The highest load of the busier direction, and of both where there is room. */
static void draw_loads(struct pen *pen, const struct scene *scene, struct bundle bundle, int away,
                       int width)
{
    const struct monitor *monitor = scene->session->monitor;
    struct figure out = monitor_load(monitor, bundle.port);
    struct figure in = monitor_load(monitor, bundle.port->peer);
    node_each_port (port, bundle.port->node) {
        if (run_together(bundle.port, port)) {
            keep_higher(&out, monitor_load(monitor, port));
            keep_higher(&in, monitor_load(monitor, port->peer));
        }
    }
    struct figure up = away < 0 ? out : in, down = away < 0 ? in : out;
    bool upwards = !figure_has_value(down) || up.value >= down.value;
    struct figure peak = upwards ? up : down;
    struct label text = load_text(peak, upwards);
    if (width >= BOTH_WAYS_WIDTH && figure_has_value(up) && figure_has_value(down))
        text = label_printf("%s %s", load_text(up, true).text, load_text(down, false).text);
    if (!figure_has_value(peak))
        draw_centred(pen, ROLE_DIM, width, figure_kind_name(peak.kind));
    else
        draw_centred(pen, peak.value >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD, width, text.text);
}

/* "4x NDR", "4x NDR ×2", or "mixed ×2" if parallel cables differ. */
static struct label rate_text(struct bundle bundle)
{
    struct link_rate rate = {0};
    bool mixed = false;
    node_each_port (port, bundle.port->node) {
        if (!run_together(bundle.port, port) || port->state <= LINK_DOWN || !port->rate.lanes)
            continue;
        mixed |= rate.lanes && (port->rate.lanes != rate.lanes || port->rate.speed != rate.speed);
        rate = port->rate;
    }
    struct label text = {""};
    if (rate.lanes)
        text = mixed ? label_printf("mixed")
                     : label_printf("%ux %s", rate.lanes, link_speed_name(rate.speed));
    return bundle.count > 1 ? label_printf("%s %s%d", text.text, glyph("×", "*"), bundle.count)
                            : text;
}

/* "P3", "P3-6", or "P3+" for ports that are not in a row. A selected port stands alone. */
static struct label numbers_text(struct bundle bundle, bool selected)
{
    unsigned first = bundle.port->number;
    if (selected || bundle.count == 1)
        return label_printf("P%u", first);
    for (int i = 1; i < bundle.count; i++)
        if (!run_together(bundle.port, bundle.port + i))
            return label_printf("P%u+", first);
    return label_printf("P%u-%u", first, first + bundle.count - 1);
}

static void draw_link(const struct scene *scene, const struct band *band, struct bundle bundle,
                      int x, int width)
{
    assert(bundle.port);
    struct port *port = bundle.port;
    bool selected = port == scene->selected;
    int y = band->wire_row + band->away, middle = x + width / 2;
    struct label ports = numbers_text(bundle, selected);
    struct pen pen = pen_at(scene->area, middle + 1, y);
    if (scene->roomy) {
        draw_wire(scene, middle, y, GOES_UP | GOES_DOWN, selected);
        pen_print(&pen, selected ? ROLE_KEY : ROLE_DIM, "%s", ports.text);
        y += band->away;
    } else {
        int columns = text_columns(ports.text);
        bool stem_in_the_way = scene->stem > middle && scene->stem <= middle + MAX(columns, 3);
        pen = pen_at(scene->area, stem_in_the_way ? middle - columns : middle + 1, band->wire_row);
        pen_print(&pen, selected ? ROLE_KEY : ROLE_DIM, "%s", ports.text);
    }
    pen = pen_at(scene->area, x, y);
    draw_centred(&pen, selected ? ROLE_KEY : ROLE_DIM, width, rate_text(bundle).text);
    pen = pen_at(scene->area, x, y += band->away);
    if (!draw_trouble(&pen, bundle, width))
        draw_loads(&pen, scene, bundle, band->away, width);
    y += band->away;
    if (scene->roomy) {
        draw_wire(scene, middle, y, GOES_UP | GOES_DOWN, selected);
        y += 2 * band->away;
        draw_box(scene, (struct rect){x, y - 1, width}, selected ? ROLE_KEY : ROLE_BORDER);
        draw_wire(scene, middle, y - band->away,
                  GOES_LEFT | GOES_RIGHT | (band->away < 0 ? GOES_DOWN : GOES_UP), selected);
    }
    pen = pen_at(scene->area, x + scene->roomy, y);
    draw_centred(&pen, selected ? ROLE_TITLE : ROLE_TEXT, width - 2 * scene->roomy,
                 port->peer ? node_fitted(port->peer->node, width - 2 * scene->roomy).text
                            : "no link");
    int rows = abs(y - band->wire_row) + 1;
    add_target(scene, (struct rect){x, band->away < 0 ? y : band->wire_row, width, rows}, port);
}

static void draw_band(const struct scene *scene, int away, int wire_row)
{
    struct band band = {.away = away, .wire_row = wire_row};
    gather_band(scene, &band);
    if (!band.count)
        return;
    int room = scene->area.width - MARGIN, least = NARROWEST - 1, whole = least;
    for (int i = 0; i < band.count; i++) {
        const struct port *peer = band.bundles[i].port->peer;
        if (!peer)
            continue;
        least = MAX(name_columns(peer->node) + 1 + scene->roomy, least);
        least = MAX(text_columns(rate_text(band.bundles[i]).text), least);
        whole = MAX(whole_name_columns(peer->node) + 1 + scene->roomy, whole);
    }
    int width = clamp(room / band.count - 1, least, (MAX(whole, least) + 4) | 1);
    int pitch = clamp(room / band.count, width + 1, 3 * width);
    pitch -= pitch > width + 1 && (pitch - width) % 2 == 0;
    struct window window = fit_window(scene, band.count, band.selected, pitch);
    int name_row = wire_row + away * (scene->roomy ? ROOMY_BAND_ROWS - 2 : BAND_ROWS - 1);
    const struct port *peer = band.bundles[0].port->peer;
    if (peer)
        draw_level_name(scene,
                        peer->node->level == scene->centre->level
                            ? "peers"
                            : node_tree_level_name(scene->tree, peer->node->level).text,
                        name_row);
    draw_bus(scene, &band, window);
    draw_more(scene, window, name_row);
    for (int place = window.first; place < window.first + window.shown; place++)
        draw_link(scene, &band, band.bundles[place], junction_of(window, place) - width / 2, width);
}

void topology_draw(struct topology_map *map, const struct tree *tree, struct console *console,
                   struct rect area)
{
    struct port *port = console_port(console);
    if (port->node->type != NODE_SWITCH && port->peer && port->peer->node->type == NODE_SWITCH)
        port = port->peer;
    struct scene scene = {map,
                          tree,
                          console_session(console),
                          port->node,
                          port,
                          area,
                          area.height >= topology_height(true)};
    int band_rows = scene.roomy ? ROOMY_BAND_ROWS : BAND_ROWS;
    map->targets.count = 0;
    if (node_tree_place_of(tree, port->node) < 0) {
        struct pen pen = pen_at(area, 1, band_rows);
        pen_wrap(&pen, ROLE_WARNING, "%s is no longer on the fabric.", node_label(port->node).text);
        return;
    }
    draw_level(&scene, band_rows);
    draw_band(&scene, -1, band_rows - 1);
    draw_band(&scene, 1, band_rows + BOX_ROWS);
}

struct port *topology_port_at(const struct topology_map *map, int x, int y)
{
    vec_each (target, &map->targets) {
        if (rect_holds(target->area, x, y))
            return target->port;
    }
    return NULL;
}
