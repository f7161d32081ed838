/* The order of a port's Sets, and staging an edit. */
#include "support/push_rig.h"

#include "qos/base/rng.h"
#include "qos/workspace/draft.h"

static struct vlarb random_table(struct rng *rng, uint16_t vls)
{
    struct vlarb table = {.count = rng_below(rng, 2) ? VLARB_ENTRIES : VLARB_BLOCK_ENTRIES};
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (vls >> vl & 1)
            table.entry[rng_below(rng, table.count)] =
                (struct vlarb_entry){vl, 1 + rng_below(rng, 255)};
    return table;
}

/* Every VL that it maps has weight. */
static void random_setting(struct rng *rng, struct fabric *fabric, const struct port *port,
                           struct port_tables *tables)
{
    uint16_t few = rng_next(rng);
    few &= rng_next(rng);
    struct vlarb low = random_table(rng, 1 << rng_below(rng, DATA_VLS) | few);
    struct vlarb high = random_table(rng, rng_below(rng, 2) ? 0 : 1 << rng_below(rng, DATA_VLS));
    *tables = (struct port_tables){fabric_vlarb(fabric, &low), fabric_vlarb(fabric, &high),
                                   (int)rng_below(rng, 256)};
    uint16_t served = vlarb_weighted_vls(&low) | vlarb_weighted_vls(&high);
    for (unsigned input = 0; input < port_input_count(port); input++) {
        struct sl2vl row;
        for (unsigned sl = 0; sl < SL_COUNT; sl++)
            do
                row.vl[sl] = rng_below(rng, DATA_VLS);
            while (!(served >> row.vl[sl] & 1));
        tables_set_row(port, tables, input, fabric_sl2vl(fabric, &row));
    }
}

static void take_step(struct fabric *fabric, struct port *port, const struct plan_step *step)
{
    slot_value value = step->value;
    if (step->slot <= TABLE_HIGH) {
        struct vlarb table = *(const struct vlarb *)slot_get(&port->live, step->slot);
        for (unsigned i = 0; i < VLARB_ENTRIES; i++)
            if (i / VLARB_BLOCK_ENTRIES == step->block)
                table.entry[i] = ((const struct vlarb *)value)->entry[i];
        table.count = VLARB_ENTRIES;
        value = fabric_vlarb(fabric, &table);
    }
    assume(value != slot_get(&port->live, step->slot));
    slot_set(port, &port->live, step->slot, value);
}

static void no_mapped_vl_is_without_weight_in_between(void **state)
{
    (void)state;
    struct fabric *fabric = fabric_new();
    struct port *port = &fabric_add_node(fabric, 1, NODE_SWITCH, 2, "s")->ports[1];
    port->low_cap = port->high_cap = VLARB_ENTRIES;
    unsigned bridges = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct rng rng = {seed};
        struct port_tables goal;
        struct plan_steps steps = {0};
        tables_clear(&port->live);
        random_setting(&rng, fabric, port, &port->live);
        random_setting(&rng, fabric, port, &goal);
        int lower_limit = goal.limit < port->live.limit ? goal.limit : port->live.limit;
        plan_order(fabric, port, &port->live, &goal, &steps);
        vec_each (step, &steps) {
            bridges += step->value != slot_get(&goal, step->slot);
            assume(step->slot == TABLE_LIMIT || port->live.limit == lower_limit);
            take_step(fabric, port, step);
            uint16_t served =
                vlarb_weighted_vls(port->live.low) | vlarb_weighted_vls(port->live.high);
            assert_int_equal(port_mapped_vls(port, STAGE_LIVE) & ~served, 0);
        }
        assert_int_equal(slots_differ(port, &goal, &port->live), 0);
        tables_clear(&goal);
        vec_free(&steps);
    }
    assert_in_range(bridges, 100, 2999);
    fabric_free(fabric);
}

struct witness {
    struct sim *sim;
    unsigned stalls, sets;
};

static void look_for_stalls(void *context, const struct sim_event *event)
{
    struct witness *witness = context;
    if (!event->applied)
        return;
    struct arbitration tables = sim_peek(witness->sim, event->port).arbitration;
    struct sl2vl row = sim_peek_sl2vl(witness->sim, event->port, 0);
    witness->stalls += (sl2vl_mapped_vls(&row) & ~vlarb_weighted_vls(&tables.low)) != 0;
    witness->sets++;
}

