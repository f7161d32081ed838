/* `tune` on the simulated fabric, in simulated time. */
#include "qos/base/rng.h"
#include "sm/push.h"
#include "support/one_link.h"

#include <math.h>
#include <unistd.h>

enum {
    CASES = 100,
    FLOWS = 4,
};

/* Four hosts, each with a flow on its own VL, fill sw/P5. */
static struct session *open_star(const char *counters)
{
    char *topology =
        xasprintf("Hca 1 \"sink\"\n[1] \"sw\"[5]\n\n"
                  "Hca 1 \"h0\"\n[1] \"sw\"[1]\n\nHca 1 \"h1\"\n[1] \"sw\"[2]\n\n"
                  "Hca 1 \"h2\"\n[1] \"sw\"[3]\n\nHca 1 \"h3\"\n[1] \"sw\"[4]\n\n"
                  "Switch 5 \"sw\"\n[1] \"h0\"[1]\n[2] \"h1\"[1]\n[3] \"h2\"[1]\n[4] \"h3\"[1]\n"
                  "[5] \"sink\"[1]\n\n"
                  "#sim device * vls=4 counters=%s\n"
                  "#sim flow f0 h0 sink sl=0\n#sim flow f1 h1 sink sl=1\n"
                  "#sim flow f2 h2 sink sl=2\n#sim flow f3 h3 sink sl=3\n",
                  counters);
    const char *folder = rig_folder();
    struct session_options options = {.topology = rig_file(folder, "star.net", topology),
                                      .stepped_clock = true};
    options.files.path[CONFIG_OPENSM] = rig_file(folder, "opensm.conf",
                                                 "qos TRUE\n"
                                                 "qos_sl2vl 0,1,2,3,0,0,0,0,0,0,0,0,0,0,0,0\n"
                                                 "qos_vlarb_high 0:0\n"
                                                 "qos_vlarb_low 0:64,1:64,2:64,3:64\n");
    options.files.path[CONFIG_POLICY] = rig_file(folder, "qos-policy.conf",
                                                 "qos-levels\n"
                                                 "qos-level\nname: default\nsl: 0\nend-qos-level\n"
                                                 "qos-level\nname: lustre\nsl: 1\nend-qos-level\n"
                                                 "qos-level\nname: nccl\nsl: 2\nend-qos-level\n"
                                                 "end-qos-levels\n");
    free(topology);
    return rig_open(options);
}

/* Stands in for a benchmark: its file has the payload that each flow delivers. */
struct stand_in {
    struct sim *sim;
    const char *path;
};

static double delivered(struct sim *sim, unsigned flow, bool payload_only)
{
    struct sim_flow_status status;
    assume(sim_flow_at(sim, flow, &status));
    double payload = status.flow.payload ? status.flow.payload : 4096;
    return status.gbps * (payload_only ? payload / (payload + PACKET_OVERHEAD) : 1);
}

static void write_rates(void *context, const struct sim_event *event)
{
    const struct stand_in *stand_in = context;
    if (event && !event->applied)
        return;
    FILE *file = fopen(stand_in->path, "we");
    assume(file);
    fputs("warming up\n", file);
    for (unsigned flow = 0; flow < FLOWS; flow++)
        fprintf(file, "VL%u %f\n", flow, delivered(stand_in->sim, flow, true));
    fclose(file);
}

static struct label low_table(struct session *session, const char *port)
{
    struct arbitration tables =
        sim_peek(session->sim, sim_port_named(session->sim, port)).arbitration;
    return label_printf("%s", vlarb_format(&tables.low).text);
}

static unsigned live_pushes(const struct session *session)
{
    const struct push_entry *entry;
    unsigned live = 0;
    for (size_t i = 0; (entry = pusher_history(session->pusher, i)); i++)
        live += entry->state != PUSH_UNDONE && entry->state != PUSH_ROLLED_BACK;
    return live;
}

/* Returns the words for `tune`. */
static struct label draw_case(struct session *session, struct rng *rng, double wanted[FLOWS])
{
    unsigned busy = 2 + rng_below(rng, FLOWS - 1), first = rng_below(rng, FLOWS);
    struct label words = {""};
    double sum = 0;
    for (unsigned vl = 0; vl < FLOWS; vl++) {
        bool tuned = (vl + first) % FLOWS < busy;
        unsigned payload = 64 + rng_below(rng, 4096 - 63);
        rig_ok(session, "flow f%u gbps=%u payload=%u", vl, tuned ? 100 : 0, payload);
        sum += wanted[vl] = tuned ? 10 + rng_below(rng, 61) : 0;
        if (tuned)
            words = label_printf("%s %u=%g", words.text, vl, wanted[vl]);
    }
    for (unsigned vl = 0; vl < FLOWS; vl++)
        wanted[vl] /= sum;
    return words;
}

