/* `policy` and `option` change only the lines that they must, and refuse what OpenSM would drop. */
#include "qos/config/outline.h"
#include "support/rig.h"

#define LEVEL_HEAD "qos-levels\n\tqos-level\n\t\tname: io  # disks\n"
#define LEVEL_TAIL "\tend-qos-level\nend-qos-levels\n"
#define LEVEL LEVEL_HEAD "\t\t# why\n\t\tsl:2\n" LEVEL_TAIL
#define ULPS(lines) "qos-ulps\n  default : 0\n" lines "end-qos-ulps\n"

static struct session *session;

static int close_session(void **state)
{
    (void)state;
    if (session)
        session_close(session);
    session = NULL;
    return 0;
}

static void open_with(enum config_file file, const char *text)
{
    close_session(NULL);
    session = rig_open((struct session_options){0});
    rig_set_text(session, file, text);
}

static void expect_edit(enum config_file file, const char *before, const char *command,
                        const char *after)
{
    open_with(file, before);
    rig_ok(session, "%s", command);
    assert_string_equal(session->config->documents[file].text, after);
}

static void expect_refusal(enum config_file file, const char *text, const char *command,
                           const char *reason)
{
    open_with(file, text);
    struct rig_answer answer = rig_run(session, "%s", command);
    assert_int_equal(answer.status, STATUS_USAGE);
    assert_contains(answer.result.text, reason);
    assert_string_equal(session->config->documents[file].text, text);
}

static void fields_change_one_line_each(void **state)
{
    (void)state;
    expect_edit(CONFIG_POLICY, LEVEL, "policy set level IO sl: 3",
                LEVEL_HEAD "\t\t# why\n\t\tsl: 3\n" LEVEL_TAIL);
    expect_edit(CONFIG_POLICY, LEVEL, "policy set level 1 use: one; two; mtu-limit: 4",
                LEVEL_HEAD "\t\t# why\n\t\tsl:2\n\t\tuse: one; two\n\t\tmtu-limit: 4\n" LEVEL_TAIL);
    expect_edit(CONFIG_POLICY, LEVEL_HEAD "\t\tsl: 1\n\t\tmtu-limit: 4\n" LEVEL_TAIL,
                "policy set level io mtu-limit:", LEVEL_HEAD "\t\tsl: 1\n" LEVEL_TAIL);
}

static void a_comment_stays_with_its_value(void **state)
{
    (void)state;
#define GROUP(members)                                                                             \
    "port-groups\nport-group\nname: io\n" members "end-port-group\nend-port-groups\n"
    expect_edit(CONFIG_POLICY, GROUP("port-name: a/P1 # one\nport-name: b/P1 # two\n"),
                "policy set group io port-name: b/P1", GROUP("port-name: b/P1 # two\n"));
    expect_refusal(CONFIG_PARTITIONS, "a=0x2 : ALL; b=0x3 : ALL=full;\n",
                   "policy move partition b up", "share a line");
}

static void retyping_an_item_changes_nothing(void **state)
{
    (void)state;
    close_session(NULL);
    session = rig_open_demo("default");
    for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++) {
        for (size_t index = 0; index < outline_count(session->config, kind); index++) {
            struct item item = outline_item(session->config, kind, index), found;
            struct outline_edit edit = {0};
            struct error error;
            char *text = item_text(session->config, &item);
            assert_int_equal(outline_item_at(session->config, item.file, item.lines.last, &found),
                             item.lines.last != 0);
            assert_true(!item.lines.last || (found.kind == kind && found.index == index));
            assert_true(outline_change(session->config, &item, text, false, &edit, &error));
            assert_true(outline_commit(session->workspace, &edit, &error));
            edits_free(&edit.edits);
            free(text);
        }
    }
    assert_false(workspace_unsaved_files(session->workspace));
}

static void rules_are_added_moved_and_deleted(void **state)
{
    (void)state;
    expect_edit(CONFIG_POLICY, ULPS("  rds : 1 # a\r\n"), "policy set ulp rds iser : 2",
                ULPS("  iser : 2 # a\r\n"));
    expect_edit(CONFIG_POLICY, ULPS("  rds : 1\n  # web\n  sdp : 2\n"), "policy move ulp sdp up",
                ULPS("  # web\n  sdp : 2\n  rds : 1\n"));
    expect_edit(CONFIG_POLICY, ULPS("  rds : 1\n  sdp : 2\n  iser : 3\n"), "policy move ulp 1 3",
                ULPS("  sdp : 2\n  iser : 3\n  rds : 1\n"));
    expect_edit(CONFIG_POLICY, ULPS("  rds : 1\n"), "policy delete ulp 1", ULPS(""));
    expect_edit(CONFIG_POLICY, LEVEL ULPS(""), "policy delete ulp default", LEVEL);

    open_with(CONFIG_POLICY, NULL);
    rig_ok(session, "policy add rule destination: disks; qos-level-name: default");
    rig_ok(session, "policy add group name: disks; port-guid: 0x31; port-guid: 0x41");
    rig_ok(session, "policy add level name: default; sl: 1");
    rig_ok(session, "policy add scope group: disks; vlarb-low: 0:64,1:64");
    assert_int_equal(session->config->findings.count, 0);
    assert_string_equal(rig_ok(session, "policy").output,
                        "rule 1  destination: disks; qos-level-name: default\n"
                        "level 1  name: default; sl: 1\n"
                        "group 1  name: disks; port-guid: 0x31; port-guid: 0x41\n"
                        "scope 1  group: disks; vlarb-low: 0:64,1:64\n");
    rig_ok(session, "policy delete scope 1");
    rig_ok(session, "policy delete rule 1");
    rig_ok(session, "policy delete group disks");
    assert_false(session->config->policy.dropped);
}

