/* Bring-up, upkeep, and the files in force. */
#include "sm/master/lids.h"
#include "support/master_rig.h"

#include <inttypes.h>

static void every_port_gets_its_address_and_tables(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(
        small_tree(), (struct subnet_files){QOS LOW "subnet_prefix 0xfec0000000000007\n"});
    const struct fabric *fabric = rig.session->fabric;
    fabric_each_port (port, fabric) {
        struct sim_port *twin = sim_port_of(rig.sim, port);
        struct sim_port_state held = sim_peek(rig.sim, twin);
        assert_ptr_equal(fabric_port_by_lid(fabric, held.lid), port_agent(port));
        assert_int_equal(held.sm_lid, fabric->local->lid);
        assert_int_equal(held.gid_prefix, 0xfec0000000000007);
        if (!port->number)
            continue;
        assert_int_equal(held.state, LINK_ACTIVE);
        assert_int_equal(held.arbitration.limit, 3);
        assert_string_equal(vlarb_format(&held.arbitration.low).text, "0:64,1:128,2:192,3:64");
        assert_memory_equal(port->live.low, &held.arbitration.low, sizeof(struct vlarb));
        for (unsigned input = 0; input < port_input_count(port); input++) {
            struct sl2vl row = sim_peek_sl2vl(rig.sim, twin, input);
            assert_string_equal(sl2vl_format(&row).text, "0,1,2,3,0,1,2,3,0,0,0,0,0,0,0,0");
        }
    }
    assert_int_equal(subnet_rig_peek(&rig, "h3").reregisters, 1);
    subnet_rig_close(&rig);
}

static void a_link_runs_what_both_ends_can(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_make(small_tree(), (struct subnet_files){QOS LOW "max_op_vls 3\n"});
    struct sim_device device = sim_get_device(rig.sim, subnet_rig_port(&rig, "h3"));
    device.vls = 2;
    device.mtu = 1024;
    sim_set_device(rig.sim, subnet_rig_port(&rig, "h3"), &device);
    subnet_rig_start(&rig);
    assert_int_equal(subnet_rig_peek(&rig, "leaf1/P2").vls, 2);
    assert_int_equal(subnet_rig_peek(&rig, "leaf1/P2").mtu, 1024);
    assert_low(&rig, "leaf1/P2", "0:64,1:128,0:192,1:64");
    assert_int_equal(subnet_rig_peek(&rig, "leaf1/P1").vls, 4);
    assert_int_equal(subnet_rig_peek(&rig, "leaf1/P1").mtu, 4096);
    subnet_rig_close(&rig);
}

struct set_count {
    unsigned attribute;
    atomic_uint count;
};

static void count_sets(void *context, const struct sim_event *event)
{
    struct set_count *sets = context;
    sets->count += event->attribute == sets->attribute && event->method == IB_MAD_METHOD_SET;
}

static unsigned sl2vl_sets_of_a_start(struct subnet_files files, bool optimized)
{
    struct subnet_rig rig = subnet_rig_make(small_tree(), files);
    struct set_count sets = {IB_ATTR_SLVL_TABLE};
    struct sim_device device = sim_get_device(rig.sim, subnet_rig_port(&rig, "leaf0"));
    device.optimized_sl2vl = optimized;
    sim_set_device(rig.sim, NULL, &device);
    sim_set_hook(rig.sim, count_sets, &sets);
    subnet_rig_start(&rig);
    if (sets.count)
        assert_int_equal(sim_peek_sl2vl(rig.sim, subnet_rig_port(&rig, "leaf1/P3"), 2).vl[5], 1);
    subnet_rig_close(&rig);
    return sets.count;
}

static void sl2vl_costs_a_set_a_row_or_a_port_or_nothing(void **state)
{
    (void)state;
    assert_int_equal(sl2vl_sets_of_a_start(with_qos, false), 4 + 8 * 5 + 4 * 3);
    assert_int_equal(sl2vl_sets_of_a_start(with_qos, true), 4 + 8 + 4);
    assert_int_equal(sl2vl_sets_of_a_start((struct subnet_files){LOW}, false), 0);
}

