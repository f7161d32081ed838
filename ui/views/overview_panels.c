/* The Overview's panels: congestion, throughput, health and events. */
#include "overview.h"
#include "sm/master.h"
#include "sm/monitor/events.h"
#include "sm/monitor/replay.h"
#include "sm/push.h"
#include "vls.h"

#include <math.h>

enum {
    MARGIN = 3, /* the selection's arrow and a severity's mark */
    RATE_COLUMNS = 12,
    PERCENT_COLUMNS = 5,
    AGE_COLUMNS = 8,
};

static void begin_row(struct pen *pen, bool selected, enum severity severity)
{
    pen->selected = selected;
    pen_print(pen, ROLE_KEY, "%s", selected ? ">" : " ");
    pen_print(pen, role_of_severity(severity), "%s ", glyph_of_severity(severity));
}

static void end_row(struct pen *pen)
{
    pen_newline(pen);
    pen->selected = false;
}

static void begin_place(struct overview *view, struct pen *pen, struct place place,
                        enum severity severity)
{
    begin_row(pen, overview_place(view, pen, pen->area.width, place), severity);
}

static void draw_place(struct overview *view, struct pen *pen, struct place place,
                       enum severity severity, struct label text)
{
    begin_place(view, pen, place, severity);
    pen_print(pen, role_of_severity(severity), "%s", text.text);
    end_row(pen);
}

static struct label age_text(double seconds)
{
    if (seconds < 120)
        return label_printf("%.0fs ago", floor(fmax(seconds, 0) + 1e-3));
    if (seconds < 7200)
        return label_printf("%.0fm ago", floor(seconds / 60));
    return seconds < 172800 ? label_printf("%.0fh ago", floor(seconds / 3600))
                            : label_printf("%.0fd ago", floor(seconds / 86400));
}

static int advice_rows(const struct congestion_tree *tree, int width)
{
    return text_wrapped_lines(tree->advice, width - MARGIN);
}

int congestion_panel_rows(const struct session *session, int width, bool with_advice)
{
    const struct congestion *congestion = monitor_congestion(session->monitor);
    int rows = (int)congestion->trees.count + !!congestion->unexplained.count;
    for (size_t i = 0; with_advice && i < congestion->trees.count; i++)
        rows += advice_rows(&congestion->trees.at[i], width);
    if (with_advice && *congestion->caveat)
        rows += text_wrapped_lines(congestion->caveat, width - MARGIN);
    return 1 + (rows ? rows : 1);
}

static void draw_tree(struct overview *view, struct pen *pen, const struct congestion_tree *tree)
{
    struct label harm = label_printf("%zu held back", tree->senders.count);
    if (tree->victims.count)
        harm = label_printf("%s, %s?", harm.text, text_count(tree->victims.count, "victim").text);
    struct label whole =
        label_printf("%s, %s of link time lost", harm.text, text_rate(tree->lost).text);
    int room = pen->area.width - MARGIN - 2;
    if (tree->lost > 0 && text_columns(tree->headline.text) + text_columns(whole.text) <= room)
        harm = whole;
    begin_place(view, pen, (struct place){PLACE_TREE, tree->root->index, tree->root},
                SEVERITY_WARNING);
    pen_left(pen, ROLE_WARNING, room - text_columns(harm.text), "%s", tree->headline.text);
    pen_print(pen, ROLE_TEXT, " %s", harm.text);
    end_row(pen);
}

static void draw_aside(struct pen *pen, const char *text)
{
    pen->x = MARGIN;
    pen_wrap(pen, ROLE_DIM, "%s", text);
}

void congestion_panel_draw(struct overview *view, const struct session *session, struct rect area)
{
    const struct congestion *congestion = monitor_congestion(session->monitor);
    const struct port_list *unexplained = &congestion->unexplained;
    int count = (int)congestion->trees.count, shown = clamp(count, 0, area.height - 1);
    int spare = area.height - 1 - shown - !!unexplained->count;
    struct pen pen = {area};
    if (shown < count)
        pen_heading(&pen, "Congestion: the worst %d of %d trees", shown, count);
    else
        pen_heading(&pen, "Congestion%s",
                    !count                               ? ""
                    : view->selection.kind == PLACE_TREE ? ": Enter opens a tree"
                                                         : ": Esc selects the worst tree");
    for (int i = 0; i < shown; i++) {
        const struct congestion_tree *tree = &congestion->trees.at[i];
        draw_tree(view, &pen, tree);
        spare -= advice_rows(tree, area.width);
        if (spare >= 0)
            draw_aside(&pen, tree->advice);
    }
    if (unexplained->count) {
        draw_place(view, &pen, (struct place){PLACE_UNEXPLAINED, 0, unexplained->at[0]},
                   SEVERITY_HINT,
                   label_printf("%s waiting for no root that was found, such as %s",
                                text_count(unexplained->count, "port").text,
                                port_name(unexplained->at[0]).text));
    } else if (!count) {
        pen.x = MARGIN;
        pen_wrap(&pen, congestion->has_verdict ? ROLE_GOOD : ROLE_DIM, "%s",
                 congestion->summary.text);
    }
    draw_aside(&pen, congestion->caveat);
}

