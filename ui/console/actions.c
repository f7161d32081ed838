/* The keys and commands that work in every view. */
#include "frame.h"
#include "qos/model/target.h"
#include "sm/master.h"
#include "sm/push.h"

static void push(struct console *console, void *state)
{
    (void)state;
    console_run(console, "push");
}

static void undo(struct console *console, void *state)
{
    (void)state;
    console_run(console, "undo --last");
}

static void save(struct console *console, void *state)
{
    (void)state;
    console_run(console, "save");
}

static void open_prompt(struct console *console, void *state)
{
    (void)state;
    console_offer_command(console, NULL);
}

static void open_help(struct console *console, void *state)
{
    (void)state;
    help_open(console);
}

static void open_log(struct console *console, void *state)
{
    (void)state;
    console_open_log(console);
}

static void pick_view(struct console *console, void *state)
{
    (void)state;
    console_show_view(console, console->key.code - '0');
}

static void next_view(struct console *console, void *state)
{
    (void)state;
    console_show_view(console, (console->view + 1) % VIEW_COUNT);
}

static void previous_view(struct console *console, void *state)
{
    (void)state;
    console_show_view(console, (console->view + VIEW_COUNT - 1) % VIEW_COUNT);
}

static void back_out(struct console *console, void *state)
{
    const struct view *view = views[console->view];
    if (console->pager.draw)
        pager_close(&console->pager);
    else if (!runner_cancel(console) && !(view->back && view->back(console, state)))
        console_show_view(console, console->view_behind);
}

static void redraw(struct console *console, void *state)
{
    (void)state;
    console->message.text[0] = 0;
    terminal_forget();
}

static void suspend(struct console *console, void *state)
{
    (void)state;
    lock_release(&console->session->lock);
    terminal_suspend();
    lock_take(&console->session->lock);
}

static void toggle_mouse(struct console *console, void *state)
{
    (void)state;
    console->no_mouse = !console->no_mouse;
    terminal_use_mouse(!console->no_mouse);
    console_say(console, SEVERITY_NOTE, "The mouse now %s.",
                console->no_mouse ? "selects text" : "clicks and scrolls");
}

void console_seek(struct console *console, int steps)
{
    console_run(console, "seek %+d", 10 * steps);
}

static void seek_back(struct console *console, void *state)
{
    (void)state;
    console_seek(console, -1);
}

static void seek_on(struct console *console, void *state)
{
    (void)state;
    console_seek(console, 1);
}

void console_pause_replay(struct console *console, void *state)
{
    (void)state;
    console_run(console, "pause");
}

static void quit_now(struct console *console, void *state)
{
    (void)state;
    console->quitting = true;
}

static void add_sentence(struct error *text, bool applies, const char *sentence)
{
    if (applies)
        error_set(text, "%s%s\n", text->text, sentence);
}

static void quit(struct console *console, void *state)
{
    struct session *session = console->session;
    struct push_summary summary = {.confirm_in = -1};
    if (session->pusher)
        summary = pusher_summary(session->pusher);
    /* A simulated fabric ends with the program, and leaves nothing behind to warn of. */
    bool lasting = !session_is_simulated(session);
    bool has_real_files = lasting;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        has_real_files |= session->options.files.path[file] != NULL;
    struct error losses = {""};
    add_sentence(&losses, console->runner.queue.count, "A command is still running.");
    add_sentence(&losses, summary.edited,
                 label_printf("The edits to %s are not pushed, and will be lost.",
                              text_count(summary.edited, "port").text)
                     .text);
    add_sentence(&losses, summary.rules_edited,
                 "The edits to the policy or the partitions are not pushed.");
    add_sentence(&losses,
                 !summary.rules_edited && has_real_files &&
                     workspace_unsaved_files(session->workspace),
                 "The files have edits that are not saved, and will be lost.");
    add_sentence(&losses, summary.confirm_in >= 0,
                 "The last push is not confirmed, and will be taken back.");
    add_sentence(&losses, lasting && master_is_active(session->master),
                 "This is the master SM: the fabric will have no SM and no SA, so new connections "
                 "will fail.");
    if (!*losses.text) {
        quit_now(console, state);
        return;
    }
    error_set(&losses, "%sQuit anyway?", losses.text);
    console_confirm(console, losses.text, quit_now);
}

static void interrupt(struct console *console, void *state)
{
    if (!runner_cancel(console))
        quit(console, state);
}

