#include "ui/views/lanes.h"

#include <math.h>

enum {
    MOST_COLUMNS = 240,
    RATE_WIDTH = 12,
    WAITS_WIDTH = 6,
    AXIS_WIDTH = 5,
    TALLEST_CHART = 10
};

static const double HISTORY_STEP = 0.5;

uint16_t lanes_in_use(const struct traffic *traffic)
{
    uint16_t lanes = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        struct figure rate = traffic->vl_transmit[vl];
        if (rate.kind != FIGURE_PREDICTED &&
            (rate.value > 0 || figure_shows_waiting(traffic->vl_wait[vl])))
            lanes |= 1U << vl;
    }
    return lanes;
}

uint16_t lanes_worth_showing(const struct port *port, const struct traffic *traffic)
{
    uint16_t lanes = lanes_in_use(traffic);
    for (enum stage stage = STAGE_LIVE; stage <= STAGE_DRAFT; stage++) {
        struct arbitration tables;
        lanes |= port_mapped_vls(port, stage);
        if (port_arbitration(port, stage, &tables))
            lanes |= vlarb_weighted_vls(&tables.low) | vlarb_weighted_vls(&tables.high);
    }
    return lanes;
}

struct label lanes_caption(const struct session *session, const struct traffic *traffic)
{
    enum figure_kind kind = traffic->vl_transmit[0].kind;
    if (!figure_has_value(traffic->load))
        return label_printf("counters: %s", figure_kind_name(traffic->load.kind));
    const char *source = kind == FIGURE_PREDICTED  ? "~ split predicted"
                         : kind == FIGURE_FOLDED   ? "measured by SL"
                         : kind == FIGURE_MEASURED ? "measured"
                                                   : "only the total";
    if (session->sim && kind >= FIGURE_MEASURED && kind != FIGURE_PREDICTED)
        source = "simulated";
    return label_printf("%s, link %.0f%% full", source, fmin(traffic->load.value, 1) * 100);
}

void lane_draw(struct pen *pen, const struct session *session, const struct port *port,
               const struct traffic *traffic, unsigned vl)
{
    struct figure rate = traffic->vl_transmit[vl];
    double capacity = link_bits_per_second(port->rate);
    int room = pen->area.width - pen->x - RATE_WIDTH - WAITS_WIDTH - 1;
    int history = room < 16 ? 0 : clamp(room / 2, 0, MOST_COLUMNS);
    if (figure_has_value(rate) && capacity > 0)
        pen_bar(pen, rate.kind == FIGURE_PREDICTED ? ROLE_DIM : role_of_vl(vl), room - history,
                rate.value / capacity);
    else
        pen_repeat(pen, ROLE_TEXT, " ", room - history);
    pen_right(pen, rate.value > 0 ? ROLE_TEXT : ROLE_DIM, RATE_WIDTH, "%s", figure_text(rate).text);
    if (history) {
        float values[MOST_COLUMNS];
        monitor_history(session->monitor, port, SERIES_TRANSMIT, (int)vl, HISTORY_STEP, values,
                        history);
        pen_print(pen, ROLE_TEXT, " ");
        pen_sparkline(pen, rate.value > 0 ? role_of_vl(vl) : ROLE_BORDER, values, history,
                      capacity);
    }
    if (figure_shows_waiting(traffic->vl_wait[vl]))
        pen_print(pen, ROLE_WARNING, " waits");
}

void lanes_draw_list(const struct session *session, const struct port *port, struct rect area)
{
    struct traffic traffic = monitor_traffic(session->monitor, port);
    uint16_t lanes = lanes_worth_showing(port, &traffic);
    struct pen pen = pen_at(area, 1, 0);
    pen_print(&pen, ROLE_DIM, "%s", lanes_caption(session, &traffic).text);
    pen_newline(&pen);
    if (__builtin_popcount(lanes) >= area.height && lanes_in_use(&traffic))
        lanes = lanes_in_use(&traffic);
    for (; lanes; lanes &= lanes - 1) {
        unsigned vl = __builtin_ctz(lanes);
        if (pen.y == area.height - 1 && lanes != 1U << vl) {
            pen_print(&pen, ROLE_DIM, " and VL%s", text_bit_ranges(lanes).text);
            return;
        }
        pen_left(&pen, role_of_vl(vl), 6, " VL%u", vl);
        lane_draw(&pen, session, port, &traffic, vl);
        pen_newline(&pen);
    }
}