struct witness {
    struct subnet_rig *rig;
    bool reregistered_early;
    unsigned sl2vl_sets;
};

static void note_reregistering(void *context, const struct sim_event *event)
{
    (void)event;
    struct witness *witness = context;
    struct sim_port_state host = subnet_rig_peek(witness->rig, "h3");
    witness->reregistered_early |= host.reregisters && host.state < LINK_ACTIVE;
}

static void a_host_is_told_to_reregister_before_it_is_active(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    struct witness witness = {&rig};
    sim_set_hook(rig.sim, note_reregistering, &witness);
    subnet_rig_start(&rig);
    assert_true(witness.reregistered_early);
    assert_int_equal(subnet_rig_peek(&rig, "h3").reregisters, 1);
    subnet_rig_close(&rig);
}

static void an_adapter_trains_once_more_for_other_vls(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    subnet_rig_start(&rig);
    subnet_rig_stop(&rig);
    rig_file(rig.folder, "opensm.conf", QOS LOW "max_op_vls 3\n");
    for (unsigned host = 0; host < 4; host += 3) {
        sim_set_cable(rig.sim, subnet_rig_port(&rig, label_printf("h%u", host).text), false);
        sim_set_cable(rig.sim, subnet_rig_port(&rig, label_printf("h%u", host).text), true);
    }
    subnet_rig_start(&rig);
    assert_int_equal(subnet_rig_peek(&rig, "h0").trained_vls, 4);
    assert_int_equal(subnet_rig_peek(&rig, "h3").trained_vls, 4);
    assert_int_equal(subnet_rig_peek(&rig, "h3").state, LINK_ACTIVE);
    assert_int_equal(subnet_rig_peek(&rig, "h2").vls, 8);
    assert_int_equal(sim_counts(rig.sim).link_downs, 2);
    subnet_rig_close(&rig);
}

/* The Set lands, its answer is lost, and the port refuses the second try. */
static void lose_the_answer_to_active(void *context, const struct sim_event *event)
{
    struct subnet_rig *rig = context;
    struct sim_port *host = subnet_rig_port(rig, "h3");
    bool armed = event->port == host && sim_peek(rig->sim, host).state == LINK_ARMED;
    if (event->port == host)
        sim_set_faults(rig->sim, &(struct sim_faults){.drop_reply = armed, .node = host});
}

static void a_port_that_is_active_already_is_no_fault(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    sim_set_hook(rig.sim, lose_the_answer_to_active, &rig);
    subnet_rig_start(&rig);
    assert_true(engine_counts(rig.session->engine).retries > 0);
    /* Not even one that a second round has cleared. */
    assert_int_equal(rig.session->master->fault.text[0], 0);
    assert_int_equal(rig_port(rig.session, "h3")->state, LINK_ACTIVE);
    subnet_rig_close(&rig);
}

/* Lets the next try through only once the master has given the optimized Set up. */
static void lose_optimized_sets(void *context, const struct sim_event *event)
{
    struct witness *witness = context;
    if (event->attribute == IB_ATTR_SLVL_TABLE && event->modifier >> 17 && !event->applied &&
        ++witness->sl2vl_sets == ENGINE_DEFAULT_RETRIES + 1)
        sim_set_faults(witness->rig->sim, NULL);
}

static void a_switch_that_fails_optimized_sl2vl_gets_single_rows(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    struct witness witness = {&rig};
    struct sim_port *leaf = subnet_rig_port(&rig, "leaf1");
    struct sim_device device = sim_get_device(rig.sim, leaf);
    device.optimized_sl2vl = true;
    sim_set_device(rig.sim, leaf, &device);
    sim_set_faults(rig.sim, &(struct sim_faults){
                                .drop_request = 1, .attribute = IB_ATTR_SLVL_TABLE, .node = leaf});
    sim_set_hook(rig.sim, lose_optimized_sets, &witness);
    subnet_rig_start(&rig);
    assert_int_equal(witness.sl2vl_sets, ENGINE_DEFAULT_RETRIES + 1);
    assert_int_equal(rig.session->master->fault.text[0], 0);
    for (unsigned input = 0; input <= 4; input++)
        assert_int_equal(sim_peek_sl2vl(rig.sim, subnet_rig_port(&rig, "leaf1/P1"), input).vl[5],
                         1);
    subnet_rig_close(&rig);
}

