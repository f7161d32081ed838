/* The Policy view's list: the items of the three files, with their findings and match counts. */
#include "policy_view.h"
#include "sm/master.h"
#include "sm/push.h"

enum {
    WIDE_COLUMNS = 130,
    DETAIL_COLUMNS = 62,
    DETAIL_ROWS = 5,
    NAME_COLUMNS = 30,
    SL_COLUMNS = 10,
    MATCH_COLUMNS = 13,
    LEAST_MESSAGE_COLUMNS = 16,
};

static const char *const section_titles[ITEM_KINDS] = {
    "Match rules, tried first",
    "ULP rules, tried next",
    "Levels",
    "Port groups",
    "Partitions",
    "Tables by port type (opensm.conf)",
    "Tables by group (qos-setup)",
};

/* What is listed at one moment. */
struct sheet {
    const struct session *session;
    const struct findings *findings;
    const struct finding **strays;
    int stray_count;
    struct console *console;
    const struct policy_classes *classes;
};

static bool is_stray(const struct config *config, const struct finding *finding)
{
    struct item item;
    return finding->file != CONFIG_FILES &&
           !outline_item_at(config, finding->file, finding->line, &item);
}

static struct sheet sheet_of(struct console *console, struct policy_state *state)
{
    struct session *session = console_session(console);
    const struct findings *findings = review_latest(session);
    if (state->strays_revision != review_revision(session)) {
        state->strays_revision = review_revision(session);
        state->strays.count = 0;
        vec_each (finding, findings)
            if (is_stray(session->config, finding))
                *vec_add(&state->strays) = finding;
    }
    policy_refresh_classes(console, &state->classes);
    return (struct sheet){session, findings,       state->strays.at, (int)state->strays.count,
                          console, &state->classes};
}

static const struct finding *finding_on(const struct findings *findings, const struct item *item,
                                        size_t index)
{
    vec_each (finding, findings)
        if (finding->file == item->file && finding->line && finding->line >= item->lines.first &&
            finding->line <= item->lines.last && !index--)
            return finding;
    return NULL;
}

/* With its heading. */
static int section_rows(const struct sheet *sheet, int section)
{
    if (section == SECTION_STRAY)
        return sheet->stray_count ? sheet->stray_count + 1 : 0;
    if (section == SECTION_CLASSES)
        return (int)sheet->classes->list.count + 1;
    return (int)outline_count(sheet->session->config, section) + 1;
}

static int row_of(const struct sheet *sheet, struct policy_cursor cursor)
{
    int row = 0;
    for (int section = SECTION_STRAY; section < cursor.section; section++)
        row += section_rows(sheet, section);
    if (cursor.section == ITEM_KINDS)
        return row;
    return row + clamp(cursor.index + 1, 0, section_rows(sheet, cursor.section) - 1);
}

static struct policy_cursor cursor_of(const struct sheet *sheet, int row)
{
    int section = SECTION_STRAY;
    for (; section < ITEM_KINDS - 1 && row >= section_rows(sheet, section); section++)
        row -= section_rows(sheet, section);
    return (struct policy_cursor){section, row - 1};
}

/* Only an empty section's heading can be selected, to add the first item there. */
static bool is_selectable(const struct sheet *sheet, struct policy_cursor cursor)
{
    return cursor.index != HEADING_ROW || section_rows(sheet, cursor.section) == 1;
}

/* Edits may have taken away the row that the cursor was on. */
static void settle(const struct sheet *sheet, struct policy_state *state)
{
    if (!state->placed) {
        state->cursor = (struct policy_cursor){SECTION_CLASSES, sheet->classes->list.count > 1};
        state->placed = true;
    }
    state->cursor = cursor_of(sheet, row_of(sheet, state->cursor));
    state->cursor.index += !is_selectable(sheet, state->cursor);
    state->list.count = row_of(sheet, (struct policy_cursor){ITEM_KINDS});
    state->list.selected = row_of(sheet, state->cursor);
}

