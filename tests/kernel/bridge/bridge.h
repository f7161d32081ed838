/* The bridge joins the kernel's fake adapters to nodes of ibsim. */
#pragma once

#include "../driver/wire.h"

#include <infiniband/mad.h>
#include <stdbool.h>
#include <stdint.h>

/* ibsim hands these 8 bytes on untouched, so they carry what it has no field for. */
struct luggage {
    uint16_t pkey;
    uint8_t sl;
    bool is_local : 1, is_probe : 1, is_set : 1, reregister : 1;
    uint8_t sm_sl, subnet_timeout, high_limit;
} __attribute__((aligned(8)));

/* ibsim's packet. LIDs are in network order as 16 bits, the others as 32. */
struct sim_packet {
    uint32_t dlid, slid, dest_qp, source_qp, status;
    struct luggage luggage;
    uint8_t mad[WIRE_MAD_BYTES];
};

/* The node that answered a host's latest probe. */
struct responder {
    uint64_t guid;
    bool is_switch;
    int port;
};

struct host {
    const char *name;
    int smi, gsi; /* the same descriptor, unless the adapter is split */
    int sim, client;
    bool is_sm;
    struct wire_port port;
    struct responder responder;
    struct wire_message held; /* an SA request that waits for an SM */
};

enum {
    MAD_CLASS = 1,
    MAD_METHOD = 3,
    SMP_HOP_POINTER = 6,
    SMP_HOP_COUNT = 7,
    MAD_TID = 8,
    MAD_ANSWER = 0x80,
    /* ibsim gives QP 0's and 1's requests only to an SM, so all travel to this one. */
    SIM_ANY_QP = 2,
};

static inline unsigned field(const uint8_t *bytes, enum MAD_FIELDS name)
{
    return mad_get_field((void *)bytes, 0, name);
}

static inline bool is_smp(const uint8_t *mad)
{
    return mad[MAD_CLASS] == IB_SMI_CLASS || mad[MAD_CLASS] == IB_SMI_DIRECT_CLASS;
}

/* ibsim.c */
void ibsim_attach(struct host *host, int number);
void ibsim_read_port(const struct host *host, struct wire_port *port);
void ibsim_set_is_sm(const struct host *host);
void ibsim_send(const struct host *host, const struct sim_packet *packet);

/* port_info.c */
void port_info_before_request(const struct host *host, struct sim_packet *request);
void port_info_take_probe(struct host *host, const struct sim_packet *answer);
void port_info_after_answer(const struct host *host, struct sim_packet *answer);
void port_info_complete(struct wire_port *port);

/* trace.c */
void trace(const struct host *host, const char *event, const struct wire_message *packet);
