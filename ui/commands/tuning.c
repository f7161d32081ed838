/* What tuning has done: `compare` and `why`. */
#include "tuning.h"

#include "sm/monitor/explain.h"
#include "ui/commands/monitoring.h"
#include "ui/comparison.h"

#include <math.h>
#include <strings.h>

enum {
    MOST_EXPLAINED = 64
};

bool call_tuned_ports(struct call *call, struct port_list *ports)
{
    const struct port *port = monitor_main_port(call->session->monitor);
    if (call->argc)
        return call_target(call, call->argv[0], ports);
    if (port)
        *vec_add(ports) = (struct port *)port;
    return port || fail(&call->result, "name a port: none is pinned, and nothing has been pushed");
}

bool call_let_it_settle(struct call *call)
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

bool vl_of_name(const struct classes *classes, const struct port *port, const char *name,
                unsigned *vl, struct error *error)
{
    const char *digits = name + (strncasecmp(name, "vl", 2) ? 0 : 2);
    uint64_t number = 0;
    if (*digits && !digits[strspn(digits, "0123456789")]) {
        bool valid = text_to_uint(digits, DATA_VLS - 1, "the VL", &number, error);
        *vl = number;
        return valid;
    }
    const struct traffic_class *class = classes_find(classes, name);
    if (!class) {
        struct suggestion suggestion = {.typed = name};
        vec_each (other, classes)
            suggestion_offer(&suggestion, other->name.text);
        return fail(error, "'%s' is neither a VL nor a class in force%s", name,
                    suggestion_text(&suggestion).text);
    }
    int own = class_vl(classes, class, port, STAGE_LIVE);
    *vl = own;
    return own != NOT_GIVEN ||
           fail(error, "%s has no one VL at %s: name the VL", name, port_name(port).text);
}

uint16_t benchmark_by_vl(const struct benchmark *benchmark, const struct classes *classes,
                         const struct port *port, double value[DATA_VLS])
{
    uint16_t vls = 0;
    memset(value, 0, DATA_VLS * sizeof *value);
    for (size_t i = 0; benchmark && i < benchmark->count; i++) {
        unsigned vl;
        if (!vl_of_name(classes, port, benchmark->figure[i].name, &vl, &(struct error){""}))
            continue;
        value[vl] += benchmark->figure[i].value;
        vls |= 1U << vl;
    }
    return vls;
}

json_t *json_number_or_null(double value)
{
    return isnan(value) ? json_null() : json_real(value);
}

static json_t *json_table(const struct vlarb *table)
{
    return table ? json_string(vlarb_format(table).text) : json_null();
}

static json_t *json_lane(const struct phase *phase, unsigned vl, const char *class)
{
    struct figure rate = phase->traffic.vl_transmit[vl], wait = phase->traffic.vl_wait[vl];
    return json_pack("{si ss? ss so so so ss so}", "vl", vl, "class", *class ? class : NULL,
                     "source", figure_kind_name(rate.kind), "transmit_bps",
                     json_number_or_null(rate.kind == FIGURE_PREDICTED ? NAN : rate.value), "share",
                     json_number_or_null(phase_share(phase, vl)), "predicted_share",
                     json_number_or_null(phase->predicted[vl]), "wait_source",
                     figure_kind_name(wait.kind), "wait_ticks_per_second",
                     json_number_or_null(wait.value));
}

json_t *json_phase(const struct phase *phase, uint16_t vls, const struct classes *classes)
{
    const struct tuning *tuning = &phase->tuning;
    json_t *list = json_array();
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (vls >> vl & 1)
            json_array_append_new(list,
                                  json_lane(phase, vl, phase_classes(phase, classes, vl).text));
    return json_pack("{so so so sf so so so so so so}", "high", json_table(tuning->high), "low",
                     json_table(tuning->low), "limit",
                     tuning->low ? json_integer(tuning->limit) : json_null(), "seconds",
                     phase->traffic.seconds, "transmit_bps",
                     json_number_or_null(phase->traffic.transmit.value), "load",
                     json_number_or_null(phase->traffic.load.value), "vls", list, "stall",
                     json_number_or_null(phase->traffic.stall.value), "lost_bps",
                     json_number_or_null(phase->traffic.lost.value), "wait_ticks_per_second",
                     json_number_or_null(phase->traffic.wait.value));
}

