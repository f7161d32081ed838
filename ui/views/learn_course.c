/* Opening lessons and sandboxes, and going from card to card. */
#include "ui/views/learn.h"

enum {
    FIRST_SPEED = 2
};

void learn_prepare(struct console *console, struct learn *learn)
{
    struct error error;
    if (learn->loaded)
        return;
    struct course course = {0};
    bool all_good;
    without_lock (&console_session(console)->lock)
        all_good = course_load(&course, &error);
    if (learn->loaded) { /* by the other thread, meanwhile */
        course_free(&course);
        return;
    }
    learn->loaded = true;
    learn->course = course;
    learn->speed = FIRST_SPEED;
    if (!all_good)
        console_say(console, SEVERITY_WARNING, "%s", error.text);
}

bool learn_is_revealed(const struct learn *learn)
{
    return !learn->lesson || learn->furthest >= CARD_ANSWER;
}

bool learn_is_plain(const struct learn *learn)
{
    return learn->lesson && learn->lesson->plain;
}

const struct session *learn_demo(const struct console *console)
{
    const struct session *session = console_session(console);
    return session->sim ? session : NULL;
}

bool learn_is_solved(const struct console *console, const struct learn *learn)
{
    return lesson_is_solved(learn->lesson, &learn->sandbox.scene, learn_demo(console));
}

static void open_scene(struct learn *learn, struct lesson *lesson, const struct scene *scene,
                       struct label title)
{
    learn->open = true;
    learn->lesson = lesson;
    learn->title = title;
    learn->start = *scene;
    learn->card = learn->furthest = CARD_QUESTION;
    learn->choice = learn->scroll = learn->column = 0;
    learn->row = learn_is_plain(learn) ? ROW_FLOWS : ROW_LOW;
    learn->hint_shown = learn->playing = false;
    sandbox_start(&learn->sandbox, scene);
}

static void open_lesson(struct learn *learn, int index)
{
    struct lesson *lesson = learn->course.at[index];
    learn->menu.selected = index;
    open_scene(learn, lesson, &lesson->setup,
               label_printf("%d. %s", index + 1, lesson->title.text));
}

static void open_sandbox(struct learn *learn)
{
    struct scene scene = scene_empty();
    scene.written = (struct arbitration){{1, {{1, 64}}}, {2, {{0, 64}, {2, 192}}}};
    scene.flow[scene.flow_count++] = (struct scene_flow){"ipoib", ROUTE_BY_SL, 0, ALWAYS_BUSY};
    scene.flow[scene.flow_count++] = (struct scene_flow){"mpi", ROUTE_BY_SL, 1, 20};
    scene.flow[scene.flow_count++] = (struct scene_flow){"storage", ROUTE_BY_SL, 2, ALWAYS_BUSY};
    open_scene(learn, NULL, &scene, label_printf("Sandbox"));
}

void learn_open_port(struct console *console, struct learn *learn, const struct port *port)
{
    struct scene scene;
    struct error error;
    if (!port)
        console_say(console, SEVERITY_HINT, "There is no fabric, and so no port to copy.");
    else if (!scene_of_port(port, console_session(console)->options.low_turn, &scene, &error))
        console_say(console, SEVERITY_WARNING, "%s", error.text);
    else
        open_scene(learn, NULL, &scene,
                   label_printf("A copy of %s%s", port_name(port).text,
                                tables_are_empty(&port->draft) ? "" : "'s draft"));
}

void learn_open_menu_row(struct console *console, struct learn *learn, int row)
{
    int lessons = (int)learn->course.count;
    if (row < lessons && learn->course.at[row] == learn->lesson)
        learn->open = true; /* it goes on where it was left */
    else if (row < lessons)
        open_lesson(learn, row);
    else if (row - lessons == MENU_SANDBOX)
        open_sandbox(learn);
    else
        learn_open_port(console, learn, console_port(console));
}

bool learn_open(struct console *console, const char *wanted, struct error *error)
{
    struct learn *learn = console_view_state(console, VIEW_LEARN);
    learn_prepare(console, learn);
    int index =
        wanted ? course_find(&learn->course, wanted, &console_session(console)->lock, error) : 0;
    if (index < 0)
        return false;
    if (wanted)
        open_lesson(learn, index);
    else
        learn->open = false;
    console_show_view(console, VIEW_LEARN);
    return true;
}

/* The task starts from the set-up, with the cursor on something that it lets the learner change. */
static void begin_task(struct learn *learn)
{
    sandbox_start(&learn->sandbox, &learn->start);
    unsigned wanted = scene_differences(&learn->start, &learn->lesson->solved);
    struct field_row fields;
    for (int row = 0; (fields = field_row(&learn->start, row)).count; row++) {
        for (int column = 0; column < fields.count; column++) {
            if (wanted >> fields.at[column].key & 1) {
                learn->row = row;
                learn->column = column;
                return;
            }
        }
    }
}

static void finish_lesson(struct learn *learn)
{
    for (size_t i = 0; i + 1 < learn->course.count; i++) {
        if (learn->course.at[i] == learn->lesson) {
            open_lesson(learn, (int)i + 1);
            return;
        }
    }
    learn->open = false;
}

void learn_next_card(struct console *console, struct learn *learn)
{
    if (learn->more_below && learn->card != CARD_PREDICTION && learn->card != CARD_TASK) {
        learn->scroll += learn->page_rows;
        return;
    }
    if (learn->card == CARD_TASK && !learn_is_solved(console, learn)) {
        console_say(console, SEVERITY_HINT,
                    "Not there yet. i gives a hint, S the solution, and Esc the list of lessons.");
        return;
    }
    if (learn->card == CARD_SUMMARY ||
        (learn->card == CARD_TASK && !learn->lesson->prose[PART_SUMMARY])) {
        finish_lesson(learn);
        return;
    }
    learn->scroll = 0;
    if (++learn->card <= learn->furthest)
        return;
    learn->furthest = learn->card;
    if (learn->card == CARD_TASK)
        begin_task(learn);
}

void learn_previous_card(struct learn *learn)
{
    learn->scroll = 0;
    if (learn->lesson && learn->card > CARD_QUESTION)
        learn->card--;
    else
        learn->open = false;
}
