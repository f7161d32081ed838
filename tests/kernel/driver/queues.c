/* The verbs that ib_mad and IPoIB need: CQs, UD QPs, address handles and multicast. */
#include "fakeib.h"

enum {
    RING = 2048,
    GROUPS = 32,
    SGES = 2,
    FIRST_UD_QP = 0x48,
    FULL_MEMBER = 0x8000,
};

#define USE_OWN_QKEY 0x80000000U

struct pd {
    struct ib_pd ib;
};

struct ah {
    struct ib_ah ib;
    struct rdma_ah_attr attr;
};

struct cq {
    struct ib_cq ib;
    struct ib_wc *ring;
    unsigned head, tail;
    bool armed;
};

struct buffer {
    u64 id;
    int count;
    struct ib_sge sges[SGES];
};

struct qp {
    struct ib_qp ib;
    struct list_head link;
    enum ib_qp_state state;
    u32 qkey;
    u16 pkey_index;
    bool signals_all;
    struct buffer *ring;
    unsigned head, tail;
    union ib_gid groups[GROUPS];
};

/* Of every queue of every adapter. */
static DEFINE_SPINLOCK(lock);
static const union ib_gid no_group;

/* ---- What has nothing to do here, but without which ib_core offers a device to nobody ---- */

static int accept_pd(struct ib_pd *pd, struct ib_udata *user)
{
    return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
    return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
                                 struct ib_udata *user)
{
    return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *user)
{
    return -EOPNOTSUPP;
}

/* ---- Address handles ---- */

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *user)
{
    OUTER(ah, ah)->attr = *init->ah_attr;
    OUTER(ah, ah)->attr.grh.sgid_attr = NULL; /* we hold no reference to it */
    return 0;
}

/* ib_mad matches an answer to its request with this. */
static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
    *attr = OUTER(ah, ah)->attr;
    return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
    return 0;
}

/* ---- Completion queues ---- */

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *init, struct ib_udata *user)
{
    struct cq *cq = OUTER(cq, ib);

    ib->cqe = RING;
    cq->ring = vmalloc(RING * sizeof *cq->ring);
    return cq->ring ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *user)
{
    vfree(OUTER(cq, ib)->ring);
    return 0;
}

static int poll_cq(struct ib_cq *ib, int room, struct ib_wc *completions)
{
    struct cq *cq = OUTER(cq, ib);
    unsigned long flags;
    int count = 0;

    spin_lock_irqsave(&lock, flags);
    while (count < room && cq->tail != cq->head)
        completions[count++] = cq->ring[cq->tail++ % RING];
    spin_unlock_irqrestore(&lock, flags);
    return count;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags wanted)
{
    struct cq *cq = OUTER(cq, ib);
    unsigned long flags;
    bool missed;

    spin_lock_irqsave(&lock, flags);
    cq->armed = true;
    missed = (wanted & IB_CQ_REPORT_MISSED_EVENTS) && cq->head != cq->tail;
    spin_unlock_irqrestore(&lock, flags);
    return missed;
}

/* IPoIB's handler schedules NAPI, which runs when the caller enables bottom halves again. */
static void add_completion(struct ib_cq *ib, const struct ib_wc *completion)
{
    struct cq *cq = OUTER(cq, ib);

    lockdep_assert_held(&lock);
    if (WARN_ON_ONCE(cq->head - cq->tail == RING))
        return;
    cq->ring[cq->head++ % RING] = *completion;
    if (cq->armed && ib->comp_handler) {
        cq->armed = false;
        ib->comp_handler(ib, ib->cq_context);
    }
}

/* ---- Queue pairs ---- */

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *user)
{
    struct adapter *adapter = OUTER(adapter, ib->device);
    struct qp *qp = OUTER(qp, ib);

    if (init->qp_type != IB_QPT_SMI && init->qp_type != IB_QPT_GSI && init->qp_type != IB_QPT_UD)
        return -EOPNOTSUPP;
    qp->ring = vmalloc(RING * sizeof *qp->ring);
    if (!qp->ring)
        return -ENOMEM;
    qp->signals_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
    spin_lock_irq(&lock);
    if (init->qp_type == IB_QPT_UD)
        ib->qp_num = FIRST_UD_QP + adapter->next_qp++;
    else
        ib->qp_num = init->qp_type == IB_QPT_GSI;
    list_add_tail(&qp->link, &adapter->qps);
    spin_unlock_irq(&lock);
    return 0;
}

