/* `check --routes`, and the guard against edits that close a credit loop, on the simulated fabric.
 * tests/e2e/routes_test.sh holds the verdicts against ibdmchk. */
#include "qos/base/rng.h"
#include "sm/mad/smp.h"
#include "sm/session/review.h"
#include "support/findings.h"
#include "support/nets.h"
#include "support/ring.h"

#include <jansson.h>

#define ALL_ON_VL0 "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0"
#define ALL_ON_VL1 "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1"
#define EVEN_AND_ODD "0,1,0,1,0,1,0,1,0,1,0,1,0,1,0,1"

static void expect_text(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in:\n%s", part, text);
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static struct push_rig *open_net(char *net)
{
    struct push_rig *rig = push_rig_open(net, NULL);
    free(net);
    return rig;
}

static struct sim_port *real_port(struct push_rig *rig, const char *name)
{
    return sim_port_of(rig->sim, rig_port(rig->session, name));
}

static void poke_row(struct push_rig *rig, const char *port, int input, const char *text)
{
    struct sl2vl row;
    struct error error;
    assume(sl2vl_parse(text, &row, &error));
    sim_poke_sl2vl(rig->sim, real_port(rig, port), input, &row);
}

/* No path takes more than two links, so a VL for each hop breaks the loops. */
static struct push_rig *open_ring_with_a_vl_for_each_hop(void)
{
    struct push_rig *rig = ring_open(5);
    for (unsigned i = 0; i < 5; i++)
        for (int out = 1; out <= 2; out++)
            poke_row(rig, label_printf("sw%u/P%d", i, out).text, 3 - out, ALL_ON_VL1);
    return rig;
}

static void restart_with(struct push_rig *rig, enum config_file file, const char *text)
{
    rig->options.files.path[file] = rig_file(rig_folder(), config_file_name(file), text);
    push_rig_restart(rig);
}

static void expect_one_cause(struct push_rig *rig, const char *part)
{
    struct rig_answer answer = rig_run(rig->session, "check --routes");
    assert_int_equal(answer.status, STATUS_FAILED);
    expect_text(answer.output, part);
    assert_int_equal(occurrences(answer.output, "between hosts fail"), 1);
    expect_text(answer.result.text, "no credit loop");
}

struct counter {
    uint16_t attribute;
    size_t count;
};

static void count_mads(void *context, const struct sim_event *event)
{
    struct counter *counter = context;
    counter->count += event->attribute == counter->attribute;
}

/* How many blocks of forwarding tables a command reads. */
static size_t blocks_read_by(struct push_rig *rig, const char *line, enum status status)
{
    struct counter counter = {IB_ATTR_LINEARFORWTBL};
    sim_set_hook(rig->sim, count_mads, &counter);
    struct rig_answer answer = rig_run(rig->session, "%s", line);
    sim_set_hook(rig->sim, NULL, NULL);
    if (answer.status != status)
        fail_msg("%s: %s", line, answer.result.text);
    return counter.count;
}

static void a_ring_has_a_loop_each_way_with_its_ports_in_order(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(12);
    for (unsigned i = 0; i < 12; i++)
        poke_row(rig, label_printf("sw%u/P1", i).text, SIM_EVERY_INPUT, i % 2 ? ALL_ON_VL1 : "0");
    struct rig_answer answer = rig_run(rig->session, "check --routes --json");
    assert_int_equal(answer.status, STATUS_FAILED);
    assert_int_equal(push_rig_sets(rig), 0);

    json_t *json = json_loads(answer.output, 0, NULL), *finding;
    size_t at, loops = 0;
    json_array_foreach (json_object_get(json, "findings"), at, finding) {
        json_t *cycle = json_object_get(finding, "cycle");
        loops += cycle != NULL;
        assert_int_equal(json_array_size(cycle), cycle ? 12 : 0);
        for (size_t i = 0; i < json_array_size(cycle); i++) {
            const char *node, *next;
            int port, vl;
            assume(!json_unpack(json_array_get(cycle, i), "{ss si si}", "node", &node, "port",
                                &port, "vl", &vl));
            assume(!json_unpack(json_array_get(cycle, (i + 1) % 12), "{ss}", "node", &next));
            const struct port *sender =
                rig_port(rig->session, label_printf("%s/P%d", node, port).text);
            assert_string_equal(sender->peer->node->name, next);
            assert_int_equal(vl, port == 1 && strtoul(node + 2, NULL, 10) % 2);
        }
    }
    assert_int_equal(loops, 2);
    assert_true(json_is_true(json_object_get(json_object_get(json, "routes"), "complete")));
    json_decref(json);
    push_rig_close(rig);
}

static void rows_that_depend_on_the_input_can_break_a_loop(void **state)
{
    (void)state;
    struct push_rig *rig = open_ring_with_a_vl_for_each_hop();
    expect_text(rig_ok(rig->session, "check --routes").result.text,
                "20 paths followed, no credit loop");
    push_rig_close(rig);
}

static void our_own_routes_are_clean(void **state)
{
    (void)state;
    char *nets[] = {net_two_levels(4, 2, 2, 4), net_three_levels(3, 2),
                    net_with_aggregation_nodes(3, 2), net_irregular(1, 20, 15), ring_net(7, 2)};
    for (size_t i = 0; i < COUNT_OF(nets); i++) {
        struct session *session = rig_open((struct session_options){
            .topology = rig_file(rig_folder(), "fabric.net", nets[i]), .stepped_clock = true});
        struct rig_answer answer = rig_ok(session, "check --routes");
        expect_text(answer.result.text, "no credit loop");
        assert_null(strstr(answer.output, "[unreachable]"));
        session_close(session);
        free(nets[i]);
    }
}

static void paths_that_fail_are_folded_by_their_cause(void **state)
{
    (void)state;
    struct push_rig *rig = open_net(ring_net(3, 2));
    ring_poke_route(rig, "sw0", "h2", SIM_NO_ROUTE);
    ring_poke_route(rig, "sw1", "h2", SIM_NO_ROUTE);
    expect_one_cause(rig, "4 paths between hosts fail: forwarding entries for 1 LID are missing on "
                          "2 switches");
    ring_poke_route(rig, "sw0", "h2", 1);
    ring_poke_route(rig, "sw1", "h2", 2);
    expect_one_cause(rig, "4 paths between hosts fail: the routes to 1 LID go round in a circle");
    ring_poke_route(rig, "sw1", "h2", 5);
    expect_one_cause(rig, "4 paths between hosts fail: their routes take 1 link that is down");
    ring_poke_route(rig, "sw1", "h2", 3);
    expect_one_cause(rig, "4 paths between hosts fail: the routes to 1 LID end at another port");
    ring_poke_route(rig, "sw1", "h2", 0);
    expect_one_cause(rig, "ends at sw1.");
    push_rig_close(rig);
}

static void a_dropped_sl_counts_only_where_it_is_used(void **state)
{
    (void)state;
    struct push_rig *rig = open_net(ring_net(3, 2));
    poke_row(rig, "sw0/P1", 4, "0,15");
    assert_null(strstr(rig_run(rig->session, "check --routes").output, "[unreachable]"));
    restart_with(rig, CONFIG_POLICY, "qos-ulps\ndefault : 1\nend-qos-ulps\n");
    expect_one_cause(rig, "2 paths between hosts fail: SL2VL drops SL1 on the way, at 1 port. For "
                          "example, the path from h0-1/P1 to h1");
    push_rig_close(rig);
}

static void a_missing_route_to_a_switch_is_a_warning(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(3);
    ring_poke_route(rig, "sw0", "sw1/P1", SIM_NO_ROUTE);
    expect_text(rig_ok(rig->session, "check --routes").output,
                "warning: 1 path from hosts to switches fails");
    push_rig_close(rig);
}

static void set_group(struct push_rig *rig, unsigned on, uint8_t ports)
{
    struct mad_request request = {.payload = {0, ports}};
    smp_put(&request, rig_port(rig->session, label_printf("sw%u/P1", on).text),
            IB_ATTR_MULTICASTFORWTBL, 0);
    assert_int_equal(engine_call(rig->session->engine, &request).outcome, MAD_OK);
}

/* Unicast is routed as on a line from sw0 to sw3, and the group's tree is the line from sw2 to sw1.
 */
static void a_loop_that_takes_multicast_to_close_is_a_warning(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(4);
    for (unsigned on = 0; on < 4; on++)
        for (unsigned to = 0; to < 4; to++)
            if (to != on)
                ring_poke_route(rig, label_printf("sw%u", on).text, label_printf("h%u", to).text,
                                to > on ? 1 : 2);
    expect_text(rig_ok(rig->session, "check --routes").result.text, "no credit loop");
    for (unsigned on = 0; on < 4; on++)
        set_group(rig, on, 1 << 3 | (on != 1) << 1 | (on != 2) << 2);
    expect_text(rig_ok(rig->session, "check --routes").output,
                "warning: With multicast, a credit loop of 4 links can deadlock");
    push_rig_close(rig);
}

static void what_cannot_be_read_is_never_clean(void **state)
{
    (void)state;
    static const uint16_t attributes[] = {IB_ATTR_LINEARFORWTBL, IB_ATTR_MULTICASTFORWTBL,
                                          IB_ATTR_SLVL_TABLE, IB_ATTR_SWITCH_INFO};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        struct push_rig *rig = ring_open(3);
        sim_set_faults(rig->sim, &(struct sim_faults){.drop_request = 1,
                                                      .attribute = attributes[i],
                                                      .node = real_port(rig, "sw1/P1")});
        struct rig_answer answer = rig_run(rig->session, "check --routes");
        assert_int_equal(answer.status, STATUS_FAILED);
        expect_text(answer.result.text, "the check of routes is incomplete");
        assert_null(strstr(answer.output, "[unreachable]"));
        push_rig_close(rig);
    }
}

