/* The Traffic view: its layout and its keys. */
#include "traffic.h"

#include "ui/comparison.h"
#include "waiting.h"

enum page {
    PAGE_CHART,
    PAGE_PORTS,
    PAGE_PUSHES,
    PAGE_WHY,
};

enum {
    LIST_COLUMNS = 56,
    WIDE_COLUMNS = LIST_COLUMNS + 2 + COMPARISON_COLUMNS,
    USUAL_ZOOM = 1,
};

static const double zoom_steps[] = {0.25, 0.5, 1, 2, 5, 15, 30};

struct traffic_state {
    enum page page, page_before;
    enum series series;
    int zoom; /* from the usual */
    int pushes_skipped;
    struct ranking ranking;
    bool wide, shows_list; /* as last drawn */
};

static double step_of(const struct traffic_state *state)
{
    return zoom_steps[USUAL_ZOOM + state->zoom];
}

void traffic_draw_chart(struct console *console, const struct port *port, struct rect area)
{
    chart_draw(console_session(console), port, SERIES_TRANSMIT,
               step_of(console_view_state(console, VIEW_TRAFFIC)), area);
}

static void draw(struct console *console, void *data, struct rect area)
{
    struct traffic_state *state = data;
    struct session *session = console_session(console);
    struct replay_position position;
    if (!session->monitor || !console_port(console))
        return;
    if (monitor_replay_position(session->monitor, &position))
        traffic_draw_replay_line(&position, rect_take_top(&area, 1));

    bool wide = state->wide = area.width >= WIDE_COLUMNS;
    state->shows_list = wide || state->page == PAGE_PORTS;
    if (state->shows_list)
        ranking_draw(console, &state->ranking, wide ? rect_take_left(&area, LIST_COLUMNS) : area);
    else
        state->ranking.chosen = NULL;
    if (wide)
        draw_vertical_rule(rect_take_left(&area, 1));
    else if (state->page == PAGE_PORTS)
        return;

    const struct port *port = console_port(console);
    traffic_draw_heading(console, rect_take_top(&area, 2));
    if (state->page == PAGE_PUSHES)
        traffic_draw_pushes_page(console, &state->pushes_skipped, area);
    else if (state->page == PAGE_WHY)
        traffic_draw_why_page(session, port, area);
    else
        traffic_draw_chart_page(session, port, state->series, step_of(state), area);
}

static void move(struct console *console, void *data, enum motion motion)
{
    struct traffic_state *state = data;
    const struct session *session = console_session(console);
    bool sideways = motion == MOTION_LEFT || motion == MOTION_RIGHT;
    if (sideways && session->options.replay)
        console_seek(console, motion == MOTION_LEFT ? -1 : 1);
    else if (state->page == PAGE_PUSHES)
        state->pushes_skipped +=
            (motion == MOTION_DOWN) - (motion == MOTION_UP && state->pushes_skipped);
    else if (!sideways && session->monitor)
        ranking_move(console, &state->ranking, motion);
}

static bool back(struct console *console, void *data)
{
    struct traffic_state *state = data;
    bool filtered = state->shows_list && *state->ranking.filter.text;
    (void)console;
    if (state->page == PAGE_CHART && state->page_before == PAGE_PORTS && !state->shows_list) {
        state->page = PAGE_PORTS;
    } else if (filtered && state->page <= PAGE_PORTS) {
        state->ranking.filter = (struct label){""};
        state->ranking.current = false;
    } else if (state->page != PAGE_CHART) {
        state->page = PAGE_CHART;
    } else {
        return false;
    }
    state->page_before = PAGE_CHART;
    return true;
}

static void toggle_page(struct traffic_state *state, enum page page)
{
    state->page = state->page == page ? PAGE_CHART : page;
    state->page_before = PAGE_CHART;
    state->pushes_skipped = 0;
}

static void show_ports(struct console *console, void *state)
{
    (void)console;
    toggle_page(state, PAGE_PORTS);
}

static void show_pushes(struct console *console, void *state)
{
    (void)console;
    toggle_page(state, PAGE_PUSHES);
}

static void show_why(struct console *console, void *state)
{
    (void)console;
    toggle_page(state, PAGE_WHY);
}

static void drill_down(struct console *console, void *data)
{
    struct traffic_state *state = data;
    if (state->page != PAGE_PORTS || state->wide) {
        console_visit_view(console, VIEW_PORT);
        return;
    }
    state->page = PAGE_CHART;
    state->page_before = PAGE_PORTS;
}

static void click(struct console *console, void *data, int x, int y)
{
    struct traffic_state *state = data;
    if (state->shows_list && list_is_selected_at(&state->ranking.list, x, y))
        drill_down(console, state);
    else if (state->shows_list)
        ranking_click(console, &state->ranking, x, y);
}

static void flip(struct console *console, void *state)
{
    (void)state;
    console_run(console, "flip");
}

static bool accept_mark(struct console *console, void *state, const char *text, struct error *error)
{
    (void)state, (void)error;
    if (text[strspn(text, " ")])
        console_run(console, "mark %s", text);
    return true;
}

static void mark(struct console *console, void *state)
{
    (void)state;
    if (console_session(console)->options.replay)
        console_say(console, SEVERITY_WARNING, "mark: not in a replay");
    else
        console_input(console, &(struct question){"mark: ", "", NULL, accept_mark});
}

