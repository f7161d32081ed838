/* Making the draft or the files live, and taking that back. */
#include "ui/pushing.h"

#include "qos/check.h"
#include "sm/master.h"
#include "sm/session/files.h"

#include <limits.h>
#include <time.h>

#define LONGEST_CONFIRM_SECONDS 86400.0
#define CONFIRM_POLL_SECONDS 0.1

enum {
    PORTS_NAMED = 10 /* of a failure, without --json */
};

static bool ask(void *call, const char *question)
{
    return call_ask(call, "%s", question);
}

static bool has_flag(const struct call *call, const char *name)
{
    for (const struct flag *flag = call->command->flags; flag && flag->name; flag++)
        if (!strcmp(flag->name, name))
            return call_flag(call, name);
    return false;
}

bool pushing_request(struct call *call, struct push_request *request)
{
    *request = (struct push_request){
        .force = has_flag(call, "force"),
        .overwrite = has_flag(call, "overwrite"),
        .disruptive = has_flag(call, "disruptive"),
        .progress = &call->front->progress,
        .ask = call->front->ask ? ask : NULL,
        .context = call,
    };
    return !has_flag(call, "confirm") ||
           call_flag_double(call, "confirm", 1, LONGEST_CONFIRM_SECONDS, &request->confirm_seconds);
}

static json_t *json_outcome(const struct port_outcome *outcome)
{
    json_t *json = outcome->port
                       ? json_port(outcome->port)
                       : json_pack("{sn so si}", "node", "guid", json_guid(outcome->key.guid),
                                   "port", outcome->key.number);
    json_object_set_new(json, "state", json_string(port_result_name(outcome->result)));
    if (outcome->problem)
        json_object_set_new(json, "problem", json_string(outcome->problem));
    return json;
}

static void print_json_report(struct call *call, bool succeeded, const struct push_report *report)
{
    json_t *ports = json_array(), *errors = json_array();
    vec_each (outcome, &report->ports) {
        json_array_append_new(ports, json_outcome(outcome));
        lock_yield(&call->session->lock);
    }
    vec_each (error, &report->errors)
        json_array_append_new(errors, json_pack("{ss ss}", "rule", rule_table[error->rule].id,
                                                "message", error->message));
    struct error result = report->result;
    text_sanitize(result.text);
    call_print_json(call, json_pack("{sb so ss so so so}", "ok", succeeded, "push",
                                    report->id ? json_integer(report->id) : json_null(), "message",
                                    result.text, "ports", ports, "errors", errors, "unanswered",
                                    json_gaps(call->session)));
}

/* The ports that have a problem of their own are named, and the rest counted. */
static void print_failure(struct call *call, const struct push_report *report)
{
    size_t others[PORT_RESULTS] = {0}, named = 0;
    if (report->errors.count > 1 && !report->ports.count)
        vec_each (error, &report->errors)
            fprintf(call->out, "%s: %s [%s]\n", check_place(call->session->config, error).text,
                    error->message, rule_table[error->rule].id);
    if (report->counts[RESULT_UNTOUCHED] == report->ports.count)
        return;
    vec_each (outcome, &report->ports) {
        bool matters = outcome->problem || outcome->result == RESULT_OWED ||
                       outcome->result == RESULT_UNREACHED;
        if (matters && named++ < (outcome->result == RESULT_RESTORED ? 1 : PORTS_NAMED))
            fprintf(call->out, "%-9s  %s%s%s\n", port_result_name(outcome->result),
                    port_outcome_name(outcome).text, outcome->problem ? ": " : "",
                    outcome->problem ? outcome->problem : "");
        else
            others[outcome->result]++;
    }
    for (enum port_result result = 0; result < PORT_RESULTS; result++)
        if (others[result])
            fprintf(call->out, "%-9s  %s\n", port_result_name(result),
                    text_count(others[result], named ? "other port" : "port").text);
}

enum status pushing_end(struct call *call, bool succeeded, struct push_report *report)
{
    if (call->json)
        print_json_report(call, succeeded, report);
    else if (!succeeded)
        print_failure(call, report);
    call->result = report->result;
    push_report_free(report);
    return succeeded ? STATUS_OK : STATUS_FAILED;
}

typedef bool operation(struct pusher *, const struct push_request *, struct push_report *);

static enum status run_operation(struct call *call, operation *run)
{
    struct push_request request;
    struct push_report report = {0};
    if (!pushing_request(call, &request))
        return STATUS_USAGE;
    bool pushed = run(call->session->pusher, &request, &report);
    if (pushed)
        call_saw_whole_fabric(call, &report.result);
    return pushing_end(call, pushed, &report);
}

/* A class is its rules and its tables together, and OpenSM takes the tables from opensm.conf, which
 * a push never writes. */
