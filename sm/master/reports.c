/* InformInfo subscriptions, and the Reports that they ask for. */
#include "sa.h"

enum {
    ANY = 0xffff,
    ANY_PRODUCER = 0xffffff,
    TYPE_SUBNET_MANAGEMENT = 3,
    PRODUCER_CLASS_MANAGER = 4,
    NOTICE_GID_OFFSET = 16, /* in traps 64 to 67 */
    MOST_WAITING_NOTICES = 16384,
};

struct inform_info {
    struct gid gid;
    __be16 first_lid, last_lid, reserved;
    uint8_t generic, subscribe;
    __be16 type, trap;
    __be32 qp_time, producer, padding;
};

struct inform_info_record {
    struct gid subscriber;
    __be16 number, reserved[3];
    struct inform_info info;
};

struct subscription {
    struct mad_address address;
    struct inform_info filter;
};

struct subscriber {
    const struct port *port;
    VEC(struct subscription) subscriptions;
    bool silent; /* it let a report go unanswered, and gets no more of this round */
};

struct notice {
    uint8_t bytes[NOTICE_BYTES];
    const struct port *subject; /* NULL for a group */
    uint16_t pkey;              /* a group's */
};

struct reports {
    struct master *master;
    struct worker worker;
    VEC(struct subscriber *) subscribers;
    struct map by_port;
    size_t subscriptions;
    VEC(struct notice) waiting, sending;
    size_t *cursors; /* for each subscriber, its next of `sending` */
};

static struct subscriber *subscriber_for(struct reports *reports, const struct port *port)
{
    struct subscriber *subscriber = map_get(&reports->by_port, port->index);
    if (!subscriber) {
        subscriber = *vec_add(&reports->subscribers) = xcalloc(1, sizeof *subscriber);
        subscriber->port = port;
        map_put(&reports->by_port, port->index, subscriber);
    }
    return subscriber;
}

static unsigned change_subscription(struct reports *reports, struct subscriber *subscriber,
                                    const struct subscription *wanted, bool subscribe)
{
    vec_each (held, &subscriber->subscriptions) {
        if (held->address.qp != wanted->address.qp ||
            memcmp(&held->filter, &wanted->filter, sizeof held->filter) != 0)
            continue;
        *held =
            subscribe ? *wanted : subscriber->subscriptions.at[--subscriber->subscriptions.count];
        reports->subscriptions -= !subscribe;
        return UMAD_SA_STATUS_SUCCESS;
    }
    if (!subscribe)
        return UMAD_SA_STATUS_REQ_INVALID;
    if (subscriber->subscriptions.count == MOST_SUBSCRIPTIONS_A_PORT ||
        reports->subscriptions == MOST_SUBSCRIPTIONS)
        return UMAD_SA_STATUS_NO_RESOURCES;
    *vec_add(&subscriber->subscriptions) = *wanted;
    reports->subscriptions++;
    return UMAD_SA_STATUS_SUCCESS;
}

/* Reports go to the queue pair that subscribed. The QPN field names it only to unsubscribe. */
void sa_subscribe(struct sa_call *call)
{
    struct reports *reports = call->master->reports;
    struct inform_info info;
    memcpy(&info, call->wanted, sizeof info);
    struct subscription wanted = {call->address, info};
    unsigned named_qp = be32toh(info.qp_time) >> 8;
    if (!info.subscribe && named_qp)
        wanted.address.qp = named_qp;
    wanted.filter.subscribe = 0;
    wanted.filter.reserved = wanted.filter.qp_time = wanted.filter.padding = 0;
    if (info.subscribe > 1 || info.generic > 1)
        call->status = UMAD_SA_STATUS_REQ_INVALID;
    else
        call->status = change_subscription(reports, subscriber_for(reports, call->requester),
                                           &wanted, info.subscribe);
    sa_add(call, &info);
}

