#include "sm/mad/engine.h"

#include "sm/mad/wire.h"
#include "sm/session/worker.h"

#include <math.h>

enum {
    GMPS = 48,
    BURST = 32,
    /* A TID is a serial number over the slot's index, so an answer to an earlier request
     * matches nothing. */
    SLOT_BITS = 8,
    SLOTS = 1 << SLOT_BITS,
    /* The kernel reports most losses itself. Our own deadline is for those it does not, and is
     * far enough behind that a busy host is not taken for a dead node. */
    DEADLINE_SLACK_MS = 1500,
    /* How long new work may lie unseen when the transport cannot be woken. */
    DEAF_WAIT_MS = 4,
    WAKEABLE_WAIT_MS = 250,
    BUSY_PAUSE_MS = 50,
};

enum window {
    WINDOW_SMP,
    WINDOW_GMP,
    WINDOWS
};

/* One chain of a batch, under way. */
struct chain {
    struct run *run;
    size_t item;
    unsigned step, tries;
    enum {
        CHAIN_FREE,
        CHAIN_READY,
        CHAIN_BUILT,
        CHAIN_IN_FLIGHT,
        CHAIN_EXPIRED, /* to be sent again; it keeps its slot, so a late answer counts */
        CHAIN_PAUSED,  /* the agent is busy; it keeps its slot until `deadline` */
    } state;
    struct mad_request request;
    enum window window;
    uint32_t tid;
    double sent_at; /* when this TID first went out */
    double deadline;
    struct mad_packet packet;
    uint8_t bytes[MAD_BYTES];
};

/* A batch that some thread waits for. */
struct run {
    const struct mad_batch *batch; /* NULL once it is over */
    struct run *next;              /* by priority, then by age */
    size_t started, finished;
    VEC(struct chain *) chains;
    pthread_cond_t over;
};

struct listen_order {
    bool on, done, succeeded;
    struct error *error;
    pthread_cond_t over;
};

struct engine {
    struct transport *transport;
    struct lock *lock;
    struct worker thread;
    int timeout_ms;
    unsigned retries;
    bool read_only, writes_barred, cancelled, gone, receiving;
    struct engine_counts counts;

    struct run *runs;
    struct chain *slots[SLOTS];
    unsigned next_slot, serial, paused;
    unsigned in_flight[WINDOWS], window_size[WINDOWS];
    double next_deadline_check;

    VEC(struct chain *) outbox;
    VEC(struct mad_packet) answers; /* these own their bytes */

    mad_handler *handler;
    void *handler_context;
    struct listen_order *listen_order;
};

static void complete_step(struct chain *chain, const struct mad_reply *reply)
{
    const struct mad_batch *batch = chain->run->batch;
    batch->done(batch->context, chain->item, chain->step++, reply);
    chain->state = CHAIN_READY;
}

static void fail_step(struct chain *chain, enum mad_outcome outcome)
{
    complete_step(chain, &(struct mad_reply){outcome});
}

static void leave_slot(struct engine *engine, struct chain *chain)
{
    engine->slots[chain->tid % SLOTS] = NULL;
    engine->in_flight[chain->window]--;
}

static uint32_t free_tid(struct engine *engine)
{
    while (engine->slots[engine->next_slot])
        engine->next_slot = (engine->next_slot + 1) % SLOTS;
    engine->serial = engine->serial % 0xffffff + 1;
    return engine->serial << SLOT_BITS | engine->next_slot;
}

static void take_slot(struct engine *engine, struct chain *chain)
{
    chain->tid = free_tid(engine);
    chain->sent_at = monotonic_seconds();
    engine->slots[chain->tid % SLOTS] = chain;
    engine->in_flight[chain->window]++;
}

/* The one place where a request is let out, so the one place that read-only needs. */
static void launch(struct engine *engine, struct chain *chain)
{
    bool writes = wire_is_write(&chain->request);
    if (chain->state == CHAIN_BUILT)
        take_slot(engine, chain);
    chain->packet.bytes = chain->bytes;
    if (writes && (engine->read_only || engine->writes_barred)) {
        leave_slot(engine, chain);
        fail_step(chain, MAD_READ_ONLY);
    } else if (engine->cancelled || engine->gone ||
               !wire_encode(&chain->request, chain->tid, &chain->packet)) {
        leave_slot(engine, chain);
        fail_step(chain, chain->tries ? MAD_TIMEOUT : MAD_UNREACHABLE);
    } else {
        chain->state = CHAIN_IN_FLIGHT;
        chain->tries++;
        chain->deadline = monotonic_seconds() + (engine->timeout_ms + DEADLINE_SLACK_MS) / 1e3;
        engine->counts.sent++;
        engine->counts.sets += writes;
        *vec_add(&engine->outbox) = chain;
    }
}

