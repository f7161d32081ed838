/* The files that opensm.conf names beside the three. */
#include "qos/config/side_files.h"
#include "checker.h"

#include <inttypes.h>

static void check_presence(struct file_check *report, enum side_file file)
{
    const struct side_document *side = config_side_file(report->config, file);
    unsigned line = report->config->settings.line[side_file_key(file)];
    if (side && side->failure)
        check_report(report, RULE_MISSING_FILE, CONFIG_OPENSM, line,
                     "The file cannot be read, so it is left out of every answer: %s.",
                     side->failure);
    else if (side && !side->document.text)
        check_report(report, RULE_MISSING_FILE, CONFIG_OPENSM, line,
                     "There is no file %s on this host, so OpenSM would run without it.",
                     side->document.path);
}

static void check_name_map(struct file_check *report)
{
    const struct config *config = report->config;
    if (config_name_map_fault(config))
        check_report(report, RULE_NAME_MAP, CONFIG_OPENSM, config->settings.line[SETTING_NAME_MAP],
                     "%s:%u: the line does not start with a GUID, so OpenSM drops the whole map, "
                     "and matches port-name against descriptions.",
                     config_side_file(config, SIDE_NAME_MAP)->document.path,
                     config_name_map_fault(config));
}

static void check_enhanced_policy(struct file_check *report)
{
    const struct config *config = report->config;
    const struct enhanced_policy *policy = config_enhanced_policy(config);
    const struct fabric *fabric = report->checker->fabric;
    if (!policy)
        return;
    const char *path = config_side_file(config, SIDE_ENHANCED_POLICY)->document.path;
    unsigned line = config->settings.line[SETTING_ENHANCED_POLICY_FILE];
    vec_each (fault, &policy->faults) {
        struct finding *finding = check_report(
            report, RULE_ENHANCED_POLICY, CONFIG_OPENSM, line, "%s%s: %s%s%s", path,
            fault->line ? label_printf(":%u", fault->line).text : "", fault->text,
            fault->text[strlen(fault->text) - 1] == '?' ? "" : ".",
            fault->severity == SEVERITY_ERROR ? " What NVIDIA's SM does then is undefined." : "");
        if (finding)
            finding->severity = fault->severity;
    }
    vec_each (rule, &policy->rules)
        if (fabric && rule->target == ENHANCED_GUID && !fabric_port_by_guid(fabric, rule->guid))
            check_report(report, RULE_UNKNOWN_GUID, CONFIG_OPENSM, line,
                         "%s:%u: no physical port of the fabric has GUID 0x%016" PRIx64 ".", path,
                         rule->line, rule->guid);
    if (policy->rules.count && !config->settings.qos)
        check_report(
            report, RULE_QOS_OFF, CONFIG_OPENSM, line,
            "qos is not TRUE, so the rate limits of %s are inert unless the SM runs with -Q.",
            path);
}

void check_side_files(struct file_check *report)
{
    for (enum side_file file = 0; file < SIDE_FILES; file++)
        check_presence(report, file);
    check_name_map(report);
    check_enhanced_policy(report);
}
