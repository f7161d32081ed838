/* What earlier releases stored must open whole. The files of tests/samples are never rewritten: a
 * new version of a format gets a folder and tests of its own. */
#include "qos/base/file.h"
#include "sm/master/lids.h"
#include "sm/monitor/events.h"
#include "sm/push/journal.h"
#include "sm/push/record.h"
#include "sm/session/topology_cache.h"
#include "support/push_rig.h"
#include "ui/console/theme.h"
#include "ui/learn/lesson.h"

#define VERSION_1 "tests/samples/version-1/"
#define VERSION_2 "tests/samples/version-2/"

#define POLICY_BEFORE "qos-ulps\ndefault : 0\nend-qos-ulps\n"
#define POLICY_AFTER "qos-ulps\ndefault : 0\n    ipoib : 1\nend-qos-ulps\n"

static char *read_sample(const char *path, size_t *length)
{
    struct error error;
    char *text = file_read(path, FILE_SIZE_LIMIT, length, &error);
    if (!text)
        fail_msg("%s", error.text);
    return text;
}

static struct record decoded(struct session *session, const struct journal *journal, unsigned id,
                             enum push_state state)
{
    struct record record = {0};
    struct error error;
    const struct journal_entry *entry = journal_find(journal, id);
    assume(entry);
    assert_int_equal(entry->head.state, state);
    assert_true(identity_matches(&entry->fabric, session));
    if (!record_decode(&record, session->fabric, entry->body, entry->owed, NULL, &error))
        fail_msg("%s", error.text);
    assert_int_equal(record.missing.count, 0);
    return record;
}

static void expect_tables(struct session *session, struct record record)
{
    assume(record.plan.count == 1);
    const struct port_change *change = record.plan.at;
    assert_ptr_equal(change->port, rig_port(session, "sw/P3"));
    assert_string_equal(vlarb_format(change->before.low).text, "0:128,1:64");
    assert_string_equal(vlarb_format(change->after.low).text, "0:64,1:64");
    assert_string_equal(vlarb_format(change->after.high).text, "1:64");
    assert_int_equal(change->before.limit, 0);
    assert_int_equal(change->after.limit, 4);
    assert_int_equal(tables_row(&change->before, 2)->vl[1], 1);
    assert_int_equal(tables_row(&change->after, 2)->vl[0], 1);
    assert_null(tables_row(&change->after, 1));
    assert_int_equal(change->ours, 1 << TABLE_LOW);
    record_free(&record);
}

static void expect_text(struct slice text, const char *expected)
{
    assert_int_equal(text.length, strlen(expected));
    assert_memory_equal(text.at, expected, text.length);
}

static void expect_policy(struct record record)
{
    const struct file_change *policy = &record.files[CONFIG_POLICY];
    assert_true(policy->changed);
    expect_text(policy->before, POLICY_BEFORE);
    expect_text(policy->after, POLICY_AFTER);
    record_free(&record);
}

static void expect_link(struct session *session, struct record record)
{
    assume(record.links.count == 1);
    assert_ptr_equal(record.links.at->port, rig_port(session, "sw/P2"));
    assert_int_equal(record.links.at->before.width, 3);
    assert_int_equal(record.links.at->after.width, 1);
    record_free(&record);
}

static void a_journal_of_version_1_opens(void **state)
{
    (void)state;
    struct session *session = rig_open(
        (struct session_options){.topology = VERSION_1 "fabric.net", .stepped_clock = true});
    struct journal journal = {0};
    struct error error;
    size_t length;
    char *text = read_sample(VERSION_1 "journal", &length);
    assume(journal_parse(&journal, text, length, &error));
    assert_int_equal(journal.entries.count, 4);
    assert_int_equal(journal.damaged, 0);
    expect_tables(session, decoded(session, &journal, 2, PUSH_LIVE));
    expect_policy(decoded(session, &journal, 3, PUSH_LIVE));
    expect_link(session, decoded(session, &journal, 4, PUSH_UNDONE));
    journal_free(&journal);
    free(text);
    session_close(session);
}

/* A master with a copy of the journal, on the fabric as the journal's pushes left it. */
static struct push_rig *open_after_version_1(void)
{
    size_t length;
    char *net = read_sample(VERSION_1 "fabric.net", &length);
    char *journal = read_sample(VERSION_1 "journal", &length);
    struct push_rig *rig = push_rig_open(net, NULL);
    rig_ok(rig->session, "set sw/P3 low 0:64,1:64");
    rig_ok(rig->session, "set sw/P3 high 1:64");
    rig_ok(rig->session, "set sw/P3 limit 4");
    rig_ok(rig->session, "set sw/P3 sl2vl 1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0 --input 2");
    rig_ok(rig->session, "push --force");

