/* The kinds of outage of tests/faults, beyond those inputs. */
#include "qos/config/match.h"
#include "qos/config/outline.h"
#include "sm/sim/control.h"
#include "support/findings.h"

#define ULPS(lines) "qos-ulps\ndefault : 0\n" lines "end-qos-ulps\n"
#define LUSTRE "any, service-id 0x10603db : 2\n"
#define EVERYONE "Default=0x7fff, ipoib : ALL=full;\n"
#define APART "Default=0x7fff, ipoib : ALL, SELF=full;\n"

static struct session *session;
static struct config *config;
static struct findings findings;

static void forget(void)
{
    findings_free(&findings);
    if (config)
        config_free(config);
    config = NULL;
}

static int open_fabric(void **state)
{
    (void)state;
    session = findings_open_fabric(NULL);
    return 0;
}

static int close_fabric(void **state)
{
    (void)state;
    forget();
    session_close(session);
    return 0;
}

static void check(const char *policy, const char *partitions)
{
    forget();
    config = config_from_texts((const char *[]){"qos TRUE\n", policy, partitions});
    check_all(config, session->fabric, LOW_TURN_PACKET, &findings);
}

static const struct finding *expect(const char *id, const char *part)
{
    return findings_expect(&findings, id, part);
}

static void expect_none(const char *id)
{
    findings_expect_none(&findings, id);
}

static const char *fixed_policy(void)
{
    struct findings mended = {0};
    check_fix_files(config, 1U << CONFIG_POLICY, NULL, LOW_TURN_PACKET, &mended);
    findings_free(&mended);
    return config->documents[CONFIG_POLICY].text;
}

static void set_rate(const char *name, unsigned lanes, enum link_speed speed)
{
    struct port *port = rig_port(session, name);
    port->rate = port->peer->rate = (struct link_rate){lanes, speed};
}

static void ib0_needs_a_group_in_the_partition_at_index_0(void **state)
{
    (void)state;
    check(NULL, "lab=1 : ALL=full;\n");
    assert_int_equal(expect("ib0-no-broadcast", "any host")->severity, SEVERITY_WARNING);
    check(NULL, "lab=1, ipoib : ALL=full;\n");
    assert_int_equal(expect("ib0-no-broadcast", "0xffff")->severity, SEVERITY_HINT);
    check(NULL, EVERYONE "lab=1, indx0 : 0xc00011=full;\n");
    assert_int_equal(expect("ib0-no-broadcast", "lab")->line, 2);
    check(NULL, "lab=1, ipoib, indx0 : ALL=full;\n");
    expect_none("ib0-no-broadcast");
    check(NULL, NULL);
    expect_none("ib0-no-broadcast");
}

static void only_members_are_held_to_a_group(void **state)
{
    (void)state;
    struct error error;
    set_rate("gpu02", 4, SPEED_QDR);
    rig_port(session, "oss01")->mtu = 2048;
    check(NULL, EVERYONE "lab=1, ipoib, rate=16, mtu=5 : 0xc00011=full, 0xc00041;\n");
    expect_none("ipoib-cannot-join");
    check(NULL, EVERYONE "lab=1, ipoib, rate=16, mtu=5 : ALL=full;\n");
    assert_contains(expect("ipoib-cannot-join", "on gpu02/P1")->message, "rate=7");
    assert_contains(expect("ipoib-cannot-join", "on oss01/P1")->message, "mtu=4");
    assert_true(check_files_pass(config, session->fabric, &error));
    set_rate("gpu02", 1, SPEED_DDR);
    check(NULL, NULL);
    expect("ipoib-cannot-join", "needs 10 Gb/s by default, and the port has 5 Gb/s");
}

static void a_link_is_held_against_its_like(void **state)
{
    (void)state;
    set_rate("leaf-a/P3", 4, SPEED_FDR);
    check(NULL, NULL);
    expect_none("slow-link");
    set_rate("gpu02", 2, SPEED_EDR);
    check(NULL, NULL);
    expect("slow-link", "from gpu02/P1 to leaf-a/P2 runs 2x EDR");
    /* An older adapter, until its link falls to one lane. */
    rig_port(session, "gpu02")->node->device_id++;
    check(NULL, NULL);
    expect_none("slow-link");
    set_rate("gpu02", 1, SPEED_EDR);
    check(NULL, NULL);
    expect("slow-link", "runs 1x EDR");
    rig_port(session, "gpu02")->node->aggregation = true;
    check(NULL, NULL);
    expect_none("slow-link");
    rig_port(session, "gpu02")->node->aggregation = false;
    /* One better link makes no fault of the others. */
    set_rate("gpu02", 4, SPEED_EDR);
    set_rate("gpu01", 4, SPEED_HDR);
    check(NULL, NULL);
    expect_none("slow-link");
}

