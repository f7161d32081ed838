/* The diagnosis on seeded scenarios. The truth comes from experiments that the diagnosis never
 * sees: a root is a port whose limit, if lifted, lets some flow run faster (docs/congestion.md).
 * usage: congestion_accuracy_test [FIRST_SEED [COUNT]]
 * With a seed it prints each mistake, and with a COUNT of 1 the flows and the diagnosis. */
#include "qos/base/rng.h"
#include "sm/monitor/congestion.h"
#include "sm/sim/control.h"
#include "sm/sim/model.h"
#include "support/nets.h"
#include "support/rig.h"

enum {
    SECONDS = 6,
    VLS = 4,
    STARVED_VL = 3, /* its SL is used by no other traffic */
    MOST_FLOWS = 256,
};

#define FASTER_GBPS 0.5
#define SERIOUS_GBPS (0.05 * SIM_DEFAULT_GBPS)

static uint64_t first_seed = 1, seed_count = 200;
static bool verbose;

struct scenario {
    struct rng rng;
    struct session *session;
    struct sim *sim;
    struct port_list hosts, starved;
    unsigned flows;
};

struct score {
    size_t roots[CONGESTION_KINDS], found[CONGESTION_KINDS];
    size_t reported, false_roots, sure, sure_but_false, mild, mild_found;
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

static void starve(struct scenario *scenario, struct port *port)
{
    give_weights(scenario, port, STARVED_VL);
    *vec_add(&scenario->starved) = port;
}

/* At the sender, at its switch, or at the last port on the way. */
static void add_starved_flow(struct scenario *scenario)
{
    struct port *from = any_host(scenario), *to = any_host(scenario);
    const struct node *leaf = from->peer->node;
    unsigned where = between(scenario, 0, 2);
    if (where == 2) {
        node_each_port (port, leaf)
            if (port_joins_switches(port))
                starve(scenario, port);
    } else {
        starve(scenario, where ? to->peer : from);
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

/* What a port cannot exceed: its link's rate, its host's pace, or a VL's want of weight. */
struct limit {
    const struct port *port;
    enum congestion_kind kind;
    double drain;
};

/* Limits, by bit, that must all be lifted for some flow to run faster. Most are of one. */
struct bottleneck {
    uint64_t limits;
    bool serious;
};

struct truth {
    VEC(struct limit) limits;
    VEC(struct bottleneck) bottlenecks;
};

struct rates {
    double of[MOST_FLOWS];
};

static double gbps_sent(const struct scenario *scenario, const struct port *port)
{
    struct sim_traffic traffic = sim_peek_traffic(scenario->sim, sim_port_of(scenario->sim, port));
    double gbps = 0;
    for (unsigned vl = 0; vl < VLS; vl++)
        gbps += traffic.gbps[vl];
    return gbps;
}

/* A host that offers more than its own link carries congests nothing. */
static void list_limits(const struct scenario *scenario, struct truth *truth)
{
    fabric_each_port (port, scenario->session->fabric) {
        if (!port->peer)
            continue;
        if (port_list_has(&scenario->starved, port))
            *vec_add(&truth->limits) = (struct limit){port, CONGESTION_NO_WEIGHT};
        double drain = sim_port_of(scenario->sim, port->peer)->drain_gbps;
        if (port->node->type != NODE_SWITCH ||
            gbps_sent(scenario, port) < 0.999 * (drain ? drain : SIM_DEFAULT_GBPS))
            continue;
        enum congestion_kind kind = drain                       ? CONGESTION_SLOW_RECEIVER
                                    : port_joins_switches(port) ? CONGESTION_OVERSUBSCRIBED
                                                                : CONGESTION_INCAST;
        *vec_add(&truth->limits) = (struct limit){port, kind, drain};
    }
    assume(truth->limits.count < 64);
}

/* A link is widened in one direction only, which no cable could do. */
static void set_lifted(struct scenario *scenario, const struct limit *limit, bool lifted)
{
    if (limit->kind == CONGESTION_NO_WEIGHT) {
        give_weights(scenario, limit->port, lifted ? VLS : STARVED_VL);
    } else if (limit->kind == CONGESTION_SLOW_RECEIVER) {
        sim_set_drain(scenario->sim, sim_port_of(scenario->sim, limit->port->peer),
                      lifted ? 0 : limit->drain);
    } else {
        lock_take(&scenario->sim->lock);
        sim_expect_change(scenario->sim);
        sim_port_of(scenario->sim, limit->port)->rate.lanes = lifted ? 12 : 4;
        lock_release(&scenario->sim->lock);
    }
}

static struct rates rates_without(struct scenario *scenario, const struct truth *truth,
                                  uint64_t limits)
{
    struct rates rates = {0};
    struct sim_flow_status status;
    for (size_t i = 0; i < truth->limits.count; i++)
        if (limits >> i & 1)
            set_lifted(scenario, &truth->limits.at[i], true);
    for (size_t i = 0; sim_flow_at(scenario->sim, i, &status); i++) {
        assume(i < MOST_FLOWS);
        rates.of[i] = status.gbps;
    }
    for (size_t i = 0; i < truth->limits.count; i++)
        if (limits >> i & 1)
            set_lifted(scenario, &truth->limits.at[i], false);
    return rates;
}

/* Whether a stopped flow starts, or a host sends as much more as `--least-stall` can show. */
static bool is_serious(struct scenario *scenario, const struct rates *now, const struct rates *then)
{
    struct sim_flow_status status, other;
    for (size_t i = 0; sim_flow_at(scenario->sim, i, &status); i++) {
        double gain = 0;
        if (then->of[i] < now->of[i] + FASTER_GBPS)
            continue;
        for (size_t k = 0; sim_flow_at(scenario->sim, k, &other); k++)
            gain += other.flow.source == status.flow.source ? then->of[k] - now->of[k] : 0;
        if (!now->of[i] || gain >= SERIOUS_GBPS)
            return true;
    }
    return false;
}

/* Notes the limits as a bottleneck if some flow gains, and marks those that do. */
static void try_lifting(struct scenario *scenario, struct truth *truth, uint64_t limits,
                        const struct rates *now, bool *helped)
{
    struct rates then = rates_without(scenario, truth, limits);
    bool helps = false;
    for (size_t flow = 0; flow < MOST_FLOWS; flow++)
        if (then.of[flow] >= now->of[flow] + FASTER_GBPS)
            helps = helped[flow] = true;
    if (helps)
        *vec_add(&truth->bottlenecks) =
            (struct bottleneck){limits, is_serious(scenario, now, &then)};
}

/* Each limit alone; then, for a flow that none helps alone, a set from which none can be spared. */
static void find_bottlenecks(struct scenario *scenario, struct truth *truth)
{
    uint64_t all = (1ULL << truth->limits.count) - 1;
    struct rates now = rates_without(scenario, truth, 0);
    struct rates at_best = rates_without(scenario, truth, all);
    bool helped[MOST_FLOWS] = {0};
    for (uint64_t limit = 1; limit <= all; limit <<= 1)
        try_lifting(scenario, truth, limit, &now, helped);
    for (size_t flow = 0; flow < MOST_FLOWS; flow++) {
        double faster = now.of[flow] + FASTER_GBPS;
        if (helped[flow] || at_best.of[flow] < faster)
            continue;
        uint64_t needed = all;
        for (uint64_t limit = 1; limit <= all; limit <<= 1)
            if (rates_without(scenario, truth, needed & ~limit).of[flow] >= faster)
                needed &= ~limit;
        try_lifting(scenario, truth, needed, &now, helped);
    }
}

/* A verdict is about what lasts, so bursts are no part of the truth. */
static struct truth truth_of(struct scenario *scenario)
{
    struct truth truth = {0};
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(scenario->sim, i, &status);)
        i += !(status.flow.on && sim_remove_flow(scenario->sim, status.flow.name));
    list_limits(scenario, &truth);
    find_bottlenecks(scenario, &truth);
    return truth;
}

/* ---- Marking ---- */

static void tell(uint64_t seed, const char *mistake, const struct port *port,
                 enum congestion_kind kind)
{
    if (verbose)
        print_message("seed %ju: %s %s at %s\n", (uintmax_t)seed, mistake,
                      congestion_kind_name(kind), port_name(port).text);
}

/* The limits that the reported roots name, by port and kind. Any other root is false. */
static uint64_t mark_reported(struct score *score, const struct congestion *congestion,
                              const struct truth *truth, uint64_t seed)
{
    uint64_t roots = 0, named = 0;
    vec_each (bottleneck, &truth->bottlenecks)
        roots |= bottleneck->limits;
    vec_each (tree, &congestion->trees) {
        uint64_t limit = 0;
        for (size_t i = 0; i < truth->limits.count; i++)
            if (truth->limits.at[i].port == tree->root && truth->limits.at[i].kind == tree->kind)
                limit = 1ULL << i & roots;
        named |= limit;
        score->reported++;
        score->sure += tree->sure;
        score->false_roots += !limit;
        score->sure_but_false += !limit && tree->sure;
        if (!limit)
            tell(seed, tree->sure ? "false and sure" : "false", tree->root, tree->kind);
    }
    return named;
}

/* A bottleneck that includes an earlier one is not counted again. */
static bool is_counted(const struct truth *truth, const struct bottleneck *bottleneck)
{
    for (const struct bottleneck *other = truth->bottlenecks.at; other < bottleneck; other++)
        if (!(other->limits & ~bottleneck->limits) && other->serious >= bottleneck->serious)
            return false;
    return true;
}

static void mark(struct score *score, const struct congestion *congestion,
                 const struct truth *truth, uint64_t seed)
{
    uint64_t named = mark_reported(score, congestion, truth, seed);
    size_t roots = 0;
    assert_true(congestion->has_verdict);
    vec_each (bottleneck, &truth->bottlenecks) {
        const struct limit *limit = &truth->limits.at[__builtin_ctzll(bottleneck->limits)];
        bool found = bottleneck->limits & named;
        if (!is_counted(truth, bottleneck))
            continue;
        if (!bottleneck->serious) {
            score->mild++;
            score->mild_found += found;
            continue;
        }
        roots++;
        score->roots[limit->kind]++;
        score->found[limit->kind] += found;
        if (!found)
            tell(seed, "missed", limit->port, limit->kind);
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

    session_go_live(scenario.session);
    session_sleep(scenario.session, SECONDS);
    if (seed_count == 1) {
        printf("%s", rig_run(scenario.session, "flow").output);
        printf("%s", rig_run(scenario.session, "congestion --sampled").output);
    }
    struct truth truth = truth_of(&scenario);
    mark(score, monitor_congestion(scenario.session->monitor), &truth, seed);

    vec_free(&truth.limits);
    vec_free(&truth.bottlenecks);
    session_close(scenario.session);
    sim_close(scenario.sim);
    vec_free(&scenario.hosts);
    vec_free(&scenario.starved);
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
    print_message("%zu of %zu roots found, and %zu of %zu mild ones\n", found, roots,
                  score.mild_found, score.mild);
    print_message("%zu of %zu reported are false; %zu of %zu sure ones\n", score.false_roots,
                  score.reported, score.sure_but_false, score.sure);
    print_message("%zu scenarios have no root, and %zu several\n", score.healthy, score.several);
    assert_true(100 * found >= 95 * roots);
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
