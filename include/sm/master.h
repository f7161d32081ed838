/* The embedded subnet manager and its SA. */
#pragma once

#include "sm/session.h"

/* Refuses where a master answers; otherwise brings the fabric up with session->config and,
 * unless options.once, stays to serve it. Waits. session->master is set from what it returns. */
struct master *master_start(struct session *session, struct error *error);
void master_stop(struct master *master);

/* False for NULL, and once it has yielded. */
bool master_is_active(const struct master *master);
/* "master SM", "master SM, sweeping", "master SM, 2 faults", "yielded to node7/P1". */
struct label master_status(const struct master *master, enum severity *severity);
/* False if it has yielded, or if its last sweep left something undone; `error` says what. */
bool master_is_healthy(const struct master *master, struct error *error);

/* The files in force, which unpushed edits to session->config are not. Any wait may free it. */
const struct config *master_config(const struct master *master);
/* Makes these files the ones in force, keeping a copy: the SA answers by them, P_Key tables follow
 * them, and new ports get their QoS tables. Running ports' QoS tables are left to the push.
 * Refuses, changing nothing, files that OpenSM would drop. Waits; the caller is between
 * session_begin_writing() and session_end_writing(). */
bool master_apply(struct master *master, const struct config *config, struct error *error);
/* For SIGHUP: reads the files from disk and puts them in force, QoS tables too, except what the
 * operator pushed. A file with errors leaves the last good ones in force, and `error` says why.
 * session->config follows unless it has unsaved edits. Waits, and takes its own turn to write. */
bool master_reload(struct master *master, struct error *error);

/* Rediscovers and brings up whatever is not, now. False if a port was left behind. Waits; the
 * caller is between session_begin_writing() and session_end_writing(). */
bool master_sweep(struct master *master, struct error *error);
/* The operator chose this many lanes for the port's link, so a sweep keeps them; 0 forgets that.
 * Enabled widths and speeds need no such call: the master never writes them. */
void master_keep_vls(struct master *master, const struct port *port, unsigned vls);

/* The tables that a port got on coming up because all others of its type had been pushed them.
 * No push in the journal names it, so an undo has to ask here, and keep this up to date. */
NEVER_NULL struct port_tables *master_inherited(struct master *master, const struct port *port);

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
