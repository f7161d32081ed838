#include "recording.h"

#include <math.h>

const struct event *monitor_event(const struct monitor *monitor, size_t index)
{
    if (index >= monitor->event_count || index >= EVENTS_KEPT)
        return NULL;
    return &monitor->events[(monitor->event_count - 1 - index) % EVENTS_KEPT];
}

const struct port *event_port(const struct event *event, size_t index)
{
    return event->effects[index].port;
}

static struct effect *effect_on(const struct event *event, const struct port *port)
{
    for (size_t i = 0; i < event->port_count; i++)
        if (event->effects[i].port == port)
            return &event->effects[i];
    return NULL;
}

const struct port *events_most_followed(const struct monitor *monitor, const struct event *event)
{
    const struct port *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < event->port_count; i++) {
        const struct event *other;
        size_t count = 0;
        for (size_t age = 0; (other = monitor_event(monitor, age)); age++)
            count += effect_on(other, event_port(event, i)) != NULL;
        if (count > most) {
            most = count;
            best = event_port(event, i);
        }
    }
    return best;
}

/* A list that is not full has every port that was pushed. */
bool event_missed_port(const struct event *push, const struct port *port)
{
    const struct effect *effect = effect_on(push, port);
    return effect ? !effect->pushed : push->port_count < EVENT_PORTS;
}

const struct event *monitor_last_push(const struct monitor *monitor, const struct port *port)
{
    const struct event *event;
    for (size_t i = 0; (event = monitor_event(monitor, i)); i++)
        if (event->kind == EVENT_PUSH && (port ? !!effect_on(event, port) : event->port_count))
            break;
    return event;
}

static void drop_event(struct monitor *monitor, struct event *event)
{
    if (monitor->open_push == event)
        monitor->open_push = NULL;
    if (monitor->open_run == event)
        monitor->open_run = NULL;
    free(event->text);
    free(event->effects);
    free(event->benchmark);
    *event = (struct event){0};
}

void events_clear(struct monitor *monitor)
{
    for (size_t i = 0; i < EVENTS_KEPT; i++)
        drop_event(monitor, &monitor->events[i]);
    monitor->event_count = 0;
}

static void begin_effect(struct monitor *monitor, const struct event *event, struct effect *effect)
{
    struct track *track = track_of(monitor, effect->port);
    effect->tuning_before = track->tuning;
    effect->tuning_after = tuning_of(effect->port);
    effect->before = track_recent(track);
    track_remember(monitor, effect->port);
    if (event->kind == EVENT_PUSH) {
        track->tuning = effect->tuning_after;
        track->tuning_from = track->tuning_until = event->time;
    }
}

void events_add(struct monitor *monitor, enum event_kind kind, double time, const char *text,
                const struct port_list *ports, size_t pushed)
{
    struct event *event = &monitor->events[monitor->event_count++ % EVENTS_KEPT];
    drop_event(monitor, event);
    *event = (struct event){kind, time, xstrndup(text, EVENT_TEXT_LIMIT), ports->count,
                            xcalloc(ports->count, sizeof *event->effects)};
    text_sanitize(event->text);
    for (size_t i = 0; i < ports->count; i++) {
        event->effects[i].port = ports->at[i];
        event->effects[i].pushed = i < pushed;
        begin_effect(monitor, event, &event->effects[i]);
    }
    if (kind == EVENT_PUSH)
        monitor->open_push = event;
    if (kind == EVENT_RUN)
        monitor->open_run = event;
    recorder_event(monitor->recorder, event);
    monitor->revision++;
    recorder_flush(monitor->recorder);
}

static void add_to_effect(struct event *event, const struct port *port, const struct sample *sample)
{
    struct effect *effect = event ? effect_on(event, port) : NULL;
    if (!effect || sample->seconds <= 0 ||
        sample->time - sample->seconds < event->time - CLOCK_SLACK)
        return;
    /* The next push may have begun, or another SM may have put its own tables back. */
    struct tuning tuning = tuning_of(port);
    if (!effect->tuning_after.low)
        effect->tuning_after = tuning;
    if (sample->amid_writing || !tuning_equal(&tuning, &effect->tuning_after))
        return;
    bool settling = effect->whole.seconds < SETTLE_SECONDS - CLOCK_SLACK;
    mean_add(&effect->whole, sample, sample->seconds);
    if (settling)
        effect->after = mean_result(&effect->whole);
}

void events_take_sample(struct monitor *monitor, const struct port *port,
                        const struct sample *sample)
{
    add_to_effect(monitor->open_push, port, sample);
    add_to_effect(monitor->open_run, port, sample);
}

static void add_port(struct port_list *ports, const struct port *port)
{
    if (ports->count < EVENT_PORTS && !port_list_has(ports, port))
        *vec_add(ports) = (struct port *)port;
}

static void add_ports_of(struct port_list *ports, const struct event *event)
{
    for (size_t i = 0; event && i < event->port_count; i++)
        add_port(ports, event_port(event, i));
}

void events_followed_ports(const struct monitor *monitor, struct port_list *ports)
{
    const struct event *push = monitor->open_push;
    add_ports_of(ports, monitor->open_run);
    if (push && session_now(monitor->session) <= push->time + SETTLE_SECONDS + CLOCK_SLACK)
        add_ports_of(ports, push);
}

