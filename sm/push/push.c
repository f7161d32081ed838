/* A push: judge, check, journal, write and verify, or else roll back. */
#include "pusher.h"

#include "qos/check.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/monitor.h"
#include "sm/session/review.h"

static bool fail_unreached(struct attempt *attempt)
{
    const char *problem = NULL;
    vec_each (job, &attempt->transaction.jobs) {
        problem = problem ? problem : job->problem;
        push_report_add_job(attempt->report, job,
                            job->problem ? RESULT_UNREACHED : RESULT_UNTOUCHED);
    }
    if (attempt->request->progress->cancelled || !problem)
        return fail(attempt->error, "cancelled; nothing was written");
    return fail(attempt->error,
                "nothing was written: cannot read %s (%s); revert --unreachable leaves it out",
                push_report_ports_text(attempt->report, RESULT_UNREACHED).text, problem);
}

static bool check_ports(struct attempt *attempt)
{
    struct transaction *transaction = &attempt->transaction;
    transaction_open(transaction, attempt->session, &attempt->record.plan,
                     attempt->request->progress);
    transaction->lets_limit_pass = attempt->request->force;
    if (!transaction_survey(transaction))
        return fail_unreached(attempt);
    if (!attempt->request->overwrite && push_report_conflicts(attempt))
        return fail(attempt->error,
                    "conflict: someone else changed %s; nothing was written (--overwrite replaces "
                    "their values)",
                    push_report_ports_text(attempt->report, RESULT_CONFLICT).text);

    workspace_trace_plan(attempt->workspace, &attempt->record.plan, &attempt->record.types);
    transaction_narrow(transaction, &attempt->record.plan, &attempt->record.unchanged);
    return true;
}

static struct label describe(const struct record *record)
{
    struct label text = plan_text(&record->plan);
    if (record->files[CONFIG_PARTITIONS].changed)
        text = label_printf("partitions%s%s", *text.text ? ", " : "", text.text);
    if (record->files[CONFIG_POLICY].changed)
        text = label_printf("policy%s%s", *text.text ? ", " : "", text.text);
    if (record->files[CONFIG_OPENSM].changed)
        text = label_printf("qos%s%s", *text.text ? ", " : "", text.text);
    return text;
}

static void explain_write_failure(const struct attempt *attempt, struct error *cause)
{
    error_set(cause, "cancelled");
    vec_each (job, &attempt->transaction.jobs) {
        if (job->goal && job->problem) {
            error_set(cause, "%s: %s%s", port_name(job->change->port).text, job->problem,
                      job->limit_lost ? " (--force lets that pass)" : "");
            return;
        }
    }
}

void attempt_explain_failure(struct attempt *attempt, const struct error *cause)
{
    const struct push_report *report = attempt->report;
    if (report->counts[RESULT_OWED])
        error_set(attempt->error,
                  "push %u failed, and owes old values to %s (undo tries again): %s", report->id,
                  push_report_ports_text(report, RESULT_OWED).text, cause->text);
    else
        error_set(attempt->error, "push %u failed%s: %s", report->id,
                  attempt->files_owed || attempt->reload_owed ? "" : " and was rolled back",
                  cause->text);
}

static bool roll_back(struct attempt *attempt, const struct error *cause)
{
    struct push_report *report = attempt->report;
    *attempt->news.text = '\0';
    policy_files_roll_back(attempt);
    vec_each (job, &attempt->transaction.jobs) {
        job->goal = job->touched ? &job->change->before : NULL;
        job->surveyed = false;
    }
    attempt->transaction.lets_limit_pass = false;
    bool whole = write_with_retries(&attempt->transaction, "rolling back");
    vec_each (job, &attempt->transaction.jobs)
        push_report_add_job(report, job,
                            job->goal      ? RESULT_OWED
                            : job->touched ? RESULT_RESTORED
                                           : RESULT_UNTOUCHED);

    attempt_explain_failure(attempt, cause);
    bool owed = attempt->files_owed || attempt->reload_owed;
    if (owed)
        error_set(attempt->error, "%s; the old files are not back in force (undo tries again): %s",
                  attempt->error->text, attempt->debt.text);
    attempt_record(attempt, report->id, whole && !owed ? PUSH_ROLLED_BACK : PUSH_OWED);
    return false;
}

static void tell_workspace(struct attempt *attempt)
{
    struct record *record = &attempt->record;
    workspace_pushed(attempt->workspace, &attempt->record.unchanged, &record->types,
                     record->by_files);
    attempt->under_edits |=
        workspace_pushed(attempt->workspace, &record->plan, &record->types, record->by_files);
}