static bool classes_need_saving(const struct session *session)
{
    if (master_is_active(session->master) ||
        !(workspace_unsaved_files(session->workspace) >> CONFIG_OPENSM & 1) ||
        !(workspace_unpushed_files(session->workspace) >> CONFIG_POLICY & 1))
        return false;
    struct classes classes;
    bool planned = false;
    classes_list(session->config, &classes);
    vec_each (class, &classes)
        planned |= class_is_planned(class);
    vec_free(&classes);
    return planned;
}

static enum status run_push(struct call *call)
{
    if (!call_flag(call, "confirm") && classes_need_saving(call->session) &&
        call_ask(call, "OpenSM needs the classes in its files. Save them first?")) {
        enum status saved = command_run_line(call->front, "save", &call->result);
        if (saved != STATUS_OK)
            return saved;
    }
    return run_operation(call, push_draft);
}

static enum status run_repush(struct call *call)
{
    return run_operation(call, push_drifted);
}

static enum status run_flip(struct call *call)
{
    return run_operation(call, push_flip);
}

static enum status run_confirm(struct call *call)
{
    struct push_report report = {0};
    return pushing_end(call, push_confirm(call->session->pusher, &report), &report);
}

/* `id` is 0 if none is given. */
static bool read_undo_call(struct call *call, struct push_request *request, uint64_t *id)
{
    *id = 0;
    return pushing_request(call, request) &&
           (!call->argc ||
            (text_to_uint(call->argv[0], INT_MAX, "the push's number", id, &call->result) &&
             (*id || fail(&call->result, "pushes are numbered from 1"))));
}

static enum status run_undo(struct call *call)
{
    struct push_request request;
    struct push_report report = {0};
    uint64_t id;
    if (!read_undo_call(call, &request, &id))
        return STATUS_USAGE;
    if (call_flag(call, "last") && (id || call_flag(call, "forget")))
        return call_end(call, STATUS_USAGE, "--last goes with neither a number nor --forget");
    struct pusher *pusher = call->session->pusher;
    bool done = call_flag(call, "forget") ? push_forget(pusher, id, &report)
                : call_flag(call, "last") ? push_undo_last(pusher, &request, &report)
                                          : push_undo(pusher, id, &request, &report);
    return pushing_end(call, done, &report);
}

static enum status run_rollback(struct call *call)
{
    struct push_request request;
    struct push_report report = {0};
    uint64_t id;
    if (!read_undo_call(call, &request, &id))
        return STATUS_USAGE;
    return pushing_end(call, push_rollback(call->session->pusher, id, &request, &report), &report);
}

/* A program that ends takes its unconfirmed push back, so `ibqos apply --confirm` stays. */
static bool await_confirmation(struct call *call, struct push_report *report)
{
    struct pusher *pusher = call->session->pusher;
    fprintf(stderr, "%s (ibqos confirm)\n", report->result.text);
    while (pusher_summary(pusher).confirm_in >= 0 && call_sleep(call, CONFIRM_POLL_SECONDS))
        continue;
    const struct push_entry *entry;
    for (size_t i = 0; (entry = pusher_history(pusher, i)) && entry->id != report->id;)
        i++;
    bool confirmed = entry && entry->state == PUSH_LIVE;
    error_set(&report->result, "push %u was %sconfirmed", report->id, confirmed ? "" : "not ");
    if (!confirmed) {
        vec_each (outcome, &report->ports)
            free(outcome->problem);
        report->ports.count = 0;
    }
    return confirmed;
}

/* A job that runs unattended must not pass because its file is missing or misread. */
static bool check_has_settings(struct call *call, const struct config *config)
{
    return config->settings.qos || config->documents[CONFIG_OPENSM].text ||
           fail(&call->result, "there is no %s: name one with -F, or give -Q for OpenSM's defaults",
                config_path(config, CONFIG_OPENSM));
}

static bool explain_qos_off(const struct config *config, const char *outcome, struct error *result)
{
    const struct finding *error = config_first_error(config, CONFIG_OPENSM);
    if (error)
        return fail(result, "%s: QoS is off as OpenSM reads the file, which has errors: %s: %s",
                    outcome, check_place(config, error).text, error->message);
    error_set(result,
              "%s: QoS is off in the files, so OpenSM would program no table (-Q turns it on)",
              outcome);
    return true;
}

static enum status run_apply(struct call *call)
{
    struct push_request request;
    struct push_report report = {0};
    struct port_list ports = {0};
    if (!call_files_are_current(call))
        return STATUS_FAILED;
    if (!pushing_request(call, &request) || !check_has_settings(call, call->session->config) ||
        (call->argc && !call_target(call, call->argv[0], &ports)))
        return STATUS_USAGE;
    bool applied;
    if (call->session->config->settings.qos)
        applied = push_files(call->session->pusher, call->argc ? &ports : NULL, &request, &report);
    else
        applied = explain_qos_off(call->session->config, "nothing to write", &report.result);
    vec_free(&ports);
    if (applied && report.id && request.confirm_seconds && call->front->caller == CALLER_SHELL)
        applied = await_confirmation(call, &report);
    if (applied && call->session->config->settings.qos)
        applied = call_judge_gaps(call, call->argc ? call->argv[0] : NULL, &report.result);
    return pushing_end(call, applied, &report);
}

