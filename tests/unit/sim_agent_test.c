/* The simulated fabric's subnet-management agents, and its faults. */
#include "sm/mad/wire.h"
#include "support/bare_sim.h"

enum {
    BAD_VALUE = IB_MAD_STS_INV_ATTR_VALUE,
    POLLING = 2,
    DISABLED = 3,
};

static const struct vlarb eight_entries = {
    8, {{0, 11}, {1, 12}, {2, 13}, {3, 14}, {4, 15}, {5, 16}, {6, 17}, {7, 18}}};

static struct mad_reply get(struct bare_sim *bare, const char *name, unsigned attribute,
                            uint32_t modifier)
{
    struct mad_request request = {0};
    smp_get(&request, bare_sim_port(bare, name), attribute, modifier);
    return bare_sim_call(bare, &request);
}

static struct mad_reply set_field(struct bare_sim *bare, const char *name, enum MAD_FIELDS field,
                                  unsigned value)
{
    struct port *port = bare_sim_port(bare, name);
    struct mad_request request = {0};
    smp_get_port_info(&request, port);
    assert_true(smp_set_port_info(&request, port, bare_sim_call(bare, &request).payload));
    mad_set_field(request.payload, 0, field, value);
    return bare_sim_call(bare, &request);
}

static struct mad_reply set_low(struct bare_sim *bare, const char *name, unsigned block)
{
    struct mad_request request = {0};
    smp_set_vlarb(&request, bare_sim_port(bare, name), TABLE_LOW, block, &eight_entries);
    return bare_sim_call(bare, &request);
}

static void links_go_through_init_and_armed(void **state)
{
    struct bare_sim *bare = *state;
    assert_true(sim_needs_master(bare->sim));
    assert_int_equal(bare_sim_port(bare, "left/P5")->state, LINK_INIT);
    assert_int_equal(bare_sim_port(bare, "left/P6")->state, LINK_DOWN);
    assert_int_equal(set_field(bare, "left/P5", IB_PORT_STATE_F, LINK_ACTIVE).status, BAD_VALUE);
    assert_int_equal(set_field(bare, "left/P5", IB_PORT_STATE_F, LINK_ARMED).outcome, MAD_OK);
    assert_int_equal(set_field(bare, "left/P5", IB_PORT_STATE_F, LINK_ACTIVE).status, BAD_VALUE);
    assert_int_equal(set_field(bare, "right/P5", IB_PORT_STATE_F, LINK_ARMED).outcome, MAD_OK);
    assert_int_equal(set_field(bare, "left/P5", IB_PORT_STATE_F, LINK_ACTIVE).outcome, MAD_OK);
    assert_int_equal(bare_sim_peek(bare, "left/P5").state, LINK_ACTIVE);
    assert_int_equal(set_field(bare, "left/P5", IB_PORT_STATE_F, LINK_DOWN).outcome, MAD_OK);
    assert_int_equal(bare_sim_peek(bare, "right/P5").state, LINK_INIT);
    assert_int_equal(sim_counts(bare->sim).link_downs, 1);
}

static void a_set_with_lid_0_is_rejected_but_partly_applied(void **state)
{
    assert_int_equal(set_field(*state, "host2", IB_PORT_VL_HIGH_LIMIT_F, 7).status, BAD_VALUE);
    assert_int_equal(bare_sim_peek(*state, "host2").arbitration.limit, 7);
}

static void echoing_a_get_is_rejected(void **state)
{
    struct mad_request request = {0};
    smp_put(&request, bare_sim_port(*state, "left/P5"), IB_ATTR_PORT_INFO, 5);
    memcpy(request.payload, get(*state, "left", IB_ATTR_PORT_INFO, 5).payload, IB_SMP_DATA_SIZE);
    assert_int_equal(bare_sim_call(*state, &request).status, BAD_VALUE);
}

