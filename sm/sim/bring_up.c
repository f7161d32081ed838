/* What some other subnet manager would have left behind: LIDs, shortest routes and Active links.
 * For a torus, the files by which the embedded master does it instead. */
#include "model.h"

#include <limits.h>

static bool is_up(const struct sim_port *port)
{
    return port->state != LINK_DOWN && !port->node->off;
}

static bool leads_to_switch(const struct sim_port *port)
{
    return port->peer && is_up(port) && port->peer->node->type == NODE_SWITCH;
}

static unsigned assign_lids(struct sim *sim)
{
    unsigned lid = 0;
    vec_each (node, &sim->nodes)
        sim_each_port (port, *node)
            if (port == sim_agent(port) && (port->peer || !port->number))
                port->lid = ++lid;
    return lid;
}

static void activate(struct sim_port *port, unsigned sm_lid)
{
    if (port == sim_agent(port) && port->lid)
        port->sm_lid = sm_lid;
    if (!is_up(port))
        return;
    port->state = LINK_ACTIVE;
    if (!port->peer)
        return;
    const struct sim_device *near = &port->node->device, *far = &port->peer->node->device;
    port->vls = near->vls < far->vls ? near->vls : far->vls;
    port->mtu = near->mtu < far->mtu ? near->mtu : far->mtu;
}

/* Sends the LIDs of `home` and of its hosts out of `ways` in turn. */
static void spread(struct sim_node *node, const struct sim_node *home, const uint8_t *ways,
                   unsigned count)
{
    *sim_route_entry(node, home->ports->lid) = count ? ways[0] : 0;
    sim_each_port (port, home)
        if (port->peer && is_up(port) && !leads_to_switch(port))
            *sim_route_entry(node, port->peer->lid) =
                count ? ways[(port->number - 1) % count] : port->number;
}

static void route_towards(struct sim *sim, struct sim_node *home, unsigned *distance,
                          struct sim_node **queue)
{
    memset(distance, UCHAR_MAX, sim->nodes.count * sizeof *distance);
    distance[home->index] = 0;
    queue[0] = home;
    for (size_t next = 0, queued = 1; next < queued; next++) {
        struct sim_node *node = queue[next];
        uint8_t ways[FABRIC_MAX_PORTS];
        unsigned count = 0;
        sim_each_port (port, node) {
            if (!leads_to_switch(port))
                continue;
            unsigned *beyond = &distance[port->peer->node->index];
            if (*beyond < distance[node->index])
                ways[count++] = port->number;
            if (*beyond == UINT_MAX) {
                *beyond = distance[node->index] + 1;
                queue[queued++] = port->peer->node;
            }
        }
        spread(node, home, ways, count);
    }
}

void sim_configure(struct sim *sim, const struct sim_port *manager)
{
    sim_expect_change(sim);
    unsigned top = assign_lids(sim);
    unsigned *distance = xcalloc(sim->nodes.count, sizeof *distance);
    struct sim_node **queue = xcalloc(sim->nodes.count, sizeof *queue);
    vec_each (node, &sim->nodes) {
        sim_each_port (port, *node)
            activate(port, manager->lid);
        if ((*node)->type != NODE_SWITCH)
            continue;
        (*node)->linear_top = top;
        mad_set_field((*node)->switch_info, 0, IB_SW_STATE_CHANGE_F, 0);
        route_towards(sim, *node, distance, queue);
    }
    free(distance);
    free(queue);
    vec_each (flow, &sim->flows)
        if (flow->sa_sl == SL_FROM_SA)
            flow->sa_sl = 0;
}

/* The switch beyond that port, or NULL. */
static const struct sim_node *beyond(const struct sim_node *node, unsigned number)
{
    bool leads = number <= node->port_count && leads_to_switch(&node->ports[number]);
    return leads ? node->ports[number].peer->node : NULL;
}

/* 0 if the ring does not close. */
static unsigned ring_size(const struct sim_node *start, unsigned number)
{
    const struct sim_node *node = beyond(start, number);
    unsigned size = 1;
    for (; node && node != start && size < FABRIC_MAX_HOPS; size++)
        node = beyond(node, number);
    return node == start ? size : 0;
}

/* A ring of four needs both of its seed links. */
static struct label seed_links(const struct sim_node *seed, char dimension, unsigned number)
{
    const struct sim_node *next = beyond(seed, number);
    struct label plus =
        label_printf("%cp_link 0x%" PRIx64 " 0x%" PRIx64 "\n", dimension, seed->guid, next->guid);
    if (ring_size(seed, number) != 4)
        return next == seed ? (struct label){""} : plus;
    return label_printf("%s%cm_link 0x%" PRIx64 " 0x%" PRIx64 "\n", plus.text, dimension,
                        seed->guid, beyond(beyond(next, number), number)->guid);
}

bool sim_describe_torus(struct sim *sim, const struct vlarb *swe, const struct vlarb *ca,
                        struct error *error)
{
    const unsigned x = 1, y = 3;
    const struct sim_node *seed = NULL;
    vec_each (node, &sim->nodes) {
        if ((*node)->type != NODE_SWITCH)
            continue;
        if (!ring_size(*node, x) || !ring_size(*node, y))
            return fail(error, "ports 1 and 3 of %s must each lead round a ring of switches",
                        sim_port_name((*node)->ports).text);
        seed = seed ? seed : *node;
    }
    free(sim->torus.settings);
    free(sim->torus.torus);
    sim->torus.settings = xasprintf("routing_engine torus-2QoS\nqos TRUE\nqos_vlarb_high 0:0\n"
                                    "qos_swe_vlarb_low %s\nqos_vlarb_low %s\n",
                                    vlarb_format(swe).text, vlarb_format(ca).text);
    sim->torus.torus =
        !seed ? xstrdup("")
              : xasprintf("torus %u %u 1\n%s%sportgroup_max_ports %d\n", ring_size(seed, x),
                          ring_size(seed, y), seed_links(seed, 'x', x).text,
                          seed_links(seed, 'y', y).text, FABRIC_MAX_PORTS);
    return true;
}

bool sim_lend_torus(struct sim *sim, struct sim_torus_files *files)
{
    lock_take(&sim->lock);
    *files = sim->torus;
    sim->torus = (struct sim_torus_files){0};
    if (files->settings)
        sim->manager->other_sm.present = false;
    lock_release(&sim->lock);
    return files->settings;
}

void sim_return_torus(struct sim *sim)
{
    lock_take(&sim->lock);
    sim->manager->other_sm.present = true;
    vec_each (node, &sim->nodes)
        sim_each_port (port, *node)
            activate(port, sim->manager->lid);
    lock_release(&sim->lock);
}
