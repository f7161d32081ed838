/* Turning one table that the operator gave into edits that suit each of many ports. */
#include "qos/workspace/draft.h"

#include "qos/config/subnet.h"

enum staged {
    STAGED_FOLDED = 1 << 0,
    STAGED_CUT = 1 << 1,
    STAGED_TRANSLATED = 1 << 2,
    STAGED_OVERRIDDEN = 1 << 3,
};

/* Nearly every switch of a torus gives it away, so a large fabric is not walked for each key. */
enum {
    TORUS_SAMPLE_LINKS = 1024
};

/* A VLArb table as it suits one kind of port. */
struct fitting {
    unsigned vls, room;
    bool translated;
    const struct vlarb *table;
    unsigned staged;
};

struct stager {
    struct fabric *fabric;
    const struct edit *edit;
    struct staging *staging;
    bool translates;     /* end links get the torus's translation */
    const char *routing; /* what relies on SL2VL throughout the fabric */
    struct fitting last;
    const struct sl2vl *row_by_vls[DATA_VLS + 1];
};

/* Both ends of a host's link, and a switch's own port: on a torus they run VL0 and VL1 alone. */
static bool is_on_end_link(const struct port *port)
{
    return (port->peer || !port->number) && !port_joins_switches(port);
}

bool draft_routing_owns_rows(const struct port *port)
{
    return !(port->verified >> TABLE_SL2VL & 1) && port->live.rows && port_joins_switches(port) &&
           !port_common_row(port, STAGE_LIVE) && port_mapped_vls(port, STAGE_LIVE);
}

/* On a torus the VL is one dateline bit of the SL, a bit for a turn, and the SL's QoS level. */
static bool is_torus_row(const struct sl2vl *row, unsigned vls)
{
    for (unsigned dimension = 0; dimension < 3; dimension++) {
        unsigned sl = 0;
        while (sl < SL_COUNT &&
               row->vl[sl] ==
                   vl_fold((sl >> dimension & 1) | (row->vl[0] & 2) | (sl >> 3 << 2), vls))
            sl++;
        if (sl == SL_COUNT)
            return true;
    }
    return false;
}

static bool has_torus_rows(const struct port *port)
{
    if (!draft_routing_owns_rows(port))
        return false;
    for (unsigned input = 0; input < port_input_count(port); input++) {
        const struct sl2vl *row = tables_row(&port->live, input);
        if (row && !is_torus_row(row, port->vls))
            return false;
    }
    return true;
}

enum routing draft_routing(const struct fabric *fabric, const struct config *config)
{
    if (config && config->settings.routing != ROUTING_PLAIN)
        return config->settings.routing;
    size_t looked_at = 0;
    fabric_each_port (port, fabric) {
        if (!port_joins_switches(port))
            continue;
        if (has_torus_rows(port))
            return ROUTING_TORUS;
        if (++looked_at == TORUS_SAMPLE_LINKS)
            break;
    }
    return ROUTING_PLAIN;
}

const char *draft_guarded_routing(const struct fabric *fabric, const struct config *config)
{
    enum routing routing = draft_routing(fabric, config);
    if (routing == ROUTING_LAYERED)
        return config->settings.routing_engine;
    return routing == ROUTING_TORUS ? "torus-2QoS" : NULL;
}

static void fit_vlarb(struct fabric *fabric, const struct vlarb *table, struct fitting *fitting)
{
    struct vlarb given = fitting->translated ? torus_host_table(table) : *table;
    struct vlarb fitted = vlarb_fit(&given, fitting->vls, fitting->room);
    fitting->table = fabric_vlarb(fabric, &fitted);
    fitting->staged = fitting->translated ? STAGED_TRANSLATED : 0;
    for (unsigned i = 0; i < given.count; i++) {
        if (given.entry[i].weight && i >= fitting->room)
            fitting->staged |= STAGED_CUT;
        else if (given.entry[i].weight && given.entry[i].vl != fitted.entry[i].vl)
            fitting->staged |= STAGED_FOLDED;
    }
}

static unsigned stage_vlarb(struct stager *stager, const struct port *port,
                            struct port_tables *tables)
{
    const struct edit *edit = stager->edit;
    struct fitting *last = &stager->last;
    struct fitting needed = {port->vls, port_table_cap(port, edit->kind),
                             stager->translates && is_on_end_link(port)};
    if (!last->table || last->vls != needed.vls || last->room != needed.room ||
        last->translated != needed.translated) {
        *last = needed;
        fit_vlarb(stager->fabric, &edit->value.vlarb, last);
    }
    slot_set_whole(tables, edit->kind, last->table);
    return last->staged;
}

