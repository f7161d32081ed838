/* Decides which of the ports' tables go into opensm.conf's keys, and which into scopes. */
#include "export_scopes.h"
#include "state.h"

enum {
    SCOPE_INPUTS = 128 /* a scope cannot name the inputs from here on */
};

/* What the files are to give a port; an empty slot may have anything. */
struct wish {
    struct port *port;
    struct port_tables tables;
};

struct exporter {
    struct workspace *workspace;
    struct fabric *fabric;
    struct table_export *export;
    struct config *files;
    bool from_scratch; /* there is no opensm.conf, so every live table is written */
    bool wanted;       /* some port has a table that needs the files to have QoS on */
    VEC(struct wish) wishes;
    VEC(uint8_t) changed; /* by port index: the kinds that the edited files do not give it */
    unsigned changed_types[PORT_TYPES];
};

/* Only NVIDIA's SM has keys for the ports between switches. */
static enum port_type key_type(const struct exporter *exporter, const struct port *port)
{
    return exporter->files->settings.nvidia ? port_key_type(port) : port_type_of(port);
}

static void take_pause(const struct exporter *exporter)
{
    struct pause pause = exporter->export->pause;
    if (pause.run)
        pause.run(pause.context);
}

/* With no files to say otherwise, rows that depend on the input are a routing engine's. */
static void overlay_live(const struct exporter *exporter, const struct port *port,
                         struct port_tables *tables)
{
    struct port_tables live = NO_TABLES;
    slots_overlay(port, &live, &port->live);
    if (exporter->from_scratch && (!port->number || !port_common_row(port, STAGE_LIVE)))
        slots_clear(&live, 1U << TABLE_SL2VL);
    if (exporter->from_scratch && !port->number)
        tables_set_row(port, &live, 0, tables_row(&port->live, 0));
    slots_overlay(port, tables, &live);
    tables_clear(&live);
}

/* Port 0's other inputs go on following swe's key, unless something else is wanted of them. */
static void free_port0_inputs(const struct exporter *exporter, const struct port *port,
                              struct port_tables *tables)
{
    struct subnet *saved = workspace_subnet(exporter->workspace, LAYER_SAVED);
    slot_value row = slot_fit(exporter->fabric, port, TABLE_SL2VL,
                              subnet_key(saved, exporter->fabric, PORT_SWE, TABLE_SL2VL));
    for (unsigned input = 1; input < port_input_count(port); input++)
        if (tables_row(tables, input) == row)
            tables_set_row(port, tables, input, NULL);
}

static void add_wish(struct exporter *exporter, struct port *port)
{
    struct workspace *workspace = exporter->workspace;
    struct port_tables wanted = NO_TABLES, given = NO_TABLES;
    bool takes_live = exporter->from_scratch || exporter->export->takes_live;
    workspace_tables(workspace, LAYER_SAVED, port, &wanted);
    if (!port->number)
        free_port0_inputs(exporter, port, &wanted);
    if (takes_live)
        overlay_live(exporter, port, &wanted);
    workspace_overlay_wanted(workspace, port, &wanted);
    slots_fit(exporter->fabric, port, &wanted);

    workspace_tables(workspace, LAYER_PUSHED, port, &given);
    exporter->wanted |= takes_live || !tables_are_empty(&given) || !tables_are_empty(&port->draft);
    workspace_tables(workspace, LAYER_EDITED, port, &given);
    slots_clear(&wanted, ~slots_kinds(&given));
    unsigned changed =
        exporter->from_scratch ? slots_kinds(&port->live) : slots_differ(port, &wanted, &given);
    while (exporter->changed.count <= port->index)
        (void)vec_add(&exporter->changed);
    exporter->changed.at[port->index] = changed;
    exporter->changed_types[key_type(exporter, port)] |= changed;
    *vec_add(&exporter->wishes) = (struct wish){port, wanted};
    tables_clear(&given);
}

static bool check_nameable(const struct wish *wish, struct error *error)
{
    unsigned inputs = port_input_count(wish->port);
    for (unsigned input = SCOPE_INPUTS; input < inputs; input++)
        if (tables_row(&wish->tables, input) != tables_row(&wish->tables, inputs - 1))
            return fail(error, "%s: qos-setup cannot give input ports past 127 rows of their own",
                        port_name(wish->port).text);
    return true;
}

