/* What a view gives the console, and what the console does for a view.
 * All of it runs on the UI thread with the session's lock held, and none of it may wait. */
#pragma once

#include "ui/command.h"
#include "ui/draw.h"

/* A view's number is its key. */
enum view_id {
    VIEW_OVERVIEW,
    VIEW_FABRIC,
    VIEW_PORT,
    VIEW_TRAFFIC,
    VIEW_POLICY,
    VIEW_CHECKS,
    VIEW_CHANGES,
    VIEW_LEARN,
    VIEW_COUNT,
};

/* Arrows, vi keys, paging keys and the wheel arrive as these. */
enum motion {
    MOTION_UP,
    MOTION_DOWN,
    MOTION_LEFT,
    MOTION_RIGHT,
    MOTION_PAGE_UP,
    MOTION_PAGE_DOWN,
    MOTION_FIRST,
    MOTION_LAST,
};

struct console;

enum action_traits {
    ACTION_WRITES = 1 << 0, /* refused and dimmed when read-only */
};

/* A named thing that keys do; it can be typed at the prompt too. The help and the key bar are made
 * from these. A view's keys come before the console's: 0-7 Tab p u w : ? q L F1 F10 and motions. */
struct action {
    const char *name; /* "weight-up"; NULL ends a list */
    const char *keys; /* blank-separated: "+ =", "Enter", "Space", "Delete", "Backspace", "F5" */
    const char *bar;  /* its word in the key bar, or NULL; neighbours with one word merge: +/- */
    const char *help;
    unsigned traits;
    void (*run)(struct console *console, void *state);
};

/* `state` is `state_size` zeroed bytes that the console keeps. Only `draw` must be given. */
struct view {
    const char *name;
    const char *about; /* a paragraph for the help */
    size_t state_size;
    const struct action *actions;
    void (*draw)(struct console *console, void *state, struct rect area);
    void (*move)(struct console *console, void *state, enum motion motion);
    /* In screen coordinates, like the `area` last drawn. */
    void (*click)(struct console *console, void *state, int x, int y);
    /* Esc. False if there was nothing to back out of. */
    bool (*back)(struct console *console, void *state);
    /* False keeps an action out of the key bar, while it has nothing to act on. */
    bool (*offers)(const struct console *console, const void *state, const struct action *action);
    /* Seconds until it wants drawing again, if that is sooner than the usual tick; else 0. */
    double (*animate)(struct console *console, void *state);
    void (*release)(void *state);
};

extern const struct view overview_view, fabric_view, port_view, traffic_view, policy_view,
    checks_view, changes_view, learn_view;

struct session *console_session(const struct console *console);
void console_show_view(struct console *console, enum view_id view);
/* The same, for a look at something of this view's: Esc comes back here. */
void console_visit_view(struct console *console, enum view_id view);
/* Why nothing may be written now, or NULL. */
const char *console_write_refusal(const struct console *console);
void *console_view_state(struct console *console, enum view_id view);
/* The port that all views share as "this port"; never NULL. Selecting NULL changes nothing. */
struct port *console_port(const struct console *console);
void console_select_port(struct console *console, struct port *port);

/* On the message line, and in the log. */
void console_say(struct console *console, enum severity severity, const char *format, ...)
    PRINTF_LIKE(3);
/* As if typed at the prompt: commands run in order, those that wait on another thread, and output
 * of more than a line opens in a pager. */
void console_run(struct console *console, const char *format, ...) PRINTF_LIKE(2);
/* Opens the prompt on this line, for the operator to change, run or cancel. */
void console_offer_command(struct console *console, const char *line);
void console_open_log(struct console *console);
/* Whether that entry of the session's log came from console_say(), and so is no news of the fabric.
 */
bool console_has_said(const struct console *console, size_t entry);

/* Moves a replay by steps of ten seconds. */
void console_seek(struct console *console, int steps);
/* An action that pauses a replay, or plays on. */
void console_pause_replay(struct console *console, void *state);

/* Asks for a line of text with readline's editing; `state` is the current view's. */
struct question {
    const char *prompt;
    const char *initial;
    /* After each key, for a live preview; with the initial text again on Esc. May be NULL. */
    void (*changed)(struct console *console, void *state, const char *text);
    /* On Enter. False shows the error and keeps the line open. */
    bool (*accept)(struct console *console, void *state, const char *text, struct error *error);
    const char *syntax; /* a constant, for the key bar; may be NULL */
};

void console_input(struct console *console, const struct question *question);
/* Calls `yes` if the operator answers y. */
void console_confirm(struct console *console, const char *question,
                     void (*yes)(struct console *console, void *state));
/* Lends the terminal to $EDITOR on a file, and takes it back. Call it without the lock. */
bool console_edit_file(struct console *console, const char *path, int line, struct error *error);

/* A selection in a scrolling list; all zeros to begin. */
struct list {
    int selected, top, count;
    struct rect area;
};

/* Before drawing rows `top` on: keeps the selection within `count` rows and in sight. */
void list_layout(struct list *list, int count, struct rect area);
void list_move(struct list *list, enum motion motion);
/* Whether a click there is on the row that is selected already, which opens it. */
bool list_is_selected_at(const struct list *list, int x, int y);
/* False if the click was not on a row. */
bool list_click(struct list *list, int x, int y);
