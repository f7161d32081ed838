/* Which ports are roots. It is not the port that waits most: a full port that gets credits sends
 * all the time, and those that feed it wait. */
#include "survey.h"

#include <math.h>

/* Weights can give an input's VL less than an even share, though seldom under this part of it. */
#define TURN_PART 0.5
/* A port whose load and stall add up to this always has something to send. */
#define NEVER_IDLE 0.9

enum {
    MOST_BLIND_HOPS = 5
};

size_t count_feeders(const struct survey *survey, const struct outlet *outlet)
{
    size_t count = 0;
    if (is_switch(outlet))
        each_outlet (input, survey, outlet->port->node)
            count += waits_for(input->peer, outlet);
    return count;
}

void add_root(struct survey *survey, struct outlet *outlet, enum congestion_kind kind, bool sure,
              uint16_t vls)
{
    *vec_add(&survey->roots) =
        (struct root){outlet, kind, sure, vls, .feeders = count_feeders(survey, outlet)};
    outlet->is_root = true;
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

/* An output serves its inputs in turn, so one that it holds back gets as much as any other. */
static bool gets_its_turn(const struct survey *survey, const struct outlet *feeder,
                          const struct outlet *outlet)
{
    double most = 0;
    each_outlet (input, survey, outlet->port->node)
        if (input != outlet)
            most += fmin(outlet_rate(input->peer), outlet_rate(feeder));
    return most >= TURN_PART * outlet_rate(outlet);
}

static bool has_likely_cause(const struct survey *survey, const struct outlet *feeder)
{
    if (is_switch(feeder->peer))
        each_outlet (outlet, survey, feeder->peer->port->node)
            if (waits_for(feeder, outlet) &&
                (outlet->state == OUTLET_WAITING ||
                 (outlet->state == OUTLET_FULL && gets_its_turn(survey, feeder, outlet))))
                return true;
    return false;
}

/* Whether an output other than `but` accounts for a feeder that sends nothing. */
static bool has_stopped_cause(const struct survey *survey, const struct outlet *feeder,
                              const struct outlet *but)
{
    each_outlet (outlet, survey, feeder->peer->port->node)
        if (outlet != but && waits_for(feeder, outlet) && outlet->state == OUTLET_WAITING &&
            (outlet->load < NO_LOAD || stopped_vls(outlet) ||
             (unweighted_vls(outlet->port) & ~unweighted_vls(feeder->port) &&
              (outlet->is_root || !has_likely_cause(survey, outlet)))))
            return true;
    return false;
}

/* Whether a feeder sends nothing, and no other output accounts for that. */
static bool has_stopped_feeder(const struct survey *survey, const struct outlet *outlet)
{
    if (is_switch(outlet))
        each_outlet (input, survey, outlet->port->node)
            if (waits_for(input->peer, outlet) && input->peer->load < NO_LOAD &&
                (outlet->load < NO_LOAD || !has_stopped_cause(survey, input->peer, outlet)))
                return true;
    return false;
}

/* Those of its VLs without weight that a waiting feeder can send to. Unused SLs often map to such a
 * VL all over a fabric, and then nothing arrives on it. */
static uint16_t fed_unweighted_vls(const struct survey *survey, const struct outlet *outlet)
{
    uint16_t unweighted = unweighted_vls(outlet->port), sls = 0, fed = 0;
    if (!unweighted || !is_switch(outlet))
        return unweighted;
    each_outlet (input, survey, outlet->port->node) {
        const struct outlet *feeder = input->peer;
        uint16_t vls = feeder->waiting_vls ? feeder->waiting_vls : (1U << feeder->port->vls) - 1;
        vls &= ~unweighted_vls(feeder->port);
        if (waits_for(feeder, outlet) && vls)
            sls |= sls_on(feeder->port, vls);
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (unweighted >> vl & 1 && sls & sls_on(outlet->port, 1U << vl))
            fed |= 1U << vl;
    return fed;
}

/* Those of an adapter's VLs without weight that most hosts of its switch do serve. */
static uint16_t oddly_unweighted_vls(const struct survey *survey, const struct outlet *adapter)
{
    uint16_t unweighted = unweighted_vls(adapter->port), odd = 0;
    if (is_switch(adapter) || !is_switch(adapter->peer))
        return 0;
    for (unsigned vl = 0; unweighted >> vl; vl++) {
        int votes = 0;
        each_outlet (outlet, survey, adapter->peer->port->node) {
            const struct outlet *other = outlet->peer;
            if (other != adapter && !is_switch(other) && other->port->live.low)
                votes += unweighted_vls(other->port) >> vl & 1 ? -1 : 1;
        }
        odd |= (votes > 0) << vl;
    }
    return odd & unweighted;
}

bool judge_weights(struct survey *survey, struct outlet *outlet)
{
    uint16_t starved = unweighted_vls(outlet->port) & outlet->waiting_vls;
    bool sure = starved & ~outlet->stuck_vls;
    if (!sure && (starved || !outlet->waiting_vls)) {
        uint16_t fed = fed_unweighted_vls(survey, outlet);
        /* Such a VL always has something to send. */
        bool ever_idle = outlet->load + outlet->stall < NEVER_IDLE;
        if (starved)
            starved &= fed;
        else if (outlet->state == OUTLET_FULL)
            starved = has_stopped_feeder(survey, outlet) ? fed : 0;
        else if (!ever_idle)
            starved = !has_likely_cause(survey, outlet) || has_stopped_feeder(survey, outlet)
                          ? fed
                          : oddly_unweighted_vls(survey, outlet);
    }
    if (starved)
        add_root(survey, outlet, CONGESTION_NO_WEIGHT, sure, starved);
    return starved;
}

static void judge_waiting(struct survey *survey, struct outlet *outlet)
{
    if (!judge_weights(survey, outlet) && !is_switch(outlet->peer))
        add_root(survey, outlet, CONGESTION_SLOW_RECEIVER, outlet->measured, congested_vls(outlet));
}

/* A link may be nearly full and still lack credits, or be filled by one VL while another stops. */
static void find_busy_branches(struct survey *survey, const struct outlet *feeder)
{
    if (!is_switch(feeder->peer))
        return;
    each_outlet (outlet, survey, feeder->peer->port->node) {
        if (outlet->state != OUTLET_FULL || !waits_for(feeder, outlet) ||
            !(outlet->hesitates || stopped_vls(outlet)) || !has_visible_cause(survey, outlet))
            continue;
        presume_waiting(survey, outlet);
    }
}

void survey_find_roots(struct survey *survey)
{
    /* The list grows meanwhile. */
    for (size_t i = 0; i < survey->waiting.count; i++) {
        explain_by_blind(survey, survey->waiting.at[i]);
        find_busy_branches(survey, survey->waiting.at[i]);
        survey_pause(survey, 200);
    }
    vec_each (outlet, &survey->waiting) {
        judge_waiting(survey, *outlet);
        survey_pause(survey, 200);
    }
    survey_judge_full_links(survey);
}
