/* The journal when it is torn, damaged, too new, too long, or cannot be written. */
#include "support/push_rig.h"

#include "qos/base/file.h"
#include "sm/push/journal.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define ONE "0:64,1:192,2:64,3:64"
#define TWO "0:10,1:20,2:30,3:40"

static struct label journal_path(const struct push_rig *rig)
{
    return label_printf("%s/journal", rig->options.state_dir);
}

static char *read_journal(const struct push_rig *rig)
{
    size_t length;
    struct error error;
    char *text = file_read(journal_path(rig).text, JOURNAL_SIZE_LIMIT, &length, &error);
    assume(text);
    return text;
}

static void restart_with(struct push_rig *rig, const char *journal)
{
    rig_file(rig->options.state_dir, "journal", journal);
    push_rig_restart(rig);
}

static char *last_line(char *text)
{
    return (char *)memrchr(text, '\n', strlen(text) - 1) + 1;
}

static void a_journal_torn_anywhere_keeps_its_whole_lines(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "all", ONE);
    push_rig_push_low(rig, "h1", TWO);
    char *text = read_journal(rig);
    size_t lines = 0;
    for (size_t length = 0; text[length]; lines += text[length++] == '\n') {
        struct journal journal = {0};
        struct error error;
        assert_true(journal_parse(&journal, text, length, &error));
        assert_int_equal(journal.entries.count, lines / 2);
        assert_int_equal(journal.damaged, 0);
        journal_free(&journal);
    }
    free(text);
}

static void a_push_whose_end_is_torn_off_was_cut_off(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "all", ONE);
    char *text = read_journal(rig);
    last_line(text)[20] = '\0';
    push_rig_poke_low(rig, "h1", "0:64,1:192");
    restart_with(rig, text);
    assert_true(rig_logged(rig->session, "push 1 was cut off"));
    rig_ok(rig->session, "undo");
    assert_low(rig, "h1", PUSH_RIG_LOW);
    push_rig_restart(rig);
    assert_false(rig_logged(rig->session, "push 1"));
    assert_false(rig_logged(rig->session, "damaged"));
    free(text);
}

static void a_damaged_line_is_never_believed(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "h1", ONE);
    push_rig_push_low(rig, "h2", ONE);
    char *text = read_journal(rig);
    strstr(text, "[[0,64]")[4] = '9';
    restart_with(rig, text);
    assert_true(rig_logged(rig->session, "damaged line"));
    rig_ok(rig->session, "undo");
    push_rig_refused(rig, "undo", "nothing to undo");
    assert_low(rig, "h1", ONE);
    assert_low(rig, "h2", PUSH_RIG_LOW);
    free(text);
}

static void a_newer_or_a_foreign_file_is_refused_and_kept(void **state)
{
    static const char *const cases[][2] = {{"ibqos journal 3\n", "from a newer ibqos"},
                                           {"shopping\n", "not an ibqos journal"},
                                           {"shopping", "not an ibqos journal"}};
    struct push_rig *rig = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        restart_with(rig, cases[i][0]);
        rig_ok(rig->session, "set h1 low " ONE);
        push_rig_refused(rig, "push", cases[i][1]);
        char *text = read_journal(rig);
        assert_string_equal(text, cases[i][0]);
        free(text);
    }
    assert_int_equal(push_rig_sets(rig), 0);
}

static void a_planted_link_is_not_followed(void **state)
{
    struct push_rig *rig = *state;
    assert_int_equal(symlink(rig_file(rig_folder(), "victim", ""), journal_path(rig).text), 0);
    rig_ok(rig->session, "set h1 low " ONE);
    push_rig_refused(rig, "push", "is a link");
    assert_int_equal(push_rig_sets(rig), 0);
}

/* As if the disk filled up after so many more bytes. */
static struct rig_answer run_with_room(struct push_rig *rig, size_t room, const char *line)
{
    struct rlimit old;
    struct stat status;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
    size_t used = stat(journal_path(rig).text, &status) ? 0 : status.st_size;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){used + room, old.rlim_max});
    struct rig_answer answer = rig_run(rig->session, "%s", line);
    setrlimit(RLIMIT_FSIZE, &old);
    return answer;
}

static void a_full_disk_stops_a_push_before_its_first_set(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set all low " ONE);
    for (size_t room = 0; room <= 100; room += 50) {
        struct rig_answer answer = run_with_room(rig, room, "push");
        assert_int_equal(answer.status, STATUS_FAILED);
        assert_contains(answer.result.text, "nothing was written, for want of a journal");
    }
    assert_int_equal(push_rig_sets(rig), 0);
    assert_contains(rig_ok(rig->session, "push").result.text, "push 1 verified");
}

static void a_full_disk_does_not_stop_an_undo(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "all", ONE);
    assert_contains(run_with_room(rig, 10, "undo").result.text,
                    "but the journal could not note it");
    assert_low(rig, "h1", PUSH_RIG_LOW);
    assert_contains(rig_ok(rig->session, "undo").result.text, "push 1 undone");
}

static void ports_that_change_alike_are_stored_once(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "all", ONE);
    char *text = read_journal(rig);
    *strstr(text, "\"types\"") = '\0';
    assert_lacks(strstr(text, "[1,192]") + 1, "[1,192]");
    free(text);
}

static void a_long_journal_is_cut_back_but_keeps_its_debts(void **state)
{
    struct push_rig *rig = *state;
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    fputs("ibqos journal 1\n", stream);
    for (unsigned id = 1; id <= 2 * JOURNAL_ENTRIES; id++) {
        struct journal_entry entry = {
            {id, id == 3 ? PUSH_OWED : PUSH_UNDONE}, identity_of(rig->session), "{}"};
        char *lines[] = {journal_push_line(&entry), journal_state_line(&entry.head, NULL)};
        fprintf(stream, "%s%s", lines[0], lines[1]);
        free(lines[0]);
        free(lines[1]);
    }
    fclose(stream);
    restart_with(rig, text);
    free(text);

    push_rig_push_low(rig, "h1", ONE);
    const struct pusher *pusher = rig->session->pusher;
    assert_int_equal(pusher_history(pusher, 0)->id, 2 * JOURNAL_ENTRIES + 1);
    assert_int_equal(pusher_history(pusher, JOURNAL_ENTRIES + 1)->id, 3);
    assert_null(pusher_history(pusher, JOURNAL_ENTRIES + 2));
}

static void an_entry_for_vl15_comes_back_too(void **state)
{
    struct push_rig *rig = *state;
    sim_poke_arbitration(rig->sim, sim_port_named(rig->sim, "h1"),
                         &(struct arbitration){.low = {2, {{15, 7}, {0, 1}}}});
    push_rig_push_low(rig, "h1", ONE);
    rig_ok(rig->session, "undo");
    assert_low(rig, "h1", "15:7,0:1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(a_journal_torn_anywhere_keeps_its_whole_lines),
        PUSH_RIG_TEST(a_push_whose_end_is_torn_off_was_cut_off),
        PUSH_RIG_TEST(a_damaged_line_is_never_believed),
        PUSH_RIG_TEST(a_newer_or_a_foreign_file_is_refused_and_kept),
        PUSH_RIG_TEST(a_planted_link_is_not_followed),
        PUSH_RIG_TEST(a_full_disk_stops_a_push_before_its_first_set),
        PUSH_RIG_TEST(a_full_disk_does_not_stop_an_undo),
        PUSH_RIG_TEST(ports_that_change_alike_are_stored_once),
        PUSH_RIG_TEST(a_long_journal_is_cut_back_but_keeps_its_debts),
        PUSH_RIG_TEST(an_entry_for_vl15_comes_back_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
