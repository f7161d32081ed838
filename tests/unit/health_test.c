/* Links lost and degraded, and the master SM's state. */
#include "sm/session/health.h"
#include "sm/sim/control.h"
#include "support/rig.h"

static const char net[] = "Hca 1 \"a\"\n[1] \"s1\"[1]\n\n"
                          "Hca 1 \"b\"\n[1] \"s2\"[1]\n\n"
                          "Switch 4 \"s1\"\n[1] \"a\"[1]\n[2] \"s2\"[2]\n[3] \"s2\"[3]\n\n"
                          "Switch 4 \"s2\"\n[1] \"b\"[1]\n[2] \"s1\"[2]\n[3] \"s1\"[3]\n";

static int open_fabric(void **state)
{
    struct error error;
    struct sim *sim = sim_from_text(net, "net", &error);
    if (!sim)
        fail_msg("%s", error.text);
    sim_bring_up(sim);
    sim_set_other_sm(sim, sim_port_named(sim, "a"), 5, MANAGER_MASTER);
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

static const struct link_faults *after_cable(struct session *session, const char *name, bool in)
{
    session_go_live(session);
    assert_true(sim_set_cable(session->sim, sim_port_named(session->sim, name), in));
    session_sleep(session, 2);
    return health_links(session);
}

static void a_lost_link_is_listed_once_until_it_is_back(void **state)
{
    struct session *session = *state;
    assert_int_equal(health_links(session)->links.count, 0);
    const struct link_faults *faults = after_cable(session, "s1/P3", false);
    assert_int_equal(faults->links.count, 1);
    assert_int_equal(faults->lost, 1);
    assert_string_equal(port_name(faults->links.at[0].port).text, "s1/P3");
    assert_string_equal(port_name(faults->links.at[0].peer).text, "s2/P3");
    assert_int_equal(after_cable(session, "s1/P3", true)->links.count, 0);
}

static void a_host_that_is_gone_keeps_its_name_and_the_newest_is_first(void **state)
{
    struct session *session = *state;
    after_cable(session, "s1/P3", false);
    const struct link_faults *faults = after_cable(session, "b", false);
    assert_int_equal(faults->lost, 2);
    assert_string_equal(port_name(faults->links.at[0].port).text, "s2/P1");
    assert_string_equal(port_name(faults->links.at[0].peer).text, "b/P1");
    assert_false(faults->links.at[0].peer->node->present);
}

static const struct link_faults *after_narrowing(struct session *session, const char *name)
{
    struct port *port = rig_port(session, name);
    port->rate.lanes = port->peer->rate.lanes = 1;
    session->fabric->topology_revision++;
    return health_links(session);
}

static void a_link_that_slows_is_degraded_once(void **state)
{
    const struct link_faults *faults = after_narrowing(*state, "s2/P3");
    assert_int_equal(faults->links.count, 1);
    assert_int_equal(faults->degraded, 1);
    assert_int_equal(faults->links.at[0].usual.lanes, 4);
}

static void a_link_that_was_slow_from_the_start_is_degraded(void **state)
{
    struct session *session = *state;
    health_free(session->health);
    session->health = NULL;
    const struct link_faults *faults = after_narrowing(session, "s2/P3");
    assert_int_equal(faults->degraded, 1);
    assert_string_equal(port_name(faults->links.at[0].port).text, "s1/P3");
}

/* Like a session that begins with these links at DDR, between ends that support more. */
static const struct link_faults *found_at_ddr(struct session *session, const char *const *names)
{
    health_free(session->health);
    session->health = NULL;
    for (; *names; names++) {
        struct port *port = rig_port(session, *names);
        port->rate.speed = port->peer->rate.speed = SPEED_DDR;
    }
    return health_links(session);
}

static void a_link_with_no_faster_like_is_held_against_its_ends(void **state)
{
    enum link_speed supported = rig_port(*state, "a")->rate.speed;
    const struct link_faults *faults = found_at_ddr(*state, (const char *[]){"s1/P2", "s1/P3", 0});
    assert_int_equal(faults->degraded, 2);
    assert_int_equal(faults->links.at[0].usual.speed, supported);
}

static void a_fabric_of_slower_cables_is_not_degraded(void **state)
{
    const char *all[] = {"a", "b", "s1/P2", "s1/P3", NULL};
    assert_int_equal(found_at_ddr(*state, all)->degraded, 0);
}

static void the_master_is_followed_as_it_falls_silent_and_goes(void **state)
{
    struct session *session = *state;
    struct sim_port *host = sim_port_named(session->sim, "a");
    assert_int_equal(health_master(session).presence, MASTER_UNKNOWN);
    session_go_live(session);
    assert_string_equal(health_master_text(health_master(session)).text, "master SM is a");

    sim_set_faults(session->sim, &(struct sim_faults){.drop_request = 1, .attribute = 0x20});
    session_sleep(session, 2);
    assert_int_equal(health_master(session).presence, MASTER_SILENT);
    assert_true(rig_logged(session, "master SM a does not answer"));

    sim_set_faults(session->sim, NULL);
    sim_set_other_sm(session->sim, host, -1, 0);
    session_sleep(session, 2);
    assert_int_equal(health_master(session).presence, MASTER_NONE);
}

static void our_own_master_is_ours(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    assert_int_equal(health_master(session).presence, MASTER_OURS);
    assert_int_equal(health_links(session)->links.count, 0);
    session_close(session);
}

static void a_replay_loses_a_link_when_it_was_lost(void **state)
{
    struct label path = label_printf("%s/pulled.jsonl", rig_folder());
    struct session_options options = {.demo = "quiet", .stepped_clock = true, .record = path.text};
    struct session *session = rig_open(options);
    (void)state;
    rig_ok(session, "sleep 5");
    rig_ok(session, "cable leaf1/P10 pull");
    rig_ok(session, "sleep 30");
    session_close(session);

    session = rig_open((struct session_options){.replay = path.text, .stepped_clock = true});
    for (int round = 0; round < 2; round++) {
        rig_ok(session, "seek start");
        assert_int_equal(health_links(session)->lost, 0);
        assert_int_equal(session->log_count - session->first_news, 0);
        rig_ok(session, "seek end");
        assume(health_links(session)->lost == 1);
        assert_float_equal(session_now(session) - health_links(session)->links.at->since, 30, 2);
        assert_int_equal(session->log_count - session->first_news, 2);
    }
    session_close(session);
}

#define on_fabric(test) cmocka_unit_test_setup_teardown(test, open_fabric, close_fabric)

int main(void)
{
    const struct CMUnitTest tests[] = {
        on_fabric(a_lost_link_is_listed_once_until_it_is_back),
        on_fabric(a_host_that_is_gone_keeps_its_name_and_the_newest_is_first),
        on_fabric(a_link_that_slows_is_degraded_once),
        on_fabric(a_link_that_was_slow_from_the_start_is_degraded),
        on_fabric(a_link_with_no_faster_like_is_held_against_its_ends),
        on_fabric(a_fabric_of_slower_cables_is_not_degraded),
        on_fabric(the_master_is_followed_as_it_falls_silent_and_goes),
        cmocka_unit_test(our_own_master_is_ours),
        cmocka_unit_test(a_replay_loses_a_link_when_it_was_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
