/* torus-2QoS as master, on the simulated fabric: choosing it, losses, refusals, and life with the
 * workspace. tests/e2e/torus_test.sh compares its tables with OpenSM's. */
#include "sm/mad/read.h"
#include "sm/master/sa.h"
#include "support/master_rig.h"
#include "support/random_torus.h"
#include "support/sa_rig.h"

#define WEIGHTS                                                                                    \
    "qos TRUE\nqos_vlarb_high 0:0\nqos_vlarb_low 0:64,1:192\n"                                     \
    "qos_swe_vlarb_low 0:16,1:16,2:16,3:16,4:48,5:48,6:48,7:48\n"
#define STRICT "routing_engine torus-2QoS,no_fallback\n" WEIGHTS
#define LENIENT "routing_engine torus-2QoS\n" WEIGHTS

#define X_ROW "0,1,0,1,0,1,0,1,4,5,4,5,4,5,4,5"
#define TURN_ROW "2,3,2,3,2,3,2,3,6,7,6,7,6,7,6,7"
#define PLAIN_ROW "0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7"
#define FLAT_ROW "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0"

/* A 5 x 5 torus with ports 1 to 4 for +x, -x, +y and -y. The master is h-0-0. */
static char *five_by_five(void)
{
    char *net;
    size_t length;
    FILE *out = open_memstream(&net, &length);
    for (unsigned x = 0; x < 5; x++)
        for (unsigned y = 0; y < 5; y++)
            fprintf(out,
                    "Hca 1 \"h-%u-%u\"\n[1] \"sw-%u-%u\"[5]\n\n"
                    "switchguid=0x9%u%u\nSwitch 6 \"sw-%u-%u\"\n"
                    "[1] \"sw-%u-%u\"[2]\n[3] \"sw-%u-%u\"[4]\n\n",
                    x, y, x, y, x, y, x, y, (x + 1) % 5, y, x, (y + 1) % 5);
    fclose(out);
    return net;
}

#define SHAPE "torus 5 5 1\nxp_link 0x900 0x910\nyp_link 0x900 0x901\n"

static struct subnet_rig start(char *net, struct subnet_files files, const char *shape)
{
    struct subnet_rig rig = subnet_rig_make(net, files);
    if (shape)
        rig_file(rig.folder, "torus-2QoS.conf", shape);
    subnet_rig_start(&rig);
    return rig;
}

static struct subnet_rig start_torus(const char *settings)
{
    return start(five_by_five(), (struct subnet_files){settings}, SHAPE);
}

static void assert_status(const struct subnet_rig *rig, const char *text)
{
    assert_string_equal(master_status(rig->session->master, &(enum severity){0}).text, text);
}

static void assert_row(const struct subnet_rig *rig, const char *out, unsigned in, const char *text)
{
    struct sl2vl row = sim_peek_sl2vl(rig->sim, subnet_rig_port(rig, out), in);
    assert_string_equal(sl2vl_format(&row).text, text);
}

static unsigned route(const struct subnet_rig *rig, const char *at, const char *to)
{
    return sim_peek_route(rig->sim, subnet_rig_port(rig, at), subnet_rig_peek(rig, to).lid);
}

static unsigned path_sl(struct subnet_rig *rig, const char *from, const char *to)
{
    struct sa_reply reply = ask_path(rig, (struct path_question){from, to, IPOIB_PATH});
    assert_int_equal(reply.status, 0);
    return wire_field(reply.records, IB_SA_PR_SL_F);
}

static void assert_all_reach_all(const struct subnet_rig *rig)
{
    struct route_audit audit = subnet_rig_audit(rig);
    assert_true(audit.pairs);
    assert_int_equal(audit.unreachable, 0);
    free(audit.paths);
}

static void set_cable(struct subnet_rig *rig, const char *port, bool plugged)
{
    sim_set_cable(rig->sim, subnet_rig_port(rig, port), plugged);
}

static struct error failed_sweep(struct subnet_rig *rig)
{
    struct error error;
    session_begin_writing(rig->session);
    assert_false(master_sweep(rig->session->master, &error));
    session_end_writing(rig->session);
    return error;
}

