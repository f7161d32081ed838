#include "changes.h"

#include "names.h"
#include "sm/master.h"
#include "sm/monitor/events.h"

#include "ui/pushing.h"

enum {
    SIDE_BY_SIDE_COLUMNS = 130,
    DETAIL_ROWS = 8,
    GROUPS_LISTED = 200, /* in each section */
    PORTS_PER_FRAME = 4096,
    TRIAL_SECONDS = 60,
};

struct changes {
    struct list list;
    VEC(struct changes_row) rows;
    int direction; /* in which the selection steps over headings */
    struct change_groups edits;
    struct plan_cost cost;
    uint64_t draft_revision, live_revision;
    double planned_at;
    struct opened_push opened;
    unsigned rollback_id; /* while that is being asked about */
};

/* On a large fabric, background reading changes what is live with every frame. */
static bool plan_is_old(const struct changes *changes, const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    bool edited = changes->draft_revision != fabric->draft_revision;
    bool reread = changes->live_revision != fabric->live_revision;
    if (fabric->ports.count <= PORTS_PER_FRAME)
        return edited || reread;
    return !session->writing &&
           (edited || (reread && monotonic_seconds() > changes->planned_at + 2));
}

static void update_plan(struct changes *changes, const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    if (!plan_is_old(changes, session))
        return;
    change_groups_free(&changes->edits);
    changes->cost = (struct plan_cost){0};
    for (size_t i = 0; i < fabric->ports.count; i++) {
        struct port *port = fabric->ports.at[i];
        const struct override *staged = workspace_staged(session->workspace, port);
        if (tables_are_empty(&staged->value))
            continue;
        change_groups_add(&changes->edits, port, &staged->base, &staged->value, &port->live);
        plan_add_cost(&changes->cost, port, &staged->value);
    }
    changes->draft_revision = fabric->draft_revision;
    changes->live_revision = fabric->live_revision;
    changes->planned_at = monotonic_seconds();
}

static void add_text(struct changes *changes, enum row_kind kind, struct label text)
{
    *vec_add(&changes->rows) = (struct changes_row){kind, text};
}

static void add_groups(struct changes *changes, enum row_kind kind,
                       const struct change_groups *groups)
{
    for (size_t i = 0; i < groups->count && i < GROUPS_LISTED; i++)
        *vec_add(&changes->rows) = (struct changes_row){kind, .group = groups->at[i]};
    if (groups->count > GROUPS_LISTED)
        add_text(changes, ROW_NOTE, label_printf("and %zu more", groups->count - GROUPS_LISTED));
}

static void list_plan(struct changes *changes, struct session *session,
                      const struct push_summary *summary)
{
    const struct plan_cost *cost = &changes->cost;
    const char *title = session->options.read_only ? "Plan (read-only: a what-if)" : "Plan";
    add_text(changes, ROW_HEADING,
             cost->ports ? label_printf("%s: %s, %s, %s with the checks", title,
                                        text_count(cost->ports, "port").text,
                                        text_count(cost->sets, "Set").text,
                                        text_count(cost->mads, "MAD").text)
                         : label_printf("%s", title));
    size_t before = changes->rows.count;
    add_groups(changes, ROW_EDIT, &changes->edits);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (summary->rules_edited >> file & 1)
            *vec_add(&changes->rows) = (struct changes_row){ROW_FILE, .file = file};
    if (summary->rules_edited && !master_is_active(session->master))
        add_groups(changes, ROW_RELOAD, pusher_drift(session->pusher, DRIFT_FROM_KEYS));
    if (changes->rows.count == before)
        add_text(changes, ROW_NOTE,
                 label_printf("No edits. Make some in the Port view, or with :set."));
}

static void list_drift(struct changes *changes, struct session *session,
                       const struct push_summary *summary)
{
    struct pusher *pusher = session->pusher;
    add_text(changes, ROW_HEADING, label_printf("Drift"));
    add_groups(changes, ROW_LOST, pusher_drift(pusher, DRIFT_FROM_PUSH));
    add_groups(changes, ROW_OFF_FILES, pusher_drift(pusher, DRIFT_FROM_FILES));
    if (!summary->drifted && !summary->off_files)
        add_text(changes, ROW_NOTE,
                 label_printf("None in what has been read%s.",
                              !config_has_files(session->config)
                                  ? "; there are no files to compare with"
                              : session->config->settings.qos ? ""
                                                              : "; the files have QoS off"));
    if (summary->unsaved)
        add_text(changes, ROW_NOTE,
                 label_printf("%s live, not saved: %s undoes it; w saves.",
                              text_count(summary->unsaved, "port").text,
                              pusher_unsaved_risk(pusher)));
}

