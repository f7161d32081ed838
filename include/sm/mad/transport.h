/* The seam between the SM core and a fabric: libibumad, or the simulated one. */
#pragma once

#include "qos/model/fabric.h"

#include <stdatomic.h>

enum {
    MAD_BYTES = 256
};

/* Where a packet goes to, or came from. */
struct mad_address {
    uint16_t lid; /* 0xffff on a directed route */
    uint32_t qp;
    uint32_t qkey; /* 0 for the usual one */
    uint8_t sl;
    uint16_t pkey; /* 0 for the default partition */
    /* These come with a received packet, so that what is sent back goes the same way. */
    bool has_pkey_index;
    uint16_t pkey_index;
    struct mad_grh {
        bool present;
        uint8_t gid_index, hop_limit, traffic_class, gid[16];
        uint32_t flow_label;
    } grh;
};

struct mad_packet {
    struct mad_address address;
    uint8_t *bytes;
    size_t length; /* past MAD_BYTES only in an SA answer, which RMPP carries */
};

enum receipt {
    RECEIPT_NOTHING,
    RECEIPT_PACKET,
    RECEIPT_EXPIRED, /* a request of ours got no answer; only its 24-byte header is valid */
    RECEIPT_REFUSED, /* likewise, but this host would not send it */
    RECEIPT_GONE,    /* the local port is no more */
};

struct transport;

/* None is called with the session's lock needed. Only the MAD thread sends, receives and listens;
 * `discover` and `wake` come from other threads. Only the low 32 bits of a TID survive. */
struct transport_ops {
    /* A new fabric with PortInfo, SwitchInfo, cables and `local`, but no tables except the limit.
     */
    struct fabric *(*discover)(struct transport *transport, uint64_t m_key, struct error *error);
    /* Makes a running `discover`, and any later one, fail soon. NULL where it is quick anyway. */
    void (*stop_discovery)(struct transport *transport);
    /* `timeout_ms` is 0 where no answer is due. False if the local port is gone. */
    bool (*send)(struct transport *transport, const struct mad_packet *packet, int timeout_ms);
    /* `packet->bytes` has room for MAD_BYTES. */
    enum receipt (*receive)(struct transport *transport, struct mad_packet *packet, int timeout_ms);
    /* Ends a waiting or the next `receive` early. NULL where that cannot be done. */
    void (*wake)(struct transport *transport);
    /* Sets or clears IsSM, and with it the delivery of SA requests, traps and SMInfo. */
    bool (*listen)(struct transport *transport, bool on, struct error *error);
    void (*close)(struct transport *transport);
};

/* To follow a message about counters that did not come. */
#define LIMITED_MEMBER_CAUSE                                                                       \
    "; this port is a limited member of the default partition, which only full members answer"

struct transport {
    /* Atomic, since the MAD thread reads it unlocked and a test may put its own in between. */
    const struct transport_ops *_Atomic ops;
    char name[64];              /* "mlx5_0 port 1", "demo" */
    atomic_bool limited_member; /* of the default partition, so only full members answer a GMP */
};
