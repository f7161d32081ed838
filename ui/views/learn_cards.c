/* The words of the Learn view: the list of lessons, and a lesson's cards. */
#include "ui/views/learn.h"

enum {
    MARK_COLUMNS = 4,
    NO_CHOICE = -1,
};

/* Cards are measured by drawing them where nothing shows. */
struct page {
    struct console *console;
    struct learn *learn;
    struct pen pen;
    bool spaced; /* blank lines between paragraphs */
    bool titled; /* several cards, each under its name */
    int choice_top, choice_bottom;
};

static void gap(struct page *page)
{
    page->pen.y += page->spaced;
}

static void write_prose(struct page *page, enum role role, const char *text)
{
    for (const char *end; text; text = *end ? end + 1 : NULL) {
        end = strchrnul(text, '\n');
        pen_wrap(&page->pen, role, "%.*s", (int)(end - text), text);
        gap(page);
    }
}

static void write_marked(struct page *page, enum role role, const char *mark, const char *text)
{
    pen_left(&page->pen, role, MARK_COLUMNS, "%s", mark);
    pen_wrap(&page->pen, role, "%s", text);
}

static void write_choice(struct page *page, int index)
{
    struct learn *learn = page->learn;
    struct pen *pen = &page->pen;
    bool chosen = index == learn->choice, open = !learn_is_revealed(learn);
    int top = pen->y;
    pen->selected = chosen && open;
    write_marked(page, chosen || open ? ROLE_TEXT : ROLE_DIM, chosen ? glyph("(•)", "(*)") : "( )",
                 learn->lesson->choices.at[index].text);
    pen->selected = false;
    if (chosen && open) {
        page->choice_top = top;
        page->choice_bottom = pen->y;
    }
    if (open && top >= 0 && top < pen->area.height)
        *vec_add(&learn->spots) = (struct learn_spot){
            {pen->area.x, pen->area.y + top, pen->area.width, pen->y - top}, NO_CHOICE, index};
}

static void write_answer(struct page *page)
{
    const struct lesson *lesson = page->learn->lesson;
    bool right = page->learn->choice == (int)lesson->right_choice;
    pen_wrap(&page->pen, right ? ROLE_GOOD : ROLE_WARNING, "%s %s",
             right ? "Right:" : "Not quite. It is:", lesson->choices.at[lesson->right_choice].text);
    gap(page);
    write_prose(page, ROLE_TEXT, lesson->prose[PART_ANSWER]);
}

static bool same_measure(const struct measure *a, const struct measure *b)
{
    return a->quantity == b->quantity && a->vls == b->vls && !strcmp(a->flow, b->flow) &&
           !strcmp(a->port.text, b->port.text);
}

static void write_goal(struct page *page, const struct lesson_item *goal)
{
    const struct scene *scene = &page->learn->sandbox.scene;
    const struct session *demo = learn_demo(page->console);
    bool met = condition_holds(&goal->condition, scene, demo);
    struct error line;
    error_set(&line, "%s (now", goal->text);
    for (unsigned i = 0; i < goal->condition.count; i++) {
        const struct measure *measure = &goal->condition.claim[i].measure;
        if (!i || !same_measure(measure, &goal->condition.claim[i - 1].measure))
            error_set(&line, "%s%s %s", line.text, i ? "," : "",
                      measure_text(measure, measure_value(measure, scene, demo)).text);
    }
    error_set(&line, "%s)", line.text);
    write_marked(page, met ? ROLE_GOOD : ROLE_TEXT, met ? glyph("[✓]", "[x]") : "[ ]", line.text);
}

/* Another demo, like a real fabric, lacks the ports or flows that the goals look at. */
static bool needs_its_own_demo(const struct page *page)
{
    const struct lesson *lesson = page->learn->lesson;
    const struct session *demo = learn_demo(page->console);
    for (unsigned i = 0; i < lesson->goals.count; i++)
        if (condition_misses_demo(&lesson->goals.at[i].condition, &lesson->setup, demo))
            return true;
    return lesson_is_live(lesson) && demo->options.read_only;
}