static void list_history(struct changes *changes, struct pusher *pusher)
{
    add_text(changes, ROW_HEADING, label_printf("History"));
    const struct push_entry *entry;
    for (size_t i = 0; (entry = pusher_history(pusher, i)); i++)
        *vec_add(&changes->rows) = (struct changes_row){ROW_PUSH, .entry = entry,
                                                        .remains = pusher_remains(pusher, entry)};
    if (!pusher_history(pusher, 0))
        add_text(changes, ROW_NOTE,
                 label_printf("Nothing has been pushed to this fabric from here."));
}

static void list_recorded_pushes(struct changes *changes, const struct session *session)
{
    add_text(changes, ROW_HEADING, label_printf("History, as far as the recording has played"));
    size_t rows = changes->rows.count;
    const struct event *event;
    for (size_t i = 0; (event = monitor_event(session->monitor, i)); i++) {
        if (event->kind == EVENT_PUSH)
            add_text(changes, ROW_NOTE,
                     label_printf("%s ago, %s",
                                  text_duration(session_now(session) - event->time).text,
                                  event->text));
    }
    if (changes->rows.count == rows)
        add_text(changes, ROW_NOTE, label_printf("No push yet."));
}

static bool is_selectable(const struct changes_row *row)
{
    return row->kind != ROW_HEADING && row->kind != ROW_NOTE;
}

static bool select_from(struct changes *changes, int step)
{
    for (int i = changes->list.selected; i >= 0 && i < (int)changes->rows.count; i += step) {
        if (is_selectable(&changes->rows.at[i])) {
            changes->list.selected = i;
            return true;
        }
    }
    return false;
}

/* Lists the rows afresh, and gives the selected one; NULL if none can be. */
static const struct changes_row *list_rows(struct changes *changes, struct session *session)
{
    struct push_summary summary = pusher_summary(session->pusher);
    update_plan(changes, session);
    changes->rows.count = 0;
    list_plan(changes, session, &summary);
    add_text(changes, ROW_NOTE, (struct label){""});
    list_drift(changes, session, &summary);
    add_text(changes, ROW_NOTE, (struct label){""});
    if (session->options.replay)
        list_recorded_pushes(changes, session);
    else
        list_history(changes, session->pusher);

    int step = changes->direction < 0 ? -1 : 1;
    changes->list.selected = clamp(changes->list.selected, 0, (int)changes->rows.count - 1);
    bool found = select_from(changes, step) || select_from(changes, -step);
    return found ? &changes->rows.at[changes->list.selected] : NULL;
}

static void draw_group(struct pen *pen, const struct changes_row *row)
{
    const struct change_group *group = row->group;
    const char *tag = row->kind == ROW_LOST        ? "lost"
                      : row->kind == ROW_OFF_FILES ? "files"
                      : row->kind == ROW_RELOAD    ? "sweep"
                      : group->found               ? "clash"
                                                   : "edit";
    pen_left(pen, row->kind == ROW_LOST || group->found ? ROLE_WARNING : ROLE_DIM, 6, "%s", tag);
    pen_left(pen, ROLE_TEXT, 6, "%s", table_kind_name(group->kind));
    int names =
        clamp(group->ports.count == 1 ? node_least_columns(group->ports.at[0]->node) + 4 : 0, 12,
              pen->area.width / 4);
    pen_left(pen, ROLE_TEXT, names + 1, "%s",
             (group->ports.count == 1 ? port_fitted(group->ports.at[0], names)
                                      : text_count(group->ports.count, "port"))
                 .text);
    int width = (pen->area.width - pen->x - 4) / 2;
    struct table_text before = slot_format(group->kind, group->before);
    pen_print(pen, ROLE_TEXT, " ");
    pen_left(pen, ROLE_TEXT, clamp(text_columns(before.text), 0, width), "%s", before.text);
    pen_print(pen, ROLE_DIM, " %s ", glyph("→", ">"));
    pen_print(pen, ROLE_EDITED, "%s", slot_format(group->kind, group->after).text);
}

