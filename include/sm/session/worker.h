/* A background thread that runs under the session's lock, with every signal blocked. */
#pragma once

#include "sm/session/lock.h"

/* All zeros is a worker that was never started. Call all of these with the lock held. */
struct worker {
    struct lock *lock;
    void (*run)(void *context);
    void *context;
    pthread_t thread;
    pthread_cond_t wake;
    bool started, woken, stopping;
};

void worker_start(struct worker *worker, struct lock *lock, void (*run)(void *), void *context);
/* For `run`: waits that long (for ever if negative) or until woken. False once it should end. */
bool worker_rest(struct worker *worker, double seconds);
void worker_wake(struct worker *worker);
/* Asks it to end, and waits until it has. */
void worker_stop(struct worker *worker);
