/* Sets of numbers, written "a,b-c". They are never expanded. */
#pragma once

#include "qos/base/text.h"

/* Sorted, with no two that overlap, once ranges_merge() has run. */
struct ranges {
    struct range {
        uint64_t low, high;
    } * at;
    size_t count, capacity;
};

void ranges_add(struct ranges *ranges, uint64_t low, uint64_t high);
void ranges_merge(struct ranges *ranges);
bool ranges_contain(const struct ranges *ranges, uint64_t value);
/* Every number of `inner` is in `outer`. */
bool ranges_cover(const struct ranges *outer, const struct ranges *inner);
/* "0x10,0x20-0x2f", cut short with "..." if it is long. */
struct label ranges_text(const struct ranges *ranges);
