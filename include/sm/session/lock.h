/* The one lock over a session's model.
 *
 * Every thread holds it while it runs and lets go only to wait: in engine_run(), lock_wait(), or
 * around slow work on data of its own. So code reads as if there were one thread, except that the
 * model may have changed after any call that waits. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct lock {
    pthread_mutex_t mutex;
    atomic_uint waiting, taken;
};

void lock_init(struct lock *lock);
void lock_destroy(struct lock *lock);
void lock_take(struct lock *lock);
void lock_release(struct lock *lock);
/* Lets a waiting thread in. It is cheap: long loops call it, so that keys are answered. */
void lock_yield(struct lock *lock);

/* Conditions must come from here, to be timed by the monotonic clock. */
void lock_init_condition(pthread_cond_t *condition);
/* Waits for a signal, or `seconds` of real time unless that is negative. False on a time-out. */
bool lock_wait(struct lock *lock, pthread_cond_t *condition, double seconds);

/* Real time, from an arbitrary start. */
double monotonic_seconds(void);
