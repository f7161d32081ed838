/* `batch`: the prompt's commands from a file, each answered by a line that starts ok or error. */
#include "sm/master.h"
#include "sm/push.h"
#include "ui/command.h"

#include <errno.h>

enum {
    LINE_LIMIT = 64 << 10
};

/* Passes output on, but indents a line that a reader would take for the end of the answer. */
struct guard {
    FILE *out;
    char start[sizeof "error"]; /* of the line, held back until it is known */
    size_t held;
    bool within_line;
};

static void release_start(struct guard *guard)
{
    guard->start[guard->held] = '\0';
    if (!strncmp(guard->start, "ok", 2) || !strcmp(guard->start, "error"))
        fputc(' ', guard->out);
    fwrite(guard->start, 1, guard->held, guard->out);
    guard->within_line = guard->held && guard->start[guard->held - 1] != '\n';
    guard->held = 0;
}

static ssize_t write_guarded(void *cookie, const char *bytes, size_t length)
{
    struct guard *guard = cookie;
    for (size_t i = 0; i < length; i++) {
        if (guard->within_line) {
            fputc_unlocked(bytes[i], guard->out);
            guard->within_line = bytes[i] != '\n';
            continue;
        }
        guard->start[guard->held++] = bytes[i];
        if (bytes[i] == '\n' || guard->held == strlen("error"))
            release_start(guard);
    }
    return fflush(guard->out) ? 0 : (ssize_t)length;
}

struct script {
    struct call *call;
    FILE *in;
    const char *path; /* NULL for standard input */
    size_t line_number;
    struct guard guard;
};

static void answer(struct script *script, enum status status, struct error *result)
{
    FILE *out = script->guard.out;
    if (script->guard.held)
        release_start(&script->guard);
    if (script->guard.within_line)
        fputc('\n', out);
    script->guard.within_line = false;

    if (status && script->path)
        error_set(result, "%s:%zu: %s", script->path, script->line_number, result->text);
    text_to_one_line(result->text);
    fprintf(out, "%s%s%s\n", status ? "error" : "ok", *result->text ? ": " : "", result->text);
    fflush(out);
}

/* False at the end. Other threads have the session while we wait for input. */
static bool read_line(struct script *script, char line[LINE_LIMIT], struct error *problem)
{
    struct lock *lock = &script->call->session->lock;
    size_t length = 0;
    int c;
    *problem->text = '\0';
    lock_release(lock);
    while ((c = getc(script->in)) != EOF && c != '\n' && c != '\0' && length < LINE_LIMIT - 1)
        line[length++] = (char)c;
    int cause = errno;
    lock_take(lock);
    line[length] = '\0';
    script->line_number++;
    if (c == '\0')
        return fail(problem, "not plain text (UTF-16?); save it as UTF-8");
    const char *carriage = strchr(line + strspn(line, " \t\r"), '\r');
    if (carriage && carriage[strspn(carriage, " \t\r")])
        return fail(problem, "a line ends in a carriage return alone; save it with Unix line ends");
    if (c != EOF && c != '\n')
        return fail(problem, "the line is longer than the limit of %d KiB", LINE_LIMIT >> 10);
    if (ferror(script->in))
        return fail(problem, "%s", cause == EINTR ? "interrupted" : strerror(cause));
    return c != EOF || length;
}

static enum status run_script(struct script *script, char line[LINE_LIMIT])
{
    struct front_end *front = script->call->front;
    bool stop_on_error = call_flag(script->call, "stop-on-error");
    enum status worst = STATUS_OK;
    struct error result = {""};
    while (!front->progress.cancelled && read_line(script, line, &result)) {
        const char *text = line + text_bom_length(line);
        text += strspn(text, " \t\r");
        if (!*text || *text == '#')
            continue;
        enum status status = command_run_line(front, text + (*text == ':'), &result);
        answer(script, status, &result);
        worst = status > worst ? status : worst;
        if ((status && stop_on_error) || ferror(script->guard.out))
            return worst;
    }
    if (front->progress.cancelled)
        return STATUS_FAILED;
    if (!*result.text)
        return worst;
    answer(script, STATUS_USAGE, &result);
    return STATUS_USAGE;
}

static void warn_of_masters_end(struct session *session)
{
    if (master_is_active(session->master) && !session_is_simulated(session))
        session_log(session, SEVERITY_WARNING,
                    "the master SM ends with the script, so the fabric has no SA now%s",
                    workspace_unsaved_files(session->workspace)
                        ? ", and the edits to the files were not saved"
                        : "");
}

static enum status run_batch(struct call *call)
{
    struct front_end *front = call->front, outer = *front;
    const char *path = call->argc && strcmp(call->argv[0], "-") != 0 ? call->argv[0] : NULL;
    struct script script = {call, stdin, path, .guard = {call->out}};
    if (path)
        without_lock (&call->session->lock)
            script.in = fopen(path, "re");
    if (!script.in)
        return call_end(call, STATUS_USAGE, "%s: %m", path);

    char *line = xcalloc(LINE_LIMIT, 1);
    front->out = fopencookie(&script.guard, "w", (cookie_io_functions_t){.write = write_guarded});
    front->caller = CALLER_BATCH;
    front->ask = NULL;
    enum status status = run_script(&script, line);
    command_flush_edits(front);
    fclose(front->out);
    front->out = outer.out;
    free(line);
    if (path)
        fclose(script.in);
    warn_of_masters_end(call->session);
    struct pusher *pusher = call->session->pusher;
    if (!status && pusher && pusher_awaits_confirmation(pusher))
        return call_end(call, STATUS_FAILED, "the script ended without confirming its push");
    if (!status && pusher && pusher_has_lapsed(pusher))
        return call_end(call, STATUS_FAILED, "the script did not confirm its push in time");
    return status;
}

static const struct flag batch_flags[] = {
    {"stop-on-error", NULL, "end at the first command that fails"},
    {0},
};

const struct command batch_commands[] = {
    {"batch", "[FILE]", "run the prompt's commands from a file or standard input", 0, 1,
     COMMAND_SHELL_ONLY | COMMAND_WAITS | COMMAND_JSON, batch_flags, run_batch},
    {0},
};
