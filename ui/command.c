/* Finding a command, reading its words and running it. */
#include "ui/command.h"

static const struct command *const groups[] = {
    show_commands,    check_commands,      predict_commands, path_commands,   edit_commands,
    push_commands,    link_commands,       class_commands,   policy_commands, file_commands,
    counter_commands, congestion_commands, through_commands, job_commands,    batch_commands,
    script_commands,  master_commands,     learn_commands,   sim_commands,    help_commands,
};

#define BLANKS " \t\r\n"

const struct command *command_at(size_t index)
{
    for (size_t group = 0; group < COUNT_OF(groups); group++)
        for (const struct command *command = groups[group]; command->name; command++)
            if (!index--)
                return command;
    return NULL;
}

const struct command *command_find(const char *name)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (!strcmp(command->name, name))
            break;
    return command;
}

const struct command *command_of_line(const char *line)
{
    line += strspn(line, BLANKS);
    return command_find(label_printf("%.*s", (int)strcspn(line, BLANKS), line).text);
}

const struct flag *command_flag(const struct command *command, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        if (strlen(flag->name) == length && !strncmp(flag->name, word, length))
            return flag;
    return NULL;
}

struct label command_usage(const struct command *command)
{
    bool has_arguments = command->arguments && *command->arguments;
    return label_printf("%s%s%s", command->name, has_arguments ? " " : "",
                        has_arguments ? command->arguments : "");
}

bool command_fail_unknown(const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        suggestion_offer(&suggestion, command->name);
    return fail(error, "no command is named \"%s\"%s", name,
                suggestion.best ? suggestion_text(&suggestion).text : "; `help` lists them");
}

static bool fail_unknown_flag(struct call *call, const char *word)
{
    struct label name = label_printf("%.*s", (int)strcspn(word, "="), word);
    struct suggestion suggestion = {.typed = name.text};
    for (const struct flag *flag = call->command->flags; flag && flag->name; flag++)
        suggestion_offer(&suggestion, flag->name);
    if (suggestion.best)
        return fail(&call->result, "%s has no option --%s; did you mean --%s?", call->command->name,
                    name.text, suggestion.best);
    return fail(&call->result, "%s has no option --%s; `help %s` lists those that it has",
                call->command->name, name.text, call->command->name);
}

/* Reads the flag at argv[*at], and its value. */
static bool read_flag(struct call *call, int argc, char **argv, int *at)
{
    const char *word = argv[*at] + strlen("--"), *equals = strchr(word, '=');
    const struct flag *flag = command_flag(call->command, word);
    if (!flag && !strcmp(word, "json") && call->command->traits & COMMAND_JSON)
        return call->json = true;
    if (!flag)
        return fail_unknown_flag(call, word);
    if (!flag->value && equals)
        return fail(&call->result, "--%s takes no value", flag->name);
    if (flag->value && !equals && *at + 1 == argc)
        return fail(&call->result, "--%s needs a value: %s", flag->name, flag->value);
    call->flag_values[flag - call->command->flags] = equals        ? equals + 1
                                                     : flag->value ? argv[++*at]
                                                                   : "";
    return true;
}

static bool read_words(struct call *call, int argc, char **argv)
{
    const struct command *command = call->command;
    bool flags_ended = command->traits & COMMAND_RAW_TAIL;
    for (int at = 1; at < argc; at++) {
        if (flags_ended || strncmp(argv[at], "--", 2) != 0)
            call->argv[call->argc++] = argv[at];
        else if (!argv[at][2])
            flags_ended = true;
        else if (!read_flag(call, argc, argv, &at))
            return false;
    }
    if (call->argc < command->min_arguments)
        return fail(&call->result, "too few arguments; usage: %s", command_usage(command).text);
    if (command->max_arguments != ANY_NUMBER && call->argc > command->max_arguments)
        return fail(&call->result, "unexpected \"%s\"; usage: %s",
                    call->argv[command->max_arguments], command_usage(command).text);
    return true;
}

