/* Shares links among flows. A port divides itself among its lanes by the arbiter, and a lane evenly
 * among its flows. Links lose nothing, so a flow has one rate all along its way: it asks each port
 * for no more than its other ports let through, and the ports answer in rounds until none changes.
 */
#include "meter.h"
#include "qos/arbiter/arbiter.h"

#include <math.h>

enum {
    MOST_ROUNDS = 50
};

/* Bits a second that are too few to matter. */
#define SLACK 1e3

/* A flow at one of its ports. */
struct claim {
    struct flow *flow;
    struct hop *hop;
    double demand;
};

struct claims {
    struct claim *at;
    size_t count, capacity;
};

/* The flow's rate if the port of `except` did not hold it back. */
static double rate_without(const struct flow *flow, const struct hop *except)
{
    double rate = flow->offered;
    vec_each (hop, &flow->hops)
        if (hop != except)
            rate = fmin(rate, hop->limit);
    return rate;
}

static int by_port(const void *left, const void *right)
{
    const struct sim_port *a = ((const struct claim *)left)->hop->port;
    const struct sim_port *b = ((const struct claim *)right)->hop->port;
    return a->node != b->node ? (int)a->node->index - (int)b->node->index : a->number - b->number;
}

static int by_demand(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return (a->demand > b->demand) - (a->demand < b->demand);
}

/* A port with one lane has no arbiter, and others pass over entries for lanes that do not run. */
static struct arbitration tables_in_force(const struct sim_port *port)
{
    if (port->vls == 1)
        return (struct arbitration){.low = {1, {{0, WEIGHT_MAX}}}};
    struct arbitration tables = port->arbitration;
    for (unsigned i = 0; i < VLARB_ENTRIES; i++) {
        if (tables.low.entry[i].vl >= port->vls)
            tables.low.entry[i] = (struct vlarb_entry){0};
        if (tables.high.entry[i].vl >= port->vls)
            tables.high.entry[i] = (struct vlarb_entry){0};
    }
    return tables;
}

/* Bits a second for each lane. Its packet size is the mean of what is offered, not of what is
 * demanded, which would move with each round and keep the rounds from coming to rest. */