static void index_0_must_hold_a_key_that_works(void **state)
{
    (void)state;
    check(NULL, APART "io=1 : 0xc00011, 0xc00031=full;\n");
    assert_int_equal(expect("pkey-not-at-index-0", "index 1")->ports.count, 2);
    check(NULL, "Default=0x7fff, ipoib : ALL, 0xc00031=full;\nio=1 : 0xc00011=full;\n");
    assert_int_equal(expect("pkey-not-at-index-0", "io")->severity, SEVERITY_HINT);
    check(NULL, APART "io=1, indx0 : ALL=full;\nlab=2 : ALL=full;\n");
    expect_none("pkey-not-at-index-0");
    check(NULL, EVERYONE "io=1 : ALL=full;\n");
    expect_none("pkey-not-at-index-0");
}

static void pkey_rules_go_after_those_that_they_swallow(void **state)
{
    (void)state;
    check(ULPS("# IP\nipoib : 3\n# disks\n" LUSTRE "rds : 1\nsdp : 3\n"), NULL);
    assert_string_equal(fixed_policy(),
                        ULPS("# disks\n" LUSTRE "rds : 1\n# IP\nipoib : 3\nsdp : 3\n"));
    check(ULPS("any, pkey 0xffff : 3\nsrp, target-port-guid 0xc00031 : 2\n"), NULL);
    assert_int_equal(expect("pkey-rule-swallows", "line 3")->line, 4);
    check(ULPS(LUSTRE) "qos-levels\nqos-level\nname: ip\nsl: 3\nend-qos-level\nend-qos-levels\n"
                       "qos-match-rules\nqos-match-rule\npkey: 0x7fff\nqos-level-name: ip\n"
                       "end-qos-match-rule\nend-qos-match-rules\n",
          NULL);
    assert_null(expect("pkey-rule-swallows", "tried before qos-ulps")->fix.description);
    check(ULPS(LUSTRE "any, service-id 0x1060000-0x106ffff : 0\nipoib : 3\n"), NULL);
    expect_none("pkey-rule-swallows");
    expect_none("ipoib-takes-more");
}

static const char *const sound_policy[] = {
    "port-groups",        "port-group",
    "name: disks",        "port-guid: 0xc00031",
    "end-port-group",     "port-group",
    "node-type: CA",      "name: hosts",
    "end-port-group",     "end-port-groups",
    "qos-setup",          "vlarb-tables",
    "vlarb-scope",        "group: disks",
    "vl-high-limit: 3",   "end-vlarb-scope",
    "end-vlarb-tables",   "end-qos-setup",
    "qos-levels",         "qos-level",
    "name: DEFAULT",      "sl: 0",
    "end-qos-level",      "qos-level",
    "name: io",           "sl: 2",
    "mtu-limit: 4",       "end-qos-level",
    "end-qos-levels",     "qos-match-rules",
    "qos-match-rule",     "source: hosts",
    "destination: disks", "qos-level-name: io",
    "end-qos-match-rule", "qos-match-rule",
    "qos-level-name: io", "source: disks",
    "end-qos-match-rule", "qos-match-rule",
    "qos-class: 1",       "qos-level-name: DEFAULT",
    "end-qos-match-rule", "end-qos-match-rules",
    "qos-ulps",           "rds : 1",
    "ipoib : 0",          "end-qos-ulps",
};

/* Returns whether the slip was one. */
static bool expect_one_error(size_t at, const char *slip)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (size_t i = 0; i < COUNT_OF(sound_policy); i++)
        fprintf(out, "%s\n", i == at ? slip : sound_policy[i]);
    fclose(out);
    struct config *slipped = config_from_texts((const char *[]){"qos TRUE\n", text, NULL});
    size_t errors = findings_count(&slipped->findings, SEVERITY_ERROR);
    if (errors > 1)
        fail_msg("\"%s\" on line %zu gives %zu errors: %s And: %s", slip, at + 1, errors,
                 slipped->findings.at[0].message, slipped->findings.at[1].message);
    config_free(slipped);
    free(text);
    return errors;
}

static struct label replaced(const char *line, char from, char to)
{
    struct label text = label_printf("%s", line);
    for (char *at = text.text; (at = strchr(at, from));)
        *at = to;
    return text;
}

static void one_slip_gives_one_error(void **state)
{
    (void)state;
    for (size_t at = 0; at < COUNT_OF(sound_policy); at++) {
        const char *line = sound_policy[at];
        bool is_keyword = !strchr(line, ':');
        assert_false(expect_one_error(at, line));
        assert_true(expect_one_error(at, "") || !is_keyword);
        expect_one_error(at, line + 1);
        expect_one_error(at, replaced(line, '-', '_').text);
        expect_one_error(at, is_keyword ? replaced(line, '-', ' ').text : line);
        expect_one_error(at, replaced(line, ':', ' ').text);
        expect_one_error(at, replaced(line, ':', '=').text);
        expect_one_error(at, label_printf("%s\n%s", line, line).text);
        expect_one_error(at, label_printf("%s\nsdp : 1", line).text);
        expect_one_error(at, label_printf("%s\nend-qos-levels", line).text);
        if (!is_keyword)
            continue;
        assert_true(expect_one_error(at, label_printf("%s:", line).text));
        assert_true(expect_one_error(at, label_printf("%s x", line).text));
        assert_true(expect_one_error(at, "end"));
        for (size_t other = 0; other < COUNT_OF(sound_policy); other++)
            if (!strchr(sound_policy[other], ':') && strcmp(sound_policy[other], line) != 0)
                assert_true(expect_one_error(at, sound_policy[other]));
    }
}

