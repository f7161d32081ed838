/* A scene's settings as text: the one grammar of lesson files and of the sandbox's edit line. */
#include "ui/learn/scene.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define OFFERED_MAX 10000

static const char *const key_names[SCENE_KEYS] = {
    "high", "low",      "limit", "sl2vl",  "vls",        "packet",
    "link", "low-turn", "flow",  "policy", "partitions",
};

static const struct {
    const char *prefix, *format;
    unsigned max;
} routes[] = {
    [ROUTE_BY_SL] = {"SL", "SL%u", SL_COUNT - 1},
    [ROUTE_BY_VL] = {"VL", "VL%u", DATA_VLS - 1},
    [ROUTE_BY_PATH] = {"path", "path %#x", 0xffff},
    [ROUTE_BY_BROADCAST] = {"broadcast", "broadcast %#x", 0xffff},
    [ROUTE_BY_PORT] = {"port", "port %u", 0xffff},
};

char *learn_trim(char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        text[--length] = '\0';
    return text + strspn(text, " ");
}

const char *scene_key_name(enum scene_key key)
{
    return key_names[key];
}

bool scene_key_parse(const char *name, enum scene_key *key, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (*key = 0; *key < SCENE_KEYS; ++*key) {
        if (!strcmp(name, key_names[*key]))
            return true;
        suggestion_offer(&suggestion, key_names[*key]);
    }
    return fail(error, "\"%s\" is no setting%s", name, suggestion_text(&suggestion).text);
}

/* For a number that must be one of those that have a code on the wire. */
static bool set_coded(unsigned *number, const char *text, unsigned (*to_code)(unsigned),
                      unsigned (*from_code)(unsigned), const char *choices, struct error *error)
{
    uint64_t value;
    if (!text_to_uint(text, UINT16_MAX, "it", &value, error) || !value ||
        from_code(to_code(value)) != value)
        return fail(error, "%s, not \"%s\"", choices, text);
    *number = value;
    return true;
}

static bool set_link(struct scene *scene, char *text, struct error *error)
{
    const char *width = strsep(&text, "xX");
    unsigned lanes;
    enum link_speed speed = text ? link_speed_parse(learn_trim(text)) : SPEED_UNKNOWN;
    if (speed == SPEED_UNKNOWN)
        return fail(error, "write a link as a width and a speed, such as 4x EDR");
    if (!set_coded(&lanes, width, link_lanes_to_code, link_lanes_from_code,
                   "a link is 1, 2, 4, 8 or 12 lanes wide", error))
        return false;
    scene->link = (struct link_rate){lanes, speed};
    return true;
}

static bool set_low_turn(struct scene *scene, const char *text, struct error *error)
{
    bool entry = !strcmp(text, "entry");
    if (!entry && strcmp(text, "packet") != 0)
        return fail(error, "the low turn is packet or entry, not \"%s\"", text);
    scene->low_turn = entry ? LOW_TURN_ENTRY : LOW_TURN_PACKET;
    return true;
}

static bool read_flow_name(struct scene_flow *flow, const char *name, struct error *error)
{
    size_t length = 0;
    while (islower((unsigned char)name[length]) || isdigit((unsigned char)name[length]) ||
           name[length] == '-')
        length++;
    if (name[length] || !length || length > FLOW_NAME_MAX || !strcmp(name, "all"))
        return fail(error,
                    "a flow's name is up to %d small letters, digits and dashes, other than "
                    "\"all\"; \"%s\" will not do",
                    FLOW_NAME_MAX, name);
    memcpy(flow->name, name, length);
    return true;
}

