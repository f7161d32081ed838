/* `save`, `files` and `reload`. */
#include "sm/master.h"
#include "sm/session/files.h"
#include "ui/files.h"
#include "ui/pushing.h"

static const char *why_nothing(const struct session *session, bool live)
{
    if (live)
        return "the files give the ports what they hold";
    if (session_is_simulated(session))
        return "this run of ibqos has no unsaved edit or push";
    return "this run of ibqos has no unsaved edit or push; \"save --live\" takes in what the ports "
           "hold, such as pushes of earlier runs";
}

static struct error list_paths(const struct save_report *report, json_t *files)
{
    struct error list = {""};
    for (enum config_file file = 0; file <= CONFIG_FILES; file++) {
        char *path = file < CONFIG_FILES ? report->paths[file] : report->torus_path;
        if (!path)
            continue;
        text_sanitize(path);
        error_set(&list, "%s%s%s", list.text, *list.text ? ", " : "", path);
        json_array_append_new(files, json_string(path));
    }
    return list;
}

static void add_clause(struct error *text, bool applies, const char *clause)
{
    if (applies)
        error_set(text, "%s; %s", text->text, clause);
}

/* The master takes QoS keys with a push or a save, and the others only when it starts afresh. */
static void tell_of_waiting_key(struct call *call)
{
    const struct workspace *workspace = call->session->workspace;
    const struct config *stages[] = {workspace_saved(workspace), workspace_applied(workspace)};
    struct label key = {""};
    for (int i = 0; i < 2 && master_is_active(call->session->master); i++) {
        char *keys = (char *)config_changed_keys(stages[i], stages[!i]).at, *rest = keys;
        for (char *line; !*key.text && (line = strsep(&rest, "\n"));)
            if (strncmp(line, "qos", 3) != 0)
                key = label_printf("%.*s", (int)strcspn(line, " \t"), line);
        free(keys);
    }
    if (*key.text)
        error_set(&call->result, "%s; the master keeps its old %s until SIGHUP or a restart",
                  call->result.text, text_sanitized(key.text).text);
}

static void tell_saved(struct call *call, const struct save_report *report, const char *paths)
{
    struct error *result = &call->result;
    error_set(result, "saved %s", paths);
    add_clause(result, report->export.qos_switched_on, "set qos TRUE");
    add_clause(result, report->export.scopes,
               label_printf("%s in qos-setup, which only ibqos programs%s",
                            text_count(report->export.scopes, "scope").text,
                            report->is_copy ? ", given this policy with -Y" : "")
                   .text);
    add_clause(result, report->in_scratch,
               "a simulation's folder goes when it ends, but \"save DIR\" keeps a copy");
    add_clause(result, report->off_files,
               label_printf("the files now differ from %s (diff shows how)",
                            text_count(report->off_files, "port").text)
                   .text);
    add_clause(result, report->leaves_rows,
               "SL2VL is left out, since torus-2QoS makes it: add routing_engine");
    if (!report->is_copy)
        tell_of_waiting_key(call);
    if (*report->unread.text)
        error_set(result, "%s; warning: %s", result->text, report->unread.text);
}

static enum status save(struct call *call)
{
    struct save_options options = {call->argc ? call->argv[0] : NULL, call_flag(call, "live")};
    struct save_report report = {0};
    struct push_request request;
    if (!pushing_request(call, &request) ||
        ((options.takes_live || !config_has_files(call->session->config)) && !call_attach(call)))
        return STATUS_USAGE;
    bool saved = session_save(call->session, &options, &request, &report);
    json_t *files = json_array();
    struct error paths = list_paths(&report, files);
    if (call->json && (saved || *paths.text))
        call_print_json(call, json_pack("{sO sI sI sb ss?}", "files", files, "keys",
                                        (json_int_t)report.export.keys, "scopes",
                                        (json_int_t)report.export.scopes, "qos_switched_on",
                                        report.export.qos_switched_on, "warning",
                                        *report.unread.text ? report.unread.text : NULL));
    json_decref(files);
    if (!saved)
        error_set(&call->result, "%s%s%s", report.error.text,
                  *paths.text ? "; it has written only " : "", paths.text);
    else if (*paths.text)
        tell_saved(call, &report, paths.text);
    else
        error_set(&call->result, "nothing to save: %s",
                  why_nothing(call->session, options.takes_live));
    save_report_free(&report);
    return saved ? STATUS_OK : STATUS_FAILED;
}

static enum status reload(struct call *call)
{
    const struct config *config = call->session->config;
    const struct workspace *workspace = call->session->workspace;
    if (workspace_unsaved_files(workspace) &
            (workspace_unpushed_files(workspace) | 1U << CONFIG_OPENSM) &&
        !call_flag(call, "force") && !call_ask(call, "Drop the unsaved edits to the files?"))
        return call_end(call, STATUS_FAILED,
                        "the files have unsaved edits; \"reload --force\" drops them");
    if (!session_reload(call->session, &call->result))
        return STATUS_FAILED;
    size_t errors = findings_count(&config->findings, SEVERITY_ERROR);
    error_set(
        &call->result, "read the files again%s%s",
        master_is_active(call->session->master) ? ", and the policy and the partitions are in force"
                                                : "",
        errors ? label_printf("; \"check\" lists %s", text_count(errors, "error").text).text : "");
    tell_of_waiting_key(call);
    return STATUS_OK;
}

static enum status list_files(struct call *call)
{
    if (call->json)
        call_print_json(call, json_pack("{so}", "files",
                                        json_files(workspace_saved(call->session->workspace))));
    else
        files_print(call->out, "", call->session);
    return STATUS_OK;
}

static const struct flag save_flags[] = {
    {"live", NULL, "also save the tables that the ports hold, where they differ from the files"},
    {"force", NULL,
     "even if OpenSM would drop a file, a file is read-only, or QoS must be turned on"},
    {NULL},
};

static const struct flag reload_flags[] = {
    {"force", NULL, "drop unsaved edits without asking"},
    {NULL},
};

const struct command file_commands[] = {
    {"save", "[DIR]", "write the edits to OpenSM's files, or a copy of the files to DIR", 0, 1,
     COMMAND_WAITS | COMMAND_WRITES | COMMAND_JSON, save_flags, save},
    {"files", "", "which of OpenSM's files were read, and which are absent", 0, 0, COMMAND_JSON,
     NULL, list_files},
    {"reload", "", "read OpenSM's files from disk again", 0, 0, COMMAND_WAITS | COMMAND_PROMPT_ONLY,
     reload_flags, reload},
    {NULL},
};