static void build_step(struct chain *chain)
{
    const struct mad_batch *batch = chain->run->batch;
    chain->request = (struct mad_request){0};
    chain->tries = 0;
    if (batch->next(batch->context, chain->item, chain->step, &chain->request)) {
        chain->state = CHAIN_BUILT;
        chain->window = wire_is_smp(chain->request.class) ? WINDOW_SMP : WINDOW_GMP;
    } else {
        chain->state = CHAIN_FREE;
        chain->run->finished++;
    }
}

/* Moves a chain on, to further items too, until it is in flight. False if its window is full. */
static bool advance(struct engine *engine, struct chain *chain)
{
    struct run *run = chain->run;
    while (chain->state != CHAIN_IN_FLIGHT && chain->state != CHAIN_PAUSED) {
        if (chain->state == CHAIN_FREE) {
            if (run->started == run->batch->items)
                break;
            chain->item = run->started++;
            chain->step = 0;
            chain->state = CHAIN_READY;
        } else if (chain->state == CHAIN_READY) {
            build_step(chain);
        } else if (chain->state == CHAIN_EXPIRED ||
                   engine->in_flight[chain->window] < engine->window_size[chain->window]) {
            launch(engine, chain);
        } else {
            return false;
        }
    }
    return true;
}

static bool may_widen(const struct engine *engine, const struct run *run)
{
    unsigned window = engine->window_size[run->chains.count ? run->chains.at[0]->window : 0];
    unsigned width = run->batch->width && run->batch->width < window ? run->batch->width : window;
    return run->started < run->batch->items && run->chains.count < width;
}

static void advance_run(struct engine *engine, struct run *run)
{
    bool room = true;
    vec_each (chain, &run->chains)
        room &= advance(engine, *chain);
    while (room && may_widen(engine, run)) {
        struct chain *chain = xcalloc(1, sizeof *chain);
        chain->run = run;
        *vec_add(&run->chains) = chain;
        room = advance(engine, chain);
    }
}

static void advance_runs(struct engine *engine)
{
    for (struct run **link = &engine->runs; *link;) {
        struct run *run = *link;
        advance_run(engine, run);
        if (run->finished == run->batch->items) {
            *link = run->next;
            run->batch = NULL;
            pthread_cond_signal(&run->over);
        } else {
            link = &run->next;
        }
    }
}

static void start_afresh(struct engine *engine, struct chain *chain)
{
    leave_slot(engine, chain);
    chain->state = CHAIN_BUILT;
}

static void expire(struct engine *engine, struct chain *chain)
{
    if (chain->tries > engine->retries) {
        engine->counts.timeouts++;
        leave_slot(engine, chain);
        fail_step(chain, MAD_TIMEOUT);
        return;
    }
    engine->counts.retries++;
    /* A rate needs to know when its counter was read, and one lost packet should not blur that. */
    if (chain->request.class == IB_PERFORMANCE_CLASS && chain->tries == 1)
        start_afresh(engine, chain);
    else
        chain->state = CHAIN_EXPIRED;
}

static void expire_overdue(struct engine *engine)
{
    double now = engine->gone ? INFINITY : monotonic_seconds();
    if (now < engine->next_deadline_check)
        return;
    engine->next_deadline_check = now + 0.05;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        struct chain *chain = engine->slots[slot];
        if (!chain || chain->deadline > now)
            continue;
        if (chain->state == CHAIN_IN_FLIGHT) {
            expire(engine, chain);
        } else if (chain->state == CHAIN_PAUSED) {
            engine->paused--;
            start_afresh(engine, chain);
        }
    }
}

/* Whether the answer says to ask later or elsewhere, which is then arranged. */
static bool asks_again(struct engine *engine, struct chain *chain, const uint8_t *answer,
                       unsigned status)
{
    if (chain->tries > engine->retries)
        return false;
    if (wire_redirects(answer, &chain->request.address)) {
        chain->request.port = NULL;
        start_afresh(engine, chain);
        return true;
    }
    if (!(status & IB_MAD_STS_BUSY))
        return false;
    engine->counts.retries++;
    engine->paused++;
    chain->state = CHAIN_PAUSED;
    chain->deadline = monotonic_seconds() + chain->tries * BUSY_PAUSE_MS / 1e3;
    return true;
}

