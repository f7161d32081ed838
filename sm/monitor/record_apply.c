/* Reading a recording's records into the model and the monitor. The file may hold anything. */
#include "recording.h"

/* Beyond any link, and well within a float. */
#define LARGEST_FIGURE 1e30

/* The getters keep the first fault and give a harmless value, so a record is checked just once. */
struct record {
    struct monitor *monitor;
    struct fabric *fabric;
    json_t *json;
    double time;
    struct error *error;
    bool faulty;
};

static void refuse(struct record *record, const char *key, const char *wanted)
{
    if (!record->faulty)
        error_set(record->error, "\"%s\" must be %s", key, wanted);
    record->faulty = true;
}

static json_int_t to_integer(struct record *record, const json_t *value, const char *key,
                             json_int_t min, json_int_t max)
{
    json_int_t number = json_integer_value(value);
    if (json_is_integer(value) && number >= min && number <= max)
        return number;
    refuse(record, key, label_printf("a whole number from %lld to %lld", min, max).text);
    return min;
}

static unsigned get_uint(struct record *record, const json_t *object, const char *key, unsigned max)
{
    return to_integer(record, json_object_get(object, key), key, 0, max);
}

static const char *get_text(struct record *record, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        refuse(record, key, "a string");
    return text ? text : "";
}

static bool get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static uint64_t get_guid(struct record *record, const json_t *object, const char *key)
{
    uint64_t guid = 0;
    struct error ignored;
    if (!text_to_uint(get_text(record, object, key), UINT64_MAX, key, &guid, &ignored))
        refuse(record, key, "a GUID");
    return guid;
}

/* NULL only if the record is faulty. */
static struct port *get_port(struct record *record, const json_t *object)
{
    struct node *node = map_get(&record->fabric->nodes_by_guid, get_guid(record, object, "guid"));
    if (!node) {
        refuse(record, "guid", "that of an earlier node record");
        return NULL;
    }
    return &node->ports[to_integer(record, json_object_get(object, "port"), "port",
                                   node->type != NODE_SWITCH, node->port_count)];
}

static struct port *get_port_or_null(struct record *record, const char *key)
{
    const json_t *reference = json_object_get(record->json, key);
    return json_is_null(reference) ? NULL : get_port(record, reference);
}

static void unplug(struct port *port)
{
    if (port->peer)
        port->peer->peer = NULL;
    port->peer = NULL;
}

static void apply_node(struct record *record)
{
    const json_t *json = record->json;
    uint64_t guid = get_guid(record, json, "guid");
    const char *name = get_text(record, json, "name");
    enum node_type type =
        to_integer(record, json_object_get(json, "node_type"), "node_type", NODE_CA, NODE_ROUTER);
    unsigned ports =
        to_integer(record, json_object_get(json, "ports"), "ports", 1, FABRIC_MAX_PORTS);
    struct node *node = map_get(&record->fabric->nodes_by_guid, guid);
    if (record->fabric->nodes.count > FABRIC_MAX_LID)
        refuse(record, "guid", "one of at most 49,151 nodes");
    if (record->faulty)
        return;

    if (!node || node->type != type || node->port_count != ports)
        node = fabric_add_node(record->fabric, guid, type, ports, name);
    node_rename(node, label_printf("%s", name).text);
    node->present = get_flag(json, "present");
    node->sw.enhanced_port0 = get_flag(json, "enhanced_port0");
    node->vendor_id = get_uint(record, json, "vendor", 0xffffff);
    node->device_id = get_uint(record, json, "device", UINT16_MAX);
    node_each_port (port, node)
        if (!node->present)
            unplug(port);
}