static void expect_one(const char *policy, unsigned line, const char *part)
{
    check(policy, NULL);
    assert_int_equal(findings_count(&findings, SEVERITY_ERROR), 1);
    assert_int_equal(expect("syntax", part)->line, line);
}

static void lines_that_stray_or_run_together_are_one_error(void **state)
{
    (void)state;
    expect_one("qos-levels\nqos-level\nname: DEFAULT\nend-qos-level\nsl: 0\nend-qos-levels\n", 5,
               "has no place here");
    expect_one("qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nname: b\nsl: 1\nend-qos-level\n"
               "end-qos-levels\n",
               5, "a second name");
    expect_one("qos-levels\nqos-level\nname: DEFAULT\nsl: 0\n", 2,
               "no end-qos-level and end-qos-levels");
    expect_one("port-groups\nport-group\nname: \"a\nend-port-group\nport-group\nname: \"b\"\n"
               "end-port-group\nend-port-groups\n" ULPS(""),
               3, "not closed");
}

static void a_slip_in_partitions_is_one_error_too(void **state)
{
    (void)state;
    check(ULPS("ipoib, pkey 1 : 0\n"), EVERYONE "lab=1, ipoib; ALL=full;\n");
    assert_int_equal(findings_count(&findings, SEVERITY_ERROR), 1);
    check(NULL, "Default=0x7fff : ipoib, mtu=5 : ALL=full;\n");
    assert_int_equal(findings_count(&findings, SEVERITY_ERROR), 1);
}

static void expect_no_path(const char *partitions, const char *flags, const char *reason)
{
    rig_set_text(session, CONFIG_PARTITIONS, partitions);
    struct rig_answer answer = rig_run(session, "path gpu01 oss01 %s", flags);
    assert_int_equal(answer.status, STATUS_FAILED);
    assert_contains(answer.result.text, reason);
}

static void no_path_names_its_cause(void **state)
{
    (void)state;
    expect_no_path(APART, "--pkey 0xffff", "both ends are limited members of partition 0x7fff");
    expect_no_path(APART "a=1 : 0xc00011=full;\n", "--pkey 1", "oss01/P1 is not in partition");
    rig_port(session, "oss01")->node->partition_cap = 1;
    expect_no_path(APART "a=1 : ALL=full;\n", "", "P_Key table of oss01/P1 has no room");
    struct sim_port *leaf = sim_port_named(session->sim, "leaf-a/P1");
    sim_poke_route(session->sim, leaf, rig_port(session, "oss01")->lid, 4);
    expect_no_path(EVERYONE, "", "the link at leaf-a/P4 is down");
    sim_poke_route(session->sim, leaf, rig_port(session, "oss01")->lid, 2);
    expect_no_path(EVERYONE, "", "the forwarding tables lead to gpu02");
}

static void commands_assume_one_port(void **state)
{
    (void)state;
    const char *path = rig_file(rig_folder(), "opensm.conf", "qos TRUE\nqos_vlarb_low 0:64,1:64\n");
    struct session *alone = rig_open((struct session_options){.files.path = {path}});
    assert_contains(rig_ok(alone, "check").output, "VL2-7, which have no weight");
    const char *output = rig_ok(alone, "predict").output;
    assert_contains(output, "\n 7    0.0%  blocked");
    assert_lacks(output, "\n 8 ");
    assert_contains(rig_ok(alone, "predict --low 0:64,9:64").output, "\n 9 ");
    rig_set_text(alone, CONFIG_OPENSM, "max_op_vls 2\n");
    assert_int_equal(rig_run(alone, "solve 0=50 2=50").status, STATUS_USAGE);
    session_close(alone);
}

static void a_deleted_rule_takes_its_heading_along(void **state)
{
    (void)state;
    struct outline_edit edit = {0};
    struct error error;
    check(ULPS("# disks\n" LUSTRE "# IP\nipoib : 3\n"), NULL);
    struct item item = outline_item(config, ITEM_ULP, 0);
    assume(outline_delete(config, &item, &edit, &error));
    config_edit(config, &edit.edits);
    edits_free(&edit.edits);
    assert_string_equal(config->documents[CONFIG_POLICY].text, ULPS("# IP\nipoib : 3\n"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_fabric, close_fabric)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ib0_needs_a_group_in_the_partition_at_index_0),
        TEST(only_members_are_held_to_a_group),
        TEST(a_link_is_held_against_its_like),
        TEST(index_0_must_hold_a_key_that_works),
        TEST(pkey_rules_go_after_those_that_they_swallow),
        TEST(one_slip_gives_one_error),
        TEST(lines_that_stray_or_run_together_are_one_error),
        TEST(a_slip_in_partitions_is_one_error_too),
        TEST(no_path_names_its_cause),
        TEST(commands_assume_one_port),
        TEST(a_deleted_rule_takes_its_heading_along),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
