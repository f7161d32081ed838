/* The selected row of the Changes view, in full. */
#include "changes.h"

#include "sm/push/link.h"
#include "ui/pushing.h"

enum {
    LABEL_COLUMNS = 8,
    PORTS_OPENED = 4096, /* a larger push takes longer to decode than a key may wait */
    LINES_COMPARED = 500,
};

enum role changes_state_role(const struct changes_row *row)
{
    enum push_state state = row->entry->state;
    if (state == PUSH_CUT_OFF || state == PUSH_OWED)
        return ROLE_ERROR;
    if (state == PUSH_WRITING || state == PUSH_UNCONFIRMED || row->remains.lost ||
        row->remains.lines_lost)
        return ROLE_WARNING;
    return state == PUSH_LIVE ? ROLE_GOOD : ROLE_DIM;
}

/* The items that `other` does not have in the same place stand out. Lines break after a comma. */
static void draw_value(struct pen *pen, const char *label, enum table_kind kind, slot_value value,
                       slot_value other)
{
    struct table_text text = slot_format(kind, value), other_text = slot_format(kind, other);
    char *rest = text.text, *other_rest = other_text.text;
    pen_left(pen, ROLE_DIM, LABEL_COLUMNS, " %s", label);
    while (rest) {
        const char *item = strsep(&rest, ","), *counterpart = strsep(&other_rest, ",");
        bool differs = other && (!counterpart || strcmp(item, counterpart) != 0);
        if (pen->x + (int)strlen(item) + 2 > pen->area.width) {
            pen_newline(pen);
            pen->x = LABEL_COLUMNS;
        }
        pen_print(pen, differs ? ROLE_EDITED : ROLE_TEXT, "%s%s", item, differs ? "*" : "");
        pen_print(pen, ROLE_DIM, rest ? "," : "");
    }
    pen_newline(pen);
}

static void draw_change(struct pen *pen, const struct change_group *group, const char *before,
                        const char *after)
{
    pen_left(pen, ROLE_DIM, LABEL_COLUMNS, " %s", table_kind_name(group->kind));
    pen_print(pen, ROLE_TEXT, "%s",
              ports_text(&group->ports, pen->area.width - LABEL_COLUMNS).text);
    pen_print(pen, ROLE_DIM, group->some_inputs ? " (some inputs)" : "");
    pen_newline(pen);
    draw_value(pen, before, group->kind, group->before, NULL);
    if (group->found)
        draw_value(pen, "now", group->kind, group->found, group->before);
    draw_value(pen, after, group->kind, group->after, group->before);
}

static void advise(struct pen *pen, enum role role, const char *text)
{
    pen->x = 1;
    pen_wrap(pen, role, "%s", text);
}

/* Takes off the lines that both texts begin and end with. */
static void trim_common_lines(struct slice *a, struct slice *b)
{
    size_t most = a->length < b->length ? a->length : b->length, head = 0, tail = 0;
    for (size_t i = 0; i < most && a->at[i] == b->at[i]; i++)
        head = a->at[i] == '\n' ? i + 1 : head;
    for (size_t i = 1; i <= most - head && a->at[a->length - i] == b->at[b->length - i]; i++)
        tail = a->at[a->length - i] == '\n' ? i - 1 : tail;
    *a = (struct slice){a->at + head, a->length - head - tail};
    *b = (struct slice){b->at + head, b->length - head - tail};
}

static struct slice take_line(struct slice *text)
{
    const char *end = memchr(text->at, '\n', text->length);
    struct slice line = {text->at, end ? (size_t)(end - text->at) : text->length};
    size_t taken = line.length + (end != NULL);
    *text = (struct slice){text->at + taken, text->length - taken};
    return line;
}

/* Steps `text` past the line, if it comes soon. */
static bool skip_to_line(struct slice *text, struct slice line)
{
    struct slice rest = *text;
    for (int i = 0; i < LINES_COMPARED && rest.length; i++) {
        struct slice other = take_line(&rest);
        if (other.length == line.length && !memcmp(other.at, line.at, line.length)) {
            *text = rest;
            return true;
        }
    }
    return false;
}

static void draw_own_lines(struct pen *pen, enum role role, char mark, struct slice text,
                           struct slice other)
{
    for (int i = 0; i < LINES_COMPARED && text.length && pen->y < pen->area.height; i++) {
        struct slice line = take_line(&text);
        if (skip_to_line(&other, line))
            continue;
        struct label shown = label_printf("%.*s", (int)line.length, line.at);
        shown.text[strcspn(shown.text, "\r")] = '\0';
        pen_print(pen, role, " %c %s", mark, shown.text + strspn(shown.text, " \t"));
        pen_newline(pen);
    }
}

static void draw_file_change(struct pen *pen, const struct file_change *change)
{
    struct slice before = {change->before.at ? change->before.at : "", change->before.length};
    struct slice after = {change->after.at ? change->after.at : "", change->after.length};
    trim_common_lines(&before, &after);
    draw_own_lines(pen, ROLE_DIM, '-', before, after);
    draw_own_lines(pen, ROLE_EDITED, '+', after, before);
}

void opened_push_free(struct opened_push *opened)
{
    record_free(&opened->record);
    change_groups_free(&opened->groups);
    *opened = (struct opened_push){0};
}

