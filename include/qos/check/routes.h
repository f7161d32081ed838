/* What forwarding and SL2VL tables do together: the rules `unreachable` and `credit-loop`.
 *
 * A channel is one VL of a link between switches, named by the port that sends on it. A packet that
 * holds one channel while it waits for the next makes the first depend on the second, and a cycle
 * of such dependencies is a credit loop. */
#pragma once

#include "qos/config.h"
#include "qos/model/lft.h"
#include "qos/model/mft.h"

struct route_check {
    const struct fabric *fabric;
    const struct lfts *lfts;
    const struct mfts *mfts;
    /* Bit n: packets from that port to that LID, which is `to`'s, may carry SL n. */
    uint16_t (*path_sls)(void *context, const struct port *from, const struct port *to,
                         unsigned lid);
    bool sls_by_host; /* else the hosts of one switch have the same SLs */
    uint16_t multicast_sls;
    /* Called often, with how far the work has come. False ends it, and must be the answer once the
     * topology has changed. */
    bool (*proceed)(void *context, size_t done, size_t total);
    void *context;
};

struct route_tally {
    size_t paths;     /* from each host's port to each LID of another */
    size_t unchecked; /* of those, the ones that meet a table or a link that is unread */
    size_t loops;     /* that share no channel; only the first few become findings */
    bool by_sls;      /* other SLs might give other findings */
};

/* These fill in `tally`. Once `proceed` has said no, what they give means nothing. */

/* Appends the findings of the tables as they would be after a push. */
void check_routes(const struct route_check *check, struct findings *findings,
                  struct route_tally *tally);
/* Appends, as errors, the loops that the draft has and the live tables do not. */
void check_new_loops(const struct route_check *check, struct findings *errors,
                     struct route_tally *tally);
/* Whether the routes would have a loop on a single VL. If not, no SL2VL table can give them one.
 * It looks at no row and no SL. */
bool check_routes_need_vls(const struct route_check *check, struct route_tally *tally);

/* What can be told of a port's edit without any forwarding table, from the rows read so far. */
enum loop_risk {
    LOOP_RISK_NONE,
    /* Only if SLs depend on the path, or some link's rows on the input. Otherwise each SL is on one
     * VL of each link, so that any cycle in the routes is a loop already. */
    LOOP_RISK_BY_VLS,
    LOOP_RISK_BY_ROUTES,
};

enum loop_risk check_loop_risk(const struct port *port, uint16_t used_sls);
/* Of a link between switches, as far as they have been read. */
bool check_rows_depend_on_input(const struct port *port);

/* SL0, those that the files name, and those that their routing makes. */
uint16_t check_used_sls(const struct config *config);
/* SL0, and those that the partitions give their groups. */
uint16_t check_multicast_sls(const struct config *config);
/* A port that sends or takes data: an adapter's or a router's, with its link up. Switches and their
 * aggregation nodes are not, and tree routings leave them out of their care against deadlock. */
bool check_is_route_end(const struct port *port);
