/* Each folder of tests/cases gets what its expected.txt says.
 *
 * What ibqos should say is in the table below. What OpenSM was seen to program and to answer is
 * read from expected.txt itself, and ibqos must predict the same. */
#include "qos/base/file.h"
#include "qos/config/match.h"
#include "support/findings.h"

#include <glob.h>
#include <unistd.h>

#define HINT SEVERITY_HINT
#define WARNING SEVERITY_WARNING
#define ERROR SEVERITY_ERROR

struct expectation {
    const char *rule;
    enum severity severity;
    unsigned line;
    const char *says, *fix; /* parts of each; a NULL `fix` is not looked at */
};

struct test_case {
    const char *folder;
    unsigned seen; /* lines of expected.txt that record a table, a path or a group */
    struct expectation findings[5]; /* every error is among them */
    const char *after_fix;          /* is in one of the files once all is mended */
    void (*more)(struct config *config);
};

static struct session *session;

static struct config *load(const char *folder, const char *settings_name)
{
    struct config_source source = {.no_defaults = true};
    struct label paths[CONFIG_FILES];
    struct error error;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        paths[file] = label_printf("tests/cases/%s/%s", folder,
                                   file == CONFIG_OPENSM ? settings_name : config_file_name(file));
        if (!access(paths[file].text, R_OK))
            source.path[file] = paths[file].text;
    }
    struct config *config = config_load(&source, &error);
    if (!config)
        fail_msg("%s", error.text);
    return config;
}

static void expect_percents(const struct config *config, unsigned mtu, enum low_turn low_turn,
                            uint16_t busy, const double percents[3])
{
    struct type_tables tables = settings_tables(&config->settings, PORT_CA);
    struct prediction prediction = arbiter_predict(&tables.arbitration, busy, mtu, low_turn);
    for (unsigned vl = 0; vl < 3; vl++)
        assert_float_equal(100 * prediction.share[vl], percents[vl], 0.05);
}

static void expect_finding(const struct config *config, const struct fabric *fabric, const char *id,
                           const char *part)
{
    struct findings findings = {0};
    check_all(config, fabric, LOW_TURN_PACKET, &findings);
    findings_expect(&findings, id, part);
    findings_free(&findings);
}

static void srp_does_not_starve(struct config *config)
{
    expect_percents(config, 2048, LOW_TURN_PACKET, 07, (double[]){0, 52.94, 47.06});
    expect_percents(config, 4096, LOW_TURN_PACKET, 07, (double[]){0, 55.56, 44.44});
}

static void high_takes_all(struct config *config)
{
    expect_percents(config, 4096, LOW_TURN_PACKET, 03, (double[]){0, 100, 0});
}

static void high_table_is_inherited(struct config *config)
{
    struct type_tables tables = settings_tables(&config->settings, PORT_SWE);
    assert_string_equal(origin_text(tables.origin[TABLE_HIGH], TABLE_HIGH).text, "built-in");
}

static void all_is_inherited(struct config *config)
{
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        assert_int_equal(settings_tables(&config->settings, PORT_CA).origin[kind].file,
                         CONFIG_FILES);
}

static void apply_fix_of(struct config *config, const char *id)
{
    struct findings findings = {0};
    check_all(config, NULL, LOW_TURN_PACKET, &findings);
    config_edit(config, &findings_expect(&findings, id, "")->fix.edits);
    findings_free(&findings);
}

static void shaping_fails_once_mended(struct config *config)
{
    apply_fix_of(config, "key-punctuation");
    apply_fix_of(config, "qos-off");
    expect_finding(
        config, NULL, "weight-below-packet",
        "Every high weight is under one packet (64 at MTU 4096), so the table gives VL0 "
        "33.3%, VL1 33.3%, VL2 33.3%, not VL0 25%, VL1 25%, VL2 50%. The weights hold at "
        "MTU 256.");
    expect_finding(config, NULL, "limit-starves-low", "while VL0-2 are busy, VL3-7");
    expect_percents(config, 2048, LOW_TURN_PACKET, 07, (double[]){33.33, 33.33, 33.33});
}

