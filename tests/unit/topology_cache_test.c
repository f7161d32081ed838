/* The topology cache: its format, and the excerpts that are discovered by it. */
#include "sm/session/topology_cache.h"

#include "sm/mad/smp.h"
#include "sm/sim/control.h"
#include "support/nets.h"
#include "support/rig.h"

#include <inttypes.h>

enum {
    REALM = 7
};

/* A fabric that another SM has brought up, and a state folder with its topology. */
static struct session_options cached_fabric(char *net)
{
    struct error error;
    const char *folder = rig_folder();
    struct sim *sim = sim_open_topology(rig_file(folder, "net", net), &error);
    free(net);
    if (!sim)
        fail_msg("%s", error.text);
    sim_bring_up(sim);
    sim_set_other_sm(sim, sim_port_named(sim, "h1"), 0, MANAGER_MASTER);
    struct session_options options = {
        .sim = sim, .state_dir = folder, .stepped_clock = true, .files.no_defaults = true};
    session_close(rig_open(options));
    return options;
}

static struct session *open_named(struct session_options options, const char *target)
{
    struct error error;
    struct session *session = session_open(&options, &error);
    if (!session || !session_attach_named(session, target, &error))
        fail_msg("%s", error.text);
    return session;
}

static void expect_discovery(struct session_options options, const char *target, const char *why)
{
    struct session *session = open_named(options, target);
    if (session->is_excerpt || (why && !rig_logged(session, why)))
        fail_msg("%s: no discovery for the reason \"%s\"", target, why ? why : "");
    session_close(session);
}

/* What a command from the shell prints; to be freed. */
static char *shell_output(struct session *session, const char *line)
{
    char *output;
    size_t length;
    struct error result;
    struct front_end front = {session, CALLER_SHELL, open_memstream(&output, &length)};
    enum status status = command_run_line(&front, line, &result);
    fprintf(front.out, "%d %s", status, result.text);
    fclose(front.out);
    return output;
}

/* Called with the lock of `whole`. A thread holds one session's lock at a time. */
static void expect_same_answers(struct session *whole, struct session_options options,
                                const char *target)
{
    static const char *const commands[] = {"show", "show --json", "links", "predict --json"};
    char *wanted[COUNT_OF(commands)];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        wanted[i] = shell_output(whole, label_printf("%s %s", commands[i], target).text);
    lock_release(&whole->lock);
    struct session *part = open_named(options, target);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *got = shell_output(part, label_printf("%s %s", commands[i], target).text);
        assert_string_equal(got, wanted[i]);
        assert_true(part->is_excerpt);
        free(wanted[i]);
        free(got);
    }
    session_close(part);
    lock_take(&whole->lock);
}

static void compare_every_node(char *net)
{
    struct session_options options = cached_fabric(net);
    struct session *whole = rig_open(options);
    fabric_each_node (node, whole->fabric) {
        struct label target =
            label_printf("0x%" PRIx64 "%s", node->guid, node->index % 2 ? "/P1" : "");
        expect_same_answers(whole, options, target.text);
    }
    session_close(whole);
    sim_close(options.sim);
}

static void an_excerpt_answers_as_a_discovery_does(void **state)
{
    (void)state;
    compare_every_node(net_with_aggregation_nodes(2, 2));
    compare_every_node(net_two_levels(3, 2, 2, 2));
    for (uint64_t seed = 1; seed <= 3; seed++)
        compare_every_node(net_irregular(seed, 8, 5));
}

static void an_excerpt_holds_only_what_has_answered_and_takes_no_set(void **state)
{
    (void)state;
    struct session_options options = cached_fabric(net_three_levels(4, 4));
    struct session *session = open_named(options, "h63");
    struct error error;
    assert_true(session->is_excerpt);
    assert_in_range(session->fabric->nodes.count, 7, 10);
    assert_in_range(engine_counts(session->engine).sent, 20, 60);

    struct mad_request set = {0};
    smp_set_sl2vl(&set, rig_port(session, "h63"), 0, &(struct sl2vl){0});
    assert_int_equal(engine_call(session->engine, &set).outcome, MAD_READ_ONLY);
    assert_int_equal(sim_counts(options.sim).sets, 0);

    assume(session_attach(session, &error));
    assert_int_equal(fabric_count_nodes(session->fabric, NODE_CA), 64);
    assert_false(rig_logged(session, "came up"));
    assert_int_equal(engine_call(session->engine, &set).outcome, MAD_OK);
    session_close(session);
    sim_close(options.sim);
}

