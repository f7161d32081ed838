/* What earlier releases stored must open whole. The files of tests/samples are never rewritten: a
 * new version of a format gets a folder and tests of its own. */
#include "qos/base/file.h"
#include "sm/master/lids.h"
#include "sm/monitor/events.h"
#include "sm/push/journal.h"
#include "sm/push/record.h"
#include "support/rig.h"
#include "ui/console/theme.h"
#include "ui/learn/lesson.h"

#define VERSION_1 "tests/samples/version-1/"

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

static void expect_policy(struct record record)
{
    static const char before[] = "qos-ulps\ndefault : 0\nend-qos-ulps\n";
    const struct file_change *policy = &record.files[CONFIG_POLICY];
    assert_true(policy->changed);
    assert_int_equal(policy->before.length, strlen(before));
    assert_memory_equal(policy->before.at, before, strlen(before));
    assert_int_equal(policy->after.length, strlen(before) + strlen("    ipoib : 1\n"));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_of_version_1_opens),
        cmocka_unit_test(a_lid_cache_of_version_1_opens),
        cmocka_unit_test(a_recording_of_version_1_opens),
        cmocka_unit_test(a_theme_of_version_1_opens),
        cmocka_unit_test(a_lesson_of_version_1_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
