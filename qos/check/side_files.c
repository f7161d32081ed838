/* The files that opensm.conf names beside the three. */
#include "qos/config/side_files.h"
#include "checker.h"

#include <inttypes.h>

static struct label line_suffix(unsigned line)
{
    return line ? label_printf(":%u", line) : (struct label){""};
}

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

static bool is_capped(const struct enhanced_rule *rule, const struct port *port,
                      const struct traffic_class *class)
{
    return rule && rule->mbps[class->sl] && port->number && port_carries_traffic(port) &&
           rule->mbps[class->sl] * 1e6 < class->wanted * link_bits_per_second(port->rate);
}

static void check_class_caps(struct file_check *report, const struct enhanced_policy *policy,
                             const struct traffic_class *class)
{
    const struct config *config = report->config;
    const struct port *first = NULL;
    size_t count = 0;
    fabric_each_port (port, report->checker->fabric)
        if (is_capped(enhanced_rule_of(policy, port), port, class) && !count++)
            first = port;
    if (!first)
        return;
    const struct enhanced_rule *rule = enhanced_rule_of(policy, first);
    check_report(report, RULE_CLASS_CAPPED, CONFIG_POLICY, class->line,
                 "Class %s wants at least %s, which is %s on %s, but %s:%u caps SL%u at %s.%s",
                 class->name.text, class_wanted_text(class).text,
                 text_rate(class->wanted * link_bits_per_second(first->rate)).text,
                 port_name(first).text,
                 config_side_file(config, SIDE_ENHANCED_POLICY)->document.path, rule->line,
                 class->sl, text_rate(rule->mbps[class->sl] * 1e6).text,
                 count > 1 ? label_printf(" It is capped on %zu ports.", count).text : "");
}

static void check_rate_limits(struct file_check *report)
{
    const struct enhanced_policy *limits = config_rate_limits(report->config);
    if (!limits || !report->checker->fabric)
        return;
    vec_each (class, &report->checker->classes)
        if (class->wanted > 0)
            check_class_caps(report, limits, class);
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
            line_suffix(fault->line).text, fault->text,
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

/* The line of opensm.conf that leads to the file. */
static unsigned torus_line(const struct config *config)
{
    const unsigned *line = config->settings.line;
    return line[SETTING_TORUS_CONFIG] && !config->forced_torus_file ? line[SETTING_TORUS_CONFIG]
                                                                    : line[SETTING_ROUTING_ENGINE];
}

/* Files that are checked on their own may be for another host, with its own default one. */
static void check_torus_presence(struct file_check *report, const struct side_document *side)
{
    const struct config *config = report->config;
    if (side->failure)
        check_report(report, RULE_MISSING_FILE, CONFIG_OPENSM, torus_line(config),
                     "The torus's shape is unknown: %s.", side->failure);
    else if (config->settings.torus_file || config->master_pid ||
             (config->default_folder && report->checker->fabric))
        check_report(report, RULE_MISSING_FILE, CONFIG_OPENSM, torus_line(config),
                     "There is no file %s on this host, and torus-2QoS does not route without it.",
                     side->document.path);
}

static void check_torus_cabling(struct file_check *report, const struct torus_config *file)
{
    struct torus torus;
    struct error error;
    if (!torus_place(file, report->checker->fabric, &torus, &error))
        findings_add(report->findings, RULE_TORUS_CABLING, CONFIG_FILES, torus.fault_line,
                     "The fabric does not fit this file: %s.", error.text)
            ->in_torus_file = true;
    torus_free(&torus);
}

static void check_torus(struct file_check *report)
{
    const struct side_document *side = config_side_file(report->config, SIDE_TORUS);
    const struct torus_config *file = config_torus(report->config);
    if (side && !file)
        check_torus_presence(report, side);
    if (!file)
        return;
    vec_each (fault, &file->findings) {
        struct finding *finding = findings_add_copy(report->findings, fault);
        if (fault->severity != SEVERITY_ERROR)
            continue;
        free(finding->message);
        finding->message =
            xasprintf("%s torus-2QoS does not route by such a file.", fault->message);
    }
    if (!file->refused && report->checker->fabric)
        check_torus_cabling(report, file);
}

void check_side_files(struct file_check *report)
{
    check_presence(report, SIDE_NAME_MAP);
    check_presence(report, SIDE_ENHANCED_POLICY);
    check_name_map(report);
    check_enhanced_policy(report);
    check_rate_limits(report);
    check_torus(report);
}