static void a_restart_bounces_no_link_and_an_idle_sweep_writes_nothing(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(small_tree(), with_qos);
    unsigned lid = subnet_rig_peek(&rig, "h3").lid;
    subnet_rig_stop(&rig);
    rig.folder = rig_folder();
    rig_file(rig.folder, "opensm.conf", QOS LOW "max_op_vls 2\n");
    subnet_rig_start(&rig);
    assert_int_equal(sim_counts(rig.sim).link_downs, 0);
    assert_int_equal(subnet_rig_peek(&rig, "h3").lid, lid);
    assert_int_equal(subnet_rig_peek(&rig, "h3").vls, 8);
    assert_int_equal(subnet_rig_peek(&rig, "h3").reregisters, 2);

    uint64_t sets = sim_counts(rig.sim).sets;
    rig_sweep(rig.session);
    assert_int_equal(sim_counts(rig.sim).sets, sets);
    subnet_rig_close(&rig);
}

static void lids_are_remembered_across_restarts(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    struct sim_port *h1 = subnet_rig_port(&rig, "h1"), *h2 = subnet_rig_port(&rig, "h2");
    sim_set_power(rig.sim, h1, false);
    subnet_rig_start(&rig);
    unsigned lid = sim_peek(rig.sim, h2).lid;
    subnet_rig_stop(&rig);

    sim_set_power(rig.sim, h2, false);
    sim_set_power(rig.sim, h1, true);
    subnet_rig_start(&rig);
    assert_int_not_equal(sim_peek(rig.sim, h1).lid, lid);
    sim_set_power(rig.sim, h2, true);
    assert_int_equal(sim_peek(rig.sim, h2).lid, 0);
    rig_sweep(rig.session);
    assert_int_equal(sim_peek(rig.sim, h2).lid, lid);
    subnet_rig_close(&rig);
}

static void write_lid_cache(const struct subnet_rig *rig, const char *text)
{
    rig_file(rig->folder, label_printf("lids-%016" PRIx64, subnet_rig_peek(rig, "h0").guid).text,
             text);
}

static void a_lid_cache_is_used_as_far_as_it_is_sound(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    write_lid_cache(&rig, "ibqos-lids 2 and more\nanything");
    assert_contains(refusal_to_start(&rig).text, "version 2");
    assert_int_equal(sim_counts(rig.sim).sets, 0);

    write_lid_cache(&rig, label_printf("\xef\xbb\xbf"
                                       "ibqos-lids 1\r\n%" PRIu64 "\t700\r\n5 49152",
                                       subnet_rig_peek(&rig, "h2").guid)
                              .text);
    subnet_rig_start(&rig);
    assert_int_equal(subnet_rig_peek(&rig, "h2").lid, 700);
    assert_true(rig_logged(rig.session, "line 3"));
    subnet_rig_close(&rig);
}

static void a_trap_is_repressed_and_brings_a_new_port_up(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_make(small_tree(), (struct subnet_files){QOS LOW "sweep_interval 0\n"});
    sim_set_cable(rig.sim, subnet_rig_port(&rig, "leaf1/P2"), false);
    subnet_rig_start(&rig);
    struct sim_counts before = sim_counts(rig.sim);
    sim_set_cable(rig.sim, subnet_rig_port(&rig, "leaf1/P2"), true);
    subnet_rig_await(&rig, subnet_rig_peek(&rig, "h3").state == LINK_ACTIVE);
    assert_low(&rig, "h3", "0:64,1:128,2:192,3:64");
    assert_low(&rig, "leaf1/P2", "0:64,1:128,2:192,3:64");
    assert_true(sim_counts(rig.sim).represses > before.represses);
    subnet_rig_close(&rig);
}

