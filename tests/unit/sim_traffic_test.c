/* The simulated fabric's flows, and the counters that they move. */
#include "qos/base/rng.h"
#include "sm/mad/wire.h"
#include "support/bare_sim.h"

#include <endian.h>
#include <math.h>

#define WORDS_AT_100G (100e9 / 8 / 4)

static void set_low(struct bare_sim *bare, const char *name, const char *text)
{
    struct arbitration tables = {0};
    assert_true(vlarb_parse(text, &tables.low, &(struct error){0}));
    sim_poke_arbitration(bare->sim, sim_port_named(bare->sim, name), &tables);
}

static struct sim_flow_status flow(struct bare_sim *bare, size_t index)
{
    struct sim_flow_status status;
    assert_true(sim_flow_at(bare->sim, index, &status));
    return status;
}

static void change(struct bare_sim *bare, size_t index, const char *setting)
{
    struct sim_flow changed = flow(bare, index).flow;
    assert_true(sim_flow_parse_setting(&changed, setting, &(struct error){0}));
    sim_set_flow(bare->sim, &changed);
}

static void assert_rates(struct bare_sim *bare, double first, double second)
{
    assert_float_equal(flow(bare, 0).gbps, first, 0.01);
    assert_float_equal(flow(bare, 1).gbps, second, 0.01);
}

static void a_full_link_is_shared_by_the_arbiter(void **state)
{
    struct bare_sim *bare = *state;
    assert_rates(bare, 50, 50);
    set_low(bare, "left/P5", "0:64,1:192");
    assert_rates(bare, 25, 75);
    assert_string_equal(sim_port_name(flow(bare, 0).held_up_at).text, "left/P5");
    assert_float_equal(sim_peek_traffic(bare->sim, flow(bare, 0).flow.source).gbps[0], 25, 0.01);
    change(bare, 1, "gbps=10");
    assert_rates(bare, 90, 10);
    assert_null(flow(bare, 1).held_up_at);
    /* A turn of 64 credits is one big packet, or 15 small ones. */
    change(bare, 1, "gbps=100");
    change(bare, 1, "payload=256");
    set_low(bare, "left/P5", "0:64,1:64");
    assert_rates(bare, 100.0 * 4120 / (4120 + 15 * 280), 100.0 * 15 * 280 / (4120 + 15 * 280));
}

static void a_flow_held_back_further_on_leaves_its_share_to_others(void **state)
{
    struct bare_sim *bare = *state;
    set_low(bare, "left/P5", "0:64,1:192");
    set_low(bare, "right/P2", "1:64,2:192,2:192,2:192");
    sim_set_flow(bare->sim, &(struct sim_flow){"rival", sim_port_named(bare->sim, "host8"),
                                               sim_port_named(bare->sim, "host6"), 100, .sl = 2});
    assert_rates(bare, 90, 10);
    assert_true(sim_remove_flow(bare->sim, "rival"));
    assert_rates(bare, 25, 75);
}

static void flows_stall_drop_and_lose_their_way(void **state)
{
    struct bare_sim *bare = *state;
    struct sim_port *link = sim_port_named(bare->sim, "left/P5");
    set_low(bare, "left/P5", "1:64");
    assert_int_equal(flow(bare, 0).state, FLOW_STALLED);
    assert_rates(bare, 0, 100);
    set_low(bare, "left/P5", "0:64,1:64");
    sim_poke_sl2vl(bare->sim, link, 2, &(struct sl2vl){{0, VL_DROP}});
    assert_int_equal(flow(bare, 1).state, FLOW_DROPPED);
    assert_rates(bare, 100, 0);
    sim_set_cable(bare->sim, link, false);
    assert_int_equal(flow(bare, 0).state, FLOW_NO_ROUTE);
    sim_set_cable(bare->sim, link, true);
    assert_int_equal(flow(bare, 0).state, FLOW_NO_ROUTE);
    change(bare, 0, "sl=sa");
    sim_bring_up(bare->sim);
    assert_rates(bare, 100, 0);
}

