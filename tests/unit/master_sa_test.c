/* The SA, asked as Linux's IPoIB, rdma_cm and srp_daemon ask it. Records are made and read by
 * their offsets on the wire, so that these tests share no layout with the code. */
#include "sm/master/sa.h"
#include "support/sa_rig.h"

enum {
    STORAGE_RULE_LINE = 28
};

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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
