#include "sm/monitor/meter.h"

#include <math.h>

/* Over less than this a rate is mostly the jitter of the requests. */
#define SHORTEST_SAMPLE 0.02
/* How far lanes may be from the total: a part of it, and room for management packets. */
#define LANE_TOLERANCE 0.03
#define IDLE_BITS_PER_SECOND 5e6

enum {
    WORD_BITS = 8 * COUNTER_WORD_BYTES,
    MISMATCHES_TO_GIVE_UP = 5,
    OVERRUNS_TO_GIVE_UP = 5,
};

static struct figure growth(uint64_t before, uint64_t after, bool stuck, double per_count)
{
    if (stuck)
        return figure_without_value(FIGURE_SATURATED);
    if (after < before)
        return figure_without_value(FIGURE_GAP);
    return (struct figure){(double)(after - before) * per_count, FIGURE_MEASURED};
}

/* A wait counter that has just filled up proves waiting. One that was full says nothing. */
static struct figure wait_growth(uint64_t before, uint64_t after, bool stuck, double seconds)
{
    if (stuck && after > before)
        return figure_without_value(FIGURE_FILLED);
    return growth(before, after, stuck, 1 / seconds);
}

static bool is_stuck(const struct reading *reading, enum port_counter counter)
{
    return reading->stuck >> counter & 1;
}

static const enum port_counter counter_of_slot[SLOT_ERRORS] = {
    [SLOT_TRANSMIT] = COUNTER_TRANSMIT_DATA,
    [SLOT_RECEIVE] = COUNTER_RECEIVE_DATA,
    [SLOT_WAIT] = COUNTER_WAIT,
    [SLOT_DISCARDS] = COUNTER_DISCARDS,
};

static struct figure total_growth(const struct meter *meter, const struct reading *reading,
                                  unsigned slot)
{
    enum port_counter counter = counter_of_slot[slot];
    uint64_t before = meter->total[slot], after = reading->counter[counter];
    double seconds = reading->time - meter->time;
    if (meter->extended != reading->extended)
        return figure_without_value(FIGURE_GAP);
    if (slot == SLOT_WAIT)
        return reading->has_wait ? wait_growth(before, after, is_stuck(reading, counter), seconds)
                                 : figure_without_value(FIGURE_UNSUPPORTED);
    double unit = slot == SLOT_DISCARDS ? 1 : WORD_BITS;
    return growth(before, after, is_stuck(reading, counter), unit / seconds);
}

static void measure_totals(struct meter *meter, const struct reading *reading)
{
    for (unsigned slot = 0; slot < SLOT_ERRORS; slot++)
        sample_put(&meter->sample, slot, total_growth(meter, reading, slot));

    /* One stuck error counter must not hide the others' growth. */
    bool stuck;
    uint64_t before = meter->total[SLOT_ERRORS], after = reading_errors(reading, &stuck);
    sample_put(&meter->sample, SLOT_ERRORS,
               growth(before, after, stuck && after == before, 1 / (reading->time - meter->time)));
}

/* A tick that is too long overstates mild waiting too, where nothing would show it. */
static void judge_tick(struct meter *meter, const struct port *port, const struct reading *reading)
{
    struct sample *sample = &meter->sample;
    if (meter->overruns == OVERRUNS_TO_GIVE_UP || !reading->tick_bits)
        return;
    sample->tick_bits = reading->tick_bits;
    bool overrun = sample_stall(sample, port).kind == FIGURE_UNSUPPORTED;
    meter->overruns = overrun ? meter->overruns + 1 : 0;
}

enum lane_verdict lanes_compare(const struct lanes *before, const struct lanes *after, double total,
                                double skew, double rate[SL_COUNT])
{
    double seconds = after->time - before->time, sum = 0;
    if (before->bits != after->bits || seconds <= 0)
        return LANES_RESET;
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        if (after->value[sl] < before->value[sl])
            return LANES_RESET;
        rate[sl] = (double)(after->value[sl] - before->value[sl]) * WORD_BITS / seconds;
        sum += rate[sl];
    }
    /* The lanes are read `skew` after the total, and traffic may start or stop in between. */
    double slack = fmax(sum, total) * (LANE_TOLERANCE + skew / seconds) + IDLE_BITS_PER_SECOND;
    bool short_of_total = sum < total - slack && !after->stuck;
    return sum > total + slack || short_of_total ? LANES_DISAGREE : LANES_AGREE;
}

static void fold(struct sample *sample, const struct sl2vl *row, const double rate[SL_COUNT],
                 uint16_t stuck)
{
    double sum[VL_DROP + 1] = {0};
    uint16_t stuck_vls = 0;
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        sum[row->vl[sl]] += rate[sl];
        stuck_vls |= (stuck >> sl & 1) << row->vl[sl];
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sample_put(
            sample, SLOT_VL_TRANSMIT + vl,
            (struct figure){sum[vl], stuck_vls >> vl & 1 ? FIGURE_SATURATED : FIGURE_FOLDED});
}

