/* The routes that pass a port, followed both ways through the forwarding tables. */
#include "sm/session/trace.h"

#include "sm/mad/read.h"

/* An output port, and those of the routes' LIDs that leave by it. */
struct stretch {
    const struct port *port;
    VEC(uint16_t) lids;
    size_t parent; /* the stretch that it was found from */
    bool used;     /* a switch has an entry for every LID, but no host's route need come to it */
};

struct searcher {
    struct session *session;
    struct route_search *search;
    struct lfts lfts;
    bool downstream;
    VEC(struct stretch) stretches; /* the port's own, and then by distance */
    bool *sent;                    /* by LID: some host's route to it takes the port */
};

static bool owns_lid(const struct port *port, unsigned lid)
{
    return lid >= port->lid && lid < port->lid + (1U << port->lmc);
}

/* An adapter sends all but its own LIDs down its cable. */
static bool leaves_by(const struct lfts *lfts, const struct port *port, unsigned lid)
{
    return port->node->type == NODE_SWITCH ? lfts_route(lfts, port->node, lid) == port->number
                                           : !owns_lid(port, lid);
}

static void read_tables(struct searcher *searcher, const struct port_list *ports)
{
    searcher->search->incomplete |= read_lfts(searcher->session, ports, &searcher->lfts,
                                              PRIORITY_OPERATOR, searcher->search->progress) > 0;
}

/* The output ports that can come right before, or right after, this one. */
static void add_neighbours(const struct searcher *searcher, const struct port *port,
                           struct port_list *neighbours)
{
    const struct route_search *search = searcher->search;
    const struct port *at = searcher->downstream ? port->peer : port;
    if (!at || at->node->type != NODE_SWITCH)
        return;
    node_each_port (other, at->node) {
        struct port *next = searcher->downstream ? other : other->peer;
        if (other->peer && port_link_is_up(other) && next != search->port &&
            (!search->follows || search->follows(search->context, next)))
            *vec_add(neighbours) = next;
    }
}

static void note_sender(struct searcher *searcher, size_t index)
{
    struct stretch *all = searcher->stretches.at;
    vec_each (lid, &all[index].lids)
        searcher->sent[*lid] = true;
    vec_free(&all[index].lids);
    for (; !all[index].used; index = all[index].parent)
        all[index].used = true;
}

static void extend(struct searcher *searcher, size_t parent, const struct port *port)
{
    struct stretch stretch = {port, .parent = parent, .used = searcher->downstream};
    vec_each (lid, &searcher->stretches.at[parent].lids)
        if (leaves_by(&searcher->lfts, port, *lid))
            *vec_add(&stretch.lids) = *lid;
    if (!stretch.lids.count)
        return;
    *vec_add(&searcher->stretches) = stretch;
    if (node_is_host(port->node))
        note_sender(searcher, searcher->stretches.count - 1);
}

/* One hop further from the stretches from `first` on. */
static void advance(struct searcher *searcher, size_t first)
{
    struct port_list neighbours = {0};
    size_t end = searcher->stretches.count;
    for (size_t i = first; i < end; i++)
        add_neighbours(searcher, searcher->stretches.at[i].port, &neighbours);
    read_tables(searcher, &neighbours);
    for (size_t i = first; i < end; i++) {
        neighbours.count = 0;
        add_neighbours(searcher, searcher->stretches.at[i].port, &neighbours);
        vec_each (port, &neighbours)
            extend(searcher, i, *port);
        lock_yield(&searcher->session->lock);
    }
    vec_free(&neighbours);
}

/* The bound on hops ends a loop in the tables. */
static void spread(struct searcher *searcher, bool downstream, struct port_list *found)
{
    searcher->downstream = downstream;
    for (size_t hops = 0, first = 0; first < searcher->stretches.count && hops < FABRIC_MAX_HOPS;
         hops++) {
        size_t end = searcher->stretches.count;
        advance(searcher, first);
        first = end;
    }
    struct map listed = {0};
    for (size_t i = 1; i < searcher->stretches.count; i++) {
        struct stretch *stretch = &searcher->stretches.at[i];
        if (stretch->used && !map_get(&listed, stretch->port->index)) {
            map_put(&listed, stretch->port->index, found);
            *vec_add(found) = (struct port *)stretch->port;
        }
        vec_free(&stretch->lids);
    }
    searcher->stretches.count = 1;
    map_clear(&listed, NULL);
}

/* Gives the port's own stretch the hosts' LIDs that leave by it and, unless `only` is NULL, are
 * among those. */
static void find_receivers(struct searcher *searcher, const bool *only)
{
    struct stretch *own = searcher->stretches.at;
    own->lids.count = searcher->search->receivers.count = 0;
    fabric_each_port (port, searcher->session->fabric) {
        size_t before = own->lids.count;
        for (unsigned lid = port->lid; lid && lid <= FABRIC_MAX_LID && owns_lid(port, lid); lid++)
            if (node_is_host(port->node) && (!only || only[lid]) &&
                leaves_by(&searcher->lfts, own->port, lid))
                *vec_add(&own->lids) = lid;
        if (own->lids.count > before)
            *vec_add(&searcher->search->receivers) = port;
    }
}

void trace_through(struct session *session, struct route_search *search, bool after_too)
{
    struct searcher searcher = {session, search, .sent = xcalloc(FABRIC_MAX_LID + 1, sizeof(bool))};
    struct port *own = (struct port *)search->port;
    vec_add(&searcher.stretches)->port = own;
    read_tables(&searcher, &(struct port_list){&own, 1, 1});
    find_receivers(&searcher, NULL);

    bool wanted[LFT_BLOCKS] = {0};
    vec_each (lid, &searcher.stretches.at->lids)
        wanted[*lid / LFT_BLOCK_LIDS] = true;
    searcher.lfts.wanted = wanted;
    spread(&searcher, false, &search->before);
    if (own->node->type == NODE_SWITCH)
        find_receivers(&searcher, searcher.sent);
    if (after_too)
        spread(&searcher, true, &search->after);
    vec_free(&searcher.stretches.at->lids);
    vec_free(&searcher.stretches);
    lfts_clear(&searcher.lfts);
    free(searcher.sent);
}

void route_search_free(struct route_search *search)
{
    vec_free(&search->receivers);
    vec_free(&search->before);
    vec_free(&search->after);
}
