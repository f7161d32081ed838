/* The loop, and what the console does for views. */
#include "frame.h"
#include "guard.h"
#include "sm/master.h"
#include "sm/monitor.h"
#include "sm/session/jobs.h"
#include "sm/session/review.h"
#include "sm/sim.h"

#include <locale.h>

static const double IDLE_TICK = 0.25, BUSY_TICK = 0.1, SHORTEST_TICK = 0.015;

const struct view *const views[VIEW_COUNT] = {
    &overview_view, &fabric_view, &port_view,    &traffic_view,
    &policy_view,   &checks_view, &changes_view, &learn_view,
};

void strings_free(struct strings *strings)
{
    vec_each (string, strings)
        free(*string);
    vec_free(strings);
}

struct session *console_session(const struct console *console)
{
    return console->session;
}

void console_show_view(struct console *console, enum view_id view)
{
    pager_close(&console->pager);
    console->view = view;
    console->view_behind = VIEW_FABRIC;
}

void console_visit_view(struct console *console, enum view_id view)
{
    enum view_id from = console->view;
    console_show_view(console, view);
    console->view_behind = from;
}

void *console_view_state(struct console *console, enum view_id view)
{
    return console->states[view];
}

struct port *console_port(const struct console *console)
{
    return console->port;
}

void console_select_port(struct console *console, struct port *port)
{
    if (!port || port == console->port)
        return;
    console->port = port;
    session_focus(console->session, port);
    monitor_watch(console->session->monitor, port);
}

void console_show_message(struct console *console, enum severity severity, const char *text)
{
    error_set(&console->message, "%s", text);
    console->message_severity = severity;
}

/* Ordinary news stays in the log, and does not interrupt. */
static void follow_log(struct console *console)
{
    const struct session *session = console->session;
    if (session->log_count - console->log_seen > LOG_ENTRIES)
        console->log_seen = session->log_count - LOG_ENTRIES;
    for (; console->log_seen < session->log_count; console->log_seen++) {
        const struct log_entry *entry = &session->log[console->log_seen % LOG_ENTRIES];
        if (entry->severity != SEVERITY_NOTE &&
            (!*console->message.text || entry->severity >= console->message_severity))
            console_show_message(console, entry->severity, entry->text);
    }
}

void console_say(struct console *console, enum severity severity, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    session_log(console->session, severity, "%s", text);
    console->log_seen = console->session->log_count;
    console->said[(console->log_seen - 1) % LOG_ENTRIES] = console->log_seen;
    console_show_message(console, severity, text);
    free(text);
}

bool console_has_said(const struct console *console, size_t entry)
{
    return console->said[entry % LOG_ENTRIES] == entry + 1;
}

void console_confirm(struct console *console, const char *question,
                     void (*yes)(struct console *console, void *state))
{
    char *copy = xstrdup(question);
    free(console->dialog.question);
    console->dialog = (struct dialog){copy, yes, console->states[console->view]};
}

bool console_edit_file(struct console *console, const char *path, int line, struct error *error)
{
    assert(!lock_is_held(&console->session->lock));
    const char *editor = getenv("EDITOR");
    if (!editor || !*editor)
        editor = getenv("VISUAL");
    if (!editor || !*editor)
        editor = "vi";
    /* The shell splits "emacs -nw"; the file's name never passes through it as code. */
    char *script = xasprintf("%s \"$@\"", editor);
    char *file = xasprintf("%s%s", *path == '/' ? "" : "./", path);
    struct label place = label_printf("+%d", line);
    char *argv[] = {"sh", "-c", script, "sh", line > 0 ? place.text : file, line > 0 ? file : NULL,
                    NULL};
    bool edited = terminal_run(argv, error);
    free(script);
    free(file);
    return edited || fail(error, "the editor (%s) failed: %s", editor, error->text);
}

/* A demo's full link, a recording's busiest, or else the first switch port on the way out of this
 * host. */
static struct port *port_worth_showing(const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    struct port *port = session->sim ? sim_focus(session->sim, fabric) : NULL;
    const struct port *recorded =
        session->options.replay ? monitor_main_port(session->monitor) : NULL;
    if (port || recorded)
        return port ? port : fabric->ports.at[recorded->index];
    if (fabric->local && fabric->local->peer && fabric->local->peer->node->type == NODE_SWITCH)
        return fabric->local->peer;
    fabric_each_port (cabled, fabric) {
        if (cabled->peer)
            return cabled;
    }
    return fabric_next_port(fabric, 0);
}

