/* `policy` and `option`: the Policy view's edits, for the prompt and for `batch`. */
#include "qos/config/outline.h"
#include "sm/master.h"
#include "sm/push.h"
#include "ui/command.h"

#define POLICY_USAGE                                                                               \
    "use policy [list [KIND]], policy add KIND TEXT, policy set KIND WHICH TEXT, "                 \
    "policy delete KIND WHICH or policy move KIND WHICH PLACE"

enum {
    QUEUED_FROM_BYTES = 4096 /* a shorter file is parsed after each addition */
};

static bool parse_kind(const char *text, enum item_kind *kind, struct error *error)
{
    for (*kind = 0; *kind < ITEM_KINDS; ++*kind)
        if (!strcmp(text, item_kind_name(*kind)))
            return true;
    return fail(error, "\"%s\" is no kind: use rule, ulp, level, group, partition, option or scope",
                text);
}

static void list_item(struct call *call, const struct item *item, json_t *list)
{
    const struct session *session = call->session;
    char *text = item_text(session->config, item);
    text_sanitize(text);
    bool counted = item->rule && master_is_active(session->master);
    uint64_t matches =
        counted ? master_rule_matches(session->master, session->config, item->lines.first) : 0;
    if (list)
        json_array_append_new(
            list, json_pack("{s:s, s:I, s:s?, s:I, s:s, s:o?}", "kind", item_kind_name(item->kind),
                            "number", (json_int_t)item->index + 1, "key",
                            *item->key.text ? item->key.text : NULL, "line",
                            (json_int_t)item->lines.first, "text", text, "matches",
                            counted ? json_integer((json_int_t)matches) : NULL));
    else
        fprintf(call->out, "%s %s  %s%s\n", item_kind_name(item->kind),
                *item->key.text ? item->key.text : label_printf("%zu", item->index + 1).text, text,
                counted ? label_printf("  (%s)", text_count(matches, "match").text).text : "");
    free(text);
}

static enum status list_items(struct call *call, enum item_kind first, enum item_kind last)
{
    const struct config *config = call->session->config;
    json_t *list = call->json ? json_array() : NULL;
    for (enum item_kind kind = first; kind <= last; kind++) {
        for (size_t index = 0; index < outline_count(config, kind); index++) {
            struct item item = outline_item(config, kind, index);
            if (item.lines.first)
                list_item(call, &item, list);
        }
    }
    if (list)
        call_print_json(call, json_pack("{s:o}", "items", list));
    return STATUS_OK;
}

static bool plan_move(struct call *call, const struct item *item, struct outline_edit *edit)
{
    const char *place = call->argv[3];
    uint64_t number = item->index + (strcmp(place, "up") ? 2 : 0);
    return (!strcmp(place, "up") || !strcmp(place, "down") ||
            text_to_uint(place, UINT32_MAX, "the place (or up, or down)", &number,
                         &call->result)) &&
           outline_move(call->session->config, item, number - 1, edit, &call->result);
}

static bool plan_edit(struct call *call, enum item_kind kind, struct outline_edit *edit)
{
    const struct config *config = call->session->config;
    const char *verb = call->argv[0];
    struct error *error = &call->result;
    struct item item = {0};
    bool adds = !strcmp(verb, "add"), sets = !strcmp(verb, "set") && call->argc > 3;
    bool deletes = !strcmp(verb, "delete") && call->argc == 3;
    bool moves = !strcmp(verb, "move") && call->argc == 4;
    if (!adds && !sets && !deletes && !moves)
        return fail(error, POLICY_USAGE);
    if (!adds && !outline_find(config, kind, call->argv[2], &item, error))
        return false;
    if (deletes)
        return outline_delete(config, &item, edit, error);
    if (moves)
        return plan_move(call, &item, edit);
    char *text = call_join_arguments(call, adds ? 2 : 3);
    bool planned = adds ? outline_add(config, kind, text, edit, error)
                        : outline_change(config, &item, text, true, edit, error);
    free(text);
    return planned;
}

/* A script attaches only when it must, but tables can be staged only on ports that are known. With
 * no fabric at hand, it is the files alone that are edited. */
static void attach_to_stage(struct call *call, enum item_kind kind)
{
    struct session *session = call->session;
    struct error ignored;
    bool may_stage = kind == ITEM_KEY || kind == ITEM_SCOPE || session->config->policy.scopes.count;
    if (may_stage && call->front->caller != CALLER_CONSOLE && !call->front->queued.count &&
        session_attach(session, &ignored) && session->engine)
        push_sample_routing(session);
}

static enum status finish(struct call *call, bool planned, struct outline_edit *edit)
{
    if (planned)
        attach_to_stage(call, edit->kind);
    bool made = planned && outline_commit(call->session->workspace, edit, &call->result);
    edits_free(&edit->edits);
    return made ? STATUS_OK : STATUS_USAGE;
}

void command_flush_edits(struct front_end *front)
{
    if (front->queued.count)
        workspace_edit(front->session->workspace, front->queued.at->file, &front->queued);
    edits_free(&front->queued);
}

static bool queue_addition(struct call *call, enum item_kind kind)
{
    const struct config *config = call->session->config;
    enum config_file file = item_kind_file(kind);
    if (call->front->caller != CALLER_BATCH || strcmp(call->argv[0], "add") != 0 ||
        config->documents[file].length < QUEUED_FROM_BYTES)
        return false;
    char *text = call_join_arguments(call, 2);
    struct outline_edit edit = {0};
    bool queued = outline_add_alone(config, kind, text, &edit);
    if (queued) {
        attach_to_stage(call, kind);
        edits_extend(&call->front->queued, &edit.edits);
        error_set(&call->result, "%s edited", config_file_name(file));
    }
    edits_free(&edit.edits);
    free(text);
    return queued;
}

static enum status run_policy(struct call *call)
{
    enum item_kind kind;
    bool lists = !call->argc || !strcmp(call->argv[0], "list");
    if (lists && call->argc < 2)
        return list_items(call, 0, ITEM_KINDS - 1);
    if (call->argc < 2 || (lists && call->argc > 2))
        return call_end(call, STATUS_USAGE, POLICY_USAGE);
    if (!parse_kind(call->argv[1], &kind, &call->result))
        return STATUS_USAGE;
    if (lists)
        return list_items(call, kind, kind);
    if (queue_addition(call, kind))
        return STATUS_OK;
    command_flush_edits(call->front);
    struct outline_edit edit = {0};
    return finish(call, plan_edit(call, kind, &edit), &edit);
}

static enum status run_option(struct call *call)
{
    if ((call->argc == 1) != (call_flag(call, "unset") != NULL))
        return call_end(call, STATUS_USAGE, "use option KEY VALUE, or option KEY --unset");
    struct outline_edit edit = {0};
    char *value = call_join_arguments(call, 1);
    bool planned =
        outline_set_key(call->session->config, call->argv[0], value, &edit, &call->result);
    free(value);
    return finish(call, planned, &edit);
}

static const struct flag option_flags[] = {
    {"unset", NULL, "take the key out, so that its fall-back applies"},
    {0},
};

const struct command policy_commands[] = {
    {"policy", "[list|add|set|delete|move] [rule|ulp|level|group|partition|scope] [WHICH] [TEXT]",
     "list or edit the policy and the partitions; push or save makes it count", 0, ANY_NUMBER,
     COMMAND_PROMPT_ONLY | COMMAND_JSON, NULL, run_policy},
    {"option", "KEY [VALUE]", "set a key of opensm.conf, and stage the tables that it changes", 1,
     ANY_NUMBER, COMMAND_PROMPT_ONLY, option_flags, run_option},
    {0},
};
