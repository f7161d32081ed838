/* The transaction, undo, the countdown, the writer lock and drift, on the simulated fabric. */
#include "support/push_rig.h"

#include "qos/workspace/draft.h"
#include "sm/mad/read.h"

#include <unistd.h>

#define ONE "0:64,1:192,2:64,3:64"
#define TWO "0:10,1:20,2:30,3:40"
#define THEIRS "0:1,1:1,2:1,3:1"

static struct label status_of(const struct push_rig *rig)
{
    enum severity severity;
    return pusher_status(rig->session->pusher, &severity);
}

static void read_again(const struct push_rig *rig)
{
    assert_int_equal(read_ports(rig->session, NULL, READ_WHOLE, PRIORITY_OPERATOR, NULL), 0);
}

static void only_the_edited_ports_change_and_only_at_the_push(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set swe low " ONE);
    assert_int_equal(push_rig_sets(rig), 0);
    assert_string_equal(status_of(rig).text, "12 edits not pushed");
    assert_string_equal(rig_ok(rig->session, "push").result.text,
                        "push 1 verified: low " ONE " on 12 ports");
    assert_int_equal(push_rig_sets(rig), 12);
    assert_low(rig, "tail/P1", ONE);
    assert_low(rig, "h1", PUSH_RIG_LOW);
    assert_string_equal(rig_ok(rig->session, "push").result.text, "nothing to push");
}

static void a_push_costs_what_the_plan_says(void **state)
{
    struct push_rig *rig = *state;
    read_again(rig);
    rig_ok(rig->session, "set all low " ONE);
    rig_ok(rig->session, "set a limit 3");
    rig_ok(rig->session, "set b sl2vl 0,1,1,1");
    struct plan_cost cost = {0};
    fabric_each_port (port, rig->session->fabric)
        if (!tables_are_empty(&port->draft))
            plan_add_cost(&cost, port, &port->draft);
    struct sim_counts before = sim_counts(rig->sim);
    rig_ok(rig->session, "push");
    assert_int_equal(cost.sets, 16 + 4 + 3 * 5);
    assert_int_equal(sim_counts(rig->sim).sets - before.sets, cost.sets);
    assert_int_equal(sim_counts(rig->sim).mads - before.mads, cost.mads);
}

static void only_the_changed_block_is_written(void **state)
{
    (void)state;
    struct push_rig *rig = push_rig_open(push_rig_ring, &(struct sim_device){8, 64, 64, 4096});
    struct vlarb table = {.count = 40};
    for (unsigned i = 0; i < table.count; i++)
        table.entry[i] = (struct vlarb_entry){i % 4, 8};
    push_rig_push_low(rig, "h1", vlarb_format(&table).text);
    assert_int_equal(push_rig_sets(rig), 2);
    table.entry[35].weight = 9;
    push_rig_push_low(rig, "h1", vlarb_format(&table).text);
    assert_int_equal(push_rig_sets(rig), 3);
    assert_low(rig, "h1", vlarb_format(&table).text);
    push_rig_close(rig);
}

static void someone_elses_change_is_a_conflict(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set swe low " ONE);
    push_rig_poke_low(rig, "b/P2", THEIRS);
    for (int tries = 0; tries < 2; tries++)
        assert_contains(push_rig_refused(rig, "push --force", "conflict").output,
                        "conflict   b/P2: low is now " THEIRS ", and was " PUSH_RIG_LOW);
    assert_int_equal(push_rig_sets(rig), 0);
    rig_ok(rig->session, "push --overwrite");
    rig_ok(rig->session, "undo");
    assert_low(rig, "b/P2", THEIRS);
}

static void an_old_reading_does_not_pass_for_what_is_live(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "ca", ONE);
    push_rig_poke_low(rig, "h1", THEIRS);
    assert_contains(rig_ok(rig->session, "set ca low " ONE).result.text,
                    "staged on 1 port; already live on 3 ports");
}

static void a_route_that_leads_elsewhere_is_not_written_to(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set b/P1 low " ONE);
    *port_agent(rig_port(rig->session, "b/P1"))->route =
        *port_agent(rig_port(rig->session, "c/P1"))->route;
    rig_ok(rig->session, "push");
    assert_low(rig, "b/P1", ONE);
    assert_low(rig, "c/P1", PUSH_RIG_LOW);
}

static void a_dead_node_stops_the_push_before_any_set(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set ca low " ONE);
    sim_set_silent(rig->sim, sim_port_named(rig->sim, "h2"), true);
    assert_contains(push_rig_refused(rig, "push", "nothing was written").output,
                    "unreached  h2/P1");
    assert_int_equal(push_rig_sets(rig), 0);
    rig_ok(rig->session, "revert --unreachable");
    assert_contains(rig_ok(rig->session, "push").result.text, "on 3 ports");
}

