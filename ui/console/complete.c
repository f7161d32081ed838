/* Tab at the prompt. What may stand where comes from each command's own list of arguments. */
#include "frame.h"
#include "qos/base/assets.h"
#include "qos/classes.h"
#include "qos/config/outline.h"
#include "qos/model/hostlist.h"
#include "qos/model/jobs.h"
#include "qos/model/target.h"
#include "ui/learn/lesson.h"
#include "ui/predict.h"

#include <fnmatch.h>

struct completion {
    const struct console *console;
    const char *word;
    bool quoted, wants_file;
    struct strings *matches;
    size_t settled; /* how much of the word stays, as "leaf1,under:" does */
};

static void offer(struct completion *completion, const char *candidate)
{
    char escaped[2 * sizeof(struct label)], *to = escaped;
    for (; *candidate && to < escaped + sizeof escaped - 2; candidate++) {
        if (!completion->quoted && strchr(" \"'\\#", *candidate))
            *to++ = '\\';
        *to++ = *candidate;
    }
    *to = 0;
    const char *typed = completion->word + completion->settled;
    if (!strncmp(escaped, typed, strlen(typed)))
        *vec_add(completion->matches) =
            xasprintf("%.*s%s", (int)completion->settled, completion->word, escaped);
}

static void offer_commands(struct completion *completion)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (!(command->traits & COMMAND_SHELL_ONLY))
            offer(completion, command->name);
    }
}

static void offer_first_words(struct completion *completion)
{
    offer_commands(completion);
    for (const struct console_command *own = console_commands; own->name; own++)
        offer(completion, own->name);
    const struct action *tables[] = {views[completion->console->view]->actions, console_actions};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct action *action = tables[i]; action && action->name; action++)
            offer(completion, action->name);
    }
}

/* A server stands for its adapters until its whole name and a blank are typed. */
static void offer_node(struct completion *completion, const struct node *node)
{
    const char *typed = completion->word + completion->settled;
    struct label host = target_host_name(node);
    bool by_host = *host.text && !strncmp(host.text, typed, strlen(typed));
    offer(completion, by_host ? host.text : node->name);
    if (!strchr(typed, '/') || (*node->name != *typed && *host.text != *typed))
        return;
    node_each_port (port, node) {
        offer(completion, port_name(port).text);
        if (*host.text && strcmp(host.text, node->name) != 0)
            offer(completion, label_printf("%s/P%u", host.text, port->number).text);
    }
}

static void offer_nodes(struct completion *completion, bool switches_only)
{
    fabric_each_node (node, completion->console->session->fabric)
        if (!switches_only || node->type == NODE_SWITCH)
            offer_node(completion, node);
}

static void offer_levels(struct completion *completion)
{
    unsigned top = 0;
    fabric_each_node (node, completion->console->session->fabric)
        top = node->level > top ? node->level : top;
    for (unsigned level = 0; level <= top; level++)
        offer(completion, label_printf("level:%u", level).text);
}

static void offer_jobs(struct completion *completion)
{
    const struct job_list *jobs = completion->console->session->fabric->jobs;
    for (size_t i = 0; jobs && i < jobs->all.count; i++)
        offer(completion, label_printf("job:%s", jobs->all.at[i].id).text);
}

static void offer_targets(struct completion *completion)
{
    const char *item = completion->word;
    while (item[hostlist_item_length(item)])
        item += hostlist_item_length(item) + 1;
    bool under = !strncmp(item, "under:", strlen("under:"));
    completion->settled = item - completion->word + (under ? strlen("under:") : 0);
    offer_nodes(completion, under);
    if (!under) {
        for (size_t i = 0; target_keyword(i); i++)
            offer(completion, target_keyword(i));
        vec_each (group, &completion->console->session->config->policy.groups)
            if (group->name)
                offer(completion, label_printf("@%s", group->name).text);
        offer_levels(completion);
        offer_jobs(completion);
        offer(completion, "under:");
    }
    completion->settled = 0;
}

static void offer_themes(struct completion *completion)
{
    struct theme_names names;
    without_lock (&completion->console->session->lock)
        names = theme_names();
    vec_each (name, &names)
        offer(completion, name->text);
    vec_free(&names);
    completion->wants_file = strchr(completion->word, '/');
}

static void offer_keys(struct completion *completion)
{
    const struct config *config = completion->console->session->config;
    for (size_t index = 0; index < outline_count(config, ITEM_KEY); index++)
        offer(completion, outline_item(config, ITEM_KEY, index).key.text);
}

static void offer_presets(struct completion *completion)
{
    for (const struct asset *it = NULL; (it = asset_next(it, PRESETS));)
        offer(completion, asset_name(it).text);
}

static void offer_lessons(struct completion *completion)
{
    struct course course = {0};
    without_lock (&completion->console->session->lock)
        course_load(&course, &(struct error){0});
    vec_each (lesson, &course)
        offer(completion, (*lesson)->name.text);
    course_free(&course);
    completion->wants_file = strchr(completion->word, '/');
}