static void bursts_are_counted_across_one_long_step(void **state)
{
    struct bare_sim *bare = *state;
    change(bare, 1, "gbps=0");
    change(bare, 0, "on=1");
    change(bare, 0, "off=3");
    sim_advance(bare->sim, 40);
    assert_int_equal(sim_peek_traffic(bare->sim, flow(bare, 0).flow.source).bytes, 125000000000);
}

static void add_random_flow(struct bare_sim *bare, struct rng *rng, unsigned number)
{
    struct sim_flow spec = {.gbps = 1 + rng_below(rng, 100), .sl = (int)rng_below(rng, 4)};
    snprintf(spec.name, sizeof spec.name, "f%u", number);
    spec.payload = 256 << rng_below(rng, 5);
    spec.source = sim_port_named(bare->sim, label_printf("gpu%02u", 1 + rng_below(rng, 12)).text);
    spec.destination =
        sim_port_named(bare->sim, label_printf("gpu%02u", 13 + rng_below(rng, 12)).text);
    sim_set_flow(bare->sim, &spec);
}

static double leaving(struct bare_sim *bare, const struct sim_port *port)
{
    struct sim_traffic traffic = sim_peek_traffic(bare->sim, port);
    double sum = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sum += traffic.gbps[vl];
    return sum;
}

static void no_link_is_overfull_and_only_a_full_one_holds_a_flow_back(void **state)
{
    (void)state;
    struct bare_sim *bare = bare_sim_attach(sim_open_demo("default", &(struct error){0}));
    sim_bring_up(bare->sim);
    struct rng rng = {1};
    struct sim_flow_status status;
    for (unsigned round = 0; round < 100; round++) {
        add_random_flow(bare, &rng, round % 30);
        fabric_each_port (port, bare->fabric)
            assert_true(leaving(bare, sim_port_of(bare->sim, port)) < 100.01);
        for (size_t i = 0; sim_flow_at(bare->sim, i, &status); i++)
            if (status.held_up_at)
                assert_float_equal(leaving(bare, status.held_up_at), 100, 0.5);
            else if (!status.flow.on)
                assert_float_equal(status.gbps, status.flow.gbps, 0.001);
    }
    bare_sim_close(bare);
}

static struct mad_reply counters(struct bare_sim *bare, const char *name, unsigned attribute,
                                 unsigned reset)
{
    struct mad_request request = {.port = bare_sim_port(bare, name),
                                  .class = IB_PERFORMANCE_CLASS,
                                  .method = reset ? IB_MAD_METHOD_SET : IB_MAD_METHOD_GET,
                                  .attribute = attribute};
    mad_set_field(request.payload, 0, IB_PC_PORT_SELECT_F, request.port->number);
    mad_set_field(request.payload, 0, IB_PC_COUNTER_SELECT_F, reset);
    return bare_sim_call(bare, &request);
}

static uint64_t lane64(struct bare_sim *bare, const char *name, unsigned attribute, unsigned sl)
{
    uint64_t wire;
    memcpy(&wire, counters(bare, name, attribute, 0).payload + 8 + 8 * sl, sizeof wire);
    return be64toh(wire);
}

static uint32_t field(struct bare_sim *bare, const char *name, unsigned attribute,
                      enum MAD_FIELDS which)
{
    return wire_field(counters(bare, name, attribute, 0).payload, which);
}

