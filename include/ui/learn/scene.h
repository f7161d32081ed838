/* An imaginary output port and its traffic: a lesson's set-up, or the sandbox's. A plain value. */
#pragma once

#include "qos/arbiter/arbiter.h"
#include "qos/config/document.h"
#include "qos/model/fabric.h"

#include <math.h>

enum {
    SCENE_FLOWS = 16,
    SCENE_FILE_LINES = 12,
    FLOW_NAME_MAX = 10,
    FLOW_NONE = -1, /* as an SL or a VL */
};

#define ALWAYS_BUSY INFINITY

/* What can be set, as "key: value". */
enum scene_key {
    SCENE_HIGH,
    SCENE_LOW,
    SCENE_LIMIT,
    SCENE_SL2VL,
    SCENE_VLS,
    SCENE_PACKET,
    SCENE_LINK,
    SCENE_LOW_TURN,
    SCENE_FLOW,
    SCENE_POLICY,
    SCENE_PARTITIONS,
    SCENE_KEYS,
};

/* How a flow comes by its lane. */
enum flow_route {
    ROUTE_BY_SL,
    ROUTE_BY_VL,
    ROUTE_BY_PATH,      /* the SL that the SA gives a path in a partition */
    ROUTE_BY_BROADCAST, /* the SL of a partition's broadcast group */
    ROUTE_BY_PORT, /* the SL of an rdma_cm connection to a TCP port, in the default partition */
};

struct scene_flow {
    char name[FLOW_NAME_MAX + 1];
    enum flow_route route;
    unsigned number; /* the SL, the VL, the pkey or the port */
    double gbps;     /* offered */
    double drain;    /* the Gb/s at which the next switch can pass it on; 0 for no limit */

    /* From scene_settle(). */
    int sl, mapped_vl, vl; /* `vl` is folded, and may be VL_DROP */
    double share;
    double wait_packets; /* its VL's worst, with all flows busy; INFINITY if it is never served */
};

struct scene_file {
    unsigned count;
    struct label line[SCENE_FILE_LINES];
};

struct scene {
    struct arbitration written;
    struct sl2vl row;
    unsigned vls, packet;
    struct link_rate link;
    enum low_turn low_turn;
    unsigned flow_count;
    struct scene_flow flow[SCENE_FLOWS];
    struct scene_file policy, partitions;

    /* From scene_settle(). */
    struct arbitration folded;
    struct label file_fault; /* the first error in the two files, or empty */
};

/* Eight lanes on a 4x EDR link, SL n on VL n, with no weights and no traffic. */
struct scene scene_empty(void);
/* A copy of a port as it would be after a push, with a busy flow on each lane in use. */
bool scene_of_port(const struct port *port, enum low_turn low_turn, struct scene *scene,
                   struct error *error);
/* Works out lanes, shares and waits. Call it after any change. */
void scene_settle(struct scene *scene);

const char *scene_key_name(enum scene_key key);
bool scene_key_parse(const char *name, enum scene_key *key, struct error *error);
/* `line` counts from 1 in a file, and 0 appends. A flow replaces the one of the same name. */
bool scene_set(struct scene *scene, enum scene_key key, unsigned line, const char *value,
               struct error *error);
/* "limit: 8", "partitions 2: TEXT". */
bool scene_set_line(struct scene *scene, const char *text, struct error *error);
/* The value as scene_set() reads it; `index` picks the flow or the file's line, from 0. */
struct table_text scene_get(const struct scene *scene, enum scene_key key, unsigned index);
/* How many values a key has. */
unsigned scene_count(const struct scene *scene, enum scene_key key);
/* Bit n: key n differs. */
unsigned scene_differences(const struct scene *a, const struct scene *b);

/* -1 if there is none. */
int scene_find_flow(const struct scene *scene, const char *name);
double scene_link_gbps(const struct scene *scene);
/* As a part of the link, at most 1. */
double scene_offered(const struct scene *scene, const struct scene_flow *flow);
/* The most that credits let each flow on this VL send, as a part of the link; or INFINITY. */
double scene_credit_limit(const struct scene *scene, int vl);
/* Bit n: a flow offers traffic on data VL n. */
uint16_t scene_busy_vls(const struct scene *scene);
double scene_packet_seconds(const struct scene *scene);

/* Cuts the blanks off both ends, in place. */
char *learn_trim(char *text);
