#include "qos/model/target.h"

#include "qos/config.h"
#include "qos/model/hostlist.h"
#include "qos/model/jobs.h"
#include "qos/model/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

enum {
    EVERY_PORT = -1,
    GUIDS_LISTED = 8
};

/* A target split into its node and its "/P3". */
struct selector {
    const char *node;
    int number;
    struct port_list *ports;
};

static void add_ports(const struct selector *selector, const struct node *node)
{
    node_each_port (port, node)
        if (selector->number == EVERY_PORT ? port_carries_traffic(port)
                                           : port->number == selector->number)
            *vec_add(selector->ports) = port;
}

static bool add_node(const struct selector *selector, const struct node *node, struct error *error)
{
    size_t before = selector->ports->count;
    add_ports(selector, node);
    if (selector->ports->count > before)
        return true;
    if (selector->number == EVERY_PORT)
        return fail(error, "%s has no port that is up", node->name);
    return fail(error, "%s has no port %d: its ports are %d-%u", node->name, selector->number,
                node->type != NODE_SWITCH, node->port_count);
}

/* A LID or a port GUID stands for one port of an adapter, but for all of a switch. */
static bool add_agent(const struct selector *selector, struct port *port, struct error *error)
{
    if (port->node->type == NODE_SWITCH || selector->number != EVERY_PORT)
        return add_node(selector, port->node, error);
    *vec_add(selector->ports) = port;
    return true;
}

static bool add_by_lid(const struct fabric *fabric, const struct selector *selector,
                       struct error *error)
{
    uint64_t lid;
    if (!text_to_uint(selector->node + strlen("lid:"), FABRIC_MAX_LID, "a LID", &lid, error))
        return false;
    struct port *port = fabric_port_by_lid(fabric, lid);
    return port ? add_agent(selector, port, error) : fail(error, "no port has LID %" PRIu64, lid);
}

static bool add_by_guid(const struct fabric *fabric, const struct selector *selector, uint64_t guid,
                        struct error *error)
{
    struct port *port = fabric_port_by_guid(fabric, guid);
    struct node *node = fabric_node_by_guid(fabric, guid);
    if (port)
        return add_agent(selector, port, error);
    if (node)
        return add_node(selector, node, error);
    return fail(error, "no node or port has GUID 0x%016" PRIx64, guid);
}

static bool has_name(const struct node *node, const char *name)
{
    return !strcmp(node->name, name) || !strcmp(node->description, name);
}

static bool has_short_name(const struct node *node, const char *name)
{
    return !strcmp(node->short_name, name);
}

/* What the screen calls it may be typed back: "ConnectX7 lid:12". */
static bool has_label(const struct node *node, const char *name)
{
    return (node->tag || node->aggregation) && !strcmp(node_label(node).text, name);
}

struct label target_host_name(const struct node *node)
{
    bool is_managed = node->type == NODE_SWITCH && !node->tag && !strncmp(node->name, "MF", 2);
    if (is_managed)
        return label_printf("%.*s", (int)strcspn(node->short_name, "/"), node->short_name);
    return label_printf("%s", node->server ? node->server : "");
}

static bool has_host_name(const struct node *node, const char *name)
{
    return *name && !strcmp(target_host_name(node).text, name);
}

/* The first word of any adapter's name. */
static bool has_first_word(const struct node *node, const char *name)
{
    size_t length = strlen(name);
    return node->type == NODE_CA && !strncmp(node->name, name, length) && node->name[length] == ' ';
}

static bool matches_glob(const struct node *node, const char *glob)
{
    struct label host = target_host_name(node);
    return !fnmatch(glob, node->name, 0) || (*host.text && !fnmatch(glob, host.text, 0)) ||
           (node->type == NODE_CA && !fnmatch(label_printf("%s *", glob).text, node->name, 0));
}

typedef bool name_test(const struct node *node, const char *name);

static size_t count_named(const struct fabric *fabric, const char *name, name_test *test,
                          const struct node **last)
{
    size_t count = 0;
    fabric_each_node (node, fabric) {
        if (test(node, name)) {
            *last = node;
            count++;
        }
    }
    return count;
}

