/* Under --read-only no command sends a Set, listens as an SM or writes one of OpenSM's files. */
#include "support/push_rig.h"

#include "qos/base/file.h"
#include "sm/mad/smp.h"

#include <glob.h>

#define CONF "qos TRUE\nqos_vlarb_low 0:64,1:128,2:64,3:64\nqos_vlarb_high: 0:0\n"
#define POLICY "qos-ulps\ndefault : 0\nend-qos-ulps\n"

/* In this order, so that those which write have something to write. */
static const char *const lines[] = {
    "show",
    "show h1",
    "stats",
    "help",
    "links h1",
    "history",
    "diff",
    "check --live",
    "check --fix",
    "predict h1",
    "path h1 h2",
    "solve 0=50 1=30 2=10 3=10 --target h2",
    "preset equal-lanes h3",
    "set all low 0:9,1:9,2:9,3:9",
    "set all limit 4",
    "option qos_high_limit 6",
    "policy add ulp sdp : 1",
    "class set lustre=30",
    "class",
    "files",
    "tune h1 0=30 1=70",
    "push --force",
    "push --confirm 60",
    "confirm",
    "repush",
    "flip",
    "apply --force",
    "undo",
    "undo --forget",
    "rollback 1",
    "link h1 width 1x --disruptive",
    "save --force",
    "pin h1",
    "clear-lanes on",
    "sample all",
    "counters h1 --interval 1 --count 2",
    "mark here",
    "sleep 5",
    "run true",
    "why h1",
    "through h1",
    "jobs",
    "congestion",
    "compare h1",
    "results",
    "unpin h1",
    "pause on",
    "pause off",
    "seek 0",
    "flow",
    "cable h2 pull",
    "cable h2 plug",
    "drain h2 10",
    "sm --once",
    "learn --list",
    "batch /dev/null",
    "revert",
    "reload",
};

static bool is_tried(const struct command *command)
{
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (command_of_line(lines[i]) == command)
            return true;
    return false;
}

static void assert_file_is(const char *path, const char *text)
{
    size_t length;
    struct error error;
    char *found = file_read(path, FILE_SIZE_LIMIT, &length, &error);
    assume(found);
    assert_string_equal(found, text);
    free(found);
}

/* There is a push to undo, and the files differ from the ports. */
static const char *go_read_only(struct push_rig *rig)
{
    const char *folder = rig_folder();
    push_rig_push_low(rig, "all", "0:1,1:1,2:1,3:1");
    rig->options.files.path[CONFIG_OPENSM] = rig_file(folder, "opensm.conf", CONF);
    rig->options.files.path[CONFIG_POLICY] = rig_file(folder, "policy", POLICY);
    rig->options.read_only = true;
    push_rig_restart(rig);
    return folder;
}

static void run_line(struct session *session, const char *line)
{
    unsigned traits = command_of_line(line)->traits;
    struct front_end front = {session, traits & COMMAND_SHELL_ONLY ? CALLER_SHELL : CALLER_BATCH,
                              fopen("/dev/null", "w")};
    struct error result;
    enum status status = command_run_line(&front, line, &result);
    fclose(front.out);
    if (traits & COMMAND_WRITES) {
        assert_int_not_equal(status, STATUS_OK);
        assert_contains(result.text, "read-only");
    }
}

static void no_command_writes_anything(void **state)
{
    struct push_rig *rig = *state;
    const char *folder = go_read_only(rig);
    struct sim_counts before = sim_counts(rig->sim);
    session_go_live(rig->session);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        run_line(rig->session, lines[i]);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (!is_tried(command))
            fail_msg("no line of this test runs the command %s", command->name);

    struct sim_counts after = sim_counts(rig->sim);
    assert_true(after.mads > before.mads);
    assert_int_equal(after.sets, before.sets);
    assert_int_equal(after.listens, 0);
    assert_file_is(rig->options.files.path[CONFIG_OPENSM], CONF);
    assert_file_is(rig->options.files.path[CONFIG_POLICY], POLICY);
    glob_t files;
    assert_int_equal(glob(label_printf("%s/*", folder).text, 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 2);
    globfree(&files);
}

static void the_refusal_does_not_rest_on_the_command_table(void **state)
{
    struct push_rig *rig = *state;
    go_read_only(rig);
    uint64_t sets = push_rig_sets(rig);
    assert_contains(rig_ok(rig->session, "set h1 low 0:9,1:9,2:9,3:9").result.text,
                    "staged on 1 port");
    struct push_report report = {0};
    struct push_request request = {.force = true, .progress = &(struct progress){0}};
    assert_false(push_draft(rig->session->pusher, &request, &report));
    assert_contains(report.result.text, "read-only");
    push_report_free(&report);

    struct mad_request set = {0};
    smp_set_vlarb(&set, rig_port(rig->session, "h1"), TABLE_LOW, 0, &(struct vlarb){0});
    assert_int_equal(engine_call(rig->session->engine, &set).outcome, MAD_READ_ONLY);
    assert_int_equal(push_rig_sets(rig), sets);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(no_command_writes_anything),
        PUSH_RIG_TEST(the_refusal_does_not_rest_on_the_command_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
