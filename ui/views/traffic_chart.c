/* A chart is a stack of strips on one time axis. Each VL has its own, so equal rates never hide
 * each other and no colour is needed to tell them apart. */
#include "sm/monitor/events.h"
#include "sm/monitor/explain.h"
#include "traffic.h"
#include "ui/comparison.h"
#include "vls.h"
#include "waiting.h"

#include <math.h>

enum {
    AXIS_COLUMNS = 6,
    PANEL_COLUMNS = 24,
    NARROW_PANEL_COLUMNS = 16,
    ROWS_FOR_TOTAL = 5, /* a lane, before the total is sure of a strip too */
    TOTAL_ROWS = 2,
    TICK_COLUMNS = 12, /* at least, between labels of the time axis */
    LEVELS = 8,
};

struct chart {
    struct session *session;
    const struct port *port;
    enum series series;
    double step, end;

    int count;
    struct traffic *columns;
    const struct event **events; /* the latest in each column, or NULL */
    struct traffic now;
    double predicted[DATA_VLS];
    struct comparison last_push;
    bool has_push;

    bool as_stall; /* the port's waiting is charted in percent, and not in ticks */
    double unit;   /* what the axes count in */
    int panel_columns;
    struct vl_names names;
};

static struct figure figure_of(const struct chart *chart, const struct traffic *traffic, int vl)
{
    if (chart->as_stall && vl == EVERY_VL)
        return (struct figure){100 * traffic->stall.value, traffic->stall.kind};
    if (chart->series == SERIES_WAIT)
        return vl == EVERY_VL ? traffic->wait : traffic->vl_wait[vl];
    return vl == EVERY_VL ? traffic->transmit : traffic->vl_transmit[vl];
}

static double peak_of(const struct chart *chart, int vl)
{
    double peak = 0;
    for (int x = 0; x < chart->count; x++)
        peak = fmax(peak, figure_of(chart, &chart->columns[x], vl).value);
    return peak;
}

/* The least round number that `peak` fits under. */
static double round_scale(double peak)
{
    static const double steps[] = {1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10};
    double decade = pow(10, floor(log10(fmax(peak, 1))));
    size_t i = 0;
    while (i + 1 < COUNT_OF(steps) && steps[i] * decade < peak)
        i++;
    return steps[i] * decade;
}

/* A full link tops its axis. Any other peak gets headroom, which sets the strips apart. */
static double scale_for(const struct chart *chart, double peak)
{
    double capacity = link_bits_per_second(chart->port->rate);
    bool by_link = chart->series == SERIES_TRANSMIT && capacity > 0 && peak < 1.1 * capacity;
    double scale = round_scale(1.1 * peak);
    if (chart->as_stall)
        return fmin(scale, 100);
    return by_link && (scale > capacity || peak == 0) ? capacity : scale;
}

/* They come newest first. A push keeps its column, and a mark that shares it steps aside. */
static void place_event(struct chart *chart, int x, const struct event *event)
{
    const struct event **column = &chart->events[x], *later = *column;
    if (!later || (event->kind == EVENT_PUSH && later->kind != EVENT_PUSH))
        *column = event;
    if (!later || (event->kind == EVENT_PUSH) == (later->kind == EVENT_PUSH))
        return;
    bool room_after = x + 1 < chart->count && !column[1];
    if (*column == event && room_after)
        column[1] = later;
    else if (x && !column[-1])
        column[-1] = *column == event ? later : event;
}

