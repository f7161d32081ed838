/* Multicast groups and their members. */
#pragma once

#include "core.h"

#include <infiniband/umad_sa_mcm.h>

enum {
    MOST_GROUPS = 4096,
    MOST_JOINS_A_PORT = 256,
    GID_BYTES = 16,
    JOIN_FULL = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER,
    JOIN_RECEIVES = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_NON_MEMBER,
};

struct group {
    /* With no PortGID and no JoinState, and each selector at "exactly". */
    struct umad_sa_mcmember_record record;
    uint16_t mlid;
    bool exists;
    bool from_files; /* it stays without members */
    bool tree_is_old;
    size_t members, full_members;
};

struct groups {
    struct group at[MOST_GROUPS]; /* by MLID, from FIRST_MLID */
    size_t count;                 /* of the places that have ever been used */
    size_t room;                  /* what every switch can forward */
    unsigned mtu, rate;           /* codes that suit every host */
    bool trees_are_old;
};

struct group *group_find(struct master *master, const uint8_t *mgid);
/* It has the signature of IPv4 or IPv6, and so names its partition. */
bool mgid_is_ip(const uint8_t *mgid);
/* An IP group's record with the values of its partition's broadcast group, which are those that
 * hosts join it with. Any other record, as it is. */
struct umad_sa_mcmember_record group_like_broadcast(struct master *master,
                                                    struct umad_sa_mcmember_record record);
/* NULL when no MLID is left. An all-zero MGID is replaced by a new one. */
struct group *group_create(struct master *master, const struct umad_sa_mcmember_record *record);
/* The port's JoinState bits, or 0. */
unsigned group_state_of(struct master *master, const struct group *group, const struct port *port);
/* 0 leaves. A group that a host made ends with its last full member. */
void group_set_state(struct master *master, struct group *group, const struct port *port,
                     unsigned state);

void groups_drop_port(struct master *master, const struct port *port);
/* Makes, changes and ends groups as the partitions and the fabric now demand. */
void groups_follow_files(struct master *master);
/* Brings the switches' multicast tables up to date: of all groups, or of those that have changed.
 * Sends nothing. */
void groups_update_trees(struct master *master, bool all);