static bool is_allowed(struct call *call)
{
    const struct command *command = call->command;
    bool from_shell = call->front->caller == CALLER_SHELL;
    if (from_shell && command->traits & COMMAND_PROMPT_ONLY)
        return fail(&call->result,
                    "%s works within a session: type it at the console's : prompt, or give it to "
                    "`ibqos batch`",
                    command->name);
    if (!from_shell && command->traits & COMMAND_SHELL_ONLY)
        return fail(&call->result, "run `ibqos %s` from the shell", command->name);
    if (command->traits & COMMAND_WRITES && call->session->options.read_only)
        return fail(&call->result, "%s is refused in read-only mode", command->name);
    if (command->traits & COMMAND_WRITES && call->session->options.replay)
        return fail(&call->result, "%s is refused: this is a recording", command->name);
    return !(command->traits & COMMAND_FABRIC) || call_attach(call);
}

static size_t count_flags(const struct command *command)
{
    size_t count = 0;
    while (command->flags && command->flags[count].name)
        count++;
    return count;
}

enum status command_run(struct front_end *front, int argc, char **argv, struct error *result)
{
    const struct command *command = command_find(argv[0]);
    if (!command) {
        command_fail_unknown(argv[0], result);
        return STATUS_USAGE;
    }
    if (argc < 2 || strcmp(argv[0], "policy") != 0 || strcmp(argv[1], "add") != 0)
        command_flush_edits(front);
    struct call call = {.front = front,
                        .session = front->session,
                        .out = front->out,
                        .json = front->json && command->traits & COMMAND_JSON,
                        .command = command,
                        .argv = xcalloc(argc, sizeof *call.argv),
                        .flag_values = xcalloc(count_flags(command), sizeof *call.flag_values)};
    enum status status =
        read_words(&call, argc, argv) && is_allowed(&call) ? command->run(&call) : STATUS_USAGE;
    front->progress.phase = NULL;
    fflush(call.out);
    *result = call.result;
    free(call.argv);
    free(call.flag_values);
    return status;
}

/* Unquotes the word at *line in place, and steps past it. NULL if a quote is left open. */
static char *take_word(char **line)
{
    char *word = *line, *from = word, *to = word, quote = '\0';
    for (; *from && (quote || !strchr(BLANKS, *from)); from++) {
        if (*from == quote)
            quote = '\0';
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else if (*from == '\\' && from[1] && (!quote || (quote == '"' && strchr("\"\\", from[1]))))
            *to++ = *++from;
        else
            *to++ = *from;
    }
    *line = from + (*from != '\0');
    *to = '\0';
    return quote ? NULL : word;
}

static char *trim_end(char *text)
{
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

enum status command_run_line(struct front_end *front, const char *line, struct error *result)
{
    const struct command *command = command_of_line(line);
    bool raw_tail = command && command->traits & COMMAND_RAW_TAIL, sound = true;
    char *copy = xstrdup(line), *rest = copy;
    VEC(char *) words = {0};
    *result->text = '\0';
    while (sound && *(rest += strspn(rest, BLANKS))) {
        if (raw_tail && words.count) {
            *vec_add(&words) = trim_end(rest);
            break;
        }
        if (*rest == '#')
            break;
        char *word = take_word(&rest);
        *vec_add(&words) = word;
        sound = word || fail(result, "a quote is not closed");
    }
    enum status status = !sound        ? STATUS_USAGE
                         : words.count ? command_run(front, (int)words.count, words.at, result)
                                       : STATUS_OK;
    vec_free(&words);
    free(copy);
    return status;
}

char *command_quote(const char *word)
{
    if (*word && !strpbrk(word, BLANKS "\"'\\#"))
        return xstrdup(word);
    char *quoted = xcalloc(2 * strlen(word) + sizeof "\"\"", 1), *end = quoted;
    *end++ = '"';
    for (; *word; word++) {
        if (*word == '"' || *word == '\\')
            *end++ = '\\';
        *end++ = *word;
    }
    *end = '"';
    return quoted;
}
