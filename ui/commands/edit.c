/* Editing the draft. */
#include "ui/command.h"

#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/push.h"

static bool parse_value(const char *text, struct edit *edit, struct error *error)
{
    /* An unset variable of a script must not take every weight away. */
    if (edit->kind <= TABLE_HIGH && !text[strspn(text, " \t")])
        return fail(error, "expected a table, such as 0:64,1:192; an empty one is 0:0");
    return port_attributes[edit->kind].parse(text, &edit->value, error);
}

static bool parse_edit(struct call *call, struct edit *edit)
{
    uint64_t input = 0;
    if (!table_kind_parse(call->argv[1], &edit->kind, &call->result) ||
        !call_flag_uint(call, "input", FABRIC_MAX_PORTS, &input))
        return false;
    edit->one_input = call_flag(call, "input");
    edit->input = input;
    edit->override_routing = call_flag(call, "allow-deadlock");
    if (edit->kind != TABLE_SL2VL && (edit->one_input || edit->override_routing))
        return fail(&call->result, "--input and --allow-deadlock go with sl2vl alone");
    char *text = call_join_arguments(call, 2);
    bool parsed = parse_value(text, edit, &call->result);
    free(text);
    return parsed;
}

static const unsigned read_flags[TABLE_KINDS] = {READ_LOW, READ_HIGH, READ_PORT_INFO,
                                                 READ_SOME_ROWS};

/* A port is said to hold the table already only on a fresh reading. */
static void read_unedited_again(struct call *call, const struct port_list *ports,
                                enum table_kind kind)
{
    struct port_list same = {0};
    vec_each (port, ports)
        if (port_has_table(*port, kind) && !(slots_kinds(&(*port)->draft) >> kind & 1))
            *vec_add(&same) = *port;
    read_ports(call->session, &same, read_flags[kind], PRIORITY_OPERATOR, &call->front->progress);
    vec_free(&same);
}

/* What is live now is what a conflict is later told from, so that is read first. */
static bool stage(struct call *call, const struct port_list *ports, const struct edit *edit,
                  struct staging *staging)
{
    struct session *session = call->session;
    read_ports(session, ports, read_flags[edit->kind] | READ_MISSING, PRIORITY_OPERATOR,
               &call->front->progress);
    push_sample_routing(session);
    if (!draft_stage(session->workspace, ports, edit, staging, &call->result))
        return false;
    if (!staging->same)
        return true;
    read_unedited_again(call, ports, edit->kind);
    return draft_stage(session->workspace, ports, edit, staging, &call->result);
}

static enum status run_set(struct call *call)
{
    struct edit edit = {0};
    struct port_list ports = {0};
    struct staging staging;
    struct session *session = call->session;
    if (!parse_edit(call, &edit) || !call_target(call, call->argv[0], &ports))
        return STATUS_USAGE;

    bool staged = stage(call, &ports, &edit, &staging);
    vec_free(&ports);
    if (!staged)
        return STATUS_FAILED;

    if (staging.overridden)
        session_log(session, SEVERITY_WARNING,
                    "the routing relies on this SL2VL: pushing it can deadlock the whole fabric");
    if (call->json)
        call_print_json(
            call, json_pack("{sI sI sI sI sI sI}", "staged", (json_int_t)staging.changed, "same",
                            (json_int_t)staging.same, "lacking", (json_int_t)staging.lacking,
                            "folded", (json_int_t)staging.folded, "cut", (json_int_t)staging.cut,
                            "translated", (json_int_t)staging.translated));
    return call_end(call, STATUS_OK, "%s %s", table_kind_name(edit.kind),
                    staging_text(&staging).text);
}

static size_t revert_ports(struct workspace *workspace, const struct port_list *ports,
                           bool unreachable)
{
    struct port_list chosen = {0};
    vec_each (port, ports)
        if (!unreachable || !(*port)->node->present || (*port)->node->stale ||
            !port_agent(*port)->route)
            *vec_add(&chosen) = *port;
    size_t count = workspace_unstage(workspace, &chosen, ALL_KINDS);
    vec_free(&chosen);
    return count;
}

static enum status run_revert(struct call *call)
{
    struct session *session = call->session;
    struct port_list ports = {0};
    bool unreachable = call_flag(call, "unreachable");
    if (call->argc && !call_target(call, call->argv[0], &ports))
        return STATUS_USAGE;
    unsigned unsaved = workspace_unsaved_files(session->workspace);
    size_t count = revert_ports(session->workspace, call->argc ? &ports : &session->fabric->ports,
                                unreachable);
    vec_free(&ports);
    bool files = !call->argc && !unreachable &&
                 (workspace_revert_files(session->workspace) ||
                  unsaved != workspace_unsaved_files(session->workspace));
    if (!count && !files && pusher_summary(session->pusher).rules_edited && !unsaved)
        return call_end(call, STATUS_OK,
                        "no edits to drop: it is the files on disk that are not in force yet");
    if (!count)
        return call_end(call, STATUS_OK,
                        files ? "dropped the edits to the files" : "no edits to drop");
    return call_end(call, STATUS_OK, "dropped the edits to %s%s", text_count(count, "port").text,
                    files ? " and to the files" : "");
}

static const struct flag set_flags[] = {
    {"input", "PORT", "set the SL2VL row of this input port alone"},
    {"allow-deadlock", NULL, "change SL2VL although the routing relies on it"},
    {NULL},
};

static const struct flag revert_flags[] = {
    {"unreachable", NULL, "only those to ports that have gone or do not answer"},
    {NULL},
};

const struct command edit_commands[] = {
    {"set", "TARGET low|high|limit|sl2vl VALUE", "stage a table on ports; push makes it live", 3,
     ANY_NUMBER, COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON | COMMAND_PROMPT_ONLY, set_flags,
     run_set},
    {"revert", "[TARGET]", "drop the edits that are not pushed", 0, 1,
     COMMAND_FABRIC | COMMAND_PROMPT_ONLY, revert_flags, run_revert},
    {NULL},
};
