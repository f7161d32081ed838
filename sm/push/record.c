/* A record's life, and its way into the journal. */
#include "sm/push/record.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

struct port_key port_key_of(const struct port *port)
{
    return (struct port_key){port->guid, port->number};
}

unsigned record_files(const struct record *record)
{
    unsigned files = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        files |= record->files[file].changed << file;
    return files;
}

static struct slice journalled_text(const struct config *config, const struct config *other,
                                    enum config_file file)
{
    return file == CONFIG_OPENSM ? config_changed_keys(config, other)
                                 : slice_copy(config_text(config, file));
}

void record_add_files(struct record *record, const struct config *before,
                      const struct config *after, unsigned files)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (files >> file & 1)
            record->files[file] = (struct file_change){true, journalled_text(before, after, file),
                                                       journalled_text(after, before, file)};
}

bool record_change_file(const struct record *record, enum config_file file, bool reverse,
                        struct config *config)
{
    const struct file_change *change = &record->files[file];
    struct slice from = reverse ? change->after : change->before,
                 to = reverse ? change->before : change->after;
    if (!change->changed)
        return true;
    return file == CONFIG_OPENSM ? config_merge_keys(config, from, to)
                                 : config_merge(config, file, from, to);
}

void record_free(struct record *record)
{
    plan_free(&record->plan);
    plan_free(&record->reloaded);
    plan_free(&record->unchanged);
    vec_free(&record->types);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        free((char *)record->files[file].before.at);
        free((char *)record->files[file].after.at);
        free((char *)record->files[file].path.at);
    }
    vec_free(&record->links);
    vec_free(&record->missing);
    *record = (struct record){0};
}

/* Not as text: a port may hold an entry for VL15, which no operator may type. */
static json_t *encode_vlarb(const struct vlarb *table)
{
    json_t *entries = json_array();
    for (unsigned i = 0; i < table->count; i++)
        json_array_append_new(entries,
                              json_pack("[ii]", table->entry[i].vl, table->entry[i].weight));
    return entries;
}

static json_t *encode_tables(const struct port *port, const struct port_tables *tables)
{
    json_t *json = json_object();
    for (unsigned slot = 0; slot < (tables->rows ? slot_count(port, tables) : slot_of_row(1));
         slot++) {
        enum table_kind kind = slot_kind(slot);
        slot_value value = slot_get(tables, slot);
        bool one_input = kind == TABLE_SL2VL && tables->rows;
        struct label key = one_input ? label_printf("sl2vl/%u", slot - TABLE_SL2VL)
                                     : label_printf("%s", table_kind_name(kind));
        if (value)
            json_object_set_new(json, key.text,
                                kind <= TABLE_HIGH ? encode_vlarb(value)
                                                   : json_string(slot_format(kind, value).text));
    }
    return json;
}

static void add_port(json_t *ports, struct port_key key)
{
    struct label guid = label_printf("0x%016" PRIx64, key.guid);
    json_t *numbers = json_object_get(ports, guid.text);
    if (!numbers)
        json_object_set_new(ports, guid.text, numbers = json_array());
    json_array_append_new(numbers, json_integer(key.number));
}

static bool same_tables(const struct port *a, const struct port_tables *x, const struct port *b,
                        const struct port_tables *y)
{
    if (x->low != y->low || x->high != y->high || x->limit != y->limit ||
        x->every_row != y->every_row || !x->rows != !y->rows)
        return false;
    return !x->rows || (port_input_count(a) == port_input_count(b) &&
                        !memcmp(x->rows, y->rows, port_input_count(a) * sizeof *x->rows));
}

static uint64_t hash_tables(const struct port *port, const struct port_tables *tables)
{
    uint64_t rows =
        tables->rows ? hash_bytes(tables->rows, port_input_count(port) * sizeof *tables->rows) : 0;
    uint64_t parts[] = {(uintptr_t)tables->low, (uintptr_t)tables->high, tables->limit,
                        (uintptr_t)tables->every_row, rows};
    return hash_bytes(parts, sizeof parts);
}

