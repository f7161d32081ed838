/* qos-policy.conf. It holds all that could be read, even where OpenSM drops the file. */
#pragma once

#include "qos/base/map.h"
#include "qos/config/document.h"
#include "qos/config/ranges.h"
#include "qos/model/tables.h"

enum {
    NOT_GIVEN = -1
};

/* Bits of a set of node types; the first three are 1 << enum node_type. */
enum {
    NODES_CA = 1 << 1,
    NODES_SWITCH = 1 << 2,
    NODES_ROUTER = 1 << 3,
    NODES_ALL = NODES_CA | NODES_SWITCH | NODES_ROUTER,
    NODES_SELF = 1 << 4, /* the subnet manager's port */
};

/* A `key: value` line of a block. */
struct policy_field {
    const char *key; /* as the grammar spells it: "mtu-limit" */
    struct span lines;
};

struct policy_block {
    struct span lines; /* from `qos-level` to `end-qos-level` */
    VEC(struct policy_field) fields;
};

struct policy_name {
    char *text; /* as written: sanitize it before showing it */
    unsigned line;
    int index; /* of the group or level that it names; NOT_GIVEN if there is none */
};

struct policy_names {
    struct policy_name *at;
    size_t count, capacity;
};

struct port_group {
    struct policy_block block;
    char *name, *use; /* a name is never NULL; `use` may be */
    struct ranges guids, pkeys;
    struct policy_names port_names; /* "description/P1" */
    struct policy_names partitions;
    unsigned node_types;
};

struct qos_level {
    struct policy_block block;
    char *name, *use;
    int sl, mtu_limit, rate_limit, packet_life; /* codes, or NOT_GIVEN */
    struct ranges pkeys, path_bits;
};

enum ulp {
    ULP_NONE, /* a qos-match-rule */
    ULP_DEFAULT,
    ULP_SDP,
    ULP_RDS,
    ULP_ISER,
    ULP_IPOIB,
    ULP_SRP,
    ULP_ANY,
};

/* A qos-match-rule or a line of qos-ulps. An empty list is no condition. */
struct match_rule {
    struct policy_block block;
    enum ulp ulp;
    char *use; /* for a ULP its selector, "ipoib, pkey 0x42"; else the `use:` text or NULL */
    struct policy_names sources, destinations;
    struct ranges source_guids, destination_guids; /* a ULP's own groups */
    struct ranges classes, service_ids, pkeys;     /* pkeys without the membership bit */
    struct policy_name level_name;                 /* NULL text for a ULP */
    struct qos_level own_level;                    /* a ULP's: only `sl` is given */
};

/* A vlarb-scope or an sl2vl-scope of qos-setup, which OpenSM ignores and ibqos programs. */
struct scope {
    struct policy_block block;
    bool is_sl2vl;
    struct policy_names groups;
    struct policy_names across_from, across_to; /* `across` is in both; vlarb uses across_to */
    struct ranges from, to;                     /* empty: every port */
    unsigned line[TABLE_KINDS];                 /* where each table is given, or 0 */
    struct arbitration arbitration;
    struct sl2vl row;
};

enum policy_section {
    SECTION_GROUPS,
    SECTION_SETUP,
    SECTION_VLARB_TABLES,
    SECTION_SL2VL_TABLES,
    SECTION_LEVELS,
    SECTION_RULES,
    SECTION_ULPS,
    SECTION_COUNT,
};

struct policy {
    bool present; /* there is a file */
    bool dropped; /* OpenSM refuses it, whatever the fabric; see also subnet_policy_state() */
    VEC(struct port_group) groups;
    VEC(struct qos_level) levels;
    VEC(struct match_rule) rules; /* as they are tried: match rules, then ULPs but the default */
    VEC(struct scope) scopes;
    struct match_rule ulp_default;       /* `ulp` is ULP_NONE if there is none */
    int default_level;                   /* the level named "default", or NOT_GIVEN */
    struct span sections[SECTION_COUNT]; /* the last of each kind that is closed, or zeros */
    struct map groups_by_name, levels_by_name;
};

/* These ignore case, and give NULL if there is none. */
const struct port_group *policy_group(const struct policy *policy, const char *name);
const struct qos_level *policy_level(const struct policy *policy, const char *name);
const struct qos_level *policy_rule_level(const struct policy *policy,
                                          const struct match_rule *rule);
/* The level named "default", else the default of qos-ulps, else NULL. */
const struct qos_level *policy_default_level(const struct policy *policy);
/* The last field with this key, or NULL. */
const struct policy_field *policy_block_field(const struct policy_block *block, const char *key);
/* Its line, or else the block's first. */
unsigned policy_block_line(const struct policy_block *block, const char *key);
/* "ipoib, pkey 0x42", or for a match rule its conditions: "destination disks, qos-class 8". */
struct label policy_rule_text(const struct match_rule *rule);
/* "port-groups", "qos-ulps". */
const char *policy_section_name(enum policy_section section);
/* Adds an edit that puts `text` at the end of a section, making the section if need be.
 * The text's lines are indented to suit. */
void policy_edit_add(const struct policy *policy, enum policy_section section, const char *text,
                     struct edits *edits);
