/* From symptoms to each port's state. */
#include "survey.h"

#include <math.h>

enum {
    STEPS_BETWEEN_PAUSES = 20000,
    STEPS_A_PORT = 20,
};

void survey_pause(struct survey *survey, size_t steps)
{
    survey->steps += steps;
    if (survey->steps < STEPS_BETWEEN_PAUSES)
        return;
    survey->steps = 0;
    lock_yield(&survey->session->lock);
}

bool waits_for(const struct outlet *feeder, const struct outlet *outlet)
{
    return (feeder->state == OUTLET_WAITING || feeder->relays) &&
           port_set_has(&feeder->causes, outlet->port->number);
}

double outlet_rate(const struct outlet *outlet)
{
    return isnan(outlet->load) ? 0 : outlet->load * link_bits_per_second(outlet->port->rate);
}

/* Either may be NULL. Where a port's own data counter is stuck or silent, its peer's will do. */
static void judge(struct survey *survey, struct outlet *outlet, const struct symptoms *own,
                  const struct symptoms *peers)
{
    const struct thresholds *thresholds = &survey->thresholds;
    bool by_peer = peers && (!own || isnan(own->load));
    uint16_t full = by_peer ? peers->full_inbound : own ? own->full : 0;
    outlet->load = by_peer ? peers->inbound : own ? own->load : NAN;
    outlet->stall = own ? own->stall : NAN;
    outlet->measured = !isnan(outlet->stall);
    outlet->sending_vls = own ? own->sending_vls : 0;
    outlet->waiting_vls = own ? own->waiting_vls : 0;
    outlet->stuck_vls = own ? own->stuck_vls : 0;
    outlet->eased = own && own->eased;
    outlet->hesitates = own && symptom_persists(own->hesitates, thresholds);

    /* A host may fill its link on some VLs while another has stopped. */
    bool stops = own && !is_switch(outlet) && symptom_persists(full, thresholds) &&
                 symptom_persists(own->stops, thresholds);
    if (stops)
        outlet->waiting_vls = stopped_vls(outlet);

    if (stops || (own && symptom_persists(own->waits, thresholds)))
        outlet->state = OUTLET_WAITING;
    else if (symptom_persists(full, thresholds))
        outlet->state = OUTLET_FULL;
    else if (!(own && own->counts_waiting) && !(outlet->load < NO_LOAD))
        outlet->state = OUTLET_BLIND;

    survey->fullest_load = fmaxf(survey->fullest_load, outlet->load);
    survey->linked++;
    survey->unsampled += !own;
    survey->unknown_loads += own && isnan(outlet->load);
    survey->blind += own && !own->counts_waiting;
    if (outlet->state == OUTLET_WAITING)
        *vec_add(&survey->waiting) = outlet;
}

static const struct symptoms *if_enough(const struct survey *survey,
                                        const struct symptoms_by_port *symptoms, size_t index)
{
    bool enough =
        index < symptoms->count && symptoms->at[index].samples >= survey->thresholds.samples;
    return enough ? &symptoms->at[index] : NULL;
}

void survey_take(struct survey *survey, const struct symptoms_by_port *symptoms)
{
    const struct fabric *fabric = survey->session->fabric;
    survey->port_count = fabric->ports.count;
    survey->node_count = fabric->nodes.count;
    survey->outlets = xcalloc(survey->port_count, sizeof *survey->outlets);
    survey->routes = xcalloc(survey->node_count, sizeof *survey->routes);
    for (size_t i = 0; i < survey->port_count; i++) {
        struct outlet *outlet = &survey->outlets[i];
        struct port *port = outlet->port = fabric->ports.at[i], *peer = port->peer;
        if (port->node->present && peer && peer->index < survey->port_count &&
            port_carries_traffic(port)) {
            outlet->peer = &survey->outlets[peer->index];
            judge(survey, outlet, if_enough(survey, symptoms, i),
                  if_enough(survey, symptoms, peer->index));
        }
        survey_pause(survey, STEPS_A_PORT);
    }
}

bool survey_allows_verdict(const struct survey *survey)
{
    size_t sampled = survey->linked - survey->unsampled;
    return sampled > survey->unsampled && sampled > survey->blind;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->node_count; i++)
        free(survey->routes[i].held);
    free(survey->routes);
    free(survey->outlets);
    vec_free(&survey->waiting);
    vec_free(&survey->destinations);
    vec_each (root, &survey->roots)
        vec_free(&root->rivals);
    vec_free(&survey->roots);
}
