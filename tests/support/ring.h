/* A ring of switches on shortest routes: the smallest fabric with a credit loop. */
#pragma once

#include "support/push_rig.h"

/* ibsim net text, to be freed. swN has the next switch on port 1, the one before on port 2, and
 * hosts hN, then hN-1 and so on, from port 3. */
char *ring_net(unsigned switches, unsigned hosts_a_switch);
/* With one host a switch, and no SM left. */
struct push_rig *ring_open(unsigned switches);
/* Someone else's write of where a switch sends a host's packets; SIM_NO_ROUTE for nowhere. */
void ring_poke_route(struct push_rig *rig, const char *switch_name, const char *host, unsigned out);
