/* The simulated fabric. It has a lock of its own, and any thread may call it.
 * sm/sim/control.h has the faults and the back doors that tests use. */
#pragma once

#include "qos/config.h"
#include "sm/mad/transport.h"

struct sim;
struct sim_port;

struct sim_demo {
    struct label name, summary;
};

/* The built-in demos, "default" first. False past the last. */
bool sim_demo_at(size_t index, struct sim_demo *demo);

/* Each starts as hardware does: links in Init, no LIDs, no routes. */
struct sim *sim_open_demo(const char *name, struct error *error);
/* An ibnetdiscover dump or an ibsim net file, with some made-up traffic. */
struct sim *sim_open_topology(const char *path, struct error *error);
/* The same from memory, with no traffic but that of its own `#sim flow` lines (docs/simulator.md).
 */
struct sim *sim_from_text(const char *topology, const char *name, struct error *error);
void sim_close(struct sim *sim);
/* What was passed over in its file; NULL past the last. */
const char *sim_warning(const struct sim *sim, size_t index);

/* A new attachment at the local port; closing it leaves the fabric as it is. */
struct transport *sim_transport(struct sim *sim);
/* The demo's own opensm.conf, policy or partitions; NULL if it has none. */
const char *sim_config_text(const struct sim *sim, enum config_file file);
/* Any file of a demo, or NULL. */
const char *sim_demo_file(const char *demo, const char *file);
/* No SM has given the local port a LID yet. */
bool sim_needs_master(struct sim *sim);
/* An opensm.conf and a torus_config. */
struct sim_torus_files {
    char *settings, *torus;
};

/* True once, if a `torus` line asks for routes: the caller takes the files, and the other SM is
 * away until sim_return_torus(). */
bool sim_lend_torus(struct sim *sim, struct sim_torus_files *files);
void sim_return_torus(struct sim *sim);

/* The port of `fabric` where there is most to see, for a console to start on; may be NULL. */
struct port *sim_focus(const struct sim *sim, const struct fabric *fabric);

/* The clock follows real time until it is stopped; then it starts from a fixed date. */
void sim_stop_clock(struct sim *sim);
void sim_advance(struct sim *sim, double seconds);
double sim_now(struct sim *sim);

/* "leaf1/P9"; a bare name is a switch's port 0 or a host's first cabled port. NULL unless there
 * is exactly one. */
struct sim_port *sim_port_named(struct sim *sim, const char *name);
/* The simulated port that a port of a discovered fabric stands for, or NULL. */
struct sim_port *sim_port_of(struct sim *sim, const struct port *port);
struct label sim_port_name(const struct sim_port *port);
/* The same port in a discovered fabric, or NULL. */
struct port *sim_port_in(const struct fabric *fabric, const struct sim_port *port);

/* Pulls or restores the cable at a port; a restored link comes up in Init, and the switches at its
 * ends send trap 128. False if the port never had a cable. */
bool sim_set_cable(struct sim *sim, struct sim_port *port, bool plugged);

/* Makes a host's port a slow receiver, which takes in `gbps` at most; 0 ends that. False for a
 * switch's port. */
bool sim_set_drain(struct sim *sim, struct sim_port *port, double gbps);
/* Reads such a rate, or "full" for 0. */
bool sim_parse_drain(const char *text, double *gbps, struct error *error);

enum {
    SL_FROM_SA = -1,
    SIM_DEFAULT_GBPS = 100,
};

struct sim_flow {
    char name[32];
    struct sim_port *source, *destination;
    double gbps;      /* offered, headers included; 0 pauses it */
    unsigned payload; /* bytes a packet; 0 for the path's MTU */
    int sl;           /* 0 to 15, or SL_FROM_SA */
    unsigned on, off; /* it sends for `on` seconds, then rests for `off`; steady if either is 0 */
    /* What its PathRecord request carries; 0 leaves each out, but the pkey is then 0xffff. */
    uint64_t service_id;
    uint16_t pkey, qos_class;
};

enum flow_state {
    FLOW_RUNNING,
    FLOW_NO_PATH,  /* the SA has not given it one */
    FLOW_NO_ROUTE, /* a link or a forwarding entry on the way is missing */
    FLOW_DROPPED,  /* its SL maps to VL15, or to a lane that the link lacks */
    FLOW_STALLED,  /* its VL has no weight, or it waits behind one that has none */
};

struct sim_flow_status {
    struct sim_flow flow;
    enum flow_state state;
    int sl;                            /* in use; SL_FROM_SA while it has no path */
    double gbps;                       /* delivered */
    const struct sim_port *held_up_at; /* its bottleneck, or where it stops; NULL for neither */
    bool is_victim; /* it does not go by that bottleneck, but waits behind flows that do */
};

/* Adds a flow, or replaces the one of that name. */
void sim_set_flow(struct sim *sim, const struct sim_flow *flow);
/* False if there is none of that name. */
bool sim_remove_flow(struct sim *sim, const char *name);
/* False past the last. */
bool sim_flow_at(struct sim *sim, size_t index, struct sim_flow_status *status);
/* Changes one of `flow`'s fields from text such as "gbps=40" or "sl=sa". */
bool sim_flow_parse_setting(struct sim_flow *flow, const char *text, struct error *error);

/* Each flow that takes its SL from the SA asks for its path again, with a real PathRecord request.
 * It waits for the answers, so release the session's lock around it. Where no SM listens, flows
 * keep the paths that they have. */
void sim_reconnect_flows(struct sim *sim);