static bool read_flow_route(struct scene_flow *flow, char *text, struct error *error)
{
    for (flow->route = 0; flow->route < COUNT_OF(routes); flow->route++) {
        const char *prefix = routes[flow->route].prefix;
        bool by_pkey = flow->route == ROUTE_BY_PATH || flow->route == ROUTE_BY_BROADCAST;
        uint64_t number;
        if (strncasecmp(text, prefix, strlen(prefix)) != 0)
            continue;
        if (!text_to_uint(learn_trim(text + strlen(prefix)), routes[flow->route].max,
                          by_pkey ? "the pkey" : prefix, &number, error))
            return false;
        flow->number = number;
        return true;
    }
    return fail(error, "a flow goes by SL2, VL2, path PKEY, broadcast PKEY or port N, not \"%s\"",
                text);
}

static bool read_flow_drain(struct scene_flow *flow, char *text, struct error *error)
{
    if (strncmp(text, "drain ", strlen("drain ")) != 0)
        return fail(error, "after a flow's load only \"drain GBPS\" may follow, not \"%s\"", text);
    return text_to_double(learn_trim(text + strlen("drain ")), 0, OFFERED_MAX, "the drain in Gb/s",
                          &flow->drain, error);
}

static bool set_flow(struct scene *scene, char *text, struct error *error)
{
    char *name = strsep(&text, ","), *route = strsep(&text, ",");
    if (!text)
        return fail(error, "write a flow as NAME, SL, and Gb/s or busy: storage, SL2, 40");
    struct scene_flow flow = {.gbps = ALWAYS_BUSY};
    const char *load = learn_trim(strsep(&text, ","));
    if (!read_flow_name(&flow, learn_trim(name), error) ||
        !read_flow_route(&flow, learn_trim(route), error) ||
        (strcmp(load, "busy") != 0 &&
         !text_to_double(load, 0, OFFERED_MAX, "the load in Gb/s", &flow.gbps, error)) ||
        (text && !read_flow_drain(&flow, learn_trim(text), error)))
        return false;
    int index = scene_find_flow(scene, flow.name);
    if (index < 0 && scene->flow_count == SCENE_FLOWS)
        return fail(error, "there is room for only %d flows", SCENE_FLOWS);
    scene->flow[index < 0 ? scene->flow_count++ : (unsigned)index] = flow;
    return true;
}

static bool set_file_line(struct scene_file *file, unsigned line, const char *text,
                          struct error *error)
{
    if (line > file->count)
        return fail(error, "that file has no line %u", line);
    if (!line && file->count == SCENE_FILE_LINES)
        return fail(error, "a lesson's file has at most %d lines", SCENE_FILE_LINES);
    if (strlen(text) >= sizeof file->line[0].text)
        return fail(error, "a line has at most %zu bytes", sizeof file->line[0].text - 1);
    file->line[line ? line - 1 : file->count++] = label_printf("%s", text);
    return true;
}

static bool set_value(struct scene *scene, enum scene_key key, unsigned line, char *text,
                      struct error *error)
{
    uint64_t limit;
    switch (key) {
    case SCENE_HIGH:
    case SCENE_LOW: {
        struct vlarb *table = key == SCENE_HIGH ? &scene->written.high : &scene->written.low;
        bool ok = vlarb_parse(text, table, error);
        vlarb_trim(table);
        return ok;
    }
    case SCENE_LIMIT:
        if (!text_to_uint(text, LIMIT_UNBOUNDED, "the limit", &limit, error))
            return false;
        scene->written.limit = limit;
        return true;
    case SCENE_SL2VL:
        return sl2vl_parse(text, &scene->row, error);
    case SCENE_VLS:
        return set_coded(&scene->vls, text, vls_to_code, vls_from_code,
                         "a port runs 1, 2, 4, 8 or 15 VLs", error);
    case SCENE_PACKET:
        return set_coded(&scene->packet, text, mtu_to_code, mtu_from_code,
                         "a packet carries 256, 512, 1024, 2048 or 4096 bytes", error);
    case SCENE_LINK:
        return set_link(scene, text, error);
    case SCENE_LOW_TURN:
        return set_low_turn(scene, text, error);
    case SCENE_FLOW:
        return set_flow(scene, text, error);
    default:
        return set_file_line(key == SCENE_POLICY ? &scene->policy : &scene->partitions, line, text,
                             error);
    }
}

