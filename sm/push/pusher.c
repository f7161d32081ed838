/* The pusher's life, and what every push and undo begins and ends with. */
#include "pusher.h"

#include "sm/session/files.h"

#include <unistd.h>

/* How often the journal and the ports are looked at, a countdown, and OpenSM's files. */
#define WATCH_SECONDS 0.5
#define COUNTDOWN_SECONDS 0.1
#define FILES_SECONDS 2.0

static void log_unfinished(struct pusher *pusher)
{
    vec_each (head, &pusher->history) {
        struct label what = {""};
        if (head->state == PUSH_CUT_OFF)
            what = label_printf("was cut off, so its ports may hold old or new values");
        else if (head->state == PUSH_UNCONFIRMED && !pusher->held_elsewhere)
            what = label_printf("was never confirmed, and may still be live");
        else if (head->state == PUSH_OWED)
            what = label_printf("still owes old values to %s",
                                head->owed ? text_count(head->owed, "port").text
                                           : "the master's files");
        if (*what.text)
            session_log(pusher->session, SEVERITY_WARNING, "push %u %s; undo restores it (%s)",
                        head->id, what.text, head->text.text);
    }
}

bool pusher_awaits_confirmation(const struct pusher *pusher)
{
    return pusher->confirm_id;
}

bool pusher_sees_trial(const struct pusher *pusher)
{
    const struct push_entry *newest = pusher_history(pusher, 0);
    return pusher->confirm_id || (pusher->held_elsewhere && newest->state == PUSH_UNCONFIRMED);
}

bool pusher_has_lapsed(const struct pusher *pusher)
{
    return pusher->has_lapsed;
}

struct pusher *pusher_open(struct session *session)
{
    struct pusher *pusher = xcalloc(1, sizeof *pusher);
    pusher->session = session;
    pusher->journal = session->journal;

    struct error error;
    if (!session->engine)
        return pusher;
    opensm_note_named(pusher);
    if (pusher_refresh(pusher, &error))
        log_unfinished(pusher);
    else if (!session->options.read_only)
        session_log(session, SEVERITY_WARNING, "nothing can be pushed: %s", error.text);
    return pusher;
}

static void take_back_unconfirmed(struct pusher *pusher)
{
    struct progress progress = {0};
    struct push_request request = {.progress = &progress, .overwrite = true, .ends_trial = true};
    struct push_report report = {0};
    unsigned id = pusher->confirm_id;

    bool undone = push_undo(pusher, id, &request, &report);
    if (!undone || report.id)
        session_log(pusher->session, undone ? SEVERITY_WARNING : SEVERITY_ERROR,
                    "not confirmed: %s", report.result.text);
    pusher->has_lapsed |= !undone || report.id;
    push_report_free(&report);
    if (pusher->confirm_id == id) {
        pusher->confirm_id = 0;
        if (!pusher->busy)
            writer_lock_release(&pusher->writer);
    }
}

/* Other programs add to the journal, and may die in mid-push. */
static void follow_journal(struct pusher *pusher)
{
    struct error error;
    if (!pusher->unreadable && journal_changed_on_disk(pusher->journal))
        pusher_refresh(pusher, &error);
    else if (pusher->held_elsewhere)
        pusher_index_history(pusher);
}

static void look_at_files(struct pusher *pusher)
{
    struct session *session = pusher->session;
    if (monotonic_seconds() < pusher->files_seen + FILES_SECONDS)
        return;
    pusher->files_seen = monotonic_seconds();
    if (session->options.read_only)
        session_follow_files(session);
    uint64_t revision = workspace_saved(session->workspace)->revision;
    pusher->changed_file = session_changed_file(session);
    pusher->files_revision = revision;
}

static void watch(void *context)
{
    struct pusher *pusher = context;
    struct session *session = pusher->session;
    do {
        if (!session->writing) {
            look_at_files(pusher);
            follow_journal(pusher);
        }
        if (pusher->confirm_id && session_now(session) >= pusher->confirm_by)
            take_back_unconfirmed(pusher);
        if (!session->writing && pusher->drift.wanted)
            drift_update(pusher, true);
        if (!session->writing)
            remains_update(pusher);
    } while (worker_rest(&pusher->worker, pusher->confirm_id ? COUNTDOWN_SECONDS : WATCH_SECONDS));
}

void pusher_start_worker(struct pusher *pusher)
{
    if (!pusher->worker.started && pusher->session->engine)
        worker_start(&pusher->worker, &pusher->session->lock, watch, pusher);
}