static void paths_keep_their_sls_round_a_lost_link_and_a_lost_switch(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus(STRICT);
    assert_status(&rig, "master SM (torus-2QoS)");
    assert_int_equal(route(&rig, "sw-0-1", "h-4-3"), 2);
    assert_int_equal(path_sl(&rig, "h-0-1", "h-4-3"), 1);
    assert_int_equal(path_sl(&rig, "h-0-0", "h-3-3"), 3);
    assert_int_equal(rig_port(rig.session, "h-0-3")->sm_sl, 2);

    set_cable(&rig, "sw-0-1/P2", false);
    sim_set_power(rig.sim, subnet_rig_port(&rig, "sw-2-2"), false);
    rig_sweep(rig.session);
    assert_int_equal(route(&rig, "sw-0-1", "h-4-3"), 1);
    assert_int_equal(path_sl(&rig, "h-0-1", "h-4-3"), 1);
    assert_int_equal(route(&rig, "sw-1-2", "h-2-3"), 3);
    assert_row(&rig, "sw-1-3/P1", 4, TURN_ROW);
    assert_all_reach_all(&rig);

    /* Its neighbours' other ports have been running, and need the turn bit for that input again. */
    sim_set_power(rig.sim, subnet_rig_port(&rig, "sw-2-2"), true);
    assert_row(&rig, "sw-2-3/P1", 4, X_ROW);
    rig_sweep(rig.session);
    assert_row(&rig, "sw-2-3/P1", 4, TURN_ROW);
    assert_row(&rig, "sw-2-2/P1", 3, TURN_ROW);
    assert_int_equal(route(&rig, "sw-1-2", "h-2-3"), 1);
    assert_false(rig_logged(rig.session, "other SLs"));
    rig_ok(rig.session, "diff");

    uint64_t sets = sim_counts(rig.sim).sets;
    rig_sweep(rig.session);
    assert_int_equal(sim_counts(rig.sim).sets, sets);
    subnet_rig_close(&rig);
}

static void the_level_is_bit_3_for_paths_and_groups(void **state)
{
    (void)state;
    struct subnet_rig rig =
        start(five_by_five(),
              (struct subnet_files){STRICT, "qos-ulps\ndefault : 13\nend-qos-ulps\n",
                                    "Default=0x7fff,ipoib,sl=9 : ALL=full;\n"},
              SHAPE);
    assert_int_equal(path_sl(&rig, "h-0-0", "h-1-1"), 8);
    assert_int_equal(path_sl(&rig, "h-0-0", "h-1-4"), 10);
    assert_int_equal(be32toh(rig.session->master->groups->at[0].record.sl_flow_hop) >> 28, 8);

    struct umad_sa_mcmember_record group = {
        .mgid = {0xff, 0x15, 1}, .pkey = 0xffff, .scope_state = 1};
    const uint64_t creating = 0x130c7; /* all that making a group needs */
    struct sa_question join = {UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, creating, &group,
                               sizeof group};
    subnet_rig_gid(&rig, "h-1-1", group.portgid);
    group.sl_flow_hop = htobe32(1U << 28);
    assert_int_equal(subnet_rig_ask(&rig, "h-1-1", join).status, SA_STATUS(REQ_INVALID));
    group.sl_flow_hop = htobe32(8U << 28);
    assert_int_equal(subnet_rig_ask(&rig, "h-1-1", join).status, 0);
    subnet_rig_close(&rig);
}

static void a_request_for_another_sl_than_the_paths_gets_none(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus(STRICT);
    struct path_question question = {"h-0-0", "h-1-1", IPOIB_PATH | PATH_HAS_SL};
    assert_int_equal(ask_path(&rig, question).status, 0);
    question.to = "h-4-1";
    assert_int_equal(ask_path(&rig, question).status, SA_STATUS(NO_RECORDS));
    subnet_rig_close(&rig);
}

static void parallel_cables_share_the_hosts(void **state)
{
    (void)state;
    struct torus_recipe recipe = torus_recipe_whole(5, 3, 1, 2);
    recipe.cables[0] = 2;
    struct random_torus torus = random_torus(&recipe);
    struct subnet_rig rig = start(xstrdup(torus.net), (struct subnet_files){STRICT}, torus.config);
    const struct port *ports = rig_port(rig.session, "sw-0-0-0/P1")->node->ports;
    unsigned first = route(&rig, "sw-0-0-0", "h-1-2-0-0"),
             second = route(&rig, "sw-0-0-0", "h-1-2-0-1");
    assert_int_not_equal(first, second);
    assert_string_equal(ports[first].peer->node->name, "sw-1-0-0");
    assert_string_equal(ports[second].peer->node->name, "sw-1-0-0");
    random_torus_free(&torus);
    subnet_rig_close(&rig);
}

