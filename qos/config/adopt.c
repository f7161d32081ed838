/* Decides which of the ports' tables go into opensm.conf's keys, and which into scopes. */
#include "qos/config/adopt.h"
#include "qos/draft.h"

enum {
    SCOPE_INPUTS = 128
};

struct adopter {
    struct config *config;
    const struct fabric *fabric;
    struct subnet *before; /* by a copy of the files as they were */
    const struct adoption *asked;
    bool from_scratch; /* there is no opensm.conf, so every live table is written */
    uint8_t *changed;  /* by port: bit n for table n */
    bool on_torus;     /* where the live SL2VL is the routing's, and no file's */
};

static void take_pause(struct pause pause)
{
    if (pause.run)
        pause.run(pause.context);
}

/* Ends the walk early if the fabric has changed in a pause, since `changed` may be too short. */
static struct port *next_port(const struct adopter *adopter, const struct port *last)
{
    take_pause(adopter->asked->pause);
    if (!subnet_is_current(adopter->before))
        return NULL;
    return fabric_next_port(adopter->fabric, last ? last->index + 1 : 0);
}

static bool held_value(const struct port_tables *tables, enum table_kind kind, unsigned input,
                       struct table_value *value)
{
    const struct vlarb *table = kind == TABLE_LOW ? tables->low : tables->high;
    const struct sl2vl *row = kind == TABLE_SL2VL ? tables_row(tables, input) : NULL;
    if (row)
        *value = (struct table_value){.row = *row};
    else if (kind == TABLE_LIMIT && tables->limit != LIMIT_UNKNOWN)
        *value = (struct table_value){.limit = tables->limit};
    else if (kind <= TABLE_HIGH && table)
        *value = (struct table_value){.vlarb = *table};
    else
        return false;
    return true;
}

static bool edited_value(const struct port *port, enum table_kind kind, unsigned input,
                         struct table_value *value)
{
    return held_value(&port->draft, kind, input, value) ||
           held_value(&port->pushed, kind, input, value);
}

/* A port may hold lanes that it does not run, which no file can give it. */
static bool live_value(const struct port *port, enum table_kind kind, unsigned input,
                       struct table_value *value)
{
    if (!held_value(&port->live, kind, input, value))
        return false;
    value->row = sl2vl_fit(&value->row, port->vls);
    value->vlarb = vlarb_fit(&value->vlarb, port->vls, VLARB_ENTRIES);
    vlarb_trim(&value->vlarb);
    return true;
}

static unsigned input_count(const struct port *port, enum table_kind kind)
{
    return kind == TABLE_SL2VL ? port_input_count(port) : 1;
}

/* The inputs that the key of the port's own type reaches: port 0's others follow swe's. */
static unsigned own_input_count(const struct port *port, enum table_kind kind)
{
    return port->number ? input_count(port, kind) : 1;
}

/* One table of one port, for each of its inputs. */
struct values {
    unsigned count;
    struct table_value at[FABRIC_MAX_PORTS + 1];
};

static bool same_value(const struct table_value *a, const struct table_value *b)
{
    return !memcmp(a, b, sizeof *a);
}

static bool same_values(const struct values *a, const struct values *b)
{
    return !memcmp(a->at, b->at, a->count * sizeof *a->at);
}

static bool all_are(const struct values *values, const struct table_value *value)
{
    for (unsigned input = 0; input < values->count; input++)
        if (!same_value(&values->at[input], value))
            return false;
    return true;
}

static struct table_value value_of(const struct arbitration *arbitration, const struct sl2vl *row,
                                   enum table_kind kind)
{
    struct table_value value = {0};
    if (kind == TABLE_SL2VL)
        value.row = *row;
    else if (kind == TABLE_LIMIT)
        value.limit = arbitration->limit;
    else
        value.vlarb = kind == TABLE_LOW ? arbitration->low : arbitration->high;
    return value;
}

