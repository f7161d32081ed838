/* The lines that give a topology its devices and its traffic; docs/simulator.md lists them. */
#include "model.h"
#include "sm/session.h"

#include <fnmatch.h>
#include <stdio.h>

enum {
    MOST_WORDS = 16,
    MOST_FLOWS = 1000,
    LARGEST_PAYLOAD = 4096,
    DAY_SECONDS = 86400,
};

#define MOST_GBPS 10000.0
#define LEAST_DRAIN_GBPS 0.001

struct statement {
    struct sim *sim;
    struct error *error;
    char *word[MOST_WORDS];
    size_t count;
};

/* What follows "key=", or NULL if the text sets something else. */
static const char *value_of(const char *text, const char *key)
{
    size_t length = strlen(key);
    return !strncmp(text, key, length) && text[length] == '=' ? text + length + 1 : NULL;
}

static bool set_flow_number(struct sim_flow *flow, const char *text, struct error *error)
{
    enum {
        SL,
        PAYLOAD,
        ON,
        OFF,
        SERVICE_ID,
        PKEY,
        QOS_CLASS,
        KEYS
    };
    static const struct {
        const char *key;
        uint64_t max;
    } keys[KEYS] = {{"sl", SL_COUNT - 1}, {"payload", LARGEST_PAYLOAD}, {"on", DAY_SECONDS},
                    {"off", DAY_SECONDS}, {"service-id", UINT64_MAX},   {"pkey", UINT16_MAX},
                    {"qos-class", 0xfff}};
    uint64_t values[KEYS] = {flow->sl,         flow->payload, flow->on,       flow->off,
                             flow->service_id, flow->pkey,    flow->qos_class};
    size_t i = 0;
    while (i < KEYS && !value_of(text, keys[i].key))
        i++;
    if (i == KEYS)
        return fail(error,
                    "a flow has gbps=, sl=, payload=, on=, off=, service-id=, pkey= and "
                    "qos-class=, not \"%s\"",
                    text);
    if (!text_to_uint(value_of(text, keys[i].key), keys[i].max, keys[i].key, &values[i], error))
        return false;
    flow->sl = (int)values[SL];
    flow->payload = values[PAYLOAD];
    flow->on = values[ON];
    flow->off = values[OFF];
    flow->service_id = values[SERVICE_ID];
    flow->pkey = values[PKEY];
    flow->qos_class = values[QOS_CLASS];
    return true;
}

bool sim_flow_parse_setting(struct sim_flow *flow, const char *text, struct error *error)
{
    if (value_of(text, "gbps"))
        return text_to_double(value_of(text, "gbps"), 0, MOST_GBPS, "gbps", &flow->gbps, error);
    if (strcmp(text, "sl=sa") != 0)
        return set_flow_number(flow, text, error);
    flow->sl = SL_FROM_SA;
    return true;
}

bool sim_parse_drain(const char *text, double *gbps, struct error *error)
{
    *gbps = 0;
    if (!strcmp(text, "full") || text_to_double(text, LEAST_DRAIN_GBPS, MOST_GBPS, "", gbps, error))
        return true;
    return fail(error, "a host drains at %g to %g Gb/s, or \"full\", not \"%s\"", LEAST_DRAIN_GBPS,
                MOST_GBPS, text);
}

/* The first port of each node whose description matches. If none does, the error says so. */
static struct sim_port_list match_nodes(struct statement *statement, const char *glob)
{
    struct sim_port_list ports = {0};
    vec_each (node, &statement->sim->nodes)
        if (!fnmatch(glob, (*node)->description, 0))
            *vec_add(&ports) = sim_first_port(*node);
    if (!ports.count)
        error_set(statement->error, "no node is called \"%s\"", glob);
    return ports;
}

/* Pairs the sources with the destinations in turn, until each has had a flow. */
static bool add_flows(struct statement *statement, struct sim_flow flow,
                      struct sim_port_list sources, struct sim_port_list destinations)
{
    if (!sources.count || !destinations.count)
        return false;
    size_t count = sources.count > destinations.count ? sources.count : destinations.count;
    if (statement->sim->flows.count + count > MOST_FLOWS)
        return fail(statement->error, "too many flows: the most is %d", MOST_FLOWS);
    for (size_t i = 0; i < count; i++) {
        if (count == 1)
            snprintf(flow.name, sizeof flow.name, "%s", statement->word[1]);
        else
            snprintf(flow.name, sizeof flow.name, "%.24s-%zu", statement->word[1], i + 1);
        text_sanitize(flow.name);
        flow.source = sources.at[i % sources.count];
        flow.destination = destinations.at[i % destinations.count];
        sim_put_flow(statement->sim, &flow);
    }
    return true;
}

