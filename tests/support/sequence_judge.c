#include "support/sequence_judge.h"

#include "sm/session/lock.h"

#include <jansson.h>

enum {
    LAPSE_PATIENCE_SECONDS = 60
};

static const char *const first_files[CONFIG_FILES] = {
    "# The site's settings.\nqos TRUE\nqos_vlarb_low 0:64,1:64,2:64,3:64\nqos_vlarb_high 0:64\n"
    "qos_high_limit 0\nqos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3\nqos_swe_vlarb_hihg 3:64\n",
    "# The site's policy.\nqos-ulps\n    default : 0\n    any, service-id 0x100 : 1\n"
    "    any, service-id 0x200 : 2\nend-qos-ulps\n",
    "# The site's partitions.\nDefault=0x7fff, ipoib : ALL=full;\n",
};

static const struct label nothing;

/* ---- Rules ---- */

static void expect(struct judge *judge, bool holds, const char *rule)
{
    if (!holds && !judge->failed)
        fprintf(judge->story, "BROKEN: %s\n", rule);
    judge->failed |= !holds;
}

static void expect_cell(struct judge *judge, const struct cells *actual, const struct cells *wanted,
                        unsigned cell, const char *rule)
{
    if (judge->failed || !*wanted->at[cell].text || !cell_differs(actual, wanted, cell))
        return;
    expect(judge, false, rule);
    fprintf(judge->story, "%s is %s, not %s\n", cell_name(cell).text, actual->at[cell].text,
            wanted->at[cell].text);
}

static bool has_moved(const struct judge *judge, unsigned cell)
{
    return cell_differs(&judge->old.live, &judge->now.live, cell);
}

static bool is_as_filed(const struct look *look, unsigned cell)
{
    return !cell_differs(&look->live, &look->filed, cell);
}

static bool is_dropped(const struct judge *judge, unsigned cell)
{
    return judge->world->drops_limit && cell_kind(cell) == TABLE_LIMIT;
}

/* Whenever the SM reads the policy, the SA follows it, whoever wrote it. */
static void expect_live(struct judge *judge, const struct cells *wanted, unsigned cell,
                        const char *rule)
{
    if (cell < PORT_CELLS || !is_as_filed(&judge->now, cell))
        expect_cell(judge, &judge->now.live, wanted, cell, rule);
}

static void expect_no_change(struct judge *judge, const char *rule)
{
    each_cell (cell)
        expect_cell(judge, &judge->now.live, &judge->old.live, cell, rule);
    expect(judge, look_same_files(&judge->old, &judge->now), rule);
}

static void expect_only_policy_written(struct judge *judge, bool edits_policy)
{
    const struct look *old = &judge->old, *now = &judge->now;
    expect(judge, edits_policy || look_same_files(old, now), "pushing tables writes no file");
    expect(judge, !strcmp(old->text[CONFIG_OPENSM], now->text[CONFIG_OPENSM]),
           "a push or an undo leaves opensm.conf");
    each_port_cell (cell)
        expect_cell(judge, &now->filed, &old->filed, cell, "a push or an undo leaves saved tables");
}

static void expect_their_lines(struct judge *judge)
{
    const char *rule = "other people's lines stay";
    vec_each (line, &judge->their_lines)
        expect(judge, strstr(judge->now.text[line->file], line->text.text),
               label_printf("%s: %s", rule, line->text.text).text);
    expect(judge, strstr(judge->now.text[CONFIG_OPENSM], judge->their_key.text), rule);
    each_cell (cell)
        expect_cell(judge, &judge->now.filed, &judge->their_sls, cell, rule);
}

/* ---- Keeping track ---- */

static void look_again(struct judge *judge)
{
    judge->old = judge->now;
    look_take(judge->world, &judge->now);
    each_cell (cell) {
        bool refiled = cell_differs(&judge->old.filed, &judge->now.filed, cell);
        if (has_moved(judge, cell) || (refiled && !is_as_filed(&judge->now, cell)))
            judge->held.at[cell] = judge->unsaved.at[cell] = nothing;
    }
}

static void loosen(struct judge *judge, unsigned cell)
{
    judge->draft.at[cell] = nothing;
    judge->loose[cell] = judge->touched[cell] = true;
}

static void doubt_draft(struct judge *judge, unsigned cell)
{
    if (*judge->draft.at[cell].text)
        loosen(judge, cell);
}

void judge_stage(struct judge *judge, unsigned cell, const char *value)
{
    loosen(judge, cell);
    judge->their_sls.at[cell] = nothing;
    if (value && !is_dropped(judge, cell)) {
        judge->draft.at[cell] = label_printf("%s", value);
        judge->loose[cell] = false;
    }
}

static void drop_draft(struct judge *judge)
{
    each_cell (cell) {
        judge->draft.at[cell] = nothing;
        judge->loose[cell] = false;
    }
}

static void disturb(struct judge *judge, unsigned from, bool ports, bool files)
{
    for (unsigned number = from; number <= judge->last_push; number++) {
        judge->pushes[number].ports_disturbed |= ports;
        judge->pushes[number].files_disturbed |= files;
    }
    judge->disturbed |= from == 1 && (ports || files);
}