bool scene_set(struct scene *scene, enum scene_key key, unsigned line, const char *value,
               struct error *error)
{
    char *text = xstrdup(value);
    text_sanitize(text);
    bool ok = set_value(scene, key, line, learn_trim(text), error);
    free(text);
    return ok;
}

static bool set_keyed(struct scene *scene, char *name, const char *value, struct error *error)
{
    enum scene_key key;
    uint64_t line = 0;
    if (!scene_key_parse(strsep(&name, " "), &key, error))
        return false;
    if (name && key < SCENE_POLICY)
        return fail(error, "expected a colon straight after \"%s\"", key_names[key]);
    if (name && !text_to_uint(learn_trim(name), SCENE_FILE_LINES, "the line", &line, error))
        return false;
    return scene_set(scene, key, line, value, error);
}

bool scene_set_line(struct scene *scene, const char *text, struct error *error)
{
    const char *colon = strchr(text, ':');
    if (!colon)
        return fail(error, "expected a setting, such as \"low: 0:64,1:192\"");
    char *name = xstrndup(text, colon - text);
    bool ok = set_keyed(scene, learn_trim(name), colon + 1, error);
    free(name);
    return ok;
}

static struct label flow_text(const struct scene_flow *flow)
{
    struct label load = isinf(flow->gbps) ? label_printf("busy") : label_printf("%g", flow->gbps);
    if (flow->drain > 0)
        load = label_printf("%s, drain %g", load.text, flow->drain);
    return label_printf("%s, %s, %s", flow->name,
                        label_printf(routes[flow->route].format, flow->number).text, load.text);
}

static struct label short_value(const struct scene *scene, enum scene_key key, unsigned index)
{
    switch (key) {
    case SCENE_LIMIT:
        return label_printf("%u", scene->written.limit);
    case SCENE_VLS:
        return label_printf("%u", scene->vls);
    case SCENE_PACKET:
        return label_printf("%u", scene->packet);
    case SCENE_LINK:
        return label_printf("%ux %s", scene->link.lanes, link_speed_name(scene->link.speed));
    case SCENE_LOW_TURN:
        return label_printf("%s", scene->low_turn == LOW_TURN_ENTRY ? "entry" : "packet");
    case SCENE_FLOW:
        return flow_text(&scene->flow[index]);
    default:
        return (key == SCENE_POLICY ? &scene->policy : &scene->partitions)->line[index];
    }
}

struct table_text scene_get(const struct scene *scene, enum scene_key key, unsigned index)
{
    if (key == SCENE_HIGH || key == SCENE_LOW)
        return vlarb_format(key == SCENE_HIGH ? &scene->written.high : &scene->written.low);
    if (key == SCENE_SL2VL)
        return sl2vl_format(&scene->row);
    struct table_text value;
    snprintf(value.text, sizeof value.text, "%s", short_value(scene, key, index).text);
    return value;
}

unsigned scene_count(const struct scene *scene, enum scene_key key)
{
    if (key == SCENE_POLICY || key == SCENE_PARTITIONS)
        return key == SCENE_POLICY ? scene->policy.count : scene->partitions.count;
    return key == SCENE_FLOW ? scene->flow_count : 1;
}

unsigned scene_differences(const struct scene *a, const struct scene *b)
{
    unsigned keys = 0;
    for (enum scene_key key = 0; key < SCENE_KEYS; key++) {
        bool same = scene_count(a, key) == scene_count(b, key);
        for (unsigned i = 0; same && i < scene_count(a, key); i++)
            same = !strcmp(scene_get(a, key, i).text, scene_get(b, key, i).text);
        keys |= (unsigned)!same << key;
    }
    return keys;
}
