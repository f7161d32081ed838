#include "sm/monitor/tally.h"
#include "recording.h"

#include <math.h>

struct reader {
    struct tallies *tallies;
    struct monitor *monitor;
};

static bool counts_on_from(const struct lanes *before, const struct lanes *after)
{
    bool unbroken = before->bits == after->bits;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        unbroken &= after->value[sl] >= before->value[sl];
    return unbroken;
}

/* After a reset the sums start again from the counters, as those did themselves. */
static void add_up_by_vl(struct tally *tally, const struct sl2vl *old_row,
                         const struct lanes *after)
{
    const struct sl2vl *row = tally->meter.row;
    const struct lanes *before = &tally->reading.lanes[LANES_TRANSMIT];
    bool unbroken = old_row && counts_on_from(before, after);
    if (!unbroken)
        memset(tally->vl_words, 0, sizeof tally->vl_words);
    tally->vl_stuck = 0;
    for (unsigned sl = 0; row && sl < SL_COUNT; sl++) {
        if (row->vl[sl] == VL_DROP)
            continue;
        tally->vl_words[row->vl[sl]] += after->value[sl] - (unbroken ? before->value[sl] : 0);
        tally->vl_stuck |= (after->stuck >> sl & 1) << row->vl[sl];
    }
}

static bool received_lanes_agree(const struct tally *tally, const struct reading *reading)
{
    const struct lanes *before = &tally->reading.lanes[LANES_RECEIVE];
    const struct lanes *after = &reading->lanes[LANES_RECEIVE];
    struct figure total = sample_get(&tally->meter.sample, SLOT_RECEIVE);
    double rate[SL_COUNT];
    double skew = fabs(after->time - reading->time) + fabs(before->time - tally->reading.time);
    return after->bits && figure_has_value(total) &&
           lanes_compare(before, after, total.value, skew, rate) == LANES_AGREE;
}

static void take(void *context, const struct port *port, const struct reading *reading)
{
    const struct reader *reader = context;
    struct tally *tally = map_get(&reader->tallies->by_port, port->index);
    const struct sample *sample = &tally->meter.sample;
    const struct sl2vl *old_row = tally->meter.row;
    /* On its own an export has no use for the monitor's copy, which is a third of its memory. */
    bool is_tracked = reader->monitor->session->live || reader->monitor->recorder;
    if (is_tracked)
        track_take_reading(reader->monitor, port, reading);

    tally->answered = reading;
    if (!reading) {
        meter_lose(&tally->meter, session_now(reader->monitor->session));
        diagnostician_take_sample(reader->monitor, port, sample);
        return;
    }
    bool compared = meter_update(&tally->meter, port, reading);
    if (compared && !is_tracked)
        diagnostician_take_sample(reader->monitor, port, sample);
    add_up_by_vl(tally, old_row, &reading->lanes[LANES_TRANSMIT]);
    if (compared) {
        tally->sent_lanes_trusted =
            (sample->source == SOURCE_SL64 || sample->source == SOURCE_SL32) &&
            sample->kind[SLOT_TRANSMIT] != FIGURE_SATURATED;
        tally->received_lanes_trusted = received_lanes_agree(tally, reading);
    }
    if (meter_gives_up_on_lanes(&tally->meter))
        sampler_distrust_wide_lanes(reader->monitor->sampler, port);
    if (!port_carries_traffic(port))
        sample_fill(&tally->meter.sample, 0, SLOTS, FIGURE_DOWN);
    tally->reading = *reading;
}

size_t tallies_read(struct tallies *tallies, struct monitor *monitor, const struct port_list *ports)
{
    tallies->current.count = 0;
    for (size_t i = 0; i < ports->count; i++) {
        const struct port *port = ports->at[i];
        struct tally *tally = map_get(&tallies->by_port, port->index);
        if (!tally) {
            tally = xcalloc(1, sizeof *tally);
            tally->port = port;
            map_put(&tallies->by_port, port->index, tally);
        }
        *vec_add(&tallies->current) = tally;
    }
    struct reader reader = {tallies, monitor};
    size_t unanswered = sampler_run(
        monitor->sampler, &(struct sampling){ports, DEPTH_FULL, PRIORITY_OPERATOR, &reader, take});
    recorder_flush(monitor->recorder);
    diagnostician_update(monitor);
    return unanswered;
}

void tallies_free(struct tallies *tallies)
{
    vec_free(&tallies->current);
    map_clear(&tallies->by_port, free);
}