static enum lane_source choose_source(const struct port *port, const struct reading *reading,
                                      const struct sl2vl *row)
{
    unsigned bits = reading->lanes[LANES_TRANSMIT].bits;
    if (port->vls == 1)
        return SOURCE_ONE_LANE;
    if (!bits)
        return reading->distrusted ? SOURCE_DISTRUSTED : SOURCE_TOTALS;
    if (!row)
        return port_mapped_vls(port, STAGE_LIVE) ? SOURCE_MAPS_DIFFER : SOURCE_MAP_UNREAD;
    return bits == 64 ? SOURCE_SL64 : SOURCE_SL32;
}

static void measure_sl_lanes(struct meter *meter, const struct reading *reading,
                             const struct sl2vl *row)
{
    struct sample *sample = &meter->sample;
    const struct lanes *lanes = &reading->lanes[LANES_TRANSMIT];
    double total = sample->value[SLOT_TRANSMIT], rate[SL_COUNT];
    double skew = fabs(lanes->time - reading->time) + fabs(meter->transmit.time - meter->time);
    enum lane_verdict verdict = lanes_compare(&meter->transmit, lanes, total, skew, rate);

    if (verdict == LANES_DISAGREE && meter->mismatches < UINT8_MAX)
        meter->mismatches++;
    /* An idle link agrees with any counters that stand still, so it clears no suspicion. */
    if (verdict == LANES_AGREE && total > 2 * IDLE_BITS_PER_SECOND)
        meter->mismatches = 0;

    if (verdict == LANES_RESET || (meter->row && meter->row != row))
        sample_fill(sample, SLOT_VL_TRANSMIT, DATA_VLS, FIGURE_GAP);
    else if (meter->mismatches)
        sample->source = SOURCE_DISTRUSTED;
    else
        fold(sample, row, rate, lanes->stuck);
}

static void measure_lanes(struct meter *meter, const struct port *port,
                          const struct reading *reading, const struct sl2vl *row)
{
    struct sample *sample = &meter->sample;
    struct figure total = sample_get(sample, SLOT_TRANSMIT);
    sample->source = choose_source(port, reading, row);
    sample_fill(sample, SLOT_VL_TRANSMIT, DATA_VLS, FIGURE_UNSUPPORTED);
    if (sample->source >= SOURCE_TOTALS)
        return;

    if (!figure_has_value(total))
        sample_fill(sample, SLOT_VL_TRANSMIT, DATA_VLS, total.kind);
    else if (sample->source != SOURCE_ONE_LANE)
        measure_sl_lanes(meter, reading, row);
    else
        for (unsigned vl = 0; vl < DATA_VLS; vl++)
            sample_put(sample, SLOT_VL_TRANSMIT + vl,
                       (struct figure){vl ? 0 : total.value, FIGURE_MEASURED});
}

static void measure_waits(struct meter *meter, const struct lanes *waits)
{
    const struct lanes *before = &meter->wait;
    if (!waits->bits || !before->bits || waits->time <= before->time) {
        sample_fill(&meter->sample, SLOT_VL_WAIT, DATA_VLS,
                    waits->bits || waits->put_off ? FIGURE_PENDING : FIGURE_UNSUPPORTED);
        return;
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sample_put(&meter->sample, SLOT_VL_WAIT + vl,
                   wait_growth(before->value[vl], waits->value[vl], waits->stuck >> vl & 1,
                               waits->time - before->time));
}

static void keep_baseline(struct meter *meter, const struct reading *reading,
                          const struct sl2vl *row)
{
    bool stuck;
    for (unsigned slot = 0; slot < SLOT_ERRORS; slot++)
        meter->total[slot] = reading->counter[counter_of_slot[slot]];
    meter->total[SLOT_ERRORS] = reading_errors(reading, &stuck);
    meter->time = reading->time;
    meter->extended = reading->extended;
    meter->transmit = reading->lanes[LANES_TRANSMIT];
    meter->wait = reading->lanes[LANES_WAIT];
    meter->row = row;
}

bool meter_update(struct meter *meter, const struct port *port, const struct reading *reading)
{
    const struct sl2vl *row =
        reading->lanes[LANES_TRANSMIT].bits ? port_common_row(port, STAGE_LIVE) : NULL;
    double seconds = reading->time - meter->time;
    bool makes_sample = meter->time && seconds >= SHORTEST_SAMPLE;
    if (makes_sample) {
        meter->sample = (struct sample){reading->time, (float)seconds};
        measure_totals(meter, reading);
        judge_tick(meter, port, reading);
        measure_lanes(meter, port, reading, row);
        measure_waits(meter, &reading->lanes[LANES_WAIT]);
    } else if (!meter->time) {
        sample_fill(&meter->sample, 0, SLOTS, FIGURE_PENDING);
        meter->sample.source = choose_source(port, reading, row);
    }
    keep_baseline(meter, reading, row);
    return makes_sample;
}

bool meter_gives_up_on_lanes(const struct meter *meter)
{
    return meter->mismatches >= MISMATCHES_TO_GIVE_UP;
}

void meter_lose(struct meter *meter, double now)
{
    double last = fmax(meter->time, meter->sample.time);
    *meter = (struct meter){.sample = {now, last ? (float)(now - last) : 0}};
    sample_fill(&meter->sample, 0, SLOTS, FIGURE_STALE);
}
