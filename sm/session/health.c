#include "sm/session/health.h"

#include "qos/check.h"
#include "qos/model/names.h"
#include "sm/master.h"
#include "sm/push/link.h"

enum {
    /* More links than this below their ends' rate, and than one in ten, are a choice of cables. */
    FEW_LINKS = 2,
    FEW_IN = 10,
};

/* What has been seen of the link at one port. */
struct link_history {
    struct port *peer;     /* the last that it was up with */
    struct link_rate best; /* with that peer */
    bool up;
    double went_down;
};

struct health {
    VEC(struct link_history) by_port;
    uint64_t topology_revision;
    struct link_faults faults;
    enum master_presence presence;
};

static bool is_faster(struct link_rate rate, struct link_rate other)
{
    return link_bits_per_second(rate) > link_bits_per_second(other);
}

static void follow_link(struct session *session, const struct port *port, struct link_history *seen)
{
    bool up = port_link_is_up(port);
    /* Both ends change, and an adapter's has nothing to add. */
    if (up != seen->up && (port->node->type == NODE_SWITCH || port == session->fabric->local))
        session_log(session, up ? SEVERITY_NOTE : SEVERITY_WARNING, "the link at %s %s",
                    port_name(port).text, up ? "came up" : "went down");
    if (seen->up && !up)
        seen->went_down = session_now(session);
    seen->up = up;
    if (up && port->peer && (port->peer != seen->peer || is_faster(port->rate, seen->best))) {
        seen->peer = port->peer;
        seen->best = port->rate;
    }
}

/* Of a cable's two ends: a switch's, and the lower switch's. */
static bool comes_first(const struct port *port, const struct port *peer)
{
    if ((port->node->type == NODE_SWITCH) != (peer->node->type == NODE_SWITCH))
        return port->node->type == NODE_SWITCH;
    return port->node->level != peer->node->level ? port->node->level < peer->node->level
                                                  : port->index < peer->index;
}

static bool has_lost(const struct health *health, const struct port *port, const struct port *peer)
{
    return port->node->present && port->state == LINK_DOWN &&
           health->by_port.at[port->index].peer == peer;
}

static bool has_slowed(const struct health *health, const struct port *port)
{
    const struct link_history *seen = &health->by_port.at[port->index];
    return seen->up && port->peer && link_bits_per_second(port->rate) > 0 &&
           is_faster(seen->best, port->rate);
}

static void add_fault(struct health *health, struct link_fault fault)
{
    *vec_add(&health->faults.links) = fault;
    health->faults.lost += fault.kind == LINK_LOST;
    health->faults.degraded += fault.kind == LINK_DEGRADED;
}

static void add_if_changed(struct health *health, struct port *port)
{
    const struct link_history *seen = &health->by_port.at[port->index];
    struct port *peer = seen->peer;
    if (!peer)
        return;
    if (has_lost(health, port, peer) && (comes_first(port, peer) || !has_lost(health, peer, port)))
        add_fault(health, (struct link_fault){LINK_LOST, port, peer, seen->went_down, seen->best});
    else if (has_slowed(health, port) && comes_first(port, peer))
        add_fault(health, (struct link_fault){LINK_DEGRADED, port, peer, .usual = seen->best});
}

static void add_slow_link(void *context, struct port *end, struct link_rate usual)
{
    struct port *port = comes_first(end, end->peer) ? end : end->peer;
    if (!has_slowed(context, port))
        add_fault(context, (struct link_fault){LINK_DEGRADED, port, port->peer, .usual = usual});
}

/* The best that both ends support, up to 4x; the link's own rate where that is not known. */
static struct link_rate supported_rate(const struct port *port)
{
    struct link_choices near = port->supported, far = port->peer->supported;
    unsigned speeds = link_speeds_of(near) & link_speeds_of(far);
    struct link_rate rate = port->rate;
    for (enum link_speed speed = rate.speed; speed < SPEED_COUNT; speed++)
        if (speeds >> speed & 1)
            rate.speed = speed;
    for (unsigned lanes = 2; lanes <= 4; lanes *= 2)
        if (lanes > rate.lanes && near.width & far.width & link_lanes_to_code(lanes))
            rate.lanes = lanes;
    return rate;
}

static bool is_listed(const struct health *health, const struct port *port)
{
    vec_each (fault, &health->faults.links)
        if (fault->port == port)
            return true;
    return false;
}