static void take_answer(struct engine *engine, struct chain *chain, const uint8_t *answer)
{
    struct mad_reply reply;
    wire_decode(answer, &reply);
    if (asks_again(engine, chain, answer, reply.status))
        return;
    reply.age = monotonic_seconds() - chain->sent_at;
    leave_slot(engine, chain);
    complete_step(chain, &reply);
}

static void take_refusal(struct engine *engine, struct chain *chain)
{
    /* An earlier try may have landed. */
    enum mad_outcome outcome = chain->tries > 1 ? MAD_TIMEOUT : MAD_UNREACHABLE;
    leave_slot(engine, chain);
    complete_step(chain, &(struct mad_reply){outcome, .refused = true});
}

static void take_in(struct engine *engine, enum receipt receipt, const struct mad_packet *packet)
{
    if (receipt == RECEIPT_PACKET && !wire_is_response(packet->bytes)) {
        if (engine->handler)
            engine->handler(engine->handler_context, packet);
        return;
    }
    uint32_t tid = wire_tid(packet->bytes);
    struct chain *chain = engine->slots[tid % SLOTS];
    if (!chain || chain->tid != tid || chain->state == CHAIN_PAUSED ||
        !wire_answers(packet->bytes, chain->bytes))
        return;
    if (receipt == RECEIPT_PACKET)
        take_answer(engine, chain, packet->bytes);
    else if (receipt == RECEIPT_REFUSED)
        take_refusal(engine, chain);
    else if (chain->state == CHAIN_IN_FLIGHT)
        expire(engine, chain);
}

/* Only this thread touches the two queues, so this runs unlocked. */
static bool send_queued(struct engine *engine)
{
    struct transport *transport = engine->transport;
    bool alive = true;
    vec_each (chain, &engine->outbox)
        alive = alive && transport->ops->send(transport, &(*chain)->packet, engine->timeout_ms);
    vec_each (answer, &engine->answers) {
        alive = alive && transport->ops->send(transport, answer, 0);
        free(answer->bytes);
    }
    engine->outbox.count = engine->answers.count = 0;
    return alive;
}

struct arrival {
    enum receipt receipt;
    struct mad_packet packet;
    uint8_t bytes[MAD_BYTES];
};

static bool holds_packet(enum receipt receipt)
{
    return receipt != RECEIPT_NOTHING && receipt != RECEIPT_GONE;
}

/* Waits for one packet and then takes those that are there already, so that the requests which
 * follow go out in a burst. It runs unlocked. The last arrival may be none. */
static size_t receive_burst(struct engine *engine, struct arrival arrivals[BURST])
{
    struct transport *transport = engine->transport;
    int wait_ms = transport->ops->wake && !engine->paused ? WAKEABLE_WAIT_MS : DEAF_WAIT_MS;
    size_t count = 0;
    for (bool more = true; more && count < BURST; count++) {
        struct arrival *arrival = &arrivals[count];
        *arrival = (struct arrival){.packet.bytes = arrival->bytes};
        arrival->receipt =
            transport->ops->receive(transport, &arrival->packet, count ? 0 : wait_ms);
        more = holds_packet(arrival->receipt);
    }
    return count;
}

#define CALLBACK_RULES (THREAD_NO_DISK | THREAD_NO_WAIT)

static void exchange(struct engine *engine)
{
    struct arrival arrivals[BURST];
    engine->receiving = true;
    lock_release(engine->lock);
    size_t count = send_queued(engine) ? receive_burst(engine, arrivals) : 0;
    lock_take(engine->lock);
    engine->receiving = false;

    unsigned rules = thread_set_rules(CALLBACK_RULES);
    engine->gone |= !count || arrivals[count - 1].receipt == RECEIPT_GONE;
    for (size_t i = 0; i < count; i++)
        if (holds_packet(arrivals[i].receipt))
            take_in(engine, arrivals[i].receipt, &arrivals[i].packet);
    /* Not while answers are queueing up: one of them may be what an overdue request awaits. */
    if (count < BURST || monotonic_seconds() > engine->next_deadline_check + 1)
        expire_overdue(engine);
    thread_set_rules(rules);
}

static void obey_listen_order(struct engine *engine)
{
    struct listen_order *order = engine->listen_order;
    if (!order)
        return;
    order->succeeded = engine->transport->ops->listen(engine->transport, order->on, order->error);
    order->done = true;
    engine->listen_order = NULL;
    pthread_cond_signal(&order->over);
}

static void serve(void *context)
{
    struct engine *engine = context;
    while (!engine->thread.stopping) {
        obey_listen_order(engine);
        unsigned rules = thread_set_rules(CALLBACK_RULES);
        advance_runs(engine);
        thread_set_rules(rules);
        if (engine->runs || engine->answers.count || (engine->handler && !engine->gone))
            exchange(engine);
        else
            worker_rest(&engine->thread, -1);
    }
}

