/* What `counters` prints of a simulated fabric. */
#include "support/one_link.h"

#include <infiniband/mad.h>

static json_int_t vl_bytes(struct session *session, const char *flags, size_t line, size_t vl)
{
    const char *text = rig_ok(session, "counters sw/P3 --json %s", flags).output;
    for (; line; line--)
        text = strchr(text, '\n') + 1;
    json_t *port = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    json_t *bytes =
        json_object_get(json_array_get(json_object_get(port, "vls"), vl), "transmit_bytes");
    json_int_t count = bytes ? json_integer_value(bytes) : -1;
    json_decref(port);
    return count;
}

static void measured_lanes_are_in_every_format(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    const char *text = rig_ok(session, "counters sw/P3 --format prometheus").output;
    assert_contains(text, "port=\"3\"} 12500000000\n");
    assert_contains(text, "ibqos_vl_transmit_bytes_total{node=\"sw\",guid=\"0x");
    assert_contains(text, "port=\"3\",vl=\"1\"} 9375000000\n");
    assert_contains(text, "port=\"3\",vl=\"1\"} 0.75\n");
    assert_contains(text, "ibqos_simulated 1\n");
    assert_contains(rig_ok(session, "counters sw/P3 --format csv").output,
                    ",3,1,sl64,,75000000000,,,0.75,0.75,,,18750000000,");
    assert_contains(rig_ok(session, "counters sw/P3").output,
                    "75.0 Gb/s              75.0%  75.0%                   28125000000");
    assert_int_equal(vl_bytes(session, "--interval 2 --count 2", 1, 1), 7 * 9375000000);
    assert_contains(rig_ok(session, "counters c --json").output, "{\"sl\":1,\"receive_bytes\":");
    assert_contains(rig_run(session, "counters --format xml").result.text, "table, csv, json or");
    session_close(session);
}

static void lanes_that_are_not_measured_are_absent(void **state)
{
    static const char *const kinds[] = {"totals", "echo", "mute", "basic"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct session *session =
            one_link_open((struct session_options){0},
                          label_printf("#sim device * counters=%s\n", kinds[i]).text);
        const char *text = rig_ok(session, "counters --format prometheus").output;
        assert_contains(text, "ibqos_port_transmit_bytes_total{");
        assert_contains(text, "ibqos_vl_configured_share{");
        assert_lacks(text, "ibqos_vl_transmit");
        assert_lacks(text, "ibqos_vl_opcode");
        assert_lacks(text, "ibqos_sl_");
        assert_int_equal(vl_bytes(session, "", 0, 1), -1);
        session_close(session);
    }
}

static void a_stuck_counter_is_named_and_left_out(void **state)
{
    struct session *session =
        one_link_open((struct session_options){0}, "#sim device * counters=sl32\n");
    (void)state;
    const char *text = rig_ok(session, "counters sw/P3 --interval 3 --format prometheus").output;
    assert_contains(text, "port=\"3\",vl=\"0\"} 9375000000\n");
    assert_contains(text, "port=\"3\",vl=\"1\",field=\"transmit_bytes\"} 1\n");
    assert_lacks(text, "17179869180");
    assert_contains(rig_ok(session, "counters sw/P3").output, "VL1    saturated");
    session_close(session);
}

static void a_dead_port_has_no_counters(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    sim_set_silent(session->sim, sim_port_named(session->sim, "a"), true);
    struct rig_answer answer = rig_ok(session, "counters --json");
    assert_contains(answer.result.text, "1 of 6 ports did not answer");
    assert_contains(answer.output, "\"source\":\"stale\",\"answering\":0,\"capacity");
    answer = rig_run(session, "counters a --format prometheus");
    assert_int_equal(answer.status, STATUS_FAILED);
    assert_lacks(answer.output, "_total");
    session_close(session);
}

