#include "sm/session/worker.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void *work(void *argument)
{
    struct worker *worker = argument;
    thread_set_rules(THREAD_NO_DISK);
    lock_take(worker->lock);
    worker->run(worker->context);
    lock_release(worker->lock);
    return NULL;
}

void worker_start(struct worker *worker, struct lock *lock, void (*run)(void *), void *context)
{
    *worker = (struct worker){.lock = lock, .run = run, .context = context, .started = true};
    lock_init_condition(&worker->wake);

    /* A signal would make libibumad's wait fail. Faults stay open, for the terminal's sake. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    if (pthread_create(&worker->thread, NULL, work, worker)) {
        fputs("ibqos: cannot start a thread\n", stderr);
        abort();
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool worker_rest(struct worker *worker, double seconds)
{
    while (!worker->woken && !worker->stopping && lock_wait(worker->lock, &worker->wake, seconds))
        ;
    worker->woken = false;
    return !worker->stopping;
}

void worker_wake(struct worker *worker)
{
    if (!worker->started)
        return;
    worker->woken = true;
    pthread_cond_signal(&worker->wake);
}

void worker_stop(struct worker *worker)
{
    if (!worker->started)
        return;
    worker->stopping = true;
    pthread_cond_signal(&worker->wake);
    lock_release(worker->lock);
    pthread_join(worker->thread, NULL);
    lock_take(worker->lock);
    pthread_cond_destroy(&worker->wake);
    worker->started = false;
}