static bool read_flow(struct statement *statement)
{
    struct sim_flow flow = {.gbps = SIM_DEFAULT_GBPS, .sl = SL_FROM_SA};
    for (size_t i = 4; i < statement->count; i++)
        if (!sim_flow_parse_setting(&flow, statement->word[i], statement->error))
            return false;
    struct sim_port_list sources = match_nodes(statement, statement->word[2]);
    struct sim_port_list destinations = match_nodes(statement, statement->word[3]);
    bool good = add_flows(statement, flow, sources, destinations);
    vec_free(&sources);
    vec_free(&destinations);
    return good;
}

static bool set_counters(struct sim_device *device, const char *value, struct error *error)
{
    static const char *const names[] = {
        [COUNTERS_SL64] = "sl64",   [COUNTERS_SL32] = "sl32", [COUNTERS_TOTALS] = "totals",
        [COUNTERS_BASIC] = "basic", [COUNTERS_ECHO] = "echo", [COUNTERS_MUTE] = "mute"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(value, names[i])) {
            device->counters = i;
            return true;
        }
    return fail(error, "counters is sl64, sl32, totals, basic, echo or mute, not \"%s\"", value);
}

static bool set_tick(struct sim_device *device, const char *value, struct error *error)
{
    if (strcmp(value, "spec") != 0 && strcmp(value, "quantum") != 0)
        return fail(error, "tick is spec or quantum, not \"%s\"", value);
    device->tick = strcmp(value, "spec") ? TICK_QUANTUM : TICK_SPECIFIED;
    return true;
}

static bool set_capacity(struct sim_device *device, const char *text, struct error *error)
{
    uint64_t number;
    const char *value = strchr(text, '=');
    if (!value || !text_to_uint(value + 1, LARGEST_PAYLOAD, text, &number, error))
        number = 0;
    if (value_of(text, "vls") && vls_from_code(vls_to_code(number)) == number && number)
        device->vls = number;
    else if (value_of(text, "mtu") && mtu_from_code(mtu_to_code(number)) == number && number)
        device->mtu = number;
    else if (value_of(text, "entries") && number && number <= VLARB_ENTRIES)
        device->low_cap = device->high_cap = number;
    else
        return fail(error,
                    "a device has vls=1|2|4|8|15, mtu=256..4096, entries=1..64, counters=, "
                    "tick=, drain=, enhanced-port0, optimized-sl2vl, no-sl-mapping, "
                    "no-samples-control, no-all-ports and ignores-limit, not \"%s\"",
                    text);
    return true;
}

static bool set_trait(struct sim_device *device, const char *text, struct error *error)
{
    const struct {
        const char *name;
        bool *flag;
    } traits[] = {{"enhanced-port0", &device->enhanced_port0},
                  {"optimized-sl2vl", &device->optimized_sl2vl},
                  {"no-sl-mapping", &device->no_sl_mapping},
                  {"no-samples-control", &device->no_samples_control},
                  {"no-all-ports", &device->no_all_ports},
                  {"ignores-limit", &device->ignores_limit}};
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (!strcmp(text, traits[i].name)) {
            *traits[i].flag = true;
            return true;
        }
    if (value_of(text, "counters"))
        return set_counters(device, value_of(text, "counters"), error);
    if (value_of(text, "tick"))
        return set_tick(device, value_of(text, "tick"), error);
    return set_capacity(device, text, error);
}

static bool set_drain(struct statement *statement, struct sim_node *node, const char *value)
{
    double gbps;
    if (!sim_parse_drain(value, &gbps, statement->error))
        return false;
    sim_each_port (port, node)
        if (!sim_put_drain(statement->sim, port, gbps))
            return fail(statement->error, "drain= is for hosts, and %s is a switch",
                        node->description);
    return true;
}

