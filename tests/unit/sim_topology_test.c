/* Reading topologies into the simulated fabric. */
#include "support/bare_sim.h"

static void assert_rate(struct bare_sim *bare, const char *name, const char *rate)
{
    struct label text = link_rate_text(bare_sim_port(bare, name)->rate);
    assert_memory_equal(text.text, rate, strlen(rate));
}

static void a_grouped_dump(void **state)
{
    (void)state;
    struct bare_sim *bare =
        bare_sim_attach(sim_open_topology("tests/fabrics/chassis.topo", &(struct error){0}));
    assert_int_equal(bare->fabric->nodes.count, 4);
    assert_int_equal(bare->fabric->local->guid, 0xc00022);
    assert_rate(bare, "director spine/P1", "4x FDR10");
    assert_rate(bare, "director \"line\" 12xSDR/P1", "4x DDR");
    assert_rate(bare, "node1 HCA-1/P2", "2x HDR");
    assert_rate(bare, "gateway", "1x SDR");
    assert_ptr_equal(bare_sim_port(bare, "node1 HCA-1/P2")->peer,
                     bare_sim_port(bare, "director \"line\" 12xSDR/P2"));
    const struct port *spine = bare_sim_port(bare, "director spine");
    assert_true(spine->node->sw.enhanced_port0);
    assert_int_equal(spine->guid, 0xaa0011);
    assert_int_equal(spine->node->system_guid, 0xaa00ff);
    assert_int_equal(spine->node->device_id, 0x5a04);
    assert_int_equal(bare_sim_port(bare, "gateway")->node->type, NODE_ROUTER);
    assert_int_equal(bare_sim_port(bare, "gateway")->guid, 0xd00099);
    bare_sim_close(bare);
}

static void a_net_file_gets_made_up_traffic(void **state)
{
    (void)state;
    struct bare_sim *bare =
        bare_sim_attach(sim_open_topology("tests/fabrics/two-switch.net", &(struct error){0}));
    assert_string_equal(port_name(bare->fabric->local).text, "leaf-a/P0");
    assert_int_equal(bare_sim_port(bare, "oss01")->guid, 0xc00031);
    sim_bring_up(bare->sim);
    struct sim_traffic traffic =
        sim_peek_traffic(bare->sim, sim_port_of(bare->sim, sim_focus(bare->sim, bare->fabric)));
    for (unsigned vl = 0; vl < 3; vl++)
        assert_float_equal(traffic.gbps[vl], 100.0 / 3, 0.1);
    bare_sim_close(bare);
}

static void files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "Hca 1 \"a\"\n[1] \"b\"[1] # 4xQDR\nHca 1 \"b\"\n[1] \"a\"[1]\n#sim flow f a b\n",
        "\xef\xbb\xbfHca 1 \"a\"\r\n[1] \"b\"[1] # 4xQDR\r\nHca 1 \"b\"\r\n#sim flow f a b\r\n",
        "  HCA\t1\t\"a\" \r [1] \"b\" [1]\tw=2 s=4 \rca 1 \"b\"\r\t#sim\tflow  f a b # all",
        "ibwarn: [7] mad_rpc: failed\nCa 1 \"a\"\nCa 1 \"b\"\n[1] \"a\"[1] 4xqdr\n#sim flow f a b",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct bare_sim *bare = bare_sim_attach(sim_from_text(texts[i], "t", &(struct error){0}));
        assert_rate(bare, "b", "4x QDR");
        assert_true(sim_remove_flow(bare->sim, "f"));
        bare_sim_close(bare);
    }
}

static void assert_refused(const char *text, const char *message)
{
    struct error error;
    assert_null(sim_from_text(text, "t", &error));
    if (!strstr(error.text, message))
        fail_msg("\"%s\" lacks \"%s\"", error.text, message);
}

static void errors_name_the_line_and_the_cause(void **state)
{
    (void)state;
    assert_refused("# nothing\n", "t: it has no nodes");
    assert_refused("qos \033TRUE", "t:1: \"qos ?TRUE\" is no line of");
    assert_refused("[1] \"a\"[1]", "t:1: a port comes before");
    assert_refused("Ca 1 \"a\"\n\n[1] \"b\"[1]", "t:3: no node is called \"b\"");
    assert_refused("Ca 1 \"a\"\n[1] \"a", "t:2: a cable needs both its ends");
    assert_refused("Ca 1 \"a\"\n[2] \"a\"[1]", "t:2: \"a\" has ports 1 to 1, and no port 2");
    assert_refused("Ca 1 \"a\"\n[1] \"a\"[1]", "cabled to itself");
    assert_refused("Ca 1 \"a\"\nCa 1 \"a\"", "t:2: \"a\" is declared already, on line 1");
    assert_refused("caguid=5\nCa 1 \"a\"\ncaguid=5\nCa 1 \"b\"", "t:4: \"b\" needs a GUID");
    assert_refused("Ca 1 \"a\"\n[1](7) \"b\"[1](7)\nCa 1 \"b\"", "the same port GUID");
    assert_refused("Switch 3 \"s\"\n[1] \"s\"[2]\n[3] \"s\"[2]", "t:3: s/P2 is cabled to s/P1");
    assert_refused("include \"more\"", "include and aliases are not read");
    assert_refused("Ca 1 \"a\" # \"x\"\nCa 1 \"b\" # \"x\"\n#sim focus x", "or several");
    assert_refused("Ca 1 \"a\"\n#sim flow f a z", "t:2: no node is called \"z\"");
    assert_refused("Ca 1 \"a\"\n#sim flow f a a sl=16", "sl is 16, but the most is 15");
    assert_refused("Ca 1 \"a\"\n#sim device a vls=3", "not \"vls=3\"");
    assert_refused("Switch 1 \"s\"\n#sim manager s\n#sim torus 0:1 0:1", "round a ring");
}

/* Switches in a row, each cabled to the one before if `chained`. */
static char *many_switches(unsigned count, unsigned ports, bool chained)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (unsigned i = 0; i < count; i++) {
        fprintf(out, "Switch %u \"s%u\"\n", ports, i);
        if (chained && i)
            fprintf(out, "[1] \"s%u\"[2]\n", i - 1);
    }
    fclose(out);
    return text;
}

static void assert_limit(unsigned most, unsigned ports, bool chained, const char *message)
{
    char *within = many_switches(most, ports, chained);
    char *past = many_switches(most + 1, ports, chained);
    struct bare_sim *bare = bare_sim_attach(sim_from_text(within, "t", &(struct error){0}));
    assert_int_equal(bare->fabric->nodes.count, chained ? most : 1);
    bare_sim_close(bare);
    assert_refused(past, message);
    free(within);
    free(past);
}

static void limits(void **state)
{
    (void)state;
    assert_limit(FABRIC_MAX_HOPS + 1, FABRIC_MAX_PORTS, true, "64 hops from s0/P0");
    assert_limit(FABRIC_MAX_LID, 1, false, "t:49152: one node too many");
    assert_refused("Switch 255 \"s\"", "1 to 254 ports, not 255");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grouped_dump),
        cmocka_unit_test(a_net_file_gets_made_up_traffic),
        cmocka_unit_test(files_as_people_save_them),
        cmocka_unit_test(errors_name_the_line_and_the_cause),
        cmocka_unit_test(limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
