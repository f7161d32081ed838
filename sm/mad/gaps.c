#include "sm/mad/gaps.h"

#include "sm/mad/discover.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

enum {
    PASSES = 4,
    MELLANOX = 0x2c9
};

enum question {
    ASK_DESCRIPTION,
    ASK_SWITCH_INFO,
    ASK_PORT_INFO,
    ASK_FDR10,
    ASK_PEER,
    ASK_STILL_UP,
    QUESTIONS
};

struct task {
    struct port *port;
    enum question question;
    /* For ASK_PEER: what the engine needs of a port that is not in the model yet. */
    struct node stranger;
    struct port beyond;
    struct route route;
};

/* A bit for each. */
struct questions {
    uint8_t asked, answered;
};

struct filling {
    struct fabric *fabric;
    uint64_t m_key;
    struct bounds bounds;
    VEC(struct questions) ports; /* by port index */
    VEC(struct task) tasks;
    size_t filled;
    bool stopped;
};

/* Any one port of a node that can be reached will do for what is about the node. */
static bool speaks_for_node(const struct port *port)
{
    node_each_port (other, port->node)
        if (other->route)
            return other == port;
    return false;
}

static bool leads_nowhere(const struct port *port)
{
    return port->number && port->state >= LINK_INIT && !port->peer;
}

/* Older devices are not asked for the vendor's attribute, which libibnetdisc spares them too. */
static bool may_be_fdr10(const struct filling *filling, const struct port *port)
{
    unsigned device = port->node->device_id;
    bool able = port->node->vendor_id == MELLANOX &&
                (port->node->type == NODE_SWITCH ? device >= 0xc738 : device >> 8 == 0x10);
    bool read_here = filling->ports.at[port->index].answered >> ASK_PORT_INFO & 1;
    return port_link_is_up(port) && port->rate.speed == SPEED_QDR &&
           ((able && read_here) || (port->peer && port->peer->fdr10));
}

static bool lacks(const struct filling *filling, const struct port *port, enum question question)
{
    bool is_switch = port->node->type == NODE_SWITCH;
    switch (question) {
    case ASK_DESCRIPTION:
        return !*port->node->description && speaks_for_node(port);
    case ASK_SWITCH_INFO:
        return !port->number && !port->node->sw.known;
    case ASK_PORT_INFO:
        /* A switch's port 0 tells how to read the others. */
        return !port->known && (is_switch ? !port->number || port_agent(port)->known
                                          : port->peer || port == filling->fabric->local);
    case ASK_FDR10:
        return may_be_fdr10(filling, port);
    case ASK_PEER:
        return leads_nowhere(port);
    default:
        return leads_nowhere(port) && port->gap == GAP_PEER_SILENT;
    }
}

static void add_task(struct filling *filling, struct port *port, enum question question)
{
    struct port *agent = port_agent(port);
    filling->ports.at[port->index].asked |= 1 << question;
    agent->m_key = filling->m_key;
    if (!agent->route || (question == ASK_PEER && agent->route->hops == FABRIC_MAX_HOPS))
        port->gap = GAP_TOO_FAR;
    else
        *vec_add(&filling->tasks) = (struct task){port, question};
}

static void find_tasks(struct filling *filling)
{
    filling->tasks.count = 0;
    while (filling->ports.count < filling->fabric->ports.count)
        (void)vec_add(&filling->ports);
    assert(filling->ports.at);
    fabric_each_port (port, filling->fabric) {
        if (filling->bounds.hold && !filling->bounds.hold(filling->bounds.context, port))
            continue;
        for (enum question question = 0; question < QUESTIONS; question++)
            if (!(filling->ports.at[port->index].asked >> question & 1) &&
                lacks(filling, port, question))
                add_task(filling, port, question);
    }
}

