/* The fabric-wide list of ports. */
#include "fabric.h"
#include "sm/monitor/explain.h"
#include "traffic.h"
#include "waiting.h"

#include <fnmatch.h>
#include <limits.h>
#include <math.h>

/* Rows that move more often than this cannot be read. */
#define RANK_SECONDS 1.0
/* A large fabric is swept slowly, and ranking it takes most of a frame. */
#define RANKED_PORTS_A_SECOND 10000.0

enum {
    MOST_ROWS = 500,
    LOAD_COLUMNS = 5,
    RATE_COLUMNS = 11,
    STALL_COLUMNS = 13,
    ERROR_COLUMNS = 7,
    ROLE_COLUMNS = 10,
    COLUMNS_FOR_PEER = 76,
    BAR_COLUMNS = 10,
    NUMBER_COLUMNS = 4,
};

static const char *const order_names[RANK_ORDERS] = {"load", "waiting", "errors"};

static int by_rank(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    if (left->pinned != right->pinned)
        return right->pinned - left->pinned;
    if (left->key != right->key)
        return left->key < right->key ? 1 : -1;
    return (left->port->index > right->port->index) - (left->port->index < right->port->index);
}

/* Causes come before effects: roots, branches, the senders held back, and then the rest. Within
 * each, a share of the time cannot be compared with ticks, nor a port's ticks with its VLs'. */
static double waiting_key(const struct monitor *monitor, const struct port *port)
{
    const double tier = 1000;
    enum congestion_role role = congestion_role(monitor_congestion(monitor), port, NULL);
    struct figure stall = monitor_stall(monitor, port), wait = monitor_waiting(monitor, port);
    double key = round(4 * log1p(wait.value));
    if (stall.value > 0)
        key = 2 * tier + round(100 * stall.value);
    else if (stall.value != 0 && figure_shows_waiting(wait))
        key = tier + fmin(key, tier - 1);
    else if (wait.kind == FIGURE_FILLED)
        key = tier - 1;
    return role >= ROLE_SENDER ? 3 * tier * role + fmax(key, 0) : key;
}

/* Coarse, so that noise does not shuffle equals; ports without a figure come last. */
static double key_of(const struct monitor *monitor, const struct port *port, enum rank_order order)
{
    double key;
    if (order == RANK_BY_LOAD) {
        double load = monitor_load(monitor, port).value;
        key = load > 1 ? 100 : round(100 * load);
    } else if (order == RANK_BY_WAITING) {
        key = waiting_key(monitor, port);
    } else {
        key = monitor_error_count(monitor, port);
    }
    return isnan(key) ? -1 : key;
}

/* Part of a name, or a glob; with a slash, of the port's name. */
static bool matches(const char *filter, const char *name)
{
    return strcasestr(name, filter) ||
           (strpbrk(filter, "*?[") && !fnmatch(filter, name, FNM_CASEFOLD));
}

static void keep_best(struct ranking *ranking)
{
    if (ranking->rows.count)
        qsort(ranking->rows.at, ranking->rows.count, sizeof *ranking->rows.at, by_rank);
    if (ranking->rows.count > MOST_ROWS)
        ranking->rows.count = MOST_ROWS;
}

/* Only the first rows are kept, which spares sorting a whole large fabric. */
static void offer(struct ranking *ranking, struct ranked row)
{
    bool has_cut_off = ranking->matching++ >= 2 * MOST_ROWS;
    if (has_cut_off && by_rank(&row, &ranking->rows.at[MOST_ROWS - 1]) > 0)
        return;
    *vec_add(&ranking->rows) = row;
    if (ranking->rows.count == 2 * MOST_ROWS)
        keep_best(ranking);
}

static void rank(struct ranking *ranking, const struct session *session)
{
    const char *filter = ranking->filter.text;
    /* Naming every port is slow, so what comes before the last slash sifts the nodes first. */
    const char *by_port = strrchr(filter, '/');
    struct label of_node =
        label_printf("%.*s", by_port ? (int)(by_port - filter) : INT_MAX, filter);
    ranking->rows.count = ranking->matching = 0;
    fabric_each_node (node, session->fabric) {
        bool whole = matches(filter, node->name);
        if (!whole && !matches(of_node.text, node->name) &&
            !matches(of_node.text, node_label(node).text))
            continue;
        node_each_port (port, node)
            if (port_carries_traffic(port) &&
                (whole || !by_port || matches(filter, port_name(port).text)))
                offer(ranking, (struct ranked){port, monitor_is_pinned(session->monitor, port),
                                               key_of(session->monitor, port, ranking->order)});
    }
    keep_best(ranking);
}

