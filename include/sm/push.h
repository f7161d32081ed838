/* Pushing the draft: journalled, verified and undoable. */
#pragma once

#include "sm/session.h"

/* Reads the journal, and logs a push that was cut off. Never fails: a journal that cannot be used
 * stops only pushes. */
struct pusher *pusher_open(struct session *session);
/* Takes back a push that still waits to be confirmed. */
void pusher_close(struct pusher *pusher);

/* For the status line: edits not pushed, live but not saved, drift, a countdown. May be empty. */
struct label pusher_status(struct pusher *pusher, enum severity *severity);
