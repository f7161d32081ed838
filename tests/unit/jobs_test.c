/* A scheduler's jobs on the fabric, and the hosts whose routes pass a port. */
#include "qos/model/target.h"
#include "sm/monitor.h"
#include "sm/session/jobs.h"
#include "sm/session/trace.h"
#include "sm/sim/control.h"
#include "support/rig.h"

#include <locale.h>

static struct session *open_with_command(const char *command)
{
    return rig_open((struct session_options){
        .demo = "default", .stepped_clock = true, .jobs_command = command});
}

static struct session *open_with_jobs(const char *text)
{
    static struct label command;
    command = label_printf("echo a warning >&2; cat %s", rig_file(rig_folder(), "jobs", text));
    return open_with_command(command.text);
}

static const char *owner_of(struct session *session, const char *host)
{
    const struct slurm_job *job = job_of(session, rig_port(session, host)->node);
    return job ? job->id : "nobody";
}

static void a_list_reads_the_same_however_it_is_saved(void **state)
{
    static const char *const texts[] = {
        "4411 alice gpu[01-03],oss01\n7 bob gpu04\n",
        "4411 alice gpu[01-03],oss01\r7 bob gpu04\r",
        "\357\273\2774411 alice gpu[01-03],oss01\r\n\r\n7 bob gpu04",
        "JOBID USER NODELIST\n  4411\talice   gpu[01-03],oss01,gpu01 \n8 carol \n7 bob gpu04.lab\n",
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct session *session = open_with_jobs(texts[i]);
        assert_contains(rig_ok(session, "sample job:4411").result.text, "4 ports sampled");
        assert_int_equal(session->fabric->jobs->all.count, 2);
        assert_int_equal(session->fabric->jobs->all.at[0].hosts.count, 4);
        assert_string_equal(owner_of(session, "oss01"), "4411");
        assert_string_equal(owner_of(session, "gpu04"), "7");
        assert_string_equal(owner_of(session, "gpu05"), "nobody");
        session_close(session);
    }
}

static void a_shared_host_is_a_target_of_both_jobs_and_put_down_to_neither(void **state)
{
    struct session *session = open_with_jobs("9_1 a gpu[01-02]\n9_2 a gpu[02-03]\n91 b gpu09\n");
    (void)state;
    rig_ok(session, "class set ours=20@hosts:job:91");
    assert_contains(rig_ok(session, "path gpu09 oss01").output, "level ours");
    assert_contains(rig_ok(session, "sample job:9").result.text, "3 ports sampled");
    assert_contains(rig_ok(session, "sample job:9_2,oss01").result.text, "3 ports sampled");
    assert_string_equal(owner_of(session, "gpu02"), "nobody");
    assert_contains(rig_ok(session, "jobs").output, "other jobs' traffic on 1 shared host");
    assert_contains(rig_run(session, "show job:5").result.text, "no job 5 is running");
    session_close(session);
}

static void jobs_are_listed_with_their_rates_and_their_names_stay_text(void **state)
{
    struct session *session = open_with_jobs("1 $(id) \x1b[2J\"x gpu01,login[1-5]\n2 b far\n");
    (void)state;
    const char *table = rig_ok(session, "jobs").output;
    assert_contains(table, "$(id) ?[2J\"x");
    assert_contains(table, "no adapter is named after login1, login2, login3 or 2 other hosts");
    json_t *answer = json_loads(rig_ok(session, "jobs --json").output, 0, NULL), *first, *second;
    assert_int_equal(json_unpack(answer, "{s[oo]}", "jobs", &first, &second), 0);
    double sent = monitor_traffic(session->monitor, rig_port(session, "gpu01")).transmit.value;
    assert_true(sent > 1e9);
    assert_float_equal(json_real_value(json_object_get(first, "transmit_bps")) / sent, 1, 1e-6);
    assert_true(json_is_null(json_object_get(second, "transmit_bps")));
    assert_contains(rig_run(session, "show job:2").result.text, "no host of job 2 has an adapter");
    json_decref(answer);
    session_close(session);
}

static void long_and_wide_names_keep_the_columns(void **state)
{
    (void)state;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    struct session *session = open_with_jobs("12345678_[100-200] a.long.user.name gpu01\n"
                                             "7 \u65e5\u672c gpu02\n");
    const char *table = rig_ok(session, "jobs").output;
    assert_contains(table, "JOB                USER              HOSTS");
    assert_contains(table, "12345678_[100-200] a.long.user.name      1");
    assert_contains(table, "7                  \u65e5\u672c                  1");
    session_close(session);
    setlocale(LC_CTYPE, "C");
}

static void a_job_of_one_host_is_an_end_of_a_path(void **state)
{
    struct session *session = open_with_jobs("1 a gpu01\n2 b oss01\n");
    (void)state;
    assert_contains(rig_ok(session, "path job:1 job:2").output, "gpu01/P1 -> oss01/P1");
    session_close(session);
}

