/* The diagnosis of congestion as an operator meets it, mostly on the victim demo. */
#include "qos/base/file.h"
#include "sm/mad/read.h"
#include "sm/monitor/congestion.h"
#include "sm/sim/control.h"
#include "support/nets.h"
#include "support/one_link.h"
#include "support/rig.h"

#include <infiniband/mad.h>
#include <math.h>

static struct session *open_victim(struct session_options options)
{
    options.demo = "victim";
    options.stepped_clock = true;
    return rig_open(options);
}

static const struct congestion_tree *only_tree(const struct congestion *congestion)
{
    assume(congestion->trees.count == 1);
    return congestion->trees.at;
}

static enum congestion_role role_of(struct session *session, const char *target)
{
    return congestion_role(monitor_congestion(session->monitor), rig_port(session, target), NULL);
}

static double delivered(struct session *session, const char *name)
{
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(session->sim, i, &status); i++)
        if (!strcmp(status.flow.name, name))
            return status.gbps;
    return NAN;
}

static void a_verdict_takes_several_samples_and_then_keeps_up(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    session_go_live(session);
    session_sleep(session, 2.5);
    assert_false(monitor_congestion(session->monitor)->has_verdict);
    assert_contains(rig_run(session, "congestion --sampled").result.text, "no verdict yet");

    session_sleep(session, 1);
    const struct congestion_tree *tree = only_tree(monitor_congestion(session->monitor));
    assert_string_equal(tree->headline.text, "incast at leaf2/P2, the link to oss01");
    assert_int_equal(tree->senders.count, 5);
    assert_float_equal(tree->lost, 500e9 - 100e9 - 100e9 / 6, 1e9);
    assert_int_equal(role_of(session, "leaf2/P2"), ROLE_ROOT);
    assert_int_equal(role_of(session, "leaf1/P8"), ROLE_BRANCH);
    assert_int_equal(role_of(session, "viz01"), ROLE_SENDER);
    assert_int_equal(role_of(session, "viz02"), ROLE_VICTIM);
    assert_int_equal(role_of(session, "oss01"), ROLE_NONE);

    /* The link to oss01 is still full, and so is that to viz02. */
    rig_ok(session, "flow checkpoint* gbps=25");
    session_sleep(session, 3);
    assert_string_equal(monitor_congestion(session->monitor)->summary.text, "no congestion");
    session_close(session);
}

static void why_names_a_victims_tree_at_both_ends_of_its_link(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    const char *told = "viz02/P1 may be a victim: it receives through a branch of the tree of "
                       "incast at leaf2/P2";
    (void)state;
    session_go_live(session);
    session_sleep(session, 4);
    assert_contains(rig_ok(session, "why viz02").output, told);
    assert_contains(
        rig_ok(session, "why %s", port_name(rig_port(session, "viz02")->peer).text).output, told);
    assert_lacks(rig_ok(session, "why oss01").output, "victim");
    session_close(session);
}

static void the_advised_class_frees_the_victim(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    struct label command = only_tree(monitor_diagnose(session->monitor, NULL))->command;
    assert_float_equal(delivered(session, "render"), 100.0 / 6, 0.1);
    rig_ok(session, "%s", command.text);
    assert_string_equal(only_tree(monitor_diagnose(session->monitor, NULL))->command.text,
                        command.text);
    rig_ok(session, "push");
    const struct congestion_tree *tree = only_tree(monitor_diagnose(session->monitor, NULL));
    assert_float_equal(delivered(session, "render"), 100, 0.1);
    assert_int_equal(tree->victims.count, 0);
    assert_contains(tree->advice, "viz02 is free");
    assert_string_equal(tree->command.text, "");
    session_close(session);
}

static void a_victim_that_keeps_its_sl_is_not_given_a_second_class(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    rig_ok(session, "flow render sl=0");
    rig_ok(session, "%s", only_tree(monitor_diagnose(session->monitor, NULL))->command.text);
    rig_ok(session, "push");
    const struct congestion_tree *tree = only_tree(monitor_diagnose(session->monitor, NULL));
    assert_contains(tree->advice, "already parts viz02 from this traffic");
    assert_string_equal(tree->command.text, "");
    session_close(session);
}

