/* partitions.conf. Pkeys here are without the membership bit. */
#pragma once

#include "qos/base/map.h"
#include "qos/config/document.h"

enum {
    PKEY_DEFAULT = 0x7fff,
    PKEY_MASK = 0x7fff,
    PKEY_FULL = 0x8000,
};

/* MEMBER_BOTH holds both keys, and occurs only under allow_both_pkeys. */
enum membership {
    MEMBER_NONE,
    MEMBER_LIMITED,
    MEMBER_FULL,
    MEMBER_BOTH,
};

struct partition_member {
    uint64_t guid;       /* 0 for a keyword */
    unsigned node_types; /* a keyword's NODES_* bits */
    enum membership membership;
    unsigned line;
};

struct group_flags {
    unsigned sl, mtu, rate, traffic_class, flow_label; /* mtu and rate are codes */
    uint32_t q_key;
    uint16_t scopes; /* bit n: scope n */
};

/* A multicast group that the subnet manager makes at the start. */
struct multicast_group {
    uint8_t mgid[16];
    struct group_flags flags; /* with one scope, and with SL 0 under qos FALSE */
    bool broadcast;           /* IPoIB's */
    unsigned line;            /* 0 for that of the built-in default partition */
};

/* One `name=pkey,flags : members ;` as it is written. */
struct partition_entry {
    struct span lines;
    unsigned column; /* the offset of its header in the first line */
    char *name;      /* "" if it has none; sanitize it before showing it */
    uint16_t pkey;
    bool ipoib, index0;
    enum membership default_membership;
    struct group_flags flags;
    VEC(struct partition_member) members;
};

/* What the entries with one pkey come to. */
struct partition {
    uint16_t pkey;
    char *name;
    unsigned line; /* of the entry that decides its SL; 0 if it is built in */
    unsigned sl;   /* for paths; 0 under qos FALSE */
    bool ipoib, index0;
    VEC(struct partition_member) members; /* in order: a later one replaces an earlier */
    VEC(struct multicast_group) groups;
    struct map last_by_guid;                        /* for partition_membership() */
    const struct partition_member *last_by_type[5]; /* by the number of the NODES_* bit */
};

struct partitions {
    bool present;     /* there is a file */
    bool failed_open; /* OpenSM refuses it, and makes everyone full in the default partition */
    VEC(struct partition_entry) entries; /* all that could be read */
    VEC(struct partition) in_force;      /* what OpenSM ends up with, by pkey; never empty */
    struct map by_name;
};

/* Among those in force; NULL if there is none. */
const struct partition *partitions_find(const struct partitions *partitions, unsigned pkey);
const struct partition *partitions_find_name(const struct partitions *partitions, const char *name);
/* `node_types` is the port's NODES_* bit, with NODES_SELF for the subnet manager's port. */
enum membership partition_membership(const struct partition *partition, uint64_t guid,
                                     unsigned node_types);
/* Its IPv4 broadcast group, or NULL. */
const struct multicast_group *partition_broadcast(const struct partition *partition);
/* "none", "limited", "full", "both". */
const char *membership_name(enum membership membership);
/* Adds an edit that sets a flag in an entry's header, such as "sl" to "3", or "ipoib" to "".
 * A NULL value takes the flag out. */
void partitions_edit_flag(const struct document *document, const struct partition_entry *entry,
                          const char *flag, const char *value, struct edits *edits);
