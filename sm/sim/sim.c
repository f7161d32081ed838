/* Opening a simulated fabric, its clock, and finding its ports. */
#include "meter.h"
#include "qos/base/assets.h"
#include "qos/base/file.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define TOPOLOGY_SIZE_LIMIT ((size_t)64 << 20)
#define STOPPED_CLOCK_START 1767225600.0 /* 1 January 2026 */
#define DEMOS "sm/sim/demos/"
#define DEFAULT_DEMO "default"

static struct sim *sim_new(const char *name)
{
    struct sim *sim = xcalloc(1, sizeof *sim);
    lock_init(&sim->lock);
    lock_init_condition(&sim->answered);
    snprintf(sim->name, sizeof sim->name, "%s", name);
    text_sanitize(sim->name);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    sim->started = (double)now.tv_sec;
    sim->clock = sim->started + (double)now.tv_nsec / 1e9 - monotonic_seconds();
    sim->next_burst = INFINITY;
    return sim;
}

void sim_close(struct sim *sim)
{
    if (!sim)
        return;
    vec_each (flow, &sim->flows)
        vec_free(&flow->hops);
    vec_each (node, &sim->nodes)
        sim_free_node(*node);
    vec_each (warning, &sim->warnings)
        free(*warning);
    vec_free(&sim->warnings);
    free(sim->torus.settings);
    free(sim->torus.torus);
    vec_free(&sim->flows);
    vec_free(&sim->nodes);
    vec_free(&sim->loaded);
    vec_free(&sim->reports);
    map_clear(&sim->nodes_by_guid, NULL);
    pthread_cond_destroy(&sim->answered);
    lock_destroy(&sim->lock);
    free(sim);
}

static struct sim *give_up(struct sim *sim, struct error *error)
{
    text_sanitize(error->text);
    sim_close(sim);
    return NULL;
}

struct sim *sim_from_text(const char *topology, const char *name, struct error *error)
{
    const char *slash = strrchr(name, '/');
    struct sim *sim = sim_new(slash ? slash + 1 : name);
    if (!sim_read_topology(sim, topology, name, error) ||
        !sim_read_scenario(sim, topology, "#sim", name, error))
        return give_up(sim, error);
    return sim;
}

struct sim *sim_open_topology(const char *path, struct error *error)
{
    size_t length;
    char *text = file_read(path, TOPOLOGY_SIZE_LIMIT, &length, error);
    if (!text)
        return NULL;
    struct sim *sim = NULL;
    if (strlen(text) == length)
        sim = sim_from_text(text, path, error);
    else
        error_set(error, "%s has NUL bytes, as UTF-16 or a binary file does; save it as UTF-8",
                  path);
    if (sim && !sim->flows.count)
        sim_invent_flows(sim);
    free(text);
    return sim;
}

/* The rest of a scenario's line that begins with `keyword`; empty if there is none. */
static struct label scenario_says(const char *scenario, const char *keyword)
{
    const char *line = strstr(scenario, label_printf("%s ", keyword).text);
    if (!line || (line != scenario && line[-1] != '\n'))
        return (struct label){0};
    line += strlen(keyword) + 1;
    return label_printf("%.*s", (int)strcspn(line, "\n"), line);
}

bool sim_demo_at(size_t index, struct sim_demo *demo)
{
    const char *name = DEFAULT_DEMO "/";
    for (const struct asset *asset = NULL; index;) {
        asset = asset_next(asset, DEMOS "*/scenario");
        if (!asset)
            return false;
        name = asset->path + strlen(DEMOS);
        index -= strcmp(name, DEFAULT_DEMO "/scenario") != 0;
    }
    demo->name = label_printf("%.*s", (int)strcspn(name, "/"), name);
    demo->summary = scenario_says(asset_text(DEMOS "%s/scenario", demo->name.text), "summary");
    return true;
}

/* A demo takes the files that it lacks from the one that it is "like". */
const char *sim_demo_file(const char *demo, const char *file)
{
    const char *text = asset_text(DEMOS "%s/%s", demo, file);
    struct label like = scenario_says(asset_text(DEMOS "%s/scenario", demo), "like");
    return text ? text : asset_text(DEMOS "%s/%s", like.text, file);
}

