/* Coordinates from the cabling. A generated switch's name says where it belongs. */
#include "support/bare_sim.h"
#include "support/nets.h"
#include "support/random_torus.h"

struct placed {
    struct bare_sim *bare;
    struct fabric *fabric;
    struct torus_config config;
    struct torus torus;
    struct error error;
    bool whole;
};

static void place_again(struct placed *placed, const char *config)
{
    struct document document = {0};
    document_set_text(&document, (struct slice){config, strlen(config)});
    torus_config_free(&placed->config);
    torus_config_parse(&document, &placed->config);
    document_free(&document);
    torus_free(&placed->torus);
    placed->whole = torus_place(&placed->config, placed->fabric, &placed->torus, &placed->error);
}

static struct placed place_net(const char *net, const char *config)
{
    struct placed placed = {0};
    struct sim *sim = sim_from_text(net, "torus", &placed.error);
    if (!sim)
        fail_msg("%s", placed.error.text);
    placed.bare = bare_sim_attach(sim);
    placed.fabric = placed.bare->fabric;
    place_again(&placed, config);
    return placed;
}

static struct placed place_recipe(struct torus_recipe recipe)
{
    struct random_torus made = random_torus(&recipe);
    struct placed placed = place_net(made.net, made.config);
    random_torus_free(&made);
    return placed;
}

static void close_placed(struct placed *placed)
{
    torus_free(&placed->torus);
    torus_config_free(&placed->config);
    bare_sim_close(placed->bare);
}

static struct node *named(const struct placed *placed, const char *name)
{
    fabric_each_node (node, placed->fabric)
        if (!strcmp(node->name, name))
            return node;
    fail_msg("no %s", name);
}

static void assert_places_are_true(const struct placed *placed)
{
    struct torus_place place;
    size_t count = placed->torus.unplaced.count;
    fabric_each_node (node, placed->fabric) {
        if (!torus_place_of(&placed->torus, node, &place))
            continue;
        assert_string_equal(
            node->name, label_printf("sw-%u-%u-%u", place.at[0], place.at[1], place.at[2]).text);
        assert_ptr_equal(torus_switch_at(&placed->torus, place), node);
        count++;
    }
    assert_int_equal(count, fabric_count_nodes(placed->fabric, NODE_SWITCH));
    assert_true(!placed->whole || !placed->torus.unplaced.count);
}

static void random_tori_get_their_true_coordinates(void **state)
{
    (void)state;
    unsigned whole = 0;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct torus_recipe recipe = torus_recipe_random(seed);
        struct placed placed = place_recipe(recipe);
        assert_places_are_true(&placed);
        if (!placed.whole && !recipe.lost_cables && !recipe.lost_links && !recipe.lost_switches)
            fail_msg("seed %u: %s", (unsigned)seed, placed.error.text);
        whole += placed.whole;
        close_placed(&placed);
    }
    assert_in_range(whole, 270, 299);
}

static void large_and_badly_damaged_tori_are_placed(void **state)
{
    (void)state;
    static const unsigned sizes[][3] = {{8, 8, 8}, {16, 16, 8}, {4, 4, 4}, {30, 30, 1}, {2, 40, 2}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct torus_recipe recipe = torus_recipe_whole(sizes[i][0], sizes[i][1], sizes[i][2], 1);
        recipe.lost_links = torus_place_count(&recipe.shape) / 20;
        recipe.lost_switches = 2;
        struct placed placed = place_recipe(recipe);
        if (!placed.whole)
            fail_msg("size %zu: %s", i, placed.error.text);
        assert_places_are_true(&placed);
        close_placed(&placed);
    }
}

static unsigned distance(const struct torus_shape *shape, size_t a, size_t b)
{
    unsigned sum = 0;
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        unsigned apart =
            abs((int)torus_place_at(shape, a).at[d] - (int)torus_place_at(shape, b).at[d]);
        sum += shape->ring[d] && 2 * apart > shape->radix[d] ? shape->radix[d] - apart : apart;
    }
    return sum;
}