static void request_peer(struct task *task, struct mad_request *request)
{
    const struct port *agent = port_agent(task->port);
    task->route = *agent->route;
    task->route.out[task->route.hops++] = task->port->number;
    task->stranger = (struct node){.type = NODE_SWITCH, .ports = &task->beyond};
    task->beyond = (struct port){&task->stranger, .route = &task->route, .m_key = agent->m_key};
    smp_get(request, &task->beyond, IB_ATTR_NODE_INFO, 0);
}

static bool next_request(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct task *task = &((struct filling *)context)->tasks.at[item];
    if (step)
        return false;
    if (task->question == ASK_DESCRIPTION)
        smp_get(request, task->port, IB_ATTR_NODE_DESC, 0);
    else if (task->question == ASK_SWITCH_INFO)
        smp_get(request, task->port, IB_ATTR_SWITCH_INFO, 0);
    else if (task->question == ASK_FDR10)
        smp_get(request, task->port, IB_ATTR_MLNX_EXT_PORT_INFO, task->port->number);
    else if (task->question == ASK_PEER)
        request_peer(task, request);
    else
        smp_get_port_info(request, task->port);
    return true;
}

/* False if the answer does not fit what is known. */
static bool take_peer(struct fabric *fabric, struct port *port, const uint8_t *info)
{
    struct found_node found = {0};
    memcpy(found.node_info, info, sizeof found.node_info);
    struct node *node = fabric_node_by_guid(fabric, wire_field64(info, IB_NODE_GUID_F));
    unsigned number = wire_field(info, IB_NODE_LOCAL_PORT_F);
    if (!number || number > wire_field(info, IB_NODE_NPORTS_F) ||
        (!node && fabric->nodes.count >= FABRIC_MAX_LID))
        return false;
    if (!node)
        node = discover_add_node(fabric, &found, &(struct error){0});
    if (!node || number > node->port_count)
        return false;
    struct port *peer = &node->ports[number];
    if (port->peer || peer->peer || peer == port)
        return port->peer == peer;
    if (node->type != NODE_SWITCH)
        peer->guid = wire_field64(info, IB_NODE_PORT_GUID_F);
    /* It has come up since it was read. */
    if (peer->state == LINK_DOWN) {
        peer->known = false;
        peer->state = LINK_UNKNOWN;
    }
    fabric_cable(port, peer);
    return true;
}