static void the_advised_weight_lets_a_starved_vl_send(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    rig_ok(session, "flow checkpoint* remove");
    rig_ok(session, "flow render sl=1");
    sim_poke_arbitration(session->sim, sim_port_named(session->sim, "leaf1/P8"),
                         &(struct arbitration){.low = {1, {{0, 64}}}});
    read_ports(session, NULL, READ_VLARB, PRIORITY_OPERATOR, NULL);
    const struct congestion_tree *tree = only_tree(monitor_diagnose(session->monitor, NULL));
    struct label command = tree->command;
    assert_string_equal(tree->headline.text, "a VL without weight at leaf1/P8, the link to leaf2");
    assert_int_equal(tree->vls, 1 << 1);
    rig_ok(session, "%s", command.text);
    rig_ok(session, "push");
    assert_float_equal(delivered(session, "render"), 100, 0.1);
    session_close(session);
}

static void assert_advised(const char *other_receiver, const char *command)
{
    char *net = xasprintf(
        "#sim flow hot a hot* sl=0\n#sim flow hot2 b hot* sl=0\n#sim flow f a viz?mlx5_0 sl=0\n"
        "Hca 1 \"a\"\n[1] \"s1\"[1]\n\nHca 1 \"b\"\n[1] \"s2\"[1]\n\n"
        "Hca 1 \"hot mlx5_0\"\n[1] \"s2\"[2]\n\nHca 1 \"viz mlx5_0\"\n[1] \"s2\"[3]\n\n"
        "Hca 1 \"%s\"\n[1] \"s2\"[4]\n\nSwitch 8 \"s1\"\n[8] \"s2\"[8] # 4xHDR\n\n"
        "Switch 8 \"s2\"\n#sim device hot* drain=20\n",
        other_receiver);
    struct session *session = rig_open((struct session_options){
        .topology = rig_file(rig_folder(), "named.net", net), .stepped_clock = true});
    struct label advised = only_tree(monitor_diagnose(session->monitor, NULL))->command;
    assert_contains(advised.text, command);
    rig_ok(session, "%s", advised.text);
    session_close(session);
    free(net);
}

static void advice_names_a_server_unless_that_takes_in_other_adapters(void **state)
{
    (void)state;
    assert_advised("idle mlx5_0", "@hosts:viz");
    assert_advised("viz mlx5_1", "@hosts:lid:");
}

static void thresholds_are_options(void **state)
{
    struct session *session = open_victim((struct session_options){.congestion = {.stall = 90}});
    (void)state;
    assert_contains(rig_ok(session, "congestion").output, "No congestion.");
    session_close(session);

    session = open_victim((struct session_options){.congestion = {.samples = 1}});
    session_go_live(session);
    session_sleep(session, 1.5);
    assert_int_equal(role_of(session, "leaf2/P2"), ROLE_ROOT);
    session_close(session);
}

static void jobs_are_named_only_where_there_are_some_and_stay_text(void **state)
{
    const char *jobs =
        rig_file(rig_folder(), "jobs", "4411 alice gpu[01-04]\n7 b\033[2J%s viz02\n");
    struct label command = label_printf("cat %s", jobs);
    struct session *session = open_victim((struct session_options){.jobs_command = command.text});
    (void)state;
    const char *text = rig_ok(session, "congestion job:4411").output;
    assert_contains(text, "job 4411 is held back at oss01's link");
    assert_contains(text, "job 7 may be a victim of oss01's link");
    assert_lacks(text, "\033");
    json_t *answer = json_loads(rig_ok(session, "congestion --json").output, 0, NULL), *senders;
    const char *id;
    assert_int_equal(
        json_unpack(answer, "{s[{s[{ss so}]}]}", "roots", "jobs", "id", &id, "senders", &senders),
        0);
    assert_string_equal(id, "4411");
    assert_int_equal(json_array_size(senders), 4);
    json_decref(answer);
    session_close(session);

    session = rig_open_demo("default");
    const char *without = rig_ok(session, "congestion").output;
    assert_contains(without, "held back");
    assert_lacks(without, "job");
    session_close(session);
}

static void assert_jobs_read(const char *jobs, const char *first, const char *second)
{
    struct label command = label_printf("cat %s", rig_file(rig_folder(), "jobs", jobs));
    struct session *session = open_victim((struct session_options){.jobs_command = command.text});
    const char *text = rig_ok(session, "congestion").output;
    assert_contains(text, "held back gpu01, gpu02, gpu03, gpu04, viz01\n");
    assert_contains(text, first);
    assert_contains(text, second);
    session_close(session);
}