static void write_task(struct page *page)
{
    const struct learn *learn = page->learn;
    const struct lesson *lesson = learn->lesson;
    unsigned forbidden = lesson_forbidden_changes(lesson, &learn->sandbox.scene);
    if (page->titled || !learn->hint_shown)
        write_prose(page, ROLE_TEXT, lesson->prose[PART_TASK]);
    if (learn->hint_shown)
        write_prose(page, ROLE_HINT, lesson->prose[PART_HINT]);
    for (unsigned i = 0; i < lesson->goals.count; i++)
        write_goal(page, &lesson->goals.at[i]);
    if (forbidden)
        write_marked(page, ROLE_WARNING, "[ ]",
                     label_printf("Leave \"%s\" as it was set up; r puts everything back.",
                                  scene_key_name(__builtin_ctz(forbidden)))
                         .text);
    if (needs_its_own_demo(page))
        write_marked(page, ROLE_WARNING, "!",
                     label_printf("Not on this fabric: do it in its own demo, with ibqos learn %s",
                                  lesson->name.text)
                         .text);
    gap(page);
}

static void write_card(struct page *page, enum card card)
{
    const struct lesson *lesson = page->learn->lesson;
    if (card == CARD_ANSWER) {
        write_answer(page);
    } else if (card == CARD_TASK) {
        write_task(page);
    } else if (card == CARD_PREDICTION) {
        write_prose(page, ROLE_TEXT, lesson->prose[PART_PREDICTION]);
        for (unsigned i = 0; i < lesson->choices.count; i++)
            write_choice(page, (int)i);
        gap(page);
    } else {
        write_prose(page, ROLE_TEXT,
                    lesson->prose[card == CARD_QUESTION ? PART_QUESTION : PART_SUMMARY]);
    }
}

static const char *card_name(enum card card)
{
    static const char *const names[] = {"Question", "Predict", "What happens", "Task", "Remember"};
    return names[card];
}

/* The cards from `first` to the current one. */
static void write_cards(struct page *page, enum card first)
{
    for (enum card card = first; card <= page->learn->card && card <= CARD_SUMMARY; card++) {
        if (page->titled) {
            pen_print(&page->pen, card == page->learn->card ? ROLE_TITLE : ROLE_DIM, "%s",
                      card_name(card));
            pen_newline(&page->pen);
        }
        write_card(page, card);
    }
}

static struct page measured(struct page page, enum card first, int columns)
{
    page.pen = pen_at((struct rect){.width = columns}, 0, 0);
    write_cards(&page, first);
    page.pen.y -= page.spaced;
    return page;
}

int learn_card_rows(struct console *console, struct learn *learn, int columns, bool spaced)
{
    struct page page = {console, learn, .spaced = spaced};
    return 1 + measured(page, learn->card, columns - 2).pen.y;
}

/* What Enter does next. */
static const char *way_on(struct console *console, const struct learn *learn, enum role *role)
{
    static const char *const ways[] = {"Enter: predict", "Enter: take this choice",
                                       "Enter: the task", "i: hint", "Enter: next lesson"};
    bool solved = learn->card == CARD_TASK && learn_is_solved(console, learn);
    *role = solved ? ROLE_GOOD : ROLE_KEY;
    if (solved)
        return "Done! Enter goes on";
    if (!learn->more_below || learn->card == CARD_PREDICTION)
        return ways[learn->card];
    return learn->card == CARD_TASK ? "PgDn: more" : "Enter: more";
}

static void draw_card_heading(struct console *console, struct learn *learn, struct rect area)
{
    enum role role;
    const char *way = way_on(console, learn, &role);
    struct rect right = rect_take_right(&area, text_columns(way) + 3);
    struct pen pen = pen_at(area, 0, 0);
    pen_heading(&pen, "%s", learn->title.text);
    pen = pen_at(right, 0, 0);
    pen_print(&pen, role, " %s ", way);
    pen_repeat(&pen, ROLE_BORDER, glyph("─", "-"), 1);
}

