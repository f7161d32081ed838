/* The Checks view: every finding, with its place and its fix. */
#include "policy_view.h"

enum {
    WIDE_COLUMNS = 130,
    DETAIL_COLUMNS = 64,
    DETAIL_ROWS = 9,
    PORTS_LISTED = 40,
};

struct checks_state {
    struct list list;
    uint64_t shown; /* the selected finding as last drawn, so that a key acts on no other */
};

static uint64_t identity(const struct finding *finding)
{
    return hash_bytes(finding->message, strlen(finding->message)) + finding->line;
}

/* Findings come and go as ports are read, so the selection follows its finding. */
static const struct finding *follow_selection(struct checks_state *state,
                                              const struct findings *findings)
{
    size_t at = state->list.selected;
    if (at < findings->count && (!state->shown || identity(&findings->at[at]) == state->shown))
        return &findings->at[at];
    vec_each (finding, findings) {
        if (identity(finding) == state->shown) {
            state->list.selected = (int)(finding - findings->at);
            return finding;
        }
    }
    return NULL;
}

static void draw_route_standing(struct pen *pen, enum route_standing standing)
{
    if (standing == ROUTES_CHECKED)
        pen_print(pen, ROLE_DIM, "The routes are included, as check --routes last read them.");
    else if (standing == ROUTES_INCOMPLETE)
        pen_print(pen, ROLE_WARNING, "check --routes could check only a part of the routes.");
    else if (standing == ROUTES_OUT_OF_DATE)
        pen_print(pen, ROLE_WARNING, "Links, SLs or SL2VL have changed: run check --routes again.");
}

static void draw_summary(const struct session *session, const struct findings *findings,
                         struct rect area)
{
    struct pen pen = pen_at(area, 1, 0);
    for (enum severity severity = SEVERITY_ERROR; severity >= SEVERITY_HINT; severity--) {
        size_t count = findings_count(findings, severity);
        pen_print(&pen, count ? role_of_severity(severity) : ROLE_DIM, "%s %s   ",
                  glyph_of_severity(severity), text_count(count, severity_name(severity)).text);
    }
    struct label status = review_status(session);
    if (*status.text)
        pen_print(&pen, ROLE_WARNING, "%s", status.text);
    else
        pen_print(&pen, ROLE_DIM, "in %s",
                  !session->fabric                    ? "the files"
                  : config_has_files(session->config) ? "the files and the ports' draft"
                                                      : "the ports' draft; there are no files");
    pen = pen_at(area, 1, 1);
    draw_route_standing(&pen, review_route_standing(session));
}

static int place_columns(const struct list *list, const struct findings *findings)
{
    int most = 0;
    for (int row = list->top; row < list->count && row < list->top + list->area.height; row++)
        most = clamp(text_columns(finding_place(&findings->at[row]).text), most, PLACE_COLUMNS);
    return most;
}

static void draw_rows(const struct checks_state *state, const struct findings *findings)
{
    struct pen pen = pen_at(state->list.area, 0, 0);
    int columns = place_columns(&state->list, findings);
    for (int row = state->list.top; row < state->list.count && pen.y < pen.area.height; row++) {
        const struct finding *finding = &findings->at[row];
        pen.selected = row == state->list.selected;
        pen_print(&pen, ROLE_TEXT, "%s", pen.selected ? ">" : " ");
        pen_print(&pen, role_of_severity(finding->severity), "%s ",
                  glyph_of_severity(finding->severity));
        pen_left(&pen, ROLE_DIM, columns, "%s", finding_place(finding).text);
        pen_print(&pen, ROLE_TEXT, " %s", finding->message);
        pen_newline(&pen);
    }
}

static void draw_ports(struct pen *pen, const struct port_list *ports)
{
    struct error names = {""};
    size_t listed = 0;
    for (; listed < ports->count && listed < PORTS_LISTED && strlen(names.text) < 600; listed++)
        error_set(&names, "%s%s%s", names.text, listed ? ", " : "",
                  port_name(ports->at[listed]).text);
    if (listed < ports->count)
        error_set(&names, "%s and %zu more", names.text, ports->count - listed);
    pen->x = 3;
    if (ports->count && pen->y < pen->area.height)
        pen_wrap(pen, ROLE_DIM, "On %s: %s", text_count(ports->count, "port").text, names.text);
}

