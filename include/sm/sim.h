/* The simulated fabric. It has a lock of its own, and any thread may call it. */
#pragma once

#include "qos/config.h"
#include "sm/transport.h"

struct sim;

struct sim *sim_open_demo(const char *name, struct error *error);
/* An ibnetdiscover dump or an ibsim net file. */
struct sim *sim_open_topology(const char *path, struct error *error);
struct sim *sim_from_text(const char *topology, const char *name, struct error *error);
void sim_close(struct sim *sim);

/* A new attachment at the local port; closing it leaves the fabric as it is. */
struct transport *sim_transport(struct sim *sim);
/* The demo's own opensm.conf, policy or partitions; NULL if it has none. */
const char *sim_config_text(const struct sim *sim, enum config_file file);
/* No SM has given the local port a LID yet. */
bool sim_needs_master(struct sim *sim);

/* The clock follows real time until it is stopped; then it starts from a fixed date. */
void sim_stop_clock(struct sim *sim);
void sim_advance(struct sim *sim, double seconds);
double sim_now(struct sim *sim);

/* Each flow that takes its SL from the SA asks for its path again, with a real PathRecord request.
 * It waits for the answers, so release the session's lock around it. */
void sim_reconnect_flows(struct sim *sim);
