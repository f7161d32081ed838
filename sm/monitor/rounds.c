/* When which ports are sampled. */
#include "recording.h"
#include "sm/mad/read.h"

#include <math.h>

#define WATCH_INTERVAL 0.25
#define RETRY_INTERVAL 5.0
/* By default a sweep takes its time, so that a large fabric is asked no faster than this. */
#define SWEPT_PORTS_A_SECOND 7200.0

/* Silent devices are retried this many at a time, so that they cannot fill the engine's window. */
enum {
    RETRY_WIDTH = 8
};

static double sweep_interval(const struct monitor *monitor)
{
    double chosen = monitor->session->options.interval;
    return chosen > 0 ? chosen
                      : fmax(1, ceil((double)monitor->linked_ports / SWEPT_PORTS_A_SECOND));
}

/* With read-and-clear, a port is read three times in the time that a 32-bit lane takes to fill. */
static double watch_interval(const struct monitor *monitor, const struct port_list *ports)
{
    double chosen = monitor->session->options.watch_interval;
    double interval = chosen > 0 ? chosen : WATCH_INTERVAL;
    double lane_bits = 8.0 * COUNTER_WORD_BYTES * UINT32_MAX;
    for (size_t i = 0; i < ports->count; i++) {
        double capacity = link_bits_per_second(ports->at[i]->rate);
        if (monitor->clears_lanes && capacity > 0)
            interval = fmin(interval, lane_bits / capacity / 3);
    }
    return interval;
}

/* Lanes cannot be folded or predicted without the port's tables. */
static void read_missing_tables(struct monitor *monitor, const struct port_list *ports)
{
    if (ports->count > SMALL_FABRIC_PORTS)
        return;
    struct port_list missing = {0};
    for (size_t i = 0; i < ports->count; i++)
        if (!track_of(monitor, ports->at[i])->tables_asked && port_carries_traffic(ports->at[i]))
            *vec_add(&missing) = ports->at[i];
    if (missing.count)
        read_ports(monitor->session, &missing, READ_OVERVIEW | READ_MISSING, PRIORITY_SCREEN, NULL);
    vec_each (port, &missing)
        track_of(monitor, *port)->tables_asked = true;
    vec_free(&missing);
}

static size_t sample(struct monitor *monitor, const struct port_list *ports,
                     struct sampling sampling)
{
    read_missing_tables(monitor, ports);
    if (sampling.depth == DEPTH_SWEEP && ports->count <= SMALL_FABRIC_PORTS)
        sampling.depth = DEPTH_WATCH;
    sampling.ports = ports;
    sampling.context = monitor;
    sampling.take = track_take_reading;
    size_t unanswered = sampler_run(monitor->sampler, &sampling);
    recorder_flush(monitor->recorder);
    return unanswered;
}

size_t monitor_sample(struct monitor *monitor, const struct port_list *ports)
{
    /* The sweep that was coming would learn nothing new. */
    struct round *sweep = &monitor->rounds[ROUND_SWEEP];
    if (ports->count >= monitor_linked_ports(monitor) && sweep->count > 1)
        sweep->due = session_now(monitor->session) + sweep_interval(monitor);
    return sample(monitor, ports, (struct sampling){.priority = PRIORITY_OPERATOR});
}

static bool belongs_in(const struct round *round, const struct port *port,
                       const struct port_list *watched)
{
    if (!port->node->present || !port_carries_traffic(port))
        return false;
    if (sampler_is_silent(round->monitor->sampler, port))
        return round->kind == ROUND_RETRY;
    return round->kind == (port_list_has(watched, port) ? ROUND_WATCH : ROUND_SWEEP);
}

static double interval_of(const struct round *round, const struct port_list *ports)
{
    double sweep = sweep_interval(round->monitor);
    if (round->kind == ROUND_WATCH)
        return watch_interval(round->monitor, ports);
    if (round->kind == ROUND_RETRY)
        return fmax(sweep, RETRY_INTERVAL);
    /* The first rates should not keep the screen waiting. */
    return round->count == 1 ? fmin(sweep, sweep * WATCH_INTERVAL) : sweep;
}

static struct sampling manner_of(const struct round *round)
{
    if (round->kind == ROUND_WATCH)
        return (struct sampling){.depth =
                                     round->monitor->clears_lanes ? DEPTH_CLEARING : DEPTH_WATCH,
                                 .priority = PRIORITY_SCREEN};
    return (struct sampling){.priority = PRIORITY_BACKGROUND,
                             .width = round->kind == ROUND_RETRY ? RETRY_WIDTH : 0};
}

static void run_round(struct round *round)
{
    struct monitor *monitor = round->monitor;
    struct port_list watched = {0}, ports = {0};
    monitor_chosen_ports(monitor, &watched);
    events_followed_ports(monitor, &watched);
    monitor_linked_ports(monitor);
    vec_each (port, round->kind == ROUND_WATCH ? &watched : &monitor->session->fabric->ports)
        if (belongs_in(round, *port, &watched))
            *vec_add(&ports) = *port;

    round->count++;
    round->due = session_now(monitor->session) + interval_of(round, &ports);
    sample(monitor, &ports, manner_of(round));
    if (round->kind == ROUND_SWEEP)
        diagnostician_update(monitor);
    vec_free(&watched);
    vec_free(&ports);
}

/* Returns the seconds until it is due again. */
static double run_if_due(struct round *round)
{
    const struct session *session = round->monitor->session;
    if (round->due <= session_now(session) + CLOCK_SLACK)
        run_round(round);
    return fmax(round->due - session_now(session), CLOCK_SLACK);
}

static void keep_running(void *context)
{
    struct round *round = context;
    while (worker_rest(&round->worker, run_if_due(round)))
        continue;
}

double monitor_tick(struct monitor *monitor)
{
    double next = INFINITY;
    for (int kind = 0; kind < ROUND_KINDS && monitor->rounds[kind].monitor; kind++)
        next = fmin(next, run_if_due(&monitor->rounds[kind]));
    return next;
}

void rounds_start(struct monitor *monitor)
{
    struct session *session = monitor->session;
    diagnostician_start(monitor);
    for (int kind = 0; kind < ROUND_KINDS; kind++) {
        struct round *round = &monitor->rounds[kind];
        *round = (struct round){monitor, kind};
        if (!session->options.stepped_clock)
            worker_start(&round->worker, &session->lock, keep_running, round);
    }
}

void rounds_stop(struct monitor *monitor)
{
    diagnostician_stop(monitor);
    for (int kind = 0; kind < ROUND_KINDS; kind++)
        worker_stop(&monitor->rounds[kind].worker);
}

void rounds_hurry(struct monitor *monitor)
{
    struct round *round = &monitor->rounds[ROUND_WATCH];
    round->due = 0;
    if (round->worker.started)
        worker_wake(&round->worker);
}
