/* Looking things up in opensm.conf, and editing it. */
#include "settings_line.h"

#include <ctype.h>

static const char *key_suffix(enum table_kind kind)
{
    return kind == TABLE_KINDS ? "max_vls" : port_attributes[kind].key;
}

const char *settings_name(enum setting setting)
{
    static const char *const names[SETTING_COUNT] = {
        [SETTING_QOS] = "qos",
        [SETTING_MAX_OP_VLS] = "max_op_vls",
        [SETTING_ROUTING_ENGINE] = "routing_engine",
        [SETTING_NUE_MAX_VLS] = "nue_max_num_vls",
        [SETTING_M_KEY] = "m_key",
        [SETTING_SM_KEY] = "sm_key",
        [SETTING_SA_KEY] = "sa_key",
        [SETTING_SWEEP_INTERVAL] = "sweep_interval",
        [SETTING_SUBNET_PREFIX] = "subnet_prefix",
        [SETTING_SUBNET_TIMEOUT] = "subnet_timeout",
        [SETTING_SM_SL] = "sm_sl",
        [SETTING_SM_PRIORITY] = "sm_priority",
        [SETTING_LMC] = "lmc",
        [SETTING_POLICY_FILE] = "qos_policy_file",
        [SETTING_PARTITION_FILE] = "partition_config_file",
        [SETTING_ALLOW_BOTH_PKEYS] = "allow_both_pkeys",
        [SETTING_MAX_RATE_ENUM] = "max_rate_enum",
        [SETTING_ORIGINAL_RATES] = "use_original_extended_sa_rates_only",
        [SETTING_POLLING_TIMEOUT] = "sminfo_polling_timeout",
        [SETTING_POLLING_RETRIES] = "polling_retry_number",
        [SETTING_NAME_MAP] = "node_name_map_name",
        [SETTING_TORUS_CONFIG] = "torus_config",
        [SETTING_WIRE_SMPS] = "max_wire_smps",
        [SETTING_TRANSACTION_TIMEOUT] = "transaction_timeout",
        [SETTING_TRANSACTION_RETRIES] = "transaction_retries",
        [SETTING_MAX_OP_VLS_CA] = "max_op_vls_ca",
        [SETTING_MAX_OP_VLS_SW] = "max_op_vls_sw",
        [SETTING_MAX_OP_VLS_RTR] = "max_op_vls_rtr",
        [SETTING_AR_MODE] = "ar_mode",
        [SETTING_AR_SL_MASK] = "ar_sl_mask",
        [SETTING_ADV_ROUTING_ENGINE] = "adv_routing_engine",
        [SETTING_ENHANCED_POLICY_FILE] = "enhanced_qos_policy_file",
    };
    return names[setting];
}

struct label settings_key_name(enum port_type type, enum table_kind kind)
{
    if (type == PORT_ANY)
        return label_printf("qos_%s", key_suffix(kind));
    return label_printf("qos_%s_%s", port_type_name(type), key_suffix(kind));
}

bool settings_table_key(const char *key, enum port_type *type, enum table_kind *kind)
{
    if (strncmp(key, "qos_", 4) != 0)
        return false;
    key += 4;
    for (*type = 0; *type < PORT_ANY; (*type)++) {
        size_t length = strlen(port_type_name(*type));
        if (!strncmp(key, port_type_name(*type), length) && key[length] == '_') {
            key += length + 1;
            break;
        }
    }
    for (*kind = 0; *kind <= TABLE_KINDS; (*kind)++)
        if (!strcmp(key, key_suffix(*kind)))
            return true;
    return false;
}

struct settings_line settings_split(struct slice line)
{
    struct slice code = slice_code(line);
    code = slice_trim((struct slice){code.at, strnlen(code.at, code.length)});
    const char *at = code.at, *end = code.at + code.length;
    while (at < end && !isblank((unsigned char)*at))
        at++;
    struct slice key = slice_between(code.at, at);
    while (at < end && isspace((unsigned char)*at))
        at++;
    while (end > at && isspace((unsigned char)end[-1]))
        end--;
    bool quoted = end - at > 1 && *at == end[-1] && (*at == '"' || *at == '\'');
    return (struct settings_line){key, slice_between(at + quoted, end - quoted)};
}

static struct type_tables built_in_tables(void)
{
    struct type_tables tables = {.arbitration = {.high.count = DATA_VLS, .low.count = DATA_VLS}};
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        tables.arbitration.high.entry[vl] = (struct vlarb_entry){vl, vl ? 0 : 4};
        tables.arbitration.low.entry[vl] = (struct vlarb_entry){vl, vl ? 4 : 0};
        tables.row.vl[vl] = vl;
    }
    tables.row.vl[SL_COUNT - 1] = 7;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        tables.origin[kind] = (struct origin){CONFIG_FILES, 0, PORT_ANY};
    return tables;
}

static void overlay(struct type_tables *tables, const struct qos_keys *keys, enum port_type type)
{
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        if (!keys->key[kind].set)
            continue;
        tables->origin[kind] = (struct origin){CONFIG_OPENSM, keys->key[kind].line, type};
        table_set(tables, kind, table_get(keys, kind));
    }
}

struct type_tables settings_tables(const struct settings *settings, enum port_type type)
{
    struct type_tables tables = built_in_tables();
    overlay(&tables, &settings->keys[PORT_ANY], PORT_ANY);
    if (type == PORT_SW2SW)
        overlay(&tables, &settings->keys[PORT_SWE], PORT_SWE);
    overlay(&tables, &settings->keys[type], type);
    return tables;
}