static void draw_push(struct pen *pen, const struct changes_row *row)
{
    const struct push_entry *entry = row->entry;
    pen_left(pen, ROLE_DIM, 4, "%u", entry->id);
    pen_print(pen, ROLE_TEXT, "%s ", pushing_time_text(entry->time).text + strlen("2025-"));
    pen_left(pen, ROLE_TEXT, 8, "%s", entry->user.text);
    pen_left(pen, changes_state_role(row), 13, " %s", pushing_state_name(entry, row->remains));
    pen_print(pen, ROLE_TEXT, "%s", entry->text.text);
    pen_print(pen, ROLE_WARNING, "%s", pushing_remains_text(row->remains).text);
}

static void draw_row(struct pen *pen, const struct changes_row *row, bool selected)
{
    if (row->kind == ROW_HEADING) {
        pen_heading(pen, "%s", row->text.text);
        return;
    }
    pen->selected = selected;
    pen_print(pen, ROLE_TEXT, selected ? "> " : "  ");
    if (row->group) {
        draw_group(pen, row);
    } else if (row->entry) {
        draw_push(pen, row);
    } else if (row->kind == ROW_FILE) {
        pen_left(pen, ROLE_DIM, 6, "edit");
        pen_print(pen, ROLE_EDITED, "%s", config_file_name(row->file));
    } else {
        pen_print(pen, ROLE_DIM, "%s", row->text.text);
    }
    pen_newline(pen);
    pen->selected = false;
}

static void draw(struct console *console, void *state, struct rect area)
{
    struct changes *changes = state;
    struct session *session = console_session(console);
    const struct changes_row *selected = list_rows(changes, session);
    struct rect details = {0};
    if (selected && area.width >= SIDE_BY_SIDE_COLUMNS) {
        details = rect_take_right(&area, area.width * 2 / 5);
        rect_take_right(&area, 1);
        draw_vertical_rule(rect_take_right(&area, 1));
        rect_take_right(&area, 1);
    } else if (selected) {
        int spare = area.height - (int)changes->rows.count - 1;
        details = rect_take_bottom(
            &area, clamp(spare, clamp(DETAIL_ROWS, 0, area.height / 2), area.height));
    }

    struct list *list = &changes->list;
    list_layout(list, (int)changes->rows.count, area);
    if (list->top == list->selected && list->top && area.height > 1)
        list->top--; /* so that the first row's heading can come into sight */
    struct pen pen = pen_at(area, 0, 0);
    for (int i = list->top; i < list->count && pen.y < area.height; i++)
        draw_row(&pen, &changes->rows.at[i], i == list->selected && selected);
    if (selected)
        changes_draw_details(session, selected, &changes->opened, details);
}

static void move(struct console *console, void *state, enum motion motion)
{
    struct changes *changes = state;
    list_move(&changes->list, motion);
    changes->direction = motion == MOTION_UP || motion == MOTION_PAGE_UP ? -1 : 1;
    list_rows(changes, console_session(console));
}

static void open_row(struct console *console, void *state)
{
    struct changes *changes = state;
    const struct changes_row *row = list_rows(changes, console_session(console));
    const struct change_group *group = row ? row->group : NULL;
    if (row && row->entry && changes->opened.id == row->entry->id && changes->opened.groups.count)
        group = changes->opened.groups.at[0];
    if (group) {
        console_select_port(console, group->ports.at[0]);
        console_visit_view(console, VIEW_PORT);
    } else if (row && row->kind == ROW_FILE) {
        console_visit_view(console, VIEW_POLICY);
    }
}

static void click(struct console *console, void *state, int x, int y)
{
    struct changes *changes = state;
    if (list_is_selected_at(&changes->list, x, y))
        open_row(console, state);
    else
        list_click(&changes->list, x, y);
}

static void drop_edit(struct console *console, void *state)
{
    struct session *session = console_session(console);
    const struct changes_row *row = list_rows(state, session);
    if (!row || row->kind != ROW_EDIT) {
        console_say(console, SEVERITY_HINT, "select an edit to a table; :revert drops every edit");
        return;
    }
    workspace_unstage(session->workspace, &row->group->ports, 1U << row->group->kind);
    console_say(console, SEVERITY_NOTE, "dropped the edit to %s on %s",
                table_kind_name(row->group->kind),
                text_count(row->group->ports.count, "port").text);
}

