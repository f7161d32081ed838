#include "queues.h"

#include <math.h>

static bool is_first(const struct hop *hop)
{
    return hop == hop->flow->hops.at;
}

static uint64_t queue_key(const struct hop *hop)
{
    return (uint64_t)hop->port->node->index << 16 | hop->port->number << 8 | hop->vl;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Flows that start at the port come first, in their own order. */
static int by_feed(const struct hop *a, const struct hop *b)
{
    if (queue_key(a) != queue_key(b))
        return compare(queue_key(a), queue_key(b));
    if (is_first(a) != is_first(b))
        return is_first(a) ? -1 : 1;
    return is_first(a) ? (a->flow > b->flow) - (a->flow < b->flow)
                       : compare(queue_key(a - 1), queue_key(b - 1));
}

static int by_feed_and_flow(const void *left, const void *right)
{
    const struct hop *a = *(struct hop *const *)left, *b = *(struct hop *const *)right;
    int order = by_feed(a, b);
    return order ? order : (a->flow > b->flow) - (a->flow < b->flow);
}

static int by_depth(const void *left, const void *right)
{
    const struct output *a = left, *b = right;
    return a->depth != b->depth ? compare(a->depth, b->depth) : (a->at > b->at) - (a->at < b->at);
}

/* Cuts the sorted hops into outputs, queues and feeds. */
static void group(struct queues *all)
{
    struct feed *feed = NULL;
    struct queue *queue = NULL;
    struct output *output = NULL;
    vec_each (each, &all->hops) {
        struct hop *hop = *each;
        if (!queue || queue->port != hop->port || queue->vl != hop->vl) {
            queue = queue ? queue + 1 : all->queues;
            *queue = (struct queue){
                {each}, hop->port, hop->vl, .level = INFINITY, .level_otherwise = INFINITY};
            if (!output || output->at->port != hop->port)
                *(output = vec_add(&all->outputs)) = (struct output){queue};
            output->count++;
        }
        if (!feed || by_feed(*feed->hops.at, hop)) {
            feed = feed ? feed + 1 : all->feeds;
            *feed = (struct feed){{each}, .to = queue};
        }
        queue->hops.count++;
        feed->hops.count++;
        hop->feed = feed;
        if (hop - hop->flow->hops.at > output->depth)
            output->depth = hop - hop->flow->hops.at;
    }
}

static void link_exits(struct queues *all)
{
    vec_each (hop, &all->hops) {
        struct feed *feed = (*hop)->feed;
        if (feed->from || is_first(*hop))
            continue;
        feed->from = (*hop - 1)->feed->to;
        feed->next_exit = feed->from->exits;
        feed->from->exits = feed;
    }
}

/* Of what is offered, not of what passes, which would keep the rounds from coming to rest. */
static unsigned mean_payload(const struct queue *queue)
{
    double bits = 0, packets = 0;
    vec_each (hop, &queue->hops) {
        const struct flow *flow = (*hop)->flow;
        bits += flow->offered;
        packets += flow->offered / (flow->payload + PACKET_OVERHEAD);
    }
    return lround(bits / packets) - PACKET_OVERHEAD;
}

struct queues queues_of_flows(struct sim *sim)
{
    struct queues all = {0};
    vec_each (flow, &sim->flows)
        vec_each (hop, &flow->hops)
            if (flow->offered > 0) {
                hop->flow = flow;
                *vec_add(&all.hops) = hop;
            }
    if (!all.hops.count)
        return all;
    qsort(all.hops.at, all.hops.count, sizeof(struct hop *), by_feed_and_flow);
    all.feeds = xcalloc(all.hops.count, sizeof *all.feeds);
    all.queues = xcalloc(all.hops.count, sizeof *all.queues);
    group(&all);
    link_exits(&all);
    qsort(all.outputs.at, all.outputs.count, sizeof *all.outputs.at, by_depth);
    vec_each (output, &all.outputs)
        vec_each (queue, output)
            queue->payload = mean_payload(queue);
    return all;
}

void queues_free(struct queues *queues)
{
    vec_free(&queues->hops);
    vec_free(&queues->outputs);
    free(queues->feeds);
    free(queues->queues);
}
