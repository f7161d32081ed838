#include "shell.h"

#include "sm/session/worker.h"

#include <signal.h>
#include <unistd.h>

enum {
    BAR_COLUMNS = 30
};

static const double TICK_SECONDS = 0.1;

struct shell {
    struct front_end front;
    struct worker ticker;
    bool on_terminal, bar_shown;
};

static atomic_bool signalled;

/* The first signal asks the command to stop safely. A second one ends the program, unless it is a
 * hang-up, which comes twice by itself: from the terminal and from the shell. */
static void note_signal(int number)
{
    signalled = true;
    if (number != SIGHUP)
        signal(number, SIG_DFL);
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        /* nohup has its reasons. */
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
}

static void erase_bar(struct shell *shell)
{
    if (shell->bar_shown)
        fputs("\r\033[K", stderr);
    shell->bar_shown = false;
}

static void draw_bar(struct shell *shell)
{
    const struct progress *progress = &shell->front.progress;
    if (!progress->phase || !progress->total) {
        erase_bar(shell);
        return;
    }
    char bar[BAR_COLUMNS + 1] = "";
    size_t done = progress->done < progress->total ? progress->done : progress->total;
    memset(bar, '#', BAR_COLUMNS * done / progress->total);
    fprintf(stderr, "\r%s [%-*s] %zu/%zu\033[K\r", progress->phase, BAR_COLUMNS, bar, done,
            progress->total);
    shell->bar_shown = true;
}

static void tick(void *context)
{
    struct shell *shell = context;
    while (worker_rest(&shell->ticker, TICK_SECONDS)) {
        if (signalled) {
            shell->front.progress.cancelled = true;
            session_interrupt_attach(shell->front.session);
        }
        if (shell->on_terminal)
            draw_bar(shell);
    }
}

static ssize_t write_below_bar(void *cookie, const char *bytes, size_t length)
{
    erase_bar(cookie);
    size_t written = fwrite(bytes, 1, length, stdout);
    return fflush(stdout) ? 0 : (ssize_t)written;
}

static bool ask_on_terminal(struct front_end *front, const char *question)
{
    struct shell *shell = front->context;
    const char *phase = front->progress.phase;
    char answer[64];
    fflush(front->out);
    front->progress.phase = NULL;
    erase_bar(shell);
    fprintf(stderr, "%s [y/N] ", question);
    lock_release(&front->session->lock);
    bool yes = fgets(answer, sizeof answer, stdin) && (*answer == 'y' || *answer == 'Y');
    lock_take(&front->session->lock);
    front->progress.phase = phase;
    return yes;
}

enum status shell_run(struct session *session, const struct invocation *invocation,
                      struct error *result)
{
    struct shell shell = {.front = {.session = session,
                                    .caller = CALLER_SHELL,
                                    .out = stdout,
                                    .json = invocation->json,
                                    .screen = &invocation->screen,
                                    .context = &shell},
                          .on_terminal = isatty(STDERR_FILENO)};
    if (shell.on_terminal) {
        shell.front.out =
            fopencookie(&shell, "w", (cookie_io_functions_t){.write = write_below_bar});
        setlinebuf(shell.front.out);
        shell.front.ask = isatty(STDIN_FILENO) ? ask_on_terminal : NULL;
    }
    catch_signals();
    worker_start(&shell.ticker, &session->lock, tick, &shell);
    enum status status =
        command_run(&shell.front, (int)invocation->words.count, invocation->words.at, result);
    worker_stop(&shell.ticker);
    erase_bar(&shell);
    if (shell.on_terminal)
        fclose(shell.front.out);
    return status;
}
