/* The Traffic view: one port's chart, the fabric's ports, before and after each push, and why. */
#include "traffic.h"

#include "names.h"
#include "sm/monitor/explain.h"
#include "sm/monitor/replay.h"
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
    ROWS_FOR_ALL = 34, /* with these, the last push and every reason fit under the chart */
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

static void draw_replay_line(const struct replay_position *position, struct rect area)
{
    struct pen pen = pen_at(area, 1, 0);
    double length = position->end - position->start;
    struct label keys = label_printf("%-11s  %s seek",
                                     position->now >= position->end ? ""
                                     : position->paused             ? "Space play"
                                                                    : "Space pause",
                                     glyph("←/→", "Left/Right"));
    pen_left(&pen, ROLE_TITLE, length < 3600 ? 25 : 29, "%s", replay_position_text(position).text);
    pen_print(&pen, ROLE_TEXT, " ");
    pen_bar(&pen, ROLE_HINT, area.width - pen.x - text_columns(keys.text) - 2,
            length > 0 ? (position->now - position->start) / length : 1);
    pen_print(&pen, ROLE_DIM, " %s", keys.text);
}

static void draw_port_heading(const struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    const struct port *port = console_port(console);
    struct traffic traffic = monitor_traffic(session->monitor, port);
    struct figure load = traffic.load;
    struct replay_position position;
    struct pen pen = pen_at(area, 1, 0);
    struct label rate = link_capacity_text(port->rate);
    struct link_names names = link_fitted(
        port, clamp(area.width - text_columns(rate.text) - (int)strlen("     link 100% full"),
                    area.width / 3, area.width));
    pen_print(&pen, ROLE_TITLE, "%s", names.near.text);
    pen_print(&pen, ROLE_TEXT, "%s", names.far.text);
    pen_print(&pen, ROLE_DIM, "  %s", rate.text);
    if (figure_has_value(load))
        pen_print(&pen, load.value >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD, "  link %.0f%% full",
                  100 * load.value);
    if (traffic.discards.value > 0)
        pen_print(&pen, ROLE_ERROR, "  discards %s", figure_count_text(traffic.discards).text);
    if (traffic.errors.value > 0)
        pen_print(&pen, ROLE_ERROR, "  errors %s", figure_count_text(traffic.errors).text);
    if (monitor_is_pinned(session->monitor, port))
        pen_print(&pen, ROLE_EDITED, "  pinned");

    pen = pen_at(area, 1, 1);
    pen_print(&pen, ROLE_DIM, "VL source  ");
    pen_print(&pen, ROLE_TEXT, "%s", monitor_source_text(session->monitor, port));
    if (session->sim ||
        (monitor_replay_position(session->monitor, &position) && position.simulated))
        pen_print(&pen, ROLE_DIM, "  simulated");
    if (monitor_clears_lanes(session->monitor))
        pen_print(&pen, ROLE_WARNING, "  clearing");
    else if (traffic_is_stuck(&traffic) && !console_write_refusal(console))
        pen_print(&pen, ROLE_KEY, "  C: clear");
}

static void draw_reasons(struct pen *pen, const struct explanation *explanation, bool spaced)
{
    for (size_t i = 0; i < explanation->count; i++) {
        const struct reason *reason = &explanation->reason[i];
        pen_print(pen, role_of_severity(reason->severity), " %s ",
                  glyph_of_severity(reason->severity));
        pen_wrap(pen, role_of_severity(reason->severity), "%s", reason->text);
        pen->y += spaced;
    }
}

static void draw_why_page(const struct session *session, const struct port *port, struct rect area)
{
    struct explanation explanation;
    struct pen pen = {area};
    monitor_explain(session->monitor, port, &explanation);
    pen_heading(&pen, "Why did nothing change?");
    draw_reasons(&pen, &explanation, true);
    for (size_t i = 0; i < explanation.count; i++)
        if (!strcmp(explanation.reason[i].id, "choose-sl"))
            return;
    pen_heading(&pen, "To put a program on an SL, such as SL1");
    pen.x = 3;
    pen_wrap(&pen, ROLE_DIM,
             "ib_write_bw -S 1, NCCL_IB_SL=1 or UCX_IB_SL=1. Most use SL0 unless told.");
}

