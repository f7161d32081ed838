/* Discovery by libibnetdisc, in a child process: within ours it would leak, print, be impossible
 * to cancel, and take ibsim's replies away from the MAD thread. */
#pragma once

#include "sm/mad/umad.h"

#include <stdatomic.h>

/* The program runs itself with this as its only argument, and main() calls discover_main(). */
#define DISCOVER_ARGUMENT "--discovery-process"

int discover_main(void);

/* Gives up soon after `*stop` is set. */
struct fabric *discover_in_child(const struct local_port *port, uint64_t m_key,
                                 const atomic_bool *stop, struct error *error);

/* What the child sends back: each node, followed by its ports from 0 on. */
struct found_node {
    uint8_t node_info[64], switch_info[64];
    char description[64];
    uint8_t is_local, local_port;
};

struct found_port {
    uint64_t guid, peer_guid; /* the peer's node; 0 for none */
    uint8_t port_info[64];
    uint8_t peer_port, fdr10;
};

struct node *discover_add_node(struct fabric *fabric, const struct found_node *found,
                               struct error *error);
struct fabric *discover_decode(const uint8_t *bytes, size_t length, struct error *error);