static void a_bad_answer_names_its_cause_and_leaves_no_old_list(void **state)
{
    static const char *const cases[][2] = {
        {"echo 1 a b; echo 4411", "the jobs command, line 2: expected JOB USER HOSTS"},
        {"echo '4411 gpu[01-04]'", "line 1: expected JOB USER HOSTS"},
        {"echo '1 a n[3-1]'", "line 1: the host list \"n[3-1]\": 3-1 counts down"},
        {"for i in 1 2 3 4 5; do echo \"$i a n[1-60000]\"; done", "line 5: the jobs have more"},
        {"printf '1\\0 \\0'", "not UTF-8 text"},
        {"echo no controller >&2; exit 3", "ended with status 3: no controller"},
        {"yes", "printed more than 16 MiB"},
    };
    struct session *session = open_with_command(NULL);
    (void)state;
    assert_contains(rig_run(session, "jobs").result.text, "no scheduler");
    rig_ok(session, "through leaf1/P9");
    assert_false(rig_logged(session, "jobs"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        session->options.jobs_command = "echo 1 a gpu01";
        rig_ok(session, "show job:1");
        session->options.jobs_command = cases[i][0];
        assert_contains(rig_run(session, "show job:1").result.text, cases[i][1]);
        assert_null(session->fabric->jobs);
    }
    rig_ok(session, "through leaf1/P9");
    assert_true(rig_logged(session, "jobs are not shown"));
    session_close(session);
}

static void add_once(struct port_list *ports, struct port *port)
{
    if (!port_list_has(ports, port))
        *vec_add(ports) = port;
}

static void note_walk(struct route_search *expected, const struct walk *walk, struct port *to)
{
    for (unsigned at = 0; at < walk->hop_count; at++) {
        if (walk->hops[at].out != expected->port)
            continue;
        add_once(&expected->receivers, to);
        for (unsigned i = 0; i < walk->hop_count; i++)
            if (i != at)
                add_once(i < at ? &expected->before : &expected->after, walk->hops[i].out);
    }
}

static void assert_same_ports(const struct port_list *found, const struct port_list *expected)
{
    assert_int_equal(found->count, expected->count);
    vec_each (port, expected)
        assert_true(port_list_has(found, *port));
}

static void the_hosts_through_a_port_are_those_of_every_traced_pair(void **state)
{
    static const char *const names[] = {"leaf1/P9", "spine1/P1", "leaf1/P1", "gpu01"};
    struct session *session = rig_open_demo("default");
    struct route_search expected[COUNT_OF(names)] = {0};
    struct port_list hosts = {0};
    struct error error;
    (void)state;
    assume(target_ports(session->fabric, NULL, "ca", &hosts, &error));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expected[i].port = rig_port(session, names[i]);
    for (size_t pair = 0; pair < hosts.count * hosts.count; pair++) {
        struct port *from = hosts.at[pair / hosts.count], *to = hosts.at[pair % hosts.count];
        struct walk walk;
        assume(trace_route(session, from, to, &walk, &error));
        for (size_t i = 0; i < COUNT_OF(names); i++)
            note_walk(&expected[i], &walk, to);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct route_search found = {expected[i].port};
        trace_through(session, &found, true);
        assert_true(found.receivers.count && !found.incomplete);
        assert_same_ports(&found.receivers, &expected[i].receivers);
        assert_same_ports(&found.before, &expected[i].before);
        assert_same_ports(&found.after, &expected[i].after);
        route_search_free(&found);
        route_search_free(&expected[i]);
    }
    vec_free(&hosts);
    session_close(session);
}

static void through_lists_both_ends_and_says_when_a_table_is_missing(void **state)
{
    struct session *session = open_with_jobs("4411 alice gpu[01-02]\n");
    (void)state;
    const char *text = rig_ok(session, "through leaf1/P9").output;
    assert_contains(text, "leaf1/P9 -> spine1/P1 carries 100.0 Gb/s");
    assert_contains(text, "From: 8 hosts");
    assert_contains(text, "Gb/s  job 4411 (alice)");
    assert_contains(rig_ok(session, "through leaf1/P1").output, "and 19 less busy hosts");
    assert_contains(rig_run(session, "through leaf1").result.text, "name one");

    sim_set_silent(session->sim, sim_port_named(session->sim, "leaf2"), true);
    struct rig_answer answer = rig_run(session, "through leaf1/P1");
    assert_int_equal(answer.status, STATUS_FAILED);
    assert_contains(answer.result.text, "hosts may be missing");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_reads_the_same_however_it_is_saved),
        cmocka_unit_test(a_shared_host_is_a_target_of_both_jobs_and_put_down_to_neither),
        cmocka_unit_test(jobs_are_listed_with_their_rates_and_their_names_stay_text),
        cmocka_unit_test(long_and_wide_names_keep_the_columns),
        cmocka_unit_test(a_job_of_one_host_is_an_end_of_a_path),
        cmocka_unit_test(a_bad_answer_names_its_cause_and_leaves_no_old_list),
        cmocka_unit_test(the_hosts_through_a_port_are_those_of_every_traced_pair),
        cmocka_unit_test(through_lists_both_ends_and_says_when_a_table_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
