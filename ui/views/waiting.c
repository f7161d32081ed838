#include "waiting.h"

#include "qos/model/names.h"
#include "qos/model/target.h"

#include <ctype.h>
#include <inttypes.h>

bool waiting_matters(const struct traffic *traffic)
{
    return figure_has_value(traffic->stall) ? traffic->stall.value >= LEAST_STALL
                                            : figure_shows_waiting(traffic->wait);
}

struct label waiting_cell(const struct traffic *traffic)
{
    if (figure_has_value(traffic->stall))
        return label_printf(traffic->stall.value > 0 && !waiting_matters(traffic) ? "<1%%"
                                                                                  : "%.0f%%",
                            100 * traffic->stall.value);
    return traffic->wait.kind == FIGURE_UNSUPPORTED ? label_printf("-")
                                                    : traffic_stall_text(traffic);
}

struct label waiting_text(const struct traffic *traffic)
{
    if (traffic->stall.value == 0)
        return label_printf("not stalled");
    if (figure_has_value(traffic->stall))
        return label_printf("stalled %s, %s lost", waiting_cell(traffic).text,
                            text_rate(traffic->lost.value).text);
    return label_printf(figure_has_value(traffic->wait) ? "waits %s, tick unknown"
                                                        : "wait counter: %s",
                        traffic_stall_text(traffic).text);
}

const char *congestion_word(enum congestion_role role, const struct congestion_tree *tree)
{
    static const char *const words[] = {
        [ROLE_NONE] = "",          [ROLE_UNEXPLAINED] = "no root",
        [ROLE_VICTIM] = "victim?", [ROLE_SENDER] = "held back",
        [ROLE_BRANCH] = "branch",  [ROLE_ROOT] = "root",
    };
    return role == ROLE_ROOT && !tree->sure ? "root?" : words[role];
}

enum role congestion_colour(enum congestion_role role)
{
    return role == ROLE_ROOT ? ROLE_ERROR : role >= ROLE_SENDER ? ROLE_WARNING : ROLE_HINT;
}

struct label waiting_summary(const struct monitor *monitor, const struct port *port, int columns)
{
    const struct congestion_tree *tree;
    enum congestion_role role = congestion_role(monitor_congestion(monitor), port, &tree);
    struct traffic traffic = monitor_measured_traffic(monitor, port);
    if (!waiting_matters(&traffic) && role == ROLE_ROOT)
        return label_printf("%s of congestion", tree->sure ? "a root" : "may be a root");
    if (!waiting_matters(&traffic))
        return label_printf("%s", role == ROLE_VICTIM ? "may be a victim of congestion" : "");
    struct label text = waiting_text(&traffic);
    struct label both = label_printf("%s: %s", congestion_word(role, tree), text.text);
    return role && text_columns(both.text) <= columns ? both : text;
}

/* A name from the fabric goes into a command only if nothing in it has a meaning there. */
static bool names_only_itself(const struct session *session, const struct port *port)
{
    struct port_list found = {0};
    struct error error;
    const char *name = port->node->short_name;
    bool plain = isalnum((unsigned char)*name) && !port->node->tag;
    for (; *name; name++)
        plain &= isalnum((unsigned char)*name) || strchr("-_.", *name);
    plain = plain &&
            target_ports(session->fabric, session->config, port_name(port).text, &found, &error) &&
            found.count == 1 && found.at[0] == port;
    vec_free(&found);
    return plain;
}

void list_hosts_through(struct console *console, const struct port *port)
{
    if (names_only_itself(console_session(console), port))
        console_run(console, "through %s", port_name(port).text);
    else
        console_run(console, "through 0x%016" PRIx64 "/P%u", port->node->guid, port->number);
}

void list_hosts_here(struct console *console, void *state)
{
    (void)state;
    list_hosts_through(console, console_port(console));
}