static void undo_selected(struct console *console, void *state)
{
    const struct changes_row *row = list_rows(state, console_session(console));
    if (row && row->entry)
        console_run(console, "undo %u", row->entry->id);
    else
        console_say(console, SEVERITY_HINT,
                    "select a push in the history; u takes back the last one");
}

static void run_rollback(struct console *console, void *state)
{
    const struct changes *changes = state;
    console_run(console, "rollback %u", changes->rollback_id);
}

static void roll_back_to_selected(struct console *console, void *state)
{
    struct changes *changes = state;
    const struct changes_row *row = list_rows(changes, console_session(console));
    if (!row || !row->entry) {
        console_say(console, SEVERITY_HINT, "select a push in the history to go back to before it");
        return;
    }
    changes->rollback_id = row->entry->id;
    console_confirm(console,
                    label_printf("Return the ports and the files to before push %u, taking back "
                                 "later pushes and the saves since the one before?",
                                 row->entry->id)
                        .text,
                    run_rollback);
}

static void push_again(struct console *console, void *state)
{
    (void)state;
    console_run(console, "repush");
}

static void run_apply(struct console *console, void *state)
{
    (void)state;
    console_run(console, "apply");
}

static void apply_files(struct console *console, void *state)
{
    (void)state;
    console_confirm(console, "Make every port match the files?", run_apply);
}

static void push_on_trial(struct console *console, void *state)
{
    (void)state;
    console_run(console, "push --confirm %d", TRIAL_SECONDS);
}

static void confirm(struct console *console, void *state)
{
    (void)state;
    console_run(console, "confirm");
}

static bool offers(const struct console *console, const void *state, const struct action *action)
{
    const struct changes *changes = state;
    struct push_summary summary = pusher_summary(console_session(console)->pusher);
    if (action->run == confirm)
        return summary.confirm_in >= 0;
    if (action->run == push_on_trial)
        return summary.edited || summary.rules_edited;
    if (action->run == push_again)
        return summary.drifted;
    if (action->run == apply_files)
        return summary.off_files || summary.drifted || summary.unsaved;
    if ((size_t)changes->list.selected >= changes->rows.count)
        return false;
    const struct changes_row *row = &changes->rows.at[changes->list.selected];
    return action->run == drop_edit ? row->kind == ROW_EDIT
           : action->run == undo_selected || action->run == roll_back_to_selected
               ? row->kind == ROW_PUSH
               : is_selectable(row);
}

static void release(void *state)
{
    struct changes *changes = state;
    vec_free(&changes->rows);
    change_groups_free(&changes->edits);
    opened_push_free(&changes->opened);
}

static const struct action actions[] = {
    {"keep-push", "c", "confirm", "confirm a push that is on trial", ACTION_WRITES, confirm},
    {"push-on-trial", "t", "trial", "push, and take it back in 60 s unless confirmed",
     ACTION_WRITES, push_on_trial},
    {"drop-edit", "x Delete", "drop", "drop the selected edit", 0, drop_edit},
    {"push-again", "r", "repush", "push again to the ports that lost it", ACTION_WRITES,
     push_again},
    {"apply-files", "a", "apply", "make every port match the files", ACTION_WRITES, apply_files},
    {"open-change", "Enter", "go to", "go to the first of its ports", 0, open_row},
    {"undo-selected", "U", "undo this", "take back the selected push", ACTION_WRITES,
     undo_selected},
    {"roll-back", "R", "rollback", "return the ports and the files to before the selected push",
     ACTION_WRITES, roll_back_to_selected},
    {NULL},
};

const struct view changes_view = {
    .name = "Changes",
    .about = "The plan is what p would write. Drift is where a port has lost what was pushed, or "
             "differs from OpenSM's files. The history has every push to this fabric, from any "
             "run of ibqos with this state folder; u takes them back, the newest first.",
    .state_size = sizeof(struct changes),
    .actions = actions,
    .draw = draw,
    .move = move,
    .click = click,
    .offers = offers,
    .release = release,
};
