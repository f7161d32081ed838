/* The rules at their edges: when they fire, when they keep quiet, and what their fixes leave. */
#include "qos/base/rng.h"
#include "support/findings.h"

#define FOUR_LANES "qos TRUE\nqos_sl2vl 0,1,2,3,0,0,0,0,0,0,0,0,0,0,0,0\nqos_vlarb_high 0:0\n"
#define ULPS(lines) "qos-ulps\ndefault : 0\n" lines "end-qos-ulps\n"
#define GROUP(name, field)                                                                         \
    "port-groups\nport-group\nname: " name "\n" field "\nend-port-group\nend-port-groups\n"
#define LEVEL(name, sl)                                                                            \
    "qos-levels\nqos-level\nname: " name "\nsl: " sl "\nend-qos-level\nend-qos-levels\n"
#define MATCH(fields)                                                                              \
    "qos-match-rules\nqos-match-rule\n" fields "\nend-qos-match-rule\nend-qos-match-rules\n"

static struct config *config;
static struct findings findings;

static int forget(void **state)
{
    (void)state;
    findings_free(&findings);
    if (config)
        config_free(config);
    config = NULL;
    return 0;
}

static void check_on(const struct fabric *fabric, const char *settings, const char *policy,
                     const char *partitions)
{
    forget(NULL);
    config = config_from_texts((const char *[]){settings, policy, partitions});
    check_all(config, fabric, LOW_TURN_PACKET, &findings);
}

static void check(const char *settings, const char *policy, const char *partitions)
{
    check_on(NULL, settings, policy, partitions);
}

static const struct finding *expect(const char *id, const char *part)
{
    return findings_expect(&findings, id, part);
}

static void expect_none(const char *id)
{
    findings_expect_none(&findings, id);
}

static const char *fixed(const char *id, enum config_file file)
{
    config_edit(config, &expect(id, "")->fix.edits);
    return config->documents[file].text;
}

static void a_blocked_sl_is_an_error_once_it_is_in_use(void **state)
{
    (void)state;
    const char *settings = FOUR_LANES "qos_vlarb_low 0:64,1:64,2:64\n";
    check(settings, NULL, NULL);
    assert_int_equal(expect("no-weight", "SL3 maps to VL3")->severity, SEVERITY_WARNING);
    check(settings, ULPS("rds : 3\n"), NULL);
    assert_int_equal(expect("no-weight", "its traffic stalls")->severity, SEVERITY_ERROR);
    check(settings, LEVEL("default", "3"), NULL);
    assert_int_equal(expect("no-weight", "SL3")->severity, SEVERITY_ERROR);
    check(settings, NULL, "Default=0x7fff, ipoib, sl=3 : ALL=full;\n");
    assert_int_equal(expect("no-weight", "SL3")->severity, SEVERITY_ERROR);
    check("routing_engine lash\n" FOUR_LANES "qos_vlarb_low 0:64,1:64,2:64\n", NULL, NULL);
    assert_int_equal(expect("no-weight", "SL3")->severity, SEVERITY_ERROR);
    assert_contains(fixed("no-weight", CONFIG_OPENSM), "qos_vlarb_low 0:64,1:64,2:64,3:64\n");
}

static void a_dropped_sl_is_an_error_once_it_is_in_use(void **state)
{
    (void)state;
    check("qos TRUE\nqos_ca_sl2vl 0,15,15,0,0,0,0,0,0,0,0,0,0,0,0,0\n", ULPS("rds : 1\n"), NULL);
    assert_int_equal(expect("sl-dropped", "SL1 is in use")->severity, SEVERITY_ERROR);
    assert_int_equal(expect("sl-dropped", "SL2 maps")->severity, SEVERITY_HINT);
    assert_int_equal(expect("link-tables-differ", "map SL1-7,9-15 to different VLs")->line, 2);
    assert_contains(fixed("sl-dropped", CONFIG_OPENSM), "qos_ca_sl2vl 0,0,15,0,");
}

static void the_default_row_folds_quietly_until_the_sl_is_used(void **state)
{
    (void)state;
    check("qos TRUE\n", ULPS("rds : 7\n"), NULL);
    assert_int_equal(findings.count, 0);
    check("qos TRUE\n", ULPS("rds : 9\n"), NULL);
    expect("vl-folded", "folds VL9 onto VL1, so SL9 shares a VL");
}

