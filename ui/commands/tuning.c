/* What tuning has done: `compare`, `results` and `why`. */
#include "sm/monitor/explain.h"
#include "ui/commands/monitoring.h"
#include "ui/comparison.h"

#include <math.h>

/* A command that comes hard on a push, or on the start, waits until there is this much to show. */
#define FIRST_SECONDS 1.0

enum {
    MOST_EXPLAINED = 64
};

static bool choose_ports(struct call *call, struct port_list *ports)
{
    const struct port *port = monitor_main_port(call->session->monitor);
    if (call->argc)
        return call_target(call, call->argv[0], ports);
    if (port)
        *vec_add(ports) = (struct port *)port;
    return port || fail(&call->result, "name a port: none is pinned, and nothing has been pushed");
}

static bool let_it_settle(struct call *call)
{
    struct session *session = call->session;
    const struct event *push = monitor_last_push(session->monitor, NULL);
    if (session->options.replay)
        return true;
    double wait = !session->live ? FIRST_SECONDS
                  : push         ? push->time + FIRST_SECONDS - session_now(session)
                                 : 0;
    session_go_live(session);
    return call_sleep(call, wait) || fail(&call->result, "interrupted");
}

static json_t *json_number_or_null(double value)
{
    return isnan(value) ? json_null() : json_real(value);
}

static json_t *json_table(const struct vlarb *table)
{
    return table ? json_string(vlarb_format(table).text) : json_null();
}

static json_t *json_lane(const struct phase *phase, unsigned vl)
{
    struct figure rate = phase->traffic.vl_transmit[vl], wait = phase->traffic.vl_wait[vl];
    return json_pack(
        "{si ss so so so ss so}", "vl", vl, "source", figure_kind_name(rate.kind), "transmit_bps",
        json_number_or_null(rate.kind == FIGURE_PREDICTED ? NAN : rate.value), "share",
        json_number_or_null(phase_share(phase, vl)), "predicted_share",
        json_number_or_null(phase->predicted[vl]), "wait_source", figure_kind_name(wait.kind),
        "wait_ticks_per_second", json_number_or_null(wait.value));
}

static json_t *json_phase(const struct phase *phase, uint16_t lanes)
{
    const struct tuning *tuning = &phase->tuning;
    json_t *vls = json_array();
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (lanes >> vl & 1)
            json_array_append_new(vls, json_lane(phase, vl));
    return json_pack(
        "{so so so sf so so so}", "high", json_table(tuning->high), "low", json_table(tuning->low),
        "limit", tuning->low ? json_integer(tuning->limit) : json_null(), "seconds",
        phase->traffic.seconds, "transmit_bps", json_number_or_null(phase->traffic.transmit.value),
        "load", json_number_or_null(phase->traffic.load.value), "vls", vls);
}

static json_t *json_event(const struct event *event, const struct port *port)
{
    json_t *object = json_port(port);
    json_object_update_new(object, json_pack("{sf ss}", "time", event->time, "text", event->text));
    return object;
}

static void print_comparison(struct call *call, const struct event *push,
                             const struct comparison *comparison, json_t *list)
{
    if (call->json) {
        json_t *object = json_event(push, comparison->port);
        json_object_set_new(object, "before", json_phase(&comparison->before, comparison->lanes));
        json_object_set_new(object, "after", json_phase(&comparison->after, comparison->lanes));
        json_array_append_new(list, object);
        return;
    }
    bool remapped = comparison->before.tuning.row != comparison->after.tuning.row;
    struct comparison_table table;
    comparison_tabulate(comparison, &table);
    fprintf(call->out, "%s, %s\n  before: %s\n  after:  %s\n", port_name(comparison->port).text,
            push->text, tuning_text(&comparison->before.tuning, remapped).text,
            tuning_text(&comparison->after.tuning, remapped).text);
    for (size_t i = 0; i < table.count; i++)
        fprintf(call->out, "%s\n", table.line[i].text.text);
}

