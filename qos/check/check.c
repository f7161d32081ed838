/* The checker, and the ways to run all of its rules. */
#include "checker.h"
#include "qos/check/routes.h"
#include "qos/config/side_files.h"

enum {
    LAYERS = 8 /* the most that lash and dfsssp use */
};

static uint16_t sl_bit(int sl)
{
    return sl >= 0 && sl < SL_COUNT ? 1U << sl : 0;
}

uint16_t check_multicast_sls(const struct config *config)
{
    uint16_t sls = sl_bit(0);
    vec_each (entry, &config->partitions.entries)
        sls |= sl_bit((int)entry->flags.sl);
    vec_each (partition, &config->partitions.in_force)
        vec_each (group, &partition->groups)
            sls |= sl_bit((int)group->flags.sl);
    return sls;
}

static uint16_t named_sls(const struct config *config)
{
    const struct policy *policy = &config->policy;
    uint16_t sls = check_multicast_sls(config);
    vec_each (level, &policy->levels)
        sls |= sl_bit(level->sl);
    vec_each (rule, &policy->rules)
        if (rule->ulp != ULP_NONE)
            sls |= sl_bit(rule->own_level.sl);
    if (policy->ulp_default.ulp != ULP_NONE)
        sls |= sl_bit(policy->ulp_default.own_level.sl);
    return sls;
}

uint16_t check_used_sls(const struct config *config)
{
    const struct settings *settings = &config->settings;
    uint16_t named = named_sls(config);
    if (settings->routing == ROUTING_TORUS)
        return named >> TORUS_LEVEL_BIT ? ALL_SLS : TORUS_LEVEL_0_SLS;
    if (settings->routing == ROUTING_PLAIN)
        return named;
    unsigned layers = settings_max_vls(settings);
    if (!strncmp(settings->routing_engine, "nue", 3) && settings->nue_max_vls &&
        settings->nue_max_vls < layers)
        layers = settings->nue_max_vls;
    return (1U << (layers < LAYERS ? layers : LAYERS)) - 1;
}

struct checker *checker_new(const struct config *config, const struct fabric *fabric,
                            enum low_turn low_turn)
{
    struct checker *checker = xcalloc(1, sizeof *checker);
    *checker = (struct checker){config, fabric, subnet_new(config, fabric, NULL), low_turn,
                                check_used_sls(config)};
    classes_list(config, &checker->classes);
    return checker;
}

void checker_free(struct checker *checker)
{
    if (!checker)
        return;
    subnet_free(checker->subnet);
    vec_free(&checker->classes);
    free(checker);
}

bool checker_is_current(const struct checker *checker)
{
    return subnet_is_current(checker->subnet);
}

struct finding *check_report(struct file_check *report, enum rule rule, enum config_file file,
                             unsigned line, const char *format, ...)
{
    if (report->made[rule]++ == FINDINGS_PER_RULE)
        findings_add(report->findings, RULE_TOO_MANY, file, line,
                     "There are more %s findings from here on, which are not listed.",
                     rule_table[rule].id)
            ->severity = rule_table[rule].severity;
    if (report->made[rule] > FINDINGS_PER_RULE)
        return NULL;
    va_list args;
    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);
    struct finding *finding = findings_add(report->findings, rule, file, line, "%s", message);
    free(message);
    return finding;
}

void check_offer_key(const struct file_check *report, struct finding *finding, const char *key,
                     const char *value)
{
    if (finding)
        config_edit_key(report->config, key, value,
                        finding_fix(finding, "set \"%s %s\"", key, value));
}

void check_offer_deletion(struct finding *finding, struct span lines)
{
    if (finding)
        edits_delete(finding_fix(finding, "delete it"), finding->file, lines);
}

bool check_is_host_port(const struct port *port)
{
    return node_is_host(port->node) && port->peer && port_link_is_up(port);
}

struct label check_ports_text(const struct port_list *ports)
{
    struct label first = port_name(ports->at[0]);
    if (ports->count == 1)
        return first;
    if (ports->count == 2)
        return label_printf("%.70s and %.70s", first.text, port_name(ports->at[1]).text);
    return label_printf("%.64s, %.64s and %s", first.text, port_name(ports->at[1]).text,
                        text_count(ports->count - 2, "more port").text);
}

void check_give_ports(struct finding *finding, struct port_list *ports)
{
    if (finding)
        finding->ports = *ports;
    else
        vec_free(ports);
}

/* A rule that was read only in part seems to say what nobody wrote. */
static bool policy_is_garbled(const struct config *config)
{
    vec_each (finding, &config->findings)
        if (finding->file == CONFIG_POLICY && finding->rule == RULE_SYNTAX)
            return true;
    return false;
}

void check_files(const struct checker *checker, struct findings *findings)
{
    vec_each (finding, &checker->config->findings)
        findings_add_copy(findings, finding);
    struct file_check report = {checker, checker->config, findings};
    check_settings(&report);
    check_routing(&report);
    check_side_files(&report);
    check_references(&report);
    if (!policy_is_garbled(checker->config))
        check_match_rules(&report);
    check_partitions(&report);
    check_ipoib(&report);
    check_pkey_index(&report);
    check_links(&report);
    check_classes(&report);
}

