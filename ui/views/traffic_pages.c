/* What the Traffic view shows of one port: its chart, before and after each push, and why. */
#include "traffic.h"

#include "names.h"
#include "sm/monitor/explain.h"
#include "ui/comparison.h"

enum {
    ROWS_FOR_ALL = 34, /* with these, the last push and every reason fit under the chart */
};

void traffic_draw_replay_line(const struct replay_position *position, struct rect area)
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

void traffic_draw_heading(const struct console *console, struct rect area)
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

void traffic_draw_why_page(const struct session *session, const struct port *port, struct rect area)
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

void traffic_draw_pushes_page(const struct console *console, int *skipped, struct rect area)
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
            !monitor_compare(session->monitor, event, port, &comparison) || found++ < *skipped)
            continue;
        draw_comparison(&pen, session, event, &comparison);
        draw_settings(&pen, &comparison);
    }
    *skipped = clamp(*skipped, 0, found - 1);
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

void traffic_draw_chart_page(struct session *session, const struct port *port, enum series series,
                             double step, struct rect area)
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
        pen = (struct pen){rect_take_bottom(&area, 1 + comparison_lines(&comparison))};
        draw_comparison(&pen, session, push, &comparison);
    }
    area.width--;
    chart_draw(session, port, series, step, area);
}