static void gather(struct chart *chart)
{
    const struct monitor *monitor = chart->session->monitor;
    const struct event *event = monitor_last_push(monitor, chart->port);
    struct tuning tuning = tuning_of(chart->port);
    chart->end = monitor_chart_end(monitor, chart->port, chart->step);
    chart->now = monitor_traffic(monitor, chart->port);
    chart->has_push = event && monitor_compare(monitor, event, chart->port, &chart->last_push);
    tuning_predict(&tuning, chart->port, traffic_busy_vls(&chart->now),
                   chart->session->options.low_turn, chart->predicted);

    double start = chart->end - chart->count * chart->step;
    chart->columns = xcalloc(chart->count, sizeof *chart->columns);
    chart->events = xcalloc(chart->count, sizeof *chart->events);
    for (int x = 0; x < chart->count; x++)
        chart->columns[x] = monitor_traffic_between(monitor, chart->port, start + x * chart->step,
                                                    start + (x + 1) * chart->step);
    for (size_t i = 0; (event = monitor_event(monitor, i)) && event->time >= start; i++) {
        int x = (int)fmin((event->time - start) / chart->step + 1e-3, chart->count - 1);
        place_event(chart, x, event);
    }
}

/* The lanes that have something to show in this span. */
static uint16_t active_lanes(const struct chart *chart)
{
    uint16_t lanes = 0;
    for (int x = 0; x < chart->count; x++) {
        const struct traffic *column = &chart->columns[x];
        lanes |= traffic_busy_vls(column);
        for (unsigned vl = 0; chart->series == SERIES_WAIT && vl < DATA_VLS; vl++)
            lanes |= figure_shows_waiting(column->vl_wait[vl]) << vl;
    }
    bool measured = figure_of(chart, &chart->now, 0).kind != FIGURE_UNSUPPORTED &&
                    figure_of(chart, &chart->now, 0).kind != FIGURE_PREDICTED;
    return measured ? lanes : 0;
}

static const char *event_symbol(const struct event *event)
{
    return event->kind == EVENT_PUSH  ? glyph("▼", "v")
           : event->kind == EVENT_RUN ? glyph("▶", ">")
                                      : glyph("◆", "*");
}

static bool is_elsewhere(const struct chart *chart, const struct event *event)
{
    return event->kind == EVENT_PUSH && event_missed_port(event, chart->port);
}

static enum role event_role(const struct chart *chart, const struct event *event)
{
    return is_elsewhere(chart, event)  ? ROLE_DIM
           : event->kind == EVENT_PUSH ? ROLE_EDITED
                                       : ROLE_HINT;
}

/* `row` counts up from the strip's floor. */
static void draw_cell(struct pen *pen, const struct chart *chart, int x, int vl, int row,
                      double scale)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct figure figure = figure_of(chart, &chart->columns[x], vl);
    enum role role = vl == EVERY_VL ? ROLE_DIM : role_of_vl(vl);
    double height = fmin(figure.value / scale, 1) * pen->area.height * LEVELS;
    /* Round rates often fall on a half level, where noise would make the edge flicker. */
    int level = figure_has_value(figure) ? (int)fmax(height + 0.58, 1) - row * LEVELS : 0;

    if (level > 0 && figure.value == 0)
        pen_repeat(pen, ROLE_BORDER, "_", 1);
    else if (level > 0)
        pen_repeat(pen, role,
                   glyph(blocks[clamp(level, 1, LEVELS) - 1], level > 5   ? "#"
                                                              : level > 2 ? "="
                                                                          : "."),
                   1);
    else if (figure.kind == FIGURE_FILLED)
        pen_repeat(pen, role, glyph("▒", "%"), 1);
    else if (chart->events[x])
        pen_repeat(pen, event_role(chart, chart->events[x]), glyph("┊", ":"), 1);
    else if (!row && (figure.kind == FIGURE_SATURATED || figure.kind == FIGURE_STALE))
        pen_repeat(pen, ROLE_WARNING, "?", 1);
    else
        pen->x++;
}

static void draw_axis(const struct chart *chart, double scale, struct rect area)
{
    for (struct pen pen = {area}; pen.y < area.height; pen_newline(&pen)) {
        bool middle = area.height >= 6 && pen.y == area.height / 2;
        bool floor = area.height >= 2 && pen.y == area.height - 1;
        double value = floor ? 0 : scale * (area.height - pen.y) / area.height / chart->unit;
        bool labelled = !pen.y || floor || (middle && area.height % 2 == 0);
        pen_right(&pen, ROLE_DIM, AXIS_COLUMNS - 1, "%s",
                  labelled ? label_printf(value < 1000 ? "%.3g" : "%.0f", value).text : "");
        pen_repeat(&pen, ROLE_BORDER, labelled ? glyph("┤", "+") : glyph("│", "|"), 1);
    }
}

