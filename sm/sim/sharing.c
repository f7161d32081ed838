/* Shares links among flows, as credits do. A port divides itself among its VLs by the arbiter, and
 * a VL evenly among the inputs that feed it. An input that gets less than it brings fills its
 * buffer, and the port before it then slows the whole VL, whatever each packet's destination.
 * So each queue has a level, the most that one input gets, and the ports adjust their levels to
 * each other's in rounds until no rate changes. */
#include "meter.h"
#include "qos/arbiter/arbiter.h"
#include "queues.h"

#include <math.h>

enum {
    UNDAMPED_ROUNDS = 8,
    MOST_ROUNDS = 200,
};

/* Bits a second that are too few to matter. */
#define SLACK 1e3
/* What a VL without weight sends, so that the flows behind it keep their proportions. */
#define TRICKLE 1e-3
/* Levels this close, as a ratio, are equal. */
#define TIE (1 + 1e-6)
/* Of two equal bottlenecks one must see a little excess, or both would let go at once. */
#define NUDGE (1 + 1e-3)

/* A port with one VL has no arbiter, and others pass over entries for VLs that do not run. */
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

static bool has_weight(const struct sim_port *port, unsigned vl)
{
    return port->vls == 1 || arbitration_weighted_vls(&port->arbitration) >> vl & 1;
}

/* The link's rate, or less if the host at its end returns credits more slowly. */
static double capacity_of(const struct sim_port *port)
{
    double link = link_bits_per_second(port->rate), drain = port->peer->drain_gbps * 1e9;
    return drain > 0 ? fmin(link, drain) : link;
}

/* What these flows would pass at `level`, in the queue that is `back` hops before these. */
static double passed_at(const struct hop_range *hops, int back, double level)
{
    double sum = 0;
    vec_each (each, hops) {
        const struct hop *hop = *each - back;
        sum += hop->part * (hop->feed->demand < level ? hop->feed->demand : level);
    }
    return sum;
}

/* The level at which they pass `budget`; INFINITY if they bring no more than that. */
static double level_for(const struct hop_range *hops, int back, double budget)
{
    if (passed_at(hops, back, INFINITY) <= budget * TIE)
        return INFINITY;
    for (double level = 0;;) {
        double served = 0, parts = 0;
        vec_each (each, hops) {
            const struct hop *hop = *each - back;
            if (hop->feed->demand <= level)
                served += hop->part * hop->feed->demand;
            else
                parts += hop->part;
        }
        if (parts == 0 || (budget - served) / parts <= level)
            return level;
        level = (budget - served) / parts;
    }
}

static double demand_of(const struct feed *feed)
{
    const struct queue *from = feed->from;
    if (!from)
        return (*feed->hops.at)->flow->offered;
    double level = from->blocked_by == feed ? from->level_otherwise * NUDGE : from->level;
    return passed_at(&feed->hops, 1, level);
}

/* True if a demand changed. */
static bool gather_demands(struct queue *queue)
{
    bool changed = false;
    for (size_t i = 0; i < queue->hops.count; i += queue->hops.at[i]->feed->hops.count) {
        struct feed *feed = queue->hops.at[i]->feed;
        double demand = demand_of(feed), sum = 0;
        changed |= fabs(demand - feed->demand) > SLACK;
        feed->demand = demand;
        vec_each (hop, &feed->hops)
            sum += (*hop)->flow->rate;
        vec_each (hop, &feed->hops)
            (*hop)->part = (*hop)->flow->rate / sum;
    }
    return changed;
}

/* `exit` is NULL for the port's own limit. */
static void limit_level(struct queue *queue, double level, struct feed *exit)
{
    if (level < queue->level) {
        queue->level_otherwise = queue->level;
        queue->level = level;
        queue->blocked_by = exit;
    } else if (level < queue->level_otherwise) {
        queue->level_otherwise = level;
    }
}

static void wait_for_credits(struct queue *queue)
{
    queue->level = queue->level_otherwise = INFINITY;
    for (struct feed *exit = queue->exits; exit; exit = exit->next_exit)
        limit_level(queue, level_for(&exit->hops, 1, exit->to->level), exit);
}

static void ask_arbiter(struct output *output, double capacity)
{
    struct lane_load load[DATA_VLS] = {0};
    double granted[DATA_VLS];
    vec_each (queue, output)
        load[queue->vl] = (struct lane_load){queue->asked / capacity, queue->payload};
    struct arbitration tables = tables_in_force(output->at->port);
    arbiter_share_link(&tables, load, LOW_TURN_PACKET, granted);
    vec_each (queue, output)
        queue->granted = fmax(TRICKLE, granted[queue->vl] * capacity);
}

/* The arbiter is slow, so it is asked only about a contest, and only once about the same one. */
static void share_among_vls(struct output *output)
{
    double capacity = capacity_of(output->at->port), spare = capacity;
    bool is_news = false;
    vec_each (queue, output) {
        double asked = fmin(passed_at(&queue->hops, 0, queue->level), capacity * 2);
        is_news |= asked != queue->asked;
        queue->asked = asked;
        spare -= queue->has_weight ? asked : 0;
    }
    if (spare >= 0 || output->count == 1)
        vec_each (queue, output)
            queue->granted = queue->has_weight ? fmin(queue->asked, capacity) : TRICKLE;
    else if (is_news)
        ask_arbiter(output, capacity);
    vec_each (queue, output)
        if (queue->granted * TIE < queue->asked)
            limit_level(queue, level_for(&queue->hops, 0, queue->granted), NULL);
}

