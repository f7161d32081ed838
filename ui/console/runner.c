/* Commands run one after another; those that wait do so on a thread of their own. */
#include "frame.h"
#include "sm/master.h"

static bool ask(struct front_end *front, const char *question)
{
    struct console *console = front->context;
    struct runner *runner = &console->runner;
    if (front->progress.cancelled)
        return false;
    runner->asking = question;
    terminal_wake();
    while (runner->asking)
        lock_wait(&console->session->lock, &runner->answered, -1);
    return runner->answer;
}

void runner_answer(struct console *console, bool yes)
{
    console->runner.asking = NULL;
    console->runner.answer = yes;
    pthread_cond_broadcast(&console->runner.answered);
}

static void report(struct console *console, const char *line, enum status status,
                   const char *result, char *output)
{
    size_t length = strlen(output);
    while (length && output[length - 1] == '\n')
        output[--length] = 0;
    enum severity severity = status == STATUS_OK ? SEVERITY_NOTE : SEVERITY_ERROR;
    if (strchr(output, '\n') || length + strlen(result) > sizeof console->message.text / 4) {
        if (length)
            pager_open_text(console, line, output);
        length = 0;
    }
    if (length || *result)
        console_say(console, severity, "%.*s%s%s", (int)length, output,
                    length && *result ? "; " : "", result);
}

static void run_line(struct console *console, struct front_end *front, const char *line)
{
    char *output = NULL;
    size_t length;
    front->out = open_memstream(&output, &length);
    if (!front->out)
        abort();
    struct error result = {""};
    enum status status = command_run_line(front, line, &result);
    fclose(front->out);
    report(console, line, status, result.text, output);
    free(output);
}

static void run_first_queued(struct console *console)
{
    struct runner *runner = &console->runner;
    runner->running = true;
    runner->front.progress = (struct progress){0};
    run_line(console, &runner->front, runner->queue.at[0]);
    runner->running = false;
    free(runner->queue.at[0]);
    memmove(runner->queue.at, runner->queue.at + 1,
            --runner->queue.count * sizeof *runner->queue.at);
}

static void reload_files(struct console *console)
{
    struct error error;
    console->runner.reload = false;
    if (master_reload(console->session->master, &error))
        console_say(console, SEVERITY_NOTE, "SIGHUP: the files were read again, and are in force");
    else
        console_say(console, SEVERITY_ERROR, "SIGHUP: %s", error.text);
}

static void work(void *context)
{
    struct console *console = context;
    struct runner *runner = &console->runner;
    do {
        while (runner->reload || runner->queue.count) {
            if (runner->reload)
                reload_files(console);
            else
                run_first_queued(console);
            terminal_wake();
        }
    } while (worker_rest(&runner->worker, -1));
}

static struct front_end front_end_of(struct console *console)
{
    return (struct front_end){.session = console->session,
                              .caller = CALLER_CONSOLE,
                              .screen = console->options,
                              .context = console};
}

void console_run(struct console *console, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *line = xvasprintf(format, args);
    va_end(args);
    const struct command *command = command_of_line(line);
    unsigned traits = command ? command->traits : 0;
    if (traits & COMMAND_WRITES && console->view == VIEW_LEARN) {
        console_say(console, SEVERITY_WARNING, "%s: %s", command->name,
                    console_write_refusal(console));
    } else if (traits & COMMAND_WAITS || console->runner.queue.count) {
        *vec_add(&console->runner.queue) = xstrdup(line);
        worker_wake(&console->runner.worker);
    } else {
        struct front_end front = front_end_of(console);
        run_line(console, &front, line);
    }
    free(line);
}

void runner_reload(struct console *console)
{
    console->runner.reload = true;
    worker_wake(&console->runner.worker);
}

bool runner_cancel(struct console *console)
{
    struct runner *runner = &console->runner;
    if (!runner->queue.count)
        return false;
    while (runner->queue.count > runner->running) {
        char *line = runner->queue.at[--runner->queue.count];
        console_say(console, SEVERITY_WARNING, "cancelled before it began: %s", line);
        free(line);
    }
    runner->front.progress.cancelled = true;
    runner_answer(console, false);
    return true;
}

void runner_start(struct console *console)
{
    struct runner *runner = &console->runner;
    runner->front = front_end_of(console);
    runner->front.ask = ask;
    lock_init_condition(&runner->answered);
    worker_start(&runner->worker, &console->session->lock, work, console);
}

void runner_stop(struct console *console)
{
    struct runner *runner = &console->runner;
    runner->reload = false;
    runner_cancel(console);
    worker_stop(&runner->worker);
    strings_free(&runner->queue);
    pthread_cond_destroy(&runner->answered);
}