/* With no switch there is nobody to send a trap. */
static void the_periodic_sweep_finds_what_no_trap_tells(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_open(xstrdup("Hca 1 \"a\"\n[1] \"b\"[1]\n\nHca 1 \"b\"\n[1] \"a\"[1]\n"),
                        (struct subnet_files){"sweep_interval 1\n"});
    sim_set_power(rig.sim, subnet_rig_port(&rig, "b"), false);
    sim_set_power(rig.sim, subnet_rig_port(&rig, "b"), true);
    assert_int_equal(subnet_rig_peek(&rig, "b").state, LINK_INIT);
    subnet_rig_await(&rig, subnet_rig_peek(&rig, "b").state == LINK_ACTIVE);
    subnet_rig_close(&rig);
}

static void a_rebooted_switch_gets_back_what_was_pushed(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(small_tree(), with_qos);
    rig_ok(rig.session, "set leaf1/P3 low 0:1,1:2,2:3,3:4");
    rig_ok(rig.session, "push");
    rig_sweep(rig.session);
    assert_low(&rig, "leaf1/P3", "0:1,1:2,2:3,3:4");
    sim_set_power(rig.sim, subnet_rig_port(&rig, "leaf1"), false);
    sim_set_power(rig.sim, subnet_rig_port(&rig, "leaf1"), true);
    rig_sweep(rig.session);
    assert_low(&rig, "leaf1/P3", "0:1,1:2,2:3,3:4");
    assert_low(&rig, "leaf1/P4", "0:64,1:128,2:192,3:64");
    struct route_audit audit = subnet_rig_audit(&rig);
    assert_int_equal(audit.pairs, 8 * 7);
    assert_int_equal(audit.unreachable, 0);
    free(audit.paths);
    subnet_rig_close(&rig);
}

static void a_new_port_gets_what_was_pushed_to_its_whole_type(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    sim_set_cable(rig.sim, subnet_rig_port(&rig, "leaf1/P2"), false);
    subnet_rig_start(&rig);
    rig_ok(rig.session, "set swe low 0:1,1:2,2:3,3:4");
    rig_ok(rig.session, "set swe sl2vl 3,2,1");
    rig_ok(rig.session, "set h1 low 0:9,1:9,2:9,3:9");
    rig_ok(rig.session, "push");
    sim_set_cable(rig.sim, subnet_rig_port(&rig, "leaf1/P2"), true);
    rig_sweep(rig.session);
    assert_low(&rig, "leaf1/P2", "0:1,1:2,2:3,3:4");
    assert_int_equal(sim_peek_sl2vl(rig.sim, subnet_rig_port(&rig, "leaf1/P2"), 4).vl[0], 3);
    assert_low(&rig, "h3", "0:64,1:128,2:192,3:64");
    subnet_rig_close(&rig);
}

static void enforcement_follows_keys_that_land_late(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_make(small_tree(), (struct subnet_files){.partitions = "a=1 : ALL=full;\n"});
    sim_set_faults(rig.sim, &(struct sim_faults){.refuse_set = 1, .attribute = IB_ATTR_PKEY_TBL});
    subnet_rig_start(&rig);
    assert_false(subnet_rig_peek(&rig, "leaf1/P2").enforces_inbound);
    sim_set_faults(rig.sim, NULL);
    rig_sweep(rig.session);
    assert_true(subnet_rig_peek(&rig, "leaf1/P2").enforces_inbound);
    subnet_rig_close(&rig);
}

static void lost_packets_do_not_stop_a_bring_up(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
        sim_set_faults(rig.sim, &(struct sim_faults){seed, .drop_request = .03, .drop_reply = .03});
        subnet_rig_start(&rig);
        fabric_each_port (port, rig.session->fabric)
            if (port->number)
                assert_int_equal(sim_peek(rig.sim, sim_port_of(rig.sim, port)).state, LINK_ACTIVE);
        subnet_rig_close(&rig);
    }
}

