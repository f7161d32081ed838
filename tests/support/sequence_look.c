#include "support/sequence_look.h"

#include "qos/base/file.h"
#include "qos/config/subnet.h"

#include <endian.h>

static const struct sequence_port ports[SEQUENCE_PORTS] = {
    {"leaf-a", "0", 0xaa0000, 1, SEQUENCE_INPUTS},
    {"leaf-a", "0", 0xaa0000, 2, SEQUENCE_INPUTS},
    {"leaf-a", "0", 0xaa0000, 3, SEQUENCE_INPUTS},
    {"leaf-b", "0,3", 0xbb0000, 1, SEQUENCE_INPUTS},
    {"leaf-b", "0,3", 0xbb0000, 2, SEQUENCE_INPUTS},
    {"leaf-b", "0,3", 0xbb0000, 3, SEQUENCE_INPUTS},
    {"gpu01", "0,1", 0xc00010, 1, 1},
    {"gpu02", "0,2", 0xc00020, 1, 1},
    {"oss01", "0,3,1", 0xc00030, 1, 1},
    {"mds01", "0,3,2", 0xc00040, 1, 1},
};

const struct sequence_port *cell_port(unsigned cell)
{
    return &ports[cell / PORT_SLOTS];
}

enum table_kind cell_kind(unsigned cell)
{
    if (cell >= PORT_CELLS)
        return TABLE_KINDS;
    return cell % PORT_SLOTS < TABLE_SL2VL ? cell % PORT_SLOTS : TABLE_SL2VL;
}

unsigned cell_service_id(unsigned cell)
{
    return 0x100 * (cell - PORT_CELLS + 1);
}

static struct label name_of(const struct sequence_port *port)
{
    return label_printf("%s/P%u", port->node, port->number);
}

struct label cell_name(unsigned cell)
{
    if (cell >= PORT_CELLS)
        return label_printf("the SL of service %#x", cell_service_id(cell));
    struct label port = name_of(cell_port(cell));
    if (cell_kind(cell) == TABLE_SL2VL)
        return label_printf("%s sl2vl/%u", port.text, cell % PORT_SLOTS - TABLE_SL2VL);
    return label_printf("%s %s", port.text, table_kind_name(cell_kind(cell)));
}

bool cell_is_in(unsigned cell, const char *target)
{
    const struct sequence_port *port = cell_port(cell);
    return cell % PORT_SLOTS < TABLE_SL2VL + port->inputs &&
           (!strcmp(target, "all") || !strcmp(target, port->inputs > 1 ? "swe" : "ca") ||
            !strcmp(target, port->node) || !strcmp(target, name_of(port).text));
}

bool cell_differs(const struct cells *a, const struct cells *b, unsigned cell)
{
    return strcmp(a->at[cell].text, b->at[cell].text) != 0;
}

static void require(bool succeeded, const struct error *error)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s\n", error->text);
    abort();
}

static struct label path_of(const struct world *world, enum config_file file)
{
    return label_printf("%s/%s", world->folder, config_file_name(file));
}

static void put_tables(struct cells *cells, size_t port, struct sequence_tables *tables)
{
    struct label *slots = &cells->at[port * PORT_SLOTS];
    vlarb_trim(&tables->arbitration.low);
    vlarb_trim(&tables->arbitration.high);
    slots[TABLE_LOW] = label_printf("%s", vlarb_format(&tables->arbitration.low).text);
    slots[TABLE_HIGH] = label_printf("%s", vlarb_format(&tables->arbitration.high).text);
    slots[TABLE_LIMIT] = label_printf("%u", tables->arbitration.limit);
    for (unsigned input = 0; input < ports[port].inputs; input++)
        slots[TABLE_SL2VL + input] = label_printf("%s", sl2vl_format(&tables->rows[input]).text);
}

