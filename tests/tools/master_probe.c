/* For the master's tests on ibsim.
 *   master_probe three-levels   prints a small three-level fat-tree
 *   master_probe routes         reads every forwarding table and audits them
 *   master_probe join | leave   joins or leaves the default broadcast group, as IPoIB would */
#include "sm/mad/discover.h"
#include "sm/mad/smp.h"
#include "sm/session.h"
#include "support/nets.h"
#include "support/route_audit.h"

#include <infiniband/umad_sa_mcm.h>

struct tables {
    struct session *session;
    struct map blocks; /* by node and block */
};

static unsigned read_route(void *context, const struct node *node, unsigned lid)
{
    struct tables *tables = context;
    uint64_t key = (uint64_t)node->index << 16 | lid / IB_SMP_DATA_SIZE;
    struct mad_reply *reply = map_get(&tables->blocks, key);
    if (!reply) {
        struct mad_request request = {0};
        smp_get(&request, node->ports, IB_ATTR_LINEARFORWTBL, lid / IB_SMP_DATA_SIZE);
        map_put(&tables->blocks, key, reply = xcalloc(1, sizeof *reply));
        *reply = engine_call(tables->session->engine, &request);
    }
    bool forwards = reply->outcome == MAD_OK && lid <= node->sw.linear_top;
    return forwards ? reply->payload[lid % IB_SMP_DATA_SIZE] : UINT8_MAX;
}

static bool audit_routes(struct session *session)
{
    struct tables tables = {session};
    struct route_audit audit = route_audit(session->fabric, read_route, &tables);
    size_t idle = 0;
    fabric_each_port (port, session->fabric)
        idle += port->peer && port->node->type == NODE_SWITCH && !audit.paths[port->index];
    printf("%zu pairs, %zu unreachable, %s, %zu idle\n", audit.pairs, audit.unreachable,
           audit.has_cycle ? "a cycle" : "no cycle", idle);
    map_clear(&tables.blocks, free);
    free(audit.paths);
    return !audit.unreachable && !audit.has_cycle;
}

static bool change_membership(struct session *session, unsigned method)
{
    const struct port *local = session->fabric->local;
    uint64_t gid[] = {htobe64(local->gid_prefix), htobe64(local->guid)};
    struct umad_sa_mcmember_record record = {
        .mgid = {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff},
        .pkey = 0xffff,
        .scope_state = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER};
    memcpy(record.portgid, gid, sizeof gid);
    struct mad_request request = {
        .address = {.lid = local->sm_lid, .qp = 1},
        .class = IB_SA_CLASS,
        .method = method,
        .attribute = UMAD_SA_ATTR_MCMEMBER_REC,
        .component_mask = UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID |
                          UMAD_SA_MCM_COMP_MASK_PKEY | UMAD_SA_MCM_COMP_MASK_JOIN_STATE};
    memcpy(request.payload, &record, sizeof record);
    struct mad_reply reply = engine_call(session->engine, &request);
    puts(mad_reply_text(&reply).text);
    return reply.outcome == MAD_OK;
}

int main(int argc, char **argv)
{
    const char *verb = argc == 2 ? argv[1] : "";
    if (!strcmp(verb, DISCOVER_ARGUMENT))
        return discover_main();
    if (!strcmp(verb, "three-levels")) {
        char *net = net_three_levels(4, 3);
        fputs(net, stdout);
        free(net);
        return 0;
    }
    struct error error;
    struct session_options options = {.ca = "ibsim0", .files.no_defaults = true};
    struct session *session = session_open(&options, &error);
    bool done = session && session_attach(session, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.text);
    else if (!strcmp(verb, "routes"))
        done = audit_routes(session);
    else
        done = change_membership(session,
                                 strcmp(verb, "join") ? UMAD_SA_METHOD_DELETE : UMAD_METHOD_SET);
    if (session)
        session_close(session);
    return !done;
}
