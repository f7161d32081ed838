/* The torus demo at the prompt: its file, its monitor, and what commands say of it. */
#include "qos/config/side_files.h"
#include "sm/master.h"
#include "sm/session/review.h"
#include "sm/sim/control.h"
#include "support/findings.h"
#include "support/rig.h"

#include <infiniband/mad.h>

#define SEED "xp_link 0x200000 0x200005\nyp_link 0x200000 0x200001\n"
#define SHAPE "torus 5 5 1\n" SEED

static void write_torus(struct session *session, const char *text)
{
    rig_file(state_path(session->state), TORUS_FILE_NAME, text);
}

static void a_fix_waits_for_a_reload_and_a_trial_and_is_then_in_force(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    write_torus(session, SHAPE "port_order 5 # first\n");
    assert_contains(rig_run(session, "check --fix").result.text,
                    "torus-2QoS.conf has changed on disk");
    rig_ok(session, "reload");
    assert_contains(rig_ok(session, "check").output, "torus-2QoS.conf:4: warning");

    struct findings findings = {0};
    struct error error;
    review_all(session, &findings);
    assert_false(
        review_apply_fix(session, findings_expect(&findings, "syntax", "port 0"), NULL, &error));
    assert_contains(error.text, "check --fix");
    findings_free(&findings);

    rig_ok(session, "set h-1-1 low 0:32,1:96");
    rig_ok(session, "push --confirm 60");
    assert_contains(rig_run(session, "check --fix").result.text, "waits to be confirmed");
    rig_ok(session, "confirm");
    assert_contains(rig_ok(session, "check --fix").output, "torus-2QoS.conf:4: fixed");
    assert_string_equal(config_torus_document(workspace_applied(session->workspace))->text,
                        SHAPE "# first\nport_order 5\n");
    assert_lacks(rig_ok(session, "check").output, "torus-2QoS.conf");
    session_close(session);
}

static void a_file_that_the_fabric_does_not_fit_is_not_taken(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    struct error error;
    write_torus(session, "torus 6 5 1\n" SEED);
    assert_contains(rig_run(session, "reload").result.text, "the fabric does not fit");
    assert_false(master_reload(session->master, &error));
    assert_contains(error.text, "the fabric does not fit");
    assert_string_equal(master_routing(session->master).text, "torus-2QoS");
    session_close(session);
}

static void damage_that_no_file_would_fit_does_not_bar_a_reload(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    struct error error;
    sim_set_power(session->sim, sim_port_of(session->sim, rig_port(session, "sw-1-0/P1")), false);
    sim_set_power(session->sim, sim_port_of(session->sim, rig_port(session, "sw-2-2/P1")), false);
    rig_sweep(session);
    assert_contains(rig_run(session, "check").output, "no seed has all its switches");
    assert_true(master_reload(session->master, &error));
    session_close(session);
}

static void a_saved_key_that_the_master_has_not_taken_is_named(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    struct error error;
    rig_ok(session, "option qos_high_limit 1");
    assert_lacks(rig_ok(session, "save").result.text, "SIGHUP");
    rig_ok(session, "option routing_engine updn");
    assert_contains(rig_ok(session, "save").result.text, "its old routing_engine until SIGHUP");
    assert_contains(rig_ok(session, "reload").result.text, "its old routing_engine until SIGHUP");
    assert_string_equal(master_routing(session->master).text, "torus-2QoS");
    assert_true(master_reload(session->master, &error));
    assert_string_equal(master_routing(session->master).text, "updn");
    assert_lacks(rig_ok(session, "reload").result.text, "SIGHUP");
    session_close(session);
}

static void path_says_who_chose_the_sl(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    assert_contains(rig_ok(session, "path h-4-0 h-1-0").output, "SL 1 from the routing engine");
    rig_ok(session, "option routing_engine updn");
    assert_contains(rig_ok(session, "path h-4-0 h-1-0").output, "SL 0 from the partition");
    session_close(session);
}

static _Atomic unsigned counter_sls[FABRIC_MAX_LID + 1]; /* a set for each LID */

static bool note_sl(struct transport *transport, const struct mad_packet *packet, int timeout_ms)
{
    if (mad_get_field(packet->bytes, 0, IB_MAD_MGMTCLASS_F) == IB_PERFORMANCE_CLASS)
        counter_sls[packet->address.lid] |= 1U << packet->address.sl;
    return rig_transport_ops->send(transport, packet, timeout_ms);
}

/* The master is the local port, so each end port's SL to the SA has that path's dateline bits. */
static void counters_are_asked_for_with_the_dateline_bits(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    rig_intercept(session, (struct transport_ops){.send = note_sl});
    rig_ok(session, "counters all");
    unsigned seen = 0;
    fabric_each_port (port, session->fabric) {
        assert_int_equal(counter_sls[port_agent(port)->lid], 1U << port_agent(port)->sm_sl);
        seen |= counter_sls[port_agent(port)->lid];
    }
    assert_int_equal(seen, 0xf);
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fix_waits_for_a_reload_and_a_trial_and_is_then_in_force),
        cmocka_unit_test(a_file_that_the_fabric_does_not_fit_is_not_taken),
        cmocka_unit_test(damage_that_no_file_would_fit_does_not_bar_a_reload),
        cmocka_unit_test(a_saved_key_that_the_master_has_not_taken_is_named),
        cmocka_unit_test(path_says_who_chose_the_sl),
        cmocka_unit_test(counters_are_asked_for_with_the_dateline_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
