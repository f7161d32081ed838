/* Simulated traffic: each flow's way through the tables, worked out again when they change. */
#include "meter.h"

#include <math.h>

/* In real time, changes this close together are taken as one: a push makes thousands. */
#define GATHER_SECONDS 0.02

int sim_flow_sl(const struct flow *flow)
{
    return flow->spec.sl == SL_FROM_SA ? flow->sa_sl : flow->spec.sl;
}

static unsigned lane_for(const struct sim_port *out, unsigned input, unsigned sl)
{
    if (out->node->type != NODE_SWITCH && out->node->device.no_sl_mapping)
        return 0;
    unsigned vl = sim_row(out, input).vl[sl];
    return out->vls == 1 && vl != VL_DROP ? 0 : vl;
}

static bool add_hop(void *context, struct sim_port *out, unsigned input)
{
    struct flow *flow = context;
    unsigned vl = lane_for(out, input, sim_flow_sl(flow));
    if (out->mtu < flow->payload)
        flow->payload = out->mtu;
    if (vl >= out->vls || vl >= out->peer->vls) {
        flow->state = FLOW_DROPPED;
        flow->held_up_at = out;
        return false;
    }
    *vec_add(&flow->hops) = (struct hop){.port = out, .vl = vl};
    return true;
}

static void trace(struct flow *flow)
{
    const struct sim_flow *spec = &flow->spec;
    flow->hops.count = 0;
    flow->held_up_at = NULL;
    flow->state = sim_flow_sl(flow) == SL_FROM_SA ? FLOW_NO_PATH : FLOW_RUNNING;
    if (flow->state == FLOW_NO_PATH)
        return;
    flow->payload = spec->payload ? spec->payload : UINT16_MAX;
    if (spec->sl == SL_FROM_SA && flow->sa_mtu && flow->sa_mtu < flow->payload)
        flow->payload = flow->sa_mtu;
    unsigned lid = sim_agent(spec->destination)->lid;
    if (sim_follow_lid(sim_agent(spec->source), lid, LINK_ACTIVE, add_hop, flow) ||
        flow->state == FLOW_DROPPED)
        return;
    flow->state = FLOW_NO_ROUTE;
    flow->held_up_at = flow->hops.count ? flow->hops.at[flow->hops.count - 1].port : spec->source;
    flow->hops.count = 0;
}

/* Whether the flow sends at `when`; lowers sim->next_burst to when that changes. */
static bool is_sending(struct sim *sim, const struct sim_flow *spec, double when)
{
    if (!spec->on || !spec->off)
        return true;
    double second = floor(when - sim->started + 1e-6), period = (double)spec->on + spec->off;
    double phase = fmod(second, period);
    bool sending = phase < spec->on;
    sim->next_burst =
        fmin(sim->next_burst, sim->started + second - phase + (sending ? spec->on : period));
    return sending;
}

static void recompute(struct sim *sim, double when)
{
    sim->changed = false;
    sim->next_burst = INFINITY;
    vec_each (flow, &sim->flows) {
        trace(flow);
        flow->offered = is_sending(sim, &flow->spec, when) ? flow->spec.gbps * 1e9 : 0;
    }
    sim_share_links(sim, when);
}

static double catch_up(struct sim *sim, double patience)
{
    double now = sim_now(sim);
    if (sim->changed && now - sim->changed_at > patience)
        recompute(sim, sim->changed_at);
    while (!sim->changed && sim->next_burst <= now)
        recompute(sim, sim->next_burst);
    return now;
}

double sim_catch_up(struct sim *sim)
{
    return catch_up(sim, sim->stopped ? 0 : GATHER_SECONDS);
}

double sim_settle(struct sim *sim)
{
    return catch_up(sim, -INFINITY);
}

void sim_expect_change(struct sim *sim)
{
    double now = sim_catch_up(sim);
    if (!sim->changed)
        sim->changed_at = now;
    sim->changed = true;
}

struct flow *sim_find_flow(struct sim *sim, const char *name)
{
    vec_each (flow, &sim->flows)
        if (!strcmp(flow->spec.name, name))
            return flow;
    return NULL;
}

void sim_put_flow(struct sim *sim, const struct sim_flow *spec)
{
    sim_expect_change(sim);
    struct flow *flow = sim_find_flow(sim, spec->name);
    if (!flow) {
        flow = vec_add(&sim->flows);
        flow->sa_sl = SL_FROM_SA;
    }
    flow->spec = *spec;
}

void sim_set_flow(struct sim *sim, const struct sim_flow *flow)
{
    lock_take(&sim->lock);
    sim_put_flow(sim, flow);
    lock_release(&sim->lock);
}

bool sim_put_drain(struct sim *sim, struct sim_port *port, double gbps)
{
    if (port->node->type == NODE_SWITCH)
        return false;
    sim_expect_change(sim);
    port->drain_gbps = gbps;
    return true;
}

bool sim_set_drain(struct sim *sim, struct sim_port *port, double gbps)
{
    lock_take(&sim->lock);
    bool is_host = sim_put_drain(sim, port, gbps);
    lock_release(&sim->lock);
    return is_host;
}

bool sim_remove_flow(struct sim *sim, const char *name)
{
    lock_take(&sim->lock);
    sim_expect_change(sim);
    struct flow *flow = sim_find_flow(sim, name);
    if (flow) {
        vec_free(&flow->hops);
        memmove(flow, flow + 1, (sim->flows.at + --sim->flows.count - flow) * sizeof *flow);
    }
    lock_release(&sim->lock);
    return flow;
}

bool sim_flow_at(struct sim *sim, size_t index, struct sim_flow_status *status)
{
    lock_take(&sim->lock);
    sim_settle(sim);
    bool exists = index < sim->flows.count;
    if (exists) {
        const struct flow *flow = &sim->flows.at[index];
        bool arrives = flow->state == FLOW_RUNNING;
        *status = (struct sim_flow_status){.flow = flow->spec,
                                           .state = flow->state,
                                           .sl = sim_flow_sl(flow),
                                           .gbps = arrives ? flow->rate / 1e9 : 0,
                                           .held_up_at = flow->held_up_at,
                                           .is_victim = flow->is_victim};
    }
    lock_release(&sim->lock);
    return exists;
}
