/* The Policy view's keys. */
#include "policy_view.h"
#include "qos/check/rewrite.h"
#include "qos/model/names.h"

enum {
    TYPED_BYTES = 2000,       /* a longer item is for the editor */
    PREVIEW_BYTES = 64 << 10, /* larger files are checked on Enter, and not at each key */
    PREVIEW_PORTS = 2048,     /* on a larger fabric the preview is of the files alone */
};

static const char PATH_SYNTAX[] = "SRC DST [--pkey P] [--service-id S] [--qos-class C]";

static const struct config *config_of(const struct console *console)
{
    return console_session(console)->config;
}

static struct policy_snapshot take_snapshot(const struct console *console)
{
    return (struct policy_snapshot){workspace_snapshot_files(console_session(console)->workspace),
                                    config_of(console)->revision};
}

/* Keeps the snapshot for `z` if the files have changed since it was taken. */
static void keep_snapshot(const struct config *config, struct policy_state *state,
                          struct policy_snapshot *snapshot)
{
    if (snapshot->revision == config->revision) {
        snapshot_free(snapshot->before);
        return;
    }
    snapshot_free(state->snapshot.before);
    state->snapshot = *snapshot;
    state->snapshot.revision = config->revision;
}

/* Frees the edit. */
static bool commit(struct console *console, struct policy_state *state, bool planned,
                   struct outline_edit *edit, struct error *result)
{
    struct policy_snapshot snapshot = take_snapshot(console);
    bool made = planned && outline_commit(console_session(console)->workspace, edit, result);
    keep_snapshot(config_of(console), state, &snapshot);
    edits_free(&edit->edits);
    if (made)
        console_say(console, SEVERITY_NOTE, "%s", result->text);
    return made;
}

static bool commit_or_say(struct console *console, struct policy_state *state, bool planned,
                          struct outline_edit *edit, struct error *result)
{
    bool made = commit(console, state, planned, edit, result);
    if (!made)
        console_say(console, SEVERITY_WARNING, "%s", result->text);
    return made;
}

static bool stage_classes(struct console *console, struct policy_state *state, const char *text,
                          bool removes, struct error *result)
{
    const struct session *session = console_session(console);
    struct class_change change = {.removes = removes, .low_turn = session->options.low_turn};
    VEC(char *) words = {0};
    char *copy = xstrdup(text), *rest = copy;
    for (char *word; (word = strsep(&rest, " \t"));) {
        if (!strcmp(word, "--share-vls"))
            change.share_vls = true;
        else if (*word)
            *vec_add(&words) = word;
    }
    change.words = words.at;
    change.count = words.count;
    struct policy_snapshot snapshot = take_snapshot(console);
    bool staged = words.count ? classes_stage(session->workspace, &change, result)
                              : fail(result, "expected %s", CLASS_SYNTAX);
    keep_snapshot(config_of(console), state, &snapshot);
    if (staged)
        console_say(console, SEVERITY_NOTE, "%s%s: %s", removes ? "without " : "", text,
                    result->text);
    vec_free(&words);
    free(copy);
    return staged;
}

/* The class may get another SL, and so another row, which the cursor follows. */
static void change_class(struct console *console, struct policy_state *state, struct label name,
                         const char *text, bool removes)
{
    struct error error;
    if (!stage_classes(console, state, text, removes, &error))
        console_say(console, SEVERITY_WARNING, "%s", error.text);
    policy_refresh_classes(console, &state->classes);
    const struct traffic_class *class = classes_find(&state->classes.list, name.text);
    if (class)
        state->cursor.index = (int)(class - state->classes.list.at);
}

static bool accept_classes(struct console *console, void *state, const char *text,
                           struct error *error)
{
    return stage_classes(console, state, text, false, error);
}

static void ask_classes(struct console *console, struct policy_state *state, const char *initial)
{
    state->showing_queries = false;
    console_input(console,
                  &(struct question){"class set", initial, NULL, accept_classes, CLASS_SYNTAX});
}

/* NULL in any other section, and while the queries hide the list. */
static const struct traffic_class *visible_class(struct console *console,
                                                 struct policy_state *state)
{
    return state->showing_queries ? NULL : policy_selected_class(console, state);
}

static void close_preview(struct policy_preview *preview)
{
    findings_free(&preview->before);
    findings_free(&preview->findings);
    *preview = (struct policy_preview){0};
}