/* The index of the oldest among the last `count` pushes; -1 if there is none. */
static int oldest_of_pushes(const struct monitor *monitor, uint64_t count)
{
    const struct event *event;
    int oldest = -1;
    for (int i = 0; count && (event = monitor_event(monitor, i)); i++) {
        if (event->kind == EVENT_PUSH) {
            oldest = i;
            count--;
        }
    }
    return oldest;
}

static enum status compare_ports(struct call *call, const struct port_list *ports, uint64_t pushes)
{
    const struct monitor *monitor = call->session->monitor;
    json_t *list = json_array();
    size_t shown = 0;
    for (int i = oldest_of_pushes(monitor, pushes); i >= 0; i--) {
        const struct event *event = monitor_event(monitor, i);
        struct comparison comparison;
        vec_each (port, ports) {
            if (event->kind != EVENT_PUSH || !monitor_compare(monitor, event, *port, &comparison))
                continue;
            if (shown++ && !call->json)
                fputc('\n', call->out);
            print_comparison(call, event, &comparison, list);
        }
    }
    if (shown && call->json)
        call_print_json(call, json_pack("{sO}", "pushes", list));
    json_decref(list);
    return shown ? STATUS_OK
                 : call_end(call, STATUS_FAILED,
                            "the push was not followed there: only watched and pinned ports are, "
                            "and the busiest that it wrote to, %d in all",
                            EVENT_PORTS);
}

enum status run_compare(struct call *call)
{
    uint64_t pushes = 1;
    struct port_list ports = {0};
    if (!call_flag_uint(call, "pushes", EVENTS_KEPT, &pushes))
        return STATUS_USAGE;
    if (!monitor_last_push(call->session->monitor, NULL))
        return call_end(call, STATUS_FAILED, "nothing has been pushed in this session");
    enum status status = !choose_ports(call, &ports) ? STATUS_USAGE
                         : let_it_settle(call) ? compare_ports(call, &ports, pushes ? pushes : 1)
                                               : STATUS_FAILED;
    vec_free(&ports);
    return status;
}

/* A run, or a push that no run follows, with the mark made before it or right after the push. */
struct step {
    const struct event *event;
    const char *mark;
    struct comparison comparison;
};

