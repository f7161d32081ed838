/* PortInfo: addresses, link settings, and the way from Init to Active. */
#include "routing/routing.h"
#include "visit.h"

#include <infiniband/umad_types.h>
#include <sys/param.h>

/* The head-of-queue lifetimes are powers of two of 4.096 us; all are OpenSM's defaults. */
enum {
    QUEUE_LIFE = 18,
    QUEUE_LIFE_TO_HOST = 16,
    STALL_COUNT = 7,
    ERROR_THRESHOLD = 8,
};

void ports_note_info(struct master *master, struct port *port, const uint8_t *info)
{
    memcpy(managed_port(master, port)->info, info, IB_SMP_DATA_SIZE);
    smp_decode_port_info(info, master->fabric, port);
}

bool ports_start_set(struct visit *visit, struct mad_request *request)
{
    if (smp_set_port_info(request, visit->port, visit->managed->info))
        return true;
    master_fault(visit->master, visit->port, "it has an M_Key that is not known; give it with -y");
    return false;
}

static unsigned link_vls(struct master *master, const struct port *port)
{
    const struct port *far = port->peer ? port->peer : port;
    unsigned wanted = managed_port(master, port)->kept_vls;
    if (!wanted)
        wanted = managed_port(master, far)->kept_vls;
    if (!wanted)
        wanted = settings_link_vls(&master->config->settings, port);
    unsigned both_have = MIN(port->vl_cap, far->vl_cap);
    return MIN(wanted, both_have);
}

/* Changing either under traffic takes a bounce, so a running link keeps what it has. */
static void match_link(struct master *master, const struct port *port, uint8_t *info)
{
    const struct port *far = port->peer ? port->peer : port;
    unsigned mtu = mtu_to_code(MIN(port->mtu_cap, far->mtu_cap));
    unsigned vls = vls_to_code(link_vls(master, port));
    if (port->peer && (port->state == LINK_ACTIVE || far->state == LINK_ACTIVE))
        return;
    if (mtu)
        mad_set_field(info, 0, IB_PORT_NEIGHBOR_MTU_F, mtu);
    if (vls)
        mad_set_field(info, 0, IB_PORT_OPER_VLS_F, vls);
}

unsigned port_sm_sl(const struct master *master, const struct port *port)
{
    return routing_path_sl(master, port, master_port(master), master->config->settings.sm_sl);
}

static void set_address(struct master *master, const struct port *port, uint8_t *info)
{
    const struct settings *settings = &master->config->settings;
    mad_set_field(info, 0, IB_PORT_LID_F, managed_port(master, port)->lid);
    mad_set_field(info, 0, IB_PORT_LMC_F, 0);
    mad_set_field(info, 0, IB_PORT_SMLID_F, managed_port(master, master_port(master))->lid);
    mad_set_field(info, 0, IB_PORT_SMSL_F, port_sm_sl(master, port));
    mad_set_field64(info, 0, IB_PORT_GID_PREFIX_F, settings->subnet_prefix);
    mad_set_field(info, 0, IB_PORT_SUBN_TIMEOUT_F, settings->subnet_timeout);
}

static void set_switch_port(struct master *master, const struct port *port, uint8_t *info)
{
    bool to_host = port->peer->node->type != NODE_SWITCH;
    bool enforces = to_host && managed_port(master, port)->pkeys_programmed;
    mad_set_field(info, 0, IB_PORT_HOQ_LIFE_F, to_host ? QUEUE_LIFE_TO_HOST : QUEUE_LIFE);
    mad_set_field(info, 0, IB_PORT_VL_STALL_COUNT_F, STALL_COUNT);
    mad_set_field(info, 0, IB_PORT_PART_EN_INB_F, enforces);
    mad_set_field(info, 0, IB_PORT_PART_EN_OUTB_F, enforces);
}

static void write_settings(struct master *master, const struct port *port, uint8_t *info)
{
    if (port_is_end(port))
        set_address(master, port, info);
    else
        set_switch_port(master, port, info);
    if (port_is_linked(port) || (port->number == 0 && port->node->sw.enhanced_port0))
        match_link(master, port, info);
    if (port->number) {
        mad_set_field(info, 0, IB_PORT_LOCAL_PHYS_ERR_F, ERROR_THRESHOLD);
        mad_set_field(info, 0, IB_PORT_OVERRUN_ERR_F, ERROR_THRESHOLD);
    }
}

static bool lacks_settings(struct master *master, const struct port *port)
{
    const struct managed_port *managed = managed_port(master, port);
    return !managed->configured && (port_is_end(port) ? managed->lid != 0 : port_is_linked(port));
}

static bool wants_configuring(struct master *master, const struct port *port)
{
    return lacks_settings(master, port) || managed_port(master, port)->recheck;
}

