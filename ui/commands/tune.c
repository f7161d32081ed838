/* `tune`: push, measure and correct, until the measured shares are the wanted ones. */
#include "tune.h"

#include "qos/check.h"
#include "sm/mad/read.h"
#include "ui/commands/monitoring.h"
#include "ui/comparison.h"
#include "ui/pushing.h"

#include <math.h>
#include <sys/param.h>

static bool give_up(struct loop *loop, const char *reason, const char *format, ...) PRINTF_LIKE(3);
static bool give_up(struct loop *loop, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    error_set(&loop->call->result, "%s", text);
    free(text);
    loop->reason = reason;
    return false;
}

/* ---- Measuring ---- */

static const struct tuner_trial *last_trial(const struct loop *loop)
{
    return &loop->tuner.trial[loop->tuner.count - 1];
}

static bool sent_by_benchmark(struct loop *loop, const struct benchmark *benchmark,
                              double sent[DATA_VLS])
{
    struct classes classes = {0};
    classes_list(workspace_applied(loop->call->session->workspace), &classes);
    uint16_t missing =
        tuner_vls(&loop->tuner) & ~benchmark_by_vl(benchmark, &classes, loop->port, sent);
    vec_free(&classes);
    const char *remark = benchmark->last_remark.text;
    return !missing ||
           give_up(loop, "benchmark-failed", "the command printed no line \"%s VALUE\"%s%s",
                   loop->names[__builtin_ctz(missing)].text, *remark ? ", but: " : "", remark);
}

static bool sent_by_counters(struct loop *loop, const struct traffic *traffic,
                             double sent[DATA_VLS])
{
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        struct figure rate = traffic->vl_transmit[vl];
        sent[vl] = rate.value;
        if (loop->tuner.wanted[vl] > 0 &&
            (!figure_has_value(rate) || rate.kind == FIGURE_PREDICTED))
            return give_up(loop, "not-measured", "%s gives no rates by VL (%s): use --run%s",
                           port_name(loop->port).text,
                           monitor_source_text(loop->call->session->monitor, loop->port),
                           rate.kind == FIGURE_SATURATED ? ", or clear-lanes" : "");
    }
    return true;
}

/* A benchmark takes time to set up and to end, so its mean load says little. */
static double peak_load(const struct loop *loop, double from)
{
    const struct session *session = loop->call->session;
    double peak = NAN;
    for (int second = 0; from + second < session_now(session); second++) {
        struct traffic traffic =
            monitor_traffic_between(session->monitor, loop->port, from + second, from + second + 1);
        peak = fmax(peak, traffic.load.value);
    }
    return peak;
}

static bool watch_traffic(struct loop *loop, double sent[DATA_VLS])
{
    struct call *call = loop->call;
    struct monitor *monitor = call->session->monitor;
    struct benchmark benchmark = {0};
    struct label name = loop->tuner.count ? label_printf("tune step %u", loop->tuner.count)
                                          : label_printf("before tune");
    monitor_mark(monitor, name.text);
    monitor_begin_run(monitor, name.text);
    call->front->progress = (struct progress){"measuring step", loop->tuner.count, loop->most_steps,
                                              call->front->progress.cancelled};
    bool ran = loop->command ? call_run_benchmark(call, loop->command, NULL, &benchmark)
                             : call_sleep(call, loop->seconds);
    const struct event *run = monitor_end_run(monitor, &benchmark);
    struct comparison comparison;
    if (call->front->progress.cancelled)
        return give_up(loop, "interrupted", "interrupted");
    if (!ran)
        return give_up(loop, "benchmark-failed", "%s%s%s", call->result.text,
                       *benchmark.last_remark.text ? ": " : "", benchmark.last_remark.text);
    if (!run || !monitor_compare(monitor, run, loop->port, &comparison))
        return give_up(loop, "not-measured", "%s was not followed", port_name(loop->port).text);
    loop->peak_load =
        loop->command ? peak_load(loop, run->time) : comparison.whole.traffic.load.value;
    return loop->command ? sent_by_benchmark(loop, &benchmark, sent)
                         : sent_by_counters(loop, &comparison.whole.traffic, sent);
}

static json_t *json_shares(const struct loop *loop, const struct tuner_trial *trial)
{
    json_t *vls = json_array();
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (loop->tuner.wanted[vl] > 0)
            json_array_append_new(vls,
                                  json_pack("{si ss sf so}", "vl", vl, "name", loop->names[vl].text,
                                            "wanted", loop->tuner.wanted[vl], "share",
                                            json_number_or_null(trial ? trial->share[vl] : NAN)));
    return vls;
}

static void print_row(const struct loop *loop, const char *title, const double share[DATA_VLS],
                      const char *tail)
{
    FILE *out = loop->call->out;
    fprintf(out, "%-6s", title);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (loop->tuner.wanted[vl] > 0)
            fprintf(out, " %*s", (int)MAX(strlen(loop->names[vl].text), strlen(" 100.0%")),
                    share ? share_text(share[vl]).text : loop->names[vl].text);
    fprintf(out, "%s%s\n", *tail ? "  " : "", tail);
    fflush(out);
}