static bool is_in_seed(const struct torus_seed *seed, const struct node *node)
{
    bool found = node->guid == seed->origin;
    for (int i = 0; i < TORUS_DIMENSIONS * TORUS_WAYS; i++)
        found |= seed->link[i / TORUS_WAYS][i % TORUS_WAYS].to == node->guid;
    return found;
}

/* Tries every place for every switch from the node `next` on. NOLINTNEXTLINE(misc-no-recursion) */
static unsigned count_answers(const struct placed *placed, int *places, size_t next)
{
    const struct node *node = fabric_next_node(placed->fabric, next);
    if (!node)
        return 1;
    if (node->type != NODE_SWITCH || places[node->index] >= 0)
        return count_answers(placed, places, node->index + 1);
    unsigned answers = 0;
    for (int place = 0; place < (int)torus_place_count(&placed->config.shape); place++) {
        bool fits = true;
        for (size_t i = 0; i < placed->fabric->nodes.count; i++)
            fits &= places[i] != place;
        node_each_port (port, node)
            if (fits && port->peer && places[port->peer->node->index] >= 0)
                fits = distance(&placed->config.shape, place, places[port->peer->node->index]) == 1;
        places[node->index] = place;
        answers += fits && answers < 2 ? count_answers(placed, places, node->index + 1) : 0;
        places[node->index] = -1;
    }
    return answers;
}

static void it_refuses_just_where_trying_everything_finds_two_answers(void **state)
{
    (void)state;
    static const unsigned sizes[][3] = {{4, 4, 1}, {3, 5, 1}, {2, 2, 3}, {4, 2, 2}, {3, 3, 2}};
    unsigned seen[2] = {0};
    for (unsigned seed = 0; seed < 300; seed++) {
        const unsigned *size = sizes[seed % COUNT_OF(sizes)];
        struct torus_recipe recipe = torus_recipe_whole(size[0], size[1], size[2], 1);
        recipe.seed = seed;
        recipe.lost_links = 4 + seed % 7;
        recipe.lost_switches = seed % 3;
        struct placed placed = place_recipe(recipe);
        int places[64] = {0};
        fabric_each_node (node, placed.fabric)
            places[node->index] = is_in_seed(placed.config.seeds.at, node)
                                      ? placed.torus.index_of_node.at[node->index]
                                      : -1;
        if (placed.whole || !strstr(placed.error.text, "no seed")) {
            assert_int_equal(placed.whole, count_answers(&placed, places, 0) == 1);
            assert_contains(placed.whole ? "two places" : placed.error.text, "two places");
            assert_places_are_true(&placed);
            seen[placed.whole]++;
        }
        close_placed(&placed);
    }
    assert_true(seen[false] > 30 && seen[true] > 30);
}

static struct port *spare_port(const struct placed *placed, const char *name)
{
    node_each_port (port, named(placed, name)) {
        if (port->number && !port->peer) {
            port->state = LINK_INIT;
            return port;
        }
    }
    fail_msg("%s is full", name);
}

static struct port *port_to(const struct placed *placed, const char *from, const char *to)
{
    node_each_port (port, named(placed, from))
        if (port->peer && port->peer->node == named(placed, to))
            return port;
    fail_msg("no cable from %s to %s", from, to);
}

static void assert_refused(struct placed *placed, const char *part)
{
    torus_free(&placed->torus);
    assert_false(torus_place(&placed->config, placed->fabric, &placed->torus, &placed->error));
    assert_contains(placed->error.text, part);
}

static void a_stray_cable_is_named(void **state)
{
    (void)state;
    struct placed placed = place_recipe(torus_recipe_whole(6, 6, 5, 1));
    struct port *from = spare_port(&placed, "sw-1-1-1");
    fabric_cable(from, spare_port(&placed, "sw-3-4-2"));
    assert_refused(&placed, "does not fit a 6 x 6 x 5 torus");
    assert_contains(placed.error.text, port_name(from).text);
    assert_contains(placed.error.text, port_name(from->peer).text);
    assert_int_equal(placed.torus.unplaced.count, 0);
    assert_places_are_true(&placed);
    close_placed(&placed);
}

