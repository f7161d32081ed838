/* The Fabric view of the cached topology, while the real session discovers.
 *
 * The cached fabric has a session of its own, with no engine, which is thrown away whole. Keys that
 * only look around act on it; any other waits for the real one, and so do those after it. */
#include "frame.h"

static const double TICK = 0.25;

struct discovery {
    struct session *session;
    struct worker worker;
    struct error error;
    bool attached;
    atomic_bool over;
};

static void discover(void *context)
{
    struct discovery *discovery = context;
    discovery->attached = session_attach(discovery->session, &discovery->error);
    discovery->over = true;
    terminal_wake();
}

static bool only_looks(const struct console *console, struct key key)
{
    static const char *const lookers[] = {"find", "find-next", "find-previous", "other-end",
                                          "fold", "fold-all",  "next-down",     "map",
                                          "quit", "redraw",    "suspend"};
    const struct action *action = keys_action(console, key.code);
    for (size_t i = 0; action && i < COUNT_OF(lookers); i++)
        if (!strcmp(action->name, lookers[i]))
            return true;
    return !action && key.code != PRESS_CLICK;
}

static void take_key(struct console *console, struct key key)
{
    struct held_keys *held = &console->held;
    if (console->prompt.open || (!held->count && !key.alt && only_looks(console, key))) {
        keys_handle(console, key);
    } else if (key.code == CONTROL('C')) {
        console->quitting = true;
    } else if (key.code != PRESS_CLICK) {
        *vec_add(held) = key;
        console_show_message(console, SEVERITY_NOTE,
                             "What you typed will run once discovery is done. Ctrl-C quits.");
    }
}

static void look_around(struct console *console, const struct discovery *discovery)
{
    struct lock *lock = &console->session->lock;
    while (!console->quitting &&
           (!discovery->over || (discovery->attached && console->prompt.open))) {
        console_draw(console);
        lock_release(lock);
        terminal_show(canvas_picture(), &console->theme);
        console->quitting = terminal_wait(TICK);
        struct key key;
        while (!console->quitting && terminal_read_key(&key)) {
            lock_take(lock);
            take_key(console, key);
            if (!console->prompt.open)
                console_draw(console);
            lock_release(lock);
        }
        lock_take(lock);
    }
}

/* The same port of the same node, by the same name and with the same neighbour. */
static struct port *found_again(const struct fabric *fabric, const struct port *cached)
{
    struct node *node = fabric_node_by_guid(fabric, cached->node->guid);
    if (!node || node->type != cached->node->type || cached->number > node->port_count ||
        strcmp(node->name, cached->node->name) != 0)
        return NULL;
    struct port *port = &node->ports[cached->number];
    bool same_peer = port->peer && cached->peer ? port->peer->node->guid == cached->peer->node->guid
                                                : port->peer == cached->peer;
    return same_peer ? port : NULL;
}

static struct port *hand_over(struct console *console, struct session *session, bool attached)
{
    struct port *port = attached ? found_again(session->fabric, console->port) : NULL;
    console->session = session;
    console->port = NULL;
    console->census.taken = false;
    console->log_seen = 0;
    *console->message.text = '\0';
    if (!port && console->held.count) {
        console->held.count = 0;
        session_log(session, SEVERITY_WARNING,
                    "the selected port has changed, so what you typed was not run");
    }
    return port;
}

bool preview_run(struct console *console, struct port **port, struct error *error)
{
    struct session *session = console->session, *preview = session->preview;
    struct discovery discovery = {session};
    session->preview = NULL;
    worker_start(&discovery.worker, &session->lock, discover, &discovery);
    lock_release(&session->lock);

    lock_take(&preview->lock);
    console->session = preview;
    console->view = VIEW_FABRIC;
    console_open_views(console, NULL);
    const struct port *first = console->port;
    look_around(console, &discovery);
    if (console->port == first && !console->held.count)
        console->view = console->options->first_view;
    console_close_views(console);
    lock_release(&preview->lock);

    lock_take(&session->lock);
    if (console->quitting)
        session_interrupt_attach(session);
    worker_stop(&discovery.worker);
    *port = hand_over(console, session, discovery.attached);
    lock_release(&session->lock);
    lock_take(&preview->lock);
    session_close(preview);
    lock_take(&session->lock);
    if (!discovery.attached && !console->quitting)
        *error = discovery.error;
    return discovery.attached && !console->quitting;
}

void preview_replay_keys(struct console *console)
{
    for (size_t i = 0; i < console->held.count && !console->quitting; i++) {
        if (!console->prompt.open)
            console_draw(console);
        keys_handle(console, console->held.at[i]);
    }
}
