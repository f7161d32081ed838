#include "qos/base/assets.h"
#include "qos/check.h"
#include "qos/workspace/draft.h"
#include "support/rig.h"

static int open_without_fabric(void **state)
{
    *state = rig_open((struct session_options){0});
    return 0;
}

static int open_demo(void **state)
{
    *state = rig_open_demo("default");
    return 0;
}

static int close_session(void **state)
{
    session_close(*state);
    return 0;
}

static json_t *json_answer(struct session *session, const char *line)
{
    json_t *answer = json_loads(rig_ok(session, "%s --json", line).output, 0, NULL);
    assert_non_null(answer);
    return answer;
}

static json_t *lane_field(json_t *answer, size_t index, const char *name)
{
    json_t *value = json_object_get(json_array_get(json_object_get(answer, "vls"), index), name);
    assert_non_null(value);
    return value;
}

static void assert_shares(struct session *session, const char *line, size_t count,
                          const double *percent)
{
    json_t *answer = json_answer(session, line);
    assert_int_equal(json_array_size(json_object_get(answer, "vls")), count);
    for (size_t vl = 0; vl < count; vl++) {
        assert_int_equal(json_integer_value(lane_field(answer, vl, "vl")), vl);
        assert_float_equal(100 * json_number_value(lane_field(answer, vl, "share")), percent[vl],
                           0.05);
    }
    json_decref(answer);
}

