/* The diagnosis on seeded scenarios. The truth is the simulator's own account of which port holds
 * each flow back, which the diagnosis never sees.
 * usage: congestion_accuracy_test [FIRST_SEED [COUNT]]
 * With a seed it prints each mistake, and with a COUNT of 1 the flows and the diagnosis. */
#include "qos/base/rng.h"
#include "sm/monitor/congestion.h"
#include "sm/sim/control.h"
#include "support/nets.h"
#include "support/rig.h"

enum {
    SECONDS = 6,
    VLS = 4,
    STARVED_VL = 3, /* its SL is used by no other traffic */
};

static uint64_t first_seed = 1, seed_count = 200;
static bool verbose;

struct scenario {
    struct rng rng;
    struct session *session;
    struct sim *sim;
    struct port_list hosts, drained;
    unsigned flows;
};

struct score {
    size_t roots[CONGESTION_KINDS], found[CONGESTION_KINDS];
    size_t reported, false_roots, sure, sure_but_false, wrong_kind, ties;
    size_t healthy, several;
};

static unsigned between(struct scenario *scenario, unsigned least, unsigned most)
{
    return least + rng_below(&scenario->rng, most - least + 1);
}

static struct port *any_host(struct scenario *scenario)
{
    return scenario->hosts.at[rng_below(&scenario->rng, scenario->hosts.count)];
}

/* ---- The fabric ---- */

static char *any_net(struct scenario *scenario)
{
    unsigned shape = between(scenario, 0, 5), a = between(scenario, 0, 3);
    unsigned b = between(scenario, 0, 3), c = between(scenario, 0, 3);
    if (shape < 3)
        return net_two_levels(3 + a, 1 + b, 1 + shape / 2, 5 + c);
    if (shape < 5)
        return net_three_levels(3 + a % 2, 3);
    return net_irregular(rng_next(&scenario->rng), 16 + a, 4 + b);
}

/* A quarter of the fabrics have only totals, and half have every kind of device. */
static void choose_devices(struct scenario *scenario)
{
    static const enum sim_counters kinds[] = {COUNTERS_SL64,   COUNTERS_SL64, COUNTERS_SL32,
                                              COUNTERS_TOTALS, COUNTERS_ECHO, COUNTERS_MUTE};
    unsigned mix = between(scenario, 0, 3);
    fabric_each_node (node, scenario->session->fabric) {
        struct sim_port *port = sim_port_of(scenario->sim, &node->ports[1]);
        struct sim_device device = sim_get_device(scenario->sim, port);
        device.counters = mix == 0   ? COUNTERS_SL64
                          : mix == 1 ? COUNTERS_TOTALS
                                     : kinds[rng_below(&scenario->rng, COUNT_OF(kinds))];
        device.no_samples_control = node->type == NODE_CA && between(scenario, 0, 1);
        /* Its 32-bit wait counter sticks within the scenario, where it has no wider one. */
        device.tick = mix > 1 && !between(scenario, 0, 3) ? TICK_QUANTUM : TICK_SPECIFIED;
        sim_set_device(scenario->sim, port, &device);
    }
}

static void give_weights(struct scenario *scenario, const struct port *port, unsigned vls)
{
    struct arbitration tables = {0};
    for (unsigned vl = 0; vl < vls; vl++)
        tables.low.entry[tables.low.count++] = (struct vlarb_entry){vl, 64 * (1 + vl % 2)};
    sim_poke_arbitration(scenario->sim, sim_port_of(scenario->sim, port), &tables);
}

/* Some fabrics also map an SL that nobody uses to a VL without weight. */
static void set_tables(struct scenario *scenario)
{
    struct sl2vl row = {{0, 1, 2, 3, between(scenario, 0, 3) ? 0 : VLS}};
    fabric_each_port (port, scenario->session->fabric) {
        if (!port->peer)
            continue;
        give_weights(scenario, port, VLS);
        sim_poke_sl2vl(scenario->sim, sim_port_of(scenario->sim, port), SIM_EVERY_INPUT, &row);
        if (node_is_host(port->node))
            *vec_add(&scenario->hosts) = port;
    }
}

/* ---- Traffic ---- */

