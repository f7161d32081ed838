/* The Overview: its layout, its selection and its keys. */
#include "overview.h"

#include <limits.h>

enum {
    /* With their headings. */
    FEWEST_CONGESTION_ROWS = 2,
    FEWEST_HEALTH_ROWS = 4,
    FEWEST_EVENT_ROWS = 2,
    WIDEST_THROUGHPUT = 80,
    ROW_DISTANCE = 1000, /* a row away is further than any column */
};

static const double NEXT_SLICE = 0.001;

static bool same_place(const struct place *a, const struct place *b)
{
    return a->kind == b->kind && a->id == b->id;
}

bool overview_place(struct overview *view, const struct pen *pen, int width, struct place place)
{
    if (pen->y >= pen->area.height)
        return false;
    place.area = (struct rect){pen->area.x + pen->x, pen->area.y + pen->y, width, 1};
    *vec_add(&view->places) = place;
    if (!same_place(&place, &view->selection))
        return false;
    view->selection = place;
    return true;
}

static bool selection_is_shown(const struct overview *view)
{
    vec_each (place, &view->places)
        if (same_place(place, &view->selection))
            return true;
    return false;
}

static void follow_worst_tree(struct overview *view, const struct session *session)
{
    const struct congestion *congestion = monitor_congestion(session->monitor);
    struct port *root = congestion->trees.count ? congestion->trees.at[0].root : NULL;
    view->selection = root ? (struct place){PLACE_TREE, root->index, root} : (struct place){0};
}

static void draw_wall(struct overview *view, struct console *console, struct rect area)
{
    struct session *session = console_session(console);
    digest_step(&view->digest, session);
    view->has_moved &= selection_is_shown(view);
    if (!view->has_moved)
        follow_worst_tree(view, session);
    view->places.count = 0;
    heat_map_draw(view, console, &area, area.height / 2);

    /* Each panel has its least; then they grow in turn, and the events get what is left. */
    const struct throughput *throughput = &view->digest.throughput;
    int trees = clamp(congestion_panel_rows(session, area.width, false), FEWEST_CONGESTION_ROWS,
                      area.height / 3);
    int middle = clamp(
        clamp(throughput_panel_rows(throughput), health_panel_rows(session), INT_MAX),
        FEWEST_HEALTH_ROWS, clamp(area.height - trees - FEWEST_EVENT_ROWS, 0, area.height / 2));
    trees = clamp(congestion_panel_rows(session, area.width, true), trees,
                  (area.height - middle) * 2 / 3);
    congestion_panel_draw(view, session, rect_take_top(&area, trees));
    struct rect right = rect_take_top(&area, middle);
    throughput_panel_draw(throughput, session,
                          rect_take_left(&right, clamp(area.width * 9 / 20, 0, WIDEST_THROUGHPUT)));
    draw_vertical_rule(rect_take_left(&right, 1));
    health_panel_draw(view, session, right);
    if (area.height >= FEWEST_EVENT_ROWS)
        events_panel_draw(view, console, area);
}

static void draw(struct console *console, void *state, struct rect area)
{
    struct overview *view = state;
    if (view->page == OVERVIEW_TREE)
        tree_page_draw(&view->tree, console, area);
    else if (view->page == OVERVIEW_LINKS)
        links_page_draw(&view->links, console_session(console), area);
    else
        draw_wall(view, console, area);
}

static int panel_of(const struct place *place)
{
    return place->kind == PLACE_UNEXPLAINED                               ? PLACE_TREE
           : place->kind > PLACE_MASTER && place->kind <= PLACE_ALL_LINKS ? PLACE_MASTER
                                                                          : (int)place->kind;
}

/* How far `to` lies in the motion's direction; INT_MAX if it does not. */
static int distance(const struct place *from, const struct place *to, enum motion motion)
{
    int down = to->area.y - from->area.y, right = to->area.x - from->area.x;
    int along = motion == MOTION_UP || motion == MOTION_PAGE_UP ? -down : down;
    if (motion >= MOTION_PAGE_UP && panel_of(from) == panel_of(to))
        return INT_MAX;
    return along > 0 ? along * ROW_DISTANCE + abs(right) : INT_MAX;
}

static const struct place *place_towards(const struct overview *view, enum motion motion)
{
    const struct place *first = view->places.at, *last = first + view->places.count - 1;
    const struct place *from = first, *best = NULL;
    while (from <= last && !same_place(from, &view->selection))
        from++;
    if (motion == MOTION_LAST)
        return last;
    if (motion == MOTION_FIRST || from > last)
        return first;
    if (motion == MOTION_LEFT || motion == MOTION_RIGHT)
        return motion == MOTION_LEFT ? from - (from > first) : from + (from < last);
    vec_each (place, &view->places)
        if (distance(from, place, motion) < (best ? distance(from, best, motion) : INT_MAX))
            best = place;
    return best ? best : from;
}

static void select_place(struct overview *view, const struct place *place)
{
    view->selection = *place;
    view->has_moved = true;
}

static struct list *list_of_page(struct overview *view)
{
    return view->page == OVERVIEW_TREE ? &view->tree.list : &view->links;
}

static void move(struct console *console, void *state, enum motion motion)
{
    struct overview *view = state;
    bool sideways = motion == MOTION_LEFT || motion == MOTION_RIGHT;
    if (view->page == OVERVIEW_TREE && sideways)
        tree_page_turn(&view->tree, console_session(console), motion == MOTION_LEFT ? -1 : 1);
    else if (view->page != OVERVIEW_WALL)
        list_move(list_of_page(view), motion);
    else if (view->places.count)
        select_place(view, place_towards(view, motion));
}

