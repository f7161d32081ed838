/* What each waiting port may be waiting for: the outputs of the next switch to which some route
 * turns. A switch has an entry for every LID, but most are never used, so routes are followed from
 * the senders that are held back to the hosts that receive. */
#include "sm/mad/read.h"
#include "survey.h"

#include <sys/param.h>

/* An output that carries less than this part of a full link takes none of its large flows. */
#define FORK_PART 0.25

static bool may_wait(const struct outlet *outlet)
{
    return outlet->state == OUTLET_WAITING || outlet->state == OUTLET_BLIND;
}

/* A full link shows no waiting, but what is held back before it goes on through it. */
static bool may_carry_backlog(const struct outlet *outlet)
{
    return may_wait(outlet) || (outlet->state == OUTLET_FULL && is_switch(outlet));
}

/* ---- Reading ---- */

struct involved {
    struct port_list switches; /* each by its port 0 */
    bool *listed;              /* by node index */
};

static void involve(struct involved *involved, const struct outlet *outlet)
{
    struct node *node = outlet->port->node;
    if (is_switch(outlet) && !involved->listed[node->index])
        *vec_add(&involved->switches) = node->ports;
    involved->listed[node->index] = true;
}

/* Those at either end of a waiting port, and past them by blind and full ports. */
static struct port_list involved_switches(struct survey *survey)
{
    struct involved involved = {.listed = xcalloc(survey->node_count, sizeof(bool))};
    vec_each (outlet, &survey->waiting) {
        involve(&involved, *outlet);
        involve(&involved, (*outlet)->peer);
    }
    for (size_t i = 0; i < involved.switches.count; i++) {
        const struct node *node = involved.switches.at[i]->node;
        each_outlet (outlet, survey, node)
            if (may_carry_backlog(outlet))
                involve(&involved, outlet->peer);
        survey_pause(survey, node->port_count);
    }
    free(involved.listed);
    return involved.switches;
}

/* Only the blocks with the LIDs of hosts that receive. */
static void read_routes(struct survey *survey, const struct port_list *switches,
                        struct known_routes *routes, enum mad_priority priority,
                        struct progress *progress)
{
    bool wanted[LFT_BLOCKS] = {0};
    size_t blocks = 0;
    vec_each (destination, &survey->destinations) {
        size_t block = MIN(destination->lid, FABRIC_MAX_LID) / LFT_BLOCK_LIDS;
        wanted[block] |= destination->receives;
        blocks = MAX(blocks, block + 1);
    }
    routes_want(routes, wanted, blocks);
    routes_read(routes, survey->session, switches, blocks, priority, progress);
    survey->receivers_only = routes->lfts.wanted;
    vec_each (port, switches) {
        const struct lft *table = routes_table(routes, survey->session, (*port)->node);
        survey->routes[(*port)->node->index].table = table;
        survey->unread_tables += !table;
    }
}

static void want_qos_tables(struct port_list *ports, const struct outlet *outlet)
{
    struct port *port = outlet->port;
    if (!port->node->stale && port->vls > 1 &&
        (!port->live.low || !port_mapped_vls(port, STAGE_LIVE)))
        *vec_add(ports) = port;
}

/* Totals do not say whether a host uses its VL without weight. Its neighbours' tables may hint. */
static bool has_doubtful_sender(const struct survey *survey, const struct node *node)
{
    each_outlet (outlet, survey, node) {
        const struct outlet *host = outlet->peer;
        if (!is_switch(host) && host->state == OUTLET_WAITING && !host->waiting_vls &&
            unweighted_vls(host->port))
            return true;
    }
    return false;
}

static void read_qos_tables(struct survey *survey, const struct port_list *switches,
                            enum mad_priority priority, struct progress *progress)
{
    struct port_list ports = {0};
    vec_each (port, switches) {
        bool all_hosts = has_doubtful_sender(survey, (*port)->node);
        each_outlet (outlet, survey, (*port)->node) {
            if (outlet->state != OUTLET_CALM)
                want_qos_tables(&ports, outlet);
            if (!is_switch(outlet->peer) && (all_hosts || outlet->peer->state == OUTLET_WAITING))
                want_qos_tables(&ports, outlet->peer);
        }
        survey_pause(survey, 20 * (size_t)(*port)->node->port_count);
    }
    if (ports.count && survey->session->engine)
        read_ports(survey->session, &ports, READ_OVERVIEW | READ_MISSING, priority, progress);
    vec_free(&ports);
}

