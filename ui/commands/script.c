/* For scripts around a benchmark: `sleep` and `run`. Sampling goes on during both. */
#include "tuning.h"

#include "sm/session/subshell.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MS = 20,
    GRACE_SECONDS = 2,
    LONGEST_SLEEP = 366 * 86400,
    /* The console holds a command's output in memory until it ends. */
    CONSOLE_OUTPUT_LIMIT = 1 << 20,
};

/* A script may well sleep or run something with no fabric at hand. */
static struct monitor *start_sampling(struct call *call)
{
    struct error ignored;
    struct session *session = call->session;
    if (call->front->caller != CALLER_CONSOLE && !session->monitor)
        session_attach(session, &ignored);
    session_go_live(session);
    return session->monitor;
}

/* But a fabric or a recording that was asked for must be there. */
static bool attach_if_named(struct call *call)
{
    const struct session_options *options = &call->session->options;
    bool named = call->session->sim || options->replay || options->record || options->ca;
    return !named || call_attach(call);
}

static enum status run_sleep(struct call *call)
{
    double seconds;
    if (!text_to_double(call->argv[0], 0, LONGEST_SLEEP, "SECONDS", &seconds, &call->result) ||
        !attach_if_named(call))
        return STATUS_USAGE;
    start_sampling(call);
    return call_sleep(call, seconds) ? STATUS_OK : call_end(call, STATUS_FAILED, "interrupted");
}

struct child {
    pid_t pid;
    int output; /* -1 once it has been closed at the other end */
    FILE *out;
    struct benchmark *benchmark;
    size_t relayed;
    double kill_at; /* 0 until it has been asked to end */
};

static bool start_child(struct child *child, const char *command, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return fail(error, "cannot run the command: %m");
    int cause = subshell_start(command, ends[1], ends[1], &child->pid);
    close(ends[1]);
    child->output = ends[0];
    if (cause)
        close(ends[0]);
    return !cause || fail(error, "cannot run /bin/sh: %s", strerror(cause));
}

/* Passes on what the child writes within that time. */
static void relay_output(struct call *call, struct child *child, int wait_ms)
{
    char bytes[1 << 16];
    lock_release(&call->session->lock);
    bool ready = poll(&(struct pollfd){child->output, POLLIN}, 1, wait_ms) > 0;
    ssize_t length = ready ? read(child->output, bytes, sizeof bytes) : -1;
    lock_take(&call->session->lock);
    if (length == 0) {
        close(child->output);
        child->output = -1;
    }
    if (length <= 0)
        return;
    benchmark_read(child->benchmark, bytes, length);
    if (!child->out)
        return;
    if (call->front->caller != CALLER_CONSOLE || child->relayed < CONSOLE_OUTPUT_LIMIT)
        child->relayed += fwrite(bytes, 1, length, child->out);
    fflush(child->out);
}

static void end_if_cancelled(const struct call *call, struct child *child)
{
    if (call->front->progress.cancelled && !child->kill_at) {
        child->kill_at = monotonic_seconds() + GRACE_SECONDS;
        kill(-child->pid, SIGTERM);
    } else if (child->kill_at && monotonic_seconds() > child->kill_at) {
        kill(-child->pid, SIGKILL);
    }
}

/* What it leaves running in the background is not waited for. */
static int await_child(struct call *call, struct child *child)
{
    int status = 0;
    /* The end of its output mostly comes just before its own. */
    for (int rest_ms = 1; !waitpid(child->pid, &status, WNOHANG);) {
        end_if_cancelled(call, child);
        relay_output(call, child, child->output < 0 && rest_ms < POLL_MS ? rest_ms++ : POLL_MS);
    }
    relay_output(call, child, 0);
    if (child->output >= 0)
        close(child->output);
    return status;
}

bool call_run_benchmark(struct call *call, const char *command, FILE *out,
                        struct benchmark *benchmark)
{
    struct child child = {.out = out, .benchmark = benchmark};
    double began = monotonic_seconds();
    if (!start_child(&child, command, &call->result))
        return false;
    int status = await_child(call, &child);
    struct label took = text_duration(monotonic_seconds() - began);
    benchmark_read(benchmark, "\n", 1);
    if (child.kill_at)
        return fail(&call->result, "interrupted after %s", took.text);
    if (WIFSIGNALED(status))
        return fail(&call->result, "the command was ended by a signal: %s",
                    strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status))
        return fail(&call->result, "the command exited with status %d", WEXITSTATUS(status));
    error_set(&call->result, "ran for %s", took.text);
    return true;
}

static enum status run_command(struct call *call)
{
    struct benchmark benchmark = {0};
    if (call->session->options.read_only && call->front->caller == CALLER_CONSOLE)
        return call_end(call, STATUS_USAGE, "run is refused in a read-only console");
    if (!attach_if_named(call))
        return STATUS_USAGE;
    struct monitor *monitor = start_sampling(call);
    if (monitor)
        monitor_begin_run(monitor, call->argv[0]);
    bool ran = call_run_benchmark(call, call->argv[0], call->out, &benchmark);
    if (monitor)
        monitor_end_run(monitor, &benchmark);
    return ran ? STATUS_OK : STATUS_FAILED;
}

const struct command script_commands[] = {
    {"sleep", "SECONDS", "wait, while sampling goes on", 1, 1, COMMAND_PROMPT_ONLY | COMMAND_WAITS,
     NULL, run_sleep},
    {"run", "COMMAND", "run a shell command, and measure pinned and pushed ports meanwhile", 1, 1,
     COMMAND_PROMPT_ONLY | COMMAND_WAITS | COMMAND_RAW_TAIL, NULL, run_command},
    {0},
};
