/* The transport to hardware, or to ibsim through its preload: libibumad. */
#pragma once

#include "sm/mad/transport.h"

/* Which local port, and how hard discovery may press. */
struct local_port {
    char ca[20]; /* empty: the best one */
    int number;  /* 0: the best one */
    int timeout_ms;
    unsigned smps;
};

/* Fills in `ca` and `number`, or says why this host has no port to use and what to do. */
bool local_port_choose(struct local_port *port, struct error *error);
/* A libibumad descriptor, or -1 and the same kind of advice. */
int local_port_open(const struct local_port *port, struct error *error);

struct transport *umad_transport_open(struct local_port port, struct error *error);