static void scope_is_programmed(struct config *config)
{
    struct subnet *subnet = subnet_new(config, session->fabric, NULL);
    struct file_tables tables;
    subnet_port_tables(subnet, rig_port(session, "oss01"), &tables);
    assert_string_equal(vlarb_format(&tables.arbitration.low).text, "1:40,2:200");
    assert_int_equal(tables.arbitration.limit, 3);
    subnet_free(subnet);
}

static void old_tables_differ_from_the_file(struct config *config)
{
    size_t length;
    char *before = file_read("tests/cases/stale-tables-after-off/opensm-before.conf",
                             FILE_SIZE_LIMIT, &length, &(struct error){""});
    assume(before);
    const char *folder = rig_folder();
    struct session *stale =
        rig_open((struct session_options){.topology = "tests/fabrics/two-switch.net",
                                          .files.path = {rig_file(folder, "opensm.conf", before)}});
    free(before);
    assert_lacks(rig_ok(stale, "check").output, "ports-differ");
    rig_file(folder, "opensm.conf", config->documents[CONFIG_OPENSM].text);
    rig_ok(stale, "reload");
    const char *output = rig_ok(stale, "check").output;
    assert_contains(output,
                    "has sl2vl 0,1,15,15,15,15,15,15,15,15,15,15,15,15,15,15, but the files "
                    "give 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7 (built-in). With QoS off");
    assert_contains(output, "has low 0:200,1:40, but");
    assert_contains(output, "fix: stage the files' sl2vl");
    session_close(stale);
}

static void policy_is_dropped(struct config *config)
{
    assert_true(config->policy.dropped);
}

