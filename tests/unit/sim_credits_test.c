/* Credits in the simulated fabric: victims, waiting, and the packet model's verdict on both. */
#include "qos/base/rng.h"
#include "sm/mad/wire.h"
#include "support/bare_sim.h"
#include "support/packet_model.h"
#include "support/rig.h"

#include <math.h>

#define EDR_TICK_SECONDS 10.24e-9

static struct bare_sim *bring_up(struct sim *sim)
{
    assert_non_null(sim);
    struct bare_sim *bare = bare_sim_attach(sim);
    sim_bring_up(sim);
    bare_sim_discover(bare);
    return bare;
}

static int set_up_textbook(void **state)
{
    *state = bring_up(sim_open_topology("tests/fabrics/victim-flow.net", &(struct error){0}));
    return 0;
}

static struct sim_flow_status flow(struct bare_sim *bare, size_t index)
{
    struct sim_flow_status status;
    assert_true(sim_flow_at(bare->sim, index, &status));
    return status;
}

static void change(struct bare_sim *bare, size_t index, const char *setting)
{
    struct sim_flow changed = flow(bare, index).flow;
    assert_true(sim_flow_parse_setting(&changed, setting, &(struct error){0}));
    sim_set_flow(bare->sim, &changed);
}

static void assert_rates(struct bare_sim *bare, const char *expected)
{
    struct label rates = {0};
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(bare->sim, i, &status); i++)
        rates = label_printf("%s%s%.1f", rates.text, i ? " " : "", status.gbps);
    assert_string_equal(rates.text, expected);
}

static struct mad_reply ask(struct bare_sim *bare, const char *name, unsigned attribute, int select)
{
    struct mad_request request = {.port = bare_sim_port(bare, name),
                                  .class = IB_PERFORMANCE_CLASS,
                                  .method = IB_MAD_METHOD_GET,
                                  .attribute = attribute};
    mad_set_field(request.payload, 0, IB_PC_PORT_SELECT_F, select ? select : request.port->number);
    return bare_sim_call(bare, &request);
}

static double total(struct bare_sim *bare, const char *name, int select, enum MAD_FIELDS field)
{
    return (double)wire_field64(ask(bare, name, IB_GSI_PORT_COUNTERS_EXT, select).payload, field);
}

static double ticks_a_second(struct bare_sim *bare, const char *name)
{
    double before = total(bare, name, 0, IB_PC_EXT_XMT_WAIT_F);
    sim_advance(bare->sim, 1);
    return total(bare, name, 0, IB_PC_EXT_XMT_WAIT_F) - before;
}

/* The part of the time, by the specification's tick. */
static double stalled(struct bare_sim *bare, const char *name)
{
    double link = link_bits_per_second(bare_sim_peek(bare, name).rate);
    return ticks_a_second(bare, name) * EDR_TICK_SECONDS * 100e9 / link;
}

static void a_victim_is_held_back_until_it_has_its_own_vl(void **state)
{
    struct bare_sim *bare = *state;
    assert_rates(bare, "16.7 16.7 16.7 33.3 33.3");
    for (size_t i = 0; i < 5; i++) {
        assert_string_equal(sim_port_name(flow(bare, i).held_up_at).text, "s2/P2");
        assert_int_equal(flow(bare, i).is_victim, i == 0);
    }
    change(bare, 0, "sl=1");
    assert_rates(bare, "100.0 16.7 16.7 33.3 33.3");
    assert_null(flow(bare, 0).held_up_at);
}

static void the_root_does_not_wait_and_its_feeders_do(void **state)
{
    struct bare_sim *bare = *state;
    assert_float_equal(stalled(bare, "s2/P2"), 0, 1e-6);
    assert_float_equal(stalled(bare, "s2/P1"), 0, 1e-6);
    assert_float_equal(stalled(bare, "s1/P8"), 0.75, 1e-4);
    assert_float_equal(stalled(bare, "h1"), 5.0 / 6, 1e-4);
    assert_float_equal(stalled(bare, "h6"), 2.0 / 3, 1e-4);
}