static void take_answer(struct filling *filling, const struct task *task, const uint8_t *payload)
{
    struct port *port = task->port;
    bool is_news = task->question != ASK_STILL_UP;
    filling->ports.at[port->index].answered |= 1 << task->question;
    if (task->question == ASK_DESCRIPTION) {
        memcpy(port->node->description, payload, IB_SMP_DATA_SIZE);
        is_news = *payload;
    } else if (task->question == ASK_SWITCH_INFO) {
        smp_decode_switch_info(payload, port->node);
    } else if (task->question == ASK_FDR10) {
        port->fdr10 = wire_field(payload, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1;
        port->rate.speed = port->fdr10 ? SPEED_FDR10 : SPEED_QDR;
    } else if (task->question != ASK_PEER) {
        smp_decode_port_info(payload, filling->fabric, port);
    } else if (!(is_news = take_peer(filling->fabric, port, payload))) {
        port->gap = GAP_CONFLICT;
    }
    filling->filled += is_news;
}

static enum gap gap_of(enum question question, const struct mad_reply *reply)
{
    if (reply->refused)
        return GAP_NOT_SENT;
    /* A node may do without these two. */
    if (reply->outcome == MAD_REJECTED)
        return question == ASK_DESCRIPTION || question == ASK_FDR10 ? GAP_NONE : GAP_REJECTED;
    if (question == ASK_FDR10)
        return GAP_NONE;
    return question == ASK_PEER ? GAP_PEER_SILENT : GAP_PORT_SILENT;
}

static void take_reply(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct filling *filling = context;
    const struct task *task = &filling->tasks.at[item];
    (void)step;
    filling->stopped |= reply->outcome == MAD_UNREACHABLE && !reply->refused;
    if (reply->outcome == MAD_OK)
        take_answer(filling, task, reply->payload);
    else if (gap_of(task->question, reply))
        task->port->gap = gap_of(task->question, reply);
}

static void run_pass(struct filling *filling, struct engine *engine)
{
    fabric_each_port (port, filling->fabric)
        port->gap = GAP_NONE;
    vec_each (port, &filling->ports)
        port->asked = 0;
    for (find_tasks(filling); filling->tasks.count && !filling->stopped; find_tasks(filling)) {
        size_t before = filling->filled;
        /* Many of these go to one switch, whose VL15 queue a wide window would overrun. */
        engine_run(engine, &(struct mad_batch){.items = filling->tasks.count,
                                               .width = ENGINE_DEFAULT_SMPS,
                                               .context = filling,
                                               .next = next_request,
                                               .done = take_reply});
        if (filling->filled > before)
            fabric_index(filling->fabric);
    }
    fabric_each_port (port, filling->fabric) {
        /* Its link has gone down, or was found from the other end. */
        if (port->gap == GAP_PEER_SILENT && !leads_nowhere(port))
            port->gap = GAP_NONE;
        if (port->node->type == NODE_SWITCH && !port->known)
            port->gap = port->gap ? port->gap : port_agent(port)->gap;
    }
}

static int compare_guids(const void *a, const void *b)
{
    uint64_t left = (*(struct node *const *)a)->guid, right = (*(struct node *const *)b)->guid;
    return (left > right) - (left < right);
}

/* As if nothing had been lost: in discovery's order, and named by the descriptions. */
static struct fabric *rebuilt(struct fabric *found)
{
    struct fabric *fabric = fabric_new();
    qsort(found->nodes.at, found->nodes.count, sizeof *found->nodes.at, compare_guids);
    for (size_t i = 0; i < found->nodes.count; i++)
        found->nodes.at[i]->index = i;
    fabric_merge(fabric, found);
    fabric_free(found);
    return fabric;
}

struct fabric *gaps_local_node(struct engine *engine, uint64_t m_key)
{
    struct node stranger = {.type = NODE_SWITCH};
    struct port here = {&stranger, .route = &(struct route){0}, .m_key = m_key};
    struct mad_request request = {0};
    stranger.ports = &here;
    smp_get(&request, &here, IB_ATTR_NODE_INFO, 0);
    struct mad_reply reply = engine_call(engine, &request);

    struct found_node found = {0};
    memcpy(found.node_info, reply.payload, sizeof found.node_info);
    struct fabric *fabric = fabric_new();
    struct node *node =
        reply.outcome == MAD_OK ? discover_add_node(fabric, &found, &(struct error){0}) : NULL;
    bool is_switch = node && node->type == NODE_SWITCH;
    unsigned number = is_switch ? 0 : wire_field(reply.payload, IB_NODE_LOCAL_PORT_F);
    if (!node || number > node->port_count || !(number || is_switch)) {
        fabric_free(fabric);
        return NULL;
    }
    fabric->local = &node->ports[number];
    fabric->local->guid = wire_field64(reply.payload, IB_NODE_PORT_GUID_F);
    fabric_index(fabric);
    return fabric;
}

struct fabric *gaps_fill(struct engine *engine, struct fabric *found, uint64_t m_key,
                         struct error *error)
{
    return gaps_fill_within(engine, found, m_key, (struct bounds){0}, error);
}

struct fabric *gaps_fill_within(struct engine *engine, struct fabric *found, uint64_t m_key,
                                struct bounds bounds, struct error *error)
{
    struct filling filling = {found, m_key, bounds};
    /* An answer at the second asking shows that packets are lost, so silence proves less. */
    for (unsigned pass = 0; pass < PASSES; pass++) {
        size_t before = filling.filled;
        run_pass(&filling, engine);
        if (filling.filled == before || !gaps_count(found))
            break;
    }
    vec_free(&filling.ports);
    vec_free(&filling.tasks);
    if (!filling.stopped)
        return filling.filled ? rebuilt(found) : found;
    fabric_free(found);
    error_set(error, "discovery was stopped");
    return NULL;
}
