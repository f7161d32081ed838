/* `check`: the findings as text or JSON, and their fixes. */
#include "sm/mad/read.h"
#include "sm/session/files.h"
#include "sm/session/review.h"
#include "ui/files.h"
#include "ui/pushing.h"

enum {
    PORTS_NAMED = 10 /* in JSON, for each finding */
};

static json_t *json_text(const char *text)
{
    char *safe = xstrdup(text);
    text_sanitize(safe);
    json_t *value = json_string(safe);
    free(safe);
    return value;
}

static json_t *json_finding(const struct config *config, const struct finding *finding)
{
    json_t *ports = json_array();
    for (size_t i = 0; i < finding->ports.count && i < PORTS_NAMED; i++)
        json_array_append_new(ports, json_port(finding->ports.at[i]));
    bool in_file = finding->file != CONFIG_FILES;
    return json_pack("{s:s, s:s, s:o?, s:o?, s:s, s:s?, s:I, s:o}", "rule",
                     rule_table[finding->rule].id, "severity", severity_name(finding->severity),
                     "file", in_file ? json_text(config_path(config, finding->file)) : NULL, "line",
                     finding->line ? json_integer(finding->line) : NULL, "message",
                     finding->message, "fix", finding->fix.description, "port_count",
                     (json_int_t)finding->ports.count, "ports", ports);
}

static json_t *json_findings(const struct config *config, const struct findings *findings)
{
    json_t *list = json_array();
    vec_each (finding, findings)
        json_array_append_new(list, json_finding(config, finding));
    return list;
}

static void print_text(struct call *call, const struct findings *findings,
                       const struct findings *mended)
{
    const struct config *config = call->session->config;
    vec_each (finding, mended)
        fprintf(call->out, "%s: fixed: %s [%s]\n", check_place(config, finding).text,
                finding->fix.description, rule_table[finding->rule].id);
    vec_each (finding, findings) {
        fprintf(call->out, "%s: %s: %s [%s]\n", check_place(config, finding).text,
                severity_name(finding->severity), finding->message, rule_table[finding->rule].id);
        if (finding->fix.description)
            fprintf(call->out, "    fix: %s\n", finding->fix.description);
    }
}

/* Mending copies must never change the files that this host's OpenSM reads, so once a file is
 * named, only named ones are written. */
static unsigned writable_files(const struct session *session)
{
    unsigned named = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        named |= (session->options.files.path[file] != NULL) << file;
    return named ? named : (1U << CONFIG_FILES) - 1;
}

static bool fix_files(struct call *call, struct findings *mended, unsigned *spared)
{
    struct session *session = call->session;
    struct config *copy = config_copy(session->config);
    struct save_report report = {0};
    struct push_request request;
    *spared = check_fix_files(copy, writable_files(session), session->fabric,
                              session->options.low_turn, mended);
    bool saved = !mended->count ||
                 (pushing_request(call, &request) && session_may_save(session, &call->result));
    if (saved && mended->count) {
        for (enum config_file file = 0; file < CONFIG_FILES; file++)
            workspace_set_text(session->workspace, file, config_text(copy, file));
        saved = session_save(session, &(struct save_options){.text_only = true}, &request, &report);
        call->result = report.error;
    }
    /* Nobody pushes a shell command's draft, which would only hide how the ports now differ. */
    if (call->front->caller == CALLER_SHELL && session->fabric)
        workspace_unstage(session->workspace, &session->fabric->ports, ALL_KINDS);
    save_report_free(&report);
    config_free(copy);
    return saved;
}

static void tell_of_spared_files(struct call *call, unsigned spared)
{
    const struct config *config = call->session->config;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (spared >> file & 1)
            error_set(&call->result, "%s; %s is left as it was, since after the fixes %s",
                      call->result.text, config_file_name(file),
                      config_fatal_error(config, file)
                          ? "OpenSM would still drop it for an error that has none"
                          : "there would be more errors");
}

static void tell_of_unnamed_files(struct call *call, const struct findings *findings)
{
    static const char *const options[CONFIG_FILES] = {"-F", "-Y", "--partitions"};
    unsigned left = 0;
    vec_each (finding, findings)
        vec_each (edit, &finding->fix.edits)
            left |= 1U << edit->file & ~writable_files(call->session);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (left >> file & 1)
            error_set(&call->result, "%s; to have %s mended too, name it with %s%s",
                      call->result.text, config_file_name(file), options[file],
                      call->session->config->documents[file].text ? ""
                                                                  : " (an empty file will do)");
}

