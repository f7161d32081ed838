/* `through`: the hosts whose routes leave by a port, with their rates. */
#include "sm/session/jobs.h"
#include "sm/session/trace.h"
#include "tuning.h"

#include <math.h>

enum {
    ROWS_UNASKED = 12
};

struct host {
    const struct port *port;
    struct figure rate;
};

/* The hosts at one end of the routes. */
struct side {
    const char *heading, *verb;
    VEC(struct host) hosts;
};

static double rank_of(const struct host *host)
{
    return figure_has_value(host->rate) ? host->rate.value : INFINITY;
}

/* One without a rate may be the busiest, so it is never folded away as idle. */
static int busiest_first(const void *left, const void *right)
{
    const struct host *a = left, *b = right;
    int order = (rank_of(a) < rank_of(b)) - (rank_of(a) > rank_of(b));
    return order ? order : node_compare(&a->port->node, &b->port->node);
}

static void fill_side(struct side *side, struct session *session, const struct port_list *ports,
                      bool receiving)
{
    vec_each (port, ports) {
        struct traffic traffic = monitor_traffic(session->monitor, *port);
        *vec_add(&side->hosts) =
            (struct host){*port, receiving ? traffic.receive : traffic.transmit};
        lock_yield(&session->lock);
    }
    if (side->hosts.count)
        qsort(side->hosts.at, side->hosts.count, sizeof *side->hosts.at, busiest_first);
}

static void print_side(struct call *call, const struct side *side)
{
    size_t count = side->hosts.count;
    size_t rows = call_flag(call, "all") || count < ROWS_UNASKED ? count : ROWS_UNASKED;
    int width = 0;
    for (size_t i = 0; i < rows; i++)
        width = (int)fmax(width, (double)strlen(port_name(side->hosts.at[i].port).text));
    fprintf(call->out, "\n%s: %s\n", side->heading,
            count ? text_count(count, "host").text : "none");
    for (size_t i = 0; i < rows; i++) {
        const struct host *host = &side->hosts.at[i];
        const struct slurm_job *job = job_of(call->session, host->port->node);
        fprintf(call->out, "  %-*s  %s %10s", width, port_name(host->port).text, side->verb,
                figure_text(host->rate).text);
        if (job)
            fprintf(call->out, "  job %s (%s)", job->id, job->user);
        fputc('\n', call->out);
    }
    if (rows < count)
        fprintf(call->out, "  and %s; --all lists them\n",
                text_count(count - rows, "less busy host").text);
}

static json_t *json_side(const struct session *session, const struct side *side)
{
    json_t *list = json_array();
    vec_each (host, &side->hosts) {
        const struct slurm_job *job = job_of(session, host->port->node);
        json_t *object = json_port(host->port);
        json_object_update_new(
            object, json_pack("{so ss ss?}", "bps", json_number_or_null(host->rate.value), "source",
                              figure_kind_name(host->rate.kind), "job", job ? job->id : NULL));
        json_array_append_new(list, object);
    }
    return list;
}

static void report(struct call *call, const struct route_search *search,
                   const struct port_list *senders)
{
    struct session *session = call->session;
    const struct port *port = search->port;
    struct side from = {"From", "sends"}, to = {"To", "receives"};
    fill_side(&from, session, senders, false);
    fill_side(&to, session, &search->receivers, true);
    struct traffic own = monitor_traffic(session->monitor, port);
    bool adaptive = settings_adaptive_sls(&session->config->settings);
    if (call->json) {
        json_t *object = json_port(port);
        json_object_update_new(object, json_pack("{so so so sb sb}", "transmit_bps",
                                                 json_number_or_null(own.transmit.value), "senders",
                                                 json_side(session, &from), "receivers",
                                                 json_side(session, &to), "adaptive", adaptive,
                                                 "complete", !search->incomplete));
        call_print_json(call, object);
    } else {
        fprintf(call->out, "%s -> %s carries %s\n", port_name(port).text,
                port_name(port->peer).text, figure_text(own.transmit).text);
        print_side(call, &from);
        print_side(call, &to);
        fprintf(call->out, "\nA host's rate is its total, over all of its routes.%s\n",
                adaptive ? " Adaptive routing may send other hosts this way too." : "");
    }
    vec_free(&from.hosts);
    vec_free(&to.hosts);
}

static enum status search_and_report(struct call *call, struct port *port)
{
    struct route_search search = {port, .progress = &call->front->progress};
    struct port_list senders = {0}, measured = {0};
    trace_through(call->session, &search, false);
    *vec_add(&search.before) = port;
    vec_each (each, &search.before)
        if (node_is_host((*each)->node))
            *vec_add(&measured) = *vec_add(&senders) = *each;
    vec_each (each, &search.receivers)
        *vec_add(&measured) = *each;
    if (!node_is_host(port->node))
        *vec_add(&measured) = port;
    session_try_jobs(call->session);

    bool done = call_measure(call, &measured);
    if (done)
        report(call, &search, &senders);
    done = done && (!search.incomplete ||
                    fail(&call->result, "hosts may be missing: a switch did not give its "
                                        "forwarding table"));
    route_search_free(&search);
    vec_free(&senders);
    vec_free(&measured);
    return done && call_saw_whole_fabric(call, &call->result) ? STATUS_OK : STATUS_FAILED;
}

static enum status run_through(struct call *call)
{
    struct port_list ports = {0};
    if (!call->session->engine)
        return call_end(call, STATUS_USAGE, "a recording holds no forwarding tables");
    if (!call_tuned_ports(call, &ports))
        return STATUS_USAGE;
    struct port *port = ports.at[0];
    size_t count = ports.count;
    vec_free(&ports);
    if (count > 1)
        return call_end(call, STATUS_USAGE, "%s is %s; name one, such as \"%s\"", call->argv[0],
                        text_count(count, "port").text, port_name(port).text);
    if (!port->peer || !port_link_is_up(port))
        return call_end(call, STATUS_FAILED, "%s has no link that is up", port_name(port).text);
    return search_and_report(call, port);
}

static const struct flag through_flags[] = {
    {"all", NULL, "every host, not only the busiest"},
    {0},
};

const struct command through_commands[] = {
    {"through", "[TARGET]", "the hosts whose routes leave by one port, with their rates", 0, 1,
     COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON, through_flags, run_through},
    {0},
};