static void a_table_that_is_not_kept_is_a_fault_until_it_is(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_make(small_tree(), with_qos);
    sim_set_faults(rig.sim, &(struct sim_faults){.ignore_set = 1,
                                                 .attribute = IB_ATTR_VL_ARBITRATION,
                                                 .node = subnet_rig_port(&rig, "h2")});
    subnet_rig_start(&rig);
    struct error error;
    enum severity severity;
    assert_false(master_is_healthy(rig.session->master, &error));
    assert_string_equal(error.text, "h2/P1: QoS tables: not kept as written");
    assert_string_equal(master_status(rig.session->master, &severity).text, "master SM, 1 fault");
    assert_int_equal(severity, SEVERITY_WARNING);
    assert_int_equal(subnet_rig_peek(&rig, "h2").state, LINK_ACTIVE);
    sim_set_faults(rig.sim, NULL);
    rig_sweep(rig.session);
    assert_low(&rig, "h2", "0:64,1:128,2:192,3:64");
    subnet_rig_close(&rig);
}

static void assert_pkeys(const struct subnet_rig *rig, const char *name, const char *wanted)
{
    const struct sim_port *port = subnet_rig_port(rig, name);
    assert_string_equal(label_printf("%04x %04x %04x", sim_peek_pkey(rig->sim, port, 0),
                                     sim_peek_pkey(rig->sim, port, 1),
                                     sim_peek_pkey(rig->sim, port, 2))
                            .text,
                        wanted);
}

static void partitions_are_enforced_and_keys_keep_their_slots(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(
        small_tree(), (struct subnet_files){.partitions = "a=1 : ALL_CAS=full;\nb=2 : ALL_CAS;\n"});
    struct error error;
    assert_pkeys(&rig, "h0", "ffff 8001 0002");
    assert_pkeys(&rig, "h3", "7fff 8001 0002");
    assert_pkeys(&rig, "leaf1/P2", "7fff 8001 0002");
    assert_pkeys(&rig, "leaf1", "7fff 0000 0000");
    assert_true(subnet_rig_peek(&rig, "leaf1/P2").enforces_inbound);
    assert_true(subnet_rig_peek(&rig, "leaf1/P2").enforces_outbound);
    assert_false(subnet_rig_peek(&rig, "leaf1/P3").enforces_inbound);

    assert_true(subnet_rig_apply(&rig, CONFIG_PARTITIONS, "b=2 : ALL_CAS=full;\n", &error));
    assert_pkeys(&rig, "h3", "7fff 0000 8002");
    assert_pkeys(&rig, "leaf1/P2", "7fff 0000 8002");
    assert_false(subnet_rig_apply(&rig, CONFIG_PARTITIONS, "b=2 ALL_CAS=full;\n", &error));
    assert_contains(error.text, "partitions.conf:1");
    assert_pkeys(&rig, "h3", "7fff 0000 8002");
    subnet_rig_close(&rig);
}

