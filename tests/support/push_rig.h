/* A simulated fabric that another SM has brought up, and sessions that push to it. */
#pragma once

#include "sm/push/operations.h"
#include "sm/sim/control.h"
#include "support/rig.h"

/* Three switches in a ring, `a`, `b` and `c`, with a host each and a second on `a`, and a fourth,
 * `tail`, that hangs on `c` alone. The local port is h0/P1. */
extern const char push_rig_ring[];

/* What every port's low table starts as. The high tables are empty, and SL n maps to VL n % 4. */
#define PUSH_RIG_LOW "0:64,1:64,2:64,3:64"

struct push_rig {
    struct sim *sim;
    struct session_options options; /* for push_rig_restart() */
    struct session *session;
};

/* `device` may be NULL. The clock is stepped. */
struct push_rig *push_rig_open(const char *topology, const struct sim_device *device);
void push_rig_close(struct push_rig *rig);
/* cmocka fixtures for the ring. */
int push_rig_set_up(void **state);
int push_rig_tear_down(void **state);
/* A new session on the same fabric and state folder. */
void push_rig_restart(struct push_rig *rig);

/* What a port truly holds, without MADs. */
struct table_text push_rig_low(struct push_rig *rig, const char *port);
/* A digest of all of a port's tables. */
uint64_t push_rig_digest(struct push_rig *rig, const struct port *port);
/* Someone else's write. */
void push_rig_poke_low(struct push_rig *rig, const char *port, const char *table);
uint64_t push_rig_sets(struct push_rig *rig);
/* Stages a low table and pushes it. */
void push_rig_push_low(struct push_rig *rig, const char *target, const char *table);
/* It must fail with this in its result. */
struct rig_answer push_rig_refused(struct push_rig *rig, const char *line, const char *part);

#define assert_low(rig, port, table) assert_string_equal(push_rig_low(rig, port).text, table)
#define PUSH_RIG_TEST(name)                                                                        \
    cmocka_unit_test_setup_teardown(name, push_rig_set_up, push_rig_tear_down)
