/* What one port is and has, and its tables as they are or would be. */
#include "qos/model/names.h"
#include "qos/model/slots.h"

struct port *port_agent(const struct port *port)
{
    return &port->node->ports[port->node->type == NODE_SWITCH ? 0 : port->number];
}

enum port_type port_type_of(const struct port *port)
{
    if (port->node->type == NODE_SWITCH)
        return port->number ? PORT_SWE : PORT_SW0;
    return port->node->type == NODE_ROUTER ? PORT_RTR : PORT_CA;
}

enum port_type port_key_type(const struct port *port)
{
    return port_joins_switches(port) ? PORT_SW2SW : port_type_of(port);
}

const char *port_type_name(enum port_type type)
{
    static const char *const names[PORT_TYPES] = {"ca", "swe", "sw0", "rtr", "sw2sw"};
    return names[type];
}

struct label port_name(const struct port *port)
{
    return label_printf("%s/P%u", node_label(port->node).text, port->number);
}

static bool is_base_port0(const struct port *port)
{
    return !port->number && !port->node->sw.enhanced_port0;
}

bool port_link_is_up(const struct port *port)
{
    return port->number && port->state >= LINK_INIT;
}

bool port_carries_traffic(const struct port *port)
{
    return port->known && !is_base_port0(port) && (!port->number || port->state >= LINK_INIT);
}

unsigned port_table_cap(const struct port *port, enum table_kind kind)
{
    unsigned cap = kind == TABLE_HIGH ? port->high_cap : port->low_cap;
    return cap < VLARB_ENTRIES ? cap : VLARB_ENTRIES;
}

bool port_has_table(const struct port *port, enum table_kind kind)
{
    if (!port->known || is_base_port0(port))
        return false;
    if (kind == TABLE_SL2VL)
        return port->capabilities & CAP_SL_MAPPING;
    return port->vl_cap > 1 && (kind == TABLE_LIMIT || port_table_cap(port, kind));
}

unsigned port_input_count(const struct port *port)
{
    return port->node->type == NODE_SWITCH ? port->node->port_count + 1U : 1;
}

const struct sl2vl *tables_row(const struct port_tables *tables, unsigned input)
{
    return tables->rows && tables->rows[input] ? tables->rows[input] : tables->every_row;
}

static bool every_input_has(const struct port *port, const struct port_tables *tables,
                            const struct sl2vl *row)
{
    /* Rows are read and written upwards, so the last is the likeliest to differ. */
    for (unsigned input = port_input_count(port); input--;)
        if (tables_row(tables, input) != row)
            return false;
    return true;
}

void tables_set_row(const struct port *port, struct port_tables *tables, unsigned input,
                    const struct sl2vl *row)
{
    if (tables_row(tables, input) == row)
        return;
    if (!tables->rows)
        tables->rows = xcalloc(port_input_count(port), sizeof *tables->rows);
    /* A gap in `rows` would show every_row again, so spell that out first. */
    if (!row && tables->every_row) {
        for (unsigned other = 0; other < port_input_count(port); other++)
            tables->rows[other] = tables_row(tables, other);
        tables->every_row = NULL;
    }
    tables->rows[input] = row;
    if (!every_input_has(port, tables, row))
        return;
    free(tables->rows);
    tables->rows = NULL;
    tables->every_row = row;
}

bool tables_are_empty(const struct port_tables *tables)
{
    return !tables->low && !tables->high && tables->limit == LIMIT_UNKNOWN && !tables->every_row &&
           !tables->rows;
}

void tables_clear(struct port_tables *tables)
{
    free(tables->rows);
    *tables = (struct port_tables){.limit = LIMIT_UNKNOWN};
}

static const struct vlarb *staged_vlarb(const struct port *port, enum stage stage,
                                        enum table_kind kind)
{
    static const struct vlarb none;
    return port_has_table(port, kind) ? port_slot(port, stage, kind) : &none;
}

bool port_arbitration(const struct port *port, enum stage stage, struct arbitration *arbitration)
{
    if (!port->known)
        return false;
    if (!port_has_table(port, TABLE_LIMIT)) {
        *arbitration = (struct arbitration){.low = {1, {{0, WEIGHT_MAX}}}};
        return true;
    }
    const struct vlarb *high = staged_vlarb(port, stage, TABLE_HIGH);
    const struct vlarb *low = staged_vlarb(port, stage, TABLE_LOW);
    const uint8_t *limit = port_slot(port, stage, TABLE_LIMIT);
    if (!high || !low || !limit)
        return false;
    *arbitration = (struct arbitration){*high, *low, *limit};
    return true;
}

const struct sl2vl *port_row(const struct port *port, enum stage stage, unsigned input)
{
    const struct sl2vl *edited = stage == STAGE_DRAFT ? tables_row(&port->draft, input) : NULL;
    return edited ? edited : tables_row(&port->live, input);
}

/* Where all inputs are alike, the first stands for them. */
static unsigned distinct_inputs(const struct port *port)
{
    return port->live.rows || port->draft.rows ? port_input_count(port) : 1;
}

const struct sl2vl *port_common_row(const struct port *port, enum stage stage)
{
    const struct sl2vl *common = NULL;
    bool drafted = stage == STAGE_DRAFT && (port->draft.every_row || port->draft.rows);
    for (unsigned input = 0, inputs = distinct_inputs(port); input < inputs; input++) {
        const struct sl2vl *row =
            drafted ? port_row(port, stage, input) : tables_row(&port->live, input);
        if (!row || row == common)
            continue;
        if (common)
            return NULL;
        common = row;
    }
    return common;
}

uint16_t port_mapped_vls(const struct port *port, enum stage stage)
{
    uint16_t vls = 0;
    const struct sl2vl *previous = NULL;
    for (unsigned input = 0, inputs = distinct_inputs(port); input < inputs; input++) {
        const struct sl2vl *row = port_row(port, stage, input);
        if (row && row != previous) {
            vls |= sl2vl_mapped_vls(row);
            previous = row;
        }
    }
    return vls;
}

bool port_list_has(const struct port_list *ports, const struct port *port)
{
    for (size_t i = 0; i < ports->count; i++)
        if (ports->at[i] == port)
            return true;
    return false;
}

void port_list_remove(struct port_list *ports, const struct port *port)
{
    size_t kept = 0;
    vec_each (listed, ports)
        if (*listed != port)
            ports->at[kept++] = *listed;
    ports->count = kept;
}

int port_compare(const void *a, const void *b)
{
    uint32_t left = (*(struct port *const *)a)->index, right = (*(struct port *const *)b)->index;
    return (left > right) - (left < right);
}

bool port_joins_switches(const struct port *port)
{
    return port->node->type == NODE_SWITCH && port->peer && port->peer->node->type == NODE_SWITCH;
}

bool port_has_own_pkeys(const struct port *port)
{
    return port == port_agent(port) && port->known && port->node->partition_cap;
}

bool port_is_wider(const struct port *port, const struct port *other)
{
    return port->vls != other->vls ? port->vls > other->vls : port->low_cap > other->low_cap;
}