static struct sim_flow add_flow(struct scenario *scenario, const struct port *from,
                                const struct port *to, unsigned gbps, unsigned sl)
{
    struct sim_flow flow = {.source = sim_port_of(scenario->sim, from),
                            .destination = sim_port_of(scenario->sim, to),
                            .gbps = from == to ? 0 : gbps,
                            .sl = (int)sl};
    snprintf(flow.name, sizeof flow.name, "f%u", scenario->flows++);
    sim_set_flow(scenario->sim, &flow);
    return flow;
}

static void add_fan_in(struct scenario *scenario, const struct port *to, unsigned senders,
                       unsigned sl)
{
    while (senders--) {
        const struct port *from = any_host(scenario);
        add_flow(scenario, from, to, between(scenario, 60, 100), sl);
    }
}

/* All hosts of one switch send to hosts anywhere. */
static void add_exodus(struct scenario *scenario, unsigned sl)
{
    const struct node *leaf = any_host(scenario)->peer->node;
    vec_each (host, &scenario->hosts) {
        const struct port *to = any_host(scenario);
        if ((*host)->peer->node == leaf)
            add_flow(scenario, *host, to, between(scenario, 60, 100), sl);
    }
}

/* At the sender, at its switch, or at the last port on the way. */
static void add_starved_flow(struct scenario *scenario)
{
    const struct port *from = any_host(scenario), *to = any_host(scenario);
    const struct node *leaf = from->peer->node;
    unsigned where = between(scenario, 0, 2);
    if (where == 2) {
        node_each_port (port, leaf)
            if (port_joins_switches(port))
                give_weights(scenario, port, STARVED_VL);
    } else {
        give_weights(scenario, where ? to->peer : from, STARVED_VL);
    }
    add_flow(scenario, from, to, between(scenario, 10, 100), STARVED_VL);
}

static void add_cause(struct scenario *scenario)
{
    struct port *host = any_host(scenario);
    unsigned sl = between(scenario, 0, 1);
    switch (between(scenario, 0, CONGESTION_KINDS - 1)) {
    case CONGESTION_INCAST:
        add_fan_in(scenario, host, between(scenario, 2, 6), sl);
        break;
    case CONGESTION_OVERSUBSCRIBED:
        add_exodus(scenario, sl);
        break;
    case CONGESTION_SLOW_RECEIVER:
        sim_set_drain(scenario->sim, sim_port_of(scenario->sim, host), between(scenario, 5, 50));
        *vec_add(&scenario->drained) = host->peer;
        add_fan_in(scenario, host, between(scenario, 1, 3), sl);
        break;
    default:
        add_starved_flow(scenario);
    }
}

static size_t count_held_back(struct scenario *scenario)
{
    struct sim_flow_status status;
    size_t count = 0;
    for (size_t i = 0; sim_flow_at(scenario->sim, i, &status); i++)
        count += status.held_up_at != NULL;
    return count;
}

/* Links that are full or nearly so, by flows that get all they offer until a cause is added. */
static void add_busy_links(struct scenario *scenario, unsigned tries)
{
    static const unsigned rates[] = {100, 100, 97, 50, 50, 50};
    while (tries--) {
        const struct port *from = any_host(scenario), *to = any_host(scenario);
        unsigned gbps = rates[rng_below(&scenario->rng, COUNT_OF(rates))];
        struct sim_flow flow = add_flow(scenario, from, to, gbps, between(scenario, 0, 2));
        if (count_held_back(scenario))
            sim_remove_flow(scenario->sim, flow.name);
    }
}

/* An incast of one second in every four to six. */
static void add_bursts(struct scenario *scenario)
{
    const struct port *to = any_host(scenario);
    unsigned off = between(scenario, 3, 5);
    for (int i = 0; i < 3; i++) {
        struct sim_flow flow = add_flow(scenario, any_host(scenario), to, 100, 0);
        flow.on = 1;
        flow.off = off;
        sim_set_flow(scenario->sim, &flow);
    }
}

static void add_traffic(struct scenario *scenario)
{
    unsigned causes = between(scenario, 0, 3);
    for (unsigned light = between(scenario, 0, scenario->hosts.count / 3); light--;) {
        const struct port *from = any_host(scenario), *to = any_host(scenario);
        unsigned gbps = between(scenario, 2, 20);
        add_flow(scenario, from, to, gbps, between(scenario, 0, 2));
    }
    add_busy_links(scenario, causes ? between(scenario, 0, 4) : scenario->hosts.count);
    for (unsigned i = 0; i < causes; i++)
        add_cause(scenario);
    if (!between(scenario, 0, 3))
        add_bursts(scenario);
}