static void draw_plot(struct rect area, enum role role, const float *values, double capacity)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    for (struct pen pen = pen_at(area, 0, 0); pen.y < area.height; pen_newline(&pen)) {
        int beneath = (area.height - 1 - pen.y) * 8;
        for (int x = 0; x < area.width; x++) {
            bool known = !isnan(values[x]) && capacity > 0;
            int height = known ? (int)lround(fmin(values[x] / capacity, 1) * area.height * 8) : 0;
            int part = clamp(height - beneath, 0, 8);
            if (known && !height && !beneath)
                pen_repeat(&pen, ROLE_BORDER, "_", 1);
            else
                pen_repeat(&pen, role, glyph(blocks[part], part >= 4 ? "#" : part ? "." : " "), 1);
        }
    }
}

static void draw_chart(const struct session *session, const struct port *port, int vl,
                       struct figure rate, struct rect area)
{
    enum role role = vl == EVERY_VL ? ROLE_GOOD : role_of_vl(vl);
    double capacity = link_bits_per_second(port->rate);
    struct pen pen = pen_at(rect_take_top(&area, 1), AXIS_WIDTH, 0);
    pen_print(&pen, role, "%s", vl == EVERY_VL ? "all lanes" : label_printf("VL%d", vl).text);
    pen_print(&pen, ROLE_TEXT, "  %s", figure_text(rate).text);
    struct rect axis = rect_take_left(&area, AXIS_WIDTH);
    for (pen = pen_at(axis, 0, 0); pen.y < axis.height; pen_newline(&pen)) {
        bool top = !pen.y, bottom = pen.y == axis.height - 1;
        pen_right(&pen, ROLE_DIM, AXIS_WIDTH - 1, "%s",
                  top      ? label_printf("%.0f", capacity / 1e9).text
                  : bottom ? "0"
                           : "");
        pen_print(&pen, ROLE_BORDER, "%s", glyph(top || bottom ? "┤" : "│", "|"));
    }
    float values[MOST_COLUMNS];
    monitor_history(session->monitor, port, SERIES_TRANSMIT, vl, HISTORY_STEP, values, area.width);
    draw_plot(area, role, values, capacity);
}

void lanes_draw_charts(const struct session *session, const struct port *port, struct rect area)
{
    struct traffic traffic = monitor_traffic(session->monitor, port);
    uint16_t lanes = lanes_in_use(&traffic);
    area.width = clamp(area.width, 0, AXIS_WIDTH + MOST_COLUMNS);
    struct pen pen = pen_at(rect_take_top(&area, 1), 0, 0);
    pen_heading(&pen, "Gb/s sent in the last %s",
                text_duration((area.width - AXIS_WIDTH - 1) * HISTORY_STEP).text);
    area.width--;
    const char *source = monitor_source_text(session->monitor, port);
    pen = pen_at(rect_take_bottom(&area, text_wrapped_lines(source, area.width - 1)), 1, 0);
    pen_wrap(&pen, ROLE_DIM, "%s", source);
    int charts = __builtin_popcount(lanes);
    if (!charts || area.height < 2 * charts) {
        draw_chart(session, port, EVERY_VL, traffic.transmit,
                   rect_take_top(&area, TALLEST_CHART + 1));
        return;
    }
    int rows = clamp(area.height / charts, 2, TALLEST_CHART + 2);
    for (; lanes; lanes &= lanes - 1) {
        int vl = __builtin_ctz(lanes);
        struct rect chart = rect_take_top(&area, rows);
        chart.height -= rows > 5;
        draw_chart(session, port, vl, traffic.vl_transmit[vl], chart);
    }
}
