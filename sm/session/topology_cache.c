/* Keeping the topology cache, and checking it against the fabric. */
#include "sm/session/topology_cache.h"

#include "qos/model/name_map.h"
#include "qos/model/names.h"
#include "qos/model/target.h"
#include "sm/mad/gaps.h"
#include "sm/mad/mkeys.h"
#include "sm/push/identity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

/* With their neighbours, more switches than this would be a good part of a discovery. */
enum {
    FEW_NODES = 16
};

/* A master must know what is there now, and a scratch folder ends with the program. */
static bool has_cache(const struct session *session)
{
    return !session->options.master && !session->master && !state_is_scratch(session->state);
}

static uint64_t realm_of(const struct session *session)
{
    struct label realm = identity_realm_of(session);
    return hash_bytes(realm.text, strlen(realm.text));
}

static struct label file_name(const struct port *local)
{
    return label_printf("topology-%016" PRIx64, local->guid);
}

static bool replace_if_changed(struct state *state, const struct fabric *found, uint64_t realm,
                               struct error *error)
{
    struct label name = file_name(found->local);
    if (!state_is_at_home(state))
        return fail(error, "%s would not be in a folder of this user's", state_path(state));
    if (found->nodes.count + found->ports.count > TOPOLOGY_MOST_PORTS)
        return fail(error, "the fabric is too large");
    size_t length, old_length;
    char *text = topology_format(found, realm, &length);
    char *old = state_read(state, name.text, length, &old_length, error);
    bool kept = (old && old_length == length && !memcmp(old, text, length)) ||
                state_replace(state, name.text, text, length, error);
    free(old);
    free(text);
    return kept;
}

void topology_cache_store(struct session *session, const struct fabric *found)
{
    if (!has_cache(session))
        return;
    uint64_t realm = realm_of(session);
    struct error error;
    bool kept;
    without_lock (&session->lock)
        kept = replace_if_changed(session->state, found, realm, &error);
    if (!kept)
        session_log(session, SEVERITY_NOTE, "the topology is not cached: %s", error.text);
}

/* A cached fabric, the ports of it that are to be looked at, and what has been found of them. */
struct check {
    struct session *session;
    struct fabric *cached, *found;
    bool *wanted; /* by the cached port's index */
    struct error doubt;
};

static struct port *twin_in(const struct fabric *fabric, const struct port *port)
{
    struct node *node = port ? fabric_node_by_guid(fabric, port->node->guid) : NULL;
    bool alike =
        node && node->type == port->node->type && node->port_count == port->node->port_count;
    return alike ? &node->ports[port->number] : NULL;
}

static bool read_cache(struct check *check)
{
    struct session *session = check->session;
    check->found = gaps_local_node(session->engine, mkeys_default(session));
    if (!check->found)
        return fail(&check->doubt, "the local port does not answer");
    struct label name = file_name(check->found->local);
    uint64_t realm = realm_of(session);
    size_t length;
    lock_release(&session->lock);
    char *text = state_read(session->state, name.text, TOPOLOGY_FILE_LIMIT, &length, &check->doubt);
    check->cached = text ? topology_parse(text, length, realm, &check->doubt) : NULL;
    lock_take(&session->lock);
    if (text && !check->cached)
        error_set(&check->doubt, "%s/%s: %s", state_path(session->state), name.text,
                  check->doubt.text);
    else if (!text && check->doubt.code == ENOENT)
        error_set(&check->doubt, "there is none yet");
    free(text);
    if (!check->cached)
        return false;
    name_map_apply(&session->names, check->cached);
    check->wanted = xcalloc(check->cached->ports.count, sizeof *check->wanted);
    return twin_in(check->cached, check->found->local) == check->cached->local ||
           fail(&check->doubt, "it is another local port's");
}

static void want_link(struct check *check, const struct port *port)
{
    check->wanted[port->index] = check->wanted[port_agent(port)->index] = true;
    if (port->peer)
        check->wanted[port->peer->index] = check->wanted[port_agent(port->peer)->index] = true;
}

