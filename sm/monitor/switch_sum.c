#include "switch_sum.h"

/* ibsim's sum of the 16-bit discard counters sticks here. */
enum {
    IBSIM_MOST_DISCARDS = 0xff
};

static bool errors_or_wait_differ(const struct narrow_counters *a, const struct narrow_counters *b)
{
    return memcmp(a->value + COUNTER_WAIT, b->value + COUNTER_WAIT,
                  (PORT_COUNTERS - COUNTER_WAIT) * sizeof *a->value) != 0;
}

void summand_add_to(const struct summand *summand, uint64_t total[PORT_COUNTERS])
{
    for (unsigned i = 0; i < PORT_COUNTERS; i++)
        total[i] += summand->last.value[i];
}

/* Some devices advertise AllPortSelect, and answer with zeros or with one port's counters. Errors
 * beyond the known are those of a port that is not read, whose reset could hide another's. */
static bool is_credible(const struct narrow_counters *sum, const uint64_t known[PORT_COUNTERS])
{
    for (unsigned i = 0; i < PORT_COUNTERS; i++)
        if (i >= COUNTER_DISCARDS ? sum->value[i] != known[i]
                                  : sum->value[i] < known[i] && !(sum->stuck >> i & 1))
            return false;
    return sum->value[COUNTER_RECEIVE_PACKETS];
}

bool switch_sum_stands_still(const struct switch_sum *sum, const struct narrow_counters *now,
                             const uint64_t known[PORT_COUNTERS])
{
    bool stuck = now->stuck >> COUNTER_WAIT || now->value[COUNTER_DISCARDS] == IBSIM_MOST_DISCARDS;
    return sum->epoch && !stuck && !errors_or_wait_differ(&sum->last, now) &&
           is_credible(now, known);
}

bool summand_has_errors(const struct summand *summand)
{
    for (unsigned i = COUNTER_DISCARDS; i < PORT_COUNTERS; i++)
        if (summand->last.value[i])
            return true;
    return false;
}

bool summand_has_moved(const struct summand *summand, const struct narrow_counters *now)
{
    return errors_or_wait_differ(&summand->last, now);
}