static void tell_of_fixes_left(struct call *call, const struct findings *findings)
{
    size_t drastic = 0;
    const struct finding *misread = NULL;
    vec_each (finding, findings) {
        drastic += check_fix_needs_operator(finding);
        misread = misread ? misread : check_fix_blocker(call->session->config, finding);
    }
    if (drastic)
        error_set(&call->result,
                  "%s; left to you: %s whose fix would bounce links, open a partition, move "
                  "a P_Key or overrule qos FALSE",
                  call->result.text, text_count(drastic, "finding").text);
    if (misread)
        error_set(&call->result, "%s; more can be fixed once you have mended %s", call->result.text,
                  check_place(call->session->config, misread).text);
}

static bool read_fabric(struct call *call, size_t *unread)
{
    if (!call_attach(call))
        return false;
    if (call->session->engine)
        *unread = read_ports(call->session, NULL, READ_PORT_INFO | READ_WHOLE, PRIORITY_OPERATOR,
                             &call->front->progress);
    read_pkeys(call->session, NULL, PRIORITY_OPERATOR, &call->front->progress);
    return true;
}

static enum status summarize(struct call *call, const struct findings *findings, size_t mended,
                             size_t unread)
{
    size_t errors = findings_count(findings, SEVERITY_ERROR);
    struct label fixed = {""}, missed = {""};
    if (mended)
        fixed = label_printf("%zu fixed and saved, the old files kept as .bak; ", mended);
    if (unread)
        missed =
            label_printf("; %s did not answer and went unchecked", text_count(unread, "port").text);
    return call_end(call, errors || unread ? STATUS_FAILED : STATUS_OK, "%s%s, %s, %s%s",
                    fixed.text, text_count(errors, "error").text,
                    text_count(findings_count(findings, SEVERITY_WARNING), "warning").text,
                    text_count(findings_count(findings, SEVERITY_HINT), "hint").text, missed.text);
}

static enum status run_check(struct call *call)
{
    struct session *session = call->session;
    bool live = call_flag(call, "live") || session_is_simulated(session) || session->fabric;
    bool fix = call_flag(call, "fix");
    size_t unread = 0;
    if (fix && session->options.read_only)
        return call_end(call, STATUS_USAGE, "--fix writes the files, which --read-only forbids");
    if (!live && !config_has_files(session->config) && !session->config->by_master)
        return call_end(call, STATUS_USAGE,
                        "no file to check: name one with -F, -Y or --partitions, or check the "
                        "ports with --live (there is no %s)",
                        config_path(session->config, CONFIG_OPENSM));
    if (!call_files_are_current(call))
        return STATUS_FAILED;
    if (live && !read_fabric(call, &unread))
        return STATUS_USAGE;
    if (call->front->progress.cancelled)
        return call_end(call, STATUS_FAILED, "cancelled before the ports were read");

    struct findings findings = {0}, mended = {0};
    unsigned spared = 0;
    if (fix && !fix_files(call, &mended, &spared)) {
        findings_free(&mended);
        return STATUS_FAILED;
    }
    review_all(session, &findings);
    if (call->json)
        call_print_json(call, json_pack("{s:o, s:o, s:I, s:o}", "findings",
                                        json_findings(session->config, &findings), "fixed",
                                        json_findings(session->config, &mended), "unanswered_links",
                                        (json_int_t)session->unanswered_links, "unanswered",
                                        json_gaps(session)));
    else
        print_text(call, &findings, &mended);
    enum status status = summarize(call, &findings, mended.count, unread);
    if (!call_saw_whole_fabric(call, &call->result) ||
        (call_flag(call, "strict") && findings_count(&findings, SEVERITY_WARNING)))
        status = STATUS_FAILED;
    files_tell_sources(session->config, &call->result);
    if (fix) {
        tell_of_spared_files(call, spared);
        tell_of_unnamed_files(call, &findings);
        tell_of_fixes_left(call, &findings);
    }
    findings_free(&findings);
    findings_free(&mended);
    return status;
}

static const struct flag check_flags[] = {
    {"live", NULL, "check the ports too, and the files against what each port can do"},
    {"strict", NULL, "fail on warnings too"},
    {"force", NULL, "with --fix: replace a file that is read-only"},
    {"fix", NULL, "apply the fixes to the files and save them, keeping each old one as NAME.bak"},
    {0},
};

const struct command check_commands[] = {
    {"check", "", "find what OpenSM would misread or let through", 0, 0,
     COMMAND_WAITS | COMMAND_JSON, check_flags, run_check},
    {0},
};