static void only_nodes_named_one_by_one_make_an_excerpt(void **state)
{
    (void)state;
    static const char *const few[] = {"leaf1", "leaf1/P2", "h2,h3/P1,spine0", "lid:3"};
    static const char *const many[] = {"all",     "ca",          "leaves",    "h*",     "h[2-3]",
                                       "level:2", "under:leaf1", "h2,spines", "nobody", ""};
    struct session_options options = cached_fabric(net_two_levels(2, 1, 1, 10));
    for (size_t i = 0; i < COUNT_OF(few); i++) {
        struct session *session = open_named(options, few[i]);
        assert_true(session->is_excerpt);
        session_close(session);
    }
    for (size_t i = 0; i < COUNT_OF(many); i++)
        expect_discovery(options, many[i], NULL);
    expect_discovery(options, "h0,h1,h2,h3,h4,h5,h6,h7,h8,h9,h10,h11,h12,h13,h14,h15,h16",
                     "more than a few");
    options.files.path[CONFIG_OPENSM] =
        rig_file(options.state_dir, "opensm.conf", "routing_engine torus-2QoS\n");
    expect_discovery(options, "leaf1", NULL);
    sim_close(options.sim);
}

static void a_change_on_the_way_brings_discovery(void **state)
{
    (void)state;
    struct session_options options = cached_fabric(net_two_levels(2, 2, 1, 2));
    struct sim *sim = options.sim;
    sim_set_cable(sim, sim_port_named(sim, "leaf0/P3"), false);
    expect_discovery(options, "h3", "not going by the topology cache");
    sim_set_cable(sim, sim_port_named(sim, "h2"), false);
    expect_discovery(options, "leaf1/P2", "not going by the topology cache");
    sim_set_silent(sim, sim_port_named(sim, "h3"), true);
    expect_discovery(options, "h3", "not going by the topology cache");
    sim_close(sim);
}

static void a_master_never_reads_the_cache(void **state)
{
    (void)state;
    struct session_options options = cached_fabric(net_two_levels(2, 1, 1, 2));
    sim_set_other_sm(options.sim, sim_port_named(options.sim, "h1"), -1, 0);
    options.master = true;
    struct session *session = open_named(options, "h3");
    assert_false(session->is_excerpt);
    assert_null(topology_cache_load(session));
    session_close(session);
    sim_close(options.sim);
}

static char *odd_fabric_text(size_t *length)
{
    struct fabric *fabric = fabric_new();
    struct node *hub = fabric_add_node(fabric, 0x10, NODE_SWITCH, 3, "50% \x1b[2J\n\xff ");
    struct node *host = fabric_add_node(fabric, UINT64_MAX, NODE_CA, 2, "");
    fabric_cable(&hub->ports[1], &host->ports[2]);
    fabric_cable(&hub->ports[2], &hub->ports[3]);
    fabric->local = &host->ports[2];
    fabric->local->m_key = 0x5ec2e7;
    char *text = topology_format(fabric, REALM, length);
    fabric_free(fabric);
    return text;
}

static void odd_names_and_cables_come_back_and_no_key_is_kept(void **state)
{
    (void)state;
    struct error error;
    size_t length;
    char *text = odd_fabric_text(&length);
    assert_null(strstr(text, "5ec2e7"));
    assert_null(strchr(text, '\x1b'));
    struct fabric *fabric = topology_parse(text, length, REALM, &error);
    assume(fabric);
    struct node *hub = fabric->nodes.at[0];
    assert_string_equal(hub->description, "50% \x1b[2J\n\xff ");
    assert_ptr_equal(hub->ports[2].peer, &hub->ports[3]);
    assert_ptr_equal(hub->ports[1].peer, fabric->local);
    assert_int_equal(fabric->local->node->guid, UINT64_MAX);
    fabric_free(fabric);
    free(text);
}

static void a_damaged_newer_or_foreign_text_is_refused(void **state)
{
    (void)state;
    struct error error;
    size_t length;
    char *text = odd_fabric_text(&length);
    for (size_t at = 0; at < length; at++) {
        assert_null(topology_parse(text, at, REALM, &error));
        text[at] ^= 1;
        assert_null(topology_parse(text, length, REALM, &error));
        text[at] ^= 1;
    }
    assert_null(topology_parse(text, length, REALM + 1, &error));
    assert_contains(error.text, "another fabric's");
    *strchr(text, '1') = '2';
    assert_null(topology_parse(text, length, REALM, &error));
    assert_contains(error.text, "version 2");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_excerpt_answers_as_a_discovery_does),
        cmocka_unit_test(an_excerpt_holds_only_what_has_answered_and_takes_no_set),
        cmocka_unit_test(only_nodes_named_one_by_one_make_an_excerpt),
        cmocka_unit_test(a_change_on_the_way_brings_discovery),
        cmocka_unit_test(a_master_never_reads_the_cache),
        cmocka_unit_test(odd_names_and_cables_come_back_and_no_key_is_kept),
        cmocka_unit_test(a_damaged_newer_or_foreign_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
