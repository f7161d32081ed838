/* The `counters` command: read, wait, read again and print, as often as asked. */
#include "counters.h"
#include "qos/base/file.h"
#include "qos/model/target.h"
#include "sm/mad/read.h"
#include "sm/master.h"
#include "sm/monitor/tuning.h"
#include "sm/session/files.h"
#include "ui/commands/monitoring.h"

#include <errno.h>
#include <math.h>

/* A run that lasts looks at cables, tables and files this often, or at this pace if that is slower.
 */
#define REFRESH_SECONDS 10.0
#define REFRESHED_PORTS_A_SECOND 200.0

static const struct format {
    const char *name;
    void (*print)(FILE *out, const struct counter_report *report);
} formats[] = {
    {"table", report_print_table},
    {"csv", report_print_csv},
    {"json", report_print_json},
    {"prometheus", report_print_prometheus},
};

struct export
{
    struct call *call;
    const struct format *format;
    const char *target, *output;
    double interval;
    uint64_t count; /* 0 for no end */

    struct port_list ports;
    double refresh_due;
    struct tallies tallies;
    struct counter_report report;
};

static bool choose_format(struct export *export)
{
    struct call *call = export->call;
    const char *name = call_flag(call, "format");
    if (!name)
        name = call->json ? "json" : "table";
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!strcmp(formats[i].name, name))
            export->format = &formats[i];
        suggestion_offer(&suggestion, formats[i].name);
    }
    return export->format ||
           fail(&call->result, "--format is table, csv, json or prometheus, not \"%s\"%s", name,
                suggestion_text(&suggestion).text);
}

static bool read_flags(struct export *export)
{
    struct call *call = export->call;
    export->target = call->argc ? call->argv[0] : "all";
    export->output = call_flag(call, "output");
    export->interval = 1;
    /* At a prompt, the answer would never come. */
    export->count = !call_flag(call, "interval") || call->front->caller != CALLER_SHELL;
    if (call->session->options.replay)
        return fail(&call->result, "a recording holds rates, not counters: open it in the console, "
                                   "or use compare and results");
    return choose_format(export) &&
           call_flag_double(call, "interval", 0.1, 86400, &export->interval) &&
           call_flag_uint(call, "count", UINT32_MAX, &export->count);
}

/* A port that has gone down or away stays, so that an alert on it does not clear by itself. */
static void update_ports(struct export *export)
{
    struct session *session = export->call->session;
    struct port_list ports = {0};
    if (!target_ports(session->fabric, session->config, export->target, &ports,
                      &(struct error){""})) {
        vec_free(&ports);
        return;
    }
    bool *listed = xcalloc(session->fabric->ports.count, sizeof *listed);
    vec_each (port, &ports)
        listed[(*port)->index] = true;
    vec_each (port, &export->ports)
        if (!listed[(*port)->index] && !((*port)->node->present && port_carries_traffic(*port)))
            *vec_add(&ports) = *port;
    qsort(ports.at, ports.count, sizeof *ports.at, port_compare);
    free(listed);
    vec_free(&export->ports);
    export->ports = ports;
}

static bool is_for_prometheus(const struct export *export)
{
    return export->format->print == report_print_prometheus;
}

/* A session that is live keeps its own model fresh. */
static void refresh(struct export *export)
{
    struct session *session = export->call->session;
    struct error error;
    if (session_now(session) < export->refresh_due)
        return;
    bool again = export->refresh_due > 0;
    if (again && !session->live && !master_is_active(session->master) &&
        !session_rediscover(session, &error))
        session_log(session, SEVERITY_WARNING, "%s", error.text);
    if (again && export->call->front->caller == CALLER_SHELL)
        session_follow_files(session);
    if (again)
        update_ports(export);
    if (is_for_prometheus(export) && !session->live)
        read_managers(session);
    read_ports(session, &export->ports, READ_OVERVIEW | (session->live ? READ_MISSING : 0),
               PRIORITY_OPERATOR, NULL);
    export->refresh_due =
        session_now(session) +
        fmax(REFRESH_SECONDS, (double)export->ports.count / REFRESHED_PORTS_A_SECOND);
}

static void fill_report(struct export *export)
{
    struct session *session = export->call->session;
    export->report.ports.count = 0;
    workspace_detect_routing(session->workspace);
    vec_each (tally, &export->tallies.current) {
        struct port_report *port = vec_add(&export->report.ports);
        struct tuning tuning = tuning_of((*tally)->port);
        port->tally = *tally;
        port->drift = pusher_port_drift(session->pusher, (*tally)->port);
        tuning_predict(&tuning, (*tally)->port, 0, session->options.low_turn, port->configured);
        lock_yield(&session->lock);
    }
}

/* The report may be too large to hold, so it is printed straight into the file's buffers. */
static void print_with_lock(FILE *out, void *context)
{
    const struct export *export = context;
    lock_take(&export->call->session->lock);
    export->format->print(out, &export->report);
    lock_release(&export->call->session->lock);
}

static bool replace_output(struct export *export)
{
    bool replaced;
    without_lock (&export->call->session->lock)
        replaced =
            file_replace_with(export->output, 0644, print_with_lock, export, &export->call->result);
    return replaced;
}

static bool deliver(struct export *export)
{
    struct call *call = export->call;
    fill_report(export);
    if (export->output)
        return replace_output(export);
    export->format->print(call->out, &export->report);
    export->report.number++;
    if (!fflush(call->out) && !ferror(call->out))
        return true;
    /* A reader such as `head` has had enough, which needs no remark. */
    return errno != EPIPE && fail(&call->result, "cannot write the counters: %m");
}

static size_t take_reading(struct export *export)
{
    struct session *session = export->call->session;
    refresh(export);
    export->report.time = session_now(session);
    return tallies_read(&export->tallies, session->monitor, &export->ports);
}

static enum status keep_exporting(struct export *export)
{
    struct call *call = export->call;
    size_t unanswered = take_reading(export);
    double due = export->report.time;
    for (uint64_t done = 0; done < export->count || !export->count; done++) {
        due = fmax(due + export->interval, session_now(call->session));
        if (!call_sleep(call, due - session_now(call->session)))
            return export->count ? call_end(call, STATUS_FAILED, "interrupted") : STATUS_OK;
        unanswered = take_reading(export);
        if (!deliver(export))
            return STATUS_FAILED;
        if (monitor_recording_failed(call->session->monitor))
            return call_end(call, STATUS_FAILED, "the recording is incomplete");
        if (engine_port_is_gone(call->session->engine))
            return call_end(call, STATUS_FAILED, "%s is gone", call->session->transport->name);
    }
    enum status status =
        unanswered ? call_end_sampling(call, &export->ports, unanswered) : STATUS_OK;
    call_judge_gaps(call, export->target, &call->result);
    return status;
}

/* Prometheus gets totals of the whole fabric, whatever the target. */
static bool attach_for_totals(struct export *export)
{
    struct call *call = export->call;
    return export->format->print != report_print_prometheus ||
           session_attach(call->session, &call->result);
}

enum status run_counters(struct call *call)
{
    struct export export = {call, .report = {call->session}};
    enum status status = read_flags(&export) && attach_for_totals(&export) &&
                                 call_target(call, export.target, &export.ports)
                             ? keep_exporting(&export)
                             : STATUS_USAGE;
    tallies_free(&export.tallies);
    vec_free(&export.report.ports);
    vec_free(&export.ports);
    return status;
}
