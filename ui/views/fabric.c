/* The Fabric view: the topology, the tree, and the traffic of the selected link. */
#include "fabric.h"

#include "qos/config/side_files.h"
#include "traffic.h"
#include "vls.h"
#include "waiting.h"

#include <inttypes.h>

enum {
    WIDE = 137,
    TREE_WIDTH = 56,
    WIDEST_TREE = 66,
    FEWEST_TREE_ROWS = 5,
    FEWEST_LANE_ROWS = 5,
    FACT_ROWS = 2,
    CHART_FROM_ROWS = 12,
    CHART_FROM_WIDTH = 48,
};

struct fabric_state {
    struct tree tree;
    struct topology_map map;
    bool map_hidden;
    struct grid grid;
    enum {
        GRID_SHOWN,
        GRID_LEFT_FOR_SWITCH, /* Esc comes back */
        GRID_HIDDEN,
    } grid_mode;
};

struct tree *fabric_view_tree(struct console *console)
{
    struct fabric_state *fabric = console_view_state(console, VIEW_FABRIC);
    node_tree_update(&fabric->tree, console);
    return &fabric->tree;
}

static bool shows_grid(struct fabric_state *fabric, struct console *console)
{
    return fabric->grid_mode == GRID_SHOWN && grid_update(&fabric->grid, console);
}

static void draw_facts(const struct port *port, struct rect area)
{
    struct pen pen = pen_at(area, 1, 0);
    struct label link =
        label_printf("%s, %s", link_capacity_text(port->rate).text, link_state_name(port->state));
    struct label all = label_printf("%s, MTU %u", link.text, port->mtu);
    if (port->state > LINK_DOWN)
        pen_print(&pen, ROLE_DIM, "%s", text_columns(all.text) < area.width ? all.text : link.text);
    else
        pen_print(&pen, ROLE_DIM, "%s, %s", link_state_name(port->state),
                  link_physical_state_name(port->physical_state));
    pen = pen_at(area, 1, 1);
    pen_print(&pen, ROLE_DIM, "LID %u, GUID 0x%016" PRIx64, port->lid, port->node->guid);
}

static void draw_link_panel(struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    const struct port *port = console_port(console);
    struct pen pen = pen_at(rect_take_top(&area, 1), 0, 0);
    struct label no_link = label_printf(" %s no link", glyph("→", "->"));
    struct link_names names =
        link_fitted(port, area.width - 3 - (port->peer ? 0 : text_columns(no_link.text)));
    pen_heading(&pen, "%s%s", names.near.text, port->peer ? names.far.text : no_link.text);
    bool up = port->state > LINK_DOWN;
    if (!up || area.height > FEWEST_LANE_ROWS + FACT_ROWS)
        draw_facts(port, rect_take_top(&area, FACT_ROWS));
    if (up && area.height >= CHART_FROM_ROWS && area.width >= CHART_FROM_WIDTH)
        traffic_draw_chart(console, port, area);
    else if (up)
        lanes_draw_list(session, port, area);
}

static void draw_tree(struct fabric_state *fabric, struct console *console, struct rect area)
{
    struct pen pen = pen_at(rect_take_top(&area, 1), 0, 0);
    pen_heading(&pen, "Nodes and links");
    node_tree_draw(&fabric->tree, console, area);
}

static void draw(struct console *console, void *state, struct rect area)
{
    struct fabric_state *fabric = state;
    const struct tree *tree = fabric_view_tree(console);
    if (shows_grid(fabric, console)) {
        grid_draw(&fabric->grid, tree, console, area);
        return;
    }
    bool has_map = !fabric->map_hidden && area.height >= topology_height(false) + FEWEST_TREE_ROWS;
    struct rect list = {0};
    fabric->map.targets.count = 0;
    if (area.width >= WIDE) {
        list = rect_take_left(
            &area, node_tree_width(tree, TREE_WIDTH,
                                   clamp(TREE_WIDTH + area.width - WIDE, 0, WIDEST_TREE)));
        draw_vertical_rule(rect_take_left(&area, 1));
    }
    if (has_map) {
        bool roomy = area.height >= topology_height(true) + 3 * FEWEST_TREE_ROWS;
        topology_draw(&fabric->map, tree, console, rect_take_top(&area, topology_height(roomy)));
    }
    if (!list.width) {
        list = rect_take_left(&area, area.width / 2 - 3);
        draw_vertical_rule(rect_take_left(&area, 1));
    }
    draw_tree(fabric, console, list);
    draw_link_panel(console, area);
}

static void move(struct console *console, void *state, enum motion motion)
{
    struct fabric_state *fabric = state;
    if (shows_grid(fabric, console))
        grid_move(&fabric->grid, console, motion);
    else
        node_tree_move(fabric_view_tree(console), console, motion);
}

static void open_switch(struct fabric_state *fabric, struct console *console)
{
    if (torus_switch_at(&fabric->grid.torus, fabric->grid.cursor))
        fabric->grid_mode = GRID_LEFT_FOR_SWITCH;
    else
        console_say(console, SEVERITY_NOTE, "No switch is placed at %s; t shows the tree.",
                    torus_place_text(fabric->grid.cursor).text);
}

static bool back(struct console *console, void *state)
{
    struct fabric_state *fabric = state;
    if (fabric->grid_mode != GRID_LEFT_FOR_SWITCH)
        return false;
    fabric->grid_mode = GRID_SHOWN;
    return shows_grid(fabric, console);
}

