/* The order of one port's Sets, and what they cost. */
#include "qos/workspace/plan.h"

enum {
    VLARB_BLOCKS = VLARB_ENTRIES / VLARB_BLOCK_ENTRIES
};

/* A port on its way from one setting to another. Tables are indexed by TABLE_LOW and TABLE_HIGH. */
struct passage {
    struct fabric *fabric;
    const struct port *port;
    const struct port_tables *from, *to;
    struct plan_steps *steps;
    struct vlarb now[2];
    const struct vlarb *goal[2];
    enum table_kind bridge_kind; /* a table that is being written anyway */
    bool rows_pending;
    /* The VLs that must have weight while the old rows, or the new ones, are in force. */
    uint16_t needed_before, needed_after;
};

bool plan_block_differs(const struct vlarb *a, const struct vlarb *b, unsigned block)
{
    unsigned first = block * VLARB_BLOCK_ENTRIES;
    return memcmp(a->entry + first, b->entry + first, VLARB_BLOCK_ENTRIES * sizeof *a->entry) != 0;
}

static struct vlarb with_block(const struct vlarb *table, const struct vlarb *source,
                               unsigned block)
{
    struct vlarb result = *table;
    unsigned first = block * VLARB_BLOCK_ENTRIES;
    memcpy(result.entry + first, source->entry + first, VLARB_BLOCK_ENTRIES * sizeof *result.entry);
    result.count = VLARB_ENTRIES;
    vlarb_trim(&result);
    return result;
}

static uint16_t weighted(const struct vlarb *one, const struct vlarb *other)
{
    return vlarb_weighted_vls(one) | vlarb_weighted_vls(other);
}

static slot_value held(const struct passage *passage, unsigned slot)
{
    slot_value value = slot_get(passage->from, slot);
    return value ? value : slot_get(&passage->port->live, slot);
}

static void work_out_needs(struct passage *passage)
{
    uint16_t mapped_before = 0, mapped_after = 0;
    bool unread = false;
    const struct sl2vl *last_old = NULL, *last_new = NULL;
    for (unsigned input = 0; input < port_input_count(passage->port); input++) {
        const struct sl2vl *old = held(passage, slot_of_row(input));
        const struct sl2vl *new = tables_row(passage->to, input);
        new = new ? new : old;
        unread |= !old;
        if (!old || (old == last_old && new == last_new))
            continue;
        passage->rows_pending |= old != new;
        mapped_before |= sl2vl_mapped_vls(last_old = old);
        mapped_after |= sl2vl_mapped_vls(last_new = new);
    }
    uint16_t served_before = weighted(&passage->now[0], &passage->now[1]);
    uint16_t served_after = weighted(passage->goal[0], passage->goal[1]);
    uint16_t stalled = (mapped_before & ~served_before) | (mapped_after & ~served_after);
    uint16_t perhaps_mapped = unread ? served_before & served_after : 0;
    passage->needed_before = (mapped_before & ~stalled) | perhaps_mapped;
    passage->needed_after = (mapped_after & ~stalled) | perhaps_mapped;
}

static void add_step(struct passage *passage, unsigned slot, unsigned block, slot_value value)
{
    *vec_add(passage->steps) = (struct plan_step){slot, block, value};
}

static bool try_block(struct passage *passage, enum table_kind kind, unsigned block, bool anyway)
{
    if (!plan_block_differs(&passage->now[kind], passage->goal[kind], block))
        return false;
    struct vlarb next = with_block(&passage->now[kind], passage->goal[kind], block);
    uint16_t needed = passage->rows_pending ? passage->needed_before : passage->needed_after;
    if (!anyway && needed & ~weighted(&next, &passage->now[!kind]))
        return false;
    passage->now[kind] = next;
    add_step(passage, kind, block, passage->goal[kind]);
    return true;
}

static bool try_rows(struct passage *passage, bool anyway)
{
    uint16_t needed = passage->needed_before | passage->needed_after;
    if (!passage->rows_pending ||
        (!anyway && needed & ~weighted(&passage->now[0], &passage->now[1])))
        return false;
    for (unsigned input = 0; input < port_input_count(passage->port); input++) {
        slot_value row = tables_row(passage->to, input);
        if (row && row != held(passage, slot_of_row(input)))
            add_step(passage, slot_of_row(input), 0, row);
    }
    passage->rows_pending = false;
    return true;
}