static void list_destinations(struct survey *survey)
{
    vec_each (each, survey->hosts) {
        const struct port *port = *each;
        struct outlet *host = &survey->outlets[port->index];
        if (!host->peer || !port->lid)
            continue;
        /* A host that has stopped taking anything is still being sent to. */
        bool receives = !(host->peer->load < NO_LOAD) || host->peer->state == OUTLET_WAITING;
        for (unsigned offset = 0; offset < 1U << port->lmc; offset++)
            *vec_add(&survey->destinations) =
                (struct destination){port->lid + offset, receives, host};
        survey_pause(survey, 20);
    }
}

/* ---- Following routes ---- */

struct outlet *routed_outlet(const struct survey *survey, const struct node *node, unsigned lid)
{
    const struct lft *table = survey->routes[node->index].table;
    unsigned number = lid < table->lids ? table->out[lid] : 0;
    return number && number <= node->port_count ? outlet_at(survey, node, number) : NULL;
}

/* False if it was marked already. */
static bool mark_held(struct survey *survey, const struct node *node, size_t destination)
{
    struct switch_routes *routes = &survey->routes[node->index];
    if (!routes->held)
        routes->held = xcalloc(survey->destinations.count / 64 + 1, sizeof *routes->held);
    uint64_t *word = &routes->held[destination / 64], bit = 1ULL << destination % 64;
    bool fresh = !(*word & bit);
    *word |= bit;
    return fresh;
}

/* Along one route, for as long as its ports wait and it has not been followed before. */
static void follow(struct survey *survey, struct outlet *outlet, size_t destination)
{
    unsigned lid = survey->destinations.at[destination].lid;
    while (may_carry_backlog(outlet)) {
        const struct node *node = outlet->peer->port->node;
        struct outlet *next =
            survey->routes[node->index].table ? routed_outlet(survey, node, lid) : NULL;
        if (!next)
            return;
        port_set_add(&outlet->causes, next->port->number);
        if (!mark_held(survey, node, destination))
            return;
        outlet = next;
    }
}

/* Counters do not tell where a host sends to, so it may be any that receives. */
static void follow_from_senders(struct survey *survey, const struct node *node)
{
    bool has_sender = false;
    each_outlet (outlet, survey, node)
        has_sender |= !is_switch(outlet->peer) && may_wait(outlet->peer);
    if (!has_sender || !survey->routes[node->index].table)
        return;

    struct port_set taken = {0};
    for (size_t i = 0; i < survey->destinations.count; i++) {
        const struct destination *destination = &survey->destinations.at[i];
        struct outlet *first =
            destination->receives ? routed_outlet(survey, node, destination->lid) : NULL;
        if (!first)
            continue;
        port_set_add(&taken, first->port->number);
        if (may_carry_backlog(first) && mark_held(survey, node, i))
            follow(survey, first, i);
    }
    each_outlet (outlet, survey, node)
        if (!is_switch(outlet->peer) && may_wait(outlet->peer))
            outlet->peer->causes = taken;
    survey_pause(survey, 4 * survey->destinations.count);
}

/* ---- Keeping the turns that explain something ---- */

static bool may_hold_back(const struct outlet *feeder, const struct outlet *outlet)
{
    if (outlet->state == OUTLET_CALM || outlet == feeder->peer)
        return false;
    /* An output that moves gives each of its inputs a turn, unless one of its VLs has stopped. */
    if (feeder->load < NO_LOAD && outlet->load >= NO_LOAD && !stopped_vls(outlet) &&
        !unweighted_vls(outlet->port) &&
        (outlet->state == OUTLET_FULL || unweighted_vls(feeder->port)))
        return false;
    return lanes_meet(feeder, outlet);
}

