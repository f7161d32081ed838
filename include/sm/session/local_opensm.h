/* The OpenSM processes of this host, by /proc. Nothing here signals one, and all of it reads files,
 * so the lock must be let go. */
#pragma once

#include "qos/config.h"

#include <sys/types.h>

struct session_options;

bool process_is_opensm(pid_t pid);
/* Whether it is on the same simulator, or like us on none: see identity_realm(). */
bool process_is_in_realm(pid_t pid, const char *realm);
/* The GUID of a port whose issm device it holds, as a subnet manager does: `wanted` if that is
 * one of them, and 0 if there is none. */
uint64_t process_managed_port(pid_t pid, uint64_t wanted);

/* Fills in what OpenSM's arguments, each ended by a NUL, say of its files. Paths stay as given. */
void opensm_read_arguments(const char *arguments, size_t length, struct master_source *source);
/* The command line of the OpenSM here that is the master of the options' fabric. Its `pid` is 0 if
 * there is none; `doubt` is then empty, unless one may be and its files cannot be told. */
struct master_source opensm_find_master(const struct session_options *options, struct error *doubt);
void master_source_free(struct master_source *source);
