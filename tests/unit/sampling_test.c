/* Sampling a simulated fabric: each kind of device, and what can go wrong with it. */
#include "sm/monitor/core.h"
#include "support/one_link.h"

#include <infiniband/mad.h>
#include <malloc.h>
#include <math.h>

/* PerfMgt requests, by attribute. */
static struct {
    unsigned gets[256], sets[256];
} asked;

static void count_request(void *context, const struct sim_event *event)
{
    (void)context;
    if (event->class == IB_PERFORMANCE_CLASS)
        (event->method == IB_MAD_METHOD_SET ? asked.sets : asked.gets)[event->attribute & 0xff]++;
}

static unsigned sum_of(const unsigned counts[256])
{
    unsigned sum = 0;
    for (int i = 0; i < 256; i++)
        sum += counts[i];
    return sum;
}

static struct session *open_with(struct session_options options, const char *counters)
{
    struct session *session =
        one_link_open(options, label_printf("#sim device * counters=%s\n", counters).text);
    memset(&asked, 0, sizeof asked);
    sim_set_hook(session->sim, count_request, NULL);
    monitor_watch(session->monitor, rig_port(session, "sw/P3"));
    return session;
}

static struct traffic traffic_after(struct session *session, double seconds)
{
    rig_ok(session, "sleep %g", seconds);
    return monitor_traffic(session->monitor, rig_port(session, "sw/P3"));
}

static const char *source_of(struct session *session)
{
    return monitor_source_text(session->monitor, rig_port(session, "sw/P3"));
}

static void each_device_gets_its_best_source(void **state)
{
    static const struct {
        const char *counters, *source;
        enum figure_kind kind;
        bool has_lane_waits;
    } rungs[] = {
        {"sl64", "folded from 64-bit", FIGURE_FOLDED, true},
        {"sl32", "folded from 32-bit", FIGURE_FOLDED, true},
        {"totals", "only port totals", FIGURE_PREDICTED},
        {"mute", "only port totals", FIGURE_PREDICTED},
        {"basic", "only port totals", FIGURE_PREDICTED},
        {"echo", "do not add up", FIGURE_PREDICTED},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rungs); i++) {
        struct session *session = open_with((struct session_options){0}, rungs[i].counters);
        struct traffic traffic = traffic_after(session, 0.5);
        assert_contains(source_of(session), rungs[i].source);
        assert_int_equal(traffic.transmit.kind, FIGURE_MEASURED);
        assert_float_equal(traffic.load.value, 1, 1e-3);
        assert_int_equal(traffic.vl_transmit[1].kind, rungs[i].kind);
        assert_float_equal(traffic.vl_transmit[1].value / 1e9, 75, 0.1);
        assert_int_equal(traffic.vl_wait[0].kind != FIGURE_UNSUPPORTED, rungs[i].has_lane_waits);

        float history[2];
        monitor_history(session->monitor, rig_port(session, "sw/P3"), SERIES_TRANSMIT, 1, 0.25,
                        history, 2);
        assert_int_equal(isnan(history[1]) != 0, rungs[i].kind == FIGURE_PREDICTED);
        assert_int_equal(sum_of(asked.sets), 0);
        session_close(session);
    }
}

static void a_device_is_probed_once(void **state)
{
    struct session *session = open_with((struct session_options){0}, "totals");
    (void)state;
    rig_ok(session, "sample all");
    assert_int_equal(asked.gets[CLASS_PORT_INFO], 4);
    assert_int_equal(asked.gets[IB_GSI_PORT_XMIT_DATA_SL], 4);

    memset(&asked, 0, sizeof asked);
    assert_string_equal(rig_ok(session, "sample all").result.text, "6 ports sampled");
    /* Two for each port, and the switch's first sum. */
    assert_int_equal(sum_of(asked.gets), 2 * 6 + 1);
    session_close(session);
}

static void narrow_counters_show_as_saturated(void **state)
{
    struct session *session = open_with((struct session_options){0}, "sl32");
    struct traffic traffic = traffic_after(session, 2.5);
    (void)state;
    assert_string_equal(figure_text(traffic.vl_transmit[1]).text, "saturated");
    assert_float_equal(traffic.vl_transmit[0].value / 1e9, 25, 0.1);
    assert_true(isnan(traffic_share(&traffic, 0)));
    assert_contains(source_of(session), "saturated");
    session_close(session);

    session = open_with((struct session_options){0}, "basic");
    traffic = traffic_after(session, 2);
    assert_int_equal(traffic.load.kind, FIGURE_SATURATED);
    assert_false(figure_has_value(traffic.vl_transmit[0]));
    assert_int_equal(sum_of(asked.sets), 0);
    session_close(session);
}