/* ---- Keys ---- */

/* Ports of a type that want the same table, and to which a key is fitted alike. */
struct bloc {
    const struct port *port;
    slot_value value;
    size_t count;
};

struct ballot {
    struct bloc **at;
    size_t count, capacity;
    struct map by_hash;
};

/* Of SL2VL, the row that most inputs have; sw0's key is for input 0 alone. */
static slot_value main_value(const struct wish *wish, enum table_kind kind)
{
    slot_value value = slot_get(&wish->tables, kind);
    unsigned inputs = kind == TABLE_SL2VL && wish->tables.rows && wish->port->number
                          ? port_input_count(wish->port)
                          : 0;
    for (unsigned input = 0, lead = 0; input < inputs; input++) {
        value = lead ? value : tables_row(&wish->tables, input);
        lead += tables_row(&wish->tables, input) == value ? 1 : -1;
    }
    return value;
}

static void cast_vote(struct ballot *ballot, const struct wish *wish, enum table_kind kind)
{
    const struct port *port = wish->port;
    slot_value value = main_value(wish, kind);
    if (!value)
        return;
    uintptr_t parts[] = {(uintptr_t)value, port->vls << 16 | port_table_cap(port, kind) << 1 |
                                               port_joins_switches(port)};
    uint64_t hash = hash_bytes(parts, sizeof parts);
    struct bloc *bloc = map_get(&ballot->by_hash, hash);
    if (!bloc) {
        bloc = *vec_add(ballot) = xcalloc(1, sizeof *bloc);
        *bloc = (struct bloc){port, value};
        map_put(&ballot->by_hash, hash, bloc);
    }
    bloc->count++;
}

static size_t count_suited(const struct exporter *exporter, const struct subnet *subnet,
                           const struct ballot *ballot, enum table_kind kind, slot_value key)
{
    size_t count = 0;
    vec_each (bloc, ballot)
        if (subnet_fit_key(subnet, exporter->fabric, (*bloc)->port, kind, key) == (*bloc)->value)
            count += (*bloc)->count;
    return count;
}

/* The table that suits most ports, or NULL if the present key does. */
static slot_value elect(const struct exporter *exporter, const struct subnet *subnet,
                        const struct ballot *ballot, enum table_kind kind, slot_value present)
{
    slot_value best = NULL;
    size_t most =
        exporter->from_scratch ? 0 : count_suited(exporter, subnet, ballot, kind, present);
    vec_each (bloc, ballot) {
        size_t count = count_suited(exporter, subnet, ballot, kind, (*bloc)->value);
        best = count > most ? (*bloc)->value : best;
        most = count > most ? count : most;
    }
    return best;
}

/* What the type gets if its own key stays as it is: sw2sw, with none, follows a new one of swe. */
static slot_value present_key(const struct exporter *exporter, const struct subnet *subnet,
                              const slot_value elected[PORT_TYPES], enum port_type type,
                              enum table_kind kind)
{
    bool follows = type == PORT_SW2SW && !exporter->files->settings.keys[type].key[kind].set;
    return follows && elected[PORT_SWE] ? elected[PORT_SWE]
                                        : subnet_key(subnet, exporter->fabric, type, kind);
}

/* The plain key serves when no type has its own, and it suits each type as well as any would. */
static bool suits_every_type(const struct exporter *exporter, const struct subnet *subnet,
                             const struct ballot ballots[PORT_TYPES],
                             const slot_value elected[PORT_TYPES], enum table_kind kind,
                             slot_value key)
{
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        slot_value own =
            elected[type] ? elected[type] : present_key(exporter, subnet, elected, type, kind);
        if (exporter->files->settings.keys[type].key[kind].set ||
            count_suited(exporter, subnet, &ballots[type], kind, key) <
                count_suited(exporter, subnet, &ballots[type], kind, own))
            return false;
    }
    return true;
}

