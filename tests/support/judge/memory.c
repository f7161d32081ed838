/* What the judge remembers of the draft and the pushes. */
#include "internal.h"

void look_again(struct judge *judge)
{
    judge->old = judge->now;
    look_take(judge->world, &judge->now);
    each_cell (cell) {
        bool refiled = cell_differs(&judge->old.filed, &judge->now.filed, cell);
        if (has_moved(judge, cell) || (refiled && !is_as_filed(&judge->now, cell)))
            judge->held.at[cell] = judge->unsaved.at[cell] = nothing;
    }
}

void loosen_cell(struct judge *judge, unsigned cell)
{
    judge->draft.at[cell] = nothing;
    judge->loose[cell] = judge->touched[cell] = true;
}

void doubt_draft(struct judge *judge, unsigned cell)
{
    if (*judge->draft.at[cell].text)
        loosen_cell(judge, cell);
}

void judge_stage(struct judge *judge, unsigned cell, const char *value)
{
    loosen_cell(judge, cell);
    judge->their_sls.at[cell] = nothing;
    if (value && !is_dropped(judge, cell)) {
        judge->draft.at[cell] = label_printf("%s", value);
        judge->loose[cell] = false;
    }
}

void drop_draft(struct judge *judge)
{
    each_cell (cell) {
        judge->draft.at[cell] = nothing;
        judge->loose[cell] = false;
    }
}

void disturb_pushes(struct judge *judge, unsigned from, bool ports, bool files)
{
    for (unsigned number = from; number <= judge->last_push; number++) {
        judge->pushes[number].ports_disturbed |= ports;
        judge->pushes[number].files_disturbed |= files;
    }
    judge->disturbed |= from == 1 && (ports || files);
}

void note_drift(struct judge *judge)
{
    each_cell (cell)
        if (has_moved(judge, cell)) {
            doubt_draft(judge, cell);
            disturb_pushes(judge, 1, true, false);
        }
}

void move_base(struct judge *judge)
{
    if (!judge->base_has_saves)
        judge->base = judge->now;
    else if (!look_same_files(&judge->old, &judge->now))
        judge->base_is_unsure = true;
}

bool judged_is_live(const struct judged_push *push)
{
    return !push->state || !strcmp(push->state, "live") || !strcmp(push->state, "unconfirmed");
}

void note_push(struct judge *judge, unsigned number, bool is_apply)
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

void note_undone(struct judge *judge, unsigned number)
{
    struct judged_push *push = &judge->pushes[number];
    push->state = judged_is_live(push) ? "undone" : push->state;
    judge->trial = judge->trial == number ? 0 : judge->trial;
    each_cell (cell) {
        judge->touched[cell] |= cell_differs(&push->before, &push->after, cell);
        /* An edit of the lines next to it may include the undone change. */
        if (cell >= PORT_CELLS && push->own[cell] && judge->edits_policy)
            loosen_cell(judge, cell);
        if (push->own[cell] || (cell >= PORT_CELLS && push->edits_policy))
            doubt_draft(judge, cell);
        if (push->own[cell])
            judge->held.at[cell] = judge->unsaved.at[cell] = nothing;
    }
    disturb_pushes(judge, number + 1, true, true);
    for (unsigned later = number + 1; later <= judge->last_push; later++)
        if (judged_is_live(&judge->pushes[later]))
            disturb_pushes(judge, 1, true, true);
}