static void offer_qos_levels(struct completion *completion)
{
    vec_each (level, &completion->console->session->config->policy.levels)
        if (level->name)
            offer(completion, label_printf("%s", level->name).text);
}

static void offer_classes(struct completion *completion, bool to_set)
{
    struct classes classes = {0};
    classes_list(completion->console->session->config, &classes);
    vec_each (class, &classes)
        offer(completion, label_printf("%s%s", class->name.text, to_set ? "=" : "").text);
    const char *name;
    for (size_t i = 0; to_set && (name = class_built_in_name(i)); i++)
        if (!classes_find(&classes, name))
            offer(completion, label_printf("%s=", name).text);
    vec_free(&classes);
}

/* `kind` is a word in capitals, which stands for something, or else stands for itself. */
static void offer_kind(struct completion *completion, const char *kind)
{
    if (!strcmp(kind, "TARGET")) {
        offer_targets(completion);
    } else if (!strcmp(kind, "SRC") || !strcmp(kind, "DST") || !strcmp(kind, "PORT") ||
               !strcmp(kind, "NODE")) {
        offer_nodes(completion, false);
    } else if (!strcmp(kind, "THEME")) {
        offer_themes(completion);
    } else if (!strcmp(kind, "KEY")) {
        offer_keys(completion);
    } else if (!strcmp(kind, "PRESET")) {
        offer_presets(completion);
    } else if (!strcmp(kind, "LESSON")) {
        offer_lessons(completion);
    } else if (!strcmp(kind, "COMMAND")) {
        offer_commands(completion);
    } else if (!strcmp(kind, "VIEW")) {
        for (int id = 0; id < VIEW_COUNT; id++)
            offer(completion, views[id]->name);
    } else if (!strcmp(kind, "FILE") || !strcmp(kind, "DIR") || !strcmp(kind, "FOLDER")) {
        completion->wants_file = true;
    } else if (*kind >= 'a' && *kind <= 'z') {
        offer(completion, kind);
    }
}

/* Offers each alternative of the word at `position` in "TARGET low|high [VALUE]". */
static void offer_argument(struct completion *completion, const char *arguments, int position)
{
    char *copy = xstrdup(arguments ? arguments : ""), *rest = copy, *word;
    do
        word = strtok_r(rest, " ", &rest);
    while (word && position--);
    for (char *kind; word && (kind = strtok_r(word, "|[].", &word));)
        offer_kind(completion, kind);
    free(copy);
}

static void offer_flags(struct completion *completion, const struct command *command)
{
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        offer(completion, label_printf("--%s", flag->name).text);
    if (command->traits & COMMAND_JSON)
        offer(completion, "--json");
}

/* The name of the value that this word asks for next, or NULL. */
static const char *value_after(const struct command *command, const char *word)
{
    for (const struct flag *flag = command ? command->flags : NULL; flag && flag->name; flag++) {
        if (!strncmp(word, "--", 2) && !strcmp(word + 2, flag->name))
            return flag->value;
    }
    return NULL;
}

/* Copies the next word as typed, and moves past it; false if there is none. */
static bool take_word(const char **text, struct label *word)
{
    const char *start = *text + strspn(*text, " "), *end = start;
    for (char quote = 0; *end && (quote || *end != ' '); end++) {
        if (*end == '\\' && end[1])
            end++;
        else if (quote ? *end == quote : *end == '"' || *end == '\'')
            quote = quote ? 0 : *end;
    }
    *word = label_printf("%.*s", (int)(end - start), start);
    *text = end;
    return end > start;
}

/* Names that depend on the words before them. `line` is those words, each followed by a blank. */
static bool offer_names(struct completion *completion, const char *line)
{
    if (!fnmatch("class set *", line, 0))
        offer_classes(completion, true);
    else if (!fnmatch("class remove *", line, 0))
        offer_classes(completion, false);
    else if (!strcmp(line, "policy set level ") || !strcmp(line, "policy delete level ") ||
             !strcmp(line, "policy move level ") || !fnmatch("policy *qos-level-name: ", line, 0))
        offer_qos_levels(completion);
    else
        return false;
    return true;
}

bool complete_word(const struct console *console, const char *before, const char *word, bool quoted,
                   struct strings *matches)
{
    struct completion completion = {console, word, quoted, .matches = matches};
    struct label typed;
    if (!take_word(&before, &typed)) {
        offer_first_words(&completion);
        return false;
    }
    const struct command *command = command_find(typed.text);
    const char *arguments = command ? command->arguments : NULL, *value = NULL;
    for (const struct console_command *own = console_commands; own->name; own++) {
        if (!strcmp(own->name, typed.text))
            arguments = own->arguments;
    }
    int position = 0;
    struct label line = label_printf("%s ", typed.text);
    while (take_word(&before, &typed)) {
        line = label_printf("%s%s ", line.text, typed.text);
        position += !value && *typed.text != '-';
        value = value_after(command, typed.text);
    }
    if (value)
        offer_argument(&completion, value, 0);
    else if (command && *word == '-')
        offer_flags(&completion, command);
    else if (!offer_names(&completion, line.text))
        offer_argument(&completion, arguments, position);
    return completion.wants_file;
}
