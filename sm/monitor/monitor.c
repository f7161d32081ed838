/* The monitor's life, and the questions that views ask of it. */
#include "recording.h"

#include <math.h>

struct monitor *monitor_open(struct session *session, struct error *error)
{
    const struct session_options *options = &session->options;
    struct monitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->session = session;
    monitor->sampler = sampler_new(session);

    bool ready = monitor_clear_lanes(monitor, options->clear_lane_counters, error);
    if (ready && options->replay)
        ready = (monitor->replay = replay_open(monitor, options->replay, error)) != NULL;
    else if (ready && options->record)
        ready = (monitor->recorder = recorder_open(session, options->record, error)) != NULL;
    if (ready)
        return monitor;
    monitor_close(monitor);
    return NULL;
}

void monitor_start(struct monitor *monitor)
{
    if (monitor->replay)
        replay_start(monitor->replay);
    else
        rounds_start(monitor);
}

void monitor_close(struct monitor *monitor)
{
    if (!monitor)
        return;
    rounds_stop(monitor);
    replay_close(monitor->replay);
    recorder_close(monitor->recorder);
    sampler_free(monitor->sampler);
    events_clear(monitor);
    tracks_clear(monitor);
    vec_free(&monitor->pinned);
    free(monitor);
}

bool monitor_clear_lanes(struct monitor *monitor, bool on, struct error *error)
{
    const struct session_options *options = &monitor->session->options;
    if (on && (options->read_only || options->replay))
        return fail(error, "clearing VL counters writes to ports, and this session is read-only");
    monitor->clears_lanes = on;
    rounds_hurry(monitor);
    return true;
}

bool monitor_clears_lanes(const struct monitor *monitor)
{
    return monitor->clears_lanes;
}

uint64_t monitor_revision(const struct monitor *monitor)
{
    return monitor->revision;
}

/* The latest sample, unless the link has gone down or the node silent since: that fills `spare`. */
static const struct sample *latest_sample(const struct monitor *monitor, const struct port *port,
                                          struct sample *spare)
{
    const struct track *track = track_find(monitor, port);
    bool down = !port->node->present || !port_carries_traffic(port);
    bool silent = sampler_is_silent(monitor->sampler, port);
    if (track && !down && !silent)
        return &track->meter.sample;
    *spare = (struct sample){0};
    sample_fill(spare, 0, SLOTS, down ? FIGURE_DOWN : silent ? FIGURE_STALE : FIGURE_PENDING);
    return spare;
}

struct figure monitor_load(const struct monitor *monitor, const struct port *port)
{
    struct sample spare;
    return sample_load(latest_sample(monitor, port, &spare), port);
}

struct figure monitor_stall(const struct monitor *monitor, const struct port *port)
{
    struct sample spare;
    return sample_stall(latest_sample(monitor, port, &spare), port);
}

struct figure monitor_waiting(const struct monitor *monitor, const struct port *port)
{
    struct sample spare;
    const struct sample *sample = latest_sample(monitor, port, &spare);
    struct figure longest = sample_get(sample, SLOT_WAIT);
    if (figure_shows_waiting(longest) || sample->kind[SLOT_VL_WAIT] <= FIGURE_UNSUPPORTED)
        return longest;
    for (unsigned vl = 0; vl < port->vls && longest.kind != FIGURE_FILLED; vl++) {
        struct figure lane = sample_get(sample, SLOT_VL_WAIT + vl);
        if (figure_shows_waiting(lane) && !(lane.value <= longest.value))
            longest = lane;
    }
    return longest;
}

/* A recording has only what was counted while it ran. */
double monitor_error_count(const struct monitor *monitor, const struct port *port)
{
    const struct track *track = track_find(monitor, port);
    if (!track || (!track->meter.time && track->meter.sample.kind[SLOT_ERRORS] < FIGURE_MEASURED))
        return NAN;
    return fmax((double)track->meter.total[SLOT_ERRORS] + (double)track->meter.total[SLOT_DISCARDS],
                roundf(track->errors_seen));
}

struct traffic monitor_measured_traffic(const struct monitor *monitor, const struct port *port)
{
    struct sample spare;
    return sample_traffic(latest_sample(monitor, port, &spare), port);
}

struct traffic monitor_traffic(const struct monitor *monitor, const struct port *port)
{
    struct traffic traffic = monitor_measured_traffic(monitor, port);
    struct tuning tuning = tuning_of(port);
    traffic_predict_lanes(&traffic, &tuning, port, monitor->session->options.low_turn);
    return traffic;
}

const char *monitor_source_text(const struct monitor *monitor, const struct port *port)
{
    static const char *const texts[LANE_SOURCES] = {
        [SOURCE_UNKNOWN] = "waiting for the first samples",
        [SOURCE_SL64] = "folded from 64-bit SL counters",
        [SOURCE_SL32] = "folded from 32-bit SL counters",
        [SOURCE_ONE_LANE] = "measured: the port has one VL",
        [SOURCE_TOTALS] = "predicted: the device has only port totals",
        [SOURCE_DISTRUSTED] = "predicted: its SL counters do not add up",
        [SOURCE_MAPS_DIFFER] = "predicted: inputs map SLs differently",
        [SOURCE_MAP_UNREAD] = "predicted: SL2VL is not read yet",
    };
    struct sample spare, sample = *latest_sample(monitor, port, &spare);
    if (sample.kind[SLOT_TRANSMIT] == FIGURE_DOWN)
        return "none: the link is down";
    if (sample.kind[SLOT_TRANSMIT] == FIGURE_STALE)
        return port_agent(port)->lid ? "stale: no answer" : "none: the port has no LID yet";
    if (sample.kind[SLOT_TRANSMIT] == FIGURE_SATURATED)
        return "saturated: the 32-bit port totals are stuck";
    if (memchr(sample.kind + SLOT_VL_TRANSMIT, FIGURE_SATURATED, DATA_VLS))
        return "saturated: the 32-bit SL counters are stuck";
    return texts[sample.source];
}

struct traffic monitor_traffic_between(const struct monitor *monitor, const struct port *port,
                                       double from, double to)
{
    const struct track *track = track_find(monitor, port);
    struct sample mean = {0};
    if (track && track->history)
        mean = history_mean(track->history, from, to);
    return sample_traffic(&mean, port);
}

double monitor_chart_end(const struct monitor *monitor, const struct port *port, double step)
{
    const struct track *track = track_find(monitor, port);
    double end = session_now(monitor->session);
    if (track && end - track->meter.sample.time < 2 * track->meter.sample.seconds + 1)
        end = track->meter.sample.time;
    return floor(end / step + 1e-3) * step;
}

void monitor_history(const struct monitor *monitor, const struct port *port, enum series series,
                     int vl, double step, float *values, int count)
{
    const struct track *track = track_find(monitor, port);
    unsigned slot = series == SERIES_WAIT ? SLOT_WAIT : SLOT_TRANSMIT;
    if (vl != EVERY_VL)
        slot = (series == SERIES_WAIT ? SLOT_VL_WAIT : SLOT_VL_TRANSMIT) + vl;
    double start = monitor_chart_end(monitor, port, step) - count * step;
    for (int i = 0; i < count; i++) {
        struct sample mean = {0};
        if (track && track->history)
            mean = history_mean(track->history, start + i * step, start + (i + 1) * step);
        values[i] = (float)sample_get(&mean, slot).value;
    }
}