/* For what moved by no push or undo. */
static void note_drift(struct judge *judge)
{
    each_cell (cell)
        if (has_moved(judge, cell)) {
            doubt_draft(judge, cell);
            disturb(judge, 1, true, false);
        }
}

/* For files that changed by no push or save. */
static void move_base(struct judge *judge)
{
    if (!judge->base_has_saves)
        judge->base = judge->now;
    else if (!look_same_files(&judge->old, &judge->now))
        judge->base_is_unsure = true;
}

static bool is_live(const struct judged_push *push)
{
    return !push->state || !strcmp(push->state, "live") || !strcmp(push->state, "unconfirmed");
}

static void note_push(struct judge *judge, unsigned number, bool is_apply)
{
    struct judged_push *push = &judge->pushes[judge->last_push = number];
    *push = (struct judged_push){.state = judge->trial == number ? "unconfirmed" : "live",
                                 .before = judge->old.live,
                                 .after = judge->now.live,
                                 .base = judge->base,
                                 .edits_policy = judge->edits_policy,
                                 .is_saved_back = !is_apply,
                                 .files_disturbed = judge->base_is_unsure};
    each_cell (cell) {
        bool meant = *judge->draft.at[cell].text || judge->loose[cell];
        bool written = cell_differs(&judge->old.filed, &judge->now.filed, cell);
        push->own[cell] =
            has_moved(judge, cell) && (cell < PORT_CELLS || written || *judge->draft.at[cell].text);
        judge->touched[cell] |= has_moved(judge, cell) || written;
        /* A table that was off the files is off them again after the undo, and not saved. */
        if (push->own[cell] && !*judge->unsaved.at[cell].text &&
            cell_differs(&judge->old.filed, &judge->old.live, cell) &&
            cell_differs(&judge->old.filed, &judge->now.live, cell))
            push->is_saved_back = false;
        if (push->own[cell] && meant && !is_apply)
            judge->held.at[cell] = judge->unsaved.at[cell] = judge->now.live.at[cell];
    }
    judge->base = judge->now;
    judge->base_has_saves = judge->base_is_unsure = false;
}

static void note_undone(struct judge *judge, unsigned number)
{
    struct judged_push *push = &judge->pushes[number];
    push->state = is_live(push) ? "undone" : push->state;
    judge->trial = judge->trial == number ? 0 : judge->trial;
    each_cell (cell) {
        judge->touched[cell] |= cell_differs(&push->before, &push->after, cell);
        /* An edit of the lines next to it may include the undone change. */
        if (cell >= PORT_CELLS && push->own[cell] && judge->edits_policy)
            loosen(judge, cell);
        if (push->own[cell] || (cell >= PORT_CELLS && push->edits_policy))
            doubt_draft(judge, cell);
        if (push->own[cell])
            judge->held.at[cell] = judge->unsaved.at[cell] = nothing;
    }
    disturb(judge, number + 1, true, true);
    for (unsigned later = number + 1; later <= judge->last_push; later++)
        if (is_live(&judge->pushes[later]))
            disturb(judge, 1, true, true);
}

/* ---- Commands ---- */

static void after_undo(struct judge *judge, unsigned number)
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
            expect(judge, has_moved(judge, cell), "an undo takes its rule out of the SA");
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
            if (push->own[cell] && push->state && is_live(push))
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
            loosen(judge, cell);
    }
    expect(judge, first->files_disturbed || look_same_lines(&judge->now, &first->base),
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
    expect(judge, !judge->trial, "nothing is saved during a trial");
    judge->unsaved = *unsaved;
    each_cell (cell) {
        expect_cell(judge, &judge->now.live, &judge->old.live, cell, "a save changes only files");
        if (starts_with(line, "check"))
            loosen(judge, cell);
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
    expect(judge, look_same_files(&judge->old, &judge->now), "a reload writes no file");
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
    expect(judge, look_same_files(&judge->old, &judge->now), "a failure writes no file");
    note_drift(judge);
    bool needs_reason = starts_with(line, "push --force") || starts_with(line, "save");
    expect(judge, !needs_reason || judge->disturbed || judge->trial, "a refusal has a reason");
    if (number > judge->last_push) {
        note_push(judge, number, true);
        judge->pushes[number].state = "rolled back";
        judge->base_is_unsure = true;
    }
}

static json_t *json_of(const struct sequence_reply *reply)
{
    return json_loads(reply->output, JSON_DISABLE_EOF_CHECK, NULL);
}

static unsigned number_in(const json_t *object, const char *key)
{
    return (unsigned)json_integer_value(json_object_get(object, key));
}

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static struct sequence_reply tell(struct judge *judge, const char *line)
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
        expect(judge, false, "pushes are numbered from 1");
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
    struct sequence_reply reply = tell(judge, line);
    if (reply.ok && strstr(line, "--confirm 1 "))
        judge->world->stop_time(judge->world);
    after_command(judge, line, &reply);
    free(line);
    return reply.ok;
}

/* ---- Reports ---- */

