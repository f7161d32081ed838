/* Routing engines that use SLs and VLs themselves, against deadlock. */
#include "checker.h"
#include "qos/check/rewrite.h"

enum {
    TORUS_SWITCH_VLS = 2 * TORUS_LEVEL_VLS,
    TORUS_END_VLS = 2,
    LEVEL_0_VLS = (1 << TORUS_LEVEL_VLS) - 1,
    ONE_PACKET = 64,
};

static void check_torus_lanes(struct file_check *report)
{
    const struct settings *settings = &report->config->settings;
    unsigned lanes = settings_max_vls(settings);
    bool two_levels = report->checker->used_sls == ALL_SLS;
    enum setting cap = settings_vls_key(settings, NODE_SWITCH);
    if (lanes == 1)
        check_report(report, RULE_TORUS_ONE_VL, CONFIG_OPENSM, settings->line[cap],
                     "%s allows 1 VL, on which torus-2QoS refuses to route, so links that "
                     "OpenSM bounces do not come back.",
                     settings_name(cap));
    else if (lanes < (two_levels ? TORUS_SWITCH_VLS : TORUS_LEVEL_VLS))
        check_report(report, RULE_TORUS_FEW_VLS, CONFIG_OPENSM, settings->line[cap],
                     "%s allows %s, but torus-2QoS needs %s.", settings_name(cap),
                     text_count(lanes, "VL").text,
                     two_levels ? "8 between switches to keep its two QoS levels apart"
                                : "4 between switches to route round a failed switch");

    for (enum port_type type = 0; type <= PORT_ANY; type++) {
        const struct qos_keys *keys = &settings->keys[type];
        bool for_switches = type == PORT_SWE || type == PORT_SW2SW || type == PORT_ANY;
        unsigned needed = for_switches ? TORUS_SWITCH_VLS : TORUS_END_VLS;
        unsigned line = keys->max_vls_key.line;
        if (keys->max_vls_key.set && keys->max_vls < needed)
            check_offer_deletion(
                check_report(
                    report, RULE_TORUS_FEW_VLS, CONFIG_OPENSM, line,
                    "%s %u is under the %u VLs that torus-2QoS wants there. It takes no VL "
                    "away, and only makes OpenSM warn.",
                    settings_key_name(type, TABLE_KINDS).text, keys->max_vls, needed),
                (struct span){line, line});
    }
}

static void check_torus_rows(struct file_check *report)
{
    for (enum port_type type = 0; type <= PORT_ANY; type++) {
        struct qos_key key = report->config->settings.keys[type].key[TABLE_SL2VL];
        if (key.set)
            check_offer_deletion(
                check_report(report, RULE_TORUS_SL2VL, CONFIG_OPENSM, key.line,
                             "torus-2QoS computes SL2VL itself, so %s is never programmed.",
                             settings_key_name(type, TABLE_SL2VL).text),
                (struct span){key.line, key.line});
    }
    vec_each (scope, &report->config->policy.scopes)
        if (scope->is_sl2vl)
            check_report(report, RULE_TORUS_SL2VL, CONFIG_POLICY, scope->line[TABLE_SL2VL],
                         "torus-2QoS computes SL2VL itself, so this table is never programmed.");
}

/* Returns a finding that a fix may be added to, or NULL. */
static struct finding *check_path_sl(struct file_check *report, enum config_file file,
                                     unsigned line, int sl)
{
    const struct settings *settings = &report->config->settings;
    if (sl <= 0)
        return NULL;
    if (settings->routing == ROUTING_LAYERED) {
        check_report(
            report, RULE_SL_DISCARDED, file, line,
            "routing_engine %.40s gives each path its layer as the SL, so SL%d is discarded.",
            settings->routing_engine, sl);
        return NULL;
    }
    if (sl == TORUS_LEVEL_BIT)
        return NULL;
    return check_report(
        report, RULE_TORUS_SL, file, line,
        "torus-2QoS keeps only bit 3 of an SL, so SL%d is QoS level %d, like SL%d.%s", sl,
        !!(sl & TORUS_LEVEL_BIT), sl & TORUS_LEVEL_BIT,
        file == CONFIG_PARTITIONS ? " Multicast on it can deadlock." : "");
}