struct steps {
    struct step *at;
    size_t count, capacity;
    uint16_t lanes;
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

static void drop_unmeasured_pushes(struct steps *steps)
{
    size_t kept = 0;
    vec_each (step, steps) {
        if (step->event->kind == EVENT_PUSH && step->comparison.whole.traffic.seconds == 0)
            continue;
        steps->lanes |= step->comparison.lanes;
        steps->at[kept++] = *step;
    }
    steps->count = kept;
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
    drop_unmeasured_pushes(steps);
}

static void print_steps(FILE *out, const struct port *port, const struct steps *steps)
{
    bool remapped = false;
    vec_each (step, steps)
        remapped |= step->comparison.whole.tuning.row != steps->at->comparison.before.tuning.row;
    int width = (int)strlen("SETTING");
    vec_each (step, steps)
        width = (int)fmax(
            width, (double)strlen(tuning_text(&step->comparison.whole.tuning, remapped).text));
    fprintf(out, "%s: measured shares, with the predicted ones in brackets\n%-*s %7s %6s",
            port_name(port).text, width, "SETTING", "SECONDS", "LOAD");
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (steps->lanes >> vl & 1)
            fprintf(out, " %15s", label_printf("VL%u", vl).text);
    fputc('\n', out);

    vec_each (step, steps) {
        const struct phase *phase = &step->comparison.whole;
        fprintf(out, "%-*s %7.1f %6s", width, tuning_text(&phase->tuning, remapped).text,
                phase->traffic.seconds, share_text(phase->traffic.load.value).text);
        for (unsigned vl = 0; vl < DATA_VLS; vl++)
            if (steps->lanes >> vl & 1)
                fprintf(out, " %15s",
                        label_printf("%s (%s)", share_text(phase_share(phase, vl)).text,
                                     share_text(phase->predicted[vl]).text)
                            .text);
        fprintf(out, "%s%s\n", *step->mark ? "  " : "", step->mark);
    }
}

static void add_steps(json_t *list, const struct port *port, const struct steps *steps)
{
    vec_each (step, steps) {
        json_t *object = json_event(step->event, port);
        json_object_set_new(object, "mark", json_string(step->mark));
        json_object_update_new(object, json_phase(&step->comparison.whole, steps->lanes));
        json_array_append_new(list, object);
    }
}

static bool was_followed(const struct monitor *monitor, const struct port *port)
{
    const struct event *event;
    for (size_t i = 0; (event = monitor_event(monitor, i)); i++)
        for (size_t j = 0; j < event->port_count; j++)
            if (event_port(event, j) == port)
                return true;
    return false;
}

enum status run_results(struct call *call)
{
    struct port_list ports = {0};
    if (!choose_ports(call, &ports))
        return STATUS_USAGE;
    json_t *list = json_array();
    size_t shown = 0;
    bool settled = let_it_settle(call);
    vec_each (port, &ports) {
        struct steps steps = {0};
        if (!settled || !was_followed(call->session->monitor, *port))
            continue;
        find_steps(call->session->monitor, *port, &steps);
        if (shown++ && !call->json)
            fputc('\n', call->out);
        if (call->json)
            add_steps(list, *port, &steps);
        else
            print_steps(call->out, *port, &steps);
        vec_free(&steps);
    }
    if (shown && call->json)
        call_print_json(call, json_pack("{sO}", "results", list));
    json_decref(list);
    vec_free(&ports);
    if (shown || !settled)
        return shown ? STATUS_OK : STATUS_FAILED;
    return call_end(call, STATUS_FAILED, "no push or run was followed there: pin the port first");
}

static void explain_port(struct call *call, const struct port *port, json_t *list)
{
    struct explanation explanation;
    monitor_explain(call->session->monitor, port, &explanation);
    json_t *object = json_port(port), *reasons = json_array();
    if (!call->json)
        fprintf(call->out, "%s\n", port_name(port).text);
    for (size_t i = 0; i < explanation.count; i++) {
        const struct reason *reason = &explanation.reason[i];
        json_array_append_new(reasons,
                              json_pack("{ss ss}", "id", reason->id, "message", reason->text));
        if (!call->json)
            fprintf(call->out, "  %s\n", reason->text);
    }
    json_object_set_new(object, "reasons", reasons);
    json_array_append_new(list, object);
}

/* On a large fabric the sweep may not have come round twice yet. */
static bool measure_afresh(struct call *call, const struct port_list *ports)
{
    struct session *session = call->session;
    bool pending = false;
    if (!let_it_settle(call))
        return false;
    vec_each (port, ports)
        pending |= monitor_load(session->monitor, *port).kind == FIGURE_PENDING;
    if (!pending || session->options.replay)
        return true;
    monitor_sample(session->monitor, ports);
    bool slept = call_sleep(call, FIRST_SECONDS);
    monitor_sample(session->monitor, ports);
    return slept || fail(&call->result, "interrupted");
}

enum status run_why(struct call *call)
{
    struct port_list ports = {0};
    json_t *list = json_array();
    enum status status = STATUS_OK;
    if (!choose_ports(call, &ports))
        status = STATUS_USAGE;
    else if (ports.count > MOST_EXPLAINED)
        status = call_end(call, STATUS_USAGE, "%s is %s; why takes up to %d, such as one node's",
                          call->argv[0], text_count(ports.count, "port").text, MOST_EXPLAINED);
    else if (!measure_afresh(call, &ports))
        status = STATUS_FAILED;
    for (size_t i = 0; status == STATUS_OK && i < ports.count; i++)
        explain_port(call, ports.at[i], list);
    if (status == STATUS_OK && call->json)
        call_print_json(call, json_pack("{sO}", "ports", list));
    json_decref(list);
    vec_free(&ports);
    return status;
}
