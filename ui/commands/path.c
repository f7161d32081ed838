/* `path`: what the SA answers for two ports, and what becomes of their packets at each hop. */
#include "path.h"

#include "sm/master.h"
#include "sm/session/trace.h"
#include "tuning.h"

enum {
    QOS_CLASS_MAX = 0xfff,
};

#define HOP_SECONDS 0.25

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

/* In the shell it takes two samples, so a script that only wants the SL may do without. */
static bool measure_hops(struct call *call, const struct walk *walk)
{
    struct port_list ports = {0};
    for (unsigned i = 0; walk && !call_flag(call, "no-load") && i < walk->hop_count; i++)
        if (port_carries_traffic(walk->hops[i].out))
            *vec_add(&ports) = walk->hops[i].out;
    bool measured = ports.count && call_sample_twice(call, &ports, HOP_SECONDS);
    vec_free(&ports);
    return measured;
}

static enum status answer(struct call *call, const struct fabric *fabric,
                          const struct path_request *request, const struct walk *walk)
{
    struct session *session = call->session;
    bool measured = measure_hops(call, walk);
    bool engine_picks = session->config->settings.routing != ROUTING_PLAIN;
    struct sa_path sa = walk ? trace_sa(session, request) : (struct sa_path){0};
    int sl = engine_picks && sa.outcome == SA_PATH ? (int)sa.sl : -1;

    struct subnet *subnet = subnet_new(session->config, fabric, NULL);
    if (!master_is_active(session->master))
        subnet_heed_line_ends(subnet);
    struct path_report report = {session->config,
                                 subnet,
                                 *request,
                                 path_match(subnet, request, walk),
                                 walk,
                                 session->options.low_turn,
                                 sl,
                                 workspace_unsaved_files(session->workspace),
                                 sa,
                                 measured ? session->monitor : NULL};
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
    struct port *source = call_endpoint(call, call->argv[0]);
    struct port *destination = source ? call_endpoint(call, call->argv[1]) : NULL;
    if (!destination)
        return STATUS_USAGE;
    request->source = source = port_agent(source);
    request->destination = destination = port_agent(destination);

    struct walk walk;
    if (session->engine && !trace_route(session, source, destination, &walk, &call->result))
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
    {"no-load", NULL, "do not read the hops' counters, which takes a quarter of a second"},
    {NULL},
};

const struct command path_commands[] = {
    {"path", "SRC DST", "the rule and the SL for two ports, and each hop's VL, share and load", 2,
     2, COMMAND_WAITS | COMMAND_JSON, path_flags, path},
    {NULL},
};
