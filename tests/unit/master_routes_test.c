/* The master's unicast routes, judged by the simulated switches' own tables. */
#include "qos/base/rng.h"
#include "sm/mad/smp.h"
#include "support/nets.h"
#include "support/subnet_rig.h"

static const struct subnet_files no_files;

static void assert_routes_are_sound(const struct subnet_rig *rig)
{
    struct route_audit audit = subnet_rig_audit(rig);
    assert_true(audit.pairs > 0);
    assert_int_equal(audit.unreachable, 0);
    assert_false(audit.has_cycle);
    free(audit.paths);
}

struct spread {
    unsigned least, most;
};

/* The host-to-host paths on each link from one level to another. */
static struct spread spread_between(const struct subnet_rig *rig, const char *from, const char *to)
{
    struct route_audit audit = subnet_rig_audit(rig);
    struct spread spread = {.least = UINT32_MAX};
    fabric_each_port (port, rig->session->fabric) {
        if (!port->peer || strstr(port->node->name, from) != port->node->name ||
            strstr(port->peer->node->name, to) != port->peer->node->name)
            continue;
        unsigned paths = audit.paths[port->index];
        spread.least = paths < spread.least ? paths : spread.least;
        spread.most = paths > spread.most ? paths : spread.most;
    }
    free(audit.paths);
    return spread;
}

static void assert_even(const struct subnet_rig *rig, const char *lower, const char *upper,
                        unsigned paths)
{
    struct spread up = spread_between(rig, lower, upper), down = spread_between(rig, upper, lower);
    assert_int_equal(up.least, paths);
    assert_int_equal(up.most, paths);
    assert_int_equal(down.least, paths);
    assert_int_equal(down.most, paths);
}

static void two_levels_use_every_cable_evenly(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(net_two_levels(5, 3, 2, 6), no_files);
    assert_routes_are_sound(&rig);
    assert_even(&rig, "leaf", "spine", 6 * 24 / 6);
    subnet_rig_close(&rig);
}

static void three_levels_use_every_core_evenly(void **state)
{
    (void)state;
    char *nets[] = {net_three_levels(4, 3), net_with_aggregation_nodes(4, 3)};
    for (size_t i = 0; i < COUNT_OF(nets); i++) {
        struct subnet_rig rig = subnet_rig_open(nets[i], no_files);
        assert_routes_are_sound(&rig);
        assert_even(&rig, "leaf", "spine", 3 * 33 / 3);
        assert_even(&rig, "spine", "core", 9 * 27 / 9);
        subnet_rig_close(&rig);
    }
}

static void irregular_fabrics_have_no_cycle(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 25; seed++) {
        struct subnet_rig rig = subnet_rig_open(net_irregular(seed, 2 + seed, seed), no_files);
        assert_routes_are_sound(&rig);
        subnet_rig_close(&rig);
    }
}

static void back_to_back_hosts_come_up(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(
        xstrdup("Hca 1 \"a\"\n[1] \"b\"[1]\n\nHca 2 \"b\"\n[1] \"a\"[1]\n"), no_files);
    assert_routes_are_sound(&rig);
    assert_int_equal(subnet_rig_peek(&rig, "b").state, LINK_ACTIVE);
    assert_int_equal(subnet_rig_peek(&rig, "b").sm_lid, subnet_rig_peek(&rig, "a").lid);
    assert_int_not_equal(subnet_rig_peek(&rig, "b").lid, subnet_rig_peek(&rig, "a").lid);
    subnet_rig_close(&rig);
}

/* Sends each LID the same way round a ring. */
static unsigned clockwise(void *context, const struct node *node, unsigned lid)
{
    return fabric_port_by_lid(context, lid)->node == node ? 0 : 1;
}

static void the_audit_sees_a_cycle(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(xstrdup("Switch 2 \"a\"\n[1] \"b\"[2]\n[2] \"c\"[1]\n\n"
                                                    "Switch 2 \"b\"\n[1] \"c\"[2]\n[2] \"a\"[1]\n\n"
                                                    "Switch 2 \"c\"\n[1] \"a\"[2]\n[2] \"b\"[1]\n"),
                                            no_files);
    assert_routes_are_sound(&rig);
    struct route_audit audit = route_audit(rig.session->fabric, clockwise, rig.session->fabric);
    assert_int_equal(audit.unreachable, 0);
    assert_true(audit.has_cycle);
    free(audit.paths);
    subnet_rig_close(&rig);
}