static void draw_fact(struct pen *pen, enum role role, const char *name, const char *value)
{
    pen->x = 1;
    pen_print(pen, ROLE_DIM, "%s", name);
    pen_right(pen, role, pen->area.width - pen->x, "%s", value);
    pen_newline(pen);
}

/* A VL waits for its turn too, and the length of its ticks is not known. */
static void draw_vl_waiting(struct pen *pen, struct figure wait)
{
    if (figure_shows_waiting(wait) || wait.kind == FIGURE_SATURATED)
        draw_fact(pen, ROLE_WARNING, pen->area.width >= PANEL_COLUMNS ? "VL wait ticks" : "ticks",
                  figure_count_text(wait).text);
}

static void draw_headline(struct pen *pen, const struct chart *chart, int vl, double part)
{
    struct figure figure = figure_of(chart, &chart->now, vl);
    bool is_rate = chart->series == SERIES_TRANSMIT;
    pen->x = 1;
    pen_left(pen, vl == EVERY_VL ? ROLE_TITLE : role_of_vl(vl), 4 + chart->names.extra_columns,
             "%s", vl == EVERY_VL ? "all" : chart->names.name[vl].text);
    pen_right(pen, figure_has_value(figure) ? ROLE_TEXT : ROLE_WARNING, 11, "%s",
              is_rate           ? figure_text(figure).text
              : chart->as_stall ? traffic_stall_text(&chart->now).text
                                : figure_count_text(figure).text);
    if (chart->panel_columns >= PANEL_COLUMNS && is_rate)
        pen_right(pen, ROLE_TITLE, pen->area.width - pen->x, "%s", share_text(part).text);
    pen_newline(pen);
}

static void draw_lane_panel(const struct chart *chart, unsigned vl, struct rect area)
{
    struct pen pen = {area};
    double before = chart->has_push ? phase_share(&chart->last_push.before, vl) : NAN;
    draw_headline(&pen, chart, (int)vl, traffic_share(&chart->now, vl));
    if (chart->series == SERIES_WAIT)
        return;
    bool full = chart->now.load.value >= FULL_LOAD;
    if (!isnan(chart->predicted[vl]))
        draw_fact(&pen, ROLE_DIM, full ? "predicted" : "if full",
                  share_text(chart->predicted[vl]).text);
    if (!isnan(before))
        draw_fact(&pen, ROLE_DIM, "before", share_text(before).text);
    draw_vl_waiting(&pen, chart->now.vl_wait[vl]);
}

static void draw_total_panel(const struct chart *chart, struct rect area)
{
    struct pen pen = {area};
    draw_headline(&pen, chart, EVERY_VL, chart->now.load.value);
    if (chart->series == SERIES_WAIT)
        return;
    draw_fact(&pen, ROLE_DIM, "in", figure_text(chart->now.receive).text);
    enum figure_kind lanes = chart->now.vl_transmit[0].kind;
    if (lanes != FIGURE_PREDICTED && lanes != FIGURE_UNSUPPORTED)
        return;
    pen_newline(&pen);
    draw_fact(&pen, ROLE_DIM, lanes == FIGURE_PREDICTED ? "predicted split" : "split, if full", "");
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        if (!(port_lanes_in_use(chart->port) >> vl & 1))
            continue;
        pen.x = 1;
        pen_left(&pen, role_of_vl(vl), 4 + chart->names.extra_columns, "%s",
                 chart->names.name[vl].text);
        pen_right(&pen, ROLE_DIM, pen.area.width - pen.x, "%s%s",
                  isnan(chart->predicted[vl]) ? "" : "~", share_text(chart->predicted[vl]).text);
        pen_newline(&pen);
    }
}

