/* Carries a management packet to its agent and the answer back, with the faults in force. */
#include "packets.h"
#include "sm/mad/wire.h"

#include <infiniband/umad_sm.h>
#include <math.h>

enum {
    TID_LOW_BITS = 32
};

/* A request on its way; `mad` becomes the answer. */
struct trip {
    struct sim *sim;
    struct attachment *from;
    struct mad_address to;
    uint8_t class, method;
    bool at_risk; /* the faults apply to it */
    unsigned hops;
    double answer_due, expiry_due; /* 0 for at once */
    struct exchange exchange;
    union {
        uint8_t mad[MAD_BYTES];
        struct umad_smp smp;
    };
};

static bool is_smp(const struct trip *trip)
{
    return wire_is_smp(trip->class);
}

static struct sim_port *follow_directed(struct trip *trip)
{
    const struct umad_smp *smp = &trip->smp;
    if (trip->to.lid != SIM_PERMISSIVE_LID || smp->dr_slid != SIM_PERMISSIVE_LID ||
        smp->dr_dlid != SIM_PERMISSIVE_LID || smp->hop_cnt > FABRIC_MAX_HOPS || smp->hop_ptr)
        return NULL;
    struct sim_port *at = trip->sim->local;
    for (unsigned hop = 1; hop <= smp->hop_cnt; hop++) {
        struct sim_node *node = at->node;
        unsigned number = smp->initial_path[hop];
        if (node->type != NODE_SWITCH && (hop > 1 || number != at->number))
            return NULL;
        if (number > node->port_count)
            return NULL;
        struct sim_port *out = &node->ports[number];
        if (!out->peer || out->state == LINK_DOWN)
            return NULL;
        at = out->peer;
        trip->smp.return_path[hop] = at->number;
        trip->hops = hop;
    }
    return at;
}

/* VL15 runs as soon as a link is up; the data lanes, which other classes use, only when Active. */
static enum link_state state_needed(const struct trip *trip)
{
    return is_smp(trip) ? LINK_INIT : LINK_ACTIVE;
}

static bool count_hop(void *context, struct sim_port *out, unsigned input)
{
    (void)out, (void)input;
    ((struct trip *)context)->hops++;
    return true;
}

static struct sim_port *follow(struct trip *trip)
{
    if (trip->to.qp != !is_smp(trip) || trip->sim->local->node->off)
        return NULL;
    if (trip->class == IB_SMI_DIRECT_CLASS)
        return follow_directed(trip);
    return sim_follow_lid(trip->sim->local, trip->to.lid, state_needed(trip), count_hop, trip);
}

/* The request may itself have taken a link of its route down. */
static bool has_way_back(struct trip *trip)
{
    if (trip->class == IB_SMI_DIRECT_CLASS)
        return !trip->exchange.applied || follow_directed(trip);
    struct sim_port *agent = sim_agent(trip->exchange.entry);
    return sim_follow_lid(agent, trip->sim->local->lid, state_needed(trip), NULL, NULL);
}

static bool is_at_risk(const struct sim_faults *faults, const struct exchange *exchange)
{
    return (!faults->attribute || faults->attribute == exchange->attribute) &&
           (!faults->node || faults->node->node == exchange->entry->node);
}

static bool befalls(struct trip *trip, double chance)
{
    return trip->at_risk && chance > 0 && rng_below(&trip->sim->rng, 1 << 30) < chance * (1 << 30);
}

static int answer_smp(struct trip *trip)
{
    struct exchange *exchange = &trip->exchange;
    bool is_table =
        exchange->attribute == IB_ATTR_SLVL_TABLE || exchange->attribute == IB_ATTR_VL_ARBITRATION;
    exchange->only_half = exchange->set && is_table && befalls(trip, trip->sim->faults.half_set);
    int status = sma_answer(exchange);
    return exchange->only_half && befalls(trip, 0.5) ? IB_MAD_STS_INV_ATTR_VALUE : status;
}