/* False if the files do not program that table on the port. */
static bool file_values(struct subnet *subnet, const struct port *port, enum table_kind kind,
                        struct values *values)
{
    struct file_tables tables;
    subnet_port_tables(subnet, port, &tables);
    values->count = input_count(port, kind);
    for (unsigned input = 0; input < values->count; input++) {
        if (kind == TABLE_SL2VL && tables.rows_differ)
            tables.row = subnet_port_row(subnet, port, input);
        values->at[input] = value_of(&tables.arbitration, &tables.row, kind);
    }
    return tables.programs[kind] && port_carries_traffic(port);
}

/* Lays the pushed and drafted tables over `values`. False if there are none. */
static bool overlay_edits(const struct port *port, enum table_kind kind, struct values *values)
{
    bool any = false;
    for (unsigned input = 0; input < values->count; input++)
        any |= edited_value(port, kind, input, &values->at[input]);
    return any;
}

/* Equal tables are equal pointers. */
static uintptr_t identity(const struct port_tables *tables, enum table_kind kind, unsigned input)
{
    if (kind == TABLE_SL2VL)
        return (uintptr_t)tables_row(tables, input);
    if (kind == TABLE_LIMIT)
        return tables->limit - LIMIT_UNKNOWN;
    return (uintptr_t)(kind == TABLE_LOW ? tables->low : tables->high);
}

/* Stands for a port's edits to one table; 0 if it has none. */
static uint64_t fingerprint(const struct port *port, enum table_kind kind)
{
    bool by_input = kind == TABLE_SL2VL && (port->draft.rows || port->pushed.rows);
    uint64_t print = 0;
    for (unsigned input = 0, count = by_input ? port_input_count(port) : 1; input < count;
         input++) {
        uintptr_t drafted = identity(&port->draft, kind, input);
        print = 31 * print + (drafted ? drafted : identity(&port->pushed, kind, input));
    }
    return print;
}

static size_t settled_index(const struct port *port, enum table_kind kind)
{
    return (size_t)port->index * TABLE_KINDS + kind;
}

static bool has_unsettled_edit(const struct config *config, const struct port *port,
                               enum table_kind kind)
{
    uint64_t print = fingerprint(port, kind);
    size_t index = settled_index(port, kind);
    return print && (index >= config->settled.count || config->settled.at[index] != print);
}

void config_unsettle_table(struct config *config, const struct port *port, enum table_kind kind)
{
    if (settled_index(port, kind) < config->settled.count)
        config->settled.at[settled_index(port, kind)] = 0;
}

static bool has_edits(const struct port *port)
{
    return !tables_are_empty(&port->draft) || !tables_are_empty(&port->pushed);
}

static void settle(struct config *config, struct subnet *subnet, const struct port *port,
                   enum table_kind kind)
{
    struct values given, wanted;
    if (!has_unsettled_edit(config, port, kind) || !file_values(subnet, port, kind, &given))
        return;
    memcpy(wanted.at, given.at, given.count * sizeof *given.at);
    wanted.count = given.count;
    overlay_edits(port, kind, &wanted);
    bool saved = same_values(&given, &wanted) && config->settings.qos;
    size_t index = settled_index(port, kind);
    while (config->settled.count <= index)
        *vec_add(&config->settled) = 0;
    config->settled.at[index] = saved ? fingerprint(port, kind) : 0;
}

void config_settle_tables(struct config *config, const struct fabric *fabric, struct pause pause)
{
    struct subnet *subnet = NULL;
    fabric_each_port (port, fabric) {
        if (!has_edits(port))
            continue;
        if (!subnet_is_current(subnet)) {
            subnet_free(subnet);
            subnet = subnet_new(config, fabric, NULL);
        }
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            settle(config, subnet, port, kind);
        take_pause(pause);
    }
    subnet_free(subnet);
}

static bool takes_live(const struct adopter *adopter)
{
    return adopter->from_scratch || adopter->asked->takes_live;
}

/* Lays the live tables over `values`. With no files to say otherwise, rows that depend on the input
 * are a routing engine's, which makes them anew. */
