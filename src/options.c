#include "options.h"

#include "sm/sim.h"

#include <limits.h>

enum option_type {
    SWITCH,
    TEXT,
    OPTIONAL_TEXT, /* only as --name=VALUE */
    INTEGER,       /* an int or an unsigned, from `min` to `max` */
    SECONDS,
    KEY,
    LOW_TURN,
};

struct global_option {
    const char *heading; /* of the group that starts here */
    char letter;
    const char *name, *value;
    enum option_type type;
    size_t offset;
    const char *help;
    double min, max;
};

#define AT(field) offsetof(struct invocation, field)

static const struct global_option options[] = {
    {"Fabric", 'C', "ca", "CA", TEXT, AT(session.ca), "the local adapter"},
    {0, 'P', "port", "PORT", INTEGER, AT(session.ca_port), "its port", 0, FABRIC_MAX_PORTS},
    {0, 'y', "m-key", "M_KEY", KEY, AT(session.m_key), "the ports' M_Key"},
    {0, 0, "guid2mkey", "FILE", TEXT, AT(session.guid2mkey),
     "keys by port, if not in OpenSM's cache folder"},
    {0, 't', "timeout", "MS", INTEGER, AT(session.timeout_ms),
     "for each MAD (opensm.conf's transaction_timeout, or 200)", 1, ENGINE_MAX_TIMEOUT_MS},
    {0, 0, "retries", "N", INTEGER, AT(session.retries),
     "of each MAD (opensm.conf's transaction_retries, or 3)", 1, ENGINE_MAX_RETRIES},
    {0, 0, "smps", "N", INTEGER, AT(session.smps),
     "SMPs in flight (opensm.conf's max_wire_smps, or 4)", 1, ENGINE_MAX_SMPS},
    {0, 0, "node-name-map", "FILE", TEXT, AT(session.name_map), "names for nodes, by GUID"},
    {0, 0, "jobs-command", "COMMAND", TEXT, AT(session.jobs_command),
     "prints JOB USER HOSTS for each running job; squeue does where it is installed"},
    {0, 0, "demo", "NAME", OPTIONAL_TEXT, AT(session.demo), "a simulated fabric with traffic"},
    {0, 0, "topology", "FILE", TEXT, AT(session.topology),
     "simulate an ibnetdiscover dump or an ibsim net file"},
    {0, 0, "stepped-clock", NULL, SWITCH, AT(session.stepped_clock),
     "simulated time moves only by `sleep`, and at once"},

    {"Files", 'F', "config", "FILE", TEXT, AT(session.files.path[CONFIG_OPENSM]),
     "opensm.conf; without it, the files of the master OpenSM that runs here"},
    {0, 'Y', "qos-policy", "FILE", TEXT, AT(session.files.path[CONFIG_POLICY]), "qos-policy.conf"},
    {0, 0, "partitions", "FILE", TEXT, AT(session.files.path[CONFIG_PARTITIONS]),
     "partitions.conf"},
    {0, 0, "torus-config", "FILE", TEXT, AT(session.files.torus_file), "torus-2QoS.conf"},
    {0, 'Q', "qos", NULL, SWITCH, AT(session.files.qos_forced), "QoS is on, as with opensm -Q"},
    {0, 0, "state-dir", "DIR", TEXT, AT(session.state_dir),
     "for the journal and the caches ($XDG_STATE_HOME/ibqos); a simulated fabric keeps none"},

    {"Role", 0, "read-only", NULL, SWITCH, AT(session.read_only),
     "send no Set, and write none of OpenSM's files"},
    {0, 0, "master", NULL, SWITCH, AT(session.master), "be the subnet manager"},
    {0, 0, "priority", "N", INTEGER, AT(session.priority), "as master: the SM priority", 0, 15},
    {0, 0, "opensm-pid", "PID", INTEGER, AT(session.opensm_pid),
     "the OpenSM to reload after a policy edit", 2, INT_MAX},
    {0, 0, "reload-command", "COMMAND", TEXT, AT(session.reload_command),
     "run this to reload the SM instead"},

    {"Counters", 0, "interval", "S", SECONDS, AT(session.interval), "between sweeps of all ports",
     0.1, 86400},
    {0, 0, "watch-interval", "S", SECONDS, AT(session.watch_interval),
     "between samples of watched ports", 0.1, 3600},
    {0, 0, "clear-lane-counters", NULL, SWITCH, AT(session.clear_lane_counters),
     "read and clear narrow per-VL counters of watched ports"},
    {0, 0, "record", "FILE", TEXT, AT(session.record), "write samples, marks and pushes"},
    {0, 0, "replay", "FILE", TEXT, AT(session.replay), "open a recording, with no fabric"},

    {"Congestion", 0, "full-load", "PERCENT", INTEGER, AT(session.congestion.load),
     "the load from which a link may be a root (95)", 10, 100},
    {0, 0, "least-stall", "PERCENT", INTEGER, AT(session.congestion.stall),
     "the stalled time from which a port waits (5)", 1, 100},
    {0, 0, "least-ticks", "N", INTEGER, AT(session.congestion.ticks),
     "or ticks a second, if their length is unknown (5000000)", 1, INT_MAX},
    {0, 0, "verdict-samples", "N", INTEGER, AT(session.congestion.samples),
     "the samples that must show it (3)", 1, 15},

    {"Output", 0, "theme", "NAME", TEXT, AT(screen.theme), "a theme's name or file"},
    {0, 0, "ascii", NULL, SWITCH, AT(screen.ascii), "draw with ASCII only"},
    {0, 0, "low-turn", "packet|entry", LOW_TURN, AT(session.low_turn),
     "for predictions: what the low table sends in its turn (packet)"},
    {0, 0, "json", NULL, SWITCH, AT(json), "print JSON"},
    {0, 0, "stats", NULL, SWITCH, AT(stats), "count the MADs on standard error, at the end"},
    {0, 'v', "verbose", NULL, SWITCH, AT(verbose),
     "print the files read and the whole log on standard error"},
    {0, 'h', "help", NULL, SWITCH, AT(help), "this help, or a command's"},
    {0, 'V', "version", NULL, SWITCH, AT(version), "the version"},
};

