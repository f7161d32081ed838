/* What the files of qos/classes/ share. */
#pragma once

#include "qos/classes.h"

/* After the share in a level's `use:` text. */
#define SHARED_WORD "shared-vl"

enum {
    RDMA_CM_TCP = 0x1060000, /* plus a port, the service ID that rdma_cm asks a path for */
    TORUS_LEVEL_SL = 8,      /* the one bit of a class's SL that torus-2QoS keeps */
};

/* A class that needs no match from the operator. */
struct known_class {
    const char *name;
    struct range services[2]; /* zeros where there are fewer */
    const char *setting;      /* for a program that picks its own SL: what goes before the number */
    const char *caveat;
};

/* NULL past the last. */
const struct known_class *known_class_at(size_t index);
const struct known_class *known_class_named(const char *name);

/* The rule that keeps all other services out of the ipoib class. */
bool rule_takes_every_service(const struct match_rule *rule);
/* The class that a line of qos-ulps is for; NULL if only its numbers say. */
const char *ulp_class_name(const struct match_rule *rule);
bool class_owns_rule(const struct policy *policy, const struct traffic_class *class,
                     const struct match_rule *rule);

/* A path query as Linux makes it: always with a pkey, and by rdma_cm also with the other two. */
struct query {
    uint64_t service_id; /* 0 for none */
    unsigned qos_class, pkey;
};

/* The first rule that takes it between any two ports, or NULL. */
const struct match_rule *query_rule(const struct policy *policy, struct query query);

/* One word of `class set`. */
struct class_request {
    struct label name;
    struct label share; /* as the level is to have it: "30%" or "priority" */
    enum match_kind {
        MATCH_SERVICE, /* the first four in the order in which their rules must stand */
        MATCH_QOS_CLASS,
        MATCH_HOSTS,
        MATCH_PARTITION,
        MATCH_IPOIB,
        MATCH_NONE,
        MATCH_AS_IT_IS, /* the rules that it has, or else the built-in ones */
    } match;
    struct query query;   /* one that it is to take */
    struct label numbers; /* for the rule */
    const char *hosts;
};

bool request_parse(const struct config *config, const char *word, struct class_request *request,
                   struct error *error);
/* Gives it the match of the built-in class of its name, if there is one. */
void request_take_built_in(struct class_request *request);

/* The steps of classes_stage(), which edit a copy of the files. `fabric` may be NULL. */
bool plan_class(struct config *config, const struct fabric *fabric, struct class_request *request,
                struct error *error);
bool plan_removal(struct config *config, const char *name, struct error *error);
/* Writes the level's `use:` text; an empty `share` takes ibqos's words out of it. */
void plan_use(struct config *config, const char *name, const char *share, bool shares_vl);
/* `ports` has one of each kind that carries traffic. */
bool plan_tables(struct config *config, const struct port_list *ports,
                 const struct class_change *change, struct error *error);