static const struct test_case cases[] = {
    {"blanks-in-lists",
     3,
     {{"shifted-list", ERROR, 3, "programs 0:64,0:1", "0:64,1:128"},
      {"no-weight", WARNING, 3, "VL1, which has no weight", "add 1:"}},
     "qos_vlarb_low 0:64,1:128   # blank before it too\n"},
    {"does-srp-starve",
     0,
     {{"no-weight", ERROR, 5, "SL0 maps to VL0, which has no weight", "add 0:1"},
      {"sl-dropped", HINT, 6, "SL8-15 map to VL15"}},
     "qos_vlarb_low 1:1,0:1",
     srp_does_not_starve},
    {"four-lane-plan-on-two-lanes",
     9,
     {{"vl-folded", WARNING, 8,
       "folds VL2-3 onto VL0-1, so SL2-3,6-7,10-11,14-15 share a VL with other SLs. The port "
       "gets "
       "sl2vl 0,1,0,1,0,1,0,1,0,1,0,1,0,1,0,1, high 0:128,1:128,1:128 and low 0:64."}}},
    {"ipoib-rule-vs-partition-sl",
     4,
     {{"ipoib-sl-mismatch", WARNING, 3,
       "backup (pkey 0x8042) get SL3, but its broadcast group stays on SL0", "sl=3 on backup"}},
     "backup=0x0042, ipoib, sl=3 : ALL=full;"},
    {"ipoib-sl-1",
     0,
     {{"ipoib-sl-mismatch", WARNING, 3,
       "(pkey 0xffff) get SL4, but its broadcast group stays on SL0",
       "make a partitions.conf with sl=4"}},
     "Default=0x7fff, ipoib, sl=4 : ALL=full;"},
    {"ipoib-sl-2",
     0,
     {{"ipoib-sl-mismatch", WARNING, 3,
       "lab (pkey 0x8001) get SL4, but its broadcast group stays on SL0", "sl=4 on lab"}},
     "sl=4 : 0xc00011,\n    0xc00031;"},
    {"ipoib-sl-3",
     0,
     {{"ipoib-no-broadcast", WARNING, 3,
       "(pkey 0xffff) get SL4, but it has no broadcast group, so IPoIB cannot run there. IPoIB "
       "runs "
       "in lab (pkey 0x8001), whose broadcast group stays on SL0",
       "ipoib, pkey 0x0001 : 4"}},
     "  ipoib, pkey 0x0001 : 4  # TCP over IB\n"},
    {"ipoib-sl-4",
     0,
     {{"ipoib-no-broadcast", WARNING, 3, "(pkey 0xffff) get SL4, but it has no broadcast group",
       "add the ipoib flag"}},
     "default=0x7fff, ipoib, sl=4 : ALL=full;"},
    {"lane-with-no-weight",
     3,
     {{"no-weight", WARNING, 3, "SL2-3,6-7,10-11,14-15 map to VL2-3, which have no weight",
       "add 2:96,3:96"}},
     "qos_vlarb_low 1:96,2:96,3:96\n"},
    {"limit-255-starves-low",
     3,
     {{"limit-starves-low", WARNING, 2, "while VL1 is busy, VL0 (SL0,"}},
     NULL,
     high_takes_all},
    {"low-only-keeps-default-high",
     3,
     {{"default-high-table", WARNING, 3,
       "(0:4) is still in force, so busy VLs get VL0 62.5%, VL1 37.5%, not the low table's VL0 "
       "25%, VL1 75%",
       "0:0"},
      {"low-turn-differs", WARNING, 3, "VL0 50%, VL1 50% if it is a whole entry"}},
     "qos_vlarb_high 0:0\n",
     high_table_is_inherited},
    {"max-vls-has-no-effect",
     6,
     {{"max-vls-inert", WARNING, 2, "qos_max_vls 2 is inert", "max_op_vls 2"},
      {"no-weight", WARNING, 4, "SL2-7,10-15 map to VL2-7", "add 2:64"}},
     "qos_vlarb_low 0:128,1:64\nmax_op_vls 2\n"},
    {"mtu-limit-in-bytes",
     3,
     {{"mtu-in-bytes", ERROR, 15, "drops the whole policy", "write 4"}},
     "    mtu-limit: 4\n",
     policy_is_dropped},
    {"no-default-level",
     3,
     {{"no-default-level", ERROR, 7, "drops the whole policy", "add a DEFAULT level"}},
     "name: DEFAULT\n",
     policy_is_dropped},
    {"out-of-range-values",
     3,
     {{"out-of-range", ERROR, 2, "programs 0", ""},
      {"out-of-range", ERROR, 3, "becomes VL0"},
      {"out-of-range", ERROR, 4, "becomes weight 0", ""},
      {"out-of-range", ERROR, 4, "becomes weight 44", ""}}},
    {"partition-sl-needs-qos",
     6,
     {{"partition-sl-needs-qos", WARNING, 2, "replaces sl=2 with 0", "qos TRUE"}},
     "qos TRUE\n"},
    {"qos-off-legacy-switch",
     3,
     {{"qos-off", WARNING, 2, "inert unless OpenSM runs with -Q", "qos TRUE"},
      {"unknown-key", WARNING, 1, "no_qos"}},
     "\nqos TRUE\n"},
    {"qos-setup-is-ignored",
     6,
     {{"qos-setup", HINT, 9, "OpenSM accepts qos-setup and ignores it; ibqos programs it"},
      {"one-way-rule", HINT, 28, "SL2 out, but SL1 back"}},
     "qos-setup\n  vlarb-tables\n",
     scope_is_programmed},
    {"service-id-equals-sign",
     2,
     {{"syntax", ERROR, 3, "drops the whole policy", "blank"}},
     "any, service-id 0x10603db : 5",
     policy_is_dropped},
    {"shaping-has-no-effect",
     0,
     {{"key-punctuation", ERROR, 2, "ignores the line", ""},
      {"qos-off", WARNING, 1, "qos is not TRUE", "qos TRUE"}},
     "qos_vlarb_high 0:64,1:64,2:128",
     shaping_fails_once_mended},
    {"short-sl2vl", 3, {{"short-sl2vl", HINT, 4, "SL3-15 to VL0", "2,1,1,0,0"}}},
    {"stale-tables-after-off", 6, {{0}}, NULL, old_tables_differ_from_the_file},
    {"torus-with-plain-weights",
     0,
     {{"torus-no-weight", ERROR, 5, "VL2-3, which torus-2QoS uses between switches, have no weight",
       "swe low 0:64,1:64,2:64,3:64,4:64,5:64,6:64,7:64 and end ports low 0:64,1:64"},
      {"torus-unequal-weights", WARNING, 5, "4, 4, 0 and 0", "swe low"}},
     "qos_ca_vlarb_high 0:0\nqos_ca_vlarb_low 0:64,1:64\nqos_swe_vlarb_high 0:0\n"},
    {"unknown-ulp-keyword",
     2,
     {{"unknown-ulp", ERROR, 4, "drops the whole policy", "any, service-id 0x10603db"}},
     "any, service-id 0x10603db : 2",
     policy_is_dropped},
    {"unset-markers", 3, {{0}}, NULL, all_is_inherited},
    {"vendor-keys",
     6,
     {{"nvidia-key", HINT, 3, "max_op_vls_ca, ar_sl_mask and 2 more keys are NVIDIA-only"}},
     "max_op_vls_ca 2\nar_sl_mask 0xfffe\nenhanced_qos_policy_file (null)\nqos_vlarb_high 0:0\n"
     "qos_vlarb_low 0:64,1:64\nqos_sw2sw_vlarb_low "},
    {"weights-below-one-packet",
     3,
     {{"weight-below-packet", WARNING, 4,
       "Every low weight is under one packet (64 at MTU 4096), so the table gives VL0 33.3%, VL1 "
       "33.3%, VL2 33.3%, not VL0 10%, VL1 20%, VL2 70%",
       "write"}}},
};

