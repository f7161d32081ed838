/* The console's frame around the views: what its files share. */
#pragma once

#include "sm/session/worker.h"
#include "terminal.h"
#include "ui/console.h"

enum {
    SMALLEST_WIDTH = 60,
    SMALLEST_HEIGHT = 16,
    BAR_KEYS = 24
};

struct strings {
    char **at;
    size_t count, capacity;
};

void strings_free(struct strings *strings);

/* Text laid over the view: the help, the log, or a command's output. */
struct pager {
    /* NULL while closed. It starts above the area when scrolled, and ends below its last line. */
    void (*draw)(struct console *console, struct pen *pen);
    struct label title;
    struct strings lines;
    int top, left, rows, length;
};

struct prompt {
    bool open;
    struct question question;
    void *state;
    struct strings matches; /* what Tab found */
    struct error refusal;
    struct strings history;
};

/* A yes-or-no question, from a view or from a command that waits for the answer. */
struct dialog {
    char *question; /* NULL while closed */
    void (*yes)(struct console *console, void *state);
    void *state;
};

struct runner {
    struct worker worker;
    struct front_end front;
    struct strings queue; /* the first is under way while `running` */
    bool running, reload;
    const char *asking; /* what the running command wants to know */
    bool answer;
    pthread_cond_t answered;
};

struct console {
    struct session *session;
    const struct console_options *options;
    struct theme theme;
    bool no_mouse, quitting;
    enum view_id view, view_behind; /* Esc leads to the one behind */
    void *states[VIEW_COUNT];
    struct port *port;

    struct key key; /* the one being handled */
    struct held_keys {
        struct key *at;
        size_t count, capacity;
    } held; /* typed at the preview, for the real session */
    struct pager pager;
    struct prompt prompt;
    struct dialog dialog;
    struct runner runner;

    struct error message;
    enum severity message_severity;
    size_t log_seen;
    size_t said[LOG_ENTRIES]; /* beside the log: the entry's number plus one, if it is ours */

    /* What the last picture has where, for clicks. */
    struct rect body, tabs[VIEW_COUNT];
    struct bar_key {
        struct rect area;
        int code;
    } bar_keys[BAR_KEYS];
    size_t bar_key_count;

    struct census {
        uint64_t revision;
        bool taken;
        size_t switches, hosts;
    } census;
};

/* console.c */
extern const struct view *const views[VIEW_COUNT];
/* `port` is the one to select, or NULL for one worth showing. */
void console_open_views(struct console *console, struct port *port);
void console_close_views(struct console *console);
void console_draw(struct console *console);
/* Shows a message without logging it. */
void console_show_message(struct console *console, enum severity severity, const char *text);

/* preview.c: shows session->preview until the session is attached. False if the operator quit, or
 * with `error` if that failed. `*port` is the port that was selected, if it is still there. */
bool preview_run(struct console *console, struct port **port, struct error *error);
/* Handles the keys that had to wait. */
void preview_replay_keys(struct console *console);

/* keys.c */
struct motion_keys {
    const char *keys, *help;
};
extern const struct motion_keys motion_keys[MOTION_LAST + 1];
/* The code of the first of some blank-separated key names. */
int keys_first_code(const char *keys);
/* What the key does in this view, or NULL. */
const struct action *keys_action(const struct console *console, int code);
const struct action *action_named(const struct console *console, const char *name);
/* Why the action cannot be used now, or NULL. */
const char *action_refusal(const struct console *console, const struct action *action);
void action_run(struct console *console, const struct action *action);
void keys_handle(struct console *console, struct key key);

/* actions.c: the console's own keys and commands. */
extern const struct action console_actions[];
struct console_command {
    const char *name, *arguments, *summary;
    bool (*run)(struct console *console, const char *argument, struct error *error);
};
extern const struct console_command console_commands[];
/* Runs a typed line: one of the console's own commands, an action, or a command of the table. */
void console_run_typed(struct console *console, const char *line);

/* chrome.c */
void chrome_draw(struct console *console, struct rect screen);
/* bars.c */
void bars_draw_status(struct console *console, struct rect area);
void bars_draw_tabs(struct console *console, struct rect area);
void bars_draw_keys(struct console *console, struct rect area);

/* runner.c */
void runner_start(struct console *console);
void runner_stop(struct console *console);
/* Cancels what is under way and drops what is queued; false if there was nothing. */
bool runner_cancel(struct console *console);
void runner_answer(struct console *console, bool yes);
void runner_reload(struct console *console);

/* prompt.c */
void prompt_start(struct console *console);
void prompt_stop(struct console *console);
bool prompt_is_command(const struct console *console);
void prompt_key(struct console *console, struct key key);
const char *prompt_text(void);
void prompt_draw(struct rect area);

/* complete.c: the words that begin with `word` and may follow `before`. True if a file's name may
 * stand there. Inside quotes blanks need no backslash. */
bool complete_word(const struct console *console, const char *before, const char *word, bool quoted,
                   struct strings *matches);

/* pager.c */
void pager_open(struct console *console, const char *title,
                void (*draw)(struct console *console, struct pen *pen));
void pager_open_text(struct console *console, const char *title, const char *text);
void pager_close(struct pager *pager);
void pager_move(struct pager *pager, enum motion motion);
void pager_draw(struct console *console, struct rect area);

/* help.c */
void help_open(struct console *console);
