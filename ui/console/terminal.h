/* The terminal: all that touches curses. None of it needs the session's lock. */
#pragma once

#include "canvas.h"
#include "theme.h"

#define CONTROL(letter) ((letter) - '@')

/* Below these, a key's code is its byte. */
enum key_code {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\r',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x100,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_DELETE,
    PRESS_INSERT,
    PRESS_BACK_TAB,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_CLICK,
    PRESS_F1, /* and the rest, to F12 */
};

struct key {
    int code;
    bool alt; /* or Esc came just before: a terminal sends both alike */
    bool pasted;
    int x, y; /* of a click */
};

/* What the operator's terminal and signals ask for. */
enum terminal_events {
    TERMINAL_QUIT = 1 << 0,   /* SIGINT, SIGTERM, or it has hung up */
    TERMINAL_RELOAD = 1 << 1, /* SIGHUP, with the terminal still there */
};

bool terminal_open(bool ascii, struct error *error);
void terminal_close(void);

struct rect terminal_size(void);
void terminal_show(const struct canvas *canvas, const struct theme *theme);
/* The next terminal_show() sends everything again. */
void terminal_forget(void);
void terminal_use_mouse(bool on);

/* Waits for a key, a signal, a library's output or terminal_wake(); returns terminal_events. */
unsigned terminal_wait(double seconds);
/* From any thread. */
void terminal_wake(void);
/* False if no key is waiting. */
bool terminal_read_key(struct key *key);

void terminal_suspend(void);
/* Runs a program on the terminal, and waits for it. */
bool terminal_run(char *const argv[], struct error *error);