static void report_step(struct loop *loop, const struct arbitration *tables)
{
    const struct tuner_trial *trial = last_trial(loop);
    unsigned step = loop->tuner.count - 1;
    json_array_append_new(
        loop->steps,
        json_pack("{si so ss ss sf so}", "step", step, "push",
                  loop->push ? json_integer(loop->push) : json_null(), "high",
                  vlarb_format(&tables->high).text, "low", vlarb_format(&tables->low).text, "miss",
                  tuner_miss(&loop->tuner, trial), "vls", json_shares(loop, trial)));
    if (loop->call->json)
        return;
    if (!step) {
        fprintf(loop->call->out, "%s: shares among these VLs, by %s\n", port_name(loop->port).text,
                loop->command              ? "the benchmark"
                : loop->call->session->sim ? "simulated counters"
                                           : "the counters");
        print_row(loop, "STEP", NULL, "LOW TABLE");
        print_row(loop, "wanted", loop->tuner.wanted, "");
    }
    print_row(loop, step ? label_printf("%u", step).text : "before", trial->share,
              vlarb_format(&tables->low).text);
}

static bool measure(struct loop *loop)
{
    struct port_list one = {&loop->port, 1, 1};
    struct tuning before = tuning_of(loop->port);
    struct arbitration tables;
    double sent[DATA_VLS] = {0}, sum = 0;
    bool watched = watch_traffic(loop, sent);
    read_ports(loop->call->session, &one, READ_VLARB, PRIORITY_OPERATOR, NULL);
    struct tuning after = tuning_of(loop->port);
    if (!tuning_equal(&before, &after) || !port_arbitration(loop->port, STAGE_LIVE, &tables))
        return give_up(loop, "overwritten", "someone else changed the tables of %s meanwhile",
                       port_name(loop->port).text);
    if (!watched)
        return false;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sum += loop->tuner.wanted[vl] > 0 ? sent[vl] : 0;
    if (sum == 0)
        return give_up(loop, "link-not-full", "these VLs sent nothing at %s",
                       port_name(loop->port).text);
    tuner_add_trial(&loop->tuner, &tables, sent);
    report_step(loop, &tables);
    return true;
}

/* ---- Pushing ---- */

/* It is not to be cancelled, since a cancellation is what calls for it. */
static bool take_back(struct loop *loop, bool in_passing, struct error *error)
{
    struct push_request request = {.progress = &(struct progress){0}, .in_passing = in_passing};
    struct push_report report = {0};
    bool undone =
        !loop->push || push_undo(loop->call->session->pusher, loop->push, &request, &report);
    if (undone)
        loop->push = 0;
    else
        *error = report.result;
    push_report_free(&report);
    return undone;
}

static void plan_step(const struct loop *loop, const struct vlarb *entries, struct plan *plan)
{
    struct fabric *fabric = loop->call->session->fabric;
    for (size_t i = 0; i < loop->ports.count; i++) {
        const struct arbitration *start = &loop->start[i];
        struct arbitration tables = tuner_tables(&loop->tuner, start, entries);
        struct port_change *change = plan_add(plan, loop->ports.at[i]);
        change->before.low = fabric_vlarb(fabric, &start->low);
        change->after.low = fabric_vlarb(fabric, &tables.low);
        if (vlarb_equal(&start->high, &tables.high))
            continue;
        change->before.high = fabric_vlarb(fabric, &start->high);
        change->after.high = fabric_vlarb(fabric, &tables.high);
    }
    plan_sort(plan);
}

/* Each step starts from the start, so that one undo is enough even if the program is killed. */
static bool push_step(struct loop *loop, const struct vlarb *entries)
{
    struct call *call = loop->call;
    struct push_request request = {.progress = &call->front->progress};
    struct push_report report = {0};
    struct plan plan = {0};
    if (!take_back(loop, true, &call->result))
        return give_up(loop, "push-failed", "a step could not be taken back");
    plan_step(loop, entries, &plan);
    bool pushed = push_plan(call->session->pusher, &plan, &request, &report);
    if (pushed || report.counts[RESULT_OWED])
        loop->push = report.id;
    if (!pushed)
        give_up(loop, request.progress->cancelled ? "interrupted" : "push-failed", "%s",
                report.result.text);
    push_report_free(&report);
    return pushed;
}

/* ---- Judging ---- */

/* A VL with no weight leaves the link part empty too, but a push mends that. */
static bool is_not_full(const struct loop *loop)
{
    struct arbitration tables;
    return loop->peak_load < FULL_LOAD && port_arbitration(loop->port, STAGE_LIVE, &tables) &&
           !(tuner_vls(&loop->tuner) & ~arbitration_weighted_vls(&tables));
}

static bool fail_not_full(struct loop *loop)
{
    return give_up(loop, "link-not-full", "%s is only %.0f%% full, so its weights decide nothing",
                   port_name(loop->port).text, 100 * loop->peak_load);
}