static int answer(struct trip *trip)
{
    struct sim *sim = trip->sim;
    struct exchange *exchange = &trip->exchange;
    if (trip->class == IB_SA_CLASS && trip->method == IB_MAD_METHOD_REPORT) {
        hosts_take_report(sim, sim_agent(exchange->entry), trip->mad);
        return IB_MAD_STS_OK;
    }
    if (!is_smp(trip) && trip->class != IB_PERFORMANCE_CLASS)
        return NO_ANSWER;
    if (trip->smp.base_version != 1 || trip->smp.class_version != 1)
        return IB_MAD_STS_BAD_BASE_VER_OR_CLASS;
    if (trip->method != IB_MAD_METHOD_GET && !exchange->set)
        return IB_MAD_STS_METHOD_NOT_SUPPORTED;
    if (is_smp(trip) &&
        !sma_admits(sim, sim_agent(exchange->entry), exchange->m_key, exchange->set))
        return NO_ANSWER;
    if (exchange->set && befalls(trip, sim->faults.refuse_set))
        return IB_MAD_STS_INV_ATTR_VALUE;
    if (exchange->set && befalls(trip, sim->faults.ignore_set))
        return IB_MAD_STS_OK;
    return is_smp(trip) ? answer_smp(trip) : pma_answer(exchange);
}

static void turn_round(struct trip *trip, int status)
{
    bool directed = trip->class == IB_SMI_DIRECT_CLASS;
    trip->smp.method = IB_MAD_RESPONSE | (trip->exchange.set ? IB_MAD_METHOD_GET : trip->method);
    mad_set_field(trip->mad, 0, directed ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F, status);
    if (directed)
        mad_set_field(trip->mad, 0, IB_DRSMP_DIRECTION_F, 1);
}

static bool wire_takes_time(const struct sim *sim)
{
    return sim->wire.hop_seconds > 0 || sim->wire.agent_seconds > 0;
}

/* Works out when the answer is back. False if the node's VL15 queue has no room. */
static bool take_turn(struct trip *trip)
{
    const struct sim_wire *wire = &trip->sim->wire;
    struct sim_node *node = trip->exchange.entry->node;
    double one_way = trip->hops * wire->hop_seconds, done = monotonic_seconds() + one_way;
    if (is_smp(trip)) {
        double backlog = fmax(node->busy_until - done, 0);
        if (wire->vl15_queue && backlog > (wire->vl15_queue - 1) * wire->agent_seconds) {
            trip->sim->counts.vl15_drops++;
            return false;
        }
        done = node->busy_until = done + backlog + wire->agent_seconds;
    }
    trip->answer_due = done + one_way;
    return true;
}

static void hand_back(struct trip *trip, enum receipt receipt, const uint8_t *mad,
                      enum arrival arrival)
{
    double due = receipt == RECEIPT_PACKET ? trip->answer_due : trip->expiry_due;
    if (due > 0 && arrival == ARRIVE_IN_TURN)
        attachment_deliver_at(trip->from, receipt, trip->to, mad, due);
    else
        attachment_deliver(trip->from, receipt, trip->to, mad, arrival);
}

/* False if the answer does not come in time. */
static bool bring_back(struct trip *trip)
{
    const struct sim_faults *faults = &trip->sim->faults;
    if (!has_way_back(trip) || befalls(trip, faults->drop_reply))
        return false;
    enum arrival arrival = ARRIVE_IN_TURN;
    if (befalls(trip, faults->delay))
        arrival = ARRIVE_LATE;
    else if (befalls(trip, faults->reorder))
        arrival = ARRIVE_FIRST;
    hand_back(trip, RECEIPT_PACKET, trip->mad, arrival);
    if (befalls(trip, faults->duplicate))
        hand_back(trip, RECEIPT_PACKET, trip->mad, befalls(trip, 0.5) ? ARRIVE_LATE : arrival);
    return arrival != ARRIVE_LATE && trip->answer_due <= trip->expiry_due;
}

static bool is_for_listener(const struct trip *trip)
{
    if (!trip->sim->listener || sim_agent(trip->exchange.entry) != trip->sim->local)
        return false;
    if (trip->class == IB_SA_CLASS)
        return trip->method != IB_MAD_METHOD_REPORT;
    return is_smp(trip) && trip->exchange.attribute == IB_ATTR_SMINFO;
}