static void open_push(struct pusher *pusher, const struct push_entry *entry,
                      struct opened_push *opened)
{
    opened_push_free(opened);
    opened->id = entry->id;
    struct error error;
    if (entry->ports <= PORTS_OPENED &&
        !pusher_load(pusher, entry->id, false, &opened->record, &error))
        opened->problem = error;
    plan_chain(&opened->record.plan, &opened->record.reloaded);
    vec_each (change, &opened->record.plan)
        change_groups_add(&opened->groups, change->port, &change->before, &change->after, NULL);
}

static struct label setting_text(const struct port *port, struct link_setting setting)
{
    struct link_choices usable = link_usable(port, setting);
    bool speeds = setting.speed || setting.speed_ext;
    return label_printf(
        "%s%s%s%s%s", setting.width ? link_widths_text(usable.width).text : "",
        setting.width ? " " : "", speeds ? link_speeds_text(link_speeds_of(usable)).text : "",
        speeds ? " " : "", setting.vls ? text_count(vls_from_code(setting.vls), "VL").text : "");
}

static void draw_record(struct pen *pen, const struct opened_push *opened)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        if (opened->record.files[file].changed) {
            advise(pen, ROLE_TEXT, config_file_name(file));
            draw_file_change(pen, &opened->record.files[file]);
        }
    }
    vec_each (group, &opened->groups)
        if (pen->y < pen->area.height)
            draw_change(pen, *group, "before", "after");
    vec_each (link, &opened->record.links) {
        pen_print(pen, ROLE_TEXT, " %s  %s %s ", port_name(link->port).text,
                  setting_text(link->port, link->before).text, glyph("→", ">"));
        pen_print(pen, ROLE_EDITED, "%s", setting_text(link->port, link->after).text);
        pen_newline(pen);
    }
}

static void draw_push(struct pen *pen, struct pusher *pusher, const struct changes_row *row,
                      struct opened_push *opened)
{
    static const char *const advice[PUSH_STATES] = {
        [PUSH_CUT_OFF] = "Its ports may hold old or new values. U restores them all.",
        [PUSH_UNCONFIRMED] = "c keeps it; U takes it back now.",
        [PUSH_OWED] = "Some old values are not back. U tries again; :undo --forget gives up.",
    };
    const struct push_entry *entry = row->entry;
    if (opened->id != entry->id)
        open_push(pusher, entry, opened);
    pen_heading(pen, "Push %u: %s%s %s", entry->id, pushing_state_name(entry, row->remains),
                row->remains.all_lost ? ", pushed" : " since",
                pushing_time_text(entry->state_time).text);
    if (advice[entry->state])
        advise(pen, changes_state_role(row), advice[entry->state]);
    if (*opened->problem.text)
        advise(pen, ROLE_ERROR, opened->problem.text);
    if (row->remains.lost || row->remains.lines_lost)
        advise(
            pen, ROLE_WARNING,
            label_printf("Since then: %s.", pushing_remains_text(row->remains).text + strlen("; "))
                .text);
    if (entry->ports > PORTS_OPENED)
        advise(pen, ROLE_TEXT, entry->text.text);
    draw_record(pen, opened);
}

void changes_draw_details(struct session *session, const struct changes_row *row,
                          struct opened_push *opened, struct rect area)
{
    struct pen pen = pen_at(area, 0, 0);
    if (row->kind == ROW_PUSH) {
        draw_push(&pen, session->pusher, row, opened);
    } else if (row->kind == ROW_FILE) {
        pen_heading(&pen, "Edit to %s", config_file_name(row->file));
        if (row->file == CONFIG_OPENSM)
            advise(&pen, ROLE_EDITED, session->config->settings.qos ? "qos TRUE" : "qos FALSE");
        else
            draw_file_change(
                &pen, &(struct file_change){
                          true, config_text(workspace_applied(session->workspace), row->file),
                          config_text(session->config, row->file)});
    } else if (row->kind == ROW_RELOAD) {
        pen_heading(&pen, "OpenSM's sweep on %s", text_count(row->group->ports.count, "port").text);
        draw_change(&pen, row->group, "live", "files");
        advise(&pen, ROLE_WARNING,
               "The push reloads OpenSM, which may then program this from opensm.conf; that is "
               "journalled, and u takes it back. A table of a push that is still live is kept.");
    } else if (row->kind == ROW_EDIT) {
        pen_heading(&pen, "Edit on %s", text_count(row->group->ports.count, "port").text);
        draw_change(&pen, row->group, row->group->found ? "was" : "live", "draft");
        if (row->group->found)
            advise(&pen, ROLE_WARNING,
                   "Someone else has changed it since. x drops the edit; :push --overwrite "
                   "replaces theirs.");
    } else {
        bool lost = row->kind == ROW_LOST;
        pen_heading(&pen, "%s on %s", lost ? "Lost" : "Off the files",
                    text_count(row->group->ports.count, "port").text);
        draw_change(&pen, row->group, "live", lost ? "pushed" : "files");
        advise(&pen, ROLE_HINT, lost ? "r pushes it again." : "a makes the ports match the files.");
    }
}