/* Returns how many did not keep their limit, which is then no longer wanted of them. */
static size_t accept_ports(struct attempt *attempt)
{
    struct port_list limitless = {0};
    vec_each (job, &attempt->transaction.jobs) {
        if (job->limit_lost) {
            *vec_add(&limitless) = job->change->port;
            job->change->after.limit = LIMIT_UNKNOWN;
        }
        push_report_add_job(attempt->report, job,
                            tables_are_empty(&job->change->after) ? RESULT_RESTORED : RESULT_NEW);
    }
    size_t count = limitless.count;
    vec_each (type, &attempt->record.types)
        slots_clear(&type->after, count ? 1U << TABLE_LIMIT : 0);
    tell_workspace(attempt);
    workspace_unstage(attempt->workspace, &limitless, 1U << TABLE_LIMIT);
    vec_free(&limitless);
    return count;
}

void attempt_tell_monitor(const struct attempt *attempt, const char *verb)
{
    struct port_list ports = {0};
    vec_each (outcome, &attempt->report->ports)
        if (outcome->result == RESULT_NEW || outcome->result == RESULT_RESTORED)
            *vec_add(&ports) = outcome->port;
    struct label text = label_printf("%s %u: %s", verb, attempt->report->id, attempt->text.text);
    if (attempt->session->monitor && !attempt->request->in_passing)
        monitor_note_push(attempt->session->monitor, ports.count ? &ports : NULL, text.text);
    vec_free(&ports);
}

static bool succeed(struct attempt *attempt)
{
    struct pusher *pusher = attempt->pusher;
    struct error *result = attempt->error;
    reload_record(attempt);
    size_t limits_lost = accept_ports(attempt);

    unsigned id = attempt->report->id;
    double seconds = attempt->request->confirm_seconds;
    if (limits_lost && !attempt->report->counts[RESULT_NEW] && !record_files(&attempt->record))
        error_set(result, "push %u forced, and changed nothing: %s did not keep VLHighLimit", id,
                  text_count(limits_lost, "port").text);
    else if (limits_lost)
        error_set(result, "push %u forced: %s did not keep VLHighLimit; the rest of %s is verified",
                  id, text_count(limits_lost, "port").text, attempt->text.text);
    else
        error_set(result, "push %u %s%s: %s", id, attempt->unproven ? "sent" : "verified",
                  attempt->session->unanswered_links && !attempt->unproven
                      ? " only on the ports that were found"
                      : "",
                  attempt->text.text);
    attempt_tell_news(attempt);
    if (seconds) {
        error_set(result, "%s; confirm within %g s, or it is taken back", result->text, seconds);
        pusher->confirm_id = id;
        pusher->confirm_by = session_now(attempt->session) + seconds;
        pusher_start_worker(pusher);
    }
    attempt_record(attempt, id, seconds ? PUSH_UNCONFIRMED : PUSH_LIVE);
    attempt_tell_monitor(attempt, "push");
    return true;
}

bool attempt_may_push(const struct attempt *attempt)
{
    unsigned id = attempt->pusher->confirm_id;
    return !id ||
           fail(attempt->error, "push %u waits to be confirmed: confirm or undo it first", id);
}

/* A reload may have replaced what was written before it. */
static bool write_again(struct attempt *attempt, struct error *cause)
{
    vec_each (job, &attempt->transaction.jobs) {
        job->goal = &job->change->after;
        job->surveyed = false;
    }
    if (write_with_retries(&attempt->transaction, "verifying"))
        return true;
    explain_write_failure(attempt, cause);
    return false;
}

static void tell_nothing(struct attempt *attempt, const char *why)
{
    error_set(attempt->error, "%s", why);
    if (workspace_unsaved_files(attempt->workspace) >> CONFIG_OPENSM & 1)
        attempt_tell(attempt,
                     "save keeps the edit to opensm.conf, and apply makes the ports follow it");
    attempt_tell_news(attempt);
}

bool push_record(struct attempt *attempt)
{
    struct record *record = &attempt->record;
    bool drafted = draft_count_ports(attempt->session->fabric);
    if (!attempt_may_push(attempt) || !check_ports(attempt) || !policy_files_plan_push(attempt))
        return false;
    if (!record->plan.count && !record_files(record)) {
        tell_workspace(attempt);
        tell_nothing(attempt,
                     drafted ? "nothing to write: the ports hold that already" : "nothing to push");
        return true;
    }
    attempt->text = describe(record);
    if (!attempt_journal(attempt))
        return false;
    /* The VLs come first, so that an SL which the new policy hands out finds one. */
    struct error cause;
    if (!transaction_write(&attempt->transaction)) {
        explain_write_failure(attempt, &cause);
        return roll_back(attempt, &cause);
    }
    if (!policy_files_put(attempt, &cause) ||
        (attempt->files.reloads && !write_again(attempt, &cause)))
        return roll_back(attempt, &cause);
    return succeed(attempt);
}

