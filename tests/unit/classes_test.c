/* Planning classes on ports of unlike MTUs, table sizes and VLs, and beside a site's own rules. */
#include "qos/base/rng.h"
#include "qos/check.h"
#include "qos/config/match.h"
#include "qos/workspace/draft.h"
#include "support/rig.h"

enum {
    HOSTS = 4,
    SEEDS = 40,
    LUSTRE_SERVICE = 0x10603db,
};

struct bench {
    struct fabric *fabric;
    struct workspace *workspace;
    struct error result;
};

static void fit_out(struct port *port, struct rng *rng)
{
    port->known = true;
    port->state = LINK_ACTIVE;
    port->capabilities = CAP_SL_MAPPING;
    port->guid = port->node->guid;
    port->mtu = port->mtu_cap = 4096 >> rng_below(rng, 5);
    port->vls = port->vl_cap = 4 << rng_below(rng, 2);
    port->low_cap = port->high_cap = 8 << rng_below(rng, 4);
}

static struct bench open_bench(uint64_t seed, const char *policy, const char *partitions)
{
    struct rng rng = {seed};
    struct fabric *fabric = fabric_new();
    struct node *leaf = fabric_add_node(fabric, 0x100, NODE_SWITCH, HOSTS, "leaf");
    for (unsigned i = 1; i <= HOSTS; i++) {
        struct node *host = fabric_add_node(fabric, i, NODE_CA, 1, label_printf("h%u", i).text);
        fit_out(&host->ports[1], &rng);
        fit_out(&leaf->ports[i], &rng);
        fabric_cable(&host->ports[1], &leaf->ports[i]);
    }
    fabric->local = leaf->ports[1].peer;
    fabric_index(fabric);
    struct bench bench = {
        fabric, workspace_new(config_from_texts((const char *[]){"", policy, partitions}))};
    workspace_attach(bench.workspace, fabric);
    return bench;
}

static void close_bench(struct bench *bench)
{
    workspace_free(bench->workspace);
    fabric_free(bench->fabric);
}

static bool set(struct bench *bench, struct label text)
{
    char *words[8], *rest = text.text;
    struct class_change change = {words};
    while (rest)
        words[change.count++] = strsep(&rest, " ");
    return classes_stage(bench->workspace, &change, &bench->result);
}

static unsigned sl_of(const struct bench *bench, const char *name)
{
    const struct qos_level *level = policy_level(&workspace_edited(bench->workspace)->policy, name);
    assume(level);
    return level->sl;
}

static unsigned sl_for(const struct bench *bench, unsigned pkey, uint64_t service_id)
{
    struct subnet *subnet = subnet_new(workspace_edited(bench->workspace), bench->fabric, NULL);
    struct path_request request = {fabric_port_by_guid(bench->fabric, 1),
                                   fabric_port_by_guid(bench->fabric, 2),
                                   .has_pkey = true,
                                   .has_service_id = service_id,
                                   .pkey = pkey,
                                   .service_id = service_id};
    struct path_answer answer = path_match(subnet, &request, NULL);
    subnet_free(subnet);
    assert_int_equal(answer.refusal, PATH_GRANTED);
    return answer.sl;
}

static void expect_floor(const struct bench *bench, unsigned sl, double percent)
{
    fabric_each_port (port, bench->fabric) {
        struct arbitration tables;
        if (!port->number)
            continue;
        assume(port_arbitration(port, STAGE_DRAFT, &tables));
        struct prediction got = arbiter_predict(&tables, port_mapped_vls(port, STAGE_DRAFT),
                                                port->mtu, LOW_TURN_PACKET);
        assert_true(100 * got.share[port_row(port, STAGE_DRAFT, 0)->vl[sl]] >= percent - 1e-6);
    }
}

static void floors_hold_on_every_kind_of_port(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct rng rng = {seed};
        struct bench bench = open_bench(seed, NULL, NULL);
        unsigned lustre = 1 + rng_below(&rng, 40), nccl = 1 + rng_below(&rng, 35);
        if (!set(&bench, label_printf("lustre=%u nccl=%u ipoib=5", lustre, nccl)))
            fail_msg("seed %u: %s", (unsigned)seed, bench.result.text);
        expect_floor(&bench, sl_of(&bench, "lustre"), lustre);
        expect_floor(&bench, sl_of(&bench, "nccl"), nccl);
        expect_floor(&bench, sl_of(&bench, "ipoib"), 5);
        expect_floor(&bench, 0, 0.1);
        close_bench(&bench);
    }
}

