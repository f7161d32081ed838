/* Reads an ibnetdiscover dump or an ibsim net file into a simulated fabric. */
#include "topology.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_PORTS = 500000
};

static const struct link_rate default_rate = {4, SPEED_EDR};

struct named_node {
    const char *id;
    struct sim_node *node;
    unsigned line;
    struct named_node *next; /* with the same hash */
};

char *sim_next_line(char **cursor)
{
    char *line = *cursor;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *cursor = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    *end = '\0';
    line += text_bom_length(line);
    return line + strspn(line, BLANKS);
}

bool topology_take(char **at, const char *word)
{
    *at += strspn(*at, BLANKS);
    if (strncasecmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

bool topology_take_number(char **at, int base, uint64_t *value)
{
    *at += strspn(*at, BLANKS);
    if (!(base == 16 ? isxdigit((unsigned char)**at) : isdigit((unsigned char)**at)))
        return false;
    *value = strtoull(*at, at, base);
    return true;
}

/* The text between the quotes, ended in place; NULL if there is none. */
static char *take_quoted(char **at)
{
    char *end = topology_take(at, "\"") ? strchr(*at, '"') : NULL;
    if (!end)
        return NULL;
    char *text = *at;
    *end = '\0';
    *at = end + 1;
    return text;
}

/* "[3]", then perhaps a chassis's own number for it, "[ext 6]", and its GUID, "(2c9030001)". */
static bool take_port(char **at, uint64_t *number, uint64_t *guid)
{
    uint64_t unused;
    if (!topology_take(at, "[") || !topology_take_number(at, 10, number) || !topology_take(at, "]"))
        return false;
    if (topology_take(at, "[ext") &&
        !(topology_take_number(at, 10, &unused) && topology_take(at, "]")))
        return false;
    return !topology_take(at, "(") ||
           (topology_take_number(at, 16, guid) && topology_take(at, ")"));
}

static struct named_node *find_id(const struct reader *reader, const char *id)
{
    struct named_node *named = map_get(&reader->ids, hash_bytes(id, strlen(id)));
    while (named && strcmp(named->id, id) != 0)
        named = named->next;
    return named;
}

static void add_id(struct reader *reader, const char *id)
{
    uint64_t hash = hash_bytes(id, strlen(id));
    struct named_node *named = xcalloc(1, sizeof *named);
    *named = (struct named_node){id, reader->node, reader->line, map_get(&reader->ids, hash)};
    map_put(&reader->ids, hash, named);
}

static void free_ids(void *first)
{
    for (struct named_node *named = first, *next; named; named = next) {
        next = named->next;
        free(named);
    }
}

/* The comment has the description in quotes, which may hold quotes, and then port 0's kind. */
static void describe(struct sim_node *node, const char *comment)
{
    const char *open = strchr(comment, '"'), *close = strrchr(comment, '"');
    if (open != close)
        snprintf(node->description, sizeof node->description, "%.*s", (int)(close - open - 1),
                 open + 1);
    node->device.enhanced_port0 =
        node->type == NODE_SWITCH && strstr(close ? close : comment, "enhanced port 0");
}

static bool check_room(struct reader *reader, uint64_t ports)
{
    if (!ports || ports > FABRIC_MAX_PORTS)
        return fail(reader->error, "a node has 1 to %d ports, not %" PRIu64, FABRIC_MAX_PORTS,
                    ports);
    if (reader->sim->nodes.count == FABRIC_MAX_LID)
        return fail(reader->error, "one node too many: a subnet has 49,151 LIDs");
    reader->port_total += ports;
    if (reader->port_total > MOST_PORTS)
        return fail(reader->error, "too many ports: the most that can be simulated is 500,000");
    return true;
}

struct sim_node *topology_add_node(struct reader *reader, const char *id, enum node_type type,
                                   uint64_t guid, uint64_t ports)
{
    if (!check_room(reader, ports))
        return NULL;
    if (!guid || map_get(&reader->sim->nodes_by_guid, guid)) {
        error_set(reader->error, "\"%s\" needs a GUID of its own, not 0x%016" PRIx64, id, guid);
        return NULL;
    }
    struct sim_node *node = sim_add_node(reader->sim, guid, type, ports);
    snprintf(node->description, sizeof node->description, "%s", id);
    return node;
}

static bool read_node(struct reader *reader, enum node_type type, char *at)
{
    uint64_t ports, guid = reader->next_guid[type];
    const char *id = topology_take_number(&at, 10, &ports) ? take_quoted(&at) : NULL;
    if (!id)
        return fail(reader->error,
                    "a node needs its ports and its name, as in Switch 36 \"leaf1\"");
    const struct named_node *twin = find_id(reader, id);
    if (twin)
        return fail(reader->error, "\"%s\" is declared already, on line %u", id, twin->line);
    struct sim_node *node = reader->node = topology_add_node(reader, id, type, guid, ports);
    if (!node)
        return false;
    add_id(reader, id);
    describe(node, at);
    node->vendor_id = reader->vendor_id & 0xffffff;
    node->device_id = reader->device_id & 0xffff;
    if (reader->system_guid)
        node->system_guid = reader->system_guid;
    if (type == NODE_SWITCH && reader->port0_guid)
        node->ports->guid = reader->port0_guid;
    reader->next_guid[type] += type == NODE_SWITCH ? 1 : ports + 1;
    reader->system_guid = reader->port0_guid = 0;
    return true;
}

/* A word such as "4xQDR", or one of ibsim's options: "w=2", "s=4", "e=1", PortInfo's codes. */
static void read_rate_word(struct link_rate *rate, char *word)
{
    uint64_t number;
    if (topology_take_number(&word, 10, &number)) {
        if (number > UINT8_MAX || !topology_take(&word, "x") || !link_lanes_to_code(number))
            return;
        rate->lanes = number;
        rate->speed = link_speed_parse(word);
    } else if (topology_take(&word, "w=") && topology_take_number(&word, 10, &number) &&
               !rate->lanes) {
        rate->lanes = link_lanes_from_code(number);
    } else if (topology_take(&word, "s=") && topology_take_number(&word, 10, &number) &&
               !rate->speed) {
        rate->speed = link_speed_from_codes(number, 0, false);
    } else if (topology_take(&word, "e=") && topology_take_number(&word, 10, &number) && number) {
        rate->speed = link_speed_from_codes(0, number, false);
    }
}

/* What stands in quotes is the peer's description, which may say anything. */
struct link_rate topology_read_rate(char *rest)
{
    struct link_rate rate = {0};
    char *open = strchr(rest, '"'), *close = strrchr(rest, '"');
    if (open)
        memset(open, ' ', close - open + 1);
    for (char *word; (word = strsep(&rest, BLANKS "#"));)
        read_rate_word(&rate, word);
    return rate;
}

static bool has_port(struct reader *reader, const struct sim_node *node, uint64_t number)
{
    if (number && number <= node->port_count)
        return true;
    return fail(reader->error, "\"%s\" has ports 1 to %u, and no port %" PRIu64, node->description,
                node->port_count, number);
}

static void set_port_guid(struct sim_port *port, uint64_t guid)
{
    if (guid && port->node->type != NODE_SWITCH)
        port->guid = guid;
}

static bool read_port(struct reader *reader, char *at)
{
    struct cable_end end = {.line = reader->line};
    uint64_t number, guid = 0;
    if (!reader->node)
        return fail(reader->error, "a port comes before any Switch or Ca line");
    end.peer_id = take_port(&at, &number, &guid) ? take_quoted(&at) : NULL;
    if (!end.peer_id || !take_port(&at, &end.peer_number, &end.peer_guid))
        return fail(reader->error, "a cable needs both its ends, as in [1] \"leaf1\"[3]");
    if (!has_port(reader, reader->node, number))
        return false;
    end.port = &reader->node->ports[number];
    end.rate = topology_read_rate(at);
    set_port_guid(end.port, guid);
    *vec_add(&reader->ends) = end;
    return true;
}

static uint64_t *setting_named(struct reader *reader, char **at)
{
    const struct {
        const char *key;
        uint64_t *value;
    } settings[] = {
        {"vendid", &reader->vendor_id},
        {"devid", &reader->device_id},
        {"sysimgguid", &reader->system_guid},
        {"switchguid", &reader->next_guid[NODE_SWITCH]},
        {"caguid", &reader->next_guid[NODE_CA]},
        {"hcaguid", &reader->next_guid[NODE_CA]},
        {"rtguid", &reader->next_guid[NODE_ROUTER]},
        {"routerguid", &reader->next_guid[NODE_ROUTER]},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (topology_take(at, settings[i].key))
            return settings[i].value;
    return NULL;
}

static bool read_setting(struct reader *reader, uint64_t *value, char *at)
{
    if (!topology_take(&at, "=") || !topology_take_number(&at, 0, value))
        return fail(reader->error, "a number is missing, as in caguid=0x2c90300001234");
    if (topology_take(&at, "("))
        topology_take_number(&at, 16, &reader->port0_guid);
    return true;
}

static void read_comment(struct reader *reader, char *at)
{
    if (topology_take(&at, "Initiated from node") &&
        topology_take_number(&at, 16, &reader->local_node) && topology_take(&at, "port"))
        topology_take_number(&at, 16, &reader->local_port);
}

/* Headings of --grouping, progress and warnings caught in the dump, and ibsim's console commands.
 */
static bool is_aside(char *line)
{
    static const char *const openings[] = {"Chassis", "Non-Chassis", "Hostname:", "DR path",
                                           "ibwarn:", "do ",         "do\t"};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (topology_take(&line, openings[i]))
            return true;
    return !*line || strstr(line, "query_smp.c:");
}

/* The kind of node that the line declares, or 0. A switch's prompt may begin with "switch" too. */
static enum node_type take_kind(char **line)
{
    static const struct {
        const char *word;
        enum node_type type;
    } kinds[] = {{"Switch", NODE_SWITCH},
                 {"Hca", NODE_CA},
                 {"Ca", NODE_CA},
                 {"Router", NODE_ROUTER},
                 {"Rt", NODE_ROUTER}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *at = *line;
        if (topology_take(&at, kinds[i].word) && strchr("\"0123456789", at[strspn(at, BLANKS)])) {
            *line = at;
            return kinds[i].type;
        }
    }
    return 0;
}

/* "[3]", and not a shell's "[root@host ~]#" or a log's "[12:00:01]". */
static bool opens_with_port(char *at)
{
    uint64_t number;
    return topology_take(&at, "[") && topology_take_number(&at, 10, &number) &&
           (!*at || topology_take(&at, "]"));
}

static bool pass_over(struct reader *reader, const char *line)
{
    struct strays *strays = reader->begun ? &reader->after : &reader->before;
    if (!strays->text)
        *strays = (struct strays){.text = line, .first = reader->line};
    strays->last = reader->line;
    return true;
}

static bool refuse_stray(struct reader *reader, const struct strays *strays)
{
    reader->line = strays->first;
    return fail(reader->error, "\"%.40s\" is no line of an ibnetdiscover dump or an ibsim net file",
                strays->text);
}

/* What is passed over must be outside the dump: inside, it may be a line that was damaged. */
static bool enter_dump(struct reader *reader)
{
    reader->begun = true;
    return !reader->after.text || refuse_stray(reader, &reader->after);
}

static bool read_line(struct reader *reader, char *line)
{
    if (opens_with_port(line))
        return enter_dump(reader) && read_port(reader, line);
    if (topology_is_row(line))
        return enter_dump(reader) && topology_read_row(reader, line);
    if (*line == '#') {
        read_comment(reader, line + 1);
        return true;
    }
    uint64_t *setting = setting_named(reader, &line);
    if (setting)
        return enter_dump(reader) && read_setting(reader, setting, line);
    enum node_type type = take_kind(&line);
    if (type)
        return enter_dump(reader) && read_node(reader, type, line);
    if (topology_take(&line, "include") || *line == '@')
        return fail(reader->error, "ibsim's include and aliases are not read: simulate what "
                                   "ibnetdiscover prints under ibsim instead");
    return is_aside(line) || pass_over(reader, line);
}

static bool is_free_for(struct reader *reader, const struct sim_port *port,
                        const struct sim_port *peer)
{
    if (!port->peer || port->peer == peer)
        return true;
    return fail(reader->error, "%s is cabled to %s already", sim_port_name(port).text,
                sim_port_name(port->peer).text);
}

/* Either end's line may give the rate. */
bool topology_connect(struct reader *reader, struct sim_port *port, struct sim_port *peer,
                      struct link_rate rate)
{
    if (port == peer)
        return fail(reader->error, "%s is cabled to itself", sim_port_name(port).text);
    if (!is_free_for(reader, port, peer) || !is_free_for(reader, peer, port))
        return false;
    port->peer = peer;
    peer->peer = port;
    if (rate.lanes)
        port->rate.lanes = peer->rate.lanes = rate.lanes;
    if (rate.speed)
        port->rate.speed = peer->rate.speed = rate.speed;
    return true;
}

static bool connect_end(struct reader *reader, const struct cable_end *end)
{
    reader->line = end->line;
    const struct named_node *named = find_id(reader, end->peer_id);
    if (!named)
        return fail(reader->error, "no node is called \"%s\"; is the file cut short?",
                    end->peer_id);
    if (!has_port(reader, named->node, end->peer_number))
        return false;
    struct sim_port *peer = &named->node->ports[end->peer_number];
    set_port_guid(peer, end->peer_guid);
    return topology_connect(reader, end->port, peer, end->rate);
}

/* Ports without a cable, and port 0, are as fast as the node's fastest link. */
static void give_rates(struct sim_node *node)
{
    struct link_rate best = {default_rate.lanes, SPEED_UNKNOWN};
    sim_each_port (port, node) {
        if (!port->peer)
            continue;
        struct link_rate rate = {port->rate.lanes ? port->rate.lanes : default_rate.lanes,
                                 port->rate.speed ? port->rate.speed : default_rate.speed};
        sim_support_rate(port, rate);
        port->state = LINK_INIT;
        best.speed = rate.speed > best.speed ? rate.speed : best.speed;
    }
    sim_each_port (port, node)
        if (!port->peer)
            sim_support_rate(port, best.speed ? best : default_rate);
}

static bool read_lines(struct reader *reader, char *text)
{
    for (char *line; (line = sim_next_line(&text));) {
        reader->line++;
        if (!read_line(reader, line))
            return false;
    }
    if (!reader->begun && reader->before.text)
        return refuse_stray(reader, &reader->before);
    vec_each (end, &reader->ends)
        if (!connect_end(reader, end))
            return false;
    return topology_build_rows(reader);
}

static void warn_of_strays(struct sim *sim, const char *name, const struct strays *strays)
{
    if (!strays->text)
        return;
    struct label more = label_printf(" and the lines up to %u", strays->last);
    *vec_add(&sim->warnings) =
        xasprintf("%s:%u: passed over \"%.40s\"%s, as no part of the dump", name, strays->first,
                  text_sanitized(strays->text).text, strays->last > strays->first ? more.text : "");
}

/* Where the dump was made; otherwise the first node, as in ibsim. */
static struct sim_port *choose_local(const struct reader *reader)
{
    const struct sim_node *node = map_get(&reader->sim->nodes_by_guid, reader->local_node);
    if (!node)
        return sim_first_port(reader->sim->nodes.at[0]);
    sim_each_port (port, node)
        if (port->guid == reader->local_port)
            return sim_agent(port);
    return sim_first_port(node);
}

static bool add_address(struct map *agents, struct sim_port *port, struct error *error)
{
    const struct sim_port *twin = map_get(agents, port->guid);
    if (twin)
        return fail(error, "%s and %s have the same port GUID, 0x%016" PRIx64,
                    sim_port_name(twin).text, sim_port_name(port).text, port->guid);
    map_put(agents, port->guid, port);
    if (agents->count > FABRIC_MAX_LID)
        return fail(error, "too many switches and cabled adapter ports: a subnet has 49,151 LIDs");
    return true;
}

static bool check_addresses(const struct sim *sim, struct error *error)
{
    struct map agents = {0};
    bool good = true;
    vec_each (node, &sim->nodes)
        sim_each_port (port, *node)
            if (port == sim_agent(port) && (port->peer || !port->number))
                good = good && add_address(&agents, port, error);
    map_clear(&agents, NULL);
    return good;
}

static bool finish(struct reader *reader)
{
    struct sim *sim = reader->sim;
    if (!sim->nodes.count)
        return fail(reader->error, "it has no nodes; make a topology file with ibnetdiscover");
    vec_each (node, &sim->nodes) {
        give_rates(*node);
        sim_power_on(*node);
    }
    sim->local = choose_local(reader);
    unsigned depth = sim_depth(sim);
    if (depth > FABRIC_MAX_HOPS)
        return fail(reader->error, "a node is %u hops from %s, but a directed route has at most %d",
                    depth, sim_port_name(sim->local).text, FABRIC_MAX_HOPS);
    return check_addresses(sim, reader->error);
}

bool sim_read_topology(struct sim *sim, const char *text, const char *name, struct error *error)
{
    struct reader reader = {
        .sim = sim,
        .error = error,
        .next_guid = {[NODE_CA] = 0x100000, [NODE_SWITCH] = 0x200000, [NODE_ROUTER] = 0x300000}};
    char *copy = xstrdup(text);
    bool parsed = read_lines(&reader, copy), good = parsed && finish(&reader);
    if (!parsed)
        error_set(error, "%s:%u: %s", name, reader.line, error->text);
    else if (!good)
        error_set(error, "%s: %s", name, error->text);
    warn_of_strays(sim, name, &reader.before);
    warn_of_strays(sim, name, &reader.after);
    map_clear(&reader.ids, free_ids);
    vec_free(&reader.rows);
    vec_free(&reader.ends);
    free(copy);
    return good;
}
