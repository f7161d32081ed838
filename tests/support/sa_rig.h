/* What the tests of the SA share: a fabric, and the questions that most of them ask. */
#pragma once

#include "sm/mad/wire.h"
#include "support/nets.h"
#include "support/subnet_rig.h"

enum {
    /* DGID, SGID, NumbPath and P_Key; IPoIB adds TClass, rdma_cm Reversible, ServiceID, QoSClass.
     */
    PATH_BY_GID = 0x300c,
    IPOIB_PATH = PATH_BY_GID | 0x400,
    RDMA_CM_PATH = PATH_BY_GID | 0x4803,
    PATH_PKEY = 50,
    PATH_CLASS_SL = 52,
    PATH_MTU = 54,
    PATH_RATE = 55,
    HOSTS = 12,
};

#define POLICY(storage_sl)                                                                         \
    "qos-levels\n"                                                                                 \
    "qos-level\nname: default\nsl: 0\nend-qos-level\n"                                             \
    "qos-level\nname: small\nsl: 3\nmtu-limit: 3\nrate-limit: 7\nend-qos-level\n"                  \
    "qos-level\nname: lost\nsl: 9\nend-qos-level\n"                                                \
    "end-qos-levels\n"                                                                             \
    "qos-match-rules\n"                                                                            \
    "qos-match-rule\nqos-class: 8\nqos-level-name: small\nend-qos-match-rule\n"                    \
    "qos-match-rule\nqos-class: 9\nqos-level-name: lost\nend-qos-match-rule\n"                     \
    "end-qos-match-rules\n"                                                                        \
    "qos-ulps\nany, service-id 0x10603db : " storage_sl "\nend-qos-ulps\n"

static inline int open_fabric(void **state)
{
    static struct subnet_rig rig;
    rig = subnet_rig_open(net_three_levels(3, 2),
                          (struct subnet_files){"qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,7,0,15\n",
                                                POLICY("2"),
                                                "Default=0x7fff,ipoib,sl=1 : ALL=full;\n"});
    *state = &rig;
    return 0;
}

static inline int close_fabric(void **state)
{
    subnet_rig_close(*state);
    return 0;
}

static inline unsigned get16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static inline void put16(uint8_t *bytes, unsigned value)
{
    bytes[0] = value >> 8;
    bytes[1] = value;
}

struct path_question {
    const char *from, *to;
    uint64_t mask, service_id;
    unsigned pkey, qos_class, mtu;
};

static inline struct sa_reply ask_path(struct subnet_rig *rig, struct path_question question)
{
    uint8_t record[64] = {[49] = 0x81, [PATH_MTU] = question.mtu};
    uint64_t service_id = htobe64(question.service_id);
    memcpy(record, &service_id, sizeof service_id);
    subnet_rig_gid(rig, question.to, record + 8);
    subnet_rig_gid(rig, question.from, record + 24);
    put16(record + PATH_PKEY, question.pkey ? question.pkey : 0xffff);
    put16(record + PATH_CLASS_SL, question.qos_class << 4);
    return subnet_rig_ask(rig, question.from,
                          (struct sa_question){UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
                                               question.mask, record, sizeof record});
}

static inline struct sa_reply ask_table(struct subnet_rig *rig, const char *host,
                                        unsigned attribute, uint64_t mask,
                                        const uint8_t record[UMAD_LEN_SA_DATA])
{
    struct sa_reply reply = subnet_rig_ask(
        rig, host,
        (struct sa_question){UMAD_SA_METHOD_GET_TABLE, attribute, mask, record, UMAD_LEN_SA_DATA});
    assert_int_equal(reply.status, 0);
    assert_int_equal(reply.mad[3], UMAD_SA_METHOD_GET_TABLE_RESP);
    assert_true(wire_field(reply.mad, IB_SA_RMPP_FLAGS_F) & UMAD_RMPP_FLAG_ACTIVE);
    return reply;
}

#define SA_TEST(name) cmocka_unit_test_setup_teardown(name, open_fabric, close_fabric)