/* IPoIB waits for these when its link goes down. */
static void flush_buffers(struct qp *qp)
{
    struct ib_wc flushed = {.status = IB_WC_WR_FLUSH_ERR, .opcode = IB_WC_RECV, .qp = &qp->ib};

    while (qp->tail != qp->head) {
        flushed.wr_id = qp->ring[qp->tail++ % RING].id;
        add_completion(qp->ib.recv_cq, &flushed);
    }
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *user)
{
    struct qp *qp = OUTER(qp, ib);

    local_bh_disable();
    spin_lock_irq(&lock);
    if (mask & IB_QP_QKEY)
        qp->qkey = attr->qkey;
    if (mask & IB_QP_PKEY_INDEX)
        qp->pkey_index = attr->pkey_index;
    if (mask & IB_QP_STATE)
        qp->state = attr->qp_state;
    if (qp->state == IB_QPS_RESET)
        qp->tail = qp->head;
    if (qp->state == IB_QPS_ERR)
        flush_buffers(qp);
    spin_unlock_irq(&lock);
    local_bh_enable();
    return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *user)
{
    struct qp *qp = OUTER(qp, ib);

    spin_lock_irq(&lock);
    list_del(&qp->link);
    spin_unlock_irq(&lock);
    vfree(qp->ring);
    return 0;
}

static union ib_gid *find_group(struct qp *qp, const void *gid)
{
    for (int i = 0; i < GROUPS; i++)
        if (!memcmp(&qp->groups[i], gid, sizeof qp->groups[i]))
            return &qp->groups[i];
    return NULL;
}

static int attach_mcast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
    union ib_gid *slot = find_group(OUTER(qp, ib), gid);

    if (!slot)
        slot = find_group(OUTER(qp, ib), &no_group);
    if (!slot)
        return -ENOMEM;
    *slot = *gid;
    return 0;
}

static int detach_mcast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
    union ib_gid *slot = find_group(OUTER(qp, ib), gid);

    if (slot)
        *slot = no_group;
    return 0;
}

/* ---- Sending ---- */

static void address_packet(struct wire_message *packet, struct qp *qp, const struct ib_ud_wr *work)
{
    const struct wire_port *port = &OUTER(adapter, qp->ib.device)->port;
    const struct rdma_ah_attr *to = &OUTER(ah, work->ah)->attr;
    u16 pkey_index = qp->ib.qp_type == IB_QPT_GSI ? work->pkey_index : qp->pkey_index;

    packet->source_qp = qp->ib.qp_num;
    packet->dest_qp = work->remote_qpn;
    packet->qkey = work->remote_qkey & USE_OWN_QKEY ? qp->qkey : work->remote_qkey;
    packet->slid = port_lid(port);
    packet->dlid = rdma_ah_get_dlid(to);
    packet->sl = to->sl;
    packet->pkey = qp->ib.qp_num ? port_pkey(port, pkey_index) : IB_DEFAULT_PKEY_FULL;
    packet->has_grh = to->ah_flags & IB_AH_GRH;
    memcpy(packet->dgid, &to->grh.dgid, sizeof packet->dgid);
    port_gid(port, packet->sgid);
}

static bool gather(struct wire_message *packet, const struct ib_send_wr *work)
{
    for (int i = 0; i < work->num_sge; i++) {
        const struct ib_sge *sge = &work->sg_list[i];

        if (packet->length + sge->length > sizeof packet->data)
            return false;
        memcpy(packet->data + packet->length, (void *)sge->addr, sge->length);
        packet->length += sge->length;
    }
    return true;
}

/* The caller may have interrupts off, so a send is copied and completed at once. */
static int post_send(struct ib_qp *ib, const struct ib_send_wr *work, const struct ib_send_wr **bad)
{
    struct qp *qp = OUTER(qp, ib);
    unsigned long flags;

    /* Or the adapter's removal would wait for the SA to answer each leave of a group. */
    if (OUTER(adapter, ib->device)->unplugged) {
        *bad = work;
        return -ENODEV;
    }
    for (; work; work = work->next) {
        struct ib_wc sent = {.wr_id = work->wr_id, .opcode = IB_WC_SEND, .qp = ib};
        struct outgoing *outgoing = outgoing_new(WIRE_PACKET, "", 0);

        if (!outgoing || !gather(&outgoing->message, work)) {
            kfree(outgoing);
            *bad = work;
            return -ENOMEM;
        }
        address_packet(&outgoing->message, qp, ud_wr(work));
        outgoing_send(OUTER(adapter, ib->device), outgoing);
        spin_lock_irqsave(&lock, flags);
        if (qp->signals_all || work->send_flags & IB_SEND_SIGNALED)
            add_completion(ib->send_cq, &sent);
        spin_unlock_irqrestore(&lock, flags);
    }
    return 0;
}

/* ---- Receiving ---- */

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *work, const struct ib_recv_wr **bad)
{
    struct qp *qp = OUTER(qp, ib);
    unsigned long flags;

    spin_lock_irqsave(&lock, flags);
    for (; work && work->num_sge <= SGES && qp->head - qp->tail < RING; work = work->next) {
        struct buffer *buffer = &qp->ring[qp->head++ % RING];

        buffer->id = work->wr_id;
        buffer->count = work->num_sge;
        memcpy(buffer->sges, work->sg_list, buffer->count * sizeof *buffer->sges);
    }
    spin_unlock_irqrestore(&lock, flags);
    *bad = work;
    return work ? -ENOMEM : 0;
}