static bool configure_next(struct visit *visit, struct mad_request *request)
{
    if (visit->step == 0) {
        smp_get_port_info(request, visit->port);
        return true;
    }
    if (!lacks_settings(visit->master, visit->port) || !ports_start_set(visit, request))
        return false;
    uint8_t unchanged[IB_SMP_DATA_SIZE];
    memcpy(unchanged, request->payload, sizeof unchanged);
    write_settings(visit->master, visit->port, request->payload);
    visit->managed->configured = !memcmp(unchanged, request->payload, sizeof unchanged);
    return !visit->managed->configured;
}

static bool configure_done(struct visit *visit, const uint8_t *payload)
{
    struct port *port = visit->port;
    enum link_state before = port->state;
    unsigned vls = port->vls, mtu = port->mtu;
    ports_note_info(visit->master, port, payload);
    if (port->number && port->state != before)
        visit->master->sweep_due = true;
    visit->managed->recheck = false;
    if (visit->step == 0)
        return true;
    visit->managed->resized |=
        port->node->type != NODE_SWITCH && (port->vls != vls || port->mtu != mtu);
    visit->managed->configured = !port_is_end(port) || port->lid == visit->managed->lid;
    return visit->managed->configured;
}

void ports_configure(struct master *master)
{
    static const struct visitor configure = {"PortInfo", 0, configure_next, configure_done};
    uint64_t revision = master->fabric->topology_revision;
    visit_ports(master, wants_configuring, &configure, NULL);
    if (master->fabric->topology_revision != revision)
        fabric_index(master->fabric);
}

bool ports_follow_routing(struct master *master)
{
    bool any = false;
    fabric_each_port (port, master->fabric) {
        struct managed_port *managed = managed_port(master, port);
        if (managed->configured && port_is_end(port) && port->sm_sl != port_sm_sl(master, port)) {
            managed->configured = false;
            any = true;
        }
    }
    return any;
}

static bool can_advance(struct master *master, const struct port *port)
{
    if ((port->state != LINK_INIT && port->state != LINK_ARMED) ||
        !managed_port(master, port)->configured)
        return false;
    if (port->number == 0)
        return port->node->sw.enhanced_port0;
    /* Old routes may lead into it, and it may be the wrong cable or have too few VLs for them. */
    if (routing_is_refused(master) && port_joins_switches(port))
        return false;
    return port_is_linked(port) && managed_port(master, port->peer)->configured;
}

static bool can_advance_between_switches(struct master *master, const struct port *port)
{
    return can_advance(master, port) && port->peer && port->node->type == NODE_SWITCH &&
           port->peer->node->type == NODE_SWITCH;
}

static bool advance_next(struct visit *visit, struct mad_request *request)
{
    const enum link_state *goal = visit->context;
    const struct port *port = visit->port;
    if (visit->step > 0) {
        smp_get_port_info(request, port);
        return visit->step == 1 && port->state < *goal;
    }
    if (port->state + 1 != *goal || (port->peer && port->peer->state + 1 < *goal) ||
        !ports_start_set(visit, request))
        return false;
    mad_set_field(request->payload, 0, IB_PORT_STATE_F, *goal);
    return true;
}

static bool advance_done(struct visit *visit, const uint8_t *payload)
{
    const enum link_state *goal = visit->context;
    ports_note_info(visit->master, visit->port, payload);
    return visit->port->state >= *goal;
}

/* A port refuses the state that it is in already, as when the answer to a first try was lost. */
static bool ask_if_there_already(struct visit *visit, const struct mad_reply *reply)
{
    return visit->step == 0 && reply->outcome == MAD_REJECTED &&
           reply->status == UMAD_STATUS_INVALID_ATTR_VALUE;
}

void ports_activate(struct master *master, bool hosts_too)
{
    static const struct visitor advance = {"PortState", 0, advance_next, advance_done,
                                           ask_if_there_already};
    for (enum link_state goal = LINK_ARMED; goal <= LINK_ACTIVE; goal++)
        visit_ports(master, hosts_too ? can_advance : can_advance_between_switches, &advance,
                    &goal);
}

static bool owes_reregistering(struct master *master, const struct port *port)
{
    const struct managed_port *managed = managed_port(master, port);
    return managed->reregister && managed->configured && port_is_end(port) &&
           port->state >= LINK_INIT && port->capabilities & CAP_CLIENT_REREGISTER;
}

static bool reregister_next(struct visit *visit, struct mad_request *request)
{
    if (visit->step == 0) {
        smp_get_port_info(request, visit->port);
        return true;
    }
    if (visit->step > 1 || !ports_start_set(visit, request))
        return false;
    mad_set_field(request->payload, 0, IB_PORT_CLIENT_REREG_F, 1);
    return true;
}

static bool reregister_done(struct visit *visit, const uint8_t *payload)
{
    ports_note_info(visit->master, visit->port, payload);
    visit->managed->reregister = visit->step == 0;
    return true;
}

void ports_reregister(struct master *master)
{
    static const struct visitor reregister = {"ClientReregister", 0, reregister_next,
                                              reregister_done};
    visit_ports(master, owes_reregistering, &reregister, NULL);
}
