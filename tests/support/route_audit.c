#include "support/route_audit.h"

/* A channel is a link in one direction, known by the port that sends. */
struct channel {
    bool feeds[FABRIC_MAX_PORTS + 1]; /* the next switch's output ports */
    unsigned fed_by;
};

struct auditor {
    route_reader *read;
    void *context;
    struct channel *channels;
    struct route_audit result;
};

static void depend(struct auditor *auditor, const struct port *from, const struct port *to)
{
    bool *feeds = &auditor->channels[from->index].feeds[to->number];
    auditor->channels[to->index].fed_by += !*feeds;
    *feeds = true;
}

static bool walk(struct auditor *auditor, const struct port *source, const struct port *target)
{
    bool between_hosts = node_is_host(source->node) && node_is_host(target->node);
    const struct port *out = source->number ? source : NULL;
    for (unsigned hops = 0; hops <= FABRIC_MAX_HOPS; hops++) {
        if (out && (!out->peer || out->state != LINK_ACTIVE))
            return false;
        const struct node *node = out ? out->peer->node : source->node;
        if (node->type != NODE_SWITCH)
            return out && out->peer == target;
        unsigned number = auditor->read(auditor->context, node, target->lid);
        if (!number || number > node->port_count)
            return !number && node == target->node;
        if (out)
            depend(auditor, out, &node->ports[number]);
        out = &node->ports[number];
        auditor->result.paths[out->index] += between_hosts;
    }
    return false;
}

/* Takes away channels that nothing feeds; those that are left lie on or behind a cycle. */
static bool has_cycle(const struct fabric *fabric, struct channel *channels)
{
    struct port_list free_channels = {0};
    vec_each (port, &fabric->ports)
        if (!channels[(*port)->index].fed_by)
            *vec_add(&free_channels) = *port;
    for (size_t i = 0; i < free_channels.count; i++) {
        const struct port *port = free_channels.at[i];
        if (port->peer)
            node_each_port (next, port->peer->node)
                if (channels[port->index].feeds[next->number] && !--channels[next->index].fed_by)
                    *vec_add(&free_channels) = next;
    }
    bool some_left = free_channels.count < fabric->ports.count;
    vec_free(&free_channels);
    return some_left;
}

struct route_audit route_audit(const struct fabric *fabric, route_reader *read, void *context)
{
    struct auditor auditor = {read, context, xcalloc(fabric->ports.count, sizeof(struct channel))};
    struct port_list ends = {0};
    auditor.result.paths = xcalloc(fabric->ports.count, sizeof *auditor.result.paths);
    fabric_each_port (port, fabric)
        if (port == port_agent(port) && (port->peer || !port->number))
            *vec_add(&ends) = port;
    vec_each (source, &ends)
        vec_each (target, &ends) {
            if (source == target)
                continue;
            auditor.result.pairs++;
            auditor.result.unreachable += !walk(&auditor, *source, *target);
        }
    auditor.result.has_cycle = has_cycle(fabric, auditor.channels);
    vec_free(&ends);
    free(auditor.channels);
    return auditor.result;
}