static void scatter(const struct buffer *buffer, size_t offset, const void *data, size_t length)
{
    for (int i = 0; i < buffer->count && length; i++) {
        const struct ib_sge *sge = &buffer->sges[i];
        size_t skipped = min_t(size_t, offset, sge->length);
        size_t part = min(length, sge->length - skipped);

        memcpy((u8 *)sge->addr + skipped, data, part);
        data += part;
        length -= part;
        offset -= skipped;
    }
}

static bool pkeys_match(u16 ours, u16 theirs)
{
    return (ours & ~FULL_MEMBER) && !((ours ^ theirs) & ~FULL_MEMBER) &&
           ((ours | theirs) & FULL_MEMBER);
}

/* The index of the P_Key that admits the packet, or -1. QP 1 takes any key of the port. */
static int admit(const struct wire_port *port, const struct qp *qp,
                 const struct wire_message *packet)
{
    if (qp->ib.qp_type == IB_QPT_SMI)
        return 0;
    if (packet->qkey != qp->qkey)
        return -1;
    for (int index = 0; index < WIRE_PKEYS; index++)
        if ((qp->ib.qp_type == IB_QPT_GSI || index == qp->pkey_index) &&
            pkeys_match(port_pkey(port, index), packet->pkey))
            return index;
    return -1;
}

static bool is_addressed(struct qp *qp, const struct wire_message *packet)
{
    if (qp->state < IB_QPS_RTR || qp->state == IB_QPS_ERR)
        return false;
    if (packet->dest_qp == IB_MULTICAST_QPN)
        return find_group(qp, packet->dgid);
    return packet->dest_qp == qp->ib.qp_num;
}

/* A buffer starts with room for a GRH, whether or not the packet has one. */
static void deliver(struct qp *qp, const struct wire_message *packet, int pkey_index)
{
    const struct buffer *buffer = &qp->ring[qp->tail++ % RING];
    struct ib_grh grh = {.version_tclass_flow = htonl(6 << 28), .next_hdr = 0x1b};
    struct ib_wc received = {
        .wr_id = buffer->id,
        .opcode = IB_WC_RECV,
        .qp = &qp->ib,
        .byte_len = sizeof grh + packet->length,
        .src_qp = packet->source_qp,
        .slid = packet->slid,
        .sl = packet->sl,
        .pkey_index = pkey_index,
        .port_num = 1,
        .wc_flags = packet->has_grh ? IB_WC_GRH : 0,
    };

    memcpy(&grh.sgid, packet->sgid, sizeof grh.sgid);
    memcpy(&grh.dgid, packet->dgid, sizeof grh.dgid);
    if (packet->has_grh)
        scatter(buffer, 0, &grh, sizeof grh);
    scatter(buffer, sizeof grh, packet->data, packet->length);
    add_completion(qp->ib.recv_cq, &received);
}

void queues_receive(struct adapter *adapter, const struct wire_message *packet)
{
    struct qp *qp;

    local_bh_disable();
    spin_lock_irq(&lock);
    list_for_each_entry (qp, &adapter->qps, link) {
        int pkey_index = is_addressed(qp, packet) ? admit(&adapter->port, qp, packet) : -1;

        if (pkey_index >= 0 && qp->head != qp->tail)
            deliver(qp, packet, pkey_index);
    }
    spin_unlock_irq(&lock);
    local_bh_enable();
}

const struct ib_device_ops queue_ops = {
    .alloc_pd = accept_pd,
    .dealloc_pd = accept_pd,
    .get_dma_mr = get_dma_mr,
    .reg_user_mr = reg_user_mr,
    .dereg_mr = dereg_mr,
    .create_ah = create_ah,
    .create_user_ah = create_ah,
    .query_ah = query_ah,
    .destroy_ah = destroy_ah,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .poll_cq = poll_cq,
    .req_notify_cq = req_notify_cq,
    .create_qp = create_qp,
    .modify_qp = modify_qp,
    .destroy_qp = destroy_qp,
    .attach_mcast = attach_mcast,
    .detach_mcast = detach_mcast,
    .post_send = post_send,
    .post_recv = post_recv,
    INIT_RDMA_OBJ_SIZE(ib_pd, pd, ib),
    INIT_RDMA_OBJ_SIZE(ib_ah, ah, ib),
    INIT_RDMA_OBJ_SIZE(ib_cq, cq, ib),
    INIT_RDMA_OBJ_SIZE(ib_qp, qp, ib),
};
