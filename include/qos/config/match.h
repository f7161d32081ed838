/* What the SA answers to a PathRecord request: the walk over the fabric, then the policy. */
#pragma once

#include "qos/config/subnet.h"

/* A port that the packet leaves by. */
struct hop {
    struct port *out;
    unsigned input; /* the SL2VL row: the port that it came in by, 0 at the source */
};

enum walk_end {
    WALK_ARRIVED,
    WALK_NO_ROUTE, /* `stuck` has no entry for the LID */
    WALK_LINK_DOWN,
    WALK_ASTRAY, /* it reached the wrong adapter */
    WALK_LOOP,
};

struct walk {
    enum walk_end end;
    const struct node *stuck; /* where it ended, unless it arrived */
    unsigned hop_count;
    struct hop hops[FABRIC_MAX_HOPS + 1];
    unsigned mtu, rate;   /* codes: the least along the way */
    uint16_t dropped_sls; /* bit n: a hop maps SL n to VL15; rows that are unread do not count */
    const struct port *dropped_at[SL_COUNT]; /* the first such hop */
};

/* A switch's output port for a LID, or -1. */
typedef int forward_lookup(void *context, const struct node *node, unsigned lid);

/* The ends are adapter ports or a switch's port 0. It uses the live SL2VL rows. */
void path_walk(struct port *source, struct port *destination, unsigned lid, forward_lookup *lookup,
               void *context, struct walk *walk);

struct path_request {
    const struct port *source, *destination;
    bool has_pkey, has_service_id, has_qos_class, has_sl;
    uint16_t pkey, qos_class;
    uint64_t service_id;
    uint8_t sl;
};

/* The first of a rule's conditions that a request fails. */
enum mismatch {
    MISMATCH_NONE,
    MISMATCH_SOURCE,
    MISMATCH_DESTINATION,
    MISMATCH_QOS_CLASS,
    MISMATCH_SERVICE_ID,
    MISMATCH_PKEY,
};

enum path_refusal {
    PATH_GRANTED,
    PATH_NO_ROUTE,
    PATH_NO_SHARED_PKEY,
    PATH_PKEY_NOT_SHARED, /* the one asked for */
    PATH_PKEY_NOT_IN_LEVEL,
    PATH_SL_CONFLICT, /* the SL asked for is not the level's */
    PATH_SL_DROPPED,
};

struct path_answer {
    enum path_refusal refusal;
    const struct match_rule *rule;     /* in policy.rules; NULL for the default or no policy */
    size_t rules_passed;               /* how many rules before it did not match */
    const struct qos_level *level;     /* NULL if no policy is in force */
    const struct partition *partition; /* of `pkey` */
    uint16_t pkey;                     /* as the record carries it */
    unsigned sl;                       /* before the routing engine has its say */
    unsigned mtu, rate;                /* codes; with no walk, the level's limits or 0 */
    unsigned packet_life;

    /* The causes of a refusal. */
    enum membership memberships[2]; /* of the ends, in the partition that was asked for */
    const struct port *crowded;     /* an end whose P_Key table has no room for a shared key */
    enum walk_end walk_end;
    const struct node *stuck;
    const struct port *stopped_at; /* the port whose link is down, or that drops the SL */
};

/* `walk` is NULL to answer from the files alone. Selectors on MTU, rate and packet life are left
 * to the caller. */
struct path_answer path_match(const struct subnet *subnet, const struct path_request *request,
                              const struct walk *walk);
enum mismatch path_rule_mismatch(const struct subnet *subnet, const struct match_rule *rule,
                                 const struct path_request *request);

/* "the request carries no service ID", "gpu01/P1 is not in disks". */
struct label path_mismatch_text(enum mismatch mismatch, const struct match_rule *rule,
                                const struct path_request *request);
/* Why there is no path. */
struct label path_refusal_text(const struct path_answer *answer,
                               const struct path_request *request);
