/* The window, time-out and retries, and the simulated wire on which they matter. */
#include "sm/session/pace.h"

#include "sm/sim/control.h"
#include "support/bare_sim.h"
#include "support/nets.h"
#include "support/rig.h"

static struct session *open_with(struct session_options options, const char *conf)
{
    options.files.path[CONFIG_OPENSM] = rig_file(rig_folder(), "opensm.conf", conf);
    return rig_open(options);
}

static void expect_pace(struct session_options flags, const char *conf, const char *wanted,
                        const char *warning)
{
    struct session *session = open_with(flags, conf);
    struct engine_settings pace = pace_choose(session);
    assert_string_equal(label_printf("%u %d %u", pace.smps, pace.timeout_ms, pace.retries).text,
                        wanted);
    assert_int_equal(session->log_count, warning != NULL);
    if (warning)
        assert_contains(session->log[0].text, warning);
    session_close(session);
}

static void flags_come_before_the_file_and_that_before_the_defaults(void **state)
{
    (void)state;
    const char *conf = "max_wire_smps 32\r\ntransaction_timeout 500\r\ntransaction_retries 5";
    struct session_options none = {0}, flags = {.smps = 2, .timeout_ms = 50, .retries = 1};
    expect_pace(none, "qos TRUE\n", "4 200 3", NULL);
    expect_pace(none, conf, "32 500 5", NULL);
    expect_pace(flags, conf, "2 50 1", NULL);
    expect_pace(flags, "max_wire_smps 0\n", "2 50 1", NULL);
}

static void extreme_values_are_replaced_and_said(void **state)
{
    (void)state;
    struct session_options none = {0};
    expect_pace(none, "\nmax_wire_smps 0\n", "64 200 3", "opensm.conf:2: max_wire_smps 0 sets no");
    expect_pace(none, "max_wire_smps 65\n", "64 200 3", "so ibqos uses 64; --smps");
    expect_pace(none, "max_wire_smps 0x80000000\n", "4 200 3", "out of OpenSM's range");
    expect_pace(none, "transaction_timeout 0\n", "4 200 3", "so ibqos uses 200; --timeout");
    expect_pace(none, "transaction_timeout 4000000000\n", "4 60000 3", "uses 60000");
    expect_pace(none, "transaction_retries 0\n", "4 200 1", "uses 1; --retries");
    expect_pace(none, "transaction_retries 1000\n", "4 200 20", "uses 20");

    struct session *session = open_with(none, "max_wire_smps many\n");
    assert_int_equal(pace_choose(session).smps, 4);
    assert_contains(rig_run(session, "check").output, "max_wire_smps needs a number");
    session_close(session);
}

static void the_engine_retries_as_often_as_the_file_says(void **state)
{
    (void)state;
    struct session *session =
        open_with((struct session_options){.demo = "torus", .stepped_clock = true},
                  "transaction_retries 7\n");
    struct mad_request request = {0};
    struct port *port = rig_port(session, "sw-1-1");
    sim_set_silent(session->sim, sim_port_of(session->sim, port), true);
    smp_get_port_info(&request, port);
    uint64_t before = engine_counts(session->engine).sent;
    assert_int_equal(engine_call(session->engine, &request).outcome, MAD_TIMEOUT);
    assert_int_equal(engine_counts(session->engine).sent - before, 8);
    session_close(session);
}

static void send_get(struct bare_sim *bare, const char *name)
{
    struct mad_request request = {0};
    smp_get_port_info(&request, bare_sim_port(bare, name));
    bare_sim_send(bare, &request);
}

static void a_full_vl15_queue_drops_smps_to_that_node_alone(void **state)
{
    struct bare_sim *bare = *state;
    uint8_t mad[MAD_BYTES];
    sim_set_wire(bare->sim, (struct sim_wire){.agent_seconds = 3600, .vl15_queue = 3});
    for (int i = 0; i < 8; i++)
        send_get(bare, "left/P1");
    assert_int_equal(sim_counts(bare->sim).vl15_drops, 5);
    send_get(bare, "right/P1");
    assert_int_equal(sim_counts(bare->sim).vl15_drops, 5);
    assert_int_not_equal(bare_sim_receive(bare, mad), RECEIPT_PACKET);
}

static void an_answer_takes_each_hop_twice(void **state)
{
    struct bare_sim *bare = *state;
    const double hop = 0.005;
    uint8_t mad[MAD_BYTES];
    sim_set_wire(bare->sim, (struct sim_wire){.hop_seconds = hop});
    double sent = monotonic_seconds();
    send_get(bare, "right/P1");
    while (bare->transport->ops->receive(bare->transport, &(struct mad_packet){.bytes = mad},
                                         1000) != RECEIPT_PACKET)
        continue;
    unsigned hops = bare_sim_port(bare, "right/P0")->route->hops;
    assert_true(hops > 0 && monotonic_seconds() - sent >= 2 * hops * hop);
}

/* A chain a node keeps one request at each, so even the shortest queue drops nothing. */
static void a_push_with_a_wide_window_overruns_no_queue(void **state)
{
    (void)state;
    char *tree = net_two_levels(4, 2, 1, 8);
    char *net = xasprintf("%s#sim manager h1\n#sim wire 5 50 1\n", tree);
    struct session *session =
        open_with((struct session_options){.topology = rig_file(rig_folder(), "net", net)},
                  "qos TRUE\nmax_wire_smps 32\ntransaction_timeout 60000\n");
    rig_ok(session, "set all low 0:64,1:64,2:64,3:64,4:64,5:64,6:64,7:128");
    assert_contains(rig_ok(session, "push").result.text, "80 ports");
    assert_int_equal(sim_counts(session->sim).vl15_drops, 0);
    session_close(session);
    free(net);
    free(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_come_before_the_file_and_that_before_the_defaults),
        cmocka_unit_test(extreme_values_are_replaced_and_said),
        cmocka_unit_test(the_engine_retries_as_often_as_the_file_says),
        cmocka_unit_test_setup_teardown(a_full_vl15_queue_drops_smps_to_that_node_alone,
                                        bare_sim_set_up, bare_sim_tear_down),
        cmocka_unit_test_setup_teardown(an_answer_takes_each_hop_twice, bare_sim_set_up,
                                        bare_sim_tear_down),
        cmocka_unit_test(a_push_with_a_wide_window_overruns_no_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
