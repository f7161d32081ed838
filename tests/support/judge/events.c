/* What must hold after a flap, a restart, a trial's end or someone else's edit. */
#include "internal.h"

#include "sm/session/lock.h"

enum {
    LAPSE_PATIENCE_SECONDS = 60
};

static void play_event(struct judge *judge, const char *name, void (*event)(struct world *world))
{
    fprintf(judge->story, "# %s\n", name);
    event(judge->world);
    look_again(judge);
    expect_their_lines(judge);
}

static void after_sweep(struct judge *judge)
{
    expect_rule(judge, look_same_files(&judge->old, &judge->now), "a sweep writes no file");
    note_drift(judge);
}

void judge_flap(struct judge *judge, const char *host)
{
    struct cells held = judge->held;
    fprintf(judge->story, "# the cable of %s flaps\n", host);
    judge->world->flap(judge->world, host);
    look_again(judge);
    after_sweep(judge);
    if (!judge->world->is_master)
        return;
    each_port_cell (cell)
        if (*held.at[cell].text || (is_as_filed(&judge->old, cell) && !judge->others_edited))
            expect_cell(judge, &judge->now.live, &judge->old.live, cell,
                        "a port that returns gets what was in force");
}

void judge_hang_up_sm(struct judge *judge)
{
    struct cells unsaved = judge->unsaved, held = judge->held;
    play_event(judge, "the SM gets SIGHUP", judge->world->hang_up_sm);
    after_sweep(judge);
    if (!judge->world->is_master)
        return;
    each_cell (cell) {
        if (cell >= PORT_CELLS)
            doubt_draft(judge, cell);
        else if (*unsaved.at[cell].text)
            expect_cell(judge, &judge->now.live, &held, cell, "SIGHUP leaves what was pushed");
    }
}

/* Whoever changed a port or a line meanwhile may leave a part of it owed. */
static void after_trial(struct judge *judge, unsigned number, bool ports_are_known)
{
    struct judged_push *push = &judge->pushes[number];
    bool may_owe = push->ports_disturbed || push->files_disturbed;
    if (ports_are_known) {
        after_undo(judge, number);
    } else {
        expect_only_policy_written(judge, push->edits_policy);
        note_undone(judge, number);
        move_base(judge);
    }
    if (may_owe && strcmp(history_state(judge, number).text, "undone") != 0)
        push->state = NULL;
}

void judge_lapse(struct judge *judge)
{
    double deadline = monotonic_seconds() + LAPSE_PATIENCE_SECONDS;
    bool waits = true;
    fprintf(judge->story, "# the trial runs out\n");
    while (waits && monotonic_seconds() < deadline) {
        judge->world->pass_time(judge->world);
        struct label state = history_state(judge, judge->trial);
        waits = !strcmp(state.text, "unconfirmed") || !strcmp(state.text, "writing");
    }
    expect_rule(judge, !waits, "a trial ends");
    look_again(judge);
    after_trial(judge, judge->trial, true);
    expect_their_lines(judge);
}

static void forget_run(struct judge *judge)
{
    drop_draft(judge);
    judge->held = judge->unsaved = (struct cells){0};
    memset(judge->touched, 0, sizeof judge->touched);
    judge->edits_policy = judge->edits_keys = judge->stale = false;
    for (unsigned number = 1; number <= judge->last_push; number++)
        judge->pushes[number].is_saved_back = false;
}

void expect_fresh_start(struct judge *judge)
{
    bool by_files = judge->world->is_master || !strstr(judge->now.text[CONFIG_POLICY], "-scope");
    each_cell (cell)
        if ((by_files || cell >= PORT_CELLS) && !is_dropped(judge, cell))
            expect_cell(judge, &judge->now.live, &judge->now.filed, cell,
                        "an SM that starts goes by the files");
}

void judge_restart_ibqos(struct judge *judge)
{
    bool is_master = judge->world->is_master;
    play_event(judge, "ibqos restarts", judge->world->restart_ibqos);
    if (judge->trial)
        after_trial(judge, judge->trial, !is_master);
    else if (is_master)
        after_sweep(judge);
    else
        expect_no_change(judge, "a restart changes nothing");
    if (is_master) {
        note_drift(judge);
        expect_fresh_start(judge);
        disturb_pushes(judge, 1, !look_same_files(&judge->start, &judge->now) || judge->last_push,
                       false);
    }
    forget_run(judge);
}

void judge_restart_sm(struct judge *judge)
{
    if (judge->world->is_master) {
        judge_restart_ibqos(judge);
        return;
    }
    play_event(judge, "the SM restarts", judge->world->restart_sm);
    after_sweep(judge);
    expect_fresh_start(judge);
}

static const char *find_line(const char *text, const char *start)
{
    const char *found = start ? strstr(text, label_printf("\n%s", start).text) : NULL;
    return found ? found + 1 : NULL;
}

void judge_their_edit(struct judge *judge, enum config_file file, const char *line,
                      const char *start, const char *next)
{
    const char *text = judge->now.text[file], *replaced = find_line(text, start);
    const char *at = replaced ? replaced : find_line(text, next);
    at = at ? at : text + strlen(text);
    char *edited = xasprintf("%.*s%s\n%s", (int)(at - text), text, line,
                             replaced ? at + strcspn(at, "\n") + 1 : at);
    fprintf(judge->story, "# someone else writes in %s: %s\n", config_file_name(file), line);
    look_write_file(judge->world, file, edited);
    free(edited);
    look_again(judge);
    each_cell (cell) {
        if (!cell_differs(&judge->old.filed, &judge->now.filed, cell))
            continue;
        doubt_draft(judge, cell);
        if (cell >= PORT_CELLS)
            judge->their_sls.at[cell] = judge->now.filed.at[cell];
    }
    if (!start)
        *vec_add(&judge->their_lines) = (struct their_line){file, label_printf("%s", line)};
    else if (file == CONFIG_OPENSM)
        judge->their_key = label_printf("%s", line);
    judge->stale = judge->others_edited = true;
    disturb_pushes(judge, 1, false, true);
    move_base(judge);
}
