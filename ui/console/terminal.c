#define NCURSES_WIDECHAR 1

#include "terminal.h"

#include "guard.h"
#include "qos/base/file.h"
#include "sm/session/lock.h"

#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PASTE_MARKS_ON "\033[?2004h"
#define PASTE_MARKS_OFF "\033[?2004l"
#define MOUSE_OFF "\033[?1006;1000l"

enum {
    PASTE_BEGINS = KEY_MAX + 1000,
    PASTE_ENDS,
    ESCAPE_DELAY_MS = 25,
    LONGEST_PASTE_PAUSE = 5
};

static struct {
    struct guarded fds;
    FILE *input, *output;
    SCREEN *screen;
    enum palette palette;
    bool has_mouse, pasting;
    double last_key_time;
    struct cell *shown; /* what curses was last given; NULL to give it everything */
} terminal;

static const char *capability(const char *name)
{
    const char *sequence = tigetstr(name);
    return sequence ? sequence : "";
}

/* Pastes are marked so that they are never taken for keys, one of which pushes. */
static void mark_pastes(bool on)
{
    const char *sequence = on ? PASTE_MARKS_ON : PASTE_MARKS_OFF;
    if (terminal.has_mouse)
        file_write_fd(terminal.fds.output, sequence, strlen(sequence));
}

static enum palette choose_palette(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR)
        return PALETTE_NONE;
    use_default_colors();
    /* With more than 256, numbers stand for red, green and blue and not for the palette. */
    return COLORS == 256 ? PALETTE_256 : PALETTE_8;
}

static void set_up_curses(void)
{
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    define_key("\033[200~", PASTE_BEGINS);
    define_key("\033[201~", PASTE_ENDS);
    mouseinterval(0);
    terminal.has_mouse = *capability("kmous");
    terminal.palette = choose_palette();
    guard_set_farewell(label_printf("%s%s%s%s%s\r\n",
                                    terminal.has_mouse ? MOUSE_OFF PASTE_MARKS_OFF : "",
                                    capability("sgr0"), capability("cnorm"), capability("rmkx"),
                                    capability("rmcup"))
                           .text);
    terminal_use_mouse(true);
    mark_pastes(true);
}

bool terminal_open(bool ascii, struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(error, "the console needs a terminal; in a script use ibqos show, counters or "
                           "batch, and with ssh add -t");
    canvas_set_ascii(ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0);
    if (!guard_begin(&terminal.fds, error))
        return false;
    terminal.input = fdopen(fcntl(terminal.fds.input, F_DUPFD_CLOEXEC, 0), "r");
    terminal.output = fdopen(fcntl(terminal.fds.output, F_DUPFD_CLOEXEC, 0), "w");
    use_tioctl(true);
    terminal.screen = newterm(NULL, terminal.output, terminal.input);
    if (!terminal.screen || !*capability("cup")) {
        const char *name = getenv("TERM");
        terminal_close();
        return fail(error, "cannot draw on a terminal of type \"%s\"; try TERM=xterm-256color",
                    name ? name : "");
    }
    set_up_curses();
    return true;
}

void terminal_close(void)
{
    if (terminal.screen) {
        mark_pastes(false);
        endwin();
        delscreen(terminal.screen);
    }
    fclose(terminal.input);
    fclose(terminal.output);
    free(terminal.shown);
    memset(&terminal, 0, sizeof terminal);
    guard_end();
}

void terminal_use_mouse(bool on)
{
    mousemask(on ? BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0, NULL);
}

struct rect terminal_size(void)
{
    return (struct rect){0, 0, COLS, LINES};
}

void terminal_forget(void)
{
    free(terminal.shown);
    terminal.shown = NULL;
    clearok(curscr, true);
}

static void show_cell(const struct cell *cell, int x, int y, const struct theme *theme)
{
    struct style style = theme_style(theme, terminal.palette, cell->role, cell->ground);
    attr_t attributes = (style.attributes & STYLE_BOLD ? A_BOLD : 0) |
                        (style.attributes & STYLE_DIM ? A_DIM : 0) |
                        (style.attributes & STYLE_UNDERLINE ? A_UNDERLINE : 0) |
                        (style.attributes & STYLE_REVERSE ? A_REVERSE : 0);
    int pair = terminal.palette ? alloc_pair(style.foreground, style.background) : 0;
    wchar_t text[CELL_CHARACTERS + 1] = {0};
    wmemcpy(text, cell->text, CELL_CHARACTERS);
    cchar_t character;
    setcchar(&character, text, attributes, (short)(pair < 0 ? 0 : pair), NULL);
    mvadd_wch(y, x, &character);
}

void terminal_show(const struct canvas *canvas, const struct theme *theme)
{
    size_t row_bytes = canvas->width * sizeof *canvas->cells;
    if (!terminal.shown)
        terminal.shown = xcalloc(canvas->height + 1, row_bytes);
    for (int y = 0; y < canvas->height; y++) {
        const struct cell *row = canvas->cells + y * canvas->width;
        if (!memcmp(terminal.shown + y * canvas->width, row, row_bytes))
            continue;
        memcpy(terminal.shown + y * canvas->width, row, row_bytes);
        for (int x = 0; x < canvas->width; x++) {
            if (row[x].text[0])
                show_cell(&row[x], x, y, theme);
        }
    }
    curs_set(canvas->has_cursor);
    move(canvas->cursor_y, canvas->cursor_x);
    refresh();
}

