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

static void pass_on(struct fabric *fabric, struct port *port, struct port_tables common)
{
    struct port_tables *pushed = &port->pushed;
    if (!pushed->low)
        pushed->low = qos_fit_table(fabric, port, TABLE_LOW, common.low);
    if (!pushed->high)
        pushed->high = qos_fit_table(fabric, port, TABLE_HIGH, common.high);
    if (pushed->limit == LIMIT_UNKNOWN && port_has_table(port, TABLE_LIMIT))
        pushed->limit = common.limit;
    if (!pushed->every_row && !pushed->rows)
        pushed->every_row = qos_fit_row(fabric, port, common.every_row);
}

void qos_inherit(struct master *master)
{
    struct custom customs[PORT_TYPES] = {0};
    fabric_each_port (port, master->fabric)
        if (managed_port(master, port)->tabled)
            observe(&customs[port_type_of(port)], port);
    fabric_each_port (port, master->fabric) {
        const struct custom *custom = &customs[port_type_of(port)];
        if (custom->ports > 1 && qos_is_owed(master, port))
            pass_on(master->fabric, port, without_scoped(master, port, custom->tables));
    }
}
