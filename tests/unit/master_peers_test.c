/* Other subnet managers: refusing, yielding, standing by and taking over. */
#include "sm/master/core.h"
#include "support/master_rig.h"

enum {
    HANDOVER = 1,
    ACKNOWLEDGE,
    DISABLE,
    STANDBY
};

static void it_does_not_start_where_a_master_answers(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), 0, MANAGER_MASTER);
    assert_contains(refusal_to_start(&rig).text, "a master subnet manager answers at h3/P1");
    assert_int_equal(sim_counts(rig.sim).sets, 0);
    assert_int_equal(sim_counts(rig.sim).listens, 0);
    subnet_rig_close(&rig);
}

static void it_hands_over_to_a_higher_priority_only(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(small_tree(), (struct subnet_files){"sm_priority 5\n"});
    struct sim_port *rival = subnet_rig_port(&rig, "h3");
    enum severity severity;
    sim_set_other_sm(rig.sim, rival, 4, MANAGER_STANDBY);
    rig_sweep(rig.session);
    assert_int_equal(sim_other_sm_control(rig.sim, rival), 0);

    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h2"), 6, MANAGER_STANDBY);
    subnet_rig_await(&rig, !master_is_active(rig.session->master));
    assert_int_equal(sim_other_sm_control(rig.sim, subnet_rig_port(&rig, "h2")), HANDOVER);
    assert_contains(master_status(rig.session->master, &severity).text, "standby SM");
    assert_true(rig_logged(rig.session, "yielded to the subnet manager at h2/P1"));
    rig_ok(rig.session, "set leaf1/P3 limit 4");
    subnet_rig_close(&rig);
}

static struct sa_reply send_sm_info(struct subnet_rig *rig, unsigned control, unsigned priority,
                                    uint64_t key)
{
    uint8_t mad[MAD_BYTES] = {UMAD_BASE_VERSION, IB_SMI_CLASS, 1,
                              control ? IB_MAD_METHOD_SET : IB_MAD_METHOD_GET};
    uint8_t *info = mad + IB_SMP_DATA_OFFS;
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, IB_ATTR_SMINFO);
    mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, control);
    mad_set_field64(info, 0, IB_SMINFO_GUID_F, subnet_rig_peek(rig, "h3").guid);
    mad_set_field64(info, 0, IB_SMINFO_KEY_F, key);
    mad_set_field(info, 0, IB_SMINFO_PRIO_F, priority);
    mad_set_field(info, 0, IB_SMINFO_STATE_F, MANAGER_MASTER);
    return subnet_rig_send(rig, "h3", mad);
}

static unsigned announced_state(struct subnet_rig *rig)
{
    return wire_field(send_sm_info(rig, 0, 0, 0).mad + IB_SMP_DATA_OFFS, IB_SMINFO_STATE_F);
}

static void sm_info_is_answered_and_obeyed_with_the_key(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_open(small_tree(), (struct subnet_files){"sm_priority 5\nsm_key 0x77\n"});
    const uint8_t *info = send_sm_info(&rig, 0, 0, 0).mad + IB_SMP_DATA_OFFS;
    assert_int_equal(wire_field64(info, IB_SMINFO_GUID_F), subnet_rig_peek(&rig, "h0").guid);
    assert_int_equal(wire_field(info, IB_SMINFO_STATE_F), MANAGER_MASTER);
    assert_int_equal(wire_field(info, IB_SMINFO_PRIO_F), 5);
    assert_int_equal(wire_field64(info, IB_SMINFO_KEY_F), 0x77);

    assert_int_not_equal(send_sm_info(&rig, STANDBY, 9, 1).status, 0);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), 4, MANAGER_STANDBY);
    assert_int_equal(send_sm_info(&rig, HANDOVER, 4, 0x77).status, 0);
    subnet_rig_await(&rig,
                     sim_other_sm_control(rig.sim, subnet_rig_port(&rig, "h3")) == ACKNOWLEDGE);
    assert_true(master_is_active(rig.session->master));

    assert_int_equal(send_sm_info(&rig, HANDOVER, 9, 0x77).status, 0);
    assert_false(master_is_active(rig.session->master));
    subnet_rig_close(&rig);
}

