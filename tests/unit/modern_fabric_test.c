/* Aggregation nodes, servers, long and shared names, and XDR. */
#include "qos/model/names.h"
#include "support/rig.h"

static struct session *open_fabric(const char *path)
{
    return rig_open((struct session_options){.topology = path, .stepped_clock = true});
}

static void aggregation_nodes_are_part_of_their_switch(void **state)
{
    (void)state;
    struct session *session = open_fabric("tests/fabrics/aggregation-nodes.topo");
    assert_int_equal(rig_port(session, "leaf1a/P1")->node->level, 1);
    assert_int_equal(rig_port(session, "spine1a/P1")->node->level, 2);
    assert_int_equal(rig_port(session, "core1/P1")->node->level, 3);
    const char *shown = rig_ok(session, "show").output;
    assert_contains(shown, "12 switches, 12 hosts");
    assert_contains(shown, "-> leaf1a aggregation/P1");
    assert_contains(rig_ok(session, "show --json").output, "\"aggregation\"");
    assert_lacks(rig_ok(session, "flow").output, "aggregation/");
    session_close(session);
}

static void long_names_keep_what_differs(void **state)
{
    (void)state;
    struct session *session = open_fabric("tests/fabrics/long-names.topo");
    const struct port *port = rig_port(session, "site01-hall02-row03-leaf01/P5");
    assert_string_equal(port_name(port).text, "site01-hall02-row03-leaf01/P5");
    assert_string_equal(node_abridged(port->node, 9, "~").text, "~leaf01");
    assert_string_equal(node_abridged(port->peer->node, 1, "~").text, "~hall02-gpu01 mlx5_0");
    assert_string_equal(port->peer->node->server, "site01-hall02-gpu01");
    assert_int_equal(fabric_count_servers(session->fabric), 2);
    session_close(session);
}

static void nodes_that_share_a_name_show_their_lid(void **state)
{
    (void)state;
    struct session *session = open_fabric("tests/fabrics/same-names.topo");
    const char *path = rig_ok(session, "path 0xaa0300 0xaa0600").output;
    fabric_each_node (node, session->fabric) {
        assert_contains(node_label(node).text, " lid:");
        assert_ptr_equal(
            rig_port(session, label_printf("%s/P1", node_address(node).text).text)->node, node);
        assert_null(node->server);
    }
    assert_contains(path, port_name(rig_port(session, "0xaa0600")).text);
    assert_lacks(path, "HCA-1/P1");
    session_close(session);
}

static void names_of_every_kind(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"MF0;big:CS7500/L01/U1", "big/L01/U1"},
        {"MF0;big:CS7500/L02/U1", "big/L02/U1"},
        {"MT4129 ConnectX7   Mellanox Technologies", "ConnectX7 0x3", "ConnectX7 0x3"},
        {"MT4129 ConnectX7   Mellanox Technologies", "ConnectX7 0x4", "ConnectX7 0x4"},
        {"gpu1.example.org mlx5_0", "gpu1.example.org mlx5_0", "gpu1~"},
        {"east-rack-n1 HCA-1", "east-rack-n1 HCA-1", "east~n1"},
        {"west-rack-n1 HCA-1", "west-rack-n1 HCA-1", "west~n1"},
    };
    struct fabric *fabric = fabric_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        fabric_add_node(fabric, i + 1, i < 2 ? NODE_SWITCH : NODE_CA, 1, cases[i][0]);
    fabric_index(fabric);
    for (size_t i = 2; i < COUNT_OF(cases); i++)
        assert_string_equal(node_abridged(fabric->nodes.at[i], 9, "~").text, cases[i][2]);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(node_label(fabric->nodes.at[i]).text, cases[i][1]);
    assert_string_not_equal(node_abridged(fabric->nodes.at[0], 9, "~").text,
                            node_abridged(fabric->nodes.at[1], 9, "~").text);
    fabric_free(fabric);
}

static void xdr_is_decoded_and_an_empty_leaf_is_a_leaf(void **state)
{
    (void)state;
    struct session *session = open_fabric(
        rig_file(rig_folder(), "xdr.net",
                 "Hca 1 \"a\"\n[1] \"full\"[3] \n\nHca 1 \"b\"\n[1] \"full\"[4] # 4xXDR\n\n"
                 "Switch 4 \"full\"\n[1] \"s1\"[1] # 4xQDR\n[2] \"s2\"[1]\n\n"
                 "Switch 2 \"empty\"\n[1] \"s1\"[2]\n[2] \"s2\"[2]\n\n"
                 "Switch 2 \"s1\"\n\nSwitch 2 \"s2\"\n"));
    assert_string_equal(link_capacity_text(rig_port(session, "full/P4")->rate).text,
                        "4x XDR 800 Gb/s");
    assert_string_equal(link_capacity_text(rig_port(session, "full/P1")->rate).text,
                        "4x QDR 40 Gb/s (32 of data)");
    assert_contains(rig_run(session, "link full/P4 speed NDR").result.text, "XDR");
    assert_int_equal(rig_port(session, "empty/P1")->node->level, 1);
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aggregation_nodes_are_part_of_their_switch),
        cmocka_unit_test(long_names_keep_what_differs),
        cmocka_unit_test(nodes_that_share_a_name_show_their_lid),
        cmocka_unit_test(names_of_every_kind),
        cmocka_unit_test(xdr_is_decoded_and_an_empty_leaf_is_a_leaf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