/* Others' are told only to a requester with the SA's key. */
void sa_find_subscriptions(struct sa_call *call)
{
    static const uint16_t widths[] = {128, 16, 48, 128, 16, 16, 16, 8, 8,
                                      16,  16, 24, 3,   5,  8,  24, 0};
    vec_each (each, &call->master->reports->subscribers) {
        const struct subscriber *subscriber = *each;
        if (!call->trusted && subscriber->port != call->requester)
            continue;
        for (size_t i = 0; i < subscriber->subscriptions.count; i++) {
            const struct subscription *held = &subscriber->subscriptions.at[i];
            struct inform_info_record record = {sa_gid_of(call->master, subscriber->port),
                                                htobe16(i), .info = held->filter};
            record.info.subscribe = 1;
            record.info.qp_time = htobe32(held->address.qp << 8);
            if (!sa_offer(call, call->mask, widths, &record))
                return;
        }
    }
}

static bool covers_source(const struct inform_info *filter, const struct notice *notice)
{
    unsigned first = be16toh(filter->first_lid), last = be16toh(filter->last_lid);
    unsigned lid = wire_field(notice->bytes, IB_NOTICE_ISSUER_LID_F);
    if (filter->gid.prefix || filter->gid.guid)
        return !memcmp(&filter->gid, notice->bytes + IB_SMP_DATA_SIZE, GID_BYTES) ||
               !memcmp(&filter->gid, notice->bytes + NOTICE_GID_OFFSET, GID_BYTES);
    return first == ANY || (lid >= first && lid <= (last ? last : first));
}

static bool covers(const struct inform_info *filter, const struct notice *notice)
{
    unsigned type = be16toh(filter->type), trap = be16toh(filter->trap);
    unsigned producer = be32toh(filter->producer) & ANY_PRODUCER;
    return filter->generic == wire_field(notice->bytes, IB_NOTICE_IS_GENERIC_F) &&
           (type == ANY || type == wire_field(notice->bytes, IB_NOTICE_TYPE_F)) &&
           (trap == ANY || trap == wire_field(notice->bytes, IB_NOTICE_TRAP_NUMBER_F)) &&
           (producer == ANY_PRODUCER ||
            producer == wire_field(notice->bytes, IB_NOTICE_PRODUCER_F)) &&
           covers_source(filter, notice);
}

static const struct subscription *subscription_to(struct master *master,
                                                  const struct subscriber *subscriber,
                                                  const struct notice *notice)
{
    vec_each (subscription, &subscriber->subscriptions) {
        if (!covers(&subscription->filter, notice))
            continue;
        bool may_know = notice->subject ? pkeys_shared(master, subscriber->port, notice->subject)
                                        : pkeys_include(master, subscriber->port, notice->pkey);
        return may_know ? subscription : NULL;
    }
    return NULL;
}

static bool next_report(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct reports *reports = context;
    struct subscriber *subscriber = reports->subscribers.at[item];
    subscriber->silent &= step > 0;
    while (master_is_active(reports->master) && !subscriber->silent &&
           reports->cursors[item] < reports->sending.count) {
        const struct notice *notice = &reports->sending.at[reports->cursors[item]++];
        const struct subscription *subscription =
            subscription_to(reports->master, subscriber, notice);
        if (!subscription)
            continue;
        request->address = subscription->address;
        request->class = IB_SA_CLASS;
        request->method = UMAD_METHOD_REPORT;
        request->attribute = UMAD_ATTR_NOTICE;
        memcpy(request->payload, notice->bytes, NOTICE_BYTES);
        return true;
    }
    return false;
}

static void report_done(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    (void)step;
    struct reports *reports = context;
    reports->subscribers.at[item]->silent = reply->outcome == MAD_TIMEOUT;
}