static void a_stronger_sm_that_is_discovering_is_left_to_become_master(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(small_tree(), with_qos);
    struct sim_port *rival = subnet_rig_port(&rig, "h2");
    sim_set_other_sm(rig.sim, rival, 6, MANAGER_DISCOVERING);
    subnet_rig_await(&rig, announced_state(&rig) == MANAGER_STANDBY);
    assert_true(master_is_active(rig.session->master));
    sim_set_other_sm(rig.sim, rival, -1, 0);
    subnet_rig_await(&rig, announced_state(&rig) == MANAGER_MASTER);

    sim_set_other_sm(rig.sim, rival, 6, MANAGER_DISCOVERING);
    subnet_rig_await(&rig, announced_state(&rig) == MANAGER_STANDBY);
    sim_set_other_sm(rig.sim, rival, 6, MANAGER_MASTER);
    subnet_rig_await(&rig, !master_is_active(rig.session->master));
    subnet_rig_close(&rig);
}

static void only_an_m_key_keeps_the_sm_key_secret(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), (struct subnet_files){"sm_key 0x77\n"});
    struct session_options options = subnet_rig_options(&rig);
    sim_set_m_key(rig.sim, NULL, options.m_key = 5, 1);
    rig.session = rig_open(options);
    uint8_t mad[MAD_BYTES];
    struct sa_reply reply = send_sm_info(&rig, 0, 0, 0);
    assert_int_equal(wire_field64(reply.mad + IB_SMP_DATA_OFFS, IB_SMINFO_KEY_F), 0);
    memcpy(mad, reply.mad, sizeof mad);
    mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 0);
    mad_set_field64(mad, 0, IB_MAD_MKEY_F, 5);
    reply = subnet_rig_send(&rig, "h3", mad);
    assert_int_equal(wire_field64(reply.mad + IB_SMP_DATA_OFFS, IB_SMINFO_KEY_F), 0x77);
    subnet_rig_close(&rig);
}

static void a_second_master_is_warned_of(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(small_tree(), (struct subnet_files){"sm_priority 5\n"});
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), 4, MANAGER_MASTER);
    subnet_rig_await(&rig, rig_logged(rig.session, "a second master answers at h3/P1"));
    assert_true(master_is_active(rig.session->master));
    subnet_rig_close(&rig);
}

#define QUICK_POLLS "sminfo_polling_timeout 50\npolling_retry_number 2\n"

/* Beside a master at h3 that has brought the fabric up. */
static struct subnet_rig open_standby(const char *opensm)
{
    struct subnet_rig rig = subnet_rig_make(small_tree(), (struct subnet_files){opensm});
    struct session_options options = subnet_rig_options(&rig);
    sim_bring_up(rig.sim);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), 3, MANAGER_MASTER);
    options.standby = true;
    rig.session = rig_open(options);
    return rig;
}

static void await_polls(struct subnet_rig *rig, unsigned polls)
{
    /* A poll asks our own port, and each other SM. */
    uint64_t goal = engine_counts(rig->session->engine).sent + 2 * (uint64_t)polls;
    subnet_rig_await(rig, engine_counts(rig->session->engine).sent >= goal);
}

static void await_takeover(struct subnet_rig *rig)
{
    const struct master *master = rig->session->master;
    subnet_rig_await(rig, master->serving && !master->sweeping);
    assert_int_equal(master->faults, 0);
    assert_int_equal(subnet_rig_peek(rig, "h2").sm_lid, subnet_rig_peek(rig, "h0").lid);
    assert_int_equal(sim_counts(rig->sim).link_downs, 0);
}

static void a_standby_writes_nothing_until_the_master_dies(void **state)
{
    (void)state;
    struct subnet_rig rig = open_standby(QOS LOW "max_op_vls 3\n" QUICK_POLLS);
    unsigned lid = subnet_rig_peek(&rig, "h2").lid;
    await_polls(&rig, 4);
    assert_int_equal(announced_state(&rig), MANAGER_STANDBY);
    assert_int_equal(sim_counts(rig.sim).sets, 0);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), -1, 0);
    await_takeover(&rig);
    assert_int_equal(subnet_rig_peek(&rig, "h2").lid, lid);
    assert_int_equal(subnet_rig_peek(&rig, "h2").reregisters, 1);
    assert_low(&rig, "h2", "0:64,1:128,2:192,3:64");
    subnet_rig_close(&rig);
}

