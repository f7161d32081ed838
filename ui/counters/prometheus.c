/* The report in Prometheus's text format. A stuck counter would graph as a rate of zero, so it is
 * left out, and named in a metric of its own. */
#include "counters.h"

#include "qos/classes.h"

#include <inttypes.h>

static const char *const scope_names[] = {[OF_PORT] = "port", [OF_VL] = "vl", [OF_SL] = "sl"};

void metric_print_heading(FILE *out, const char *metric, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", metric, help, metric, type);
}

static void print_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc_unlocked('\\', out);
        fputc_unlocked(*text, out);
    }
}

void metric_print_label(FILE *out, const char *name, const char *text)
{
    fprintf(out, ",%s=\"", name);
    print_escaped(out, text);
    fputc('"', out);
}

void metric_print_port(FILE *out, const char *metric, const struct port *port)
{
    fprintf(out, "%s{node=\"", metric);
    print_escaped(out, port->node->name);
    fprintf(out, "\",guid=\"0x%016" PRIx64 "\",port=\"%u\"", port->node->guid, port->number);
}

static void print_series(FILE *out, const char *metric, const struct port *port,
                         enum field_scope scope, unsigned lane)
{
    metric_print_port(out, metric, port);
    if (scope != OF_PORT)
        fprintf(out, ",%s=\"%u\"", scope_names[scope], lane);
}

/* Prints the field's values or, with `stuck_only`, the series that stand for those it lacks. */
static void print_family(FILE *out, const struct counter_report *report, const struct field *field,
                         const char *metric, bool stuck_only, bool *headed)
{
    vec_each (port, &report->ports) {
        lock_yield(&report->session->lock);
        for (unsigned lane = 0; lane < scope_lanes(field->scope); lane++) {
            struct value value = field_value(field, port, lane);
            if (stuck_only ? value.state != VALUE_SATURATED : value.state < VALUE_WHOLE)
                continue;
            if (!*headed)
                metric_print_heading(
                    out, metric, !stuck_only && field->type == METRIC_COUNTER ? "counter" : "gauge",
                    stuck_only ? "1 for each counter that is stuck at its maximum, and "
                                 "so is left out"
                               : field->help);
            *headed = true;
            print_series(out, metric, port->tally->port, field->scope, lane);
            if (stuck_only)
                fprintf(out, ",field=\"%s\"} 1\n", field->name);
            else
                fprintf(out, "} %s\n", value_text(value).text);
        }
    }
}

static void print_saturated(FILE *out, const struct counter_report *report, enum field_scope scope)
{
    struct label metric = label_printf("ibqos_%s_saturated", scope_names[scope]);
    bool headed = false;
    for (const struct field *field = counter_fields; field->name; field++)
        if (field->scope == scope && field->type == METRIC_COUNTER)
            print_family(out, report, field, metric.text, true, &headed);
}

/* One series a VL, so that it can be joined to the others. */
static void print_classes(FILE *out, const struct counter_report *report)
{
    struct classes classes;
    bool headed = false;
    classes_list(workspace_applied(report->session->workspace), &classes);
    vec_each (each, &report->ports) {
        const struct port *port = each->tally->port;
        lock_yield(&report->session->lock);
        for (unsigned vl = 0; vl < port->vls; vl++) {
            struct label names = classes_on_vl(&classes, port, STAGE_LIVE, vl);
            if (!*names.text)
                continue;
            if (!headed)
                metric_print_heading(out, "ibqos_vl_info", "gauge",
                                     "The traffic classes on the VL");
            headed = true;
            print_series(out, "ibqos_vl_info", port, OF_VL, vl);
            metric_print_label(out, "class", names.text);
            fputs("} 1\n", out);
        }
    }
    vec_free(&classes);
}

void report_print_prometheus(FILE *out, const struct counter_report *report)
{
    for (const struct field *field = counter_fields; field->name; field++) {
        struct label metric = label_printf("ibqos_%s_%s%s", scope_names[field->scope], field->name,
                                           field->type == METRIC_COUNTER ? "_total" : "");
        bool headed = false;
        if (field->type != METRIC_NONE)
            print_family(out, report, field, metric.text, false, &headed);
    }
    for (enum field_scope scope = OF_PORT; scope <= OF_SL; scope++)
        print_saturated(out, report, scope);

    metric_print_heading(out, "ibqos_port_info", "gauge", "Where the port's VL figures come from");
    vec_each (port, &report->ports) {
        print_series(out, "ibqos_port_info", port->tally->port, OF_PORT, 0);
        fprintf(out, ",source=\"%s\"} 1\n", report_source(port));
    }
    print_classes(out, report);
    metrics_print_fabric(out, report);
    metric_print_heading(out, "ibqos_simulated", "gauge",
                         "1 if these figures come from a simulated fabric");
    fprintf(out, "ibqos_simulated %d\n", session_is_simulated(report->session));
}