/* Of the `turns`, or of all if that is NULL. */
static struct port_set causes_among(struct survey *survey, const struct outlet *feeder,
                                    const struct port_set *turns)
{
    const struct node *node = feeder->peer->port->node;
    struct port_set causes = {0};
    if (node->type != NODE_SWITCH)
        return causes;
    each_outlet (outlet, survey, node)
        if ((!turns || port_set_has(turns, outlet->port->number)) && may_hold_back(feeder, outlet))
            port_set_add(&causes, outlet->port->number);
    survey_pause(survey, 20 * (size_t)node->port_count);
    return causes;
}

static bool routes_are_known(const struct survey *survey, const struct outlet *outlet)
{
    return survey->routes[outlet->peer->port->node->index].table &&
           (!is_switch(outlet) || survey->routes[outlet->port->node->index].table);
}

static struct port_set causes_of(struct survey *survey, const struct outlet *feeder)
{
    return causes_among(survey, feeder, routes_are_known(survey, feeder) ? &feeder->causes : NULL);
}

/* A port's senders may each wait too little to be seen, and what it
 * holds may be for a host that gets nothing. Then every route through it is followed or, if not
 * all have been read, any turn may be taken. */
static void follow_from_strays(struct survey *survey, const struct node *node)
{
    struct port_set strays = {0};
    each_outlet (outlet, survey, node) {
        struct outlet *sender = outlet->peer;
        bool lost_sender = !is_switch(sender) && sender->state == OUTLET_WAITING;
        struct port_set causes = lost_sender ? causes_of(survey, sender) : strays;
        if (lost_sender && port_set_is_empty(&causes))
            memset(&sender->causes, 0xff, sizeof sender->causes);
        if (outlet->state != OUTLET_WAITING || !is_switch(outlet->peer))
            continue;
        causes = causes_of(survey, outlet);
        if (port_set_is_empty(&causes) && survey->receivers_only)
            memset(&outlet->causes, 0xff, sizeof outlet->causes);
        else if (port_set_is_empty(&causes))
            port_set_add(&strays, outlet->port->number);
    }
    if (port_set_is_empty(&strays) || !survey->routes[node->index].table)
        return;
    for (size_t i = 0; i < survey->destinations.count; i++) {
        struct outlet *first = routed_outlet(survey, node, survey->destinations.at[i].lid);
        if (first && port_set_has(&strays, first->port->number)) {
            mark_held(survey, node, i);
            follow(survey, first, i);
        }
    }
    survey_pause(survey, 4 * survey->destinations.count);
}

/* While its `causes` are still all the turns that routes take. */
static bool may_fork(const struct survey *survey, const struct outlet *link)
{
    size_t turns = 0;
    each_outlet (outlet, survey, link->peer->port->node)
        turns += port_set_has(&link->causes, outlet->port->number) &&
                 outlet_rate(outlet) > FORK_PART * outlet_rate(link);
    return turns > 1;
}

static void keep_causes(struct survey *survey, const struct node *node)
{
    each_outlet (input, survey, node) {
        struct outlet *feeder = input->peer;
        if (!may_carry_backlog(feeder) || feeder->peer != input)
            continue;
        feeder->may_fork = feeder->state == OUTLET_FULL && may_fork(survey, feeder);
        feeder->causes = causes_of(survey, feeder);
    }
}

void survey_find_causes(struct survey *survey, struct known_routes *routes,
                        enum mad_priority priority, struct progress *progress)
{
    struct port_list switches = involved_switches(survey);
    survey->adaptive = settings_adaptive_sls(&survey->session->config->settings);
    list_destinations(survey);
    if (!survey->adaptive)
        read_routes(survey, &switches, routes, priority, progress);
    /* Twice, since the senders' tables tell whether their neighbours' are needed. */
    read_qos_tables(survey, &switches, priority, progress);
    read_qos_tables(survey, &switches, priority, progress);

    vec_each (port, &switches)
        follow_from_senders(survey, (*port)->node);
    vec_each (port, &switches)
        follow_from_strays(survey, (*port)->node);
    vec_each (port, &switches)
        keep_causes(survey, (*port)->node);
    vec_free(&switches);
}
