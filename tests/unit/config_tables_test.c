/* From the files to each port's tables, and back. */
#include "qos/config/match.h"
#include "qos/model/target.h"
#include "qos/workspace/draft.h"
#include "support/random_config.h"
#include "support/small_fabric.h"
#include "support/testing.h"

#define GROUPS                                                                                     \
    "qos-ulps default:0 end-qos-ulps\nport-groups\n"                                               \
    "port-group\nname: disks\nport-guid: 0xc00031\nend-port-group\n"                               \
    "port-group\nname: a\nport-guid: 0xaa0000\nend-port-group\n"                                   \
    "port-group\nname: uplink\nport-name: leaf-a/P3\nend-port-group\nend-port-groups\n"
#define ALL_ON(vl)                                                                                 \
#vl "," #vl "," #vl "," #vl "," #vl "," #vl "," #vl "," #vl "," #vl "," #vl "," #vl "," #vl    \
        "," #vl "," #vl "," #vl "," #vl

static struct fabric *fabric;
static struct workspace *workspace;
static const struct config *config;

static void begin(const char *opensm, const char *policy, const char *partitions)
{
    fabric = small_fabric();
    workspace = workspace_new(config_from_texts((const char *[]){opensm, policy, partitions}));
    workspace_attach(workspace, fabric);
    config = workspace_edited(workspace);
}

static int end(void **state)
{
    (void)state;
    workspace_free(workspace);
    fabric_free(fabric);
    return 0;
}

static struct port_list ports_named(const char *target)
{
    struct port_list ports = {0};
    struct error error;
    if (!target_ports(fabric, config, target, &ports, &error))
        fail_msg("%s", error.text);
    return ports;
}

static struct port *port_named(const char *target)
{
    struct port_list ports = ports_named(target);
    struct port *port = ports.at[0];
    vec_free(&ports);
    return port;
}

static struct file_tables tables_of(const struct port *port)
{
    struct file_tables tables;
    struct subnet *subnet = subnet_new(config, fabric, NULL);
    subnet_port_tables(subnet, port, &tables);
    subnet_free(subnet);
    return tables;
}

static struct sl2vl row_of(const struct port *port, unsigned input)
{
    struct subnet *subnet = subnet_new(config, fabric, NULL);
    struct sl2vl row = subnet_port_row(subnet, port, input);
    subnet_free(subnet);
    return row;
}

static void assert_low(const char *target, const char *wanted)
{
    struct file_tables tables = tables_of(port_named(target));
    assert_string_equal(vlarb_format(&tables.arbitration.low).text, wanted);
}

static void stage_low(const char *target, const char *text)
{
    struct port_list ports = ports_named(target);
    struct edit edit = {TABLE_LOW};
    struct staging staging;
    struct error error;
    assume(vlarb_parse(text, &edit.value.vlarb, &error) &&
           draft_stage(workspace, &ports, &edit, &staging, &error));
    vec_free(&ports);
}

static struct table_export save_with(struct table_export export)
{
    struct error error;
    struct config *edited = config_copy(config),
                  *files = workspace_export(workspace, &export, &error);
    assume(files);
    workspace_mark_saved(workspace, edited, files, ALL_FILES);
    config_free(edited);
    config_free(files);
    assert_int_equal(findings_count(&config->findings, SEVERITY_ERROR), 0);
    return export;
}

static struct table_export save(void)
{
    return save_with((struct table_export){0});
}

static void test_tables_are_folded_and_cut(void **state)
{
    (void)state;
    begin("qos_vlarb_low 0:1,1:2,2:3,3:4\nqos_sl2vl 0,1,2,3,15\n", NULL, NULL);
    struct port *port = port_named("gpu01");
    port->vls = 2;
    port->low_cap = 3;
    assert_low("gpu01", "0:1,1:2,0:3");
    assert_memory_equal(tables_of(port).row.vl, "\0\1\0\1\17\0", 6);
}

static void test_a_torus_translates_for_hosts_and_keeps_its_maps(void **state)
{
    (void)state;
    begin("routing_engine torus-2QoS,no_fallback\nqos_vlarb_low 0:8,1:8,4:32,5:32\n", NULL, NULL);
    assert_low("leaf-a/P3", "0:8,1:8,4:32,5:32");
    assert_low("leaf-a/P1", "0:8,1:32");
    assert_false(tables_of(port_named("gpu01")).programs[TABLE_SL2VL]);
}

static void test_port_0_takes_swes_row_for_other_inputs(void **state)
{
    (void)state;
    begin("qos_sw0_sl2vl 1\nqos_swe_sl2vl 2\n", NULL, NULL);
    struct port *port = port_named("leaf-a/P0");
    assert_true(tables_of(port).rows_differ);
    assert_int_equal(row_of(port, 0).vl[0], 1);
    assert_int_equal(row_of(port, 3).vl[0], 2);
}

