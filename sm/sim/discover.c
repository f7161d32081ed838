/* Discovery on the simulated fabric: what a sweep by directed route would find. */
#include "packets.h"
#include "sm/mad/smp.h"

/* A breadth-first walk from the local port. */
struct walk {
    struct sim_port_list entries; /* the port by which each switch or adapter port was reached */
    bool *seen;                   /* switches, by index */
    unsigned depth;
    bool (*answers)(struct sim_port *agent, void *context);
    void *context;
};

static void enter(struct walk *walk, struct sim_port *entry)
{
    struct sim_node *node = entry->node;
    if (walk->seen[node->index] ||
        (walk->answers && !walk->answers(sim_agent(entry), walk->context)))
        return;
    walk->seen[node->index] = node->type == NODE_SWITCH;
    *vec_add(&walk->entries) = entry;
}

static void leave(struct walk *walk, const struct sim_port *entry, const struct sim_port *local)
{
    sim_each_port (port, entry->node)
        if ((port->node->type == NODE_SWITCH || (port == local && port == entry)) && port->peer &&
            port->peer != local && port->state != LINK_DOWN)
            enter(walk, port->peer);
}

static void walk_fabric(struct walk *walk, const struct sim *sim)
{
    walk->seen = xcalloc(sim->nodes.count, sizeof *walk->seen);
    enter(walk, sim->local);
    size_t level_end = walk->entries.count;
    for (size_t i = 0; i < walk->entries.count; i++) {
        if (i == level_end) {
            walk->depth++;
            level_end = walk->entries.count;
        }
        leave(walk, walk->entries.at[i], sim->local);
    }
    free(walk->seen);
}

unsigned sim_depth(const struct sim *sim)
{
    struct walk walk = {0};
    walk_fabric(&walk, sim);
    vec_free(&walk.entries);
    return walk.depth;
}

struct sweep {
    struct sim *sim;
    uint64_t m_key;
    struct fabric *fabric;
    struct node **found; /* by the simulated node's index */
};

static bool answers(struct sim_port *agent, void *context)
{
    struct sweep *sweep = context;
    return !agent->node->off && !agent->node->silent &&
           sma_admits(sweep->sim, agent, sweep->m_key, false);
}

static struct node *add_node(struct sweep *sweep, const struct sim_node *real)
{
    struct node *node =
        fabric_add_node(sweep->fabric, real->guid, real->type, real->port_count, real->description);
    node->system_guid = real->system_guid;
    node->vendor_id = real->vendor_id;
    node->device_id = real->device_id;
    node->partition_cap = SIM_PKEYS;
    if (real->type == NODE_SWITCH) {
        uint8_t data[MAD_PAYLOAD_BYTES] = {0};
        sma_switch_info(real, data);
        smp_decode_switch_info(data, node);
    }
    return node;
}

static struct port *found_port(const struct sweep *sweep, const struct sim_port *real)
{
    struct node *node = sweep->found[real->node->index];
    return node ? &node->ports[real->number] : NULL;
}

static void read_port(struct sweep *sweep, const struct sim_port *real,
                      const struct sim_port *entry)
{
    struct port *port = found_port(sweep, real);
    uint8_t data[MAD_PAYLOAD_BYTES] = {0};
    port->guid = sim_agent(real)->guid;
    port->fdr10 = real->rate.speed == SPEED_FDR10;
    sma_port_info(sweep->sim, real, entry, sweep->m_key, data);
    smp_decode_port_info(data, sweep->fabric, port);

    struct port *peer =
        real->peer && real->state != LINK_DOWN ? found_port(sweep, real->peer) : NULL;
    if (peer && peer->known)
        fabric_cable(port, peer);
}

static void read_entry(struct sweep *sweep, const struct sim_port *entry)
{
    const struct sim_node *real = entry->node;
    if (!sweep->found[real->index])
        sweep->found[real->index] = add_node(sweep, real);
    sim_each_port (port, real)
        if (real->type == NODE_SWITCH || port == entry)
            read_port(sweep, port, entry);
}

struct fabric *sim_discover(struct sim *sim, uint64_t m_key, struct error *error)
{
    struct sweep sweep = {.sim = sim, .m_key = m_key};
    if (sim->local_gone) {
        error_set(error, "the local port of %s is gone", sim->name);
        return NULL;
    }
    struct walk walk = {.answers = answers, .context = &sweep};
    walk_fabric(&walk, sim);
    if (!walk.entries.count) {
        error_set(error,
                  "the local port of %s does not answer; if it has an M_Key, give it with -y",
                  sim->name);
        return NULL;
    }
    sweep.fabric = fabric_new();
    sweep.found = xcalloc(sim->nodes.count, sizeof *sweep.found);
    vec_each (entry, &walk.entries)
        read_entry(&sweep, *entry);
    sweep.fabric->local = found_port(&sweep, sim->local);
    fabric_index(sweep.fabric);
    free(sweep.found);
    vec_free(&walk.entries);
    return sweep.fabric;
}
