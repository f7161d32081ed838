/* Reading ports, and noticing what changes behind our back. */
#include "sm/mad/read.h"
#include "sm/sim/control.h"
#include "support/rig.h"

static const char net[] = "Hca 1 \"a\"\n[1] \"sw\"[1]\n\n"
                          "Hca 1 \"b\"\n[1] \"sw\"[2]\n\n"
                          "Rt 1 \"gateway\"\n[1] \"sw\"[3]\n\n"
                          "Hca 1 \"c\"\n[1] \"sw\"[4]\n\n"
                          "Switch 6 \"sw\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n[3] \"gateway\"[1]\n"
                          "[4] \"c\"[1]\n";

static int open_fabric(void **state)
{
    struct error error;
    struct sim *sim = sim_from_text(net, "net", &error);
    if (!sim)
        fail_msg("%s", error.text);
    struct sim_device device = sim_get_device(sim, sim_port_named(sim, "sw"));
    device.vls = 15;
    device.low_cap = 64;
    device.high_cap = 40;
    device.enhanced_port0 = true;
    sim_set_device(sim, NULL, &device);
    sim_bring_up(sim);
    *state = rig_open((struct session_options){.sim = sim, .stepped_clock = true});
    return 0;
}

static int close_fabric(void **state)
{
    struct sim *sim = ((struct session *)*state)->sim;
    session_close(*state);
    sim_close(sim);
    return 0;
}

static const char *last_news(const struct session *session)
{
    return session->log_count ? session->log[(session->log_count - 1) % LOG_ENTRIES].text : "";
}

static void every_block_and_row_of_every_kind_of_port_is_read(void **state)
{
    struct session *session = *state;
    struct arbitration tables = {.high.count = 40, .low.count = 64, .limit = 9};
    for (unsigned i = 0; i < VLARB_ENTRIES; i++) {
        tables.low.entry[i] = (struct vlarb_entry){i % DATA_VLS, i + 1};
        tables.high.entry[i % 40] = (struct vlarb_entry){i % 3, 200 - i};
    }
    static const char *const names[] = {"b/P1", "gateway/P1", "sw/P0", "sw/P2"};
    const struct sl2vl row = {{14, 15, 1}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        unsigned last_input = port_input_count(rig_port(session, names[i])) - 1;
        sim_poke_arbitration(session->sim, sim_port_named(session->sim, names[i]), &tables);
        sim_poke_sl2vl(session->sim, sim_port_named(session->sim, names[i]), last_input, &row);
    }
    assert_int_equal(
        read_ports(session, NULL, READ_PORT_INFO | READ_WHOLE, PRIORITY_OPERATOR, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct port *port = rig_port(session, names[i]);
        struct arbitration live;
        assert_true(port_arbitration(port, STAGE_LIVE, &live));
        assert_memory_equal(&live, &tables, sizeof live);
        assert_memory_equal(port_row(port, STAGE_LIVE, port_input_count(port) - 1), &row,
                            sizeof row);
    }
    assert_null(port_common_row(rig_port(session, "sw/P2"), STAGE_LIVE));
}

static void an_overview_reads_a_few_rows_and_leaves_the_rest_unknown(void **state)
{
    struct session *session = *state;
    struct port *port = rig_port(session, "sw/P1");
    read_ports(session, NULL, READ_OVERVIEW, PRIORITY_OPERATOR, NULL);
    for (unsigned input = 0; input < port_input_count(port); input++)
        assert_int_equal(port_row(port, STAGE_LIVE, input) != NULL, input % 2 == 0 && input < 6);
    uint64_t mads = sim_counts(session->sim).mads;
    read_ports(session, NULL, READ_OVERVIEW | READ_MISSING, PRIORITY_OPERATOR, NULL);
    assert_int_equal(sim_counts(session->sim).mads, mads);
}

static void a_silent_node_costs_one_request_and_is_stale(void **state)
{
    struct session *session = *state;
    sim_set_silent(session->sim, sim_port_named(session->sim, "b"), true);
    assert_int_equal(read_ports(session, NULL, READ_WHOLE, PRIORITY_OPERATOR, NULL), 1);
    assert_int_equal(engine_counts(session->engine).timeouts, 1);
    assert_true(rig_port(session, "b")->node->stale);
    assert_non_null(rig_port(session, "c")->live.low);
}

static void drift_and_cables_are_noticed(void **state)
{
    struct session *session = *state;
    struct port *port = rig_port(session, "sw/P2");
    struct sim_port *real = sim_port_of(session->sim, port);
    session_go_live(session);
    sim_poke_arbitration(session->sim, real, &(struct arbitration){.low = {1, {{3, 33}}}});
    sim_poke_sl2vl(session->sim, real, SIM_EVERY_INPUT, &(struct sl2vl){{7}});
    session_sleep(session, 2);
    assert_string_equal(vlarb_format(port->live.low).text, "3:33");
    assert_int_equal(port_row(port, STAGE_LIVE, 5)->vl[0], 7);

    sim_set_cable(session->sim, real, false);
    session_sleep(session, 2);
    assert_string_equal(last_news(session), "the link at sw/P2 went down");
    assert_int_equal(fabric_count_nodes(session->fabric, NODE_CA), 2);
    sim_set_cable(session->sim, real, true);
    session_sleep(session, 2);
    assert_string_equal(port->peer->node->name, "b");
    assert_non_null(port->peer->live.low);
}

static void the_master_is_found(void **state)
{
    struct session *session = *state;
    sim_set_other_sm(session->sim, sim_port_named(session->sim, "b"), 9, MANAGER_STANDBY);
    sim_set_other_sm(session->sim, sim_port_named(session->sim, "c"), 3, MANAGER_MASTER);
    session_go_live(session);
    assert_contains(rig_ok(session, "show").output, "the master SM is at c/P1");
    assert_int_equal(session->managers.count, 2);
}

static void losing_the_local_port_keeps_the_draft(void **state)
{
    struct session *session = *state;
    struct port *port = rig_port(session, "sw/P2");
    session_go_live(session);
    rig_ok(session, "set sw/P2 limit 7");
    sim_set_local_port_gone(session->sim, true);
    session_sleep(session, 2);
    assert_contains(last_news(session), "is gone, so all that is shown is stale");
    assert_true(port->node->stale);
    assert_int_equal(port->draft.limit, 7);
}

static void a_master_announces_a_lost_link_too(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    session_go_live(session);
    rig_ok(session, "cable gpu03 pull");
    rig_sweep(session);
    session_sleep(session, 2);
    assert_true(rig_logged(session, "the link at leaf1/P3 went down"));
    session_close(session);
}

#define on_fabric(test) cmocka_unit_test_setup_teardown(test, open_fabric, close_fabric)

int main(void)
{
    const struct CMUnitTest tests[] = {
        on_fabric(every_block_and_row_of_every_kind_of_port_is_read),
        on_fabric(an_overview_reads_a_few_rows_and_leaves_the_rest_unknown),
        on_fabric(a_silent_node_costs_one_request_and_is_stale),
        on_fabric(drift_and_cables_are_noticed),
        cmocka_unit_test(a_master_announces_a_lost_link_too),
        on_fabric(the_master_is_found),
        on_fabric(losing_the_local_port_keeps_the_draft),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
