/* Readings into samples, and samples into history, with no fabric behind them. */
#include "sm/monitor/history.h"
#include "sm/monitor/meter.h"
#include "support/testing.h"

#include <infiniband/mad.h>
#include <math.h>

/* Words in a second at 8 Gb/s. */
#define WORDS 250000000ULL

struct bench {
    struct fabric *fabric;
    struct port *port;
    struct meter meter;
    struct reading reading;
};

static int set_up(void **state)
{
    struct bench *bench = *state = xcalloc(1, sizeof *bench);
    bench->fabric = fabric_new();
    bench->port = &fabric_add_node(bench->fabric, 1, NODE_CA, 1, "host")->ports[1];
    bench->port->vls = bench->port->vl_cap = 4;
    bench->port->capabilities = CAP_SL_MAPPING;
    bench->port->live.every_row = fabric_sl2vl(bench->fabric, &(struct sl2vl){{0, 1, 1, 2}});
    bench->reading = (struct reading){.time = 100, .extended = true, .has_wait = true};
    bench->reading.lanes[LANES_TRANSMIT] = (struct lanes){.time = 100, .bits = 64};
    bench->reading.lanes[LANES_WAIT] = (struct lanes){.time = 100, .bits = 16};
    assert_false(meter_update(&bench->meter, bench->port, &bench->reading));
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    fabric_free(bench->fabric);
    free(bench);
    return 0;
}

/* A second goes by, in which the total and SL0 to SL2 grow by that many times 8 Gb/s. */
static struct traffic pass(struct bench *bench, int total, int sl0, int sl1, int sl2)
{
    struct reading *reading = &bench->reading;
    struct lanes *lanes = &reading->lanes[LANES_TRANSMIT];
    lanes->time = reading->lanes[LANES_WAIT].time = ++reading->time;
    reading->counter[COUNTER_TRANSMIT_DATA] += total * WORDS;
    lanes->value[0] += sl0 * WORDS;
    lanes->value[1] += sl1 * WORDS;
    lanes->value[2] += sl2 * WORDS;
    assert_true(meter_update(&bench->meter, bench->port, reading));
    return sample_traffic(&bench->meter.sample, bench->port);
}

static void sls_are_folded_into_their_vls(void **state)
{
    struct traffic traffic = pass(*state, 4, 1, 1, 2);
    assert_int_equal(traffic.transmit.kind, FIGURE_MEASURED);
    assert_float_equal(traffic.transmit.value / 1e9, 32, 1e-4);
    assert_int_equal(traffic.vl_transmit[1].kind, FIGURE_FOLDED);
    assert_float_equal(traffic.vl_transmit[1].value / 1e9, 24, 1e-4);
    assert_float_equal(traffic_share(&traffic, 0), 0.25, 1e-6);
    assert_int_equal(traffic_busy_vls(&traffic), 0x3);
}

static void a_link_is_never_more_than_full(void **state)
{
    struct bench *bench = *state;
    bench->port->rate = (struct link_rate){.lanes = 4, .speed = SPEED_QDR};
    assert_float_equal(pass(bench, 2, 2, 0, 0).load.value, 0.5, 1e-6);
    assert_float_equal(pass(bench, 5, 5, 0, 0).load.value, 1, 0);
}

static void lanes_are_trusted_only_while_they_add_up(void **state)
{
    struct bench *bench = *state;
    assert_int_equal(pass(bench, 4, 1, 1, 0).vl_transmit[0].kind, FIGURE_UNSUPPORTED);
    assert_int_equal(bench->meter.sample.source, SOURCE_DISTRUSTED);
    assert_int_equal(pass(bench, 0, 0, 0, 0).vl_transmit[0].kind, FIGURE_UNSUPPORTED);
    assert_int_equal(pass(bench, 2, 1, 1, 0).vl_transmit[0].kind, FIGURE_FOLDED);
    for (int i = 0; i < 5; i++) {
        assert_false(meter_gives_up_on_lanes(&bench->meter));
        pass(bench, 1, 1, 1, 0);
    }
    assert_true(meter_gives_up_on_lanes(&bench->meter));
}

static void a_reset_of_the_lanes_alone_leaves_the_total(void **state)
{
    pass(*state, 4, 4, 0, 0);
    struct traffic traffic = pass(*state, 1, -3, 0, 0);
    assert_int_equal(traffic.transmit.kind, FIGURE_MEASURED);
    assert_int_equal(traffic.vl_transmit[0].kind, FIGURE_GAP);
    assert_true(isnan(traffic.vl_transmit[0].value));
}