static double next_tick(struct console *console)
{
    const struct view *view = views[console->view];
    double usual = console->runner.queue.count ? BUSY_TICK : IDLE_TICK;
    double wanted = view->animate ? view->animate(console, console->states[console->view]) : 0;
    return wanted <= 0 || wanted > usual ? usual : wanted < SHORTEST_TICK ? SHORTEST_TICK : wanted;
}

void console_draw(struct console *console)
{
    char line[512];
    while (guard_take_line(line, sizeof line)) {
        if (*line)
            session_log(console->session, SEVERITY_NOTE, "%s", line);
    }
    follow_log(console);
    struct rect size = terminal_size();
    chrome_draw(console, canvas_begin(size.width, size.height));
}

/* Each key sees the layout that the one before it left, however fast they come. False if none came.
 */
static bool handle_keys(struct console *console)
{
    double until = monotonic_seconds() + BUSY_TICK;
    struct key key;
    for (bool first = true; !console->quitting && monotonic_seconds() < until; first = false) {
        if (!terminal_read_key(&key))
            return !first;
        lock_take(&console->session->lock);
        if (!first && !console->prompt.open)
            console_draw(console);
        keys_handle(console, key);
        lock_release(&console->session->lock);
    }
    terminal_wake();
    return true;
}

static void run_loop(struct console *console)
{
    struct lock *lock = &console->session->lock;
    while (!console->quitting) {
        console_draw(console);
        double tick = next_tick(console);
        lock_release(lock);
        terminal_show(canvas_picture(), &console->theme);
        unsigned events = terminal_wait(tick);
        bool had_keys = !(events & TERMINAL_QUIT) && handle_keys(console);
        lock_take(lock);
        /* For the count on the Checks tab, which is not worth a key's time. */
        if (!had_keys && !console->session->writing)
            review_findings(console->session);
        if (events & TERMINAL_RELOAD && master_is_active(console->session->master))
            runner_reload(console);
        else if (events)
            console->quitting = true;
    }
}

void console_open_views(struct console *console, struct port *port)
{
    for (int id = 0; id < VIEW_COUNT; id++)
        console->states[id] = xcalloc(1, views[id]->state_size + 1);
    session_go_live(console->session);
    if (!console->session->is_preview)
        session_follow_jobs(console->session);
    console_select_port(console, port ? port : port_worth_showing(console->session));
    if (console->session->options.demo && console->view == VIEW_FABRIC)
        console_show_message(console, SEVERITY_NOTE,
                             "Try it: 2 opens this link, + + raises a weight, and p pushes it.");
    if (console->options->prepare)
        console->options->prepare(console, console->options->context);
}

void console_close_views(struct console *console)
{
    for (int id = 0; id < VIEW_COUNT; id++) {
        if (views[id]->release)
            views[id]->release(console->states[id]);
        free(console->states[id]);
    }
    pager_close(&console->pager);
    free(console->dialog.question);
    console->dialog = (struct dialog){0};
    canvas_release();
}

enum view_id console_usual_view(const struct session *session)
{
    const char *demo = session->options.demo;
    /* That demo is about finding the trouble, not about one link. */
    bool is_a_search = demo && !strcmp(demo, "victim");
    return session->options.read_only || is_a_search ? VIEW_OVERVIEW : VIEW_FABRIC;
}

static void run_views(struct console *console, struct port *port)
{
    runner_start(console);
    console_open_views(console, port);
    unsigned rules = thread_set_rules(THREAD_NO_DISK | THREAD_NO_WAIT);
    preview_replay_keys(console);
    run_loop(console);
    thread_set_rules(rules);
    runner_stop(console);
    console_close_views(console);
}

enum status console_main(struct session *session, const struct console_options *options,
                         struct error *error)
{
    struct console console = {.session = session, .options = options, .view = options->first_view};
    setlocale(LC_CTYPE, "");
    if (!session->preview && !fabric_next_port(session->fabric, 0)) {
        error_set(error, "the fabric has no ports to show");
        return STATUS_USAGE;
    }
    bool has_theme;
    without_lock (&session->lock)
        has_theme = theme_load(options->theme, &console.theme, error);
    if (!has_theme)
        return STATUS_USAGE;
    prompt_start(&console);
    if (!terminal_open(options->ascii, error)) {
        prompt_stop(&console);
        return STATUS_USAGE;
    }
    bool logged_to_stderr = session->log_to_stderr;
    session->log_to_stderr = false;
    struct port *port = NULL;
    bool attached = !session->preview || preview_run(&console, &port, error);
    if (attached)
        run_views(&console, port);
    prompt_stop(&console);
    vec_free(&console.held);
    terminal_close();
    session->log_to_stderr = logged_to_stderr;
    return attached || console.quitting ? STATUS_OK : STATUS_USAGE;
}