/* `bare` has only the scopes that are someone else's, whose ports no key reaches. */
static void edit_keys(struct exporter *exporter, struct subnet *bare, enum table_kind kind,
                      struct edits *edits)
{
    struct ballot ballots[PORT_TYPES] = {0};
    slot_value elected[PORT_TYPES] = {0}, first = NULL;
    size_t count = 0;
    vec_each (wish, &exporter->wishes) {
        if (!(subnet_scoped_kinds(bare, wish->port) >> kind & 1))
            cast_vote(&ballots[key_type(exporter, wish->port)], wish, kind);
        take_pause(exporter);
    }
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        slot_value present = present_key(exporter, bare, elected, type, kind);
        if (present != subnet_key(bare, exporter->fabric, type, kind))
            exporter->changed_types[type] |= 1U << kind;
        if (exporter->changed_types[type] >> kind & 1)
            elected[type] = elect(exporter, bare, &ballots[type], kind, present);
        count += elected[type] != NULL;
        first = first ? first : elected[type];
    }
    bool plain = count > 1 && suits_every_type(exporter, bare, ballots, elected, kind, first);
    if (plain)
        config_edit_key(exporter->files, settings_key_name(PORT_ANY, kind).text,
                        slot_format(kind, first).text, edits);
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        if (elected[type] && !plain)
            config_edit_key(exporter->files, settings_key_name(type, kind).text,
                            slot_format(kind, elected[type]).text, edits);
        map_clear(&ballots[type].by_hash, free);
        vec_free(&ballots[type]);
    }
    exporter->export->keys += plain ? 1 : count;
}

/* Without this key, OpenSM would take links down to give them more VLs than they run now. */
static void keep_vls(const struct exporter *exporter, struct edits *edits)
{
    unsigned running = 0, possible = 0;
    vec_each (wish, &exporter->wishes) {
        const struct port *port = wish->port;
        if (!port->peer)
            continue;
        unsigned both = port->vl_cap < port->peer->vl_cap ? port->vl_cap : port->peer->vl_cap;
        running = port->vls > running ? port->vls : running;
        possible = both > possible ? both : possible;
    }
    if (running && running < possible)
        config_edit_key(exporter->files, "max_op_vls",
                        label_printf("%u", vls_to_code(running)).text, edits);
}

/* ---- Scopes ---- */

static void release_scopes(const struct exporter *exporter, struct config *files,
                           const uint8_t *kinds)
{
    struct subnet *subnet = workspace_subnet_of(exporter->workspace, files);
    struct edits edits = {0};
    old_scopes_release(subnet, kinds, exporter->changed.count, &edits);
    subnet_free(subnet);
    config_edit(files, &edits);
    edits_free(&edits);
}

/* A copy of the files without the scopes that earlier saves wrote. */
static struct config *without_own_scopes(const struct exporter *exporter)
{
    struct config *bare = config_copy(exporter->files);
    uint8_t *kinds =
        memset(xcalloc(exporter->changed.count + 1, 1), ALL_KINDS, exporter->changed.count);
    release_scopes(exporter, bare, kinds);
    free(kinds);
    return bare;
}

/* A port also leaves its scope when the new key gives it what it wants. */
static void note_idle_scopes(struct exporter *exporter, const struct config *bare)
{
    struct subnet *subnet = workspace_subnet_of(exporter->workspace, bare);
    struct port_tables given = NO_TABLES;
    vec_each (wish, &exporter->wishes) {
        subnet_port_slots(subnet, exporter->fabric, wish->port, &given);
        exporter->changed.at[wish->port->index] |=
            slots_held(wish->port, &wish->tables, &given) &
            exporter->changed_types[key_type(exporter, wish->port)];
        take_pause(exporter);
    }
    tables_clear(&given);
    subnet_free(subnet);
}

static void gather_rows(const struct wish *wish, const struct port_tables *given,
                        struct new_scopes *scopes)
{
    unsigned inputs = port_input_count(wish->port);
    slot_value last = tables_row(&wish->tables, inputs - 1);
    bool for_all = !wish->tables.rows ||
                   (inputs > SCOPE_INPUTS && last && last != tables_row(given, inputs - 1));
    if (for_all)
        new_scopes_add(scopes, &(struct scope_content){last, TABLE_SL2VL}, wish->port);
    bool done[SCOPE_INPUTS] = {false};
    for (unsigned first = 0; first < inputs && first < SCOPE_INPUTS; first++) {
        slot_value row = tables_row(&wish->tables, first);
        if (done[first] || !row || row == (for_all ? last : tables_row(given, first)))
            continue;
        struct scope_content content = {row, TABLE_SL2VL, .some_inputs = true};
        for (unsigned input = first; input < inputs && input < SCOPE_INPUTS; input++)
            if (tables_row(&wish->tables, input) == row)
                done[input] = content.inputs[input] = true;
        new_scopes_add(scopes, &content, wish->port);
    }
}