static void counters_follow_each_change_at_its_time(void **state)
{
    struct bare_sim *bare = *state;
    sim_advance(bare->sim, 2);
    set_low(bare, "left/P5", "0:64,1:192");
    sim_advance(bare->sim, 4);
    set_low(bare, "left/P5", "1:64");
    sim_advance(bare->sim, 1);
    assert_int_equal(llround(lane64(bare, "left/P5", 0x38, 0) / 1e3), WORDS_AT_100G * 2 / 1e3);
    assert_int_equal(llround(lane64(bare, "right/P5", 0x39, 1) / 1e3), WORDS_AT_100G * 5 / 1e3);
    struct mad_reply totals = counters(bare, "left/P5", IB_GSI_PORT_COUNTERS_EXT, 0);
    assert_int_equal(llround(wire_field64(totals.payload, IB_PC_EXT_XMT_BYTES_F) / 1e3),
                     WORDS_AT_100G * 7 / 1e3);
    assert_int_equal(wire_field64(totals.payload, IB_PC_EXT_XMT_WAIT_F), 0);
    assert_true(field(bare, "host1", IB_GSI_PORT_COUNTERS, IB_PC_XMT_WAIT_F) > 0);
    assert_true(field(bare, "left/P5", 0x1c, IB_PC_PORT_VL_XMIT_WAIT0_F) > 0);
    assert_int_equal(field(bare, "right/P1", 0x1c, IB_PC_PORT_VL_XMIT_WAIT0_F), 0);
    assert_int_equal(field(bare, "right/P5", 0x19, IB_PC_PORT_VL_OP_PACKETS1_F), UINT16_MAX);
}

static void narrow_counters_stick_until_they_are_reset(void **state)
{
    struct bare_sim *bare = *state;
    sim_advance(bare->sim, 3);
    assert_int_equal(field(bare, "left/P5", 0x36, IB_PC_XMT_DATA_SL0_F), UINT32_MAX);
    counters(bare, "left/P5", 0x36, 1 << 1);
    sim_advance(bare->sim, 0.5);
    assert_int_equal(field(bare, "left/P5", 0x36, IB_PC_XMT_DATA_SL0_F), UINT32_MAX);
    assert_in_range(field(bare, "left/P5", 0x36, IB_PC_XMT_DATA_SL1_F), 781249000, 781251000);
    assert_true(lane64(bare, "left/P5", 0x38, 1) > UINT32_MAX);

    struct sim_port *port = sim_port_named(bare->sim, "left/P5");
    sim_add_errors(bare->sim, port, IB_PC_ERR_SYM_F, 70000);
    assert_int_equal(field(bare, "left/P5", IB_GSI_PORT_COUNTERS, IB_PC_ERR_SYM_F), UINT16_MAX);
    sim_reset_counters(bare->sim, port);
    assert_int_equal(lane64(bare, "left/P5", 0x38, 1), 0);
}

static void each_kind_of_device_answers_in_its_own_way(void **state)
{
    static const unsigned attributes[] = {0x38, 0x36, 0x1c, 0x1d, 0x12};
    static const char *const answers[] = {
        [COUNTERS_SL64] = "+++++",  [COUNTERS_SL32] = "-++++", [COUNTERS_TOTALS] = "---++",
        [COUNTERS_BASIC] = "----+", [COUNTERS_ECHO] = "+++++", [COUNTERS_MUTE] = "...++"};
    struct bare_sim *bare = *state;
    struct sim_device device = sim_get_device(bare->sim, NULL);
    sim_advance(bare->sim, 1);
    for (device.counters = 0; device.counters < COUNT_OF(answers); device.counters++) {
        sim_set_device(bare->sim, NULL, &device);
        char got[COUNT_OF(attributes) + 1] = "";
        for (size_t i = 0; i < COUNT_OF(attributes); i++)
            got[i] = "+-."[counters(bare, "left/P5", attributes[i], 0).outcome];
        assert_string_equal(got, answers[device.counters]);
        assert_int_equal(!memcmp(counters(bare, "left/P5", 0x36, 0).payload,
                                 counters(bare, "left/P5", 0x12, 0).payload, IB_PC_DATA_SZ),
                         device.counters == COUNTERS_ECHO);
    }
}

#define UP(test) cmocka_unit_test_setup_teardown(test, bare_sim_set_up, bare_sim_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        UP(a_full_link_is_shared_by_the_arbiter),
        UP(a_flow_held_back_further_on_leaves_its_share_to_others),
        UP(flows_stall_drop_and_lose_their_way),
        UP(bursts_are_counted_across_one_long_step),
        cmocka_unit_test(no_link_is_overfull_and_only_a_full_one_holds_a_flow_back),
        UP(counters_follow_each_change_at_its_time),
        UP(narrow_counters_stick_until_they_are_reset),
        UP(each_kind_of_device_answers_in_its_own_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
