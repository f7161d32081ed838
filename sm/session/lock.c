#include "sm/session/lock.h"

#include <math.h>
#include <sched.h>
#include <time.h>

void lock_init(struct lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
    atomic_init(&lock->waiting, 0);
    atomic_init(&lock->taken, 0);
}

void lock_destroy(struct lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

void lock_take(struct lock *lock)
{
    if (!pthread_mutex_trylock(&lock->mutex))
        return;
    lock->waiting++;
    pthread_mutex_lock(&lock->mutex);
    lock->waiting--;
    lock->taken++;
}

void lock_release(struct lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}

/* A mutex is not fair: taken again at once, it would never reach the waiter. */
void lock_yield(struct lock *lock)
{
    if (!lock->waiting)
        return;
    unsigned taken = lock->taken;
    lock_release(lock);
    while (lock->taken == taken)
        sched_yield();
    /* Not counted as waiting, or two long loops would hand over at every turn. */
    pthread_mutex_lock(&lock->mutex);
}

void lock_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool lock_wait(struct lock *lock, pthread_cond_t *condition, double seconds)
{
    if (seconds < 0 || isinf(seconds))
        return !pthread_cond_wait(condition, &lock->mutex);
    double whole, fraction = modf(monotonic_seconds() + seconds, &whole);
    struct timespec until = {(time_t)whole, (long)(fraction * 1e9)};
    return !pthread_cond_timedwait(condition, &lock->mutex, &until);
}

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
