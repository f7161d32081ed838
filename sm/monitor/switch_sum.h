/* A switch's PortCounters added up over all its ports (AllPortSelect). While that sum stands still,
 * so do each port's errors and wait, and they need not be read again. */
#pragma once

#include "sm/monitor/reading.h"

struct switch_sum {
    struct narrow_counters last;
    uint64_t epoch; /* names the time since the sum last moved or was in doubt; 0 before any */
    size_t readings;
};

/* One port's part of the sum. */
struct summand {
    struct narrow_counters last;
    uint64_t epoch; /* in which it was read; 0 if no sum came just before */
};

void summand_add_to(const struct summand *summand, uint64_t total[PORT_COUNTERS]);
/* Whether no error or wait has moved since the last sum. `known` is what the ports were last read
 * to hold: a sum that is less than that proves nothing, nor does one with other errors or that is
 * stuck. */
bool switch_sum_stands_still(const struct switch_sum *sum, const struct narrow_counters *now,
                             const uint64_t known[PORT_COUNTERS]);
/* Such a port is read all the same: if it were reset, another port's errors could take its place in
 * the sum unseen. */
bool summand_has_errors(const struct summand *summand);
bool summand_has_moved(const struct summand *summand, const struct narrow_counters *now);