void pusher_close(struct pusher *pusher)
{
    if (!pusher)
        return;
    worker_stop(&pusher->worker);
    if (pusher->confirm_id)
        take_back_unconfirmed(pusher);
    writer_lock_release(&pusher->writer);

    vec_free(&pusher->history);
    vec_free(&pusher->remains);
    drift_free(&pusher->drift);
    free(pusher);
}

struct attempt attempt_new(struct pusher *pusher, const struct push_request *request,
                           struct push_report *report)
{
    return (struct attempt){pusher,
                            pusher->session,
                            pusher->session->workspace,
                            request,
                            report,
                            &report->result,
                            .transaction.progress = request->progress};
}

void attempt_free(struct attempt *attempt)
{
    transaction_close(&attempt->transaction);
    record_free(&attempt->record);

    file_plan_free(&attempt->files);
}

void attempt_tell(struct attempt *attempt, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *clause = xvasprintf(format, args);
    va_end(args);
    error_set(&attempt->news, "%s; %s", attempt->news.text, clause);
    free(clause);
}

void attempt_tell_news(struct attempt *attempt)
{
    if (attempt->under_edits)
        attempt_tell(attempt, "an edit that is not pushed would replace this (revert drops it)");
    error_set(attempt->error, "%s%s", attempt->error->text, attempt->news.text);
}

bool request_ask(const struct push_request *request, const char *format, ...)
{
    if (!request->ask)
        return false;
    va_list args;
    va_start(args, format);
    char *question = xvasprintf(format, args);
    va_end(args);
    request->progress->phase = NULL;
    bool yes = request->ask(request->context, question);
    free(question);
    return yes;
}

void attempt_pause(const struct attempt *attempt, double seconds)
{
    lock_release(&attempt->session->lock);
    usleep((useconds_t)(seconds * 1e6));
    lock_take(&attempt->session->lock);
}

bool attempt_begin(struct attempt *attempt)
{
    struct pusher *pusher = attempt->pusher;
    struct session *session = attempt->session;
    if (session->options.read_only || !session->engine)
        return fail(attempt->error, "read-only: nothing is written");
    session_begin_writing(session);
    pusher->busy = true;
    if (writer_lock_take(&pusher->writer, session, attempt->error) &&
        pusher_read_history(pusher, attempt->error))
        return true;
    attempt_end(attempt);
    return false;
}

void attempt_end(struct attempt *attempt)
{
    struct pusher *pusher = attempt->pusher;
    pusher->busy = false;
    if (!pusher->confirm_id)
        writer_lock_release(&pusher->writer);
    pusher_index_history(pusher);
    attempt->session->fabric->live_revision++;
    session_end_writing(attempt->session);
}

bool attempt_journal(struct attempt *attempt)
{
    struct session *session = attempt->session;
    const struct record *record = &attempt->record;
    const char *invoker = getuid() ? NULL : getenv("SUDO_USER");
    attempt->request->progress->phase = "journalling";
    struct journal_entry entry = {
        .head = {.time = session_now(session),
                 .user =
                     invoker ? label_printf("%s (sudo)", invoker) : user_name(session, getuid()),
                 .text = attempt->text,
                 .ports = record->plan.count + record->links.count,
                 .bounces_links = record->links.count},
        .fabric = identity_of(session),
        .body = record_encode(record, &session->lock),
    };
    bool added = journal_add(attempt->pusher->journal, &entry, attempt->error);
    free(entry.body);
    pusher_index_history(attempt->pusher);
    if (!added)
        return fail(attempt->error, "nothing was written, for want of a journal: %s",
                    attempt->error->text);
    attempt->report->id = entry.head.id;
    return true;
}

void attempt_record(struct attempt *attempt, unsigned id, enum push_state state)
{
    struct port_keys owed = {0};
    vec_each (outcome, &attempt->report->ports)
        if (outcome->result == RESULT_OWED)
            *vec_add(&owed) = outcome->key;
    char *owed_text = state == PUSH_OWED
                          ? record_encode_owed(&owed, attempt->files_owed, attempt->reload_owed)
                          : NULL;
    struct push_entry head = {id, state, .owed = owed.count, .flipped = attempt->flips_back};
    head.state_time = session_now(attempt->session);

    struct error error;
    bool noted = journal_set_state(attempt->pusher->journal, &head, owed_text, &error);
    if (!noted && !attempt->unnoted)
        error_set(attempt->error, "%s; but the journal could not note it%s: %s",
                  attempt->error->text,
                  attempt->undoing ? ", so undo will take this push again" : "", error.text);
    attempt->unnoted |= !noted;
    free(owed_text);
    vec_free(&owed);
}