static void share_among_lanes(const struct claim *claims, size_t count, double granted[DATA_VLS])
{
    const struct sim_port *port = claims->hop->port;
    double capacity = link_bits_per_second(port->rate), bits[DATA_VLS] = {0};
    double packets[DATA_VLS] = {0};
    struct lane_load load[DATA_VLS] = {0};
    for (const struct claim *claim = claims; claim < claims + count; claim++) {
        const struct flow *flow = claim->flow;
        load[claim->hop->vl].offered += claim->demand / capacity;
        bits[claim->hop->vl] += flow->offered;
        packets[claim->hop->vl] += flow->offered / (flow->payload + PACKET_OVERHEAD);
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (packets[vl] > 0)
            load[vl].payload = lround(bits[vl] / packets[vl]) - PACKET_OVERHEAD;
    struct arbitration tables = tables_in_force(port);
    arbiter_share_link(&tables, load, LOW_TURN_PACKET, granted);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        granted[vl] *= capacity;
}

/* One port's answer. With `final` it only lowers limits. True if one changed. */
static bool share_port(struct claim *claims, size_t count, bool final)
{
    unsigned rivals[DATA_VLS] = {0};
    for (struct claim *claim = claims; claim < claims + count; claim++) {
        claim->demand = rate_without(claim->flow, final ? NULL : claim->hop);
        rivals[claim->hop->vl]++;
    }
    qsort(claims, count, sizeof *claims, by_demand);
    double left[DATA_VLS];
    share_among_lanes(claims, count, left);

    bool changed = false;
    for (struct claim *claim = claims; claim < claims + count; claim++) {
        struct hop *hop = claim->hop;
        double fair = fmax(0, left[hop->vl]) / rivals[hop->vl]--;
        double limit = claim->demand > fair + SLACK ? fair : INFINITY;
        left[hop->vl] -= fmin(claim->demand, fair);
        if (final)
            limit = fmin(limit, hop->limit);
        changed |= limit != hop->limit && fabs(limit - hop->limit) > SLACK;
        hop->limit = limit;
    }
    return changed;
}

static size_t count_at_port(const struct claims *claims, size_t first)
{
    size_t end = first + 1;
    while (end < claims->count && claims->at[end].hop->port == claims->at[first].hop->port)
        end++;
    return end - first;
}

static bool share_every_port(struct claims *claims, bool final)
{
    bool changed = false;
    for (size_t first = 0, count; first < claims->count; first += count) {
        count = count_at_port(claims, first);
        changed |= share_port(&claims->at[first], count, final);
    }
    return changed;
}

/* The last port that holds the flow to its rate, or NULL if it gets all that it offers. */
static const struct hop *bottleneck(const struct flow *flow)
{
    const struct hop *last = NULL;
    vec_each (hop, &flow->hops)
        if (hop->limit <= flow->rate + SLACK)
            last = hop;
    return last;
}

static void settle_flow(struct sim *sim, struct flow *flow, double now)
{
    bool leaves = flow->state == FLOW_RUNNING || flow->state == FLOW_DROPPED;
    flow->rate = leaves ? rate_without(flow, NULL) : 0;
    const struct hop *narrowest = bottleneck(flow);
    if (flow->state == FLOW_DROPPED) {
        struct sim_port *port = &flow->held_up_at->node->ports[flow->held_up_at->number];
        meter_add_discards(sim, port, flow->rate / 8 / (flow->payload + PACKET_OVERHEAD), now);
    } else if (narrowest) {
        flow->held_up_at = narrowest->port;
        flow->state = flow->rate < SLACK ? FLOW_STALLED : FLOW_RUNNING;
    }
    vec_each (hop, &flow->hops)
        meter_add_traffic(sim, hop, flow, now);
}

/* A flow that is held back queues at its bottleneck and, for want of credits, at each port before.
 */
static void count_waiting(struct sim *sim, const struct claim *claims, size_t count, double now)
{
    struct sim_port *port = claims->hop->port;
    double capacity = link_bits_per_second(port->rate), idle = 1, longest = 0;
    double sent[DATA_VLS] = {0}, waiting[DATA_VLS] = {0};
    for (const struct claim *claim = claims; claim < claims + count; claim++) {
        const struct flow *flow = claim->flow;
        const struct hop *narrowest = bottleneck(flow);
        sent[claim->hop->vl] += flow->rate / capacity;
        if (narrowest && claim->hop <= narrowest)
            waiting[claim->hop->vl] += (flow->offered - flow->rate) / capacity;
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        waiting[vl] = fmax(0, fmin(waiting[vl], 1 - sent[vl]));
        longest = fmax(longest, waiting[vl]);
        idle -= sent[vl];
    }
    meter_add_waiting(sim, port, waiting, idle * capacity > SLACK ? fmin(longest, idle) : 0, now);
}

void sim_share_links(struct sim *sim, double now)
{
    struct claims claims = {0};
    vec_each (flow, &sim->flows)
        vec_each (hop, &flow->hops)
            *vec_add(&claims) = (struct claim){.flow = flow, .hop = hop};
    if (claims.count)
        qsort(claims.at, claims.count, sizeof *claims.at, by_port);
    unsigned round = 0;
    while (round < MOST_ROUNDS && share_every_port(&claims, false))
        round++;
    /* Where the rounds do not come to rest, at least no link is left overfull. */
    if (round == MOST_ROUNDS)
        share_every_port(&claims, true);

    meter_stop_all(sim, now);
    vec_each (flow, &sim->flows)
        settle_flow(sim, flow, now);
    for (size_t first = 0, count; first < claims.count; first += count) {
        count = count_at_port(&claims, first);
        count_waiting(sim, &claims.at[first], count, now);
    }
    vec_free(&claims);
}
