/* usage: screen_timer STEP... -- COMMAND...
 * Runs a console on a terminal of its own, and takes the steps in turn:
 *   await TEXT          prints the seconds from the start until TEXT has been drawn
 *   until TEXT          has the next `keys` go on until TEXT has been drawn
 *   type TEXT           types it
 *   rest SECONDS        lets it run
 *   cpu SECONDS         the same, and prints the percentage of a core that it used
 *   keys SECONDS:KEYS   presses the keys in turn, each of which must change the screen, and prints
 *                       the 99th percentile from a key to the end of its redraw, in milliseconds */
#include "qos/base/alloc.h"
#include "sm/session/lock.h"

#include <err.h>
#include <math.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 600000,
    END_OF_REDRAW_MS = 2,
};

#define KEY_PAUSE_SECONDS 0.01

struct console {
    pid_t pid;
    int terminal;
    double started;
    char drawn[1 << 16]; /* the latest output */
    size_t length;
    const char *awaited; /* NULL once it has been drawn */
};

/* False if nothing came in that time. */
static bool read_output(struct console *console, int timeout_ms)
{
    enum {
        KEPT = 256
    };
    if (poll(&(struct pollfd){console->terminal, POLLIN}, 1, timeout_ms) <= 0)
        return false;
    if (console->length > KEPT) {
        memmove(console->drawn, console->drawn + console->length - KEPT, KEPT);
        console->length = KEPT;
    }
    ssize_t got = read(console->terminal, console->drawn + console->length,
                       sizeof console->drawn - console->length);
    if (got <= 0)
        errx(1, "the console ended: %.*s", (int)console->length, console->drawn);
    console->length += got;
    const char *text = console->awaited;
    if (text && memmem(console->drawn, console->length, text, strlen(text)))
        console->awaited = NULL;
    else if (text && monotonic_seconds() - console->started > PATIENCE_MS / 1e3)
        errx(1, "\"%s\" was never drawn", text);
    return true;
}

static void rest(struct console *console, double seconds)
{
    double end = monotonic_seconds() + seconds;
    while (monotonic_seconds() < end)
        read_output(console, (int)ceil(fmax(0, end - monotonic_seconds()) * 1e3));
}

static void await(struct console *console, const char *text)
{
    console->awaited = text;
    while (console->awaited)
        if (!read_output(console, PATIENCE_MS))
            errx(1, "\"%s\" was never drawn", text);
    printf("%.4f\n", monotonic_seconds() - console->started);
}

static void type(const struct console *console, const char *text, size_t length)
{
    if (write(console->terminal, text, length) != (ssize_t)length)
        err(1, "cannot type");
}

static double cpu_seconds(const struct console *console)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(console->pid, &clock) || clock_gettime(clock, &used))
        errx(1, "cannot read the console's processor time");
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void measure_cpu(struct console *console, double seconds)
{
    double before = cpu_seconds(console);
    rest(console, seconds);
    printf("%.2f\n", 100 * (cpu_seconds(console) - before) / seconds);
}

static double time_key(struct console *console, char key)
{
    double pressed = monotonic_seconds(), drawn;
    type(console, &key, 1);
    if (!read_output(console, PATIENCE_MS))
        errx(1, "the key %c changed nothing", key);
    do
        drawn = monotonic_seconds();
    while (read_output(console, END_OF_REDRAW_MS));
    return drawn - pressed;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void measure_keys(struct console *console, const char *argument)
{
    char *keys;
    double end = monotonic_seconds() + strtod(argument, &keys);
    if (keys[0] != ':' || !keys[1])
        errx(2, "keys takes SECONDS:KEYS");
    VEC(double) delays = {0};
    do {
        for (const char *key = keys + 1; *key; key++) {
            rest(console, KEY_PAUSE_SECONDS);
            double delay = time_key(console, *key);
            *vec_add(&delays) = delay;
        }
    } while (console->awaited || monotonic_seconds() < end);
    qsort(delays.at, delays.count, sizeof *delays.at, ascending);
    printf("%.2f\n", 1e3 * delays.at[(size_t)ceil(0.99 * (double)delays.count) - 1]);
    vec_free(&delays);
}

static void take_step(struct console *console, const char *step, const char *argument)
{
    if (!strcmp(step, "await"))
        await(console, argument);
    else if (!strcmp(step, "until"))
        console->awaited = argument;
    else if (!strcmp(step, "type"))
        type(console, argument, strlen(argument));
    else if (!strcmp(step, "rest"))
        rest(console, strtod(argument, NULL));
    else if (!strcmp(step, "cpu"))
        measure_cpu(console, strtod(argument, NULL));
    else if (!strcmp(step, "keys"))
        measure_keys(console, argument);
    else
        errx(2, "there is no step called %s", step);
}

/* Goes on reading, since a console that cannot write cannot end. */
static void stop(struct console *console)
{
    kill(console->pid, SIGTERM);
    while (read(console->terminal, console->drawn, sizeof console->drawn) > 0)
        continue;
    waitpid(console->pid, NULL, 0);
}

int main(int argc, char **argv)
{
    static struct console console;
    int steps_end = 1;
    while (steps_end < argc && strcmp(argv[steps_end], "--") != 0)
        steps_end += 2;
    if (steps_end + 1 >= argc)
        errx(2, "usage: screen_timer STEP... -- COMMAND...");
    console.started = monotonic_seconds();
    console.pid = forkpty(&console.terminal, NULL, NULL, &(struct winsize){48, 160});
    if (console.pid < 0)
        err(1, "forkpty");
    if (!console.pid) {
        setenv("TERM", "xterm-256color", true);
        execvp(argv[steps_end + 1], &argv[steps_end + 1]);
        err(1, "%s", argv[steps_end + 1]);
    }
    for (int i = 1; i < steps_end; i += 2)
        take_step(&console, argv[i], argv[i + 1]);
    stop(&console);
    return 0;
}
