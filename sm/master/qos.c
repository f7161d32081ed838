/* QoS tables: what the files give a port, under what the operator has pushed to it.
 *
 * Each VLArb block and one SL2VL row a port are read back. The other rows are nine tenths of a
 * bring-up's MADs, so they are checked against the Set's answer and left unread in the model. */
#include "sm/master/visit.h"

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

static const struct vlarb **table_slot(struct port_tables *tables, enum table_kind kind)
{
    return kind == TABLE_LOW ? &tables->low : &tables->high;
}

static void add_step(struct qos_visit *qos, enum action action, enum table_kind kind,
                     unsigned number)
{
    qos->steps[qos->count++] = (struct step){action, kind, number};
}

/* What was pushed may be for more lanes than the link has come back with. */
static const struct vlarb *wanted_table(struct visit *visit, const struct file_tables *files,
                                        enum table_kind kind)
{
    struct port *port = visit->port;
    const struct vlarb *pushed = *table_slot(&port->pushed, kind);
    if (pushed)
        return visit->managed->tabled ? NULL
                                      : fabric_fit_vlarb(visit->master->fabric, port, kind, pushed);
    if (!files->programs[kind])
        return NULL;
    return fabric_vlarb(visit->master->fabric,
                        kind == TABLE_LOW ? &files->arbitration.low : &files->arbitration.high);
}

static void plan_table(struct visit *visit, const struct file_tables *files, enum table_kind kind)
{
    struct qos_visit *qos = visit->scratch;
    qos->table[kind] = wanted_table(visit, files, kind);
    if (!qos->table[kind] || qos->table[kind] == *table_slot(&visit->managed->written, kind))
        return;
    for (unsigned block = 0; block < smp_vlarb_blocks(visit->port, kind); block++) {
        add_step(qos, SET_BLOCK, kind, block);
        add_step(qos, GET_BLOCK, kind, block);
    }
}

static void plan_limit(struct visit *visit, const struct file_tables *files)
{
    struct qos_visit *qos = visit->scratch;
    const struct port *port = visit->port;
    if (port->pushed.limit != LIMIT_UNKNOWN)
        qos->limit = visit->managed->tabled ? LIMIT_UNKNOWN : port->pushed.limit;
    else
        qos->limit = files->programs[TABLE_LIMIT] ? files->arbitration.limit : LIMIT_UNKNOWN;
    if (qos->limit == LIMIT_UNKNOWN || qos->limit == visit->managed->written.limit)
        return;
    if (qos->limit == port->live.limit) {
        visit->managed->written.limit = qos->limit;
        return;
    }
    add_step(qos, GET_LIMIT, TABLE_LIMIT, 0);
    add_step(qos, SET_LIMIT, TABLE_LIMIT, 0);
}

/* `common` is the files' row where it is the same for every input. */
static const struct sl2vl *wanted_row(struct visit *visit, const struct file_tables *files,
                                      const struct sl2vl *common, unsigned input)
{
    const struct port *port = visit->port;
    const struct sl2vl *pushed = tables_row(&port->pushed, input);
    if (pushed)
        return visit->managed->tabled ? NULL : fabric_fit_row(visit->master->fabric, port, pushed);
    if (!files->programs[TABLE_SL2VL])
        return NULL;
    if (common)
        return common;
    struct sl2vl row = subnet_port_row(master_subnet(visit->master), port, input);
    return fabric_sl2vl(visit->master->fabric, &row);
}

static void plan_rows(struct visit *visit, const struct file_tables *files)
{
    struct qos_visit *qos = visit->scratch;
    const struct sl2vl *common =
        files->rows_differ ? NULL : fabric_sl2vl(visit->master->fabric, &files->row);
    unsigned inputs = port_input_count(visit->port), first = qos->count;
    bool alike = true;
    for (unsigned input = 0; input < inputs; input++) {
        qos->rows[input] = wanted_row(visit, files, common, input);
        alike &= qos->rows[input] == qos->rows[0];
        if (qos->rows[input] && qos->rows[input] != tables_row(&visit->managed->written, input))
            add_step(qos, SET_ROW, TABLE_SL2VL, input);
    }
    if (qos->count == first)
        return;
    unsigned last_input = qos->steps[qos->count - 1].number;
    if (alike && visit->port->node->sw.optimized_sl2vl) {
        qos->count = first;
        add_step(qos, SET_ALL_ROWS, TABLE_SL2VL, 0);
    }
    add_step(qos, GET_ROW, TABLE_SL2VL, last_input);
}