static void expect_findings(const struct test_case *test, const struct config *config)
{
    struct findings findings = {0};
    size_t errors = 0;
    check_all(config, NULL, LOW_TURN_PACKET, &findings);
    for (const struct expectation *wanted = test->findings; wanted->rule; wanted++) {
        const struct finding *finding = findings_expect(&findings, wanted->rule, wanted->says);
        assert_int_equal(finding->severity, wanted->severity);
        assert_int_equal(finding->line, wanted->line);
        if (wanted->fix) {
            assume(finding->fix.description);
            assert_contains(finding->fix.description, wanted->fix);
        }
        errors += wanted->severity == ERROR;
    }
    assert_int_equal(findings_count(&findings, ERROR), errors);
    if (!test->findings->rule)
        assert_int_equal(findings.count, 0);
    findings_free(&findings);
}

/* `seen` is "  low   0:64,0:0", under a line such as "gpu01 port 1: OperVLs VL0-7". */
static void expect_table(const struct config *config, const char *heading, const char *seen)
{
    struct label node = label_printf("%.*s", (int)strcspn(heading, " "), heading);
    struct port port = *rig_port(
        session,
        label_printf("%s/P%c", node.text, heading[strlen(node.text) + strlen(" port ")]).text);
    port.vls = settings_max_vls(&config->settings) < port.vl_cap
                   ? settings_max_vls(&config->settings)
                   : port.vl_cap;
    assert_contains(heading, label_printf("OperVLs VL0-%d", port.vls - 1).text);

    /* They were seen with upstream OpenSM, which has no keys for sw2sw. */
    struct config upstream = *config;
    upstream.settings.keys[PORT_SW2SW] = (struct qos_keys){0};
    struct subnet *subnet = subnet_new(&upstream, session->fabric, NULL);
    struct file_tables tables;
    subnet_port_tables(subnet, &port, &tables);
    subnet_free(subnet);
    const char *value = strrchr(seen, ' ') + 1;
    if (strstr(seen, "sl2vl")) {
        assert_string_equal(sl2vl_format(&tables.row).text, value);
        return;
    }
    struct vlarb table = strstr(seen, "high") ? tables.arbitration.high : tables.arbitration.low;
    table.count = port.low_cap;
    assert_string_equal(vlarb_format(&table).text, value);
}

static uint64_t number_after(const char *text, const char *word)
{
    const char *at = strstr(text, word);
    return at ? strtoull(at + strlen(word), NULL, 0) : 0;
}

/* "path gpu01->oss01 --pkey 0x8042: pkey=0x8042 sl=0x3". */
static void expect_path(const struct config *config, const char *seen)
{
    const char *from = seen + strlen("path "), *to = strstr(seen, "->") + 2;
    struct path_request request = {
        rig_port(session, label_printf("%.*s", (int)(to - from - 2), from).text),
        rig_port(session, label_printf("%.*s", (int)strcspn(to, " "), to).text),
        .has_pkey = strstr(seen, "--pkey"),
        .has_service_id = strstr(seen, "--service_id"),
        .pkey = number_after(seen, "--pkey"),
        .service_id = number_after(seen, "--service_id"),
    };
    struct subnet *subnet = subnet_new(config, session->fabric, NULL);
    struct path_answer answer = path_match(subnet, &request, NULL);
    assert_int_equal(answer.refusal, PATH_GRANTED);
    assert_int_equal(answer.sl, number_after(seen, " sl="));
    assert_int_equal(answer.pkey, number_after(seen, " pkey="));
    subnet_free(subnet);
}

