#include "qos/arbiter/solve.h"
#include "qos/base/rng.h"
#include "support/testing.h"

#include <math.h>

static struct solution solved(const char *shares, unsigned mtu, unsigned entries)
{
    struct wanted_shares wanted;
    struct solution solution;
    struct error error;
    assert_true(solve_parse(shares, &wanted, &error));
    assert_true(solve_shares(&wanted, &(struct solve_room){mtu, 8, entries, entries},
                             LOW_TURN_PACKET, &solution, &error));
    return solution;
}

static void test_plain_tables(void **state)
{
    (void)state;
    struct solution solution = solved("0=25 1=75", 4096, 8);
    assert_string_equal(vlarb_format(&solution.arbitration.low).text, "0:64,1:192");
    assert_int_equal(solution.arbitration.high.count, 0);
    assert_string_equal(solve_verdict(&solution).text, "exactly the wanted shares");

    solution = solved("VL0 = 2, vl1=1 ,2=1 %", 2048, 8);
    assert_string_equal(vlarb_format(&solution.arbitration.low).text, "0:32,1:32,0:32,2:32");
}

static void test_more_entries_give_shorter_waits(void **state)
{
    (void)state;
    struct solution coarse = solved("0=50 1=30 2=20", 2048, 3);
    struct solution fine = solved("0=50 1=30 2=20", 2048, 16);
    assert_true(coarse.miss < 1e-9 && fine.miss < 1e-9);
    assert_int_equal(coarse.prediction.wait_bytes[0], 5 * 2072);
    assert_true(fine.prediction.wait_bytes[0] <= 2 * 2072);
}

static void test_the_nearest_says_so(void **state)
{
    (void)state;
    struct solution solution = solved("0=99 1=1", 4096, 2);
    assert_false(solution.close_enough);
    assert_float_equal(solution.prediction.share[1], 0.2, 1e-6);
    assert_non_null(strstr(solve_verdict(&solution).text, "nearest tables, 19.0 points"));
}

static void test_priority(void **state)
{
    (void)state;
    struct solution solution = solved("0=15 1=80 2=5 priority=1", 4096, 8);
    assert_string_equal(vlarb_format(&solution.arbitration.high).text, "1:64");
    assert_int_equal(solution.arbitration.limit, 4);
    assert_true(solution.miss < 1e-9);

    solution = solved("0=60 1=10 2=30 priority=1", 4096, 8);
    assert_non_null(strstr(solve_verdict(&solution).text, "at least half"));
    assert_float_equal(solution.prediction.share[0], 2 * solution.prediction.share[2], 1e-6);

    solution = solved("0=75 2=25 priority=1", 4096, 8);
    assert_int_equal(vlarb_weighted_vls(&solution.arbitration.high), 1 << 1);
    assert_true(solution.miss < 1e-9);
}

static void test_refusals_name_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no VL has a share"},
        {"0=0", "no VL has a share"},
        {"0:50", "not VL=SHARE"},
        {"15=1", "the most is 14"},
        {"0=1 0=2", "twice"},
        {"0=-1", "VL0's share"},
        {"0=nan", "VL0's share"},
        {"0=", "VL0's share"},
        {"0=1 5=1", "VL5 can have no share"},
        {"0=1 1=1 2=1", "room for only 2"},
        {"0=1 priority=1", "no high table"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wanted_shares wanted;
        struct solution solution;
        struct error error;
        assert_false(solve_parse(cases[i][0], &wanted, &error) &&
                     solve_shares(&wanted, &(struct solve_room){4096, 4, 2, 0}, LOW_TURN_PACKET,
                                  &solution, &error));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

static struct wanted_shares random_shares(struct rng *rng, unsigned vls)
{
    struct wanted_shares wanted = {.priority = NO_PRIORITY};
    double sum = 0;
    for (unsigned vl = 0; vl < vls; vl++)
        sum += wanted.share[vl] = 1 + rng_below(rng, 1U << (1 + rng_below(rng, 9)));
    for (unsigned vl = 0; vl < vls; vl++)
        wanted.share[vl] /= sum;
    return wanted;
}

/* INFINITY if a wanted VL gets nothing. */
static double miss_of(const struct arbitration *tables, const struct wanted_shares *wanted,
                      unsigned mtu, enum low_turn low_turn)
{
    struct prediction prediction = arbiter_predict(tables, solve_wanted_vls(wanted), mtu, low_turn);
    double miss = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        if (wanted->share[vl] > 0 && prediction.share[vl] == 0)
            return INFINITY;
        miss = fmax(miss, fabs(prediction.share[vl] - wanted->share[vl]));
    }
    return miss;
}

