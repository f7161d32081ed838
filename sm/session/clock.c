/* A session's time: the host's, the simulated fabric's or the recording's. */
#include "sm/session.h"

#include "sm/monitor.h"
#include "sm/sim.h"
#include "watch.h"

#include <math.h>

double session_now(const struct session *session)
{
    if (session->sim)
        return sim_now(session->sim);
    if (session->options.replay && session->monitor)
        return monitor_replay_time(session->monitor);
    /* Rates divide by it, so it must not jump when the host's clock is set. */
    return session->clock_offset + monotonic_seconds();
}

static void step_clock(struct session *session, double seconds)
{
    const double instant = 1e-6;
    if (session->watch)
        watch_round(session->watch);
    while (true) {
        double until_sample = session->live ? monitor_tick(session->monitor) : seconds;
        if (seconds < instant)
            return;
        double step = fmin(seconds, fmax(until_sample, instant));
        sim_advance(session->sim, step);
        seconds -= step;
    }
}

void session_sleep(struct session *session, double seconds)
{
    if (session->options.stepped_clock && session->sim) {
        step_clock(session, seconds);
    } else if (session->options.stepped_clock && session->options.replay && session->monitor) {
        monitor_replay_skip(session->monitor, seconds);
    } else {
        double until = monotonic_seconds() + seconds;
        /* Any condition will do to wait on. */
        while ((seconds = until - monotonic_seconds()) > 0)
            lock_wait(&session->lock, &session->writer_done, seconds);
    }
}
