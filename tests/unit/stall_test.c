/* Waiting as a share of time. Host a offers 80 Gb/s and may send 25, so it stalls 75% of the time.
 */
#include "sm/monitor.h"
#include "support/one_link.h"

#include <infiniband/mad.h>

static unsigned ticks_asked;

static void count_request(void *context, const struct sim_event *event)
{
    (void)context;
    ticks_asked +=
        event->class == IB_PERFORMANCE_CLASS && event->attribute == IB_GSI_PORT_SAMPLES_CONTROL;
}

static struct session *open_with(struct session_options options, const char *device)
{
    struct session *session =
        one_link_open(options, label_printf("#sim device * %s\n", device).text);
    ticks_asked = 0;
    sim_set_hook(session->sim, count_request, NULL);
    return session;
}

static struct traffic traffic_of(struct session *session, const char *port)
{
    return monitor_traffic(session->monitor, rig_port(session, port));
}

static void assert_stalls_three_quarters(struct session *session)
{
    struct traffic traffic = traffic_of(session, "a");
    assert_int_equal(traffic.stall.kind, FIGURE_MEASURED);
    assert_float_equal(traffic.stall.value, 0.75, 1e-3);
    assert_float_equal(traffic.lost.value / 1e9, 75, 0.1);
    assert_string_equal(traffic_stall_text(&traffic).text, "75.0%");
    assert_float_equal(monitor_stall(session->monitor, rig_port(session, "a")).value, 0.75, 1e-3);
}

static void assert_shows_raw_ticks(struct session *session)
{
    struct traffic traffic = traffic_of(session, "a");
    assert_int_equal(traffic.stall.kind, FIGURE_UNSUPPORTED);
    assert_false(figure_has_value(traffic.lost));
    assert_contains(traffic_stall_text(&traffic).text, "M ticks/s");
    assert_contains(rig_ok(session, "counters a").output, "M ticks/s");
    const char *json = rig_ok(session, "counters a --json").output;
    assert_contains(json, "\"transmit_wait_ticks\":");
    assert_lacks(json, "stall");
    assert_lacks(json, "lost");
}

static void only_those_that_wait_are_asked_for_their_tick_and_once(void **state)
{
    struct session *session = open_with((struct session_options){0}, "counters=sl64");
    (void)state;
    rig_ok(session, "sleep 10");
    assert_stalls_three_quarters(session);
    assert_int_equal(ticks_asked, 2);
    assert_int_equal(traffic_of(session, "c").stall.kind, FIGURE_MEASURED);
    assert_float_equal(traffic_of(session, "c").stall.value, 0, 0);
    session_close(session);
}

/* 32 bits of these ticks fill in under 4 s. */
static void quantum_is_known_by_its_id_and_counted_in_64_bits(void **state)
{
    struct session *session = open_with((struct session_options){0}, "tick=quantum");
    (void)state;
    vec_each (node, &session->fabric->nodes)
        (*node)->device_id = 0xd2f2;
    rig_ok(session, "sleep 10");
    assert_stalls_three_quarters(session);
    assert_int_equal(ticks_asked, 0);
    session_close(session);
}

static void an_unknown_tick_stays_raw(void **state)
{
    static const char *const devices[] = {"no-samples-control", "counters=echo", "counters=mute"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        struct session *session = open_with((struct session_options){0}, devices[i]);
        rig_ok(session, "sleep 3");
        assert_shows_raw_ticks(session);
        session_close(session);
    }
}

/* With no packet counted, only its waiting and its discards show that an answer is an echo. */
static void an_echo_from_a_port_that_has_never_sent_is_not_believed(void **state)
{
    struct session *session = open_with((struct session_options){0}, "counters=echo");
    struct sim_port *port = sim_port_named(session->sim, "a");
    (void)state;
    sim_poke_arbitration(session->sim, port, &(struct arbitration){0});
    sim_reset_counters(session->sim, port);
    rig_ok(session, "sleep 4");
    struct traffic traffic = traffic_of(session, "a");
    assert_true(traffic.wait.value > 0 && traffic.transmit.value == 0);
    assert_int_equal(traffic.stall.kind, FIGURE_UNSUPPORTED);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        assert_false(figure_has_value(traffic.vl_wait[vl]));
    session_close(session);
}

