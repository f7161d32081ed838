/* The model: levels, routes, merging a rediscovery, and targets. */
#include "qos/model/target.h"
#include "support/testing.h"

static struct node *add(struct fabric *fabric, enum node_type type, const char *name)
{
    unsigned lid = fabric->nodes.count + 1;
    struct node *node =
        fabric_add_node(fabric, 0x100 * lid, type, type == NODE_SWITCH ? 8 : 1, name);
    node_each_port (port, node) {
        port->known = true;
        port->state = LINK_DOWN;
        port->lid = lid;
        port->guid = node->guid + (type != NODE_SWITCH);
    }
    return node;
}

static void cable(struct node *a, unsigned a_port, struct node *b, unsigned b_port)
{
    fabric_cable(&a->ports[a_port], &b->ports[b_port]);
    a->ports[a_port].state = b->ports[b_port].state = LINK_ACTIVE;
}

/* A spine with one host of its own, over two leaves with three each. */
static struct fabric *tree(bool second_uplink)
{
    static const char *const hosts[] = {"gpu01 mlx5_0", "gpu02 mlx5_0", "twin",
                                        "twin",         "odd/P1",       "bell\a"};
    struct fabric *fabric = fabric_new();
    struct node *spine = add(fabric, NODE_SWITCH, "MF0;spine:SX6036/U1");
    cable(add(fabric, NODE_CA, "admin"), 1, spine, 8);
    for (unsigned side = 0; side < 1U + second_uplink; side++) {
        struct node *leaf = add(fabric, NODE_SWITCH, side ? "leaf2" : "leaf1");
        cable(leaf, 8, spine, 1 + side);
        for (unsigned slot = 0; slot < 3; slot++)
            cable(add(fabric, NODE_CA, hosts[3 * side + slot]), 1, leaf, 1 + slot);
    }
    fabric->local = &fabric->nodes.at[3]->ports[1];
    fabric_index(fabric);
    return fabric;
}

static struct label named(const struct fabric *fabric, const char *target)
{
    struct port_list ports = {0};
    struct error error;
    struct label names = {""};
    if (!target_ports(fabric, NULL, target, &ports, &error))
        names = label_printf("%s", error.text);
    vec_each (port, &ports)
        names = label_printf("%s%s%s", names.text, *names.text ? ", " : "", port_name(*port).text);
    vec_free(&ports);
    return names;
}

static void levels_and_routes_follow_the_cables(void **state)
{
    (void)state;
    struct fabric *fabric = tree(true);
    assert_int_equal(fabric->nodes.at[0]->level, 2);
    assert_int_equal(fabric->nodes.at[1]->level, 0);
    assert_int_equal(fabric->nodes.at[2]->level, 1);
    const struct route *far = fabric->nodes.at[9]->ports[1].route;
    assert_int_equal(far->hops, 4);
    assert_memory_equal(far->out, ((uint8_t[]){1, 8, 2, 3}), 4);
    fabric_free(fabric);
}

static void no_route_is_longer_than_63_hops(void **state)
{
    (void)state;
    struct fabric *fabric = fabric_new();
    add(fabric, NODE_SWITCH, "first");
    for (size_t i = 0; i <= FABRIC_MAX_HOPS; i++) {
        struct node *next = add(fabric, NODE_SWITCH, "next");
        cable(fabric->nodes.at[i], 1, next, 2);
    }
    fabric->local = fabric->nodes.at[0]->ports;
    fabric_index(fabric);
    assert_int_equal(fabric->nodes.at[FABRIC_MAX_HOPS]->ports[0].route->hops, FABRIC_MAX_HOPS);
    assert_null(fabric->nodes.at[FABRIC_MAX_HOPS + 1]->ports[0].route);
    fabric_free(fabric);
}

static void a_node_that_comes_back_has_its_draft_but_not_its_tables(void **state)
{
    (void)state;
    struct fabric *fabric = tree(true), *half = tree(false), *whole = tree(true);
    struct port *kept = &fabric->nodes.at[2]->ports[8], *lost = &fabric->nodes.at[6]->ports[8];
    const struct vlarb *table = fabric_vlarb(fabric, &(struct vlarb){2, {{1, 64}}});
    assert_ptr_equal(table, fabric_vlarb(fabric, &(struct vlarb){1, {{1, 64}}}));
    kept->live.low = lost->live.low = lost->draft.low = table;

    fabric_merge(fabric, half);
    assert_false(lost->node->present);
    assert_null(fabric->nodes.at[0]->ports[2].peer);
    assert_null(fabric_port_by_lid(fabric, lost->lid));

    fabric_merge(fabric, whole);
    assert_ptr_equal(fabric->nodes.at[0]->ports[2].peer, lost);
    assert_ptr_equal(lost->draft.low, table);
    assert_null(lost->live.low);
    assert_ptr_equal(kept->live.low, table);
    fabric_free(whole);
    fabric_free(half);
    fabric_free(fabric);
}