static void draw_strip(const struct chart *chart, int vl, double scale, struct rect area)
{
    draw_axis(chart, scale, rect_take_left(&area, AXIS_COLUMNS));
    struct rect panel = rect_take_right(&area, chart->panel_columns);
    for (struct pen pen = {area}; pen.y < area.height; pen_newline(&pen))
        for (int x = 0; x < chart->count; x++)
            draw_cell(&pen, chart, x, vl, area.height - 1 - pen.y, scale);
    if (vl == EVERY_VL)
        draw_total_panel(chart, panel);
    else
        draw_lane_panel(chart, vl, panel);
}

/* The unit, and each event's name as far as the next one lets it run. */
static void draw_top_row(const struct chart *chart, struct rect area)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    const char *prefix = prefixes[lround(log10(chart->unit)) / 3];
    struct pen pen = {area};
    if (chart->as_stall)
        pen_print(&pen, ROLE_DIM, "%% stalled");
    else if (chart->series == SERIES_WAIT)
        pen_print(&pen, ROLE_DIM, "%sticks/s", prefix);
    else
        pen_right(&pen, ROLE_DIM, AXIS_COLUMNS - 1, "%sb/s", prefix);

    int limit = area.width, unit_end = pen.x;
    for (int x = chart->count - 1; x >= 0 && AXIS_COLUMNS + x >= unit_end; x--) {
        const struct event *event = chart->events[x];
        if (!event)
            continue;
        int left = AXIS_COLUMNS + x;
        pen =
            (struct pen){{area.x + left, area.y, clamp(limit - left, 1, area.width), area.height}};
        pen_repeat(&pen, event_role(chart, event), event_symbol(event), 1);
        pen_print(&pen, event_role(chart, event), "%s%s",
                  is_elsewhere(chart, event) ? "elsewhere, " : "", event->text);
        limit = left - 1;
    }
}

static struct label age_text(double seconds)
{
    bool minutes = seconds >= 60 && fmod(seconds, 60) == 0;
    return label_printf(minutes ? "-%gmin" : "-%gs", minutes ? seconds / 60 : seconds);
}

static void draw_time_axis(const struct chart *chart, struct rect area)
{
    static const double spans[] = {5, 10, 30, 60, 120, 300, 600};
    size_t span = 0;
    while (span + 1 < COUNT_OF(spans) && spans[span] / chart->step < TICK_COLUMNS)
        span++;

    struct pen pen = pen_at(area, AXIS_COLUMNS - 1, 0);
    pen_repeat(&pen, ROLE_BORDER, glyph("└", "+"), 1);
    pen_repeat(&pen, ROLE_BORDER, glyph("─", "-"), chart->count - 1);
    pen_repeat(&pen, ROLE_BORDER, glyph("┴", "+"), 1);
    pen_print(&pen, ROLE_DIM, " now");
    for (int tick = 1; tick * spans[span] / chart->step < chart->count - 1; tick++) {
        pen.x = AXIS_COLUMNS + chart->count - 1 - (int)lround(tick * spans[span] / chart->step);
        pen_repeat(&pen, ROLE_BORDER, glyph("┴", "+"), 1);
        pen_print(&pen, ROLE_DIM, " %s ", age_text(tick * spans[span]).text);
    }
}

/* Names the lanes that get no strip, beside the time axis. */
static void draw_other_lanes(const struct chart *chart, uint16_t active, uint16_t hidden,
                             struct rect area)
{
    uint16_t idle = active ? port_lanes_in_use(chart->port) & ~active : 0;
    struct pen pen = {rect_take_right(&area, chart->panel_columns - (int)strlen(" now "))};
    if (hidden || idle)
        pen_right(&pen, ROLE_DIM, pen.area.width, hidden ? "+VL%s" : "VL%s idle",
                  text_bit_ranges(hidden ? hidden : idle).text);
}