static bool overlay_live(const struct adopter *adopter, const struct port *port,
                         enum table_kind kind, struct values *values)
{
    bool by_routing =
        kind == TABLE_SL2VL && (adopter->on_torus || (adopter->from_scratch && port->number &&
                                                      !port_common_row(port, STAGE_LIVE)));
    if (!takes_live(adopter) || by_routing)
        return false;
    bool any = false;
    unsigned inputs = adopter->from_scratch ? own_input_count(port, kind) : values->count;
    for (unsigned input = 0; input < inputs; input++)
        any |= live_value(port, kind, input, &values->at[input]);
    return any;
}

enum wish {
    WISH_NO_TABLE,
    WISH_AS_IT_IS,
    WISH_GIVEN,
};

/* What the files should give the port afterwards. */
static enum wish wanted_values(const struct adopter *adopter, const struct port *port,
                               enum table_kind kind, struct values *values)
{
    if (!file_values(adopter->before, port, kind, values))
        return WISH_NO_TABLE;
    bool from_live = overlay_live(adopter, port, kind, values);
    bool edited =
        has_unsettled_edit(adopter->config, port, kind) && overlay_edits(port, kind, values);
    return from_live || edited ? WISH_GIVEN : WISH_AS_IT_IS;
}

/* Also says whether any port has a table to adopt, though the files may give it already. */
static bool find_changes(struct adopter *adopter, bool *any, struct error *error)
{
    struct values wanted, given;
    for (struct port *port = NULL; (port = next_port(adopter, port));) {
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            if ((!takes_live(adopter) && !has_edits(port)) ||
                wanted_values(adopter, port, kind, &wanted) != WISH_GIVEN)
                continue;
            *any = true;
            file_values(adopter->before, port, kind, &given);
            if (adopter->from_scratch || !same_values(&given, &wanted))
                adopter->changed[port->index] |= 1 << kind;
            for (unsigned input = SCOPE_INPUTS; input < wanted.count; input++)
                if (!same_value(&wanted.at[input], &wanted.at[wanted.count - 1]))
                    return fail(error,
                                "%s: qos-setup cannot give input ports past 127 rows of their own",
                                port_name(port).text);
        }
    }
    return true;
}

static struct table_value fitted(const struct adopter *adopter, const struct port *port,
                                 enum table_kind kind, struct table_value value)
{
    if (kind == TABLE_SL2VL)
        value.row = sl2vl_fit(&value.row, port->vls);
    else if (kind != TABLE_LIMIT)
        value.vlarb = port_fit_type_table(&adopter->config->settings, port, kind, &value.vlarb);
    return value;
}

/* The port with the highest of these has lost least of a table that many were given. */
static unsigned breadth(const struct port *port, enum table_kind kind)
{
    bool between_switches = port->peer && port->peer->node->type == NODE_SWITCH;
    return 1 + (port->vls << 16 | port_table_cap(port, kind) << 1 | between_switches);
}

/* A table for the whole type: the widest changed port's or, from the live tables, the commonest. */
static bool propose(const struct adopter *adopter, enum port_type type, enum table_kind kind,
                    struct table_value *value)
{
    struct map tally = {0};
    struct values wanted;
    size_t best = 0;
    for (struct port *port = NULL; (port = next_port(adopter, port));) {
        if (port_type_of(port) != type || !(adopter->changed[port->index] >> kind & 1))
            continue;
        wanted_values(adopter, port, kind, &wanted);
        uint64_t hash = hash_bytes(wanted.at, sizeof *wanted.at);
        size_t *votes = map_get(&tally, hash);
        if (!votes)
            map_put(&tally, hash, votes = xcalloc(1, sizeof *votes));
        size_t score = adopter->from_scratch ? ++*votes : breadth(port, kind);
        if (score > best) {
            best = score;
            *value = wanted.at[0];
        }
    }
    map_clear(&tally, free);
    return best;
}

