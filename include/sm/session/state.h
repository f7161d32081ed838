/* The state folder. It may be root's, so its files are private and no link in it is followed. */
#pragma once

#include "qos/base/error.h"

struct state;

/* `path` NULL means $XDG_STATE_HOME/ibqos. Nothing is made on disk until something is written. */
struct state *state_open(const char *path);
/* A private folder that state_close() removes: a simulated fabric ends with the program. */
struct state *state_open_scratch(struct error *error);
void state_close(struct state *state);

const char *state_path(const struct state *state);
bool state_is_scratch(const struct state *state);
/* Whether it was named by the user, is there already, or would be made within a folder of this
 * user's. Under sudo it may not be, and root's folder would then lock the user out. */
bool state_is_at_home(const struct state *state);
/* A descriptor of a regular file of ours, by open()'s flags; -1 and a code on failure. */
int state_open_file(struct state *state, const char *name, int flags, struct error *error);
/* NULL with the code ENOENT if there is no such file. */
char *state_read(struct state *state, const char *name, size_t limit, size_t *length,
                 struct error *error);
/* Atomic, and synced. */
bool state_replace(struct state *state, const char *name, const void *bytes, size_t length,
                   struct error *error);