static void read_and_clear_keeps_lanes_alive_and_spares_the_totals(void **state)
{
    /* That interval is too slow for the link, and must give way. */
    struct session *session = open_with((struct session_options){.watch_interval = 5}, "sl32");
    (void)state;
    assert_int_equal(traffic_after(session, 5).vl_transmit[1].kind, FIGURE_SATURATED);
    rig_ok(session, "clear-lanes on");
    struct traffic traffic = traffic_after(session, 20);
    assert_int_equal(traffic.vl_transmit[1].kind, FIGURE_FOLDED);
    assert_float_equal(traffic.vl_transmit[1].value / 1e9, 75, 0.1);
    assert_true(figure_shows_waiting(traffic.vl_wait[0]));
    assert_int_equal(sum_of(asked.sets), asked.sets[IB_GSI_PORT_XMIT_DATA_SL] +
                                             asked.sets[IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS]);
    assert_int_equal(monitor_traffic(session->monitor, rig_port(session, "b")).vl_transmit[1].kind,
                     FIGURE_SATURATED);

    rig_ok(session, "clear-lanes off");
    memset(&asked, 0, sizeof asked);
    traffic_after(session, 10);
    assert_int_equal(sum_of(asked.sets), 0);
    session_close(session);
}

static void read_only_never_clears(void **state)
{
    struct session *session = open_with((struct session_options){.read_only = true}, "sl32");
    struct error error;
    (void)state;
    assert_contains(rig_run(session, "clear-lanes on").result.text, "read-only");
    assert_false(monitor_clear_lanes(session->monitor, true, &error));
    assert_true(figure_has_value(traffic_after(session, 3).transmit));
    assert_int_equal(sum_of(asked.sets), 0);
    session_close(session);
}

static void anothers_reset_is_a_gap(void **state)
{
    struct session *session = open_with((struct session_options){0}, "sl64");
    float history[3];
    (void)state;
    traffic_after(session, 2);
    sim_reset_counters(session->sim, sim_port_named(session->sim, "sw/P3"));
    assert_int_equal(traffic_after(session, 0.25).transmit.kind, FIGURE_GAP);
    traffic_after(session, 0.25);
    monitor_history(session->monitor, rig_port(session, "sw/P3"), SERIES_TRANSMIT, EVERY_VL, 0.25,
                    history, 3);
    assert_float_equal(history[0] / 1e9, 100, 0.1);
    assert_true(isnan(history[1]));
    assert_float_equal(history[2] / 1e9, 100, 0.1);
    session_close(session);
}

static void a_dead_node_is_stale_and_left_out_of_sweeps(void **state)
{
    struct session *session = open_with((struct session_options){0}, "sl64");
    struct sim_port *victim = sim_port_named(session->sim, "a");
    const struct port *port = rig_port(session, "a");
    (void)state;
    rig_ok(session, "sleep 0.5");
    sim_set_faults(session->sim, &(struct sim_faults){.drop_request = 1,
                                                      .node = victim,
                                                      .attribute = IB_GSI_PORT_COUNTERS_EXT});
    assert_contains(rig_ok(session, "sample all").result.text, "1 of 6 ports did not answer");
    assert_int_equal(monitor_load(session->monitor, port).kind, FIGURE_STALE);

    uint64_t timeouts = engine_counts(session->engine).timeouts;
    assert_float_equal(traffic_after(session, 4).load.value, 1, 1e-3);
    assert_float_equal(monitor_load(session->monitor, rig_port(session, "b")).value, 0.75, 1e-3);
    assert_int_equal(engine_counts(session->engine).timeouts, timeouts);

    sim_set_faults(session->sim, NULL);
    rig_ok(session, "sleep 3");
    assert_float_equal(monitor_load(session->monitor, port).value, 0.25, 1e-3);
    session_close(session);
}

static void watched_ports_and_the_rest_have_their_own_pace(void **state)
{
    struct session *session =
        open_with((struct session_options){.interval = 2, .watch_interval = 0.1}, "sl64");
    (void)state;
    rig_ok(session, "pin a");
    assert_float_equal(traffic_after(session, 5).seconds, 0.1, 1e-3);
    assert_float_equal(monitor_traffic(session->monitor, rig_port(session, "a")).seconds, 0.1,
                       1e-3);
    assert_float_equal(monitor_traffic(session->monitor, rig_port(session, "b")).seconds, 2, 1e-3);
    assert_int_equal(monitor_load(session->monitor, rig_port(session, "sw/P4")).kind, FIGURE_DOWN);
    session_close(session);
}

static void sls_are_not_folded_where_inputs_differ(void **state)
{
    struct session *session = open_with((struct session_options){0}, "sl64");
    (void)state;
    sim_poke_sl2vl(session->sim, sim_port_named(session->sim, "sw/P3"), 1, &(struct sl2vl){{1, 0}});
    rig_ok(session, "show sw/P3");
    assert_int_equal(traffic_after(session, 1).vl_transmit[0].kind, FIGURE_PREDICTED);
    assert_contains(source_of(session), "inputs map SLs differently");
    session_close(session);
}