static void a_slow_receiver_makes_its_switch_port_wait(void **state)
{
    struct bare_sim *bare = *state;
    assert_false(sim_set_drain(bare->sim, sim_port_named(bare->sim, "s2/P2"), 30));
    assert_true(sim_set_drain(bare->sim, sim_port_named(bare->sim, "h5"), 30));
    assert_rates(bare, "5.0 5.0 5.0 10.0 10.0");
    assert_float_equal(stalled(bare, "s2/P2"), 0.7, 1e-4);
    sim_set_drain(bare->sim, sim_port_named(bare->sim, "h5"), 0);
    assert_rates(bare, "16.7 16.7 16.7 33.3 33.3");
}

static void a_vl_without_weight_stops_all_behind_it(void **state)
{
    struct bare_sim *bare = *state;
    change(bare, 3, "sl=1");
    sim_poke_arbitration(bare->sim, sim_port_named(bare->sim, "s2/P2"),
                         &(struct arbitration){.low = {1, {{1, 64}}}});
    assert_rates(bare, "0.0 0.0 0.0 100.0 0.0");
    assert_int_equal(flow(bare, 0).state, FLOW_STALLED);
    assert_true(flow(bare, 0).is_victim);
    assert_float_equal(stalled(bare, "s1/P8"), 1, 1e-4);
}

static void quantum_counts_eight_bytes_a_tick(void **state)
{
    (void)state;
    static const char text[] = "#sim device b drain=25\n#sim flow f a b sl=0\n"
                               "#sim device b no-samples-control\n"
                               "Hca 1 \"a\"\n[1] \"s\"[1]\n\nHca 1 \"b\"\n[1] \"s\"[2]\n\n"
                               "devid=0xd2f0\nSwitch 2 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n";
    struct bare_sim *bare = bring_up(sim_from_text(text, "quantum", &(struct error){0}));
    assert_float_equal(ticks_a_second(bare, "s/P2") * 8 * 8 / 1e9, 75, 0.01);
    assert_float_equal(ticks_a_second(bare, "a") * 32 * 4 * 8 / 1e9, 75, 0.01);
    unsigned control = IB_GSI_PORT_SAMPLES_CONTROL;
    assert_int_equal(wire_field(ask(bare, "s/P2", control, 0).payload, IB_PSC_TICK_F), 7);
    assert_int_equal(wire_field(ask(bare, "a", control, 0).payload, IB_PSC_TICK_F), 31);
    assert_int_not_equal(ask(bare, "b", control, 0).outcome, MAD_OK);
    bare_sim_close(bare);
}

static void a_switch_sums_its_ports_and_tells_discards_by_cause(void **state)
{
    struct bare_sim *bare = *state;
    sim_add_errors(bare->sim, sim_port_named(bare->sim, "s2/P1"), IB_PC_XMT_SW_HOL_DISC_F, 3);
    sim_add_errors(bare->sim, sim_port_named(bare->sim, "s2/P8"), IB_PC_XMT_INACT_DISC_F, 4);
    struct mad_reply causes = ask(bare, "s2/P1", IB_GSI_PORT_XMIT_DISCARD_DETAILS, 0);
    assert_int_equal(wire_field(causes.payload, IB_PC_XMT_SW_HOL_DISC_F), 3);
    assert_int_equal(wire_field(causes.payload, IB_PC_XMT_INACT_DISC_F), 0);
    assert_int_equal(total(bare, "s2/P1", 255, IB_PC_EXT_XMT_DISCARDS_F), 7);
    assert_true(wire_field(ask(bare, "s2/P1", CLASS_PORT_INFO, 0).payload, IB_CPI_CAPMASK_F) & 256);
    assert_int_not_equal(ask(bare, "h1", IB_GSI_PORT_COUNTERS, 255).outcome, MAD_OK);
}

enum {
    MOST_SWITCHES = 6,
    HOSTS = 10,
    TREES = 200,
    POINTS = 5, /* Gb/s of a host's 100, and percent of the time */
};

/* Switches come first. Node n hangs from `parent[n]` by link 2n, up, and link 2n + 1, down. */
struct tree {
    unsigned switches, parent[MOST_SWITCHES + HOSTS];
    struct packet_model model;
};