static bool equip(struct statement *statement, struct sim_node *node)
{
    struct sim_device device = node->device;
    for (size_t i = 2; i < statement->count; i++) {
        const char *drain = value_of(statement->word[i], "drain");
        if (drain ? !set_drain(statement, node, drain)
                  : !set_trait(&device, statement->word[i], statement->error))
            return false;
    }
    sim_equip(statement->sim, node, &device);
    return true;
}

static bool read_device(struct statement *statement)
{
    struct sim_port_list ports = match_nodes(statement, statement->word[1]);
    bool good = ports.count;
    vec_each (port, &ports)
        good = good && equip(statement, (*port)->node);
    vec_free(&ports);
    return good;
}

static struct sim_port *named_port(struct statement *statement)
{
    struct sim_port *port = sim_port_named(statement->sim, statement->word[1]);
    if (!port)
        error_set(statement->error, "\"%s\" names no port, or several", statement->word[1]);
    return port;
}

static bool read_focus(struct statement *statement)
{
    statement->sim->focus = named_port(statement);
    return statement->sim->focus;
}

static bool read_manager(struct statement *statement)
{
    struct sim_port *port = named_port(statement);
    if (!port)
        return false;
    port = sim_agent(port);
    port->other_sm.present = true;
    port->other_sm.state = MANAGER_MASTER;
    statement->sim->manager = port;
    sim_configure(statement->sim, port);
    return true;
}

static bool read_torus(struct statement *statement)
{
    struct vlarb between, ends;
    if (!statement->sim->manager)
        return fail(statement->error, "a manager line must come first");
    if (!vlarb_parse(statement->word[1], &between, statement->error) ||
        !vlarb_parse(statement->word[2], &ends, statement->error))
        return false;
    return sim_describe_torus(statement->sim, &between, &ends, statement->error);
}

static bool read_wire(struct statement *statement)
{
    const double most_microseconds = 1e6;
    double hop, agent;
    uint64_t queue;
    struct error *error = statement->error;
    if (!text_to_double(statement->word[1], 0, most_microseconds, "HOP_US", &hop, error) ||
        !text_to_double(statement->word[2], 0, most_microseconds, "AGENT_US", &agent, error) ||
        !text_to_uint(statement->word[3], UINT16_MAX, "QUEUE", &queue, error))
        return false;
    statement->sim->wire = (struct sim_wire){hop / 1e6, agent / 1e6, queue};
    return true;
}

static const struct keyword {
    const char *name, *usage;
    size_t least_words;
    bool (*read)(struct statement *statement); /* NULL: the list of demos reads it */
} keywords[] = {
    {"flow", "NAME FROM TO SETTING...", 4, read_flow},
    {"device", "NODES SETTING...", 3, read_device},
    {"focus", "PORT", 2, read_focus},
    {"manager", "HOST", 2, read_manager},
    {"torus", "RING_WEIGHTS END_WEIGHTS", 3, read_torus},
    {"wire", "HOP_US AGENT_US QUEUE", 4, read_wire},
    {"summary"},
    {"like"},
};

static bool read_statement(struct sim *sim, char *line, struct error *error)
{
    struct statement statement = {.sim = sim, .error = error};
    for (char *word; (word = strsep(&line, " \t")) && *word != '#';)
        if (*word && statement.count < MOST_WORDS)
            statement.word[statement.count++] = word;
    if (!statement.count)
        return true;
    for (const struct keyword *it = keywords; it < keywords + COUNT_OF(keywords); it++) {
        if (strcmp(statement.word[0], it->name) != 0)
            continue;
        if (it->read && (statement.count < it->least_words || statement.count == MOST_WORDS))
            return fail(error, "write it as: %s %s", it->name, it->usage);
        return !it->read || it->read(&statement);
    }
    return fail(error, "\"%s\" is not flow, device, focus, manager, wire or torus",
                statement.word[0]);
}

bool sim_read_scenario(struct sim *sim, const char *text, const char *prefix, const char *name,
                       struct error *error)
{
    char *copy = xstrdup(text), *cursor = copy;
    size_t length = strlen(prefix);
    unsigned number = 0;
    bool good = true;
    for (char *line; good && (line = sim_next_line(&cursor)); number++)
        if (!strncmp(line, prefix, length) &&
            (!length || line[length] == ' ' || line[length] == '\t'))
            good = read_statement(sim, line + length, error);
    if (!good)
        error_set(error, "%s:%u: %s", name, number, error->text);
    free(copy);
    return good;
}