static void toggle_pin(struct console *console, void *data)
{
    struct traffic_state *state = data;
    struct monitor *monitor = console_session(console)->monitor;
    const struct port *port = console_port(console);
    struct error error;
    if (port && !monitor_pin(monitor, port, !monitor_is_pinned(monitor, port), &error))
        console_say(console, SEVERITY_ERROR, "%s", error.text);
    state->ranking.current = false;
}

static void rank_anew(struct console *console, struct traffic_state *state)
{
    if (!state->shows_list)
        state->page = PAGE_PORTS;
    if (console_session(console)->monitor)
        ranking_select_first(console, &state->ranking);
}

static void next_order(struct console *console, void *data)
{
    struct traffic_state *state = data;
    state->ranking.order = (state->ranking.order + 1) % RANK_ORDERS;
    rank_anew(console, state);
}

static void change_filter(struct console *console, void *data, const char *text)
{
    struct traffic_state *state = data;
    if (!strcmp(state->ranking.filter.text, text))
        return;
    state->ranking.filter = label_printf("%s", text);
    rank_anew(console, state);
}

static bool accept_filter(struct console *console, void *state, const char *text,
                          struct error *error)
{
    (void)error;
    change_filter(console, state, text);
    return true;
}

static void filter(struct console *console, void *data)
{
    struct traffic_state *state = data;
    struct label initial = state->ranking.filter;
    if (!state->shows_list)
        state->page = PAGE_PORTS;
    console_input(console,
                  &(struct question){"filter: ", initial.text, change_filter, accept_filter});
}

static void next_series(struct console *console, void *data)
{
    struct traffic_state *state = data;
    state->series = state->series == SERIES_WAIT ? SERIES_TRANSMIT : SERIES_WAIT;
    state->page = PAGE_CHART;
    (void)console;
}

static void zoom_by(struct traffic_state *state, int steps)
{
    state->zoom = clamp(USUAL_ZOOM + state->zoom + steps, 0, COUNT_OF(zoom_steps) - 1) - USUAL_ZOOM;
}

static void zoom_out(struct console *console, void *state)
{
    (void)console;
    zoom_by(state, 1);
}

static void zoom_in(struct console *console, void *state)
{
    (void)console;
    zoom_by(state, -1);
}

static void start_clearing(struct console *console, void *state)
{
    (void)state;
    console_run(console, "clear-lanes on");
}

static void toggle_clearing(struct console *console, void *state)
{
    const struct monitor *monitor = console_session(console)->monitor;
    (void)state;
    if (monitor && monitor_clears_lanes(monitor))
        console_run(console, "clear-lanes off");
    else
        console_confirm(console,
                        "Clear watched ports' VL counters at each reading? Other monitors will "
                        "see them restart.",
                        start_clearing);
}

static bool offers(const struct console *console, const void *state, const struct action *action)
{
    (void)state;
    return action->run != mark || !console_session(console)->options.replay;
}

static void release(void *data)
{
    struct traffic_state *state = data;
    ranking_free(&state->ranking);
}

static const struct action actions[] = {
    {"ports", "o", "ports", "the fabric's ports, the busiest first", 0, show_ports},
    {"before-after", "b", "before/after", "each push's before-and-after table", 0, show_pushes},
    {"explain", "y", "why", "why did nothing change?", 0, show_why},
    {"hosts", "H", "hosts", LIST_HOSTS_HELP, 0, list_hosts_here},
    {"flip-back", "f", "flip", "flip between the last two settings", ACTION_WRITES, flip},
    {"add-mark", "m", "mark", "put a note on the charts", 0, mark},
    {"toggle-pin", "*", "pin", "keep this port watched and first in the list", 0, toggle_pin},
    {"sort", "s", "sort", "sort the ports by load, waiting or errors", 0, next_order},
    {"filter", "/", "filter", "list only ports with this in their name, or a glob", 0, filter},
    {"series", "c", "waits", "chart the waiting, or the rates again", 0, next_series},
    {"zoom-out", "z", "zoom", "chart a longer time, up to an hour", 0, zoom_out},
    {"zoom-in", "Z", "zoom", "chart a shorter time", 0, zoom_in},
    {"open", "Enter", NULL, "from the list to the chart, and on to the Port view", 0, drill_down},
    {"read-and-clear", "C", NULL, "read and clear narrow VL counters, so that they do not stick",
     ACTION_WRITES, toggle_clearing},
    {"play-pause", "Space", NULL, "in a replay: pause or play; Left and Right seek", 0,
     console_pause_replay},
    {0},
};

const struct view traffic_view = {
    .name = "Traffic",
    .about =
        "What the port sends on each VL, against what its tables predict for a full link. Up "
        "and Down walk the fabric's ports, the busiest first. Pushes, marks and runs are drawn "
        "where they happened. A figure with ~ is predicted, not measured; ? on a chart is a "
        "time when the counter was saturated or the node did not answer.",
    .state_size = sizeof(struct traffic_state),
    .actions = actions,
    .draw = draw,
    .move = move,
    .click = click,
    .back = back,
    .offers = offers,
    .release = release,
};
