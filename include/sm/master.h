/* The embedded subnet manager and its SA. */
#pragma once

#include "sm/session.h"

/* Refuses where a master answers; otherwise brings the fabric up with session->config and,
 * unless options.once, stays to serve it. Waits. session->master is set from what it returns. */
struct master *master_start(struct session *session, struct error *error);
void master_stop(struct master *master);

/* False for NULL, and once it has yielded. */
bool master_is_active(const struct master *master);
/* Makes these files' policy and partitions the ones in force, keeping a copy. Waits; the caller
 * is between session_begin_writing() and session_end_writing(). */
bool master_apply(struct master *master, const struct config *config, struct error *error);