static void expect_broadcast(const struct config *config, const char *seen)
{
    const struct partition *partition =
        partitions_find(&config->partitions, number_after(seen, "pkey=") & PKEY_MASK);
    assume(partition && partition_broadcast(partition));
    assert_int_equal(partition_broadcast(partition)->flags.sl, number_after(seen, "SL="));
}

static void expect_what_opensm_did(const struct test_case *test)
{
    struct error error;
    size_t length;
    char *text = file_read(label_printf("tests/cases/%s/expected.txt", test->folder).text,
                           FILE_SIZE_LIMIT, &length, &error);
    struct config *config = NULL;
    const char *heading = "";
    unsigned seen = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (!strncmp(line, "opensm -F ", 10)) {
            config_free(config);
            config = load(test->folder,
                          label_printf("%.*s", (int)strcspn(line + 10, " "), line + 10).text);
        } else if (strstr(line, ": OperVLs")) {
            heading = line;
        } else if (!config) {
            continue;
        } else if (!strncmp(line, "  sl2vl ", 8) || !strncmp(line, "  low ", 6) ||
                   !strncmp(line, "  high ", 7)) {
            /* With QoS off OpenSM wrote nothing, and a port shown twice took two sweeps. */
            bool shown_again = rest && strstr(rest, "-- after SIGHUP") && strstr(rest, heading);
            if (config->settings.qos && !shown_again)
                expect_table(config, heading, line);
            seen++;
        } else if (!strncmp(line, "path ", 5) || !strncmp(line, "mcast ", 6)) {
            (*line == 'p' ? expect_path : expect_broadcast)(config, line);
            seen++;
        }
    }
    assert_int_equal(seen, test->seen);
    config_free(config);
    free(text);
}

static void make_operators_fix(struct config *config)
{
    struct findings findings = {0};
    check_all(config, NULL, LOW_TURN_PACKET, &findings);
    vec_each (finding, &findings) {
        if (check_fix_needs_operator(finding)) {
            config_edit(config, &finding->fix.edits);
            break;
        }
    }
    findings_free(&findings);
}

static void expect_fixes_to_settle(const struct test_case *test, struct config *config)
{
    struct findings mended = {0}, left = {0};
    make_operators_fix(config);
    check_fix_files(config, ~0U, NULL, LOW_TURN_PACKET, &mended);
    check_all(config, NULL, LOW_TURN_PACKET, &left);
    vec_each (finding, &left)
        assert_true(!finding->fix.description || check_fix_blocker(config, finding) ||
                    check_fix_needs_operator(finding));
    assert_false(config->policy.dropped);
    char *all = xstrdup("");
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        char *more = xasprintf("%s%s", all,
                               config->documents[file].text ? config->documents[file].text : "");
        free(all);
        all = more;
    }
    assert_contains(all, test->after_fix ? test->after_fix : "");
    free(all);
    findings_free(&mended);
    findings_free(&left);
}

static void run_case(void **state)
{
    const struct test_case *test = *state;
    struct config *config = load(test->folder, "opensm.conf");
    expect_findings(test, config);
    expect_what_opensm_did(test);
    if (test->more)
        test->more(config);
    expect_fixes_to_settle(test, config);
    config_free(config);
}

static void every_folder_is_a_case(void **state)
{
    (void)state;
    glob_t found;
    assert_int_equal(glob("tests/cases/*/expected.txt", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, COUNT_OF(cases));
    globfree(&found);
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
    session_close(session);
    return 0;
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(cases) + 1] = {cmocka_unit_test(every_folder_is_a_case)};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i + 1] =
            (struct CMUnitTest){cases[i].folder, run_case, .initial_state = (void *)&cases[i]};
    return cmocka_run_group_tests(tests, open_fabric, close_fabric);
}
