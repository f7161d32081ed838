/* The tables that the files give each port. */
#include "qos/config/subnet_state.h"

#include "qos/arbiter/arbiter.h"

/* torus-2QoS runs its two levels on VL0 and VL4 between switches, and VL0 and VL1 to hosts. */
enum {
    TORUS_SECOND_LEVEL_VL = 4
};

struct vlarb torus_host_table(const struct vlarb *table)
{
    struct vlarb translated = {0};
    for (size_t i = 0; i < table->count; i++) {
        struct vlarb_entry entry = table->entry[i];
        if (entry.vl == 0 || entry.vl == TORUS_SECOND_LEVEL_VL)
            translated.entry[translated.count++] =
                (struct vlarb_entry){entry.vl != 0, entry.weight};
    }
    vlarb_trim(&translated);
    return translated;
}

static bool is_torus_host_link(const struct subnet *subnet, const struct port *port)
{
    return subnet->routing == ROUTING_TORUS && port_type_of(port) == PORT_SWE && port->peer &&
           port->peer->node->type != NODE_SWITCH;
}

static struct vlarb fit(const struct port *port, enum table_kind kind, const struct vlarb *table)
{
    struct vlarb fitted = vlarb_fit(table, port->vls, port_table_cap(port, kind));
    vlarb_trim(&fitted);
    return fitted;
}

static struct vlarb port_fit_type_table(const struct subnet *subnet, const struct port *port,
                                        enum table_kind kind, const struct vlarb *table)
{
    struct vlarb translated = is_torus_host_link(subnet, port) ? torus_host_table(table) : *table;
    return fit(port, kind, &translated);
}

static bool lists(const struct ranges *ports, unsigned number)
{
    return !ports->count || ranges_contain(ports, number);
}

static bool covers_every_input(const struct scope *scope, const struct port *port)
{
    struct range inputs = {0, port_input_count(port) - 1};
    return !scope->from.count || ranges_cover(&scope->from, &(struct ranges){&inputs, 1, 1});
}

static void reach_output(struct subnet *subnet, const struct scope *scope, const struct port *port)
{
    struct port_scopes *scopes = &subnet->scopes[port->index];
    if (!lists(&scope->to, port->number))
        return;
    if (scope->is_sl2vl && !covers_every_input(scope, port)) {
        *vec_add(&scopes->some_inputs) = scope;
        return;
    }
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (scope->line[kind])
            scopes->last[kind] = scope;
    if (scope->is_sl2vl)
        scopes->some_inputs.count = 0;
}

static void reach_input(struct subnet *subnet, const struct scope *scope, const struct port *port)
{
    if (port->node->type != NODE_SWITCH || !lists(&scope->from, port->number))
        return;
    *vec_add(&subnet->scopes[port->index].as_input) = scope;
    subnet->scopes[port->node->ports->index].node_has_input_scopes = true;
}

static void reach(struct subnet *subnet, const struct scope *scope,
                  const struct policy_names *names, bool across,
                  void (*visit)(struct subnet *, const struct scope *, const struct port *))
{
    struct port_list ports = {0};
    vec_each (name, names)
        if (name->index != NOT_GIVEN)
            subnet_group_ports(subnet, &subnet->config->policy.groups.at[name->index], &ports);
    vec_each (member, &ports) {
        const struct port *port = across ? (*member)->peer : *member;
        if (port)
            visit(subnet, scope, port);
    }
    vec_free(&ports);
}

/* NULL if no scope reaches the port. */
static const struct port_scopes *scopes_of(struct subnet *subnet, const struct port *port)
{
    const struct policy *policy = &subnet->config->policy;
    if (!subnet->scopes && subnet->fabric && policy->scopes.count && !subnet->ignores_scopes) {
        subnet->scopes_count = subnet->fabric->ports.count;
        subnet->scopes = xcalloc(subnet->scopes_count + 1, sizeof *subnet->scopes);
        vec_each (scope, &policy->scopes) {
            if (scope->is_sl2vl && !scope->line[TABLE_SL2VL])
                continue;
            reach(subnet, scope, &scope->groups, false, reach_output);
            reach(subnet, scope, &scope->across_to, true, reach_output);
            reach(subnet, scope, &scope->across_from, true, reach_input);
        }
    }
    return subnet->scopes && port->index < subnet->scopes_count ? &subnet->scopes[port->index]
                                                                : NULL;
}

static const struct scope *later(const struct scope *best, const struct scope *scope)
{
    return !best || scope > best ? scope : best;
}

/* OpenSM writes swe's row for every pair of a switch's ports, and sw0's only from 0 to 0. */
struct sl2vl subnet_port_row(struct subnet *subnet, const struct port *port, unsigned input)
{
    const struct port_scopes *scopes = scopes_of(subnet, port);
    const struct scope *best = scopes ? scopes->last[TABLE_SL2VL] : NULL;
    if (scopes)
        vec_each (scope, &scopes->some_inputs)
            if (ranges_contain(&(*scope)->from, input))
                best = later(best, *scope);
    if (scopes && port->node->type == NODE_SWITCH && input <= port->node->port_count)
        vec_each (scope, &subnet->scopes[port->node->ports[input].index].as_input)
            if (lists(&(*scope)->to, port->number))
                best = later(best, *scope);
    enum port_type type = input && !port->number ? PORT_SWE : port_key_type(port);
    return sl2vl_fit(best ? &best->row : &subnet->type_tables[type].row, port->vls);
}