static void draw_detail(const struct config *config, const struct finding *finding,
                        struct rect area, bool roomy)
{
    struct pen pen = pen_at(area, 0, 0);
    pen_heading(&pen, "%s %s, %s", severity_name(finding->severity), rule_table[finding->rule].id,
                finding_place(finding).text);
    if (check_document(config, finding))
        finding_draw_source(&pen, check_document(config, finding),
                            (struct span){finding->line, finding->line});
    pen.y += roomy;
    finding_draw(&pen, finding, finding->in_torus_file ? "check --fix" : "f");
    if (roomy) {
        pen = pen_at(area, 3, pen.y + 1);
        pen_wrap(&pen, ROLE_DIM, "The rule: %s", rule_table[finding->rule].sentence);
        pen.y++;
    }
    draw_ports(&pen, &finding->ports);
}

static void draw(struct console *console, void *opaque, struct rect area)
{
    struct checks_state *state = opaque;
    struct session *session = console_session(console);
    const struct findings *findings = review_findings(session);
    draw_summary(session, findings, rect_take_top(&area, 2));
    if (!findings->count) {
        struct pen pen = pen_at(area, 1, 0);
        state->list.count = 0;
        if (!*review_status(session).text)
            pen_wrap(&pen, ROLE_GOOD, "No findings. The checks run again with every edit.");
        return;
    }
    bool wide = area.width >= WIDE_COLUMNS;
    struct rect detail = wide ? rect_take_right(&area, DETAIL_COLUMNS)
                              : rect_take_bottom(&area, clamp(DETAIL_ROWS, 0, area.height - 3));
    if (wide)
        draw_vertical_rule(rect_take_right(&area, 1));
    follow_selection(state, findings);
    list_layout(&state->list, (int)findings->count, area);
    state->shown = identity(&findings->at[state->list.selected]);
    draw_rows(state, findings);
    draw_detail(session->config, &findings->at[state->list.selected], detail, wide);
    finding_draw_position(&state->list, detail);
}

static const struct finding *selected(struct console *console, struct checks_state *state)
{
    const struct finding *finding =
        follow_selection(state, review_findings(console_session(console)));
    if (!finding)
        console_say(console, SEVERITY_NOTE, "No finding is selected.");
    return finding;
}

static void fix(struct console *console, void *opaque)
{
    struct checks_state *state = opaque;
    const struct finding *finding = selected(console, state);
    if (finding)
        finding_apply(console, finding);
    state->shown = 0;
}

static void open_port(struct console *console, void *state)
{
    const struct finding *finding = selected(console, state);
    if (finding && finding->ports.count) {
        console_select_port(console, finding->ports.at[0]);
        console_visit_view(console, VIEW_PORT);
    } else if (finding) {
        console_say(console, SEVERITY_NOTE, "This finding is about the files alone.");
    }
}

static void jump(struct console *console, void *state)
{
    const struct finding *finding = selected(console, state);
    if (finding && finding->file != CONFIG_FILES)
        policy_view_show(console, finding);
    else if (finding)
        open_port(console, state);
}

static void move(struct console *console, void *opaque, enum motion motion)
{
    struct checks_state *state = opaque;
    (void)console;
    list_move(&state->list, motion);
    state->shown = 0;
}

static void click(struct console *console, void *opaque, int x, int y)
{
    struct checks_state *state = opaque;
    if (list_is_selected_at(&state->list, x, y))
        jump(console, state);
    else if (list_click(&state->list, x, y))
        state->shown = 0;
}

static const struct action actions[] = {
    {"fix", "f", "fix", "apply the finding's fix to the files or the draft", 0, fix},
    {"jump", "Enter", "go to", "go to its line in the Policy view, or else to its port", 0, jump},
    {"jump-to-port", "o", "port", "open the first of its ports in the Port view", 0, open_port},
    {0},
};

const struct view checks_view = {
    .name = "Checks",
    .about = "What OpenSM would misread or let through, and what the tables will really do. The "
             "files are checked against each port's capabilities, and the ports as they would be "
             "after a push. A finding that many ports share is listed once. A fix changes only "
             "the draft and the files in memory, until you push or save.",
    .state_size = sizeof(struct checks_state),
    .actions = actions,
    .draw = draw,
    .move = move,
    .click = click,
    .animate = finding_animate,
};
