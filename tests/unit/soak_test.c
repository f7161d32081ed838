/* usage: soak_test [SECONDS]
 * Pushes, link flaps and rediscovery must leak neither memory nor descriptors. With no argument it
 * runs a simulated hour on the stepped clock; with one, for that much real time. */
#include "qos/rng.h"
#include "sm/master.h"
#include "sm/sim_control.h"
#include "support/rig.h"

#include <dirent.h>
#include <malloc.h>

enum {
    ROUND_SECONDS = 10,
    HOUR_ROUNDS = 3600 / ROUND_SECONDS,
    /* Histories and logs are bounded, but they take this long to fill. */
    WARM_ROUNDS = HOUR_ROUNDS,
    SLACK_BYTES = 64 << 10,
};

static double real_seconds;

/* A sanitizer has its own heap, of which mallinfo2() knows nothing. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the sanitizers' */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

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

static void sweep(struct session *session)
{
    struct error error;
    session_begin_writing(session);
    bool swept = master_sweep(session->master, &error);
    session_end_writing(session);
    if (!swept)
        fail_msg("%s", error.text);
}

static void flap(struct session *session, const char *port)
{
    rig_ok(session, "cable %s pull", port);
    sweep(session);
    session_sleep(session, ROUND_SECONDS / 2.0);
    rig_ok(session, "cable %s plug", port);
    sweep(session);
    assert_int_equal(rig_port(session, port)->state, LINK_ACTIVE);
}

static void run_round(struct session *session, struct rng *rng)
{
    /* Host links, at ports 1 to 8, and uplinks; the console's own host is on leaf4. */
    flap(session, label_printf("leaf%u/P%u", 1 + rng_below(rng, 3), 1 + rng_below(rng, 10)).text);
    struct error error;
    assert_true(session_rediscover(session, &error));

    struct sim_port *watched = sim_port_named(session->sim, "leaf4/P9");
    unsigned before = sim_peek(session->sim, watched).arbitration.low.entry[1].weight;
    unsigned weight = 64 * (1 + (before / 64 + rng_below(rng, 2)) % 3);
    rig_ok(session, "set all low 0:64,1:%u,2:64,3:64", weight);
    rig_ok(session, "push");
    assert_int_equal(sim_peek(session->sim, watched).arbitration.low.entry[1].weight, weight);
    if (!rng_below(rng, 4)) {
        rig_ok(session, "undo");
        assert_int_equal(sim_peek(session->sim, watched).arbitration.low.entry[1].weight, before);
    }
    session_sleep(session, ROUND_SECONDS / 2.0);
}

/* The least of a few rounds, since the master may be in mid-sweep with a second fabric. */
static size_t settled_heap(struct session *session, struct rng *rng)
{
    size_t least = SIZE_MAX;
    for (unsigned i = 0; i < 5; i++) {
        run_round(session, rng);
        size_t bytes = heap_bytes();
        least = bytes < least ? bytes : least;
    }
    return least;
}

static void memory_and_descriptors_stay_flat(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    struct rng rng = {1};
    session_go_live(session);
    for (unsigned i = 0; i < WARM_ROUNDS; i++)
        run_round(session, &rng);
    size_t heap = settled_heap(session, &rng), open = descriptors(), rounds = 0;
    for (double end = monotonic_seconds() + real_seconds;
         rounds < HOUR_ROUNDS || monotonic_seconds() < end; rounds++)
        run_round(session, &rng);
    size_t heap_after = settled_heap(session, &rng), open_after = descriptors();
    print_message("%zu rounds: heap %zu -> %zu bytes, descriptors %zu -> %zu\n", rounds, heap,
                  heap_after, open, open_after);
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
