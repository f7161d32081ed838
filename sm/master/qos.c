/* QoS tables: what the workspace has applied to a port, and the routing engine's SL2VL.
 *
 * Each VLArb block and one SL2VL row a port are read back. The other rows are nine tenths of a
 * bring-up's MADs, so they are checked against the Set's answer and left unread in the model. */
#include "routing/routing.h"
#include "visit.h"

enum {
    ALL_INPUTS = 1 << 17, /* in SL2VL's modifier, where the switch advertises it */
    MOST_STEPS = FABRIC_MAX_PORTS + 16,
};

enum action {
    SET_BLOCK,
    GET_BLOCK,
    SET_ROW,
    SET_ALL_ROWS,
    GET_ROW,
    GET_LIMIT,
    SET_LIMIT,
};

struct step {
    uint8_t action, kind;
    uint8_t number; /* the block, or the input */
};

struct qos_visit {
    const struct vlarb *table[TABLE_LIMIT];
    struct vlarb read[TABLE_LIMIT];
    int limit;
    const struct sl2vl *rows[FABRIC_MAX_PORTS + 1];
    struct step steps[MOST_STEPS];
    unsigned count;
};

struct qos_run {
    bool running_too;
    size_t limits_lost;
    const struct port *first_lost;
};

static void add_step(struct qos_visit *qos, enum action action, enum table_kind kind,
                     unsigned number)
{
    qos->steps[qos->count++] = (struct step){action, kind, number};
}

static void plan_table(struct visit *visit, const struct port_tables *wanted, enum table_kind kind)
{
    struct qos_visit *qos = visit->scratch;
    qos->table[kind] = slot_get(wanted, kind);
    for (unsigned block = 0; qos->table[kind] && block < smp_vlarb_blocks(visit->port, kind);
         block++) {
        add_step(qos, SET_BLOCK, kind, block);
        add_step(qos, GET_BLOCK, kind, block);
    }
}

static void plan_limit(struct visit *visit, const struct port_tables *wanted)
{
    struct qos_visit *qos = visit->scratch;
    qos->limit = wanted->limit;
    if (qos->limit == LIMIT_UNKNOWN || qos->limit == visit->port->live.limit)
        return;
    add_step(qos, GET_LIMIT, TABLE_LIMIT, 0);
    add_step(qos, SET_LIMIT, TABLE_LIMIT, 0);
}

static void add_row_steps(struct visit *visit)
{
    struct qos_visit *qos = visit->scratch;
    const struct node *node = visit->port->node;
    unsigned first = qos->count;
    bool alike = true;
    for (unsigned input = 0; input < port_input_count(visit->port); input++) {
        alike &= qos->rows[input] == qos->rows[0];
        if (qos->rows[input])
            add_step(qos, SET_ROW, TABLE_SL2VL, input);
    }
    if (qos->count == first)
        return;
    unsigned last_input = qos->steps[qos->count - 1].number;
    if (alike && node->sw.optimized_sl2vl && !managed_node(visit->master, node)->single_rows) {
        qos->count = first;
        add_step(qos, SET_ALL_ROWS, TABLE_SL2VL, 0);
    }
    add_step(qos, GET_ROW, TABLE_SL2VL, last_input);
}

static void plan_rows(struct visit *visit, const struct port_tables *wanted)
{
    struct qos_visit *qos = visit->scratch;
    for (unsigned input = 0; input < port_input_count(visit->port); input++)
        qos->rows[input] = tables_row(wanted, input);
    add_row_steps(visit);
}

/* Of these VLs, those that an SL would map to and that would have no weight. */
static uint16_t stalled_vls(const struct port_tables *tables, uint16_t vls)
{
    const struct sl2vl *row = tables_row(tables, 0);
    return !row || !tables->low ? 0
                                : vls & sl2vl_mapped_vls(row) & ~vlarb_weighted_vls(tables->low) &
                                      ~(tables->high ? vlarb_weighted_vls(tables->high) : 0);
}

/* A table that was folded for a link of fewer VLs cannot be unfolded, so it is given up. */
static void drop_outgrown(struct master *master, struct port *port)
{
    const unsigned weights = 1U << TABLE_LOW | 1U << TABLE_HIGH;
    struct workspace *workspace = master->session->workspace;
    unsigned before = managed_port(master, port)->programmed_vls;
    managed_port(master, port)->programmed_vls = port->vls;
    if (!before || port->vls <= before || !(workspace_standing(workspace, port).pushed & weights))
        return;
    struct port_tables wanted = NO_TABLES;
    workspace_tables(workspace, LAYER_AT_LINK_UP, port, &wanted);
    uint16_t stalled = stalled_vls(&wanted, (1U << port->vls) - (1U << before));
    tables_clear(&wanted);
    if (!stalled)
        return;
    workspace_forget(workspace, port, weights);
    session_log(master->session, SEVERITY_WARNING,
                "%s has more VLs now, and what was pushed to it gives VL%s no weight, so it gets "
                "the weights of a new port",
                port_name(port).text, text_bit_ranges(stalled).text);
}