static json_t *json_ports(const struct port_list *ports)
{
    json_t *json = json_array();
    vec_each (port, ports)
        json_array_append_new(json, json_port(*port));
    return json;
}

/* NULL unless it is about some inputs alone. */
static json_t *json_inputs(const struct change_group *group)
{
    json_t *inputs = change_group_is_partial(group) ? json_array() : NULL;
    for (size_t input = 0; inputs && input < COUNT_OF(group->inputs); input++)
        if (group->inputs[input])
            json_array_append_new(inputs, json_integer((json_int_t)input));
    return inputs;
}

static struct label inputs_text(const json_t *inputs)
{
    struct label text = {""};
    for (size_t i = 0; i < json_array_size(inputs); i++)
        text = label_printf("%s%s%lld", text.text, i ? "," : " from input ",
                            json_integer_value(json_array_get(inputs, i)));
    return text;
}

static void print_differences(struct call *call, bool qos, const struct change_groups *groups,
                              const struct port_list *unread)
{
    enum {
        COLUMNS = 52
    };
    json_t *differences = json_array();
    vec_each (each, groups) {
        const struct change_group *group = *each;
        struct table_text live = slot_format(group->kind, group->before);
        struct table_text files = slot_format(group->kind, group->after);
        json_t *inputs = json_inputs(group);
        if (call->json)
            json_array_append_new(
                differences, json_pack("{ss ss ss so sO?}", "table", table_kind_name(group->kind),
                                       "live", live.text, "files", files.text, "ports",
                                       json_ports(&group->ports), "inputs", inputs));
        else
            fprintf(call->out, "%s%s on %s: %s\n  live   %s\n  files  %s\n",
                    table_kind_name(group->kind), inputs_text(inputs).text,
                    text_count(group->ports.count, "port").text,
                    ports_text(&group->ports, COLUMNS).text, live.text, files.text);
        json_decref(inputs);
    }
    if (call->json)
        call_print_json(call, json_pack("{sb sO so sI so}", "qos", qos, "differences", differences,
                                        "unread", json_ports(unread), "unanswered_links",
                                        (json_int_t)call->session->unanswered_links, "unanswered",
                                        json_gaps(call->session)));
    else if (unread->count)
        fprintf(call->out, "not read: %s\n", ports_text(unread, COLUMNS).text);
    json_decref(differences);
}

static bool judge_differences(struct call *call, const struct config *files, size_t differing,
                              size_t unread)
{
    struct error *result = &call->result;
    if (differing)
        error_set(result, "%s off the files", text_count(differing, "port").text);
    else
        error_set(result, "the ports%s match the files", unread ? " that were read" : "");
    if (push_table_error(files))
        error_set(result, "%s, as OpenSM reads them: check lists their errors", result->text);
    if (unread)
        error_set(result, "%s; %s not read", result->text, text_count(unread, "port").text);
    bool whole = call_judge_gaps(call, call->argc ? call->argv[0] : NULL, result);
    return whole && !differing && !unread;
}

static enum status compare(struct call *call, const struct config *files)
{
    struct port_list ports = {0}, unread = {0};
    struct change_groups groups = {0};
    if (!check_has_settings(call, files) ||
        (call->argc && !call_target(call, call->argv[0], &ports)))
        return STATUS_USAGE;
    bool qos = files->settings.qos;
    size_t differing = 0;
    if (qos)
        differing = push_compare_files(call->session, files, call->argc ? &ports : NULL,
                                       &call->front->progress, &groups, &unread);
    print_differences(call, qos, &groups, &unread);
    bool clean = qos ? judge_differences(call, files, differing, unread.count)
                     : explain_qos_off(files, "nothing to compare", &call->result);
    change_groups_free(&groups);
    vec_free(&unread);
    vec_free(&ports);
    return clean ? STATUS_OK : STATUS_FAILED;
}

static enum status run_diff(struct call *call)
{
    struct error change;
    call->by_files = true;
    bool current = session_files_are_current(call->session, &change);
    struct config *disk = session_read_files(call->session, &call->result);
    enum status status = disk ? compare(call, disk) : STATUS_FAILED;
    config_free(disk);
    if (!current)
        return call_end(call, status ? status : STATUS_FAILED, "%s; %s", call->result.text,
                        change.text);
    if (workspace_unsaved_files(call->session->workspace))
        error_set(&call->result, "%s; the unsaved edits to the files do not count",
                  call->result.text);
    return status;
}