static bool is_listed(const json_t *differences, unsigned cell)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        const json_t *ports = json_object_get(difference, "ports");
        if (strcmp(text_in(difference, "table"), table_kind_name(cell_kind(cell))) != 0)
            continue;
        for (size_t j = 0; j < json_array_size(ports); j++)
            if (!strcmp(text_in(json_array_get(ports, j), "node"), cell_port(cell)->node) &&
                number_in(json_array_get(ports, j), "port") == cell_port(cell)->number)
                return true;
    }
    return false;
}

static void check_diff(struct judge *judge)
{
    struct sequence_reply reply = tell(judge, "diff --json");
    json_t *answer = json_of(&reply);
    bool off[PORT_CELLS] = {0}, any = false;
    each_port_cell (cell)
        if (!is_as_filed(&judge->now, cell))
            any = off[cell - cell % PORT_SLOTS + cell_kind(cell)] = true;
    each_port_cell (cell)
        if (cell % PORT_SLOTS < TABLE_KINDS)
            expect(judge, is_listed(json_object_get(answer, "differences"), cell) == off[cell],
                   label_printf("diff tells that %s is %s the files", cell_name(cell).text,
                                off[cell] ? "off" : "as in")
                       .text);
    expect(judge, any ? !reply.ok : reply.ok || judge->stale, "diff's status tells the truth");
    json_decref(answer);
}

static struct label state_of(struct judge *judge, unsigned number)
{
    struct sequence_reply reply = judge->world->run(judge->world, "history --json");
    json_t *answer = json_of(&reply), *pushes = json_object_get(answer, "pushes");
    struct label state = nothing;
    for (size_t i = 0; i < json_array_size(pushes); i++)
        if (number_in(json_array_get(pushes, i), "push") == number)
            state = label_printf("%s", text_in(json_array_get(pushes, i), "state"));
    json_decref(answer);
    /* What ended with a master can still be undone, which is all that the judge keeps track of. */
    return strcmp(state.text, "lost") ? state : label_printf("live");
}

void judge_reports(struct judge *judge)
{
    if (judge->failed)
        return;
    check_diff(judge);
    for (unsigned number = 1; number <= judge->last_push; number++) {
        const char *state = judge->pushes[number].state;
        if (state)
            expect(judge, !strcmp(state_of(judge, number).text, state),
                   label_printf("the history has push %u as %s", number, state).text);
    }
}

/* ---- Events ---- */

static void play_event(struct judge *judge, const char *name, void (*event)(struct world *world))
{
    fprintf(judge->story, "# %s\n", name);
    event(judge->world);
    look_again(judge);
    expect_their_lines(judge);
}

static void after_sweep(struct judge *judge)
{
    expect(judge, look_same_files(&judge->old, &judge->now), "a sweep writes no file");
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
    if (may_owe && strcmp(state_of(judge, number).text, "undone") != 0)
        push->state = NULL;
}

void judge_lapse(struct judge *judge)
{
    double deadline = monotonic_seconds() + LAPSE_PATIENCE_SECONDS;
    bool waits = true;
    fprintf(judge->story, "# the trial runs out\n");
    while (waits && monotonic_seconds() < deadline) {
        judge->world->pass_time(judge->world);
        struct label state = state_of(judge, judge->trial);
        waits = !strcmp(state.text, "unconfirmed") || !strcmp(state.text, "writing");
    }
    expect(judge, !waits, "a trial ends");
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

/* OpenSM ignores scopes. */
static void expect_fresh_start(struct judge *judge)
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
        disturb(judge, 1, !look_same_files(&judge->start, &judge->now) || judge->last_push, false);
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
    disturb(judge, 1, false, true);
    move_base(judge);
}

/* ---- The start and the end ---- */

struct judge *judge_open(struct world *world, FILE *story)
{
    struct judge *judge = xcalloc(1, sizeof *judge);
    judge->world = world;
    judge->story = story;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        look_write_file(world, file, first_files[file]);
    world->open(world);
    look_take(world, &judge->now);
    judge->start = judge->base = judge->now;
    expect_fresh_start(judge);
    return judge;
}

void judge_finish(struct judge *judge)
{
    judge_run(judge, "reload --force");
    judge_run(judge, "revert");
    for (unsigned number = judge->last_push; number; number--)
        if (is_live(&judge->pushes[number]) && !judge_run(judge, "undo --json")) {
            expect(judge, judge->disturbed, "everything can be undone");
            return;
        }
    if (!judge->disturbed) {
        each_cell (cell)
            expect_live(judge, &judge->start.live, cell, "undoing everything gives the start");
        expect(judge, judge->has_saved || look_same_files(&judge->start, &judge->now),
               "undoing everything gives the first files");
    }
    if (judge->last_push && !judge_run(judge, "rollback 1 --json") && !judge->disturbed)
        expect(judge,
               look_same_lines(&judge->start, &judge->now) ||
                   strcmp(judge->pushes[1].state, "undone") != 0,
               "every save can be rolled back");
    judge_reports(judge);
}

void judge_close(struct judge *judge)
{
    judge->world->close(judge->world);
    vec_free(&judge->their_lines);
    free(judge);
}
