/* A path's way over the forwarding tables. */
#include "qos/config/match.h"

static void pass_port(struct walk *walk, const struct port *port)
{
    /* A running link may have been given less than both of its ends can do. */
    bool running = port->number && port->state >= LINK_ARMED && port->mtu;
    unsigned mtu = mtu_to_code(running ? port->mtu : port->mtu_cap);
    double gbps = link_nominal_gbps(port->rate);
    if (mtu && (!walk->mtu || mtu < walk->mtu))
        walk->mtu = mtu;
    if (gbps > 0 && (!walk->rate || gbps < rate_code_gbps(walk->rate)))
        walk->rate = rate_code_for(gbps);
}

static void note_drops(struct walk *walk, const struct port *out, unsigned input)
{
    const struct sl2vl *row = port_row(out, STAGE_LIVE, input);
    for (unsigned sl = 0; row && port_has_table(out, TABLE_SL2VL) && sl < SL_COUNT; sl++) {
        if (row->vl[sl] == VL_DROP && !walk->dropped_at[sl]) {
            walk->dropped_sls |= 1U << sl;
            walk->dropped_at[sl] = out;
        }
    }
}

static enum walk_end follow(struct port *at, const struct port *destination, unsigned lid,
                            forward_lookup *lookup, void *context, struct walk *walk)
{
    for (;;) {
        struct node *node = at->node;
        struct port *out = at;
        walk->stuck = node;
        pass_port(walk, at);
        if (node->type == NODE_SWITCH) {
            int number = lookup(context, node, lid);
            if (number < 0 || number > node->port_count || (!number && node != destination->node))
                return WALK_NO_ROUTE;
            out = &node->ports[number];
            pass_port(walk, out);
        } else if (walk->hop_count) {
            return at == destination ? WALK_ARRIVED : WALK_ASTRAY;
        }

        unsigned input = node->type == NODE_SWITCH ? at->number : 0;
        note_drops(walk, out, input);
        if (out == destination)
            return WALK_ARRIVED;
        if (walk->hop_count == COUNT_OF(walk->hops))
            return WALK_LOOP;
        walk->hops[walk->hop_count++] = (struct hop){out, input};
        if (!out->peer || out->state == LINK_DOWN)
            return WALK_LINK_DOWN;
        at = out->peer;
    }
}

void path_walk(struct port *source, struct port *destination, unsigned lid, forward_lookup *lookup,
               void *context, struct walk *walk)
{
    *walk = (struct walk){0};
    walk->end = follow(source, destination, lid, lookup, context, walk);
    if (walk->end == WALK_ARRIVED)
        walk->stuck = NULL;
}