static bool rows_differ(struct subnet *subnet, const struct port *port, const struct sl2vl *row)
{
    const struct port_scopes *scopes = scopes_of(subnet, port);
    bool by_input = scopes && port->node->type == NODE_SWITCH &&
                    subnet->scopes[port->node->ports->index].node_has_input_scopes;
    if (port->number && !by_input && !(scopes && scopes->some_inputs.count))
        return false;
    for (unsigned input = 0; input < port_input_count(port); input++) {
        struct sl2vl own = subnet_port_row(subnet, port, input);
        if (memcmp(&own, row, sizeof own) != 0)
            return true;
    }
    return false;
}

static void apply_scopes(const struct port_scopes *scopes, struct type_tables *written)
{
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        const struct scope *scope = scopes->last[kind];
        if (!scope)
            continue;
        written->origin[kind] = (struct origin){CONFIG_POLICY, scope->line[kind], PORT_ANY};
        table_set(written, kind, table_get(scope, kind));
    }
}

static void work_out(struct subnet *subnet, const struct port *port, struct file_tables *tables)
{
    *tables = (struct file_tables){.written = subnet->type_tables[port_key_type(port)]};
    struct type_tables *written = &tables->written;
    const struct port_scopes *scopes = scopes_of(subnet, port);
    if (scopes)
        apply_scopes(scopes, written);

    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        tables->programs[kind] = port_has_table(port, kind);
    tables->programs[TABLE_SL2VL] &= subnet->routing == ROUTING_PLAIN;

    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++) {
        bool low = kind == TABLE_LOW, by_scope = written->origin[kind].file == CONFIG_POLICY;
        const struct vlarb *table = low ? &written->arbitration.low : &written->arbitration.high;
        *(low ? &tables->arbitration.low : &tables->arbitration.high) =
            by_scope ? fit(port, kind, table) : port_fit_type_table(subnet, port, kind, table);
        tables->torus_translated |= !by_scope && is_torus_host_link(subnet, port);
    }
    tables->arbitration.limit = written->arbitration.limit;
    tables->row = sl2vl_fit(&written->row, port->vls);
    tables->rows_differ = rows_differ(subnet, port, &tables->row);
}

unsigned subnet_scoped_kinds(struct subnet *subnet, const struct port *port)
{
    const struct port_scopes *scopes = scopes_of(subnet, port);
    if (!scopes)
        return 0;
    bool by_input =
        scopes->some_inputs.count || subnet->scopes[port_agent(port)->index].node_has_input_scopes;
    unsigned kinds = by_input << TABLE_SL2VL;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        kinds |= (scopes->last[kind] != NULL) << kind;
    return kinds;
}

/* NULL for a port whose tables depend on more than its shape; port 0 has rows from two types. */
static struct shaped_tables *by_shape(struct subnet *subnet, const struct port *port)
{
    if (!port->number || !port->known || !port->vls || subnet_scoped_kinds(subnet, port))
        return NULL;
    struct port_shape shape = {port_key_type(port),
                               subnet->routing,
                               port->vls,
                               port->low_cap,
                               port->high_cap,
                               port_has_table(port, TABLE_LIMIT),
                               port_has_table(port, TABLE_SL2VL),
                               is_torus_host_link(subnet, port)};
    struct shaped_tables *latest = &subnet->latest[shape.type];
    if (memcmp(&shape, &latest->shape, sizeof shape) != 0) {
        latest->shape = shape;
        latest->slots = NO_TABLES;
        work_out(subnet, port, &latest->tables);
    }
    return latest;
}

void subnet_port_tables(struct subnet *subnet, const struct port *port, struct file_tables *tables)
{
    const struct shaped_tables *shaped = by_shape(subnet, port);
    if (shaped)
        *tables = shaped->tables;
    else
        work_out(subnet, port, tables);
}

void subnet_port_slots(struct subnet *subnet, struct fabric *fabric, const struct port *port,
                       struct port_tables *tables)
{
    struct shaped_tables *shaped = by_shape(subnet, port);
    tables_clear(tables);
    if (shaped && !tables_are_empty(&shaped->slots)) {
        *tables = shaped->slots;
        return;
    }
    struct file_tables files;
    subnet_port_tables(subnet, port, &files);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (files.programs[kind])
            slot_set_whole(tables, kind,
                           port_attributes[kind].store(fabric, table_get(&files, kind)));
    for (unsigned input = 0;
         tables->every_row && files.rows_differ && input < port_input_count(port); input++) {
        struct sl2vl row = subnet_port_row(subnet, port, input);
        tables_set_row(port, tables, input, fabric_sl2vl(fabric, &row));
    }
    if (shaped)
        shaped->slots = *tables;
}

slot_value subnet_key(const struct subnet *subnet, struct fabric *fabric, enum port_type type,
                      enum table_kind kind)
{
    const struct type_tables *keys = &subnet->type_tables[type];
    return port_attributes[kind].store(fabric, table_get(keys, kind));
}

slot_value subnet_fit_key(const struct subnet *subnet, struct fabric *fabric,
                          const struct port *port, enum table_kind kind, slot_value value)
{
    if (kind > TABLE_HIGH)
        return slot_fit(fabric, port, kind, value);
    struct vlarb table = port_fit_type_table(subnet, port, kind, value);
    return fabric_vlarb(fabric, &table);
}

void subnet_set_routing(struct subnet *subnet, enum routing routing)
{
    subnet->routing = routing;
}

void subnet_ignore_scopes(struct subnet *subnet)
{
    subnet->ignores_scopes = true;
}