static bool fail_shared_name(const struct fabric *fabric, const char *name, name_test *test,
                             size_t count, struct error *error)
{
    size_t listed = 0;
    error_set(error, "%zu nodes are named \"%s\"; use a GUID:", count, name);
    fabric_each_node (node, fabric)
        if (test(node, name) && listed++ < GUIDS_LISTED)
            error_set(error, "%s 0x%016" PRIx64, error->text, node->guid);
    if (count > GUIDS_LISTED)
        error_set(error, "%s and %zu more, which `show` lists", error->text, count - GUIDS_LISTED);
    return false;
}

static bool fail_unknown_name(const struct fabric *fabric, const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    struct label best;
    fabric_each_node (node, fabric) {
        struct label host = target_host_name(node);
        suggestion_offer(&suggestion, node->name);
        if (*host.text)
            suggestion_offer(&suggestion, host.text);
        if (suggestion.best == host.text) {
            best = host;
            suggestion.best = best.text;
        }
    }
    for (size_t i = 0; target_keyword(i); i++) {
        if (!strcmp(name, target_keyword(i)))
            return fail(error, "%s is a type of port, but a node is needed here", name);
        suggestion_offer(&suggestion, target_keyword(i));
    }
    return fail(error, "no node is named \"%s\"%s", name, suggestion_text(&suggestion).text);
}

static void add_each(const struct fabric *fabric, const struct selector *selector, name_test *test)
{
    fabric_each_node (node, fabric)
        if (test(node, selector->node))
            add_ports(selector, node);
}

static bool add_by_name(const struct fabric *fabric, const struct selector *selector,
                        struct error *error)
{
    static name_test *const tests[] = {has_name, has_host_name, has_short_name, has_label,
                                       has_first_word};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct node *node = NULL;
        size_t count = count_named(fabric, selector->node, tests[i], &node);
        if (count == 1)
            return add_node(selector, node, error);
        if (count && tests[i] != has_host_name)
            return fail_shared_name(fabric, selector->node, tests[i], count, error);
        if (count) {
            add_each(fabric, selector, has_host_name);
            return true;
        }
    }
    if (!strpbrk(selector->node, "*?["))
        return fail_unknown_name(fabric, selector->node, error);
    add_each(fabric, selector, matches_glob);
    return true;
}

/* A list may name every host of a large fabric, so the nodes are walked once for all of it. */
struct name_use {
    const char *name;
    VEC(const struct node *) named, hosted;
};

static struct name_use *use_of(const struct map *uses, const char *name)
{
    struct name_use *use = map_get(uses, hash_bytes(name, strlen(name)));
    return use && !strcmp(use->name, name) ? use : NULL;
}

static void free_use(void *item)
{
    struct name_use *use = item;
    vec_free(&use->named);
    vec_free(&use->hosted);
    free(use);
}

static struct map find_uses(const struct fabric *fabric, const struct host_names *names)
{
    struct map uses = {0};
    vec_each (name, names) {
        uint64_t hash = hash_bytes(*name, strlen(*name));
        if (map_get(&uses, hash))
            continue;
        struct name_use *use = xcalloc(1, sizeof *use);
        use->name = *name;
        map_put(&uses, hash, use);
    }
    fabric_each_node (node, fabric) {
        struct name_use *named = use_of(&uses, node->name);
        struct name_use *hosted = use_of(&uses, target_host_name(node).text);
        if (named)
            *vec_add(&named->named) = node;
        if (hosted)
            *vec_add(&hosted->hosted) = node;
    }
    return uses;
}

static bool add_listed(const struct fabric *fabric, const struct selector *selector,
                       const struct name_use *use, struct error *error)
{
    if (use && use->named.count == 1)
        return add_node(selector, use->named.at[0], error);
    if (!use || use->named.count || !use->hosted.count)
        return add_by_name(fabric, selector, error);
    vec_each (node, &use->hosted)
        add_ports(selector, *node);
    return true;
}

