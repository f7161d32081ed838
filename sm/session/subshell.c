#include "sm/session/subshell.h"

#include "qos/base/file.h"
#include "qos/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 10000
};

int subshell_start(const char *command, int output, int errors, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

    char *const argv[] = {"sh", "-c", (char *)command, NULL};
    int failure = posix_spawn(pid, "/bin/sh", &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* Its outputs go to files in memory: a daemon that it starts would hold a pipe open. */
struct child {
    pid_t pid;
    int output, errors;
};

static bool is_oversized(int fd)
{
    struct stat status;
    return !fstat(fd, &status) && (size_t)status.st_size > FILE_SIZE_LIMIT;
}

static bool may_go_on(const struct subshell_run *run, const struct child *child, double deadline,
                      struct error *error)
{
    if (run->stop && *run->stop)
        return fail(error, "%s was interrupted", run->name);
    if (is_oversized(child->output) || is_oversized(child->errors))
        return fail(error, "%s printed more than %zu MiB", run->name, FILE_SIZE_LIMIT >> 20);
    return monotonic_seconds() < deadline ||
           fail(error, "%s did not end within %g s", run->name, run->seconds);
}

static bool await_child(struct subshell_run *run, const struct child *child, struct lock *lock,
                        struct error *error)
{
    int status = 0;
    pid_t ended;
    double deadline = monotonic_seconds() + run->seconds;
    while (!(ended = waitpid(child->pid, &status, WNOHANG)) &&
           may_go_on(run, child, deadline, error))
        without_lock (lock)
            usleep(POLL_MICROSECONDS);
    if (!ended) {
        kill(-child->pid, SIGKILL);
        waitpid(child->pid, &status, 0);
        return false;
    }
    if (ended < 0)
        return fail(error, "cannot wait for %s: %m", run->name);
    struct label said = {""};
    run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (pread(child->errors, said.text, sizeof said.text - 1, 0) > 0)
        said.text[strcspn(said.text, "\r\n")] = '\0';
    return !status || fail(error, "%s ended with status %d%s%s", run->name, run->status,
                           *said.text ? ": " : "", text_sanitized(said.text).text);
}

static bool take_output(struct subshell_run *run, int fd, struct lock *lock, struct error *error)
{
    lseek(fd, 0, SEEK_SET);
    without_lock (lock)
        run->output = file_read_fd(fd, run->name, FILE_SIZE_LIMIT, &run->length, error);
    return run->output;
}

bool subshell_run(struct subshell_run *run, struct lock *lock, struct error *error)
{
    struct child child = {.errors = memfd_create("errors", MFD_CLOEXEC)};
    child.output = run->keeps_output ? memfd_create("output", MFD_CLOEXEC) : child.errors;
    int cause = child.output < 0 || child.errors < 0
                    ? errno
                    : subshell_start(run->command, child.output, child.errors, &child.pid);
    bool ran = cause ? fail(error, "cannot run %s: %s", run->name, strerror(cause))
                     : await_child(run, &child, lock, error) &&
                           (!run->keeps_output || take_output(run, child.output, lock, error));
    if (run->keeps_output)
        close(child.output);
    close(child.errors);
    return ran;
}
