#include "sm/session/trace.h"

#include "sm/mad/path_record.h"
#include "sm/mad/read.h"
#include "sm/mad/sa_query.h"

enum {
    WITHOUT_SELECTOR = 0x3f,
};

/* The switches' tables are kept, so that the second walk sends nothing. */
struct forwarding {
    struct session *session;
    struct lfts lfts;
    const struct node *silent;
};

static int ask_switch(void *context, const struct node *node, unsigned lid)
{
    struct forwarding *forwarding = context;
    struct port *port = node->ports;
    if (!forwarding->silent && read_lfts(forwarding->session, &(struct port_list){&port, 1},
                                         &forwarding->lfts, PRIORITY_OPERATOR, NULL))
        forwarding->silent = node;
    return lfts_route(&forwarding->lfts, node, lid);
}

/* Once to find the ports, and again with their tables read. */
bool trace_route(struct session *session, struct port *source, struct port *destination,
                 struct walk *walk, struct error *error)
{
    if (!destination->lid)
        return fail(error, "%s has no LID: no subnet manager has brought it up",
                    port_name(destination).text);
    bool wanted[(UINT16_MAX + 1) / LFT_BLOCK_LIDS] = {false};
    wanted[destination->lid / LFT_BLOCK_LIDS] = true;
    struct forwarding forwarding = {session, {.wanted = wanted}};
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
    lfts_clear(&forwarding.lfts);
    return !forwarding.silent ||
           fail(error, "%s does not answer for its forwarding table", forwarding.silent->name);
}

struct sa_path trace_sa(struct session *session, const struct path_request *path)
{
    struct mad_reply reply = session->fabric->local->sm_lid
                                 ? sa_query_path(session, path)
                                 : (struct mad_reply){.outcome = MAD_REJECTED};
    if (reply.outcome == MAD_REJECTED && reply.status == SA_NO_RECORDS)
        return (struct sa_path){SA_NO_PATH};
    /* A simulated fabric that came with its LIDs has no SA to be missed. */
    if (reply.outcome != MAD_OK)
        return (struct sa_path){session->sim ? SA_NOT_ASKED : SA_SILENT};
    struct path_record record;
    memcpy(&record, reply.payload, sizeof record);
    return (struct sa_path){SA_PATH,
                            be16toh(record.class_sl) % SL_COUNT,
                            be16toh(record.pkey),
                            record.mtu & WITHOUT_SELECTOR,
                            record.rate & WITHOUT_SELECTOR,
                            record.life & WITHOUT_SELECTOR};
}