static void new_errors_block_and_old_ones_do_not(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set h1 low 1:64,2:64,3:64");
    push_rig_refused(rig, "push", "brings in 1 error");
    assert_int_equal(push_rig_sets(rig), 0);
    rig_ok(rig->session, "push --force");
    push_rig_push_low(rig, "h1", "1:64,2:128,3:64");
}

static void a_limit_that_is_not_kept_fails_the_push(void **state)
{
    struct push_rig *rig = *state;
    push_rig_close(rig);
    *state = rig =
        push_rig_open(push_rig_ring, &(struct sim_device){8, 8, 8, 4096, .ignores_limit = true});
    rig_ok(rig->session, "set h1 low " ONE);
    rig_ok(rig->session, "set h1 limit 4");
    assert_contains(push_rig_refused(rig, "push", "rolled back").result.text,
                    "did not keep VLHighLimit 4");
    assert_low(rig, "h1", PUSH_RIG_LOW);
    assert_contains(rig_ok(rig->session, "push --force").result.text,
                    "1 port did not keep VLHighLimit");
    assert_low(rig, "h1", ONE);
    assert_int_equal(draft_count_ports(rig->session->fabric), 0);
    rig_ok(rig->session, "undo");
    assert_low(rig, "h1", PUSH_RIG_LOW);
}

static void the_limit_goes_in_without_touching_the_link(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set all limit 7");
    rig_ok(rig->session, "push");
    struct sim_port_state port = sim_peek(rig->sim, sim_port_named(rig->sim, "h1"));
    assert_int_equal(port.arbitration.limit, 7);
    assert_int_equal(port.state, LINK_ACTIVE);
    assert_int_equal(port.reregisters + sim_counts(rig->sim).link_downs, 0);
}

static void undo_goes_many_levels_deep_across_restarts(void **state)
{
    struct push_rig *rig = *state;
    uint64_t first = push_rig_digest(rig, rig_port(rig->session, "b/P2"));
    push_rig_push_low(rig, "all", ONE);
    rig_ok(rig->session, "set b sl2vl 0,0,1,1 --input 3");
    rig_ok(rig->session, "push");
    push_rig_push_low(rig, "b", TWO);
    push_rig_restart(rig);
    assert_contains(rig_ok(rig->session, "undo").result.text, "push 3 undone");
    assert_low(rig, "b/P2", ONE);
    push_rig_restart(rig);
    rig_ok(rig->session, "undo");
    rig_ok(rig->session, "undo");
    assert_int_equal(push_rig_digest(rig, rig_port(rig->session, "b/P2")), first);
    assert_string_equal(status_of(rig).text, "");
    push_rig_refused(rig, "undo", "nothing to undo");
    push_rig_refused(rig, "undo 2", "undone already");
}

static void undo_does_not_overwrite_a_later_change(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "h1", TWO);
    push_rig_push_low(rig, "swe", ONE);
    push_rig_poke_low(rig, "c/P1", THEIRS);
    push_rig_refused(rig, "undo", "conflict: c/P1 changed since push 2");
    assert_low(rig, "a/P1", ONE);
    rig_ok(rig->session, "undo 1");
    assert_low(rig, "h1", PUSH_RIG_LOW);
    rig_ok(rig->session, "undo --overwrite");
    assert_low(rig, "c/P1", PUSH_RIG_LOW);
}

static void a_port_out_of_reach_stays_owed(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "ca", ONE);
    sim_set_silent(rig->sim, sim_port_named(rig->sim, "h2"), true);
    assert_contains(push_rig_refused(rig, "undo", "still owes old values to h2/P1").output,
                    "restored   3 other ports");
    push_rig_restart(rig);
    assert_true(rig_logged(rig->session, "push 1 still owes old values to 1 port"));
    assert_contains(push_rig_refused(rig, "undo", "owes").output, "it is not in the fabric");

    sim_set_silent(rig->sim, sim_port_named(rig->sim, "h2"), false);
    push_rig_poke_low(rig, "h1", THEIRS);
    rig_ok(rig->session, "undo");
    assert_low(rig, "h2", PUSH_RIG_LOW);
    assert_low(rig, "h1", THEIRS);
}

static void a_forgotten_push_is_passed_over(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "h1", ONE);
    push_rig_push_low(rig, "h2", ONE);
    rig_ok(rig->session, "undo --forget");
    assert_contains(rig_ok(rig->session, "undo").result.text, "push 1 undone");
    assert_low(rig, "h2", ONE);
    assert_contains(rig_ok(rig->session, "history --json").output, "\"forgotten\"");
}

