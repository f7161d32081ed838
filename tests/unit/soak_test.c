/* usage: soak_test [SECONDS]
 * Pushes, link flaps and rediscovery must leak neither memory nor descriptors. It measures across
 * one simulated hour, or across as many as fit in SECONDS of real time. */
#include "qos/base/rng.h"
#include "sm/master.h"
#include "sm/monitor/events.h"
#include "sm/push/journal.h"
#include "sm/sim/control.h"
#include "support/rig.h"

#include <dirent.h>

enum {
    ROUND_SECONDS = 30,
    ROUND_PUSHES = 2,
    HOUR_ROUNDS = 3600 / ROUND_SECONDS,
    SLACK_BYTES = 32 << 10,
};

static double real_seconds;

/* It is always linked with a sanitizer's allocator, which counts exactly. glibc counts its caches
 * and its padding as in use, and those wander by more than the slack. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the sanitizers' */
size_t __sanitizer_get_current_allocated_bytes(void);

static size_t descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    assume(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void flap(struct session *session, const char *port)
{
    rig_ok(session, "cable %s pull", port);
    rig_sweep(session);
    session_sleep(session, ROUND_SECONDS / 2.0);
    rig_ok(session, "cable %s plug", port);
    rig_sweep(session);
    assert_int_equal(rig_port(session, port)->state, LINK_ACTIVE);
}

static unsigned weight_at(struct session *session, const char *port)
{
    struct sim *sim = session->sim;
    return sim_peek(sim, sim_port_named(sim, port)).arbitration.low.entry[1].weight;
}

static void push_weight(struct session *session, struct rng *rng)
{
    unsigned before = weight_at(session, "leaf4/P9");
    unsigned weight = 64 * (1 + (before / 64 + rng_below(rng, 2)) % 3);
    rig_ok(session, "set leaf4 low 0:64,1:%u,2:64,3:64", weight);
    rig_ok(session, "push");
    assert_int_equal(weight_at(session, "leaf4/P9"), weight);
    if (rng_below(rng, 4))
        return;
    rig_ok(session, "undo");
    assert_int_equal(weight_at(session, "leaf4/P9"), before);
}

static void run_round(struct session *session, struct rng *rng)
{
    /* Host links, at ports 1 to 8, and uplinks; the console's own host is on leaf4. */
    unsigned leaf = 1 + rng_below(rng, 3);
    flap(session, label_printf("leaf%u/P%u", leaf, 1 + rng_below(rng, 10)).text);
    struct error error;
    assert_true(session_rediscover(session, &error));
    for (unsigned i = 0; i < ROUND_PUSHES; i++)
        push_weight(session, rng);
    session_sleep(session, ROUND_SECONDS / 2.0);
}

/* The least that was in use: the journal grows and is cut back, at least once in this time. */
static size_t run_hour(struct session *session, struct rng *rng)
{
    _Static_assert(HOUR_ROUNDS * ROUND_PUSHES > JOURNAL_ENTRIES, "an hour must see a cut");
    size_t least = SIZE_MAX;
    for (unsigned i = 0; i < HOUR_ROUNDS; i++) {
        run_round(session, rng);
        size_t bytes = __sanitizer_get_current_allocated_bytes();
        least = bytes < least ? bytes : least;
    }
    return least;
}

static void memory_and_descriptors_stay_flat(void **state)
{
    (void)state;
    struct session *session = rig_open(
        (struct session_options){.demo = "default", .stepped_clock = true, .interval = 15});
    struct rng rng = {1};
    session_go_live(session);
    /* Lists of recent things are bounded, but must fill up first. */
    for (unsigned i = 0; i < EVENTS_KEPT; i++)
        push_weight(session, &rng);
    run_hour(session, &rng);

    size_t heap = run_hour(session, &rng), open = descriptors(), heap_after, hours = 0;
    double end = monotonic_seconds() + real_seconds;
    do {
        heap_after = run_hour(session, &rng);
        hours++;
    } while (monotonic_seconds() < end);
    size_t open_after = descriptors();
    print_message("%s: heap %zu -> %zu bytes, descriptors %zu -> %zu\n",
                  text_count(hours, "simulated hour").text, heap, heap_after, open, open_after);
    session_close(session);
    assert_in_range(heap_after, 1, heap + SLACK_BYTES);
    assert_int_equal(open_after, open);
}

int main(int argc, char **argv)
{
    struct error error;
    if (argc > 1 && !text_to_double(argv[1], 0, 1e7, "SECONDS", &real_seconds, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_and_descriptors_stay_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