bool policy_selected_item(struct console *console, const struct policy_state *state,
                          struct item *item)
{
    const struct config *config = console_session(console)->config;
    struct policy_cursor cursor = state->cursor;
    if (cursor.section < ITEM_RULE || cursor.index == HEADING_ROW ||
        (size_t)cursor.index >= outline_count(config, cursor.section))
        return false;
    *item = outline_item(config, cursor.section, cursor.index);
    return true;
}

const struct finding *policy_selected_finding(struct console *console, struct policy_state *state,
                                              size_t index)
{
    struct sheet sheet = sheet_of(console, state);
    struct item item;
    int stray = state->cursor.index;
    if (state->cursor.section == SECTION_STRAY)
        return !index && stray >= 0 && stray < sheet.stray_count ? sheet.strays[stray] : NULL;
    return policy_selected_item(console, state, &item) ? finding_on(sheet.findings, &item, index)
                                                       : NULL;
}

void policy_view_show(struct console *console, const struct finding *finding)
{
    struct policy_state *state = console_view_state(console, VIEW_POLICY);
    const struct session *session = console_session(console);
    struct item item;
    state->placed = true;
    state->showing_queries = false;
    state->cursor = (struct policy_cursor){SECTION_STRAY, 0};
    if (outline_item_at(session->config, finding->file, finding->line, &item)) {
        state->cursor = (struct policy_cursor){item.kind, (int)item.index};
    } else {
        /* Asking for the findings again may free this one. */
        struct findings wanted = {0};
        finding = findings_add_copy(&wanted, finding);
        struct sheet sheet = sheet_of(console, state);
        for (int i = 0; i < sheet.stray_count; i++)
            if (sheet.strays[i]->line == finding->line &&
                !strcmp(sheet.strays[i]->message, finding->message))
                state->cursor.index = i;
        findings_free(&wanted);
    }
    console_visit_view(console, VIEW_POLICY);
}

static void draw_margin(struct pen *pen, const struct finding *finding, unsigned line)
{
    enum severity severity = finding ? finding->severity : SEVERITY_NOTE;
    pen_print(pen, ROLE_TEXT, "%s", pen->selected ? ">" : " ");
    pen_print(pen, role_of_severity(severity), "%s", glyph_of_severity(severity));
    pen_print(pen, ROLE_DIM, "%3s ", line ? label_printf("%u", line).text : "");
}

/* With the VL that adapters put it on, unless a torus chooses that. */
static void draw_sl(struct pen *pen, const struct config *config, int sl)
{
    if (sl < 0 || sl >= SL_COUNT) {
        pen_left(pen, ROLE_DIM, SL_COLUMNS, " no SL");
        return;
    }
    if (config->settings.routing != ROUTING_PLAIN) {
        pen_left(pen, ROLE_TEXT, SL_COLUMNS, " SL%d", sl);
        return;
    }
    struct type_tables tables = settings_tables(&config->settings, PORT_CA);
    unsigned vl = check_assumed_port(&config->settings, PORT_CA, &tables).row.vl[sl];
    pen_left(pen, role_of_vl(vl), SL_COLUMNS, " SL%d%sVL%u", sl, glyph("→", ">"), vl);
}

static bool counts_matches(const struct session *session, const struct item *item)
{
    const struct policy *policy = &session->config->policy;
    return master_is_active(session->master) &&
           (item->rule || (item->kind == ITEM_LEVEL && (int)item->index == policy->default_level));
}

