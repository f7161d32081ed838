/* The inside of a workspace. */
#pragma once

#include "qos/config/subnet.h"
#include "qos/workspace.h"

/* By port index, as far as any port has had one. */
struct overrides {
    struct override *at;
    size_t count, capacity;
};

struct workspace {
    struct fabric *fabric;
    struct config *saved;
    struct {
        struct config *files;
        struct overrides by_port; /* only their `value` counts */
        struct port_tables by_type[PORT_TYPES];
        unsigned ahead; /* the files that were put in force without being saved */
    } applied;
    struct {
        struct config *files;
        struct overrides by_port;
        unsigned touched;
    } edited;
    uint64_t revision;

    /* Caches. */
    struct subnet *subnets[LAYER_EDITED + 1];
    enum routing detected_routing;
    bool routing_is_known; /* that is the embedded master's word */
};

/* An empty one for a port that has none. */
const struct override *overrides_get(const struct overrides *overrides, const struct port *port);
/* Makes room for it, which moves the others. */
NEVER_NULL struct override *overrides_open(struct overrides *overrides, const struct port *port);
void overrides_free(struct overrides *overrides);

/* Of LAYER_SAVED or LAYER_EDITED. */
NEVER_NULL struct subnet *workspace_subnet(struct workspace *workspace, enum layer layer);
/* To be freed. */
NEVER_NULL struct subnet *workspace_subnet_of(const struct workspace *workspace,
                                              const struct config *files);
/* The staged tables over the pushed ones over `tables`. */
void workspace_overlay_wanted(struct workspace *workspace, const struct port *port,
                              struct port_tables *tables);
/* After a change to a port's staged tables. */
void workspace_update_draft(struct workspace *workspace, struct port *port);
void workspace_unstage_port(struct workspace *workspace, struct port *port, unsigned kinds);

/* Every transition ends in the first, or in the second if it only staged tables. */
void workspace_normalise(struct workspace *workspace);
void workspace_normalise_keys(struct workspace *workspace);
/* The second, sooner if `alike` has been worked out. */
void workspace_normalise_alike(struct workspace *workspace, const struct alike *alike);
/* The second, for the sets of port types and table kinds that were staged. */
void workspace_normalise_staged(struct workspace *workspace, unsigned types, unsigned kinds);
