/* The master's life: starting, the thread that keeps the fabric up, and stopping. */
#include "lids.h"
#include "peers.h"
#include "routing/routing.h"
#include "sa.h"
#include "sm/sim.h"

#include <math.h>

/* After a sweep, so that a flapping link cannot keep pushes from their turn. */
#define SWEEP_PAUSE_SECONDS 0.1

enum {
    POLLS_A_REDISCOVERY = 30
};

struct managed_node *managed_node(struct master *master, const struct node *node)
{
    while (master->nodes.count <= node->index)
        vec_add(&master->nodes);
    struct managed_node **managed = &master->nodes.at[node->index];
    if (*managed)
        return *managed;
    *managed = xcalloc(1, sizeof **managed + (node->port_count + 1) * sizeof(struct managed_port));

    return *managed;
}

struct managed_port *managed_port(struct master *master, const struct port *port)
{
    return &managed_node(master, port->node)->ports[port->number];
}

struct port *master_port(const struct master *master)
{
    return port_agent(master->fabric->local);
}

void master_fault(struct master *master, const struct port *port, const char *format, ...)
{
    if (master->faults++)
        return;
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    error_set(&master->fault, "%s%s%s", port ? port_name(port).text : "", port ? ": " : "", text);
    free(text);
}

void master_ask_for_sweep(struct master *master)
{
    master->sweep_due = true;
    worker_wake(&master->worker);
}

void master_reconnect_flows(struct master *master)
{
    struct session *session = master->session;
    if (!session->sim || !master->serving || !engine_is_listening(session->engine))
        return;
    lock_release(&session->lock);
    sim_reconnect_flows(session->sim);
    lock_take(&session->lock);
}

void master_handle(void *context, const struct mad_packet *packet)
{
    struct master *master = context;
    unsigned class = wire_field(packet->bytes, IB_MAD_MGMTCLASS_F);
    if (class == IB_SA_CLASS)
        sa_handle(master, packet);
    else if (wire_is_smp(class) && wire_field(packet->bytes, IB_MAD_METHOD_F) == UMAD_METHOD_TRAP)
        traps_handle(master, packet);
    else if (wire_is_smp(class))
        peers_handle(master->peers, packet);
}

struct upkeep {
    double last_poll, next_sweep;
    unsigned polls;
};

static double next_poll(const struct master *master, const struct upkeep *upkeep)
{
    unsigned interval = master->config->settings.sweep_interval;
    return interval ? upkeep->last_poll + interval : INFINITY;
}

static void poll_fabric(struct master *master, struct upkeep *upkeep)
{
    peers_settle(master->peers);
    /* A lost trap 144 shows in no switch's state, so now and then everything is looked at. */
    if (++upkeep->polls % POLLS_A_REDISCOVERY == 0 || sweep_is_needed(master))
        master->sweep_due = true;
    upkeep->last_poll = monotonic_seconds();
}

static void do_what_is_due(struct master *master, struct upkeep *upkeep)
{
    if (monotonic_seconds() >= next_poll(master, upkeep))
        poll_fabric(master, upkeep);
    if (master->sweep_due && monotonic_seconds() >= upkeep->next_sweep) {
        sweep_run(master, true);
        upkeep->next_sweep = monotonic_seconds() + SWEEP_PAUSE_SECONDS;
    }
    if (master->groups->trees_are_old) {
        groups_update_trees(master, false);
        switches_write_tables(master);
        sweep_log_faults(master);
    }
}

static double time_to_rest(const struct master *master, const struct upkeep *upkeep)
{
    if (!master_is_active(master))
        return master->takeover ? 0 : -1;
    double next = master->groups->trees_are_old ? 0 : next_poll(master, upkeep);
    if (master->sweep_due)
        next = fmin(next, upkeep->next_sweep);
    return isinf(next) ? -1 : fmax(0, next - monotonic_seconds());
}

static void free_node(struct managed_node *managed, const struct node *node)
{
    if (!managed)
        return;
    node_each_port (port, node) {
        tables_clear(&managed->ports[port->number].sent_rows);
        vec_free(&managed->ports[port->number].pkeys);
        vec_free(&managed->ports[port->number].pkey_slots);
        vec_free(&managed->ports[port->number].joins);
        vec_free(&managed->ports[port->number].services);
    }
    forwarding_free(&managed->unicast);
    forwarding_free(&managed->multicast);
    free(managed);
}

static void forget_fabric(struct master *master)
{
    for (size_t i = 0; i < master->nodes.count; i++)
        free_node(master->nodes.at[i], master->fabric->nodes.at[i]);
    vec_free(&master->nodes);
    routing_free(master->router);
    memset(master->groups, 0, sizeof *master->groups);
}

static void bring_fabric_up(struct master *master)
{
    sweep_run(master, false);
    if (!master->serving)
        return;
    size_t switches = fabric_count_nodes(master->fabric, NODE_SWITCH);
    session_log(master->session, SEVERITY_NOTE, "master at %s, LID %u: %s and %s, routed by %s",
                port_name(master_port(master)).text, master_port(master)->lid,
                text_count(switches, "switch").text,
                text_count(fabric_count_nodes(master->fabric, NODE_CA), "host").text,
                master_routing(master).text);
}

