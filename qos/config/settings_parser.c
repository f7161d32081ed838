/* Reads opensm.conf. Messages quote values only of keys that are known not to be secret. */
#include "settings_line.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_LINE = 1022,
    DEFAULT_MAX_OP_VLS = 5,
    DEFAULT_SUBNET_TIMEOUT = 18,
    DEFAULT_SWEEP_INTERVAL = 10,
    AR_MODE_BY_ENGINE = 3,
};

struct parser {
    struct reader *reader;
    struct settings *settings;
    struct map earlier; /* a key's hash to where its last line starts */
    struct foreign_keys foreign;

    unsigned line;
    struct label key;
    struct slice key_text, value;
    /* `reader`, or one whose findings are dropped once the line's real fault is known. */
    struct reader *details;
    struct table_text effect; /* what OpenSM makes of the value, if it is a table or a switch */
};

static bool read_switch(struct parser *parser)
{
    static const char *const noes[] = {"FALSE", "no", "off", "0"}, *const ayes[] = {"true", "yes",
                                                                                    "on", "1"};
    if (slice_is(parser->value, "TRUE"))
        return true;
    strcpy(parser->effect.text, "FALSE");
    struct label value = slice_label(parser->value);
    bool meant_on = false;
    for (size_t i = 0; i < COUNT_OF(noes); i++) {
        if (!strcasecmp(value.text, noes[i]))
            return false;
        meant_on |= !strcasecmp(value.text, ayes[i]);
    }
    struct finding *finding =
        reader_report(parser->details, RULE_NOT_TRUE, parser->line,
                      "%s is \"%s\", and only TRUE in capitals counts: OpenSM reads it as FALSE",
                      parser->key.text, value.text);
    if (meant_on)
        reader_fix(parser->details, finding, parser->value, "TRUE");
    return false;
}

/* False where OpenSM ignores the line. */
static bool read_number(struct parser *parser, uint64_t most, uint64_t *number)
{
    uint64_t value;
    bool whole = slice_number(parser->value, &value);
    if (!whole || value > most) {
        reader_report(parser->details, whole ? RULE_OUT_OF_RANGE : RULE_SYNTAX, parser->line,
                      "%s needs a number from 0 to %" PRIu64 ": OpenSM ignores the line",
                      parser->key.text, most);
        return false;
    }
    if (most != UINT64_MAX)
        reader_check_octal(parser->details, parser->line, parser->value);
    *number = value;
    return true;
}

/* A byte, which OpenSM replaces by 0 if it is above `most`. */
static bool read_byte(struct parser *parser, unsigned most, unsigned *setting)
{
    uint64_t value;
    if (!read_number(parser, UINT8_MAX, &value))
        return false;
    if (value > most)
        reader_report(parser->details, RULE_OUT_OF_RANGE, parser->line,
                      "%s is %" PRIu64 ", but the most is %u: OpenSM uses 0", parser->key.text,
                      value, most);
    *setting = value > most ? 0 : value;
    return true;
}

static bool read_unsigned(struct parser *parser, unsigned most, unsigned *setting)
{
    uint64_t value;
    if (!read_number(parser, most, &value))
        return false;
    *setting = value;
    return true;
}

static bool read_text(const struct parser *parser, char **setting)
{
    free(*setting);
    bool unset = !parser->value.length || slice_is(parser->value, "(null)");
    *setting = unset ? NULL : xstrndup(parser->value.at, parser->value.length);
    return true;
}

