#include "guard.h"

#include "qos/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

static const int noted_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGTSTP, SIGCONT};
static const int fatal_signals[] = {SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGQUIT,
                                    SIGTRAP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS};

static struct guarded fds;
static struct termios modes;
static char farewell[256];
static struct sigaction previous[NSIG];
static atomic_bool noted[NSIG], guarding;
static FILE *captured;

/* Safe in a signal handler. What was captured last is likely to say why the program ends. */
static void give_back(void)
{
    if (!atomic_exchange(&guarding, false))
        return;
    file_write_fd(fds.output, farewell, strlen(farewell));
    tcsetattr(fds.output, TCSANOW, &modes);
    dup2(fds.input, STDIN_FILENO);
    dup2(fds.output, STDOUT_FILENO);
    dup2(fds.errors, STDERR_FILENO);
    char bytes[1024];
    for (ssize_t length; (length = read(fds.captured, bytes, sizeof bytes)) > 0;)
        file_write_fd(STDERR_FILENO, bytes, length);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    give_back();
    sigaction(number, &previous[number], NULL);
    /* A fault comes again by itself, with its address, as soon as this returns. */
    bool faults_again = info->si_code > 0 && (number == SIGSEGV || number == SIGBUS);
    if (!faults_again)
        raise(number);
}

void guard_wake(void)
{
    eventfd_write(fds.wake, 1);
}

static void on_noted_signal(int number)
{
    int saved = errno;
    noted[number] = true;
    guard_wake();
    errno = saved;
}

bool guard_take_signal(int number)
{
    return atomic_exchange(&noted[number], false);
}

static void catch_signals(void)
{
    struct sigaction note = {.sa_handler = on_noted_signal, .sa_flags = SA_RESTART};
    struct sigaction fatal = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(noted_signals); i++)
        sigaction(noted_signals[i], &note, &previous[noted_signals[i]]);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &previous[fatal_signals[i]]);
        if (previous[fatal_signals[i]].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &fatal, NULL);
    }
}

static int private_copy(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool guard_begin(struct guarded *guarded, struct error *error)
{
    /* The pipe never blocks: a writer may hold the lock that its reader is waiting for. */
    int ends[2];
    if (tcgetattr(STDOUT_FILENO, &modes) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return fail(error, "cannot take over the terminal: %s", strerror(errno));
    fflush(NULL);
    *guarded = fds = (struct guarded){private_copy(STDIN_FILENO), private_copy(STDOUT_FILENO),
                                      private_copy(STDERR_FILENO),
                                      eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), ends[0]};
    captured = fdopen(fds.captured, "r");
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(nothing);
    close(ends[1]);
    guarding = true;
    atexit(give_back);
    catch_signals();
    return true;
}

void guard_end(void)
{
    fflush(stdout);
    clearerr(stdout);
    clearerr(stderr);
    guard_set_farewell("");
    give_back();
    /* The signal of a hang-up may come after the terminal is seen to be gone, and must not end the
     * program while it takes an unconfirmed push back. */
    previous[SIGHUP] = (struct sigaction){.sa_handler = SIG_IGN};
    for (size_t i = 0; i < COUNT_OF(noted_signals); i++)
        sigaction(noted_signals[i], &previous[noted_signals[i]], NULL);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &previous[fatal_signals[i]], NULL);
    fclose(captured);
    close(fds.input);
    close(fds.output);
    close(fds.errors);
    close(fds.wake);
}

void guard_set_farewell(const char *sequence)
{
    snprintf(farewell, sizeof farewell, "%s", sequence);
}

bool guard_take_line(char *line, size_t size)
{
    fflush(stdout);
    clearerr(captured);
    if (!fgets(line, (int)size, captured))
        return false;
    line[strcspn(line, "\n")] = 0;
    return true;
}
