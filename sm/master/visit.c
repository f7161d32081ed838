#include "visit.h"

/* One node's run of the port list. */
struct chain {
    size_t at, end;
    unsigned step;
    void *scratch;
};

struct tour {
    struct master *master;
    const struct visitor *visitor;
    void *context;
    struct port_list ports;
    VEC(struct chain) chains;
};

static struct visit visit_of(const struct tour *tour, const struct chain *chain)
{
    struct port *port = tour->ports.at[chain->at];
    return (struct visit){.master = tour->master,
                          .port = port,
                          .managed = managed_port(tour->master, port),
                          .step = chain->step,
                          .scratch = chain->scratch,
                          .context = tour->context};
}

static void leave_port(struct chain *chain)
{
    free(chain->scratch);
    chain->scratch = NULL;
    chain->step = 0;
    chain->at++;
}

static bool next_request(void *context, size_t item, unsigned step, struct mad_request *request)
{
    (void)step;
    struct tour *tour = context;
    struct chain *chain = &tour->chains.at[item];
    for (; chain->at < chain->end; leave_port(chain)) {
        if (!master_is_active(tour->master))
            continue;
        if (!chain->scratch && tour->visitor->scratch_bytes)
            chain->scratch = xcalloc(1, tour->visitor->scratch_bytes);
        struct visit visit = visit_of(tour, chain);
        if (tour->visitor->next(&visit, request))
            return true;
        *request = (struct mad_request){0};
    }
    return false;
}

static void take_reply(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    (void)step;
    struct tour *tour = context;
    struct chain *chain = &tour->chains.at[item];
    struct visit visit = visit_of(tour, chain);
    const struct visitor *visitor = tour->visitor;
    if (reply->outcome == MAD_OK ? visitor->done(&visit, reply->payload)
                                 : visitor->recover && visitor->recover(&visit, reply)) {
        chain->step++;
        return;
    }
    master_fault(tour->master, visit.port, "%s: %s", visitor->subject,
                 reply->outcome == MAD_OK ? "not kept as written" : mad_reply_text(reply).text);
    leave_port(chain);
    if (reply->outcome != MAD_OK && reply->outcome != MAD_REJECTED)
        chain->at = chain->end;
}

void visit_ports(struct master *master, port_filter *wanted, const struct visitor *visitor,
                 void *context)
{
    struct tour tour = {.master = master, .visitor = visitor, .context = context};
    fabric_each_node (node, master->fabric) {
        size_t first = tour.ports.count;
        node_each_port (port, node)
            if (wanted(master, port))
                *vec_add(&tour.ports) = port;
        if (tour.ports.count > first)
            *vec_add(&tour.chains) = (struct chain){.at = first, .end = tour.ports.count};
        lock_yield(&master->session->lock);
    }
    struct mad_batch batch = {.items = tour.chains.count,
                              .priority = PRIORITY_SCREEN,
                              .context = &tour,
                              .next = next_request,
                              .done = take_reply};
    if (batch.items)
        engine_run(master->session->engine, &batch);
    vec_each (chain, &tour.chains)
        free(chain->scratch);
    vec_free(&tour.chains);
    vec_free(&tour.ports);
}