static uint16_t busy_vls(const struct throughput *throughput)
{
    uint16_t vls = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        vls |= (throughput->vl[vl] > 0) << vl;
    return vls;
}

int throughput_panel_rows(const struct throughput *throughput)
{
    return 2 + __builtin_popcount(busy_vls(throughput)) + (throughput->unknown_vl > 0);
}

static struct label total_text(double bits_per_second)
{
    return bits_per_second < 1e12 ? text_rate(bits_per_second)
                                  : label_printf("%.2f Tb/s", bits_per_second / 1e12);
}

static void draw_share(struct pen *pen, enum role role, int name_columns, const char *name,
                       double rate, double total)
{
    pen->x = 1;
    pen_left(pen, role, name_columns, "%s", name);
    int bar = pen->area.width - pen->x - RATE_COLUMNS - PERCENT_COLUMNS - 1;
    pen_bar(pen, role, clamp(bar, 0, INT16_MAX), rate / total);
    pen_right(pen, ROLE_TEXT, RATE_COLUMNS, "%s", total_text(rate).text);
    if (bar >= 0)
        pen_right(pen, ROLE_DIM, PERCENT_COLUMNS, "%.0f%%", 100 * rate / total);
    pen_newline(pen);
}

/* The VLs that get no row of their own share the last. */
static void draw_shares(struct pen *pen, const struct throughput *sum,
                        const struct session *session)
{
    uint16_t vls = busy_vls(sum);
    struct vl_names names = {0};
    if (vls)
        names = vl_names_of(session, sum->typical, STAGE_LIVE, sum->maps_differ ? 0 : vls,
                            2 * pen->area.width);
    int columns = clamp(4 + names.extra_columns, (int)strlen("VL unknown "), INT16_MAX);
    int last = pen->area.height - 1 - (sum->unknown_vl > 0);
    for (; vls && (pen->y < last || !(vls & (vls - 1))); vls &= vls - 1) {
        unsigned vl = __builtin_ctz(vls);
        draw_share(pen, role_of_vl(vl), columns, names.name[vl].text, sum->vl[vl], sum->total);
    }
    double rest = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        rest += vls >> vl & 1 ? sum->vl[vl] : 0;
    if (vls)
        draw_share(pen, ROLE_TEXT, columns, label_printf("VL%s", text_bit_ranges(vls).text).text,
                   rest, sum->total);
    if (sum->unknown_vl > 0)
        draw_share(pen, ROLE_DIM, columns, "VL unknown", sum->unknown_vl, sum->total);
}

void throughput_panel_draw(const struct throughput *throughput, const struct session *session,
                           struct rect area)
{
    struct replay_position replay = {0};
    monitor_replay_position(session->monitor, &replay);
    const char *source = session->sim || replay.simulated ? "simulated" : "measured";
    size_t measured = throughput->ports - throughput->unmeasured;
    struct pen note = pen_at(rect_take_bottom(&area, 1), 1, 0), pen = {area};
    pen_heading(&pen, "Hosts receive %s%s", measured && throughput->unmeasured ? "over " : "",
                measured ? total_text(throughput->total).text : "(unknown)");
    draw_shares(&pen, throughput, session);
    if (pen.y < area.height)
        note.area.y = area.y + pen.y;
    if (throughput->unmeasured)
        pen_print(&note, ROLE_DIM, "%s on %zu of %s", source, measured,
                  text_count(throughput->ports, "host link").text);
    else if (measured)
        pen_print(&note, ROLE_DIM, "%s on %s", source, text_count(measured, "host link").text);
}

static void draw_link_fault(struct pen *pen, bool selected, const struct session *session,
                            const struct link_fault *fault)
{
    bool lost = fault->kind == LINK_LOST;
    struct link_rate rate = fault->port->rate, usual = fault->usual;
    struct label what =
        lost ? label_printf("lost %s", age_text(session_now(session) - fault->since).text)
        : rate.speed == usual.speed
            ? label_printf("%ux, not %ux", rate.lanes, usual.lanes)
            : label_printf("%ux %s, not %s", rate.lanes, link_speed_name(rate.speed),
                           link_speed_name(usual.speed));
    int room = pen->area.width - MARGIN - text_columns(what.text) - (int)strlen(" -  ");
    struct label far = port_fitted(fault->peer, room / 2);
    begin_row(pen, selected, lost ? SEVERITY_ERROR : SEVERITY_WARNING);
    pen_print(pen, ROLE_TEXT, "%s - %s ",
              port_fitted(fault->port, room - text_columns(far.text)).text, far.text);
    pen_print(pen, lost ? ROLE_ERROR : ROLE_WARNING, "%s", what.text);
    end_row(pen);
}

