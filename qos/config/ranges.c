#include "qos/config/ranges.h"

#include <inttypes.h>

void ranges_add(struct ranges *ranges, uint64_t low, uint64_t high)
{
    *vec_add(ranges) = low <= high ? (struct range){low, high} : (struct range){high, low};
}

static int by_low(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

void ranges_merge(struct ranges *ranges)
{
    if (!ranges->count)
        return;
    qsort(ranges->at, ranges->count, sizeof *ranges->at, by_low);
    struct range *last = ranges->at;
    vec_each (range, ranges) {
        if (range->low > last->high && range->low - last->high > 1)
            *++last = *range;
        else if (range->high > last->high)
            last->high = range->high;
    }
    ranges->count = last - ranges->at + 1;
}

static int against_range(const void *key, const void *item)
{
    uint64_t value = *(const uint64_t *)key;
    const struct range *range = item;
    return (value > range->high) - (value < range->low);
}

static const struct range *find(const struct ranges *ranges, uint64_t value)
{
    if (!ranges->count)
        return NULL;
    return bsearch(&value, ranges->at, ranges->count, sizeof *ranges->at, against_range);
}

bool ranges_contain(const struct ranges *ranges, uint64_t value)
{
    return find(ranges, value);
}

bool ranges_cover(const struct ranges *outer, const struct ranges *inner)
{
    vec_each (range, inner) {
        const struct range *around = find(outer, range->low);
        if (!around || around->high < range->high)
            return false;
    }
    return true;
}

struct label ranges_text(const struct ranges *ranges)
{
    enum {
        LONG_ENOUGH = 60
    };
    struct label text = {""};
    vec_each (range, ranges) {
        if (strlen(text.text) > LONG_ENOUGH)
            return label_printf("%s,...", text.text);
        text = label_printf("%s%s0x%" PRIx64, text.text, *text.text ? "," : "", range->low);
        if (range->high > range->low)
            text = label_printf("%s-0x%" PRIx64, text.text, range->high);
    }
    return text;
}