static void sound_tables_have_no_finding(void **state)
{
    (void)state;
    check(FOUR_LANES "qos_vlarb_low 0:64,1:192,2:128,3:255\n", NULL, NULL);
    assert_int_equal(findings.count, 0);
    /* Equal weights are equal however small they are. */
    check(FOUR_LANES "qos_vlarb_low 0:1,1:1,2:1,3:1\n", NULL, NULL);
    assert_int_equal(findings.count, 0);
}

static void max_op_vls_is_a_code(void **state)
{
    (void)state;
    check("max_op_vls 8\n", NULL, NULL);
    assert_string_equal(fixed("max-op-vls-code", CONFIG_OPENSM), "max_op_vls 4\n");
    check("max_op_vls 4\n", NULL, NULL);
    assert_int_equal(expect("max-op-vls-code", "run 8 VLs")->severity, SEVERITY_HINT);
    check("max_op_vls 4\nqos_vlarb_low 0:64,7:64\n", NULL, NULL);
    expect_none("max-op-vls-code");
}

static void a_fix_changes_the_key_that_gives_the_table(void **state)
{
    (void)state;
    check(FOUR_LANES "qos_vlarb_low 0:64,1:64,2:64,3:64\nqos_swe_vlarb_low 0:4,1:4,2:8,3:4 # x\n",
          NULL, NULL);
    assert_contains(
        fixed("weight-below-packet", CONFIG_OPENSM),
        "qos_vlarb_low 0:64,1:64,2:64,3:64\nqos_swe_vlarb_low 0:64,1:64,2:128,3:64 # x\n");
}

static void shadowed_rules_are_found_and_moved(void **state)
{
    (void)state;
    check("qos TRUE\n", ULPS("sdp : 1\nsdp, port-num 80 : 2 # web\n"), NULL);
    assert_int_equal(expect("never-matches", "line 3 (sdp)")->line, 4);
    assert_string_equal(fixed("never-matches", CONFIG_POLICY),
                        ULPS("sdp, port-num 80 : 2 # web\nsdp : 1\n"));
    check("qos TRUE\n", ULPS("sdp, port-num 80 : 2\nsdp : 1\n"), NULL);
    expect_none("never-matches");
    check("qos TRUE\n", ULPS("rds : 1\nrds : 1\n"), NULL);
    assert_string_equal(fixed("never-matches", CONFIG_POLICY), ULPS("rds : 1\n"));
    check("qos TRUE\n", ULPS("rds : 1\nrds : 2\n"), NULL);
    assert_null(expect("never-matches", "")->fix.description);
    check("qos TRUE\n",
          ULPS("rds : 1\n") LEVEL("io", "2") GROUP("all", "node-type: ALL")
              MATCH("source: all\nqos-level-name: io"),
          NULL);
    expect("never-matches", "Match rules are tried before qos-ulps");
    expect_none("one-way-rule");
}

static void impossible_rules_are_found(void **state)
{
    (void)state;
    check("qos TRUE\n", LEVEL("default", "0") MATCH("qos-class: 5000\nqos-level-name: default"),
          NULL);
    expect("never-matches", "at most 4095");
    check("qos TRUE\n", ULPS("any, source-target-port-guid 0xc00011 : 1\n"), NULL);
    expect("never-matches", "needs both ends");
    check("qos TRUE\n", ULPS("") LEVEL("default", "1"), NULL);
    assert_int_equal(expect("never-matches", "This default is never used")->line, 2);
}

static void a_rule_with_its_mirror_is_not_one_way(void **state)
{
    (void)state;
    check("qos TRUE\n", ULPS("any, target-port-guid 0x31 : 2\nany, source-port-guid 0x31 : 2\n"),
          NULL);
    assert_int_equal(findings.count, 0);
}

static void a_long_policy_is_checked_to_its_end_and_listed_in_part(void **state)
{
    (void)state;
    enum {
        RULES = 20000
    };
    char *policy = NULL;
    size_t length;
    FILE *out = open_memstream(&policy, &length);
    fputs("qos-ulps\ndefault : 0\n", out);
    for (unsigned i = 1; i <= RULES; i++)
        fprintf(out, "any, target-port-guid %u : 1\n", i);
    fprintf(out, "any, target-port-guid %u : 2\nend-qos-ulps\n", RULES / 2);
    fclose(out);
    check("qos TRUE\n", policy, NULL);
    assert_int_equal(expect("never-matches", "line 10002")->line, RULES + 3);
    assert_int_equal(expect("too-many-findings", "one-way-rule")->severity, SEVERITY_HINT);
    assert_int_equal(findings.count, 102);
    free(policy);
}

