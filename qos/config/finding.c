#include "qos/config/finding.h"

const struct rule_info rule_table[RULE_COUNT] = {
#define RULE(name, id, severity, sentence) [name] = {id, severity, sentence},
#include "qos/config/rules_files.def"
#include "qos/config/rules_meaning.def"
#undef RULE
};

struct finding *findings_add(struct findings *findings, enum rule rule, enum config_file file,
                             unsigned line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);
    text_sanitize(message);

    struct finding *finding = vec_add(findings);
    *finding = (struct finding){rule, rule_table[rule].severity, file, line, message};
    return finding;
}

struct edits *finding_fix(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *description = xvasprintf(format, args);
    va_end(args);
    text_sanitize(description);

    free(finding->fix.description);
    finding->fix.description = description;
    return &finding->fix.edits;
}

void finding_drop_fix(struct finding *finding)
{
    free(finding->fix.description);
    edits_free(&finding->fix.edits);
    finding->fix = (struct fix){0};
}

struct finding *findings_add_copy(struct findings *findings, const struct finding *finding)
{
    struct finding copy = *finding;
    copy.message = xstrdup(finding->message);
    copy.ports = (struct port_list){0};
    vec_each (port, &finding->ports)
        *vec_add(&copy.ports) = *port;
    if (finding->cycle_vls)
        copy.cycle_vls =
            memcpy(xcalloc(finding->ports.count, 1), finding->cycle_vls, finding->ports.count);
    if (finding->fix.description)
        copy.fix.description = xstrdup(finding->fix.description);
    copy.fix.edits = (struct edits){0};
    edits_extend(&copy.fix.edits, &finding->fix.edits);

    struct finding *added = vec_add(findings);
    *added = copy;
    return added;
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
    size_t count = 0;
    vec_each (finding, findings)
        count += finding->severity == severity;
    return count;
}

static void finding_free(struct finding *finding)
{
    free(finding->message);
    vec_free(&finding->ports);
    free(finding->cycle_vls);
    finding_drop_fix(finding);
}

void findings_free(struct findings *findings)
{
    vec_each (finding, findings)
        finding_free(finding);
    vec_free(findings);
}