/* Full links with several busy lanes show a push best. */
static double interest_of(const struct monitor *monitor, const struct port *port)
{
    const struct track *track = track_find(monitor, port);
    double load = monitor_load(monitor, port).value;
    if (!track || !(load >= 0.01))
        return 0;
    int lanes = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        lanes += sample_get(&track->meter.sample, SLOT_VL_TRANSMIT + vl).value > 0;
    return round(100 * fmin(load, 1)) + lanes;
}

struct candidate {
    const struct port *port;
    double interest;
};

/* Fills `ports` up from `pushed`, the most telling first, until it holds `room`. */
static void add_busiest(const struct monitor *monitor, const struct port_list *pushed,
                        struct port_list *ports, size_t room)
{
    struct candidate best[EVENT_PORTS + 1];
    size_t count = 0;
    for (size_t i = 0; i < pushed->count; i++) {
        size_t place = count;
        struct candidate candidate = {pushed->at[i], interest_of(monitor, pushed->at[i])};
        for (; place && best[place - 1].interest < candidate.interest; place--)
            best[place] = best[place - 1];
        best[place] = candidate;
        count += count < EVENT_PORTS;
    }
    for (size_t i = 0; i < count && ports->count < room; i++)
        add_port(ports, best[i].port);
}

void monitor_note_push(struct monitor *monitor, const struct port_list *ports, const char *text)
{
    struct port_list chosen = {0}, followed = {0};
    monitor_chosen_ports(monitor, &chosen);
    vec_each (port, &chosen)
        if (!ports || port_list_has(ports, *port))
            add_port(&followed, *port);
    add_busiest(monitor, ports ? ports : &monitor->session->fabric->ports, &followed,
                EVENT_PORTS - (chosen.count - followed.count));
    size_t pushed = followed.count;
    vec_each (port, &chosen)
        add_port(&followed, *port);

    events_add(monitor, EVENT_PUSH, session_now(monitor->session), text, &followed, pushed);
    rounds_hurry(monitor);
    vec_free(&chosen);
    vec_free(&followed);
}

void monitor_mark(struct monitor *monitor, const char *text)
{
    events_add(monitor, EVENT_MARK, session_now(monitor->session), text, &(struct port_list){0}, 0);
}

static void sample_run_ports(struct monitor *monitor)
{
    struct port_list ports = {0};
    add_ports_of(&ports, monitor->open_run);
    monitor_sample(monitor, &ports);
    vec_free(&ports);
}

void monitor_begin_run(struct monitor *monitor, const char *text)
{
    if (monitor->replay)
        return;
    struct port_list ports = {0};
    monitor_chosen_ports(monitor, &ports);
    add_ports_of(&ports, monitor->open_push);
    events_add(monitor, EVENT_RUN, session_now(monitor->session), text, &ports, 0);
    vec_free(&ports);
    sample_run_ports(monitor);
}

const struct event *events_end_run(struct monitor *monitor, const struct benchmark *benchmark)
{
    struct event *run = monitor->open_run;
    if (run && benchmark->count) {
        run->benchmark = xcalloc(1, sizeof *run->benchmark);
        *run->benchmark = *benchmark;
    }
    monitor->open_run = NULL;
    return run;
}

const struct event *monitor_end_run(struct monitor *monitor, const struct benchmark *benchmark)
{
    if (monitor->replay)
        return NULL;
    sample_run_ports(monitor);
    recorder_end_run(monitor->recorder, benchmark);
    return events_end_run(monitor, benchmark);
}

static void fill_phase(struct phase *phase, const struct tuning *tuning,
                       const struct sample *sample, const struct port *port)
{
    phase->tuning = *tuning;
    phase->traffic = sample_traffic(sample, port);
}

bool monitor_compare(const struct monitor *monitor, const struct event *event,
                     const struct port *port, struct comparison *comparison)
{
    const struct effect *effect = effect_on(event, port);
    if (!effect)
        return false;
    struct sample whole = mean_result(&effect->whole);
    *comparison = (struct comparison){port, effect->pushed};
    fill_phase(&comparison->before, &effect->tuning_before, &effect->before, port);
    fill_phase(&comparison->after, &effect->tuning_after, &effect->after, port);
    fill_phase(&comparison->whole, &effect->tuning_after, &whole, port);

    enum low_turn low_turn = monitor->session->options.low_turn;
    struct phase *phases[] = {&comparison->before, &comparison->after, &comparison->whole};
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        uint16_t busy = traffic_busy_vls(&phases[i]->traffic);
        comparison->lanes |= busy;
        traffic_predict_lanes(&phases[i]->traffic, &phases[i]->tuning, port, low_turn);
        /* Predicted rates are for every mapped lane, and the shares beside them must agree. */
        if (!busy && phases[i]->traffic.vl_transmit[0].kind != FIGURE_PREDICTED)
            busy = comparison->lanes;
        tuning_predict(&phases[i]->tuning, port, busy, low_turn, phases[i]->predicted);
    }
    if (!comparison->lanes)
        comparison->lanes = port_lanes_in_use(port);
    return true;
}
