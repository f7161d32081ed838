/* Taking a push back, making it again, and letting it stand. */
#include "sm/push/pusher.h"

#include "sm/review.h"

static bool can_be_undone(enum push_state state)
{
    return state != PUSH_ROLLED_BACK && state != PUSH_UNDONE && state != PUSH_FORGOTTEN;
}

static const struct journal_entry *choose(const struct pusher *pusher, unsigned id,
                                          struct error *error)
{
    const struct push_entry *head;
    for (size_t i = 0; (head = pusher_history(pusher, i)); i++)
        if (id ? head->id == id : can_be_undone(head->state))
            break;
    if (head && can_be_undone(head->state))
        return journal_find(&pusher->journal, head->id);
    if (head)
        error_set(error, "push %u is %s already", id, push_state_name(head->state));
    else if (id)
        error_set(error, "the journal has no push %u to this fabric", id);
    else
        error_set(error, "nothing to undo: %s has no push to this fabric that is still live",
                  pusher->session->sim ? "the history" : state_path(pusher->session->state));
    return NULL;
}

/* The kinds of table that the files on disk got from this push, or from a later one that was undone
 * before it. */
static unsigned saved_kinds(struct attempt *attempt, const struct port_change *change)
{
    struct pusher *pusher = attempt->pusher;
    struct port *port = change->port;
    struct port_tables files = {.limit = LIMIT_UNKNOWN};
    pusher_saved_tables(pusher, port, &files);
    unsigned compared = slots_kinds(port, &change->before) & slots_kinds(port, &files);
    unsigned from_this = compared & ~slots_differ(port, &change->before, &files);
    unsigned as_restored = compared & ~slots_differ(port, &change->after, &files);
    tables_clear(&files);
    attempt->undone_saved |= from_this != 0;

    while (pusher->saved_then_undone.count <= port->index)
        *vec_add(&pusher->saved_then_undone) = 0;
    uint8_t *kinds = &pusher->saved_then_undone.at[port->index];
    return *kinds = (*kinds | from_this) & ~as_restored;
}

/* Restored values are the operator's own again if they were before, or if the files have taken
 * over values that are now undone; otherwise there is nothing left to save or to lose. */
static void note_restored(struct attempt *attempt, const struct port_change *change)
{
    struct port *port = change->port;
    unsigned ours = change->ours | saved_kinds(attempt, change);
    unsigned foreign = slots_kinds(port, &change->after) & ~ours;
    slots_copy(port, &port->pushed, &change->after, &change->after);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (foreign >> kind & 1)
            slots_clear_kind(&port->pushed, kind);
    heirs_note_restored(attempt, change);
    attempt_settle_draft(attempt, change);
}

bool attempt_refuse_undo(struct attempt *attempt, const char *changed)
{
    return fail(attempt->error,
                "conflict: %s changed since push %u; nothing was written (undo --overwrite "
                "replaces that, undo --forget passes over the push)",
                changed, attempt->report->id);
}

static bool check_conflicts(struct attempt *attempt)
{
    enum config_file file = rules_conflict(attempt);
    if (file != CONFIG_FILES)
        return attempt_refuse_undo(attempt, config_file_name(file));
    transaction_survey(&attempt->transaction);
    if (attempt->request->progress->cancelled)
        return fail(attempt->error, "cancelled; nothing was written");
    return !push_report_conflicts(attempt) ||
           attempt_refuse_undo(attempt,
                               push_report_ports_text(attempt->report, FATE_CONFLICT).text);
}

/* An undo goes on without this mark: the old values are in the journal as it is. */
void attempt_mark_undoing(struct attempt *attempt)
{
    struct journal *journal = &attempt->pusher->journal;
    const struct journal_entry *entry = journal_find(journal, attempt->report->id);
    struct push_entry head = entry->head;
    head.state = PUSH_WRITING;
    head.state_time = session_now(attempt->session);
    struct error error;
    journal_set_state(journal, &head, entry->owed, &error);
    pusher_index_history(attempt->pusher);
}

bool attempt_finish_undo(struct attempt *attempt)
{
    struct push_report *report = attempt->report;
    push_report_add_missing(report, &attempt->record, FATE_OWED);
    bool whole = !report->counts[FATE_OWED] && !attempt->files_owed;
    if (whole)
        error_set(attempt->error, "push %u undone: %s%s%s", report->id, attempt->text.text,
                  *attempt->news.text ? "; " : "", attempt->news.text);
    else if (attempt->files_owed)
        error_set(attempt->error, "push %u is not wholly undone: %s", report->id,
                  attempt->error->text);
    else
        error_set(attempt->error,
                  "push %u still owes old values to %s; undo tries again, undo --forget gives up",
                  report->id, push_report_ports_text(report, FATE_OWED).text);
    attempt_tell_leftovers(attempt);
    if (attempt->pusher->confirm_id == report->id)
        attempt->pusher->confirm_id = 0;
    attempt_record(attempt, whole ? PUSH_UNDONE : PUSH_OWED);
    if (whole || report->counts[FATE_RESTORED])
        attempt_tell_monitor(attempt, "undo of push");
    return whole;
}

static bool undo_tables_and_rules(struct attempt *attempt, bool checks_conflicts)
{
    struct transaction *transaction = &attempt->transaction;
    plan_reverse(&attempt->record.plan);
    heirs_add_to_undo(attempt);
    rules_rebase(attempt, true);
    transaction_open(transaction, attempt->session, &attempt->record.plan,
                     attempt->request->progress);
    if (!rules_prepare(attempt, true) || (checks_conflicts && !check_conflicts(attempt)))
        return false;
    attempt_mark_undoing(attempt);

    if (record_has_files(&attempt->record))
        attempt->files_owed = !rules_put(attempt, RULES_UNDO, attempt->error);
    transaction_insist(transaction, "restoring");
    vec_each (job, &transaction->jobs) {
        if (!job->goal)
            note_restored(attempt, job->change);
        push_report_add_job(attempt->report, job, job->goal ? FATE_OWED : FATE_RESTORED);
        lock_yield(&attempt->session->lock);
    }
    review_follow_draft(attempt->session);
    attempt_settle_tables(attempt);
    return attempt_finish_undo(attempt);
}