void policy_forget_edits(struct policy_state *state)
{
    close_preview(&state->preview);
    snapshot_free(state->snapshot.before);
}

static bool plan_typed(struct console *console, const struct policy_state *state, const char *text,
                       struct outline_edit *edit, struct error *error)
{
    const struct config *config = config_of(console);
    struct item item;
    if (state->preview.adding)
        return outline_add(config, state->cursor.section, text, edit, error);
    if (state->preview.revision != config->revision || !policy_selected_item(console, state, &item))
        return fail(error, "the files have changed meanwhile: press Esc and look again");
    return outline_change(config, &item, text, false, edit, error);
}

static bool is_quick_to_check(const struct config *config)
{
    size_t bytes = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        bytes += config->documents[file].length;
    return bytes <= PREVIEW_BYTES;
}

static void check_for_preview(const struct session *session, const struct config *config,
                              struct findings *findings)
{
    bool small = session->fabric && session->fabric->ports.count <= PREVIEW_PORTS;
    check_all(config, small ? session->fabric : NULL, session->options.low_turn, findings);
}

/* The ports will follow the files, so what is said of them alone does not count. */
static bool is_news(const struct findings *before, const struct finding *finding)
{
    vec_each (old, before)
        if (old->rule == finding->rule && !strcmp(old->message, finding->message))
            return false;
    return finding->file != CONFIG_FILES;
}

static void preview_typed(struct console *console, void *opaque, const char *text)
{
    struct policy_state *state = opaque;
    struct policy_preview *preview = &state->preview;
    struct outline_edit edit = {0};
    struct findings after = {0};
    findings_free(&preview->findings);
    preview->open = hash_bytes(text, strlen(text)) != preview->initial;
    if (!preview->open || !is_quick_to_check(config_of(console)))
        return;
    struct config *trial = plan_typed(console, state, text, &edit, &preview->refusal)
                               ? outline_try(config_of(console), &edit, &preview->refusal)
                               : NULL;
    edits_free(&edit.edits);
    if (!trial)
        return;
    preview->refusal.text[0] = '\0';
    check_for_preview(console_session(console), trial, &after);
    vec_each (finding, &after)
        if (is_news(&preview->before, finding))
            findings_add_copy(&preview->findings, finding);
    findings_free(&after);
    config_free(trial);
}

static void select_added(const struct config *config, struct policy_state *state, bool had_default)
{
    enum item_kind kind = state->cursor.section;
    if (kind != ITEM_KEY)
        state->cursor.index =
            (int)outline_count(config, kind) - 1 - (kind == ITEM_ULP && had_default);
}

static bool accept_typed(struct console *console, void *opaque, const char *text,
                         struct error *error)
{
    struct policy_state *state = opaque;
    struct outline_edit edit = {0};
    bool had_default = config_of(console)->policy.ulp_default.ulp != ULP_NONE;
    if (!commit(console, state, plan_typed(console, state, text, &edit, error), &edit, error))
        return false;
    if (state->preview.adding)
        select_added(config_of(console), state, had_default);
    close_preview(&state->preview);
    return true;
}

static void ask(struct console *console, struct policy_state *state, bool adding,
                const char *prompt, const char *initial)
{
    const struct config *config = config_of(console);
    close_preview(&state->preview);
    state->showing_queries = false;
    state->preview.initial = hash_bytes(initial, strlen(initial));
    state->preview.adding = adding;
    state->preview.revision = config->revision;
    if (is_quick_to_check(config))
        check_for_preview(console_session(console), config, &state->preview.before);
    console_input(console, &(struct question){prompt, initial, preview_typed, accept_typed});
}

static void add(struct console *console, void *opaque)
{
    static const char *const beginnings[ITEM_KINDS] = {
        [ITEM_RULE] = "qos-level-name: ", [ITEM_ULP] = "",       [ITEM_LEVEL] = "name: ",
        [ITEM_GROUP] = "name: ",          [ITEM_PARTITION] = "", [ITEM_KEY] = "",
        [ITEM_SCOPE] = "group: ",
    };
    struct policy_state *state = opaque;
    int kind = state->cursor.section;
    if (kind == SECTION_STRAY)
        console_say(console, SEVERITY_NOTE, "Go to the section to add to: Right is the next one.");
    else if (kind == SECTION_CLASSES)
        ask_classes(console, state, "");
    else
        ask(console, state, true,
            kind == ITEM_KEY ? "key and value" : label_printf("new %s", item_kind_name(kind)).text,
            beginnings[kind]);
}