static void the_limit_is_kept_unless_the_device_ignores_it(void **state)
{
    struct bare_sim *bare = *state;
    assert_int_equal(set_field(bare, "host2", IB_PORT_VL_HIGH_LIMIT_F, 9).outcome, MAD_OK);
    assert_int_equal(bare_sim_peek(bare, "host2").arbitration.limit, 9);
    struct sim_device device = sim_get_device(bare->sim, NULL);
    device.ignores_limit = true;
    sim_set_device(bare->sim, NULL, &device);
    assert_int_equal(set_field(bare, "host2", IB_PORT_VL_HIGH_LIMIT_F, 5).outcome, MAD_OK);
    assert_int_equal(bare_sim_peek(bare, "host2").arbitration.limit, 0);
}

static void width_and_speed_wait_for_training(void **state)
{
    struct bare_sim *bare = *state;
    set_field(bare, "right/P1", IB_PORT_LINK_WIDTH_ENABLED_F, link_lanes_to_code(1));
    set_field(bare, "right/P1", IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30);
    set_field(bare, "right/P1", IB_PORT_LINK_SPEED_ENABLED_F, link_speed_code(SPEED_SDR));
    assert_string_equal(link_rate_text(bare_sim_peek(bare, "host5").rate).text, "4x EDR 100 Gb/s");
    set_field(bare, "right/P1", IB_PORT_PHYS_STATE_F, POLLING);
    assert_true(link_nominal_gbps(bare_sim_peek(bare, "host5").rate) == 2.5);

    /* Ends with nothing in common stay down, and so the answer cannot come back. */
    set_field(bare, "host5", IB_PORT_LINK_WIDTH_ENABLED_F, link_lanes_to_code(4));
    assert_int_equal(set_field(bare, "host5", IB_PORT_PHYS_STATE_F, POLLING).outcome, MAD_TIMEOUT);
    assert_int_equal(bare_sim_peek(bare, "right/P1").state, LINK_DOWN);

    assert_int_equal(set_field(bare, "left/P2", IB_PORT_OPER_VLS_F, 5).status, BAD_VALUE);
    set_field(bare, "left/P2", IB_PORT_PHYS_STATE_F, DISABLED);
    assert_int_equal(bare_sim_peek(bare, "host2").state, LINK_DOWN);
}

static void tables_hold_what_they_have_room_for(void **state)
{
    struct bare_sim *bare = *state;
    assert_int_equal(set_low(bare, "left/P5", 0).outcome, MAD_OK);
    struct vlarb low = bare_sim_peek(bare, "left/P5").arbitration.low;
    assert_memory_equal(&low, &eight_entries, sizeof low);
    assert_int_equal(get(bare, "left", IB_ATTR_VL_ARBITRATION, 2 << 16 | 5).status, BAD_VALUE);
    assert_int_equal(get(bare, "left", IB_ATTR_VL_ARBITRATION, 1 << 16 | 7).status, BAD_VALUE);
    assert_int_equal(get(bare, "left", IB_ATTR_VL_ARBITRATION, 1 << 16).status, BAD_VALUE);

    sim_set_device(bare->sim, NULL, &(struct sim_device){15, 64, 40, 4096});
    assert_int_equal(get(bare, "left", IB_ATTR_VL_ARBITRATION, 4 << 16 | 5).outcome, MAD_OK);
    sim_set_device(bare->sim, NULL, &(struct sim_device){.vls = 1, .mtu = 4096});
    assert_int_equal(get(bare, "left", IB_ATTR_VL_ARBITRATION, 1 << 16 | 5).status, 0x0c);
}