static void read_live(struct world *world, struct cells *live)
{
    for (size_t i = 0; i < SEQUENCE_PORTS; i++) {
        struct sequence_tables tables = {0};
        world->read_port(world, &ports[i], &tables);
        put_tables(live, i, &tables);
    }
    for (unsigned cell = PORT_CELLS; cell < CELLS; cell++) {
        uint64_t prefix = htobe64(0xfe80000000000000);
        uint64_t head[] = {htobe64(cell_service_id(cell)), prefix, htobe64(0xc00031), prefix,
                           htobe64(0xc00011)};
        uint8_t record[SEQUENCE_PATH_BYTES] = {[49] = 0x81, 0xff, 0xff};
        memcpy(record, head, sizeof head);
        live->at[cell] = label_printf("%d", world->ask_sl(world, record));
    }
}

/* Enough of the fabric to apply the files to. `models` gets each port's. */
static struct fabric *model_fabric(struct port *models[SEQUENCE_PORTS])
{
    struct fabric *fabric = fabric_new();
    struct node *node = NULL;
    for (size_t i = 0; i < SEQUENCE_PORTS; i++) {
        bool is_switch = ports[i].inputs > 1;
        if (!node || ports[i].number == 1)
            node = fabric_add_node(fabric, ports[i].node_guid, is_switch ? NODE_SWITCH : NODE_CA,
                                   is_switch ? SEQUENCE_INPUTS - 1 : 1, ports[i].node);
        struct port *port = models[i] = &node->ports[ports[i].number];
        port->guid = port_agent(port)->guid = node->guid + !is_switch;
        port->known = true;
        port->state = LINK_ACTIVE;
        port->capabilities = CAP_SL_MAPPING;
        port->vls = port->vl_cap = port->low_cap = port->high_cap = 8;
    }
    static const int cables[][2] = {{0, 6}, {1, 7}, {2, 5}, {3, 8}, {4, 9}};
    for (size_t i = 0; i < COUNT_OF(cables); i++)
        fabric_cable(models[cables[i][0]], models[cables[i][1]]);
    fabric->local = port_agent(models[0]);
    fabric_index(fabric);
    return fabric;
}

static void read_filed_tables(const struct world *world, struct cells *filed)
{
    struct error error;
    struct label paths[CONFIG_FILES];
    struct config_source source = {.no_defaults = true};
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        paths[file] = path_of(world, file);
        source.path[file] = paths[file].text;
    }
    struct config *config = config_load(&source, &error);
    require(config, &error);
    struct port *models[SEQUENCE_PORTS];
    struct fabric *fabric = model_fabric(models);
    struct subnet *subnet = subnet_new(config, fabric, NULL);
    for (size_t i = 0; i < SEQUENCE_PORTS; i++) {
        struct file_tables given;
        subnet_port_tables(subnet, models[i], &given);
        struct sequence_tables tables = {given.arbitration};
        for (unsigned input = 0; input < ports[i].inputs; input++)
            tables.rows[input] = subnet_port_row(subnet, models[i], input);
        put_tables(filed, i, &tables);
    }
    subnet_free(subnet);
    fabric_free(fabric);
    config_free(config);
}

void look_take(struct world *world, struct look *look)
{
    memset(look, 0, sizeof *look);
    read_live(world, &look->live);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct error error;
        size_t length;
        char *text = file_read(path_of(world, file).text, LOOK_TEXT_BYTES - 1, &length, &error);
        require(text, &error);
        memcpy(look->text[file], text, length);
        free(text);
    }
    read_filed_tables(world, &look->filed);
    for (unsigned cell = PORT_CELLS; cell < CELLS; cell++) {
        struct label start = label_printf("service-id %#x : ", cell_service_id(cell));
        const char *rule = strstr(look->text[CONFIG_POLICY], start.text);
        look->filed.at[cell] = label_printf("%c", rule ? rule[strlen(start.text)] : '0');
    }
}

void look_write_file(const struct world *world, enum config_file file, const char *text)
{
    struct error error;
    require(file_replace(path_of(world, file).text, text, strlen(text), 0644, &error), &error);
}

bool look_same_files(const struct look *a, const struct look *b)
{
    return !memcmp(a->text, b->text, sizeof a->text);
}

static uint64_t sum_lines(const char *text)
{
    uint64_t sum = 0;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        sum += hash_bytes(text, length);
    }
    return sum;
}

bool look_same_lines(const struct look *a, const struct look *b)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (sum_lines(a->text[file]) != sum_lines(b->text[file]))
            return false;
    return true;
}