/* ---- The truth ---- */

struct truth {
    uint8_t seconds; /* bit n: it held a flow back in that second */
    /* And that flow's host sent less for it: one that fills its own link could send no more anyway.
     * Only such roots must be found. */
    uint8_t costly_seconds;
    /* It was full to the brim, with a flow that the simulator puts down to another port. That flow
     * needs both widened, so to name this one is counted apart from the false roots. */
    uint8_t tied_seconds;
    enum congestion_kind kind;
    uint8_t kinds; /* a port may be a root in two ways at once */
};

static enum congestion_kind true_kind(const struct scenario *scenario, const struct port *port,
                                      const struct sim_flow_status *status)
{
    if (status->state == FLOW_STALLED)
        return CONGESTION_NO_WEIGHT;
    if (port_list_has(&scenario->drained, port))
        return CONGESTION_SLOW_RECEIVER;
    return port_joins_switches(port) ? CONGESTION_OVERSUBSCRIBED : CONGESTION_INCAST;
}

static bool fills_its_link(const struct scenario *scenario, const struct sim_port *port)
{
    struct sim_traffic traffic = sim_peek_traffic(scenario->sim, port);
    double gbps = 0;
    for (unsigned vl = 0; vl < VLS; vl++)
        gbps += traffic.gbps[vl];
    return gbps > 0.999 * SIM_DEFAULT_GBPS;
}

/* Where the flow goes after the link, or NULL if it does not take it. */
static const struct port *hop_after(const struct scenario *scenario, const struct sim_flow *flow,
                                    const struct port *link)
{
    const struct fabric *fabric = scenario->session->fabric;
    unsigned lid = sim_port_in(fabric, flow->destination)->lid;
    const struct port *port = sim_port_in(fabric, flow->source);
    while (port->peer->node->type == NODE_SWITCH) {
        const struct sim_port *entry = sim_port_of(scenario->sim, port->peer);
        const struct port *next =
            &port->peer->node->ports[sim_peek_route(scenario->sim, entry, lid)];
        if (port == link)
            return next;
        port = next;
    }
    return NULL;
}

/* If all flows of a full link go on together, the next link is as much their bottleneck, and the
 * simulator may name either. The last one counts. */
static const struct port *last_in_a_row(const struct scenario *scenario, const struct port *link)
{
    for (const struct port *common = link; common;) {
        struct sim_flow_status status;
        link = common;
        common = NULL;
        for (size_t i = 0; sim_flow_at(scenario->sim, i, &status); i++) {
            const struct port *next =
                status.gbps > 0 ? hop_after(scenario, &status.flow, link) : NULL;
            if (next && common && next != common)
                return link;
            common = next ? next : common;
        }
    }
    return link;
}

static void note_ties(const struct scenario *scenario, const struct sim_flow *flow,
                      struct truth *truths, unsigned second)
{
    const struct port *port = sim_port_in(scenario->session->fabric, flow->source);
    while ((port = hop_after(scenario, flow, port)))
        if (fills_its_link(scenario, sim_port_of(scenario->sim, port)))
            truths[port->index].tied_seconds |= 1 << second;
}

static void note_truth(const struct scenario *scenario, struct truth *truths, unsigned second)
{
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(scenario->sim, i, &status); i++) {
        if (!status.held_up_at)
            continue;
        const struct port *port = sim_port_in(scenario->session->fabric, status.held_up_at);
        /* A host that offers more than its own link carries congests nothing. */
        if (port->node->type != NODE_SWITCH && status.state != FLOW_STALLED)
            continue;
        if (status.state != FLOW_STALLED) {
            port = last_in_a_row(scenario, port);
            note_ties(scenario, &status.flow, truths, second);
        }
        struct truth *truth = &truths[port->index];
        truth->seconds |= 1 << second;
        if (status.state == FLOW_STALLED || !fills_its_link(scenario, status.flow.source))
            truth->costly_seconds |= 1 << second;
        truth->kind = true_kind(scenario, port, &status);
        truth->kinds |= 1 << truth->kind;
    }
}

static bool mostly(uint8_t seconds)
{
    return __builtin_popcount(seconds) > SECONDS / 2;
}