/* These have no like to be held against, and were slow before the session began. */
static void add_links_below_their_ends(struct health *health, const struct fabric *fabric)
{
    struct port_list slow = {0};
    size_t links = 0;
    fabric_each_port (port, fabric) {
        if (!port->peer || !port_link_is_up(port) || !comes_first(port, port->peer) ||
            link_bits_per_second(port->rate) <= 0 || port->peer->node->aggregation)
            continue;
        links++;
        if (is_faster(supported_rate(port), port->rate))
            *vec_add(&slow) = port;
    }
    if (slow.count <= FEW_LINKS || slow.count <= links / FEW_IN)
        vec_each (port, &slow)
            if (!is_listed(health, *port))
                add_fault(health, (struct link_fault){LINK_DEGRADED, *port, (*port)->peer,
                                                      .usual = supported_rate(*port)});
    vec_free(&slow);
}

static int compare_faults(const void *a, const void *b)
{
    const struct link_fault *left = a, *right = b;
    if (left->kind != right->kind)
        return left->kind == LINK_LOST ? -1 : 1;
    if (left->since != right->since)
        return left->since > right->since ? -1 : 1;
    return port_compare(&left->port, &right->port);
}

static void look_at_links(struct session *session, struct health *health)
{
    const struct fabric *fabric = session->fabric;
    health->topology_revision = fabric->topology_revision;
    vec_each (port, &fabric->ports) {
        if ((*port)->index == health->by_port.count)
            vec_add(&health->by_port)->up = port_link_is_up(*port);
        if ((*port)->node->present)
            follow_link(session, *port, &health->by_port.at[(*port)->index]);
    }
    vec_free(&health->faults.links);
    health->faults = (struct link_faults){0};
    fabric_each_port (port, fabric)
        add_if_changed(health, port);
    check_each_slow_link(fabric, add_slow_link, health);
    add_links_below_their_ends(health, fabric);
    if (health->faults.links.count)
        qsort(health->faults.links.at, health->faults.links.count, sizeof(struct link_fault),
              compare_faults);
}

const struct link_faults *health_links(struct session *session)
{
    bool first = !session->health;
    if (first)
        session->health = xcalloc(1, sizeof *session->health);
    if (first || session->health->topology_revision != session->fabric->topology_revision)
        look_at_links(session, session->health);
    return &session->health->faults;
}

static bool has_answered(const struct session *session, const struct port *port)
{
    vec_each (manager, &session->managers)
        if (manager->port == port)
            return true;
    return false;
}

struct master_health health_master(const struct session *session)
{
    const struct manager *other = session_other_master(session);
    struct port *local = session->fabric->local;
    if (master_is_active(session->master))
        return (struct master_health){MASTER_OURS, local};
    if (other)
        return (struct master_health){session->master ? MASTER_STANDBY : MASTER_OTHER, other->port};
    if (!session->managers_known)
        return (struct master_health){MASTER_UNKNOWN};
    /* Ports keep their master's LID after it has gone. */
    struct port *last =
        local ? fabric_port_by_lid(session->fabric, port_agent(local)->sm_lid) : NULL;
    bool is_us = last == local && session->master;
    bool silent = last && !is_us && last->capabilities & CAP_IS_SM && !has_answered(session, last);
    return (struct master_health){silent ? MASTER_SILENT : MASTER_NONE, last};
}

bool health_master_is_lost(struct master_health master)
{
    return master.presence == MASTER_SILENT || master.presence == MASTER_NONE;
}

struct label health_master_text(struct master_health master)
{
    switch (master.presence) {
    case MASTER_OURS:
        return label_printf("ibqos is the master SM");
    case MASTER_OTHER:
        return label_printf("master SM is %s", node_label(master.port->node).text);
    case MASTER_STANDBY:
        return label_printf("standby SM; master SM is %s", node_label(master.port->node).text);
    case MASTER_SILENT:
        return label_printf("master SM %s does not answer", node_label(master.port->node).text);
    case MASTER_NONE:
        return label_printf("no master SM seen");
    default:
        return label_printf("master SM unknown");
    }
}

static void follow_master(struct session *session, struct health *health)
{
    struct master_health before = {health->presence}, now = health_master(session);
    health->presence = now.presence;
    /* Our own subnet manager tells of its changes itself. */
    if (before.presence != MASTER_UNKNOWN && !session->master &&
        health_master_is_lost(before) != health_master_is_lost(now))
        session_log(session, health_master_is_lost(now) ? SEVERITY_WARNING : SEVERITY_NOTE, "%s",
                    health_master_text(now).text);
}

void health_update(struct session *session)
{
    health_links(session);
    follow_master(session, session->health);
}

void health_forget(struct session *session)
{
    health_free(session->health);
    session->health = NULL;
    session->first_news = session->log_count;
}

void health_free(struct health *health)
{
    if (!health)
        return;
    vec_free(&health->by_port);
    vec_free(&health->faults.links);
    free(health);
}
