/* Which ports are roots. It is not the port that waits most: a full port that gets credits sends
 * all the time, and those that feed it wait. */
#include "survey.h"

#include <math.h>

/* A further full link is taken for a root if held-back traffic is left for this part of it. */
#define HELD_PART 0.4
/* Inputs that bring this part of what some links send could be all that fills them. */
#define FILLING_PART 0.9
/* A port whose load and stall add up to this always has something to send. */
#define NEVER_IDLE 0.9

enum {
    MOST_BLIND_HOPS = 5
};

static size_t count_feeders(const struct survey *survey, const struct outlet *outlet)
{
    size_t count = 0;
    if (is_switch(outlet))
        each_outlet (input, survey, outlet->port->node)
            count += waits_for(input->peer, outlet);
    return count;
}

static struct root *add_root(struct survey *survey, struct outlet *outlet,
                             enum congestion_kind kind, bool sure, uint16_t vls)
{
    struct root *root = vec_add(&survey->roots);
    *root = (struct root){outlet, kind, sure, vls, .feeders = count_feeders(survey, outlet)};
    outlet->is_root = true;
    return root;
}

/* How many of the feeder's causes are in that state. `last` may be NULL. */
static size_t count_causes(const struct survey *survey, const struct outlet *feeder,
                           enum outlet_state state, struct outlet **last)
{
    size_t count = 0;
    if (!is_switch(feeder->peer))
        return 0;
    each_outlet (outlet, survey, feeder->peer->port->node) {
        if (outlet->state != state || !port_set_has(&feeder->causes, outlet->port->number))
            continue;
        count++;
        if (last)
            *last = outlet;
    }
    return count;
}

static bool has_visible_cause(const struct survey *survey, const struct outlet *feeder)
{
    return count_causes(survey, feeder, OUTLET_WAITING, NULL) ||
           count_causes(survey, feeder, OUTLET_FULL, NULL);
}

/* ---- Ports that show no waiting because they cannot ---- */

static void presume_waiting(struct survey *survey, struct outlet *outlet)
{
    outlet->state = OUTLET_WAITING;
    *vec_add(&survey->waiting) = outlet;
}

/* Takes those blind ports to wait by which the feeder reaches a cause within so many hops. */
static bool look_past_blind(struct survey *survey, const struct outlet *feeder, unsigned hops)
{
    bool found = false;
    if (!hops || !is_switch(feeder->peer))
        return false;
    each_outlet (outlet, survey, feeder->peer->port->node) {
        if (outlet->state != OUTLET_BLIND || !port_set_has(&feeder->causes, outlet->port->number) ||
            outlet->depth >= hops)
            continue;
        /* So that no port is searched twice to the same depth. */
        outlet->depth = hops;
        survey_pause(survey, 200);
        if (has_visible_cause(survey, outlet) || look_past_blind(survey, outlet, hops - 1)) {
            presume_waiting(survey, outlet);
            found = true;
        }
    }
    return found;
}

static void explain_by_blind(struct survey *survey, struct outlet *feeder)
{
    struct outlet *only;
    if (has_visible_cause(survey, feeder))
        return;
    for (unsigned hops = 1; hops <= MOST_BLIND_HOPS; hops++)
        if (look_past_blind(survey, feeder, hops))
            return;
    if (count_causes(survey, feeder, OUTLET_BLIND, &only) == 1)
        presume_waiting(survey, only);
}

/* ---- Roots that wait ---- */

/* Without waits by VL, the feeders' may tell; otherwise only a port that sends nothing does. */
static uint16_t suspected_vls(const struct survey *survey, const struct outlet *outlet,
                              uint16_t unweighted)
{
    if (outlet->load < NO_LOAD)
        return unweighted;
    uint16_t weighted = port_mapped_vls(outlet->port, STAGE_LIVE) & ~unweighted;
    bool told = false;
    if (is_switch(outlet))
        each_outlet (input, survey, outlet->port->node) {
            const struct outlet *feeder = input->peer;
            if (!waits_for(feeder, outlet) || !feeder->waiting_vls)
                continue;
            told = true;
            if (!(sls_on(feeder->port, feeder->waiting_vls) & sls_on(outlet->port, weighted)))
                return unweighted;
        }
    bool never_idle = outlet->load + outlet->stall >= NEVER_IDLE;
    return !told && never_idle && is_switch(outlet->peer) ? unweighted : 0;
}

static void judge_waiting(struct survey *survey, struct outlet *outlet)
{
    uint16_t unweighted = unweighted_vls(outlet->port), starved = unweighted & outlet->waiting_vls;
    if (unweighted && !outlet->waiting_vls && port_set_is_empty(&outlet->causes))
        starved = suspected_vls(survey, outlet, unweighted);
    if (starved)
        add_root(survey, outlet, CONGESTION_NO_WEIGHT, outlet->waiting_vls, starved);
    else if (!is_switch(outlet->peer))
        add_root(survey, outlet, CONGESTION_SLOW_RECEIVER,
                 outlet->measured && (!unweighted || outlet->waiting_vls), congested_vls(outlet));
}

/* ---- Roots that are full ---- */

/* A full output that some waiting input has a turn to. It may still be merely busy. */
struct suspect {
    struct outlet *outlet;
    size_t unexplained; /* its feeders that have no other cause so far */
    double held;        /* bits a second that its feeders bring, less what their causes take */
    bool measured;      /* a feeder's stall is */
};