static void tell(uint64_t seed, const char *mistake, const struct port *port,
                 enum congestion_kind kind)
{
    if (verbose)
        print_message("seed %ju: %s %s at %s\n", (uintmax_t)seed, mistake,
                      congestion_kind_name(kind), port_name(port).text);
}

static void mark(struct score *score, const struct scenario *scenario, const struct truth *truths,
                 uint64_t seed)
{
    const struct congestion *congestion = monitor_congestion(scenario->session->monitor);
    size_t roots = 0;
    assert_true(congestion->has_verdict);
    fabric_each_port (port, scenario->session->fabric) {
        const struct truth *truth = &truths[port->index];
        if (!mostly(truth->costly_seconds))
            continue;
        bool found = congestion_role(congestion, port, NULL) == ROLE_ROOT;
        roots++;
        score->roots[truth->kind]++;
        score->found[truth->kind] += found;
        if (!found)
            tell(seed, "missed", port, truth->kind);
    }
    vec_each (tree, &congestion->trees) {
        const struct truth *truth = &truths[tree->root->index];
        bool is_true = mostly(truth->seconds), is_tie = !is_true && mostly(truth->tied_seconds);
        bool is_false = !is_true && !is_tie,
             misnamed = is_true && !(truth->kinds >> tree->kind & 1);
        score->ties += is_tie;
        score->reported++;
        score->sure += tree->sure;
        score->false_roots += is_false;
        score->sure_but_false += is_false && tree->sure;
        score->wrong_kind += misnamed;
        if (is_false || misnamed)
            tell(seed,
                 misnamed     ? "misnamed"
                 : tree->sure ? "false and sure"
                              : "false",
                 tree->root, tree->kind);
    }
    score->healthy += !roots;
    score->several += roots > 1;
}

static void play(uint64_t seed, struct score *score)
{
    struct scenario scenario = {{seed}};
    struct error error;
    char *net = any_net(&scenario);
    scenario.sim = sim_from_text(net, "scenario", &error);
    assume(scenario.sim);
    scenario.session =
        rig_open((struct session_options){.sim = scenario.sim, .stepped_clock = true});
    choose_devices(&scenario);
    set_tables(&scenario);
    add_traffic(&scenario);

    struct truth *truths = xcalloc(scenario.session->fabric->ports.count, sizeof *truths);
    session_go_live(scenario.session);
    for (unsigned second = 0; second < SECONDS; second++) {
        note_truth(&scenario, truths, second);
        session_sleep(scenario.session, 1);
    }
    mark(score, &scenario, truths, seed);
    if (seed_count == 1) {
        printf("%s", rig_run(scenario.session, "flow").output);
        printf("%s", rig_run(scenario.session, "congestion --sampled").output);
    }

    free(truths);
    session_close(scenario.session);
    sim_close(scenario.sim);
    vec_free(&scenario.hosts);
    vec_free(&scenario.drained);
    free(net);
}

static void nearly_all_roots_are_found_and_nearly_none_is_false(void **state)
{
    struct score score = {0};
    size_t roots = 0, found = 0;
    (void)state;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++)
        play(seed, &score);
    for (int kind = 0; kind < CONGESTION_KINDS; kind++) {
        print_message("%s: %zu of %zu found\n", congestion_kind_name(kind), score.found[kind],
                      score.roots[kind]);
        roots += score.roots[kind];
        found += score.found[kind];
    }
    print_message("%zu of %zu roots found, %zu as the wrong kind\n", found, roots,
                  score.wrong_kind);
    print_message(
        "%zu of %zu reported are false, and %zu are ties; %zu of %zu sure ones are false\n",
        score.false_roots, score.reported, score.ties, score.sure_but_false, score.sure);
    print_message("%zu scenarios have no root, and %zu several\n", score.healthy, score.several);
    assert_true(100 * (found - score.wrong_kind) >= 95 * roots);
    assert_true(100 * score.false_roots < 2 * score.reported);
    for (int kind = 0; kind < CONGESTION_KINDS; kind++)
        assert_true(score.roots[kind] >= seed_count / 10);
    assert_true(score.healthy >= seed_count / 10 && score.several >= seed_count / 10);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearly_all_roots_are_found_and_nearly_none_is_false),
    };
    verbose = argc > 1;
    if (argc > 1)
        first_seed = strtoull(argv[1], NULL, 10);
    if (argc > 2)
        seed_count = strtoull(argv[2], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