static void test_later_scopes_win(void **state)
{
    (void)state;
    begin("qos_vlarb_low 0:1\n",
          GROUPS "qos-setup vlarb-tables\n"
                 "vlarb-scope\ngroup: a\nvlarb-low: 0:2\nvlarb-low: 1:2\nend-vlarb-scope\n"
                 "vlarb-scope\ngroup: uplink\nacross: disks\nvlarb-low: 0:3\nend-vlarb-scope\n"
                 "end-vlarb-tables sl2vl-tables\n"
                 "sl2vl-scope\ngroup: a\nfrom: 1\nto: 2-3\nsl2vl-table: " ALL_ON(
                     1) "\nend-sl2vl-scope\n"
                        "sl2vl-scope\nacross-from: disks\nsl2vl-table: " ALL_ON(
                            2) "\nend-sl2vl-scope\n"
                               "sl2vl-scope\ngroup: uplink\nsl2vl-table: " ALL_ON(
                                   3) "\nend-sl2vl-scope\n"
                                      "end-sl2vl-tables end-qos-setup\n",
          NULL);
    assert_low("leaf-a/P1", "0:2,1:2");
    assert_low("leaf-a/P3", "0:3");
    assert_low("leaf-b/P1", "0:3");
    assert_low("oss01", "0:1");
    assert_true(tables_of(port_named("leaf-a/P2")).rows_differ);
    assert_int_equal(row_of(port_named("leaf-a/P2"), 1).vl[0], 1);
    assert_int_equal(row_of(port_named("leaf-a/P2"), 3).vl[0], 0);
    assert_false(tables_of(port_named("leaf-a/P3")).rows_differ);
    assert_int_equal(row_of(port_named("leaf-a/P3"), 1).vl[0], 3);
    assert_int_equal(row_of(port_named("leaf-b/P3"), 1).vl[0], 2);
    assert_int_equal(row_of(port_named("leaf-b/P3"), 2).vl[0], 0);
}

static void test_a_whole_type_gets_a_key(void **state)
{
    (void)state;
    begin("qos FALSE # off\nqos_vlarb_low 0:1 # all\n", NULL, NULL);
    port_named("gpu02")->vls = 2;
    stage_low("ca", "0:4,3:8");
    assert_true(save().qos_switched_on);
    assert_string_equal(config->documents->text,
                        "qos TRUE # off\nqos_vlarb_low 0:1 # all\nqos_ca_vlarb_low 0:4,3:8\n");
    assert_false(config->policy.present);
}

static void test_all_ports_get_the_plain_key(void **state)
{
    (void)state;
    begin("qos TRUE\nqos_vlarb_low 0:1 # all\n", NULL, NULL);
    stage_low("all", "1:8");
    assert_int_equal(save().keys, 1);
    assert_string_equal(config->documents->text, "qos TRUE\nqos_vlarb_low 1:8 # all\n");
}

static void test_scopes_come_and_go_with_single_ports(void **state)
{
    (void)state;
    begin("qos TRUE\n", NULL, "lab=5, sl=3 : ALL=full;\n");
    stage_low("leaf-a/P3", "0:7");
    save();
    stage_low("leaf-a/P3", "0:9");
    assert_int_equal(save().scopes, 1);
    assert_int_equal(config->policy.scopes.count, 1);
    assert_low("leaf-a/P3", "0:9");
    assert_int_equal(tables_of(port_named("leaf-a/P2")).written.origin[TABLE_LOW].file,
                     CONFIG_FILES);

    struct subnet *subnet = subnet_new(config, fabric, NULL);
    struct path_request request = {port_named("gpu01"), port_named("oss01"), .has_pkey = true,
                                   .pkey = 5};
    assert_int_equal(path_match(subnet, &request, NULL).sl, 3);
    subnet_free(subnet);

    stage_low("swe", "0:5");
    save();
    assert_int_equal(config->policy.scopes.count + config->policy.groups.count, 0);
    assert_low("leaf-a/P3", "0:5");
}

static void test_a_saved_table_does_not_undo_a_later_edit(void **state)
{
    (void)state;
    begin("qos TRUE\n", NULL, NULL);
    stage_low("ca", "0:7");
    save();
    const char *edited = "qos TRUE\nqos_ca_vlarb_low 0:8\n";
    workspace_set_text(workspace, CONFIG_OPENSM, (struct slice){edited, strlen(edited)});
    save();
    assert_string_equal(config->documents->text, edited);
}