    const char *folder = rig->options.state_dir = rig_folder();
    rig_file(folder, "journal", journal);
    rig->options.files.path[CONFIG_POLICY] = rig_file(folder, "qos-policy.conf", POLICY_AFTER);
    rig->options.master = true;
    push_rig_restart(rig);
    free(journal);
    free(net);
    return rig;
}

static struct journal read_journal(const char *folder, const char *name)
{
    struct journal journal = {0};
    struct error error;
    size_t length;
    char *path = xasprintf("%s/%s", folder, name), *text = read_sample(path, &length);
    assume(journal_parse(&journal, text, length, &error));
    assert_int_equal(journal.damaged, 0);
    free(text);
    free(path);
    return journal;
}

static void a_journal_of_version_1_undoes_its_pushes_and_takes_a_new_one(void **state)
{
    (void)state;
    struct push_rig *rig = open_after_version_1();
    struct session *session = rig->session;
    assert_contains(rig_ok(session, "undo").result.text, "push 3 undone");
    expect_text(config_text(workspace_applied(session->workspace), CONFIG_POLICY), POLICY_BEFORE);
    assert_contains(rig_ok(session, "undo").result.text, "push 2 undone");
    assert_low(rig, "sw/P3", "0:128,1:64");
    const struct port_tables *live = &rig_port(session, "sw/P3")->live;
    assert_int_equal(vlarb_weighted_vls(live->high), 0);
    assert_int_equal(live->limit, 0);
    assert_int_equal(tables_row(live, 2)->vl[1], 1);
    assert_contains(rig_ok(session, "undo").result.text, "push 1 undone");
    assert_low(rig, "sw/P3", "0:64,1:192");

    push_rig_push_low(rig, "sw/P3", "0:192,1:64");
    struct journal old = read_journal(VERSION_1, "journal"),
                   new = read_journal(rig->options.state_dir, "journal");
    assert_int_equal(new.version, 2);
    assume(new.entries.count == old.entries.count + 1);
    vec_each (entry, &old.entries) {
        const struct journal_entry *kept = journal_find(&new, entry->head.id);
        assume(kept);
        assert_int_equal(kept->head.state, PUSH_UNDONE);
        assert_string_equal(kept->head.text.text, entry->head.text.text);
        assert_string_equal(kept->body, entry->body);
    }
    journal_free(&old);
    journal_free(&new);

    push_rig_restart(rig);
    assert_contains(rig_ok(rig->session, "undo").result.text, "push 5 undone");
    assert_low(rig, "sw/P3", "0:64,1:192");
    push_rig_close(rig);
}

static void expect_type(struct record record)
{
    assert_int_equal(record.plan.count, 3);
    assume(record.types.count == 1);
    assert_int_equal(record.types.at->type, PORT_SWE);
    assert_string_equal(vlarb_format(record.types.at->before.low).text, "0:64,1:192");
    assert_string_equal(vlarb_format(record.types.at->after.low).text, "0:128,1:64");
    record_free(&record);
}

static void expect_saved_key(struct session *session, const struct journal_write *write)
{
    struct record record = {0};
    struct error error;
    assert_int_equal(write->after, 1);
    assert_int_equal(write->push, 0);
    assume(record_decode(&record, session->fabric, write->body, NULL, NULL, &error));
    const struct file_change *settings = &record.files[CONFIG_OPENSM];
    expect_text(settings->before, "");
    expect_text(settings->after, "\n\n\n\n\nqos_swe_vlarb_low 0:128,1:64\n");
    expect_text(settings->path, "/srv/opensm/opensm.conf");
    record_free(&record);
}

/* Two pushes, each with a save after it, and a rollback of the second. */
static void a_journal_of_version_2_opens(void **state)
{
    (void)state;
    struct session *session = rig_open(
        (struct session_options){.topology = VERSION_1 "fabric.net", .stepped_clock = true});
    struct journal journal = read_journal(VERSION_2, "journal");
    assert_int_equal(journal.version, 2);
    assert_int_equal(journal.entries.count, 2);
    expect_type(decoded(session, &journal, 1, PUSH_LIVE));
    expect_policy(decoded(session, &journal, 2, PUSH_UNDONE));
    assume(journal.writes.count == 3);
    expect_saved_key(session, &journal.writes.at[0]);
    assert_true(journal_has_save_after(&journal, 2));
    assert_int_equal(journal.writes.at[2].push, 2);
    assert_true(journal.writes.at[2].rollback);
    journal_free(&journal);
    session_close(session);
}

