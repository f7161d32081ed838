/* `flow`, `drain` and `cable`: the traffic, the receivers and the cables of a simulated fabric. */
#include "sm/sim.h"
#include "qos/model/target.h"
#include "ui/command.h"

#include <fnmatch.h>
#include <sys/param.h>

static const struct {
    const char *name, *text;
} flow_states[] = {
    [FLOW_RUNNING] = {"running", "held back at"},
    [FLOW_NO_PATH] = {"no-path", "no path from the SA"},
    [FLOW_NO_ROUTE] = {"no-route", "no route past"},
    [FLOW_DROPPED] = {"dropped", "dropped at"},
    [FLOW_STALLED] = {"stalled", "stalled at"},
};

struct flows {
    struct sim_flow_status *at;
    size_t count, capacity;
};

static bool is_simulated(struct call *call)
{
    return call->session->sim ||
           fail(&call->result, "%s works only on a simulated fabric: --demo or --topology FILE",
                call->command->name);
}

static struct flows flows_matching(struct sim *sim, const char *glob)
{
    struct flows flows = {0};
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(sim, i, &status); i++)
        if (!fnmatch(glob, status.flow.name, 0))
            *vec_add(&flows) = status;
    return flows;
}

static json_t *flow_json(const struct sim_flow_status *status)
{
    const struct sim_flow *flow = &status->flow;
    const struct sim_port *held = status->held_up_at;
    return json_pack(
        "{ss ss ss so sb sf sf ss so sb}", "name", flow->name, "source",
        sim_port_name(flow->source).text, "destination", sim_port_name(flow->destination).text,
        "sl", status->sl == SL_FROM_SA ? json_null() : json_integer(status->sl), "sl_from_sa",
        flow->sl == SL_FROM_SA, "offered_gbps", flow->gbps, "delivered_gbps", status->gbps, "state",
        flow_states[status->state].name, "held_at",
        held ? json_string(sim_port_name(held).text) : json_null(), "victim", status->is_victim);
}

/* As the rest of the program calls it, once it has been discovered. */
static struct label shown_name(const struct fabric *fabric, const struct sim_port *port)
{
    const struct port *found = sim_port_in(fabric, port);
    return found ? port_name(found) : sim_port_name(port);
}

static struct label flow_note(const struct fabric *fabric, const struct sim_flow_status *status)
{
    const struct sim_flow *flow = &status->flow;
    if (status->is_victim)
        return label_printf("  victim of %s", shown_name(fabric, status->held_up_at).text);
    if (status->held_up_at)
        return label_printf("  %s %s", flow_states[status->state].text,
                            shown_name(fabric, status->held_up_at).text);
    if (status->state != FLOW_RUNNING)
        return label_printf("  %s", flow_states[status->state].text);
    if (flow->on && flow->off)
        return label_printf("  %u s on, %u s off", flow->on, flow->off);
    return (struct label){0};
}

static void print_flow(FILE *out, const struct fabric *fabric, int width,
                       const struct sim_flow_status *status)
{
    const struct sim_flow *flow = &status->flow;
    struct label sl = status->sl == SL_FROM_SA ? label_printf("-") : label_printf("%d", status->sl);
    fprintf(out, "%-*s %-*s %-*s %2s%-3s %7.1f %7.1f%s\n", width, flow->name, width,
            shown_name(fabric, flow->source).text, width,
            shown_name(fabric, flow->destination).text, sl.text,
            flow->sl == SL_FROM_SA ? " SA" : "", flow->gbps, status->gbps,
            flow_note(fabric, status).text);
}

static void print_flows(FILE *out, const struct fabric *fabric, const struct flows *flows)
{
    size_t width = 11;
    for (size_t i = 0; i < flows->count; i++) {
        width = MAX(width, strlen(flows->at[i].flow.name));
        width = MAX(width, strlen(shown_name(fabric, flows->at[i].flow.source).text));
        width = MAX(width, strlen(shown_name(fabric, flows->at[i].flow.destination).text));
    }
    fprintf(out, "%-*s %-*s %-*s SL    OFFERED ARRIVES (Gb/s, simulated)\n", (int)width, "FLOW",
            (int)width, "FROM", (int)width, "TO");
    for (size_t i = 0; i < flows->count; i++)
        print_flow(out, fabric, (int)width, &flows->at[i]);
}

static enum status list_flows(struct call *call, const struct flows *flows)
{
    if (call->json) {
        json_t *list = json_array();
        for (size_t i = 0; i < flows->count; i++)
            json_array_append_new(list, flow_json(&flows->at[i]));
        call_print_json(call, json_pack("{so}", "flows", list));
    } else {
        print_flows(call->out, call->session->fabric, flows);
    }
    return call_end(call, STATUS_OK, "%s", text_count(flows->count, "flow").text);
}

static bool set_end(struct call *call, const char *target, struct sim_port **end)
{
    const struct port *port = call_endpoint(call, target);
    if (port)
        *end = sim_port_of(call->session->sim, port);
    return port;
}

static bool apply_setting(struct call *call, struct sim_flow *flow, const char *text)
{
    if (!strncmp(text, "from=", strlen("from=")))
        return set_end(call, text + strlen("from="), &flow->source);
    if (!strncmp(text, "to=", strlen("to=")))
        return set_end(call, text + strlen("to="), &flow->destination);
    return sim_flow_parse_setting(flow, text, &call->result);
}