static void check_ulp_sl(struct file_check *report, const struct match_rule *rule)
{
    if (rule->ulp == ULP_NONE)
        return;
    int sl = rule->own_level.sl;
    struct finding *finding = check_path_sl(report, CONFIG_POLICY, rule->block.lines.first, sl);
    if (finding)
        rewrite_rule_sl(report->config, rule, sl & TORUS_LEVEL_BIT,
                        finding_fix(finding, "write SL%d", sl & TORUS_LEVEL_BIT));
}

static void check_named_sls(struct file_check *report)
{
    const struct config *config = report->config;
    vec_each (level, &config->policy.levels) {
        struct label kept = label_printf("%d", level->sl & TORUS_LEVEL_BIT);
        struct finding *finding =
            check_path_sl(report, CONFIG_POLICY, policy_block_line(&level->block, "sl"), level->sl);
        if (finding)
            rewrite_field(config, &level->block, "sl", kept.text,
                          finding_fix(finding, "write SL%s", kept.text));
    }
    vec_each (rule, &config->policy.rules)
        check_ulp_sl(report, rule);
    check_ulp_sl(report, &config->policy.ulp_default);
    vec_each (entry, &config->partitions.entries) {
        struct label kept = label_printf("%u", entry->flags.sl & TORUS_LEVEL_BIT);
        struct finding *finding =
            check_path_sl(report, CONFIG_PARTITIONS, entry->lines.first, (int)entry->flags.sl);
        if (finding)
            partitions_edit_flag(&config->documents[CONFIG_PARTITIONS], entry, "sl", kept.text,
                                 finding_fix(finding, "write sl=%s", kept.text));
    }
}

static void check_adaptive_sls(struct file_check *report)
{
    const struct settings *settings = &report->config->settings;
    struct settings unmasked = *settings;
    unmasked.ar_sl_mask = ALL_SLS;
    uint16_t left_out =
        report->checker->used_sls & settings_adaptive_sls(&unmasked) & ~settings->ar_sl_mask;
    if (left_out)
        check_report(report, RULE_AR_SL_MASK, CONFIG_OPENSM, settings->line[SETTING_AR_SL_MASK],
                     "ar_sl_mask 0x%04x leaves out %s, which %s in use: that traffic is not routed "
                     "adaptively. Unless that is meant, write 0x%04x.",
                     settings->ar_sl_mask, sls_text(left_out).text,
                     by_number(left_out, "is", "are"), settings->ar_sl_mask | left_out);
}

void check_routing(struct file_check *report)
{
    const struct settings *settings = &report->config->settings;
    check_adaptive_sls(report);
    if (settings->routing == ROUTING_PLAIN)
        return;
    check_named_sls(report);
    if (settings->routing != ROUTING_TORUS)
        return;
    if (!settings->qos)
        check_offer_key(report,
                        check_report(report, RULE_TORUS_NEEDS_QOS, CONFIG_OPENSM,
                                     settings->line[SETTING_ROUTING_ENGINE],
                                     "torus-2QoS refuses to route unless qos is TRUE or OpenSM "
                                     "runs with -Q."),
                        "qos", "TRUE");
    check_torus_lanes(report);
    check_torus_rows(report);
}

static unsigned level_weight(const struct vlarb *table, unsigned level)
{
    unsigned most = 0;
    for (unsigned vl = level * TORUS_LEVEL_VLS; vl < (level + 1) * TORUS_LEVEL_VLS; vl++)
        if (vlarb_weight_of(table, vl) > most)
            most = vlarb_weight_of(table, vl);
    return most < WEIGHT_MAX ? most : WEIGHT_MAX;
}

/* One fix serves every fault of a torus's weights. It keeps the two levels' ratio, if they have
 * one. */