struct label pushing_time_text(double seconds)
{
    struct label text = {""};
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(text.text, sizeof text.text, "%F %T", &parts);
    return text;
}

static json_t *json_entry(const struct push_entry *entry, struct push_remains remains)
{
    return json_pack("{sI sf ss ss ss sI sI sI sb sb}", "push", (json_int_t)entry->id, "time",
                     entry->time, "user", entry->user.text, "state",
                     remains.ended ? "lost" : push_state_name(entry->state), "change",
                     entry->text.text, "ports", (json_int_t)entry->ports, "owed",
                     (json_int_t)entry->owed, "lost", (json_int_t)remains.lost, "lines_lost",
                     remains.lines_lost, "all_lost", remains.all_lost);
}

const char *pushing_state_name(const struct push_entry *entry, struct push_remains remains)
{
    return remains.all_lost ? "lost" : push_state_name(entry->state);
}

struct label pushing_remains_text(struct push_remains remains)
{
    return label_printf("%s%s%s", remains.lost ? "; lost on " : "",
                        remains.lost ? text_count(remains.lost, "port").text : "",
                        remains.lines_lost ? "; its lines have been changed or removed" : "");
}

static enum status run_history(struct call *call)
{
    struct pusher *pusher = call->session->pusher;
    if (call->session->options.replay)
        return call_end(call, STATUS_USAGE,
                        "a recording has no journal; compare and results show its pushes");
    if (!pusher_refresh(pusher, &call->result))
        return STATUS_FAILED;
    pusher_read_remains(pusher, &call->front->progress);
    json_t *pushes = json_array();
    const struct push_entry *entry;
    for (size_t i = 0; (entry = pusher_history(pusher, i)); i++) {
        struct push_remains remains = pusher_remains(pusher, entry);
        json_array_append_new(pushes, json_entry(entry, remains));
        if (!call->json)
            fprintf(call->out, "%4u  %s  %-10s %-11s  %s%s\n", entry->id,
                    pushing_time_text(entry->time).text, entry->user.text,
                    pushing_state_name(entry, remains), entry->text.text,
                    pushing_remains_text(remains).text);
    }
    if (call->json)
        call_print_json(call, json_pack("{sO}", "pushes", pushes));
    json_decref(pushes);
    return pusher_history(pusher, 0)
               ? STATUS_OK
               : call_end(call, STATUS_OK, "nothing has been pushed to this fabric");
}

static const struct flag push_flags[] = {
    {"force", NULL, "despite errors that it brings in, and ports that do not keep VLHighLimit"},
    {"overwrite", NULL, "replace values that someone else has changed"},
    {"disruptive", NULL, "reload OpenSM without asking, even if that bounces links"},
    {"confirm", "SECONDS", "take it back unless it is confirmed in that time"},
    {NULL},
};

static const struct flag undo_flags[] = {
    {"overwrite", NULL, "replace tables that have changed since"},
    {"disruptive", NULL, "bounce links without asking"},
    {"forget", NULL, "write nothing, and take the push out of undo's way"},
    {"last", NULL, "after a flip, take back the flip and not an earlier push, as u does"},
    {NULL},
};

static const struct flag rollback_flags[] = {
    {"force", NULL, "replace a file that is read-only"},
    {"overwrite", NULL, "replace tables that have changed since"},
    {"disruptive", NULL, "bounce links without asking"},
    {NULL},
};

enum {
    READS = COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON,
    WRITES = READS | COMMAND_WRITES,
};

const struct command push_commands[] = {
    {"push", "", "write the edits to the fabric, and read them back", 0, 0,
     WRITES | COMMAND_PROMPT_ONLY, push_flags, run_push},
    {"confirm", "", "keep a push that was made with --confirm", 0, 0, WRITES, NULL, run_confirm},
    {"undo", "[NUMBER]", "take back the last push, or the one of that number", 0, 1, WRITES,
     undo_flags, run_undo},
    {"rollback", "NUMBER", "return the ports and the files to before that push, saves included", 1,
     1, WRITES, rollback_flags, run_rollback},
    {"flip", "", "go back and forth between the last two settings", 0, 0, WRITES, NULL, run_flip},
    {"repush", "", "push again to the ports that have lost what was pushed", 0, 0,
     WRITES | COMMAND_PROMPT_ONLY, push_flags, run_repush},
    {"diff", "[TARGET]", "compare the ports with the files", 0, 1, READS, NULL, run_diff},
    {"apply", "[TARGET]", "make the ports match the files", 0, 1, WRITES, push_flags, run_apply},
    {"history", "", "list the pushes to this fabric, the newest first", 0, 0, READS, NULL,
     run_history},
    {NULL},
};