/* The silence may only mean that the way to the master has changed, or that it has a successor. */
static bool should_take_over(struct master *master)
{
    struct error error;
    if (!session_rediscover(master->session, &error)) {
        session_log(master->session, SEVERITY_WARNING, "%s", error.text);
        return false;
    }
    return (peers_leave_it_to_us(master->peers) || master->takeover == TAKEOVER_HANDED) &&
           master->takeover && master->state == MANAGER_STANDBY;
}

/* As at a restart: what ports hold counts, and nothing that we gave them in an earlier term. */
static void take_over(struct master *master)
{
    struct error error;
    bool due = should_take_over(master);
    master->takeover = TAKEOVER_NONE;
    if (!due)
        return;
    forget_fabric(master);
    master->router = routing_new();
    reports_forget(master->reports);
    master->state = MANAGER_MASTER;
    if (!pkeys_allow_start(master, &error)) {
        master->state = MANAGER_INACTIVE;
        session_log(master->session, SEVERITY_ERROR, "ibqos does not take over: %s", error.text);
        return;
    }
    session_log(master->session, SEVERITY_WARNING, "taking over as the master subnet manager");
    files_start(master);
    bring_fabric_up(master);
}

static void keep_up(void *context)
{
    struct master *master = context;
    struct upkeep upkeep = {.last_poll = monotonic_seconds()};
    if (master->session->managers.count)
        peers_settle(master->peers);
    while (worker_rest(&master->worker, time_to_rest(master, &upkeep))) {
        session_begin_writing(master->session);
        if (master_is_active(master))
            do_what_is_due(master, &upkeep);
        else if (master->takeover)
            take_over(master);
        session_end_writing(master->session);
    }
}

struct master *master_start(struct session *session, struct error *error)
{
    struct master *master = xcalloc(1, sizeof *master);
    master->session = session;
    master->fabric = session->fabric;
    master->config = workspace_applied(session->workspace);
    master->state = MANAGER_MASTER;
    master->groups = xcalloc(1, sizeof *master->groups);
    master->router = routing_new();
    master->queries = queries_new();
    master->reports = reports_open(master);
    master->peers = peers_open(master);
    if (!peers_allow_start(master, error) || !lids_load(master, error) ||
        !pkeys_allow_start(master, error)) {
        master_stop(master);
        return NULL;
    }
    files_start(master);
    const struct manager *other = session_other_master(session);
    if (other)
        peers_stand_by(master->peers, other->port);
    if (!session->options.once && !engine_listen(session->engine, master_handle, master, error)) {
        master_stop(master);
        return NULL;
    }

    session_begin_writing(session);
    if (master_is_active(master))
        bring_fabric_up(master);
    session_end_writing(session);
    master_reconnect_flows(master);
    if (!session->options.once)
        worker_start(&master->worker, &session->lock, keep_up, master);
    return master;
}

void master_stop(struct master *master)
{
    if (!master)
        return;
    master->state = MANAGER_INACTIVE;
    master->serving = false;
    worker_stop(&master->worker);
    peers_close(master->peers);
    reports_close(master->reports);
    forget_fabric(master);
    queries_free(master->queries);
    subnet_free(master->subnet);
    free(master->groups);
    free(master->lids);
    free(master);
}

bool master_is_active(const struct master *master)
{
    return master && master->state == MANAGER_MASTER;
}

struct label master_status(const struct master *master, enum severity *severity)
{
    bool well = master_is_active(master) && !master->faults && !routing_has_fallen_back(master);
    *severity = well ? SEVERITY_NOTE : SEVERITY_WARNING;
    const struct manager *other = session_other_master(master->session);
    if (!master_is_active(master))
        return label_printf(
            "%s SM; %s%s", master->state == MANAGER_STANDBY ? "standby" : "disabled",
            other ? "master SM is " : "no master seen", other ? other->port->node->name : "");
    struct label engine = master_routing(master);
    bool chosen = *engine.text && master->config->settings.routing_engine;
    struct label role =
        chosen ? label_printf("master SM (%s)", engine.text) : label_printf("master SM");
    if (master->faults)
        return label_printf("%s, %s", role.text, text_count(master->faults, "fault").text);
    return label_printf("%s%s", role.text, master->sweeping ? ", sweeping" : "");
}

bool master_is_healthy(const struct master *master, struct error *error)
{
    if (!master_is_active(master))
        return fail(error, "ibqos is not the master subnet manager now");
    if (master->faults > 1)
        return fail(error, "%s, and %s", master->fault.text,
                    text_count(master->faults - 1, "other fault").text);
    return !master->faults || fail(error, "%s", master->fault.text);
}

bool master_sweep(struct master *master, struct error *error)
{
    sweep_run(master, true);
    return master_is_healthy(master, error);
}

void master_keep_vls(struct master *master, const struct port *port, unsigned vls)
{
    managed_port(master, port)->kept_vls = vls;
    if (port->peer)
        managed_port(master, port->peer)->kept_vls = vls;
}
