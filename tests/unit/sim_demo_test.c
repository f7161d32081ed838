/* The demos as a user meets them: brought up by the embedded SM, with paths from its SA. */
#include "sm/master.h"
#include "sm/sim/control.h"
#include "support/rig.h"

static struct sim_traffic focus_traffic(struct session *session)
{
    const struct port *port = sim_focus(session->sim, session->fabric);
    assume(port);
    return sim_peek_traffic(session->sim, sim_port_of(session->sim, port));
}

static void assert_lanes(struct session *session, const char *wanted)
{
    struct sim_traffic traffic = focus_traffic(session);
    struct label lanes = {""};
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (traffic.gbps[vl] > 0)
            lanes = label_printf("%s %u=%.0f", lanes.text, vl, traffic.gbps[vl]);
    assert_string_equal(lanes.text + 1, wanted);
}

static void each_demo_shows_what_it_says(void **state)
{
    (void)state;
    static const struct {
        const char *name, *lanes;
        bool has_error; /* on purpose */
    } demos[] = {
        {"default", "0=20 1=60 2=20"}, {"devices", "0=20 1=60 2=20"},
        {"ipoib", "0=5 4=95"},         {"latency", "0=95 1=5"},
        {"pair", "0=25 1=75"},         {"quiet", "0=8 1=24 2=18"},
        {"srp", "1=53 2=47", true},    {"torus", "0=25 5=75"},
        {"two-lanes", "0=34 1=66"},    {"victim", "0=50"},
    };
    struct sim_demo demo;
    for (size_t i = 0; i < COUNT_OF(demos); i++) {
        assert_true(sim_demo_at(i, &demo));
        assert_string_equal(demo.name.text, demos[i].name);
        assert_true(*demo.summary.text);
        struct session *session = rig_open_demo(demo.name.text);
        assert_lanes(session, demos[i].lanes);
        assert_int_equal(rig_run(session, "check --live").status, demos[i].has_error);
        assert_int_equal(rig_run(session, "diff").status, STATUS_OK);
        session_close(session);
    }
    assert_false(sim_demo_at(COUNT_OF(demos), &demo));
}

static void any_lane_of_the_default_demo_takes_what_it_is_given(void **state)
{
    (void)state;
    static const char *const steps[][2] = {
        {"0:192,1:192,2:64", "0=43 1=43 2=14"},
        {"0:192,0:192,0:128,1:64,2:64", "0=80 1=10 2=10"},
        {"0:64,1:192,1:192,1:128,2:64", "0=10 1=80 2=10"},
        {"0:64,1:64,2:192,2:192,2:128", "0=10 1=10 2=80"},
    };
    struct session *session = rig_open_demo("default");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        rig_ok(session, "set leaf1/P9 low %s,3:64", steps[i][0]);
        rig_ok(session, "push");
        /* Through all the bursts of the other flows. */
        for (unsigned second = 0; second < 48; second += 4) {
            assert_lanes(session, steps[i][1]);
            session_sleep(session, 4);
        }
    }
    session_close(session);
}

static void the_torus_has_the_rows_of_torus_2qos(void **state)
{
    (void)state;
    static const struct {
        const char *out;
        unsigned input;
        const char *row;
    } rows[] = {
        {"sw-1-1/P1", 2, "0,1,0,1,0,1,0,1,4,5,4,5,4,5,4,5"},
        {"sw-1-1/P3", 2, "0,0,1,1,0,0,1,1,4,4,5,5,4,4,5,5"},
        {"sw-1-1/P1", 3, "2,3,2,3,2,3,2,3,6,7,6,7,6,7,6,7"},
        {"sw-1-1/P5", 1, "0,0,0,0,0,0,0,0,1,1,1,1,1,1,1,1"},
    };
    struct session *session = rig_open_demo("torus");
    assert_string_equal(master_status(session->master, &(enum severity){0}).text,
                        "master SM (torus-2QoS)");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct sl2vl row =
            sim_peek_sl2vl(session->sim, sim_port_named(session->sim, rows[i].out), rows[i].input);
        assert_string_equal(sl2vl_format(&row).text, rows[i].row);
    }
    session_close(session);
}

static void flows_are_listed_changed_and_removed(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("pair");
    assert_contains(rig_ok(session, "flow").output, "75.0  held back at left/P5");
    rig_ok(session, "flow s* gbps=10");
    assert_lanes(session, "0=90 1=10");
    assert_string_equal(rig_ok(session, "flow third from=host3 to=host7").result.text,
                        "1 flow added");
    assert_contains(rig_ok(session, "flow third").output, " 0 SA");
    assert_contains(rig_ok(session, "flow --json third").output, "\"delivered_gbps\"");
    rig_ok(session, "flow * remove");
    assert_string_equal(rig_ok(session, "flow").result.text, "0 flows");

    assert_contains(rig_run(session, "flow first").result.text, "no flow is called first");
    assert_contains(rig_run(session, "flow new gbps=1").result.text, "needs from= and to=");
    assert_contains(rig_run(session, "flow new from=host1 to=host1").result.text, "to itself");
    assert_contains(rig_run(session, "flow new speed=1").result.text, "not \"speed=1\"");
    session_close(session);
}

static void cables_are_pulled_and_plugged(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("pair");
    rig_ok(session, "cable left/P5 pull");
    assert_contains(rig_ok(session, "flow first").output, "no route past host1/P1");
    rig_ok(session, "cable right/P5 plug");
    /* The trap starts a sweep, which brings the link up again. */
    while (focus_traffic(session).gbps[1] == 0)
        lock_wait(&session->lock, &session->writer_done, 0.01);
    assert_contains(rig_run(session, "cable left/P6 pull").result.text, "left/P6 has no cable");
    assert_contains(rig_run(session, "cable left/P5 cut").result.text, "say pull or plug");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_demo_shows_what_it_says),
        cmocka_unit_test(any_lane_of_the_default_demo_takes_what_it_is_given),
        cmocka_unit_test(the_torus_has_the_rows_of_torus_2qos),
        cmocka_unit_test(flows_are_listed_changed_and_removed),
        cmocka_unit_test(cables_are_pulled_and_plugged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