static void test_solutions_fit_and_predict_agrees(void **state)
{
    (void)state;
    struct rng rng = {3};
    for (int trial = 0; trial < 500; trial++) {
        unsigned vls = 1 + rng_below(&rng, DATA_VLS), mtu = 256U << rng_below(&rng, 5);
        unsigned entries = trial % 2 ? VLARB_ENTRIES : vls + rng_below(&rng, 8);
        struct wanted_shares wanted = random_shares(&rng, vls);
        enum low_turn low_turn = rng_below(&rng, 2);
        if (!rng_below(&rng, 4))
            wanted.priority = (int)rng_below(&rng, vls);
        struct solution solution;
        struct error error;
        assert_true(solve_shares(&wanted, &(struct solve_room){mtu, vls, entries, 1}, low_turn,
                                 &solution, &error));

        const struct arbitration *tables = &solution.arbitration;
        double miss = miss_of(tables, &wanted, mtu, low_turn);
        assert_true(fabs(miss - solution.miss) < 1e-12);
        assert_int_equal(solution.close_enough, miss <= SOLVE_TOLERANCE + 1e-9);
        assert_true(tables->low.count <= entries);
        assert_int_equal(tables->high.count, wanted.priority != NO_PRIORITY);
        assert_int_equal(arbitration_weighted_vls(tables), solve_wanted_vls(&wanted));
        if (entries == VLARB_ENTRIES && wanted.priority == NO_PRIORITY)
            assert_true(solution.close_enough);
    }
}

/* Tries every low table. At MTU 4096 an entry sends 0 to 4 packets; their order changes no share.
 */
static double least_miss(struct arbitration *tables, unsigned entries, unsigned from,
                         const struct wanted_shares *wanted)
{
    double least = miss_of(tables, wanted, 4096, LOW_TURN_PACKET);
    if (tables->low.count == entries)
        return least;
    struct vlarb_entry *entry = &tables->low.entry[tables->low.count++];
    for (unsigned choice = from; wanted->share[choice / 4] > 0; choice++) {
        *entry = (struct vlarb_entry){choice / 4, 60 * (1 + choice % 4)};
        least = fmin(least, least_miss(tables, entries, choice, wanted));
    }
    *entry = (struct vlarb_entry){0};
    tables->low.count--;
    return least;
}

static void assert_as_good_as(double least, const struct wanted_shares *wanted, unsigned entries)
{
    struct solution solution;
    struct error error;
    assert_true(solve_shares(wanted, &(struct solve_room){4096, 8, entries, entries},
                             LOW_TURN_PACKET, &solution, &error));
    assert_true(solution.miss <= fmax(least, SOLVE_TOLERANCE) + 1e-8);
}

static void test_no_low_table_does_better(void **state)
{
    (void)state;
    struct rng rng = {4};
    unsigned reachable = 0;
    for (int trial = 0; trial < 150; trial++) {
        unsigned vls = 2 + rng_below(&rng, 2), entries = vls + rng_below(&rng, 3);
        struct wanted_shares wanted = random_shares(&rng, vls);
        double least = least_miss(&(struct arbitration){0}, entries, 0, &wanted);
        reachable += least <= SOLVE_TOLERANCE;
        assert_as_good_as(least, &wanted, entries);
    }
    assert_in_range(reachable, 20, 130); /* both outcomes were put to the test */
}

