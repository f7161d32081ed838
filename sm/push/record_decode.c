/* A record's way back from the journal. Nothing in it is trusted to suit this fabric. */
#include "sm/push/record.h"

#include <ctype.h>
#include <jansson.h>

struct decoder {
    struct record *record;
    struct fabric *fabric;
    struct lock *lock;
    json_t *owed_ports; /* NULL for all */
    bool *taken;        /* by port index: a port is in a record once */
    size_t port_count;
    struct error *error;
};

/* One side of a group, before it meets a port. */
struct stored_tables {
    struct port_tables whole;
    const struct sl2vl *rows[FABRIC_MAX_PORTS + 1];
    unsigned inputs; /* one more than the last that has a row of its own */
};

static bool is_owed(const struct decoder *decoder, const char *guid, const json_t *number)
{
    size_t i;
    json_t *owed;
    json_array_foreach (json_object_get(decoder->owed_ports, guid), i, owed)
        if (json_equal(owed, number))
            return true;
    return !decoder->owed_ports;
}

static struct port *find_port(const struct decoder *decoder, struct port_key key)
{
    struct port *port = fabric_port_by_guid(decoder->fabric, key.guid);
    if (port && port->node->type == NODE_SWITCH && key.number <= port->node->port_count)
        port = &port->node->ports[key.number];
    return port && port->number == key.number && port->index < decoder->port_count ? port : NULL;
}

/* Appends those that the fabric has and that are owed. */
static bool decode_ports(struct decoder *decoder, json_t *json, struct port_list *ports)
{
    const char *guid;
    json_t *numbers, *number;
    json_object_foreach (json, guid, numbers) {
        struct port_key key;
        size_t i;
        if (!text_to_uint(guid, UINT64_MAX, "GUID", &key.guid, decoder->error))
            return false;
        json_array_foreach (numbers, i, number) {
            json_int_t value = json_is_integer(number) ? json_integer_value(number) : -1;
            if (value < 0 || value > FABRIC_MAX_PORTS)
                return fail(decoder->error, "a port number is out of range");
            if (!is_owed(decoder, guid, number))
                continue;
            key.number = value;
            struct port *port = find_port(decoder, key);
            if (!port)
                *vec_add(&decoder->record->missing) = key;
            else if (decoder->taken[port->index])
                return fail(decoder->error, "%s is in it twice", port_name(port).text);
            else
                decoder->taken[(*vec_add(ports) = port)->index] = true;
        }
    }
    return true;
}

static bool decode_vlarb(const json_t *json, struct vlarb *table)
{
    size_t i;
    json_t *entry;
    *table = (struct vlarb){0};
    json_array_foreach (json, i, entry) {
        int vl, weight;
        if (i == VLARB_ENTRIES || json_unpack(entry, "[ii!]", &vl, &weight) || vl >> 4 ||
            weight >> 8)
            return false;
        table->entry[table->count++] = (struct vlarb_entry){vl, weight};
    }
    return json_is_array(json);
}

static bool decode_table(struct decoder *decoder, const char *key, const json_t *json,
                         struct stored_tables *tables)
{
    struct error *error = decoder->error;
    enum table_kind kind = TABLE_SL2VL;
    uint64_t number = 0;
    bool one_input = !strncmp(key, "sl2vl/", strlen("sl2vl/"));
    if (one_input ? !text_to_uint(key + strlen("sl2vl/"), FABRIC_MAX_PORTS, "input", &number, error)
                  : !table_kind_parse(key, &kind, error))
        return false;

    const char *text = json_is_string(json) ? json_string_value(json) : "";
    union table_value value;
    if (kind <= TABLE_HIGH ? !decode_vlarb(json, &value.vlarb)
                           : !port_attributes[kind].parse(text, &value, error))
        return fail(error, "a %s table is damaged", table_kind_name(kind));
    slot_value stored = port_attributes[kind].store(decoder->fabric, &value);
    if (one_input) {
        tables->rows[number] = stored;
        tables->inputs = number < tables->inputs ? tables->inputs : number + 1;
    } else {
        slot_set_whole(&tables->whole, kind, stored);
    }
    return true;
}

static bool decode_tables(struct decoder *decoder, json_t *json, struct stored_tables *tables)
{
    const char *key;
    json_t *value;
    *tables = (struct stored_tables){.whole.limit = LIMIT_UNKNOWN};
    json_object_foreach (json, key, value)
        if (!decode_table(decoder, key, value, tables))
            return false;
    return true;
}

static bool give_tables(const struct port *port, const struct stored_tables *stored,
                        struct port_tables *tables)
{
    if (stored->inputs > port_input_count(port))
        return false;
    *tables = stored->whole;
    for (unsigned input = 0; input < stored->inputs; input++)
        if (stored->rows[input])
            tables_set_row(port, tables, input, stored->rows[input]);
    return true;
}

static bool decode_group(struct decoder *decoder, json_t *group, struct plan *plan)
{
    struct stored_tables before, after;
    struct port_list ports = {0};
    bool decoded = decode_tables(decoder, json_object_get(group, "before"), &before) &&
                   decode_tables(decoder, json_object_get(group, "after"), &after) &&
                   decode_ports(decoder, json_object_get(group, "ports"), &ports);
    for (size_t i = 0; decoded && i < ports.count; i++) {
        struct port_change *change = plan_add(plan, ports.at[i]);
        change->ours = (uint8_t)json_integer_value(json_object_get(group, "ours"));
        change->off_files = (uint8_t)json_integer_value(json_object_get(group, "off_files"));
        if (!give_tables(change->port, &before, &change->before) ||
            !give_tables(change->port, &after, &change->after))
            decoded = fail(decoder->error, "%s has fewer inputs", port_name(change->port).text);
        if (decoder->lock)
            lock_yield(decoder->lock);
    }
    vec_free(&ports);
    return decoded;
}