/* It counts as Quantum does under another id, so its Tick overstates the wait fourfold. */
static void a_tick_that_is_too_long_is_not_believed_again(void **state)
{
    struct session *session = open_with((struct session_options){0}, "tick=quantum");
    (void)state;
    rig_ok(session, "sleep 8");
    struct traffic traffic = traffic_of(session, "a");
    assert_true(traffic.wait.value > 0);
    assert_int_equal(traffic.stall.kind, FIGURE_UNSUPPORTED);
    assert_lacks(rig_ok(session, "counters a --json").output, "stall");

    rig_ok(session, "flow second gbps=4");
    rig_ok(session, "flow first gbps=100");
    rig_ok(session, "sleep 3");
    traffic = traffic_of(session, "a");
    assert_true(traffic.wait.value > 0);
    assert_int_equal(traffic.stall.kind, FIGURE_UNSUPPORTED);
    session_close(session);
}

static void counters_gives_it_in_every_format(void **state)
{
    struct session *session = open_with((struct session_options){0}, "counters=sl64");
    (void)state;
    const char *text = rig_ok(session, "counters a --interval 4 --format prometheus").output;
    assert_contains(strstr(text, "\nibqos_port_stalled_seconds_total{"), "port=\"1\"} 3\n# HELP");
    assert_contains(rig_ok(session, "counters a --json").output,
                    "\"stall\":0.75,\"lost_bps\":75000000000,\"stalled_seconds\":3.75,");
    assert_contains(rig_ok(session, "counters a --format csv").output, ",1,0.75,75000000000,4.5,");
    text = rig_ok(session, "counters a").output;
    assert_contains(text, " 25.0%               75.0% ");
    assert_contains(text, "  75.0 Gb/s lost");
    session_close(session);
}

static void push_equal_weights(struct session *session)
{
    rig_ok(session, "pin a");
    rig_ok(session, "sleep 3");
    rig_ok(session, "set sw/P3 low 0:64,1:64");
    rig_ok(session, "push");
    rig_ok(session, "sleep 6");
}

static void assert_compares_stalls(struct session *session)
{
    const char *text = rig_ok(session, "compare a").output;
    assert_contains(text, "25.0%       75.0% stalled   50.0 Gb/s  50.0%       50.0% stalled\n");
    assert_contains(text, "\n     75.0 Gb/s lost  ");
    assert_contains(rig_ok(session, "compare a --json").output, "\"stall\": 0.75");
    assert_contains(rig_ok(session, "results a").output, "50.0 Gb/s        50.0% stalled\n");
    assert_contains(rig_ok(session, "results a --format markdown").output,
                    "| lost | 50.0 Gb/s | 50.0% stalled |");
    assert_contains(rig_ok(session, "results a --format csv").output, ",1,0.5,50,");
}

static void compare_and_results_give_it_live_and_in_a_replay(void **state)
{
    const char *path = rig_file(rig_folder(), "session.jsonl", "");
    struct session *session = open_with((struct session_options){.record = path}, "counters=sl64");
    (void)state;
    push_equal_weights(session);
    assert_compares_stalls(session);
    session_close(session);

    session = rig_open((struct session_options){.replay = path});
    assert_compares_stalls(session);
    session_close(session);
}

static void results_names_raw_ticks(void **state)
{
    struct session *session = open_with((struct session_options){0}, "no-samples-control");
    (void)state;
    push_equal_weights(session);
    assert_contains(rig_ok(session, "results a").output, "M ticks/s waiting\n");
    assert_lacks(rig_ok(session, "compare a").output, "stalled");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_those_that_wait_are_asked_for_their_tick_and_once),
        cmocka_unit_test(quantum_is_known_by_its_id_and_counted_in_64_bits),
        cmocka_unit_test(an_unknown_tick_stays_raw),
        cmocka_unit_test(an_echo_from_a_port_that_has_never_sent_is_not_believed),
        cmocka_unit_test(a_tick_that_is_too_long_is_not_believed_again),
        cmocka_unit_test(counters_gives_it_in_every_format),
        cmocka_unit_test(compare_and_results_give_it_live_and_in_a_replay),
        cmocka_unit_test(results_names_raw_ticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