/* A running port is written only by a reload, but a qos-setup scope may give it a new row for the
 * input that a newcomer has taken. */
static void plan(struct visit *visit)
{
    const struct qos_run *run = visit->context;
    struct file_tables files = {0};
    if (visit->master->config->settings.qos)
        subnet_port_tables(master_subnet(visit->master), visit->port, &files);
    if (!visit->managed->tabled)
        tables_clear(&visit->managed->written);
    if (!visit->managed->tabled || run->running_too) {
        plan_table(visit, &files, TABLE_LOW);
        plan_table(visit, &files, TABLE_HIGH);
        plan_limit(visit, &files);
    }
    if (!visit->managed->tabled || run->running_too || files.rows_differ)
        plan_rows(visit, &files);
}

static void note_rows_written(struct visit *visit)
{
    const struct qos_visit *qos = visit->scratch;
    struct port_tables *written = &visit->managed->written;
    if (!written->every_row && !written->rows)
        written->every_row = qos->rows[0];
    for (unsigned input = 0; input < port_input_count(visit->port); input++) {
        if (!qos->rows[input])
            continue;
        tables_set_row(visit->port, written, input, qos->rows[input]);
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
    visit->managed->tabled = visit->step == qos->count;
    return !visit->managed->tabled && fill_request(visit, qos->steps[visit->step], request);
}

static bool take_block(struct visit *visit, struct step step, const uint8_t *payload)
{
    struct qos_visit *qos = visit->scratch;
    smp_decode_vlarb(payload, visit->port, step.kind, step.number, &qos->read[step.kind]);
    if (step.number + 1U < smp_vlarb_blocks(visit->port, step.kind))
        return true;
    const struct vlarb *read = fabric_vlarb(visit->master->fabric, &qos->read[step.kind]);
    *table_slot(&visit->port->live, step.kind) = read;
    *table_slot(&visit->managed->written, step.kind) = read;
    visit->master->fabric->live_revision++;
    return read == qos->table[step.kind];
}

static bool take_row(struct visit *visit, struct step step, const uint8_t *payload)
{
    const struct qos_visit *qos = visit->scratch;
    struct fabric *fabric = visit->master->fabric;
    struct sl2vl row = smp_decode_sl2vl(payload);
    if (step.action == GET_ROW) {
        note_rows_written(visit);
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
    visit->managed->written.limit = qos->limit;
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

static bool is_running(struct master *master, const struct port *port)
{
    return managed_port(master, port)->configured && port_carries_traffic(port);
}

bool qos_is_owed(struct master *master, const struct port *port)
{
    return is_running(master, port) && !managed_port(master, port)->tabled;
}

static bool is_beside_newcomer(struct master *master, const struct port *port)
{
    node_each_port (sibling, port->node)
        if (qos_is_owed(master, sibling))
            return is_running(master, port);
    return false;
}

void qos_program(struct master *master, bool running_too)
{
    static const struct visitor tables = {"QoS tables", sizeof(struct qos_visit), qos_next,
                                          qos_done};
    struct qos_run run = {.running_too = running_too};
    port_filter *due = master->config->policy.scopes.count ? is_beside_newcomer : qos_is_owed;
    visit_ports(master, running_too ? is_running : due, &tables, &run);
    if (run.limits_lost)
        session_log(master->session, SEVERITY_WARNING,
                    "%s did not keep the VLHighLimit that was written, among them %s",
                    text_count(run.limits_lost, "port").text, port_name(run.first_lost).text);
}
