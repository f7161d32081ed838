/* The Learn view: a lesson's cards beside or above the arbiter in motion. */
#include "ui/views/learn.h"

enum {
    SANDBOX_COLUMNS = 78,
    CARD_COLUMNS_LEAST = 36,
    CARD_COLUMNS_MOST = 62,
    CARD_ROWS_LEAST = 5,
    SL2VL_ROWS = 2, /* worth more than blank lines in the card */
};

static const double SHORTEST_FRAME = 1.0 / 30, LONGEST_PAUSE = 1.5;

static void play(struct learn *learn)
{
    double now = monotonic_seconds(), speed = learn_speed(learn);
    if (now - learn->played_until > LONGEST_PAUSE) /* another view was on screen */
        learn->played_until = now;
    unsigned due = (unsigned)((now - learn->played_until) * speed);
    learn->played_until += due / speed;
    sandbox_seek(&learn->sandbox, learn->sandbox.now + due);
    learn->playing = learn->sandbox.now < SANDBOX_END;
}

static void draw_lesson(struct console *console, struct learn *learn, struct rect area)
{
    int spare_columns = area.width - SANDBOX_COLUMNS - 2;
    if (spare_columns >= CARD_COLUMNS_LEAST) {
        struct rect cards = rect_take_left(&area, clamp(spare_columns, 0, CARD_COLUMNS_MOST));
        learn_draw_cards(console, learn, cards, true);
        rect_take_left(&area, 1);
        draw_vertical_rule(rect_take_left(&area, 1));
    } else {
        int spare_rows = area.height - learn_sandbox_rows(learn);
        int rows = learn_card_rows(console, learn, area.width, true);
        if (rows > spare_rows - SL2VL_ROWS)
            rows = clamp(learn_card_rows(console, learn, area.width, false), 0,
                         clamp(spare_rows, CARD_ROWS_LEAST, area.height));
        learn_draw_cards(console, learn, rect_take_top(&area, rows), false);
    }
    learn_draw_sandbox(learn, area);
}

static void draw(struct console *console, void *state, struct rect area)
{
    struct learn *learn = state;
    learn_prepare(console, learn);
    learn->spots.count = 0;
    if (!learn->open) {
        learn_draw_menu(console, learn, area);
        return;
    }
    if (learn->playing)
        play(learn);
    learn_field(learn);
    if (!learn->lesson) {
        learn_draw_sandbox(learn, area);
        return;
    }
    learn->lesson->done |= learn->card == CARD_TASK && learn_is_solved(console, learn);
    draw_lesson(console, learn, area);
}

static double animate(struct console *console, void *state)
{
    (void)console;
    const struct learn *learn = state;
    if (!learn->open || !learn->playing)
        return 0;
    double next = learn->played_until + 1.0 / learn_speed(learn);
    return fmax(next - monotonic_seconds(), SHORTEST_FRAME);
}

static void move_cursor(struct learn *learn, enum motion motion)
{
    int down = (motion == MOTION_DOWN) - (motion == MOTION_UP);
    int top = learn_is_plain(learn) ? ROW_FLOWS : 0;
    if (learn->row + down >= top && field_row(&learn->sandbox.scene, learn->row + down).count)
        learn->row += down;
    learn->column += (motion == MOTION_RIGHT) - (motion == MOTION_LEFT);
    if (motion == MOTION_FIRST || motion == MOTION_LAST)
        learn->column = motion == MOTION_FIRST ? 0 : VLARB_ENTRIES;
    learn_field(learn);
}

static void move(struct console *console, void *state, enum motion motion)
{
    (void)console;
    struct learn *learn = state;
    int down = (motion == MOTION_DOWN) - (motion == MOTION_UP);
    if (!learn->open)
        list_move(&learn->menu, motion);
    else if (motion == MOTION_PAGE_UP || motion == MOTION_PAGE_DOWN)
        learn->scroll += (motion == MOTION_PAGE_UP ? -1 : 1) * learn->page_rows;
    else if (learn_is_revealed(learn))
        move_cursor(learn, motion);
    else if (learn->card == CARD_PREDICTION)
        learn->choice = clamp(learn->choice + down, 0, (int)learn->lesson->choices.count - 1);
    else
        learn->scroll += down;
}

/* A click picks a lesson or a choice, and a second click takes it. */
static void click(struct console *console, void *state, int x, int y)
{
    struct learn *learn = state;
    if (!learn->open && list_is_selected_at(&learn->menu, x, y))
        learn_open_menu_row(console, learn, learn->menu.selected);
    else if (!learn->open)
        list_click(&learn->menu, x, y);
    vec_each (spot, &learn->spots) {
        if (!rect_holds(spot->area, x, y))
            continue;
        if (spot->row >= 0) {
            learn->row = spot->row;
            learn->column = spot->column;
        } else if (learn->choice == spot->column) {
            learn_next_card(console, learn);
        } else {
            learn->choice = spot->column;
        }
    }
}

static bool back(struct console *console, void *state)
{
    (void)console;
    struct learn *learn = state;
    bool was_open = learn->open;
    learn->open = false;
    return was_open;
}

/* The arbiter stands still until the prediction is made. */
static bool offers(const struct console *console, const void *state, const struct action *action)
{
    (void)console;
    const struct learn *learn = state;
    return (learn->open && learn_is_revealed(learn)) || !strcmp(action->name, "go-on") ||
           !strcmp(action->name, "copy-port");
}

static void release(void *state)
{
    struct learn *learn = state;
    course_free(&learn->course);
    vec_free(&learn->spots);
}

const struct view learn_view = {
    .name = "Learn",
    .about = "The arbiter, one packet at a time, on an imaginary port: nothing here can write to a "
             "fabric. A lesson asks a question, lets you predict, shows what happens and sets a "
             "task. Arrows move over the values, and each change starts the run again. The marked "
             "entry is where a table's pointer stands. Sent is a flow's part of the time so far, "
             "and Model is where that will settle. VL wait is how long its VL can go unserved "
             "while all are busy. PgUp and PgDn scroll a long text. The arbiter follows the "
             "specification's rule, and is not checked on hardware.",
    .state_size = sizeof(struct learn),
    .actions = learn_actions,
    .draw = draw,
    .move = move,
    .click = click,
    .back = back,
    .offers = offers,
    .animate = animate,
    .release = release,
};