static void another_fabrics_pushes_are_not_undone_here(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "all", ONE);
    struct push_rig *other = push_rig_open(
        "Hca 1 \"h0\"\n[1] \"x\"[1]\n\nswitchguid=0x77000\nSwitch 4 \"x\"\n[1] \"h0\"[1]\n", NULL);
    other->options.state_dir = rig->options.state_dir;
    push_rig_restart(other);
    push_rig_refused(other, "undo", "nothing to undo");
    push_rig_refused(other, "undo 1", "no push 1 to this fabric");
    push_rig_push_low(other, "x", TWO);
    push_rig_close(other);
    assert_contains(rig_ok(rig->session, "undo").result.text, "push 1 undone");
}

static void flip_goes_back_and_forth(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "h1", ONE);
    push_rig_push_low(rig, "h1", TWO);
    for (int flips = 0; flips < 4; flips++) {
        rig_ok(rig->session, "flip");
        assert_low(rig, "h1", flips % 2 ? TWO : ONE);
    }
}

static void the_undo_key_takes_back_a_flip_before_any_push(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "h1", ONE);
    push_rig_push_low(rig, "h1", TWO);
    rig_ok(rig->session, "flip");
    push_rig_restart(rig);
    assert_contains(rig_ok(rig->session, "undo --last").result.text, "the flip is taken back");
    assert_low(rig, "h1", TWO);
    rig_ok(rig->session, "undo --last");
    assert_low(rig, "h1", ONE);
    rig_ok(rig->session, "undo --last");
    assert_low(rig, "h1", PUSH_RIG_LOW);

    /* A script's own `undo` never makes a push again. */
    push_rig_push_low(rig, "h1", ONE);
    rig_ok(rig->session, "flip");
    push_rig_refused(rig, "undo", "nothing to undo");
}

static void await_state(struct push_rig *rig, enum push_state state)
{
    while (pusher_history(rig->session->pusher, 0)->state != state || rig->session->writing) {
        lock_release(&rig->session->lock);
        usleep(1000);
        lock_take(&rig->session->lock);
    }
}

static void an_unconfirmed_push_takes_itself_back(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set h1 low " ONE);
    rig_ok(rig->session, "push --confirm 60");
    session_sleep(rig->session, 59);
    assert_contains(status_of(rig).text, ":confirm within 1 s");
    rig_ok(rig->session, "set h2 low " ONE);
    push_rig_refused(rig, "push", "push 1 waits to be confirmed");
    assert_low(rig, "h1", ONE);
    session_sleep(rig->session, 2);
    await_state(rig, PUSH_UNDONE);
    assert_low(rig, "h1", PUSH_RIG_LOW);
}

static void only_a_confirmed_push_outlives_the_program(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "set h1 low " ONE);
    rig_ok(rig->session, "push --confirm 60");
    rig_ok(rig->session, "confirm");
    push_rig_refused(rig, "confirm", "no push waits");
    rig_ok(rig->session, "set h1 low " TWO);
    rig_ok(rig->session, "push --confirm 60");
    push_rig_restart(rig);
    assert_low(rig, "h1", ONE);
}

static void one_writer_a_fabric_whatever_its_state_folder(void **state)
{
    /* One session's lock is held at a time, as in the program. */
    struct push_rig *rig = *state;
    struct push_rig second = {rig->sim, rig->options};
    rig_ok(rig->session, "set h1 low " ONE);
    rig_ok(rig->session, "push --confirm 60");
    lock_release(&rig->session->lock);

    struct push_rig *unrelated = push_rig_open(push_rig_ring, NULL);
    push_rig_push_low(unrelated, "h2", ONE);
    push_rig_close(unrelated);

    second.options.state_dir = rig_folder();
    second.session = rig_open(second.options);
    rig_ok(second.session, "set h2 low " ONE);
    push_rig_refused(&second, "push", label_printf("another ibqos (process %d", getpid()).text);
    assert_contains(rig_ok(second.session, "show h1").output, "192");
    lock_release(&second.session->lock);

    lock_take(&rig->session->lock);
    rig_ok(rig->session, "confirm");
    lock_release(&rig->session->lock);

    lock_take(&second.session->lock);
    rig_ok(second.session, "push");
    session_close(second.session);
    lock_take(&rig->session->lock);
}