static void sl2vl_is_per_pair_and_wildcards_need_advertising(void **state)
{
    struct bare_sim *bare = *state;
    const struct sim_port *out = sim_port_named(bare->sim, "left/P5");
    struct mad_request request = {0};
    smp_set_sl2vl(&request, bare_sim_port(bare, "left/P5"), 2, &(struct sl2vl){{3, 15}});
    assert_int_equal(smp_decode_sl2vl(bare_sim_call(bare, &request).payload).vl[1], 15);
    assert_int_equal(sim_peek_sl2vl(bare->sim, out, 2).vl[0], 3);
    assert_int_equal(sim_peek_sl2vl(bare->sim, out, 1).vl[0], 0);

    request.modifier = 1 << 17 | 5;
    assert_int_equal(bare_sim_call(bare, &request).status, BAD_VALUE);
    struct sim_device device = sim_get_device(bare->sim, NULL);
    device.optimized_sl2vl = true;
    sim_set_device(bare->sim, NULL, &device);
    assert_int_equal(bare_sim_call(bare, &request).outcome, MAD_OK);
    assert_int_equal(sim_peek_sl2vl(bare->sim, out, 6).vl[0], 3);
    assert_int_equal(sim_peek_sl2vl(bare->sim, sim_port_named(bare->sim, "left/P1"), 6).vl[0], 0);
    request.modifier = 3 << 16;
    assert_int_equal(bare_sim_call(bare, &request).outcome, MAD_OK);
    assert_int_equal(sim_peek_sl2vl(bare->sim, sim_port_named(bare->sim, "left/P1"), 6).vl[0], 3);
}

static void m_key_levels(void **state)
{
    struct bare_sim *bare = *state;
    struct sim_port *right = sim_port_named(bare->sim, "right");
    sim_set_m_key(bare->sim, right, 77, 0);
    assert_int_equal(wire_field64(get(bare, "right", IB_ATTR_PORT_INFO, 0).payload, IB_PORT_MKEY_F),
                     77);
    assert_int_equal(set_low(bare, "right/P5", 0).outcome, MAD_TIMEOUT);
    sim_set_m_key(bare->sim, right, 77, 1);
    assert_int_equal(wire_field64(get(bare, "right", IB_ATTR_PORT_INFO, 0).payload, IB_PORT_MKEY_F),
                     0);
    sim_set_m_key(bare->sim, right, 77, 2);
    assert_int_equal(get(bare, "right", IB_ATTR_NODE_INFO, 0).outcome, MAD_TIMEOUT);
    bare_sim_port(bare, "right")->m_key = 77;
    assert_int_equal(set_low(bare, "right/P5", 0).outcome, MAD_OK);
    bare_sim_discover(bare);
    assert_int_equal(bare->fabric->nodes.count, 5);
}

static void lid_routes_follow_the_forwarding_tables_both_ways(void **state)
{
    struct bare_sim *bare = *state;
    struct sim_port *right = sim_port_named(bare->sim, "right");
    struct mad_request request = {.address.lid = bare_sim_peek(bare, "host8").lid,
                                  .class = IB_SMI_CLASS,
                                  .method = IB_MAD_METHOD_GET,
                                  .attribute = IB_ATTR_NODE_DESC};
    assert_string_equal((char *)bare_sim_call(bare, &request).payload, "host8");
    sim_poke_route(bare->sim, right, bare->fabric->local->lid, SIM_NO_ROUTE);
    assert_int_equal(bare_sim_call(bare, &request).outcome, MAD_TIMEOUT);
    sim_poke_route(bare->sim, right, request.address.lid, 5);
    assert_int_equal(bare_sim_call(bare, &request).outcome, MAD_TIMEOUT);
}

static void pkey_and_multicast_tables_are_stored(void **state)
{
    struct bare_sim *bare = *state;
    struct mad_request request = {.payload = {0, 0, 0x80, 0x22}};
    smp_put(&request, bare_sim_port(bare, "left"), IB_ATTR_MULTICASTFORWTBL, 0);
    assert_int_equal(bare_sim_call(bare, &request).outcome, MAD_OK);
    assert_true(sim_peek_multicast(bare->sim, sim_port_named(bare->sim, "left/P5"), 0xc001));
    assert_false(sim_peek_multicast(bare->sim, sim_port_named(bare->sim, "left/P4"), 0xc001));
    smp_put(&request, bare_sim_port(bare, "host2"), IB_ATTR_PKEY_TBL, 1);
    assert_int_equal(bare_sim_call(bare, &request).outcome, MAD_OK);
    assert_int_equal(sim_peek_pkey(bare->sim, sim_port_named(bare->sim, "host2"), 33), 0x8022);
    assert_int_equal(get(bare, "left", IB_ATTR_PKEY_TBL, 5 << 16 | 1).status, BAD_VALUE);
}