bool traffic_is_stuck(const struct traffic *traffic)
{
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (traffic->vl_transmit[vl].kind == FIGURE_SATURATED)
            return true;
    return false;
}

/* Whether the port has stalled in this span, always for a known share of the time. */
static bool has_known_stall(const struct chart *chart)
{
    bool stalled = false;
    for (const struct traffic *column = chart->columns; column < chart->columns + chart->count;
         column++) {
        if (figure_has_value(column->wait) && !figure_has_value(column->stall))
            return false;
        stalled |= waiting_matters(column);
    }
    return stalled;
}

/* Its row stays while the span has a stall in it, so that bursts do not make the chart jump. */
static void draw_stall_row(const struct chart *chart, struct rect *area)
{
    struct label text = waiting_summary(chart->session->monitor, chart->port, area->width - 1);
    bool waited = *text.text;
    for (int x = 0; x < chart->count; x++)
        waited |= waiting_matters(&chart->columns[x]);
    struct pen pen = pen_at(rect_take_top(area, waited), 1, 0);
    pen_print(&pen, *text.text ? ROLE_WARNING : ROLE_DIM, "%s",
              *text.text ? text.text : waiting_text(&chart->now).text);
    const char *hint = "  H: the hosts behind it";
    if (pen.x + text_columns(hint) <= pen.area.width)
        pen_print(&pen, ROLE_KEY, "%s", hint);
}

static void draw_strips(struct chart *chart, struct rect area)
{
    struct rect top = rect_take_top(&area, 1), bottom = rect_take_bottom(&area, 1);
    chart->as_stall = chart->series == SERIES_WAIT && has_known_stall(chart);
    uint16_t active = chart->as_stall ? 0 : active_lanes(chart), left = active;
    int strips = __builtin_popcount(active);
    double peak = 0;
    for (int vl = 0; vl < DATA_VLS; vl++)
        peak = active >> vl & 1 ? fmax(peak, peak_of(chart, vl)) : peak;
    double scale = scale_for(chart, peak), total_scale = scale_for(chart, peak_of(chart, EVERY_VL));
    /* A port's wait and its lanes' may be counted in different ticks. */
    bool may_add_total =
        chart->series == SERIES_TRANSMIT && (strips > 1 || traffic_is_stuck(&chart->now));
    bool with_total = !strips || (may_add_total && area.height >= ROWS_FOR_TOTAL * (strips + 1));
    chart->unit = pow(1000, fmin(floor(log10(strips ? scale : total_scale) / 3), 3));

    int rows = strips ? clamp((area.height - with_total * TOTAL_ROWS) / strips, 1, area.height) : 0;
    /* Strips on one scale must be equally high, so the total has whatever rows are over. */
    struct rect rest = rect_take_top(&area, area.height - strips * rows);
    if (with_total || may_add_total)
        draw_strip(chart, EVERY_VL, total_scale, rest);
    for (int vl = 0; vl < DATA_VLS && area.height; vl++) {
        if (active >> vl & 1)
            draw_strip(chart, vl, scale, rect_take_top(&area, rows));
        left &= ~(1 << vl);
    }
    draw_top_row(chart, top);
    draw_time_axis(chart, bottom);
    draw_other_lanes(chart, active, left, bottom);
}

void chart_draw(struct session *session, const struct port *port, enum series series, double step,
                struct rect area)
{
    struct chart chart = {session, port, series, step};
    bool wide = area.width >= 60;
    chart.names =
        vl_names_of(session, port, STAGE_LIVE, wide ? port_lanes_in_use(port) : 0, area.width);
    chart.panel_columns = wide ? PANEL_COLUMNS + chart.names.extra_columns : NARROW_PANEL_COLUMNS;
    chart.count = area.width - AXIS_COLUMNS - chart.panel_columns;
    if (chart.count < 2 || area.height < 3)
        return;
    gather(&chart);
    draw_stall_row(&chart, &area);
    draw_strips(&chart, area);
    free(chart.columns);
    free(chart.events);
}
