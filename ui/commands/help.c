/* Commands about the program itself. */
#include "ui/command.h"

#include <inttypes.h>

enum {
    USAGE_COLUMNS = 26
};

void command_print_entry(FILE *out, const char *usage, const char *help)
{
    enum {
        INDENT = 2 + USAGE_COLUMNS + 2,
        WIDTH = 79
    };
    if (strlen(usage) > USAGE_COLUMNS)
        fprintf(out, "  %s\n%*s", usage, INDENT, "");
    else
        fprintf(out, "  %-*s  ", USAGE_COLUMNS, usage);
    while (strlen(help) > WIDTH - INDENT) {
        const char *blank = memrchr(help, ' ', WIDTH - INDENT + 1);
        if (!blank)
            break;
        fprintf(out, "%.*s\n%*s", (int)(blank - help), help, INDENT, "");
        help = blank + 1;
    }
    fprintf(out, "%s\n", help);
}

void command_print_list(FILE *out, enum caller caller)
{
    unsigned hidden = caller == CALLER_SHELL ? COMMAND_PROMPT_ONLY : COMMAND_SHELL_ONLY;
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (!(command->traits & hidden))
            command_print_entry(out, command_usage(command).text, command->summary);
}

void command_print_help(FILE *out, const struct command *command)
{
    fprintf(out, "%s%s\n  %s\n", command->traits & COMMAND_PROMPT_ONLY ? ":" : "ibqos ",
            command_usage(command).text, command->summary);
    if (command->flags || command->traits & COMMAND_JSON)
        fputc('\n', out);
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        command_print_entry(
            out, label_printf("--%s %s", flag->name, flag->value ? flag->value : "").text,
            flag->help);
    if (command->traits & COMMAND_JSON)
        command_print_entry(out, "--json", "print JSON");
}

static enum status run_help(struct call *call)
{
    if (call->argc) {
        const struct command *command = command_find(call->argv[0]);
        if (!command) {
            command_fail_unknown(call->argv[0], &call->result);
            return STATUS_USAGE;
        }
        command_print_help(call->out, command);
        return STATUS_OK;
    }
    fputs("At the console's : prompt and in `ibqos batch`:\n", call->out);
    command_print_list(call->out, CALLER_BATCH);
    fputs("\n" TARGET_HELP "`help COMMAND` lists a command's options.\n", call->out);
    return STATUS_OK;
}

static enum status run_stats(struct call *call)
{
    const struct engine *engine = call->session->engine;
    struct engine_counts counts = engine ? engine_counts(engine) : (struct engine_counts){0};
    if (call->json)
        call_print_json(call,
                        json_pack("{sI sI sI sI}", "mads", (json_int_t)counts.sent, "sets",
                                  (json_int_t)counts.sets, "retries", (json_int_t)counts.retries,
                                  "timeouts", (json_int_t)counts.timeouts));
    return call_end(call, STATUS_OK,
                    "mads=%" PRIu64 " sets=%" PRIu64 " retries=%" PRIu64 " timeouts=%" PRIu64,
                    counts.sent, counts.sets, counts.retries, counts.timeouts);
}

const struct command help_commands[] = {
    {"stats", "", "count the MADs sent so far, discovery's aside", 0, 0,
     COMMAND_PROMPT_ONLY | COMMAND_JSON, NULL, run_stats},
    {"help", "[COMMAND]", "list the prompt's commands, or one command's options", 0, 1, 0, NULL,
     run_help},
    {0},
};