static bool is_long(const char *word)
{
    return !strncmp(word, "--", 2);
}

static const struct global_option *find_option(const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct global_option *option = options; option < options + COUNT_OF(options);
         option++) {
        bool named = is_long(word) && length == 2 + strlen(option->name) &&
                     !strncmp(word + 2, option->name, length - 2);
        bool lettered = option->letter && word[0] == '-' && word[1] == option->letter &&
                        (option->value || !word[2]);
        if (named || lettered)
            return option;
    }
    return NULL;
}

/* The value within "--name=VALUE" or "-xVALUE". */
static char *attached_value(char *word)
{
    char *equals = strchr(word, '=');
    if (is_long(word))
        return equals ? equals + 1 : NULL;
    return word[2] ? word + 2 : NULL;
}

static bool some_command_takes_value(const char *name)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        const struct flag *flag = command_flag(command, name);
        if (flag && flag->value)
            return true;
    }
    return false;
}

/* Whether the word after this one is its value. The command is NULL while it is being sought. */
static bool takes_next_word(const struct command *command, char *word)
{
    const struct global_option *option = find_option(word);
    if (option)
        return option->value && option->type != OPTIONAL_TEXT && !attached_value(word);
    if (!is_long(word) || attached_value(word))
        return false;
    const struct flag *flag = command ? command_flag(command, word + 2) : NULL;
    return command ? flag && flag->value : some_command_takes_value(word + 2);
}

static bool set_key(char *text, uint64_t *key, struct error *error)
{
    bool valid = text_to_uint(text, UINT64_MAX, "", key, error);
    memset(text, 'x', strlen(text));
    return valid || fail(error, "the M_Key must be a 64-bit number, such as 0x1234");
}

static bool set_integer(const struct global_option *option, const char *what, const char *text,
                        int *field, struct error *error)
{
    uint64_t number;
    if (!text_to_uint(text, (uint64_t)option->max, what, &number, error))
        return false;
    *field = (int)number;
    return *field >= option->min || fail(error, "%s must be at least %g", what, option->min);
}

static bool set_option(const struct global_option *option, char *value,
                       struct invocation *invocation, struct error *error)
{
    void *field = (char *)invocation + option->offset;
    struct label what = label_printf("--%s", option->name);
    if (option->type == SWITCH) {
        *(bool *)field = true;
        return !value || fail(error, "%s takes no value", what.text);
    }
    if (!value && option->type == OPTIONAL_TEXT)
        value = "default";
    if (!value || !*value)
        return fail(error, "%s needs a value: %s", what.text, option->value);
    switch (option->type) {
    case INTEGER:
        return set_integer(option, what.text, value, field, error);
    case SECONDS:
        return text_to_double(value, option->min, option->max, what.text, field, error);
    case KEY:
        return set_key(value, field, error);
    case LOW_TURN:
        *(enum low_turn *)field = strcmp(value, "entry") ? LOW_TURN_PACKET : LOW_TURN_ENTRY;
        return !strcmp(value, "entry") || !strcmp(value, "packet") ||
               fail(error, "%s is packet or entry, not \"%s\"", what.text, value);
    default:
        *(const char **)field = value;
        return true;
    }
}

static bool fail_unknown_option(const struct command *command, const char *word,
                                struct error *error)
{
    struct label typed = label_printf("%.*s", (int)strcspn(word, "="), word);
    struct suggestion suggestion = {.typed = typed.text + strspn(typed.text, "-")};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        suggestion_offer(&suggestion, options[i].name);
    for (const struct flag *flag = command ? command->flags : NULL; flag && flag->name; flag++)
        suggestion_offer(&suggestion, flag->name);
    if (suggestion.best)
        return fail(error, "unknown option %s; did you mean --%s?", typed.text, suggestion.best);
    return fail(error, "unknown option %s; see ibqos %s%s--help", typed.text,
                command ? command->name : "", command ? " " : "");
}