/* A click on what is selected already opens it. */
static void click(struct console *console, void *state, int x, int y)
{
    struct fabric_state *fabric = state;
    if (shows_grid(fabric, console)) {
        if (grid_click(&fabric->grid, console, x, y))
            open_switch(fabric, console);
        return;
    }
    struct tree *tree = fabric_view_tree(console);
    struct port *before = node_tree_selection(tree).port,
                *clicked = topology_port_at(&fabric->map, x, y);
    if (node_tree_click(tree, console, x, y))
        clicked = node_tree_selection(tree).port;
    console_select_port(console, clicked);
    if (clicked && clicked == before)
        console_show_view(console, VIEW_PORT);
}

static void toggle(struct console *console, void *state)
{
    (void)state;
    node_tree_toggle(fabric_view_tree(console));
}

static void open_selection(struct console *console, void *state)
{
    if (shows_grid(state, console))
        open_switch(state, console);
    else if (node_tree_selection(fabric_view_tree(console)).port)
        console_show_view(console, VIEW_PORT);
    else
        toggle(console, state);
}

static void close_all(struct console *console, void *state)
{
    (void)state;
    node_tree_close_all(fabric_view_tree(console));
}

static void toggle_map(struct console *console, void *state)
{
    (void)console;
    struct fabric_state *fabric = state;
    fabric->map_hidden = !fabric->map_hidden;
}

static void toggle_grid(struct console *console, void *state)
{
    struct fabric_state *fabric = state;
    if (grid_update(&fabric->grid, console))
        fabric->grid_mode = fabric->grid_mode == GRID_SHOWN ? GRID_HIDDEN : GRID_SHOWN;
    else
        console_say(console, SEVERITY_NOTE,
                    "The grid needs routing_engine torus-2QoS and a sound torus_config.");
}

static void previous_plane(struct console *console, void *state)
{
    if (shows_grid(state, console))
        move(console, state, MOTION_PAGE_UP);
}

static void next_plane(struct console *console, void *state)
{
    if (shows_grid(state, console))
        move(console, state, MOTION_PAGE_DOWN);
}

static void turn_planes(struct console *console, void *state)
{
    struct fabric_state *fabric = state;
    if (shows_grid(fabric, console))
        grid_turn(&fabric->grid);
}

static bool offers(const struct console *console, const void *state, const struct action *action)
{
    const struct fabric_state *fabric = state;
    bool is_torus = config_routed_torus(console_session(console)->config);
    bool in_grid = is_torus && fabric->grid_mode == GRID_SHOWN;
    if (action->run == previous_plane || action->run == next_plane || action->run == turn_planes)
        return in_grid && grid_has_planes(&fabric->grid);
    if (action->run == toggle || action->run == toggle_map)
        return !in_grid;
    return action->run != toggle_grid || is_torus;
}

/* A weight is changed where it can be seen. */
static void go_to_weights(struct console *console, void *state)
{
    (void)state;
    console_show_view(console, VIEW_PORT);
    console_say(console, SEVERITY_NOTE, "Here + and - change the marked weight, and p pushes it.");
}

static void release(void *state)
{
    struct fabric_state *fabric = state;
    node_tree_free(&fabric->tree);
    vec_free(&fabric->map.targets);
    grid_free(&fabric->grid);
}

static const struct action actions[] = {
    {"open", "Enter", "open",
     "open the port to see and edit its tables, or a grid's switch; fold or unfold a node", 0,
     open_selection},
    {"previous-plane", "<", "plane", "on a torus's grid: the plane before; PgUp does too", 0,
     previous_plane},
    {"next-plane", ">", "plane", "on a torus's grid: the next plane; PgDn does too", 0, next_plane},
    {"grid", "t", "grid/tree", "on a torus: change between the grid and the tree", 0, toggle_grid},
    {"turn-planes", "a", "axes", "on a torus's grid: cut the planes across another dimension", 0,
     turn_planes},
    {"find", "/", "find", "find a node by a part of its name or GUID, or by TARGET", 0, find_start},
    {"find-next", "n", NULL, "the next node that matches", 0, find_next},
    {"find-previous", "N", NULL, "the match before", 0, find_previous},
    {"other-end", "o", "other end", "go to the other end of the link", 0, follow_cable},
    {"busiest", "b", "busiest", "go to the port with the highest load", 0, find_busiest_port},
    {"hosts", "H", "hosts", LIST_HOSTS_HELP, 0, list_hosts_here},
    {"next-down", "d", "down ports", "go to the next port that is not Active", 0, find_down_port},
    {"fold", "Space", "fold", "fold or unfold; Left and Right do too", 0, toggle},
    {"fold-all", "z", NULL, "fold every node", 0, close_all},
    {"map", "m", "map", "hide the picture to give the tree room, or show it", 0, toggle_map},
    {"weights", "+ = -", NULL, "go to this port's weights", 0, go_to_weights},
    {0},
};

const struct view fabric_view = {
    .name = "Fabric",
    .about =
        "The picture shows the selected switch among those of its level, with each of its "
        "links up and down: the rate, and the load with its direction, or the state if the "
        "link is not Active. Parallel cables are drawn once, with their count and highest "
        "load. Inside each switch is a mark for each port's load. The tree "
        "lists every server, node and port, with a node's highest load; * marks an edit that "
        "is not "
        "pushed. Press Enter on a port to change how its VLs share the link. A torus is "
        "drawn as a grid, a plane at a time, with the load of each link that is not idle. "
        "There the arrows move between switches, Enter shows one as above, and Esc comes back.",
    .state_size = sizeof(struct fabric_state),
    .actions = actions,
    .draw = draw,
    .move = move,
    .click = click,
    .back = back,
    .offers = offers,
    .release = release,
};