static void find_route(const struct tree *tree, unsigned from, unsigned to, struct model_flow *flow)
{
    unsigned down[MODEL_HOPS], downs = 0;
    while (from != to)
        if (from > to) {
            flow->links[flow->hops++] = 2 * from;
            from = tree->parent[from];
        } else {
            down[downs++] = 2 * to + 1;
            to = tree->parent[to];
        }
    while (downs)
        flow->links[flow->hops++] = down[--downs];
}

static struct tree random_tree(struct rng *rng)
{
    struct tree tree = {.switches = 2 + rng_below(rng, MOST_SWITCHES - 1)};
    struct packet_model *model = &tree.model;
    model->link_count = 2 * (tree.switches + HOSTS);
    for (size_t node = 1; node < tree.switches + HOSTS; node++) {
        bool is_host = node >= tree.switches;
        tree.parent[node] = rng_below(rng, is_host ? tree.switches : node);
        model->links[2 * node].gbps = model->links[2 * node + 1].gbps =
            is_host || rng_below(rng, 2) ? 100 : 200;
        if (is_host && !rng_below(rng, 8))
            model->links[2 * node + 1].drain_gbps = 10 + rng_below(rng, 70);
    }
    model->flow_count = 3 + rng_below(rng, MODEL_FLOWS - 2);
    for (struct model_flow *flow = model->flows; flow < model->flows + model->flow_count; flow++) {
        unsigned to = rng_below(rng, rng_below(rng, 2) ? 2 : HOSTS);
        unsigned from = (to + 1 + rng_below(rng, HOSTS - 1)) % HOSTS;
        find_route(&tree, tree.switches + from, tree.switches + to, flow);
        flow->vl = !rng_below(rng, 4);
        flow->offered_gbps = rng_below(rng, 2) ? 100 : 5 + rng_below(rng, 90);
    }
    return tree;
}

/* A node's port 1 leads up, and its port n + 1 down to node n. */
static struct sim *simulate(const struct tree *tree)
{
    const struct packet_model *model = &tree->model;
    char *text;
    size_t length, nodes = tree->switches + HOSTS;
    FILE *out = open_memstream(&text, &length);
    for (size_t node = 0; node < nodes; node++) {
        fprintf(out, "\n%s \"n%zu\"\n", node < tree->switches ? "Switch 20" : "Hca 1", node);
        if (node)
            fprintf(out, "[1] \"n%u\"[%zu] # 4x%s\n", tree->parent[node], node + 1,
                    model->links[2 * node].gbps > 100 ? "HDR" : "EDR");
        if (model->links[2 * node + 1].drain_gbps)
            fprintf(out, "#sim device n%zu drain=%g\n", node,
                    model->links[2 * node + 1].drain_gbps);
    }
    for (unsigned i = 0; i < model->flow_count; i++) {
        const struct model_flow *flow = &model->flows[i];
        fprintf(out, "#sim flow f%u n%u n%u sl=%u gbps=%g\n", i, flow->links[0] / 2,
                flow->links[flow->hops - 1] / 2, flow->vl, flow->offered_gbps);
    }
    fclose(out);
    struct sim *sim = sim_from_text(text, "tree", &(struct error){0});
    free(text);
    return sim;
}

/* The links whose waiting the packets, run once more, give otherwise; one bit for each. */
static uint64_t disputed_links(struct bare_sim *bare, struct tree *tree, unsigned patience)
{
    packet_model_run(&tree->model, patience);
    uint64_t disputed = 0;
    for (unsigned link = 2; link < tree->model.link_count; link++) {
        unsigned node = link / 2;
        struct label name = link % 2 ? label_printf("n%u/P%u", tree->parent[node], node + 1)
                                     : label_printf("n%u/P1", node);
        if (100 * fabs(stalled(bare, name.text) - tree->model.links[link].waiting) > POINTS)
            disputed |= UINT64_C(1) << link;
    }
    return disputed;
}

/* A buffer that gets exactly what it passes on stays as full as it happens to be, so its sender may
 * wait or not. It is such a tie if slowing some link a little tips the packets the other way. */
static uint64_t without_ties(struct bare_sim *bare, struct tree *tree, uint64_t disputed)
{
    for (unsigned link = 2; disputed && link < tree->model.link_count; link++) {
        tree->model.links[link].slowed = true;
        disputed &= disputed_links(bare, tree, 2);
        tree->model.links[link].slowed = false;
    }
    return disputed;
}

