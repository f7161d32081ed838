/* The Learn view's state, shared by its files and by the `learn` command. */
#pragma once

#include "ui/learn/field.h"
#include "ui/learn/lesson.h"
#include "ui/learn/sandbox.h"
#include "ui/view.h"

/* A lesson is read a card at a time. */
enum card {
    CARD_QUESTION,
    CARD_PREDICTION,
    CARD_ANSWER,
    CARD_TASK,
    CARD_SUMMARY,
};

/* The menu's rows after the lessons. */
enum {
    MENU_SANDBOX,
    MENU_PORT,
    MENU_EXTRAS,
};

/* Something on screen that a click picks. */
struct learn_spot {
    struct rect area;
    int row, column; /* of a field; a row of -1 makes `column` a choice */
};

struct learn {
    struct course course;
    bool loaded;
    struct list menu;
    bool open; /* a lesson or a sandbox is on screen, and not the menu */

    struct lesson *lesson; /* NULL in a sandbox */
    enum card card, furthest;
    int choice;
    bool hint_shown;
    int scroll, page_rows; /* of a card that does not fit */
    bool more_below;

    struct label title;
    struct scene start;
    struct sandbox sandbox;
    int row, column;
    bool playing;
    unsigned speed;
    double played_until; /* by monotonic_seconds() */

    VEC(struct learn_spot) spots;
};

/* learn_course.c: moving through the course. */
/* Loads the course the first time, and says what is wrong with it. */
void learn_prepare(struct console *console, struct learn *learn);
/* By number, name or path, and in the Learn view; NULL is the menu. */
bool learn_open(struct console *console, const char *wanted, struct error *error);
void learn_open_menu_row(struct console *console, struct learn *learn, int row);
void learn_open_port(struct console *console, struct learn *learn, const struct port *port);
void learn_next_card(struct console *console, struct learn *learn);
void learn_previous_card(struct learn *learn);
/* The outcome stays hidden until the learner has made a prediction. */
bool learn_is_revealed(const struct learn *learn);
/* The lesson shows no tables and no settings. */
bool learn_is_plain(const struct learn *learn);
/* The session on a simulated fabric that a task may look at, or NULL. */
const struct session *learn_demo(const struct console *console);
bool learn_is_solved(const struct console *console, const struct learn *learn);

/* learn_keys.c */
extern const struct action learn_actions[];
/* Packet times a second. */
unsigned learn_speed(const struct learn *learn);
/* Keeps the cursor on a field, and gives that. */
struct field learn_field(struct learn *learn);

/* learn_cards.c */
void learn_draw_menu(struct console *console, struct learn *learn, struct rect area);
/* The rows that the current card needs, with blank lines between paragraphs if `spaced`. */
int learn_card_rows(struct console *console, struct learn *learn, int columns, bool spaced);
/* With `history`, the cards before it too, as far as there is room. */
void learn_draw_cards(struct console *console, struct learn *learn, struct rect area, bool history);

/* learn_port.c and learn_wire.c */
/* The fewest rows in which all of the sandbox that matters can be shown. */
int learn_sandbox_rows(const struct learn *learn);
void learn_draw_sandbox(struct learn *learn, struct rect area);
void learn_draw_wire(const struct learn *learn, struct rect area);