static bool read_setting(struct parser *parser, enum setting setting)
{
    struct settings *settings = parser->settings;
    switch (setting) {
    case SETTING_QOS:
        settings->qos = read_switch(parser);
        return true;
    case SETTING_ALLOW_BOTH_PKEYS:
        settings->allow_both_pkeys = read_switch(parser);
        return true;
    case SETTING_ORIGINAL_RATES:
        settings->original_rates = read_switch(parser);
        return true;
    case SETTING_MAX_RATE_ENUM:
        return read_byte(parser, UINT8_MAX, &settings->max_rate_enum);
    case SETTING_POLLING_TIMEOUT:
        return read_unsigned(parser, UINT32_MAX, &settings->polling_timeout_ms);
    case SETTING_POLLING_RETRIES:
        return read_unsigned(parser, UINT32_MAX, &settings->polling_retries);
    case SETTING_WIRE_SMPS:
        return read_unsigned(parser, UINT32_MAX, &settings->wire_smps);
    case SETTING_TRANSACTION_TIMEOUT:
        return read_unsigned(parser, UINT32_MAX, &settings->transaction_timeout_ms);
    case SETTING_TRANSACTION_RETRIES:
        return read_unsigned(parser, UINT32_MAX, &settings->transaction_retries);
    case SETTING_MAX_OP_VLS:
        return read_byte(parser, UINT8_MAX, &settings->max_op_vls);
    case SETTING_NUE_MAX_VLS:
        return read_byte(parser, UINT8_MAX, &settings->nue_max_vls);
    case SETTING_SUBNET_TIMEOUT:
        return read_byte(parser, UINT8_MAX, &settings->subnet_timeout);
    case SETTING_SM_SL:
        return read_byte(parser, 15, &settings->sm_sl);
    case SETTING_SM_PRIORITY:
        return read_byte(parser, 15, &settings->sm_priority);
    case SETTING_LMC:
        return read_byte(parser, 7, &settings->lmc);
    case SETTING_M_KEY:
        return read_number(parser, UINT64_MAX, &settings->m_key);
    case SETTING_SM_KEY:
        return read_number(parser, UINT64_MAX, &settings->sm_key);
    case SETTING_SA_KEY:
        return read_number(parser, UINT64_MAX, &settings->sa_key);
    case SETTING_SWEEP_INTERVAL:
        return read_unsigned(parser, UINT32_MAX, &settings->sweep_interval);
    case SETTING_SUBNET_PREFIX:
        return read_number(parser, UINT64_MAX, &settings->subnet_prefix);
    case SETTING_ROUTING_ENGINE:
        return read_text(parser, &settings->routing_engine);
    case SETTING_POLICY_FILE:
        return read_text(parser, &settings->policy_file);
    case SETTING_TORUS_CONFIG:
        return read_text(parser, &settings->torus_file);
    case SETTING_NAME_MAP:
        return read_text(parser, &settings->name_map_file);
    case SETTING_MAX_OP_VLS_CA:
    case SETTING_MAX_OP_VLS_SW:
    case SETTING_MAX_OP_VLS_RTR:
        return read_byte(parser, UINT8_MAX,
                         &settings->node_max_op_vls[NODE_CA + (setting - SETTING_MAX_OP_VLS_CA)]);
    case SETTING_AR_MODE:
        return read_byte(parser, UINT8_MAX, &settings->ar_mode);
    case SETTING_AR_SL_MASK:
        return read_unsigned(parser, UINT16_MAX, &settings->ar_sl_mask);
    case SETTING_ADV_ROUTING_ENGINE:
        return read_text(parser, &settings->adv_routing_engine);
    case SETTING_ENHANCED_POLICY_FILE:
        if (slice_is(parser->value, "null")) /* as NVIDIA's manual spells it */
            parser->value.length = 0;
        return read_text(parser, &settings->enhanced_policy_file);
    default:
        return read_text(parser, &settings->partition_file);
    }
}

static void report_limit_range(struct parser *parser, enum port_type type, int32_t limit)
{
    struct finding *finding = reader_report(
        parser->details, RULE_OUT_OF_RANGE, parser->line,
        "%s is %" PRId32 ", not from 0 to 255 (in units of 4096 bytes): OpenSM discards it and %s",
        parser->key.text, limit,
        type == PORT_ANY     ? "programs 0"
        : type == PORT_SW2SW ? "falls back on qos_swe_high_limit"
                             : "falls back on qos_high_limit");
    if (limit > 0 && limit % LIMIT_BYTES == 0 && limit / LIMIT_BYTES < LIMIT_UNBOUNDED)
        reader_fix(parser->details, finding, parser->value,
                   label_printf("%" PRId32, limit / LIMIT_BYTES).text);
}

/* Unlike the other numbers, this one is whatever the value starts with. */
static void read_limit(struct parser *parser, enum port_type type, struct qos_keys *keys)
{
    uint64_t value;
    bool whole = slice_number(parser->value, &value);
    int32_t limit = (int32_t)value;
    keys->key[TABLE_LIMIT].set = limit >= 0 && limit <= LIMIT_UNBOUNDED;
    keys->arbitration.limit = keys->key[TABLE_LIMIT].set ? limit : 0;
    snprintf(parser->effect.text, sizeof parser->effect.text, "%u", keys->arbitration.limit);
    if (limit < -1 || limit > LIMIT_UNBOUNDED)
        report_limit_range(parser, type, limit);
    else if (!whole)
        reader_report(parser->details, RULE_SYNTAX, parser->line,
                      "%s is \"%s\", which is not a number: OpenSM reads it as %" PRId32,
                      parser->key.text, slice_label(parser->value).text, limit);
    else
        reader_check_octal(parser->details, parser->line, parser->value);
}

static bool read_max_vls(struct parser *parser, struct qos_keys *keys)
{
    uint64_t value;
    bool whole = slice_number(parser->value, &value);
    if (!whole || value > DATA_VLS)
        reader_report(parser->details, RULE_OUT_OF_RANGE, parser->line,
                      "%s is \"%s\", not a number from 1 to 15 or 0 for unset: OpenSM discards it",
                      parser->key.text, slice_label(parser->value).text)
            ->severity = SEVERITY_WARNING;
    if (!whole || value > UINT32_MAX)
        return false;
    keys->max_vls = value <= DATA_VLS ? value : 0;
    keys->max_vls_key = (struct qos_key){parser->line, keys->max_vls > 0};
    return true;
}

