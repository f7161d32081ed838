/* A sweep: the steps in their order, each giving only what a port or a switch lacks. */
#include "lids.h"
#include "peers.h"
#include "routing/routing.h"
#include "sa.h"

enum {
    MOST_ROUNDS = 4
};

bool port_is_linked(const struct port *port)
{
    return port->peer && port->known && port->peer->known && port->state >= LINK_INIT &&
           port->peer->state >= LINK_INIT;
}

bool port_is_end(const struct port *port)
{
    return port == port_agent(port) && port->route && port->known;
}

unsigned port_mtu_code(const struct port *port)
{
    return mtu_to_code(port->number && port->mtu ? port->mtu : port->mtu_cap);
}

/* Not the address that it was given: it has been reset, or another SM has been at it. */
static bool has_strayed(struct master *master, const struct port *port)
{
    return port->lid != managed_port(master, port)->lid || port->lmc ||
           port->sm_lid != managed_port(master, master_port(master))->lid;
}

static void take_out_of_service(struct master *master, const struct port *port)
{
    struct managed_port *managed = managed_port(master, port);
    groups_drop_port(master, port);
    if (managed->in_service)
        reports_announce_port(master, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, port);
    managed->in_service = false;
}

static void forget_if_changed(struct master *master, const struct port *port)
{
    struct managed_port *managed = managed_port(master, port);
    bool is_end = port_is_end(port);
    bool is_up = port->node->present && (!port->number || port->state == LINK_ACTIVE);
    managed->reregister |= !managed->in_service;
    managed->resized = false;
    if (is_up && !(is_end && has_strayed(master, port))) {
        /* Enforcement is switched on only once the keys are in. */
        managed->configured &= managed->pkeys_programmed || !port_has_pkeys(port);
        managed->configured &=
            !is_end || port->gid_prefix == master->config->settings.subnet_prefix;
        return;
    }
    if (!port->number)
        switch_forget(master, port->node);
    if (!is_up && port == port_agent(port))
        take_out_of_service(master, port);
    managed->configured = managed->pkeys_programmed = managed->qos_programmed = managed->routed =
        false;
    managed->reregister = true;
}

static void take_stock(struct master *master)
{
    fabric_each_port (port, master->fabric) {
        struct managed_port *managed = managed_port(master, port);
        bool is_up = !port->number || port->state == LINK_ACTIVE;
        if (!is_up && port->state >= LINK_INIT)
            master_fault(master, port,
                         port->peer ? "it did not become Active"
                                    : "its link is up, but the far end is silent");
        if (is_up && managed->configured && port_is_end(port) && !managed->in_service) {
            managed->in_service = true;
            reports_announce_port(master, UMAD_SM_GID_IN_SERVICE_TRAP, port);
        }
    }
    if (master->fabric->local->number && master->fabric->local->state < LINK_INIT)
        master_fault(master, master->fabric->local, "the local port's link is down");
}

/* The engine has a say in SLs and in SL2VL. */
static void follow_routing(struct master *master)
{
    if (ports_follow_routing(master))
        ports_configure(master);
    qos_program(master, false);
}

/* Links between switches come up before routes over them are written, and hosts' links after there
 * are routes and an SA, so that nothing is ever sent into a link that drops it. A host joins its
 * groups when its link becomes Active, and would do so twice if it were told to after that. */
static void bring_up(struct master *master)
{
    lids_assign(master);
    vec_each (port, &master->fabric->ports)
        forget_if_changed(master, *port);
    switches_survey(master);
    pkeys_program(master);
    ports_configure(master);
    if (ports_retrain(master))
        ports_configure(master);
    if (!routing_update(master))
        return;
    follow_routing(master);
    ports_activate(master, false);
    if (routing_confirm(master))
        follow_routing(master);
    groups_follow_files(master);
    groups_update_trees(master, true);
    switches_write_tables(master);
    master->serving = master_is_active(master);
    ports_reregister(master);
    ports_activate(master, true);
    take_stock(master);
}

/* A sweep that went on beside a stronger master would undo that one's work. */
static bool look_again(struct master *master)
{
    struct error error;
    if (!session_rediscover(master->session, &error)) {
        master_fault(master, NULL, "%s", error.text);
        return false;
    }
    if (!master->session->options.once)
        peers_settle(master->peers);
    return master_is_active(master);
}

void sweep_run(struct master *master, bool rediscover)
{
    assert(session_has_turn(master->session));
    size_t faults_before = SIZE_MAX;
    master->sweeping = true;
    for (unsigned round = 0; round < MOST_ROUNDS && master_is_active(master); round++) {
        master->sweep_due = false;
        master->faults = 0;
        if ((rediscover || round) && !look_again(master))
            break;
        bring_up(master);
        if (!master->sweep_due && (!master->faults || master->faults >= faults_before))
            break;
        faults_before = master->faults;
    }
    master->sweeping = false;
    sweep_log_faults(master);
}

void sweep_partitions(struct master *master)
{
    pkeys_program(master);
    groups_follow_files(master);
    groups_update_trees(master, false);
    switches_write_tables(master);
    ports_reregister(master);
}

void sweep_log_faults(struct master *master)
{
    const char *text = master->fault.text;
    uint64_t news = master->faults ? hash_bytes(text, strlen(text)) : 0;
    if (news == master->logged_fault || !master_is_active(master))
        return;
    master->logged_fault = news;
    if (master->faults)
        session_log(master->session, SEVERITY_WARNING, "the sweep left %s; the first: %s",
                    text_count(master->faults, "fault").text, text);
    else
        session_log(master->session, SEVERITY_NOTE, "the sweep's faults have cleared");
}

/* No switch tells of our own link, nor of one between two adapters. */
static bool local_port_changed(struct master *master)
{
    struct port *port = master_port(master);
    struct mad_request request = {0};
    smp_get_port_info(&request, port);
    struct mad_reply reply = engine_call(master->session->engine, &request);
    return reply.outcome != MAD_OK ||
           wire_field(reply.payload, IB_PORT_STATE_F) != (unsigned)port->state ||
           wire_field(reply.payload, IB_PORT_SMLID_F) != managed_port(master, port)->lid;
}

/* Someone else's reading may have shown a link that waits to be brought up. */
static bool model_has_changed(struct master *master)
{
    fabric_each_port (port, master->fabric)
        if (port_is_linked(port) &&
            (port->state != LINK_ACTIVE || !managed_port(master, port)->configured))
            return true;
    return false;
}

bool sweep_is_needed(struct master *master)
{
    return master->faults || routing_is_stale(master) || model_has_changed(master) ||
           local_port_changed(master) || switches_report_change(master) || master->faults;
}