static unsigned next_trap(struct bare_sim *bare)
{
    uint8_t mad[MAD_BYTES];
    if (bare_sim_receive(bare, mad) == RECEIPT_NOTHING)
        return 0;
    assert_int_equal(wire_field(mad, IB_MAD_METHOD_F), IB_MAD_METHOD_TRAP);
    return wire_field(mad + IB_SMP_DATA_OFFS, IB_NOTICE_TRAP_NUMBER_F);
}

static void traps_reach_a_listening_sm(void **state)
{
    struct bare_sim *bare = *state;
    sim_set_cable(bare->sim, sim_port_named(bare->sim, "host8"), false);
    assert_int_equal(next_trap(bare), 0);
    assert_true(
        wire_field(get(bare, "right", IB_ATTR_SWITCH_INFO, 0).payload, IB_SW_STATE_CHANGE_F));
    assert_false(
        wire_field(get(bare, "left", IB_ATTR_SWITCH_INFO, 0).payload, IB_SW_STATE_CHANGE_F));

    assert_true(bare->transport->ops->listen(bare->transport, true, &(struct error){0}));
    sim_set_other_sm(bare->sim, sim_port_named(bare->sim, "host7"), 9, 2);
    assert_int_equal(next_trap(bare), 144);
    assert_int_equal(wire_field(get(bare, "host7", IB_ATTR_SMINFO, 0).payload, IB_SMINFO_PRIO_F),
                     9);
    /* The far switch's trap has no way here. */
    sim_set_cable(bare->sim, sim_port_named(bare->sim, "left/P5"), false);
    assert_int_equal(next_trap(bare), 128);
    assert_int_equal(next_trap(bare), 0);
    assert_int_equal(get(bare, "host7", IB_ATTR_NODE_INFO, 0).outcome, MAD_TIMEOUT);
}

static void a_node_that_loses_power_forgets(void **state)
{
    struct bare_sim *bare = *state;
    struct sim_port *right = sim_port_named(bare->sim, "right");
    set_low(bare, "right/P5", 0);
    sim_set_power(bare->sim, right, false);
    bare_sim_discover(bare);
    assert_int_equal(bare->fabric->nodes.count, 5);
    sim_set_power(bare->sim, right, true);
    struct sim_port_state port = bare_sim_peek(bare, "right/P5");
    assert_int_equal(port.state, LINK_INIT);
    assert_int_equal(port.lid, 0);
    assert_int_equal(port.arbitration.low.entry[0].weight, 4);
}

static unsigned entries_landed(struct bare_sim *bare, struct sim_faults faults,
                               enum mad_outcome *outcome)
{
    sim_poke_arbitration(bare->sim, sim_port_named(bare->sim, "left/P5"), &(struct arbitration){0});
    sim_set_faults(bare->sim, &faults);
    *outcome = set_low(bare, "left/P5", 0).outcome;
    return bare_sim_peek(bare, "left/P5").arbitration.low.count;
}

static void faults_of_a_set(void **state)
{
    static const struct {
        struct sim_faults faults;
        unsigned entries;
        enum mad_outcome outcome;
    } cases[] = {
        {{.drop_request = 1}, 0, MAD_TIMEOUT},
        {{.drop_reply = 1}, 8, MAD_TIMEOUT},
        {{.refuse_set = 1}, 0, MAD_REJECTED},
        {{.ignore_set = 1}, 0, MAD_OK},
        {{.drop_request = 1, .attribute = IB_ATTR_SLVL_TABLE}, 8, MAD_OK},
    };
    enum mad_outcome outcome;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(entries_landed(*state, cases[i].faults, &outcome), cases[i].entries);
        assert_int_equal(outcome, cases[i].outcome);
    }
    assert_int_equal(entries_landed(*state, (struct sim_faults){.half_set = 1}, &outcome), 4);
}