static void open_editor(struct console *console, void *opaque)
{
    struct policy_state *state = opaque;
    const struct finding *finding = policy_selected_finding(console, state, 0);
    struct item item = {0};
    if (!policy_selected_item(console, state, &item))
        item.file = finding ? finding->file
                            : item_kind_file(clamp(state->cursor.section, ITEM_RULE, ITEM_KINDS));
    size_t length;
    struct error error;
    char *text = policy_run_editor(console, item.file, finding ? finding->line : item.lines.first,
                                   &length, &error);
    const struct document *document = &config_of(console)->documents[item.file];
    if (!text) {
        console_say(console, SEVERITY_ERROR, "%s", error.text);
    } else if (length == document->length && (!length || !memcmp(text, document->text, length))) {
        console_say(console, SEVERITY_NOTE, "%s is unchanged", config_file_name(item.file));
    } else {
        struct policy_snapshot snapshot = take_snapshot(console);
        struct restaged counts = workspace_set_text(console_session(console)->workspace, item.file,
                                                    (struct slice){text, length});
        keep_snapshot(config_of(console), state, &snapshot);
        console_say(console, SEVERITY_NOTE, "%s edited%s, not saved yet",
                    config_file_name(item.file), restaged_text(counts).text);
    }
    free(text);
}

/* A table that the file lacks starts from the one that it inherits. To be freed. */
static char *initial_text(const struct config *config, const struct item *item)
{
    if (item->table == TABLE_KINDS || config->settings.keys[item->type].key[item->table].set)
        return item_text(config, item);
    struct type_tables tables = settings_tables(&config->settings, item->type);
    return xstrdup(slot_format(item->table, table_get(&tables, item->table)).text);
}

void policy_change_item(struct console *console, void *opaque)
{
    struct policy_state *state = opaque;
    const struct traffic_class *class = policy_selected_class(console, state);
    struct item item;
    if (class) {
        ask_classes(console, state,
                    label_printf("%s=%s", class->name.text, class_wanted_text(class).text).text);
        return;
    }
    if (!policy_selected_item(console, state, &item)) {
        (state->cursor.section == SECTION_STRAY ? open_editor : add)(console, state);
        return;
    }
    char *text = initial_text(config_of(console), &item);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text_sanitize(text);
    if (strlen(text) > TYPED_BYTES)
        console_say(console, SEVERITY_NOTE, "This %s is too long for one line: e opens an editor.",
                    item_kind_name(item.kind));
    else
        ask(console, state, false, *item.key.text ? item.key.text : item_kind_name(item.kind),
            text);
    free(text);
}

static bool need_item(struct console *console, struct policy_state *state, struct item *item)
{
    /* Nothing is edited unseen. */
    if (state->showing_queries) {
        state->showing_queries = false;
        return false;
    }
    bool selected = policy_selected_item(console, state, item);
    if (!selected)
        console_say(console, SEVERITY_NOTE, "No item is selected.");
    return selected;
}

static void delete_item(struct console *console, void *state)
{
    struct item item;
    struct outline_edit edit = {0};
    struct error error;
    const struct traffic_class *class = visible_class(console, state);
    if (class)
        change_class(console, state, class->name, label_printf("%s", class->name.text).text, true);
    else if (need_item(console, state, &item) &&
             commit_or_say(console, state, outline_delete(config_of(console), &item, &edit, &error),
                           &edit, &error))
        console_say(console, SEVERITY_NOTE, "%s; z brings the %s back", error.text,
                    item_kind_name(item.kind));
}

static void move_by(struct console *console, struct policy_state *state, int step)
{
    struct item item;
    struct outline_edit edit = {0};
    struct error error;
    if (need_item(console, state, &item) &&
        commit_or_say(console, state,
                      outline_move(config_of(console), &item, item.index + step, &edit, &error),
                      &edit, &error))
        state->cursor.index += step;
}

static void move_up(struct console *console, void *state)
{
    move_by(console, state, -1);
}

static void move_down(struct console *console, void *state)
{
    move_by(console, state, 1);
}

static void step_sl(struct console *console, struct policy_state *state, int step)
{
    struct item item;
    struct outline_edit edit = {0};
    struct error error;
    const struct traffic_class *class = visible_class(console, state);
    if (class && class->priority)
        console_say(console, SEVERITY_NOTE, "It has priority; Enter gives it a share instead.");
    else if (class)
        change_class(console, state, class->name,
                     policy_class_step(console, state, class, step).text, false);
    if (class || !need_item(console, state, &item))
        return;
    int sl = clamp(item_sl(&item) + step, 0, SL_COUNT - 1);
    if (sl != item_sl(&item))
        commit_or_say(console, state,
                      outline_change_sl(config_of(console), &item, sl, &edit, &error), &edit,
                      &error);
}