const struct action console_actions[] = {
    {"push", "p", "push", "write the edits to the fabric, and read them back", ACTION_WRITES, push},
    {"undo", "u", "undo", "take the last push back", ACTION_WRITES, undo},
    {"save", "w", "save", "save to OpenSM's files, so that it lasts", ACTION_WRITES, save},
    {"prompt", ":", "command", "type a command; Tab completes, Up recalls", 0, open_prompt},
    {"view", "0 1 2 3 4 5 6 7", NULL, "go to that view; a click on its name does too", 0,
     pick_view},
    {"next-view", "Tab", NULL, "the next view", 0, next_view},
    {"previous-view", "Shift-Tab", NULL, "the view before", 0, previous_view},
    {"back", "Esc", NULL, "close, cancel, or go back from a jump; at last to the Fabric view", 0,
     back_out},
    {"log", "L", NULL, "the log of messages", 0, open_log},
    {"replay-pause", "F5", "pause", "in a replay: pause or play", 0, console_pause_replay},
    {"replay-back", "F7", "seek", "in a replay: go back ten seconds", 0, seek_back},
    {"replay-on", "F8", "seek", "in a replay: go on ten seconds", 0, seek_on},
    {"mouse", "F2", NULL, "let the mouse select text, or click again", 0, toggle_mouse},
    {"redraw", "Ctrl-L", NULL, "draw the screen again, and clear the message", 0, redraw},
    {"suspend", "Ctrl-Z", NULL, "stop, and go back to the shell", 0, suspend},
    {"interrupt", "Ctrl-C", NULL, "cancel the running command, or else quit", 0, interrupt},
    {"keys", "? F1", "help", "help for the view that you are in", 0, open_help},
    {"quit", "q F10", "quit", "quit; it asks first if anything would be lost", 0, quit},
    {0},
};

static bool use_theme(struct console *console, const char *name, struct error *error)
{
    if (!*name) {
        struct theme_names names;
        without_lock (&console->session->lock)
            names = theme_names();
        struct error list = {"Themes:"};
        vec_each (known, &names)
            error_set(&list, "%s  %s", list.text, known->text);
        vec_free(&names);
        console_say(console, SEVERITY_NOTE, "%s", list.text);
        return true;
    }
    bool loaded;
    without_lock (&console->session->lock)
        loaded = theme_load(name, &console->theme, error);
    if (loaded)
        terminal_forget();
    return loaded;
}

static bool use_view(struct console *console, const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (int id = 0; id < VIEW_COUNT; id++) {
        if (!strcasecmp(name, views[id]->name) || !strcmp(name, label_printf("%d", id).text)) {
            console_show_view(console, id);
            return true;
        }
        suggestion_offer(&suggestion, views[id]->name);
    }
    return fail(error, "there is no view \"%s\"%s", name, suggestion_text(&suggestion).text);
}

static bool open_port(struct console *console, const char *target, struct error *error)
{
    const struct session *session = console->session;
    struct port_list ports = {0};
    bool found = !*target || target_ports(session->fabric, session->config, target, &ports, error);
    if (ports.count)
        console_select_port(console, ports.at[ports.count > 1 && !ports.at[0]->number]);
    if (found)
        console_show_view(console, VIEW_PORT);
    vec_free(&ports);
    return found;
}

const struct console_command console_commands[] = {
    {"port", "[TARGET]", "open a port in the Port view", open_port},
    {"view", "VIEW", "go to a view, by name or number", use_view},
    {"theme", "[THEME]", "switch to a theme, by name or path; alone, list them", use_theme},
    {0},
};

/* The rest of a line as one word: without its quotes, backslashes and outer blanks. */
static char *one_argument(const char *text)
{
    char *word = xstrdup(text), *to = word, *end = word, quote = 0;
    for (text += strspn(text, " "); *text; text++) {
        if (quote ? *text == quote : *text == '"' || *text == '\'') {
            quote = quote ? 0 : *text;
            continue;
        }
        bool escaped = *text == '\\' && text[1] && quote != '\'';
        text += escaped;
        *to++ = *text;
        if (*text != ' ' || quote || escaped)
            end = to;
    }
    *end = 0;
    return word;
}

static bool run_own_command(struct console *console, const char *name, const char *rest)
{
    const struct console_command *command = console_commands;
    while (command->name && strcmp(command->name, name) != 0)
        command++;
    if (!command->name)
        return false;
    struct error error;
    char *argument = one_argument(rest);
    if (!command->run(console, argument, &error))
        console_say(console, SEVERITY_ERROR, "%s", error.text);
    free(argument);
    return true;
}

static void refuse_unknown(struct console *console, const char *name)
{
    struct strings known = {0};
    struct suggestion suggestion = {.typed = name};
    complete_word(console, "", "", false, &known);
    vec_each (word, &known)
        suggestion_offer(&suggestion, *word);
    console_say(console, SEVERITY_ERROR, "there is no command \"%s\"%s", name,
                suggestion.best ? suggestion_text(&suggestion).text : "; ? lists them");
    strings_free(&known);
}

void console_run_typed(struct console *console, const char *line)
{
    line += strspn(line, " :");
    if (!*line || *line == '#')
        return;
    char *name = xstrndup(line, strcspn(line, " "));
    const char *rest = line + strlen(name) + strspn(line + strlen(name), " ");
    const struct action *action = action_named(console, strcmp(name, "q") ? name : "quit");
    if (!run_own_command(console, name, rest)) {
        if (command_of_line(line))
            console_run(console, "%s", line);
        else if (action && *rest)
            console_say(console, SEVERITY_ERROR, "%s takes no arguments", name);
        else if (action)
            action_run(console, action);
        else
            refuse_unknown(console, name);
    }
    free(name);
}
