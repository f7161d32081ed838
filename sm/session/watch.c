#include "watch.h"

#include "sm/mad/read.h"
#include "sm/master.h"
#include "sm/session/health.h"
#include "sm/session/worker.h"

/* A round is bounded, so on a large fabric it takes many to get round: at 72,000 ports, about a
 * minute for the links and eight for the tables, at some 2,000 MADs a second. */
enum {
    ROUND_SECONDS = 2,
    LINKS_A_ROUND = 2400,
    TABLES_A_ROUND = 300,
    PKEYS_A_ROUND = 100,
    UNREAD_A_TURN = 2000,
    ROUNDS_BETWEEN_RETRIES = 15,
};

struct watch {
    struct session *session;
    struct worker background, foreground;
    struct port *focus;
    size_t next_link, next_table, next_pkeys;
    uint64_t rounds;
    bool reported_gone;
};

/* The next `most` ports that pass, from *next on and wrapping round once. */
static struct port_list next_ports(const struct fabric *fabric, size_t *next, size_t most,
                                   bool (*passes)(const struct port *))
{
    struct port_list ports = {0};
    for (size_t seen = 0; seen < fabric->ports.count && ports.count < most; seen++) {
        struct port *port = fabric->ports.at[(*next)++ % fabric->ports.count];
        if (port->node->present && passes(port))
            *vec_add(&ports) = port;
    }
    return ports;
}

static bool is_reachable(const struct port *port)
{
    return port_agent(port)->route;
}

static bool has_readable_tables(const struct port *port)
{
    return port_carries_traffic(port) && !port->node->stale;
}

static void read_next(struct watch *watch, size_t *next, size_t most,
                      bool (*passes)(const struct port *), unsigned flags)
{
    struct port_list ports = next_ports(watch->session->fabric, next, most, passes);
    read_ports(watch->session, &ports, flags, PRIORITY_BACKGROUND, NULL);
    vec_free(&ports);
}

static bool has_read_pkeys(const struct port *port)
{
    return port->pkeys;
}

/* P_Keys are read on demand, but findings rest on them from then on. */
static void refresh_pkeys(struct watch *watch)
{
    struct port_list ports =
        next_ports(watch->session->fabric, &watch->next_pkeys, PKEYS_A_ROUND, has_read_pkeys);
    read_pkeys(watch->session, &ports, PRIORITY_BACKGROUND, NULL);
    vec_free(&ports);
}

/* Reads some PortInfo, and says whether the cabling or an address may have changed. */
static bool poll_links(struct watch *watch)
{
    struct session *session = watch->session;
    struct port_list ports =
        next_ports(session->fabric, &watch->next_link, LINKS_A_ROUND, is_reachable);
    struct before {
        bool up, stale;
        uint16_t lid;
    } *before = xcalloc(ports.count, sizeof *before);
    for (size_t i = 0; i < ports.count; i++)
        before[i] = (struct before){port_link_is_up(ports.at[i]), ports.at[i]->node->stale,
                                    ports.at[i]->lid};
    read_ports(session, &ports, READ_PORT_INFO, PRIORITY_BACKGROUND, NULL);

    bool changed = false;
    for (size_t i = 0; i < ports.count; i++) {
        const struct port *port = ports.at[i];
        changed |= before[i].up != port_link_is_up(port) || before[i].lid != port->lid ||
                   before[i].stale != port->node->stale;
    }
    free(before);
    vec_free(&ports);
    return changed;
}

static void report_gone(struct watch *watch)
{
    struct session *session = watch->session;
    if (watch->reported_gone)
        return;
    watch->reported_gone = true;
    fabric_each_node (node, session->fabric)
        node->stale = true;
    session->fabric->topology_revision++;
    session_log(session, SEVERITY_ERROR,
                "%s is gone, so all that is shown is stale; the draft is kept, and `save` writes "
                "it to the files",
                session->transport->name);
}

static void read_unread(struct watch *watch, unsigned flags)
{
    struct session *session = watch->session;
    for (size_t next = 0; next < session->fabric->ports.count && !watch->background.stopping;)
        read_next(watch, &next, UNREAD_A_TURN, has_readable_tables, flags | READ_MISSING);
}

void watch_round(struct watch *watch)
{
    struct session *session = watch->session;
    struct error error;
    bool changed = poll_links(watch);
    health_update(session);
    if (engine_port_is_gone(session->engine)) {
        report_gone(watch);
        return;
    }
    changed |= session->unanswered_links && ++watch->rounds % ROUNDS_BETWEEN_RETRIES == 0;
    /* As master we hear of changes by traps, and sweep. */
    if (changed && !master_is_active(session->master) && !watch->background.stopping &&
        !session_rediscover(session, &error))
        session_log(session, SEVERITY_WARNING, "%s", error.text);
    read_managers(session);
    health_update(session);
    read_next(watch, &watch->next_table, TABLES_A_ROUND, has_readable_tables, READ_OVERVIEW);
    refresh_pkeys(watch);
    read_unread(watch, READ_OVERVIEW);
    read_unread(watch, READ_ALL_ROWS);
}

static void run_background(void *context)
{
    struct watch *watch = context;
    read_managers(watch->session);
    read_unread(watch, READ_OVERVIEW);
    do
        watch_round(watch);
    while (worker_rest(&watch->background, ROUND_SECONDS));
}

static void run_foreground(void *context)
{
    struct watch *watch = context;
    do {
        struct port *ends[2] = {watch->focus, watch->focus ? watch->focus->peer : NULL};
        struct port_list ports = {ends, (ends[0] != NULL) + (ends[1] != NULL)};
        read_ports(watch->session, &ports, READ_WHOLE, PRIORITY_SCREEN, NULL);
        read_pkeys(watch->session, &ports, PRIORITY_SCREEN, NULL);
    } while (worker_rest(&watch->foreground, ROUND_SECONDS));
}

struct watch *watch_start(struct session *session)
{
    struct watch *watch = xcalloc(1, sizeof *watch);
    watch->session = session;
    if (session->options.stepped_clock) {
        watch_round(watch);
    } else {
        worker_start(&watch->foreground, &session->lock, run_foreground, watch);
        worker_start(&watch->background, &session->lock, run_background, watch);
    }
    return watch;
}

void watch_focus(struct watch *watch, struct port *port)
{
    if (watch->focus != port)
        worker_wake(&watch->foreground);
    watch->focus = port;
}

void watch_stop(struct watch *watch)
{
    if (!watch)
        return;
    worker_stop(&watch->background);
    worker_stop(&watch->foreground);
    free(watch);
}
