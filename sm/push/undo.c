/* Taking pushes back, making one again, and letting one stand. */
#include "pusher.h"

#include "sm/master.h"
#include "sm/session/files.h"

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
        return journal_find(pusher->journal, head->id);
    if (head)
        error_set(error, "push %u is %s already", id, push_state_name(head->state));
    else if (id)
        error_set(error, "the journal has no push %u to this fabric", id);
    else
        error_set(error, "nothing to undo: %s has no push to this fabric that is still live",
                  pusher->session->sim ? "the history" : state_path(pusher->session->state));
    return NULL;
}

bool attempt_refuse_undo(struct attempt *attempt, const char *changed)
{
    return fail(attempt->error, "conflict: %s changed since push %u; nothing was written (%s)",
                changed, attempt->report->id,
                attempt->rolls_back
                    ? "rollback --overwrite replaces that"
                    : "undo --overwrite replaces that, undo --forget passes over the push");
}

static bool check_conflicts(struct attempt *attempt)
{

    transaction_survey(&attempt->transaction);
    if (attempt->request->progress->cancelled)
        return fail(attempt->error, "cancelled; nothing was written");
    return !push_report_conflicts(attempt) ||
           attempt_refuse_undo(attempt,
                               push_report_ports_text(attempt->report, RESULT_CONFLICT).text);
}

/* An undo goes on without this mark: the old values are in the journal as it is. */
void attempt_mark_undoing(struct attempt *attempt, unsigned id)
{
    struct journal *journal = attempt->pusher->journal;
    const struct journal_entry *entry = journal_find(journal, id);
    struct push_entry head = entry->head;
    head.state = PUSH_WRITING;
    head.state_time = session_now(attempt->session);
    struct error error;
    journal_set_state(journal, &head, entry->owed, &error);
    pusher_index_history(attempt->pusher);
}

/* Says how the undo went, and returns the state that its pushes are in now. */
static enum push_state conclude(struct attempt *attempt)
{
    struct push_report *report = attempt->report;
    push_report_add_missing(report, &attempt->record, RESULT_OWED);
    bool files_owed = attempt->files_owed || attempt->reload_owed;
    if (report->counts[RESULT_OWED])
        error_set(attempt->error,
                  "push %u still owes old values to %s; undo tries again, undo --forget gives up",
                  report->id, push_report_ports_text(report, RESULT_OWED).text);
    else if (files_owed)
        error_set(attempt->error,
                  "push %u is not wholly undone (undo tries again, undo --forget gives up)",
                  report->id);
    else if (attempt->rolls_back)
        error_set(attempt->error, "%srolled back to before push %u: %s",
                  attempt->saves_left ? "partly " : "", report->id, attempt->text.text);
    else
        error_set(attempt->error, "push %u undone: %s", report->id, attempt->text.text);
    if (files_owed)
        error_set(attempt->error, "%s; %s: %s", attempt->error->text,
                  attempt->files_owed ? "its files are not back"
                                      : "its files are back, but not in force",
                  attempt->debt.text);
    attempt_tell_news(attempt);
    bool whole = !report->counts[RESULT_OWED] && !files_owed;
    if (whole || report->counts[RESULT_RESTORED])
        attempt_tell_monitor(attempt, attempt->rolls_back ? "rollback of push" : "undo of push");
    return whole ? PUSH_UNDONE : PUSH_OWED;
}

static bool record_undo(struct attempt *attempt, unsigned id, enum push_state state)
{
    if (attempt->pusher->confirm_id == id)
        attempt->pusher->confirm_id = 0;
    attempt_record(attempt, id, state);
    return state == PUSH_UNDONE;
}

bool attempt_finish_undo(struct attempt *attempt)
{
    return record_undo(attempt, attempt->report->id, conclude(attempt));
}

