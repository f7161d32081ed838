/* tests/fabrics/two-switch.net as a bare model, with no simulator behind it. */
#pragma once

#include "qos/model/fabric.h"

/* Every link is active with 8 lanes, tables have 8 entries, and leaf-a's port 0 is the local one.
 */
struct fabric *small_fabric(void);
