/* Between the driver and the bridge. Each open of /dev/fakeib is one device with one port, and
 * each read or write is one message, cut after `length` bytes of data. */
#pragma once

#include <linux/types.h>

enum wire_type {
    WIRE_PACKET,
    WIRE_LOCAL_SMP, /* for the port's own SMA, and its answer */
    WIRE_PORT,      /* to the driver: a struct wire_port; the first registers the device */
    WIRE_IS_SM,     /* to the bridge: one byte */
};

/* A multi-plane adapter is two devices, with one of these each. */
enum wire_interface {
    WIRE_SMI = 1,
    WIRE_GSI = 2,
};

enum {
    WIRE_MAD_BYTES = 256,
    WIRE_PKEYS = 32,
};

struct wire_message {
    __u32 type, length;
    __u32 source_qp, dest_qp, qkey;
    __u16 slid, dlid, pkey;
    __u8 sl, has_grh, sgid[16], dgid[16];
    __u8 data[4200];
};

#define WIRE_HEADER_BYTES __builtin_offsetof(struct wire_message, data)

/* The attributes are as in an SMP. */
struct wire_port {
    char name[32];
    __u8 node_info[64], port_info[64], pkeys[2 * WIRE_PKEYS];
    __u8 interfaces, reregister;
};