static bool add_host_list(const struct fabric *fabric, const struct selector *selector,
                          struct error *error)
{
    struct host_names names = {0};
    bool added = hostlist_expand(selector->node, &names, error);
    struct map uses = find_uses(fabric, &names);
    for (size_t i = 0; added && i < names.count; i++) {
        struct selector one = {names.at[i], selector->number, selector->ports};
        added = add_listed(fabric, &one, use_of(&uses, one.node), error);
    }
    map_clear(&uses, free_use);
    host_names_free(&names);
    return added;
}

static bool is_name(const struct fabric *fabric, const char *text)
{
    const struct node *named;
    return count_named(fabric, text, has_name, &named) ||
           count_named(fabric, text, has_first_word, &named);
}

static const char *const level_names[] = {NULL, "leaves", "spines", "cores"};

static bool add_level(const struct fabric *fabric, const struct selector *selector, uint64_t level)
{
    fabric_each_node (node, fabric)
        if (node->level == level && !node->aggregation)
            add_ports(selector, node);
    return true;
}

static bool add_selected(const struct fabric *fabric, const struct selector *selector,
                         struct error *error);

static bool add_under(const struct fabric *fabric, const char *name, struct port_list *ports,
                      struct error *error)
{
    size_t first = ports->count;
    if (!add_selected(fabric, &(struct selector){name, EVERY_PORT, ports}, error))
        return false;
    for (size_t i = first, end = ports->count; i < end; i++) {
        const struct port *port = ports->at[i];
        if (port->node->type != NODE_SWITCH)
            return fail(error, "under: takes a switch, and %s is none", port->node->name);
        if (port->peer && port->peer->node->type != NODE_SWITCH && !port->peer->node->aggregation)
            *vec_add(ports) = port->peer;
    }
    return true;
}

/* Moves past `prefix`, or gives NULL. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* Slurm writes one host as "dgx[007]" too, which as a glob means dgx0 or dgx7. */
static bool add_named(const struct fabric *fabric, const struct selector *selector,
                      struct error *error)
{
    size_t before = selector->ports->count;
    if (hostlist_is_meant(selector->node) && !is_name(fabric, selector->node))
        return add_host_list(fabric, selector, error);
    if (!add_by_name(fabric, selector, error))
        return false;
    if (selector->ports->count == before && !add_host_list(fabric, selector, &(struct error){""}))
        selector->ports->count = before;
    return true;
}

static bool add_selected(const struct fabric *fabric, const struct selector *selector,
                         struct error *error)
{
    uint64_t guid, level;
    const char *level_text = after(selector->node, "level:");
    if (after(selector->node, "lid:"))
        return add_by_lid(fabric, selector, error);
    if (level_text)
        return text_to_uint(level_text, UINT8_MAX, "a level", &level, error) &&
               add_level(fabric, selector, level);
    for (level = 1; level < COUNT_OF(level_names); level++)
        if (!strcmp(selector->node, level_names[level]) && !is_name(fabric, selector->node))
            return add_level(fabric, selector, level);
    if (!strncasecmp(selector->node, "0x", 2) &&
        text_to_uint(selector->node, UINT64_MAX, "a GUID", &guid, error))
        return add_by_guid(fabric, selector, guid, error);
    return add_named(fabric, selector, error);
}

/* Cuts "/P3" off the text, unless that is part of a node's name. */
static int take_port_number(const struct fabric *fabric, char *text)
{
    char *slash = strrchr(text, '/');
    const struct node *named;
    struct error ignored;
    uint64_t number;
    if (!slash || toupper((unsigned char)slash[1]) != 'P' ||
        !text_to_uint(slash + 2, INT16_MAX, "a port", &number, &ignored) ||
        count_named(fabric, text, has_name, &named))
        return EVERY_PORT;
    *slash = '\0';
    return (int)number;
}

static bool add_by_type(const struct fabric *fabric, const char *text, struct port_list *ports)
{
    unsigned types = strcmp(text, "all") ? 0 : ~0U;
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        if (!strcmp(text, port_type_name(type)))
            types = 1U << type;
    if (!types)
        return false;
    fabric_each_port (port, fabric)
        if (types & (1U << port_type_of(port) | 1U << port_key_type(port)) &&
            port_carries_traffic(port))
            *vec_add(ports) = port;
    return true;
}