static void test_reference_rows(void **state)
{
    static const struct {
        const char *flags;
        size_t count;
        double percent[4];
    } rows[] = {
        {"--low 0:64,1:192 --limit 0 --mtu 4096 --busy 0,1", 2, {25, 75}},
        {"--high '' --low 0:64,1:192", 2, {25, 75}},
        {"--high 0:4,1:4,2:8 --limit 255 --mtu 2048 --busy 0,1,2", 3, {33.3, 33.3, 33.3}},
        {"--high 0:4,1:4,2:8 --limit 255 --mtu 256 --busy 0,1,2", 3, {25, 25, 50}},
        {"--high 1:1,2:1 --low 1:1 --limit 8 --mtu 2048 --busy 0,1,2", 3, {0, 52.9, 47.1}},
        {"--high 0:4 --low 0:64,1:192 --limit 0 --mtu 4096 --busy 0,1", 2, {62.5, 37.5}},
        {"--high 0:4 --low 0:0,1:64,2:128,3:192 --limit 6 --busy 0-3", 4, {85.7, 2.4, 4.8, 7.1}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_shares(*state, label_printf("predict %s", rows[i].flags).text, rows[i].count,
                      rows[i].percent);
    struct session *entry = rig_open((struct session_options){.low_turn = LOW_TURN_ENTRY});
    assert_shares(entry, "predict --high 0:4 --low 0:64,1:192", 2, (double[]){50, 50});
    session_close(entry);
}

static void test_waits_and_warnings(void **state)
{
    json_t *answer = json_answer(*state, "predict --low 0:64,1:192 --busy 0-2 --gbps 100");
    assert_int_equal(json_integer_value(lane_field(answer, 0, "wait_bytes")), 3 * 4120);
    assert_float_equal(1e9 * json_real_value(lane_field(answer, 1, "wait_seconds")), 329.6, 0.01);
    assert_true(json_is_null(lane_field(answer, 2, "wait_bytes")));
    assert_string_equal(json_string_value(lane_field(answer, 2, "state")), "blocked");
    json_decref(answer);

    assert_contains(rig_ok(*state, "predict --high 0:4 --low 0:64,1:192").output, "12.5 points");
    assert_lacks(rig_ok(*state, "predict --high 0:4 --low 0:64,1:64").output, "warning");
    assert_contains(rig_ok(*state, "predict --high 1:4 --low 0:4 --limit 255").output, "starved");
}

static void test_wrong_calls(void **state)
{
    static const char *const calls[][2] = {
        {"predict", "nothing to predict"},
        {"predict --low 0:0", "no VL has weight"},
        {"predict --low 0:256", "--low: entry 1"},
        {"predict --low 0:1 --limit 256", "255"},
        {"predict --low 0:1 --mtu 1500", "--mtu is 256"},
        {"predict --low 0:1 --mtu 0", "--mtu is 256"},
        {"predict --low 0:1 --busy 15", "--busy"},
        {"predict --low 0:1 --busy 3-1", "backwards"},
        {"solve 0=1 1=1 --entries 1", "room for only 1"},
        {"solve 0=1 --entries 65", "64"},
        {"solve 0=1 --priority-vl 15", "14"},
        {"solve 0=1 --target all --mtu 2048", "its own MTU"},
        {"preset nonesuch", "equal-lanes"},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct rig_answer answer = rig_run(*state, "%s", calls[i][0]);
        assert_int_equal(answer.status, STATUS_USAGE);
        assert_contains(answer.result.text, calls[i][1]);
    }
}

static struct session *open_file(const char *path)
{
    return rig_open((struct session_options){.files.path[CONFIG_OPENSM] = path});
}

static void test_predict_from_a_file(void **state)
{
    (void)state;
    struct session *session = open_file("tests/cases/does-srp-starve/opensm.conf");
    assert_shares(session, "predict --mtu 2048", 8, (double[8]){0, 52.9, 47.1});
    assert_shares(session, "predict --busy 0-2 --low 0:1", 3, (double[]){11.1, 44.4, 44.4});
    session_close(session);

    session = open_file("tests/cases/four-lane-plan-on-two-lanes/opensm.conf");
    assert_contains(rig_ok(session, "predict").output, "high   0:128,1:128,1:128\nlow    0:64\n");
    session_close(session);

    session = open_file("tests/cases/shaping-has-no-effect/opensm.conf");
    assert_contains(rig_ok(session, "predict").output, "qos is not TRUE");
    session_close(session);
}

static void test_predict_takes_what_solve_gives(void **state)
{
    json_t *answer = json_answer(*state, "solve 0=50 1=30 2=20 --mtu 2048 --entries 8");
    const char *high, *low;
    int limit;
    assert_int_equal(json_unpack(answer, "{ss ss si}", "high", &high, "low", &low, "limit", &limit),
                     0);
    assert_float_equal(json_real_value(lane_field(answer, 1, "wanted")), 0.3, 1e-6);
    assert_shares(
        *state,
        label_printf("predict --high %s --low %s --limit %d --mtu 2048", high, low, limit).text, 3,
        (double[]){50, 30, 20});
    json_decref(answer);
    assert_contains(rig_ok(*state, "solve 0=99 1=1 --entries 2").output, "only the nearest");
}

static void test_solve_stages_and_predict_sees_the_draft(void **state)
{
    struct session *demo = *state;
    assert_shares(demo, "predict leaf1/P9 --busy 0-2", 3, (double[]){20, 60, 20});
    struct rig_answer answer = rig_ok(demo, "solve 0=50 1=30 2=20 --target leaf1/P9");
    assert_contains(answer.result.text, "staged on 1 port");
    assert_contains(answer.result.text, "VL3 would have no weight");
    assert_shares(demo, "predict leaf1/P9", 4, (double[]){50, 30, 20, 0});
    assert_contains(rig_ok(demo, "predict leaf1").output,
                    "leaf1/P9, with edits that are not pushed");

    assert_int_equal(rig_run(demo, "solve 0=1 14=1 --target all").status, STATUS_USAGE);
    assert_int_equal(draft_count_ports(demo->fabric), 1);
}

static void test_read_only_stages_what_ifs(void **state)
{
    (void)state;
    struct session *demo = rig_open((struct session_options){.demo = "default", .read_only = true});
    rig_ok(demo, "solve 0=1 --target ca");
    assert_int_equal(draft_count_ports(demo->fabric), 32);
    rig_ok(demo, "preset equal-lanes all");
    assert_int_equal(draft_count_ports(demo->fabric), 80);
    assert_int_equal(engine_counts(demo->engine).sets, 0);
    session_close(demo);
}

static void test_every_preset_passes_check(void **state)
{
    const char *glob = "ui/presets/*.conf";
    size_t count = 0;
    for (const struct asset *it = asset_next(NULL, glob); it; it = asset_next(it, glob), count++) {
        assert_contains(rig_ok(*state, "preset").output, asset_name(it).text);
        const char *text = rig_ok(*state, "preset %s", asset_name(it).text).output;
        struct session *session = open_file(rig_file(rig_folder(), "opensm.conf", text));
        rig_ok(session, "check");
        struct findings findings = {0};
        check_all(session->config, NULL, LOW_TURN_PACKET, &findings);
        vec_each (finding, &findings)
            if (finding->severity >= SEVERITY_WARNING)
                assert_string_equal(finding->message, it->path);
        findings_free(&findings);
        session_close(session);
    }
    assert_int_equal(count, 5);
}

static void test_presets_do_what_they_say(void **state)
{
    struct session *demo = *state;
    assert_contains(rig_run(demo, "preset torus-two-levels all").result.text, "torus-2QoS");
    assert_int_equal(draft_count_ports(demo->fabric), 0);
    rig_ok(demo, "preset equal-lanes all");
    assert_shares(demo, "predict leaf1/P9", 4, (double[]){25, 25, 25, 25});
    rig_ok(demo, "preset latency-lane all");
    assert_shares(demo, "predict leaf1/P9", 2, (double[]){50, 50});
    rig_ok(demo, "preset mpi-storage all");
    rig_ok(demo, "push");
    assert_int_equal(draft_count_ports(demo->fabric), 0);
    assert_shares(demo, "predict leaf1/P9", 3, (double[]){16.7, 50, 33.3});
}

static void test_a_torus_takes_only_its_own_presets(void **state)
{
    (void)state;
    struct session *demo = rig_open_demo("torus");
    assert_contains(rig_run(demo, "preset equal-lanes all").result.text, "deadlock");
    rig_ok(demo, "preset torus-one-level all");
    assert_shares(demo, "predict ca", 2, (double[]){50, 50});
    rig_ok(demo, "preset torus-two-levels all");
    assert_shares(demo, "predict ca", 2, (double[]){25, 75});
    assert_contains(rig_ok(demo, "predict swe").output, "low    0:64,1:64,2:64,3:64,4:192,5:192");
    session_close(demo);
}

#define WITHOUT_FABRIC(test)                                                                       \
    cmocka_unit_test_setup_teardown(test, open_without_fabric, close_session)
#define IN_DEMO(test) cmocka_unit_test_setup_teardown(test, open_demo, close_session)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITHOUT_FABRIC(test_reference_rows),
        WITHOUT_FABRIC(test_waits_and_warnings),
        WITHOUT_FABRIC(test_wrong_calls),
        cmocka_unit_test(test_predict_from_a_file),
        WITHOUT_FABRIC(test_predict_takes_what_solve_gives),
        WITHOUT_FABRIC(test_every_preset_passes_check),
        IN_DEMO(test_solve_stages_and_predict_sees_the_draft),
        cmocka_unit_test(test_read_only_stages_what_ifs),
        IN_DEMO(test_presets_do_what_they_say),
        cmocka_unit_test(test_a_torus_takes_only_its_own_presets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