static void a_job_is_told_as_a_likely_cause_or_victim(void **state)
{
    const char *cause = "job 1 is held back at oss01's link, and is a likely cause";
    (void)state;
    assert_jobs_read("1 a gpu[01-04]\n2 b viz[01-02]\n", cause,
                     "job 2 is held back at oss01's link, likely as a victim");
    assert_jobs_read("1 a gpu[01-04]\n2 b viz01\n", cause,
                     "job 2 is held back at oss01's link (user b");
}

static void a_job_that_may_feed_its_own_slow_host_is_not_blamed_for_another_root(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    rig_ok(session, "drain viz02 10");
    const char *text = rig_ok(session, "congestion").output;
    assert_contains(text, "job 4411 is held back at oss01's link, and is a likely cause");
    assert_contains(text, "job 4502 is held back at oss01's link (user bob");
    session_close(session);
}

static void one_calm_sample_makes_no_victims_and_is_told(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    rig_ok(session, "class set victims=30@hosts:viz02");
    rig_ok(session, "push");
    rig_ok(session, "flow render gbps=50");
    monitor_diagnose(session->monitor, NULL);
    assert_string_equal(monitor_congestion(session->monitor)->caveat, "");

    rig_ok(session, "flow checkpoint* gbps=10");
    session_sleep(session, 1);
    rig_ok(session, "sample");
    const struct congestion *congestion = monitor_diagnose_sampled(session->monitor, NULL);
    assert_int_equal(only_tree(congestion)->victims.count, 0);
    assert_float_equal(only_tree(congestion)->lost, 300e9, 1e9);
    assert_string_equal(congestion->caveat,
                        "The latest sample is calm at leaf2/P2: that congestion may be over.");
    session_close(session);
}

/* With totals alone, the freed victim's link is as full as the root's. */
static void a_command_goes_by_new_samples_alone_and_advises_no_surer_than_it_judges(void **state)
{
    size_t length;
    char *net = file_read("tests/fabrics/victim-flow.net", 4096, &length, &(struct error){0});
    char *totals = xasprintf("#sim device * counters=totals\n%s", net);
    struct session *session = rig_open((struct session_options){
        .topology = rig_file(rig_folder(), "totals.net", totals), .stepped_clock = true});
    (void)state;
    free(totals);
    free(net);
    rig_ok(session, "congestion");
    rig_ok(session, "path h1 h4");
    rig_ok(session, "flow victim sl=1");
    const struct congestion_tree *tree = only_tree(monitor_diagnose(session->monitor, NULL));
    assert_int_equal(tree->victims.count, 0);
    assert_int_equal(tree->rivals.count, 1);
    assert_contains(tree->advice, "may be sent more than its link carries");
    session_close(session);
}

static void the_flows_are_listed_in_columns(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    const char *text = rig_ok(session, "flow").output;
    assert_contains(text, "FLOW         FROM         TO           SL    OFFERED ARRIVES");
    assert_contains(text, "checkpoint-1 gpu01/P1     oss01/P1      0 SA   100.0    16.7");
    assert_contains(text, "render       viz01/P1     viz02/P1      0 SA   100.0    16.7");
    session_close(session);
}

static void the_exporter_and_a_replay_diagnose_too(void **state)
{
    struct label path = label_printf("%s/recording", rig_folder());
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    rig_ok(session, "counters --count 3 --format prometheus");
    assert_int_equal(role_of(session, "leaf2/P2"), ROLE_ROOT);
    session_close(session);

    session = open_victim((struct session_options){.record = path.text});
    rig_ok(session, "sleep 6");
    session_close(session);
    session = rig_open((struct session_options){.replay = path.text, .stepped_clock = true});
    const char *text = rig_ok(session, "congestion").output;
    assert_contains(text, "Incast at leaf2/P2");
    assert_contains(text, "not in the recording");
    rig_ok(session, "seek start");
    assert_false(monitor_congestion(session->monitor)->has_verdict);
    rig_ok(session, "seek 5");
    assert_int_equal(role_of(session, "viz02"), ROLE_VICTIM);
    session_close(session);
}

/* Two incasts on one leaf, each fed from afar by a spine of its own. */
static struct session *open_two_incasts(struct sim **sim)
{
    struct error error;
    char *net = net_two_levels(3, 2, 1, 4);
    *sim = sim_from_text(net, "net", &error);
    free(net);
    struct session *session =
        rig_open((struct session_options){.sim = *sim, .stepped_clock = true});
    rig_ok(session, "flow a from=h4 to=h0 sl=0");
    rig_ok(session, "flow b from=h2 to=h0 sl=0");
    rig_ok(session, "flow c from=h8 to=h1 sl=0");
    rig_ok(session, "flow d from=h3 to=h1 sl=0");
    return session;
}