static void a_new_map_makes_a_gap(void **state)
{
    struct bench *bench = *state;
    bench->port->live.every_row = fabric_sl2vl(bench->fabric, &(struct sl2vl){{3}});
    assert_int_equal(pass(bench, 1, 1, 0, 0).vl_transmit[3].kind, FIGURE_GAP);
    assert_float_equal(pass(bench, 1, 1, 0, 0).vl_transmit[3].value / 1e9, 8, 1e-4);
}

static void a_full_wait_counter_proves_waiting_once(void **state)
{
    struct bench *bench = *state;
    bench->reading.lanes[LANES_WAIT].value[1] = UINT16_MAX;
    bench->reading.lanes[LANES_WAIT].stuck = 1 << 1;
    assert_true(figure_shows_waiting(pass(bench, 1, 1, 0, 0).vl_wait[1]));
    struct figure later = pass(bench, 1, 1, 0, 0).vl_wait[1];
    assert_false(figure_shows_waiting(later));
    assert_string_equal(figure_count_text(later).text, "saturated");
}

static void a_stuck_error_counter_hides_no_other(void **state)
{
    struct bench *bench = *state;
    bench->reading.stuck = 1 << COUNTER_SYMBOL_ERRORS;
    assert_int_equal(pass(bench, 0, 0, 0, 0).errors.kind, FIGURE_SATURATED);
    bench->reading.counter[COUNTER_RECEIVE_ERRORS] += 7;
    assert_float_equal(pass(bench, 0, 0, 0, 0).errors.value, 7, 1e-6);
}

static void wide_lanes_follow_eight_bytes_of_header(void **state)
{
    uint8_t payload[MAD_PAYLOAD_BYTES] = {[1] = 9, [8] = 1, [15] = 2, [135] = 3};
    struct lanes lanes;
    (void)state;
    memset(payload + 16, 0xff, 8);
    reading_decode_lanes(&lanes, payload, ATTRIBUTE_TRANSMIT_SL64);
    assert_int_equal(lanes.value[0], 0x0100000000000002);
    assert_int_equal(lanes.value[15], 3);
    assert_int_equal(lanes.stuck, 1 << 1);
}

static void port_counters_are_not_taken_for_lanes(void **state)
{
    uint8_t counters[MAD_PAYLOAD_BYTES] = {0}, again[MAD_PAYLOAD_BYTES],
            lanes[MAD_PAYLOAD_BYTES] = {0};
    (void)state;
    mad_set_field(counters, 0, IB_PC_XMT_BYTES_F, 1000000);
    mad_set_field(counters, 0, IB_PC_XMT_PKTS_F, 1000);
    memcpy(again, counters, sizeof again);
    mad_set_field(again, 0, IB_PC_XMT_BYTES_F, 1000100);
    assert_true(reading_echoes_counters(again, counters, false));
    /* Honest counters with all traffic on SL5 look much the same. */
    mad_set_field(lanes, 0, IB_PC_XMT_DATA_SL5_F, 1000100);
    assert_false(reading_echoes_counters(lanes, counters, false));

    memset(counters, 0, sizeof counters);
    assert_false(reading_echoes_counters(counters, counters, false));
    assert_true(reading_echoes_counters(counters, counters, true));
    assert_false(reading_echoes_counters(lanes, counters, true));
}

static double mean_between(const struct history *history, double from, double to)
{
    struct sample mean = history_mean(history, from, to);
    return sample_get(&mean, SLOT_TRANSMIT).value;
}

static void history_is_fine_lately_and_coarse_for_an_hour(void **state)
{
    struct history *history = history_new();
    (void)state;
    for (int quarter = 1; quarter <= 4 * 7200; quarter++) {
        struct sample sample = {quarter / 4.0, 0.25F};
        sample_put(&sample, SLOT_TRANSMIT, (struct figure){sample.time, FIGURE_MEASURED});
        history_add(history, &sample);
    }
    assert_float_equal(mean_between(history, 7199.5, 7199.75), 7199.75, 1e-3);
    assert_float_equal(mean_between(history, 6900, 6902), 6901.125, 1e-2);
    assert_float_equal(mean_between(history, 3600, 3630), 3615.125, 1e-2);
    assert_true(isnan(mean_between(history, 1000, 1030)));
    assert_true(isnan(mean_between(history, 7200, 7210)));
    free(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(sls_are_folded_into_their_vls, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_link_is_never_more_than_full, set_up, tear_down),
        cmocka_unit_test_setup_teardown(lanes_are_trusted_only_while_they_add_up, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_reset_of_the_lanes_alone_leaves_the_total, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_new_map_makes_a_gap, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_full_wait_counter_proves_waiting_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_stuck_error_counter_hides_no_other, set_up, tear_down),
        cmocka_unit_test(wide_lanes_follow_eight_bytes_of_header),
        cmocka_unit_test(port_counters_are_not_taken_for_lanes),
        cmocka_unit_test(history_is_fine_lately_and_coarse_for_an_hour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