static void bring_up_to_date(struct console *console, struct ranking *ranking)
{
    const struct session *session = console_session(console);
    uint64_t revision = monitor_revision(session->monitor) + session->fabric->topology_revision +
                        monitor_congestion(session->monitor)->revision;
    double period =
        fmax(RANK_SECONDS, (double)session->fabric->ports.count / RANKED_PORTS_A_SECOND);
    bool due = session->options.stepped_clock || monotonic_seconds() - ranking->ranked_at >= period;
    if (!ranking->current || (due && revision != ranking->revision)) {
        rank(ranking, session);
        ranking->current = true;
        ranking->revision = revision;
        ranking->ranked_at = monotonic_seconds();
    }
    ranking->list.count = (int)ranking->rows.count;
}

/* False if the console's port is out of sight, which leaves no row selected. */
static bool find_selection(const struct console *console, struct ranking *ranking)
{
    struct list *list = &ranking->list;
    const struct port *port = console_port(console);
    int reach = port == ranking->chosen ? list->count : clamp(list->area.height, 0, list->count);
    if (port != ranking->chosen)
        list->top = list->selected = 0;
    for (int i = 0; i < reach; i++) {
        if (ranking->rows.at[i].port == port) {
            list->selected = i;
            return true;
        }
    }
    return false;
}

static struct label errors_text(double count)
{
    return isnan(count) ? label_printf("-") : label_printf(count < 1e6 ? "%.0f" : "%.0e", count);
}

static void draw_load(struct pen *pen, struct figure load, bool with_bar)
{
    enum role role = load.value >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD;
    pen_right(pen, role, LOAD_COLUMNS, "%s",
              figure_has_value(load) ? label_printf("%.0f%%", 100 * load.value).text : "");
    if (with_bar) {
        pen_print(pen, ROLE_TEXT, " ");
        pen_bar(pen, role, BAR_COLUMNS, load.value);
    }
}

/* Lanes wait for their turn on any full link. A port that waits is stalled, and gets its figure. */
static void draw_waiting(struct pen *pen, const struct traffic *traffic)
{
    struct label text = waiting_cell(traffic);
    bool stalled = waiting_matters(traffic);
    uint16_t lanes = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        lanes |= figure_shows_waiting(traffic->vl_wait[vl]) << vl;
    if (lanes && !stalled)
        text = label_printf("VL%s wait", text_bit_ranges(lanes).text);
    pen_right(pen, stalled ? ROLE_WARNING : ROLE_DIM, STALL_COLUMNS, "%s", text.text);
}

static void draw_congestion(struct pen *pen, const struct monitor *monitor, const struct port *port,
                            const struct traffic *traffic)
{
    const struct congestion_tree *tree;
    enum congestion_role role = congestion_role(monitor_congestion(monitor), port, &tree);
    draw_waiting(pen, traffic);
    pen_right(pen, ROLE_TEXT, RATE_COLUMNS, "%s",
              traffic->lost.value > 0 ? text_rate(traffic->lost.value).text : "");
    pen_left(pen, congestion_colour(role), ROLE_COLUMNS, " %s", congestion_word(role, tree));
}

struct columns {
    int names;
    bool congestion; /* what is lost and the port's role, in place of its rate and errors */
    bool peer, bar;
};

/* The bar gives way to long names. */
static struct columns fit_columns(const struct tree *tree, int width, bool congestion)
{
    int left = width - 3 - LOAD_COLUMNS - RATE_COLUMNS - STALL_COLUMNS -
               (congestion ? ROLE_COLUMNS : ERROR_COLUMNS);
    int beside_bar = (left - BAR_COLUMNS - 1) / 2;
    if (width < COLUMNS_FOR_PEER)
        return (struct columns){left, congestion};
    bool bar = beside_bar > tree->least_name_columns + NUMBER_COLUMNS;
    return (struct columns){bar ? beside_bar : left / 2, congestion, true, bar};
}

