/* Policy and partition edits: through the embedded master, and where no master here takes them. */
#include "support/push_rig.h"

#include "qos/base/file.h"

static int storage_sl(struct session *session)
{
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(session->sim, i, &status); i++)
        if (!strcmp(status.flow.name, "storage-1"))
            return status.sl;
    fail_msg("the demo has no storage flow");
}

static void move_storage(struct session *session, unsigned sl)
{
    rig_set_text(
        session, CONFIG_POLICY,
        label_printf("qos-ulps\ndefault : 0\nany, service-id 0x10603dc : %u\nend-qos-ulps\n", sl)
            .text);
}

static struct label status_of(struct session *session)
{
    enum severity severity;
    return pusher_status(session->pusher, &severity);
}

static void the_master_takes_a_policy_at_once_and_gives_it_back(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    rig_ok(session, "sleep 1");
    move_storage(session, 3);
    assert_string_equal(status_of(session).text, "policy edit not pushed");
    assert_int_equal(storage_sl(session), 2);
    assert_contains(rig_ok(session, "push").result.text, "keep their SL until they reconnect");
    assert_int_equal(storage_sl(session), 3);
    assert_contains(status_of(session).text, "live, not saved");

    for (int flips = 0; flips < 2; flips++) {
        rig_ok(session, "flip");
        assert_int_equal(storage_sl(session), flips ? 3 : 2);
    }
    rig_ok(session, "undo");
    assert_int_equal(storage_sl(session), 2);
    assert_string_equal(status_of(session).text, "");
    session_close(session);
}

static bool has_pkey(struct session *session, const char *port, uint16_t pkey)
{
    for (unsigned i = 0; i < 8; i++)
        if (sim_peek_pkey(session->sim, sim_port_named(session->sim, port), i) == pkey)
            return true;
    return false;
}

static void an_undo_says_when_a_later_edit_would_bring_the_push_back(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"set gpu01 low 0:128,1:64,2:64,3:64", "set gpu01 low 0:128,1:128,2:64,3:64"},
        {"policy set level mpi sl: 2", "policy set level mpi sl: 3"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct session *session = rig_open_demo("default");
        rig_ok(session, "%s", pairs[i][0]);
        assert_lacks(rig_ok(session, "push").result.text, "would replace this");
        assert_lacks(rig_ok(session, "flip").result.text, "would replace this");
        rig_ok(session, "flip");
        rig_ok(session, "%s", pairs[i][1]);
        assert_contains(rig_ok(session, "undo").result.text, "not pushed would replace this");
        session_close(session);
    }
}

static void an_undo_of_a_policy_keeps_what_was_added_on_other_lines(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    const struct config *config = session->config;
    rig_ok(session, "policy set level mpi sl: 2");
    rig_ok(session, "push");
    rig_ok(session, "set gpu01 limit 3");
    rig_ok(session, "save");
    rig_ok(session, "policy add ulp rds : 1");
    assert_lacks(rig_ok(session, "undo").result.text, "would replace this");
    assert_int_equal(policy_level(&config->policy, "mpi")->sl, 1);
    assert_int_equal(config->policy.scopes.count, 1);
    assert_contains(config->documents[CONFIG_POLICY].text, "rds : 1");
    session_close(session);
}

static void a_torus_translates_a_table_for_all_ports_at_both_ends_of_a_host_link(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    rig_ok(session, "set all low 0:128,1:128,2:128,3:128,4:192,5:192,6:192,7:192");
    struct port *host = rig_port(session, "h-0-0/P1");
    assert_string_equal(vlarb_format(host->draft.low).text, "0:128,1:192");
    assert_ptr_equal(host->peer->draft.low, host->draft.low);
    session_close(session);
}

static void an_undone_key_does_not_stay_with_the_master(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    rig_ok(session, "option qos_vlarb_low 0:64,1:255,2:64,3:64");
    rig_ok(session, "policy add ulp sdp : 1");
    rig_ok(session, "push");
    rig_ok(session, "undo");
    assert_false(workspace_unsaved_files(session->workspace));
    rig_ok(session, "cable gpu01 pull");
    rig_sweep(session);
    rig_ok(session, "cable gpu01 plug");
    rig_sweep(session);
    rig_ok(session, "diff");
    session_close(session);
}

static void plug(struct session *session, const char *port, const char *how)
{
    rig_ok(session, "cable %s %s", port, how);
    rig_sweep(session);
}

static struct table_text low_of(struct session *session, const char *port)
{
    struct sim_port_state held = sim_peek(session->sim, sim_port_named(session->sim, port));
    return vlarb_format(&held.arbitration.low);
}

static void an_undo_covers_a_port_that_came_up_after_the_push(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    struct table_text original = low_of(session, "gpu02");
    plug(session, "leaf1/P2", "pull");
    for (unsigned weight = 128; weight <= 192; weight += 64) {
        rig_ok(session, "set ca low 0:64,1:64,2:64,3:%u", weight);
        rig_ok(session, "set ca sl2vl 0,1,2,%u", weight / 64);
        rig_ok(session, "push");
    }
    plug(session, "leaf1/P2", "plug");
    assert_string_equal(low_of(session, "gpu02").text, "0:64,1:64,2:64,3:192");
    rig_ok(session, "undo");
    assert_string_equal(low_of(session, "gpu02").text, "0:64,1:64,2:64,3:128");
    rig_ok(session, "undo");
    assert_string_equal(low_of(session, "gpu02").text, original.text);
    rig_ok(session, "diff");
    assert_string_equal(status_of(session).text, "");
    session_close(session);
}

