#include "sm/session/trace.h"

#include "sm/mad/read.h"
#include "sm/mad/sa_query.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

enum {
    LFT_BLOCK_LIDS = 64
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
bool trace_route(struct session *session, struct port *source, struct port *destination,
                 struct walk *walk, struct error *error)
{
    if (!destination->lid)
        return fail(error, "%s has no LID: no subnet manager has brought it up",
                    port_name(destination).text);
    struct forwarding forwarding = {session};
    path_walk(source, destination, destination->lid, ask_switch, &forwarding, walk);
    struct port_list ports = {0};
    for (unsigned i = 0; i < walk->hop_count; i++)
        *vec_add(&ports) = walk->hops[i].out;
    if (port_carries_traffic(destination))
        *vec_add(&ports) = destination;
    if (ports.count)
        read_ports(session, &ports, READ_PORT_INFO | READ_WHOLE, PRIORITY_OPERATOR, NULL);
    path_walk(source, destination, destination->lid, ask_switch, &forwarding, walk);
    vec_free(&ports);
    vec_free(&forwarding.answers);
    return !forwarding.silent ||
           fail(error, "%s does not answer for its forwarding table", forwarding.silent->name);
}

int trace_sl(struct session *session, const struct path_request *path)
{
    struct mad_reply reply = sa_query_path(session, path);
    return reply.outcome == MAD_OK ? (int)wire_field(reply.payload, IB_SA_PR_SL_F) : -1;
}
