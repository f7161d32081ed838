/* The Port view's shares: predicted live, predicted for the draft, and measured. */
#include "port.h"
#include "ui/commands/rate_limits.h"
#include "vls.h"
#include "waiting.h"

enum {
    HEAD_ROWS = 2,
    LANE_WIDTH = 5,
    SHARE_WIDTH = 8,
    MEASURED_FROM = 24
};

int port_share_rows(const struct session *session, const struct port *port)
{
    struct traffic traffic = monitor_traffic(session->monitor, port);
    return HEAD_ROWS + clamp(__builtin_popcount(lanes_worth_showing(port, &traffic)), 1, DATA_VLS);
}

/* Only on a full link do the counters tell which lanes compete. */
static uint16_t busy_lanes(const struct port_state *view, const struct session *session,
                           enum stage stage)
{
    struct traffic traffic = monitor_traffic(session->monitor, view->port);
    uint16_t mapped = port_mapped_vls(view->port, stage), used = lanes_in_use(&traffic);
    uint16_t gained = mapped & ~port_mapped_vls(view->port, STAGE_LIVE);
    if (!mapped && !port_has_table(view->port, TABLE_SL2VL))
        return 1;
    bool observed = !view->all_busy && traffic.load.value >= FULL_LOAD && used & mapped;
    return observed ? (used & mapped) | gained : mapped;
}

/* NULL while the tables are unread. */
static const struct forecast *forecast(struct port_state *view, const struct session *session,
                                       enum stage stage)
{
    struct forecast *kept = &view->forecasts[stage];
    struct arbitration tables = {0};
    uint16_t busy = busy_lanes(view, session, stage), mtu = view->port->mtu;
    if (!busy || !mtu || !port_arbitration(view->port, stage, &tables))
        return NULL;
    if (busy != kept->busy || mtu != kept->mtu ||
        memcmp(&tables, &kept->tables, sizeof tables) != 0)
        *kept = (struct forecast){tables, busy, mtu,
                                  arbiter_predict(&tables, busy, mtu, session->options.low_turn)};
    return kept;
}

char *port_cap_text(struct port_state *view, const struct session *session)
{
    const struct forecast *draft = forecast(view, session, STAGE_DRAFT);
    json_t *caps = json_array();
    if (draft)
        rate_limits_on_ports(session->config, &(struct port_list){&view->port, 1, 1},
                             (struct capped_link){draft->prediction.share,
                                                  link_bits_per_second(view->port->rate),
                                                  UINT16_MAX},
                             caps);
    return rate_limits_first(caps, "predict");
}

static struct label share_text(const struct port *port, enum stage stage,
                               const struct forecast *forecast, unsigned vl, enum role *role)
{
    *role = ROLE_DIM;
    if (!forecast)
        return label_printf("?");
    uint16_t lane = 1U << vl;
    uint16_t weighted =
        vlarb_weighted_vls(&forecast->tables.low) | vlarb_weighted_vls(&forecast->tables.high);
    if (!((port_mapped_vls(port, stage) | forecast->busy) & lane))
        return label_printf("no SL");
    if (weighted & lane && !(forecast->busy & lane))
        return label_printf("idle");
    double share = forecast->prediction.share[vl];
    *role = share > 0 ? ROLE_TEXT : ROLE_ERROR;
    return share > 0 ? label_printf("%.1f%%", share * 100)
                     : label_printf(weighted & lane ? "starved" : "blocked");
}

/* The lanes that fit: the one under the cursor, then the busy ones, then the lowest. */
static uint16_t lanes_in_sight(const struct port_state *view, uint16_t lanes, uint16_t busy,
                               int rows)
{
    struct edit edit;
    struct error error;
    unsigned wanted = 0;
    if (port_edit_at_cursor(view, &edit, &error) && edit.kind != TABLE_LIMIT)
        wanted = edit.kind == TABLE_SL2VL ? edit.value.row.vl[view->cursor.sl]
                                          : edit.value.vlarb.entry[view->cursor.entry].vl;
    while (lanes && __builtin_popcount(lanes) > rows) {
        unsigned others = lanes & ~(1U << wanted);
        unsigned spare = others & ~busy ? others & ~busy : others ? others : lanes;
        lanes &= ~(1U << (31 - __builtin_clz(spare)));
    }
    return lanes;
}

/* At the right end of the heading's rule. */
static void draw_waiting(const struct session *session, const struct port *port, struct rect area,
                         int title_columns)
{
    rect_take_left(&area, title_columns + (int)strlen("-  -"));
    struct label text = waiting_summary(session->monitor, port, area.width - 2);
    struct pen pen =
        pen_at(area, clamp(area.width - text_columns(text.text) - 2, 0, area.width), 0);
    if (*text.text)
        pen_print(&pen, ROLE_WARNING, " %s ", text.text);
}

void port_draw_shares(struct port_state *view, const struct session *session, struct rect area)
{
    const struct port *port = view->port;
    struct traffic traffic = monitor_traffic(session->monitor, port);
    const struct forecast *live = forecast(view, session, STAGE_LIVE);
    const struct forecast *draft = forecast(view, session, STAGE_DRAFT);
    uint16_t all = lanes_worth_showing(port, &traffic) | (draft ? draft->busy : 0);
    uint16_t lanes = lanes_in_sight(view, all, lanes_in_use(&traffic), area.height - HEAD_ROWS);
    struct label title = {"Shares"};
    if (draft)
        title = label_printf("Shares, predicted with VL%s busy", text_bit_ranges(draft->busy).text);
    if (lanes != all)
        title =
            label_printf("%s (VL%s out of sight)", title.text, text_bit_ranges(all ^ lanes).text);
    struct pen pen = pen_at(area, 0, 0);
    pen_heading(&pen, "%s", title.text);
    draw_waiting(session, port, area, text_columns(title.text));
    if (port->state <= LINK_DOWN) {
        pen_print(&pen, ROLE_DIM, " The link is down, so nothing is sent.");
        return;
    }
    struct vl_names names = vl_names_of(session, port, STAGE_DRAFT, lanes, area.width);
    pen_left(&pen, ROLE_HEADING, MEASURED_FROM + names.extra_columns, " VL%*s      live   draft",
             names.extra_columns, "");
    pen_print(&pen, ROLE_HEADING, "%s", lanes_caption(session, &traffic).text);
    if (figure_has_value(traffic.load) && traffic.load.value < FULL_LOAD)
        pen_print(&pen, ROLE_HINT, ", so weights do not act");
    for (; lanes; lanes &= lanes - 1) {
        unsigned vl = __builtin_ctz(lanes);
        enum role live_role, draft_role;
        struct label before = share_text(port, STAGE_LIVE, live, vl, &live_role);
        struct label after = share_text(port, STAGE_DRAFT, draft, vl, &draft_role);
        bool changed = strcmp(before.text, after.text) != 0;
        pen_newline(&pen);
        pen_left(&pen, role_of_vl(vl), LANE_WIDTH + names.extra_columns, " %s",
                 names.name[vl].text);
        pen_right(&pen, live_role, SHARE_WIDTH, "%s", before.text);
        pen_right(&pen,
                  !changed                   ? ROLE_DIM
                  : draft_role == ROLE_ERROR ? ROLE_ERROR
                                             : ROLE_EDITED,
                  SHARE_WIDTH + 1, "%s%s", after.text, changed ? "*" : " ");
        pen.x = MEASURED_FROM + names.extra_columns;
        lane_draw(&pen, session, port, &traffic, vl);
    }
}
