/* A simulated fabric with nothing above the transport, for the simulator's own tests. */
#pragma once

#include "sm/mad/smp.h"
#include "sm/sim/control.h"
#include "support/testing.h"

#include <stdio.h>

struct bare_sim {
    struct sim *sim;
    struct transport *transport;
    struct fabric *fabric; /* as it was discovered last */
    uint32_t tid;
};

/* Takes over `sim`, and stops its clock. */
struct bare_sim *bare_sim_attach(struct sim *sim);
/* cmocka fixtures: the demo "pair" as it powers on, and brought up with power-on tables. */
int bare_sim_set_up_cold(void **state);
int bare_sim_set_up(void **state);
int bare_sim_tear_down(void **state);
void bare_sim_close(struct bare_sim *bare);

void bare_sim_discover(struct bare_sim *bare);
struct port *bare_sim_port(struct bare_sim *bare, const char *name);
struct sim_port_state bare_sim_peek(struct bare_sim *bare, const char *name);

void bare_sim_send(struct bare_sim *bare, const struct mad_request *request);
enum receipt bare_sim_receive(struct bare_sim *bare, uint8_t mad[MAD_BYTES]);
/* One try; MAD_TIMEOUT if it expires. */
struct mad_reply bare_sim_call(struct bare_sim *bare, const struct mad_request *request);