static bool decode_plan(struct decoder *decoder, json_t *groups, struct plan *plan)
{
    size_t i;
    json_t *group;
    memset(decoder->taken, 0, decoder->port_count * sizeof *decoder->taken);
    json_array_foreach (groups, i, group)
        if (!decode_group(decoder, group, plan))
            return false;
    plan_sort(plan);
    return true;
}

static bool decode_types(struct decoder *decoder, json_t *types)
{
    struct stored_tables before, after;
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        json_t *json = json_object_get(types, port_type_name(type));
        if (!decode_tables(decoder, json_object_get(json, "before"), &before) ||
            !decode_tables(decoder, json_object_get(json, "after"), &after))
            return false;
        if (json)
            *vec_add(&decoder->record->types) =
                (struct type_change){type, before.whole, after.whole,
                                     (uint8_t)json_integer_value(json_object_get(json, "ours"))};
    }
    return true;
}

static bool decode_text(const json_t *json, struct slice *text)
{
    const char *digits = json_string_value(json);
    if (!digits || strlen(digits) % 2)
        return json_is_null(json);
    char *bytes = xcalloc(strlen(digits) / 2 + 1, 1);
    *text = (struct slice){bytes, strlen(digits) / 2};
    for (size_t i = 0; i < text->length; i++) {
        char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        if (!isxdigit((unsigned char)pair[0]) || !isxdigit((unsigned char)pair[1]))
            return false;
        bytes[i] = (char)strtol(pair, NULL, 16);
    }
    return true;
}

static bool decode_files(struct decoder *decoder, const json_t *files)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct file_change *change = &decoder->record->files[file];
        const json_t *json = json_object_get(files, config_file_name(file));
        const json_t *path = json_object_get(json, "path");
        change->changed = json;
        if (json && !(decode_text(json_object_get(json, "before"), &change->before) &&
                      decode_text(json_object_get(json, "after"), &change->after) &&
                      (!path || decode_text(path, &change->path))))
            return fail(decoder->error, "the text of %s is damaged", config_file_name(file));
    }
    return true;
}

static bool decode_setting(json_t *json, struct link_setting *setting)
{
    int width, speed, speed_ext, vls;
    if (json_unpack(json, "{si si si si}", "width", &width, "speed", &speed, "speed_ext",
                    &speed_ext, "vls", &vls))
        return false;
    *setting = (struct link_setting){width, speed, speed_ext, vls};
    return !(width >> 8 || speed >> 4 || speed_ext >> 5) && (!vls || vls_from_code(vls));
}

static bool decode_link(struct decoder *decoder, json_t *json)
{
    struct link_change link;
    if (!decode_setting(json_object_get(json, "before"), &link.before) ||
        !decode_setting(json_object_get(json, "after"), &link.after))
        return fail(decoder->error, "a link's setting is damaged");
    struct port_list ports = {0};
    bool decoded = decode_ports(decoder, json_object_get(json, "ports"), &ports);
    vec_each (port, &ports) {
        link.port = *port;
        *vec_add(&decoder->record->links) = link;
    }
    vec_free(&ports);
    return decoded;
}

static bool decode_body(struct decoder *decoder, json_t *body, json_t *owed)
{
    size_t i;
    json_t *item;
    decoder->owed_ports = json_object_get(owed, "ports");
    struct record *record = decoder->record;
    record->by_files = json_is_true(json_object_get(body, "by_files"));
    record->owes_reload = json_is_true(json_object_get(owed, "reload"));
    if (!decode_plan(decoder, json_object_get(body, "reloaded"), &record->reloaded) ||
        !decode_plan(decoder, json_object_get(body, "unchanged"), &record->unchanged) ||
        !decode_plan(decoder, json_object_get(body, "tables"), &record->plan) ||
        !decode_types(decoder, json_object_get(body, "types")))
        return false;
    json_array_foreach (json_object_get(body, "links"), i, item)
        if (!decode_link(decoder, item))
            return false;

    return json_is_false(json_object_get(owed, "files")) ||
           decode_files(decoder, json_object_get(body, "files"));
}

bool record_decode(struct record *record, struct fabric *fabric, const char *body, const char *owed,
                   struct lock *lock, struct error *error)
{
    if (lock)
        lock_release(lock);
    json_t *body_json = json_loads(body, 0, NULL);
    json_t *owed_json = owed ? json_loads(owed, 0, NULL) : NULL;
    if (lock)
        lock_take(lock);

    struct decoder decoder = {record, fabric, lock, .port_count = fabric->ports.count,
                              .error = error};
    decoder.taken = xcalloc(decoder.port_count, sizeof *decoder.taken);
    bool decoded = json_is_object(body_json) && (!owed || json_is_object(owed_json))
                       ? decode_body(&decoder, body_json, owed_json)
                       : fail(error, "it is not a JSON object");
    free(decoder.taken);
    json_decref(body_json);
    json_decref(owed_json);
    return decoded;
}