static unsigned stage_row(struct stager *stager, const struct port *port,
                          struct port_tables *tables)
{
    const struct edit *edit = stager->edit;
    const struct sl2vl **known = &stager->row_by_vls[port->vls];
    const struct sl2vl *fitted = *known =
        *known ? *known : slot_fit(stager->fabric, port, TABLE_SL2VL, &edit->value.row);
    if (edit->one_input)
        tables_set_row(port, tables, edit->input, fitted);
    else
        tables->every_row = fitted;
    bool overridden = edit->override_routing && (stager->routing || draft_routing_owns_rows(port));
    return (memcmp(fitted, &edit->value.row, sizeof *fitted) ? STAGED_FOLDED : 0) |
           (overridden ? STAGED_OVERRIDDEN : 0);
}

static bool takes_edit(const struct port *port, const struct edit *edit)
{
    bool has_input =
        edit->kind != TABLE_SL2VL || !edit->one_input || edit->input < port_input_count(port);
    return port_has_table(port, edit->kind) && has_input;
}

static void stage_port(void *context, const struct port *port, struct port_tables *tables)
{
    struct stager *stager = context;
    struct staging *staging = stager->staging;
    enum table_kind kind = stager->edit->kind;
    unsigned staged = 0;
    if (!takes_edit(port, stager->edit)) {
        staging->lacking++;
        return;
    }
    if (kind == TABLE_LIMIT)
        tables->limit = stager->edit->value.limit;
    else
        staged = (kind == TABLE_SL2VL ? stage_row : stage_vlarb)(stager, port, tables);
    bool same = slots_held(port, tables, &port->live);
    staging->changed += !same;
    staging->same += same;
    staging->folded += !!(staged & STAGED_FOLDED);
    staging->cut += !!(staged & STAGED_CUT);
    staging->translated += !!(staged & STAGED_TRANSLATED);
    staging->overridden += !!(staged & STAGED_OVERRIDDEN);
}

static bool any_port(const struct port_list *ports, bool (*matches)(const struct port *))
{
    vec_each (port, ports)
        if (matches(*port))
            return true;
    return false;
}

static bool guard_rows(const struct stager *stager, const struct port_list *ports,
                       const struct edit *edit, struct error *error)
{
    if (edit->override_routing)
        return true;
    if (stager->routing)
        return fail(error,
                    "%s relies on SL2VL to avoid deadlock, so it is left alone; "
                    "set ... --allow-deadlock changes it all the same",
                    stager->routing);
    vec_each (port, ports)
        if (!edit->one_input && draft_routing_owns_rows(*port))
            return fail(error,
                        "the SL2VL rows of %s depend on the input port, as a routing engine's do "
                        "to avoid deadlock; set ... --allow-deadlock replaces them all the same",
                        port_name(*port).text);
    return true;
}

static bool refuse_lacking(const struct port_list *ports, const struct edit *edit,
                           struct error *error)
{
    const char *what = edit->kind == TABLE_SL2VL ? "SL2VL table" : "VL arbitration";
    struct label input = {""};
    if (edit->kind == TABLE_SL2VL && edit->one_input)
        input = label_printf(" for input %u", edit->input);
    if (ports->count != 1)
        return fail(error, "none of those ports has %s%s%s", edit->kind == TABLE_SL2VL ? "an " : "",
                    what, input.text);
    const struct port *port = ports->at[0];
    return fail(error, "%s has no %s%s%s", port_name(port).text, what, input.text,
                edit->kind != TABLE_SL2VL && port->vl_cap == 1 ? ": it has one VL" : "");
}

bool draft_stage(struct workspace *workspace, const struct port_list *ports,
                 const struct edit *edit, struct staging *staging, struct error *error)
{
    struct fabric *fabric = workspace_fabric(workspace);
    const struct config *config = workspace_edited(workspace);
    struct stager stager = {fabric, edit, staging};
    *staging = (struct staging){0};
    if (edit->kind == TABLE_SL2VL) {
        stager.routing = draft_guarded_routing(fabric, config);
        if (!guard_rows(&stager, ports, edit, error))
            return false;
    } else {
        stager.translates = ports->count > 1 && draft_routing(fabric, config) == ROUTING_TORUS &&
                            any_port(ports, is_on_end_link) && any_port(ports, port_joins_switches);
    }

    workspace_stage(workspace, ports, stage_port, &stager);
    return staging->lacking < ports->count || refuse_lacking(ports, edit, error);
}

static void add_clause(struct label *text, const char *clause, size_t ports)
{
    if (ports)
        *text = label_printf("%s%s%s %s", text->text, *text->text ? "; " : "", clause,
                             text_count(ports, "port").text);
}

struct label staging_text(const struct staging *staging)
{
    struct label text = {""};
    add_clause(&text, "staged on", staging->changed);
    add_clause(&text, "DEADLOCK RISK on", staging->overridden);
    add_clause(&text, "already live on", staging->same);
    add_clause(&text, "VLs folded on", staging->folded);
    add_clause(&text, "cut short on", staging->cut);
    add_clause(&text, "in torus host VLs on", staging->translated);
    add_clause(&text, "no such table on", staging->lacking);
    return text;
}

size_t draft_count_ports(const struct fabric *fabric)
{
    size_t count = 0;
    vec_each (edited, &fabric->edited)
        count += *edited;
    return count;
}
