/* What keys do in the Learn view. They change only its own copy of a port. */
#include "qos/model/target.h"
#include "ui/views/learn.h"

static const unsigned speeds[] = {1, 2, 4, 10, 30, 200, 2000};

unsigned learn_speed(const struct learn *learn)
{
    return speeds[learn->speed];
}

struct field learn_field(struct learn *learn)
{
    struct field_row fields;
    while (!(fields = field_row(&learn->sandbox.scene, learn->row)).count)
        learn->row--;
    learn->column = clamp(learn->column, 0, fields.count - 1);
    return fields.at[learn->column];
}

/* Whether the sandbox takes keys; if not, says why. */
static bool in_sandbox(struct console *console, const struct learn *learn)
{
    if (!learn->open)
        console_say(console, SEVERITY_HINT, "Open a lesson or a sandbox first, with Enter.");
    else if (!learn_is_revealed(learn))
        console_say(console, SEVERITY_HINT, "Make your prediction first: Enter goes on.");
    return learn->open && learn_is_revealed(learn);
}

static void go_on(struct console *console, void *state)
{
    struct learn *learn = state;
    if (!learn->open)
        learn_open_menu_row(console, learn, learn->menu.selected);
    else if (learn->lesson)
        learn_next_card(console, learn);
    else
        console_say(console, SEVERITY_HINT, "Space plays, e edits, and Esc lists the lessons.");
}

static void go_back(struct console *console, void *state)
{
    (void)console;
    learn_previous_card(state);
}

static void toggle_play(struct console *console, void *state)
{
    struct learn *learn = state;
    if (!in_sandbox(console, learn))
        return;
    learn->playing = !learn->playing;
    learn->played_until = monotonic_seconds();
    if (learn->playing)
        sandbox_seek(&learn->sandbox, learn->sandbox.now % SANDBOX_END + 1);
}

static void jump(struct console *console, struct learn *learn, int packets)
{
    if (!in_sandbox(console, learn))
        return;
    learn->playing = false;
    sandbox_seek(&learn->sandbox, clamp((int)learn->sandbox.now + packets, 0, SANDBOX_END));
}

static void step_forward(struct console *console, void *state)
{
    jump(console, state, 1);
}

static void step_back(struct console *console, void *state)
{
    jump(console, state, -1);
}

static void fast_forward(struct console *console, void *state)
{
    jump(console, state, 1000);
}

static void rewind_run(struct console *console, void *state)
{
    jump(console, state, -SANDBOX_END);
}

static void faster(struct console *console, void *state)
{
    (void)console;
    struct learn *learn = state;
    learn->speed += learn->speed + 1 < COUNT_OF(speeds);
    learn->played_until = monotonic_seconds();
}

static void slower(struct console *console, void *state)
{
    (void)console;
    struct learn *learn = state;
    learn->speed -= learn->speed > 0;
}

static void after_edit(struct console *console, struct learn *learn, bool edited,
                       const char *refusal)
{
    if (edited)
        sandbox_start(&learn->sandbox, &learn->sandbox.scene);
    else
        console_say(console, SEVERITY_HINT, "%s", refusal);
}

static void adjust(struct console *console, struct learn *learn, int direction, bool fine)
{
    if (!in_sandbox(console, learn))
        return;
    struct field field = learn_field(learn);
    bool changed = field_adjust(&learn->sandbox.scene, field, direction, fine);
    if (changed && field.key >= SCENE_POLICY)
        learn->column += direction; /* the cursor goes with the line */
    after_edit(console, learn, changed, "Press e to edit this as text.");
}

static void more(struct console *console, void *state)
{
    adjust(console, state, 1, false);
}

static void less(struct console *console, void *state)
{
    adjust(console, state, -1, false);
}

static void one_more(struct console *console, void *state)
{
    adjust(console, state, 1, true);
}

static void one_less(struct console *console, void *state)
{
    adjust(console, state, -1, true);
}

static void next_vl(struct console *console, void *state)
{
    struct learn *learn = state;
    if (in_sandbox(console, learn))
        after_edit(console, learn, field_next_vl(&learn->sandbox.scene, learn_field(learn)),
                   "Move to an entry of a table first.");
}

static void add(struct console *console, void *state)
{
    struct learn *learn = state;
    if (!in_sandbox(console, learn))
        return;
    after_edit(console, learn, field_add(&learn->sandbox.scene, learn_field(learn)),
               "There is no room for more.");
    learn->column += learn->row < ROW_SETTINGS;
}

static void remove_field(struct console *console, void *state)
{
    struct learn *learn = state;
    if (in_sandbox(console, learn))
        after_edit(console, learn, field_remove(&learn->sandbox.scene, learn_field(learn)),
                   "Move to an entry of a table, or to a flow, first.");
}