/* True if the tree has a tie. */
static bool compare_with_packets(unsigned seed, unsigned *victims)
{
    struct tree tree = random_tree(&(struct rng){seed});
    struct bare_sim *bare = bring_up(simulate(&tree));
    uint64_t disputed = disputed_links(bare, &tree, 1);
    /* A slight excess takes long to fill the buffers. */
    if (disputed)
        disputed = disputed_links(bare, &tree, 10);
    for (unsigned i = 0; i < tree.model.flow_count; i++) {
        if (fabs(flow(bare, i).gbps - tree.model.flows[i].gbps) > POINTS)
            fail_msg("seed %u, flow %u: %.1f Gb/s, but %.1f by packets", seed, i,
                     flow(bare, i).gbps, tree.model.flows[i].gbps);
        *victims += flow(bare, i).is_victim;
    }
    if (without_ties(bare, &tree, disputed))
        fail_msg("seed %u: a link waits otherwise by packets, and not for a tie", seed);
    bare_sim_close(bare);
    return disputed;
}

static void the_packet_model_agrees_on_random_trees(void **state)
{
    (void)state;
    unsigned victims = 0, ties = 0;
    for (unsigned seed = 1; seed <= TREES; seed++)
        ties += compare_with_packets(seed, &victims);
    assert_true(victims > TREES);
    assert_in_range(ties, 1, TREES / 50);
}

static double render_gbps(struct session *demo)
{
    struct sim_flow_status status;
    assert_true(sim_flow_at(demo->sim, 4, &status));
    assert_string_equal(status.flow.name, "render");
    return status.gbps;
}

static void a_class_frees_the_demos_victim(void **state)
{
    (void)state;
    struct session *demo = rig_open_demo("victim");
    assert_float_equal(render_gbps(demo), 16.7, 0.05);
    rig_ok(demo, "class set victims=30@hosts:viz02");
    rig_ok(demo, "push");
    assert_float_equal(render_gbps(demo), 100, 0.05);
    rig_ok(demo, "drain viz02 40");
    assert_float_equal(render_gbps(demo), 40, 0.05);
    rig_ok(demo, "drain viz02 full");
    assert_float_equal(render_gbps(demo), 100, 0.05);
    session_close(demo);
}

/* The embedded master gives switch ports a HOQLife of about a second. */
static void packets_without_weight_expire(void **state)
{
    (void)state;
    struct session *demo = rig_open_demo("victim");
    struct sim_port *root = sim_port_named(demo->sim, "leaf2/P2");
    sim_poke_arbitration(demo->sim, root, &(struct arbitration){.low = {1, {{1, 64}}}});
    sim_advance(demo->sim, 100);
    struct bare_sim bare = {demo->sim, sim_transport(demo->sim), demo->fabric};
    struct mad_reply causes = ask(&bare, "leaf2/P2", IB_GSI_PORT_XMIT_DISCARD_DETAILS, 0);
    assert_in_range(wire_field(causes.payload, IB_PC_XMT_SW_HOL_DISC_F), 10, 2000);
    assert_int_equal(total(&bare, "leaf2/P2", 0, IB_PC_EXT_XMT_DISCARDS_F),
                     wire_field(causes.payload, IB_PC_XMT_SW_HOL_DISC_F));
    bare.transport->ops->close(bare.transport);
    session_close(demo);
}

#define TEXTBOOK(test) cmocka_unit_test_setup_teardown(test, set_up_textbook, bare_sim_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEXTBOOK(a_victim_is_held_back_until_it_has_its_own_vl),
        TEXTBOOK(the_root_does_not_wait_and_its_feeders_do),
        TEXTBOOK(a_slow_receiver_makes_its_switch_port_wait),
        TEXTBOOK(a_vl_without_weight_stops_all_behind_it),
        cmocka_unit_test(quantum_counts_eight_bytes_a_tick),
        TEXTBOOK(a_switch_sums_its_ports_and_tells_discards_by_cause),
        cmocka_unit_test(the_packet_model_agrees_on_random_trees),
        cmocka_unit_test(a_class_frees_the_demos_victim),
        cmocka_unit_test(packets_without_weight_expire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
