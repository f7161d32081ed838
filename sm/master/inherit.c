/* After `set swe low ...` and a push, a switch port that comes up is meant too. */
#include "sm/master/core.h"

/* The pushed tables that all running ports of a type have in common. */
struct custom {
    size_t ports;
    struct port_tables tables;
};

static const struct sl2vl *pushed_row(const struct port *port)
{
    const struct sl2vl *row = tables_row(&port->pushed, 0);
    for (unsigned input = 1; row && input < port_input_count(port); input++)
        if (tables_row(&port->pushed, input) != row)
            return NULL;
    return row;
}

static void observe(struct custom *custom, const struct port *port)
{
    const struct port_tables *pushed = &port->pushed;
    struct port_tables *common = &custom->tables;
    if (!custom->ports++)
        *common = (struct port_tables){pushed->low, pushed->high, pushed->limit, pushed_row(port)};
    if (common->low != pushed->low)
        common->low = NULL;
    if (common->high != pushed->high)
        common->high = NULL;
    if (common->limit != pushed->limit)
        common->limit = LIMIT_UNKNOWN;
    if (common->every_row && common->every_row != pushed_row(port))
        common->every_row = NULL;
}

/* A qos-setup scope that names the port says more about it than its type does. */
static struct port_tables without_scoped(struct master *master, const struct port *port,
                                         struct port_tables common)
{
    struct file_tables files;
    subnet_port_tables(master_subnet(master), port, &files);
    const struct origin *origin = files.written.origin;
    if (origin[TABLE_LOW].file == CONFIG_POLICY)
        common.low = NULL;
    if (origin[TABLE_HIGH].file == CONFIG_POLICY)
        common.high = NULL;
    if (origin[TABLE_LIMIT].file == CONFIG_POLICY)
        common.limit = LIMIT_UNKNOWN;
    if (origin[TABLE_SL2VL].file == CONFIG_POLICY || files.rows_differ)
        common.every_row = NULL;
    return common;
}

struct port_tables *master_inherited(struct master *master, const struct port *port)
{
    return &managed_port(master, port)->inherited;
}

static void pass_on(struct master *master, struct port *port, struct port_tables common)
{
    struct fabric *fabric = master->fabric;
    struct port_tables *pushed = &port->pushed, *inherited = master_inherited(master, port);
    if (!pushed->low)
        pushed->low = inherited->low = fabric_fit_vlarb(fabric, port, TABLE_LOW, common.low);
    if (!pushed->high)
        pushed->high = inherited->high = fabric_fit_vlarb(fabric, port, TABLE_HIGH, common.high);
    if (pushed->limit == LIMIT_UNKNOWN && port_has_table(port, TABLE_LIMIT))
        pushed->limit = inherited->limit = common.limit;
    if (!pushed->every_row && !pushed->rows)
        pushed->every_row = inherited->every_row = fabric_fit_row(fabric, port, common.every_row);
}

/* Of these lanes, those that an SL would map to and that would have no weight. */
static uint16_t stalled_vls(struct master *master, const struct port *port, uint16_t lanes)
{
    struct file_tables files;
    subnet_port_tables(master_subnet(master), port, &files);
    const struct port_tables *pushed = &port->pushed;
    const struct sl2vl *row = tables_row(pushed, 0);
    return lanes & sl2vl_mapped_vls(row ? row : &files.row) &
           ~vlarb_weighted_vls(pushed->low ? pushed->low : &files.arbitration.low) &
           ~vlarb_weighted_vls(pushed->high ? pushed->high : &files.arbitration.high);
}

/* A table that was folded for a link of fewer lanes cannot be unfolded, so it is given up. */
static void drop_outgrown(struct master *master, struct port *port)
{
    struct managed_port *managed = managed_port(master, port);
    unsigned before = managed->tabled_vls;
    managed->tabled_vls = port->vls;
    if (!before || port->vls <= before || !master->config->settings.qos ||
        !(port->pushed.low || port->pushed.high))
        return;
    uint16_t stalled = stalled_vls(master, port, (1U << port->vls) - (1U << before));
    if (!stalled)
        return;
    port->pushed.low = port->pushed.high = NULL;
    session_log(master->session, SEVERITY_WARNING,
                "%s has more lanes now, and what was pushed to it gives VL%s no weight, so it gets "
                "the weights of a new port",
                port_name(port).text, text_bit_ranges(stalled).text);
}

void qos_inherit(struct master *master)
{
    struct custom customs[PORT_TYPES] = {0};
    fabric_each_port (port, master->fabric)
        if (managed_port(master, port)->tabled)
            observe(&customs[port_type_of(port)], port);
    fabric_each_port (port, master->fabric) {
        const struct custom *custom = &customs[port_type_of(port)];
        if (!qos_is_owed(master, port))
            continue;
        drop_outgrown(master, port);
        if (custom->ports > 1)
            pass_on(master, port, without_scoped(master, port, custom->tables));
    }
}
