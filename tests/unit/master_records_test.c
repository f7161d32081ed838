/* The SA's records of the fabric and of services, made and read by their offsets on the wire. */
#include "sm/master/sa.h"
#include "support/master_rig.h"
#include "support/sa_rig.h"

enum {
    SA_KEY = 1,
    SERVICE_RID = 7, /* ID, GID and P_Key */
    SERVICE_LEASE = 1 << 4,
    SERVICE_NAME = 1 << 6,
};

static int open_small_tree(void **state)
{
    static struct subnet_rig rig;
    rig = subnet_rig_open(small_tree(),
                          (struct subnet_files){"sm_priority 5\n", NULL,
                                                "all=0x7fff,ipoib : ALL=full;\nb=2 : ALL_CAS;\n"});
    *state = &rig;
    return 0;
}

/* Of the node with that name, or of all for NULL. */
static struct sa_reply table_of(struct subnet_rig *rig, unsigned attribute, const char *name,
                                uint64_t key)
{
    __be16 lid = name ? htobe16(subnet_rig_peek(rig, name).lid) : 0;
    return subnet_rig_ask(rig, "h1",
                          (struct sa_question){UMAD_SA_METHOD_GET_TABLE, attribute, name != NULL,
                                               &lid, sizeof lid, .key = key});
}

static void links_are_listed_in_both_directions(void **state)
{
    struct subnet_rig *rig = *state;
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_LINK_REC, NULL, 0).count, 2 * 8);
    struct sa_reply reply = table_of(rig, UMAD_SA_ATTR_LINK_REC, "h3", 0);
    assert_int_equal(reply.count, 1);
    assert_memory_equal(reply.records + 2, "\1\2", 2);
    assert_int_equal(get16(reply.records + 4), subnet_rig_peek(rig, "leaf1").lid);
    sim_set_cable(rig->sim, subnet_rig_port(rig, "h3"), false);
    rig_sweep(rig->session);
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_LINK_REC, NULL, 0).count, 2 * 7);
}

static void switches_show_what_they_hold(void **state)
{
    struct subnet_rig *rig = *state;
    struct sa_reply reply = table_of(rig, UMAD_SA_ATTR_SWITCH_INFO_REC, NULL, 0);
    assert_int_equal(reply.count, 4);
    assert_int_equal(wire_field(reply.records + 4, IB_SW_LINEAR_FDB_TOP_F), 8);
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_SWITCH_INFO_REC, "h2", 0).count, 0);
    reply = table_of(rig, UMAD_SA_ATTR_LINEAR_FT_REC, "leaf1", 0);
    assert_int_equal(reply.count, 1);
    for (unsigned lid = 1; lid <= 8; lid++)
        assert_int_equal(reply.records[8 + lid],
                         sim_peek_route(rig->sim, subnet_rig_port(rig, "leaf1"), lid));
}

static void p_key_tables_need_the_sa_key(void **state)
{
    struct subnet_rig *rig = *state;
    struct error error;
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_PKEY_TABLE_REC, "h2", 0).status,
                     SA_STATUS(REQ_INVALID));
    assert_true(subnet_rig_apply(rig, CONFIG_PARTITIONS,
                                 "all=0x7fff : ALL=full;\nb=2 : ALL;\na=1 : ALL=full;\n", &error));
    struct sa_reply reply = table_of(rig, UMAD_SA_ATTR_PKEY_TABLE_REC, "h2", SA_KEY);
    assert_true(reply.count > 1);
    assert_memory_equal(reply.records + 8, "\xff\xff\0\2\x80\1\0\0", 8);
    assert_int_equal(get16(reply.records + 72 + 2), 1);
}

static void guids_and_managers_are_listed_without_keys(void **state)
{
    struct subnet_rig *rig = *state;
    struct sa_reply reply = table_of(rig, UMAD_SA_ATTR_GUID_INFO_REC, "h2", 0);
    assert_int_equal(reply.count, 1);
    assert_int_equal(wire_field64(reply.records + 8, IB_GUID_GUID0_F),
                     subnet_rig_peek(rig, "h2").guid);
    sim_set_other_sm(rig->sim, subnet_rig_port(rig, "h3"), 4, MANAGER_STANDBY);
    subnet_rig_await(rig, table_of(rig, UMAD_SA_ATTR_SM_INFO_REC, NULL, 0).count == 2);
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_SM_INFO_REC, "h3", 0).records[24], 0x42);
    reply = table_of(rig, UMAD_SA_ATTR_SM_INFO_REC, "h0", 0);
    assert_int_equal(reply.records[24], 0x53);
    assert_int_equal(wire_field64(reply.records + 4, IB_SMINFO_KEY_F), 0);
}

