/* What ib_core asks about a device and its port, and the events that it expects. */
#include "fakeib.h"

#include <asm/unaligned.h>

enum {
    SMA_PATIENCE_S = 30,
    MOST_OBJECTS = 1024,
    NODE_INFO_SYSTEM_GUID = 4,
    NODE_INFO_NODE_GUID = 12,
    NODE_INFO_PORT_GUID = 20,
};

static const struct ib_port_info *info_of(const struct wire_port *port)
{
    return (const void *)port->port_info;
}

static const struct wire_port *port_of(struct ib_device *device)
{
    return &OUTER(adapter, device)->port;
}

static enum ib_port_state state_of(const struct wire_port *port)
{
    return info_of(port)->linkspeed_portstate & 0xf;
}

static u8 sm_sl_of(const struct wire_port *port)
{
    return info_of(port)->neighbormtu_mastersmsl & 0xf;
}

u16 port_lid(const struct wire_port *port)
{
    return be16_to_cpu(info_of(port)->lid);
}

u16 port_pkey(const struct wire_port *port, unsigned index)
{
    return index < WIRE_PKEYS ? get_unaligned_be16(port->pkeys + 2 * index) : 0;
}

void port_gid(const struct wire_port *port, u8 *gid)
{
    memcpy(gid, &info_of(port)->gid_prefix, 8);
    memcpy(gid + 8, port->node_info + NODE_INFO_PORT_GUID, 8);
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
                        struct ib_udata *user)
{
    memset(attr, 0, sizeof *attr);
    memcpy(&attr->sys_image_guid, port_of(device)->node_info + NODE_INFO_SYSTEM_GUID, 8);
    attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY; /* so that nobody registers memory */
    attr->max_qp = attr->max_cq = attr->max_pd = attr->max_ah = attr->max_mcast_grp = MOST_OBJECTS;
    attr->max_qp_wr = attr->max_cqe = MOST_OBJECTS;
    attr->max_send_sge = attr->max_recv_sge = 2;
    attr->max_pkeys = WIRE_PKEYS;
    return 0;
}

static u32 capabilities_of(const struct adapter *adapter)
{
    u32 mask = be32_to_cpu(info_of(&adapter->port)->cap_mask) & ~IB_PORT_SM;

    if (!(adapter->port.interfaces & WIRE_SMI))
        return mask | IB_PORT_SM_DISABLED;
    return adapter->is_sm ? mask | IB_PORT_SM : mask;
}

static int query_port(struct ib_device *device, u32 number, struct ib_port_attr *attr)
{
    const struct wire_port *port = port_of(device);
    const struct ib_port_info *info = info_of(port);

    attr->lid = port_lid(port);
    attr->lmc = info->mkeyprot_resv_lmc & 7;
    attr->sm_lid = be16_to_cpu(info->sm_lid);
    attr->sm_sl = sm_sl_of(port);
    attr->state = state_of(port);
    attr->phys_state = info->portphysstate_linkdown >> 4;
    attr->port_cap_flags = capabilities_of(OUTER(adapter, device));
    attr->active_width = info->link_width_active;
    attr->active_speed = info->linkspeedactive_enabled >> 4;
    attr->active_mtu = info->neighbormtu_mastersmsl >> 4;
    attr->max_mtu = info->inittypereply_mtucap & 0xf;
    attr->max_vl_num = info->vlcap_inittype >> 4;
    attr->subnet_timeout = info->clientrereg_resv_subnetto & 0x1f;
    attr->max_msg_sz = 4096;
    attr->gid_tbl_len = 1;
    attr->pkey_tbl_len = WIRE_PKEYS;
    return 0;
}

static int get_port_immutable(struct ib_device *device, u32 number, struct ib_port_immutable *fixed)
{
    u8 interfaces = port_of(device)->interfaces;

    /* A real SMI device lacks the CM, but without it Linux 6.1 opens no MAD port at all. */
    fixed->core_cap_flags = RDMA_CORE_CAP_IB_MAD | RDMA_CORE_CAP_IB_CM;
    if (interfaces & WIRE_SMI)
        fixed->core_cap_flags |= RDMA_CORE_CAP_IB_SMI;
    if (interfaces & WIRE_GSI)
        fixed->core_cap_flags |= RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI;
    fixed->max_mad_size = IB_MGMT_MAD_SIZE;
    fixed->gid_tbl_len = 1;
    fixed->pkey_tbl_len = WIRE_PKEYS;
    return 0;
}

static int query_gid(struct ib_device *device, u32 number, int index, union ib_gid *gid)
{
    port_gid(port_of(device), gid->raw);
    return 0;
}

static int query_pkey(struct ib_device *device, u32 number, u16 index, u16 *pkey)
{
    *pkey = port_pkey(port_of(device), index);
    return 0;
}