static void one_of_two_swapped_cables_is_named(void **state)
{
    (void)state;
    struct placed placed = place_recipe(torus_recipe_whole(8, 8, 8, 1));
    struct port *a = port_to(&placed, "sw-1-1-1", "sw-2-1-1"), *a_peer = a->peer;
    struct port *b = port_to(&placed, "sw-5-4-6", "sw-5-5-6"), *b_peer = b->peer;
    fabric_cable(a, b_peer);
    fabric_cable(b, a_peer);
    assert_refused(&placed, "the cable from");
    assert_true(strstr(placed.error.text, port_name(a).text) ||
                strstr(placed.error.text, port_name(b).text));
    close_placed(&placed);
}

static void a_loopback_cable_does_no_harm(void **state)
{
    (void)state;
    struct torus_recipe recipe = torus_recipe_whole(3, 2, 1, 1);
    struct placed placed = place_recipe(recipe);
    struct port *port = spare_port(&placed, "sw-0-0-0");
    fabric_cable(port, port);
    torus_free(&placed.torus);
    assert_true(torus_place(&placed.config, placed.fabric, &placed.torus, &placed.error));
    assert_int_equal(torus_port_dimension(&placed.torus, port, NULL), TORUS_NO_DIMENSION);
    close_placed(&placed);
}

/* `lines` with a seed at sw-0-0-0 after the first. */
static void place_with(struct placed *placed, const char *shape, const char *more)
{
    uint64_t origin = named(placed, "sw-0-0-0")->guid;
    char *text = xasprintf("%s\nxp_link %ju %ju\nyp_link %ju %ju\n%s", shape, (uintmax_t)origin,
                           (uintmax_t)named(placed, "sw-1-0-0")->guid, (uintmax_t)origin,
                           (uintmax_t)named(placed, "sw-0-1-0")->guid, more);
    place_again(placed, text);
    free(text);
}

static void a_file_that_does_not_match_the_fabric_is_refused_with_its_line(void **state)
{
    (void)state;
    static const struct {
        const char *shape, *more, *error;
        unsigned line;
    } cases[] = {
        {"torus 5 5 1", "", "a 5 x 5 torus has no room for the fabric's 30 switches", 1},
        {"torus 6 5 1", "", "do not fit a 6 x 5 torus", 1},
        {"torus 5 7 1", "", "do not fit a 5 x 7 torus", 1},
        {"torus 5 6m 1", "", "does not fit a 5 x 6 torus, open in y", 1},
        {"torus 5 6 1", "portgroup_max_ports 2", "2 hosts, which with its port 0 needs", 4},
        {"torus 5 6 1", "portgroup_max_ports 3", "need portgroup_max_ports 4, not 3", 4},
        {"torus 5 6 1", "port_order 1 14", "port_order names port 14, but", 4},
        {"torus 5 6 1", "torus 5 6 1", "torus_config, line 4: Line 1 has given", 4},
    };
    struct torus_recipe recipe = torus_recipe_whole(5, 6, 1, 2);
    recipe.cables[0] = 4;
    struct placed placed = place_recipe(recipe);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        place_with(&placed, cases[i].shape, cases[i].more);
        assert_refused(&placed, cases[i].error);
        assert_int_equal(placed.torus.fault_line, cases[i].line);
    }
    place_again(&placed, "torus 5 6 1\nxp_link 0xbad 1\nyp_link 0xbad 2\n");
    assert_refused(&placed, "no switch has the node GUID 0xbad");
    close_placed(&placed);
}

static void a_fat_tree_is_no_torus(void **state)
{
    (void)state;
    char *net = net_two_levels(20, 14, 1, 1);
    struct placed placed = place_net(net, "mesh 40 1 1\nxp_link 0x100000 0x101400\n");
    assert_refused(&placed, "which no torus allows");
    close_placed(&placed);
    free(net);
}