static void test_no_files_are_made_from_the_live_tables(void **state)
{
    (void)state;
    begin(NULL, NULL, NULL);
    fabric_each_port (port, fabric) {
        port->vls = 4;
        port->live.low =
            fabric_vlarb(fabric, &(struct vlarb){1, {{0, port->guid == 0xc00021 ? 9 : 3}}});
    }
    save();
    assert_string_equal(config->documents->text, "qos TRUE\nmax_op_vls 3\nqos_vlarb_low 0:3\n");
    assert_low("gpu02", "0:9");
}

static void edit_at_random(struct rng *rng)
{
    static const char *const targets[] = {"all",       "ca",        "swe",   "sw0",  "leaf-a",
                                          "leaf-b/P0", "leaf-b/P3", "gpu0*", "mds01"};
    struct type_tables tables = {
        {.low = {2, {{rng_below(rng, 8), 4}, {1, rng_below(rng, 3)}}}, .limit = rng_below(rng, 3)},
        {{rng_below(rng, 8), 1}}};
    tables.arbitration.high = tables.arbitration.low;
    struct edit edit = {rng_below(rng, TABLE_KINDS)};
    edit.value = table_value_of(edit.kind, table_get(&tables, edit.kind));
    edit.one_input = edit.kind == TABLE_SL2VL && random_chance(rng, 50);
    edit.input = rng_below(rng, 4);
    struct port_list ports = ports_named(RANDOM_OF(rng, targets));
    draft_stage(workspace, &ports, &edit, &(struct staging){0}, &(struct error){""});
    vec_free(&ports);
}

/* Each port has its edit, or else what `original` gave it. */
static void check_every_port(const struct config *original)
{
    struct subnet *before = subnet_new(original, fabric, NULL);
    fabric_each_port (port, fabric) {
        struct file_tables old, now = tables_of(port);
        subnet_port_tables(before, port, &old);
        assert_memory_equal(&now.arbitration.low,
                            port->draft.low ? port->draft.low : &old.arbitration.low,
                            sizeof(struct vlarb));
        assert_memory_equal(&now.arbitration.high,
                            port->draft.high ? port->draft.high : &old.arbitration.high,
                            sizeof(struct vlarb));
        assert_int_equal(now.arbitration.limit,
                         port->draft.limit >= 0 ? port->draft.limit : old.arbitration.limit);
        for (unsigned input = 0; input < port_input_count(port); input++) {
            const struct sl2vl *edited = tables_row(&port->draft, input);
            struct sl2vl was = subnet_port_row(before, port, input);
            if (edited || port->number || !input)
                assert_memory_equal(row_of(port, input).vl, edited ? edited : &was, SL_COUNT);
        }
    }
    subnet_free(before);
}

static void test_random_edits_come_back_from_the_files(void **state)
{
    static const struct random_port ports[] = {{0xc00011, "gpu01/P1"}, {0xc00021}, {0xaa0000}};
    for (uint64_t seed = 1; seed <= 40; seed++) {
        if (seed > 1)
            end(state);
        struct random_config made = {{seed}, ports, COUNT_OF(ports)};
        random_config_make(&made);
        begin(made.texts[CONFIG_OPENSM], seed % 2 ? made.texts[CONFIG_POLICY] : NULL, NULL);
        port_named("gpu02")->vls = port_named("leaf-a/P2")->vls = 2;
        struct config *original = config_copy(config);
        for (int round = 0; round < 6; round++) {
            edit_at_random(&made.rng);
            edit_at_random(&made.rng);
            save();
            check_every_port(original);
        }
        config_free(original);
        random_config_free(&made);
    }
}

/* As if an earlier run had pushed the draft onto ports that held what the files give. */
static void make_draft_live(void)
{
    fabric_each_port (port, fabric) {
        struct file_tables files = tables_of(port);
        port->live.low = fabric_vlarb(fabric, &files.arbitration.low);
        port->live.high = fabric_vlarb(fabric, &files.arbitration.high);
        port->live.limit = files.arbitration.limit;
        for (unsigned input = 0; input < port_input_count(port); input++) {
            struct sl2vl row = row_of(port, input);
            tables_set_row(port, &port->live, input, fabric_sl2vl(fabric, &row));
        }
        slots_copy(port, &port->live, &port->draft, &port->draft);
    }
    workspace_unstage(workspace, &fabric->ports, ALL_KINDS);
}

