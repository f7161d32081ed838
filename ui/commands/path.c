/* `path`: what the SA answers for two ports, and what becomes of their packets at each hop. */
#include "ui/path.h"

#include "qos/target.h"
#include "sm/read.h"
#include "sm/sa_query.h"
#include "sm/smp.h"
#include "sm/wire.h"

enum {
    LFT_BLOCK_LIDS = 64,
    QOS_CLASS_MAX = 0xfff,
};

/* What the switches said, so that the second walk sends nothing. */
struct forwarding {
    struct session *session;
    VEC(struct answer {
        const struct node *node;
        int out;
    })
    answers;
    const struct node *silent;
};

static int ask_switch(void *context, const struct node *node, unsigned lid)
{
    struct forwarding *forwarding = context;
    vec_each (answer, &forwarding->answers)
        if (answer->node == node)
            return answer->out;

    struct mad_request request = {0};
    smp_get(&request, node->ports, IB_ATTR_LINEARFORWTBL, lid / LFT_BLOCK_LIDS);
    struct mad_reply reply = engine_call(forwarding->session->engine, &request);
    int out = reply.outcome == MAD_OK ? reply.payload[lid % LFT_BLOCK_LIDS] : -1;
    if (reply.outcome != MAD_OK && reply.outcome != MAD_REJECTED)
        forwarding->silent = node;
    *vec_add(&forwarding->answers) = (struct answer){node, out};
    return out;
}

/* Once to find the ports, and again with their tables read. */
static bool walk_fabric(struct call *call, struct port *source, struct port *destination,
                        struct walk *walk)
{
    if (!destination->lid)
        return fail(&call->result, "%s has no LID: no subnet manager has brought it up",
                    port_name(destination).text);
    struct forwarding forwarding = {call->session};
    path_walk(source, destination, destination->lid, ask_switch, &forwarding, walk);
    struct port_list ports = {0};
    for (unsigned i = 0; i < walk->hop_count; i++)
        *vec_add(&ports) = walk->hops[i].out;
    if (port_carries_traffic(destination))
        *vec_add(&ports) = destination;
    if (ports.count)
        read_ports(call->session, &ports, READ_PORT_INFO | READ_WHOLE, PRIORITY_OPERATOR, NULL);
    path_walk(source, destination, destination->lid, ask_switch, &forwarding, walk);
    vec_free(&ports);
    vec_free(&forwarding.answers);
    return !forwarding.silent || fail(&call->result, "%s does not answer for its forwarding table",
                                      forwarding.silent->name);
}

/* Only the SA knows the SL that a deadlock-avoiding engine picks. -1 if it does not say. */
static int ask_sa(struct session *session, const struct path_request *path)
{
    struct mad_reply reply = sa_query_path(session, path);
    return reply.outcome == MAD_OK ? (int)wire_field(reply.payload, IB_SA_PR_SL_F) : -1;
}

static bool read_request(struct call *call, struct path_request *request)
{
    uint64_t pkey = 0, service_id = 0, qos_class = 0, sl = 0;
    bool read = call_flag_uint(call, "pkey", UINT16_MAX, &pkey) &&
                call_flag_uint(call, "service-id", UINT64_MAX, &service_id) &&
                call_flag_uint(call, "qos-class", QOS_CLASS_MAX, &qos_class) &&
                call_flag_uint(call, "sl", SL_COUNT - 1, &sl);
    *request = (struct path_request){
        .has_pkey = call_flag(call, "pkey"),
        .has_service_id = call_flag(call, "service-id"),
        .has_qos_class = call_flag(call, "qos-class"),
        .has_sl = call_flag(call, "sl"),
        .pkey = pkey,
        .service_id = service_id,
        .qos_class = qos_class,
        .sl = sl,
    };
    return read;
}

static enum status answer(struct call *call, const struct fabric *fabric,
                          const struct path_request *request, const struct walk *walk)
{
    struct session *session = call->session;
    bool engine_picks = session->config->settings.routing != ROUTING_PLAIN;
    int sl = engine_picks && walk ? ask_sa(session, request) : -1;

    struct subnet *subnet = subnet_new(session->config, fabric, NULL);
    struct path_report report = {session->config,
                                 subnet,
                                 *request,
                                 path_match(subnet, request, walk),
                                 walk,
                                 session->options.low_turn,
                                 sl,
                                 workspace_unsaved_files(session->workspace)};
    enum path_refusal refusal = report.answer.refusal;
    bool has_sl = refusal == PATH_GRANTED || refusal == PATH_NO_ROUTE ||
                  (refusal == PATH_SL_DROPPED && walk && walk->dropped_sls >> report.answer.sl & 1);
    if (!engine_picks && has_sl)
        report.carried_sl = (int)report.answer.sl;

    if (call->json)
        call_print_json(call, path_json(&report));
    else
        path_print(call->out, &report);
    enum status status = refusal ? call_end(call, STATUS_FAILED, "no path: %s",
                                            path_refusal_text(&report.answer, request).text)
                                 : STATUS_OK;
    subnet_free(subnet);
    return status;
}

static enum status answer_on_fabric(struct call *call, struct path_request *request)
{
    struct session *session = call->session;
    struct port *source = target_endpoint(session->fabric, call->argv[0], &call->result);
    struct port *destination =
        source ? target_endpoint(session->fabric, call->argv[1], &call->result) : NULL;
    if (!destination)
        return STATUS_USAGE;
    request->source = source = port_agent(source);
    request->destination = destination = port_agent(destination);

    struct walk walk;
    if (session->engine && !walk_fabric(call, source, destination, &walk))
        return STATUS_FAILED;
    return answer(call, session->fabric, request, session->engine ? &walk : NULL);
}

/* Each GUID is taken for an adapter's port. */
static enum status answer_from_files(struct call *call, struct path_request *request)
{
    struct fabric *ends = fabric_new();
    const struct port **ports[] = {&request->source, &request->destination};
    bool are_guids = true;
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        uint64_t guid = 0;
        are_guids &= !strncasecmp(call->argv[i], "0x", 2) &&
                     text_to_uint(call->argv[i], UINT64_MAX, "", &guid, &(struct error){""}) &&
                     guid;
        struct node *node = fabric_add_node(ends, i + 1, NODE_CA, 1, call->argv[i]);
        node->guid = node->ports[1].guid = guid;
        *ports[i] = &node->ports[1];
    }
    enum status status = STATUS_USAGE;
    if (are_guids) {
        *call->result.text = '\0';
        status = answer(call, NULL, request, NULL);
    } else {
        error_set(&call->result, "%s\nWith two port GUIDs, path answers from the files alone.",
                  call->result.text);
    }
    fabric_free(ends);
    return status;
}

static enum status path(struct call *call)
{
    struct path_request request;
    if (!read_request(call, &request))
        return STATUS_USAGE;
    if (!call_files_are_current(call))
        return STATUS_FAILED;
    return call_attach(call) ? answer_on_fabric(call, &request) : answer_from_files(call, &request);
}

static const struct flag path_flags[] = {
    {"pkey", "PKEY", "the partition that the request names, as IPoIB, SRP and rdma_cm do"},
    {"service-id", "ID", "the request's service ID; rdma_cm's is 0x1060000 plus the port"},
    {"qos-class", "CLASS", "the request's QoS class, which is rdma_cm's type of service"},
    {"sl", "SL", "the SL that the request insists on"},
    {NULL},
};

const struct command path_commands[] = {
    {"path", "SRC DST", "the rule and the SL for two ports, and the VL and share at each hop", 2, 2,
     COMMAND_WAITS | COMMAND_JSON, path_flags, path},
    {NULL},
};