struct group {
    const struct port_change *first;
    json_t *ports;
};

static bool belongs(const struct group *group, const struct port_change *change)
{
    const struct port_change *first = group->first;
    return first->ours == change->ours && first->off_files == change->off_files &&
           same_tables(first->port, &first->before, change->port, &change->before) &&
           same_tables(first->port, &first->after, change->port, &change->after);
}

static struct group *find_group(struct map *known, json_t *groups, const struct port_change *change)
{
    const struct port *port = change->port;
    uint64_t key = 3 * hash_tables(port, &change->before) + hash_tables(port, &change->after);
    struct group *group;
    while ((group = map_get(known, key)) && !belongs(group, change))
        key++;
    if (group)
        return group;

    group = xcalloc(1, sizeof *group);
    *group = (struct group){change, json_object()};
    map_put(known, key, group);
    json_array_append_new(
        groups, json_pack("{so so si si so}", "before", encode_tables(port, &change->before),
                          "after", encode_tables(port, &change->after), "ours", change->ours,
                          "off_files", change->off_files, "ports", group->ports));
    return group;
}

static json_t *encode_plan(const struct plan *plan, struct lock *lock)
{
    json_t *groups = json_array();
    struct map known = {0};
    vec_each (change, plan) {
        add_port(find_group(&known, groups, change)->ports, port_key_of(change->port));
        lock_yield(lock);
    }
    map_clear(&known, free);
    return groups;
}

static json_t *encode_types(const struct type_changes *changes)
{
    json_t *types = json_object();
    vec_each (change, changes)
        json_object_set_new(types, port_type_name(change->type),
                            json_pack("{so so si}", "before", encode_tables(NULL, &change->before),
                                      "after", encode_tables(NULL, &change->after), "ours",
                                      change->ours));
    return types;
}

/* In hexadecimal, because a file need not be UTF-8. */
static json_t *encode_text(struct slice text)
{
    if (!text.at)
        return json_null();
    char *digits = xcalloc(text.length + 1, 2);
    for (size_t i = 0; i < text.length; i++)
        snprintf(digits + 2 * i, 3, "%02x", (unsigned char)text.at[i]);
    json_t *json = json_string(digits);
    free(digits);
    return json;
}

static json_t *encode_files(const struct record *record)
{
    json_t *files = json_object();
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct file_change *change = &record->files[file];
        if (change->changed)
            json_object_set_new(files, config_file_name(file),
                                json_pack("{so so so}", "before", encode_text(change->before),
                                          "after", encode_text(change->after), "path",
                                          encode_text(change->path)));
    }
    return files;
}

static json_t *encode_setting(struct link_setting setting)
{
    return json_pack("{si si si si}", "width", setting.width, "speed", setting.speed, "speed_ext",
                     setting.speed_ext, "vls", setting.vls);
}

static json_t *encode_links(const struct link_changes *changes)
{
    json_t *links = json_array();
    vec_each (link, changes) {
        json_t *ports = json_object();
        add_port(ports, port_key_of(link->port));
        json_array_append_new(links,
                              json_pack("{so so so}", "before", encode_setting(link->before),
                                        "after", encode_setting(link->after), "ports", ports));
    }
    return links;
}

static char *dump(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

char *record_encode(const struct record *record, struct lock *lock)
{
    json_t *json = json_pack("{so so sb so so so}", "tables", encode_plan(&record->plan, lock),
                             "types", encode_types(&record->types), "by_files", record->by_files,
                             "reloaded", encode_plan(&record->reloaded, lock), "files",
                             encode_files(record), "links", encode_links(&record->links));
    if (record->types.count && record->unchanged.count)
        json_object_set_new(json, "unchanged", encode_plan(&record->unchanged, lock));
    lock_release(lock);
    char *text = dump(json);
    lock_take(lock);
    return text;
}

char *record_encode_owed(const struct port_keys *ports, bool files, bool reload)
{
    json_t *json = json_object();
    vec_each (key, ports)
        add_port(json, *key);
    return dump(json_pack("{so sb sb}", "ports", json, "files", files, "reload", reload));
}