static void partitions_are_held_against_the_policy(void **state)
{
    (void)state;
    const char *partitions = "Default=0x7fff, ipoib : ALL=full;\nio=0x61, sl=2 : ALL=full;\n";
    check("qos TRUE\n", ULPS(""), partitions);
    assert_contains(fixed("partition-sl-overridden", CONFIG_POLICY), "any, pkey 0x0061 : 2\n");
    check("qos TRUE\n", ULPS("any, pkey 0x8061 : 2\n"), partitions);
    assert_int_equal(findings.count, 0);
    check("qos TRUE\n", ULPS("") GROUP("g", "partition: oi"), partitions);
    expect("unknown-pkey", "named \"oi\"");
}

static void limited_members_need_a_full_one(void **state)
{
    (void)state;
    check(NULL, NULL, "lab=1 : 0x11, 0x21;\n");
    assert_string_equal(fixed("members-cannot-talk", CONFIG_PARTITIONS),
                        "lab=1, defmember=full : 0x11, 0x21;\n");
    check(NULL, NULL, "lab=1 : 0x11=limited, 0x21=limited;\n");
    assert_null(expect("members-cannot-talk", "lab")->fix.description);
    check(NULL, NULL, "lab=1 : 0x11=full, 0x21;\n");
    expect_none("members-cannot-talk");
    check(NULL, NULL, "Default=0x7fff : ALL, SELF=full;\n");
    expect("members-cannot-talk", "0xffff");
}

static void names_are_held_against_the_fabric(void **state)
{
    (void)state;
    struct session *session = findings_open_fabric(NULL);
    check_on(session->fabric, "qos TRUE\n",
             ULPS("ipoib, pkey 1 : 0\n") GROUP("g", "port-name: oss01/P1\nport-name: oss09/P1\n"
                                                    "port-guid: 0xc00030, 0xc00040-0xc0004f"),
             "lab=1, ipoib, defmember=full : 0xc00011,\n0xdead;\n");
    assert_int_equal(expect("unknown-guid", "named \"oss09/P1\"")->line, 9);
    assert_null(findings_find(&findings, "unknown-guid", "oss01/P1"));
    expect("unknown-guid", "GUID 0xc00030, so that matches nothing. 0xc00030 is the node GUID of "
                           "oss01, whose port has 0xc00031");
    assert_int_equal(expect("unknown-guid", "0xdead")->line, 2);
    assert_int_equal(expect("ipoib-partition", "fewer than two members")->severity, SEVERITY_ERROR);
    struct error error;
    assert_false(check_files_pass(config, session->fabric, &error));
    assert_contains(error.text, "qos-policy.conf:3: Partition lab");
    assert_true(check_files_pass(config, NULL, &error));
    session_close(session);
}

static void each_port_is_held_to_its_own_capabilities(void **state)
{
    (void)state;
    struct session *session = findings_open_fabric(NULL);
    rig_port(session, "gpu01")->low_cap = rig_port(session, "gpu02")->low_cap = 3;
    rig_port(session, "oss01")->mtu = 256;
    check_on(session->fabric, FOUR_LANES "qos_vlarb_low 0:4,1:4,2:8,3:4\n", NULL, NULL);
    const struct finding *cut = expect("table-too-long", "room for 3, so 3:4 is cut off");
    assert_string_equal(check_place(config, cut).text, "opensm.conf:4, on 2 ports");
    assert_int_equal(expect("no-weight", "VL3")->ports.count, 2);
    vec_each (finding, &findings)
        vec_each (port, &finding->ports)
            assert_false(finding->rule == RULE_BELOW_PACKET && (*port)->mtu == 256);
    expect("weight-below-packet", "not VL0 20%, VL1 20%, VL2 40%, VL3 20%");
    session_close(session);
}

