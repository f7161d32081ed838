#include "qos/model/target.h"

#include "qos/config.h"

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

/* Linux describes an adapter as "HOST DEVICE", and people go by the host. */
static bool has_host_name(const struct node *node, const char *name)
{
    size_t length = strlen(name);
    return node->type == NODE_CA && !strncmp(node->name, name, length) && node->name[length] == ' ';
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
        struct label host = label_printf("%.*s", (int)strcspn(node->name, " "), node->name);
        suggestion_offer(&suggestion, node->name);
        if (node->type == NODE_CA)
            suggestion_offer(&suggestion, host.text);
        if (suggestion.best == host.text) {
            best = host;
            suggestion.best = best.text;
        }
    }
    suggestion_offer(&suggestion, "all");
    for (enum port_type type = 0; type < PORT_TYPES; type++)
        suggestion_offer(&suggestion, port_type_name(type));
    return fail(error, "no node is named \"%s\"%s", name, suggestion_text(&suggestion).text);
}

static bool add_by_name(const struct fabric *fabric, const struct selector *selector,
                        struct error *error)
{
    static name_test *const tests[] = {has_name, has_host_name};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct node *node = NULL;
        size_t count = count_named(fabric, selector->node, tests[i], &node);
        if (count > 1)
            return fail_shared_name(fabric, selector->node, tests[i], count, error);
        if (node)
            return add_node(selector, node, error);
    }
    if (!strpbrk(selector->node, "*?["))
        return fail_unknown_name(fabric, selector->node, error);
    struct label with_device = label_printf("%s *", selector->node);
    fabric_each_node (node, fabric)
        if (!fnmatch(selector->node, node->name, 0) ||
            (node->type == NODE_CA && !fnmatch(with_device.text, node->name, 0)))
            add_ports(selector, node);
    return true;
}

static bool add_selected(const struct fabric *fabric, const struct selector *selector,
                         struct error *error)
{
    uint64_t guid;
    if (!strncmp(selector->node, "lid:", strlen("lid:")))
        return add_by_lid(fabric, selector, error);
    if (!strncasecmp(selector->node, "0x", 2) &&
        text_to_uint(selector->node, UINT64_MAX, "a GUID", &guid, error))
        return add_by_guid(fabric, selector, guid, error);
    return add_by_name(fabric, selector, error);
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
    char *node = xstrdup(text);
    struct selector selector = {node, take_port_number(fabric, node), ports};
    bool added = add_selected(fabric, &selector, error);
    free(node);
    return added;
}

bool target_ports(const struct fabric *fabric, const struct config *config, const char *text,
                  struct port_list *ports, struct error *error)
{
    size_t before = ports->count;
    if (!add_target(fabric, config, text, ports, error))
        return false;
    return ports->count > before || fail(error, "\"%s\" matches no port that is up", text);
}

struct port *target_endpoint(const struct fabric *fabric, const char *text, struct error *error)
{
    struct port_list ports = {0};
    struct port *end = NULL;
    if (target_ports(fabric, NULL, text, &ports, error) && ports.count) {
        if (ports.at[0]->node == ports.at[ports.count - 1]->node)
            end = port_agent(ports.at[0]);
        else
            error_set(error, "\"%s\" names several nodes, but a path has one at each end", text);
    }
    vec_free(&ports);
    return end;
}
