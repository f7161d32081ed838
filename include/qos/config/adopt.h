/* Putting ports' tables into the files. Private to qos/config/. */
#pragma once

#include "qos/config/subnet_state.h"

/* One table of any kind, with the other members zero, so that equal tables are equal bytes. */
struct table_value {
    struct vlarb vlarb;
    struct sl2vl row;
    uint8_t limit;
};

struct table_text table_value_text(const struct table_value *value, enum table_kind kind);

/* What one scope says. Bytes alone, for the same reason. */
struct scope_content {
    uint8_t kind;
    struct table_value value;
    bool some_inputs, inputs[FABRIC_MAX_PORTS + 1];
};

/* Scopes to be written, each with a group of its own named ibqos-N. All zeros is none. */
struct new_scopes {
    struct map by_content;
    VEC(struct new_scope *) all;
};

void new_scopes_add(struct new_scopes *scopes, const struct scope_content *content,
                    struct port *port);
/* Adds them to the policy, which is made if need be, and frees them. */
void new_scopes_write(struct new_scopes *scopes, struct config *config);

/* Adds edits that take ports out of the groups that were written for them before, and drop scopes
 * that are left with none. `kinds` has for each port, by its index, a bit for each table. */
void old_scopes_release(const struct subnet *subnet, const uint8_t *kinds, struct edits *edits);
/* Takes out a port-groups section that has been left empty. */
void old_scopes_tidy(struct config *config);
