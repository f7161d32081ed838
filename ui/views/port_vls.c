#include "vls.h"

#include "qos/classes.h"
#include "sm/monitor/replay.h"
#include "ui/comparison.h"
#include "waiting.h"

#include <math.h>

enum {
    MOST_COLUMNS = 240,
    RATE_WIDTH = 12,
    WAITS_WIDTH = 7,
    COLUMNS_FOR_A_LETTER = 8, /* of the area, for each that a class may take */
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

struct vl_names vl_names_of(const struct session *session, const struct port *port,
                            enum stage stage, uint16_t vls, int width)
{
    struct vl_names names = {0};
    struct classes classes;
    classes_list(stage == STAGE_DRAFT ? session->config : workspace_applied(session->workspace),
                 &classes);
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        struct label on =
            vls >> vl & 1 ? classes_on_vl(&classes, port, stage, vl) : (struct label){""};
        names.name[vl] = label_printf("VL%u%s%s", vl, *on.text ? " " : "", on.text);
        int extra = *on.text ? text_columns(names.name[vl].text) - (int)strlen("VL1") : 0;
        names.extra_columns = clamp(extra, names.extra_columns, width / COLUMNS_FOR_A_LETTER);
    }
    vec_free(&classes);
    return names;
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
    struct replay_position replay = {0};
    monitor_replay_position(session->monitor, &replay);
    if ((session->sim || replay.simulated) && (kind == FIGURE_MEASURED || kind == FIGURE_FOLDED))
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
    double share = traffic_share(traffic, vl);
    pen_right(pen, rate.value > 0 ? ROLE_TEXT : ROLE_DIM, RATE_WIDTH, "%s",
              rate.kind == FIGURE_PREDICTED && !isnan(share)
                  ? label_printf("~%s", share_text(share).text).text
                  : figure_text(rate).text);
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
    struct label waiting = waiting_summary(session->monitor, port, area.width - 1);
    if (*waiting.text) {
        pen_print(&pen, ROLE_WARNING, " %s", waiting.text);
        pen_newline(&pen);
    }
    if (__builtin_popcount(lanes) > area.height - pen.y && lanes_in_use(&traffic))
        lanes = lanes_in_use(&traffic);
    /* With no columns of shares, names get twice the room that the Port view gives them. */
    struct vl_names names = vl_names_of(session, port, STAGE_LIVE, lanes, 2 * area.width);
    for (; lanes; lanes &= lanes - 1) {
        unsigned vl = __builtin_ctz(lanes);
        if (pen.y == area.height - 1 && lanes != 1U << vl) {
            pen_print(&pen, ROLE_DIM, " and VL%s", text_bit_ranges(lanes).text);
            return;
        }
        pen_left(&pen, role_of_vl(vl), 5 + names.extra_columns, " %s", names.name[vl].text);
        pen_print(&pen, ROLE_TEXT, " ");
        lane_draw(&pen, session, port, &traffic, vl);
        pen_newline(&pen);
    }
}