/* A reload leaves what was pushed, and what the port holds as far as that has been read. */
static void narrow_for_reload(struct workspace *workspace, const struct port *port,
                              struct port_tables *wanted)
{
    struct port_tables pushed = NO_TABLES;
    workspace_tables(workspace, LAYER_PUSHED, port, &pushed);
    slots_remove(port, wanted, &pushed);
    tables_clear(&pushed);
    unsigned known = slots_kinds(&port->live) & ~(wanted->rows ? 1U << TABLE_SL2VL : 0);
    slots_clear(wanted, known & ~slots_differ(port, wanted, &port->live));
    if (wanted->rows)
        slots_remove_same(port, wanted, &port->live);
}

/* A qos-setup scope may give a running port a new row for the input that a newcomer has taken. */
static void narrow_for_newcomers(const struct port *port, struct port_tables *wanted)
{
    slots_clear(wanted, wanted->rows ? ALL_KINDS ^ 1U << TABLE_SL2VL : ALL_KINDS);
    for (unsigned input = 0; input < port_input_count(port); input++) {
        const struct port *in = &port->node->ports[input];
        if (!port_is_linked(in) || in->state == LINK_ACTIVE)
            tables_set_row(port, wanted, input, NULL);
    }
}

/* As under OpenSM, a row that was pushed in spite of the engine lasts until the link goes down or
 * the engine's own row changes. A reload also puts right what someone else has changed. */
static const struct sl2vl *owed_engine_row(struct master *master, const struct port *port,
                                           unsigned input, bool repair)
{
    const struct sl2vl *row = routing_row(master, port, input);
    const struct sl2vl *live = tables_row(&port->live, input);
    bool sent = row == tables_row(&managed_port(master, port)->sent_rows, input);
    return !sent || (repair && live && live != row) ? row : NULL;
}

static void take_engine_rows(struct visit *visit, struct port_tables *wanted)
{
    const struct qos_run *run = visit->context;
    struct workspace *workspace = visit->master->session->workspace;
    bool repair =
        run->running_too && !(workspace_standing(workspace, visit->port).pushed >> TABLE_SL2VL & 1);
    slots_clear(wanted, 1U << TABLE_SL2VL);
    for (unsigned input = 0; input < port_input_count(visit->port); input++)
        tables_set_row(visit->port, wanted, input,
                       owed_engine_row(visit->master, visit->port, input, repair));
}

static void plan(struct visit *visit)
{
    const struct qos_run *run = visit->context;
    struct workspace *workspace = visit->master->session->workspace;
    struct port_tables wanted = NO_TABLES;
    bool running = visit->managed->qos_programmed;
    if (!running) {
        tables_clear(&visit->managed->sent_rows);
        drop_outgrown(visit->master, visit->port);
    }
    workspace_tables(workspace, running ? LAYER_APPLIED : LAYER_AT_LINK_UP, visit->port, &wanted);
    /* What was pushed may be for more VLs than the link has come back with. */
    slots_fit(visit->master->fabric, visit->port, &wanted);
    if (running && run->running_too)
        narrow_for_reload(workspace, visit->port, &wanted);
    else if (running)
        narrow_for_newcomers(visit->port, &wanted);
    if (routing_owns_rows(visit->master))
        take_engine_rows(visit, &wanted);
    plan_table(visit, &wanted, TABLE_LOW);
    plan_table(visit, &wanted, TABLE_HIGH);
    plan_limit(visit, &wanted);
    plan_rows(visit, &wanted);
    tables_clear(&wanted);
}

static void note_rows_sent(struct visit *visit)
{
    const struct qos_visit *qos = visit->scratch;
    struct port_tables *sent = &visit->managed->sent_rows;
    if (!sent->every_row && !sent->rows)
        sent->every_row = qos->rows[0];
    for (unsigned input = 0; input < port_input_count(visit->port); input++) {
        if (!qos->rows[input])
            continue;
        tables_set_row(visit->port, sent, input, qos->rows[input]);
        if (qos->rows[input] != tables_row(&visit->port->live, input))
            tables_set_row(visit->port, &visit->port->live, input, NULL);
    }
}

static bool fill_request(struct visit *visit, struct step step, struct mad_request *request)
{
    const struct qos_visit *qos = visit->scratch;
    const struct port *port = visit->port;
    switch ((enum action)step.action) {
    case SET_BLOCK:
        smp_set_vlarb(request, port, step.kind, step.number, qos->table[step.kind]);
        break;
    case GET_BLOCK:
        smp_get_vlarb(request, port, step.kind, step.number);
        break;
    case SET_ROW:
    case SET_ALL_ROWS:
        smp_set_sl2vl(request, port, step.number, qos->rows[step.number]);
        request->modifier |= step.action == SET_ALL_ROWS ? ALL_INPUTS : 0;
        break;
    case GET_ROW:
        smp_get_sl2vl(request, port, step.number);
        break;
    case GET_LIMIT:
        smp_get_port_info(request, port);
        break;
    case SET_LIMIT:
        if (!ports_start_set(visit, request))
            return false;
        mad_set_field(request->payload, 0, IB_PORT_VL_HIGH_LIMIT_F, qos->limit);
        break;
    }
    return true;
}