/* The answer is held against what the fabric really carries. */
static bool judge_case(struct session *session, struct rig_answer answer,
                       const double wanted[FLOWS], bool by_benchmark)
{
    json_t *json = json_loads(answer.output, 0, NULL), *vl;
    bool converged = json_is_true(json_object_get(json, "converged"));
    size_t pushes = json_array_size(json_object_get(json, "steps")) - 1, index;
    assert_int_equal(answer.status, converged ? STATUS_OK : STATUS_FAILED);
    assert_in_range(pushes, 0, 8);
    assert_int_equal(live_pushes(session), converged && pushes);
    double sum = 0;
    for (unsigned flow = 0; flow < FLOWS; flow++)
        sum += delivered(session->sim, flow, by_benchmark);
    json_array_foreach (json_object_get(json, "vls"), index, vl) {
        unsigned flow = json_integer_value(json_object_get(vl, "vl"));
        double share = delivered(session->sim, flow, by_benchmark) / sum;
        assert_true(!converged || fabs(share - wanted[flow]) <= 0.01501);
        assert_true(!converged ||
                    fabs(share - json_real_value(json_object_get(vl, "share"))) < 1e-4);
    }
    if (!converged)
        assert_contains(answer.result.text, "points off at best");
    if (converged && pushes)
        rig_ok(session, "undo");
    assert_string_equal(low_table(session, "sw/P5").text, "0:64,1:64,2:64,3:64");
    json_decref(json);
    return converged;
}

static void converges_on_packets_of_any_size(bool by_benchmark)
{
    struct session *session = open_star(by_benchmark ? "totals" : "sl64");
    struct stand_in stand_in = {session->sim, rig_file(rig_folder(), "rates", "")};
    struct label how = by_benchmark ? label_printf("--run \"cat '%s'\"", stand_in.path)
                                    : label_printf("--seconds 0.5");
    struct rng rng = {14};
    unsigned converged = 0;
    sim_set_hook(session->sim, by_benchmark ? write_rates : NULL, &stand_in);
    for (int i = 0; i < CASES; i++) {
        double wanted[FLOWS];
        struct label words = draw_case(session, &rng, wanted);
        write_rates(&stand_in, NULL);
        struct rig_answer answer =
            rig_run(session, "tune sw/P5 %s %s --json", words.text, how.text);
        converged += judge_case(session, answer, wanted, by_benchmark);
    }
    print_message("%u of %d converged\n", converged, CASES);
    assert_in_range(converged, 95, CASES);
    sim_set_hook(session->sim, NULL, NULL);
    session_close(session);
}

static void converges_by_counters(void **state)
{
    (void)state;
    converges_on_packets_of_any_size(false);
}

static void converges_by_a_benchmark(void **state)
{
    (void)state;
    converges_on_packets_of_any_size(true);
}

static void says_why_not_and_restores_the_start(void **state)
{
    static const struct {
        const char *lines, *command, *words, *reason, *text;
    } cases[] = {
        {"", "flow first gbps=5", "0=50 1=50", "link-not-full", "only 85% full"},
        {"", "flow first gbps=40", "0=50 1=50", "asks-less", "VL0 takes only 40.0%"},
        {"#sim device * entries=2\n", "sleep 1", "0=90 1=10", "table-too-small", "2 entries"},
        {"", "flow first payload=3000", "0=55 1=45 --steps 0", "out-of-steps", "--steps"},
        {"#sim device * counters=totals\n", "sleep 1", "0=50 1=50", "not-measured", "use --run"},
        {"", "sleep 1", "0=1 1=1 --run 'echo no route; exit 3'", "benchmark-failed", "3: no route"},
        {"", "sleep 1", "0=1 1=1 --run 'echo 0 5; echo 1 nan'", "benchmark-failed", "VL1 VALUE"},
        {"", "sleep 1", "0=1 1=9 --run 'echo 0 2; printf \"1 8\"'", "asks-less", "tables are back"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct session *session = one_link_open((struct session_options){0}, cases[i].lines);
        rig_ok(session, "%s", cases[i].command);
        struct label start = low_table(session, "sw/P3");
        struct rig_answer answer = rig_run(session, "tune sw/P3 %s --json", cases[i].words);
        assert_contains(answer.result.text, cases[i].text);
        assert_contains(answer.output, cases[i].reason);
        assert_int_equal(answer.status, STATUS_FAILED);
        assert_string_equal(low_table(session, "sw/P3").text, start.text);
        assert_int_equal(live_pushes(session), 0);
        session_close(session);
    }
}

static void wrong_calls_write_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"lustr=30 nccl=70", "did you mean"},
        {"lustre=30", "two or more"},
        {"lustre=30 nccl=70 0=0", "above 0"},
        {"lustre=30 1=70", "are one VL"},
        {"lustre=30 5=70", "runs only VL0-3"},
        {"lustre=30 nccl", "not VL=SHARE"},
        {"lustre=30 nccl=x", "share"},
        {"1=1 2=1 --steps 99", "--steps"},
        {"1=1 2=1 --run true --seconds 3", "drop"},
        {"1=1 2=1,3=1", "not VL=SHARE"},
    };
    struct session *session = open_star("sl64");
    uint64_t sets = sim_counts(session->sim).sets;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig_answer answer = rig_run(session, "tune sw/P5 %s", cases[i][0]);
        assert_int_equal(answer.status, STATUS_USAGE);
        assert_contains(answer.result.text, cases[i][1]);
    }
    assert_int_equal(sim_counts(session->sim).sets, sets);
    session_close(session);
}

