/* A topology's `#sim torus` line. */
#pragma once

#include "sm/session.h"

/* Leaves the simulated fabric as another SM's torus-2QoS would, if such a line asks for it. Waits.
 */
bool session_route_sim_torus(struct session *session, struct error *error);