static void a_refusal_keeps_the_old_routes_and_names_the_cause(void **state)
{
    (void)state;
    static const struct {
        const char *settings, *cables[2], *switches[2], *cause;
    } cases[] = {
        {STRICT "max_op_vls 2\n", {0}, {"sw-2-3"}, "at 2,3,0 could deadlock on the 2 VLs"},
        {STRICT, {"sw-2-3/P1", "sw-2-3/P2"}, {0}, "the x ring is in pieces: one ends at sw-1-3"},
        {STRICT, {0}, {"sw-2-3", "sw-2-4"}, "missing at 2,3,0 and at 2,4,0"},
        {STRICT, {0}, {"sw-1-0"}, "no seed has all its switches"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct subnet_rig rig = start_torus(cases[i].settings);
        unsigned before = route(&rig, "sw-1-3", "h-2-1");
        for (size_t each = 0; each < 2; each++) {
            if (cases[i].cables[each])
                set_cable(&rig, cases[i].cables[each], false);
            if (cases[i].switches[each])
                sim_set_power(rig.sim, subnet_rig_port(&rig, cases[i].switches[each]), false);
        }
        struct error error = failed_sweep(&rig);
        assert_contains(error.text, cases[i].cause);
        assert_contains(error.text, "the old routes stay");
        assert_int_equal(route(&rig, "sw-1-3", "h-2-1"), before);
        assert_int_equal(path_sl(&rig, "h-0-1", "h-4-1"), 1);
        subnet_rig_close(&rig);
    }
}

static void a_stray_switch_stays_inactive_while_it_is_refused(void **state)
{
    (void)state;
    char *plain = five_by_five();
    char *net = xasprintf("%sSwitch 2 \"stray\"\n[1] \"sw-1-1\"[6]\n", plain);
    struct subnet_rig rig = subnet_rig_make(net, (struct subnet_files){STRICT});
    rig_file(rig.folder, "torus-2QoS.conf", SHAPE);
    set_cable(&rig, "sw-1-1/P6", false);
    subnet_rig_start(&rig);
    set_cable(&rig, "sw-1-1/P6", true);
    set_cable(&rig, "h-3-3", false);
    set_cable(&rig, "h-3-3", true);
    assert_contains(failed_sweep(&rig).text, "no room for the fabric's 26 switches");
    assert_int_equal(subnet_rig_peek(&rig, "sw-1-1/P6").state, LINK_INIT);
    assert_int_equal(subnet_rig_peek(&rig, "h-3-3").state, LINK_ACTIVE);

    set_cable(&rig, "sw-1-1/P6", false);
    rig_sweep(rig.session);
    assert_all_reach_all(&rig);
    free(plain);
    subnet_rig_close(&rig);
}

static void the_demo_is_routed_for_a_read_only_session_too(void **state)
{
    (void)state;
    struct session *session =
        rig_open((struct session_options){.demo = "torus", .read_only = true});
    assert_string_equal(master_routing(session->stand_in->master).text, "torus-2QoS");
    session_close(session);
}

static void a_refusal_at_the_start_activates_nothing(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {STRICT "qos FALSE\n", SHAPE, "it needs qos TRUE"},
        {STRICT "max_op_vls 1\n", SHAPE, "runs one VL"},
        {STRICT, NULL, "torus-2QoS.conf does not exist"},
        {STRICT, "torus 5 five 1\n", "torus_config, line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct subnet_rig rig =
            start(five_by_five(), (struct subnet_files){cases[i][0]}, cases[i][1]);
        struct error error = failed_sweep(&rig);
        assert_contains(error.text, cases[i][2]);
        assert_contains(error.text, "no route was written");
        assert_int_equal(subnet_rig_peek(&rig, "sw-0-0/P1").state, LINK_INIT);
        assert_int_equal(route(&rig, "sw-0-0", "h-1-1"), SIM_NO_ROUTE);
        subnet_rig_close(&rig);
    }
}

static void the_fallback_is_said_has_no_cycle_and_keeps_the_sls(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus(LENIENT);
    set_cable(&rig, "sw-2-3/P1", false);
    set_cable(&rig, "sw-2-3/P2", false);
    rig_sweep(rig.session);
    assert_status(&rig, "master SM (updn as fallback)");
    assert_true(rig_logged(rig.session, "(2,3,0); falling back to updn"));
    struct route_audit audit = subnet_rig_audit(&rig);
    assert_false(audit.unreachable || audit.has_cycle);
    free(audit.paths);
    assert_int_equal(path_sl(&rig, "h-0-0", "h-3-3"), 3);
    rig_ok(rig.session, "diff");

    set_cable(&rig, "sw-2-3/P1", true);
    rig_sweep(rig.session);
    assert_status(&rig, "master SM (torus-2QoS)");
    assert_false(rig_logged(rig.session, "other SLs"));
    subnet_rig_close(&rig);
}

static void on_a_tree_the_fallback_keeps_the_two_levels(void **state)
{
    (void)state;
    struct subnet_rig rig = start(small_tree(), (struct subnet_files){LENIENT}, NULL);
    assert_status(&rig, "master SM (updn as fallback)");
    assert_all_reach_all(&rig);
    fabric_each_port (port, rig.session->fabric)
        if (port->peer)
            assert_int_equal(sim_peek_sl2vl(rig.sim, sim_port_of(rig.sim, port), 0).vl[8],
                             port_joins_switches(port) ? 4 : 1);
    subnet_rig_close(&rig);
}

static void an_absent_engine_is_passed_over(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus("routing_engine ftree, torus-2QoS\n" WEIGHTS);
    assert_true(rig_logged(rig.session, "routes by torus-2QoS; for ftree, run OpenSM"));
    assert_row(&rig, "sw-1-1/P1", 3, TURN_ROW);
    assert_low(&rig, "sw-1-1/P5", "0:16,1:48");
    rig_ok(rig.session, "diff");
    subnet_rig_close(&rig);
}

static void a_reload_changes_the_engine_and_its_tables(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus(WEIGHTS);
    assert_int_equal(path_sl(&rig, "h-0-0", "h-3-3"), 0);
    unsigned told = subnet_rig_peek(&rig, "h-3-3").reregisters;
    rig_file(rig.folder, "opensm.conf", STRICT);
    rig_ok(rig.session, "reload");
    assert_int_equal(path_sl(&rig, "h-0-0", "h-3-3"), 3);
    assert_row(&rig, "sw-1-1/P1", 3, TURN_ROW);
    assert_low(&rig, "sw-1-1/P5", "0:16,1:48");
    assert_true(rig_logged(rig.session, "gives paths other SLs"));
    assert_int_equal(subnet_rig_peek(&rig, "h-3-3").reregisters, told + 1);
    rig_ok(rig.session, "diff");

    rig_file(rig.folder, "opensm.conf", "routing_engine updn\n" WEIGHTS);
    rig_ok(rig.session, "reload");
    assert_status(&rig, "master SM (updn)");
    assert_int_equal(path_sl(&rig, "h-0-0", "h-3-3"), 0);
    assert_int_equal(rig_port(rig.session, "h-0-3")->sm_sl, 0);
    assert_row(&rig, "sw-1-1/P1", 3, PLAIN_ROW);
    rig_ok(rig.session, "diff");
    assert_int_equal(sim_counts(rig.sim).link_downs, 0);
    subnet_rig_close(&rig);
}

static void a_reload_follows_the_torus_file_unless_it_is_broken(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus(LENIENT);
    struct error error;
    rig_file(rig.folder, "torus-2QoS.conf", "torus 5 5\n");
    assert_contains(rig_run(rig.session, "reload").result.text, "has an error");
    assert_false(master_reload(rig.session->master, &error));
    assert_status(&rig, "master SM (torus-2QoS)");

    rig_file(rig.folder, "torus-2QoS.conf", SHAPE "x_dateline 1\n");
    rig_ok(rig.session, "reload");
    assert_int_equal(path_sl(&rig, "h-0-0", "h-1-0"), 1);
    assert_true(rig_logged(rig.session, "gives paths other SLs"));
    subnet_rig_close(&rig);
}

static void the_rows_outlast_pushes_and_come_back(void **state)
{
    (void)state;
    struct subnet_rig rig = start_torus(STRICT);
    struct session *session = rig.session;
    struct error error;
    rig_ok(session, "set swe low 0:8,1:8,2:8,3:8,4:8,5:8,6:8,7:8");
    rig_ok(session, "push");
    set_cable(&rig, "sw-1-1/P1", false);
    rig_sweep(session);
    set_cable(&rig, "sw-1-1/P1", true);
    rig_sweep(session);
    assert_low(&rig, "sw-1-1/P1", "0:8,1:8,2:8,3:8,4:8,5:8,6:8,7:8");
    rig_ok(session, "save");
    assert_lacks(config_text(session->config, CONFIG_OPENSM).at, "sl2vl");
    rig_ok(session, "diff");
    assert_row(&rig, "sw-1-1/P1", 3, TURN_ROW);

    assert_int_not_equal(rig_run(session, "set sw-1-1/P1 sl2vl " FLAT_ROW).status, STATUS_OK);
    rig_ok(session, "set sw-1-1/P1 sl2vl " FLAT_ROW " --allow-deadlock");
    rig_ok(session, "push --force");
    rig_sweep(session);
    assert_true(master_reload(session->master, &error));
    assert_row(&rig, "sw-1-1/P1", 3, FLAT_ROW);
    rig_ok(session, "undo");
    assert_row(&rig, "sw-1-1/P1", 3, TURN_ROW);

    sim_poke_sl2vl(rig.sim, subnet_rig_port(&rig, "sw-2-2/P1"), 3, &(struct sl2vl){0});
    rig_ok(session, "show sw-2-2/P1 --all-inputs");
    assert_true(master_reload(session->master, &error));
    assert_row(&rig, "sw-2-2/P1", 3, TURN_ROW);
    subnet_rig_close(&rig);
}

static void a_torus_line_leaves_another_sm_with_these_tables(void **state)
{
    (void)state;
    char *plain = five_by_five();
    char *net = xasprintf("%s#sim manager h-2-2\n#sim torus 0:1,4:3 0:2,1:6\n", plain);
    struct subnet_rig rig = subnet_rig_make(net, (struct subnet_files){0});
    rig.session = rig_open((struct session_options){.sim = rig.sim, .read_only = true});
    read_managers(rig.session);
    assert_non_null(session_other_master(rig.session));
    assert_string_equal(session_other_master(rig.session)->port->node->name, "h-2-2");
    assert_int_equal(subnet_rig_peek(&rig, "h-4-4").sm_lid, subnet_rig_peek(&rig, "h-2-2").lid);
    assert_int_equal(route(&rig, "sw-0-1", "h-4-3"), 2);
    assert_row(&rig, "sw-1-1/P1", 3, TURN_ROW);
    assert_low(&rig, "sw-1-1/P5", "0:1,1:3");
    assert_low(&rig, "h-1-1", "0:2,1:6");
    free(plain);
    subnet_rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_keep_their_sls_round_a_lost_link_and_a_lost_switch),
        cmocka_unit_test(the_level_is_bit_3_for_paths_and_groups),
        cmocka_unit_test(a_request_for_another_sl_than_the_paths_gets_none),
        cmocka_unit_test(parallel_cables_share_the_hosts),
        cmocka_unit_test(a_refusal_keeps_the_old_routes_and_names_the_cause),
        cmocka_unit_test(a_stray_switch_stays_inactive_while_it_is_refused),
        cmocka_unit_test(the_demo_is_routed_for_a_read_only_session_too),
        cmocka_unit_test(a_refusal_at_the_start_activates_nothing),
        cmocka_unit_test(the_fallback_is_said_has_no_cycle_and_keeps_the_sls),
        cmocka_unit_test(on_a_tree_the_fallback_keeps_the_two_levels),
        cmocka_unit_test(an_absent_engine_is_passed_over),
        cmocka_unit_test(a_reload_changes_the_engine_and_its_tables),
        cmocka_unit_test(a_reload_follows_the_torus_file_unless_it_is_broken),
        cmocka_unit_test(the_rows_outlast_pushes_and_come_back),
        cmocka_unit_test(a_torus_line_leaves_another_sm_with_these_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
