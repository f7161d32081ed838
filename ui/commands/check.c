/* `check`: the findings as text or JSON, and their fixes. */
#include "qos/config/side_files.h"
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

static json_t *json_cycle(const struct finding *finding)
{
    json_t *cycle = json_array();
    for (size_t i = 0; i < finding->ports.count; i++) {
        json_t *channel = json_port(finding->ports.at[i]);
        json_object_set_new(channel, "vl", json_integer(finding->cycle_vls[i]));
        json_array_append_new(cycle, channel);
    }
    return cycle;
}

static json_t *json_finding(const struct config *config, const struct finding *finding)
{
    json_t *ports = json_array();
    for (size_t i = 0; i < finding->ports.count && i < PORTS_NAMED; i++)
        json_array_append_new(ports, json_port(finding->ports.at[i]));
    const char *path = check_path(config, finding);
    return json_pack(
        "{s:s, s:s, s:o?, s:o?, s:s, s:s?, s:I, s:o, s:o*}", "rule", rule_table[finding->rule].id,
        "severity", severity_name(finding->severity), "file", path ? json_text(path) : NULL, "line",
        finding->line ? json_integer(finding->line) : NULL, "message", finding->message, "fix",
        finding->fix.description, "port_count", (json_int_t)finding->ports.count, "ports", ports,
        "cycle", finding->cycle_vls ? json_cycle(finding) : NULL);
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

static json_t *json_routes(const struct route_report *routes)
{
    json_t *notes = json_array();
    vec_each (note, &routes->notes)
        json_array_append_new(notes, json_text(*note));
    return json_pack("{s:b, s:I, s:I, s:I, s:s, s:o}", "complete", !*routes->gap.text, "paths",
                     (json_int_t)routes->tally.paths, "unchecked_paths",
                     (json_int_t)routes->tally.unchecked, "loops", (json_int_t)routes->tally.loops,
                     "sls_from", routes->sls_from, "notes", notes);
}

/* `routes` is NULL without --routes. */
static void print_all(struct call *call, const struct findings *findings,
                      const struct findings *mended, const struct route_report *routes)
{
    const struct session *session = call->session;
    if (call->json) {
        call_print_json(call, json_pack("{s:o, s:o, s:I, s:o, s:o*}", "findings",
                                        json_findings(session->config, findings), "fixed",
                                        json_findings(session->config, mended), "unanswered_links",
                                        (json_int_t)session->unanswered_links, "unanswered",
                                        json_gaps(session), "routes",
                                        routes ? json_routes(routes) : NULL));
        return;
    }
    print_text(call, findings, mended);
    /* Without their full stops, since the console joins a short output to the result. */
    for (size_t i = 0; routes && i < routes->notes.count; i++)
        fprintf(call->out, "routes: %.*s\n", (int)strlen(routes->notes.at[i]) - 1,
                routes->notes.at[i]);
}

/* False if they could not all be checked. */
static bool tell_of_routes(struct call *call, const struct route_report *routes)
{
    const struct route_tally *tally = &routes->tally;
    if (*routes->gap.text)
        return fail(&call->result, "%s; the check of routes is incomplete: %s", call->result.text,
                    routes->gap.text);
    error_set(&call->result, "%s; %s followed, %s", call->result.text,
              text_count(tally->paths, "path").text,
              tally->loops ? text_count(tally->loops, "credit loop").text : "no credit loop");
    return true;
}

enum {
    TORUS_FILE = 1 << CONFIG_FILES /* in a set of files */
};

/* Mending copies must never change the files that this host's OpenSM reads, so once a file is
 * named, only named ones are written. */
static unsigned writable_files(const struct session *session)
{
    unsigned named = session->options.files.torus_file ? TORUS_FILE : 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        named |= (session->options.files.path[file] != NULL) << file;
    return named ? named : ALL_FILES | TORUS_FILE;
}

static bool fix_files(struct call *call, struct findings *mended, unsigned *spared)
{
    struct session *session = call->session;
    struct config *copy = config_copy(session->config);
    struct save_report report = {0};
    struct push_request request;
    *spared = check_fix_files(copy, writable_files(session) & ALL_FILES, session->fabric,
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

static bool fix_torus_file(struct call *call, struct findings *mended, unsigned *spared)
{
    struct session *session = call->session;
    if (!config_torus_document(session->config) || !(writable_files(session) & TORUS_FILE))
        return true;
    struct document old, document;
    struct findings own = {0};
    struct push_request request;
    document_copy(&old, config_torus_document(session->config));
    document_copy(&document, &old);
    if (!torus_config_mend(&document, &own) && own.count) {
        *spared |= TORUS_FILE;
        findings_free(&own);
    }
    bool saved =
        !own.count ||
        (pushing_request(call, &request) && session_may_save(session, &call->result) &&
         session_save_torus(session, &old, document_text(&document), &request, &call->result));
    vec_each (finding, &own)
        findings_add_copy(mended, finding);
    findings_free(&own);
    document_free(&document);
    document_free(&old);
    return saved;
}

static bool fix_all(struct call *call, struct findings *mended, unsigned *spared)
{
    if (!fix_files(call, mended, spared))
        return false;
    size_t others = mended->count;
    return fix_torus_file(call, mended, spared) ||
           (others &&
            fail(&call->result, "%s fixed and saved in the other files; of torus_config, %s",
                 text_count(others, "finding").text, call->result.text));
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
    if (spared & TORUS_FILE)
        error_set(&call->result,
                  "%s; torus_config is left as it was, since it also has an error with no fix",
                  call->result.text);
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
    if (left & TORUS_FILE)
        error_set(&call->result, "%s; to have torus_config mended too, name it with --torus-config",
                  call->result.text);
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

static enum status report(struct call *call, const struct findings *mended, unsigned spared,
                          size_t unread, const struct route_report *routes)
{
    struct findings findings = {0};
    for (size_t i = 0; routes && i < routes->findings.count; i++)
        findings_add_copy(&findings, &routes->findings.at[i]);
    review_all(call->session, &findings);
    print_all(call, &findings, mended, routes);
    enum status status = summarize(call, &findings, mended->count, unread);
    if (routes && !tell_of_routes(call, routes))
        status = STATUS_FAILED;
    if (!call_saw_whole_fabric(call, &call->result) ||
        (call_flag(call, "strict") && findings_count(&findings, SEVERITY_WARNING)))
        status = STATUS_FAILED;
    files_tell_sources(call->session->config, &call->result);
    if (call_flag(call, "fix")) {
        tell_of_spared_files(call, spared);
        tell_of_unnamed_files(call, &findings);
        tell_of_fixes_left(call, &findings);
    }
    findings_free(&findings);
    return status;
}

static enum status judge(struct call *call, size_t unread)
{
    struct progress *progress = &call->front->progress;
    bool with_routes = call_flag(call, "routes");
    struct route_report routes = {0};
    struct findings mended = {0};
    enum status status = STATUS_FAILED;
    unsigned spared = 0;
    if (with_routes)
        review_routes(call->session, progress, &routes);
    if (progress->cancelled)
        error_set(&call->result, "cancelled before the routes were checked");
    else if (!call_flag(call, "fix") || fix_all(call, &mended, &spared))
        status = report(call, &mended, spared, unread, with_routes ? &routes : NULL);
    route_report_free(&routes);
    findings_free(&mended);
    return status;
}

static enum status run_check(struct call *call)
{
    struct session *session = call->session;
    bool live = call_flag(call, "live") || call_flag(call, "routes") ||
                session_is_simulated(session) || session->fabric;
    size_t unread = 0;
    if (call_flag(call, "fix") && session->options.read_only)
        return call_end(call, STATUS_USAGE, "--fix writes the files, which --read-only forbids");
    if (call_flag(call, "routes") && session->options.replay)
        return call_end(call, STATUS_USAGE, "a recording has no forwarding tables to check");
    if (!live && !config_has_files(session->config) && !session->config->by_master)
        return call_end(call, STATUS_USAGE,
                        "no file to check: name one with -F, -Y or --partitions, or check the "
                        "ports with --live (there is no %s)",
                        config_path(session->config, CONFIG_OPENSM));
    if (!call_files_are_current(call) || !session_torus_is_current(session, &call->result))
        return STATUS_FAILED;
    if (live && !read_fabric(call, &unread))
        return STATUS_USAGE;
    if (call->front->progress.cancelled)
        return call_end(call, STATUS_FAILED, "cancelled before the ports were read");
    return judge(call, unread);
}

static const struct flag check_flags[] = {
    {"live", NULL, "check the ports too, and the files against what each port can do"},
    {"routes", NULL, "also follow every route, to find unreachable hosts and credit loops"},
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