/* A push, a link's cap, and a push that `flip` took back. */
static void a_journal_with_a_flip_opens(void **state)
{
    (void)state;
    struct session *session = rig_open(
        (struct session_options){.topology = VERSION_1 "fabric.net", .stepped_clock = true});
    struct journal journal = read_journal(VERSION_2, "journal-flipped");
    assert_int_equal(journal.entries.count, 3);
    expect_link(session, decoded(session, &journal, 2, PUSH_LIVE));
    struct record record = decoded(session, &journal, 3, PUSH_UNDONE);
    assume(record.plan.count == 1);
    assert_string_equal(vlarb_format(record.plan.at->after.low).text, "0:128,1:64");
    assert_true(journal_find(&journal, 3)->head.flipped);
    assert_false(journal_find(&journal, 1)->head.flipped);
    record_free(&record);
    journal_free(&journal);
    session_close(session);
}

static void a_lid_cache_of_version_1_opens(void **state)
{
    (void)state;
    static struct guid2lid cache;
    static const uint64_t owners[] = {0, 0x100, 0x11, 0x21, 0x31, 0};
    struct error error;
    size_t length;
    char *text = read_sample(VERSION_1 "lids-0000000000000100", &length);
    assert_int_equal(guid2lid_parse(&cache, text, length, &error), GUID2LID_READ);
    assert_memory_equal(cache.owner, owners, sizeof owners);
    free(text);
}

static void a_topology_cache_of_version_1_opens(void **state)
{
    (void)state;
    struct error error;
    size_t length;
    char *text = read_sample(VERSION_1 "topology-0000000000000100", &length);
    struct fabric *fabric =
        topology_parse(text, length, hash_bytes("ibsim:sample", strlen("ibsim:sample")), &error);
    assume(fabric);
    const struct port *port = &fabric_node_by_guid(fabric, 0x100)->ports[3];
    assert_int_equal(fabric->nodes.count, 4);
    assert_ptr_equal(fabric->local, port_agent(port));
    assert_string_equal(port_name(port->peer).text, "c/P1");
    assert_ptr_equal(fabric_port_by_guid(fabric, 0x31), port->peer);
    assert_ptr_equal(fabric_port_by_lid(fabric, 1), fabric->local);
    assert_int_equal(port->state, LINK_ACTIVE);
    assert_string_equal(link_rate_text(port->rate).text, "4x SDR 10 Gb/s");
    fabric_free(fabric);
    free(text);
}

static void a_recording_of_version_1_opens(void **state)
{
    (void)state;
    struct session *session = rig_open(
        (struct session_options){.replay = VERSION_1 "recording.jsonl", .stepped_clock = true});
    const struct port *port = rig_port(session, "sw/P3");
    assert_ptr_equal(port->peer, rig_port(session, "c"));
    assert_string_equal(monitor_event(session->monitor, 0)->text, "true");
    assert_string_equal(monitor_event(session->monitor, 1)->text, "even");

    const struct event *push = monitor_last_push(session->monitor, port);
    struct comparison comparison;
    assume(push && monitor_compare(session->monitor, push, port, &comparison));
    assert_float_equal(traffic_share(&comparison.before.traffic, 1), 0.75, 1e-3);
    assert_float_equal(traffic_share(&comparison.after.traffic, 1), 0.5, 1e-3);
    assert_string_equal(vlarb_format(port->live.low).text, "0:64,1:64");
    session_close(session);
}

/* Each host offers 80 Gb/s and gets half of a link. */
static void a_recording_with_ticks_gives_stalled_time(void **state)
{
    (void)state;
    struct session *session = rig_open((struct session_options){
        .replay = VERSION_1 "recording-ticks.jsonl", .stepped_clock = true});
    rig_ok(session, "seek end");
    struct figure stall = monitor_stall(session->monitor, rig_port(session, "a"));
    assert_true(figure_has_value(stall));
    assert_float_equal(stall.value, 0.5, 1e-3);
    session_close(session);
}