static void offer_torus_tables(const struct table_check *check, struct finding *finding)
{
    const struct config *config = check->checker->config;
    if (finding->file != CONFIG_OPENSM)
        return;
    struct vlarb low = settings_tables(&config->settings, PORT_SWE).arbitration.low;
    unsigned first = level_weight(&low, 0), second = level_weight(&low, 1);
    if (!first || !second || first == second)
        first = second = ONE_PACKET;
    struct vlarb between = {TORUS_SWITCH_VLS}, ends = {TORUS_END_VLS, {{0, first}, {1, second}}};
    for (unsigned vl = 0; vl < between.count; vl++)
        between.entry[vl] = (struct vlarb_entry){vl, vl < TORUS_LEVEL_VLS ? first : second};

    struct edits *edits = finding_fix(finding, "give swe low %s and end ports low %s, with no high",
                                      vlarb_format(&between).text, vlarb_format(&ends).text);
    for (enum port_type type = 0; type <= PORT_ANY; type++) {
        struct table_text table = vlarb_format(type == PORT_SWE ? &between : &ends);
        bool unset = type == PORT_ANY || type == PORT_SW2SW;
        config_edit_key(config, settings_key_name(type, TABLE_HIGH).text, unset ? NULL : "0:0",
                        edits);
        config_edit_key(config, settings_key_name(type, TABLE_LOW).text, unset ? NULL : table.text,
                        edits);
    }
}

static void check_torus_stalls(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t stalled = profile_stalled_vls(profile), in_use = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (stalled >> vl & 1 && profile->sls_on_vl[vl] & profile->used_sls)
            in_use |= 1U << vl;
    uint16_t vls = in_use ? in_use : stalled;
    if (!vls)
        return;
    struct finding *finding =
        table_report(check, RULE_TORUS_NO_WEIGHT, TABLE_LOW,
                     "%s, which torus-2QoS uses %s%s, %s no weight: %s.", vls_text(vls).text,
                     profile->torus == TORUS_BETWEEN_SWITCHES ? "between switches" : "on end links",
                     in_use ? "" : " for QoS level 1", by_number(vls, "has", "have"),
                     in_use ? "the paths that it routes that way stall" : "SL8-15 would stall");
    if (in_use)
        offer_torus_tables(check, finding);
    else
        finding->severity = SEVERITY_HINT;
}

static void check_torus_level(const struct table_check *check, enum table_kind kind, unsigned level)
{
    const struct vlarb *table = arbitration_table(&check->profile->arbitration, kind);
    unsigned first = level * TORUS_LEVEL_VLS, weights[TORUS_LEVEL_VLS];
    bool equal = true;
    for (unsigned i = 0; i < TORUS_LEVEL_VLS; i++) {
        weights[i] = vlarb_weight_of(table, first + i);
        equal &= weights[i] == weights[0];
    }
    if (equal || check->profile->vls < first + TORUS_LEVEL_VLS)
        return;
    offer_torus_tables(
        check, table_report(check, RULE_TORUS_UNEQUAL, kind,
                            "%s are one QoS level of torus-2QoS, but the %s table gives them %u, "
                            "%u, %u and %u: a path's share depends on its route.",
                            vls_text(LEVEL_0_VLS << first).text, table_kind_name(kind), weights[0],
                            weights[1], weights[2], weights[3]));
}

static void check_torus_end_port(const struct table_check *check, enum table_kind kind)
{
    const struct vlarb *table = arbitration_table(&check->profile->arbitration, kind);
    uint16_t idle = vlarb_weighted_vls(table) >> TORUS_END_VLS << TORUS_END_VLS;
    if (idle)
        offer_torus_tables(check,
                           table_report(check, RULE_TORUS_END_PORT, kind,
                                        "Under torus-2QoS end ports send only on VL0 and "
                                        "VL1, so their %s table's weight on %s does nothing.",
                                        table_kind_name(kind), vls_text(idle).text));
}

void check_torus_tables(const struct table_check *check)
{
    check_torus_stalls(check);
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++) {
        if (check->profile->torus == TORUS_END_PORT)
            check_torus_end_port(check, kind);
        for (unsigned level = 0; check->profile->torus == TORUS_BETWEEN_SWITCHES && level < 2;
             level++)
            check_torus_level(check, kind, level);
    }
}