static uint64_t identity(const struct finding *finding, struct slice text)
{
    return hash_bytes(text.at, text.length) + finding->rule * (CONFIG_FILES + 1) + finding->file;
}

/* An error is the same one if it reads the same, or stands on a line that reads the same. */
static void identities(const struct config *config, const struct finding *finding, uint64_t ids[2])
{
    ids[0] = ids[1] = identity(finding, (struct slice){finding->message, strlen(finding->message)});
    if (finding->line)
        ids[1] = identity(finding, document_line(check_document(config, finding), finding->line));
}

void check_new_file_errors(const struct checker *checker, const struct checker *before,
                           struct findings *errors)
{
    struct findings old = {0}, now = {0};
    struct map known = {0};
    uint64_t ids[2];
    check_files(before, &old);
    check_files(checker, &now);
    vec_each (finding, &old) {
        identities(before->config, finding, ids);
        for (int i = 0; i < 2 && finding->severity == SEVERITY_ERROR; i++)
            map_put(&known, ids[i], finding);
    }
    vec_each (finding, &now) {
        identities(checker->config, finding, ids);
        if (finding->severity == SEVERITY_ERROR && !check_is_about_classes(finding) &&
            !map_get(&known, ids[0]) && !map_get(&known, ids[1]))
            findings_add_copy(errors, finding);
    }
    map_clear(&known, NULL);
    findings_free(&old);
    findings_free(&now);
}

void check_all(const struct config *config, const struct fabric *fabric, enum low_turn low_turn,
               struct findings *findings)
{
    struct checker *checker = checker_new(config, fabric, low_turn);
    check_files(checker, findings);
    struct survey *survey = survey_new(checker, NULL);
    while (survey_step(survey))
        continue;
    survey_end(survey, findings);
    checker_free(checker);
    check_sort(findings);
}

/* Nothing that ibqos programs depends on the enhanced policy. */
static bool pass_up_to(const struct config *config, enum config_file last,
                       const struct fabric *fabric, struct error *error)
{
    struct findings findings = {0};
    size_t errors = 0;
    check_all(config, fabric, LOW_TURN_PACKET, &findings);
    /* One bad cable is no reason to refuse the files. */
    vec_each (finding, &findings)
        if (finding->severity == SEVERITY_ERROR &&
            (finding->in_torus_file ? last > CONFIG_OPENSM : finding->file <= last) &&
            finding->rule != RULE_CANNOT_JOIN && finding->rule != RULE_TORUS_CABLING &&
            !check_is_about_classes(finding) && !errors++)
            error_set(error, "%s: %s", check_place(config, finding).text, finding->message);
    findings_free(&findings);
    if (errors > 1)
        error_set(error, "%s (The first of %s.)", error->text, text_count(errors, "error").text);
    return !errors;
}

bool check_files_pass(const struct config *config, const struct fabric *fabric, struct error *error)
{
    return pass_up_to(config, CONFIG_PARTITIONS, fabric, error);
}

bool check_settings_pass(const struct config *config, struct error *error)
{
    return pass_up_to(config, CONFIG_OPENSM, NULL, error);
}

const struct document *check_document(const struct config *config, const struct finding *finding)
{
    if (finding->in_torus_file)
        return config_torus_document(config);
    return finding->file == CONFIG_FILES ? NULL : &config->documents[finding->file];
}

const char *check_path(const struct config *config, const struct finding *finding)
{
    const struct document *document = check_document(config, finding);
    if (!document)
        return NULL;
    return document->path ? document->path : config_file_name(finding->file);
}

struct label check_place(const struct config *config, const struct finding *finding)
{
    struct label ports = {""};
    if (finding->ports.count == 1)
        ports = label_printf("on %s", port_name(finding->ports.at[0]).text);
    else if (finding->ports.count)
        ports = label_printf("on %s", text_count(finding->ports.count, "port").text);
    const char *path = check_path(config, finding);
    if (!path)
        return ports;
    /* The line matters more than the folders of a very long path. */
    if (strlen(path) > sizeof ports.text / 2)
        path = basename(path);
    struct label line = finding->line ? label_printf(":%u", finding->line) : (struct label){""};
    struct label place =
        label_printf("%s%s%s%s", path, line.text, *ports.text ? ", " : "", ports.text);
    text_sanitize(place.text);
    return place;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->severity != b->severity)
        return (int)b->severity - (int)a->severity;
    if (a->file != b->file)
        return (int)a->file - (int)b->file;
    if (a->in_torus_file != b->in_torus_file)
        return b->in_torus_file - a->in_torus_file;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->rule != b->rule ? (int)a->rule - (int)b->rule : strcmp(a->message, b->message);
}

void check_sort(struct findings *findings)
{
    if (findings->count)
        qsort(findings->at, findings->count, sizeof *findings->at, compare_findings);
}

struct label sls_text(uint16_t sls)
{
    return label_printf("SL%s", text_bit_ranges(sls).text);
}

struct label vls_text(uint16_t vls)
{
    return label_printf("VL%s", text_bit_ranges(vls).text);
}

const char *by_number(unsigned bits, const char *one, const char *several)
{
    return bits & (bits - 1) ? several : one;
}
