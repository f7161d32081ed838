/* The transport onto a simulated fabric: what an open umad device is to a real one. */
#include "packets.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_SENDS_LATE = 8
};

struct parcel {
    STAILQ_ENTRY(parcel) link;
    enum receipt receipt;
    struct mad_address from;
    unsigned sends_late; /* how many more requests leave before it arrives */
    double due;
    uint8_t mad[MAD_BYTES];
};

STAILQ_HEAD(parcels, parcel);

struct attachment {
    struct transport transport;
    struct sim *sim;
    LIST_ENTRY(attachment) link;
    uint32_t id;
    struct parcels inbox, late, on_the_wire; /* the last by `due` */
    pthread_cond_t news;
    bool woken;
};

uint32_t attachment_id(const struct attachment *attachment)
{
    return attachment->id;
}

struct attachment *attachment_by_id(struct sim *sim, uint32_t id)
{
    struct attachment *attachment = LIST_FIRST(&sim->attachments);
    while (attachment && attachment->id != id)
        attachment = LIST_NEXT(attachment, link);
    return attachment;
}

static struct parcel *wrap(enum receipt receipt, struct mad_address from, const uint8_t *mad)
{
    struct parcel *parcel = xcalloc(1, sizeof *parcel);
    parcel->receipt = receipt;
    parcel->from = from;
    memcpy(parcel->mad, mad, MAD_BYTES);
    return parcel;
}

void attachment_deliver_at(struct attachment *attachment, enum receipt receipt,
                           struct mad_address from, const uint8_t *mad, double due)
{
    struct parcel *parcel = wrap(receipt, from, mad), *before = NULL;
    parcel->due = due;
    for (struct parcel *it = STAILQ_FIRST(&attachment->on_the_wire); it && it->due <= due;
         it = STAILQ_NEXT(it, link))
        before = it;
    if (before)
        STAILQ_INSERT_AFTER(&attachment->on_the_wire, before, parcel, link);
    else
        STAILQ_INSERT_HEAD(&attachment->on_the_wire, parcel, link);
    pthread_cond_signal(&attachment->news);
}

void attachment_deliver(struct attachment *attachment, enum receipt receipt,
                        struct mad_address from, const uint8_t *mad, enum arrival arrival)
{
    struct parcel *parcel = wrap(receipt, from, mad);
    if (arrival == ARRIVE_LATE) {
        parcel->sends_late = 1 + rng_below(&attachment->sim->rng, MOST_SENDS_LATE);
        STAILQ_INSERT_TAIL(&attachment->late, parcel, link);
    } else if (arrival == ARRIVE_FIRST) {
        STAILQ_INSERT_HEAD(&attachment->inbox, parcel, link);
    } else {
        STAILQ_INSERT_TAIL(&attachment->inbox, parcel, link);
    }
    pthread_cond_signal(&attachment->news);
}

static struct parcel *take_first(struct parcels *parcels)
{
    struct parcel *parcel = STAILQ_FIRST(parcels);
    if (parcel)
        STAILQ_REMOVE_HEAD(parcels, link);
    return parcel;
}

static void release_late(struct attachment *attachment)
{
    struct parcels held = STAILQ_HEAD_INITIALIZER(held);
    STAILQ_CONCAT(&held, &attachment->late);
    for (struct parcel *parcel; (parcel = take_first(&held));) {
        struct parcels *queue = --parcel->sends_late ? &attachment->late : &attachment->inbox;
        STAILQ_INSERT_TAIL(queue, parcel, link);
    }
}

static bool send_packet(struct transport *transport, const struct mad_packet *packet,
                        int timeout_ms)
{
    struct attachment *attachment = (struct attachment *)transport;
    struct sim *sim = attachment->sim;
    struct sim_event event;
    lock_take(&sim->lock);
    bool present = !sim->local_gone;
    release_late(attachment);
    bool is_request = present && delivery_send(sim, attachment, packet, timeout_ms, &event);
    sim_hook *hook = sim->hook;
    void *context = sim->hook_context;
    lock_release(&sim->lock);
    if (is_request && hook)
        hook(context, &event);
    return present;
}

/* Moves what is due to the inbox, and gives the seconds until the next is. */
static double land_parcels(struct attachment *attachment)
{
    for (struct parcel *parcel; (parcel = STAILQ_FIRST(&attachment->on_the_wire));) {
        double left = parcel->due - monotonic_seconds();
        if (left > 0)
            return left;
        take_first(&attachment->on_the_wire);
        STAILQ_INSERT_TAIL(&attachment->inbox, parcel, link);
    }
    return INFINITY;
}