static void no_partitions_file_erases_no_keys_unasked(void **state)
{
    (void)state;
    static const struct {
        const char *file, *said;
    } cases[] = {{"all=0x7fff : ALL=full;\na=0x10 : ALL_CAS=full;\n", "4 ports, among them h"},
                 {"a=0x10 : ALL_CAS=full;\n", "with P_Key 0x8010"},
                 {"all=0x7fff : ALL=limited, SELF=full;\n", "with P_Key 0x7fff"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct subnet_rig rig =
            subnet_rig_open(small_tree(), (struct subnet_files){.partitions = cases[i].file});
        subnet_rig_stop(&rig);
        rig.folder = rig_folder();
        struct sim_counts before = sim_counts(rig.sim);
        assert_contains(refusal_to_start(&rig).text, cases[i].said);
        assert_int_equal(sim_counts(rig.sim).sets, before.sets);
        assert_int_equal(sim_counts(rig.sim).listens, before.listens);
        struct session_options options = subnet_rig_options(&rig);
        options.erase_pkeys = true;
        rig.session = rig_open(options);
        assert_pkeys(&rig, "h3", "ffff 0000 0000");
        subnet_rig_close(&rig);
    }
}

static unsigned default_sl(const struct subnet_rig *rig)
{
    return policy_default_level(&workspace_applied(rig->session->workspace)->policy)->sl;
}

static void a_reload_takes_good_files_only_and_spares_pushes(void **state)
{
    (void)state;
    struct subnet_rig rig = subnet_rig_open(
        small_tree(), (struct subnet_files){QOS LOW, "qos-ulps\ndefault : 1\nend-qos-ulps\n"});
    struct error error;
    rig_ok(rig.session, "set leaf1/P3 low 0:1,1:2,2:3,3:4");
    rig_ok(rig.session, "push");
    rig_file(rig.folder, "opensm.conf", QOS "qos_vlarb_low 0:64,1:64,2:64,3:64\n");
    rig_file(rig.folder, "qos-policy.conf", "qos-ulps\ndefault 2\nend-qos-ulps\n");
    assert_false(master_reload(rig.session->master, &error));
    assert_contains(error.text, "qos-policy.conf:2");
    assert_int_equal(default_sl(&rig), 1);
    assert_low(&rig, "leaf1/P4", "0:64,1:128,2:192,3:64");

    rig_file(rig.folder, "qos-policy.conf", "qos-ulps\ndefault : 2\nend-qos-ulps\n");
    assert_true(master_reload(rig.session->master, &error));
    assert_int_equal(default_sl(&rig), 2);
    assert_low(&rig, "leaf1/P4", "0:64,1:64,2:64,3:64");
    assert_low(&rig, "leaf1/P3", "0:1,1:2,2:3,3:4");
    subnet_rig_close(&rig);
}

static void what_it_cannot_do_is_said(void **state)
{
    (void)state;
    struct subnet_rig rig =
        subnet_rig_open(small_tree(), (struct subnet_files){"routing_engine ar_updn\nlmc 2\n"});
    assert_true(rig_logged(rig.session, "for ar_updn, run OpenSM"));
    assert_string_equal(master_status(rig.session->master, &(enum severity){0}).text,
                        "master SM (updn)");
    assert_true(rig_logged(rig.session, "opensm.conf:2: ibqos gives each port one LID"));
    subnet_rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_port_gets_its_address_and_tables),
        cmocka_unit_test(a_link_runs_what_both_ends_can),
        cmocka_unit_test(sl2vl_costs_a_set_a_row_or_a_port_or_nothing),
        cmocka_unit_test(a_restart_bounces_no_link_and_an_idle_sweep_writes_nothing),
        cmocka_unit_test(lids_are_remembered_across_restarts),
        cmocka_unit_test(a_lid_cache_is_used_as_far_as_it_is_sound),
        cmocka_unit_test(a_trap_is_repressed_and_brings_a_new_port_up),
        cmocka_unit_test(the_periodic_sweep_finds_what_no_trap_tells),
        cmocka_unit_test(a_new_port_gets_what_was_pushed_to_its_whole_type),
        cmocka_unit_test(enforcement_follows_keys_that_land_late),
        cmocka_unit_test(lost_packets_do_not_stop_a_bring_up),
        cmocka_unit_test(a_table_that_is_not_kept_is_a_fault_until_it_is),
        cmocka_unit_test(partitions_are_enforced_and_keys_keep_their_slots),
        cmocka_unit_test(what_it_cannot_do_is_said),
        cmocka_unit_test(a_rebooted_switch_gets_back_what_was_pushed),
        cmocka_unit_test(a_reload_takes_good_files_only_and_spares_pushes),
        cmocka_unit_test(a_host_is_told_to_reregister_before_it_is_active),
        cmocka_unit_test(an_adapter_trains_once_more_for_other_vls),
        cmocka_unit_test(a_port_that_is_active_already_is_no_fault),
        cmocka_unit_test(a_switch_that_fails_optimized_sl2vl_gets_single_rows),
        cmocka_unit_test(no_partitions_file_erases_no_keys_unasked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