static void draw_item(struct pen *pen, const struct sheet *sheet, const struct item *item)
{
    const struct session *session = sheet->session;
    const struct finding *finding = finding_on(sheet->findings, item, 0);
    struct item_words words = item_words(session->config, item);
    enum role role = words.inherited ? ROLE_DIM : ROLE_TEXT;
    draw_margin(pen, finding, item->lines.first);
    int name_columns =
        item->rule ? NAME_COLUMNS + (pen->area.width - 80) / 2 : NAME_COLUMNS * 2 / 3;
    pen_left(pen, role, name_columns, "%s", words.name.text);
    if (item->rule || item->level || item->partition)
        draw_sl(pen, session->config, item_sl(item));
    if (counts_matches(session, item)) {
        uint64_t matches = master_rule_matches(session->master, session->config, item->lines.first);
        struct label count = text_count(matches, "match");
        pen_print(pen, matches ? ROLE_TEXT : ROLE_DIM, " %-*s", MATCH_COLUMNS - 1, count.text);
    }
    pen_print(pen, item->kind == ITEM_KEY ? role : ROLE_DIM, " %s", words.meaning.text);
    if (finding && pen->area.width - pen->x >= LEAST_MESSAGE_COLUMNS)
        pen_print(pen, role_of_severity(finding->severity), "  %s", finding->message);
}

static void draw_heading(struct pen *pen, const struct sheet *sheet, int section)
{
    pen_print(pen, ROLE_TEXT, "%s", pen->selected ? ">" : " ");
    if (section == SECTION_STRAY) {
        pen_print(pen, ROLE_TITLE, "Findings on other lines");
        return;
    }
    if (section == SECTION_CLASSES) {
        policy_draw_class_heading(sheet->console, pen);
        return;
    }
    const struct config *config = sheet->session->config;
    pen_print(pen, ROLE_TITLE, "%s", section_titles[section]);
    if (section == ITEM_PARTITION &&
        (config->partitions.failed_open || section_rows(sheet, section) == 1))
        pen_print(pen, config->partitions.failed_open ? ROLE_ERROR : ROLE_DIM,
                  "  %s: everyone is a full member of 0x7fff",
                  config->partitions.failed_open ? "OpenSM drops the file" : "none");
    else if (section_rows(sheet, section) == 1)
        pen_print(pen, ROLE_DIM, "  none");
}

static void draw_row(struct pen *pen, const struct sheet *sheet, struct policy_cursor cursor)
{
    if (cursor.index == HEADING_ROW) {
        draw_heading(pen, sheet, cursor.section);
    } else if (cursor.section == SECTION_CLASSES) {
        policy_draw_class(sheet->console, pen, sheet->classes, cursor.index);
    } else if (cursor.section == SECTION_STRAY) {
        const struct finding *finding = sheet->strays[cursor.index];
        draw_margin(pen, finding, finding->line);
        pen_print(pen, ROLE_DIM, "%s  ", config_file_name(finding->file));
        pen_print(pen, role_of_severity(finding->severity), "%s", finding->message);
    } else {
        struct item item = outline_item(sheet->session->config, cursor.section, cursor.index);
        draw_item(pen, sheet, &item);
    }
    pen_newline(pen);
}

static void draw_list(const struct sheet *sheet, struct policy_state *state, struct rect area)
{
    struct list *list = &state->list;
    /* A section's first item keeps its heading in sight. */
    if (state->cursor.index == 0 && list->top >= list->selected)
        list->top = list->selected - 1;
    list_layout(list, list->count, area);
    struct pen pen = pen_at(area, 0, 0);
    for (int row = list->top; row < list->count && pen.y < area.height; row++) {
        pen.selected = row == list->selected;
        draw_row(&pen, sheet, cursor_of(sheet, row));
    }
}

static void draw_status(const struct sheet *sheet, bool can_push, struct rect area)
{
    const struct session *session = sheet->session;
    const struct config *config = session->config;
    struct pen pen = pen_at(area, 1, 0);
    if (!config_has_files(config) && !master_is_active(session->master)) {
        pen_print(&pen, ROLE_WARNING,
                  "No files are open (-F names them): these are defaults, not the fabric's.");
        return;
    }
    bool dropped = config->policy.dropped || (!master_is_active(session->master) &&
                                              config_line_end_fault(config, CONFIG_POLICY));
    vec_each (finding, sheet->findings)
        dropped |= finding->rule == RULE_IPOIB_PARTITION;
    if (dropped)
        pen_print(&pen, ROLE_ERROR, "OpenSM drops this policy.");
    else if (session->pusher && pusher_summary(session->pusher).rules_edited)
        pen_print(&pen, ROLE_EDITED, "%s",
                  can_push ? "Edited: p applies it." : "Edited, as a what-if.");
    else if (!config->policy.present)
        pen_print(&pen, ROLE_TEXT, "There is no policy yet.");
    else if (!config->settings.qos)
        pen_print(&pen, ROLE_WARNING, "QoS is off: no policy.");
    else
        pen_print(&pen, ROLE_TEXT, "The first match wins.");
    pen_print(&pen, ROLE_DIM, " Real connections keep their SL until they reconnect.");
}