static void saved_classes_are_read_back(void **state)
{
    (void)state;
    struct session *session = rig_open((struct session_options){
        .topology = "tests/fabrics/two-switch.net",
        .stepped_clock = true,
        .files.path = {[CONFIG_OPENSM] = VERSION_1 "classes/opensm.conf",
                       [CONFIG_POLICY] = VERSION_1 "classes/qos-policy.conf",
                       [CONFIG_PARTITIONS] = VERSION_1 "classes/partitions.conf"}});
    const char *list = rig_ok(session, "class").output;
    assert_contains(list, "nccl            1  1         55%      55.0%  no rule: by its SL\n");
    assert_contains(list, "lustre          2  2         30%      30.0%  rdma_cm port 987\n");
    assert_contains(list, "ipoib           3  3         10%      10.0%  any, pkey 0x7fff\n");
    assert_contains(list, "admin           4  4    priority");
    /* The planner knows its own lines by their comments. */
    rig_ok(session, "class remove ipoib lustre");
    const char *policy = session->config->documents[CONFIG_POLICY].text;
    assert_lacks(policy, "ipoib");
    assert_lacks(policy, "lustre");
    session_close(session);
}

static void a_theme_of_version_1_opens(void **state)
{
    (void)state;
    struct theme theme;
    struct error error;
    if (!theme_load(VERSION_1 "sample.theme", &theme, &error))
        fail_msg("%s", error.text);
    struct style selected = theme_style(&theme, PALETTE_256, ROLE_SELECTED, ROLE_TEXT);
    assert_int_equal(selected.foreground, 231);
    assert_int_equal(selected.background, 90);
    assert_int_equal(selected.attributes, STYLE_BOLD);
    struct style wrong = theme_style(&theme, PALETTE_8, ROLE_ERROR, ROLE_TEXT);
    assert_int_equal(wrong.foreground, 1);
    assert_int_equal(wrong.attributes, STYLE_BOLD | STYLE_UNDERLINE);
    assert_int_equal(theme_style(&theme, PALETTE_NONE, ROLE_DIM, ROLE_TEXT).attributes, STYLE_DIM);
}

static void a_lesson_of_version_1_opens(void **state)
{
    (void)state;
    struct error error;
    size_t length;
    char *text = read_sample(VERSION_1 "sample.lesson", &length);
    struct lesson *lesson = lesson_parse(text, length, "sample.lesson", &error);
    if (!lesson)
        fail_msg("%s", error.text);
    assert_string_equal(lesson->title.text, "Who gets more?");
    assert_int_equal(lesson->right_choice, 1);
    assert_contains(lesson->prose[PART_ANSWER], "Storage gets 75");
    assert_false(lesson_is_solved(lesson, &lesson->setup, NULL));
    assert_true(lesson_is_solved(lesson, &lesson->solved, NULL));
    lesson_free(lesson);
    free(text);
}

static void a_lesson_with_credits_and_rules_opens(void **state)
{
    (void)state;
    struct error error;
    size_t length;
    char *text = read_sample(VERSION_1 "credits.lesson", &length);
    struct lesson *lesson = lesson_parse(text, length, "credits.lesson", &error);
    if (!lesson)
        fail_msg("%s", error.text);
    assert_true(lesson->plain && lesson_is_live(lesson));
    assert_int_equal(lesson->right_choice, 1);
    assert_int_equal(lesson->commands.count, 2);
    assert_contains(lesson->prose[PART_ANSWER], "held to 20");
    assert_false(condition_holds(&lesson->goals.at[0].condition, &lesson->setup, NULL));
    assert_true(condition_holds(&lesson->goals.at[0].condition, &lesson->solved, NULL));
    lesson_free(lesson);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_of_version_1_opens),
        cmocka_unit_test(a_journal_of_version_1_undoes_its_pushes_and_takes_a_new_one),
        cmocka_unit_test(a_journal_of_version_2_opens),
        cmocka_unit_test(a_journal_with_a_flip_opens),
        cmocka_unit_test(a_lid_cache_of_version_1_opens),
        cmocka_unit_test(a_topology_cache_of_version_1_opens),
        cmocka_unit_test(a_recording_of_version_1_opens),
        cmocka_unit_test(a_recording_with_ticks_gives_stalled_time),
        cmocka_unit_test(saved_classes_are_read_back),
        cmocka_unit_test(a_theme_of_version_1_opens),
        cmocka_unit_test(a_lesson_of_version_1_opens),
        cmocka_unit_test(a_lesson_with_credits_and_rules_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