static bool is_explained(const struct survey *survey, const struct outlet *feeder)
{
    each_outlet (outlet, survey, feeder->peer->port->node)
        if ((outlet->is_root || outlet->state == OUTLET_WAITING) && waits_for(feeder, outlet))
            return true;
    return feeder->is_root;
}

static struct suspect examine(struct survey *survey, struct outlet *outlet)
{
    const struct node *node = outlet->port->node;
    struct suspect suspect = {outlet};
    struct port_set reached = {0};
    each_outlet (input, survey, node) {
        const struct outlet *feeder = input->peer;
        if (!waits_for(feeder, outlet))
            continue;
        suspect.unexplained += !is_explained(survey, feeder);
        suspect.held += outlet_rate(feeder);
        suspect.measured |= feeder->measured;
        for (size_t i = 0; i < COUNT_OF(reached.word); i++)
            reached.word[i] |= feeder->causes.word[i];
    }
    each_outlet (other, survey, node)
        if ((other->is_root || other->state == OUTLET_WAITING) &&
            port_set_has(&reached, other->port->number))
            suspect.held -= outlet_rate(other);
    survey_pause(survey, 20 * (size_t)node->port_count);
    return suspect;
}

static bool leads_up(const struct outlet *outlet)
{
    return outlet->peer->port->node->level > outlet->port->node->level;
}

/* Whether the inputs that do not wait bring enough to fill this output and the `others` too. */
static bool calm_inputs_could_fill(const struct survey *survey, const struct outlet *outlet,
                                   const struct outlets *others)
{
    double brought = 0, sent = outlet_rate(outlet);
    each_outlet (input, survey, outlet->port->node) {
        bool turns_back = input == outlet || (leads_up(outlet) && leads_up(input));
        if (!turns_back && !waits_for(input->peer, outlet))
            brought += isnan(input->peer->load) ? INFINITY : outlet_rate(input->peer);
    }
    vec_each (other, others)
        if (*other != outlet && !(*other)->is_root && (leads_up(*other) || !leads_up(outlet)))
            sent += outlet_rate(*other);
    return brought >= FILLING_PART * sent;
}

static bool is_likelier(const struct suspect *a, const struct suspect *b)
{
    if (a->unexplained != b->unexplained)
        return a->unexplained > b->unexplained;
    if (fabs(a->held - b->held) > 0.01 * outlet_rate(a->outlet))
        return a->held > b->held;
    /* A link that is merely busy is seldom filled to the brim. */
    return a->outlet->load > b->outlet->load + 0.01;
}

/* The likeliest that is needed: to explain a feeder, or for the traffic to add up. */
static struct suspect next_root(struct survey *survey, const struct outlets *full)
{
    struct suspect best = {0};
    vec_each (outlet, full) {
        if ((*outlet)->is_root)
            continue;
        struct suspect suspect = examine(survey, *outlet);
        bool needed = suspect.unexplained || suspect.held >= HELD_PART * outlet_rate(*outlet) ||
                      !calm_inputs_could_fill(survey, *outlet, full);
        if (needed && (!best.outlet || is_likelier(&suspect, &best)))
            best = suspect;
    }
    return best;
}

static bool could_stand_in(const struct survey *survey, const struct outlet *other,
                           const struct outlet *root)
{
    each_outlet (input, survey, root->port->node)
        if (waits_for(input->peer, root) && !waits_for(input->peer, other))
            return false;
    return true;
}

static void name_rivals(struct survey *survey, struct root *root, const struct outlets *full)
{
    if (root->kind == CONGESTION_NO_WEIGHT ||
        !calm_inputs_could_fill(survey, root->outlet, &(struct outlets){0}))
        return;
    vec_each (other, full) {
        if (!(*other)->is_root && could_stand_in(survey, *other, root->outlet)) {
            port_set_add(&root->rivals, (*other)->port->number);
            root->sure = false;
        }
    }
}

static void judge_full_outputs(struct survey *survey, const struct node *node)
{
    struct outlets full = {0};
    size_t first = survey->roots.count;
    each_outlet (outlet, survey, node) {
        if (outlet->state != OUTLET_FULL || !count_feeders(survey, outlet))
            continue;
        uint16_t starved = outlet->waiting_vls & unweighted_vls(outlet->port);
        if (starved)
            add_root(survey, outlet, CONGESTION_NO_WEIGHT, true, starved);
        else
            *vec_add(&full) = outlet;
    }
    for (struct suspect next; (next = next_root(survey, &full)).outlet;) {
        bool certain = next.unexplained || !calm_inputs_could_fill(survey, next.outlet, &full);
        add_root(survey, next.outlet,
                 is_switch(next.outlet->peer) ? CONGESTION_OVERSUBSCRIBED : CONGESTION_INCAST,
                 certain && next.measured, congested_vls(next.outlet));
    }
    for (size_t i = first; i < survey->roots.count; i++)
        name_rivals(survey, &survey->roots.at[i], &full);
    vec_free(&full);
}

void survey_find_roots(struct survey *survey)
{
    /* The list grows meanwhile. */
    for (size_t i = 0; i < survey->waiting.count; i++) {
        explain_by_blind(survey, survey->waiting.at[i]);
        survey_pause(survey, 200);
    }
    bool *judged = xcalloc(survey->node_count, sizeof *judged);
    vec_each (outlet, &survey->waiting) {
        judge_waiting(survey, *outlet);
        survey_pause(survey, 200);
    }
    vec_each (outlet, &survey->waiting) {
        const struct node *node = (*outlet)->peer->port->node;
        if (node->type == NODE_SWITCH && !judged[node->index])
            judge_full_outputs(survey, node);
        judged[node->index] = true;
    }
    free(judged);
}
