/* `show`: the topology, or some ports' tables. */
#include "show.h"

#include "qos/config/side_files.h"
#include "qos/model/names.h"
#include "sm/mad/read.h"
#include "sm/master.h"

#include <inttypes.h>

/* Past this many SL2VL rows only a few a port are read, unless all are asked for. */
enum {
    ROWS_READ_UNASKED = 100000
};

/* Where the fabric does not fit the file, which `check` explains, only certain places are given. */
struct torus show_torus(const struct session *session)
{
    const struct torus_config *file = config_routed_torus(session->config);
    struct torus torus = {0};
    if (file)
        torus_place(file, session->fabric, &torus, &(struct error){""});
    return torus;
}

static void print_summary(struct call *call)
{
    struct session *session = call->session;
    const struct fabric *fabric = session->fabric;
    const struct manager *other = session_other_master(session);
    size_t routers = fabric_count_nodes(fabric, NODE_ROUTER);
    fprintf(call->out, "%s%s: %s, %s%s%s",
            session->transport ? session->transport->name : "recording",
            session->sim ? " (simulated)" : "",
            text_count(fabric_count_nodes(fabric, NODE_SWITCH), "switch").text,
            text_count(fabric_count_nodes(fabric, NODE_CA), "host").text, routers ? ", " : "",
            routers ? text_count(routers, "router").text : "");
    if (master_is_active(session->master))
        fputs("; ibqos is the master SM", call->out);
    else if (other)
        fprintf(call->out, "; the master SM is at %s", port_name(other->port).text);
    else if (session->managers_known)
        fputs("; no master SM answers", call->out);
    fputc('\n', call->out);
}

static void print_link(FILE *out, const struct port *port)
{
    fprintf(out, "  P%-3u %-7s ", port->number, link_state_name(port->state));
    if (port->gap && !port->known)
        fputs("(no answer)\n", out);
    else if (!port_carries_traffic(port))
        fprintf(out, "%s\n", port->known ? link_physical_state_name(port->physical_state) : "");
    else
        fprintf(out, "%-19s -> %s\n", link_rate_text(port->rate).text,
                port->peer ? port_name(port->peer).text : "(no answer)");
}

static void print_node(FILE *out, const struct node *node, const struct torus *torus)
{
    struct torus_place place;
    fprintf(out, "\n%s  0x%016" PRIx64 "  %s", node->name, node->guid, show_node_type(node));
    if (node->type == NODE_SWITCH)
        fprintf(out, ", level %u, LID %u", node->level, node->ports[0].lid);
    if (torus_place_of(torus, node, &place))
        fprintf(out, ", at %s", torus_place_text(place).text);
    fprintf(out, "%s\n", node->stale ? "  (stale)" : "");
    node_each_port (port, node)
        if (port->number)
            print_link(out, port);
}

static void print_topology(struct call *call)
{
    struct fabric *fabric = call->session->fabric;
    VEC(struct node *) nodes = {0};
    fabric_each_node (node, fabric)
        *vec_add(&nodes) = node;
    if (nodes.count)
        qsort(nodes.at, nodes.count, sizeof *nodes.at, node_compare);
    struct torus torus = show_torus(call->session);
    print_summary(call);
    vec_each (node, &nodes) {
        print_node(call->out, *node, &torus);
        lock_yield(&call->session->lock);
    }
    torus_free(&torus);
    vec_free(&nodes);
}

static enum status show_topology(struct call *call)
{
    read_managers(call->session);
    if (call->json)
        call_print_json(call, show_topology_json(call->session));
    else
        print_topology(call);
    call_saw_whole_fabric(call, &call->result);
    return STATUS_OK;
}

static size_t read_tables(struct call *call, const struct port_list *ports)
{
    size_t rows = 0;
    vec_each (port, ports)
        rows += port_input_count(*port);
    bool whole = rows <= ROWS_READ_UNASKED || call_flag(call, "all-inputs");
    if (!call->session->engine)
        return 0;
    size_t unread =
        read_ports(call->session, ports, READ_PORT_INFO | (whole ? READ_WHOLE : READ_OVERVIEW),
                   PRIORITY_OPERATOR, &call->front->progress);
    read_pkeys(call->session, ports, PRIORITY_OPERATOR, &call->front->progress);
    return unread;
}

static void print_tables(struct call *call, const struct port_list *ports)
{
    struct torus torus = show_torus(call->session);
    struct torus_place place;
    bool one_node = ports->count;
    vec_each (port, ports)
        one_node &= (*port)->node == ports->at[0]->node;
    if (one_node && torus_place_of(&torus, ports->at[0]->node, &place))
        fprintf(call->out, "%s is at %s in the %s\n\n", node_label(ports->at[0]->node).text,
                torus_place_text(place).text, torus_shape_text(&torus.shape).text);
    torus_free(&torus);
    show_print_tables(call->session, call->out, ports);
}

static enum status run_show(struct call *call)
{
    struct session *session = call->session;
    struct port_list ports = {0};
    if (!call->argc)
        return show_topology(call);
    if (!call_target(call, call->argv[0], &ports)) {
        vec_free(&ports);
        return STATUS_USAGE;
    }
    size_t unread = read_tables(call, &ports);
    if (call->json)
        call_print_json(call, show_tables_json(session, &ports));
    else
        print_tables(call, &ports);
    vec_free(&ports);
    if (unread && engine_port_is_gone(session->engine))
        return call_end(call, STATUS_USAGE, "%s is gone", session->transport->name);
    if (unread)
        error_set(&call->result, "%s could not be read in full", text_count(unread, "port").text);
    call_judge_gaps(call, call->argv[0], &call->result);
    return unread ? STATUS_FAILED : STATUS_OK;
}

static const struct flag show_flags[] = {
    {"all-inputs", NULL, "read every SL2VL row, even where there are over 100,000"},
    {0},
};

const struct command show_commands[] = {
    {"show", "[TARGET]", "the topology, or those ports' tables", 0, 1,
     COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON | COMMAND_NAMED, show_flags, run_show},
    {0},
};