static struct label faults_text(const struct link_faults *faults)
{
    return label_printf("%s lost, %zu degraded", text_count(faults->lost, "link").text,
                        faults->degraded);
}

static void draw_master(struct overview *view, struct pen *pen, const struct session *session)
{
    struct master_health master = health_master(session);
    enum severity severity = SEVERITY_NOTE;
    struct label text = health_master_text(master);
    if (master.presence == MASTER_OURS)
        text = label_printf("ibqos is the %s", master_status(session->master, &severity).text);
    draw_place(view, pen, (struct place){PLACE_MASTER, 0, master.port},
               health_master_is_lost(master) ? SEVERITY_ERROR : severity, text);
}

static void draw_drift(struct overview *view, struct pen *pen, const struct session *session)
{
    struct push_summary summary = pusher_summary(session->pusher);
    size_t count = summary.drifted + summary.off_files;
    draw_place(view, pen, (struct place){PLACE_DRIFT}, count ? SEVERITY_WARNING : SEVERITY_NOTE,
               count ? label_printf("drift on %s", text_count(count, "port").text)
               : session->options.replay ? label_printf("drift unknown")
                                         : label_printf("no drift seen"));
}

int health_panel_rows(struct session *session)
{
    return 3 + clamp((int)health_links(session)->links.count, 1, INT16_MAX);
}

void health_panel_draw(struct overview *view, struct session *session, struct rect area)
{
    const struct link_faults *faults = health_links(session);
    struct pen pen = {area};
    pen_heading(&pen, "Health");
    draw_master(view, &pen, session);
    draw_drift(view, &pen, session);
    int count = (int)faults->links.count, room = area.height - pen.y;
    for (int i = 0; i < (count <= room ? count : room - 1); i++) {
        const struct link_fault *fault = &faults->links.at[i];
        struct place place = {PLACE_LINK, fault->port->index, fault->port};
        draw_link_fault(&pen, overview_place(view, &pen, area.width, place), session, fault);
    }
    if (count > room) {
        draw_place(view, &pen, (struct place){PLACE_ALL_LINKS},
                   faults->lost ? SEVERITY_ERROR : SEVERITY_WARNING,
                   label_printf("in all, %s", faults_text(faults).text));
    } else if (!count) {
        pen.x = MARGIN;
        pen_print(&pen, ROLE_TEXT, "no link lost or degraded");
    }
}

void links_page_draw(struct list *list, struct session *session, struct rect area)
{
    const struct link_faults *faults = health_links(session);
    struct pen pen = {rect_take_top(&area, 1)};
    pen_heading(&pen, "%s: Esc goes back", faults_text(faults).text);
    list_layout(list, (int)faults->links.count, area);
    pen = (struct pen){area};
    for (int i = list->top; i < list->count && pen.y < area.height; i++)
        draw_link_fault(&pen, i == list->selected, session, &faults->links.at[i]);
}

static void draw_event(struct overview *view, struct pen *pen, struct port *port, double age,
                       enum severity severity, const char *text)
{
    begin_place(view, pen, (struct place){PLACE_EVENT, pen->y, port}, severity);
    pen_right(pen, ROLE_DIM, AGE_COLUMNS, "%s", age_text(age).text);
    pen_print(pen, role_of_severity(severity), "  %s", text);
    end_row(pen);
}

/* The newest entry before number *end that is no answer to the operator; NULL if there is none. */
static const struct log_entry *news_before(const struct console *console, size_t *end)
{
    const struct session *session = console_session(console);
    for (; *end > session->first_news && session->log_count - *end < LOG_ENTRIES; --*end)
        if (!console_has_said(console, *end - 1))
            return &session->log[(*end - 1) % LOG_ENTRIES];
    return NULL;
}

/* The log's news and the time line's pushes, marks and runs, the newest first. */
void events_panel_draw(struct overview *view, struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    double now = session_now(session);
    size_t log_end = session->log_count, next_event = 0;
    struct pen pen = {area};
    pen_heading(&pen, "Latest events");
    while (pen.y < area.height) {
        const struct log_entry *news = news_before(console, &log_end);
        const struct event *event = monitor_event(session->monitor, next_event);
        if (event && (!news || event->time >= news->time)) {
            struct port *port =
                event->port_count ? session->fabric->ports.at[event_port(event, 0)->index] : NULL;
            draw_event(view, &pen, port, now - event->time, SEVERITY_NOTE, event->text);
            next_event++;
        } else if (news) {
            draw_event(view, &pen, NULL, now - news->time, news->severity, news->text);
            log_end--;
        } else {
            break;
        }
    }
    if (pen.y == 1)
        draw_aside(&pen, "none yet");
}