static void only_turns_that_routes_take_are_joined_unless_routing_is_adaptive(void **state)
{
    struct sim *sim;
    struct session *session = open_two_incasts(&sim);
    (void)state;
    const struct congestion *congestion = monitor_diagnose(session->monitor, NULL);
    assume(congestion->trees.count == 2);
    assert_true(port_list_has(&congestion->trees.at[0].senders, rig_port(session, "h4")));
    assert_false(port_list_has(&congestion->trees.at[0].senders, rig_port(session, "h8")));
    assert_contains(rig_ok(session, "congestion h8").output, "2 congestion trees; h8 is in 1.");
    assert_contains(rig_ok(session, "congestion h11").output, "h11 is in none.");

    rig_load_text(session, CONFIG_OPENSM, "routing_engine ar_updn\n");
    congestion = monitor_diagnose(session->monitor, NULL);
    assume(congestion->trees.count == 2);
    assert_true(port_list_has(&congestion->trees.at[0].senders, rig_port(session, "h8")));
    assert_contains(congestion->caveat, "any turn may be taken");
    session_close(session);
    sim_close(sim);
}

static void routes_are_read_only_where_ports_wait_and_again_when_old(void **state)
{
    struct session *session = open_victim((struct session_options){0});
    (void)state;
    monitor_diagnose(session->monitor, NULL);
    uint64_t before = sim_counts(session->sim).mads;
    monitor_diagnose_sampled(session->monitor, NULL);
    assert_int_equal(sim_counts(session->sim).mads, before);

    session_sleep(session, 61);
    monitor_diagnose_sampled(session->monitor, NULL);
    assert_int_equal(sim_counts(session->sim).mads, before + 4); /* SwitchInfo and a block, twice */

    rig_ok(session, "flow checkpoint* remove");
    monitor_diagnose(session->monitor, NULL);
    session_sleep(session, 61);
    before = sim_counts(session->sim).mads;
    monitor_diagnose_sampled(session->monitor, NULL);
    assert_int_equal(sim_counts(session->sim).mads, before);
    session_close(session);
}

/* 2,400 hosts take 39 blocks of LIDs. Each leaf's first host sends to h0. */
static struct session *open_wide_incast(struct sim **sim)
{
    struct error error;
    char *net = net_two_levels(60, 2, 1, 40);
    *sim = sim_from_text(net, "net", &error);
    free(net);
    /* The master polls SwitchInfo by the host's clock, and a slow run would count that. */
    struct session *session = rig_open((struct session_options){
        .sim = *sim,
        .stepped_clock = true,
        .files.path[CONFIG_OPENSM] = rig_file(rig_folder(), "opensm.conf", "sweep_interval 0\n")});
    for (int leaf = 1; leaf < 60; leaf++)
        rig_ok(session, "flow f%d from=h%d to=h0 sl=0", leaf, 40 * leaf);
    return session;
}

static void count_table_reads(void *count, const struct sim_event *event)
{
    *(unsigned *)count +=
        event->class != IB_PERFORMANCE_CLASS &&
        (event->attribute == IB_ATTR_LINEARFORWTBL || event->attribute == IB_ATTR_SWITCH_INFO);
}

static void only_receivers_routes_are_read_and_unasked_only_at_a_pace(void **state)
{
    struct sim *sim;
    struct session *session = open_wide_incast(&sim);
    unsigned reads = 0;
    (void)state;
    sim_set_hook(sim, count_table_reads, &reads);
    assert_int_equal(only_tree(monitor_diagnose(session->monitor, NULL))->senders.count, 59);
    assert_int_equal(reads, 2 * 61); /* SwitchInfo and one block, of the leaves and one spine */

    for (int leaf = 1; leaf < 60; leaf++)
        rig_ok(session, "flow g%d from=h%d to=h%d sl=1 gbps=1", leaf, 40 * leaf + 1, 40 * leaf + 2);
    reads = 0;
    session_go_live(session);
    while (!reads)
        session_sleep(session, 1);
    assert_in_range(reads, 1000, 2000);
    assert_contains(monitor_congestion(session->monitor)->caveat, "not read yet");
    session_sleep(session, 2);
    assert_true(reads > 2000);
    assert_string_equal(monitor_congestion(session->monitor)->caveat, "");
    sim_set_hook(sim, NULL, NULL);
    session_close(session);
    sim_close(sim);
}