static void partitions_keep_their_lines(void **state)
{
    (void)state;
    const char *lab = "lab=1, ipoib : 0x11=full, # head\n    0x21; # tail\n";
    expect_edit(CONFIG_PARTITIONS, lab, "policy set partition lab lab=1, ipoib : 0x11=full, 0x31",
                "lab=1, ipoib : 0x11=full, # head\n    0x31; # tail\n");
    expect_refusal(CONFIG_PARTITIONS, lab, "policy set partition lab lab=2 : 0x41", "lines 1-2");
    expect_edit(CONFIG_PARTITIONS, NULL, "policy add partition lab=1 : ALL=full",
                "Default=0x7fff, ipoib : ALL=full;\nlab=1 : ALL=full;\n");
    expect_refusal(CONFIG_PARTITIONS, "a=1 : ALL=full; b=2 : ALL=full;\n",
                   "policy delete partition a", "share its line");
}

static void keys_are_set_in_their_plain_form(void **state)
{
    (void)state;
    expect_edit(CONFIG_OPENSM, "qos_vlarb_low 0:1 # mine\n", "option qos_vlarb_low 0:64 , 1:128",
                "qos_vlarb_low 0:64,1:128 # mine\n");
    expect_edit(CONFIG_OPENSM, "qos FALSE\nlmc 0\nqos TRUE\n", "option qos --unset", "lmc 0\n");
    open_with(CONFIG_OPENSM, "");
    assert_contains(rig_ok(session, "option qos_vlarb_lo 0:64").result.text, "qos_vlarb_low");
}

static void what_opensm_would_misread_is_refused(void **state)
{
    (void)state;
    expect_refusal(CONFIG_POLICY, LEVEL, "policy set level io mtu-limit: 2048", "Fix: write 4");
    expect_refusal(CONFIG_POLICY, LEVEL, "policy set level io sl:", "sl");
    expect_refusal(CONFIG_POLICY, LEVEL, "policy set level oi sl: 1", "no level \"oi\"");
    expect_refusal(CONFIG_POLICY, LEVEL, "policy add level io", "expected fields");
    expect_refusal(CONFIG_POLICY, ULPS(""), "policy add ulp lustre : 2", "service-id 0x10603db");
    expect_refusal(CONFIG_POLICY, ULPS("rds : 1\n"), "policy move ulp 1 down", "tried last");
    expect_refusal(CONFIG_POLICY, ULPS("rds : 1\n"), "policy move ulp 1 up", "no further");
    expect_refusal(CONFIG_POLICY, LEVEL, "policy drop level 1", "use policy");
    expect_refusal(CONFIG_OPENSM, "qos TRUE\n", "option qos true", "capitals");
    expect_refusal(CONFIG_OPENSM, "qos TRUE\n", "option qos_vlarb_low 0:256", "weight");
    expect_refusal(CONFIG_OPENSM, "m_key 0x1234\n", "option m_key 0x5678", "secret");
    assert_lacks(rig_ok(session, "policy --json").output, "1234");
}

static void codes_are_shown_as_bytes_and_rates(void **state)
{
    (void)state;
    open_with(CONFIG_POLICY, LEVEL_HEAD "sl: 2\nmtu-limit: 4\nrate-limit: 7\n" LEVEL_TAIL);
    struct item item = outline_item(session->config, ITEM_LEVEL, 0);
    assert_string_equal(item_words(session->config, &item).meaning.text,
                        "MTU up to 2048 bytes, rate up to 40 Gb/s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_change_one_line_each),
        cmocka_unit_test(a_comment_stays_with_its_value),
        cmocka_unit_test(retyping_an_item_changes_nothing),
        cmocka_unit_test(rules_are_added_moved_and_deleted),
        cmocka_unit_test(partitions_keep_their_lines),
        cmocka_unit_test(keys_are_set_in_their_plain_form),
        cmocka_unit_test(what_opensm_would_misread_is_refused),
        cmocka_unit_test(codes_are_shown_as_bytes_and_rates),
    };
    return cmocka_run_group_tests(tests, NULL, close_session);
}
