#include "sm/session/lock.h"

#include "qos/base/file.h"

#include <math.h>
#include <sched.h>
#include <time.h>

static _Thread_local unsigned own_rules, locks_held;

unsigned thread_set_rules(unsigned rules)
{
    unsigned former = own_rules;
    own_rules = rules;
    file_is_barred = locks_held && rules & THREAD_NO_DISK;
    return former;
}

bool thread_may_wait(void)
{
    return !(own_rules & THREAD_NO_WAIT);
}

const void *thread_self(void)
{
    return &own_rules;
}

bool lock_is_held(const struct lock *lock)
{
    return lock->holder == thread_self();
}

static void note_held(struct lock *lock, bool held)
{
    lock->holder = held ? thread_self() : NULL;
    locks_held += held ? 1 : -1;
    thread_set_rules(own_rules);
}

void lock_init(struct lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
    atomic_init(&lock->waiting, 0);
    atomic_init(&lock->taken, 0);
    atomic_init(&lock->holder, NULL);
}

void lock_destroy(struct lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

void lock_take(struct lock *lock)
{
    assert(!lock_is_held(lock));
    if (pthread_mutex_trylock(&lock->mutex)) {
        lock->waiting++;
        pthread_mutex_lock(&lock->mutex);
        lock->waiting--;
        lock->taken++;
    }
    note_held(lock, true);
}

void lock_release(struct lock *lock)
{
    assert(lock_is_held(lock));
    note_held(lock, false);
    pthread_mutex_unlock(&lock->mutex);
}

/* A mutex is not fair: taken again at once, it would never reach the waiter. */
void lock_yield(struct lock *lock)
{
    assert(lock_is_held(lock));
    if (!lock->waiting)
        return;
    unsigned taken = lock->taken;
    lock_release(lock);
    while (lock->taken == taken)
        sched_yield();
    /* Not counted as waiting, or two long loops would hand over at every turn. */
    pthread_mutex_lock(&lock->mutex);
    note_held(lock, true);
}

void lock_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static bool await(struct lock *lock, pthread_cond_t *condition, double seconds)
{
    if (seconds < 0 || isinf(seconds))
        return !pthread_cond_wait(condition, &lock->mutex);
    double whole, fraction = modf(monotonic_seconds() + seconds, &whole);
    struct timespec until = {(time_t)whole, (long)(fraction * 1e9)};
    return !pthread_cond_timedwait(condition, &lock->mutex, &until);
}

bool lock_wait(struct lock *lock, pthread_cond_t *condition, double seconds)
{
    assert(lock_is_held(lock) && thread_may_wait());
    note_held(lock, false);
    bool signalled = await(lock, condition, seconds);
    note_held(lock, true);
    return signalled;
}

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