static void what_was_assumed_is_said(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(5);
    restart_with(rig, CONFIG_OPENSM, "routing_engine ar_updn\n");
    struct rig_answer answer = rig_run(rig->session, "check --routes");
    expect_text(answer.output, "Adaptive routing is on for SL0-15. Only the static routes");
    expect_text(answer.output, "every path was assumed to use SL0\n");

    restart_with(rig, CONFIG_OPENSM, "routing_engine lash\n");
    answer = rig_run(rig->session, "check --routes");
    assert_int_equal(answer.status, STATUS_FAILED);
    expect_text(answer.output, "warning: A credit loop");
    expect_text(answer.result.text, "incomplete: SLs depend on the path");
    push_rig_close(rig);
}

static void a_cancelled_check_leaves_no_findings(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(5);
    struct route_report report = {0};
    review_routes(rig->session, &(struct progress){.cancelled = true}, &report);
    assert_int_equal(report.findings.count, 0);
    assert_int_equal(review_route_standing(rig->session), ROUTES_UNCHECKED);
    route_report_free(&report);
    push_rig_close(rig);
}

static void findings_stay_in_view_until_they_are_out_of_date(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(5);
    rig_run(rig->session, "check --routes");
    rig_ok(rig->session, "set all low 0:64,1:128,2:64,3:64");
    rig_ok(rig->session, "push");
    findings_expect(review_findings(rig->session), "credit-loop", "sw0/P1 VL0 -> sw1/P1 VL0");

    rig_ok(rig->session, "set sw0/P1 sl2vl " ALL_ON_VL1);
    findings_expect_none(review_findings(rig->session), "credit-loop");
    assert_int_equal(review_route_standing(rig->session), ROUTES_OUT_OF_DATE);
    rig_run(rig->session, "check --routes");
    findings_expect(review_findings(rig->session), "credit-loop", "sw0/P1 VL1 -> sw1/P1 VL0");

    struct error error;
    sim_set_power(rig->sim, real_port(rig, "sw2/P1"), false);
    assume(session_rediscover(rig->session, &error));
    findings_expect_none(review_findings(rig->session), "credit-loop");
    push_rig_close(rig);
}