static bool qos_next(struct visit *visit, struct mad_request *request)
{
    const struct qos_visit *qos = visit->scratch;
    if (visit->step == 0)
        plan(visit);
    visit->managed->qos_programmed = visit->step == qos->count;
    return !visit->managed->qos_programmed && fill_request(visit, qos->steps[visit->step], request);
}

static bool take_block(struct visit *visit, struct step step, const uint8_t *payload)
{
    struct qos_visit *qos = visit->scratch;
    smp_decode_vlarb(payload, visit->port, step.kind, step.number, &qos->read[step.kind]);
    if (step.number + 1U < smp_vlarb_blocks(visit->port, step.kind))
        return true;
    const struct vlarb *read = fabric_vlarb(visit->master->fabric, &qos->read[step.kind]);
    slot_set_whole(&visit->port->live, step.kind, read);
    visit->master->fabric->live_revision++;
    return read == qos->table[step.kind];
}

static bool take_row(struct visit *visit, struct step step, const uint8_t *payload)
{
    const struct qos_visit *qos = visit->scratch;
    struct fabric *fabric = visit->master->fabric;
    struct sl2vl row = smp_decode_sl2vl(payload);
    if (step.action == GET_ROW) {
        note_rows_sent(visit);
        tables_set_row(visit->port, &visit->port->live, step.number, fabric_sl2vl(fabric, &row));
        fabric->live_revision++;
    }
    return !memcmp(&row, qos->rows[step.number], sizeof row);
}

/* Some devices take a limit and keep their own; asking again would not help. */
static void take_limit(struct visit *visit)
{
    const struct qos_visit *qos = visit->scratch;
    struct qos_run *run = visit->context;

    if (visit->port->live.limit != qos->limit && !run->limits_lost++)
        run->first_lost = visit->port;
}

static bool qos_done(struct visit *visit, const uint8_t *payload)
{
    const struct qos_visit *qos = visit->scratch;
    struct step step = qos->steps[visit->step];
    if (step.kind == TABLE_SL2VL)
        return take_row(visit, step, payload);
    if (step.kind != TABLE_LIMIT)
        return step.action == SET_BLOCK || take_block(visit, step, payload);
    ports_note_info(visit->master, visit->port, payload);
    if (step.action == SET_LIMIT)
        take_limit(visit);
    return true;
}

static bool fall_back_to_single_rows(struct visit *visit, const struct mad_reply *reply)
{
    (void)reply;
    struct qos_visit *qos = visit->scratch;
    if (qos->steps[visit->step].action != SET_ALL_ROWS)
        return false;
    managed_node(visit->master, visit->port->node)->single_rows = true;
    qos->count = visit->step + 1;
    add_row_steps(visit);
    return true;
}

static bool is_running(struct master *master, const struct port *port)
{
    return managed_port(master, port)->configured && port_carries_traffic(port);
}

static bool qos_is_owed(struct master *master, const struct port *port)
{
    return is_running(master, port) && !managed_port(master, port)->qos_programmed;
}

static bool is_beside_newcomer(struct master *master, const struct port *port)
{
    node_each_port (sibling, port->node)
        if (qos_is_owed(master, sibling))
            return is_running(master, port);
    return false;
}

static bool lacks_engine_rows(struct master *master, const struct port *port)
{
    if (!is_running(master, port))
        return false;
    for (unsigned input = 0; input < port_input_count(port); input++)
        if (owed_engine_row(master, port, input, false))
            return true;
    return qos_is_owed(master, port);
}

static port_filter *choose_ports(const struct master *master, bool running_too)
{
    if (running_too)
        return is_running;
    if (routing_owns_rows(master))
        return lacks_engine_rows;
    return workspace_saved(master->session->workspace)->policy.scopes.count ? is_beside_newcomer
                                                                            : qos_is_owed;
}

void qos_program(struct master *master, bool running_too)
{
    static const struct visitor tables = {"QoS tables", sizeof(struct qos_visit), qos_next,
                                          qos_done, fall_back_to_single_rows};
    struct qos_run run = {.running_too = running_too};
    visit_ports(master, choose_ports(master, running_too), &tables, &run);
    if (run.limits_lost)
        session_log(master->session, SEVERITY_WARNING,
                    "%s did not keep the VLHighLimit that was written, among them %s",
                    text_count(run.limits_lost, "port").text, port_name(run.first_lost).text);
}
