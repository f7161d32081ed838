/* What each command must have done. */
#include "internal.h"

void after_undo(struct judge *judge, unsigned number)
{
    const struct judged_push *push = &judge->pushes[number];
    const struct look *old = &judge->old, *now = &judge->now;
    expect_only_policy_written(judge, push->edits_policy);
    note_undone(judge, number);
    each_cell (cell) {
        bool was_held = !cell_differs(&old->live, &push->after, cell);
        /* A rule that was saved earlier may have come into force with it, and may go with it. */
        if (!push->own[cell] && cell_differs(&push->before, &push->after, cell) &&
            !*judge->their_sls.at[cell].text)
            continue;
        if (!push->own[cell])
            expect_live(judge, &old->live, cell, "an undo leaves what is not its own");
        else if (was_held || has_moved(judge, cell))
            expect_live(judge, &push->before, cell, "an undo restores its own");
        if (push->own[cell] && !*judge->their_sls.at[cell].text && was_held)
            expect_rule(judge, has_moved(judge, cell), "an undo takes its rule out of the SA");
        if (push->own[cell] && push->is_saved_back && !push->ports_disturbed &&
            !push->files_disturbed && cell < PORT_CELLS)
            judge->unsaved.at[cell] = now->live.at[cell];
    }
    move_base(judge);
}

static void after_push(struct judge *judge, const char *result)
{
    bool told = strstr(result, "the reload also changed");
    each_cell (cell) {
        if (*judge->draft.at[cell].text)
            expect_cell(judge, &judge->now.live, &judge->draft, cell, "a push is in force");
        else if (!judge->loose[cell] && !told)
            expect_live(judge, &judge->old.live, cell, "a push tells of all that it changes");
    }
}

static void after_apply(struct judge *judge)
{
    each_port_cell (cell) {
        if (!is_dropped(judge, cell) && !judge->edits_keys)
            expect_cell(judge, &judge->now.live, &judge->now.filed, cell, "apply gives the files");
        judge->unsaved.at[cell] = nothing;
    }
}

static bool starts_with(const char *line, const char *start)
{
    return !strncmp(line, start, strlen(start));
}

static void after_write(struct judge *judge, const char *line, unsigned number, const char *result)
{
    bool is_push = starts_with(line, "push"), is_apply = starts_with(line, "apply");
    bool edited_policy = judge->edits_policy;
    judge->edits_policy |= starts_with(line, "flip");
    expect_only_policy_written(judge, judge->edits_policy);
    if (is_push)
        after_push(judge, result);
    if (is_apply)
        after_apply(judge);
    if (number && strstr(line, "--confirm"))
        judge->trial = number;
    if (number)
        note_push(judge, number, is_apply || strstr(result, "the reload also changed"));
    else
        expect_no_change(judge, "what is not journalled changes nothing");
    if (is_push)
        drop_draft(judge);
    else
        each_cell (cell)
            doubt_draft(judge, cell);
    judge->edits_policy = edited_policy && !is_push;
}

/* A reload of the SM must not cost what was pushed earlier. */
static void expect_still_held(struct judge *judge, const struct cells *held)
{
    each_port_cell (cell)
        if (!*judge->draft.at[cell].text && !judge->loose[cell])
            expect_cell(judge, &judge->now.live, held, cell, "a push keeps earlier pushes");
}

static void after_rollback(struct judge *judge, unsigned number)
{
    const struct judged_push *first = &judge->pushes[number];
    struct cells wanted = {0};
    for (unsigned later = judge->last_push; later >= number; later--) {
        const struct judged_push *push = &judge->pushes[later];
        each_cell (cell)
            if (push->own[cell] && push->state &&
                (judged_is_live(push) || !strcmp(wanted.at[cell].text, push->after.at[cell].text)))
                wanted.at[cell] = push->before.at[cell];
        note_undone(judge, later);
    }
    each_cell (cell) {
        expect_live(judge, first->ports_disturbed ? &wanted : &first->before, cell,
                    "a rollback gives the ports of before");
        if (!first->files_disturbed)
            expect_cell(judge, &judge->now.filed, &first->base.filed, cell,
                        "a rollback gives the files of before");
        if (judge->has_saved)
            loosen_cell(judge, cell);
    }
    expect_rule(judge, first->files_disturbed || look_same_lines(&judge->now, &first->base),
                "a rollback gives the lines of before");
    move_base(judge);
}

static void expect_saved(struct judge *judge, unsigned cell, bool takes_live)
{
    const struct look *now = &judge->now;
    bool drafted = *judge->draft.at[cell].text;
    if (drafted && cell_differs(&judge->draft, &now->live, cell))
        expect_cell(judge, &now->filed, &judge->draft, cell, "a save writes the draft");
    else if (drafted || judge->loose[cell] || is_dropped(judge, cell))
        return;
    else if (takes_live && cell < PORT_CELLS && !judge->touched[cell])
        expect_cell(judge, &now->filed, &now->live, cell, "save --live writes what is live");
    else if (judge->touched[cell])
        expect_cell(judge, &now->filed, &judge->unsaved, cell, "a save writes what was pushed");
    else
        expect_cell(judge, &now->filed, &judge->old.filed, cell, "a save leaves the rest");
}