/* ---- Pushes ---- */

static void an_edit_that_closes_a_loop_is_refused_with_its_cycle(void **state)
{
    (void)state;
    struct push_rig *rig = open_ring_with_a_vl_for_each_hop();
    rig_ok(rig->session, "set sw*/P1 sl2vl " ALL_ON_VL0 " --allow-deadlock");
    struct rig_answer answer = push_rig_refused(rig, "push", "credit loop of 5 links");
    expect_text(answer.result.text, "sw0/P1 VL0 -> sw1/P1 VL0");
    assert_int_equal(push_rig_sets(rig), 0);
    assert_int_equal(blocks_read_by(rig, "push", STATUS_FAILED), 0);
    session_sleep(rig->session, 121);
    assert_int_equal(blocks_read_by(rig, "push", STATUS_FAILED), 5);

    rig_ok(rig->session, "push --force");
    rig_ok(rig->session, "undo");
    expect_text(rig_ok(rig->session, "check --routes").result.text, "no credit loop");
    push_rig_close(rig);
}

static void apply_is_judged_alike(void **state)
{
    (void)state;
    struct push_rig *rig = open_ring_with_a_vl_for_each_hop();
    restart_with(rig, CONFIG_OPENSM, "qos TRUE\n");
    push_rig_refused(rig, "apply", "credit loop of 5 links");
    assert_int_equal(push_rig_sets(rig), 0);
    push_rig_close(rig);
}