static void draw(struct console *console, void *opaque, struct rect area)
{
    struct policy_state *state = opaque;
    struct sheet sheet = sheet_of(console, state);
    settle(&sheet, state);
    draw_status(&sheet, !console_write_refusal(console), rect_take_top(&area, 1));
    if (state->showing_queries) {
        state->list.area = (struct rect){0};
        policy_draw_queries(console, area);
        return;
    }
    bool wide = area.width >= WIDE_COLUMNS;
    struct rect detail = wide ? rect_take_right(&area, DETAIL_COLUMNS)
                              : rect_take_bottom(&area, clamp(DETAIL_ROWS, 0, area.height - 3));
    if (wide)
        draw_vertical_rule(rect_take_right(&area, 1));
    if (wide && master_is_active(sheet.session->master))
        policy_draw_queries(console, rect_take_bottom(&detail, detail.height * 2 / 5));
    draw_list(&sheet, state, area);
    policy_draw_detail(console, state, detail, wide);
    finding_draw_position(&state->list, detail);
}

static void move(struct console *console, void *opaque, enum motion motion)
{
    struct policy_state *state = opaque;
    struct sheet sheet = sheet_of(console, state);
    settle(&sheet, state);
    if (motion == MOTION_LEFT || motion == MOTION_RIGHT) {
        int section = state->cursor.section + (motion == MOTION_LEFT ? -1 : 1);
        state->cursor = (struct policy_cursor){clamp(section, SECTION_STRAY, ITEM_KINDS - 1), 0};
    } else {
        list_move(&state->list, motion);
        state->cursor = cursor_of(&sheet, state->list.selected);
        if (motion == MOTION_UP && state->list.selected && !is_selectable(&sheet, state->cursor))
            state->cursor = cursor_of(&sheet, state->list.selected - 1);
    }
    settle(&sheet, state);
}

static void click(struct console *console, void *opaque, int x, int y)
{
    struct policy_state *state = opaque;
    if (list_is_selected_at(&state->list, x, y)) {
        policy_change_item(console, state);
        return;
    }
    struct sheet sheet = sheet_of(console, state);
    if (list_click(&state->list, x, y))
        state->cursor = cursor_of(&sheet, state->list.selected);
    settle(&sheet, state);
}

static bool back(struct console *console, void *opaque)
{
    struct policy_state *state = opaque;
    bool was_showing = state->showing_queries;
    (void)console;
    state->showing_queries = false;
    return was_showing;
}

static double animate(struct console *console, void *state)
{
    bool counting = policy_count_shares(console, &((struct policy_state *)state)->classes);
    return counting ? FINDING_STEP_SECONDS : finding_animate(console, state);
}

static void release(void *opaque)
{
    struct policy_state *state = opaque;
    policy_forget_edits(state);
    policy_forget_classes(&state->classes);
    vec_free(&state->strays);
}

const struct view policy_view = {
    .name = "Policy",
    .about = "The traffic classes, and then OpenSM's three files, an item a line; Left and Right "
             "go from section to section. "
             "The policy decides which SL the SA gives a path, and the tables decide what that SL "
             "gets on the wire. Edits stay in memory: p pushes the tables and puts the policy in "
             "force, and w saves. Only new path queries see a new policy, so real connections "
             "keep their SL until they reconnect, and programs that pick their own SL never ask.",
    .state_size = sizeof(struct policy_state),
    .actions = policy_actions,
    .draw = draw,
    .move = move,
    .click = click,
    .back = back,
    .animate = animate,
    .release = release,
};
