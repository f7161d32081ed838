/* One port's past in fixed memory: every recent sample, and coarser means going back an hour. */
#pragma once

#include "sm/monitor/sample.h"

struct history;

/* Release it with free(). */
NEVER_NULL struct history *history_new(void);
/* Samples come in the order of their times. */
void history_add(struct history *history, const struct sample *sample);
/* Everything is pending where the history has nothing. */
struct sample history_mean(const struct history *history, double from, double to);