static void a_spine_stays_in_use_when_every_leaf_lacks_a_cable(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(net_two_levels(4, 4, 1, 4), no_files);
    for (unsigned leaf = 0; leaf < 4; leaf++)
        sim_set_cable(
            rig.sim, subnet_rig_port(&rig, label_printf("leaf%u/P%u", leaf, 5 + leaf).text), false);
    subnet_rig_start(&rig);
    assert_routes_are_sound(&rig);
    assert_true(spread_between(&rig, "leaf", "spine").least > 0);
    subnet_rig_close(&rig);
}

struct tables {
    uint8_t route[16][256];
};

static struct tables peek_tables(const struct subnet_rig *rig)
{
    struct tables tables = {0};
    size_t at = 0;
    fabric_each_node (node, rig->session->fabric) {
        for (unsigned lid = 1; node->type == NODE_SWITCH && lid < 256; lid++)
            tables.route[at][lid] =
                sim_peek_route(rig->sim, sim_port_of(rig->sim, node->ports), lid);
        at += node->type == NODE_SWITCH;
    }
    return tables;
}

static void count_block_sets(void *context, const struct sim_event *event)
{
    *(atomic_uint *)context +=
        event->attribute == IB_ATTR_LINEARFORWTBL && event->method == IB_MAD_METHOD_SET;
}

static unsigned blocks_changed(const struct tables *a, const struct tables *b)
{
    unsigned changed = 0;
    for (size_t at = 0; at < COUNT_OF(a->route); at++)
        for (size_t first = 0; first < 256; first += 64)
            changed += memcmp(a->route[at] + first, b->route[at] + first, 64) != 0;
    return changed;
}

static void a_lost_link_costs_only_the_changed_blocks(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(net_two_levels(10, 4, 1, 16), no_files);
    struct sim_port *uplink = subnet_rig_port(&rig, "leaf7/P18");
    struct tables before = peek_tables(&rig);
    atomic_uint sets = 0;
    sim_set_hook(rig.sim, count_block_sets, &sets);
    sim_set_cable(rig.sim, uplink, false);
    rig_sweep(rig.session);
    assert_routes_are_sound(&rig);
    struct tables after = peek_tables(&rig);
    assert_int_equal(sets, blocks_changed(&before, &after));
    assert_in_range(sets, 1, 14 * 3 / 2);

    sim_set_cable(rig.sim, uplink, true);
    rig_sweep(rig.session);
    after = peek_tables(&rig);
    assert_int_equal(blocks_changed(&before, &after), 0);
    subnet_rig_close(&rig);
}

static void set_cable(struct subnet_rig *rig, const char *port, bool plugged)
{
    sim_set_cable(rig->sim, subnet_rig_port(rig, port), plugged);
    rig_sweep(rig->session);
}

/* The routes were rebalanced without it, so its old share of each link is no longer free. */
static void a_returning_host_takes_the_link_to_its_leaf_that_is_free(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(net_three_levels(4, 3), no_files);
    for (unsigned host = 0; host < 9; host++) {
        struct label port = label_printf("leaf%u/P%u", 3 + host / 3, 1 + host % 3);
        set_cable(&rig, port.text, false);
        set_cable(&rig, "leaf0/P4", false);
        set_cable(&rig, "leaf0/P4", true);
        set_cable(&rig, port.text, true);
        assert_routes_are_sound(&rig);
        assert_int_not_equal(spread_between(&rig, "spine", "leaf").least, 0);
    }
    subnet_rig_close(&rig);
}

static void routes_stay_sound_as_cables_come_and_go(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(net_three_levels(3, 2), no_files);
    struct rng rng = {7};
    VEC(struct sim_port *) cables = {0};
    fabric_each_port (port, rig.session->fabric)
        if (port->peer && port->node->type == NODE_SWITCH && port->peer->node->type == NODE_SWITCH)
            *vec_add(&cables) = sim_port_of(rig.sim, port);
    for (unsigned round = 0; cables.count && round < 80; round++) {
        sim_set_cable(rig.sim, cables.at[rng_below(&rng, cables.count)], rng_below(&rng, 3));
        rig_sweep(rig.session);
        assert_routes_are_sound(&rig);
    }
    vec_free(&cables);
    subnet_rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_levels_use_every_cable_evenly),
        cmocka_unit_test(three_levels_use_every_core_evenly),
        cmocka_unit_test(irregular_fabrics_have_no_cycle),
        cmocka_unit_test(back_to_back_hosts_come_up),
        cmocka_unit_test(the_audit_sees_a_cycle),
        cmocka_unit_test(a_spine_stays_in_use_when_every_leaf_lacks_a_cable),
        cmocka_unit_test(a_lost_link_costs_only_the_changed_blocks),
        cmocka_unit_test(a_returning_host_takes_the_link_to_its_leaf_that_is_free),
        cmocka_unit_test(routes_stay_sound_as_cables_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