static void test_random_live_tables_are_saved_when_asked(void **state)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        if (seed > 1)
            end(state);
        struct rng rng = {seed};
        begin("qos TRUE\nqos_swe_sl2vl 0,1\n", NULL, NULL);
        for (int i = 0; i < 4; i++)
            edit_at_random(&rng);
        make_draft_live();
        assert_int_equal(save().keys + save().scopes, 0);
        save_with((struct table_export){.takes_live = true});
        fabric_each_port (port, fabric) {
            struct file_tables now = tables_of(port);
            assert_ptr_equal(fabric_vlarb(fabric, &now.arbitration.low), port->live.low);
            assert_ptr_equal(fabric_vlarb(fabric, &now.arbitration.high), port->live.high);
            assert_int_equal(now.arbitration.limit, port->live.limit);
            for (unsigned input = 0; input < port_input_count(port); input++)
                assert_memory_equal(row_of(port, input).vl, tables_row(&port->live, input),
                                    SL_COUNT);
        }
    }
}

static void add_a_switch(void *pauses_left)
{
    if (--*(int *)pauses_left)
        return;
    fabric_add_node(fabric, 0xcc0000, NODE_SWITCH, 36, "late");
    fabric_index(fabric);
}

/* The sanitizers are the judge of the first try; the second must not be spoilt by it. */
static void test_a_fabric_may_grow_in_any_pause_of_a_save(void **state)
{
    for (int pauses_left = 0, pause = 1; pauses_left <= 0; pause++) {
        if (pause > 1)
            end(state);
        begin("qos TRUE\n", NULL, NULL);
        struct port *port = port_named("gpu01");
        assume(draft_stage(workspace, &(struct port_list){&port, 1},
                           &(struct edit){TABLE_LIMIT, .value.limit = 4}, &(struct staging){0},
                           &(struct error){""}));
        pauses_left = pause;
        struct table_export export = {.pause = {add_a_switch, &pauses_left}};
        struct config *files = workspace_export(workspace, &export, &(struct error){""});
        assume(files);
        config_free(files);
        assert_int_equal(save().scopes, 1);
        assert_int_equal(tables_of(port_named("gpu01")).arbitration.limit, 4);
    }
}

static int forward_in_circles(void *context, const struct node *node, unsigned lid)
{
    (void)lid;
    return node->guid == 0xaa0000 ? 3 : *(int *)context;
}

static void test_a_walk_says_where_it_ends(void **state)
{
    (void)state;
    begin("qos TRUE\n", NULL, NULL);
    struct port *source = port_named("gpu01"), *destination = port_named("oss01");
    port_named("leaf-b/P3")->mtu = 1024;
    port_named("leaf-a/P3")->rate.lanes = 1;
    tables_set_row(port_named("leaf-b/P1"), &port_named("leaf-b/P1")->live, 3,
                   fabric_sl2vl(fabric, &(struct sl2vl){{0, 0, VL_DROP}}));
    static const enum walk_end ends[] = {WALK_NO_ROUTE, WALK_ARRIVED, WALK_ASTRAY, WALK_LOOP,
                                         WALK_NO_ROUTE};
    struct walk walk;
    for (int out = 0; out < (int)COUNT_OF(ends); out++) {
        path_walk(source, destination, destination->lid, forward_in_circles, &out, &walk);
        assert_int_equal(walk.end, ends[out]);
    }
    path_walk(source, destination, destination->lid, forward_in_circles, &(int){1}, &walk);
    assert_int_equal(walk.hop_count, 3);
    assert_int_equal(mtu_from_code(walk.mtu), 1024);
    assert_int_equal((int)rate_code_gbps(walk.rate), 25);
    assert_int_equal(walk.dropped_sls, 1 << 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_tables_are_folded_and_cut, end),
        cmocka_unit_test_teardown(test_a_torus_translates_for_hosts_and_keeps_its_maps, end),
        cmocka_unit_test_teardown(test_port_0_takes_swes_row_for_other_inputs, end),
        cmocka_unit_test_teardown(test_later_scopes_win, end),
        cmocka_unit_test_teardown(test_a_whole_type_gets_a_key, end),
        cmocka_unit_test_teardown(test_all_ports_get_the_plain_key, end),
        cmocka_unit_test_teardown(test_scopes_come_and_go_with_single_ports, end),
        cmocka_unit_test_teardown(test_a_saved_table_does_not_undo_a_later_edit, end),
        cmocka_unit_test_teardown(test_no_files_are_made_from_the_live_tables, end),
        cmocka_unit_test_teardown(test_random_edits_come_back_from_the_files, end),
        cmocka_unit_test_teardown(test_random_live_tables_are_saved_when_asked, end),
        cmocka_unit_test_teardown(test_a_fabric_may_grow_in_any_pause_of_a_save, end),
        cmocka_unit_test_teardown(test_a_walk_says_where_it_ends, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
