#include "visit.h"

#include "qos/config/side_files.h"
#include "qos/model/names.h"
#include "sm/mad/wire.h"

/* Until an attribute that got no answer is asked for again; four times as long each time. */
#define FIRST_PATIENCE_SECONDS 60.0

/* For fewer of a switch's ports than this, its sum would spare no request. */
enum {
    FEWEST_SUMMED_PORTS = 3
};

/* The ports of one device, which are asked in turn. */
struct chain {
    struct port **next, **end;
    struct visit *visit; /* NULL between two ports */
    bool sum_asked;
    uint64_t epoch;       /* of the sum that it read, or 0 */
    struct port **spared; /* from here on, the sum may stand in for ports' PortCounters */
};

struct run {
    struct sampler *sampler;
    const struct sampling *sampling;
    VEC(struct chain) chains;
    size_t unanswered, newly_silent;
    const struct port *first_silent;
};

struct sampler *sampler_new(struct session *session)
{
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->session = session;
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    vec_each (notes, &sampler->notes) {
        free(notes->device);
        free(notes->cleared);
    }
    vec_free(&sampler->notes);
    torus_free(&sampler->torus);
    free(sampler);
}

bool sampler_is_silent(const struct sampler *sampler, const struct port *port)
{
    size_t index = port_agent(port)->index;
    const struct device *device =
        index < sampler->notes.count ? sampler->notes.at[index].device : NULL;
    return device && device->silent;
}

void sampler_distrust_wide_lanes(struct sampler *sampler, const struct port *port)
{
    device_distrust(device_of(sampler, port), ATTRIBUTE_TRANSMIT_SL64);
}

/* Where PortCountersExtended has the errors too, there is nothing to spare. */
static bool wants_sum(const struct run *run, const struct chain *chain)
{
    const struct device *device = device_of(run->sampler, *chain->next);
    return !chain->sum_asked && chain->end - chain->next >= FEWEST_SUMMED_PORTS &&
           device->abilities.all_ports && !device->abilities.extended_errors &&
           device->has >> ATTRIBUTE_EXTENDED & 1 && !(device->lacks >> ATTRIBUTE_SWITCH_SUM & 1);
}

static void read_before_the_spared(struct chain *chain, struct port **port)
{
    struct port *other = *chain->spared;
    *chain->spared++ = *port;
    *port = other;
}

/* Some ports are read first as a check on the sum: those with errors, and one other, in turn. */
static void choose_spared_ports(const struct run *run, struct chain *chain, size_t turn)
{
    chain->spared = chain->next;
    for (struct port **port = chain->next; port < chain->end; port++)
        if (summand_has_errors(&notes_of(run->sampler, *port)->summand))
            read_before_the_spared(chain, port);
    if (chain->spared < chain->end)
        read_before_the_spared(chain, chain->spared + turn % (size_t)(chain->end - chain->spared));
}

static void take_sum(struct run *run, struct chain *chain, const uint8_t *payload)
{
    struct switch_sum *sum = &device_of(run->sampler, *chain->next)->sum;
    struct narrow_counters now = reading_decode_narrow(payload);
    uint64_t known[PORT_COUNTERS] = {0};
    for (struct port **port = chain->next; port < chain->end; port++)
        summand_add_to(&notes_of(run->sampler, *port)->summand, known);
    if (switch_sum_stands_still(sum, &now, known))
        choose_spared_ports(run, chain, sum->readings++);
    else
        sum->epoch = ++run->sampler->epochs;
    sum->last = now;
    chain->epoch = sum->epoch;
}

static struct visit *enter_port(const struct run *run, const struct chain *chain)
{
    struct visit *visit = xcalloc(1, sizeof *visit);
    visit->sampler = run->sampler;
    visit->port = *chain->next;
    visit->depth = run->sampling->depth;
    visit->epoch = chain->epoch;
    visit->spared = chain->spared && chain->next >= chain->spared &&
                    chain->epoch == device_of(run->sampler, visit->port)->sum.epoch &&
                    chain->epoch == notes_of(run->sampler, visit->port)->summand.epoch;
    return visit;
}

/* Hands over the reading, or the lack of one, and moves to the device's next port. */
static void leave_port(struct run *run, struct chain *chain, const struct reading *reading)
{
    run->sampling->take(run->sampling->context, *chain->next++, reading);
    run->unanswered += !reading;
    free(chain->visit);
    chain->visit = NULL;
}

static void follow_torus(struct sampler *sampler)
{
    const struct fabric *fabric = sampler->session->fabric;
    const struct config *files = workspace_applied(sampler->session->workspace);
    uint64_t revision = fabric->topology_revision + files->revision + 1;
    if (revision == sampler->placed_revision)
        return;
    sampler->placed_revision = revision;
    torus_free(&sampler->torus);
    if (config_routed_torus(files))
        torus_place(config_routed_torus(files), fabric, &sampler->torus, &(struct error){""});
}

/* PerfMgt travels on the data VLs, where a packet without its dateline bits can close a credit
 * loop. The answer comes back on the same SL, which is right for that way too. */
static unsigned sl_to(const struct sampler *sampler, const struct port *port)
{
    const struct torus *torus = &sampler->torus;
    struct torus_place from, to;
    bool placed = torus_place_of_port(torus, sampler->session->fabric->local, &from) &&
                  torus_place_of_port(torus, port, &to);
    return placed ? torus_path_sl(&torus->shape, from, to, 0) : 0;
}

