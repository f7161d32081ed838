/* The transport to hardware, or to ibsim through its preload: libibumad. */
#pragma once

#include "sm/mad/transport.h"

/* Which local port, and how hard discovery may press. */
struct local_port {
    char ca[20]; /* empty: the best one */
    int number;  /* 0: the best one */
    int timeout_ms;
    unsigned smps, retries;
};

/* A multi-plane adapter takes SMPs on one device and all else on another. On other adapters these
 * are the same. */
struct local_pair {
    struct local_port smi, gsi;
};

/* Fills in `ca` and `number`, or says why this host has no port to use and what to do. */
bool local_port_choose(struct local_port *port, struct error *error);
/* Given either of the two. */
struct local_pair local_port_pair(const struct local_port *port);
/* A libibumad descriptor, or -1 and the same kind of advice. */
int local_port_open(const struct local_port *port, struct error *error);

struct local_pkeys {
    uint16_t *at;
    size_t count, capacity;
};

/* Leaves `pkeys` as it was if the table cannot be read. */
void local_port_read_pkeys(const struct local_port *port, struct local_pkeys *pkeys);
/* Where the partition's key is, a full member's before a limited one's; -1 if nowhere. */
int local_pkeys_find(const struct local_pkeys *pkeys, uint16_t pkey);

struct transport *umad_transport_open(struct local_port port, struct error *error);