/* Ports that the model lacks may have come back since it was made. */
static bool decode_entry(struct attempt *attempt, const struct journal_entry *entry)
{
    struct session *session = attempt->session;
    struct record *record = &attempt->record;
    struct error ignored;
    for (bool discovered = false;; discovered = true) {
        if (!record_decode(record, session->fabric, entry->body, entry->owed, &session->lock,
                           attempt->error))
            return fail(attempt->error,
                        "push %u in the journal cannot be used (undo --forget passes over it): %s",
                        entry->head.id, attempt->error->text);
        if (discovered || !record->missing.count || !session_rediscover(session, &ignored))
            return true;
        record_free(record);
    }
}

static bool undo_entry(struct attempt *attempt, const struct journal_entry *entry)
{
    attempt->report->id = entry->head.id;
    attempt->text = entry->head.text;
    if (!decode_entry(attempt, entry))
        return false;

    /* A port that was left half-written may hold anything. */
    bool verified = entry->head.state == PUSH_LIVE || entry->head.state == PUSH_UNCONFIRMED;
    bool checks_conflicts = verified && !attempt->request->overwrite;
    return entry->head.bounces_links ? links_undo(attempt, checks_conflicts)
                                     : undo_tables_and_rules(attempt, checks_conflicts);
}

bool push_undo(struct pusher *pusher, unsigned id, const struct push_request *request,
               struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    if (!attempt_begin(&attempt))
        return false;
    bool undone = request->only_unconfirmed && pusher->confirm_id != id;
    if (!undone) {
        const struct journal_entry *entry = choose(pusher, id, attempt.error);
        undone = entry && undo_entry(&attempt, entry);
    }
    attempt_end(&attempt);
    attempt_free(&attempt);
    return undone;
}

static bool set_state(struct pusher *pusher, unsigned id, enum push_state state,
                      struct push_report *report)
{
    struct push_entry head = {id, state, .state_time = session_now(pusher->session)};
    report->id = id;
    if (!journal_set_state(&pusher->journal, &head, NULL, &report->result))
        return false;
    if (pusher->confirm_id == id)
        pusher->confirm_id = 0;
    return true;
}

bool push_forget(struct pusher *pusher, unsigned id, struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, &(struct push_request){0}, report);
    if (!attempt_begin(&attempt))
        return false;
    const struct journal_entry *entry = choose(pusher, id, attempt.error);
    bool forgotten = entry && set_state(pusher, entry->head.id, PUSH_FORGOTTEN, report);
    if (forgotten)
        error_set(attempt.error, "push %u is forgotten; its ports stay as they are", report->id);
    attempt_end(&attempt);
    return forgotten;
}

/* It takes no writer lock, since the program that waits for it holds that. */
bool push_confirm(struct pusher *pusher, struct push_report *report)
{
    struct session *session = pusher->session;
    if (!pusher_refresh(pusher, &report->result))
        return false;
    session_begin_writing(session);
    const struct push_entry *head;
    for (size_t i = 0; (head = pusher_history(pusher, i)) && head->state != PUSH_UNCONFIRMED;)
        i++;
    unsigned id = pusher->confirm_id ? pusher->confirm_id : head ? head->id : 0;
    bool confirmed = id ? set_state(pusher, id, PUSH_LIVE, report)
                        : fail(&report->result, "no push waits to be confirmed");
    if (confirmed)
        error_set(&report->result, "push %u is confirmed", id);
    if (!pusher->confirm_id)
        writer_lock_release(&pusher->writer);
    pusher_index_history(pusher);
    session_end_writing(session);
    return confirmed;
}

static bool flip_back(struct attempt *attempt, unsigned id)
{
    bool flipped = undo_entry(attempt, journal_find(&attempt->pusher->journal, id));
    if (flipped)
        error_set(attempt->error, "back at the earlier setting; %s", attempt->error->text);
    return flipped;
}

static bool flip(struct attempt *attempt)
{
    const struct push_entry *head = pusher_flip_entry(attempt->pusher);
    if (!attempt_may_push(attempt))
        return false;
    if (!head)
        return fail(attempt->error, "nothing to flip: push something first");
    if (head->state == PUSH_LIVE)
        return flip_back(attempt, head->id);

    unsigned id = head->id;
    if (!pusher_load(attempt->pusher, id, true, &attempt->record, attempt->error))
        return false;
    if (attempt->record.missing.count)
        return fail(attempt->error, "%s of push %u cannot be found",
                    text_count(attempt->record.missing.count, "port").text, id);
    rules_rebase(attempt, false);
    if (record_has_files(&attempt->record) &&
        (rules_are_edited(attempt->pusher) || rules_conflict(attempt) != CONFIG_FILES))
        return fail(attempt->error, "the policy or the partitions have changed since push %u", id);
    return rules_prepare(attempt, true) && push_record(attempt);
}

bool push_flip(struct pusher *pusher, const struct push_request *request,
               struct push_report *report)
{
    /* What is made again was let pass before. */
    struct push_request forced = *request;
    forced.force = true;
    struct attempt attempt = attempt_new(pusher, &forced, report);
    if (!attempt_begin(&attempt))
        return false;
    bool flipped = flip(&attempt);
    attempt_end(&attempt);
    attempt_free(&attempt);
    return flipped;
}