/* A 9, then the TIDs that come back as digits; an expiry is 0. */
static unsigned arrivals(struct bare_sim *bare, struct sim_faults faults, unsigned requests)
{
    struct mad_request request = {0};
    smp_get(&request, bare->fabric->local, IB_ATTR_NODE_INFO, 0);
    sim_set_faults(bare->sim, &faults);
    bare->tid = 0;
    for (unsigned i = 0; i < requests; i++)
        bare_sim_send(bare, &request);
    unsigned digits = 9;
    uint8_t mad[MAD_BYTES];
    for (enum receipt receipt; (receipt = bare_sim_receive(bare, mad));)
        digits = digits * 10 + (receipt == RECEIPT_PACKET ? wire_tid(mad) : 0);
    return digits;
}

static void replies_are_reordered_delayed_and_doubled(void **state)
{
    struct bare_sim *bare = *state;
    assert_int_equal(arrivals(bare, (struct sim_faults){0}, 3), 9123);
    assert_int_equal(arrivals(bare, (struct sim_faults){.reorder = 1}, 3), 9321);
    assert_int_equal(arrivals(bare, (struct sim_faults){.delay = 1}, 1), 90);
    uint8_t mad[MAD_BYTES];
    struct mad_request request = {0};
    smp_get(&request, bare->fabric->local, IB_ATTR_NODE_INFO, 0);
    sim_set_faults(bare->sim, &(struct sim_faults){.duplicate = 1});
    for (unsigned i = 0; i < 20; i++)
        bare_sim_send(bare, &request);
    unsigned copies[22] = {0};
    while (bare_sim_receive(bare, mad))
        copies[wire_tid(mad)]++;
    assert_int_equal(copies[1], 1);
    assert_int_equal(copies[2], 2);
}

static void lose_port_after_a_set(void *context, const struct sim_event *event)
{
    if (event->applied && !strcmp(sim_port_name(event->port).text, "left/P5"))
        sim_set_local_port_gone(context, true);
}

static void the_local_port_goes_away(void **state)
{
    struct bare_sim *bare = *state;
    uint8_t mad[MAD_BYTES] = {0};
    struct mad_request request = {0};
    struct error error;
    sim_set_hook(bare->sim, lose_port_after_a_set, bare->sim);
    assert_int_equal(set_low(bare, "left/P4", 0).outcome, MAD_OK);
    smp_set_vlarb(&request, bare_sim_port(bare, "left/P5"), TABLE_LOW, 0, &eight_entries);
    bare_sim_send(bare, &request);
    assert_int_equal(bare_sim_receive(bare, mad), RECEIPT_GONE);
    assert_false(
        bare->transport->ops->send(bare->transport, &(struct mad_packet){.bytes = mad}, 1));
    assert_null(bare->transport->ops->discover(bare->transport, 0, &error));
    assert_int_equal(sim_counts(bare->sim).sets, 2);
}

#define COLD(test) cmocka_unit_test_setup_teardown(test, bare_sim_set_up_cold, bare_sim_tear_down)
#define UP(test) cmocka_unit_test_setup_teardown(test, bare_sim_set_up, bare_sim_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        COLD(links_go_through_init_and_armed),
        COLD(a_set_with_lid_0_is_rejected_but_partly_applied),
        UP(echoing_a_get_is_rejected),
        UP(the_limit_is_kept_unless_the_device_ignores_it),
        UP(width_and_speed_wait_for_training),
        UP(tables_hold_what_they_have_room_for),
        UP(sl2vl_is_per_pair_and_wildcards_need_advertising),
        UP(m_key_levels),
        UP(lid_routes_follow_the_forwarding_tables_both_ways),
        UP(pkey_and_multicast_tables_are_stored),
        UP(traps_reach_a_listening_sm),
        UP(a_node_that_loses_power_forgets),
        UP(faults_of_a_set),
        UP(replies_are_reordered_delayed_and_doubled),
        UP(the_local_port_goes_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