static void both_ends_list_parallel_cables_alike(void **state)
{
    (void)state;
    struct torus_recipe recipe = torus_recipe_whole(3, 2, 1, 1);
    recipe.cables[0] = recipe.cables[1] = 3;
    struct placed placed = place_recipe(recipe);
    const struct torus *torus = &placed.torus;
    const struct node *last = named(&placed, "sw-2-0-0"), *first = named(&placed, "sw-0-0-0");
    struct port *plus[FABRIC_MAX_PORTS], *minus[FABRIC_MAX_PORTS];
    enum torus_way way;
    assert_int_equal(torus_port_group(torus, last, 0, TORUS_PLUS, plus), 3);
    assert_int_equal(torus_port_group(torus, first, 0, TORUS_MINUS, minus), 3);
    for (int i = 0; i < 3; i++) {
        assert_ptr_equal(plus[i]->peer, minus[i]);
        assert_true(!i || plus[i]->number > plus[i - 1]->number);
        assert_int_equal(torus_port_dimension(torus, minus[i], &way), 0);
        assert_int_equal(way, TORUS_MINUS);
    }
    plus[1]->state = LINK_DOWN;
    assert_int_equal(torus_port_group(torus, first, 0, TORUS_MINUS, minus), 2);
    assert_int_equal(torus_port_group(torus, first, 1, TORUS_PLUS, plus), 3);
    assert_int_equal(torus_port_group(torus, first, 1, TORUS_MINUS, minus), 0);

    struct torus_place place;
    assert_true(torus_place_of_port(torus, &named(&placed, "h-2-1-0-0")->ports[1], &place));
    assert_string_equal(torus_place_text(place).text, "2,1,0");
    close_placed(&placed);
}

static struct label digits_of(struct sl2vl row)
{
    struct label text = {""};
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        text.text[sl] = (char)('0' + row.vl[sl]);
    return text;
}

/* The rows on 8 VLs were read from OpenSM. */
static void sls_and_rows_follow_the_datelines(void **state)
{
    (void)state;
    assert_string_equal(digits_of(torus_sl2vl(TORUS_NO_DIMENSION, 0, 8)).text, "0101010145454545");
    assert_string_equal(digits_of(torus_sl2vl(0, 1, 8)).text, "0011001144554455");
    assert_string_equal(digits_of(torus_sl2vl(1, 0, 8)).text, "2323232367676767");
    assert_string_equal(digits_of(torus_sl2vl(2, TORUS_NO_DIMENSION, 8)).text, "0000000011111111");
    assert_string_equal(digits_of(torus_sl2vl(1, 0, 4)).text, "2323232323232323");
    assert_string_equal(digits_of(torus_sl2vl(1, 0, 2)).text, "0101010101010101");

    struct torus_shape shape = {{6, 5, 4}, {true, true, true}};
    struct torus_place origin = {{0, 0, 0}};
    assert_int_equal(torus_path_sl(&shape, origin, (struct torus_place){{3, 2, 2}}, 7), 0);
    assert_int_equal(torus_path_sl(&shape, origin, (struct torus_place){{4, 2, 3}}, 0), 5);
    assert_int_equal(torus_path_sl(&shape, (struct torus_place){{0, 3, 0}}, origin, 9), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tori_get_their_true_coordinates),
        cmocka_unit_test(large_and_badly_damaged_tori_are_placed),
        cmocka_unit_test(it_refuses_just_where_trying_everything_finds_two_answers),
        cmocka_unit_test(a_stray_cable_is_named),
        cmocka_unit_test(one_of_two_swapped_cables_is_named),
        cmocka_unit_test(a_loopback_cable_does_no_harm),
        cmocka_unit_test(a_file_that_does_not_match_the_fabric_is_refused_with_its_line),
        cmocka_unit_test(a_fat_tree_is_no_torus),
        cmocka_unit_test(both_ends_list_parallel_cables_alike),
        cmocka_unit_test(sls_and_rows_follow_the_datelines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
