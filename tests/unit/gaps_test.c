/* Asking again for what a discovery missed, and telling of what stays missing. */
#include "support/push_rig.h"

#include "sm/mad/gaps.h"

#include <infiniband/mad.h>

/* The worst that a discovery which succeeds can give. */
static struct fabric *only_the_local_node(const struct fabric *whole)
{
    const struct node *real = whole->local->node;
    struct fabric *fabric = fabric_new();
    struct node *node = fabric_add_node(fabric, real->guid, real->type, real->port_count, "");
    fabric->local = &node->ports[whole->local->number];
    fabric->local->guid = whole->local->guid;
    fabric_index(fabric);
    return fabric;
}

static struct fabric *fill(struct session *session, struct fabric *found)
{
    found = gaps_fill(session->engine, found, 0, &(struct error){0});
    assert_non_null(found);
    return found;
}

static void assert_same_port(const struct port *found, const struct port *real)
{
    assert_int_equal(found->known, real->known);
    assert_int_equal(found->guid, real->guid);
    assert_int_equal(found->lid, real->lid);
    assert_int_equal(found->state, real->state);
    assert_string_equal(link_rate_text(found->rate).text, link_rate_text(real->rate).text);
    assert_string_equal(found->peer ? port_name(found->peer).text : "",
                        real->peer ? port_name(real->peer).text : "");
}

static void all_is_found_though_a_third_of_the_packets_are_lost(void **state)
{
    struct push_rig *rig = *state;
    const struct fabric *whole = rig->session->fabric;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        sim_set_faults(rig->sim, &(struct sim_faults){seed, .drop_request = 0.3});
        struct fabric *found = fill(rig->session, only_the_local_node(whole));
        assert_int_equal(gaps_count(found), 0);
        assert_int_equal(found->nodes.count, whole->nodes.count);
        for (size_t i = 1; i < found->nodes.count; i++)
            assert_true(found->nodes.at[i - 1]->guid < found->nodes.at[i]->guid);
        fabric_each_port (real, whole) {
            const struct node *node = fabric_node_by_guid(found, real->node->guid);
            assert_int_equal(node->sw.linear_cap, real->node->sw.linear_cap);
            assert_same_port(&node->ports[real->number], real);
        }
        fabric_free(found);
    }
}

static void a_whole_discovery_costs_nothing_more(void **state)
{
    struct push_rig *rig = *state;
    uint64_t before = sim_counts(rig->sim).mads;
    assert_true(session_rediscover(rig->session, &(struct error){0}));
    assert_int_equal(sim_counts(rig->sim).mads, before);
}

static void assert_gaps(struct push_rig *rig, struct fabric *found, const char *part)
{
    struct error text = {""};
    found = fill(rig->session, found);
    gaps_append(found, &text);
    assert_contains(text.text, part);
    fabric_free(found);
}

static void each_gap_has_its_own_reason(void **state)
{
    struct push_rig *rig = *state;
    const struct fabric *whole = rig->session->fabric;
    struct sim_faults faults = {.drop_request = 1, .node = sim_port_named(rig->sim, "h1")};
    sim_set_faults(rig->sim, &faults);
    assert_gaps(rig, only_the_local_node(whole), "nothing answers behind b/P1 (1 link)");
    faults.attribute = IB_ATTR_PORT_INFO;
    sim_set_faults(rig->sim, &faults);
    assert_gaps(rig, only_the_local_node(whole), "no answer from h1/P1 (1 port)");
    faults.attribute = IB_ATTR_SWITCH_INFO;
    faults.node = sim_port_named(rig->sim, "tail");
    sim_set_faults(rig->sim, &faults);
    assert_gaps(rig, only_the_local_node(whole), "no answer from tail/P0 (1 port)");

    /* As libibnetdisc leaves two hosts that have one GUID. */
    sim_set_faults(rig->sim, NULL);
    struct fabric *found = fill(rig->session, only_the_local_node(whole));
    struct port *first = fabric_port_by_guid(found, rig_port(rig->session, "h1")->guid);
    struct port *second = fabric_port_by_guid(found, rig_port(rig->session, "h2")->guid);
    first->peer->peer = NULL;
    first->peer = NULL;
    struct port *taken = second->peer;
    taken->peer = second->peer = NULL;
    fabric_cable(first, taken);
    assert_gaps(rig, found, "behind b/P1 (1 link): its GUID is also seen elsewhere");
}

static void every_result_that_a_gap_affects_names_it(void **state)
{
    static const struct {
        const char *line;
        enum status status;
    } affected[] = {
        {"show", STATUS_OK},      {"show ca", STATUS_OK},  {"show h1", STATUS_USAGE},
        {"diff", STATUS_FAILED},  {"diff all", STATUS_OK}, {"diff h*", STATUS_OK},
        {"check", STATUS_FAILED}, {"counters", STATUS_OK}, {"sample all", STATUS_OK},
        {"apply all", STATUS_OK},
    };
    struct push_rig *rig = *state;
    sim_set_silent(rig->sim, sim_port_named(rig->sim, "h1"), true);
    rig->options.files.path[CONFIG_OPENSM] = rig_file(rig_folder(), "opensm.conf", "qos TRUE\n");
    push_rig_restart(rig);
    struct session *session = rig->session;
    rig_run(session, "apply");
    for (size_t i = 0; i < COUNT_OF(affected); i++) {
        struct rig_answer answer = rig_run(session, "%s", affected[i].line);
        assert_contains(answer.result.text, "incomplete: nothing answers behind b/P1 (1 link)");
        assert_int_equal(answer.status, affected[i].status);
    }
    assert_lacks(rig_ok(session, "diff h2").result.text, "incomplete");
    assert_contains(rig_ok(session, "show --json").output, "\"reason\": \"the node has hung");

    rig_ok(session, "set ca limit 3");
    struct rig_answer pushed = rig_ok(session, "push --force");
    assert_contains(pushed.result.text, "verified only on the ports that were found");
    assert_contains(pushed.result.text, "nothing answers behind b/P1");

    sim_set_silent(rig->sim, sim_port_named(rig->sim, "h1"), false);
    assert_true(session_rediscover(session, &(struct error){0}));
    assert_string_equal(rig_ok(session, "show").result.text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(all_is_found_though_a_third_of_the_packets_are_lost),
        PUSH_RIG_TEST(a_whole_discovery_costs_nothing_more),
        PUSH_RIG_TEST(each_gap_has_its_own_reason),
        PUSH_RIG_TEST(every_result_that_a_gap_affects_names_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