static void a_link_that_is_down_is_not_idle(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    const char *text = rig_ok(session, "counters sw/P4").output;
    assert_contains(text, " down ");
    assert_lacks(text, "b/s");
    assert_lacks(text, "%");
    text = rig_ok(session, "counters sw/P4 --json").output;
    assert_contains(text, "\"source\":\"down\"");
    assert_contains(text, "\"link_downs\":");
    assert_lacks(text, "_bps");
    assert_lacks(text, "share");
    assert_lacks(rig_ok(session, "counters sw/P4 --format prometheus").output, "capacity");
    session_close(session);
}

static void every_format_says_that_it_is_simulated(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    assert_contains(rig_ok(session, "counters sw/P3").output, "simulated");
    assert_contains(rig_ok(session, "counters sw/P3 --json").output, "\"simulated\":true");
    const char *csv = rig_ok(session, "counters sw/P3 --format csv").output;
    assert_contains(csv, ",opcode_receive_packets,simulated,stall,lost_bps,stalled_seconds,");
    assert_contains(csv, ",0,0,1,,,,,,,\n");
    session_close(session);
}

static void remap(void *context, const struct sim_event *event)
{
    static int readings;
    struct sim *sim = context;
    if (event->attribute == IB_GSI_PORT_PORT_VL_OP_PACKETS &&
        event->class == IB_PERFORMANCE_CLASS && ++readings == 2)
        sim_poke_sl2vl(sim, event->port, SIM_EVERY_INPUT, &(struct sl2vl){{1, 0}});
}

static void vl_totals_do_not_jump_when_the_map_changes(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    sim_advance(session->sim, 1000);
    sim_set_hook(session->sim, remap, session->sim);
    assert_int_equal(vl_bytes(session, "--interval 10 --count 3", 2, 0), 1030 * 3125000000);
    session_close(session);
}

static void roots_are_exported_once_there_is_a_verdict(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    assert_lacks(rig_ok(session, "counters --format prometheus").output, "congestion");
    const char *text = rig_ok(session, "counters --count 3 --format prometheus").output;
    assert_contains(text, "\nibqos_fabric_congestion_roots 1\n");
    assert_contains(text, "\nibqos_congestion_root{node=\"sw\",guid=\"0x0000000000200000\","
                          "port=\"3\",kind=\"incast\"} 1\n");
    assert_contains(strstr(text, "\nibqos_congestion_senders{"), "kind=\"incast\"} 2\n");

    rig_ok(session, "flow first remove");
    text = rig_ok(session, "counters --count 5 --format prometheus").output;
    assert_contains(text, "\nibqos_fabric_congestion_roots 0\n");
    session_close(session);
}

static void a_remote_name_stays_text(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    struct node *node = rig_port(session, "a")->node;
    (void)state;
    node_rename(node, "=cmd|\"x\",\\\x1b[2J\n");
    assert_contains(rig_ok(session, "counters ca --format csv").output,
                    ",\"'=cmd|\"\"x\"\",\\?[2J?\",0x");
    assert_contains(rig_ok(session, "counters ca --format prometheus").output,
                    "{node=\"=cmd|\\\"x\\\",\\\\?[2J?\",guid=");
    assert_contains(rig_ok(session, "counters sw/P1 --format prometheus").output,
                    ",peer_node=\"=cmd|\\\"x\\\",\\\\?[2J?\",peer_guid=");
    assert_contains(rig_ok(session, "counters ca --json").output,
                    "\"node\":\"=cmd|\\\"x\\\",\\\\?[2J?\"");
    assert_lacks(rig_ok(session, "counters ca").output, "\x1b");
    node_rename(node, "  @sum(1)");
    assert_contains(rig_ok(session, "counters ca --format csv").output, ",\"'  @sum(1)\",");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(measured_lanes_are_in_every_format),
        cmocka_unit_test(lanes_that_are_not_measured_are_absent),
        cmocka_unit_test(a_stuck_counter_is_named_and_left_out),
        cmocka_unit_test(a_dead_port_has_no_counters),
        cmocka_unit_test(a_link_that_is_down_is_not_idle),
        cmocka_unit_test(every_format_says_that_it_is_simulated),
        cmocka_unit_test(vl_totals_do_not_jump_when_the_map_changes),
        cmocka_unit_test(roots_are_exported_once_there_is_a_verdict),
        cmocka_unit_test(a_remote_name_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
