/* Ways to get to a port without scrolling to it. */
#include "fabric.h"
#include "qos/model/target.h"
#include "sm/monitor.h"

#include <inttypes.h>

static bool node_matches(const struct node *node, const char *text)
{
    if (strncasecmp(text, "0x", 2) != 0)
        return strcasestr(node->name, text);
    return strcasestr(label_printf("%016" PRIx64, node->guid).text, text + 2);
}

/* The next match from `start` on, by `step` and round the ends; also counts them all. */
static struct node *search(const struct tree *tree, int start, int step, int *matches)
{
    struct node *first = NULL;
    int count = (int)tree->nodes.count;
    *matches = 0;
    for (int i = 0; i < count; i++) {
        struct node *node = tree->nodes.at[(start + count + i * step) % count];
        if (node_matches(node, tree->wanted.text) && !(*matches)++)
            first = node;
    }
    return first;
}

static bool go_to_target(struct console *console, const char *text, struct error *error)
{
    const struct session *session = console_session(console);
    struct port_list ports = {0};
    bool named = target_ports(session->fabric, session->config, text, &ports, error);
    if (named)
        console_select_port(console,
                            ports.count == 1 ? ports.at[0] : node_main_port(ports.at[0]->node));
    vec_free(&ports);
    return named;
}

/* Goes to the node of that very name, or else the first that matches; gives how many do. */
static int go_to_match(struct console *console, const char *text)
{
    struct tree *tree = fabric_view_tree(console);
    int matches;
    tree->wanted = label_printf("%s", text);
    struct node *best = search(tree, 0, 1, &matches);
    vec_each (node, &tree->nodes) {
        if (matches > 1 && (!strcmp((*node)->name, text) || !strcmp((*node)->short_name, text)))
            best = *node;
    }
    if (best)
        console_select_port(console, node_main_port(best));
    return matches;
}

/* A failed TARGET looks for names like it, which is too slow for each key on a large fabric. */
static void preview(struct console *console, void *state, const char *text)
{
    (void)state;
    struct error error;
    bool found = *text && (go_to_match(console, text) ||
                           (strpbrk(text, "/:") && go_to_target(console, text, &error)));
    if (!found)
        console_select_port(console, fabric_view_tree(console)->origin);
}

static bool accept(struct console *console, void *state, const char *text, struct error *error)
{
    (void)state;
    int matches = *text ? go_to_match(console, text) : 1;
    if (!matches && !go_to_target(console, text, error))
        return false;
    if (matches > 1)
        console_say(console, SEVERITY_NOTE, "%s match; n goes to the next, N back.",
                    text_count(matches, "node").text);
    return true;
}

void find_start(struct console *console, void *state)
{
    (void)state;
    fabric_view_tree(console)->origin = console_port(console);
    console_input(console,
                  &(struct question){"Find a node, NAME/P3, 0xGUID or lid:N", "", preview, accept});
}

static void find_again(struct console *console, int step)
{
    const struct tree *tree = fabric_view_tree(console);
    int matches, here = node_tree_place_of(tree, console_port(console)->node);
    struct node *node = search(tree, here < 0 ? 0 : here + step, step, &matches);
    if (!*tree->wanted.text)
        console_say(console, SEVERITY_HINT, "Press / to say what to find.");
    else if (!node)
        console_say(console, SEVERITY_HINT, "No node's name has \"%s\" in it.", tree->wanted.text);
    else
        console_select_port(console, node_main_port(node));
}

void find_next(struct console *console, void *state)
{
    (void)state;
    find_again(console, 1);
}

void find_previous(struct console *console, void *state)
{
    (void)state;
    find_again(console, -1);
}

void find_down_port(struct console *console, void *state)
{
    (void)state;
    const struct port_list *ports = &console_session(console)->fabric->ports;
    size_t here = console_port(console)->index;
    for (size_t i = 1; i <= ports->count; i++) {
        struct port *port = ports->at[(here + i) % ports->count];
        if (port->node->present && port->number && port->known && port->state != LINK_ACTIVE) {
            console_select_port(console, port);
            return;
        }
    }
    console_say(console, SEVERITY_NOTE, "Every port is Active.");
}

void find_busiest_port(struct console *console, void *state)
{
    (void)state;
    const struct session *session = console_session(console);
    struct port *busiest = NULL;
    double most = 0;
    fabric_each_port (port, session->fabric) {
        double load = monitor_load(session->monitor, port).value;
        if (load > most) {
            most = load;
            busiest = port;
        }
    }
    if (busiest)
        console_select_port(console, busiest);
    else
        console_say(console, SEVERITY_NOTE, "No port has shown any traffic yet.");
}

void follow_cable(struct console *console, void *state)
{
    (void)state;
    struct port *port = console_port(console);
    if (port->peer)
        console_select_port(console, port->peer);
    else
        console_say(console, SEVERITY_HINT, "%s has no link.", port_name(port).text);
}
