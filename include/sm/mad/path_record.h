/* The SA's PathRecord, for those who ask and for the master. libibmad knows few of its fields, so
 * it is a struct. */
#pragma once

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

/* A bit of an SA request's component mask. */
#define COMPONENT(number) ((uint64_t)1 << (number))

struct gid {
    __be64 prefix, guid;
};

struct path_record {
    __be64 service_id;
    struct gid dgid, sgid;
    __be16 dlid, slid;
    __be32 raw_flow_hop;
    uint8_t traffic_class, reversible_count;
    __be16 pkey, class_sl;
    uint8_t mtu, rate, life, preference, reserved[6];
};

_Static_assert(sizeof(struct path_record) == 64, "as on the wire");

enum {
    PATH_HAS_SERVICE_ID = COMPONENT(0) | COMPONENT(1),
    PATH_HAS_DGID = COMPONENT(2),
    PATH_HAS_SGID = COMPONENT(3),
    PATH_HAS_DLID = COMPONENT(4),
    PATH_HAS_SLID = COMPONENT(5),
    PATH_HAS_RAW = COMPONENT(6),
    PATH_HAS_FLOW_LABEL = COMPONENT(8),
    PATH_HAS_TRAFFIC_CLASS = COMPONENT(10),
    PATH_HAS_REVERSIBLE = COMPONENT(11),
    PATH_HAS_COUNT = COMPONENT(12),
    PATH_HAS_PKEY = COMPONENT(13),
    PATH_HAS_QOS_CLASS = COMPONENT(14),
    PATH_HAS_SL = COMPONENT(15),
    PATH_HAS_MTU = COMPONENT(16) | COMPONENT(17), /* with its selector */
    PATH_HAS_RATE = COMPONENT(18) | COMPONENT(19),
    PATH_HAS_LIFE = COMPONENT(20) | COMPONENT(21),

    PATH_REVERSIBLE = 0x80, /* in reversible_count */
};