static void after_save(struct judge *judge, const char *line, const struct cells *unsaved)
{
    expect_rule(judge, !judge->trial, "nothing is saved during a trial");
    judge->unsaved = *unsaved;
    each_cell (cell) {
        expect_cell(judge, &judge->now.live, &judge->old.live, cell, "a save changes only files");
        if (starts_with(line, "check"))
            loosen_cell(judge, cell);
        expect_saved(judge, cell, strstr(line, "--live"));
        judge->touched[cell] |= strstr(line, "--live") != NULL;
        judge->unsaved.at[cell] = nothing;
    }
    /* A rule that is saved and not pushed may stand in an undo's way. */
    if (judge->edits_policy)
        judge->disturbed = true;
    judge->their_key = nothing;
    judge->edits_keys = false;
    judge->has_saved = judge->base_has_saves = true;
}

static void after_reload(struct judge *judge)
{
    expect_rule(judge, look_same_files(&judge->old, &judge->now), "a reload writes no file");
    each_cell (cell) {
        expect_live(judge, &judge->old.live, cell, "a reload writes no port");
        if (cell >= PORT_CELLS)
            doubt_draft(judge, cell);
    }
    note_drift(judge);
    judge->stale = false;
}

static void after_quiet(struct judge *judge, const char *line)
{
    expect_no_change(judge, "an edit or a report changes nothing");
    judge->edits_policy |= starts_with(line, "policy");
    judge->edits_keys |= starts_with(line, "option");
    if (starts_with(line, "revert"))
        drop_draft(judge);
    if (starts_with(line, "confirm")) {
        judge->pushes[judge->trial].state = "live";
        judge->trial = 0;
    }
}

static void after_failure(struct judge *judge, const char *line, unsigned number)
{
    each_cell (cell)
        expect_live(judge, &judge->old.live, cell, "a failure changes nothing");
    expect_rule(judge, look_same_files(&judge->old, &judge->now), "a failure writes no file");
    note_drift(judge);
    bool needs_reason = starts_with(line, "push --force") || starts_with(line, "save");
    expect_rule(judge, !needs_reason || judge->disturbed || judge->trial, "a refusal has a reason");
    if (number > judge->last_push) {
        note_push(judge, number, true);
        judge->pushes[number].state = "rolled back";
        judge->base_is_unsure = true;
    }
}

json_t *json_of(const struct sequence_reply *reply)
{
    return json_loads(reply->output, JSON_DISABLE_EOF_CHECK, NULL);
}

unsigned number_in(const json_t *object, const char *key)
{
    return (unsigned)json_integer_value(json_object_get(object, key));
}

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

struct sequence_reply run_and_tell(struct judge *judge, const char *line)
{
    fprintf(judge->story, "%s\n", line);
    struct sequence_reply reply = judge->world->run(judge->world, line);
    fprintf(judge->story, "    # %s: %s\n", reply.ok ? "ok" : "error", reply.result.text);
    return reply;
}

static void after_command(struct judge *judge, const char *line, const struct sequence_reply *reply)
{
    struct cells held = judge->held, unsaved = judge->unsaved;
    json_t *answer = json_of(reply);
    unsigned number = number_in(answer, "push");
    bool fixed = json_array_size(json_object_get(answer, "fixed"));
    bool writes = json_object_get(answer, "push");
    json_decref(answer);
    look_again(judge);
    if (reply->ok && starts_with(line, "push"))
        expect_still_held(judge, &held);

    if (number >= JUDGE_PUSHES)
        expect_rule(judge, false, "pushes are numbered from 1");
    else if (fixed || (reply->ok && starts_with(line, "save")))
        after_save(judge, line, &unsaved);
    else if (!reply->ok)
        after_failure(judge, line, number);
    else if (starts_with(line, "rollback"))
        after_rollback(judge, (unsigned)strtoul(strchr(line, ' '), NULL, 10));
    else if (starts_with(line, "reload"))
        after_reload(judge);
    else if (!writes || starts_with(line, "confirm"))
        after_quiet(judge, line);
    else if (number && number <= judge->last_push)
        after_undo(judge, number);
    else
        after_write(judge, line, number, reply->result.text);
    expect_their_lines(judge);
}

bool judge_run(struct judge *judge, const char *format, ...)
{
    if (judge->failed)
        return false;
    va_list args;
    va_start(args, format);
    char *line = xvasprintf(format, args);
    va_end(args);
    struct sequence_reply reply = run_and_tell(judge, line);
    if (reply.ok && strstr(line, "--confirm 1 "))
        judge->world->stop_time(judge->world);
    after_command(judge, line, &reply);
    free(line);
    return reply.ok;
}