static void want_route(struct check *check, const struct port *to)
{
    const struct route *route = port_agent(to)->route;
    const struct node *node = check->cached->local->node;
    for (unsigned hop = 0; route && hop < route->hops; hop++) {
        const struct port *out = &node->ports[route->out[hop]];
        want_link(check, out);
        node = out->peer->node;
    }
}

static bool is_wanted(const void *context, const struct port *found)
{
    const struct check *check = context;
    const struct port *cached = twin_in(check->cached, found);
    return cached && check->wanted[cached->index];
}

/* What differs, or NULL. */
static const char *difference(const struct fabric *found, const struct port *cached)
{
    const struct port *port = twin_in(found, cached);
    if (!port)
        return "is not where it was";
    if (port->gap || !port->known)
        return "cannot be read";
    if (port->state != cached->state)
        return "has changed its link state";
    if (!port->peer != !cached->peer || port->peer != twin_in(found, cached->peer))
        return "leads elsewhere";
    if (port->guid != cached->guid)
        return "has another GUID";
    return strcmp(port->node->description, cached->node->description) ? "has another name" : NULL;
}

/* Discovers the wanted ports. */
static bool is_as_cached(struct check *check)
{
    struct session *session = check->session;
    want_link(check, check->cached->local);
    check->found = gaps_fill_within(session->engine, check->found, mkeys_default(session),
                                    (struct bounds){is_wanted, check}, &check->doubt);
    if (!check->found)
        return false;
    for (size_t i = 0; i < check->cached->ports.count; i++) {
        const struct port *port = check->cached->ports.at[i];
        const char *how = check->wanted[i] ? difference(check->found, port) : NULL;
        if (how)
            return fail(&check->doubt, "%s %s", port_name(port).text, how);
    }
    return true;
}

/* Frees all but `*result`, and that too if the check has failed. */
static struct fabric *conclude(struct check *check, bool passed, struct fabric **result)
{
    struct fabric *kept = passed ? *result : NULL;
    if (passed)
        *result = NULL;
    else
        session_log(check->session, SEVERITY_NOTE, "not going by the topology cache: %s",
                    check->doubt.text);
    fabric_free(check->cached);
    fabric_free(check->found);
    free(check->wanted);
    return kept;
}

struct fabric *topology_cache_load(struct session *session)
{
    struct check check = {session};
    if (!has_cache(session))
        return NULL;
    /* The reason names no node, since the console's log must hold nothing of the cache. */
    bool fits = read_cache(&check) &&
                (is_as_cached(&check) || fail(&check.doubt, "the local port's link has changed"));
    return conclude(&check, fits, &check.cached);
}

static bool is_keyword(const char *word)
{
    for (size_t i = 0; target_keyword(i); i++)
        if (!strcmp(word, target_keyword(i)))
            return true;
    return false;
}

/* By its own name or address. A server's name will not do: it may have gained an adapter. */
static bool is_called(const struct fabric *fabric, const struct node *node, const char *name)
{
    bool by_lid = !strncmp(name, "lid:", strlen("lid:"));
    uint64_t number;
    if ((by_lid || !strncasecmp(name, "0x", 2)) &&
        text_to_uint(by_lid ? name + strlen("lid:") : name, by_lid ? FABRIC_MAX_LID : UINT64_MAX,
                     "", &number, &(struct error){""})) {
        const struct port *port =
            by_lid ? fabric_port_by_lid(fabric, number) : fabric_port_by_guid(fabric, number);
        return port ? port->node == node : !by_lid && number == node->guid;
    }
    return !is_keyword(name) && (!strcmp(name, node->name) || !strcmp(name, node->description) ||
                                 !strcmp(name, node->short_name));
}

