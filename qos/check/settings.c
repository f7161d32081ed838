/* Keys of opensm.conf that do not do what they seem to. */
#include "checker.h"

enum {
    LARGEST_VL_CODE = 5
};

static unsigned first_table_line(const struct settings *settings)
{
    unsigned first = 0;
    for (enum port_type type = 0; type <= PORT_ANY; type++) {
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            struct qos_key key = settings->keys[type].key[kind];
            if (key.set && (!first || key.line < first))
                first = key.line;
        }
    }
    return first;
}

static void check_qos_off(struct file_check *report)
{
    const struct config *config = report->config;
    unsigned table_line = first_table_line(&config->settings);
    bool has_policy = config->policy.rules.count || policy_default_level(&config->policy);
    if (config->settings.qos || (!table_line && !has_policy))
        return;
    const char *inert = !has_policy  ? "these tables are"
                        : table_line ? "these tables and the policy are"
                                     : "the policy is";
    unsigned qos_line = config->settings.line[SETTING_QOS];
    struct finding *finding =
        check_report(report, RULE_QOS_OFF, CONFIG_OPENSM, qos_line ? qos_line : table_line,
                     "qos is not TRUE, so %s inert unless OpenSM runs with -Q.", inert);
    check_offer_key(report, finding, "qos", "TRUE");
}

static uint16_t chosen_weighted_vls(const struct settings *settings)
{
    uint16_t vls = 0;
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++)
            if (settings->keys[type].key[kind].set)
                vls |=
                    vlarb_weighted_vls(arbitration_table(&settings->keys[type].arbitration, kind));
    return vls;
}

/* The code for the most VLs that are no more than `vls`. */
static unsigned code_within(unsigned vls)
{
    unsigned code = LARGEST_VL_CODE;
    while (code > 1 && vls_from_code(code) > vls)
        code--;
    return code;
}

static void check_max_op_vls(struct file_check *report, enum setting key)
{
    const struct settings *settings = &report->config->settings;
    unsigned line = settings->line[key], code = settings_vls_code(settings, key);
    const char *name = settings_name(key);
    if (!line || (!code && key != SETTING_MAX_OP_VLS))
        return;
    if (!vls_from_code(code)) {
        struct finding *finding = check_report(
            report, RULE_MAX_OP_VLS_CODE, CONFIG_OPENSM, line,
            "%s is a code, not a count: 1 to 5 stand for 1, 2, 4, 8 and 15 VLs. With %u, "
            "links run up to %s.",
            name, code, text_count(code ? DATA_VLS : 1, "VL").text);
        if (code)
            check_offer_key(report, finding, name, label_printf("%u", code_within(code)).text);
    } else if (code == 4 && !(chosen_weighted_vls(settings) >> code) &&
               settings->routing == ROUTING_PLAIN) {
        check_report(report, RULE_MAX_OP_VLS_CODE, CONFIG_OPENSM, line,
                     "%s is a code: 4 lets links run 8 VLs. For 4 VLs write 3.", name)
            ->severity = SEVERITY_HINT;
    }
}

static void check_max_vls(struct file_check *report, enum port_type type)
{
    const struct settings *settings = &report->config->settings;
    const struct qos_keys *keys = &settings->keys[type];
    unsigned lanes = settings_type_vls(settings, type), code = code_within(keys->max_vls);
    if (!keys->max_vls_key.set || settings->routing == ROUTING_TORUS)
        return;
    struct label key = settings_key_name(type, TABLE_KINDS);
    struct finding *finding =
        check_report(report, RULE_MAX_VLS_INERT, CONFIG_OPENSM, keys->max_vls_key.line,
                     "%s %u is inert: links run as many VLs as both ends have, up to the %u that "
                     "max_op_vls allows.",
                     key.text, keys->max_vls, lanes);
    /* Few ports have more than 8 VLs, so asking for that many misleads nobody. */
    if (keys->max_vls >= lanes || keys->max_vls >= 8) {
        finding->severity = SEVERITY_HINT;
    } else if (type == PORT_ANY && settings->routing == ROUTING_PLAIN &&
               settings_vls_key(settings, NODE_SWITCH) == SETTING_MAX_OP_VLS) {
        struct edits *edits = finding_fix(
            finding, "set \"max_op_vls %u\" (%s) instead; OpenSM then bounces the links", code,
            text_count(vls_from_code(code), "VL").text);
        config_edit_key(report->config, "max_op_vls", label_printf("%u", code).text, edits);
        config_edit_key(report->config, key.text, NULL, edits);
    }
}

static void check_shadowed(struct file_check *report, enum table_kind kind)
{
    const struct qos_keys *keys = report->config->settings.keys;
    struct qos_key plain = keys[PORT_ANY].key[kind];
    if (!plain.set || !keys[PORT_CA].key[kind].set || !keys[PORT_SWE].key[kind].set)
        return;
    bool wholly = keys[PORT_SW0].key[kind].set && keys[PORT_RTR].key[kind].set;
    struct finding *finding = check_report(
        report, RULE_SHADOWED_KEY, CONFIG_OPENSM, plain.line,
        "%s is shadowed by %s (line %u) and %s (line %u), so it reaches %s.",
        settings_key_name(PORT_ANY, kind).text, settings_key_name(PORT_CA, kind).text,
        keys[PORT_CA].key[kind].line, settings_key_name(PORT_SWE, kind).text,
        keys[PORT_SWE].key[kind].line, wholly ? "no port" : "no adapter and no cabled switch port");
    if (wholly)
        check_offer_deletion(finding, (struct span){plain.line, plain.line});
}

void check_settings(struct file_check *report)
{
    check_qos_off(report);
    check_max_op_vls(report, SETTING_MAX_OP_VLS);
    for (enum setting key = SETTING_MAX_OP_VLS_CA; key <= SETTING_MAX_OP_VLS_RTR; key++)
        check_max_op_vls(report, key);
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        check_max_vls(report, type);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        check_shadowed(report, kind);
}