void learn_draw_cards(struct console *console, struct learn *learn, struct rect area, bool history)
{
    bool spaced = history || learn_card_rows(console, learn, area.width, true) <= area.height;
    struct rect heading = rect_take_top(&area, 1);
    rect_take_left(&area, 1);
    rect_take_right(&area, !history);
    struct page page = {console, learn, .spaced = spaced, .titled = history};
    enum card first = history ? CARD_QUESTION : learn->card;
    struct page size;
    while ((size = measured(page, first, area.width)).pen.y + history > area.height &&
           first < learn->card)
        first++;

    int hidden = size.pen.y + history - area.height;
    if (size.choice_bottom)
        learn->scroll = clamp(learn->scroll, size.choice_bottom + history - area.height,
                              size.choice_top + history);
    learn->scroll = clamp(learn->scroll, 0, hidden);
    learn->more_below = learn->scroll < hidden;
    learn->page_rows = clamp(area.height - history - 1, 1, area.height);
    page.pen = pen_at(area, 0, -learn->scroll);
    write_cards(&page, first);
    if (!history) {
        draw_card_heading(console, learn, heading);
        return;
    }
    enum role role;
    const char *way = way_on(console, learn, &role);
    page.pen.y = clamp(page.pen.y, 0, area.height - 1);
    pen_left(&page.pen, role, area.width, "%s", way);
    page.pen = pen_at(heading, 0, 0);
    pen_heading(&page.pen, "%s", learn->title.text);
}

static void draw_menu_row(struct console *console, const struct learn *learn, struct pen *pen,
                          int row)
{
    int lessons = (int)learn->course.count;
    const struct port *port = console_port(console);
    pen->selected = row == learn->menu.selected;
    pen_print(pen, ROLE_TEXT, " %s ", pen->selected ? glyph("▸", ">") : " ");
    if (row < lessons) {
        const struct lesson *lesson = learn->course.at[row];
        pen_print(pen, ROLE_TEXT, "%2d  %s", row + 1, lesson->title.text);
        if (lesson->done)
            pen_print(pen, ROLE_GOOD, "  %s", glyph("✓ done", "(done)"));
    } else if (row - lessons == MENU_SANDBOX) {
        pen_print(pen, ROLE_TEXT, "    Sandbox: a port to play with");
    } else {
        pen_print(pen, port ? ROLE_TEXT : ROLE_DIM, "    Sandbox: a copy of %s",
                  port ? port_name(port).text : "a port (there is no fabric)");
    }
    pen_newline(pen);
}

static void draw_preview(const struct learn *learn, struct pen *pen)
{
    int row = learn->menu.selected, lessons = (int)learn->course.count;
    if (row < lessons) {
        const struct lesson *lesson = learn->course.at[row];
        pen_wrap(pen, ROLE_TEXT, "%s", lesson->prose[PART_QUESTION]);
        if (*lesson->demo.text)
            pen_wrap(pen, ROLE_DIM, "On a whole fabric: ibqos --demo=%s", lesson->demo.text);
    } else if (row - lessons == MENU_SANDBOX) {
        pen_wrap(
            pen, ROLE_TEXT,
            "Three flows and no task. Change the tables, the limit, the packets and the loads, "
            "and watch the shares settle.");
    } else {
        pen_wrap(pen, ROLE_TEXT,
                 "The port that is selected in the other views, with its edits, and a busy flow on "
                 "each VL in use. It is only a copy: nothing here reaches the fabric. The o key "
                 "opens it at any time, and / asks for another port.");
    }
}

void learn_draw_menu(struct console *console, struct learn *learn, struct rect area)
{
    enum {
        PREVIEW_ROWS = 7,
        PREVIEW_COLUMNS = 90
    };
    int rows = (int)learn->course.count + MENU_EXTRAS;
    struct pen pen = pen_at(rect_take_top(&area, 1), 0, 0);
    pen_heading(&pen, "How a port shares its link");
    struct rect list = rect_take_top(&area, clamp(rows, 1, area.height - PREVIEW_ROWS));
    list_layout(&learn->menu, rows, list);
    pen = pen_at(list, 0, 0);
    for (int row = learn->menu.top; row < rows && pen.y < list.height; row++)
        draw_menu_row(console, learn, &pen, row);
    pen = pen_at(rect_take_top(&area, 1), 0, 0);
    pen_heading(&pen, "%s", "");
    rect_take_left(&area, 1);
    pen = pen_at(rect_take_left(&area, clamp(area.width - 1, 0, PREVIEW_COLUMNS)), 0, 0);
    draw_preview(learn, &pen);
}
