/* Before and after a push, the table of results, and why nothing changed. */
#include "sm/monitor/events.h"
#include "sm/monitor/explain.h"
#include "support/one_link.h"

#include <math.h>

static struct comparison last_push_on(struct session *session, const char *target)
{
    const struct port *port = rig_port(session, target);
    const struct event *push = monitor_last_push(session->monitor, port);
    struct comparison comparison;
    assume(push && monitor_compare(session->monitor, push, port, &comparison));
    return comparison;
}

static void assert_shares(const struct phase *phase, double vl0, double vl1, double vl2)
{
    const double wanted[] = {vl0, vl1, vl2};
    for (unsigned vl = 0; vl < COUNT_OF(wanted); vl++) {
        assert_true(fabs(traffic_share(&phase->traffic, vl) - wanted[vl]) < 0.01);
        assert_true(fabs(phase->predicted[vl] - wanted[vl]) < 0.001);
    }
}

static void push_low(struct session *session, const char *target, const char *table)
{
    rig_ok(session, "set %s low %s", target, table);
    rig_ok(session, "push");
}

static void the_demos_push_agrees_with_the_prediction(void **state)
{
    struct session *session = rig_open_demo("default");
    (void)state;
    assert_contains(rig_run(session, "compare").result.text, "nothing has been pushed");
    rig_ok(session, "sleep 3.1");
    push_low(session, "swe", "0:64,1:64,2:128,3:64");
    struct explanation explanation;
    monitor_explain(session->monitor, rig_port(session, "leaf1/P9"), &explanation);
    assert_string_equal(explanation.reason[0].id, "too-soon");
    rig_ok(session, "sleep 3");
    struct comparison comparison = last_push_on(session, "leaf1/P9");
    assert_shares(&comparison.before, 0.2, 0.6, 0.2);
    assert_shares(&comparison.after, 0.25, 0.25, 0.5);
    assert_true(comparison.after.traffic.vl_wait[1].value >
                comparison.before.traffic.vl_wait[1].value);
    const char *table = rig_ok(session, "compare").output;
    assert_contains(table, "leaf1/P9, push 1");
    assert_contains(table, "60.0 Gb/s  60.0%     60.0%");
    assert_contains(table, "50.0 Gb/s  50.0%     50.0%");

    rig_ok(session, "flip");
    assert_contains(rig_ok(session, "compare leaf1/P9 --pushes 2").output, "push 1: low");
    comparison = last_push_on(session, "leaf1/P9");
    assert_shares(&comparison.before, 0.25, 0.25, 0.5);
    assert_shares(&comparison.after, 0.2, 0.6, 0.2);
    assert_contains(rig_run(session, "compare mds01").result.text, "not followed there");
    session_close(session);
}

static void a_half_empty_link_says_why_nothing_moved(void **state)
{
    struct session *session = rig_open_demo("quiet");
    (void)state;
    rig_ok(session, "sleep 2");
    push_low(session, "leaf1/P9", "0:192,1:64,2:64,3:64");
    assert_contains(rig_ok(session, "why").output, "The link is not full");
    struct comparison comparison = last_push_on(session, "leaf1/P9");
    assert_float_equal(traffic_share(&comparison.before.traffic, 1),
                       traffic_share(&comparison.after.traffic, 1), 1e-4);
    session_close(session);
}

/* leaf1's uplinks are both full, and a spine's port is next to both of them only by the cabling. */
static void why_names_the_full_link_that_is_on_the_route(void **state)
{
    struct session *session = rig_open_demo("default");
    (void)state;
    rig_ok(session, "sleep 2");
    assert_contains(rig_ok(session, "path gpu01 gpu20").output,
                    "leaf1/P10 -> spine2/P1   0   16.7%  default                 100% 0.0%");
    assert_contains(rig_ok(session, "why leaf3/P4").output, "leaf1/P10, before this one");
    assert_contains(rig_ok(session, "path gpu01 gpu21").output, "leaf1/P9 -> spine1/P1");
    assert_contains(rig_ok(session, "why leaf3/P5").output, "leaf1/P9, before this one");
    assert_lacks(rig_ok(session, "path gpu01 gpu21 --no-load").output, "stalled");
    session_close(session);
}