static bool fail_lagging(struct loop *loop, unsigned vl)
{
    return give_up(loop, "asks-less",
                   "%s takes only %s, whatever its weight: it asks for less, or is held up "
                   "elsewhere",
                   loop->names[vl].text, share_text(last_trial(loop)->share[vl]).text);
}

static bool fail_nearest(struct loop *loop, double expected)
{
    const struct tuner *tuner = &loop->tuner;
    double least = INFINITY;
    for (unsigned i = 0; i < tuner->count; i++)
        least = fmin(least, tuner_miss(tuner, &tuner->trial[i]));
    bool others = vlarb_weighted_vls(&loop->start->low) & ~tuner_vls(tuner);
    bool coarse = expected > TUNER_TOLERANCE;
    return give_up(loop, coarse ? "table-too-small" : "out-of-steps",
                   "still %.1f points off at best, after %s: %s", 100 * least,
                   text_count(tuner->count - 1, "push").text,
                   coarse ? label_printf("%u entries are too few for these shares%s",
                                         tuner->entries, others ? " and the other VLs' parts" : "")
                                .text
                          : "the traffic may be unsteady, or need more --steps");
}

static bool converge(struct loop *loop)
{
    struct tuner *tuner = &loop->tuner;
    while (measure(loop)) {
        bool not_full = is_not_full(loop);
        if (not_full && !loop->command)
            return fail_not_full(loop);
        if (tuner_miss(tuner, last_trial(loop)) <= TUNER_TOLERANCE)
            return true;

        struct vlarb entries;
        double expected = tuner_next(tuner, &entries);
        bool last = tuner->count > loop->most_steps || isinf(expected);
        int lagging = tuner_lagging_vl(tuner, last && expected <= TUNER_TOLERANCE);
        if (not_full && (last || lagging >= 0))
            return fail_not_full(loop);
        if (lagging >= 0)
            return fail_lagging(loop, lagging);
        if (last)
            return fail_nearest(loop, expected);
        if (!push_step(loop, &entries))
            return false;
    }
    return false;
}

static void conclude(struct loop *loop, bool converged)
{
    struct error *result = &loop->call->result, error;
    bool wrote = loop->push || loop->tuner.count > 1;
    double points = converged ? fmax(100 * tuner_miss(&loop->tuner, last_trial(loop)), 0.1) : 0;
    if (converged && loop->push)
        error_set(result, "within %.1f points after %s; push %u is live, and undo takes it back",
                  points, text_count(loop->tuner.count - 1, "push").text, loop->push);
    else if (converged)
        error_set(result, "within %.1f points with the tables as they were", points);
    else if (!take_back(loop, false, &error))
        error_set(result, "%s; the old tables are not back: %s", result->text, error.text);
    else if (wrote)
        error_set(result, "%s; the old tables are back", result->text);
}

static void tell_broken_floors(struct call *call)
{
    const struct session *session = call->session;
    struct class_share *least =
        check_class_shares(session->config, session->fabric, session->options.low_turn);
    struct classes classes;
    classes_list(session->config, &classes);
    for (size_t i = 0; i < classes.count; i++)
        if (class_is_planned(&classes.at[i]) && !least[i].met)
            error_set(&call->result, "%s; with full packets %s gets %s, but wants %s",
                      call->result.text, classes.at[i].name.text,
                      class_share_text(&classes.at[i], &least[i]).text,
                      class_wanted_text(&classes.at[i]).text);
    vec_free(&classes);
    free(least);
}

static void print_json(struct loop *loop, bool converged)
{
    json_t *answer = json_port(loop->port);
    struct error message = loop->call->result;
    text_sanitize(message.text);
    json_object_update_new(
        answer,
        json_pack("{sb ss? ss ss so sO so}", "converged", converged, "reason", loop->reason,
                  "message", message.text, "source", loop->command ? "benchmark" : "counters",
                  "push", loop->push ? json_integer(loop->push) : json_null(), "steps", loop->steps,
                  "vls", json_shares(loop, loop->tuner.count ? last_trial(loop) : NULL)));
    call_print_json(loop->call, answer);
}

static enum status tune(struct loop *loop)
{
    struct call *call = loop->call;
    struct monitor *monitor = call->session->monitor;
    bool was_pinned = monitor_is_pinned(monitor, loop->port);
    if (!monitor_pin(monitor, loop->port, true, &call->result))
        return STATUS_FAILED;
    bool converged = converge(loop);
    call->front->progress.phase = NULL;
    conclude(loop, converged);
    if (converged)
        tell_broken_floors(call);
    monitor_pin(monitor, loop->port, was_pinned, &(struct error){""});
    if (call->json)
        print_json(loop, converged);
    return converged ? STATUS_OK : STATUS_FAILED;
}

enum status run_tune(struct call *call)
{
    struct loop loop = {call, .steps = json_array()};
    enum status status = tune_prepare(&loop) ? tune(&loop) : STATUS_USAGE;
    json_decref(loop.steps);
    free(loop.start);
    vec_free(&loop.ports);
    return status;
}