static void lost_tables_show_as_drift_and_can_be_pushed_again(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "swe", ONE);
    assert_contains(status_of(rig).text, "live, not saved: ");
    push_rig_poke_low(rig, "b/P1", THEIRS);
    read_again(rig);
    assert_contains(status_of(rig).text, "1 port drifted");
    assert_int_equal(pusher_port_drift(rig->session->pusher, rig_port(rig->session, "b/P1")),
                     DRIFT_FROM_PUSH);
    assert_int_equal(pusher_port_drift(rig->session->pusher, rig_port(rig->session, "b/P2")),
                     DRIFT_NONE);

    rig_ok(rig->session, "set h1 low " TWO);
    assert_contains(rig_ok(rig->session, "repush").result.text, "on b/P1");
    assert_low(rig, "b/P1", ONE);
    assert_low(rig, "h1", PUSH_RIG_LOW);
    assert_lacks(status_of(rig).text, "drifted");
}

static void saving_and_undoing_are_told_in_the_status(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "b/P1", ONE);
    rig_ok(rig->session, "save");
    assert_string_equal(status_of(rig).text, "");
    rig_ok(rig->session, "undo");
    assert_contains(status_of(rig).text, "live, not saved");
}

static void apply_makes_the_ports_match_the_files(void **state)
{
    struct push_rig *rig = *state;
    const char *folder = rig_folder();
    rig->options.files.path[CONFIG_OPENSM] =
        rig_file(folder, "opensm.conf", "qos TRUE\nqos_vlarb_low " ONE "\nqos_sl2vl 0,1,2,3\n");
    rig->options.files.path[CONFIG_POLICY] = rig_file(
        folder, "policy",
        "port-groups\nport-group\nname: edge\nport-name: b/P1\nend-port-group\nend-port-groups\n"
        "qos-setup\nvlarb-tables\nvlarb-scope\ngroup: edge\nvlarb-low: " TWO
        "\nend-vlarb-scope\nend-vlarb-tables\n"
        "sl2vl-tables\nsl2vl-scope\ngroup: edge\nfrom: 2\nsl2vl-table: "
        "3,3,3,3,3,3,3,3,3,3,3,3,3,3,3,3\n"
        "end-sl2vl-scope\nend-sl2vl-tables\nend-qos-setup\nqos-ulps\ndefault : 0\nend-qos-ulps\n");
    push_rig_restart(rig);
    assert_contains(push_rig_refused(rig, "diff", "16 ports off the files").output, "files  " TWO);
    rig_ok(rig->session, "set h1 low " THEIRS);
    push_rig_refused(rig, "apply", "h1/P1 has an edit that is not in the files");
    rig_ok(rig->session, "revert");
    rig_ok(rig->session, "apply");
    rig_ok(rig->session, "diff");
    assert_low(rig, "b/P1", TWO);
    assert_low(rig, "b/P2", ONE);
    assert_int_equal(sim_peek_sl2vl(rig->sim, sim_port_named(rig->sim, "b/P1"), 2).vl[0], 3);
    assert_int_equal(sim_peek_sl2vl(rig->sim, sim_port_named(rig->sim, "b/P1"), 3).vl[0], 0);
    assert_string_equal(status_of(rig).text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(only_the_edited_ports_change_and_only_at_the_push),
        PUSH_RIG_TEST(a_push_costs_what_the_plan_says),
        cmocka_unit_test(only_the_changed_block_is_written),
        PUSH_RIG_TEST(someone_elses_change_is_a_conflict),
        PUSH_RIG_TEST(an_old_reading_does_not_pass_for_what_is_live),
        PUSH_RIG_TEST(a_route_that_leads_elsewhere_is_not_written_to),
        PUSH_RIG_TEST(a_dead_node_stops_the_push_before_any_set),
        PUSH_RIG_TEST(new_errors_block_and_old_ones_do_not),
        PUSH_RIG_TEST(a_limit_that_is_not_kept_fails_the_push),
        PUSH_RIG_TEST(the_limit_goes_in_without_touching_the_link),
        PUSH_RIG_TEST(undo_goes_many_levels_deep_across_restarts),
        PUSH_RIG_TEST(undo_does_not_overwrite_a_later_change),
        PUSH_RIG_TEST(a_port_out_of_reach_stays_owed),
        PUSH_RIG_TEST(a_forgotten_push_is_passed_over),
        PUSH_RIG_TEST(another_fabrics_pushes_are_not_undone_here),
        PUSH_RIG_TEST(flip_goes_back_and_forth),
        PUSH_RIG_TEST(the_undo_key_takes_back_a_flip_before_any_push),
        PUSH_RIG_TEST(an_unconfirmed_push_takes_itself_back),
        PUSH_RIG_TEST(only_a_confirmed_push_outlives_the_program),
        PUSH_RIG_TEST(one_writer_a_fabric_whatever_its_state_folder),
        PUSH_RIG_TEST(lost_tables_show_as_drift_and_can_be_pushed_again),
        PUSH_RIG_TEST(saving_and_undoing_are_told_in_the_status),
        PUSH_RIG_TEST(apply_makes_the_ports_match_the_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
