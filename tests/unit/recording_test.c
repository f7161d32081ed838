/* Recording a session, and playing it back with no fabric. */
#include "qos/base/file.h"
#include "sm/monitor/events.h"
#include "sm/monitor/replay.h"
#include "support/one_link.h"

#include <math.h>

static struct {
    const char *path;
    char *text, *compared, *results;
} recorded;

/* Four seconds at 25:75, a push, and six at 50:50 in which a cable is pulled. */
static int record(void **state)
{
    struct error error;
    size_t length;
    (void)state;
    recorded.path = rig_file(rig_folder(), "session.jsonl", "");
    struct session *session = one_link_open((struct session_options){.record = recorded.path}, "");
    static const char *const script[] = {
        "pin sw/P3", "sleep 4", "mark \x1b[31m \"red\" \xff", "set sw/P3 low 0:64,1:64",
        "push",      "sleep 5", "cable sw/P1 pull",
    };
    for (size_t i = 0; i < COUNT_OF(script); i++)
        rig_ok(session, "%s", script[i]);
    assume(session_rediscover(session, &error));
    rig_ok(session, "sleep 1");
    recorded.compared = xstrdup(rig_ok(session, "compare").output);
    recorded.results = xstrdup(rig_ok(session, "results").output);
    session_close(session);
    recorded.text = file_read(recorded.path, FILE_SIZE_LIMIT, &length, &error);
    return !recorded.text;
}

static int forget(void **state)
{
    (void)state;
    free(recorded.text);
    free(recorded.compared);
    free(recorded.results);
    return 0;
}

static struct session *replay(const char *path)
{
    return rig_open((struct session_options){.replay = path, .stepped_clock = true});
}

static struct error refusal_of(const char *text)
{
    struct error error = {""};
    struct session *session = session_open(
        &(struct session_options){.replay = rig_file(rig_folder(), "bad.jsonl", text)}, &error);
    assume(session);
    session_attach(session, &error);
    session_close(session);
    return error;
}

static double share_of_vl1(struct session *session)
{
    struct traffic traffic = monitor_traffic(session->monitor, rig_port(session, "sw/P3"));
    return traffic_share(&traffic, 1);
}

static void a_replay_gives_what_the_session_gave(void **state)
{
    struct session *session = replay(recorded.path);
    (void)state;
    assert_null(session->engine);
    assert_string_equal(rig_ok(session, "compare").output, recorded.compared);
    assert_string_equal(rig_ok(session, "results").output, recorded.results);
    assert_string_equal(monitor_event(session->monitor, 1)->text, "?[31m \"red\" ?");
    assert_contains(rig_ok(session, "show sw/P3").output, "0:64,1:64");
    assert_ptr_equal(monitor_main_port(session->monitor), rig_port(session, "sw/P3"));
    assert_int_equal(rig_run(session, "sample all").status, STATUS_USAGE);
    assert_int_equal(rig_run(session, "counters").status, STATUS_USAGE);
    session_close(session);
}

static void seeking_moves_rates_tables_and_cables(void **state)
{
    struct session *session = replay(recorded.path);
    const struct port *port = rig_port(session, "sw/P3"), *pulled = rig_port(session, "sw/P1");
    (void)state;
    assert_string_equal(rig_ok(session, "seek 0:03").result.text, "playing at 0:03 of 0:10");
    assert_float_equal(share_of_vl1(session), 0.75, 1e-3);
    assert_int_equal(vlarb_weight_of(port->live.low, 1), 192);
    assert_null(monitor_last_push(session->monitor, NULL));
    assert_non_null(pulled->peer);

    rig_ok(session, "sleep 3");
    assert_float_equal(share_of_vl1(session), 0.5, 1e-3);
    assert_int_equal(vlarb_weight_of(port->live.low, 1), 64);
    assert_string_equal(rig_ok(session, "seek +99").result.text, "ended at 0:10 of 0:10");
    assert_null(pulled->peer);
    rig_ok(session, "pause");
    assert_string_equal(rig_ok(session, "seek -8").result.text, "paused at 0:02 of 0:10");
    assert_float_equal(share_of_vl1(session), 0.75, 1e-3);
    assert_contains(rig_run(session, "seek soon").result.text, "is no time");
    session_close(session);
}

static void a_cut_anywhere_opens_up_to_the_cut(void **state)
{
    const char *folder = rig_folder(), *push = strstr(recorded.text, "{\"type\":\"push\"");
    const char *first_sample = strstr(recorded.text, "{\"type\":\"sample\"");
    (void)state;
    assume(push && first_sample);
    for (const char *cut = first_sample; cut < push + 2000; cut += 397) {
        char *text = xstrndup(recorded.text, cut - recorded.text);
        struct session *session = replay(rig_file(folder, "cut.jsonl", text));
        assert_int_equal(monitor_last_push(session->monitor, NULL) != NULL,
                         cut >= strchr(push, '\n'));
        assert_int_equal(session->log_count, cut[-1] != '\n' && cut[0] != '\n');
        session_close(session);
        free(text);
    }
}

static void windows_line_ends_and_later_record_types_are_fine(void **state)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    (void)state;
    fputs("\xef\xbb\xbf", out);
    for (const char *c = recorded.text; *c; c++)
        fprintf(out, *c == '\n' ? "\r\n\r\n" : "%c", *c);
    fputs("{\"type\":\"weather\",\"time\":5}", out);
    fclose(out);
    struct session *session = replay(rig_file(rig_folder(), "windows.jsonl", text));
    assert_string_equal(rig_ok(session, "compare").output, recorded.compared);
    session_close(session);
    free(text);
}

#define HEADER "{\"type\":\"header\",\"time\":1,\"format\":\"ibqos-recording\",\"version\":"

static void what_is_wrong_is_named_with_its_line(void **state)
{
    (void)state;
    assert_contains(refusal_of("").text, "is not a recording");
    assert_contains(refusal_of("qos TRUE\n").text, "is not a recording");
    assert_contains(refusal_of("{\"time\":1,\"format\":\"ibqos-recording\",\"version\":1}\n").text,
                    "is not a recording");
    assert_contains(refusal_of(HEADER "2}\n").text, "version 2, and this ibqos reads up to 1");
    assert_contains(refusal_of(HEADER "1}\n").text, "ends before it has described the fabric");
    assert_contains(refusal_of(HEADER "1}\n{oops\n{}\n").text, "bad.jsonl:2: ");
    assert_contains(refusal_of(HEADER "1}\n\n{\"type\":\"mark\"}\n").text, ":3: \"time\" must be");
    assert_contains(
        refusal_of(HEADER "1}\n{\"type\":\"tables\",\"time\":2,\"guid\":\"0x1\"}\n").text,
        ":2: \"guid\" must be that of an earlier node record");
}

static void a_recording_is_never_written_over(void **state)
{
    struct error error;
    struct session *session =
        session_open(&(struct session_options){.demo = "pair", .record = recorded.path}, &error);
    (void)state;
    assume(session);
    assert_false(session_attach(session, &error));
    assert_contains(error.text, "it exists");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replay_gives_what_the_session_gave),
        cmocka_unit_test(seeking_moves_rates_tables_and_cables),
        cmocka_unit_test(a_cut_anywhere_opens_up_to_the_cut),
        cmocka_unit_test(windows_line_ends_and_later_record_types_are_fine),
        cmocka_unit_test(what_is_wrong_is_named_with_its_line),
        cmocka_unit_test(a_recording_is_never_written_over),
    };
    return cmocka_run_group_tests(tests, record, forget);
}