static bool read_table(struct parser *parser, enum port_type type, enum table_kind kind)
{
    struct qos_keys *keys = &parser->settings->keys[type];
    if (kind == TABLE_KINDS)
        return read_max_vls(parser, keys);
    keys->key[kind] = (struct qos_key){parser->line, !slice_is(parser->value, "(null)")};
    if (kind == TABLE_LIMIT) {
        read_limit(parser, type, keys);
    } else if (keys->key[kind].set && kind == TABLE_SL2VL) {
        keys->row =
            settings_read_sl2vl(parser->details, parser->line, parser->key.text, parser->value);
        parser->effect = sl2vl_format(&keys->row);
    } else if (keys->key[kind].set) {
        struct vlarb *table = kind == TABLE_LOW ? &keys->arbitration.low : &keys->arbitration.high;
        *table =
            settings_read_vlarb(parser->details, parser->line, parser->key.text, parser->value);
        parser->effect = vlarb_format(table);
    }
    return true;
}

static enum setting find_setting(const char *key)
{
    enum setting setting = 0;
    while (setting < SETTING_COUNT && strcmp(key, settings_name(setting)) != 0)
        setting++;
    return setting;
}

/* False where OpenSM ignores the line. */
static bool read_value(struct parser *parser)
{
    enum port_type type;
    enum table_kind kind;
    if (settings_table_key(parser->key.text, &type, &kind))
        return read_table(parser, type, kind);

    enum key_kind key_kind = settings_key_kind(parser->key.text);
    enum setting setting = key_kind ? find_setting(parser->key.text) : SETTING_COUNT;
    if (setting == SETTING_COUNT) {
        if (key_kind == KEY_SWITCH)
            read_switch(parser);
        return key_kind != KEY_UNKNOWN;
    }
    if (!read_setting(parser, setting))
        return false;
    parser->settings->line[setting] = parser->line;
    return true;
}

static void note_duplicate(struct parser *parser)
{
    /* These come once for each SL. */
    if (!strncmp(parser->key.text, "cc_ca_cong_setting_", strlen("cc_ca_cong_setting_")))
        return;
    uint32_t *starts = parser->reader->document->starts.at;
    uint64_t hash = hash_bytes(parser->key_text.at, parser->key_text.length);
    const uint32_t *earlier = map_get(&parser->earlier, hash);
    map_put(&parser->earlier, hash, &starts[parser->line - 1]);
    if (!earlier)
        return;

    unsigned line = earlier - starts + 1;
    struct slice old = settings_split(document_line(parser->reader->document, line)).value;
    struct finding *finding = reader_report(
        parser->reader, RULE_DUPLICATE_KEY, line,
        "%s is set again on line %u, so this line has no effect", parser->key.text, parser->line);
    bool same = old.length == parser->value.length && !memcmp(old.at, parser->value.at, old.length);
    if (same || slice_is(old, "(null)") || slice_is(old, "-1"))
        finding->severity = SEVERITY_HINT;
    edits_delete(finding_fix(finding, "delete the line"), CONFIG_OPENSM, (struct span){line, line});
}

/* The `: ` or ` = ` after a known key; empty if there is none. */
static struct slice find_punctuation(struct slice line)
{
    struct slice code = slice_trim(slice_code(line)), word = settings_leading_word(code);
    const char *start = word.at + word.length, *end = code.at + code.length;
    struct slice rest = slice_trim(slice_between(start, end));
    if (!rest.length || (*rest.at != ':' && *rest.at != '=') ||
        !settings_key_is_known(slice_label(word).text))
        return (struct slice){0};
    return slice_between(start, slice_trim(slice_between(rest.at + 1, end)).at);
}

static void report_hidden(struct parser *parser, struct slice line, const char *consequence)
{
    char *clean = hidden_clean(line);
    bool harmless = !settings_split((struct slice){clean, strlen(clean)}).key.length;
    free(clean);
    struct finding *finding = hidden_report(
        parser->reader, parser->line, harmless ? "OpenSM warns of an unknown key" : consequence);
    if (harmless)
        finding->severity = SEVERITY_HINT;
}

static void report_punctuation(struct parser *parser, struct slice line, struct slice punctuation,
                               const char *consequence)
{
    struct finding *finding = reader_report(
        parser->reader, RULE_KEY_PUNCTUATION, parser->line, "%s is followed by %s: %s",
        slice_label(settings_leading_word(slice_trim(line))).text,
        memchr(punctuation.at, ':', punctuation.length) ? "a colon" : "an equals sign",
        consequence);
    reader_fix(parser->reader, finding, punctuation, " ");
    finding_fix(finding, "part the key from its value with a blank alone");
}