static void targets_name_ports(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"leaf1", "leaf1/P1, leaf1/P2, leaf1/P3, leaf1/P8"},
        {"leaf1/P5", "leaf1/P5"},
        {"leaf?/p8", "leaf1/P8, leaf2/P8"},
        {"gpu02", "gpu02 mlx5_0/P1"},
        {"gpu0[12]", "gpu01 mlx5_0/P1, gpu02 mlx5_0/P1"},
        {"MF0;spine:SX6036/U1/P2", "spine/P2"},
        {"odd/P1", "odd/P1/P1"},
        {"bell*", "bell?/P1"},
        {"0x201", "admin/P1"},
        {"0x300/P3", "leaf1/P3"},
        {"lid:2", "admin/P1"},
        {"twin", "2 nodes are named \"twin\"; use a GUID: 0x0000000000000600 0x0000000000000800"},
        {"leaf1/P9", "leaf1 has no port 9: its ports are 0-8"},
        {"laef2", "no node is named \"laef2\"; did you mean leaf2?"},
        {"ca/P1", "ca is a type of port, but a node is needed here"},
        {"gpu2", "no node is named \"gpu2\"; did you mean gpu02?"},
        {"rtr", "\"rtr\" matches no port that is up"},
        {"gpu[01-02]", "gpu01 mlx5_0/P1, gpu02 mlx5_0/P1"},
        {"gpu[02]", "gpu02 mlx5_0/P1"},
        {"gpu[01-03]", "no node is named \"gpu03\"; did you mean gpu01?"},
        {"gpu[02-01]", "the host list \"gpu[02-01]\": 02-01 counts down"},
        {"gpu[01,,02]",
         "the host list \"gpu[01,,02]\": \"\" is no number or range, such as 7 or 01-16"},
        {"gpu[01-02", "the host list \"gpu[01-02\": a ] is missing"},
        {"n[1-999]x[1-999]", "the host list \"n[1-999]x[1-999]\": it has more than 65,536 hosts"},
        {"leaf[1,2]/P8,admin", "leaf1/P8, leaf2/P8, admin/P1"},
        {"admin, gpu01,lid:2,", "admin/P1, gpu01 mlx5_0/P1"},
        {"admin,laef2", "no node is named \"laef2\"; did you mean leaf2?"},
        {"spine/P2", "spine/P2"},
        {"leaves/P8", "leaf1/P8, leaf2/P8"},
        {"spines/P1,level:2/P2", "spine/P1, spine/P2"},
        {"level:3", "\"level:3\" matches no port that is up"},
        {"sw2sw", "spine/P1, spine/P2, leaf1/P8, leaf2/P8"},
        {"under:leaf1",
         "leaf1/P1, leaf1/P2, leaf1/P3, leaf1/P8, gpu01 mlx5_0/P1, gpu02 mlx5_0/P1, twin lid:6/P1"},
        {"twin lid:6/P1", "twin lid:6/P1"},
        {"under:admin", "under: takes a switch, and admin is none"},
        {"lid:50000", "a LID is 50000, but the most is 49151"},
    };
    struct fabric *fabric = tree(true);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(named(fabric, cases[i][0]).text, cases[i][1]);
    struct error error;
    assert_ptr_equal(target_endpoint(fabric, "leaf1", &error), fabric->nodes.at[2]->ports);
    assert_null(target_endpoint(fabric, "gpu*", &error));
    fabric_free(fabric);
}

static void a_server_stands_for_its_adapters_and_a_name_may_hold_a_comma(void **state)
{
    (void)state;
    static const char *const names[] = {"dgx1 mlx5_0", "dgx1 mlx5_1", "dgx10 mlx5_0", "dgx1,dgx10",
                                        "spines"};
    struct fabric *fabric = fabric_new();
    struct node *leaf = add(fabric, NODE_SWITCH, "leaf");
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        cable(add(fabric, NODE_CA, names[i]), 1, leaf, 1 + i);
    fabric->local = leaf->ports;
    fabric_index(fabric);
    assert_string_equal(named(fabric, "dgx1").text, "dgx1 mlx5_0/P1, dgx1 mlx5_1/P1");
    assert_string_equal(named(fabric, "dgx[10,1]").text,
                        "dgx10 mlx5_0/P1, dgx1 mlx5_0/P1, dgx1 mlx5_1/P1");
    assert_string_equal(named(fabric, "dgx1,dgx10").text, "dgx1,dgx10/P1");
    assert_string_equal(named(fabric, "spines").text, "spines/P1");
    fabric_free(fabric);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_and_routes_follow_the_cables),
        cmocka_unit_test(no_route_is_longer_than_63_hops),
        cmocka_unit_test(a_node_that_comes_back_has_its_draft_but_not_its_tables),
        cmocka_unit_test(targets_name_ports),
        cmocka_unit_test(a_server_stands_for_its_adapters_and_a_name_may_hold_a_comma),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