static bool next_request(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct run *run = context;
    struct chain *chain = &run->chains.at[item];
    (void)step;
    while (chain->next < chain->end) {
        request->address.sl = sl_to(run->sampler, *chain->next);
        if (!chain->visit && wants_sum(run, chain)) {
            chain->sum_asked = true;
            attribute_get(request, *chain->next, ATTRIBUTE_SWITCH_SUM);
            return true;
        }
        if (!chain->visit)
            chain->visit = enter_port(run, chain);
        if (visit_next_request(chain->visit, request))
            return true;
        leave_port(run, chain, &chain->visit->reading);
    }
    return false;
}

static void forgive_silence(struct device *device, double now)
{
    double patience = device->patience ? device->patience : FIRST_PATIENCE_SECONDS;
    if (now < device->mute_since + patience)
        return;
    device->lacks &= ~device->mute;
    device->mute = 0;
    device->patience = 4 * patience;
}

/* Only then is a port that has a LID unreachable, and a recording should not end on that. */
static bool is_shutting_down(const struct session *session, const struct port *port,
                             const struct mad_reply *reply)
{
    return reply->outcome == MAD_UNREACHABLE && !reply->refused && port_agent(port)->lid &&
           port->node->present && !engine_port_is_gone(session->engine);
}

/* It is probed afresh when it comes back: it may have died halfway through the last probe. */
static void give_up_on_device(struct run *run, struct chain *chain, const struct mad_reply *reply)
{
    struct device *device = device_of(run->sampler, *chain->next);
    if (is_shutting_down(run->sampler->session, *chain->next, reply)) {
        run->unanswered += chain->end - chain->next;
        chain->next = chain->end;
        free(chain->visit);
        return;
    }
    if (!device->silent && reply->outcome == MAD_TIMEOUT && !run->newly_silent++)
        run->first_silent = *chain->next;
    *device = (struct device){.silent = true};
    while (chain->next < chain->end)
        leave_port(run, chain, NULL);
}

/* Some devices reject an attribute that they lack, and others never answer it. A switch's port 0
 * and a passing refusal say nothing of the other ports. */
static bool proves_lack(const struct port *port, const struct mad_reply *reply)
{
    return reply->outcome == MAD_TIMEOUT || (port->number && !(reply->status & IB_MAD_STS_BUSY));
}

static void note_lack(struct run *run, struct device *device, enum attribute attribute,
                      const struct mad_reply *reply)
{
    device->lacks |= 1 << attribute;
    if (reply->outcome == MAD_TIMEOUT) {
        device->mute |= 1 << attribute;
        device->mute_since = session_now(run->sampler->session);
    }
}

static void take_answer(struct run *run, struct chain *chain, enum attribute attribute,
                        const struct mad_reply *reply)
{
    struct device *device = device_of(run->sampler, *chain->next);
    device->has |= 1 << attribute;
    device->silent = false;
    if (device->mute)
        forgive_silence(device, session_now(run->sampler->session));
    if (chain->visit)
        visit_take_answer(chain->visit, reply);
    else
        take_sum(run, chain, reply->payload);
}

static void take_reply(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct run *run = context;
    struct chain *chain = &run->chains.at[item];
    struct visit *visit = chain->visit;
    struct device *device = device_of(run->sampler, *chain->next);
    enum attribute attribute = visit ? visit->attribute : ATTRIBUTE_SWITCH_SUM;
    bool required = attribute == ATTRIBUTE_COUNTERS;
    bool untried = !required && !(device->has >> attribute & 1);
    (void)step;

    if (reply->outcome == MAD_OK)
        take_answer(run, chain, attribute, reply);
    else if (reply->outcome == MAD_UNREACHABLE || (reply->outcome == MAD_TIMEOUT && !untried))
        give_up_on_device(run, chain, reply);
    else if (required)
        leave_port(run, chain, NULL);
    else if (visit && visit->clearing)
        visit->clearing = false;
    else if (untried && proves_lack(*chain->next, reply))
        note_lack(run, device, attribute, reply);
}

static void make_chains(struct run *run, struct port **ports, size_t count)
{
    qsort(ports, count, sizeof *ports, port_compare);
    for (size_t i = 0; i < count; i++) {
        if (!i || port_agent(ports[i]) != port_agent(ports[i - 1]))
            vec_add(&run->chains)->next = ports + i;
        run->chains.at[run->chains.count - 1].end = ports + i + 1;
    }
}

size_t sampler_run(struct sampler *sampler, const struct sampling *sampling)
{
    struct session *session = sampler->session;
    size_t count = sampling->ports->count;
    if (!count)
        return 0;
    while (sampler->notes.count < session->fabric->ports.count)
        (void)vec_add(&sampler->notes);

    sampler->on_ibsim = !strncmp(session->transport->name, "ibsim", strlen("ibsim"));
    follow_torus(sampler);
    struct run run = {sampler, sampling};
    struct port **ports = xcalloc(count, sizeof *ports);
    memcpy(ports, sampling->ports->at, count * sizeof *ports);
    make_chains(&run, ports, count);
    engine_run(session->engine, &(struct mad_batch){.items = run.chains.count,
                                                    .priority = sampling->priority,
                                                    .width = sampling->width,
                                                    .context = &run,
                                                    .next = next_request,
                                                    .done = take_reply});
    if (run.newly_silent)
        session_log(session, SEVERITY_WARNING, "no counters from %s%s: marked stale%s",
                    node_label(run.first_silent->node).text,
                    run.newly_silent > 1 ? label_printf(" and %zu more", run.newly_silent - 1).text
                                         : "",
                    session->transport->limited_member ? LIMITED_MEMBER_CAUSE : "");
    vec_free(&run.chains);
    free(ports);
    return run.unanswered;
}
