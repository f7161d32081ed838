#include "sm/mad/read.h"

#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

enum {
    BACKGROUND_WIDTH = 2
};

/* A port's reads are numbered: its PortInfo, two low blocks, two high blocks, then its rows. */
enum {
    PART_INFO,
    PART_LOW,
    PART_HIGH = PART_LOW + 2,
    PART_ROWS = PART_HIGH + 2
};

/* One node's ports, and how far they have been read. */
struct cursor {
    struct port **port, **end;
    unsigned part;
    bool port_failed;
    struct vlarb table;
};

struct reading {
    struct session *session;
    unsigned flags;
    enum mad_priority priority;
    uint64_t writes_begun;
    struct progress *progress;
    VEC(struct cursor) cursors;
    size_t ports_read;
};

static enum table_kind kind_of(unsigned part)
{
    return part < PART_HIGH ? TABLE_LOW : TABLE_HIGH;
}

static unsigned block_of(unsigned part)
{
    return (part - PART_LOW) % 2;
}

static const struct vlarb **live_vlarb(struct port *port, enum table_kind kind)
{
    return kind == TABLE_LOW ? &port->live.low : &port->live.high;
}

/* Port 0, and the first and the last other input with a cable: on a torus, where rows depend on
 * the input, those come from different dimensions or from a host. */
static bool is_sample_input(const struct port *port, unsigned input)
{
    const struct port *ports = port->node->ports;
    if (!input)
        return true;
    if (input == port->number || !ports[input].peer)
        return false;
    unsigned below = input - 1, above = input + 1;
    while (below && (below == port->number || !ports[below].peer))
        below--;
    while (above <= port->node->port_count && (above == port->number || !ports[above].peer))
        above++;
    return !below || above > port->node->port_count;
}

static bool wants_part(unsigned flags, struct port *port, unsigned part)
{
    bool again = !(flags & READ_MISSING);
    if (part == PART_INFO)
        return flags & READ_PORT_INFO ? again || !port->known : false;
    if (part < PART_ROWS) {
        enum table_kind kind = kind_of(part);
        return flags & (kind == TABLE_LOW ? READ_LOW : READ_HIGH) &&
               block_of(part) < smp_vlarb_blocks(port, kind) && (again || !*live_vlarb(port, kind));
    }
    unsigned input = part - PART_ROWS;
    return (again || !tables_row(&port->live, input)) &&
           (flags & READ_ALL_ROWS || is_sample_input(port, input));
}

static bool find_wanted_part(unsigned flags, struct port *port, unsigned *part)
{
    bool rows = flags & (READ_SOME_ROWS | READ_ALL_ROWS) && port_has_table(port, TABLE_SL2VL);
    for (unsigned parts = PART_ROWS + (rows ? port_input_count(port) : 0); *part < parts; ++*part)
        if (wants_part(flags, port, *part))
            return true;
    return false;
}

/* What the operator did not ask for gives way to a writer, whose news is fresher. */
static bool is_called_off(const struct reading *reading)
{
    const struct session *session = reading->session;
    return (reading->progress && reading->progress->cancelled) ||
           (reading->priority != PRIORITY_OPERATOR &&
            (session->writing || session->writes_begun != reading->writes_begun));
}

static void request_part(const struct port *port, unsigned part, struct mad_request *request)
{
    if (part == PART_INFO)
        smp_get_port_info(request, port);
    else if (part < PART_ROWS)
        smp_get_vlarb(request, port, kind_of(part), block_of(part));
    else
        smp_get_sl2vl(request, port, part - PART_ROWS);
}

static bool next_read(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct reading *reading = context;
    struct cursor *cursor = &reading->cursors.at[item];
    (void)step;
    while (cursor->port < cursor->end && !is_called_off(reading)) {
        if (find_wanted_part(reading->flags, *cursor->port, &cursor->part)) {
            request_part(*cursor->port, cursor->part, request);
            return true;
        }
        reading->ports_read += !cursor->port_failed;
        if (reading->progress)
            reading->progress->done++;
        *cursor = (struct cursor){cursor->port + 1, cursor->end};
    }
    return false;
}

static void forget_tables(struct fabric *fabric, struct port *port)
{
    int limit = port->live.limit;
    tables_clear(&port->live);
    port->live.limit = limit;
    fabric->live_revision++;
}

static void store_info(struct fabric *fabric, struct port *port, const uint8_t *payload)
{
    enum link_state before = port->state;
    smp_decode_port_info(payload, fabric, port);
    /* Whoever brought the link up or down may have programmed the port. */
    if (port->state != before)
        forget_tables(fabric, port);
}

static void store_block(struct fabric *fabric, struct cursor *cursor, const uint8_t *payload)
{
    struct port *port = *cursor->port;
    enum table_kind kind = kind_of(cursor->part);
    unsigned block = block_of(cursor->part);
    if (!block)
        cursor->table = (struct vlarb){0};
    smp_decode_vlarb(payload, port, kind, block, &cursor->table);
    if (block + 1 < smp_vlarb_blocks(port, kind))
        return;
    const struct vlarb *table = fabric_vlarb(fabric, &cursor->table);
    fabric->live_revision += table != *live_vlarb(port, kind);
    *live_vlarb(port, kind) = table;
}