/* The block that would hold a bridge comes last, so that one bridge is enough. */
static bool try_move(struct passage *passage, bool anyway)
{
    enum table_kind last = passage->bridge_kind, other = !last;
    return try_block(passage, other, 0, anyway) || try_block(passage, other, 1, anyway) ||
           try_block(passage, last, 1, anyway) || try_rows(passage, anyway) ||
           try_block(passage, last, 0, anyway);
}

static bool has_arrived(const struct passage *passage)
{
    for (unsigned block = 0; block < VLARB_BLOCKS; block++)
        if (plan_block_differs(&passage->now[0], passage->goal[0], block) ||
            plan_block_differs(&passage->now[1], passage->goal[1], block))
            return false;
    return !passage->rows_pending;
}

static unsigned weight_in(const struct vlarb *one, const struct vlarb *other, unsigned vl)
{
    unsigned weight = vlarb_weight_of(one, vl) + vlarb_weight_of(other, vl);
    return weight < WEIGHT_MAX ? weight : WEIGHT_MAX;
}

/* One block that serves every VL that is needed on the way. */
static void try_bridge(struct passage *passage)
{
    enum table_kind kind = passage->bridge_kind;
    uint16_t needed = passage->needed_before | passage->needed_after;
    needed &=
        ~(vlarb_weighted_vls(&passage->now[!kind]) & vlarb_weighted_vls(passage->goal[!kind]));
    struct vlarb bridge = {0};
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        unsigned weight = weight_in(passage->goal[0], passage->goal[1], vl);
        if (!weight)
            weight = weight_in(&passage->now[0], &passage->now[1], vl);
        if (needed >> vl & 1)
            bridge.entry[bridge.count++] = (struct vlarb_entry){vl, weight};
    }
    if (bridge.count > port_table_cap(passage->port, kind))
        return;
    passage->now[kind] = with_block(&passage->now[kind], &bridge, 0);
    add_step(passage, kind, 0, fabric_vlarb(passage->fabric, &bridge));
}

void plan_order(struct fabric *fabric, const struct port *port, const struct port_tables *from,
                const struct port_tables *to, struct plan_steps *steps)
{
    static const struct vlarb unread;
    struct passage passage = {fabric, port, from, to, steps};
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++) {
        const struct vlarb *old = held(&passage, kind), *new = slot_get(to, kind);
        old = old ? old : &unread;
        passage.now[kind] = *old;
        passage.goal[kind] = new ? new : old;
    }
    passage.bridge_kind = to->low && to->low != from->low ? TABLE_LOW : TABLE_HIGH;
    work_out_needs(&passage);

    /* The lower of the two limits is in force meanwhile: the higher may starve the low table. */
    bool new_limit = to->limit != LIMIT_UNKNOWN && to->limit != from->limit;
    if (new_limit && to->limit < from->limit)
        add_step(&passage, TABLE_LIMIT, 0, slot_of_limit(to->limit));
    for (bool bridged = false; !has_arrived(&passage);) {
        if (try_move(&passage, false))
            continue;
        if (bridged)
            try_move(&passage, true);
        else
            try_bridge(&passage);
        bridged = true;
    }
    if (new_limit && to->limit > from->limit)
        add_step(&passage, TABLE_LIMIT, 0, slot_of_limit(to->limit));
}

void plan_add_cost(struct plan_cost *cost, const struct port *port, const struct port_tables *edits)
{
    cost->ports += !tables_are_empty(&port->draft);
    cost->mads += port_agent(port) != cost->agent; /* its route is checked */
    cost->agent = port_agent(port);
    slot_each (slot, port, edits) {
        slot_value wanted = slot_get(edits, slot), live = slot_get(&port->live, slot);
        if (!wanted)
            continue;
        bool vlarb = slot <= TABLE_HIGH;
        unsigned pieces = vlarb && port_table_cap(port, slot) > VLARB_BLOCK_ENTRIES ? 2 : 1;
        for (unsigned piece = 0; piece < pieces; piece++) {
            bool written = vlarb && live ? plan_block_differs(live, wanted, piece) : live != wanted;
            cost->sets += written;
            /* A Get before; then the Set, for the limit from a fresh PortInfo, and a Get after. */
            cost->mads += 1 + written * (slot == TABLE_LIMIT ? 3 : 2);
        }
    }
}
