/* The forwarding tables that diagnoses share, and the pace at which they are read. */
#pragma once

#include "qos/model/lft.h"
#include "sm/session.h"

struct table_times {
    double asked, read;
};

/* All zeros to begin. */
struct known_routes {
    struct lfts lfts;
    bool wanted[LFT_BLOCKS];       /* those that `lfts` has, if it does not have all */
    VEC(struct table_times) times; /* by node index */
    double debt, debt_at;          /* SMPs sent that time has not yet paid for */
};

/* Before each reading. `wanted` tells which of the first `blocks` blocks matter now. */
void routes_want(struct known_routes *routes, const bool *wanted, size_t blocks);
/* Reads the tables that are missing or old, each switch given by its port 0. In the background it
 * reads only as many as the pace allows. Waits. */
void routes_read(struct known_routes *routes, struct session *session,
                 const struct port_list *switches, size_t blocks, enum mad_priority priority,
                 struct progress *progress);
/* NULL if it is unread, or too old to go by. */
const struct lft *routes_table(const struct known_routes *routes, const struct session *session,
                               const struct node *node);
/* Frees the tables, and keeps the pace. */
void routes_forget(struct known_routes *routes);
