/* Commands run one after another; those that wait do so on a thread of their own. */
#include "frame.h"
#include "sm/master.h"

static bool ask(struct front_end *front, const char *question)
{
    struct console *console = front->context;
    struct jobs *jobs = &console->jobs;
    if (front->progress.cancelled)
        return false;
    jobs->asking = question;
    terminal_wake();
    while (jobs->asking)
        lock_wait(&console->session->lock, &jobs->answered, -1);
    return jobs->answer;
}

void jobs_answer(struct console *console, bool yes)
{
    console->jobs.asking = NULL;
    console->jobs.answer = yes;
    pthread_cond_broadcast(&console->jobs.answered);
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
    struct jobs *jobs = &console->jobs;
    jobs->running = true;
    jobs->front.progress = (struct progress){0};
    run_line(console, &jobs->front, jobs->queue.at[0]);
    jobs->running = false;
    free(jobs->queue.at[0]);
    memmove(jobs->queue.at, jobs->queue.at + 1, --jobs->queue.count * sizeof *jobs->queue.at);
}

static void reload_files(struct console *console)
{
    struct error error;
    console->jobs.reload = false;
    if (master_reload(console->session->master, &error))
        console_say(console, SEVERITY_NOTE, "SIGHUP: the files were read again, and are in force");
    else
        console_say(console, SEVERITY_ERROR, "SIGHUP: %s", error.text);
}

static void work(void *context)
{
    struct console *console = context;
    struct jobs *jobs = &console->jobs;
    do {
        while (jobs->reload || jobs->queue.count) {
            if (jobs->reload)
                reload_files(console);
            else
                run_first_queued(console);
            terminal_wake();
        }
    } while (worker_rest(&jobs->worker, -1));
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
    } else if (traits & COMMAND_WAITS || console->jobs.queue.count) {
        *vec_add(&console->jobs.queue) = xstrdup(line);
        worker_wake(&console->jobs.worker);
    } else {
        struct front_end front = front_end_of(console);
        run_line(console, &front, line);
    }
    free(line);
}

void jobs_reload(struct console *console)
{
    console->jobs.reload = true;
    worker_wake(&console->jobs.worker);
}

bool jobs_cancel(struct console *console)
{
    struct jobs *jobs = &console->jobs;
    if (!jobs->queue.count)
        return false;
    while (jobs->queue.count > jobs->running) {
        char *line = jobs->queue.at[--jobs->queue.count];
        console_say(console, SEVERITY_WARNING, "cancelled before it began: %s", line);
        free(line);
    }
    jobs->front.progress.cancelled = true;
    jobs_answer(console, false);
    return true;
}

void jobs_start(struct console *console)
{
    struct jobs *jobs = &console->jobs;
    jobs->front = front_end_of(console);
    jobs->front.ask = ask;
    lock_init_condition(&jobs->answered);
    worker_start(&jobs->worker, &console->session->lock, work, console);
}

void jobs_stop(struct console *console)
{
    struct jobs *jobs = &console->jobs;
    jobs->reload = false;
    jobs_cancel(console);
    worker_stop(&jobs->worker);
    strings_free(&jobs->queue);
    pthread_cond_destroy(&jobs->answered);
}