/* Ports that the model lacks may have come back since it was made. */
static bool decode_entry(struct attempt *attempt, const struct journal_entry *entry,
                         struct record *record)
{
    struct session *session = attempt->session;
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

/* The pushes that one undo or rollback takes back, the newest first. */
struct undone_pushes {
    struct undone_push {
        unsigned id;
        struct type_changes types;
    } * at;
    size_t count, capacity;
};

/* As master, the ports that came up after a push got what it gave their type. */
static void add_heirs(struct attempt *attempt, struct record *record)
{
    struct plan heirs = {0};
    if (!master_is_active(attempt->session->master))
        return;
    /* Those that it found as wanted are none, though only the run that pushed it knows that. */
    vec_each (change, &record->unchanged)
        slots_clear(&change->after,
                    slots_differ(change->port, &change->after, &change->port->live));
    workspace_pushed(attempt->workspace, &record->unchanged, &(struct type_changes){0}, false);
    workspace_plan_heirs(attempt->workspace, &record->types, &heirs);
    vec_each (heir, &heirs) {
        const struct port_change *named = plan_find(&record->plan, heir->port);
        if (named)
            slots_clear(&heir->after, slots_kinds(&named->after));
    }
    plan_chain(&record->plan, &heirs);
}

/* Makes its plan the way back, from what its reload changed too. */
static void reverse_tables(struct record *record)
{
    plan_chain(&record->plan, &record->reloaded);
    plan_reverse(&record->plan);
}

/* Adds the way back from one push to the attempt. */
static bool add_push(struct attempt *attempt, const struct journal_entry *entry,
                     struct undone_pushes *pushes)
{
    struct record record = {0};
    bool as_master = master_is_active(attempt->session->master);
    bool added =
        decode_entry(attempt, entry, &record) &&
        ((attempt->rolls_back && !as_master) || policy_files_reverse(attempt, &record, !as_master));
    reverse_tables(&record);
    add_heirs(attempt, &record);
    /* A port that was left half-written may hold anything. */
    vec_each (change, &record.plan)
        slots_clear(&change->before, push_is_live(entry->head.state) ? 0 : ALL_KINDS);
    plan_chain(&attempt->record.plan, &record.plan);
    vec_each (key, &record.missing)
        *vec_add(&attempt->record.missing) = *key;
    attempt->record.owes_reload |= record.owes_reload;
    *vec_add(pushes) = (struct undone_push){entry->head.id, record.types};
    record.types = (struct type_changes){0};
    record_free(&record);
    return added;
}

/* A later push may have been made on a table of this one, which has been undone since. The way back
 * then leads on, through that table. */
static void pass_through_push(struct attempt *attempt, unsigned id)
{
    struct record record = {0};
    struct plan onward = {0};
    if (attempt->record.plan.count &&
        pusher_load(attempt->pusher, id, true, &record, &(struct error){""})) {
        reverse_tables(&record);
        vec_each (change, &record.plan) {
            const struct port_change *later = plan_find(&attempt->record.plan, change->port);
            unsigned kinds = later ? slots_held(change->port, &change->before, &later->after) : 0;
            if (!kinds)
                continue;
            struct port_change *step = plan_add(&onward, change->port);
            slots_overlay(change->port, &step->after, &change->after);
            slots_clear(&step->after, ~kinds);
            step->ours = change->ours;
            step->off_files = change->off_files;
        }
    }
    plan_chain(&attempt->record.plan, &onward);
    record_free(&record);
}

static void warn_of_saved_files(struct attempt *attempt)
{
    bool unsaved = attempt->files.in_force && !attempt->rolls_back &&
                   journal_has_save_after(attempt->pusher->journal, attempt->report->id) &&
                   workspace_unsaved_files(attempt->workspace) & RULE_FILES;
    bool given = false;
    struct port_tables files = NO_TABLES;
    vec_each (change, &attempt->record.plan) {
        if (!workspace_saved(attempt->workspace)->settings.qos)
            break;
        workspace_tables(attempt->workspace, LAYER_SAVED, change->port, &files);
        unsigned kinds = slots_held(change->port, &change->before, &files) &
                         slots_differ(change->port, &change->after, &files);
        given |= kinds != 0;
        unsaved |= (kinds & workspace_standing(attempt->workspace, change->port).unsaved) != 0;
    }
    tables_clear(&files);
    if (unsaved)
        attempt_tell(attempt,
                     "the saved files still have it, and will bring it back unless you save again "
                     "or use rollback %u",
                     attempt->report->id);
    else if (given)
        attempt_tell(attempt, "the files still give it, so an SM restart brings it back");
}

static void restore_ports(struct attempt *attempt, const struct undone_pushes *pushes)
{
    struct plan restored = {0};
    vec_each (job, &attempt->transaction.jobs)
        job->surveyed &= !attempt->files.reloads;
    write_with_retries(&attempt->transaction, "restoring");
    vec_each (job, &attempt->transaction.jobs) {
        if (!job->goal)
            *vec_add(&restored) = *job->change;
        push_report_add_job(attempt->report, job, job->goal ? RESULT_OWED : RESULT_RESTORED);
    }
    bool saved_since = !attempt->rolls_back &&
                       journal_has_save_after(attempt->pusher->journal, attempt->report->id);
    vec_each (push, pushes)
        workspace_undo_types(attempt->workspace, &push->types,
                             saved_since && master_is_active(attempt->session->master));
    attempt->under_edits |= workspace_undone(attempt->workspace, &restored, saved_since);
    vec_free(&restored);
    warn_of_saved_files(attempt);
}

static bool take_back(struct attempt *attempt, const struct undone_pushes *pushes)
{
    transaction_open(&attempt->transaction, attempt->session, &attempt->record.plan,
                     attempt->request->progress);
    if (!policy_files_plan_undo(attempt) ||
        (!attempt->request->overwrite && !check_conflicts(attempt)))
        return false;
    vec_each (push, pushes)
        attempt_mark_undoing(attempt, push->id);
    policy_files_put(attempt, &attempt->debt);
    restore_ports(attempt, pushes);
    enum push_state state = conclude(attempt);
    vec_each (push, pushes)
        record_undo(attempt, push->id, state);
    return state == PUSH_UNDONE;
}

static void undone_pushes_free(struct undone_pushes *pushes)
{
    vec_each (push, pushes)
        vec_free(&push->types);
    vec_free(pushes);
}

static bool undo_entry(struct attempt *attempt, const struct journal_entry *entry)
{
    attempt->undoing = attempt->files.edited_follow = true;
    attempt->report->id = entry->head.id;
    attempt->text = entry->head.text;
    if (entry->head.bounces_links)
        return decode_entry(attempt, entry, &attempt->record) &&
               links_undo(attempt, push_is_live(entry->head.state) && !attempt->request->overwrite);
    struct undone_pushes pushes = {0};
    bool undone = add_push(attempt, entry, &pushes) && take_back(attempt, &pushes);
    undone_pushes_free(&pushes);
    return undone;
}

bool push_undo(struct pusher *pusher, unsigned id, const struct push_request *request,
               struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    if (!attempt_begin(&attempt))
        return false;
    bool undone = request->ends_trial && pusher->confirm_id != id;
    if (!undone) {
        const struct journal_entry *entry = choose(pusher, id, attempt.error);
        undone = entry && undo_entry(&attempt, entry);
    }
    attempt_end(&attempt);
    attempt_free(&attempt);
    return undone;
}

/* `saves` counts it if it is a save. The state folder may have served for other files too. */
static bool reverse_write(struct attempt *attempt, const char *body, size_t *saves)
{
    struct record record = {0};
    bool reversed =
        body ? record_decode(&record, attempt->session->fabric, body, NULL, NULL, attempt->error)
             : fail(attempt->error, "the journal no longer has every save since the push before %u",
                    attempt->report->id);
    bool elsewhere =
        reversed && saves && !session_check_paths(attempt->session, &record, attempt->error);
    if (elsewhere)
        attempt_tell(attempt, "a save is left as it is: %s", attempt->error->text);
    else if (reversed && saves)
        ++*saves;
    bool owed = attempt->files_owed;
    reversed = reversed && (elsewhere || policy_files_reverse(attempt, &record, true));
    /* No undo would reverse a save, so the pushes are not left owing it. */
    if (saves && attempt->files_owed && !owed) {
        attempt_tell(attempt, "a save is not reversed: %s", attempt->debt.text);
        attempt->files_owed = false;
        attempt->saves_left = true;
    }
    record_free(&record);
    return reversed;
}

/* Reverses all that was written to the files since push `previous`, but for the undos of earlier
 * pushes. A rollback to one of those has dealt with what came before it. */
static bool reverse_writes(struct attempt *attempt, unsigned previous, size_t *saves)
{
    const struct journal *journal = attempt->pusher->journal;
    for (size_t i = journal->writes.count; i-- && journal->writes.at[i].after >= previous;) {
        const struct journal_write *write = &journal->writes.at[i];
        bool earlier = write->push && write->push < attempt->report->id;
        if (earlier && write->rollback)
            break;
        const struct journal_entry *entry = journal_find(journal, write->push);
        bool ours = !entry || identity_matches(&entry->fabric, attempt->session);
        if (!earlier && ours && !reverse_write(attempt, write->body, write->push ? NULL : saves))
            return false;
    }
    return true;
}

static bool undo_links(struct attempt *attempt, unsigned id)
{
    struct push_report report = {0};
    struct attempt link = attempt_new(attempt->pusher, attempt->request, &report);
    bool undone = undo_entry(&link, journal_find(attempt->pusher->journal, id));
    error_set(attempt->error, "%s; %s", attempt->error->text, report.result.text);
    attempt_free(&link);
    push_report_free(&report);
    return undone;
}

static bool roll_back_to(struct attempt *attempt, unsigned id)
{
    struct undone_pushes pushes = {0};
    VEC(unsigned) links = {0};
    const struct push_entry *head;
    bool done = true;
    for (size_t i = 0; (head = pusher_history(attempt->pusher, i)) && head->id >= id; i++) {
        if (head->state == PUSH_UNDONE || head->state == PUSH_OWED)
            pass_through_push(attempt, head->id);
        if (can_be_undone(head->state) && head->bounces_links)
            *vec_add(&links) = head->id;
        else if (can_be_undone(head->state))
            done = done &&
                   add_push(attempt, journal_find(attempt->pusher->journal, head->id), &pushes);
    }
    size_t saves = 0;
    done = done && reverse_writes(attempt, head ? head->id : 0, &saves);
    if (done && links.count && !attempt->request->disruptive && !attempt->request->ask)
        done = fail(attempt->error,
                    "nothing was written: undoing push %u bounces links, which --disruptive allows",
                    links.at[0]);
    if (done &&
        !(attempt->files.wanted && config_differences(attempt->files.disk, attempt->files.wanted)))
        saves = 0;
    if (saves && head && push_is_live(head->state))
        attempt_tell(attempt, "push %u stays live, but no longer saved if those saves held it",
                     head->id);
    attempt->text =
        label_printf("%s undone, %s reversed", text_count(pushes.count + links.count, "push").text,
                     text_count(saves, "save").text);
    done = done && take_back(attempt, &pushes);
    vec_each (link, &links)
        done = done && undo_links(attempt, *link);
    vec_free(&links);
    undone_pushes_free(&pushes);
    return done && !attempt->saves_left;
}

bool push_rollback(struct pusher *pusher, unsigned id, const struct push_request *request,
                   struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    if (!attempt_begin(&attempt))
        return false;
    bool ready = journal_migrate(pusher->journal, attempt.error);
    const struct journal_entry *entry = journal_find(pusher->journal, id);
    bool known = entry && identity_matches(&entry->fabric, attempt.session);
    attempt.undoing = attempt.rolls_back = attempt.files.edited_follow = true;
    report->id = known ? id : 0;
    bool done = known ? ready && roll_back_to(&attempt, id)
                      : fail(attempt.error, "the journal has no push %u to this fabric", id);
    attempt_end(&attempt);
    attempt_free(&attempt);
    return done;
}

static bool set_state(struct pusher *pusher, unsigned id, enum push_state state,
                      struct push_report *report)
{
    struct push_entry head = {id, state, .state_time = session_now(pusher->session)};
    report->id = id;
    if (!journal_set_state(pusher->journal, &head, NULL, &report->result))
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
    else if (id)
        error_set(&report->result, "push %u is not confirmed: %s", id, report->result.text);
    if (!pusher->confirm_id)
        writer_lock_release(&pusher->writer);
    pusher_index_history(pusher);
    session_end_writing(session);
    return confirmed;
}

static bool flip_back(struct attempt *attempt, unsigned id)
{
    attempt->flips_back = true;
    bool flipped = undo_entry(attempt, journal_find(attempt->pusher->journal, id));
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
    if (record_files(&attempt->record) && policy_files_unpushed(attempt->session))
        return fail(attempt->error, "the policy or the partitions have changed since push %u", id);
    plan_free(&attempt->record.reloaded);
    plan_free(&attempt->record.unchanged);
    attempt->files.edited_follow = true;
    return push_record(attempt);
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

/* A flip forth is a push like any other, but a flip back leaves none to undo. */
static bool flipped_back_last(const struct pusher *pusher)
{
    const struct push_entry *head = pusher_flip_entry(pusher);
    return head && head->state == PUSH_UNDONE && head->flipped &&
           journal_find(pusher->journal, head->id)->order >=
               journal_find(pusher->journal, pusher_history(pusher, 0)->id)->order;
}

bool push_undo_last(struct pusher *pusher, const struct push_request *request,
                    struct push_report *report)
{
    if (!pusher_refresh(pusher, &report->result))
        return false;
    if (!flipped_back_last(pusher))
        return push_undo(pusher, 0, request, report);
    bool flipped = push_flip(pusher, request, report);
    if (flipped)
        error_set(&report->result, "the flip is taken back; %s", report->result.text);
    return flipped;
}
