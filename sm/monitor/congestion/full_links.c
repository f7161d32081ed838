/* Which full links are roots, and which are merely busy. Counters show no flows, so this goes by
 * what the waiting inputs of a switch need for an explanation, and by how its traffic adds up. */
#include "survey.h"

#include <math.h>

/* A further full link is taken for a root if held-back traffic is left for this part of it. */
#define HELD_PART 0.4
/* Inputs that bring this part of what some links send could be all that fills them. */
#define FILLING_PART 0.9
/* Two links that carry the same traffic differ by less than this. */
#define SAME_RATE 0.008
/* A root sends all the time. A link that is this far below the fabric's fullest is taken for one
 * only if nothing else explains a feeder. */
#define BELOW_THE_BRIM 0.008

enum {
    LONGEST_BRANCH = 4 /* switches, as far as held-back rates are followed */
};

/* It waits only on VLs that have stopped, or that have no weight here. */
static bool sends_freely(const struct outlet *outlet)
{
    return outlet->load < NO_LOAD || (outlet->is_root && is_switch(outlet->peer)) ||
           (outlet->sending_vls && outlet->waiting_vls &&
            !(outlet->waiting_vls & outlet->sending_vls));
}

/* A full link slows its feeders. It stops them only if it is seen to starve a VL. */
static bool is_slowed_by(const struct outlet *feeder, const struct outlet *link)
{
    return waits_for(feeder, link) && (!sends_freely(feeder) || stopped_vls(link));
}

static bool slows_a_feeder(const struct survey *survey, const struct outlet *link)
{
    each_outlet (input, survey, link->port->node)
        if (is_slowed_by(input->peer, link))
            return true;
    return false;
}

/* A branch also carries VLs that move freely. No more of it is held back than its feeders bring. */
static void bound_held_rate(struct survey *survey, struct outlet *outlet)
{
    double brought = 0;
    if (is_switch(outlet))
        each_outlet (input, survey, outlet->port->node) {
            const struct outlet *feeder = input->peer;
            if (feeder->state != OUTLET_CALM && port_set_has(&feeder->causes, outlet->port->number))
                brought += outlet_rate(feeder) - feeder->free_rate;
        }
    outlet->free_rate = brought > 0 ? (float)fmax(0, outlet_rate(outlet) - brought) : 0;
    if (sends_freely(outlet))
        outlet->free_rate = (float)outlet_rate(outlet);
    survey_pause(survey, 200);
}

static bool carry_alike(const struct outlet *a, const struct outlet *b)
{
    return fabs(outlet_rate(b) / outlet_rate(a) - 1) < SAME_RATE &&
           (!a->sending_vls || !b->sending_vls ||
            __builtin_popcount(a->sending_vls) == __builtin_popcount(b->sending_vls));
}

/* Whether a full link may pass all that it carries on to `next`. */
static bool may_continue(const struct outlet *link, const struct outlet *next)
{
    return port_set_has(&link->causes, next->port->number) && carry_alike(link, next);
}

/* ---- At one switch ---- */

/* A full output that some waiting input has a turn to. It may still be merely busy. */
struct suspect {
    struct outlet *outlet;
    size_t unexplained; /* its feeders that have no other cause so far */
    double held;        /* bits a second that its feeders bring, less what their causes take */
    bool takes_held;    /* the inputs that do not wait could not fill it and its like */
    bool is_fed_whole;  /* a full link before it may be all that fills it */
    bool splits;        /* so it is not just one host's stream */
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
        suspect.is_fed_whole |= feeder->state == OUTLET_FULL && may_continue(feeder, outlet);
        if (!is_slowed_by(feeder, outlet))
            continue;
        suspect.unexplained += !is_explained(survey, feeder);
        suspect.held += outlet_rate(feeder) - feeder->free_rate;
        suspect.measured |= feeder->measured;
        for (size_t i = 0; i < COUNT_OF(reached.word); i++)
            reached.word[i] |= feeder->causes.word[i];
    }
    each_outlet (other, survey, node)
        if ((other->is_root || other->state == OUTLET_WAITING) &&
            port_set_has(&reached, other->port->number))
            suspect.held -= outlet_rate(other) - other->free_rate;
    survey_pause(survey, 20 * (size_t)node->port_count);
    return suspect;
}

static bool leads_up(const struct outlet *outlet)
{
    return outlet->peer->port->node->level > outlet->port->node->level;
}

/* Whether the inputs that do not wait bring enough to fill this output and those `others`
 * that lead the same way. No route comes down to a switch and goes up again. */
static bool calm_inputs_could_fill(const struct survey *survey, const struct outlet *outlet,
                                   const struct outlets *others)
{
    double brought = 0, from_own_host = 0, sent = outlet_rate(outlet);
    each_outlet (input, survey, outlet->port->node) {
        const struct outlet *feeder = input->peer;
        double rate = isnan(feeder->load) ? INFINITY : outlet_rate(feeder);
        if (!leads_up(outlet) || !leads_up(input))
            *(input == outlet ? &from_own_host : &brought) +=
                waits_for(feeder, outlet) ? feeder->free_rate : rate;
    }
    if (brought < FILLING_PART * sent)
        return false;
    vec_each (other, others)
        if (*other != outlet && !(*other)->is_root && leads_up(*other) == leads_up(outlet))
            sent += outlet_rate(*other);
    return brought + from_own_host >= FILLING_PART * sent;
}

