/* The SA, asked as Linux's IPoIB, rdma_cm and srp_daemon ask it. Records are made and read by
 * their offsets on the wire, so that these tests share no layout with the code. */
#include "sm/master/sa.h"
#include "support/nets.h"
#include "support/subnet_rig.h"

#include <inttypes.h>

#define MEMBER(name) UMAD_SA_MCM_COMP_MASK_##name

enum {
    FULL = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER,
    SEND_ONLY = UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER,
    BROADCAST_JOIN = MEMBER(MGID) | MEMBER(PORT_GID) | MEMBER(PKEY) | MEMBER(JOIN_STATE),
    CREATING_JOIN = BROADCAST_JOIN | MEMBER(QKEY) | MEMBER(MTU_SEL) | MEMBER(MTU) | MEMBER(TCLASS) |
                    MEMBER(RATE_SEL) | MEMBER(RATE) | MEMBER(SL) | MEMBER(FLOW_LABEL) |
                    MEMBER(HOP_LIMIT),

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

enum {
    STORAGE_RULE_LINE = 28
};

static const uint8_t broadcast_mgid[16] = {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0,    0,
                                           0,    0,    0,    0,    0xff, 0xff, 0xff, 0xff};

static int open_fabric(void **state)
{
    static struct subnet_rig rig;
    rig = subnet_rig_open(net_three_levels(3, 2),
                          (struct subnet_files){"qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,7,0,15\n",
                                                POLICY("2"),
                                                "Default=0x7fff,ipoib,sl=1 : ALL=full;\n"});
    *state = &rig;
    return 0;
}

static int close_fabric(void **state)
{
    subnet_rig_close(*state);
    return 0;
}

static unsigned get16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static void put16(uint8_t *bytes, unsigned value)
{
    bytes[0] = value >> 8;
    bytes[1] = value;
}

struct path_question {
    const char *from, *to;
    uint64_t mask, service_id;
    unsigned pkey, qos_class, mtu;
};

static struct sa_reply ask_path(struct subnet_rig *rig, struct path_question question)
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

static unsigned sl_of(struct sa_reply reply)
{
    assert_int_equal(reply.status, 0);
    return wire_field(reply.records, IB_SA_PR_SL_F);
}

static void ipoib_gets_a_path_by_gid(void **state)
{
    struct subnet_rig *rig = *state;
    struct sa_reply reply = ask_path(rig, (struct path_question){"h1", "h9", IPOIB_PATH});
    assert_int_equal(sl_of(reply), 0);
    assert_int_equal(reply.mad[3], UMAD_METHOD_GET_RESP);
    assert_int_equal(wire_field(reply.records, IB_SA_PR_SLID_F), subnet_rig_peek(rig, "h1").lid);
    assert_int_equal(wire_field(reply.records, IB_SA_PR_DLID_F), subnet_rig_peek(rig, "h9").lid);
    /* Reversible, the default key, SL0, and exactly MTU 4096, 100 Gb/s and life 18. */
    assert_memory_equal(reply.records + 49, "\x80\xff\xff\0\0\x85\x90\x92", 8);
}

static void rdma_cm_gets_what_the_policy_says(void **state)
{
    struct subnet_rig *rig = *state;
    struct path_question question = {"h1", "h9", RDMA_CM_PATH, .service_id = 0x10603db};
    assert_int_equal(sl_of(ask_path(rig, question)), 2);
    question.qos_class = 8;
    struct sa_reply reply = ask_path(rig, question);
    assert_int_equal(sl_of(reply), 3);
    assert_int_equal(reply.records[PATH_MTU], 0x83);
    assert_int_equal(reply.records[PATH_RATE], 0x87);
    question.qos_class = 9;
    assert_int_equal(ask_path(rig, question).status, SA_STATUS(NO_RECORDS));
    const struct master_query *latest = master_latest_query(rig->session->master, 0);
    assert_int_equal(latest->sl, -1);
    assert_int_equal(latest->qos_class, 9);
    assert_contains(latest->rule.text, "VL15");
    assert_string_equal(latest->destination->node->name, "h9");
    assert_null(master_latest_query(rig->session->master, 3));
}

static void an_applied_policy_answers_at_once_and_keeps_its_counts(void **state)
{
    struct subnet_rig *rig = *state;
    struct master *master = rig->session->master;
    struct path_question question = {"h1", "h9", RDMA_CM_PATH, .service_id = 0x10603db};
    struct error error;
    assert_int_equal(sl_of(ask_path(rig, question)), 2);
    assert_true(subnet_rig_apply(rig, CONFIG_POLICY, "# moved\n" POLICY("5"), &error));
    assert_int_equal(sl_of(ask_path(rig, question)), 5);
    assert_int_equal(master_rule_matches(master, workspace_applied(rig->session->workspace),
                                         STORAGE_RULE_LINE + 1),
                     2);
    assert_false(subnet_rig_apply(rig, CONFIG_POLICY, POLICY("fast"), &error));
    assert_int_equal(sl_of(ask_path(rig, question)), 5);
}

static void selectors_lower_a_path_or_rule_it_out(void **state)
{
    static const struct {
        uint8_t asked, given;
    } cases[] = {{0x04, 0x85}, {0x05, 0}, {0x44, 0x83}, {0x41, 0},
                 {0x82, 0x82}, {0x06, 0}, {0xc0, 0x85}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sa_reply reply =
            ask_path(*state, (struct path_question){"h1", "h9", PATH_BY_GID | 3 << 16,
                                                    .mtu = cases[i].asked});
        assert_int_equal(reply.status ? 0 : reply.records[PATH_MTU], cases[i].given);
    }
}

static struct sa_reply ask_table(struct subnet_rig *rig, const char *host, unsigned attribute,
                                 uint64_t mask, const uint8_t record[UMAD_LEN_SA_DATA])
{
    struct sa_reply reply = subnet_rig_ask(
        rig, host,
        (struct sa_question){UMAD_SA_METHOD_GET_TABLE, attribute, mask, record, UMAD_LEN_SA_DATA});
    assert_int_equal(reply.status, 0);
    assert_int_equal(reply.mad[3], UMAD_SA_METHOD_GET_TABLE_RESP);
    assert_true(wire_field(reply.mad, IB_SA_RMPP_FLAGS_F) & UMAD_RMPP_FLAG_ACTIVE);
    return reply;
}

static void tables_go_past_one_packet(void **state)
{
    struct subnet_rig *rig = *state;
    uint8_t record[UMAD_LEN_SA_DATA] = {[6] = NODE_CA};
    assert_int_equal(ask_table(rig, "h1", UMAD_SA_ATTR_NODE_REC, 0, NULL).count, HOSTS + 16);
    assert_int_equal(ask_table(rig, "h1", UMAD_SA_ATTR_NODE_REC, 1 << 4, record).count, HOSTS);
    memcpy(record + 44, "h7", sizeof "h7");
    struct sa_reply reply = ask_table(rig, "h1", UMAD_SA_ATTR_NODE_REC, 1 << 14, record);
    assert_int_equal(reply.count, 1);
    assert_int_equal(get16(reply.records), subnet_rig_peek(rig, "h7").lid);

    put16(record + 42, subnet_rig_peek(rig, "h1").lid);
    assert_int_equal(ask_table(rig, "h1", UMAD_SA_ATTR_PATH_REC, 1 << 5, record).count, HOSTS + 16);
}

static void port_records_show_the_tables_and_no_key(void **state)
{
    struct subnet_rig *rig = *state;
    uint8_t record[UMAD_LEN_SA_DATA] = {[2] = 1, [3] = 3};
    put16(record, subnet_rig_peek(rig, "leaf1").lid);
    struct sa_reply reply = ask_table(rig, "h1", UMAD_SA_ATTR_SLVL_REC, 7, record);
    assert_int_equal(reply.count, 1);
    assert_memory_equal(reply.records + 8, "\x01\x23\x45\x67\x0f\0\0\0", 8);
    reply = ask_table(rig, "h1", UMAD_SA_ATTR_VL_ARB_REC, 7, record);
    assert_int_equal(reply.count, 1);
    assert_memory_equal(reply.records + 8, "\0\4\1\0", 4);
    assert_int_equal(ask_table(rig, "h1", UMAD_SA_ATTR_PORT_INFO_REC, 1, record).count, 5);

    sim_set_m_key(rig->sim, NULL, 0x5ec2e7, 0);
    subnet_rig_stop(rig);
    struct session_options options = subnet_rig_options(rig);
    options.m_key = 0x5ec2e7;
    rig->session = rig_open(options);
    rig_sweep(rig->session);
    /* srp_daemon looks for a capability bit in this way. */
    mad_set_field(record + 4, 0, IB_PORT_CAPMASK_F, CAP_IS_SM);
    reply = subnet_rig_ask(rig, "h1",
                           (struct sa_question){UMAD_METHOD_GET, UMAD_SA_ATTR_PORT_INFO_REC, 1 << 7,
                                                record, sizeof record, 1U << 31});
    assert_int_equal(reply.status, 0);
    assert_int_equal(get16(reply.records), subnet_rig_peek(rig, "h0").lid);
    assert_int_equal(wire_field64(reply.records + 4, IB_PORT_MKEY_F), 0);
    assert_int_equal(sim_m_key(rig->sim, subnet_rig_port(rig, "h0")), 0x5ec2e7);
}

static void every_request_gets_its_status(void **state)
{
    static const struct {
        struct sa_question question;
        unsigned status;
    } cases[] = {
        {{UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO}, 0},
        {{UMAD_METHOD_GET, UMAD_SA_ATTR_RANDOM_FT_REC}, UMAD_STATUS_ATTR_NOT_SUPPORTED},
        {{UMAD_METHOD_SET, UMAD_SA_ATTR_PATH_REC}, UMAD_STATUS_ATTR_NOT_SUPPORTED},
        {{UMAD_SA_METHOD_GET_TRACE_TABLE, UMAD_SA_ATTR_TRACE_REC},
         UMAD_STATUS_METHOD_NOT_SUPPORTED},
        {{UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC}, SA_STATUS(INSUF_COMPS)},
        {{UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC}, SA_STATUS(TOO_MANY_RECORDS)},
        {{UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, 1}, SA_STATUS(NO_RECORDS)},
        {{UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, PATH_BY_GID}, SA_STATUS(INVALID_GID)},
        {{UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, 1}, SA_STATUS(INSUF_COMPS)},
        {{UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, .key = 2}, SA_STATUS(REQ_DENIED)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(subnet_rig_ask(*state, "h1", cases[i].question).status, cases[i].status);
    const uint8_t *info = subnet_rig_ask(*state, "h1", cases[0].question).records;
    assert_int_equal(wire_field(info, IB_CPI_CAPMASK2_F) & 0x1002, 0x1002);

    uint8_t mad[MAD_BYTES];
    sa_question_encode(&cases[0].question, mad);
    mad[2] = 1;
    assert_int_equal(subnet_rig_send(*state, "h1", mad).status, UMAD_STATUS_BAD_VERSION);
}

static struct sa_reply send_member(struct subnet_rig *rig, const char *host, unsigned method,
                                   uint64_t mask, struct umad_sa_mcmember_record record)
{
    subnet_rig_gid(rig, host, record.portgid);
    return subnet_rig_ask(
        rig, host,
        (struct sa_question){method, UMAD_SA_ATTR_MCMEMBER_REC, mask, &record, sizeof record});
}

static struct umad_sa_mcmember_record join(struct subnet_rig *rig, const char *host, uint64_t mask,
                                           struct umad_sa_mcmember_record record, unsigned state)
{
    umad_sa_mcm_set_join_state(&record, state);
    struct sa_reply reply = send_member(rig, host, UMAD_METHOD_SET, mask, record);
    assert_int_equal(reply.status, 0);
    assert_int_equal(reply.mad[3], UMAD_METHOD_GET_RESP);
    memcpy(&record, reply.records, sizeof record);
    return record;
}

static struct umad_sa_mcmember_record join_broadcast(struct subnet_rig *rig, const char *host)
{
    struct umad_sa_mcmember_record record = {.pkey = 0xffff};
    memcpy(record.mgid, broadcast_mgid, sizeof record.mgid);
    return join(rig, host, BROADCAST_JOIN, record, FULL);
}

static unsigned leave(struct subnet_rig *rig, const char *host,
                      struct umad_sa_mcmember_record record, unsigned state)
{
    umad_sa_mcm_set_join_state(&record, state);
    return send_member(rig, host, UMAD_SA_METHOD_DELETE, BROADCAST_JOIN, record).status;
}

/* Bit n: host n gets a packet that `host` sends. All ones if any gets it twice, or it circles. */
static unsigned receivers(struct subnet_rig *rig, const char *host, __be16 mlid)
{
    struct port_list sent = {0};
    unsigned got = 0;
    *vec_add(&sent) = rig_port(rig->session, host);
    for (size_t i = 0; i < sent.count && got != ~0U; i++) {
        const struct port *in = sent.at[i]->peer;
        if (i > rig->session->fabric->ports.count) {
            got = ~0U;
        } else if (in && in->node->type == NODE_SWITCH) {
            node_each_port (out, in->node)
                if (out != in &&
                    sim_peek_multicast(rig->sim, sim_port_of(rig->sim, out), be16toh(mlid)))
                    *vec_add(&sent) = out;
        } else if (in) {
            unsigned bit = 1U << strtoul(in->node->name + 1, NULL, 10);
            got = got & bit ? ~0U : got | bit;
        }
    }
    vec_free(&sent);
    return got;
}

static void a_broadcast_reaches_each_member_once(void **state)
{
    struct subnet_rig *rig = *state;
    struct umad_sa_mcmember_record group = join_broadcast(rig, "h2");
    assert_int_equal(be32toh(group.qkey), 0xb1b);
    assert_int_equal(be16toh(group.mlid), 0xc000);
    assert_int_equal(group.mtu, 0x84);
    assert_int_equal(be32toh(group.sl_flow_hop) >> 28, 1);
    assert_int_equal(group.scope_state, 0x21);
    for (unsigned host = 3; host < HOSTS; host++)
        join_broadcast(rig, label_printf("h%u", host).text);
    subnet_rig_await(rig, receivers(rig, "h2", group.mlid) == 0xff8);
    subnet_rig_await(rig, receivers(rig, "h11", group.mlid) == 0x7fc);

    uint8_t leaf[UMAD_LEN_SA_DATA] = {0};
    put16(leaf, subnet_rig_peek(rig, "leaf1").lid);
    subnet_rig_await(rig, !rig->session->writing);
    assert_int_equal(ask_table(rig, "h1", UMAD_SA_ATTR_MCAST_FT_REC, 1, leaf).records[9] & 6, 6);

    assert_int_equal(leave(rig, "h5", group, FULL), 0);
    assert_int_equal(leave(rig, "h5", group, FULL), SA_STATUS(REQ_INVALID));
    subnet_rig_await(rig, receivers(rig, "h2", group.mlid) == 0xfd8);
    for (unsigned up = 3; up <= 4; up++) {
        struct sim_port *cable = subnet_rig_port(rig, label_printf("leaf1/P%u", up).text);
        sim_set_cable(rig->sim, cable, false);
        rig_sweep(rig->session);
        assert_int_equal(receivers(rig, "h2", group.mlid), 0xfd8);
        sim_set_cable(rig->sim, cable, true);
    }
}

static size_t count_groups(struct subnet_rig *rig, const char *host)
{
    return ask_table(rig, host, UMAD_SA_ATTR_MCMEMBER_REC, 0, NULL).count;
}

static void a_join_makes_a_group_and_the_last_leave_ends_it(void **state)
{
    struct subnet_rig *rig = *state;
    size_t before = count_groups(rig, "h1");
    struct umad_sa_mcmember_record wanted = join_broadcast(rig, "h1");
    wanted.mgid[12] = 0x0e;
    assert_int_equal(send_member(rig, "h1", UMAD_METHOD_SET, BROADCAST_JOIN, wanted).status,
                     SA_STATUS(INSUF_COMPS));
    struct umad_sa_mcmember_record group = join(rig, "h1", CREATING_JOIN, wanted, FULL);
    assert_int_not_equal(group.mlid, wanted.mlid);
    wanted.mlid = group.mlid;
    assert_memory_equal(&group, &wanted, sizeof group);
    assert_int_equal(join(rig, "h8", CREATING_JOIN, wanted, FULL).mlid, group.mlid);
    assert_int_equal(join(rig, "h5", CREATING_JOIN, wanted, SEND_ONLY).scope_state, 0x28);
    subnet_rig_await(rig, receivers(rig, "h5", group.mlid) == 0x102);
    assert_int_equal(receivers(rig, "h1", group.mlid), 0x100);

    wanted.qkey++;
    assert_int_equal(send_member(rig, "h2", UMAD_METHOD_SET, CREATING_JOIN, wanted).status,
                     SA_STATUS(REQ_INVALID));
    assert_int_equal(leave(rig, "h1", group, FULL), 0);
    assert_int_equal(leave(rig, "h5", group, SEND_ONLY), 0);
    assert_int_equal(count_groups(rig, "h1"), before + 1);
    sim_set_power(rig->sim, subnet_rig_port(rig, "h8"), false);
    rig_sweep(rig->session);
    assert_int_equal(count_groups(rig, "h1"), before);
    fabric_each_port (port, rig->session->fabric)
        if (port->node->type == NODE_SWITCH)
            assert_false(
                sim_peek_multicast(rig->sim, sim_port_of(rig->sim, port), be16toh(group.mlid)));
}

static void a_changed_broadcast_group_has_its_members_join_again(void **state)
{
    struct subnet_rig *rig = *state;
    struct error error;
    join_broadcast(rig, "h2");
    assert_true(
        subnet_rig_apply(rig, CONFIG_PARTITIONS, "all=0x7fff,ipoib,sl=4 : ALL=full;\n", &error));
    assert_int_equal(subnet_rig_peek(rig, "h2").reregisters, 2);
    assert_int_equal(subnet_rig_peek(rig, "h3").reregisters, 1);
    assert_int_equal(be32toh(join_broadcast(rig, "h2").sl_flow_hop) >> 28, 4);
}

static struct umad_sa_mcmember_record ipv6_group(struct umad_sa_mcmember_record broadcast,
                                                 uint8_t number)
{
    broadcast.mgid[2] = 0x60;
    broadcast.mgid[15] = number;
    return broadcast;
}

/* Linux leaves nothing when it is told to join again. */
static void ip_groups_follow_their_broadcast_group(void **state)
{
    static const char *const flags[] = {"sl=4", "sl=4,mtu=5", "rate=6", "Q_Key=7,TClass=8", "sl=1"};
    struct subnet_rig *rig = *state;
    struct error error;
    struct umad_sa_mcmember_record old = join_broadcast(rig, "h2"), udp = ipv6_group(old, 1);
    __be16 mlid = join(rig, "h2", CREATING_JOIN, ipv6_group(old, 1), FULL).mlid;
    udp.mgid[7] = 1;
    udp.qkey = htobe32(0x01234567);
    join(rig, "h3", CREATING_JOIN, udp, FULL);
    for (unsigned i = 0; i < COUNT_OF(flags); i++) {
        struct label text = label_printf("all=0x7fff,ipoib,%s : ALL=full;\n", flags[i]);
        assert_true(subnet_rig_apply(rig, CONFIG_PARTITIONS, text.text, &error));
        assert_int_equal(
            send_member(rig, "h2", UMAD_METHOD_SET, CREATING_JOIN, ipv6_group(old, 2)).status,
            SA_STATUS(REQ_INVALID));
        old = join_broadcast(rig, "h2");
        assert_int_equal(join(rig, "h2", CREATING_JOIN, ipv6_group(old, 1), FULL).mlid, mlid);
        struct umad_sa_mcmember_record now = join(rig, "h3", BROADCAST_JOIN, udp, FULL);
        assert_int_equal(now.sl_flow_hop, old.sl_flow_hop);
        assert_int_equal(now.qkey, udp.qkey);
        assert_int_equal(subnet_rig_peek(rig, "h3").reregisters, i + 2);
    }
}

static void a_join_is_answered_with_the_prefix_that_it_used(void **state)
{
    struct subnet_rig *rig = *state;
    struct error error;
    struct umad_sa_mcmember_record record = join_broadcast(rig, "h2");
    assert_true(subnet_rig_apply(rig, CONFIG_OPENSM, "subnet_prefix 0xfec0000000000007\n", &error));
    struct sa_reply reply =
        subnet_rig_ask(rig, "h2",
                       (struct sa_question){UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
                                            BROADCAST_JOIN, &record, sizeof record});
    assert_int_equal(reply.status, 0);
    assert_int_equal(get16(reply.records + 16), 0xfe80);
    assert_memory_equal(reply.records + 16, record.portgid, sizeof record.portgid);
}

/* A running link keeps what an earlier SM gave it. */
static void paths_and_joins_go_by_the_mtu_that_a_link_runs(void **state)
{
    struct subnet_rig *rig = *state;
    struct port *host = rig_port(rig->session, "h2");
    struct mad_request request = {0};
    smp_set_port_info(&request, host, managed_port(rig->session->master, host)->info);
    mad_set_field(request.payload, 0, IB_PORT_NEIGHBOR_MTU_F, mtu_to_code(1024));
    assert_int_equal(engine_call(rig->session->engine, &request).outcome, MAD_OK);
    rig_sweep(rig->session);
    assert_int_equal(
        ask_path(rig, (struct path_question){"h1", "h2", IPOIB_PATH}).records[PATH_MTU], 0x83);
    struct umad_sa_mcmember_record group = join_broadcast(rig, "h1");
    assert_int_equal(send_member(rig, "h2", UMAD_METHOD_SET, BROADCAST_JOIN, group).status,
                     SA_STATUS(REQ_INVALID));
    memset(group.mgid, 0, sizeof group.mgid);
    assert_int_equal(join(rig, "h1", CREATING_JOIN & ~MEMBER(MTU), group, FULL).mtu, 0x83);
}

static void hosts_get_only_the_rates_that_they_know(void **state)
{
    struct subnet_rig *rig = *state;
    struct error error;
    assert_true(subnet_rig_apply(rig, CONFIG_OPENSM, "max_rate_enum 10\n", &error));
    assert_true(
        subnet_rig_apply(rig, CONFIG_PARTITIONS, "all=0x7fff,ipoib,rate=12 : ALL=full;\n", &error));
    /* 80 Gb/s for 100, and 40 for 56. */
    assert_int_equal(
        ask_path(rig, (struct path_question){"h1", "h2", IPOIB_PATH}).records[PATH_RATE], 0x89);
    assert_int_equal(join_broadcast(rig, "h1").rate, 0x87);
    assert_true(
        subnet_rig_apply(rig, CONFIG_OPENSM, "use_original_extended_sa_rates_only TRUE\n", &error));
    static const uint8_t known[][2] = {{16, 16}, {19, 15}, {20, 7}, {21, 18}, {24, 18}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        assert_int_equal(sa_known_rate(rig->session->master, known[i][0]), known[i][1]);
}

static void an_sa_with_no_routes_stays_silent(void **state)
{
    struct subnet_rig *rig = *state;
    uint8_t mad[MAD_BYTES], *answer;
    size_t length;
    sa_question_encode(&(struct sa_question){UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC}, mad);
    struct sim_port *host = subnet_rig_port(rig, "h1");
    sim_set_other_sm(rig->sim, host, 9, MANAGER_MASTER);
    subnet_rig_await(rig, !rig->session->master->serving);
    without_lock (&rig->session->lock)
        answer = sim_ask_sm(rig->sim, host, mad, 200, &length);
    assert_null(answer);
}

static struct sa_reply subscribe(struct subnet_rig *rig, const char *host, unsigned trap, bool on)
{
    uint8_t info[36] = {[16] = 0xff, [17] = 0xff, [22] = 1,    [23] = on,  [24] = 0xff,
                        [25] = 0xff, [33] = 0xff, [34] = 0xff, [35] = 0xff};
    put16(info + 26, trap);
    return subnet_rig_ask(
        rig, host,
        (struct sa_question){UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, info, sizeof info});
}

static void assert_report(struct subnet_rig *rig, const char *host, unsigned trap,
                          const uint8_t gid[16])
{
    uint8_t report[MAD_BYTES];
    subnet_rig_await(rig, sim_take_report(rig->sim, subnet_rig_port(rig, host), report));
    assert_int_equal(get16(report + IB_SA_DATA_OFFS + 4), trap);
    assert_memory_equal(report + IB_SA_DATA_OFFS + 16, gid, 16);
}

static void subscribers_hear_of_ports_that_go_and_come(void **state)
{
    struct subnet_rig *rig = *state;
    uint8_t gid[16], report[MAD_BYTES];
    subnet_rig_gid(rig, "h7", gid);
    assert_int_equal(subscribe(rig, "h1", 64, true).status, 0);
    assert_int_equal(subscribe(rig, "h2", 65, true).status, 0);
    assert_int_equal(subscribe(rig, "h3", 65, true).status, 0);
    assert_int_equal(subscribe(rig, "h3", 65, false).status, 0);
    struct sa_reply reply = ask_table(rig, "h2", UMAD_SA_ATTR_INFORM_INFO_REC, 0, NULL);
    assert_int_equal(reply.count, 1);
    assert_int_equal(get16(reply.records + 24 + 26), 65);
    sim_set_power(rig->sim, subnet_rig_port(rig, "h7"), false);
    assert_report(rig, "h2", 65, gid);
    sim_set_power(rig->sim, subnet_rig_port(rig, "h7"), true);
    assert_report(rig, "h1", 64, gid);
    assert_false(sim_take_report(rig->sim, subnet_rig_port(rig, "h3"), report));
}

static void one_host_cannot_use_up_the_sa(void **state)
{
    struct subnet_rig *rig = *state;
    struct umad_sa_mcmember_record group = join_broadcast(rig, "h1");
    for (unsigned i = 1; i <= MOST_JOINS_A_PORT; i++) {
        put16(group.mgid + 10, i);
        assert_int_equal(send_member(rig, "h1", UMAD_METHOD_SET, CREATING_JOIN, group).status,
                         i < MOST_JOINS_A_PORT ? 0 : SA_STATUS(NO_RESOURCES));
    }
    join(rig, "h2", CREATING_JOIN, group, FULL);
    for (unsigned i = 0; i <= MOST_SUBSCRIPTIONS_A_PORT; i++)
        assert_int_equal(subscribe(rig, "h1", i, true).status,
                         i < MOST_SUBSCRIPTIONS_A_PORT ? 0 : SA_STATUS(NO_RESOURCES));
    assert_int_equal(subscribe(rig, "h2", 64, true).status, 0);
}

static void a_host_sees_and_joins_only_what_its_partitions_allow(void **state)
{
    struct subnet_rig *rig = *state;
    struct error error;
    struct umad_sa_mcmember_record group = join_broadcast(rig, "h1");
    char *text = xasprintf("pair=5,ipoib : %#" PRIx64 "=full, %#" PRIx64 ";\n",
                           subnet_rig_peek(rig, "h1").guid, subnet_rig_peek(rig, "h2").guid);
    assert_true(subnet_rig_apply(rig, CONFIG_PARTITIONS, text, &error));
    free(text);
    /* Itself, the SM's port, and for h1 its partner. */
    assert_int_equal(ask_table(rig, "h1", UMAD_SA_ATTR_NODE_REC, 0, NULL).count, 3);
    assert_int_equal(ask_table(rig, "h3", UMAD_SA_ATTR_NODE_REC, 0, NULL).count, 2);
    assert_int_equal(count_groups(rig, "h1") - count_groups(rig, "h3"), 1);
    struct path_question question = {"h1", "h2", IPOIB_PATH, .pkey = 0x8005};
    assert_int_equal(ask_path(rig, question).status, 0);
    question.to = "h3";
    assert_int_equal(ask_path(rig, question).status, SA_STATUS(NO_RECORDS));

    put16(group.mgid + 4, 0x8005);
    group.pkey = htobe16(0x8005);
    join(rig, "h2", BROADCAST_JOIN, group, FULL);
    assert_int_equal(send_member(rig, "h3", UMAD_METHOD_SET, BROADCAST_JOIN, group).status,
                     SA_STATUS(REQ_INVALID));
    subnet_rig_gid(rig, "h2", group.portgid);
    struct sa_question for_another = {UMAD_SA_METHOD_DELETE, UMAD_SA_ATTR_MCMEMBER_REC,
                                      BROADCAST_JOIN, &group, sizeof group};
    assert_int_equal(subnet_rig_ask(rig, "h3", for_another).status, SA_STATUS(REQ_DENIED));
}

#define SA_TEST(name) cmocka_unit_test_setup_teardown(name, open_fabric, close_fabric)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SA_TEST(ipoib_gets_a_path_by_gid),
        SA_TEST(rdma_cm_gets_what_the_policy_says),
        SA_TEST(an_applied_policy_answers_at_once_and_keeps_its_counts),
        SA_TEST(selectors_lower_a_path_or_rule_it_out),
        SA_TEST(tables_go_past_one_packet),
        SA_TEST(port_records_show_the_tables_and_no_key),
        SA_TEST(every_request_gets_its_status),
        SA_TEST(a_broadcast_reaches_each_member_once),
        SA_TEST(a_join_makes_a_group_and_the_last_leave_ends_it),
        SA_TEST(a_changed_broadcast_group_has_its_members_join_again),
        SA_TEST(ip_groups_follow_their_broadcast_group),
        SA_TEST(a_join_is_answered_with_the_prefix_that_it_used),
        SA_TEST(paths_and_joins_go_by_the_mtu_that_a_link_runs),
        SA_TEST(hosts_get_only_the_rates_that_they_know),
        SA_TEST(an_sa_with_no_routes_stays_silent),
        SA_TEST(subscribers_hear_of_ports_that_go_and_come),
        SA_TEST(one_host_cannot_use_up_the_sa),
        SA_TEST(a_host_sees_and_joins_only_what_its_partitions_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