static void await_news(struct attachment *attachment, int timeout_ms)
{
    struct sim *sim = attachment->sim;
    double next = land_parcels(attachment);
    for (bool signalled = timeout_ms;
         signalled && STAILQ_EMPTY(&attachment->inbox) && !attachment->woken && !sim->local_gone;) {
        signalled = lock_wait(&sim->lock, &attachment->news, fmin(next, timeout_ms / 1e3));
        next = land_parcels(attachment);
    }
    attachment->woken = false;
}

static enum receipt receive_packet(struct transport *transport, struct mad_packet *packet,
                                   int timeout_ms)
{
    struct attachment *attachment = (struct attachment *)transport;
    struct sim *sim = attachment->sim;
    lock_take(&sim->lock);
    await_news(attachment, timeout_ms);
    enum receipt receipt = sim->local_gone ? RECEIPT_GONE : RECEIPT_NOTHING;
    struct parcel *parcel = sim->local_gone ? NULL : take_first(&attachment->inbox);
    lock_release(&sim->lock);
    if (parcel) {
        receipt = parcel->receipt;
        packet->address = parcel->from;
        packet->length = MAD_BYTES;
        memcpy(packet->bytes, parcel->mad, MAD_BYTES);
        free(parcel);
    }
    return receipt;
}

static void wake(struct transport *transport)
{
    struct attachment *attachment = (struct attachment *)transport;
    lock_take(&attachment->sim->lock);
    attachment->woken = true;
    pthread_cond_signal(&attachment->news);
    lock_release(&attachment->sim->lock);
}

static struct fabric *discover(struct transport *transport, uint64_t m_key, struct error *error)
{
    struct sim *sim = ((struct attachment *)transport)->sim;
    lock_take(&sim->lock);
    struct fabric *fabric = sim_discover(sim, m_key, error);
    lock_release(&sim->lock);
    return fabric;
}

static bool set_listening(struct transport *transport, bool on, struct error *error)
{
    struct attachment *attachment = (struct attachment *)transport;
    struct sim *sim = attachment->sim;
    lock_take(&sim->lock);
    bool taken = sim->listener && sim->listener != attachment;
    if (!taken) {
        sim->listener = on ? attachment : NULL;
        sim->counts.listens += on;
        pthread_cond_broadcast(&sim->answered);
    }
    lock_release(&sim->lock);
    if (on && taken)
        return fail(error, "another subnet manager runs on %s", transport->name);
    return true;
}

static void detach(struct transport *transport)
{
    struct attachment *attachment = (struct attachment *)transport;
    set_listening(transport, false, NULL);
    lock_take(&attachment->sim->lock);
    LIST_REMOVE(attachment, link);
    lock_release(&attachment->sim->lock);
    STAILQ_CONCAT(&attachment->inbox, &attachment->late);
    STAILQ_CONCAT(&attachment->inbox, &attachment->on_the_wire);
    for (struct parcel *parcel; (parcel = take_first(&attachment->inbox));)
        free(parcel);
    pthread_cond_destroy(&attachment->news);
    free(attachment);
}

struct transport *sim_transport(struct sim *sim)
{
    static const struct transport_ops ops = {.discover = discover,
                                             .send = send_packet,
                                             .receive = receive_packet,
                                             .wake = wake,
                                             .listen = set_listening,
                                             .close = detach};
    struct attachment *attachment = xcalloc(1, sizeof *attachment);
    attachment->transport.ops = &ops;
    snprintf(attachment->transport.name, sizeof attachment->transport.name, "%s", sim->name);
    attachment->sim = sim;
    STAILQ_INIT(&attachment->inbox);
    STAILQ_INIT(&attachment->late);
    STAILQ_INIT(&attachment->on_the_wire);
    lock_init_condition(&attachment->news);
    lock_take(&sim->lock);
    attachment->id = ++sim->last_id;
    LIST_INSERT_HEAD(&sim->attachments, attachment, link);
    lock_release(&sim->lock);
    return &attachment->transport;
}

void sim_set_local_port_gone(struct sim *sim, bool gone)
{
    lock_take(&sim->lock);
    sim->local_gone = gone;
    for (struct attachment *it = LIST_FIRST(&sim->attachments); it; it = LIST_NEXT(it, link))
        pthread_cond_signal(&it->news);
    lock_release(&sim->lock);
}