static void apply_port(struct record *record)
{
    const json_t *json = record->json;
    struct port *port = get_port(record, json), *peer = get_port_or_null(record, "peer");
    if (record->faulty)
        return;
    unplug(port);
    if (peer && peer->node->present && port->node->present) {
        unplug(peer);
        fabric_cable(port, peer);
    }
    port->guid = get_guid(record, json, "port_guid");
    port->known = get_flag(json, "known");
    port->lid = get_uint(record, json, "lid", UINT16_MAX);
    port->lmc = get_uint(record, json, "lmc", 7);
    port->capabilities = get_uint(record, json, "capabilities", UINT32_MAX);
    port->state = get_uint(record, json, "state", LINK_ACTIVE);
    port->physical_state = get_uint(record, json, "physical_state", 15);
    port->rate.lanes = get_uint(record, json, "lanes", 12);
    port->rate.speed = link_speed_parse(get_text(record, json, "speed"));
    port->mtu = get_uint(record, json, "mtu", 4096);
    port->mtu_cap = get_uint(record, json, "mtu_cap", 4096);
    port->vls = get_uint(record, json, "vls", DATA_VLS);
    port->vl_cap = get_uint(record, json, "vl_cap", DATA_VLS);
    port->low_cap = get_uint(record, json, "low_cap", UINT8_MAX);
    port->high_cap = get_uint(record, json, "high_cap", UINT8_MAX);
}

static void apply_fabric(struct record *record)
{
    record->fabric->local = get_port_or_null(record, "local");
    fabric_index(record->fabric);
}

static const struct vlarb *get_vlarb(struct record *record, const char *key)
{
    const json_t *entries = json_object_get(record->json, key);
    if (json_is_null(entries))
        return NULL;
    if (!json_is_array(entries) || json_array_size(entries) > VLARB_ENTRIES) {
        refuse(record, key, "null or a list of up to 64 entries");
        return NULL;
    }
    struct vlarb table = {json_array_size(entries)};
    for (size_t i = 0; i < table.count; i++) {
        const json_t *entry = json_array_get(entries, i);
        table.entry[i].vl = to_integer(record, json_array_get(entry, 0), "VL", 0, VL_DROP);
        table.entry[i].weight =
            to_integer(record, json_array_get(entry, 1), "weight", 0, WEIGHT_MAX);
    }
    return fabric_vlarb(record->fabric, &table);
}

static void apply_rows(struct record *record, struct port *port, const json_t *run)
{
    unsigned highest = port_input_count(port) - 1;
    unsigned first = get_uint(record, run, "first", highest);
    unsigned last = get_uint(record, run, "last", highest);
    struct sl2vl map = {0};
    struct error ignored;
    if (!sl2vl_parse(get_text(record, run, "map"), &map, &ignored))
        refuse(record, "map", "an SL2VL row");
    const struct sl2vl *row = fabric_sl2vl(record->fabric, &map);
    if (!first && last == highest)
        port->live.every_row = row;
    else
        for (unsigned input = first; input <= last; input++)
            tables_set_row(port, &port->live, input, row);
}

static void apply_tables(struct record *record)
{
    struct port *port = get_port(record, record->json);
    if (record->faulty)
        return;
    tables_clear(&port->live);
    port->live.low = get_vlarb(record, "low");
    port->live.high = get_vlarb(record, "high");
    port->live.limit = (int)to_integer(record, json_object_get(record->json, "limit"), "limit",
                                       LIMIT_UNKNOWN, LIMIT_UNBOUNDED);
    const json_t *runs = json_object_get(record->json, "sl2vl");
    for (size_t i = 0; i < json_array_size(runs); i++)
        apply_rows(record, port, json_array_get(runs, i));
    record->fabric->live_revision++;
}

static struct figure to_figure(struct record *record, const json_t *value, const char *key,
                               enum figure_kind kind_of_number)
{
    double number = json_number_value(value);
    if (json_is_number(value) && number >= 0 && number <= LARGEST_FIGURE)
        return (struct figure){number, kind_of_number};
    for (enum figure_kind kind = 0; json_is_string(value) && kind < FIGURE_MEASURED; kind++)
        if (!strcmp(json_string_value(value), figure_kind_name(kind)))
            return figure_without_value(kind);
    refuse(record, key, "a rate, or a word such as \"saturated\"");
    return figure_without_value(FIGURE_PENDING);
}

