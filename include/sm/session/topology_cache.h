/* The last topology, kept in the state folder so that a second start need not wait for discovery.
 *
 * What it says is never believed. A cached fabric is either drawn by a session that has no engine,
 * or it tells a short discovery where to look; it never becomes the model of a session that can
 * send. */
#pragma once

#include "sm/session.h"

enum {
    TOPOLOGY_FILE_LIMIT = 64 << 20,
    TOPOLOGY_MOST_PORTS = 500000,
};

/* Nodes, cables, addresses and link states; no key and no table. `realm` tells hardware from each
 * simulator, whose GUIDs repeat. To be freed. */
NEVER_NULL char *topology_format(const struct fabric *fabric, uint64_t realm, size_t *length);
/* An indexed fabric, or NULL if the text is damaged, newer or of another realm. */
struct fabric *topology_parse(const char *text, size_t length, uint64_t realm, struct error *error);

/* Keeps a fresh discovery, which no other thread may know yet. Waits. */
void topology_cache_store(struct session *session, const struct fabric *found);
/* The cached fabric, if there is one for the local port and its link still leads where it did.
 * Waits. */
struct fabric *topology_cache_load(struct session *session);
/* Discovers only the nodes that `target` names, their neighbours and the way there. NULL, with the
 * reason in the log, unless it names a few nodes one by one and all is as the cache has it. Waits.
 */
struct fabric *topology_cache_excerpt(struct session *session, const char *target);