static void the_torus_sample_passes_and_policies_are_held_to_it(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    const char *settings = session->config->documents[CONFIG_OPENSM].text;
    check(settings, ULPS("rds : 8\n"), NULL);
    assert_int_equal(findings.count, 0);
    check(settings, ULPS("rds : 13 # bulk\n"), "Default=0x7fff, ipoib, sl=1 : ALL=full;\n");
    expect("torus-sl", "Multicast on it can deadlock");
    assert_contains(fixed("torus-sl", CONFIG_POLICY), "rds : 8 # bulk\n");
    assert_lacks(rig_ok(session, "check").output, "torus-");
    session_close(session);

    const char *one_level = "routing_engine torus-2QoS\nqos TRUE\nqos_vlarb_high 0:0\n"
                            "qos_swe_vlarb_low 0:64,1:64,2:64,3:64\nqos_vlarb_low 0:64\n";
    check(one_level, NULL, NULL);
    assert_int_equal(findings.count, findings_count(&findings, SEVERITY_HINT));
    check(one_level, ULPS("rds : 8\n"), NULL);
    assert_int_equal(expect("torus-no-weight", "VL4-7")->severity, SEVERITY_ERROR);
}

static struct label random_table(struct rng *rng)
{
    struct vlarb table = {.count = 1 + rng_below(rng, 8)};
    for (unsigned i = 0; i < table.count; i++)
        table.entry[i] =
            (struct vlarb_entry){rng_below(rng, 8), rng_below(rng, 4) ? rng_below(rng, 256) : 0};
    return label_printf("%s", vlarb_format(&table).text);
}

static void fixes_of_random_tables_come_to_rest(void **state)
{
    (void)state;
    struct rng rng = {3};
    for (int round = 0; round < 60; round++) {
        struct sl2vl row;
        for (unsigned sl = 0; sl < SL_COUNT; sl++)
            row.vl[sl] = rng_below(&rng, 9) ? rng_below(&rng, 4) : VL_DROP;
        struct label high = random_table(&rng), low = random_table(&rng);
        char *text =
            xasprintf("%smax_op_vls %u\nqos_sl2vl %s\nqos_swe_vlarb_high %s\nqos_vlarb_low %s\n",
                      round % 5 ? "" : "routing_engine torus-2QoS\n", 2 + round % 4,
                      sl2vl_format(&row).text, high.text, low.text);
        check(text, ULPS("rds : 1\n"), NULL);
        struct findings mended = {0}, left = {0};
        check_fix_files(config, ~0U, NULL, LOW_TURN_PACKET, &mended);
        check_all(config, NULL, LOW_TURN_PACKET, &left);
        vec_each (finding, &left)
            if (finding->fix.description)
                fail_msg("%s\nbecame\n%s\n%s", text, config->documents[CONFIG_OPENSM].text,
                         finding->message);
        assert_in_range(mended.count, 1, 15);
        findings_free(&mended);
        findings_free(&left);
        free(text);
    }
}

static void a_flag_that_is_there_is_not_offered(void **state)
{
    (void)state;
    check("qos TRUE\n", ULPS("ipoib : 1\n"), "Default=0x7fff, ipoib, mtu=4096 : ALL=full;\n");
    assert_null(expect("ipoib-no-broadcast", "")->fix.description);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_flag_that_is_there_is_not_offered, forget),
        cmocka_unit_test(a_blocked_sl_is_an_error_once_it_is_in_use),
        cmocka_unit_test(a_dropped_sl_is_an_error_once_it_is_in_use),
        cmocka_unit_test(the_default_row_folds_quietly_until_the_sl_is_used),
        cmocka_unit_test(sound_tables_have_no_finding),
        cmocka_unit_test(max_op_vls_is_a_code),
        cmocka_unit_test(a_fix_changes_the_key_that_gives_the_table),
        cmocka_unit_test(shadowed_rules_are_found_and_moved),
        cmocka_unit_test(impossible_rules_are_found),
        cmocka_unit_test(a_rule_with_its_mirror_is_not_one_way),
        cmocka_unit_test(a_long_policy_is_checked_to_its_end_and_listed_in_part),
        cmocka_unit_test(partitions_are_held_against_the_policy),
        cmocka_unit_test(limited_members_need_a_full_one),
        cmocka_unit_test(names_are_held_against_the_fabric),
        cmocka_unit_test(each_port_is_held_to_its_own_capabilities),
        cmocka_unit_test(the_torus_sample_passes_and_policies_are_held_to_it),
        cmocka_unit_test(fixes_of_random_tables_come_to_rest),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