static bool push_in_turn(struct attempt *attempt)
{
    if (!attempt_begin(attempt))
        return false;
    bool pushed = push_record(attempt);
    attempt_end(attempt);
    return pushed;
}

static void read_edited_ports(struct attempt *attempt)
{
    struct port_list ports = {0};
    fabric_each_port (port, attempt->session->fabric)
        if (!tables_are_empty(&port->draft))
            *vec_add(&ports) = port;
    if (ports.count)
        read_ports(attempt->session, &ports, READ_OVERVIEW | READ_MISSING, PRIORITY_OPERATOR,
                   attempt->request->progress);
    vec_free(&ports);
}

/* A deadlock stops the whole fabric, so it is told before any other error. */
static const struct finding *gravest(const struct findings *errors)
{
    vec_each (error, errors)
        if (error->rule == RULE_CREDIT_LOOP)
            return error;
    return errors->at;
}

/* Returns without having waited since the draft was last found fit, since keys may change it. */
static bool judge_draft(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct findings *errors = &attempt->report->errors;
    for (uint64_t judged = ~workspace_revision(attempt->workspace);
         judged != workspace_revision(attempt->workspace);) {
        judged = workspace_revision(attempt->workspace);
        read_edited_ports(attempt);
        findings_free(errors);
        review_new_loops(session, attempt->request->progress, errors);
        if (attempt->request->progress->cancelled)
            return fail(attempt->error, "cancelled; nothing was written");
        review_new_errors(session, errors);
        if (!errors->count || attempt->request->force)
            continue;
        struct label count = text_count(errors->count, "error");
        vec_each (error, errors)
            if (error->file != CONFIG_FILES && config_fatal_error(session->config, error->file))
                return fail(attempt->error,
                            "not pushed: it brings in %s, and no SM would take that file: %s: %s",
                            count.text, check_place(session->config, error).text, error->message);
        const struct finding *first = gravest(errors);
        if (!request_ask(attempt->request, "This brings in %s: %s Push anyway?", count.text,
                         first->message))
            return fail(attempt->error, "not pushed: it brings in %s (--force overrides): %s: %s",
                        count.text, check_place(session->config, first).text, first->message);
    }
    return true;
}

bool push_staged(struct attempt *attempt)
{
    if (!judge_draft(attempt))
        return false;
    workspace_plan(attempt->workspace, &attempt->record.plan);
    policy_files_capture(attempt);
    if (attempt->record.plan.count || record_files(&attempt->record) ||
        workspace_touched_files(attempt->workspace))
        return push_in_turn(attempt);
    tell_nothing(attempt, "nothing to push");
    return true;
}

bool push_draft(struct pusher *pusher, const struct push_request *request,
                struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    bool pushed = push_staged(&attempt);
    attempt_free(&attempt);
    return pushed;
}

bool push_plan(struct pusher *pusher, struct plan *plan, const struct push_request *request,
               struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    attempt.record.plan = *plan;
    *plan = (struct plan){0};
    bool pushed = push_in_turn(&attempt);
    attempt_free(&attempt);
    return pushed;
}

static void plan_lost_tables(struct attempt *attempt)
{
    fabric_each_port (port, attempt->session->fabric) {
        unsigned lost =
            port_carries_traffic(port) ? workspace_standing(attempt->workspace, port).lost : 0;
        if (!lost)
            continue;
        struct port_change *change = plan_add(&attempt->record.plan, port);
        workspace_tables(attempt->workspace, LAYER_APPLIED, port, &change->after);
        slots_clear(&change->after, ~lost);
        slots_copy(port, &change->before, &port->live, &change->after);
    }
}

bool push_drifted(struct pusher *pusher, const struct push_request *request,
                  struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    struct port_list ports = {0};
    if (!pusher_refresh(pusher, attempt.error))
        return false;
    fabric_each_port (port, attempt.session->fabric)
        if (port_carries_traffic(port) && workspace_standing(attempt.workspace, port).pushed)
            *vec_add(&ports) = port;
    size_t unread = ports.count
                        ? read_ports(attempt.session, &ports, READ_OVERVIEW | READ_PORT_INFO,
                                     PRIORITY_OPERATOR, request->progress)
                        : 0;
    vec_free(&ports);
    plan_lost_tables(&attempt);

    bool pushed = !unread;
    if (attempt.record.plan.count)
        pushed = push_in_turn(&attempt);
    else
        error_set(attempt.error, "no port%s has lost what was pushed",
                  unread ? " that answers" : "");
    attempt_free(&attempt);
    return pushed;
}
