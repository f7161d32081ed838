/* usage: congestion_timer NET_FILE FLOWS
 * Congests a simulated fabric with incasts and with flows across them, and times the diagnosis by
 * its thread's CPU time. Prints: milliseconds for the diagnosis, the most for which it kept the
 * session's lock, the SMPs that the first diagnosis needed, the trees, and the waiting ports. */
#include "qos/base/rng.h"
#include "sm/monitor/congestion.h"
#include "sm/session/worker.h"
#include "sm/sim/control.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

enum {
    SENDERS_AN_INCAST = 20,
    REPEATS = 5,
};

/* Stands for the console's thread: it always wants the lock. */
struct rival {
    struct worker worker;
    clockid_t clock;
    double last, longest;
};

static double cpu_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static void note_hold(struct rival *rival)
{
    double now = cpu_ms(rival->clock);
    rival->longest = fmax(rival->longest, now - rival->last);
    rival->last = now;
}

static void contend(void *context)
{
    struct rival *rival = context;
    while (!rival->worker.stopping) {
        note_hold(rival);
        without_lock (rival->worker.lock)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
}

static void add_flows(struct session *session, unsigned count)
{
    struct rng rng = {1};
    VEC(struct sim_port *) hosts = {0};
    fabric_each_port (port, session->fabric)
        if (node_is_host(port->node) && port->peer)
            *vec_add(&hosts) = sim_port_of(session->sim, port);
    if (!hosts.count)
        errx(2, "the fabric has no hosts");
    struct sim_flow flow = {.gbps = SIM_DEFAULT_GBPS};
    for (unsigned i = 0; i < count; i++) {
        if (i >= count / 2 || i % SENDERS_AN_INCAST == 0)
            flow.destination = hosts.at[rng_below(&rng, hosts.count)];
        flow.source = hosts.at[rng_below(&rng, hosts.count)];
        snprintf(flow.name, sizeof flow.name, "f%u", i);
        if (flow.source != flow.destination)
            sim_set_flow(session->sim, &flow);
    }
    vec_free(&hosts);
}

static uint64_t sweep_and_diagnose(struct session *session)
{
    struct port_list ports = {0};
    fabric_each_port (port, session->fabric)
        if (port->peer)
            *vec_add(&ports) = port;
    for (int sweep = 0; sweep < 4; sweep++) {
        session_sleep(session, 1);
        monitor_sample(session->monitor, &ports);
    }
    vec_free(&ports);
    uint64_t before = sim_counts(session->sim).mads;
    monitor_diagnose_sampled(session->monitor, NULL);
    return sim_counts(session->sim).mads - before;
}

/* The least of some runs: a rival that is not scheduled in time makes a hold look longer. */
static void time_diagnosis(struct session *session, double *whole, double *hold)
{
    struct rival rival = {0};
    pthread_getcpuclockid(pthread_self(), &rival.clock);
    *whole = *hold = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        double start = cpu_ms(rival.clock);
        monitor_diagnose_sampled(session->monitor, NULL);
        *whole = fmin(*whole, cpu_ms(rival.clock) - start);
    }
    worker_start(&rival.worker, &session->lock, contend, &rival);
    for (int i = 0; i < REPEATS; i++) {
        rival.last = cpu_ms(rival.clock);
        rival.longest = 0;
        monitor_diagnose_sampled(session->monitor, NULL);
        note_hold(&rival);
        *hold = fmin(*hold, rival.longest);
    }
    worker_stop(&rival.worker);
}

int main(int argc, char **argv)
{
    struct error error;
    uint64_t flows;
    if (argc != 3)
        errx(2, "usage: congestion_timer NET_FILE FLOWS");
    if (!text_to_uint(argv[2], 1000000, "FLOWS", &flows, &error))
        errx(2, "%s", error.text);
    struct session *session =
        session_open(&(struct session_options){.topology = argv[1], .stepped_clock = true}, &error);
    if (!session || !session_attach(session, &error))
        errx(1, "%s", error.text);
    add_flows(session, flows);

    double whole, hold;
    uint64_t smps = sweep_and_diagnose(session);
    time_diagnosis(session, &whole, &hold);
    const struct congestion *congestion = monitor_congestion(session->monitor);
    size_t waiting = 0;
    fabric_each_port (port, session->fabric)
        waiting += figure_shows_waiting(monitor_waiting(session->monitor, port));
    if (!congestion->trees.count)
        errx(1, "%s, so nothing was timed", congestion->summary.text);
    printf("%.1f %.2f %ju %zu %zu\n", whole, hold, (uintmax_t)smps, congestion->trees.count,
           waiting);
    session_close(session);
    return 0;
}
