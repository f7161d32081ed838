/* What is kept for each port, and which ports get more than their latest sample. */
#include "recording.h"

#include <math.h>

/* How uncertain a reading's time may be: these seconds, or this part of the sample. */
#define USUAL_DOUBT 0.01
#define MOST_DOUBT 0.04

enum {
    LARGE_FABRIC_HISTORIES = 2 * EVENT_PORTS
};

size_t monitor_linked_ports(struct monitor *monitor)
{
    const struct fabric *fabric = monitor->session->fabric;
    if (monitor->counted_revision != fabric->topology_revision + 1) {
        monitor->counted_revision = fabric->topology_revision + 1;
        monitor->linked_ports = 0;
        fabric_each_port (port, fabric)
            monitor->linked_ports += port_carries_traffic(port);
    }
    return monitor->linked_ports;
}

struct track *track_find(const struct monitor *monitor, const struct port *port)
{
    return port->index < monitor->tracks.count ? monitor->tracks.at[port->index] : NULL;
}

struct track *track_of(struct monitor *monitor, const struct port *port)
{
    while (monitor->tracks.count <= port->index)
        (void)vec_add(&monitor->tracks);
    struct track **track = &monitor->tracks.at[port->index];
    if (!*track)
        *track = xcalloc(1, sizeof **track);
    return *track;
}

static bool is_small(struct monitor *monitor)
{
    return monitor_linked_ports(monitor) <= SMALL_FABRIC_PORTS;
}

static void forget_one_history(struct monitor *monitor)
{
    vec_each (port, &monitor->remembered) {
        if (*port == monitor->watched || monitor_is_pinned(monitor, *port))
            continue;
        struct track *track = track_of(monitor, *port);
        free(track->history);
        track->history = NULL;
        port_list_remove(&monitor->remembered, *port);
        return;
    }
}

void track_remember(struct monitor *monitor, const struct port *port)
{
    struct track *track = track_of(monitor, port);
    size_t room = LARGE_FABRIC_HISTORIES + (is_small(monitor) ? SMALL_FABRIC_PORTS : 0);
    port_list_remove(&monitor->remembered, port);
    if (monitor->remembered.count >= room)
        forget_one_history(monitor);
    *vec_add(&monitor->remembered) = (struct port *)port;
    if (!track->history) {
        track->history = history_new();
        history_add(track->history, &track->meter.sample);
    }
}

/* A sample in which the tables changed belongs to neither setting. */
static void follow_tuning(struct track *track, const struct port *port, const struct sample *sample)
{
    struct tuning tuning = tuning_of(port);
    if (sample->amid_writing)
        return;
    if (!tuning_equal(&tuning, &track->tuning))
        track->tuning_from = track->tuning.low ? sample->time : 0;
    track->tuning = tuning;
    track->tuning_until = sample->time;
}

void track_take_sample(struct monitor *monitor, const struct port *port,
                       const struct sample *sample)
{
    struct track *track = track_of(monitor, port);
    track->meter.sample = *sample;
    if (track->history)
        history_add(track->history, sample);
    else if (is_small(monitor))
        track_remember(monitor, port);
    for (unsigned slot = SLOT_DISCARDS; slot <= SLOT_ERRORS; slot++)
        track->errors_seen += (float)fmax(sample_get(sample, slot).value, 0) * sample->seconds;
    follow_tuning(track, port, sample);
    events_take_sample(monitor, port, sample);
    diagnostician_take_sample(monitor, port, sample);
    recorder_sample(monitor->recorder, port, sample);
    monitor->revision++;
}

/* When two rounds ask at once, a reading may hold older values than the last. And one that was slow
 * in coming would make a spike: the next sample covers its time instead. */
static bool is_fit_for_a_rate(const struct reading *reading, const struct meter *meter)
{
    return reading->began >= fmax(meter->time, meter->wait.time) &&
           reading->doubt <= fmax(USUAL_DOUBT, MOST_DOUBT * (reading->time - meter->time));
}

void track_take_reading(void *context, const struct port *port, const struct reading *reading)
{
    struct monitor *monitor = context;
    struct meter *meter = &track_of(monitor, port)->meter;
    if (reading && !is_fit_for_a_rate(reading, meter))
        return;

    if (!reading)
        meter_lose(meter, session_now(monitor->session));
    else if (!meter_update(meter, port, reading))
        return;
    if (meter_gives_up_on_lanes(meter))
        sampler_distrust_wide_lanes(monitor->sampler, port);

    struct sample sample = meter->sample;
    sample.amid_writing = monitor->session->writing;
    track_take_sample(monitor, port, &sample);
}

struct sample track_recent(const struct track *track)
{
    const struct sample *latest = &track->meter.sample;
    double until = track->tuning_until;
    if (track->history)
        return history_mean(track->history, fmax(track->tuning_from, until - SETTLE_SECONDS),
                            until);
    return latest->time == until && track->tuning_from < until ? *latest : (struct sample){0};
}

void tracks_clear(struct monitor *monitor)
{
    vec_each (track, &monitor->tracks) {
        if (*track)
            free((*track)->history);
        free(*track);
    }
    vec_free(&monitor->tracks);
    vec_free(&monitor->remembered);
    diagnostician_clear(monitor);
    monitor->revision++;
}

void monitor_watch(struct monitor *monitor, const struct port *port)
{
    if (port == monitor->watched)
        return;
    monitor->watched = port;
    if (port)
        track_remember(monitor, port);
}

bool monitor_is_pinned(const struct monitor *monitor, const struct port *port)
{
    return port_list_has(&monitor->pinned, port);
}

bool monitor_pin(struct monitor *monitor, const struct port *port, bool pinned, struct error *error)
{
    if (pinned == monitor_is_pinned(monitor, port))
        return true;
    if (pinned && monitor->pinned.count == MOST_PINS)
        return fail(error, "cannot pin %s: %d ports are pinned, which is the most; unpin one",
                    port_name(port).text, MOST_PINS);
    if (pinned) {
        *vec_add(&monitor->pinned) = (struct port *)port;
        track_remember(monitor, port);
    } else {
        port_list_remove(&monitor->pinned, port);
    }
    monitor->revision++;
    return true;
}

const struct port *monitor_main_port(const struct monitor *monitor)
{
    const struct event *push = monitor_last_push(monitor, NULL);
    if (monitor->watched)
        return monitor->watched;
    if (monitor->pinned.count)
        return monitor->pinned.at[0];
    if (!push)
        return monitor->replayed_port;
    return monitor->replay ? events_most_followed(monitor, push) : event_port(push, 0);
}

void monitor_chosen_ports(const struct monitor *monitor, struct port_list *ports)
{
    if (monitor->watched)
        *vec_add(ports) = (struct port *)monitor->watched;
    for (size_t i = 0; i < monitor->pinned.count; i++)
        if (monitor->pinned.at[i] != monitor->watched)
            *vec_add(ports) = monitor->pinned.at[i];
}