/* Whether no link of the next switch could be taking all that this one carries. */
static bool splits(const struct survey *survey, const struct outlet *link)
{
    if (!is_switch(link->peer))
        return false;
    each_outlet (next, survey, link->peer->port->node)
        if (next->state == OUTLET_FULL && !next->is_root && carry_alike(link, next))
            return false;
    return true;
}

static bool is_likelier(const struct suspect *a, const struct suspect *b)
{
    if (fabsf(a->outlet->load - b->outlet->load) > SAME_RATE)
        return a->outlet->load > b->outlet->load;
    if (a->unexplained != b->unexplained)
        return a->unexplained > b->unexplained;
    if (a->takes_held != b->takes_held)
        return a->takes_held;
    if (a->splits != b->splits)
        return a->splits;
    if (a->is_fed_whole != b->is_fed_whole)
        return b->is_fed_whole;
    return a->held > b->held + SAME_RATE * outlet_rate(a->outlet);
}

/* The likeliest that is needed: to explain a feeder, or for the traffic to add up. */
static struct suspect next_root(struct survey *survey, const struct outlets *full)
{
    struct suspect best = {0};
    vec_each (outlet, full) {
        if ((*outlet)->is_root)
            continue;
        struct suspect suspect = examine(survey, *outlet);
        suspect.takes_held = !calm_inputs_could_fill(survey, *outlet, full);
        suspect.splits = splits(survey, *outlet);
        bool adds_up = suspect.takes_held || suspect.held >= HELD_PART * outlet_rate(*outlet);
        bool brims = (*outlet)->load > survey->fullest_load - BELOW_THE_BRIM;
        bool needed = suspect.unexplained || (adds_up && brims);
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
            *vec_add(&root->rivals) = (*other)->port;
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
        if (!judge_weights(survey, outlet) && slows_a_feeder(survey, outlet))
            *vec_add(&full) = outlet;
    }
    for (struct suspect next; (next = next_root(survey, &full)).outlet;) {
        bool certain = next.unexplained || next.takes_held;
        add_root(survey, next.outlet,
                 is_switch(next.outlet->peer) ? CONGESTION_OVERSUBSCRIBED : CONGESTION_INCAST,
                 certain && next.measured, congested_vls(next.outlet));
    }
    for (size_t i = first; i < survey->roots.count; i++)
        name_rivals(survey, &survey->roots.at[i], &full);
    vec_free(&full);
}

/* ---- Full links in a row ---- */

/* The full output that takes all of what a full link brings, or NULL. Other full inputs could each
 * fill one by themselves, so there must be more such outputs than that. */
static struct outlet *continuation(const struct survey *survey, const struct outlet *link)
{
    const struct node *node = link->peer->port->node;
    struct outlet *next = NULL;
    int spare = 0;
    each_outlet (outlet, survey, node) {
        if (outlet->state != OUTLET_FULL || outlet->is_root || outlet->relays)
            continue;
        spare++;
        if (may_continue(link, outlet))
            next = outlet;
    }
    each_outlet (input, survey, node) {
        const struct outlet *other = input->peer;
        spare -= next && other != link && other->state == OUTLET_FULL && !other->relays &&
                 (!other->is_root || may_continue(other, next));
    }
    return spare > 0 ? next : NULL;
}

/* Flows to one host may meet long before its link. Widening the first full link would then gain
 * nothing, so the last is the root. The next is only a rival where they may have parted, or
 * where they are on several VLs, since the first link's weights then decide which waits. */
static void move_downstream(const struct survey *survey, struct root *root)
{
    struct outlet *next;
    while (root->kind == CONGESTION_OVERSUBSCRIBED && (next = continuation(survey, root->outlet))) {
        struct outlet *link = root->outlet;
        if (link->may_fork || __builtin_popcount(link->sending_vls | next->sending_vls) > 1) {
            *vec_add(&root->rivals) = next->port;
            root->sure = false;
            return;
        }
        link->is_root = false;
        link->relays = true;
        link->causes = (struct port_set){0};
        port_set_add(&link->causes, next->port->number);
        next->is_root = true;
        root->outlet = next;
        root->vls = congested_vls(next);
        if (!is_switch(next->peer))
            root->kind = CONGESTION_INCAST;
    }
}

void survey_judge_full_links(struct survey *survey)
{
    for (int hop = 0; hop < LONGEST_BRANCH; hop++)
        vec_each (outlet, &survey->waiting)
            bound_held_rate(survey, *outlet);
    bool *judged = xcalloc(survey->node_count, sizeof *judged);
    vec_each (outlet, &survey->waiting) {
        const struct node *node = (*outlet)->peer->port->node;
        if (node->type == NODE_SWITCH && !judged[node->index])
            judge_full_outputs(survey, node);
        judged[node->index] = true;
    }
    free(judged);
    vec_each (root, &survey->roots) {
        move_downstream(survey, root);
        survey_pause(survey, 200);
    }
}