/* For what the keys have not achieved. */
static void gather_scopes(const struct exporter *exporter, struct new_scopes *scopes)
{
    struct subnet *subnet = workspace_subnet_of(exporter->workspace, exporter->files);
    struct port_tables given = NO_TABLES;
    vec_each (wish, &exporter->wishes) {
        subnet_port_slots(subnet, exporter->fabric, wish->port, &given);
        unsigned kinds = slots_differ(wish->port, &wish->tables, &given);
        for (enum table_kind kind = 0; kind < TABLE_SL2VL; kind++)
            if (kinds >> kind & 1)
                new_scopes_add(scopes, &(struct scope_content){slot_get(&wish->tables, kind), kind},
                               wish->port);
        if (kinds >> TABLE_SL2VL)
            gather_rows(wish, &given, scopes);
        take_pause(exporter);
    }
    tables_clear(&given);
    subnet_free(subnet);
}

static void export_tables(struct exporter *exporter, unsigned kinds)
{
    struct config *files = exporter->files, *bare = without_own_scopes(exporter);
    struct subnet *subnet = workspace_subnet_of(exporter->workspace, bare);
    struct edits edits = {0};
    exporter->export->qos_switched_on = !files->settings.qos || exporter->from_scratch;
    if (exporter->export->qos_switched_on)
        config_edit_key(files, "qos", "TRUE", &edits);
    if (exporter->from_scratch)
        keep_vls(exporter, &edits);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (kinds >> kind & 1)
            edit_keys(exporter, subnet, kind, &edits);
    subnet_free(subnet);
    config_edit(files, &edits);
    config_edit(bare, &edits);
    edits_free(&edits);

    size_t old_scopes = files->policy.scopes.count;
    if (old_scopes) {
        note_idle_scopes(exporter, bare);
        release_scopes(exporter, files, exporter->changed.at);
    }
    config_free(bare);
    bool released = files->policy.scopes.count < old_scopes;
    struct new_scopes scopes = {0};
    gather_scopes(exporter, &scopes);
    exporter->export->scopes = scopes.all.count;
    new_scopes_write(&scopes, files);
    if (released)
        old_scopes_tidy(files);
}

bool workspace_exports_live(const struct workspace *workspace)
{
    const struct config *files = workspace->edited.files;
    bool any = !config_has_files(files);
    if (!workspace->fabric || files->documents[CONFIG_OPENSM].text)
        return false;
    fabric_each_port (port, workspace->fabric)
        any |= !tables_are_empty(&port->draft) ||
               !tables_are_empty(&overrides_get(&workspace->applied.by_port, port)->value);
    return any;
}

struct config *workspace_export(struct workspace *workspace, struct table_export *export,
                                struct error *error)
{
    *export = (struct table_export){export->takes_live, export->pause};
    struct exporter exporter = {workspace, workspace->fabric, export,
                                config_copy(workspace->edited.files),
                                workspace_exports_live(workspace)};
    if (!exporter.fabric)
        return exporter.files;
    workspace_detect_routing(workspace);
    fabric_each_port (port, exporter.fabric) {
        if (port_carries_traffic(port))
            add_wish(&exporter, port);
        take_pause(&exporter);
    }
    bool possible = true;
    vec_each (wish, &exporter.wishes)
        possible = possible && (!(exporter.changed.at[wish->port->index] >> TABLE_SL2VL) ||
                                check_nameable(wish, error));
    unsigned kinds = 0;
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        kinds |= exporter.changed_types[type];
    if (possible && (exporter.files->settings.qos ? kinds : exporter.wanted))
        export_tables(&exporter, kinds);
    vec_each (wish, &exporter.wishes)
        tables_clear(&wish->tables);
    vec_free(&exporter.wishes);
    vec_free(&exporter.changed);
    if (!possible)
        config_free(exporter.files);
    return possible ? exporter.files : NULL;
}
