/* Capping a link, and what is refused. */
#include "support/push_rig.h"

#include "sm/mad/smp.h"
#include "sm/push/link.h"

static struct label rate_of(struct push_rig *rig, const char *port)
{
    return link_rate_text(sim_peek(rig->sim, sim_port_named(rig->sim, port)).rate);
}

static void a_link_goes_down_to_the_floor_and_back(void **state)
{
    struct push_rig *rig = *state;
    push_rig_refused(rig, "link h1 width 1x speed sdr", "--disruptive");
    assert_int_equal(push_rig_sets(rig), 0);
    rig_ok(rig->session, "link h1 width 1x speed sdr --disruptive");
    assert_string_equal(rate_of(rig, "h1").text, "1x SDR 2.5 Gb/s");
    assert_contains(rig_ok(rig->session, "links h1").output, "enabled    1x  SDR\n");
    assert_int_equal(sim_counts(rig->sim).link_downs, 1);

    push_rig_restart(rig);
    push_rig_refused(rig, "undo", "--disruptive");
    rig_ok(rig->session, "undo --disruptive");
    assert_string_equal(rate_of(rig, "h1").text, "4x EDR 100 Gb/s");
}

static void all_lifts_a_cap(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "link b/P2 speed FDR --disruptive");
    assert_string_equal(rate_of(rig, "a/P2").text, "4x FDR 56 Gb/s");
    rig_ok(rig->session, "link b/P2 speed all width all --disruptive");
    assert_string_equal(rate_of(rig, "a/P2").text, "4x EDR 100 Gb/s");
    assert_contains(rig_ok(rig->session, "link b/P2 speed all").result.text, "nothing to write");
}

static void both_ends_get_the_vls(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "link h1 vls 2 --disruptive");
    assert_int_equal(sim_peek(rig->sim, sim_port_named(rig->sim, "h1")).vls, 2);
    assert_int_equal(sim_peek(rig->sim, sim_port_named(rig->sim, "b/P1")).vls, 2);
    rig_ok(rig->session, "undo --disruptive");
    assert_int_equal(sim_peek(rig->sim, sim_port_named(rig->sim, "h1")).vls, 8);
}

static void what_would_cut_us_off_or_never_train_is_refused(void **state)
{
    struct push_rig *rig = *state;
    sim_set_cable(rig->sim, sim_port_named(rig->sim, "a/P2"), false);
    push_rig_restart(rig);
    uint64_t sets = push_rig_sets(rig);
    static const char *const cases[][2] = {
        {"h0 width 1x", "own route"},
        {"a width 1x", "own route"},
        {"tail/P1 width 1x", "only route to tail"},
        {"a/P3 width 1x", "only route to c"},
        {"h1 width 12x", "supports only the widths"},
        {"h1 speed NDR", "supports only the speeds"},
        {"h1 vls 15", "no common number of VLs"},
        {"b/P4 width 1x", "no link"},
        {"h1 width 3x", "is no width"},
        {"h1 speed fast", "is no speed"},
        {"h1 vls 3", "is no number of VLs"},
        {"h1 vls 2 width", "takes one value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        push_rig_refused(rig, label_printf("link %s --disruptive", cases[i][0]).text, cases[i][1]);
    assert_int_equal(push_rig_sets(rig), sets);
}

static void the_two_ends_keep_something_in_common(void **state)
{
    struct push_rig *rig = *state;
    struct port *far = rig_port(rig->session, "h1");
    struct mad_request request = {0};
    smp_get_port_info(&request, far);
    struct mad_reply reply = engine_call(rig->session->engine, &request);
    assert_true(smp_set_port_info(&request, far, reply.payload));
    mad_set_field(request.payload, 0, IB_PORT_LINK_WIDTH_ENABLED_F, link_lanes_to_code(4));
    mad_set_field(request.payload, 0, IB_PORT_LINK_SPEED_ENABLED_F, link_speed_code(SPEED_SDR));
    assert_int_equal(engine_call(rig->session->engine, &request).outcome, MAD_OK);
    rig_ok(rig->session, "link h1 width 1x speed QDR --disruptive");
    assert_string_equal(rate_of(rig, "h1").text, "1x QDR 10 Gb/s");
    assert_contains(rig_ok(rig->session, "links h1").output, "enabled    1x,4x  SDR,QDR,FDR,EDR\n");

    struct error error;
    struct link_changes changes = {0};
    far->supported = far->enabled =
        (struct link_choices){link_lanes_to_code(4), link_speed_code(SPEED_SDR)};
    assert_false(link_plan(far->peer, (struct link_wish){.widths = link_lanes_to_code(1)}, &changes,
                           &error));
    assert_contains(error.text, "no common width: h1/P1 supports only 4x");
    assert_false(
        link_plan(far->peer, (struct link_wish){.speeds = 1 << SPEED_EDR}, &changes, &error));
    assert_contains(error.text, "no common speed: h1/P1 supports only SDR");
}

static void a_setting_that_is_not_kept_is_rolled_back(void **state)
{
    struct push_rig *rig = *state;
    sim_set_faults(rig->sim,
                   &(struct sim_faults){.ignore_set = 1, .node = sim_port_named(rig->sim, "b")});
    assert_contains(push_rig_refused(rig, "link h1 vls 2 --disruptive", "rolled back").result.text,
                    "b/P1: did not keep");
    assert_int_equal(sim_peek(rig->sim, sim_port_named(rig->sim, "h1")).vls, 8);
}

static void history_tells_a_cap_that_was_lifted_behind_our_back(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "link h1 vls 4 width 1x --disruptive");
    rig_ok(rig->session, "link h1 vls 2 --disruptive");
    assert_null(strstr(rig_ok(rig->session, "history").output, "lost"));

    const char *ours = rig->options.state_dir;
    rig->options.state_dir = rig_folder();
    push_rig_restart(rig);
    rig_ok(rig->session, "link h1 vls all --disruptive");
    rig->options.state_dir = ours;
    push_rig_restart(rig);
    const char *history = rig_ok(rig->session, "history").output;
    assert_contains(history, " lost         link vls 2 on h1/P1; lost on 2 ports\n");
    assert_contains(history, " live         link width 1x vls 4 on h1/P1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(a_link_goes_down_to_the_floor_and_back),
        PUSH_RIG_TEST(all_lifts_a_cap),
        PUSH_RIG_TEST(both_ends_get_the_vls),
        PUSH_RIG_TEST(what_would_cut_us_off_or_never_train_is_refused),
        PUSH_RIG_TEST(the_two_ends_keep_something_in_common),
        PUSH_RIG_TEST(a_setting_that_is_not_kept_is_rolled_back),
        PUSH_RIG_TEST(history_tells_a_cap_that_was_lifted_behind_our_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
