/* The session's findings as the draft and the files change. */
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/session/review.h"
#include "support/findings.h"

static int open_demo(void **state)
{
    struct session *session = *state = rig_open_demo("default");
    return (int)read_ports(session, NULL, READ_WHOLE, PRIORITY_OPERATOR, NULL);
}

static int close_demo(void **state)
{
    session_close(*state);
    return 0;
}

static const char *drafted_low(struct session *session, const char *target)
{
    static struct table_text text;
    const struct vlarb *low = rig_port(session, target)->draft.low;
    text = low ? vlarb_format(low) : (struct table_text){"no edit"};
    return text.text;
}

static size_t count_new_errors(struct session *session, const char *id, const char *part)
{
    struct findings errors = {0};
    review_new_errors(session, &errors);
    size_t count = errors.count;
    if (id)
        findings_expect(&errors, id, part);
    findings_free(&errors);
    return count;
}

static void a_port_follows_its_draft_and_takes_its_fix(void **state)
{
    struct session *session = *state;
    struct port *port = rig_port(session, "leaf1/P9");
    struct error result;
    assert_int_equal(review_port(session, port)->count, 0);
    rig_ok(session, "set leaf1/P9 low 0:64,1:192,2:64");
    const struct finding *finding = review_port(session, port)->at;
    assert_string_equal(finding->message,
                        "SL3 maps to VL3, which has no weight: its traffic would stall.");
    assert_string_equal(finding->fix.description, "add 3:64");
    findings_expect(review_port(session, port->peer), "link-tables-differ", "(low)");
    assert_true(review_apply_fix(session, review_port(session, port)->at, NULL, &result));
    assert_int_equal(review_port(session, port)->count, 0);
    assert_int_equal(draft_count_ports(session->fabric), 0);
}

static void identical_findings_fold(void **state)
{
    struct session *session = *state;
    struct error result;
    assert_int_equal(review_findings(session)->count, 0);
    rig_ok(session, "set ca low 1:64,2:64,3:64");
    assert_false(review_is_current(session));
    const struct finding *finding = findings_expect(review_findings(session), "no-weight", "SL0");
    assert_true(review_is_current(session));
    assert_string_equal(check_place(session->config, finding).text, "on 32 ports");
    assert_true(review_apply_fix(session, finding, NULL, &result));
    assert_string_equal(drafted_low(session, "oss03"), "1:64,2:64,3:64,0:64");
    assert_int_equal(findings_count(review_findings(session), SEVERITY_ERROR), 0);
}

static void a_fix_to_the_files_is_staged_on_the_ports(void **state)
{
    struct session *session = *state;
    struct error result;
    rig_ok(session, "option qos_swe_vlarb_low 0:4,1:4,2:8,3:4");
    assert_string_equal(drafted_low(session, "leaf1/P9"), "0:4,1:4,2:8,3:4");
    assert_string_equal(drafted_low(session, "gpu01"), "no edit");
    const struct findings *findings = review_findings(session);
    const struct finding *finding = findings_expect(findings, "weight-below-packet", "");
    assert_int_equal(finding->file, CONFIG_OPENSM);
    assert_int_equal(findings_count(findings, SEVERITY_WARNING), 1);
    assert_true(review_apply_fix(session, finding, NULL, &result));
    assert_string_equal(drafted_low(session, "leaf1/P9"), "0:64,1:64,2:128,3:64");
    rig_ok(session, "option qos_swe_vlarb_low --unset");
    assert_int_equal(draft_count_ports(session->fabric), 0);
}

static void drift_is_found_until_its_fix_is_staged(void **state)
{
    struct session *session = *state;
    struct error result;
    rig_ok(session, "set leaf1/P9 low 0:64,1:64,2:64,3:64");
    assert_null(findings_find(review_findings(session), "ports-differ", ""));
    rig_ok(session, "push");
    const struct finding *finding =
        findings_expect(review_findings(session), "ports-differ",
                        "has low 0:64,1:64,2:64,3:64, but the files give 0:64,1:192,2:64,3:64 "
                        "(qos_vlarb_low, line 6)");
    assert_int_equal(finding->ports.count, 1);
    rig_ok(session, "set leaf1/P9 low 0:64,1:128,2:64,3:64");
    finding =
        findings_expect(review_findings(session), "ports-differ", "The draft has low 0:64,1:128");
    assert_null(finding->fix.description);
    rig_ok(session, "revert");
    finding = findings_expect(review_findings(session), "ports-differ", "The port has");
    assert_true(review_apply_fix(session, finding, NULL, &result));
    assert_int_equal(review_findings(session)->count, 0);
}

static void only_errors_that_an_edit_brings_in_are_new(void **state)
{
    struct session *session = *state;
    assert_int_equal(count_new_errors(session, NULL, NULL), 0);
    rig_ok(session, "set leaf1/P9 low 0:64,3:64");
    assert_int_equal(count_new_errors(session, "no-weight", "SL1-2 map"), 1);
    rig_ok(session, "push --force");
    /* Mending half of a fault is no new one, but the same fault on another port is. */
    rig_ok(session, "set leaf1/P9 low 0:64,1:64,3:64");
    assert_int_equal(count_new_errors(session, NULL, NULL), 0);
    rig_ok(session, "set leaf2/P9 low 0:64,1:64,3:64");
    assert_int_equal(count_new_errors(session, "no-weight", "SL2 maps"), 1);
}