static void each_cause_is_named(void **state)
{
    static const struct {
        const char *lines, *commands[3], *port, *wanted, *unwanted;
    } cases[] = {
        {"", {0}, "sw/P3", "\"arbitrating\"", "link-not-full"},
        {"", {0}, "a", "this one waits for credits", "arbitrating"},
        {"", {0}, "a", "more weight does not help", "all that it asks for"},
        {"", {0}, "c", "link-not-full", "bottleneck"},
        {"",
         {"flow second sl=0"},
         "sw/P3",
         "ib_write_bw -S 1, NCCL_IB_SL=1 or UCX_IB_SL=1",
         "arbitrating"},
        {"", {"flow second sl=0"}, "sw/P3", "\"one-lane\"", "link-not-full"},
        {"",
         {"set sw/P3 low 0:64,1:190", "push"},
         "sw/P3",
         "old and the new weights round",
         "same-shares"},
        {"",
         {"set sw/P3 low 0:4,1:8", "push"},
         "sw/P3",
         "VL0 (4) and VL1 (8) round",
         "same-shares"},
        {"",
         {"set sw/P3 low 0:64,1:192,0:64,1:192", "push"},
         "sw/P3",
         "same-shares",
         "same-packets"},
        {"", {"set sw/P3 low 0:64,1:64"}, "sw/P3", "not-pushed", "same-shares"},
        {"", {"set c low 0:64,1:64", "push"}, "sw/P3", "other-port", "same-shares"},
        {"", {"flow second gbps=30"}, "sw/P3", "VL1 takes 30% of the 75%", "arbitrating"},
        {"", {"set sw/P3 low 0:64", "push --force"}, "sw/P3", "no-weight", "lane-asks-less"},
        {"#sim device * counters=totals\n", {0}, "sw/P3", "not-measured", "arbitrating"},
        {"#sim device * counters=basic\n", {0}, "sw/P3", "no-figures", "link-not-full"},
        {"#sim device * vls=1\n", {0}, "sw/P3", "max_op_vls", "ib_write_bw"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct session *session = one_link_open((struct session_options){0}, cases[i].lines);
        rig_ok(session, "pin sw/P3");
        rig_ok(session, "sleep 1");
        for (const char *const *command = cases[i].commands; *command; command++)
            rig_ok(session, "%s", *command);
        rig_ok(session, "sleep 3");
        const char *answer = rig_ok(session, "why %s --json", cases[i].port).output;
        assert_contains(answer, cases[i].wanted);
        assert_lacks(answer, cases[i].unwanted);
        session_close(session);
    }
}

static void a_setting_that_was_put_back_is_noticed(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    struct sim_port *port = sim_port_named(session->sim, "sw/P3");
    struct arbitration old = sim_peek(session->sim, port).arbitration;
    (void)state;
    push_low(session, "sw/P3", "0:64,1:64");
    rig_ok(session, "sleep 2");
    sim_poke_arbitration(session->sim, port, &old);
    rig_ok(session, "sleep 2");
    assert_contains(rig_ok(session, "why --json").output, "overwritten");
    assert_contains(rig_ok(session, "counters sw/P3 --json").output, "\"drift\":1");
    struct comparison comparison = last_push_on(session, "sw/P3");
    assert_shares(&comparison.after, 0.5, 0.5, 0);
    session_close(session);
}

static void results_list_each_setting_once(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    assert_contains(rig_run(session, "results").result.text, "name a port");
    assert_contains(rig_run(session, "results sw/P3").result.text, "pin the port first");
    rig_ok(session, "pin sw/P3");
    rig_ok(session, "mark \"the owner's choice\"");
    push_low(session, "sw/P3", "0:64,1:64");
    rig_ok(session, "sleep 20");
    push_low(session, "sw/P3", "0:128,1:64");
    push_low(session, "sw/P3", "0:192,1:64");
    rig_ok(session, "mark first wins");
    rig_ok(session, "sleep 2");
    assert_string_equal(rig_ok(session, "results").output,
                        "sw/P3: measured shares (simulated)\n"
                        "                              RATE  MEASURED  PREDICTED\n"
                        "2026-01-01 00:00:01, 20.0 s: the owner's choice\n"
                        "  low 0:64,1:64\n"
                        "  VL0                    50.0 Gb/s     50.0%      50.0%\n"
                        "  VL1                    50.0 Gb/s     50.0%      50.0%\n"
                        "  all                   100.0 Gb/s    100.0%    of link\n"
                        "2026-01-01 00:00:21, 2.0 s: first wins\n"
                        "  low 0:192,1:64\n"
                        "  VL0                    75.0 Gb/s     75.0%      75.0%\n"
                        "  VL1                    25.0 Gb/s     25.0%      25.0%\n"
                        "  all                   100.0 Gb/s    100.0%    of link\n");
    assert_contains(rig_ok(session, "results --json").output, "\"mark\": \"first wins\"");
    session_close(session);
}

static void predicted_lanes_are_never_given_as_measured(void **state)
{
    struct session *session =
        one_link_open((struct session_options){0}, "#sim device * counters=totals\n");
    (void)state;
    rig_ok(session, "sleep 2");
    push_low(session, "sw/P3", "0:64,1:64");
    assert_contains(rig_ok(session, "compare").output, "         -      -     50.0%");
    assert_contains(rig_ok(session, "results").output, "  -         -      50.0%");
    assert_contains(rig_ok(session, "compare --json").output,
                    "\"source\": \"predicted\", \"transmit_bps\": null, \"share\": null");
    session_close(session);
}

static void run_passes_on_output_and_failure(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    assert_string_equal(rig_ok(session, "run echo 'a  b'; echo c >&2; cat").output, "a  b\nc\n");
    assert_int_equal(strlen(rig_ok(session, "run yes | head -c 300000").output), 300000);
    struct rig_answer answer = rig_run(session, "run exit 3");
    assert_int_equal(answer.status, STATUS_FAILED);
    assert_contains(answer.result.text, "status 3");
    assert_contains(rig_run(session, "run kill -TERM $$").result.text, "Terminated");
    assert_int_equal(rig_run(session, "sleep soon").status, STATUS_USAGE);
    assert_int_equal(rig_run(session, "sleep -1").status, STATUS_USAGE);
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_demos_push_agrees_with_the_prediction),
        cmocka_unit_test(a_half_empty_link_says_why_nothing_moved),
        cmocka_unit_test(why_names_the_full_link_that_is_on_the_route),
        cmocka_unit_test(each_cause_is_named),
        cmocka_unit_test(a_setting_that_was_put_back_is_noticed),
        cmocka_unit_test(results_list_each_setting_once),
        cmocka_unit_test(predicted_lanes_are_never_given_as_measured),
        cmocka_unit_test(run_passes_on_output_and_failure),
    };
    setenv("TZ", "UTC", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
