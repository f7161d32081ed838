/* An InfiniBand adapter with UD QPs only, whose cable and firmware are a process: the bridge. */
#pragma once

#include "wire.h"

#include <linux/module.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

struct adapter {
    struct ib_device ib;
    struct wire_port port; /* a copy, so that no query has to wait for the bridge */
    bool registered, unplugged, is_sm;
    u32 next_qp;
    struct list_head qps, outbox;
    wait_queue_head_t readers;
    struct mutex sma_lock;
    struct completion sma_answered;
    u8 sma_answer[WIRE_MAD_BYTES];
};

struct outgoing {
    struct list_head link;
    struct wire_message message;
};

#define OUTER(type, inner) container_of(inner, struct type, ib)

/* device.c */
struct outgoing *outgoing_new(enum wire_type type, const void *data, size_t length);
void outgoing_send(struct adapter *adapter, struct outgoing *outgoing);

/* port.c */
int port_update(struct adapter *adapter, const struct wire_port *port);
u16 port_lid(const struct wire_port *port);
u16 port_pkey(const struct wire_port *port, unsigned index);
void port_gid(const struct wire_port *port, u8 *gid);

/* queues.c */
extern const struct ib_device_ops queue_ops;
void queues_receive(struct adapter *adapter, const struct wire_message *packet);
