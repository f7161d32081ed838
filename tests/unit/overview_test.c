/* What the Overview gathers, against the simulated fabric's own truth. */
#include "sm/sim/control.h"
#include "support/rig.h"
#include "ui/views/overview.h"

#include <infiniband/mad.h>
#include <math.h>

static struct session *session;
static struct digest digest;

static void run_for(double seconds)
{
    session_go_live(session);
    session_sleep(session, seconds);
    do
        digest_step(&digest, session);
    while (digest.next_node);
}

static int open_demo(void **state)
{
    (void)state;
    session = rig_open_demo("default");
    return 0;
}

static int close_demo(void **state)
{
    (void)state;
    vec_free(&digest.switches);
    digest = (struct digest){0};
    session_close(session);
    return 0;
}

static struct heat heat_of(const char *port, enum measure measure)
{
    return digest_heat(&digest, rig_port(session, port)->node, measure);
}

/* EVERY_VL for the total. */
static double truly_delivered(int vl)
{
    double gbps = 0;
    fabric_each_port (port, session->fabric) {
        if (!port->peer || !node_is_host(port->peer->node))
            continue;
        struct sim_traffic truth = sim_peek_traffic(session->sim, sim_port_of(session->sim, port));
        for (int each = 0; each < DATA_VLS; each++)
            gbps += vl == EVERY_VL || vl == each ? truth.gbps[each] : 0;
    }
    return 1e9 * gbps;
}

static void assert_close(double measured, double truth)
{
    if (!(fabs(measured - truth) <= 0.01 * truth))
        fail_msg("%g, and not %g", measured, truth);
}

static void throughput_is_what_hosts_receive_on_each_vl(void **state)
{
    (void)state;
    run_for(4);
    assert_true(digest.throughput.total > 0);
    assert_close(digest.throughput.total, truly_delivered(EVERY_VL));
    for (int vl = 0; vl < DATA_VLS; vl++)
        assert_close(digest.throughput.vl[vl], truly_delivered(vl));
    assert_int_equal(digest.throughput.ports, 32);
}

static void totals_alone_are_of_unknown_vl(void **state)
{
    (void)state;
    struct sim_port *leaf = sim_port_named(session->sim, "leaf1");
    struct sim_device device = sim_get_device(session->sim, leaf);
    device.counters = COUNTERS_TOTALS;
    sim_set_device(session->sim, NULL, &device);
    run_for(4);
    assert_true(digest.throughput.total > 0);
    assert_close(digest.throughput.unknown_vl, truly_delivered(EVERY_VL));
    for (int vl = 0; vl < DATA_VLS; vl++)
        assert_true(digest.throughput.vl[vl] == 0);
}

static void a_cell_is_its_worst_port_and_a_hosts_errors_are_its_leafs(void **state)
{
    (void)state;
    run_for(2);
    sim_add_errors(session->sim, sim_port_named(session->sim, "gpu03"), IB_PC_ERR_SYM_F, 150);
    run_for(12);
    assert_int_equal(heat_of("leaf1/P1", MEASURE_LOAD).grade, GRADE_TOP);
    assert_int_equal(heat_of("leaf1/P1", MEASURE_ERRORS).grade, GRADE_HIGH);
    assert_string_equal(port_name(heat_of("leaf1/P1", MEASURE_ERRORS).port).text, "gpu03/P1");
    assert_int_equal(heat_of("leaf2/P1", MEASURE_ERRORS).grade, GRADE_IDLE);
}

static void a_silent_switch_is_unknown_and_not_idle(void **state)
{
    (void)state;
    run_for(3);
    sim_set_silent(session->sim, sim_port_named(session->sim, "spine2"), true);
    run_for(3);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        assert_int_equal(heat_of("spine2/P1", measure).grade, GRADE_UNKNOWN);
    sim_set_silent(session->sim, sim_port_named(session->sim, "leaf2"), true);
    run_for(3);
    assert_true(digest.throughput.unmeasured >= 8);
}

#define on_demo(test) cmocka_unit_test_setup_teardown(test, open_demo, close_demo)

int main(void)
{
    const struct CMUnitTest tests[] = {
        on_demo(throughput_is_what_hosts_receive_on_each_vl),
        on_demo(totals_alone_are_of_unknown_vl),
        on_demo(a_cell_is_its_worst_port_and_a_hosts_errors_are_its_leafs),
        on_demo(a_silent_switch_is_unknown_and_not_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