static void a_sender_in_two_trees_is_lost_only_once(void **state)
{
    struct session *session =
        rig_open((struct session_options){.demo = "default", .stepped_clock = true});
    (void)state;
    const struct congestion *congestion = monitor_diagnose(session->monitor, NULL);
    assume(congestion->trees.count == 2);
    double lost = 0;
    vec_each (sender, &congestion->trees.at[0].senders)
        lost += monitor_traffic(session->monitor, *sender).lost.value;
    assert_true(lost > 100e9);
    assert_float_equal(congestion->trees.at[0].lost + congestion->trees.at[1].lost, lost, 1e9);
    session_close(session);
}

/* viz01 sends on VL0 too, so its totals alone do not show that VL1 has stopped. */
static void assert_starved_sender_is_found(enum sim_counters counters, const char *checkpoints,
                                           const char *headline)
{
    struct session *session = open_victim((struct session_options){0});
    struct sim_port *sender = sim_port_named(session->sim, "viz01");
    struct sim_device device = sim_get_device(session->sim, sender);
    device.counters = counters;
    sim_set_device(session->sim, sender, &device);
    sim_poke_sl2vl(session->sim, sender, SIM_EVERY_INPUT, &(struct sl2vl){{0, 1}});
    sim_poke_arbitration(session->sim, sender, &(struct arbitration){.low = {1, {{0, 64}}}});
    read_ports(session, NULL, READ_OVERVIEW, PRIORITY_OPERATOR, NULL);
    rig_ok(session, "flow checkpoint* %s", checkpoints);
    rig_ok(session, "flow starved from=viz01 to=viz02 sl=1");
    assert_contains(rig_ok(session, "congestion").output, headline);
    session_close(session);
}

static void a_starved_vl_is_found_at_a_host_that_sends_on_another(void **state)
{
    (void)state;
    assert_starved_sender_is_found(COUNTERS_SL64, "remove", "A VL without weight at viz01/P1");
    assert_starved_sender_is_found(COUNTERS_TOTALS, "gbps=100",
                                   "May be a VL without weight at viz01/P1");
}

static void loads_that_stuck_counters_hide_are_told(void **state)
{
    struct session *session =
        one_link_open((struct session_options){0}, "#sim device * counters=basic\n");
    (void)state;
    assert_contains(monitor_diagnose(session->monitor, NULL)->caveat,
                    "The load of 2 ports is unknown");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_verdict_takes_several_samples_and_then_keeps_up),
        cmocka_unit_test(why_names_a_victims_tree_at_both_ends_of_its_link),
        cmocka_unit_test(the_advised_class_frees_the_victim),
        cmocka_unit_test(a_victim_that_keeps_its_sl_is_not_given_a_second_class),
        cmocka_unit_test(the_advised_weight_lets_a_starved_vl_send),
        cmocka_unit_test(advice_names_a_server_unless_that_takes_in_other_adapters),
        cmocka_unit_test(thresholds_are_options),
        cmocka_unit_test(jobs_are_named_only_where_there_are_some_and_stay_text),
        cmocka_unit_test(the_exporter_and_a_replay_diagnose_too),
        cmocka_unit_test(only_turns_that_routes_take_are_joined_unless_routing_is_adaptive),
        cmocka_unit_test(routes_are_read_only_where_ports_wait_and_again_when_old),
        cmocka_unit_test(only_receivers_routes_are_read_and_unasked_only_at_a_pace),
        cmocka_unit_test(a_sender_in_two_trees_is_lost_only_once),
        cmocka_unit_test(a_starved_vl_is_found_at_a_host_that_sends_on_another),
        cmocka_unit_test(a_job_is_told_as_a_likely_cause_or_victim),
        cmocka_unit_test(a_job_that_may_feed_its_own_slow_host_is_not_blamed_for_another_root),
        cmocka_unit_test(one_calm_sample_makes_no_victims_and_is_told),
        cmocka_unit_test(a_command_goes_by_new_samples_alone_and_advises_no_surer_than_it_judges),
        cmocka_unit_test(the_flows_are_listed_in_columns),
        cmocka_unit_test(loads_that_stuck_counters_hide_are_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