static bool add_target(const struct fabric *fabric, const struct config *config, const char *text,
                       struct port_list *ports, struct error *error)
{
    if (*text == '@')
        return config ? config_group_ports(config, fabric, text + 1, ports, error)
                      : fail(error, "%s: a port group cannot be used here", text);
    if (add_by_type(fabric, text, ports))
        return true;
    if (after(text, "job:") && !is_name(fabric, text))
        return jobs_ports(fabric, after(text, "job:"), ports, error);
    if (after(text, "under:"))
        return add_under(fabric, after(text, "under:"), ports, error);
    char *node = xstrdup(text);
    struct selector selector = {node, take_port_number(fabric, node), ports};
    bool added = add_selected(fabric, &selector, error);
    free(node);
    return added;
}

static bool add_item(const struct fabric *fabric, const struct config *config, const char *text,
                     struct port_list *ports, struct error *error)
{
    size_t before = ports->count;
    if (!add_target(fabric, config, text, ports, error))
        return false;
    return ports->count > before || fail(error, "\"%s\" matches no port that is up", text);
}

static bool add_items(const struct fabric *fabric, const struct config *config, const char *text,
                      struct port_list *ports, struct error *error)
{
    bool added = true;
    for (const char *at = text; added && *at; at += strspn(at, ", ")) {
        char *item = xstrndup(at, hostlist_item_length(at));
        added = !*item || add_item(fabric, config, item, ports, error);
        at += strlen(item);
        free(item);
    }
    return added;
}

static void drop_repeats(const struct fabric *fabric, struct port_list *ports, size_t first)
{
    bool *seen = xcalloc(fabric->ports.count, sizeof *seen);
    size_t kept = first;
    for (size_t i = first; i < ports->count; i++) {
        if (!seen[ports->at[i]->index])
            ports->at[kept++] = ports->at[i];
        seen[ports->at[i]->index] = true;
    }
    ports->count = kept;
    free(seen);
}

/* A name may hold a comma, so the whole text is tried before its items. */
bool target_ports(const struct fabric *fabric, const struct config *config, const char *text,
                  struct port_list *ports, struct error *error)
{
    size_t before = ports->count;
    bool is_list = text[hostlist_item_length(text)] && text[strspn(text, ", ")];
    bool added = add_item(fabric, config, text, ports, error);
    if (!added && is_list) {
        ports->count = before;
        added = add_items(fabric, config, text, ports, error);
    }
    if (!added)
        ports->count = before;
    drop_repeats(fabric, ports, before);
    return added;
}

const char *target_keyword(size_t index)
{
    if (index < PORT_TYPES)
        return port_type_name(index);
    index -= PORT_TYPES;
    return !index ? "all" : index < COUNT_OF(level_names) ? level_names[index] : NULL;
}

bool target_is_all_known(const struct fabric *fabric, const char *text)
{
    struct port_list ports = {0};
    for (size_t i = 0; target_keyword(i); i++)
        if (!strcmp(text, target_keyword(i)))
            return false;
    bool known = !strpbrk(text, "*?[") &&
                 target_ports(fabric, NULL, text, &ports, &(struct error){""}) && ports.count &&
                 ports.at[0]->node == ports.at[ports.count - 1]->node;
    char *name = xstrdup(text);
    int number = take_port_number(fabric, name);
    if (known)
        node_each_port (port, ports.at[0]->node)
            known &= port->known || (number != EVERY_PORT && number != port->number);
    free(name);
    vec_free(&ports);
    return known;
}

struct port *target_endpoint(const struct fabric *fabric, const char *text, struct error *error)
{
    struct port_list ports = {0};
    struct port *end = NULL;
    if (target_ports(fabric, NULL, text, &ports, error) && ports.count) {
        if (ports.at[0]->node == ports.at[ports.count - 1]->node)
            end = port_agent(ports.at[0]);
        else
            error_set(error,
                      "\"%s\" names several nodes, but a path has one at each end, such as \"%s\"",
                      text, ports.at[0]->node->name);
    }
    vec_free(&ports);
    return end;
}