json_t *json_event(const struct event *event, const struct port *port)
{
    json_t *object = json_port(port);
    json_object_update_new(object, json_pack("{sf ss}", "time", event->time, "text", event->text));
    return object;
}

static void print_comparison(struct call *call, const struct event *push,
                             const struct comparison *comparison, const struct classes *classes,
                             json_t *list)
{
    if (call->json) {
        json_t *object = json_event(push, comparison->port);
        json_object_set_new(object, "before",
                            json_phase(&comparison->before, comparison->lanes, classes));
        json_object_set_new(object, "after",
                            json_phase(&comparison->after, comparison->lanes, classes));
        json_array_append_new(list, object);
        return;
    }
    bool remapped = comparison->before.tuning.row != comparison->after.tuning.row;
    struct comparison_table table;
    comparison_tabulate(comparison, classes, &table);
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
    struct classes classes = {0};
    classes_list(workspace_applied(call->session->workspace), &classes);
    for (int i = oldest_of_pushes(monitor, pushes); i >= 0; i--) {
        const struct event *event = monitor_event(monitor, i);
        struct comparison comparison;
        vec_each (port, ports) {
            if (event->kind != EVENT_PUSH || !monitor_compare(monitor, event, *port, &comparison))
                continue;
            if (shown++ && !call->json)
                fputc('\n', call->out);
            print_comparison(call, event, &comparison, &classes, list);
        }
    }
    if (shown && call->json)
        call_print_json(call, json_pack("{sO}", "pushes", list));
    json_decref(list);
    vec_free(&classes);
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
    enum status status = !call_tuned_ports(call, &ports) ? STATUS_USAGE
                         : call_let_it_settle(call)
                             ? compare_ports(call, &ports, pushes ? pushes : 1)
                             : STATUS_FAILED;
    vec_free(&ports);
    return status;
}

static void explain_port(struct call *call, const struct port *port, json_t *list)
{
    struct explanation explanation;
    monitor_explain_by_routes(call->session->monitor, port, &call->front->progress, &explanation);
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
bool call_sample_twice(struct call *call, const struct port_list *ports, double seconds)
{
    struct session *session = call->session;
    bool pending = !session->live;
    vec_each (port, ports)
        pending |= monitor_load(session->monitor, *port).kind == FIGURE_PENDING;
    if (!pending || session->options.replay)
        return true;
    monitor_sample(session->monitor, ports);
    bool slept = call_sleep(call, seconds);
    monitor_sample(session->monitor, ports);
    return slept || fail(&call->result, "interrupted");
}

bool call_measure(struct call *call, const struct port_list *ports)
{
    return call_let_it_settle(call) && call_sample_twice(call, ports, FIRST_SECONDS);
}

enum status run_why(struct call *call)
{
    struct port_list ports = {0};
    json_t *list = json_array();
    enum status status = STATUS_OK;
    if (!call_tuned_ports(call, &ports))
        status = STATUS_USAGE;
    else if (ports.count > MOST_EXPLAINED)
        status = call_end(call, STATUS_USAGE, "%s is %s; why takes up to %d, such as one node's",
                          call->argv[0], text_count(ports.count, "port").text, MOST_EXPLAINED);
    else if (!call_measure(call, &ports))
        status = STATUS_FAILED;
    for (size_t i = 0; status == STATUS_OK && i < ports.count; i++)
        explain_port(call, ports.at[i], list);
    if (status == STATUS_OK && call->json)
        call_print_json(call, json_pack("{sO}", "ports", list));
    json_decref(list);
    vec_free(&ports);
    return status;
}