static void an_old_loop_stops_no_push_and_no_undo(void **state)
{
    (void)state;
    struct push_rig *rig = ring_open(5);
    rig_ok(rig->session, "set sw0/P1 sl2vl " ALL_ON_VL1 " --input 2");
    rig_ok(rig->session, "push");
    rig_ok(rig->session, "set sw*/P2 sl2vl " ALL_ON_VL1);
    assert_int_equal(blocks_read_by(rig, "push", STATUS_OK), 5);
    expect_text(rig_run(rig->session, "check --routes").result.text, "1 credit loop");
    rig_ok(rig->session, "undo 1");
    expect_text(rig_run(rig->session, "check --routes").result.text, "2 credit loops");
    push_rig_close(rig);
}

static void a_push_that_cannot_be_judged_is_refused(void **state)
{
    (void)state;
    struct push_rig *rig = open_ring_with_a_vl_for_each_hop();
    rig_ok(rig->session, "set sw0/P1 sl2vl " ALL_ON_VL0 " --allow-deadlock");
    sim_set_faults(rig->sim, &(struct sim_faults){.drop_request = 1,
                                                  .attribute = IB_ATTR_LINEARFORWTBL,
                                                  .node = real_port(rig, "sw3/P1")});
    push_rig_refused(rig, "push", "cannot be ruled out: 1 forwarding table could not be read");
    sim_set_faults(rig->sim, NULL);
    rig_ok(rig->session, "push");
    push_rig_close(rig);
}

static void ordinary_pushes_read_no_forwarding_table(void **state)
{
    (void)state;
    static const char *const edits[] = {"all low 0:64,1:128,2:64,3:64", "all sl2vl " EVEN_AND_ODD,
                                        "ca sl2vl " ALL_ON_VL0, "all sl2vl " ALL_ON_VL1};
    struct push_rig *rig = open_net(net_three_levels(3, 2));
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        rig_ok(rig->session, "set %s", edits[i]);
        assert_int_equal(blocks_read_by(rig, "push", STATUS_OK), 0);
    }
    push_rig_close(rig);
}

static bool has_loop(struct push_rig *rig)
{
    return !strstr(rig_run(rig->session, "check --routes").result.text, "no credit loop");
}

/* The guard takes short cuts, and the full check takes none. */
static void a_push_is_refused_exactly_if_it_closes_the_first_loop(void **state)
{
    (void)state;
    struct rng rng = {16};
    struct push_rig *rig = open_ring_with_a_vl_for_each_hop();
    size_t refused = 0, edits = 300;
    for (size_t i = 0; i < edits; i++) {
        struct label input = label_printf("--input %u", 1 + rng_below(&rng, 3));
        unsigned on = rng_below(&rng, 5), out = 1 + rng_below(&rng, 2), vl = rng_below(&rng, 2);
        rig_ok(rig->session, "set sw%u/P%u sl2vl %u --allow-deadlock %s", on, out, vl,
               rng_below(&rng, 2) ? input.text : "");
        bool closes = has_loop(rig);
        assert_int_equal(rig_run(rig->session, "push").status, closes ? STATUS_FAILED : STATUS_OK);
        refused += closes;
        rig_run(rig->session, "revert");
    }
    assert_in_range(refused, 10, edits - 10);
    push_rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_has_a_loop_each_way_with_its_ports_in_order),
        cmocka_unit_test(rows_that_depend_on_the_input_can_break_a_loop),
        cmocka_unit_test(our_own_routes_are_clean),
        cmocka_unit_test(paths_that_fail_are_folded_by_their_cause),
        cmocka_unit_test(a_dropped_sl_counts_only_where_it_is_used),
        cmocka_unit_test(a_missing_route_to_a_switch_is_a_warning),
        cmocka_unit_test(a_loop_that_takes_multicast_to_close_is_a_warning),
        cmocka_unit_test(what_cannot_be_read_is_never_clean),
        cmocka_unit_test(what_was_assumed_is_said),
        cmocka_unit_test(a_cancelled_check_leaves_no_findings),
        cmocka_unit_test(findings_stay_in_view_until_they_are_out_of_date),
        cmocka_unit_test(an_edit_that_closes_a_loop_is_refused_with_its_cycle),
        cmocka_unit_test(apply_is_judged_alike),
        cmocka_unit_test(an_old_loop_stops_no_push_and_no_undo),
        cmocka_unit_test(a_push_that_cannot_be_judged_is_refused),
        cmocka_unit_test(ordinary_pushes_read_no_forwarding_table),
        cmocka_unit_test(a_push_is_refused_exactly_if_it_closes_the_first_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
