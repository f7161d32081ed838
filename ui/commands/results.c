/* `results`: each setting that was tried, with what was measured under it. */
#include "tuning.h"

#include "qos/base/file.h"
#include "sm/monitor/replay.h"
#include "ui/commands/monitoring.h"

#include <math.h>

static const struct format {
    const char *name, *ending;
    void (*print)(FILE *out, const struct results *results);
} formats[] = {
    {"table", ".txt", results_print_table},
    {"markdown", ".md", results_print_markdown},
    {"csv", ".csv", results_print_csv},
};

struct step {
    const struct event *event;
    const char *mark;
    struct comparison comparison;
};

struct steps {
    struct step *at;
    size_t count, capacity;
};

static struct step *last_step(const struct steps *steps)
{
    return steps->count ? &steps->at[steps->count - 1] : NULL;
}

/* A run stands for the push before it. */
static void add_step(struct steps *steps, struct step step)
{
    const struct step *last = last_step(steps);
    bool is_run = step.event->kind == EVENT_RUN;
    if (!step.mark)
        step.mark = is_run && last ? last->mark : "";
    if (is_run && last && last->event->kind == EVENT_PUSH)
        steps->count--;
    *vec_add(steps) = step;
}

static void find_steps(const struct monitor *monitor, const struct port *port, struct steps *steps)
{
    const char *mark = NULL;
    const struct event *before = NULL; /* the last push or run, followed here or not */
    size_t count = 0;
    while (monitor_event(monitor, count))
        count++;
    while (count--) {
        struct step step = {monitor_event(monitor, count), mark}, *last = last_step(steps);
        bool just_pushed = before && before->kind == EVENT_PUSH &&
                           step.event->time - before->time < FIRST_SECONDS / 2;
        if (step.event->kind != EVENT_MARK) {
            if (monitor_compare(monitor, step.event, port, &step.comparison))
                add_step(steps, step);
            before = step.event;
            mark = NULL;
        } else if (!just_pushed) {
            mark = step.event->text;
        } else if (last && last->event == before) {
            last->mark = step.event->text;
        }
    }
}

/* Where the counters cannot tell which VLs were busy, the benchmark does. */
static void take_benchmark(const struct session *session, const struct classes *classes,
                           struct result *result)
{
    uint16_t vls = benchmark_by_vl(result->event->benchmark, classes, result->port, result->figure);
    double sum = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sum += result->figure[vl];
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        result->figure[vl] = vls >> vl & 1 ? result->figure[vl] : NAN;
        result->figure_share[vl] = sum > 0 ? result->figure[vl] / sum : NAN;
    }
    if (vls && !traffic_busy_vls(&result->phase.traffic)) {
        tuning_predict(&result->phase.tuning, result->port, vls, session->options.low_turn,
                       result->phase.predicted);
        result->vls = 0;
    }
    result->vls |= vls;
}

static const struct tuning *first_tuning(const struct steps *steps)
{
    const struct comparison *first = &steps->at->comparison;
    return first->before.tuning.low ? &first->before.tuning : &first->whole.tuning;
}

/* False if no push or run was followed on the port. */
static bool add_results(const struct session *session, const struct port *port,
                        struct results *results)
{
    struct steps steps = {0};
    size_t first = results->count;
    uint16_t vls = 0;
    bool remapped = false;
    find_steps(session->monitor, port, &steps);
    vec_each (step, &steps) {
        const struct comparison *comparison = &step->comparison;
        if (step->event->kind == EVENT_PUSH && comparison->whole.traffic.seconds == 0)
            continue;
        struct result *result = vec_add(results);
        *result =
            (struct result){step->event, port, step->mark, comparison->whole, comparison->lanes};
        take_benchmark(session, &results->classes, result);
        vls |= result->vls;
        remapped |= comparison->whole.tuning.row != first_tuning(&steps)->row;
    }
    for (size_t i = first; i < results->count; i++) {
        results->at[i].vls = vls;
        results->at[i].remapped = remapped;
    }
    bool followed = steps.count;
    vec_free(&steps);
    return followed;
}

static json_t *json_results(const struct results *results)
{
    json_t *list = json_array();
    vec_each (result, results) {
        const struct benchmark *benchmark = result->event->benchmark;
        json_t *object = json_event(result->event, result->port), *figures = json_object();
        for (size_t i = 0; benchmark && i < benchmark->count; i++)
            json_object_set_new(figures, benchmark->figure[i].name,
                                json_real(benchmark->figure[i].value));
        json_object_update_new(object,
                               json_pack("{ss so}", "mark", result->mark, "figures", figures));
        json_object_update_new(object, json_phase(&result->phase, result->vls, &results->classes));
        json_array_append_new(list, object);
    }
    return json_pack("{so}", "results", list);
}

static const struct format *choose_format(struct call *call)
{
    const char *name = call_flag(call, "format"), *path = call_flag(call, "output");
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (call->json && (name || path) && call->front->caller == CALLER_SHELL) {
        error_set(&call->result, "--json rules out --format and --output");
        return NULL;
    }
    if (path && call->session->options.read_only && call->front->caller == CALLER_CONSOLE) {
        error_set(&call->result, "--output is refused in a read-only console");
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (name ? !strcmp(name, formats[i].name) : ending && !strcmp(ending, formats[i].ending))
            return &formats[i];
    if (name)
        error_set(&call->result, "--format is table, markdown or csv, not '%s'", name);
    return name ? NULL : formats;
}

static enum status write_results(struct call *call, const struct format *format,
                                 const struct results *results, const char *path)
{
    char *text = NULL;
    size_t length;
    bool written;
    FILE *out = open_memstream(&text, &length);
    format->print(out, results);
    fclose(out);
    without_lock (&call->session->lock)
        written = file_replace(path, text, length, 0644, &call->result);
    free(text);
    return written ? call_end(call, STATUS_OK, "wrote %s to %s",
                              text_count(results->count, "result").text, path)
                   : STATUS_FAILED;
}

static enum status report(struct call *call, const struct format *format,
                          const struct port_list *ports)
{
    struct session *session = call->session;
    struct replay_position replay = {0};
    monitor_replay_position(session->monitor, &replay);
    struct results results = {.simulated = session_is_simulated(session) || replay.simulated};
    classes_list(workspace_applied(session->workspace), &results.classes);
    bool followed = false;
    vec_each (port, ports)
        followed |= add_results(session, *port, &results);

    enum status status = STATUS_OK;
    if (!followed)
        status =
            call_end(call, STATUS_FAILED, "no push or run was followed there: pin the port first");
    else if (call_flag(call, "output"))
        status = write_results(call, format, &results, call_flag(call, "output"));
    else if (call->json && !call_flag(call, "format"))
        call_print_json(call, json_results(&results));
    else if (!results.count)
        call_end(call, STATUS_OK, "nothing has been measured there yet");
    else
        format->print(call->out, &results);
    vec_free(&results.classes);
    vec_free(&results);
    return status;
}

enum status run_results(struct call *call)
{
    struct port_list ports = {0};
    const struct format *format = choose_format(call);
    enum status status = !format || !call_tuned_ports(call, &ports) ? STATUS_USAGE
                         : call_let_it_settle(call)                 ? report(call, format, &ports)
                                                                    : STATUS_FAILED;
    vec_free(&ports);
    return status;
}
