#include "qos/arbiter/arbiter.h"
#include "qos/base/rng.h"
#include "qos/base/text.h"
#include "support/testing.h"

#include <math.h>

static struct arbitration tables(const char *high, const char *low, unsigned limit)
{
    struct arbitration arbitration = {.limit = limit};
    struct error error;
    assert_true(vlarb_parse(high, &arbitration.high, &error));
    assert_true(vlarb_parse(low, &arbitration.low, &error));
    return arbitration;
}

static void test_reference_rows(void **state)
{
    (void)state;
    static const struct {
        const char *high, *low;
        unsigned limit, mtu, busy;
        enum low_turn low_turn;
        double percent[4];
    } rows[] = {
        {"", "0:64,1:192", 0, 4096, 0x3, LOW_TURN_PACKET, {25, 75}},
        {"0:4,1:4,2:8", "", 255, 2048, 0x7, LOW_TURN_PACKET, {33.3, 33.3, 33.3}},
        {"0:4,1:4,2:8", "", 255, 256, 0x7, LOW_TURN_PACKET, {25, 25, 50}},
        {"1:1,2:1", "1:1", 8, 2048, 0x7, LOW_TURN_PACKET, {0, 52.9, 47.1}},
        {"1:1,2:1", "1:1", 8, 4096, 0x7, LOW_TURN_PACKET, {0, 55.6, 44.4}},
        {"0:4", "0:64,1:192", 0, 4096, 0x3, LOW_TURN_PACKET, {62.5, 37.5}},
        {"0:4", "0:64,1:192", 0, 4096, 0x3, LOW_TURN_ENTRY, {50, 50}},
        {"0:4", "0:0,1:64,2:128,3:192", 6, 4096, 0xf, LOW_TURN_PACKET, {85.7, 2.4, 4.8, 7.1}},
        {"1:64", "0:255", 255, 4096, 0x3, LOW_TURN_PACKET, {0, 100}},
        {"1:64", "0:255", 255, 4096, 0x1, LOW_TURN_PACKET, {100, 0}},
        {"", "", 0, 4096, 0x3, LOW_TURN_PACKET, {0, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct arbitration arbitration = tables(rows[i].high, rows[i].low, rows[i].limit);
        struct prediction prediction =
            arbiter_predict(&arbitration, rows[i].busy, rows[i].mtu, rows[i].low_turn);
        for (unsigned vl = 0; vl < 4; vl++) {
            assert_float_equal(100 * prediction.share[vl], rows[i].percent[vl], 0.05);
            bool starves = (rows[i].busy >> vl & 1) && rows[i].percent[vl] == 0;
            assert_int_equal(!!isinf(prediction.wait_bytes[vl]), starves);
        }
    }
}

/* What the arbiter of Mellanox's ib_flit_sim gave, with endless credits and every VL always ready.
 */
static void test_rows_that_mellanoxs_simulator_agrees_on(void **state)
{
    (void)state;
    static const struct {
        const char *high, *low;
        unsigned limit, mtu, busy;
        double percent[4];
    } rows[] = {
        {"", "0:64,1:192", 0, 4096, 0x3, {25, 75}},
        {"", "0:64,1:192", 0, 2048, 0x3, {25, 75}},
        {"", "0:66,1:192", 0, 4096, 0x3, {40, 60}},
        {"0:4,1:4,2:8", "", 255, 2048, 0x7, {33.33, 33.33, 33.33}},
        {"1:1,2:1", "1:1", 8, 2048, 0x7, {0, 52.94, 47.06}},
        {"0:4", "0:0,1:64,2:128,3:192", 6, 4096, 0xf, {85.71, 2.38, 4.76, 7.14}},
        {"0:64", "1:64", 1, 4096, 0x3, {50, 50}},
        {"0:192,1:192,2:0,3:192", "0:192,1:192,2:64,3:192", 240, 4096, 0x5, {99.90, 0, 0.10}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct arbitration arbitration = tables(rows[i].high, rows[i].low, rows[i].limit);
        struct prediction prediction =
            arbiter_predict(&arbitration, rows[i].busy, rows[i].mtu, LOW_TURN_PACKET);
        for (unsigned vl = 0; vl < 4; vl++)
            assert_float_equal(100 * prediction.share[vl], rows[i].percent[vl], 0.006);
    }
}

static void assert_doubtful_weights(unsigned mtu, const char *wanted)
{
    struct label found = {""};
    for (unsigned weight = 0; weight <= WEIGHT_MAX; weight++) {
        struct arbitration arbitration = {.low = {2, {{0, 64}, {1, weight}}}};
        if (arbiter_doubtful_weight(&arbitration, 0x3, mtu))
            found = label_printf("%s %u", found.text, weight);
        assert_int_equal(arbiter_doubtful_weight(&arbitration, 0x2, mtu), 0);
    }
    assert_string_equal(found.text, wanted);
}

static void test_weights_that_it_rounds_otherwise(void **state)
{
    (void)state;
    assert_doubtful_weights(4096, " 129 194");
    assert_doubtful_weights(2048, " 65 98 130 131 162 163 164 195 196 197 227 228 229 230");
}

static void assert_order(struct arbitration arbitration, enum low_turn low_turn, const char *order)
{
    struct arbiter arbiter = {0};
    const unsigned waiting[DATA_VLS] = {4096, 4096, 4096};
    char sent[32] = "";
    for (size_t i = 0; order[i]; i++) {
        struct arbiter_packet packet;
        assert_true(arbiter_step(&arbiter, &arbitration, waiting, low_turn, &packet));
        sent[i] = (char)('0' + packet.vl);
    }
    assert_string_equal(sent, order);
}

static void test_order_on_the_wire(void **state)
{
    (void)state;
    assert_order(tables("", "0:64,2:0,7:9,1:192", 0), LOW_TURN_PACKET, "01110111");
    assert_order(tables("", "0:65,1:1", 0), LOW_TURN_PACKET, "001001"); /* no debt is kept */
    assert_order(tables("2:1", "0:64,1:192", 0), LOW_TURN_PACKET, "2021212120");
    assert_order(tables("2:1", "0:64,1:192", 0), LOW_TURN_ENTRY, "20211120");
    assert_order(tables("1:192,2:64", "0:64", 2), LOW_TURN_PACKET, "110120110120");
}

static void test_an_edited_table_keeps_working(void **state)
{
    (void)state;
    struct arbitration before = tables("", "0:1,1:1,2:255", 0), after = tables("", "1:1", 0);
    const unsigned waiting[DATA_VLS] = {256, 256, 256};
    struct arbiter arbiter = {0};
    struct arbiter_packet packet;
    for (int i = 0; i < 3; i++)
        assert_true(arbiter_step(&arbiter, &before, waiting, LOW_TURN_PACKET, &packet));
    assert_true(arbiter_step(&arbiter, &after, waiting, LOW_TURN_PACKET, &packet));
    assert_int_equal(packet.vl, 1);
}

static struct vlarb random_table(struct rng *rng)
{
    struct vlarb table = {.count = rng_below(rng, 5)};
    for (unsigned i = 0; i < table.count; i++)
        table.entry[i] = (struct vlarb_entry){rng_below(rng, 4), rng_below(rng, 200)};
    return table;
}

static struct arbitration random_tables(struct rng *rng)
{
    struct arbitration arbitration = {.high = random_table(rng)};
    arbitration.low = random_table(rng);
    arbitration.limit = rng_below(rng, 8) ? rng_below(rng, 6) : LIMIT_UNBOUNDED;
    return arbitration;
}

static bool same_state(const struct arbiter *a, const struct arbiter *b)
{
    for (int kind = 0; kind < 2; kind++)
        if (a->pointer[kind].entry != b->pointer[kind].entry ||
            a->pointer[kind].spent != b->pointer[kind].spent)
            return false;
    return a->high_spent == b->high_spent && a->low_sent_last == b->low_sent_last;
}

/* Steps one whole cycle of the arbiter twice over, keeping the longest waits in `seen`. */
static void run_whole_cycle(const struct arbitration *arbitration, const unsigned *waiting,
                            enum low_turn low_turn, struct arbiter arbiter, struct prediction *seen)
{
    struct arbiter_packet packet;
    for (int i = 0; i < 40; i++)
        if (!arbiter_step(&arbiter, arbitration, waiting, low_turn, &packet))
            return;
    struct arbiter start = arbiter;
    double wire = 0, bytes[DATA_VLS] = {0}, last_end[DATA_VLS] = {0};
    for (int cycles = 0; cycles < 2; cycles += same_state(&arbiter, &start)) {
        assert_true(arbiter_step(&arbiter, arbitration, waiting, low_turn, &packet));
        if (bytes[packet.vl] > 0)
            seen->wait_bytes[packet.vl] =
                fmax(seen->wait_bytes[packet.vl], wire - last_end[packet.vl]);
        last_end[packet.vl] = wire += packet.bytes;
        bytes[packet.vl] += packet.bytes;
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        seen->share[vl] = bytes[vl] / wire;
}

/* Starts the arbiter with its pointers in every position against each other. */
static struct prediction brute_force(const struct arbitration *arbitration, unsigned busy,
                                     enum low_turn low_turn)
{
    unsigned waiting[DATA_VLS] = {0};
    for (unsigned vl = 0; vl < 4; vl++)
        waiting[vl] = busy >> vl & 1 ? 4096 : 0;
    struct arbitration high = {.high = arbitration->high}, low = {.low = arbitration->low};
    struct prediction seen = {0};
    struct arbiter start = {0};
    struct arbiter_packet packet;
    for (int high_phase = 0; high_phase < 16; high_phase++) {
        struct arbiter shifted = start;
        shifted.high_spent = 0;
        for (int low_phase = 0; low_phase < 16; low_phase++) {
            run_whole_cycle(arbitration, waiting, low_turn, shifted, &seen);
            arbiter_step(&shifted, &low, waiting, low_turn, &packet);
        }
        arbiter_step(&start, &high, waiting, low_turn, &packet);
    }
    return seen;
}

static void test_prediction_equals_stepping_the_whole_cycle(void **state)
{
    (void)state;
    struct rng rng = {1};
    for (int trial = 0; trial < 600; trial++) {
        struct arbitration arbitration = random_tables(&rng);
        unsigned busy = trial % 2 ? 0xf : rng_below(&rng, 16);
        enum low_turn low_turn = rng_below(&rng, 2);
        struct prediction seen = brute_force(&arbitration, busy, low_turn);
        struct prediction predicted = arbiter_predict(&arbitration, busy, 4096, low_turn);
        for (unsigned vl = 0; vl < 4; vl++) {
            assert_true(fabs(predicted.share[vl] - seen.share[vl]) < 1e-12);
            if (seen.share[vl] > 0)
                assert_int_equal(predicted.wait_bytes[vl], seen.wait_bytes[vl]);
        }
    }
}

static void test_the_longest_cycle(void **state)
{
    (void)state;
    struct arbitration arbitration = {.high.count = 64, .low.count = 63, .limit = 254};
    for (unsigned i = 0; i < 63; i++) {
        arbitration.high.entry[i] = (struct vlarb_entry){i % 7, 255};
        arbitration.low.entry[i] = (struct vlarb_entry){7 + i % 7, 255};
    }
    struct prediction prediction = arbiter_predict(&arbitration, 0x3fff, 256, LOW_TURN_PACKET);
    double burst = 3716; /* 254 x 4096 bytes in packets of 280, and the one that overdraws */
    assert_true(fabs(prediction.share[7] - 1 / (burst + 1) / 7) < 1e-12);
    assert_int_equal(prediction.wait_bytes[7], 280 * (6 * 59 + (6 * 59 + 1) * burst));
}

/* A link with real queues, which packets join at their offered rates. */
static void run_queues(const struct arbitration *arbitration, const struct lane_load *load,
                       enum low_turn low_turn, double carried[DATA_VLS])
{
    struct arbiter arbiter = {0};
    double now = 0;
    while (now < 1e8) {
        unsigned waiting[DATA_VLS] = {0};
        for (unsigned vl = 0; vl < 4; vl++)
            waiting[vl] = carried[vl] < now * load[vl].offered ? load[vl].payload : 0;
        struct arbiter_packet packet = {.bytes = 1024};
        if (arbiter_step(&arbiter, arbitration, waiting, low_turn, &packet))
            carried[packet.vl] += packet.bytes;
        now += packet.bytes;
    }
    for (unsigned vl = 0; vl < 4; vl++)
        carried[vl] /= now;
}

/* Where queues run empty now and then, the moments at which packets come matter a little. */
static void test_link_sharing_follows_real_queues(void **state)
{
    (void)state;
    struct rng rng = {2};
    double total_error = 0;
    for (int trial = 0; trial < 60; trial++) {
        struct arbitration arbitration = random_tables(&rng);
        struct lane_load load[DATA_VLS] = {0};
        bool all_busy = trial % 2; /* then with packets of mixed sizes */
        for (unsigned vl = 0; vl < 4; vl++)
            load[vl] = all_busy ? (struct lane_load){1, 512U << rng_below(&rng, 4)}
                                : (struct lane_load){rng_below(&rng, 70) / 100.0, 4096};
        double granted[DATA_VLS], carried[DATA_VLS] = {0};
        arbiter_share_link(&arbitration, load, LOW_TURN_PACKET, granted);
        run_queues(&arbitration, load, LOW_TURN_PACKET, carried);
        for (unsigned vl = 0; vl < 4; vl++) {
            assert_float_equal(granted[vl], carried[vl], all_busy ? 0.002 : 0.08);
            total_error += fabs(granted[vl] - carried[vl]);
        }
    }
    assert_true(total_error / (4 * 60) < 0.001);
}

static void test_spare_share_stays_in_its_table(void **state)
{
    (void)state;
    struct arbitration arbitration = tables("0:64", "1:64,2:64", 0);
    struct lane_load load[DATA_VLS] = {{1, 4096}, {0.1, 4096}, {1, 4096}, {0.3, 4096}};
    double granted[DATA_VLS];
    arbiter_share_link(&arbitration, load, LOW_TURN_PACKET, granted);
    const double expected[] = {0.5, 0.1, 0.4, 0};
    for (unsigned vl = 0; vl < 4; vl++)
        assert_float_equal(granted[vl], expected[vl], 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reference_rows),
        cmocka_unit_test(test_rows_that_mellanoxs_simulator_agrees_on),
        cmocka_unit_test(test_weights_that_it_rounds_otherwise),
        cmocka_unit_test(test_order_on_the_wire),
        cmocka_unit_test(test_an_edited_table_keeps_working),
        cmocka_unit_test(test_prediction_equals_stepping_the_whole_cycle),
        cmocka_unit_test(test_the_longest_cycle),
        cmocka_unit_test(test_link_sharing_follows_real_queues),
        cmocka_unit_test(test_spare_share_stays_in_its_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