static bool update_output(struct output *output)
{
    bool changed = false;
    vec_each (queue, output) {
        changed |= gather_demands(queue);
        wait_for_credits(queue);
    }
    share_among_vls(output);
    return changed;
}

static struct queue *first_queue(const struct flow *flow)
{
    return flow->hops.count && flow->offered > 0 ? flow->hops.at->feed->to : NULL;
}

/* Demands travel with the traffic, and levels against it. True if anything changed. */
static bool run_round(struct sim *sim, struct queues *queues, bool damped)
{
    bool changed = false;
    vec_each (output, &queues->outputs)
        changed |= update_output(output);
    for (size_t i = queues->outputs.count; queues->outputs.at && i--;)
        changed |= update_output(&queues->outputs.at[i]);
    vec_each (flow, &sim->flows) {
        if (!first_queue(flow))
            continue;
        double rate = fmin(flow->offered, fmax(first_queue(flow)->level, TRICKLE * TRICKLE));
        changed |= fabs(rate - flow->rate) > SLACK;
        flow->rate = damped ? sqrt(rate * flow->rate) : rate;
    }
    return changed;
}

static double sent_by(const struct queue *queue)
{
    double sum = 0;
    vec_each (hop, &queue->hops)
        sum += (*hop)->flow->rate;
    return sum;
}

/* Where the rounds do not come to rest, at least no link is left overfull. */
static void trim_to_capacity(struct output *output)
{
    double sent = 0, capacity = capacity_of(output->at->port);
    vec_each (queue, output)
        sent += sent_by(queue);
    if (sent > capacity + SLACK)
        vec_each (queue, output)
            vec_each (hop, &queue->hops)
                (*hop)->flow->rate *= capacity / sent;
}

/* Follows a held-back flow's backlog to the queue that causes it. A credit loop has none, so the
 * walk ends somewhere on the loop. */
static const struct queue *mark_backlog(struct queue *queue)
{
    for (unsigned hops = 0;; hops++, queue = queue->blocked_by->to) {
        queue->backlogged = true;
        if (!queue->blocked_by || hops > 2 * FABRIC_MAX_HOPS)
            return queue;
    }
}

static void settle_flow(struct sim *sim, struct flow *flow, double now)
{
    struct queue *first = first_queue(flow);
    const struct queue *root =
        first && first->level * TIE < flow->offered ? mark_backlog(first) : NULL;
    if (flow->rate < SLACK)
        flow->rate = 0;
    if (flow->state == FLOW_DROPPED) {
        struct sim_port *port = &flow->held_up_at->node->ports[flow->held_up_at->number];
        meter_add_discards(sim, port, flow->rate / 8 / (flow->payload + PACKET_OVERHEAD), now);
    } else if (root) {
        flow->held_up_at = root->port;
        flow->state = flow->rate ? FLOW_RUNNING : FLOW_STALLED;
        flow->is_victim = true;
        vec_each (hop, &flow->hops)
            flow->is_victim &= hop->feed->to != root;
    }
    vec_each (hop, &flow->hops)
        meter_add_traffic(sim, hop, flow, now);
}

/* A VL with a backlog waits whenever it is not sending, and its port whenever no VL is. */
static void count_waiting(struct sim *sim, const struct output *output, double now)
{
    struct sim_port *port = output->at->port;
    double link = link_bits_per_second(port->rate), idle = 1, waiting[DATA_VLS] = {0};
    bool backlogged = false;
    vec_each (queue, output) {
        double sent = sent_by(queue) / link;
        waiting[queue->vl] = queue->backlogged && sent * TIE < 1 ? 1 - sent : 0;
        backlogged |= queue->backlogged;
        idle -= sent;
        if (queue->backlogged && !queue->has_weight)
            meter_add_expiries(sim, port, now);
    }
    meter_add_waiting(sim, port, waiting, backlogged && idle > TIE - 1 ? idle : 0, now);
}

/* Nothing of a flow gets past a VL without weight. */
static void start_flow(struct flow *flow)
{
    bool leaves = flow->state == FLOW_RUNNING || flow->state == FLOW_DROPPED;
    flow->rate = leaves ? flow->offered : 0;
    flow->is_victim = false;
    for (size_t i = 0; i < flow->hops.count; i++)
        if (!has_weight(flow->hops.at[i].port, flow->hops.at[i].vl))
            flow->hops.count = i + 1;
}

void sim_share_links(struct sim *sim, double now)
{
    vec_each (flow, &sim->flows)
        start_flow(flow);
    struct queues queues = queues_of_flows(sim);
    vec_each (output, &queues.outputs)
        vec_each (queue, output)
            queue->has_weight = has_weight(queue->port, queue->vl);
    unsigned round = 0;
    while (round < MOST_ROUNDS && run_round(sim, &queues, round >= UNDAMPED_ROUNDS))
        round++;
    vec_each (output, &queues.outputs)
        trim_to_capacity(output);

    meter_stop_all(sim, now);
    vec_each (flow, &sim->flows)
        settle_flow(sim, flow, now);
    vec_each (output, &queues.outputs)
        count_waiting(sim, output, now);
    queues_free(&queues);
}
