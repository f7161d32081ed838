#include "history.h"

#include <math.h>

enum {
    TIER_POINTS = 250
};

/* The least seconds that a point of each tier covers. */
static const double tier_steps[] = {0, 2, 15};

struct tier {
    struct mean forming;
    size_t count; /* point n is at n % TIER_POINTS */
    struct sample points[TIER_POINTS];
};

struct history {
    struct tier tiers[COUNT_OF(tier_steps)];
};

struct history *history_new(void)
{
    return xcalloc(1, sizeof(struct history));
}

void history_add(struct history *history, const struct sample *sample)
{
    if (sample->seconds <= 0)
        return;
    for (size_t i = 0; i < COUNT_OF(tier_steps); i++) {
        struct tier *tier = &history->tiers[i];
        mean_add(&tier->forming, sample, sample->seconds);
        if (tier->forming.seconds < tier_steps[i] - CLOCK_SLACK)
            continue;
        tier->points[tier->count++ % TIER_POINTS] = mean_result(&tier->forming);
        tier->forming = (struct mean){0};
    }
}

static size_t oldest_point(const struct tier *tier)
{
    return tier->count > TIER_POINTS ? tier->count - TIER_POINTS : 0;
}

static const struct sample *point_at(const struct tier *tier, size_t number)
{
    return &tier->points[number % TIER_POINTS];
}

/* The finest tier that has forgotten nothing since `from`. */
static const struct tier *tier_reaching(const struct history *history, double from)
{
    const struct tier *tier = history->tiers, *last = tier + COUNT_OF(tier_steps) - 1;
    while (tier < last && oldest_point(tier) && point_at(tier, oldest_point(tier))->time > from)
        tier++;
    return tier;
}

static size_t first_point_after(const struct tier *tier, double time)
{
    size_t low = oldest_point(tier), high = tier->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (point_at(tier, middle)->time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct sample history_mean(const struct history *history, double from, double to)
{
    const struct tier *tier = tier_reaching(history, from);
    struct mean mean = {0};
    for (size_t number = first_point_after(tier, from); number < tier->count; number++) {
        const struct sample *point = point_at(tier, number);
        double start = point->time - point->seconds;
        if (start >= to)
            break;
        double overlap = fmin(point->time, to) - fmax(start, from);
        if (overlap > CLOCK_SLACK)
            mean_add(&mean, point, overlap);
    }
    return mean_result(&mean);
}
