/* A small fabric for tests of counters: hosts a and b on switch sw each offer 80 Gb/s to c, on SL0
 * and SL1, which fills sw/P3. Its weights are 0:64,1:192. */
#pragma once

#include "sm/sim/control.h"
#include "support/rig.h"

/* On the stepped clock. `lines` are added to the topology, such as "#sim device sw vls=1\n". */
struct session *one_link_open(struct session_options options, const char *lines);