static bool accept_text(struct console *console, void *state, const char *text, struct error *error)
{
    (void)console;
    struct learn *learn = state;
    struct field field = learn_field(learn);
    if (!scene_set(&learn->sandbox.scene, field.key, field.index + 1, text, error))
        return false;
    sandbox_start(&learn->sandbox, &learn->sandbox.scene);
    return true;
}

static void edit(struct console *console, void *state)
{
    struct learn *learn = state;
    if (!in_sandbox(console, learn))
        return;
    struct field field = learn_field(learn);
    struct label prompt = label_printf("%s: ", scene_key_name(field.key));
    struct table_text value = scene_get(&learn->sandbox.scene, field.key, field.index);
    console_input(console, &(struct question){prompt.text, value.text, .accept = accept_text});
}

static void restore(struct console *console, void *state)
{
    struct learn *learn = state;
    if (in_sandbox(console, learn))
        sandbox_start(&learn->sandbox, &learn->start);
}

static bool at_task(struct console *console, const struct learn *learn)
{
    bool there = learn->open && learn->lesson && learn->card == CARD_TASK;
    if (!there)
        console_say(console, SEVERITY_HINT, "That is for a lesson's task.");
    return there;
}

static void toggle_hint(struct console *console, void *state)
{
    struct learn *learn = state;
    if (!at_task(console, learn))
        return;
    learn->scroll = 0;
    if (learn->lesson->prose[PART_HINT])
        learn->hint_shown = !learn->hint_shown;
    else
        console_say(console, SEVERITY_HINT, "This lesson has no hint; S shows the solution.");
}

static void show_solution(struct console *console, void *state)
{
    struct learn *learn = state;
    if (!at_task(console, learn))
        return;
    sandbox_start(&learn->sandbox, &learn->lesson->solved);
    struct error commands = {""};
    vec_each (command, &learn->lesson->commands)
        error_set(&commands, "%s  :%s", commands.text, *command);
    if (*commands.text)
        console_say(console, SEVERITY_HINT, "In view 2:%s", commands.text);
}

static void copy_this_port(struct console *console, void *state)
{
    learn_open_port(console, state, console_port(console));
}

static bool accept_port(struct console *console, void *state, const char *text, struct error *error)
{
    const struct session *session = console_session(console);
    struct port_list ports = {0};
    bool found = target_ports(session->fabric, session->config, text, &ports, error);
    if (found) {
        struct port *port = ports.at[ports.count > 1 && !ports.at[0]->number];
        console_select_port(console, port);
        learn_open_port(console, state, port);
    }
    vec_free(&ports);
    return found;
}

static void copy_named_port(struct console *console, void *state)
{
    if (console_port(console))
        console_input(console, &(struct question){"copy port: ", "", .accept = accept_port});
    else
        learn_open_port(console, state, NULL);
}

const struct action learn_actions[] = {
    {"go-on", "Enter", "go on", "open the lesson, take the choice, or read on", 0, go_on},
    {"play", "Space", "play", "play or pause", 0, toggle_play},
    {"step", ".", "step", "one packet forward", 0, step_forward},
    {"step-back", ",", NULL, "one packet back", 0, step_back},
    {"more", "+ =", "change", "raise the value; a weight, by a whole packet", 0, more},
    {"less", "-", "change", "lower the value", 0, less},
    {"edit-value", "e", "edit", "type the value, or the whole table or line", 0, edit},
    {"hint", "i", "hint", "show or hide the task's hint", 0, toggle_hint},
    {"slower", "[", "speed", "play more slowly", 0, slower},
    {"faster", "]", "speed", "play faster", 0, faster},
    {"settle", "f", "+1000", "1,000 packets forward, to see the shares settle", 0, fast_forward},
    {"rewind", "z", NULL, "back to before the first packet", 0, rewind_run},
    {"one-more", ">", NULL, "raise a weight or a load by 1", 0, one_more},
    {"one-less", "<", NULL, "lower a weight or a load by 1", 0, one_less},
    {"next-vl", "v", NULL, "give the entry to the next VL", 0, next_vl},
    {"add", "a Insert", "add", "add an entry to the table, or else a flow", 0, add},
    {"remove", "x Delete", NULL, "remove the entry or the flow", 0, remove_field},
    {"restore", "r", "restore", "put the set-up back", 0, restore},
    {"solution", "S", NULL, "show a solution of the task", 0, show_solution},
    {"go-back", "Backspace b", NULL, "the text before this one", 0, go_back},
    {"copy-port", "o", "copy port", "open a copy of the selected port as a sandbox", 0,
     copy_this_port},
    {"copy-named-port", "/", NULL, "the same for a port that you name", 0, copy_named_port},
    {0},
};
