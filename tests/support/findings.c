#include "support/findings.h"

#include "sm/mad/read.h"

enum {
    MOST_PRINTED = 20
};

struct session *findings_open_fabric(const char *const texts[CONFIG_FILES])
{
    struct session *session = rig_open((struct session_options){
        .topology = "tests/fabrics/two-switch.net", .stepped_clock = true});
    assert_int_equal(read_ports(session, NULL, READ_WHOLE, PRIORITY_OPERATOR, NULL), 0);
    for (enum config_file file = 0; texts && file < CONFIG_FILES; file++)
        rig_set_text(session, file, texts[file]);
    return session;
}

const struct finding *findings_find(const struct findings *findings, const char *id,
                                    const char *part)
{
    vec_each (finding, findings)
        if (!strcmp(rule_table[finding->rule].id, id) && strstr(finding->message, part))
            return finding;
    return NULL;
}

static void findings_print(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count && i < MOST_PRINTED; i++) {
        const struct finding *finding = &findings->at[i];
        print_error("line %u, %zu ports: %s: %s [%s]\n", finding->line, finding->ports.count,
                    severity_name(finding->severity), finding->message,
                    rule_table[finding->rule].id);
    }
}

const struct finding *findings_expect(const struct findings *findings, const char *id,
                                      const char *part)
{
    const struct finding *finding = findings_find(findings, id, part);
    if (!finding) {
        findings_print(findings);
        fail_msg("no %s finding says \"%s\"", id, part);
    }
    return finding;
}

void findings_expect_none(const struct findings *findings, const char *id)
{
    const struct finding *finding = findings_find(findings, id, "");
    if (finding)
        fail_msg("unwanted: %s", finding->message);
}