static void a_site_s_ipoib_rule_is_adopted_and_does_not_swallow_lustre(void **state)
{
    (void)state;
    struct bench bench = open_bench(1, "qos-ulps\ndefault : 0\nipoib : 5\nend-qos-ulps\n", NULL);
    assert_true(set(&bench, (struct label){"ipoib=10 lustre=30"}));
    assert_int_equal(sl_of(&bench, "ipoib"), 5);
    assert_int_equal(sl_for(&bench, 0xffff, 0), 5);
    assert_int_equal(sl_for(&bench, 0xffff, LUSTRE_SERVICE), 1);
    const struct config *config = workspace_edited(bench.workspace);
    assert_int_equal(partition_broadcast(config->partitions.in_force.at)->flags.sl, 5);
    close_bench(&bench);
}

static void partitions_keep_their_sl_or_become_classes(void **state)
{
    (void)state;
    struct bench bench = open_bench(1, NULL,
                                    "Default=0x7fff, ipoib : ALL=full;\n"
                                    "red=0x1, ipoib, sl=7 : ALL=full;\n"
                                    "blue=0x2, ipoib : ALL=full;\n");
    assert_true(set(&bench, (struct label){"ipoib=10"}));
    assert_int_equal(sl_for(&bench, 0x8001, 0x1060050), 7);
    assert_int_equal(sl_for(&bench, 0x8002, 0), sl_of(&bench, "ipoib"));
    assert_true(set(&bench, (struct label){"tenant=20@partition:blue red=20"}));
    assert_int_equal(sl_of(&bench, "red"), 7);
    assert_int_equal(sl_for(&bench, 0x8002, 0), sl_of(&bench, "tenant"));
    assert_int_equal(sl_for(&bench, 0x8002, 0x1060050), sl_of(&bench, "tenant"));
    assert_int_equal(sl_for(&bench, 0xffff, 0), sl_of(&bench, "ipoib"));
    assert_int_equal(sl_for(&bench, 0xffff, 0x1060050), 0);
    close_bench(&bench);
}

static void a_plan_is_made_once_and_a_refusal_changes_nothing(void **state)
{
    (void)state;
    struct bench bench = open_bench(2, NULL, NULL);
    struct label words = {"lustre=30 ipoib=10 disks=20@hosts:h3 default=15"};
    assert_true(set(&bench, words));
    assert_true(set(&bench, words));
    struct config *first = config_copy(workspace_edited(bench.workspace));
    assert_true(set(&bench, words));
    assert_false(set(&bench, (struct label){"lustre=35 nccl=90"}));
    assert_int_equal(config_differences(first, workspace_edited(bench.workspace)), 0);
    expect_floor(&bench, 0, 15);
    config_free(first);
    close_bench(&bench);
}

static void a_stray_port_among_its_like_gets_the_plan_too(void **state)
{
    (void)state;
    struct bench bench = open_bench(3, NULL, NULL);
    fabric_each_port (port, bench.fabric) {
        port->mtu = port->mtu_cap = 4096;
        port->vls = port->vl_cap = port->low_cap = port->high_cap = 8;
    }
    assert_true(set(&bench, (struct label){"lustre=30"}));
    fabric_each_port (port, bench.fabric)
        slots_overlay(port, &port->live, &port->draft);
    struct port *stray = fabric_port_by_guid(bench.fabric, 3)->peer;
    const struct sl2vl *row = stray->live.every_row;
    struct port_list one = {&stray, 1};
    struct edit edit = {TABLE_SL2VL, .one_input = true, .input = 2};
    assert_true(draft_stage(bench.workspace, &one, &edit, &(struct staging){0}, &bench.result));
    assert_ptr_not_equal(port_row(stray, STAGE_DRAFT, 2), row);

    assert_true(set(&bench, (struct label){"lustre=60"}));
    assert_ptr_equal(port_row(stray, STAGE_DRAFT, 2), row);
    expect_floor(&bench, sl_of(&bench, "lustre"), 60);
    close_bench(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floors_hold_on_every_kind_of_port),
        cmocka_unit_test(a_site_s_ipoib_rule_is_adopted_and_does_not_swallow_lustre),
        cmocka_unit_test(partitions_keep_their_sl_or_become_classes),
        cmocka_unit_test(a_stray_port_among_its_like_gets_the_plan_too),
        cmocka_unit_test(a_plan_is_made_once_and_a_refusal_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