static void traffic_moves_to_other_lanes_and_back_without_a_stall(void **state)
{
    struct push_rig *rig = *state;
    struct witness witness = {rig->sim};
    sim_set_hook(rig->sim, look_for_stalls, &witness);
    rig_ok(rig->session, "set h1 sl2vl 4,5,4,5,4,5,4,5,4,5,4,5,4,5,4,5");
    push_rig_push_low(rig, "h1", "4:64,5:64");
    rig_ok(rig->session, "undo");
    sim_set_hook(rig->sim, NULL, NULL);
    assert_int_equal(witness.sets, 6);
    assert_int_equal(witness.stalls, 0);
    assert_low(rig, "h1", PUSH_RIG_LOW);
}

static void an_edit_is_fitted_to_each_port_and_says_so(void **state)
{
    struct push_rig *rig = *state;
    sim_set_device(rig->sim, sim_port_named(rig->sim, "h1"), &(struct sim_device){2, 4, 4, 4096});
    sim_set_device(rig->sim, sim_port_named(rig->sim, "h2"), &(struct sim_device){1, 0, 0, 4096});
    sim_bring_up(rig->sim);
    push_rig_restart(rig);
    assert_string_equal(rig_ok(rig->session, "set ca low 0:1, 1:2, 2:3, 3:4, 4:5").result.text,
                        "low staged on 3 ports; VLs folded on 1 port; cut short on 1 port; no such "
                        "table on 1 port");
    assert_string_equal(vlarb_format(rig_port(rig->session, "h1")->draft.low).text,
                        "0:1,1:2,0:3,1:4");
    push_rig_refused(rig, "set h2 low 0:1", "it has one VL");
    push_rig_refused(rig, "set h1 sl2vl 0 --input 2", "no SL2VL table for input 2");
    push_rig_refused(rig, "set h1 limit 256", "255");
    push_rig_refused(rig, "set h1 low ''", "0:0");
}

static void an_edit_back_to_what_is_live_is_no_edit(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "show b/P1");
    rig_ok(rig->session, "set b/P1 low 0:1");
    rig_ok(rig->session, "set b/P1 sl2vl 1");
    rig_ok(rig->session, "set b/P1 sl2vl 2 --input 3");
    rig_ok(rig->session, "set b/P1 low " PUSH_RIG_LOW);
    assert_int_equal(draft_count_ports(rig->session->fabric), 1);
    rig_ok(rig->session, "set b/P1 sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3");
    assert_int_equal(draft_count_ports(rig->session->fabric), 0);
}

static void sl2vl_is_left_to_a_routing_that_relies_on_it(void **state)
{
    static const char *const engines[] = {"lash", "dfsssp", "nue\nnue_max_num_vls 4", "torus-2QoS"};
    struct push_rig *rig = *state;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        struct label text = label_printf("qos TRUE\nrouting_engine %s\nqos_sl2vl 1\n", engines[i]);
        rig->options.files.path[CONFIG_OPENSM] = rig_file(rig_folder(), "opensm.conf", text.text);
        push_rig_restart(rig);
        push_rig_refused(rig, "set all sl2vl 0", "relies on SL2VL to avoid deadlock");
        rig_ok(rig->session, "apply --force");
        assert_int_equal(sim_peek_sl2vl(rig->sim, sim_port_named(rig->sim, "b/P2"), 1).vl[0], 0);
        push_rig_refused(rig, "link b/P3 vls 2 --disruptive", "to avoid deadlock");
        assert_contains(rig_ok(rig->session, "set all sl2vl 0 --allow-deadlock").result.text,
                        "DEADLOCK");
    }
}

static void rows_that_depend_on_the_input_are_not_flattened(void **state)
{
    struct push_rig *rig = *state;
    sim_poke_sl2vl(rig->sim, sim_port_named(rig->sim, "a/P2"), 3, &(struct sl2vl){{1}});
    push_rig_refused(rig, "set swe sl2vl 0", "rows of a/P2 depend on the input port");
    rig_ok(rig->session, "set ca sl2vl 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_mapped_vl_is_without_weight_in_between),
        PUSH_RIG_TEST(traffic_moves_to_other_lanes_and_back_without_a_stall),
        PUSH_RIG_TEST(an_edit_is_fitted_to_each_port_and_says_so),
        PUSH_RIG_TEST(an_edit_back_to_what_is_live_is_no_edit),
        PUSH_RIG_TEST(sl2vl_is_left_to_a_routing_that_relies_on_it),
        PUSH_RIG_TEST(rows_that_depend_on_the_input_are_not_flattened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
