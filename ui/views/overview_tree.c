/* One congestion tree: its members, and what would help. */
#include "overview.h"
#include "sm/push.h"
#include "sm/session/jobs.h"

#include <math.h>

enum {
    ROLE_COLUMNS = 10,
    LOAD_COLUMNS = 5,
    RATE_COLUMNS = 11,
    STALL_COLUMNS = 13,
    FIGURE_COLUMNS = LOAD_COLUMNS + 2 * RATE_COLUMNS + STALL_COLUMNS,
    BAR_COLUMNS = 20,
    WIDEST_NAMES = 56,
    FEWEST_LIST_ROWS = 4,
    JOBS_NAMED = 3,
};

/* A victim that receives this much more than it did has been freed. */
#define FREED 1.2

struct victim_before {
    double received;
};

struct member {
    struct port *port;
    enum congestion_role role;
};

/* The page's rows: the root, the branches, the victims, and last the senders, which are many. */
struct members {
    VEC(struct member) rows;
    int names, bar;
};

const struct congestion_tree *tree_page_tree(const struct tree_page *page,
                                             const struct session *session)
{
    vec_each (tree, &monitor_congestion(session->monitor)->trees)
        if (tree->root == page->root)
            return tree;
    return NULL;
}

static struct figure received_by(const struct session *session, const struct port *port)
{
    return monitor_measured_traffic(session->monitor, port).receive;
}

static const struct victim_before *victim_before(const struct tree_page *page,
                                                 const struct port *port)
{
    return map_get(&page->victims_by_port, port->index);
}

static void remember_victims(struct tree_page *page, const struct session *session,
                             const struct congestion_tree *tree)
{
    for (size_t i = 0; tree && i < tree->victims.count; i++) {
        struct port *port = tree->victims.at[i];
        if (victim_before(page, port))
            continue;
        struct victim_before *before = xcalloc(1, sizeof *before);
        before->received = received_by(session, port).value;
        map_put(&page->victims_by_port, port->index, before);
        *vec_add(&page->victims) = port;
    }
}

void tree_page_free(struct tree_page *page)
{
    vec_free(&page->victims);
    map_clear(&page->victims_by_port, free);
}

void tree_page_open(struct tree_page *page, struct port *root)
{
    if (root == page->root)
        return;
    tree_page_free(page);
    *page = (struct tree_page){.root = root, .selected = root};
}

void tree_page_turn(struct tree_page *page, const struct session *session, int step)
{
    const struct congestion *congestion = monitor_congestion(session->monitor);
    const struct congestion_tree *tree = tree_page_tree(page, session);
    int count = (int)congestion->trees.count;
    int next = tree ? (int)(tree - congestion->trees.at) + step + count : 0;
    if (count)
        tree_page_open(page, congestion->trees.at[next % count].root);
}

static void add_members(struct members *members, const struct port_list *ports,
                        enum congestion_role role)
{
    vec_each (port, ports)
        *vec_add(&members->rows) = (struct member){*port, role};
}

static struct members members_of(const struct tree_page *page, const struct congestion_tree *tree,
                                 int width)
{
    int room = width - 2 - ROLE_COLUMNS - FIGURE_COLUMNS;
    struct members members = {.bar = room > WIDEST_NAMES + BAR_COLUMNS ? BAR_COLUMNS : 0};
    members.names = clamp(room, ROLE_COLUMNS * 2, WIDEST_NAMES);
    *vec_add(&members.rows) = (struct member){page->root, ROLE_ROOT};
    if (tree)
        add_members(&members, &tree->branches, ROLE_BRANCH);
    add_members(&members, &page->victims, ROLE_VICTIM);
    if (tree)
        add_members(&members, &tree->senders, ROLE_SENDER);
    return members;
}

/* It is no victim now, and gets clearly more. */
static bool is_freed(const struct tree_page *page, const struct session *session,
                     const struct port *port)
{
    const struct congestion *congestion = monitor_congestion(session->monitor);
    return congestion_role(congestion, port, NULL) != ROLE_VICTIM &&
           received_by(session, port).value > FREED * victim_before(page, port)->received;
}

static void draw_rate(struct pen *pen, const struct members *members, const struct port *port,
                      struct figure rate)
{
    double load = fmin(rate.value / link_bits_per_second(port->rate), 1);
    enum role role = load >= FULL_LOAD ? ROLE_WARNING : ROLE_GOOD;
    if (figure_has_value(rate)) {
        pen_bar(pen, role, members->bar, load);
        pen_right(pen, role, LOAD_COLUMNS, "%.0f%%", 100 * load);
    } else {
        pen_repeat(pen, ROLE_TEXT, " ", members->bar + LOAD_COLUMNS);
    }
    pen_right(pen, ROLE_TEXT, RATE_COLUMNS, "%s", figure_text(rate).text);
}