/* NULL if the selection stands for no port. */
static struct port *selected_port(const struct console *console, const struct overview *view)
{
    if (view->page == OVERVIEW_TREE)
        return view->tree.selected;
    if (view->page == OVERVIEW_WALL)
        return view->selection.port;
    const struct link_faults *faults = health_links(console_session(console));
    size_t row = view->links.selected;
    return row < faults->links.count ? faults->links.at[row].port : NULL;
}

static void visit(struct console *console, struct port *port, enum view_id where)
{
    console_select_port(console, port);
    if (port)
        console_visit_view(console, where);
}

static void open_selection(struct console *console, void *state)
{
    struct overview *view = state;
    struct port *port = selected_port(console, view);
    enum place_kind kind = view->selection.kind;
    if (view->page != OVERVIEW_WALL) {
        visit(console, port, view->page == OVERVIEW_TREE ? VIEW_TRAFFIC : VIEW_FABRIC);
    } else if (kind == PLACE_NONE) {
        /* To select something here would keep a tree that is about to come from being selected. */
        console_say(console, SEVERITY_NOTE,
                    "There is no tree to open. The arrows select a switch.");
    } else if (kind == PLACE_TREE) {
        view->page = OVERVIEW_TREE;
        tree_page_open(&view->tree, port);
    } else if (kind == PLACE_ALL_LINKS) {
        view->page = OVERVIEW_LINKS;
    } else if (kind == PLACE_DRIFT) {
        console_visit_view(console, VIEW_CHANGES);
    } else if (!port) {
        console_open_log(console);
    } else {
        visit(console, port,
              kind == PLACE_EVENT || kind == PLACE_UNEXPLAINED ? VIEW_TRAFFIC : VIEW_FABRIC);
    }
}

/* A click on what is selected already opens it. */
static void click(struct console *console, void *state, int x, int y)
{
    struct overview *view = state;
    if (view->page != OVERVIEW_WALL) {
        if (list_is_selected_at(list_of_page(view), x, y))
            open_selection(console, view);
        else
            list_click(list_of_page(view), x, y);
        return;
    }
    vec_each (place, &view->places) {
        if (rect_holds(place->area, x, y) && same_place(place, &view->selection))
            open_selection(console, view);
        else if (rect_holds(place->area, x, y))
            select_place(view, place);
    }
}

static bool back(struct console *console, void *state)
{
    struct overview *view = state;
    bool on_page = view->page != OVERVIEW_WALL;
    bool had_moved = view->has_moved;
    (void)console;
    view->page = OVERVIEW_WALL;
    view->has_moved &= on_page;
    return on_page || had_moved;
}

static void next_measure(struct console *console, void *state)
{
    struct overview *view = state;
    (void)console;
    view->measure = (view->measure + 1) % MEASURES;
    view->page = OVERVIEW_WALL;
}

static const struct congestion_tree *tree_in_hand(const struct console *console,
                                                  const struct overview *view)
{
    return view->page == OVERVIEW_TREE ? tree_page_tree(&view->tree, console_session(console))
                                       : NULL;
}

static void take_advice(struct console *console, void *state)
{
    const struct congestion_tree *tree = tree_in_hand(console, state);
    if (tree && *tree->command.text)
        console_offer_command(console, tree->command.text);
    else
        console_say(console, SEVERITY_NOTE, "%s",
                    tree ? "This advice has no command." : "Open a congestion tree first.");
}

static void list_hosts(struct console *console, void *state)
{
    struct port *port = selected_port(console, state);
    if (port)
        list_hosts_through(console, port);
    else
        console_say(console, SEVERITY_NOTE, "Select a switch or a tree's port first.");
}

static bool offers(const struct console *console, const void *state, const struct action *action)
{
    const struct overview *view = state;
    const struct congestion_tree *tree = tree_in_hand(console, view);
    if (action->run == take_advice)
        return tree && *tree->command.text;
    if (action->run == list_hosts)
        return view->page != OVERVIEW_LINKS && selected_port(console, view);
    return action->run != next_measure || view->page == OVERVIEW_WALL;
}

static double animate(struct console *console, void *state)
{
    const struct overview *view = state;
    (void)console;
    return view->page == OVERVIEW_WALL && view->digest.next_node ? NEXT_SLICE : 0;
}

static void release(void *state)
{
    struct overview *view = state;
    vec_free(&view->digest.switches);
    vec_free(&view->places);
    tree_page_free(&view->tree);
}

static const struct action actions[] = {
    {"open", "Enter", "open", "open the tree, or go to the port, the link or the drift", 0,
     open_selection},
    {"measure", "s", "measure", "map the switches by load, by stall or by errors", 0, next_measure},
    {"advice", "f", "advice", "in a tree: put the advice's command on the prompt", 0, take_advice},
    {"hosts", "H", "hosts", LIST_HOSTS_HELP, 0, list_hosts},
    {0},
};

const struct view overview_view = {
    .name = "Overview",
    .about = "The whole fabric. Each switch is a cell that shows its worst link, its hosts' ports "
             "included; where there is no room for that, a cell shows the worst of a few switches. "
             "Below are the congestion trees, what hosts receive on each VL, what is wrong, and "
             "what has happened. Arrows select, PgUp and PgDn go from panel to panel, and Enter "
             "goes to the place. In a tree, Left and Right turn to the other trees.",
    .state_size = sizeof(struct overview),
    .actions = actions,
    .draw = draw,
    .move = move,
    .click = click,
    .back = back,
    .offers = offers,
    .animate = animate,
    .release = release,
};