static void next_sl(struct console *console, void *state)
{
    step_sl(console, state, 1);
}

static void previous_sl(struct console *console, void *state)
{
    step_sl(console, state, -1);
}

static void fix(struct console *console, void *state)
{
    const struct finding *finding = policy_selected_finding(console, state, 0);
    for (size_t i = 1; finding && !finding->fix.edits.count; i++)
        finding = policy_selected_finding(console, state, i);
    if (!finding) {
        console_say(console, SEVERITY_NOTE, "This line has no finding with a fix.");
        return;
    }
    struct policy_snapshot snapshot = take_snapshot(console);
    finding_apply(console, finding);
    keep_snapshot(config_of(console), state, &snapshot);
}

static void take_back(struct console *console, void *opaque)
{
    struct policy_state *state = opaque;
    const struct policy_snapshot *old = &state->snapshot;
    if (!old->before || old->revision != config_of(console)->revision) {
        console_say(console, SEVERITY_NOTE,
                    "There is no edit to take back here; :revert drops all.");
        return;
    }
    struct policy_snapshot snapshot = take_snapshot(console);
    workspace_restore_files(console_session(console)->workspace, old->before);
    keep_snapshot(config_of(console), state, &snapshot);
    console_say(console, SEVERITY_NOTE, "The last edit is taken back; z makes it again.");
}

static bool accept_what_if(struct console *console, void *opaque, const char *text,
                           struct error *error)
{
    struct policy_state *state = opaque;
    if (!text[strspn(text, " ")])
        return fail(error, "expected %s", PATH_SYNTAX);
    state->what_if = label_printf("%s", text);
    console_run(console, "path %s", text);
    return true;
}

static char *quoted_target(const struct node *node)
{
    return command_quote(node->tag ? node_address(node).text : node->name);
}

/* The first and the last host, so that Enter alone gives an answer. */
static struct label example_ends(const struct fabric *fabric)
{
    const struct port *ends[2] = {NULL};
    fabric_each_port (port, fabric)
        if (node_is_host(port->node) && port_carries_traffic(port))
            ends[ends[0] != NULL] = port;
    if (!ends[1])
        return (struct label){""};
    char *from = quoted_target(ends[0]->node), *to = quoted_target(ends[1]->node);
    struct label text = label_printf("%s %s ", from, to);
    free(from);
    free(to);
    return text;
}

static void what_if(struct console *console, void *opaque)
{
    struct policy_state *state = opaque;
    const struct fabric *fabric = console_session(console)->fabric;
    if (!*state->what_if.text && fabric)
        state->what_if = example_ends(fabric);
    console_input(console, &(struct question){"path", state->what_if.text, NULL, accept_what_if,
                                              PATH_SYNTAX});
}

static void toggle_queries(struct console *console, void *opaque)
{
    struct policy_state *state = opaque;
    (void)console;
    state->showing_queries = !state->showing_queries;
}

const struct action policy_actions[] = {
    {"change", "Enter", "edit", "change the item; it is checked as you type", 0,
     policy_change_item},
    {"next-sl", "+ =", "change",
     "raise a class's share, or give a rule, level or partition the next SL", 0, next_sl},
    {"previous-sl", "-", "change", "lower the share, or give it the SL before", 0, previous_sl},
    {"add", "a", "add", "add an item to this section", 0, add},
    {"delete", "d Delete", "delete", "delete the item", 0, delete_item},
    {"what-if", "t", "try path", "which rule and SL a path would get, edits included", 0, what_if},
    {"queries", "m", "queries", "the latest path queries that ibqos has answered as master", 0,
     toggle_queries},
    {"move-up", "K", "move", "move the item up: the first rule that matches wins", 0, move_up},
    {"move-down", "J", "move", "move the item down", 0, move_down},
    {"editor", "e", "$EDITOR", "edit the whole file, with its unsaved edits", 0, open_editor},
    {"fix", "f", NULL, "apply the fix of a finding on this line", 0, fix},
    {"take-back", "z", NULL, "take this view's last edit back, or make it again", 0, take_back},
    {0},
};