/* Reads the line as OpenSM does, and reports its form in place of what follows from that. */
static void read_misformed(struct parser *parser, struct slice line, struct slice punctuation)
{
    struct reader muted = {parser->reader->document, CONFIG_OPENSM};
    parser->details = &muted;
    *parser->effect.text = '\0';
    bool taken = read_value(parser);
    reader_free(&muted);

    char *consequence = xasprintf("OpenSM %s%s",
                                  !taken                 ? "ignores the line"
                                  : *parser->effect.text ? "reads the value as "
                                                         : "takes it for part of the value",
                                  parser->effect.text);
    if (punctuation.length)
        report_punctuation(parser, line, punctuation, consequence);
    else
        report_hidden(parser, line, consequence);
    free(consequence);
}

static void read_line(struct parser *parser)
{
    struct slice line = document_line(parser->reader->document, parser->line);
    if (slice_trim(slice_code(line)).length && slice_code(line).length > LONGEST_LINE) {
        reader_report(parser->reader, RULE_LONG_LINE, parser->line,
                      "OpenSM cuts the line after %d characters", LONGEST_LINE);
        line.length = LONGEST_LINE;
    }
    struct settings_line parts = settings_split(line);
    bool hidden = hidden_find(line);
    if (!parts.key.length && !hidden)
        return;
    parser->key = slice_label(parts.key);
    parser->key_text = parts.key;
    parser->value = parts.value;
    parser->details = parser->reader;

    struct slice punctuation = hidden ? (struct slice){0} : find_punctuation(line);
    if ((hidden || punctuation.length) && !parser->reader->overflow.count)
        read_misformed(parser, line, punctuation);
    else if (read_value(parser))
        note_duplicate(parser);
    if (!hidden && !punctuation.length)
        foreign_keys_note(&parser->foreign, parser->line, parser->key.text);
}

static enum routing routing_of(const struct settings *settings)
{
    const char *names = settings->routing_engine ? settings->routing_engine : "";
    names += strspn(names, ", \t");
    struct slice first = {names, strcspn(names, ", \t")};
    if (slice_is(first, "torus-2QoS"))
        return ROUTING_TORUS;
    bool layered = slice_is(first, "lash") || slice_is(first, "dfsssp") ||
                   (slice_is(first, "nue") && settings->nue_max_vls != 1);
    return layered ? ROUTING_LAYERED : ROUTING_PLAIN;
}

bool settings_list_torus(const struct settings *settings)
{
    for (const char *names = settings->routing_engine; names && *names;) {
        struct slice name = {names, strcspn(names, ", \t")};
        if (slice_is(name, "torus-2QoS"))
            return true;
        names += name.length + strspn(names + name.length, ", \t");
    }
    return false;
}

void settings_parse(struct reader *reader, struct config *config)
{
    struct settings *settings = &config->settings;
    *settings = (struct settings){
        .max_op_vls = DEFAULT_MAX_OP_VLS,
        .nue_max_vls = 1,
        .subnet_timeout = DEFAULT_SUBNET_TIMEOUT,
        .sweep_interval = DEFAULT_SWEEP_INTERVAL,
        .polling_timeout_ms = 10000,
        .polling_retries = 4,
        .ar_mode = AR_MODE_BY_ENGINE,
        .ar_sl_mask = UINT16_MAX,
        .sm_key = 1,
        .sa_key = 1,
        .subnet_prefix = UINT64_C(0xfe80) << 48,
    };
    struct parser parser = {reader, settings};
    unsigned count = hidden_refuse_encoding(reader) ? 0 : document_line_count(reader->document);
    for (parser.line = 1; parser.line <= count; parser.line++)
        read_line(&parser);
    settings->nvidia = parser.foreign.nvidia.count;
    foreign_keys_report(&parser.foreign, reader);
    map_clear(&parser.earlier, NULL);
    settings->qos |= config->qos_forced;
    if (config->forced_engine) {
        free(settings->routing_engine);
        settings->routing_engine = xstrdup(config->forced_engine);
    }
    if (config->forced_torus_file) {
        free(settings->torus_file);
        settings->torus_file = xstrdup(config->forced_torus_file);
    }
    settings->routing = routing_of(settings);
}

void settings_free(struct config *config)
{
    free(config->settings.routing_engine);
    free(config->settings.policy_file);
    free(config->settings.partition_file);
    free(config->settings.name_map_file);
    free(config->settings.torus_file);
    free(config->settings.adv_routing_engine);
    free(config->settings.enhanced_policy_file);
    config->settings = (struct settings){0};
}