static bool looks_like_option(const char *word)
{
    return word[0] == '-' && word[1] && !strchr("0123456789.", word[1]);
}

/* Where the subcommand's name stands, or argc. */
static int find_command(int argc, char **argv)
{
    int at = 1;
    while (at < argc && looks_like_option(argv[at]))
        at += 1 + takes_next_word(NULL, argv[at]);
    return at < argc ? at : argc;
}

/* Reads the option at argv[*at]. One that the command has too goes to both. */
static bool read_option(char **argv, int *at, struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    char *word = argv[*at];
    const struct global_option *option = find_option(word);
    bool for_command = command && is_long(word) && command_flag(command, word + 2);
    char *next = takes_next_word(command, word) && argv[*at + 1] ? argv[++*at] : NULL;
    if (for_command)
        *vec_add(&invocation->words) = word;
    if (for_command && next)
        *vec_add(&invocation->words) = next;
    if (option)
        return set_option(option, next ? next : attached_value(word), invocation, error);
    return for_command || fail_unknown_option(command, word, error);
}

static bool check_together(const struct invocation *invocation, struct error *error)
{
    const struct session_options *session = &invocation->session;
    const struct command *command = invocation->command;
    int elsewhere = !!session->demo + !!session->topology + !!session->replay;
    if (elsewhere + (session->ca || session->ca_port) > 1)
        return fail(error, "choose one fabric: -C and -P, --demo, --topology or --replay");
    if (session->read_only && (session->master || session->clear_lane_counters))
        return fail(error, "--read-only rules out %s",
                    session->master ? "--master" : "--clear-lane-counters");
    if (session->replay && (session->master || session->record))
        return fail(error, "--replay rules out %s", session->master ? "--master" : "--record");
    if (session->stepped_clock && !elsewhere)
        return fail(error, "--stepped-clock needs --demo, --topology or --replay");
    if (invocation->json && !invocation->help && !(command && command->traits & COMMAND_JSON))
        return fail(error, "%s has no --json", command ? command->name : "the console");
    return true;
}

static bool is_demo(const char *name)
{
    struct sim_demo demo;
    for (size_t i = 0; sim_demo_at(i, &demo); i++)
        if (!strcmp(demo.name.text, name))
            return true;
    return false;
}

static bool fail_unknown_command(char **argv, int at, struct error *error)
{
    if (!strcmp(argv[at - 1], "--demo") && is_demo(argv[at]))
        return fail(error, "write the demo's name with an equals sign: --demo=%s", argv[at]);
    for (int before = 1; before < at; before += 1 + takes_next_word(NULL, argv[before]))
        if (!find_option(argv[before]) && !takes_next_word(NULL, argv[before]))
            return fail_unknown_option(NULL, argv[before], error);
    return command_fail_unknown(argv[at], error);
}

bool options_parse(int argc, char **argv, struct invocation *invocation, struct error *error)
{
    int name_at = find_command(argc, argv);
    if (name_at < argc) {
        invocation->command = command_find(argv[name_at]);
        if (!invocation->command)
            return fail_unknown_command(argv, name_at, error);
        *vec_add(&invocation->words) = argv[name_at];
    }
    bool options_ended = false;
    for (int at = 1; at < argc; at++) {
        options_ended |= at > name_at && !strcmp(argv[at], "--");
        if (at == name_at)
            continue;
        if (options_ended || !looks_like_option(argv[at]))
            *vec_add(&invocation->words) = argv[at];
        else if (!read_option(argv, &at, invocation, error))
            return false;
    }
    return check_together(invocation, error);
}

static void print_option(FILE *out, const struct global_option *option)
{
    struct label letter = {""}, value = {""};
    if (option->letter)
        letter = label_printf("-%c, ", option->letter);
    if (option->value)
        value = label_printf(option->type == OPTIONAL_TEXT ? "[=%s]" : " %s", option->value);
    if (option->heading)
        fprintf(out, "\n%s:\n", option->heading);
    command_print_entry(out, label_printf("%s--%s%s", letter.text, option->name, value.text).text,
                        option->help);
}

void options_print_help(FILE *out)
{
    fputs("usage: ibqos [OPTIONS] [COMMAND]\n\n"
          "An InfiniBand QoS console. With no command it opens the console; to try that\n"
          "without hardware, run ibqos --demo.\n\nCommands:\n",
          out);
    command_print_list(out, CALLER_SHELL);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        print_option(out, &options[i]);
    fputs("\nDemos:\n", out);
    struct sim_demo demo;
    for (size_t i = 0; sim_demo_at(i, &demo); i++)
        command_print_entry(out, demo.name.text, demo.summary.text);
    fputs("\n" TARGET_HELP "Options may stand before or after the command. COMMAND --help lists "
          "its own.\nExit status: 0 done; 1 errors or differences found, or a push failed; 2 a\n"
          "wrong call, or no fabric.\n",
          out);
}