static void draw_row(struct pen *pen, const struct monitor *monitor, const struct port *port,
                     struct columns columns)
{
    int names = columns.names;
    struct traffic traffic = monitor_traffic(monitor, port);
    double errors = monitor_error_count(monitor, port);

    pen_print(pen, ROLE_EDITED, "%c%c", pen->selected ? '>' : ' ',
              monitor_is_pinned(monitor, port) ? '*' : ' ');
    pen_left(pen, ROLE_TEXT, names, "%s", port_fitted(port, names).text);
    if (columns.peer)
        pen_left(pen, ROLE_DIM, names, " %s",
                 port->peer ? port_fitted(port->peer, names - 1).text : "");
    draw_load(pen, traffic.load, columns.bar);
    if (columns.congestion) {
        draw_congestion(pen, monitor, port, &traffic);
        return;
    }
    pen_right(pen, figure_has_value(traffic.transmit) ? ROLE_TEXT : ROLE_WARNING, RATE_COLUMNS,
              "%s", figure_text(traffic.transmit).text);
    draw_waiting(pen, &traffic);
    pen_right(pen, errors > 0 ? ROLE_ERROR : ROLE_DIM, ERROR_COLUMNS, "%s",
              errors_text(errors).text);
}

static void draw_headings(const struct ranking *ranking, struct rect area, struct columns columns)
{
    struct pen pen = {area};
    int names = columns.names;
    struct label filter =
        label_printf("%s%s", *ranking->filter.text ? " like " : "", ranking->filter.text);
    pen_heading(&pen, "%s%s%s by %s", ranking->matching > ranking->rows.count ? "The top of " : "",
                text_count(ranking->matching, "port").text, filter.text,
                order_names[ranking->order]);
    pen_left(&pen, ROLE_HEADING, names + 2, "  Port");
    if (columns.peer)
        pen_left(&pen, ROLE_HEADING, names, " Sends to");
    pen_left(&pen, ROLE_HEADING, LOAD_COLUMNS + columns.bar * (1 + BAR_COLUMNS), " Load");
    if (columns.congestion)
        pen_print(&pen, ROLE_HEADING, "%*s%*s Role", STALL_COLUMNS, "Stalled", RATE_COLUMNS,
                  "Lost");
    else
        pen_print(&pen, ROLE_HEADING, "%*s%*s%*s", RATE_COLUMNS, "Transmit", STALL_COLUMNS,
                  "Stalled", ERROR_COLUMNS, "Errors");
}

void ranking_draw(struct console *console, struct ranking *ranking, struct rect area)
{
    bring_up_to_date(console, ranking);
    struct columns columns =
        fit_columns(fabric_view_tree(console), area.width, ranking->order == RANK_BY_WAITING);
    draw_headings(ranking, rect_take_top(&area, 2), columns);
    ranking->list.area = area;
    find_selection(console, ranking);
    list_layout(&ranking->list, (int)ranking->rows.count, area);
    struct pen pen = {area};
    for (int i = ranking->list.top; i < ranking->list.count && pen.y < area.height; i++) {
        const struct port *port = ranking->rows.at[i].port;
        pen.selected = port == console_port(console);
        draw_row(&pen, console_session(console)->monitor, port, columns);
        pen_newline(&pen);
    }
    if (!ranking->rows.count)
        pen_print(&pen, ROLE_DIM, " No port with a link matches. Esc clears the filter.");
}

static void select_row(struct console *console, struct ranking *ranking)
{
    if (ranking->list.selected >= (int)ranking->rows.count)
        return;
    console_select_port(console, ranking->rows.at[ranking->list.selected].port);
    ranking->chosen = console_port(console);
}

void ranking_move(struct console *console, struct ranking *ranking, enum motion motion)
{
    bring_up_to_date(console, ranking);
    if (find_selection(console, ranking) || motion != MOTION_DOWN)
        list_move(&ranking->list, motion);
    select_row(console, ranking);
}

void ranking_select_first(struct console *console, struct ranking *ranking)
{
    ranking->current = false;
    ranking_move(console, ranking, MOTION_FIRST);
}

bool ranking_click(struct console *console, struct ranking *ranking, int x, int y)
{
    bool on_row = list_click(&ranking->list, x, y);
    if (on_row)
        select_row(console, ranking);
    return on_row;
}

void ranking_free(struct ranking *ranking)
{
    vec_free(&ranking->rows);
}
