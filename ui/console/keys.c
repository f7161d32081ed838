/* From a key to whatever has the operator's attention. */
#include "frame.h"

enum {
    WHEEL_LINES = 3
};

const struct motion_keys motion_keys[] = {
    [MOTION_UP] = {"Up k", "move up; the wheel does too"},
    [MOTION_DOWN] = {"Down j", "move down"},
    [MOTION_LEFT] = {"Left h", "move left"},
    [MOTION_RIGHT] = {"Right l", "move right"},
    [MOTION_PAGE_UP] = {"PgUp Ctrl-B", "a page up"},
    [MOTION_PAGE_DOWN] = {"PgDn Ctrl-F", "a page down"},
    [MOTION_FIRST] = {"Home g", "to the first"},
    [MOTION_LAST] = {"End G", "to the last"},
};

int keys_first_code(const char *keys)
{
    static const struct {
        const char *name;
        int code;
    } named[] = {
        {"Enter", PRESS_ENTER},        {"Space", ' '},           {"Tab", PRESS_TAB},
        {"Esc", PRESS_ESCAPE},         {"Delete", PRESS_DELETE}, {"Backspace", PRESS_BACKSPACE},
        {"Insert", PRESS_INSERT},      {"Up", PRESS_UP},         {"Down", PRESS_DOWN},
        {"Left", PRESS_LEFT},          {"Right", PRESS_RIGHT},   {"PgUp", PRESS_PAGE_UP},
        {"PgDn", PRESS_PAGE_DOWN},     {"Home", PRESS_HOME},     {"End", PRESS_END},
        {"Shift-Tab", PRESS_BACK_TAB},
    };
    size_t length = strcspn(keys, " ");
    if (length == 1)
        return *keys;
    if (!strncmp(keys, "Ctrl-", 5))
        return CONTROL(keys[5]);
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (strlen(named[i].name) == length && !strncmp(keys, named[i].name, length))
            return named[i].code;
    }
    return *keys == 'F' ? PRESS_F1 + (int)strtol(keys + 1, NULL, 10) - 1 : 0;
}

static bool keys_include(const char *keys, int code)
{
    while (keys && *keys) {
        if (keys_first_code(keys) == code)
            return true;
        keys += strcspn(keys, " ");
        keys += strspn(keys, " ");
    }
    return false;
}

static const struct action *action_with_key(const struct action *actions, int code)
{
    for (; actions && actions->name; actions++) {
        if (keys_include(actions->keys, code))
            return actions;
    }
    return NULL;
}

const struct action *keys_action(const struct console *console, int code)
{
    const struct action *own = action_with_key(views[console->view]->actions, code);
    return own ? own : action_with_key(console_actions, code);
}

const struct action *action_named(const struct console *console, const char *name)
{
    const struct action *tables[] = {views[console->view]->actions, console_actions};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct action *action = tables[i]; action && action->name; action++) {
            if (!strcmp(action->name, name))
                return action;
        }
    }
    return NULL;
}

const char *console_write_refusal(const struct console *console)
{
    const struct session *session = console->session;
    if (session->options.replay)
        return "not in a replay";
    if (session->options.read_only)
        return "not in read-only mode";
    if (console->view == VIEW_LEARN)
        return "not in the Learn view, which is a sandbox";
    return NULL;
}

const char *action_refusal(const struct console *console, const struct action *action)
{
    return action->traits & ACTION_WRITES ? console_write_refusal(console) : NULL;
}

void action_run(struct console *console, const struct action *action)
{
    const char *refusal = action_refusal(console, action);
    if (refusal)
        console_say(console, SEVERITY_WARNING, "%s: %s", action->name, refusal);
    else
        action->run(console, console->states[console->view]);
}

static void move(struct console *console, enum motion motion, int times)
{
    const struct view *view = views[console->view];
    for (; times; times--) {
        if (console->pager.draw)
            pager_move(&console->pager, motion);
        else if (view->move)
            view->move(console, console->states[console->view], motion);
    }
}

