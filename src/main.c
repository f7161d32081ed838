#include "shell.h"
#include "sm/mad/discover.h"
#include "ui/files.h"

#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

/* Line by line, since a message may have several and may quote foreign text. */
static void print_result(struct error *result)
{
    const char *prefix = "ibqos: ";
    for (char *rest = result->text, *line; rest && *rest; prefix = "") {
        line = strsep(&rest, "\n");
        text_sanitize(line);
        fprintf(stderr, "%s%s\n", prefix, line);
    }
}

static void print_stats(struct session *session)
{
    struct front_end front = {.session = session, .caller = CALLER_BATCH, .out = stderr};
    struct error counts;
    command_run_line(&front, "stats", &counts);
    print_result(&counts);
}

/* What opening the session found, before its log had anywhere to go. */
static void print_opening(const struct session *session, bool verbose)
{
    for (size_t i = 0; i < session->log_count && i < LOG_ENTRIES; i++)
        if (session->log[i].severity >= SEVERITY_WARNING)
            fprintf(stderr, "ibqos: warning: %s\n", session->log[i].text);
    if (verbose)
        files_print(stderr, "ibqos: ", session);
}

static enum status run_console(struct session *session, const struct invocation *invocation,
                               struct error *result)
{
    if (!session_open_preview(session, result))
        return STATUS_USAGE;
    /* On a large fabric this takes seconds. */
    bool tell = isatty(STDERR_FILENO) && !session_is_simulated(session) && !session->preview;
    if (tell)
        fputs("Discovering the fabric...\r", stderr);
    bool attached = session->preview || session_attach(session, result);
    if (tell)
        fputs("\033[K", stderr);
    if (!attached)
        return STATUS_USAGE;
    *result->text = '\0';
    struct console_options options = invocation->screen;
    options.first_view = console_usual_view(session);
    return console_main(session, &options, result);
}

static enum status run(const struct invocation *invocation, struct error *result)
{
    if (invocation->help && invocation->command)
        command_print_help(stdout, invocation->command);
    else if (invocation->help)
        options_print_help(stdout);
    else if (invocation->version)
        puts("ibqos " IBQOS_VERSION);
    if (invocation->help || invocation->version)
        return STATUS_OK;

    struct session *session = session_open(&invocation->session, result);
    if (!session)
        return STATUS_USAGE;
    session->log_to_stderr = invocation->command != NULL;
    session->log_notes_too = invocation->verbose;
    if (invocation->command)
        print_opening(session, invocation->verbose);
    enum status status = invocation->command ? shell_run(session, invocation, result)
                                             : run_console(session, invocation, result);
    print_result(result);
    *result->text = '\0';
    if (invocation->stats)
        print_stats(session);
    /* Closing may still have news, such as an unconfirmed push that is taken back. */
    session->log_to_stderr = true;
    session_close(session);
    return status;
}

static void ignore(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], DISCOVER_ARGUMENT))
        return discover_main();

    /* Threads take turns under one lock, so an arena each would only keep freed memory apart. */
    mallopt(M_ARENA_MAX, 1);
    /* Numbers keep their point in every locale. */
    setlocale(LC_CTYPE, "");
    /* A closed pipe or a full quota must fail a write, not end a push. SIG_IGN would be passed on
     * to the programs that we start. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);

    struct invocation invocation = {0};
    struct error result = {""};
    enum status status = options_parse(argc, argv, &invocation, &result)
                             ? (*result.text = '\0', run(&invocation, &result))
                             : STATUS_USAGE;
    print_result(&result);
    vec_free(&invocation.words);
    return (fflush(stdout) || ferror(stdout)) && !status ? STATUS_FAILED : (int)status;
}
