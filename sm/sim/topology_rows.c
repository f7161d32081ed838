/* Reads `ibnetdiscover -p`, which has a line for each port and none for a node:
 *   SW  1  3 0x0000000000aa0000 4x HDR - CA  2  1 0x0000000000aa0100 ( 'sw1' - 'n1' ) */
#include "topology.h"

#include <assert.h>
#include <inttypes.h>

struct listed_node {
    uint64_t ports;
    struct sim_node *node;
};

static bool take_type(char **at, enum node_type *type)
{
    static const char *const words[] = {
        [NODE_CA] = "CA", [NODE_SWITCH] = "SW", [NODE_ROUTER] = "RT"};
    for (*type = NODE_CA; *type <= NODE_ROUTER; ++*type)
        if (topology_take(at, words[*type]))
            return true;
    return false;
}

static bool take_numbers(char **at, struct row_end *end)
{
    uint64_t lid;
    return take_type(at, &end->type) && topology_take_number(at, 10, &lid) &&
           topology_take_number(at, 10, &end->number);
}

static bool take_end(char **at, struct row_end *end)
{
    return take_numbers(at, end) && topology_take(at, "0x") &&
           topology_take_number(at, 16, &end->guid);
}

bool topology_is_row(char *line)
{
    struct row_end end;
    return take_numbers(&line, &end);
}

/* Names may hold quotes, so they end at the last one. Leaves `line` ending before them. */
static bool cut_names(char *line, struct port_row *row)
{
    char *open = strchr(line, '\''), *close = strrchr(line, '\'');
    if (open == close)
        return false;
    *open = *close = '\0';
    row->ends[0].name = open + 1;
    char *between = strchr(line, '(') ? strstr(open + 1, "' - '") : NULL;
    if (between) {
        *between = '\0';
        row->ends[1].name = between + strlen("' - '");
    }
    return true;
}

static bool take_rate(char **at, struct link_rate *rate)
{
    uint64_t lanes;
    if (!topology_take_number(at, 10, &lanes) || !topology_take(at, "x"))
        return false;
    *at += strspn(*at, BLANKS);
    int length = (int)strcspn(*at, BLANKS);
    struct label word = label_printf("%" PRIu64 "x%.*s", lanes, length, *at);
    *rate = topology_read_rate(word.text);
    return true;
}

static bool parse_row(char *at, struct port_row *row)
{
    if (!cut_names(at, row) || !take_end(&at, &row->ends[0]))
        return false;
    take_rate(&at, &row->rate); /* an unknown one is "??" */
    at += strcspn(at, "-");
    if (!topology_take(&at, "-"))
        return !row->ends[1].name;
    return row->ends[1].name && take_end(&at, &row->ends[1]);
}

bool topology_read_row(struct reader *reader, char *line)
{
    struct port_row row = {.line = reader->line};
    if (!parse_row(line, &row))
        return fail(reader->error, "this line of `ibnetdiscover -p` lacks a GUID or a name; is it "
                                   "cut short or wrapped?");
    for (const struct row_end *end = row.ends; end < row.ends + 2 && end->name; end++)
        if (!end->number || end->number > FABRIC_MAX_PORTS)
            return fail(reader->error, "a port's number is 1 to %d, not %" PRIu64, FABRIC_MAX_PORTS,
                        end->number);
    *vec_add(&reader->rows) = row;
    return true;
}

/* The GUIDs are the ports'. Those of one adapter count up with the port's number. */
static struct listed_node *node_of(struct map *nodes, const struct row_end *end)
{
    assert(end->name);
    uint64_t key = end->guid;
    if (end->type != NODE_SWITCH)
        key = (key - end->number) ^ hash_bytes(end->name, strlen(end->name));
    if (!map_get(nodes, key))
        map_put(nodes, key, xcalloc(1, sizeof(struct listed_node)));
    return map_get(nodes, key);
}

static struct sim_port *port_of(struct reader *reader, struct map *nodes, const struct row_end *end)
{
    struct listed_node *listed = node_of(nodes, end);
    if (!listed->node)
        listed->node = topology_add_node(reader, end->name, end->type, end->guid, listed->ports);
    if (!listed->node)
        return NULL;
    struct sim_port *port = &listed->node->ports[end->number];
    if (listed->node->type != NODE_SWITCH)
        port->guid = end->guid;
    return port;
}

static bool build_row(struct reader *reader, struct map *nodes, const struct port_row *row)
{
    reader->line = row->line;
    struct sim_port *port = port_of(reader, nodes, &row->ends[0]);
    if (!port || !row->ends[1].name)
        return port;
    struct sim_port *peer = port_of(reader, nodes, &row->ends[1]);
    return peer && topology_connect(reader, port, peer, row->rate);
}

bool topology_build_rows(struct reader *reader)
{
    struct map nodes = {0};
    bool good = true;
    vec_each (row, &reader->rows) {
        for (const struct row_end *end = row->ends; end < row->ends + 2 && end->name; end++) {
            struct listed_node *listed = node_of(&nodes, end);
            listed->ports = end->number > listed->ports ? end->number : listed->ports;
        }
    }
    vec_each (row, &reader->rows)
        good = good && build_row(reader, &nodes, row);
    map_clear(&nodes, free);
    return good;
}
