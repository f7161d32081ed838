/* opensm.conf, as OpenSM reads it: values here are wrapped and shifted as OpenSM's are. */
#pragma once

#include "qos/config/document.h"
#include "qos/model/slots.h"

/* Stands for the keys with no port type, such as qos_sl2vl. */
#define PORT_ANY PORT_TYPES

enum setting {
    SETTING_QOS,
    SETTING_MAX_OP_VLS,
    SETTING_ROUTING_ENGINE,
    SETTING_NUE_MAX_VLS,
    SETTING_M_KEY,
    SETTING_SM_KEY,
    SETTING_SA_KEY,
    SETTING_SWEEP_INTERVAL,
    SETTING_SUBNET_PREFIX,
    SETTING_SUBNET_TIMEOUT,
    SETTING_SM_SL,
    SETTING_SM_PRIORITY,
    SETTING_LMC,
    SETTING_POLICY_FILE,
    SETTING_PARTITION_FILE,
    SETTING_ALLOW_BOTH_PKEYS,
    SETTING_MAX_RATE_ENUM,
    SETTING_ORIGINAL_RATES,
    SETTING_POLLING_TIMEOUT,
    SETTING_POLLING_RETRIES,
    SETTING_NAME_MAP,
    SETTING_TORUS_CONFIG,
    SETTING_WIRE_SMPS,
    SETTING_TRANSACTION_TIMEOUT,
    SETTING_TRANSACTION_RETRIES,
    /* NVIDIA's. The first three are in the order of enum node_type. */
    SETTING_MAX_OP_VLS_CA,
    SETTING_MAX_OP_VLS_SW,
    SETTING_MAX_OP_VLS_RTR,
    SETTING_AR_MODE,
    SETTING_AR_SL_MASK,
    SETTING_ADV_ROUTING_ENGINE,
    SETTING_ENHANCED_POLICY_FILE,
    SETTING_COUNT,
};

/* What the routing engine does with SLs. */
enum routing {
    ROUTING_PLAIN,
    ROUTING_TORUS,   /* torus-2QoS owns SL2VL, and keeps only bit 3 of a policy's SL */
    ROUTING_LAYERED, /* lash, dfsssp, nue with several VLs: the layer is the SL */
};

struct qos_key {
    unsigned line; /* the last line with this key, or 0 */
    bool set;      /* false also for (null), -1 and values that OpenSM discards */
};

/* The five qos_* keys of one port type. */
struct qos_keys {
    struct qos_key key[TABLE_KINDS], max_vls_key;
    struct arbitration arbitration;
    struct sl2vl row;
    unsigned max_vls;
};

/* Where a table comes from. */
struct origin {
    enum config_file file; /* CONFIG_FILES: built in; CONFIG_POLICY: a qos-setup scope */
    unsigned line;
    enum port_type type; /* in opensm.conf: whose key it is, or PORT_ANY */
};

/* What the files say, before it is fitted to a port. */
struct type_tables {
    struct arbitration arbitration;
    struct sl2vl row;
    struct origin origin[TABLE_KINDS];
};

struct settings {
    bool qos; /* also by -Q */
    bool allow_both_pkeys;
    unsigned max_op_vls;  /* a code, as written: see vls_from_code() */
    char *routing_engine; /* as written, or NULL */
    enum routing routing; /* of the first engine named */
    unsigned nue_max_vls, subnet_timeout, sm_sl, sm_priority, lmc;
    unsigned sweep_interval;                      /* seconds; 0 is never */
    unsigned polling_timeout_ms, polling_retries; /* a standby's, of the master */
    unsigned wire_smps, transaction_timeout_ms, transaction_retries; /* where `line` has them */
    unsigned max_rate_enum; /* the highest rate code that hosts know; 0 for any */
    bool original_rates;    /* they know none of the codes for 2x and HDR */
    uint64_t m_key, sm_key, sa_key, subnet_prefix;
    char *policy_file, *partition_file; /* NULL unless a line names one */
    unsigned line[SETTING_COUNT];       /* the last line with each key, or 0 */
    struct qos_keys keys[PORT_TYPES + 1];
    char *name_map_file, *torus_file;

    bool nvidia; /* it has a key that only NVIDIA's SM knows, so that is taken to be its reader */
    unsigned node_max_op_vls[NODE_ROUTER + 1]; /* by node type; 0 leaves it to max_op_vls */
    unsigned ar_mode, ar_sl_mask;
    char *adv_routing_engine, *enhanced_policy_file;
};

/* Each table from the type's key, else for sw2sw from swe's, else the plain key, else the built-in.
 * `type` may be PORT_ANY. */
struct type_tables settings_tables(const struct settings *settings, enum port_type type);
/* Whose key a port of the type goes by, if any does: the last resort is PORT_ANY. */
enum port_type settings_key_type(const struct settings *settings, enum port_type type,
                                 enum table_kind kind);
/* Whether ports between switches get other tables or VLs than the rest of swe. */
bool settings_tell_sw2sw_apart(const struct settings *settings);
/* The most VLs that max_op_vls and its forms by node type let a link run: one between switches, the
 * usual one of a port type (for swe, to an adapter), and a port's own. */
unsigned settings_max_vls(const struct settings *settings);
unsigned settings_type_vls(const struct settings *settings, enum port_type type);
unsigned settings_link_vls(const struct settings *settings, const struct port *port);
/* The key that caps the VLs of such a node: its own if that is set, or else max_op_vls. */
enum setting settings_vls_key(const struct settings *settings, enum node_type type);
/* The code that one of those keys has. */
unsigned settings_vls_code(const struct settings *settings, enum setting key);
/* Bit n: NVIDIA's SM has SL n routed adaptively. 0 under an engine that routes statically. */
uint16_t settings_adaptive_sls(const struct settings *settings);
/* Whether routing_engine lists torus-2QoS at all; `routing` says whether it comes first. */
bool settings_list_torus(const struct settings *settings);
const char *settings_name(enum setting setting);
/* "qos_swe_vlarb_low"; TABLE_KINDS stands for max_vls. */
struct label settings_key_name(enum port_type type, enum table_kind kind);
/* Whether it is one of the qos_* keys that give a table or, as TABLE_KINDS, max_vls. */
bool settings_table_key(const char *key, enum port_type *type, enum table_kind *kind);
/* "qos_vlarb_low, line 4", "built-in", "qos-setup, line 12". */
struct label origin_text(struct origin origin, enum table_kind kind);
/* The line as it may be shown: sanitized, and with the value of a secret key hidden. To be freed.
 */
char *settings_display_line(struct slice line);

/* Whether that would hide anything. */
bool settings_line_is_secret(struct slice line);
bool settings_key_is_secret(struct slice key);
