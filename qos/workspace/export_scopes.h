/* The qos-setup scopes that `save` writes for single ports. */
#pragma once

#include "qos/config/subnet_state.h"

/* What one scope says. It has no padding, so that equal ones are equal bytes. */
struct scope_content {
    slot_value value;
    uint64_t kind;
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
 * that are left with none. `kinds` has a set for each of the first `count` ports. */
void old_scopes_release(const struct subnet *subnet, const uint8_t *kinds, size_t count,
                        struct edits *edits);
/* Takes out a port-groups section that has been left empty. */
void old_scopes_tidy(struct config *config);