static bool apply_settings(struct call *call, struct sim_flow *flow)
{
    for (int i = 1; i < call->argc; i++)
        if (!apply_setting(call, flow, call->argv[i]))
            return false;
    if (!flow->source || !flow->destination)
        return fail(&call->result,
                    "no flow is called %s; a new one needs from= and to=", flow->name);
    if (flow->source == flow->destination)
        return fail(&call->result, "%s would go from %s to itself", flow->name,
                    sim_port_name(flow->source).text);
    return true;
}

static bool start_flow(struct call *call, struct flows *flows)
{
    struct sim_flow *flow = &vec_add(flows)->flow;
    *flow = (struct sim_flow){.gbps = SIM_DEFAULT_GBPS, .sl = SL_FROM_SA};
    if (!*call->argv[0] || strlen(call->argv[0]) >= sizeof flow->name)
        return fail(&call->result, "a flow's name has 1 to %zu characters", sizeof flow->name - 1);
    snprintf(flow->name, sizeof flow->name, "%s", call->argv[0]);
    text_sanitize(flow->name);
    return true;
}

static enum status change_flows(struct call *call, struct flows *flows)
{
    struct session *session = call->session;
    bool is_new = !flows->count;
    if (is_new && !start_flow(call, flows))
        return STATUS_USAGE;
    vec_each (each, flows)
        if (!apply_settings(call, &each->flow))
            return STATUS_USAGE;
    vec_each (each, flows)
        sim_set_flow(session->sim, &each->flow);
    lock_release(&session->lock);
    sim_reconnect_flows(session->sim);
    lock_take(&session->lock);
    return call_end(call, STATUS_OK, "%s %s", text_count(flows->count, "flow").text,
                    is_new ? "added" : "changed");
}

static enum status remove_flows(struct call *call, const struct flows *flows)
{
    for (size_t i = 0; i < flows->count; i++)
        sim_remove_flow(call->session->sim, flows->at[i].flow.name);
    return call_end(call, STATUS_OK, "%s removed", text_count(flows->count, "flow").text);
}

static enum status run_flow(struct call *call)
{
    if (!is_simulated(call))
        return STATUS_USAGE;
    struct flows flows = flows_matching(call->session->sim, call->argc ? call->argv[0] : "*");
    bool removing = call->argc == 2 && !strcmp(call->argv[1], "remove");
    enum status status;
    if (call->argc > 1 && !removing)
        status = change_flows(call, &flows);
    else if (call->argc && !flows.count)
        status =
            call_end(call, STATUS_USAGE, "no flow is called %s; `flow` lists them", call->argv[0]);
    else
        status = removing ? remove_flows(call, &flows) : list_flows(call, &flows);
    vec_free(&flows);
    return status;
}

static enum status run_cable(struct call *call)
{
    bool plug = !strcmp(call->argv[1], "plug");
    if (!plug && strcmp(call->argv[1], "pull") != 0)
        return call_end(call, STATUS_USAGE, "say pull or plug, not \"%s\"", call->argv[1]);
    if (!is_simulated(call))
        return STATUS_USAGE;
    /* The simulator knows a port by name even while its node is cut off. */
    struct sim *sim = call->session->sim;
    struct sim_port *port = sim_port_named(sim, call->argv[0]);
    if (!port && !set_end(call, call->argv[0], &port))
        return STATUS_USAGE;
    if (!sim_set_cable(sim, port, plug))
        return call_end(call, STATUS_USAGE, "%s has no cable", sim_port_name(port).text);
    return call_end(call, STATUS_OK, "the simulated cable at %s is %s", sim_port_name(port).text,
                    plug ? "plugged in" : "pulled");
}

static enum status run_drain(struct call *call)
{
    struct sim_port *port;
    double gbps;
    if (!is_simulated(call) || !set_end(call, call->argv[0], &port) ||
        !sim_parse_drain(call->argv[1], &gbps, &call->result))
        return STATUS_USAGE;
    struct label name = shown_name(call->session->fabric, port);
    if (!sim_set_drain(call->session->sim, port, gbps))
        return call_end(call, STATUS_USAGE, "%s is a switch's port; name a host", name.text);
    if (!gbps)
        return call_end(call, STATUS_OK, "the simulated %s takes in all that arrives", name.text);
    return call_end(call, STATUS_OK, "the simulated %s takes in %g Gb/s at most", name.text, gbps);
}

const struct command sim_commands[] = {
    {.name = "flow",
     .arguments = "[NAME [remove|SETTING...]]",
     .summary = "list, change or add a simulated fabric's flows: from= to= gbps= sl=",
     .max_arguments = ANY_NUMBER,
     .traits = COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON | COMMAND_PROMPT_ONLY,
     .run = run_flow},
    {.name = "drain",
     .arguments = "TARGET GBPS|full",
     .summary = "make a host of a simulated fabric a slow receiver",
     .min_arguments = 2,
     .max_arguments = 2,
     .traits = COMMAND_FABRIC | COMMAND_WAITS | COMMAND_PROMPT_ONLY,
     .run = run_drain},
    {.name = "cable",
     .arguments = "TARGET pull|plug",
     .summary = "pull or restore a cable of a simulated fabric",
     .min_arguments = 2,
     .max_arguments = 2,
     .traits = COMMAND_FABRIC | COMMAND_WAITS | COMMAND_PROMPT_ONLY,
     .run = run_cable},
    {0},
};
