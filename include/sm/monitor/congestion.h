/* Congestion trees, as port counters and forwarding tables show them: docs/congestion.md. */
#pragma once

#include "sm/monitor.h"

enum congestion_kind {
    CONGESTION_INCAST,         /* a full link to a host */
    CONGESTION_OVERSUBSCRIBED, /* a full link to a switch */
    CONGESTION_SLOW_RECEIVER,  /* a host gives no credits */
    CONGESTION_NO_WEIGHT,      /* a VL has data, and no weight to send it by */
    CONGESTION_KINDS,
};

struct congestion_tree {
    struct port *root; /* the output port that everything here waits for */
    enum congestion_kind kind;
    bool sure;    /* otherwise the headline says "may be" */
    uint16_t vls; /* bit n: VL n is congested at the root; 0 if counters do not tell */
    /* The senders' stalled time in bits a second, which is no gain to expect; NAN if a tick is
     * unknown. A sender in several trees gives each an equal part, so that trees can be summed. */
    double lost;
    bool shares_senders;

    struct port_list rivals;   /* full links that counters cannot tell from the root */
    struct port_list branches; /* switch ports that wait for the root, the nearest first */
    struct port_list senders;  /* hosts' ports that are held back, by name, as are the next */
    /* Hosts' ports that receive through a branch, on its VL, and are not behind the root. Counters
     * show no flows, so say that they "may be" victims. */
    struct port_list victims;
    struct port_list spared; /* those that would be, but receive on another VL */

    struct label headline; /* "incast at s2/P5, the link to h5" */
    char advice[400];      /* what would help, in a sentence */
    struct label command;  /* the command that the advice names, ready to run; or empty */
};

struct congestion {
    /* Without a verdict the lists are empty, which does not mean that there is no congestion. */
    bool has_verdict;
    struct label summary; /* "2 congestion trees", "no congestion", "no verdict yet: ..." */
    char caveat[400];     /* what limits this verdict, in sentences; or empty */

    VEC(struct congestion_tree) trees; /* the worst first */
    struct port_list unexplained;      /* ports that keep waiting, for no root that was found */
    uint64_t revision;                 /* rises with each diagnosis */

    /* For congestion_role(), by port index. */
    struct congestion_place {
        uint16_t role, tree;
    } * places;
    size_t port_count;
};

/* By weight: a port that has several roles is told by the last. */
enum congestion_role {
    ROLE_NONE,
    ROLE_UNEXPLAINED,
    ROLE_VICTIM,
    ROLE_SENDER,
    ROLE_BRANCH,
    ROLE_ROOT,
};

/* The latest diagnosis, which a live session or a replay makes after each sweep. Never NULL, does
 * not wait, and is good until the next wait. */
const struct congestion *monitor_congestion(const struct monitor *monitor);
/* For a command: a diagnosis of the present, sweeping first for as long as a verdict takes. Waits.
 * `progress` may be NULL. */
const struct congestion *monitor_diagnose(struct monitor *monitor, struct progress *progress);
/* The same from the samples taken so far. It waits only for tables that it lacks. */
const struct congestion *monitor_diagnose_sampled(struct monitor *monitor,
                                                  struct progress *progress);

/* Cheap enough to ask of every port. `tree`, unless NULL, gets the worst tree in which the port has
 * that role, or NULL. */
enum congestion_role congestion_role(const struct congestion *congestion, const struct port *port,
                                     const struct congestion_tree **tree);
/* For JSON and metrics: "incast", "oversubscribed", "slow-receiver", "vl-without-weight". */
const char *congestion_kind_name(enum congestion_kind kind);