/* A victim's trouble is in what it receives, so the port that sends to it stands for it. */
static struct port *sending_port(struct member member)
{
    return member.role == ROLE_VICTIM && member.port->peer ? member.port->peer : member.port;
}

static int least_columns(const struct port *port)
{
    return node_least_columns(port->node) + text_columns(label_printf("/P%u", port->number).text);
}

/* The member's link or, where that would cut the names too short, only the member. */
static void draw_names(struct pen *pen, const struct members *members, struct member member)
{
    const struct port *from = sending_port(member);
    int columns = members->names - 1;
    struct link_names names = link_fitted(from, columns);
    if (from->peer &&
        least_columns(from) + (int)strlen(" -> ") + least_columns(from->peer) > columns)
        names = (struct link_names){port_fitted(member.port, columns)};
    pen_left(pen, ROLE_TEXT, members->names, "%s%s", names.near.text, names.far.text);
}

static void draw_victim(struct pen *pen, const struct tree_page *page,
                        const struct session *session, const struct members *members,
                        struct port *port)
{
    bool freed = is_freed(page, session, port);
    bool still = congestion_role(monitor_congestion(session->monitor), port, NULL) >= ROLE_VICTIM;
    struct figure now = received_by(session, port);
    double before = victim_before(page, port)->received;
    pen_left(pen, freed ? ROLE_GOOD : ROLE_HINT, ROLE_COLUMNS, "%s",
             freed   ? "freed"
             : still ? congestion_word(ROLE_VICTIM, NULL)
                     : "no longer");
    draw_names(pen, members, (struct member){port, ROLE_VICTIM});
    draw_rate(pen, members, port, now);
    if (now.value > FREED * before)
        pen_print(pen, ROLE_GOOD, "  up from %s", text_rate(before).text);
}

static void draw_member(struct pen *pen, const struct session *session,
                        const struct members *members, struct member member,
                        const struct congestion_tree *tree)
{
    struct traffic traffic = monitor_measured_traffic(session->monitor, member.port);
    enum role role = waiting_matters(&traffic) ? ROLE_WARNING : ROLE_DIM;
    pen_left(pen, tree ? congestion_colour(member.role) : ROLE_DIM, ROLE_COLUMNS, "%s",
             tree ? congestion_word(member.role, tree) : "was root");
    draw_names(pen, members, member);
    draw_rate(pen, members, member.port, traffic.transmit);
    pen_right(pen, role, STALL_COLUMNS, "%s", waiting_cell(&traffic).text);
    if (pen->x + RATE_COLUMNS <= pen->area.width)
        pen_right(pen, role, RATE_COLUMNS, "%s",
                  traffic.lost.value > 0 ? text_rate(traffic.lost.value).text : "");
}

static void draw_members(struct tree_page *page, const struct session *session,
                         const struct congestion_tree *tree, const struct members *members,
                         struct rect area)
{
    struct pen pen = pen_at(rect_take_top(&area, 1), 2, 0);
    pen_left(&pen, ROLE_HEADING, ROLE_COLUMNS, "Role");
    pen_left(&pen, ROLE_HEADING, members->names + members->bar, "Link");
    pen_print(&pen, ROLE_HEADING, "%*s%*s%*s", LOAD_COLUMNS, "Load", RATE_COLUMNS, "Rate",
              STALL_COLUMNS, "Stalled");
    if (pen.x + RATE_COLUMNS <= area.width)
        pen_right(&pen, ROLE_HEADING, RATE_COLUMNS, "Lost");
    list_layout(&page->list, (int)members->rows.count, area);
    page->selected = sending_port(members->rows.at[page->list.selected]);
    pen = (struct pen){area};
    for (int i = page->list.top; i < page->list.count && pen.y < area.height; i++) {
        struct member member = members->rows.at[i];
        pen.selected = i == page->list.selected;
        pen_print(&pen, ROLE_KEY, "%s ", pen.selected ? ">" : " ");
        if (member.role == ROLE_VICTIM)
            draw_victim(&pen, page, session, members, member.port);
        else
            draw_member(&pen, session, members, member, tree);
        pen_newline(&pen);
    }
}

static void draw_paragraph(struct pen *pen, enum role role, const char *text)
{
    pen->x = 1;
    if (*text)
        pen_wrap(pen, role, "%s", text);
}