static void send_waiting(struct reports *reports)
{
    memcpy(&reports->sending, &reports->waiting, sizeof reports->sending);
    memset(&reports->waiting, 0, sizeof reports->waiting);
    reports->cursors = xcalloc(reports->subscribers.count, sizeof *reports->cursors);
    engine_run(reports->master->session->engine,
               &(struct mad_batch){.items = reports->subscribers.count,
                                   .priority = PRIORITY_SCREEN,
                                   .context = reports,
                                   .next = next_report,
                                   .done = report_done});
    free(reports->cursors);
    vec_free(&reports->sending);
}

static void run(void *context)
{
    struct reports *reports = context;
    do {
        while (reports->waiting.count)
            send_waiting(reports);
    } while (worker_rest(&reports->worker, -1));
}

struct reports *reports_open(struct master *master)
{
    struct reports *reports = xcalloc(1, sizeof *reports);
    reports->master = master;
    worker_start(&reports->worker, &master->session->lock, run, reports);
    return reports;
}

void reports_close(struct reports *reports)
{
    worker_stop(&reports->worker);
    vec_each (subscriber, &reports->subscribers) {
        vec_free(&(*subscriber)->subscriptions);
        free(*subscriber);
    }
    vec_free(&reports->subscribers);
    vec_free(&reports->waiting);
    map_clear(&reports->by_port, NULL);
    free(reports);
}

static void queue(struct master *master, struct notice *notice, const struct port *issuer)
{
    struct reports *reports = master->reports;
    struct gid gid = sa_gid_of(master, issuer);
    if (!reports->subscriptions || reports->waiting.count == MOST_WAITING_NOTICES)
        return;
    mad_set_field(notice->bytes, 0, IB_NOTICE_ISSUER_LID_F, issuer->lid);
    memcpy(notice->bytes + IB_SMP_DATA_SIZE, &gid, sizeof gid);
    *vec_add(&reports->waiting) = *notice;
    worker_wake(&reports->worker);
}

static void announce(struct master *master, unsigned trap, const void *gid, struct notice notice)
{
    mad_set_field(notice.bytes, 0, IB_NOTICE_IS_GENERIC_F, 1);
    mad_set_field(notice.bytes, 0, IB_NOTICE_TYPE_F, TYPE_SUBNET_MANAGEMENT);
    mad_set_field(notice.bytes, 0, IB_NOTICE_PRODUCER_F, PRODUCER_CLASS_MANAGER);
    mad_set_field(notice.bytes, 0, IB_NOTICE_TRAP_NUMBER_F, trap);
    memcpy(notice.bytes + NOTICE_GID_OFFSET, gid, GID_BYTES);
    queue(master, &notice, master_port(master));
}

static void drop_subscriptions(struct reports *reports, struct subscriber *subscriber)
{
    reports->subscriptions -= subscriber->subscriptions.count;
    subscriber->subscriptions.count = 0;
}

void reports_forget(struct reports *reports)
{
    vec_each (subscriber, &reports->subscribers)
        drop_subscriptions(reports, *subscriber);
}

void reports_announce_port(struct master *master, unsigned trap, const struct port *port)
{
    struct gid gid = sa_gid_of(master, port);
    struct subscriber *subscriber = map_get(&master->reports->by_port, port->index);
    if (subscriber && trap == UMAD_SM_GID_OUT_OF_SERVICE_TRAP)
        drop_subscriptions(master->reports, subscriber);
    announce(master, trap, &gid, (struct notice){.subject = port});
}

void reports_announce_group(struct master *master, unsigned trap,
                            const struct umad_sa_mcmember_record *record)
{
    announce(master, trap, record->mgid, (struct notice){.pkey = be16toh(record->pkey)});
}

void reports_forward(struct master *master, const struct port *issuer, const uint8_t *notice)
{
    struct notice copy = {.subject = issuer};
    memcpy(copy.bytes, notice, IB_SMP_DATA_SIZE);
    /* The notices of bad keys carry the key that was tried. */
    if (wire_field(notice, IB_NOTICE_TRAP_NUMBER_F) < UMAD_SM_BAD_MKEY_TRAP)
        queue(master, &copy, issuer);
}