/* The node that one item of a target stands for, or NULL if it may stand for others too. */
static const struct node *sole_node(const struct fabric *fabric, char *item, struct error *doubt)
{
    struct port_list ports = {0};
    if (!target_ports(fabric, NULL, item, &ports, doubt)) {
        vec_free(&ports);
        return NULL;
    }
    const struct node *node = ports.at[0]->node;
    bool alone = node == ports.at[ports.count - 1]->node;
    vec_free(&ports);
    char *slash = strrchr(item, '/');
    if (slash && toupper((unsigned char)slash[1]) == 'P' && !is_called(fabric, node, item))
        *slash = '\0';
    if (alone && is_called(fabric, node, item))
        return node;
    error_set(doubt, "\"%s\" is not one node's own name", item);
    return NULL;
}

struct named {
    uint64_t guids[FEW_NODES];
    size_t count;
};

static bool find_named(const struct fabric *fabric, const char *target, struct named *named,
                       struct error *doubt)
{
    char *copy = xstrdup(target), *rest = copy;
    bool found = true;
    while (found && rest) {
        const struct node *node = sole_node(fabric, strsep(&rest, ","), doubt);
        found =
            node && (named->count < FEW_NODES || fail(doubt, "more than a few nodes are named"));
        if (found)
            named->guids[named->count++] = node->guid;
    }
    free(copy);
    return found;
}

/* A name is shown with an address if another node has it too, so one such node has to answer. */
static void want_namesake(struct check *check, const struct node *node)
{
    if (!node->tag)
        return;
    fabric_each_node (other, check->cached) {
        if (other == node || !other->tag || strcmp(other->short_name, node->short_name) != 0)
            continue;
        node_each_port (port, other)
            want_route(check, port);
        return;
    }
}

/* All of its ports, so that it is in the model just as a discovery would put it there. */
static void want_node(struct check *check, const struct node *node)
{
    node_each_port (port, node) {
        want_link(check, port);
        want_route(check, port);
        if (port->peer)
            want_namesake(check, port->peer->node);
    }
    want_namesake(check, node);
}

static bool has_its_tag(struct check *check, const struct node *cached)
{
    const struct node *found = fabric_node_by_guid(check->found, cached->guid);
    return !found->tag == !cached->tag ||
           fail(&check->doubt, "%s may share its name with another node", cached->name);
}

static bool is_labelled_as_cached(struct check *check, const struct node *node)
{
    node_each_port (port, node)
        if (port->peer && !has_its_tag(check, port->peer->node))
            return false;
    return has_its_tag(check, node);
}

/* The journal and the writer lock know a fabric by its switches of the lowest GUIDs. */
static void want_anchor(struct check *check)
{
    const struct port *lowest = NULL;
    fabric_each_node (node, check->cached)
        if (node->type == NODE_SWITCH && (!lowest || node->ports[0].guid < lowest->guid))
            lowest = node->ports;
    if (lowest)
        want_route(check, lowest);
}

static bool check_named(struct check *check, const char *target)
{
    struct named before = {0}, now = {0};
    if (!find_named(check->cached, target, &before, &check->doubt))
        return false;
    for (size_t i = 0; i < before.count; i++)
        want_node(check, fabric_node_by_guid(check->cached, before.guids[i]));
    want_anchor(check);
    if (!is_as_cached(check))
        return false;
    name_map_apply(&check->session->names, check->found);
    for (size_t i = 0; i < before.count; i++)
        if (!is_labelled_as_cached(check, fabric_node_by_guid(check->cached, before.guids[i])))
            return false;
    if (!find_named(check->found, target, &now, &check->doubt))
        return false;
    return !memcmp(&before, &now, sizeof now) || fail(&check->doubt, "a LID has moved");
}

struct fabric *topology_cache_excerpt(struct session *session, const char *target)
{
    struct check check = {session};
    /* These need discovery whatever the cache holds, so it is not even read. */
    if (!has_cache(session) || is_keyword(target) || strpbrk(target, "*?[@"))
        return NULL;
    return conclude(&check, read_cache(&check) && check_named(&check, target), &check.found);
}
