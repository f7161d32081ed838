/* The command table, shared by the prompt, keys, `batch` and the subcommands. No curses here. */
#pragma once

#include "sm/session.h"

#include <jansson.h>
#include <stdio.h>

/* The program's exit status, and each command's result. */
enum status {
    STATUS_OK,
    STATUS_FAILED, /* errors found, differences found, or a push failed */
    STATUS_USAGE,  /* a wrong call, or no fabric */
};

enum command_traits {
    COMMAND_FABRIC = 1 << 0, /* the session is attached first */
    COMMAND_WAITS = 1 << 1,  /* it may wait, so the console runs it off the UI thread */
    COMMAND_WRITES = 1 << 2, /* refused, and dimmed in the help, when read-only */
    COMMAND_JSON = 1 << 3,   /* it takes --json */
    COMMAND_SHELL_ONLY = 1 << 4,
    COMMAND_PROMPT_ONLY = 1 << 5, /* the prompt and `batch` */
    COMMAND_RAW_TAIL = 1 << 6,    /* the rest of the line, as typed, is its one argument */
    /* It only reads, and tells only of the ports of its first argument and of their peers. From the
     * shell it may then do without a whole discovery. */
    COMMAND_NAMED = 1 << 7,
};

/* A name takes a value in all commands that have it, or in none. */
struct flag {
    const char *name;  /* "mtu" for --mtu; NULL ends a list */
    const char *value; /* "BYTES", or NULL for a switch */
    const char *help;
};

enum {
    ANY_NUMBER = -1
};

struct call;
struct console_options;

struct command {
    const char *name;      /* NULL ends a list */
    const char *arguments; /* "TARGET low|high VALUE": completion goes by these words too */
    const char *summary;
    int min_arguments, max_arguments;
    unsigned traits;
    const struct flag *flags;
    enum status (*run)(struct call *call);
};

enum caller {
    CALLER_SHELL,
    CALLER_BATCH,
    CALLER_CONSOLE,
};

/* What a front end lends to the commands that it runs. */
struct front_end {
    struct session *session;
    enum caller caller;
    FILE *out;
    bool json;                /* --json was given for the whole run */
    struct progress progress; /* also `cancelled`, by Esc, SIGINT, SIGTERM or a hang-up */
    /* A yes-or-no question. It waits; NULL where nobody can be asked. */
    bool (*ask)(struct front_end *front, const char *question);
    struct edits queued; /* additions to a large policy: see command_flush_edits() */
    const struct console_options *screen; /* --theme and --ascii, for a command that opens one */
    void *context;
};

struct call {
    struct front_end *front;
    struct session *session;
    FILE *out;
    bool json;
    bool by_files; /* its answer goes by the files, so its JSON lists them */
    const struct command *command;
    int argc; /* the arguments, without the name and the flags */
    char **argv;
    const char **flag_values;
    /* One line on how it went: the cause of a failure, or news such as "3 ports verified".
     * `batch` puts it after ok or error, the console on its message line, the shell on stderr. */
    struct error result;
};

/* The value, "" for a switch that was given, or NULL. */
const char *call_flag(const struct call *call, const char *name);
/* These leave *value alone if the flag is absent; on false, return STATUS_USAGE. */
bool call_flag_uint(struct call *call, const char *name, uint64_t max, uint64_t *value);
bool call_flag_double(struct call *call, const char *name, double min, double max, double *value);
/* The arguments from `first` on, parted by blanks; to be freed. */
char *call_join_arguments(const struct call *call, int first);
/* Sets the result line and returns `status`. */
enum status call_end(struct call *call, enum status status, const char *format, ...) PRINTF_LIKE(3);
/* For a verdict on the whole fabric. False, and the verdict gains the ports and the reason, if
 * discovery missed something. */
bool call_saw_whole_fabric(const struct call *call, struct error *verdict);
/* The same without a target. A target means the ports that were found, so it passes, but the
 * verdict still names the gaps where it may have missed some. */
bool call_judge_gaps(const struct call *call, const char *target, struct error *verdict);
/* The ports that discovery could not get past, each with its reason. */
json_t *json_gaps(const struct session *session);
/* For commands that need a fabric only sometimes. On false, return STATUS_USAGE. */
bool call_attach(struct call *call);
/* For an answer by the files. False if one has changed on disk; a read-only session reads it again
 * instead. */
bool call_files_are_current(struct call *call);
/* Resolves a TARGET. On false, return STATUS_USAGE. */
bool call_target(struct call *call, const char *text, struct port_list *ports);
/* One end of a path, or NULL with the reason in call->result. */
struct port *call_endpoint(struct call *call, const char *text);
/* False where nobody can be asked. */
bool call_ask(struct call *call, const char *format, ...) PRINTF_LIKE(2);
/* Waits like session_sleep(); false if it was cancelled first. */
bool call_sleep(struct call *call, double seconds);
/* Prints the value, and releases it. */
void call_print_json(struct call *call, json_t *value);

/* A GUID as JSON has it everywhere: "0x0002c90300001234". */
json_t *json_guid(uint64_t guid);
/* A new object with `node`, `guid` (the node's) and `port`. */
json_t *json_port(const struct port *port);

/* The commands in the order of the help; NULL past the last. */
const struct command *command_at(size_t index);
const struct command *command_find(const char *name);
/* The command that a line would run, or NULL. */
const struct command *command_of_line(const char *line);

/* The flag that "name" or "name=value" stands for, or NULL. */
const struct flag *command_flag(const struct command *command, const char *word);
/* "set TARGET low|high VALUE". */
struct label command_usage(const struct command *command);
/* Says that there is no such command, and which was probably meant. */
bool command_fail_unknown(const char *name, struct error *error);
/* The commands that this caller may use, a line each; or all about one. */
void command_print_list(FILE *out, enum caller caller);
void command_print_help(FILE *out, const struct command *command);
/* One row of such a list, wrapped. */
void command_print_entry(FILE *out, const char *usage, const char *help);

#define TARGET_HELP                                                                                \
    "TARGET is all, ca, swe, sw2sw, sw0, rtr, leaves, spines, level:N, a node's or\n"              \
    "a server's name, a glob, a host list such as gpu[01-16], NAME/P3, under:SWITCH,\n"            \
    "job:ID, a GUID, lid:N, @group from the policy, or several with commas between.\n"

/* Parsing a large file after each `policy add` of a script would take quadratic time, so those are
 * checked by themselves and wait in `queued`. This makes them, as any other command does first. */
void command_flush_edits(struct front_end *front);
/* Runs words that are split already, the name first. */
enum status command_run(struct front_end *front, int argc, char **argv, struct error *result);
/* Splits a line as a shell would (quotes, backslash, # comments) and runs it. */
enum status command_run_line(struct front_end *front, const char *line, struct error *result);
/* `word`, quoted if a line needs that; to be freed. */
char *command_quote(const char *word);

/* Each group is a file of ui/commands/. */
extern const struct command show_commands[], edit_commands[], push_commands[], link_commands[],
    check_commands[], class_commands[], policy_commands[], file_commands[], path_commands[],
    predict_commands[], counter_commands[], script_commands[], master_commands[], learn_commands[],
    sim_commands[], congestion_commands[], job_commands[], through_commands[], batch_commands[],
    help_commands[];