static void other_vls_and_drafts_are_left_their_part(void **state)
{
    struct session *session = open_star("sl64");
    (void)state;
    rig_ok(session, "set sw/P5 high 1:64,3:64");
    rig_ok(session, "push");
    rig_ok(session, "set h0 low 0:1,1:2,2:3,3:4");
    assert_contains(rig_ok(session, "tune sw lustre=25 NCCL=75").output, "sw/P5: shares");
    assert_float_equal(delivered(session->sim, 2, false), 3 * delivered(session->sim, 1, false),
                       0.1);
    assert_true(delivered(session->sim, 0, false) > 12 && delivered(session->sim, 3, false) > 62);
    assert_string_equal(low_table(session, "h0").text, "0:64,1:64,2:64,3:64");
    assert_int_equal(pusher_summary(session->pusher).edited, 1);
    rig_ok(session, "undo");
    assert_string_equal(vlarb_format(rig_port(session, "sw/P5")->live.high).text, "1:64,3:64");
    session_close(session);
}

static void each_step_is_compared_with_the_one_before(void **state)
{
    struct session *session = one_link_open((struct session_options){0}, "");
    (void)state;
    rig_ok(session, "flow first payload=2900");
    rig_ok(session, "flow second payload=1700");
    assert_contains(rig_ok(session, "tune sw/P3 0=62 1=38").result.text, " pushes; ");
    assert_null(strstr(rig_ok(session, "compare sw/P3 --pushes 8").output, "pending"));
    rig_ok(session, "flip");
    assert_string_equal(low_table(session, "sw/P3").text, "0:64,1:192");
    session_close(session);
}

static void assert_fits_80_columns(const char *text)
{
    for (size_t length; *text; text += length + 1) {
        length = strcspn(text, "\n");
        assert_in_range(length, 0, 80);
    }
}

static void classes_and_a_benchmarks_figures_are_shown(void **state)
{
    struct session *session = open_star("totals");
    (void)state;
    rig_ok(session, "sleep 1");
    rig_ok(session, "set sw/P5 high 3:101,3:102,3:103,3:104,3:105,3:106,3:107,3:108");
    rig_ok(session, "set sw/P5 low 0:100,1:128,2:192,0:100,0:100,0:100,0:100,0:100");
    rig_ok(session, "push");
    rig_ok(session, "mark =a|b");
    rig_ok(session, "run printf 'lustre 10\\nlustre 9\\nVL2 31\\niops 9e4\\nsome 3 words\\n'");
    const char *table = rig_ok(session, "results sw/P5").output;
    assert_fits_80_columns(table);
    assert_contains(table, "VL1 lustre                     -         -      40.0%  19 (38.0%)\n");
    assert_contains(table, "  iops 90000\n");
    const char *csv = rig_ok(session, "results sw/P5 --format csv").output;
    assert_contains(csv, "\"'=a|b\"");
    assert_contains(csv, ",,,0.6,31,0.62,\"iops 90000\",1,,,\n");
    assert_contains(rig_ok(session, "results sw/P5 --format markdown").output, "| =a\\|b |");
    assert_contains(rig_ok(session, "results sw/P5 --json").output, "\"class\": \"nccl\"");
    assert_int_equal(rig_run(session, "results sw/P5 --format pdf").status, STATUS_USAGE);

    table = rig_ok(session, "compare sw/P5").output;
    assert_contains(table, "\n1 lustre ");
    assert_fits_80_columns(strstr(table, "\nVL "));
    assert_contains(rig_ok(session, "path h1 sink --sl 0").output, "%  default");
    assert_contains(rig_ok(session, "counters sw/P5 --format prometheus").output,
                    "port=\"5\",vl=\"2\",class=\"nccl\"} 1");
    session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(converges_by_counters),
        cmocka_unit_test(converges_by_a_benchmark),
        cmocka_unit_test(says_why_not_and_restores_the_start),
        cmocka_unit_test(wrong_calls_write_nothing),
        cmocka_unit_test(other_vls_and_drafts_are_left_their_part),
        cmocka_unit_test(each_step_is_compared_with_the_one_before),
        cmocka_unit_test(classes_and_a_benchmarks_figures_are_shown),
    };
    /* The journal syncs some 2,000 times, which a busy disk would make slow. */
    if (!access("/dev/shm", W_OK))
        setenv("TMPDIR", "/dev/shm", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
