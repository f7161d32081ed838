/* Playing a recording back in place of a fabric. */
#pragma once

#include "sm/monitor.h"

struct replay_position {
    double start, now, end; /* seconds since 1970 */
    bool paused;
    bool simulated; /* what was recorded was a simulated fabric */
};

/* False if the session is no replay. */
bool monitor_replay_position(const struct monitor *monitor, struct replay_position *position);
void monitor_replay_pause(struct monitor *monitor, bool paused);
/* "paused at 1:05 of 12:30". */
struct label replay_position_text(const struct replay_position *position);