static void a_standby_leaves_the_fabric_to_a_better_one_that_it_had_not_seen(void **state)
{
    (void)state;
    struct subnet_rig rig = open_standby(QUICK_POLLS);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h2"), 2, MANAGER_STANDBY);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), -1, 0);
    subnet_rig_await(&rig, rig_port(rig.session, "h2")->capabilities & CAP_IS_SM);
    await_polls(&rig, 4);
    assert_int_equal(sim_counts(rig.sim).sets, 0);
    subnet_rig_close(&rig);
}

static void a_standby_whose_link_is_down_waits(void **state)
{
    (void)state;
    struct subnet_rig rig = open_standby(QUICK_POLLS);
    sim_set_cable(rig.sim, subnet_rig_port(&rig, "h0"), false);
    await_polls(&rig, 12);
    assert_false(master_is_active(rig.session->master));
    subnet_rig_close(&rig);
}

static void a_standby_takes_a_handover_unless_it_is_disabled(void **state)
{
    (void)state;
    struct subnet_rig rig = open_standby("sm_priority 5\n");
    assert_int_equal(send_sm_info(&rig, DISABLE, 3, 1).status, 0);
    assert_int_equal(announced_state(&rig), MANAGER_INACTIVE);
    assert_int_not_equal(send_sm_info(&rig, HANDOVER, 3, 1).status, 0);
    assert_int_equal(send_sm_info(&rig, STANDBY, 3, 1).status, 0);
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), 3, MANAGER_STANDBY);
    assert_int_equal(send_sm_info(&rig, HANDOVER, 3, 1).status, 0);
    await_takeover(&rig);
    subnet_rig_await(&rig,
                     sim_other_sm_control(rig.sim, subnet_rig_port(&rig, "h3")) == ACKNOWLEDGE);
    subnet_rig_close(&rig);
}

static void a_second_term_relies_on_nothing_of_the_first(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_open(small_tree(), (struct subnet_files){QOS LOW QUICK_POLLS});
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), 6, MANAGER_MASTER);
    subnet_rig_await(&rig, !master_is_active(rig.session->master) && !rig.session->writing);
    unsigned lid = subnet_rig_peek(&rig, "h2").lid;
    sim_poke_route(rig.sim, subnet_rig_port(&rig, "leaf0"), lid, SIM_NO_ROUTE);
    sim_poke_arbitration(rig.sim, subnet_rig_port(&rig, "h2"), &(struct arbitration){0});
    sim_set_other_sm(rig.sim, subnet_rig_port(&rig, "h3"), -1, 0);
    await_takeover(&rig);
    assert_int_not_equal(sim_peek_route(rig.sim, subnet_rig_port(&rig, "leaf0"), lid),
                         SIM_NO_ROUTE);
    assert_low(&rig, "h2", "0:64,1:128,2:192,3:64");
    assert_int_equal(subnet_rig_peek(&rig, "h2").reregisters, 2);
    subnet_rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_does_not_start_where_a_master_answers),
        cmocka_unit_test(it_hands_over_to_a_higher_priority_only),
        cmocka_unit_test(sm_info_is_answered_and_obeyed_with_the_key),
        cmocka_unit_test(a_stronger_sm_that_is_discovering_is_left_to_become_master),
        cmocka_unit_test(only_an_m_key_keeps_the_sm_key_secret),
        cmocka_unit_test(a_second_master_is_warned_of),
        cmocka_unit_test(a_standby_writes_nothing_until_the_master_dies),
        cmocka_unit_test(a_standby_leaves_the_fabric_to_a_better_one_that_it_had_not_seen),
        cmocka_unit_test(a_standby_whose_link_is_down_waits),
        cmocka_unit_test(a_standby_takes_a_handover_unless_it_is_disabled),
        cmocka_unit_test(a_second_term_relies_on_nothing_of_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