/* Opening and closing the issm device come here. */
static int modify_port(struct ib_device *device, u32 number, int mask,
                       struct ib_port_modify *change)
{
    struct adapter *adapter = OUTER(adapter, device);
    bool is_sm = change->set_port_cap_mask & IB_PORT_SM;
    struct outgoing *news;

    if (!((change->set_port_cap_mask | change->clr_port_cap_mask) & IB_PORT_SM))
        return 0;
    if (!(adapter->port.interfaces & WIRE_SMI))
        return -EOPNOTSUPP;
    news = outgoing_new(WIRE_IS_SM, &is_sm, 1);
    if (!news)
        return -ENOMEM;
    adapter->is_sm = is_sm;
    outgoing_send(adapter, news);
    return 0;
}

static bool is_for_own_sma(const struct ib_smp *smp)
{
    return smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt &&
           smp->attr_id != IB_SMP_ATTR_SM_INFO &&
           (smp->method == IB_MGMT_METHOD_GET || smp->method == IB_MGMT_METHOD_SET);
}

/* Every MAD that arrives comes here first, and goes on to the agents after a plain SUCCESS.
 * The port's own SMA is in ibsim, so we sleep on the bridge as a real driver does on firmware. */
static int process_mad(struct ib_device *device, int flags, u32 number, const struct ib_wc *wc,
                       const struct ib_grh *grh, const struct ib_mad *request,
                       struct ib_mad *answer, size_t *size, u16 *pkey_index)
{
    struct adapter *adapter = OUTER(adapter, device);
    const struct ib_smp *smp = (const void *)request;
    struct outgoing *question;
    bool answered;

    if (!is_for_own_sma(smp))
        return IB_MAD_RESULT_SUCCESS;
    question = outgoing_new(WIRE_LOCAL_SMP, request, WIRE_MAD_BYTES);
    if (!question)
        return IB_MAD_RESULT_FAILURE;
    mutex_lock(&adapter->sma_lock);
    reinit_completion(&adapter->sma_answered);
    outgoing_send(adapter, question);
    answered = !adapter->unplugged &&
               wait_for_completion_timeout(&adapter->sma_answered, SMA_PATIENCE_S * HZ) &&
               !adapter->unplugged;
    memcpy(answer, adapter->sma_answer, WIRE_MAD_BYTES);
    mutex_unlock(&adapter->sma_lock);
    ((struct ib_smp *)answer)->hop_ptr = smp->hop_ptr;
    return answered ? IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY : IB_MAD_RESULT_FAILURE;
}

static const struct ib_device_ops port_ops = {
    .owner = THIS_MODULE,
    .driver_id = RDMA_DRIVER_UNKNOWN,
    .query_device = query_device,
    .query_port = query_port,
    .get_port_immutable = get_port_immutable,
    .query_gid = query_gid,
    .query_pkey = query_pkey,
    .modify_port = modify_port,
    .process_mad = process_mad,
};

static int register_adapter(struct adapter *adapter)
{
    struct ib_device *device = &adapter->ib;
    int error;

    device->node_type = RDMA_NODE_IB_CA;
    device->phys_port_cnt = 1;
    device->num_comp_vectors = 1;
    memcpy(&device->node_guid, adapter->port.node_info + NODE_INFO_NODE_GUID, 8);
    ib_set_device_ops(device, &port_ops);
    ib_set_device_ops(device, &queue_ops);
    /* With no DMA device, the address in a work request is a kernel pointer. */
    error = ib_register_device(device, adapter->port.name, NULL);
    adapter->registered = !error;
    return error;
}

static void announce(struct adapter *adapter, enum ib_event_type type)
{
    struct ib_event event = {.device = &adapter->ib, .element.port_num = 1, .event = type};

    pr_info("%s: %s\n", adapter->port.name, ib_event_msg(type));
    ib_dispatch_event(&event);
}

/* The port changes first, since ib_core answers an event by asking again. */
int port_update(struct adapter *adapter, const struct wire_port *port)
{
    const struct wire_port old = adapter->port;
    bool is_active = state_of(port) == IB_PORT_ACTIVE;

    adapter->port = *port;
    if (!adapter->registered)
        return register_adapter(adapter);
    if (memcmp(old.pkeys, port->pkeys, sizeof old.pkeys))
        announce(adapter, IB_EVENT_PKEY_CHANGE);
    if (info_of(&old)->gid_prefix != info_of(port)->gid_prefix)
        announce(adapter, IB_EVENT_GID_CHANGE);
    if (port_lid(&old) != port_lid(port))
        announce(adapter, IB_EVENT_LID_CHANGE);
    if (info_of(&old)->sm_lid != info_of(port)->sm_lid || sm_sl_of(&old) != sm_sl_of(port))
        announce(adapter, IB_EVENT_SM_CHANGE);
    if ((state_of(&old) == IB_PORT_ACTIVE) != is_active)
        announce(adapter, is_active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
    if (port->reregister)
        announce(adapter, IB_EVENT_CLIENT_REREGISTER);
    return 0;
}
