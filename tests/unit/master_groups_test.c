/* The SA's multicast groups and subscriptions, used as Linux uses them. */
#include "sm/master/sa.h"
#include "support/sa_rig.h"

#include <inttypes.h>

#define MEMBER(name) UMAD_SA_MCM_COMP_MASK_##name

enum {
    FULL = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER,
    SEND_ONLY = UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER,
    BROADCAST_JOIN = MEMBER(MGID) | MEMBER(PORT_GID) | MEMBER(PKEY) | MEMBER(JOIN_STATE),
    CREATING_JOIN = BROADCAST_JOIN | MEMBER(QKEY) | MEMBER(MTU_SEL) | MEMBER(MTU) | MEMBER(TCLASS) |
                    MEMBER(RATE_SEL) | MEMBER(RATE) | MEMBER(SL) | MEMBER(FLOW_LABEL) |
                    MEMBER(HOP_LIMIT),
};

static const uint8_t broadcast_mgid[16] = {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0,    0,
                                           0,    0,    0,    0,    0xff, 0xff, 0xff, 0xff};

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

    struct umad_sa_mcmember_record bad = wanted;
    memcpy(bad.mgid, "\xff\x12\xa0\x1b", 4);
    assert_int_equal(send_member(rig, "h2", UMAD_METHOD_SET, CREATING_JOIN, bad).status,
                     SA_STATUS(REQ_INVALID));
    join(rig, "h5", CREATING_JOIN, wanted, FULL);
    group.scope_state = FULL;
    assert_int_equal(
        send_member(rig, "h5", UMAD_SA_METHOD_DELETE, BROADCAST_JOIN, group).records[48], 0x28);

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

int main(void)
{
    const struct CMUnitTest tests[] = {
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