/* False if the request expires. */
static bool travel(struct trip *trip, bool awaits_answer)
{
    struct sim *sim = trip->sim;
    struct exchange *exchange = &trip->exchange;
    exchange->entry = follow(trip);
    if (!exchange->entry || exchange->entry->node->silent)
        return false;
    trip->at_risk = is_at_risk(&sim->faults, exchange);
    if (befalls(trip, sim->faults.drop_request) || (wire_takes_time(sim) && !take_turn(trip)))
        return false;
    exchange->subject = sim_agent(exchange->entry);
    if (is_for_listener(trip)) {
        attachment_deliver(sim->listener, RECEIPT_PACKET, trip->to, trip->mad, ARRIVE_IN_TURN);
        return true;
    }
    int status = answer(trip);
    if (status == NO_ANSWER || !awaits_answer)
        return false;
    turn_round(trip, status);
    return bring_back(trip);
}

/* As the kernel does, so that an answer finds its way to the attachment that asked. */
static void stamp_tid(struct trip *trip)
{
    uint32_t low = mad_get_field64(trip->mad, 0, IB_MAD_TRID_F);
    uint64_t high = attachment_id(trip->from);
    mad_set_field64(trip->mad, 0, IB_MAD_TRID_F, high << TID_LOW_BITS | low);
}

static void send_request(struct trip *trip, bool awaits_answer, struct sim_event *event)
{
    struct exchange *exchange = &trip->exchange;
    *exchange = (struct exchange){.sim = trip->sim,
                                  .set = trip->method == IB_MAD_METHOD_SET,
                                  .attribute = mad_get_field(trip->mad, 0, IB_MAD_ATTRID_F),
                                  .modifier = mad_get_field(trip->mad, 0, IB_MAD_ATTRMOD_F),
                                  .m_key = mad_get_field64(trip->mad, 0, IB_MAD_MKEY_F),
                                  .data = trip->smp.data};
    stamp_tid(trip);
    uint8_t header[MAD_BYTES] = {0};
    memcpy(header, trip->mad, offsetof(struct umad_smp, mkey));
    trip->sim->counts.sets += exchange->set;
    if (!travel(trip, awaits_answer) && awaits_answer)
        hand_back(trip, RECEIPT_EXPIRED, header, ARRIVE_IN_TURN);
    *event = (struct sim_event){.number = ++trip->sim->counts.mads,
                                .class = trip->class,
                                .method = trip->method,
                                .attribute = exchange->attribute,
                                .modifier = exchange->modifier,
                                .port = exchange->subject,
                                .applied = exchange->applied};
}

static void send_answer(struct trip *trip, const struct mad_packet *packet)
{
    if (hosts_take_answer(trip->sim, packet))
        return;
    uint32_t id = mad_get_field64(trip->mad, 0, IB_MAD_TRID_F) >> TID_LOW_BITS;
    struct attachment *asker = attachment_by_id(trip->sim, id);
    if (asker)
        attachment_deliver(asker, RECEIPT_PACKET, trip->to, trip->mad, ARRIVE_IN_TURN);
}

bool delivery_send(struct sim *sim, struct attachment *from, const struct mad_packet *packet,
                   int timeout_ms, struct sim_event *event)
{
    struct trip trip = {.sim = sim, .from = from, .to = packet->address};
    memcpy(trip.mad, packet->bytes, packet->length < MAD_BYTES ? packet->length : MAD_BYTES);
    trip.class = trip.smp.mgmt_class;
    trip.method = trip.smp.method;
    if (trip.method == IB_MAD_METHOD_TRAP_REPRESS) {
        sim->counts.represses++;
        return false;
    }
    if (trip.method & IB_MAD_RESPONSE) {
        send_answer(&trip, packet);
        return false;
    }
    if (wire_takes_time(sim))
        trip.expiry_due = monotonic_seconds() + timeout_ms / 1e3;
    send_request(&trip, timeout_ms > 0, event);
    return true;
}

void sim_set_wire(struct sim *sim, struct sim_wire wire)
{
    lock_take(&sim->lock);
    sim->wire = wire;
    lock_release(&sim->lock);
}