enum port_type settings_key_type(const struct settings *settings, enum port_type type,
                                 enum table_kind kind)
{
    if (type == PORT_SW2SW && !settings->keys[type].key[kind].set)
        type = PORT_SWE;
    return settings->keys[type].key[kind].set ? type : PORT_ANY;
}

bool settings_tell_sw2sw_apart(const struct settings *settings)
{
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (settings->keys[PORT_SW2SW].key[kind].set)
            return true;
    return settings_type_vls(settings, PORT_SWE) != settings_type_vls(settings, PORT_SW2SW);
}

enum setting settings_vls_key(const struct settings *settings, enum node_type type)
{
    return settings->node_max_op_vls[type] ? SETTING_MAX_OP_VLS_CA + (type - NODE_CA)
                                           : SETTING_MAX_OP_VLS;
}

unsigned settings_vls_code(const struct settings *settings, enum setting key)
{
    return key == SETTING_MAX_OP_VLS
               ? settings->max_op_vls
               : settings->node_max_op_vls[NODE_CA + (key - SETTING_MAX_OP_VLS_CA)];
}

static unsigned node_vls(const struct settings *settings, enum node_type type)
{
    unsigned code = settings_vls_code(settings, settings_vls_key(settings, type));
    return vls_from_code(code) ? vls_from_code(code) : code ? DATA_VLS : 1;
}

static unsigned vls_between(const struct settings *settings, enum node_type a, enum node_type b)
{
    unsigned near = node_vls(settings, a), far = node_vls(settings, b);
    return near < far ? near : far;
}

unsigned settings_max_vls(const struct settings *settings)
{
    return node_vls(settings, NODE_SWITCH);
}

unsigned settings_type_vls(const struct settings *settings, enum port_type type)
{
    return vls_between(settings, NODE_SWITCH,
                       type == PORT_CA || type == PORT_SWE ? NODE_CA
                       : type == PORT_RTR                  ? NODE_ROUTER
                                                           : NODE_SWITCH);
}

unsigned settings_link_vls(const struct settings *settings, const struct port *port)
{
    return vls_between(settings, port->node->type, (port->peer ? port->peer : port)->node->type);
}

uint16_t settings_adaptive_sls(const struct settings *settings)
{
    const char *engine = settings->routing_engine ? settings->routing_engine : "";
    const char *advanced = settings->adv_routing_engine ? settings->adv_routing_engine : "auto";
    engine += strspn(engine, ", \t");
    bool by_engine = !strncmp(engine, "ar_", 3) || !strncmp(engine, "dfp", 3);
    bool adaptive = !strncmp(advanced, "ar_", 3) || (by_engine && strcmp(advanced, "none") != 0);
    return adaptive && settings->ar_mode ? settings->ar_sl_mask : 0;
}

struct label origin_text(struct origin origin, enum table_kind kind)
{
    if (origin.file == CONFIG_OPENSM)
        return label_printf("%s, line %u", settings_key_name(origin.type, kind).text, origin.line);
    if (origin.file == CONFIG_POLICY)
        return label_printf("qos-setup, line %u", origin.line);
    return label_printf("built-in");
}

/* Also in a comment, or on a line that OpenSM cannot read: a key is a secret there too. */
static char *find_secret(char *text)
{
    for (char *at = text; (at = strcasestr(at, "key")); at++) {
        char *value = at + strlen("key");
        while (*value && *value != '_' && !isalnum((unsigned char)*value))
            value++;
        if (isdigit((unsigned char)*value) && (at == text || tolower((unsigned char)at[-1]) != 'p'))
            return value;
    }
    return NULL;
}

bool settings_line_is_secret(struct slice line)
{
    char *text = xstrndup(line.at, line.length);
    bool secret = find_secret(text);
    free(text);
    return secret;
}

bool settings_key_is_secret(struct slice key)
{
    return memmem(key.at, key.length, "_key", strlen("_key"));
}

char *settings_display_line(struct slice line)
{
    char *text = xstrndup(line.at, line.length);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text_sanitize(text);
    char *secret = find_secret(text);
    if (!secret)
        return text;
    char *shown = xasprintf("%.*s(hidden)", (int)(secret - text), text);
    free(text);
    return shown;
}

void config_edit_key(const struct config *config, const char *key, const char *value,
                     struct edits *edits)
{
    const struct document *document = &config->documents[CONFIG_OPENSM];
    for (unsigned line = document_line_count(document); line; line--) {
        struct slice text = document_line(document, line);
        struct settings_line parts = settings_split(text);
        if (!slice_is(parts.key, key))
            continue;
        if (!value) {
            edits_delete(edits, CONFIG_OPENSM, (struct span){line, line});
            continue;
        }
        const char *after = parts.value.at + parts.value.length;
        bool needs_blank = parts.value.at == parts.key.at + parts.key.length;
        edits_replace(edits, CONFIG_OPENSM, (struct span){line, line}, "%.*s%s%s%.*s",
                      (int)(parts.value.at - text.at), text.at, needs_blank ? " " : "", value,
                      (int)(text.at + text.length - after), after);
        return;
    }
    if (value)
        edits_append(edits, CONFIG_OPENSM, "%s %s", key, value);
}

void config_set_key(struct config *config, const char *key, const char *value)
{
    struct edits edits = {0};
    config_edit_key(config, key, value, &edits);
    config_edit(config, &edits);
    edits_free(&edits);
}
