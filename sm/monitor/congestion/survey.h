/* One diagnosis in the making. Its steps let go of the session's lock often, so they go by this
 * picture of the fabric, and take from the model only nodes, ports and tables, which stay. */
#pragma once

#include "routes.h"
#include "sm/monitor/congestion.h"
#include "symptoms.h"

/* Some of a switch's ports, by number. */
struct port_set {
    uint64_t word[4];
};

enum outlet_state {
    OUTLET_CALM,
    OUTLET_FULL,
    OUTLET_WAITING,
    OUTLET_BLIND, /* it sends, and no counter tells whether it waits */
};

/* A port as an output. Its feeders are the outlets whose cables lead into its switch. */
struct outlet {
    struct port *port;
    struct outlet *peer; /* NULL unless the link is up */
    enum outlet_state state;
    bool measured;     /* its stall is known as a share of the time, and not presumed */
    float load, stall; /* NAN if unknown */
    float free_rate;   /* bits a second of a waiting port that are not held back */
    bool hesitates, eased;
    uint16_t sending_vls, waiting_vls, stuck_vls; /* as in struct symptoms */

    struct port_set causes; /* the outputs of the switch at its far end that it may wait for */
    uint64_t trees;         /* bit n: it belongs to the nth tree of those being grown */
    uint16_t tree_count;    /* of a host, the trees that it sends into */
    uint8_t depth;          /* hops to the nearest of their roots */
    bool is_root, queued;
    bool may_fork; /* routes through it lead to several outputs that carry much */
    bool relays;   /* it is full, and passes all that it sends on to the root */
};

struct outlets {
    struct outlet **at;
    size_t count, capacity;
};

struct destination {
    uint16_t lid;
    bool receives;
    struct outlet *host;
};

struct switch_routes {
    const struct lft *table; /* NULL if any turn may be taken */
    /* By destination, whether held-back traffic for it may come into this switch. */
    uint64_t *held;
};

struct root {
    struct outlet *outlet;
    enum congestion_kind kind;
    bool sure;
    uint16_t vls;
    struct port_list rivals;
    size_t feeders; /* that wait for it */
};

struct survey {
    struct session *session;
    struct thresholds thresholds;
    size_t steps; /* since the lock was last offered */

    struct outlet *outlets; /* by port index */
    size_t port_count, node_count;
    size_t linked, unsampled, blind, unknown_loads;
    float fullest_load;
    struct outlets waiting;
    const struct port_list *hosts; /* every port that is not a switch's, by name */

    bool adaptive;
    bool receivers_only; /* the tables may lack the routes to hosts that receive nothing */
    size_t unread_tables;
    struct switch_routes *routes; /* by node index */
    VEC(struct destination) destinations;

    VEC(struct root) roots;
    size_t roots_left_out;
};

static inline bool port_set_has(const struct port_set *set, unsigned number)
{
    return set->word[number / 64] >> number % 64 & 1;
}

static inline void port_set_add(struct port_set *set, unsigned number)
{
    set->word[number / 64] |= 1ULL << number % 64;
}

static inline bool port_set_is_empty(const struct port_set *set)
{
    return !(set->word[0] | set->word[1] | set->word[2] | set->word[3]);
}

static inline bool is_switch(const struct outlet *outlet)
{
    return outlet->port->node->type == NODE_SWITCH;
}

static inline struct outlet *outlet_at(const struct survey *survey, const struct node *node,
                                       unsigned number)
{
    return &survey->outlets[node->ports[number].index];
}

/* The node's outlets whose links are up. */
#define each_outlet(it, survey, node)                                                              \
    for (struct outlet * (it) = outlet_at(survey, node, 1), *it##_end = (it) + (node)->port_count; \
         (it) < it##_end; (it)++)                                                                  \
        if ((it)->peer)

/* survey.c */
void survey_take(struct survey *survey, const struct symptoms_by_port *symptoms);
bool survey_allows_verdict(const struct survey *survey);
void survey_free(struct survey *survey);
/* Counts work of about that many memory accesses, and lets other threads in now and then. */
void survey_pause(struct survey *survey, size_t steps);
/* Whether `feeder` waits, and may do so for `outlet`, which is of the switch at its far end. */
bool waits_for(const struct outlet *feeder, const struct outlet *outlet);
/* Bits a second; 0 if unknown. */
double outlet_rate(const struct outlet *outlet);

/* lanes.c */
/* VLs that an SL maps to and that the arbiter never serves; 0 while the tables are unread. */
uint16_t unweighted_vls(const struct port *port);
/* The VLs on which the outlet is, or may be, congested; 0 if counters do not tell. */
uint16_t congested_vls(const struct outlet *outlet);
/* The VLs that are seen to wait and to send nothing. */
uint16_t stopped_vls(const struct outlet *outlet);
/* The SLs that leave the port on these VLs; all if the VLs or SL2VL are unknown. */
uint16_t sls_on(const struct port *port, uint16_t vls);
/* Whether an SL that is congested at `feeder` leaves by `outlet` on a congested VL. */
bool lanes_meet(const struct outlet *feeder, const struct outlet *outlet);

/* turns.c */
/* Reads what it lacks of the tables that bear on waiting ports, and fills in their `causes`. */
void survey_find_causes(struct survey *survey, struct known_routes *routes,
                        enum mad_priority priority, struct progress *progress);
/* The switch's output for a LID, or NULL. Its table has been read. */
struct outlet *routed_outlet(const struct survey *survey, const struct node *node, unsigned lid);

/* roots.c */
void survey_find_roots(struct survey *survey);
size_t count_feeders(const struct survey *survey, const struct outlet *outlet);
void add_root(struct survey *survey, struct outlet *outlet, enum congestion_kind kind, bool sure,
              uint16_t vls);
/* Makes it a root, and returns true, if it has a VL that waits for want of weight. */
bool judge_weights(struct survey *survey, struct outlet *outlet);

/* full_links.c */
void survey_judge_full_links(struct survey *survey);

/* trees.c */
/* Fills in the trees, without their words, and the unexplained ports. */
void survey_grow_trees(struct survey *survey, struct congestion *congestion);

/* words.c */
void tree_put_in_words(const struct survey *survey, struct congestion_tree *tree);
void verdict_put_in_words(const struct survey *survey, struct congestion *congestion);
