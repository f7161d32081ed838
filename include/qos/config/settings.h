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
    SETTING_SM_PRIORITY,
    SETTING_LMC,
    SETTING_POLICY_FILE,
    SETTING_PARTITION_FILE,
    SETTING_ALLOW_BOTH_PKEYS,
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
    unsigned nue_max_vls, subnet_timeout, sm_priority, lmc;
    unsigned sweep_interval; /* seconds; 0 is never */
    uint64_t m_key, sm_key, sa_key, subnet_prefix;
    char *policy_file, *partition_file; /* NULL unless a line names one */
    unsigned line[SETTING_COUNT];       /* the last line with each key, or 0 */
    struct qos_keys keys[PORT_TYPES + 1];
};

/* Each table from the type's key, else the plain key, else the built-in. `type` may be PORT_ANY. */
struct type_tables settings_tables(const struct settings *settings, enum port_type type);
/* The most lanes that max_op_vls lets a link run. */
unsigned settings_max_vls(const struct settings *settings);
/* "qos_swe_vlarb_low"; TABLE_KINDS stands for max_vls. */
struct label settings_key_name(enum port_type type, enum table_kind kind);
/* "qos_vlarb_low, line 4", "built-in", "qos-setup, line 12". */
struct label origin_text(struct origin origin, enum table_kind kind);
/* The line as it may be shown: sanitized, and with the value of a secret key hidden. To be freed.
 */
char *settings_display_line(struct slice line);

/* Whether that would hide anything. */
bool settings_line_is_secret(struct slice line);
bool settings_key_is_secret(struct slice key);