/* A line on the jobs of these hosts, if they have any. */
static void draw_jobs(struct pen *pen, const struct session *session, const char *heading,
                      const struct port_list *hosts)
{
    const struct slurm_job *named[JOBS_NAMED + 1];
    size_t count = 0;
    for (size_t i = 0; i < hosts->count && count < COUNT_OF(named); i++) {
        const struct slurm_job *job = job_of(session, hosts->at[i]->node);
        size_t known = 0;
        while (known < count && named[known] != job)
            known++;
        if (job && known == count)
            named[count++] = job;
    }
    if (!count)
        return;
    pen->x = 1;
    pen_print(pen, ROLE_TEXT, "%s:", heading);
    for (size_t i = 0; i < count && i < JOBS_NAMED; i++)
        pen_print(pen, ROLE_TEXT, "%s job %s (%s)", i ? "," : "", named[i]->id, named[i]->user);
    if (count > JOBS_NAMED)
        pen_print(pen, ROLE_DIM, ", and others");
    pen_newline(pen);
}

static void draw_headline(struct pen *pen, const struct session *session,
                          const struct congestion_tree *tree)
{
    const struct congestion *congestion = monitor_congestion(session->monitor);
    if (!tree) {
        pen_heading(pen, "Congestion tree: Esc goes back");
        draw_paragraph(pen, congestion->has_verdict ? ROLE_GOOD : ROLE_DIM,
                       label_printf("%sNow: %s.",
                                    congestion->has_verdict ? "This tree has gone. " : "",
                                    congestion->summary.text)
                           .text);
        return;
    }
    pen_heading(pen, "Congestion tree %td of %zu: %sEsc goes back", tree - congestion->trees.at + 1,
                congestion->trees.count,
                congestion->trees.count > 1 ? "Left and Right turn to the others, " : "");
    draw_paragraph(pen, ROLE_WARNING, tree->headline.text);
    struct error facts;
    error_set(&facts, "%s, %s held back, %s", text_count(tree->branches.count, "branch").text,
              text_count(tree->senders.count, "sender").text,
              text_count(tree->victims.count, "possible victim").text);
    if (tree->vls)
        error_set(&facts, "%s, on VL%s", facts.text, text_bit_ranges(tree->vls).text);
    if (tree->lost > 0)
        error_set(&facts, "%s; %s of link time lost", facts.text, text_rate(tree->lost).text);
    draw_paragraph(pen, ROLE_TEXT, facts.text);
    draw_jobs(pen, session, tree->sure ? "held back" : "may be held back", &tree->senders);
    draw_jobs(pen, session, "may be a victim", &tree->victims);
}

static void draw_next_step(struct pen *pen, const struct console *console,
                           const struct congestion_tree *tree)
{
    struct push_summary summary = pusher_summary(console_session(console)->pusher);
    bool may_push = (summary.edited || summary.rules_edited) && !console_write_refusal(console);
    if (!may_push && !*tree->command.text)
        return;
    pen->x = 1;
    pen_print(pen, ROLE_KEY, "%s ", may_push ? "p" : "f");
    if (may_push)
        pen_wrap(pen, ROLE_EDITED,
                 "pushes what is staged; the Changes view (6) shows what that is");
    else
        pen_wrap(pen, ROLE_TEXT, "puts this on the prompt: %s", tree->command.text);
}

static void draw_advice(struct pen *pen, const struct console *console,
                        const struct congestion_tree *tree)
{
    pen_heading(pen, "What would help");
    draw_paragraph(pen, ROLE_TEXT, tree->advice);
    draw_next_step(pen, console, tree);
    draw_paragraph(pen, ROLE_DIM, monitor_congestion(console_session(console)->monitor)->caveat);
}

void tree_page_draw(struct tree_page *page, struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    const struct congestion_tree *tree = tree_page_tree(page, session);
    remember_victims(page, session, tree);
    struct pen pen = {area};
    draw_headline(&pen, session, tree);
    rect_take_top(&area, pen.y);

    struct members members = members_of(page, tree, area.width);
    /* A pen without rows only measures. */
    pen = (struct pen){{.width = area.width}};
    if (tree)
        draw_advice(&pen, console, tree);
    int rows = clamp(area.height - pen.y, FEWEST_LIST_ROWS, area.height);
    draw_members(page, session, tree, &members,
                 rect_take_top(&area, clamp((int)members.rows.count + 2, 0, rows)));
    pen = (struct pen){area};
    if (tree)
        draw_advice(&pen, console, tree);
    vec_free(&members.rows);
}
