/* Which fabric this is, and the lock that lets one program on a host write to it. */
#pragma once

#include "sm/session.h"

enum {
    IDENTITY_ANCHORS = 4
};

/* GUIDs are unique only on hardware, so each simulator is a realm of its own. Within a realm, two
 * identities that share an anchor are one fabric: it may have lost or gained nodes. */
struct identity {
    struct label realm;                 /* "hardware", "ibsim:NAME", "simulated" */
    uint64_t anchors[IDENTITY_ANCHORS]; /* its switches' lowest port GUIDs, or else its hosts' */
    unsigned anchor_count;
};

struct identity identity_of(const struct session *session);
bool identity_matches(const struct identity *identity, const struct session *session);
struct label identity_realm_of(const struct session *session);
bool identity_is_hardware(const struct session *session);
/* The realm of a process with this LD_PRELOAD and IBSIM_SOCKNAME; either may be NULL. */
struct label identity_realm(const char *preload, const char *socket_name);

/* All zeros is not held. The kernel lets it go when its holder dies. */
struct writer_lock {
    int sockets[IDENTITY_ANCHORS];
    unsigned count;
};

/* Does nothing if it is held already. */
bool writer_lock_take(struct writer_lock *lock, struct session *session, struct error *error);
void writer_lock_release(struct writer_lock *lock);
/* Whether any program holds it, this one included. */
bool writer_lock_is_taken(const struct session *session);
/* A user's name, or else the number. It waits, perhaps for a directory server. */
struct label user_name(struct session *session, uid_t uid);