static void a_multipath_request_gets_a_path_a_pair(void **state)
{
    struct subnet_rig *rig = *state;
    uint8_t record[UMAD_LEN_SA_DATA] = {[5] = 1, [15] = 1, [16] = 2};
    subnet_rig_gid(rig, "h1", record + 24);
    subnet_rig_gid(rig, "h2", record + 40);
    subnet_rig_gid(rig, "h3", record + 56);
    struct sa_question question = {UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC, 3 << 19,
                                   record, sizeof record};
    struct sa_reply reply = subnet_rig_ask(rig, "h1", question);
    assert_int_equal(reply.count, 2);
    assert_int_equal(wire_field(reply.records + 64, IB_SA_PR_DLID_F),
                     subnet_rig_peek(rig, "h3").lid);
    question.mask |= 1 << 6;
    assert_int_equal(subnet_rig_ask(rig, "h1", question).count, 1);
    record[16] = 255;
    assert_int_equal(subnet_rig_ask(rig, "h1", question).status, SA_STATUS(NO_RESOURCES));
}

/* About a service of h2's, with a key and a lease of 10 s. */
static struct sa_reply send_service(struct subnet_rig *rig, const char *host, unsigned method,
                                    uint64_t mask, uint8_t id)
{
    uint8_t record[176] = {[7] = id, [25] = 2, [31] = 10, [32] = 0x5e, [48] = 'n', [175] = 9};
    subnet_rig_gid(rig, "h2", record + 8);
    return subnet_rig_ask(
        rig, host,
        (struct sa_question){method, UMAD_SA_ATTR_SERVICE_REC, mask, record, sizeof record});
}

static void a_service_is_found_until_it_is_deleted_or_its_lease_ends(void **state)
{
    struct subnet_rig *rig = *state;
    assert_int_equal(
        send_service(rig, "h2", UMAD_METHOD_SET, SERVICE_RID | SERVICE_LEASE, 1).status, 0);
    session_sleep(rig->session, 4);
    struct sa_reply reply = send_service(rig, "h3", UMAD_METHOD_GET, SERVICE_NAME, 0);
    assert_int_equal(reply.status, 0);
    assert_in_range(reply.records[31], 6, 7);
    assert_int_equal(reply.records[32], 0);
    assert_int_equal(reply.records[175], 9);
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_SERVICE_REC, NULL, SA_KEY).records[32], 0x5e);
    assert_int_equal(send_service(rig, "leaf0", UMAD_METHOD_GET, SERVICE_NAME, 0).status,
                     SA_STATUS(NO_RECORDS));

    assert_int_equal(send_service(rig, "h2", UMAD_METHOD_SET, SERVICE_RID, 2).status, 0);
    session_sleep(rig->session, 7);
    assert_int_equal(table_of(rig, UMAD_SA_ATTR_SERVICE_REC, NULL, 0).count, 1);
    assert_int_equal(send_service(rig, "h3", UMAD_SA_METHOD_DELETE, SERVICE_RID, 2).status,
                     SA_STATUS(REQ_DENIED));
    assert_int_equal(send_service(rig, "h2", UMAD_SA_METHOD_DELETE, SERVICE_RID, 2).status, 0);
    assert_int_equal(send_service(rig, "h2", UMAD_SA_METHOD_DELETE, SERVICE_RID, 2).status,
                     SA_STATUS(NO_RECORDS));
}

static void a_port_has_only_so_many_services(void **state)
{
    for (unsigned id = 0; id <= MOST_SERVICES_A_PORT; id++)
        assert_int_equal(send_service(*state, "h2", UMAD_METHOD_SET, SERVICE_RID, id).status,
                         id < MOST_SERVICES_A_PORT ? 0 : SA_STATUS(NO_RESOURCES));
    assert_int_equal(send_service(*state, "h2", UMAD_METHOD_SET, SERVICE_RID, 3).status, 0);
}

#define RECORD_TEST(name) cmocka_unit_test_setup_teardown(name, open_small_tree, close_fabric)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECORD_TEST(links_are_listed_in_both_directions),
        RECORD_TEST(switches_show_what_they_hold),
        RECORD_TEST(p_key_tables_need_the_sa_key),
        RECORD_TEST(guids_and_managers_are_listed_without_keys),
        RECORD_TEST(a_multipath_request_gets_a_path_a_pair),
        RECORD_TEST(a_service_is_found_until_it_is_deleted_or_its_lease_ends),
        RECORD_TEST(a_port_has_only_so_many_services),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
