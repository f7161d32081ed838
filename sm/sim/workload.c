/* Made-up traffic for a topology that brings none: a few hosts' links filled on three SLs, and
 * lighter flows across the rest. */
#include "model.h"
#include "qos/model/names.h"

#include <stdio.h>

enum {
    CLASSES = 3,
    FULL_HOSTS = 4,
    LIGHT_FLOWS = 48,
};

static const char *const class_names[CLASSES] = {"ipoib", "mpi", "storage"};

static void add_flow(struct sim *sim, struct sim_flow flow, double part_of_link)
{
    if (flow.source == flow.destination)
        return;
    snprintf(flow.name, sizeof flow.name, "%s-%zu", class_names[flow.sl], sim->flows.count + 1);
    flow.gbps = link_bits_per_second(flow.source->rate) / 1e9 * part_of_link;
    sim_put_flow(sim, &flow);
}

static void add_flows(struct sim *sim, struct sim_port **hosts, size_t count)
{
    /* The first hosts each receive from others, one for each SL if there are enough. */
    size_t receivers = count / 8 < FULL_HOSTS ? count / 8 + 1 : FULL_HOSTS;
    size_t others = count - receivers;
    for (size_t i = 0; i < receivers * CLASSES; i++)
        add_flow(sim,
                 (struct sim_flow){.source = hosts[receivers + i * others / (receivers * CLASSES)],
                                   .destination = hosts[i / CLASSES],
                                   .sl = (int)(i % CLASSES)},
                 1);
    sim->focus = hosts[0]->peer;

    struct rng rng = {count};
    for (size_t i = 0; i < LIGHT_FLOWS && i < others / 2; i++) {
        struct sim_flow flow = {.sl = (int)(i % CLASSES), .off = i % 2 ? 10 : 0};
        flow.source = hosts[rng_below(&rng, count)];
        flow.destination = hosts[receivers + rng_below(&rng, others)];
        flow.on = 10 * (1 + rng_below(&rng, 3));
        add_flow(sim, flow, 0.05 * (1 + rng_below(&rng, 4)));
    }
}

void sim_invent_flows(struct sim *sim)
{
    struct sim_port_list hosts = {0};
    vec_each (node, &sim->nodes)
        if ((*node)->type == NODE_CA && sim_first_port(*node)->peer &&
            !is_aggregation_node((*node)->device_id, (*node)->description))
            *vec_add(&hosts) = sim_first_port(*node);
    if (hosts.count > 1)
        add_flows(sim, hosts.at, hosts.count);
    vec_free(&hosts);
}