static void refuse_demo(const char *name, struct error *error)
{
    struct sim_demo demo;
    error_set(error, "there is no demo called \"%.60s\"; there are", name);
    for (size_t i = 0; sim_demo_at(i, &demo); i++)
        error_set(error, "%s%s %s", error->text, i ? "," : "", demo.name.text);
}

struct sim *sim_open_demo(const char *name, struct error *error)
{
    static const char *const file_names[CONFIG_FILES] = {"opensm.conf", "qos-policy.conf",
                                                         "partitions.conf"};
    const char *scenario = asset_text(DEMOS "%s/scenario", name);
    if (!scenario) {
        refuse_demo(name, error);
        return give_up(NULL, error);
    }
    struct sim *sim =
        sim_new(strcmp(name, DEFAULT_DEMO) ? label_printf("demo %s", name).text : "demo");
    if (!sim_read_topology(sim, sim_demo_file(name, "fabric.net"), name, error) ||
        !sim_read_scenario(sim, scenario, "", name, error))
        return give_up(sim, error);
    for (unsigned file = 0; file < CONFIG_FILES; file++)
        sim->config_texts[file] = sim_demo_file(name, file_names[file]);
    return sim;
}

const char *sim_config_text(const struct sim *sim, enum config_file file)
{
    return sim->config_texts[file];
}

const char *sim_warning(const struct sim *sim, size_t index)
{
    return index < sim->warnings.count ? sim->warnings.at[index] : NULL;
}

bool sim_needs_master(struct sim *sim)
{
    lock_take(&sim->lock);
    bool needs = !sim->local->lid;
    lock_release(&sim->lock);
    return needs;
}

struct port *sim_port_in(const struct fabric *fabric, const struct sim_port *port)
{
    struct node *node = port ? fabric_node_by_guid(fabric, port->node->guid) : NULL;
    return node ? &node->ports[port->number] : NULL;
}

struct port *sim_focus(const struct sim *sim, const struct fabric *fabric)
{
    return sim_port_in(fabric, sim->focus);
}

/* It takes no lock, so that a screen never waits behind a discovery. */
double sim_now(struct sim *sim)
{
    return sim->stopped ? sim->clock : sim->clock + monotonic_seconds();
}

void sim_stop_clock(struct sim *sim)
{
    lock_take(&sim->lock);
    if (!sim->stopped) {
        meter_stop_all(sim, sim_settle(sim));
        vec_each (node, &sim->nodes)
            sim_each_port (port, *node)
                if (port->meter)
                    port->meter->since = STOPPED_CLOCK_START;
        sim->clock = sim->started = sim->changed_at = STOPPED_CLOCK_START;
        sim->stopped = sim->changed = true;
    }
    lock_release(&sim->lock);
}

void sim_advance(struct sim *sim, double seconds)
{
    lock_take(&sim->lock);
    sim->clock = sim->clock + seconds;
    lock_release(&sim->lock);
}

static struct sim_port *port_numbered(const struct sim_node *node, uint64_t number)
{
    bool exists = node && number <= node->port_count && (number || node->type == NODE_SWITCH);
    return exists ? &node->ports[number] : NULL;
}

static struct sim_port *port_named(const struct sim_node *node, const char *name)
{
    size_t length = strlen(node->description);
    uint64_t number;
    if (strncmp(name, node->description, length) != 0)
        return NULL;
    if (!name[length])
        return sim_first_port(node);
    if (strncmp(name + length, "/P", 2) != 0 ||
        !text_to_uint(name + length + 2, FABRIC_MAX_PORTS, "port", &number, &(struct error){0}))
        return NULL;
    return port_numbered(node, number);
}

struct sim_port *sim_port_named(struct sim *sim, const char *name)
{
    struct sim_port *found = NULL;
    vec_each (node, &sim->nodes) {
        struct sim_port *port = port_named(*node, name);
        if (port && found)
            return NULL;
        found = port ? port : found;
    }
    return found;
}

struct sim_port *sim_port_of(struct sim *sim, const struct port *port)
{
    return port_numbered(map_get(&sim->nodes_by_guid, port->node->guid), port->number);
}

struct label sim_port_name(const struct sim_port *port)
{
    struct label name = label_printf("%s/P%u", port->node->description, port->number);
    text_sanitize(name.text);
    return name;
}