static bool try_motion(struct console *console, int code)
{
    if (code == PRESS_WHEEL_UP || code == PRESS_WHEEL_DOWN) {
        move(console, code == PRESS_WHEEL_UP ? MOTION_UP : MOTION_DOWN,
             console->pager.draw ? WHEEL_LINES : 1);
        return true;
    }
    for (size_t motion = 0; motion < COUNT_OF(motion_keys); motion++) {
        if (keys_include(motion_keys[motion].keys, code)) {
            move(console, motion, 1);
            return true;
        }
    }
    return false;
}

static void click(struct console *console, int x, int y)
{
    const struct view *view = views[console->view];
    for (int id = 0; id < VIEW_COUNT; id++) {
        if (rect_holds(console->tabs[id], x, y))
            console_show_view(console, id);
    }
    if (rect_holds(console->body, x, y) && !console->pager.draw && view->click)
        view->click(console, console->states[console->view], x, y);
}

/* Nothing that writes is done from under a pager, where the operator cannot see what it is. */
static void pager_key(struct console *console, int code)
{
    const struct action *action = action_with_key(console_actions, code);
    if (code == 'q' || code == PRESS_ENTER)
        pager_close(&console->pager);
    else if (code == ' ')
        pager_move(&console->pager, MOTION_PAGE_DOWN);
    else if (action && !(action->traits & ACTION_WRITES))
        action_run(console, action);
    else if (action)
        console_show_message(console, SEVERITY_HINT, "Close this first, with q or Esc.");
    else
        try_motion(console, code);
}

static void answer(struct console *console, int code)
{
    bool yes = code == 'y' || code == 'Y';
    if (!yes && !keys_include("n N Esc Ctrl-C", code))
        return;
    struct dialog dialog = console->dialog;
    console->dialog = (struct dialog){0};
    if (!dialog.question)
        runner_answer(console, yes);
    else if (yes)
        dialog.yes(console, dialog.state);
    free(dialog.question);
}

static void press(struct console *console, int code)
{
    const struct action *action = keys_action(console, code);
    if (code != ':')
        console->message.text[0] = 0;
    if (code == PRESS_CLICK)
        click(console, console->key.x, console->key.y);
    else if (console->pager.draw)
        pager_key(console, code);
    else if (action)
        action_run(console, action);
    else if (!try_motion(console, code) && code > ' ' && code < PRESS_BACKSPACE)
        console_show_message(console, SEVERITY_NOTE,
                             label_printf("%c does nothing here; ? lists the keys.", code).text);
}

static void deliver(struct console *console, struct key key)
{
    bool too_small = !console->body.height;
    console->key = key;
    if (key.code == CONTROL('L') || key.code == CONTROL('Z'))
        action_run(console, action_with_key(console_actions, key.code));
    else if (too_small && keys_include("q F10 Ctrl-C", key.code))
        action_run(console, action_with_key(console_actions, 'q'));
    else if (console->prompt.open && !too_small)
        prompt_key(console, key);
    else if (key.pasted)
        console_show_message(console, SEVERITY_HINT, "Pasted text is ignored; press : first.");
    else if (console->dialog.question || (console->runner.asking && !too_small))
        answer(console, key.code);
    else if (!too_small)
        press(console, key.code);
}

void keys_handle(struct console *console, struct key key)
{
    for (size_t i = 0; key.code == PRESS_CLICK && i < console->bar_key_count; i++) {
        if (rect_holds(console->bar_keys[i].area, key.x, key.y))
            key = (struct key){console->bar_keys[i].code};
    }
    if (key.alt && !(console->prompt.open && keys_include("b f d Backspace", key.code))) {
        deliver(console, (struct key){PRESS_ESCAPE});
        key.alt = false;
    }
    deliver(console, key);
}
