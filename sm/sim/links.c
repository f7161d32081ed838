/* Simulated cables: training, and the way that a packet takes across them. */
#include "meter.h"
#include "packets.h"

static const uint8_t widest_first[] = {12, 8, 4, 2, 1};

void sim_support_rate(struct sim_port *port, struct link_rate rate)
{
    struct link_choices *supported = &port->supported;
    supported->width |= link_lanes_to_code(1) | link_lanes_to_code(rate.lanes);
    if (rate.lanes >= 4)
        supported->width |= link_lanes_to_code(4);
    if (rate.speed >= SPEED_HDR && rate.lanes >= 2)
        supported->width |= link_lanes_to_code(2);
    for (enum link_speed speed = SPEED_SDR; speed <= rate.speed; speed++) {
        supported->speed |= link_speed_code(speed);
        supported->speed_ext |= link_speed_ext_code(speed);
    }
    port->fdr10 = rate.speed == SPEED_FDR10;
    port->enabled = *supported;
    port->rate = rate;
}

static bool both_allow(const struct sim_port *a, const struct sim_port *b, enum link_speed speed)
{
    if (speed == SPEED_FDR10 && !(a->fdr10 && b->fdr10))
        return false;
    if (link_speed_ext_code(speed))
        return a->enabled.speed_ext & b->enabled.speed_ext & link_speed_ext_code(speed);
    return a->enabled.speed & b->enabled.speed & link_speed_code(speed);
}

/* The best that both ends allow; a part is zero where there is none. */
static struct link_rate agree(const struct sim_port *a, const struct sim_port *b)
{
    struct link_rate rate = {.speed = SPEED_COUNT - 1};
    while (rate.speed != SPEED_UNKNOWN && !both_allow(a, b, rate.speed))
        rate.speed--;
    for (size_t i = 0; i < COUNT_OF(widest_first) && !rate.lanes; i++)
        if (a->enabled.width & b->enabled.width & link_lanes_to_code(widest_first[i]))
            rate.lanes = widest_first[i];
    return rate;
}

static bool can_train(const struct sim_port *port)
{
    return !port->unplugged && !port->disabled && !port->node->off;
}

static void announce(struct sim *sim, struct sim_node *node)
{
    if (node->type != NODE_SWITCH || node->off)
        return;
    mad_set_field(node->switch_info, 0, IB_SW_STATE_CHANGE_F, 1);
    hosts_send_trap(sim, node->ports, TRAP_LINK_STATE);
}

void sim_retrain(struct sim *sim, struct sim_port *port)
{
    struct sim_port *peer = port->peer;
    if (!peer)
        return;
    sim_expect_change(sim);
    struct link_rate rate = agree(port, peer);
    bool up = can_train(port) && can_train(peer) && rate.lanes && rate.speed;
    if (!up && port->state == LINK_DOWN)
        return;
    if (port->state > LINK_INIT || peer->state > LINK_INIT) {
        sim->counts.link_downs++;
        meter_count_error(sim, port, TOTAL_LINK_DOWNED, 1);
        meter_count_error(sim, peer, TOTAL_LINK_DOWNED, 1);
    }
    port->state = peer->state = up ? LINK_INIT : LINK_DOWN;
    port->trained_vls = port->vls;
    peer->trained_vls = peer->vls;
    if (up)
        port->rate = peer->rate = rate;
    announce(sim, port->node);
    announce(sim, peer->node);
}

void sim_retrain_node(struct sim *sim, struct sim_node *node)
{
    sim_each_port (port, node)
        sim_retrain(sim, port);
}

bool sim_set_cable(struct sim *sim, struct sim_port *port, bool plugged)
{
    if (!port->peer)
        return false;
    lock_take(&sim->lock);
    if (port->unplugged == plugged) {
        sim_expect_change(sim);
        port->unplugged = port->peer->unplugged = !plugged;
        sim_retrain(sim, port);
    }
    lock_release(&sim->lock);
    return true;
}

/* A switch takes a packet for its own LID only if its table says port 0. */
struct sim_port *sim_follow_lid(struct sim_port *from, unsigned lid, enum link_state least,
                                hop_visitor *visit, void *context)
{
    if (sim_owns_lid(from, lid))
        return from;
    struct sim_port *at = from;
    for (unsigned hops = 0; hops <= 2 * FABRIC_MAX_HOPS; hops++) {
        struct sim_node *node = at->node;
        bool is_switch = node->type == NODE_SWITCH;
        unsigned number = is_switch ? sim_route(node, lid) : at->number;
        if (is_switch ? number == 0 : hops > 0)
            return sim_owns_lid(sim_agent(at), lid) ? at : NULL;
        if (number > node->port_count)
            return NULL;
        struct sim_port *out = &node->ports[number];
        if (!out->peer || out->state < least || out->peer->state < least)
            return NULL;
        if (visit && !visit(context, out, is_switch ? at->number : 0))
            return NULL;
        at = out->peer;
    }
    return NULL;
}