static void wake(struct engine *engine)
{
    worker_wake(&engine->thread);
    if (engine->receiving && engine->transport->ops->wake)
        engine->transport->ops->wake(engine->transport);
}

struct engine *engine_start(struct transport *transport, struct lock *lock,
                            struct engine_settings settings)
{
    struct engine *engine = xcalloc(1, sizeof *engine);
    unsigned smps = settings.smps ? settings.smps : ENGINE_DEFAULT_SMPS;
    engine->transport = transport;
    engine->lock = lock;
    engine->read_only = settings.read_only;
    engine->timeout_ms = settings.timeout_ms ? settings.timeout_ms : ENGINE_DEFAULT_TIMEOUT_MS;
    engine->retries = settings.retries ? settings.retries : ENGINE_DEFAULT_RETRIES;
    engine->window_size[WINDOW_SMP] = smps < ENGINE_MAX_SMPS ? smps : ENGINE_MAX_SMPS;
    engine->window_size[WINDOW_GMP] = GMPS;
    worker_start(&engine->thread, lock, serve, engine);
    return engine;
}

void engine_bar_writes(struct engine *engine, bool barred)
{
    assert(lock_is_held(engine->lock));
    engine->writes_barred = barred;
}

void engine_cancel(struct engine *engine)
{
    assert(lock_is_held(engine->lock));
    engine->cancelled = true;
}

void engine_stop(struct engine *engine)
{
    if (!engine)
        return;
    wake(engine);
    worker_stop(&engine->thread);
    vec_each (answer, &engine->answers)
        free(answer->bytes);
    vec_free(&engine->answers);
    vec_free(&engine->outbox);
    free(engine);
}

void engine_run(struct engine *engine, const struct mad_batch *batch)
{
    assert(lock_is_held(engine->lock) && thread_may_wait());
    if (!batch->items)
        return;
    struct run run = {.batch = batch};
    struct run **link = &engine->runs;
    while (*link && (*link)->batch->priority <= batch->priority)
        link = &(*link)->next;
    run.next = *link;
    *link = &run;

    lock_init_condition(&run.over);
    wake(engine);
    while (run.batch)
        lock_wait(engine->lock, &run.over, -1);
    pthread_cond_destroy(&run.over);
    vec_each (chain, &run.chains)
        free(*chain);
    vec_free(&run.chains);
}

struct single_call {
    const struct mad_request *request;
    struct mad_reply reply;
};

static bool next_single(void *context, size_t item, unsigned step, struct mad_request *request)
{
    (void)item;
    *request = *((struct single_call *)context)->request;
    return step == 0;
}

static void done_single(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    (void)item, (void)step;
    ((struct single_call *)context)->reply = *reply;
}

struct mad_reply engine_call(struct engine *engine, const struct mad_request *request)
{
    struct single_call call = {request};
    engine_run(engine, &(struct mad_batch){
                           .items = 1, .context = &call, .next = next_single, .done = done_single});
    return call.reply;
}

bool engine_listen(struct engine *engine, mad_handler *handler, void *context, struct error *error)
{
    assert(lock_is_held(engine->lock) && thread_may_wait());
    if (handler && engine->read_only)
        return fail(error, "read-only mode cannot be a subnet manager");
    struct listen_order order = {.on = handler != NULL, .error = error};
    bool unchanged = order.on == engine_is_listening(engine);
    engine->handler = handler;
    engine->handler_context = context;
    if (unchanged)
        return true;

    lock_init_condition(&order.over);
    engine->listen_order = &order;
    wake(engine);
    while (!order.done)
        lock_wait(engine->lock, &order.over, -1);
    engine->listen_order = NULL;
    pthread_cond_destroy(&order.over);
    if (!order.succeeded)
        engine->handler = NULL;
    return order.succeeded;
}

bool engine_is_listening(const struct engine *engine)
{
    return engine->handler != NULL;
}

void engine_answer(struct engine *engine, const struct mad_packet *packet)
{
    assert(lock_is_held(engine->lock));
    struct mad_packet *copy = vec_add(&engine->answers);
    *copy = *packet;
    copy->bytes = memcpy(xcalloc(1, packet->length), packet->bytes, packet->length);
}

struct engine_counts engine_counts(const struct engine *engine)
{
    return engine->counts;
}

bool engine_port_is_gone(const struct engine *engine)
{
    return engine->gone;
}