static void one_lane_needs_no_lane_counters(void **state)
{
    struct session *session =
        one_link_open((struct session_options){0}, "#sim device * vls=1 counters=totals\n");
    struct traffic traffic = traffic_after(session, 1);
    (void)state;
    assert_int_equal(traffic.vl_transmit[0].kind, FIGURE_MEASURED);
    assert_float_equal(traffic.vl_transmit[0].value / 1e9, 100, 0.1);
    session_close(session);
}

static void errors_are_counted(void **state)
{
    struct session *session = open_with((struct session_options){0}, "totals");
    (void)state;
    traffic_after(session, 1);
    sim_add_errors(session->sim, sim_port_named(session->sim, "sw/P3"), IB_PC_ERR_SYM_F, 5);
    assert_float_equal(traffic_after(session, 0.25).errors.value, 20, 1e-3);
    traffic_after(session, 1);
    assert_float_equal(monitor_error_count(session->monitor, rig_port(session, "sw/P3")), 5, 0);
    session_close(session);
}

static void a_large_fabric_keeps_few_histories(void **state)
{
    char *lines = xstrdup("\nSwitch 254 \"big\"\n[254] \"sw\"[4]\n");
    (void)state;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 1; i <= 120; i++) {
            char *more = pass ? xasprintf("%s\nHca 1 \"h%d\"\n[1] \"big\"[%d]\n", lines, i, i)
                              : xasprintf("%s[%d] \"h%d\"[1]\n", lines, i, i);
            free(lines);
            lines = more;
        }
    }
    struct session *session = one_link_open((struct session_options){0}, lines);
    const struct port *pinned = rig_port(session, "sw/P3");
    rig_ok(session, "pin sw/P3");
    assert_contains(rig_run(session, "pin h*").result.text, "12 ports are pinned");
    assert_false(monitor_is_pinned(session->monitor, rig_port(session, "h1")));
    rig_ok(session, "sleep 2");
    fabric_each_port (port, session->fabric)
        monitor_watch(session->monitor, port);
    assert_in_range(session->monitor->remembered.count, 1, 2 * EVENT_PORTS);

    float history[2];
    monitor_history(session->monitor, pinned, SERIES_TRANSMIT, 1, 1, history, 2);
    assert_float_equal(history[0] / 1e9, 75, 0.1);
    assert_float_equal(monitor_load(session->monitor, rig_port(session, "a")).value, 0.25, 1e-3);
    session_close(session);
    free(lines);
}

/* The sanitizers keep their own heap. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#endif
#if SANITIZED
size_t __sanitizer_get_current_allocated_bytes(void);
#endif

static size_t heap_in_use(void)
{
#if SANITIZED
    return __sanitizer_get_current_allocated_bytes();
#else
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

static void live_for_hours(struct session *session, int hours)
{
    struct port_list pushed = {0};
    *vec_add(&pushed) = rig_port(session, "sw/P3");
    for (int minutes = 0; minutes < 60 * hours; minutes += 10) {
        for (int i = 0; i < EVENTS_KEPT / 32; i++) {
            monitor_mark(session->monitor, "a mark");
            monitor_note_push(session->monitor, &pushed, "a push");
        }
        session_sleep(session, 600);
    }
    vec_free(&pushed);
}

static void memory_is_flat_over_a_day(void **state)
{
    struct session *session =
        open_with((struct session_options){.interval = 20, .watch_interval = 10}, "sl64");
    (void)state;
    session_go_live(session);
    live_for_hours(session, 3);
    size_t early = heap_in_use();
    live_for_hours(session, 21);
    assert_true(asked.gets[IB_GSI_PORT_COUNTERS_EXT] > 30000);
    assert_in_range(heap_in_use(), early / 2, early + (32 << 10));
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_device_gets_its_best_source),
        cmocka_unit_test(a_device_is_probed_once),
        cmocka_unit_test(narrow_counters_show_as_saturated),
        cmocka_unit_test(read_and_clear_keeps_lanes_alive_and_spares_the_totals),
        cmocka_unit_test(read_only_never_clears),
        cmocka_unit_test(anothers_reset_is_a_gap),
        cmocka_unit_test(a_dead_node_is_stale_and_left_out_of_sweeps),
        cmocka_unit_test(watched_ports_and_the_rest_have_their_own_pace),
        cmocka_unit_test(sls_are_not_folded_where_inputs_differ),
        cmocka_unit_test(one_lane_needs_no_lane_counters),
        cmocka_unit_test(errors_are_counted),
        cmocka_unit_test(a_large_fabric_keeps_few_histories),
        cmocka_unit_test(memory_is_flat_over_a_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
