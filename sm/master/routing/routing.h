/* Routing, as the rest of the master sees it: whichever engine `routing_engine` has chosen. */
#pragma once

#include "../core.h"

struct tree_member {
    const struct port *port;
    bool receives; /* false for a send-only member */
};

NEVER_NULL struct router *routing_new(void);
void routing_free(struct router *router);

/* Fills each switch's unicast table by the first engine that accepts the fabric, over the links
 * that are Active or about to be. Where none does, that is a fault and the old tables stay. False
 * if there are no tables at all. Sends nothing, but lets go of the lock. */
bool routing_update(struct master *master);
/* Once the links between switches have been activated: routes again if they are not the ones that
 * were counted on, and says whether it did. */
bool routing_confirm(struct master *master);
/* The files have changed in a way that the routes have yet to follow. */
bool routing_is_stale(const struct master *master);
/* Logs the engines of `routing_engine` that ibqos lacks. */
void routing_warn_of_absent(struct master *master);
bool routing_has_fallen_back(const struct master *master);
/* No engine accepts the fabric as it is now. */
bool routing_is_refused(const struct master *master);

/* Sets each switch's entry for the MLID to a tree that joins these members. Sends nothing. */
void routing_update_tree(struct master *master, unsigned mlid, const struct tree_member *members,
                         size_t count);

/* What the engine makes of the SL that the files give a path between two end ports, or a group. */
unsigned routing_path_sl(const struct master *master, const struct port *source,
                         const struct port *destination, unsigned sl);
unsigned routing_group_sl(const struct master *master, unsigned sl);
/* Whether SL2VL is the engine's to make, and not the files'. */
bool routing_owns_rows(const struct master *master);
/* Only while it is. NULL if the port has no SL2VL. */
const struct sl2vl *routing_row(const struct master *master, const struct port *out,
                                unsigned input);