static void a_policy_edit_can_bring_in_an_error_on_ports(void **state)
{
    struct session *session = *state;
    rig_ok(session, "set leaf1/P9 low 0:64,1:64,2:64");
    rig_ok(session, "push");
    rig_ok(session, "policy add ulp rds : 3");
    assert_int_equal(count_new_errors(session, "no-weight", "SL3 maps"), 1);
    rig_ok(session, "policy set ulp rds rds : 1");
    assert_int_equal(count_new_errors(session, NULL, NULL), 0);
    rig_ok(session, "policy add rule qos-class: 2; qos-level-name: nowhere");
    assert_int_equal(count_new_errors(session, "unknown-level", "nowhere"), 1);
}

static void an_old_error_in_the_files_is_not_new_when_its_line_moves(void **state)
{
    (void)state;
    const char *path =
        rig_file(rig_folder(), "opensm.conf", "qos_high_limit 3\nqos_vlarb_low 0:300\n");
    struct session *session = rig_open((struct session_options){.files.path = {path}});
    rig_ok(session, "option qos_high_limit --unset");
    assert_int_equal(findings_count(review_findings(session), SEVERITY_ERROR), 1);
    assert_int_equal(count_new_errors(session, NULL, NULL), 0);
    session_close(session);
}

static void a_torus_that_the_files_do_not_declare_keeps_its_lanes(void **state)
{
    (void)state;
    struct session *session = rig_open_demo("torus");
    rig_load_text(session, CONFIG_OPENSM, NULL);
    assert_int_equal(read_ports(session, NULL, READ_WHOLE, PRIORITY_OPERATOR, NULL), 0);
    rig_ok(session, "set swe low 0:64,2:64,3:64");
    assert_true(count_new_errors(session, "no-weight", "to VL1, which has no weight"));
    session_close(session);
}

/* More ports than one call surveys: 5,000 adapters, every other one with a blocked SL0. */
static void add_many_hosts(struct session *session)
{
    const struct port *model = rig_port(session, "gpu01");
    const struct vlarb *blocked = fabric_vlarb(session->fabric, &(struct vlarb){1, {{1, 64}}});
    for (unsigned i = 0; i < 5000; i++) {
        struct node *node = fabric_add_node(session->fabric, 0x10000 + 2 * i, NODE_CA, 1, "extra");
        struct port *port = &node->ports[1];
        port->known = true;
        port->state = LINK_ACTIVE;
        port->capabilities = model->capabilities;
        port->vls = port->vl_cap = port->low_cap = port->high_cap = model->vls;
        port->live = (struct port_tables){i % 2 ? blocked : NULL, model->live.high, 0,
                                          tables_row(&model->live, 0)};
    }
    session->fabric->topology_revision++;
}

static void a_large_fabric_is_surveyed_in_steps_while_it_is_being_read(void **state)
{
    struct session *session = *state;
    add_many_hosts(session);
    rig_ok(session, "policy add ulp any, pkey 0x99 : 1");
    findings_expect(review_findings(session), "unknown-pkey", "0x99");
    assert_string_equal(review_status(session).text, "checking the ports");
    for (int calls = 0; !findings_find(review_findings(session), "no-weight", "SL0"); calls++) {
        assert_in_range(calls, 0, 20);
        session->fabric->live_revision++;
    }
    assert_int_equal(findings_expect(review_findings(session), "no-weight", "SL0")->ports.count,
                     2500);
    assert_string_equal(review_status(session).text, "2,500 ports not read yet");
}

static void the_latest_findings_are_never_those_of_another_text(void **state)
{
    struct session *session = *state;
    add_many_hosts(session);
    rig_ok(session, "policy add ulp any, pkey 0x99 : 1");
    review_findings(session);
    findings_expect(review_latest(session), "unknown-pkey", "0x99");
    uint64_t revision = review_revision(session);
    rig_ok(session, "policy add ulp any, pkey 0x98 : 1");
    assert_int_equal(review_latest(session)->count, 0);
    assert_int_not_equal(review_revision(session), revision);
    review_findings(session);
    findings_expect(review_latest(session), "unknown-pkey", "0x98");
}

int main(void)
{
#define IN_DEMO(test) cmocka_unit_test_setup_teardown(test, open_demo, close_demo)
    const struct CMUnitTest tests[] = {
        IN_DEMO(a_port_follows_its_draft_and_takes_its_fix),
        IN_DEMO(identical_findings_fold),
        IN_DEMO(the_latest_findings_are_never_those_of_another_text),
        IN_DEMO(a_fix_to_the_files_is_staged_on_the_ports),
        IN_DEMO(drift_is_found_until_its_fix_is_staged),
        IN_DEMO(only_errors_that_an_edit_brings_in_are_new),
        IN_DEMO(a_policy_edit_can_bring_in_an_error_on_ports),
        IN_DEMO(a_large_fabric_is_surveyed_in_steps_while_it_is_being_read),
        cmocka_unit_test(a_torus_that_the_files_do_not_declare_keeps_its_lanes),
        cmocka_unit_test(an_old_error_in_the_files_is_not_new_when_its_line_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