static bool suits_whole_type(const struct adopter *adopter, enum port_type type,
                             enum table_kind kind, const struct table_value *value)
{
    struct values wanted;
    for (struct port *port = NULL; (port = next_port(adopter, port));) {
        if (port_type_of(port) != type || !wanted_values(adopter, port, kind, &wanted))
            continue;
        wanted.count = own_input_count(port, kind);
        struct table_value own = fitted(adopter, port, kind, *value);
        if (!all_are(&wanted, &own))
            return false;
    }
    return true;
}

static bool needs_new_key(const struct adopter *adopter, enum port_type type, enum table_kind kind,
                          struct table_value *value)
{
    if (!propose(adopter, type, kind, value))
        return false;
    struct type_tables tables = settings_tables(&adopter->config->settings, type);
    struct table_value present = value_of(&tables.arbitration, &tables.row, kind);
    return adopter->from_scratch || (suits_whole_type(adopter, type, kind, value) &&
                                     !suits_whole_type(adopter, type, kind, &present));
}

/* Keys for one table. The plain key serves when it suits every port and no type has its own. */
static size_t edit_keys(const struct adopter *adopter, enum table_kind kind, struct edits *edits)
{
    const struct config *config = adopter->config;
    struct table_value values[PORT_TYPES];
    bool keyed[PORT_TYPES];
    size_t count = 0;
    enum port_type first = PORT_TYPES;
    for (enum port_type type = PORT_TYPES; type--;) {
        keyed[type] = needs_new_key(adopter, type, kind, &values[type]);
        count += keyed[type];
        first = keyed[type] ? type : first;
    }
    bool plain = count > 1;
    for (enum port_type type = 0; plain && type < PORT_TYPES; type++)
        plain = !config->settings.keys[type].key[kind].set &&
                ((keyed[type] && same_value(&values[type], &values[first])) ||
                 suits_whole_type(adopter, type, kind, &values[first]));

    for (enum port_type type = first; type < PORT_TYPES; type++)
        if (keyed[type] && (!plain || type == first))
            config_edit_key(config, settings_key_name(plain ? PORT_ANY : type, kind).text,
                            table_value_text(&values[type], kind).text, edits);
    return plain ? 1 : count;
}

/* Without this key, OpenSM would take links down to give them more lanes than they run now. */
static void keep_lanes(const struct adopter *adopter, struct edits *edits)
{
    unsigned running = 0, possible = 0;
    for (struct port *port = NULL; (port = next_port(adopter, port));) {
        if (!port->peer || !port_carries_traffic(port))
            continue;
        unsigned both = port->vl_cap < port->peer->vl_cap ? port->vl_cap : port->peer->vl_cap;
        running = port->vls > running ? port->vls : running;
        possible = both > possible ? both : possible;
    }
    if (running && running < possible)
        config_edit_key(adopter->config, "max_op_vls",
                        label_printf("%u", vls_to_code(running)).text, edits);
}

static void gather_rows(struct port *port, const struct values *wanted, const struct values *given,
                        struct new_scopes *scopes)
{
    /* Inputs past 127 cannot be named, so they get their row from a scope for all. */
    const struct table_value *last = &wanted->at[wanted->count - 1];
    bool for_all = wanted->count > SCOPE_INPUTS && !same_value(last, &given->at[wanted->count - 1]);
    if (for_all)
        new_scopes_add(scopes, &(struct scope_content){TABLE_SL2VL, *last}, port);

    bool done[SCOPE_INPUTS] = {false};
    for (unsigned first = 0; first < wanted->count && first < SCOPE_INPUTS; first++) {
        if (done[first] || same_value(&wanted->at[first], for_all ? last : &given->at[first]))
            continue;
        struct scope_content content = {TABLE_SL2VL, wanted->at[first], .some_inputs = true};
        for (unsigned input = first; input < wanted->count && input < SCOPE_INPUTS; input++)
            if (same_value(&wanted->at[input], &content.value))
                done[input] = content.inputs[input] = true;
        new_scopes_add(scopes, &content, port);
    }
}