static void store_row(const struct reading *reading, struct port *port, unsigned input,
                      const uint8_t *payload)
{
    struct fabric *fabric = reading->session->fabric;
    struct sl2vl decoded = smp_decode_sl2vl(payload);
    const struct sl2vl *row = fabric_sl2vl(fabric, &decoded), *old = tables_row(&port->live, input);
    if (row == old)
        return;
    /* If a sample has changed, the rows that it stands for can no longer be vouched for. */
    if (old && !(reading->flags & READ_ALL_ROWS))
        for (unsigned other = 0; other < port_input_count(port); other++)
            if (!is_sample_input(port, other))
                tables_set_row(port, &port->live, other, NULL);
    tables_set_row(port, &port->live, input, row);
    fabric->live_revision++;
}

static void set_stale(struct fabric *fabric, struct node *node, bool stale)
{
    fabric->topology_revision += node->stale != stale;
    node->stale = stale;
}

static void done_read(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct reading *reading = context;
    struct cursor *cursor = &reading->cursors.at[item];
    struct fabric *fabric = reading->session->fabric;
    struct port *port = *cursor->port;
    bool answered = reply->outcome == MAD_OK || reply->outcome == MAD_REJECTED;
    (void)step;
    set_stale(fabric, port->node, !answered);
    if (!answered || is_called_off(reading)) {
        cursor->port = cursor->end;
    } else if (reply->outcome == MAD_REJECTED) {
        cursor->port_failed = true;
        /* Half a table is no table. */
        cursor->part += cursor->part == PART_LOW || cursor->part == PART_HIGH;
    } else if (cursor->part == PART_INFO) {
        store_info(fabric, port, reply->payload);
    } else if (cursor->part < PART_ROWS) {
        store_block(fabric, cursor, reply->payload);
    } else {
        store_row(reading, port, cursor->part - PART_ROWS, reply->payload);
    }
    cursor->part++;
}

/* A copy in which each node's ports stand together, without those that need nothing. */
static struct port_list ports_to_read(struct session *session, const struct port_list *ports,
                                      unsigned flags)
{
    struct port_list chosen = {0};
    const struct port_list *from = ports ? ports : &session->fabric->ports;
    bool sorted = true;
    for (size_t i = 0; i < from->count; i++) {
        struct port *port = from->at[i];
        lock_yield(&session->lock);
        if ((!ports && !(port->node->present && port_carries_traffic(port))) ||
            !find_wanted_part(flags, port, &(unsigned){0}))
            continue;
        sorted &= !chosen.count || chosen.at[chosen.count - 1]->index < port->index;
        *vec_add(&chosen) = port;
    }
    if (!sorted)
        qsort(chosen.at, chosen.count, sizeof *chosen.at, port_compare);
    return chosen;
}

size_t read_ports(struct session *session, const struct port_list *ports, unsigned flags,
                  enum mad_priority priority, struct progress *progress)
{
    struct port_list chosen = ports_to_read(session, ports, flags);
    struct reading reading = {session, flags, priority, session->writes_begun, progress};
    struct cursor *cursor = NULL;
    vec_each (port, &chosen) {
        if (!cursor || (*cursor->port)->node != (*port)->node) {
            cursor = vec_add(&reading.cursors);
            cursor->port = port;
        }
        cursor->end = port + 1;
    }
    if (progress)
        *progress = (struct progress){"reading", 0, chosen.count, progress->cancelled};
    if (session->engine)
        engine_run(
            session->engine,
            &(struct mad_batch){.items = reading.cursors.count,
                                .priority = priority,
                                .width = priority == PRIORITY_BACKGROUND ? BACKGROUND_WIDTH : 0,
                                .context = &reading,
                                .next = next_read,
                                .done = done_read});
    if (progress)
        progress->phase = NULL;
    size_t unread = chosen.count - reading.ports_read;
    vec_free(&reading.cursors);
    vec_free(&chosen);
    return unread;
}

static void ask_manager(struct session *session, struct port *port, struct manager *manager)
{
    struct mad_request request = {0};
    smp_get(&request, port, IB_ATTR_SMINFO, 0);
    struct mad_reply reply = engine_call(session->engine, &request);
    unsigned state = wire_field(reply.payload, IB_SMINFO_STATE_F);
    if (reply.outcome == MAD_OK && state <= MANAGER_MASTER)
        *manager = (struct manager){port, wire_field(reply.payload, IB_SMINFO_PRIO_F), state,
                                    wire_field(reply.payload, IB_SMINFO_ACT_F)};
}

void read_managers(struct session *session)
{
    if (!session->engine)
        return;
    struct fabric *fabric = session->fabric;
    struct port_list claimants = {0};
    fabric_each_port (port, fabric) {
        bool is_us = port == fabric->local && engine_is_listening(session->engine);
        if (port->capabilities & CAP_IS_SM && port == port_agent(port) && !is_us)
            *vec_add(&claimants) = port;
    }
    __typeof__(session->managers) found = {0};
    vec_each (port, &claimants) {
        struct manager manager = {0};
        ask_manager(session, *port, &manager);
        if (manager.port)
            *vec_add(&found) = manager;
    }
    vec_free(&claimants);
    vec_free(&session->managers);
    session->managers = found;
    session->managers_known = true;
}