/* Lanes past the end of the list are ones that the port does not run. */
static void get_lanes(struct record *record, const char *key, struct sample *sample, unsigned first,
                      enum figure_kind kind)
{
    const json_t *lanes = json_object_get(record->json, key);
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        const json_t *value = json_is_array(lanes) ? json_array_get(lanes, vl) : lanes;
        bool unused = json_is_array(lanes) && !value;
        sample_put(sample, first + vl,
                   unused ? (struct figure){0, kind} : to_figure(record, value, key, kind));
    }
}

static enum lane_source get_source(struct record *record)
{
    const char *name = get_text(record, record->json, "source");
    for (enum lane_source source = 0; source < LANE_SOURCES; source++)
        if (!strcmp(name, lane_source_name(source)))
            return source;
    return SOURCE_UNKNOWN;
}

static void apply_sample(struct record *record)
{
    const json_t *json = record->json, *seconds = json_object_get(json, "seconds");
    const struct port *port = get_port(record, json);
    if (!json_is_number(seconds) || json_number_value(seconds) < 0 ||
        json_number_value(seconds) > record->time) {
        refuse(record, "seconds", "a length of time");
        return;
    }
    struct sample sample = {record->time, (float)json_number_value(seconds),
                            .source = get_source(record),
                            .amid_writing = get_flag(json, "amid_writing")};
    if (json_object_get(json, "tick_bits"))
        sample.tick_bits = get_uint(record, json, "tick_bits", UINT16_MAX);
    for (unsigned slot = 0; slot < SLOT_VL_TRANSMIT; slot++) {
        const char *key = recording_slot_keys[slot];
        sample_put(&sample, slot,
                   to_figure(record, json_object_get(json, key), key, FIGURE_MEASURED));
    }
    get_lanes(record, "vl_transmit", &sample, SLOT_VL_TRANSMIT,
              sample.source == SOURCE_ONE_LANE ? FIGURE_MEASURED : FIGURE_FOLDED);
    get_lanes(record, "vl_wait", &sample, SLOT_VL_WAIT, FIGURE_MEASURED);
    if (!record->faulty && sample.time > track_of(record->monitor, port)->meter.sample.time)
        track_take_sample(record->monitor, port, &sample);
}

static void apply_event(struct record *record, enum event_kind kind)
{
    const json_t *references = json_object_get(record->json, "ports");
    const char *text = get_text(record, record->json, "text");
    struct port_list ports = {0};
    size_t pushed = 0;
    for (size_t i = 0; i < json_array_size(references) && i < EVENT_PORTS; i++) {
        *vec_add(&ports) = get_port(record, json_array_get(references, i));
        pushed += get_flag(json_array_get(references, i), "pushed");
    }
    if (!record->faulty)
        events_add(record->monitor, kind, record->time, text, &ports, pushed);
    vec_free(&ports);
}

static void apply_run_end(struct record *record)
{
    struct benchmark benchmark = {0};
    json_t *figures = json_object_get(record->json, "figures"), *value;
    const char *name;
    json_object_foreach (figures, name, value)
        if (json_is_number(value))
            benchmark_add(&benchmark, name, json_number_value(value));
    events_end_run(record->monitor, &benchmark);
}

bool record_apply(struct monitor *monitor, json_t *json, double time, struct error *error)
{
    static const struct {
        const char *type;
        void (*apply)(struct record *record);
    } kinds[] = {{"sample", apply_sample}, {"tables", apply_tables}, {"port", apply_port},
                 {"node", apply_node},     {"fabric", apply_fabric}, {"run-end", apply_run_end}};

    struct record record = {monitor, monitor->session->fabric, json, time, error};
    const char *type = get_text(&record, json, "type");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!strcmp(type, kinds[i].type))
            kinds[i].apply(&record);
    for (enum event_kind kind = 0; kind < COUNT_OF(recording_event_types); kind++)
        if (!strcmp(type, recording_event_types[kind]))
            apply_event(&record, kind);
    return !record.faulty;
}
