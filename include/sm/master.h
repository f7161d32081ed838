/* The embedded subnet manager and its SA. */
#pragma once

#include "sm/session.h"

/* Brings the fabric up with the applied files and, unless options.once, stays to serve it. Where a
 * master answers it refuses, or with options.standby waits in the background for that one to go.
 * It refuses with the code EEXIST where options.erase_pkeys is needed. Waits. session->master is
 * set from what it returns. */
struct master *master_start(struct session *session, struct error *error);
void master_stop(struct master *master);

/* False for NULL, and for a standby. */
bool master_is_active(const struct master *master);
/* "master SM, sweeping", "standby SM; master SM is a"; and where opensm.conf has a routing_engine,
 * the one in use: "master SM (torus-2QoS), 2 faults". */
struct label master_status(const struct master *master, enum severity *severity);
/* The engine whose routes the switches have: "torus-2QoS", "updn as fallback"; empty before any. */
struct label master_routing(const struct master *master);
/* False if it is a standby, or if its last sweep left something undone; `error` says what. */
bool master_is_healthy(const struct master *master, struct error *error);

/* False if it would have to drop a policy, partitions or torus file that is not the one in force.
 */
bool master_accepts(struct master *master, const struct config *files, struct error *error);
/* Without its file a policy would lapse, or every partition open, with no error to stop that. */
bool master_check_none_gone(const struct master *master, const struct config *disk,
                            struct error *error);
/* After the workspace's applied files have changed: P_Key tables and multicast groups follow, and
 * with `tables_too` so do running ports' QoS tables, except what the operator pushed. Waits; the
 * caller is between session_begin_writing() and session_end_writing(). */
bool master_follow_files(struct master *master, bool tables_too, struct error *error);
/* For SIGHUP: reads the files from disk and puts them in force, QoS tables too, except what the
 * operator pushed. A file with errors leaves the last good ones in force, and `error` says why.
 * Unsaved edits stay. Waits, and takes its own turn to write. */
bool master_reload(struct master *master, struct error *error);

/* Rediscovers and brings up whatever is not, now. False if a port was left behind. Waits; the
 * caller is between session_begin_writing() and session_end_writing(). */
bool master_sweep(struct master *master, struct error *error);
/* The operator chose this many lanes for the port's link, so a sweep keeps them; 0 forgets that.
 * Enabled widths and speeds need no such call: the master never writes them. */
void master_keep_vls(struct master *master, const struct port *port, unsigned vls);

enum {
    MASTER_QUERIES = 64
};

/* A path that a host asked the SA for. */
struct master_query {
    double time;
    const struct port *requester, *source, *destination;
    int pkey, qos_class; /* -1 where the request had none */
    bool has_service_id;
    uint64_t service_id;
    int sl;            /* -1: no path */
    struct label rule; /* what decided the SL, or why there is no path */
};

/* 0 is the newest; NULL past the oldest that is kept. */
const struct master_query *master_latest_query(const struct master *master, size_t age);
/* Paths asked for since the start: also a revision for caches. */
uint64_t master_query_count(const struct master *master);
/* How many of them the rule that starts on this line of `config`'s policy has decided. A rule is
 * known by its conditions, so its count outlives edits to other lines and to its own SL. */
uint64_t master_rule_matches(const struct master *master, const struct config *config,
                             unsigned line);