static void test_no_limit_does_better(void **state)
{
    (void)state;
    struct rng rng = {5};
    for (int trial = 0; trial < 30; trial++) {
        double first = 0.5 + rng_below(&rng, 400) / 1000.0;
        double second = (1 - first) * (1 + rng_below(&rng, 9)) / 10;
        struct wanted_shares wanted = {{first, second, 1 - first - second}, .priority = 0};
        double least = INFINITY;
        for (unsigned limit = 0; limit < 16; limit++) {
            struct arbitration tables = {.high = {1, {{0, 64}}}, .limit = limit};
            least = fmin(least, least_miss(&tables, 3, 0, &wanted));
        }
        assert_as_good_as(least, &wanted, 3);
    }
}

static struct solution solved_floors(const char *shares, unsigned mtu, unsigned entries)
{
    struct wanted_shares wanted;
    struct solution solution;
    struct error error;
    assert_true(solve_parse_floors(shares, &wanted, &error));
    assert_true(solve_shares(&wanted, &(struct solve_room){mtu, 8, entries, entries},
                             LOW_TURN_PACKET, &solution, &error));
    return solution;
}

/* Whether any round of up to `entries` full entries gives two VLs their floors and a third a turn.
 */
static bool floors_fit(unsigned first, unsigned second, unsigned size, unsigned entries)
{
    for (unsigned a = 1; a <= size * entries; a++)
        for (unsigned b = 1; (a + size - 1) / size + (b + size - 1) / size < entries; b++)
            if (100 * a >= first * (a + b + 1) && 100 * b >= second * (a + b + 1))
                return true;
    return false;
}

static void test_floors_are_met_wherever_a_table_can(void **state)
{
    (void)state;
    struct rng rng = {7};
    unsigned met = 0;
    for (int i = 0; i < 300; i++) {
        unsigned first = 1 + rng_below(&rng, 97), second = 1 + rng_below(&rng, 99 - first);
        unsigned mtu = 1024 << rng_below(&rng, 3), entries = 3 + rng_below(&rng, 6);
        struct solution solution =
            solved_floors(label_printf("0=rest 1=%u 2=%u", first, second).text, mtu, entries);
        const double *share = solution.prediction.share;
        assert_true(share[0] > 0);
        assert_int_equal(solution.close_enough,
                         100 * share[1] > first - 1e-6 && 100 * share[2] > second - 1e-6);
        assert_int_equal(solution.close_enough,
                         floors_fit(first, second, weight_packets(WEIGHT_MAX, mtu), entries));
        met += solution.close_enough;
    }
    assert_in_range(met, 200, 299);
}

static void test_floors_in_words(void **state)
{
    (void)state;
    struct solution solution = solved_floors("1=30 2=55 3=10 0=rest priority=4", 4096, 8);
    assert_string_equal(solve_staged_text(&solution, 0).text,
                        "at least the wanted shares while VL4 is idle (busy, it takes up to half)");
    assert_float_equal(solved_floors("1=10 2=30", 4096, 8).prediction.share[2], 0.75, 1e-6);
    assert_true(solved_floors("0=rest 1=60 2=15 priority=1", 4096, 8).close_enough);
    solution = solved_floors("0=rest 1=98", 4096, 2);
    assert_non_null(strstr(solve_verdict(&solution).text, "18.0 points short"));

    struct wanted_shares wanted;
    struct error error;
    assert_false(solve_parse_floors("1=60 2=50", &wanted, &error));
    assert_non_null(strstr(error.text, "add up to 110%"));
    assert_false(solve_parse_floors("1=60 2=40 0=rest", &wanted, &error));
    assert_non_null(strstr(error.text, "no rest for VL0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_plain_tables),
        cmocka_unit_test(test_more_entries_give_shorter_waits),
        cmocka_unit_test(test_the_nearest_says_so),
        cmocka_unit_test(test_priority),
        cmocka_unit_test(test_refusals_name_the_cause),
        cmocka_unit_test(test_solutions_fit_and_predict_agrees),
        cmocka_unit_test(test_no_low_table_does_better),
        cmocka_unit_test(test_no_limit_does_better),
        cmocka_unit_test(test_floors_are_met_wherever_a_table_can),
        cmocka_unit_test(test_floors_in_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
