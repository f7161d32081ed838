/* The report for people: the main figures in columns, and every other counter that is not zero. */
#include "counters.h"
#include "sm/monitor/tuning.h"
#include "ui/comparison.h"

#include <math.h>

#define ROW "%-*s %11s %11s %6s %6s %12s %16s %11s"

enum {
    WIDEST_NAME = 40
};

static struct label counter_text(enum field_scope scope, const char *name,
                                 const struct port_report *port, unsigned lane)
{
    struct value value = field_value(field_named(scope, name), port, lane);
    if (value.state >= VALUE_WHOLE)
        return value_text(value);
    return label_printf(value.state == VALUE_SATURATED ? "saturated" : "-");
}

static bool has_counted(const struct field *field, const struct port_report *port, unsigned lane)
{
    struct value value = field_value(field, port, lane);
    return field->type == METRIC_COUNTER &&
           (value.state == VALUE_SATURATED || value.whole || value.real);
}

static void print_other_counters(FILE *out, enum field_scope scope, const struct port_report *port,
                                 unsigned lane)
{
    for (const struct field *field = counter_fields; field->name; field++) {
        bool in_column = !strcmp(field->name, "transmit_bytes") ||
                         !strcmp(field->name, "transmit_wait_ticks") ||
                         !strcmp(field->name, "stalled_seconds");
        if (field->scope == scope && !in_column && has_counted(field, port, lane))
            fprintf(out, "  %s=%s", field->name, counter_text(scope, field->name, port, lane).text);
    }
    fputc('\n', out);
}

static bool is_worth_a_row(const struct port_report *port, const struct traffic *traffic,
                           unsigned vl, bool alone)
{
    for (const struct field *field = counter_fields; field->name; field++)
        if (field->scope == OF_VL && has_counted(field, port, vl))
            return true;
    return port->configured[vl] > 0 && traffic->load.kind != FIGURE_DOWN &&
           (alone || traffic->load.value > IDLE_LOAD);
}

static void print_port(FILE *out, const struct counter_report *report,
                       const struct port_report *port, int width)
{
    const struct tally *tally = port->tally;
    struct traffic traffic = sample_traffic(&tally->meter.sample, tally->port);
    struct tuning tuning = tuning_of(tally->port);
    traffic_predict_lanes(&traffic, &tuning, tally->port, report->session->options.low_turn);

    fprintf(out, ROW "%s", width, port_name(tally->port).text, figure_text(traffic.transmit).text,
            figure_text(traffic.receive).text, share_text(traffic.load.value).text, "",
            traffic.wait.kind == FIGURE_UNSUPPORTED ? "-" : traffic_stall_text(&traffic).text,
            counter_text(OF_PORT, "transmit_bytes", port, 0).text,
            counter_text(OF_PORT, "transmit_wait_ticks", port, 0).text,
            port->drift > DRIFT_NONE ? "  drift" : "");
    if (traffic_shows_stall(&traffic))
        fprintf(out, "  %s lost", figure_text(traffic.lost).text);
    print_other_counters(out, OF_PORT, port, 0);

    for (unsigned vl = 0; vl < DATA_VLS && tally->answered; vl++) {
        struct figure rate = traffic.vl_transmit[vl];
        bool predicted = rate.kind == FIGURE_PREDICTED;
        if (!is_worth_a_row(port, &traffic, vl, report->ports.count == 1))
            continue;
        fprintf(out, ROW, width, label_printf("  VL%u", vl).text, figure_text(rate).text, "",
                share_text(predicted ? NAN : traffic_share(&traffic, vl)).text,
                share_text(port->configured[vl]).text, "",
                counter_text(OF_VL, "transmit_bytes", port, vl).text,
                counter_text(OF_VL, "transmit_wait_ticks", port, vl).text);
        if (figure_has_value(rate))
            fprintf(out, "  %s", figure_kind_name(rate.kind));
        print_other_counters(out, OF_VL, port, vl);
    }
}

void report_print_table(FILE *out, const struct counter_report *report)
{
    size_t width = strlen("  VL14");
    vec_each (port, &report->ports) {
        size_t length = strlen(port_name(port->tally->port).text);
        width = length > width && length <= WIDEST_NAME ? length : width;
    }
    if (report->number)
        fputc('\n', out);
    fprintf(out, ROW "  NOTES%s\n", (int)width, "PORT", "TRANSMIT", "RECEIVE", "USED", "TABLES",
            "STALLED", "BYTES SENT", "WAIT TICKS",
            session_is_simulated(report->session) ? " (all figures are simulated)" : "");
    vec_each (port, &report->ports) {
        print_port(out, report, port, (int)width);
        lock_yield(&report->session->lock);
    }
}