/* Port 0's rows that came from swe's key, and that nobody has edited, go on following it. */
static void follow_swe(const struct adopter *adopter, const struct port *port,
                       const struct values *given, struct values *wanted)
{
    struct table_value edited,
        old = {.row = sl2vl_fit(&adopter->before->type_tables[PORT_SWE].row, port->vls)};
    for (unsigned input = 1; input < wanted->count; input++)
        if (same_value(&wanted->at[input], &old) &&
            !edited_value(port, TABLE_SL2VL, input, &edited))
            wanted->at[input] = given->at[input];
}

/* For what the keys have not achieved. */
static void gather_scopes(const struct adopter *adopter, struct new_scopes *scopes)
{
    struct subnet *now = subnet_new(adopter->config, adopter->fabric, NULL);
    bool keeps_rows = adopter->asked->takes_live && !adopter->from_scratch;
    struct values wanted, given;
    for (struct port *port = NULL; (port = next_port(adopter, port));) {
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            /* A new key of swe's can spoil an edit to port 0 that needed no change before. */
            bool exposed =
                !port->number && kind == TABLE_SL2VL && (keeps_rows || fingerprint(port, kind));
            if (!(exposed || adopter->changed[port->index] >> kind & 1) ||
                !wanted_values(adopter, port, kind, &wanted))
                continue;
            file_values(now, port, kind, &given);
            if (!port->number && !keeps_rows)
                follow_swe(adopter, port, &given, &wanted);
            if (same_values(&wanted, &given))
                continue;
            if (all_are(&wanted, wanted.at))
                new_scopes_add(scopes, &(struct scope_content){kind, wanted.at[0]}, port);
            else
                gather_rows(port, &wanted, &given, scopes);
        }
    }
    subnet_free(now);
}

static void adopt(struct adopter *adopter, struct adoption *adoption)
{
    struct config *config = adopter->config;
    struct edits edits = {0};
    adoption->qos_switched_on = !config->settings.qos || adopter->from_scratch;
    if (adoption->qos_switched_on)
        config_edit_key(config, "qos", "TRUE", &edits);
    if (adopter->from_scratch)
        keep_lanes(adopter, &edits);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        adoption->keys += edit_keys(adopter, kind, &edits);
    size_t key_edits = edits.count;
    if (subnet_is_current(adopter->before))
        old_scopes_release(adopter->before, adopter->changed, &edits);
    config_edit(config, &edits);

    struct new_scopes scopes = {0};
    gather_scopes(adopter, &scopes);
    adoption->scopes = scopes.all.count;
    new_scopes_write(&scopes, config);
    if (edits.count > key_edits)
        old_scopes_tidy(config);
    edits_free(&edits);
}

static bool any_edits(const struct fabric *fabric)
{
    fabric_each_port (port, fabric)
        if (has_edits(port))
            return true;
    return false;
}

bool config_adopts_live(const struct config *config, const struct fabric *fabric)
{
    return !config->documents[CONFIG_OPENSM].text &&
           (!config_has_files(config) || any_edits(fabric));
}

bool config_adopt_tables(struct config *config, const struct fabric *fabric,
                         struct adoption *adoption, struct error *error)
{
    *adoption = (struct adoption){adoption->takes_live, adoption->pause};
    struct config *before = config_copy(config);
    struct adopter adopter = {config,
                              fabric,
                              subnet_new(before, fabric, NULL),
                              adoption,
                              config_adopts_live(config, fabric),
                              xcalloc(fabric->ports.count + 1, 1),
                              draft_routing(fabric, config) == ROUTING_TORUS};
    bool any = false, possible = find_changes(&adopter, &any, error);
    if (possible && any) {
        adopt(&adopter, adoption);
        config_settle_tables(config, fabric, adoption->pause);
    }
    free(adopter.changed);
    subnet_free(adopter.before);
    config_free(before);
    return possible;
}