static void draw_comparison(struct pen *pen, const struct session *session,
                            const struct event *push, const struct comparison *comparison)
{
    struct comparison_table table;
    struct classes classes;
    classes_list(workspace_applied(session->workspace), &classes);
    comparison_tabulate(comparison, &classes, &table);
    vec_free(&classes);
    pen_heading(pen, "%s ago, %s", text_duration(session_now(session) - push->time + 0.05).text,
                push->text);
    for (size_t i = 0; i < table.count; i++) {
        const struct comparison_line *line = &table.line[i];
        enum role role = line->kind == LINE_VL        ? role_of_vl(line->vl)
                         : line->kind == LINE_HEADING ? ROLE_HEADING
                                                      : ROLE_TEXT;
        pen->x = pen->area.width > COMPARISON_COLUMNS;
        pen_print(pen, role, "%s", line->text.text);
        pen_newline(pen);
    }
}

static void draw_note(struct pen *pen, enum role role, const char *note)
{
    pen_print(pen, role, " %s", note);
    pen_newline(pen);
}

static void draw_settings(struct pen *pen, const struct comparison *comparison)
{
    const struct phase *before = &comparison->before, *after = &comparison->after;
    bool remapped = before->tuning.row != after->tuning.row;
    if (tuning_equal(&before->tuning, &after->tuning)) {
        draw_note(pen, ROLE_DIM, "This port's tables stayed as they were.");
    } else {
        draw_note(pen, ROLE_DIM,
                  label_printf("from %s", tuning_text(&before->tuning, remapped).text).text);
        draw_note(pen, ROLE_DIM,
                  label_printf("to   %s", tuning_text(&after->tuning, remapped).text).text);
    }
    if (figure_has_value(after->traffic.load) && after->traffic.load.value < FULL_LOAD)
        draw_note(pen, ROLE_HINT,
                  "The link was not full, and the prediction is for a full one: y says why.");
    pen_newline(pen);
}

static void draw_pushes_page(const struct console *console, struct traffic_state *state,
                             struct rect area)
{
    const struct session *session = console_session(console);
    const struct port *port = console_port(console);
    if (monitor_last_push(session->monitor, port) && !console_write_refusal(console)) {
        struct pen footer = pen_at(rect_take_bottom(&area, 1), 1, 0);
        pen_print(&footer, ROLE_KEY, "f");
        pen_print(&footer, ROLE_DIM, " flips between the last two settings");
    }
    struct pen pen = {area};
    struct comparison comparison;
    const struct event *event;
    int found = 0;
    for (size_t i = 0; pen.y < area.height && (event = monitor_event(session->monitor, i)); i++) {
        if (event->kind != EVENT_PUSH ||
            !monitor_compare(session->monitor, event, port, &comparison) ||
            found++ < state->pushes_skipped)
            continue;
        draw_comparison(&pen, session, event, &comparison);
        draw_settings(&pen, &comparison);
    }
    state->pushes_skipped = clamp(state->pushes_skipped, 0, found - 1);
    if (found)
        return;
    pen_heading(&pen, "Before and after");
    pen.x = 1;
    pen_wrap(&pen, ROLE_DIM, "No push has been followed on this port.%s",
             console_write_refusal(console)
                 ? ""
                 : " Change a weight in the Port view and press p: "
                   "each VL's rate, share and waiting before and after it will be here.");
}

static void draw_chart_page(const struct traffic_state *state, struct session *session,
                            const struct port *port, struct rect area)
{
    struct explanation explanation;
    struct comparison comparison;
    const struct event *push = monitor_last_push(session->monitor, port);
    bool roomy = area.height >= ROWS_FOR_ALL;
    monitor_explain(session->monitor, port, &explanation);
    if (!roomy)
        explanation.count = 1;

    /* A fixed height, so that the chart does not jump as reasons come and go. */
    struct pen pen = {rect_take_bottom(&area, roomy ? 6 : 2)};
    if (roomy)
        pen_heading(&pen, "What decides the shares");
    draw_reasons(&pen, &explanation, false);
    if (roomy && push && monitor_compare(session->monitor, push, port, &comparison)) {
        pen = (struct pen){rect_take_bottom(&area, 3 + __builtin_popcount(comparison.lanes))};
        draw_comparison(&pen, session, push, &comparison);
    }
    area.width--;
    chart_draw(session, port, state->series, step_of(state), area);
}

static void draw(struct console *console, void *data, struct rect area)
{
    struct traffic_state *state = data;
    struct session *session = console_session(console);
    struct replay_position position;
    if (!session->monitor || !console_port(console))
        return;
    if (monitor_replay_position(session->monitor, &position))
        draw_replay_line(&position, rect_take_top(&area, 1));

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
    draw_port_heading(console, rect_take_top(&area, 2));
    if (state->page == PAGE_PUSHES)
        draw_pushes_page(console, state, area);
    else if (state->page == PAGE_WHY)
        draw_why_page(session, port, area);
    else
        draw_chart_page(state, session, port, area);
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
