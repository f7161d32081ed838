/* Reading ports into the model. These wait for the fabric. */
#pragma once

#include "qos/model/lft.h"
#include "qos/model/mft.h"
#include "sm/session.h"

enum read_flags {
    READ_PORT_INFO = 1 << 0, /* state, rate, lanes and the limit */
    READ_LOW = 1 << 1,
    READ_HIGH = 1 << 2,
    READ_SOME_ROWS = 1 << 3, /* a few SL2VL inputs: enough to see whether they differ */
    READ_ALL_ROWS = 1 << 4,
    READ_MISSING = 1 << 5, /* only what has not been read before */
    READ_VLARB = READ_LOW | READ_HIGH,
    READ_OVERVIEW = READ_VLARB | READ_SOME_ROWS,
    READ_WHOLE = READ_VLARB | READ_ALL_ROWS,
};

/* `ports` may be NULL for all that carry traffic, and `progress` NULL. A node that does not
 * answer is marked stale and left. Returns how many ports could not be read in full. */
size_t read_ports(struct session *session, const struct port_list *ports, unsigned flags,
                  enum mad_priority priority, struct progress *progress);

/* The P_Key tables of the end ports among `ports`, which may be NULL for all. One that cannot be
 * read stays as it was. */
void read_pkeys(struct session *session, const struct port_list *ports, enum mad_priority priority,
                const struct progress *progress);

/* Adds to `lfts` the tables that it lacks, of the switches that `ports` belong to; NULL for all.
 * Returns how many are still unread. `progress` may be NULL. */
size_t read_lfts(struct session *session, const struct port_list *ports, struct lfts *lfts,
                 enum mad_priority priority, struct progress *progress);

/* Fills the empty `mfts` from every switch. Returns how many could not be read in full. */
size_t read_mfts(struct session *session, struct mfts *mfts, struct progress *progress);

/* Asks every port that says it is an SM for its SMInfo, and updates session->managers. */
void read_managers(struct session *session);