static void weights_that_were_folded_do_not_block_lanes_that_come_back(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    struct table_text original = low_of(session, "gpu02");
    rig_ok(session, "set gpu03 low 0:64,1:64,2:64,3:128");
    rig_ok(session, "push");
    rig_ok(session, "link gpu0[23] vls 2 --disruptive");
    rig_ok(session, "set gpu02 low 0:64,1:64,2:64,3:128");
    rig_ok(session, "push");
    rig_ok(session, "link gpu0[23] vls all --disruptive");
    assert_string_equal(low_of(session, "gpu02").text, original.text);
    assert_true(rig_logged(session, "gpu02/P1 has more VLs now"));
    assert_string_equal(low_of(session, "gpu03").text, "0:64,1:64,2:64,3:128");
    session_close(session);
}

static void the_status_names_all_that_is_not_saved(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    rig_ok(session, "option sweep_interval 20");
    assert_string_equal(status_of(session).text, "opensm.conf edit not saved");
    rig_ok(session, "revert");
    rig_ok(session, "cable leaf1/P9 pull");
    rig_sweep(session);
    rig_ok(session, "set leaf1/P9 limit 3");
    rig_ok(session, "push");
    assert_contains(status_of(session).text, "live, not saved");
    session_close(session);
}

static void an_undo_of_partitions_keeps_the_edits_made_since(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("default");
    rig_set_text(session, CONFIG_PARTITIONS,
                 "Default=0x7fff, ipoib : ALL=full;\nlab=0x42 : ALL=full;\n");
    rig_ok(session, "push");
    assert_true(has_pkey(session, "gpu01", 0x8042));
    move_storage(session, 3);
    rig_ok(session, "undo");
    assert_false(has_pkey(session, "gpu01", 0x8042));
    assert_int_equal(storage_sl(session), 2);

    rig_ok(session, "push");
    assert_int_equal(storage_sl(session), 3);
    assert_false(has_pkey(session, "gpu01", 0x8042));
    session_close(session);
}

static void a_policy_that_the_master_refuses_rolls_the_tables_back(void **state)
{
    (void)state;
    struct push_rig rig = {.session = rig_open_demo("default")};
    rig.sim = rig.session->sim;
    struct table_text before = push_rig_low(&rig, "gpu01");
    rig_ok(rig.session, "set gpu01 low 0:1,1:1,2:1,3:1");
    rig_set_text(rig.session, CONFIG_POLICY, "qos-ulps\nnonsense\n");
    push_rig_refused(&rig, "push", "no SM would take that file");
    push_rig_refused(&rig, "push --force", "rolled back");
    assert_low(&rig, "gpu01", before.text);
    rig_ok(rig.session, "revert");
    assert_string_equal(status_of(rig.session).text, "");
    session_close(rig.session);
}

static bool say_yes(void *asked, const char *question)
{
    error_set(asked, "%s", question);
    return true;
}

static void a_master_on_another_host_is_named_and_the_files_are_offered(void **state)
{
    struct push_rig *rig = *state;
    sim_set_other_sm(rig->sim, sim_port_named(rig->sim, "h2"), 5, MANAGER_MASTER);
    rig->options.files.qos_forced = true;
    push_rig_restart(rig);
    move_storage(rig->session, 3);
    rig_ok(rig->session, "set h1 low 0:1,1:1,2:1,3:1");
    push_rig_refused(rig, "push", "the master SM is on h2/P1, another host");
    assert_int_equal(push_rig_sets(rig), 0);

    struct error asked;
    struct push_report report = {0};
    struct push_request request = {
        .progress = &(struct progress){0}, .ask = say_yes, .context = &asked};
    assert_true(push_draft(rig->session->pusher, &request, &report));
    assert_contains(asked.text, "Write the files to");
    assert_contains(report.result.text, "the policy is not in force");
    assert_low(rig, "h1", "0:1,1:1,2:1,3:1");
    size_t length;
    char *exported =
        file_read(label_printf("%s/export/qos-policy.conf", rig->options.state_dir).text,
                  FILE_SIZE_LIMIT, &length, &asked);
    assume(exported);
    assert_contains(exported, "0x10603dc : 3");
    free(exported);
    push_report_free(&report);
}

static void saved_tables_call_for_no_reload(void **state)
{
    struct push_rig *rig = *state;
    push_rig_push_low(rig, "b/P1", "0:1,1:1,2:1,3:1");
    rig_ok(rig->session, "save");
    assert_contains(rig->session->config->documents[CONFIG_POLICY].text, "qos-setup");
    assert_false(pusher_summary(rig->session->pusher).rules_edited);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_master_takes_a_policy_at_once_and_gives_it_back),
        cmocka_unit_test(an_undo_says_when_a_later_edit_would_bring_the_push_back),
        cmocka_unit_test(an_undo_of_a_policy_keeps_what_was_added_on_other_lines),
        cmocka_unit_test(a_torus_translates_a_table_for_all_ports_at_both_ends_of_a_host_link),
        cmocka_unit_test(an_undone_key_does_not_stay_with_the_master),
        cmocka_unit_test(an_undo_covers_a_port_that_came_up_after_the_push),
        cmocka_unit_test(weights_that_were_folded_do_not_block_lanes_that_come_back),
        cmocka_unit_test(the_status_names_all_that_is_not_saved),
        cmocka_unit_test(an_undo_of_partitions_keeps_the_edits_made_since),
        cmocka_unit_test(a_policy_that_the_master_refuses_rolls_the_tables_back),
        PUSH_RIG_TEST(a_master_on_another_host_is_named_and_the_files_are_offered),
        PUSH_RIG_TEST(saved_tables_call_for_no_reload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