static void follow_size(void)
{
    struct winsize size;
    if (!ioctl(terminal.fds.output, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    terminal_forget();
}

static void step_aside(void)
{
    mark_pastes(false);
    endwin();
}

static void come_back(void)
{
    refresh();
    mark_pastes(true);
    follow_size();
}

void terminal_suspend(void)
{
    struct sigaction ours;
    step_aside();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    come_back();
}

static bool has_hung_up(void)
{
    struct pollfd input = {terminal.fds.input};
    return poll(&input, 1, 0) > 0;
}

unsigned terminal_wait(double seconds)
{
    struct pollfd sources[] = {
        {terminal.fds.input, POLLIN}, {terminal.fds.wake, POLLIN}, {terminal.fds.captured, POLLIN}};
    poll(sources, COUNT_OF(sources), (int)(seconds * 1000));
    eventfd_read(terminal.fds.wake, &(eventfd_t){0});
    if (has_hung_up() || guard_take_signal(SIGTERM) || guard_take_signal(SIGINT))
        return TERMINAL_QUIT;
    if (guard_take_signal(SIGTSTP))
        terminal_suspend();
    if (guard_take_signal(SIGCONT)) {
        reset_prog_mode();
        follow_size();
    }
    if (guard_take_signal(SIGWINCH))
        follow_size();
    return guard_take_signal(SIGHUP) ? TERMINAL_RELOAD : 0;
}

void terminal_wake(void)
{
    guard_wake();
}

/* Waits like a shell's child would: if Ctrl-Z stops the program, it stops us too. */
static int wait_for_child(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
        raise(SIGSTOP);
        kill(child, SIGCONT);
    }
    return status;
}

bool terminal_run(char *const argv[], struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, terminal.fds.input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, terminal.fds.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, terminal.fds.output, STDERR_FILENO);
    step_aside();
    pid_t child;
    int cause = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    int status = cause ? 0 : wait_for_child(child);
    posix_spawn_file_actions_destroy(&actions);
    /* Those were meant for the other program. */
    guard_take_signal(SIGINT);
    guard_take_signal(SIGTSTP);
    come_back();
    if (cause)
        return fail(error, "%s", strerror(cause));
    if (WIFSIGNALED(status))
        return fail(error, "%s", strsignal(WTERMSIG(status)));
    return !status || fail(error, "exit status %d", WEXITSTATUS(status));
}

/* These give 0 for what the console has no use for. */
static int translate_mouse(struct key *key)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return 0;
    key->x = event.x;
    key->y = event.y;
    return event.bstate & BUTTON1_PRESSED   ? PRESS_CLICK
           : event.bstate & BUTTON4_PRESSED ? PRESS_WHEEL_UP
           : event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN
                                            : 0;
}

/* Esc alone, Esc with a key, or a sequence that curses does not know and that must not be typed. */
static int translate_escape(struct key *key)
{
    int next = getch();
    if (next == '[' || next == 'O') {
        do
            next = getch();
        while (next >= ' ' && next < '@');
        return next == 'H' ? PRESS_HOME : next == 'F' ? PRESS_END : 0;
    }
    if (next >= ' ' && next <= PRESS_BACKSPACE) {
        key->alt = true;
        return next;
    }
    if (next != ERR)
        ungetch(next);
    return PRESS_ESCAPE;
}

static int translate(int code, struct key *key)
{
    static const int codes[][2] = {
        {KEY_UP, PRESS_UP},       {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT}, {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},   {KEY_END, PRESS_END},       {KEY_DC, PRESS_DELETE},
        {KEY_IC, PRESS_INSERT},   {KEY_BTAB, PRESS_BACK_TAB}, {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\b', PRESS_BACKSPACE},  {KEY_ENTER, PRESS_ENTER},   {'\n', PRESS_ENTER},
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (codes[i][0] == code)
            return codes[i][1];
    }
    if (code == PASTE_BEGINS || code == PASTE_ENDS)
        terminal.pasting = code == PASTE_BEGINS;
    if (code >= KEY_F(1) && code <= KEY_F(12))
        return PRESS_F1 + code - KEY_F(1);
    if (code == KEY_MOUSE)
        return translate_mouse(key);
    if (code == PRESS_ESCAPE)
        return translate_escape(key);
    return code < KEY_MIN ? code : 0;
}

bool terminal_read_key(struct key *key)
{
    for (int code; (code = getch()) != ERR;) {
        /* A paste whose end was lost must not swallow the keyboard. */
        terminal.pasting &= monotonic_seconds() - terminal.last_key_time < LONGEST_PASTE_PAUSE;
        terminal.last_key_time = monotonic_seconds();
        *key = (struct key){.pasted = terminal.pasting};
        key->code = translate(code, key);
        if (key->code)
            return true;
    }
    return false;
}
