/* How hard the fabric is pressed: the SMP window, the time-out and the retries. */
#pragma once

#include "sm/session.h"

/* Each from its flag, or else from opensm.conf, or else OpenSM's default. A value of the file that
 * cannot be followed is replaced, with a warning in the log. */
struct engine_settings pace_choose(struct session *session);
