/* The results as a table for the screen, as Markdown for a ticket, and as CSV. */
#include "tuning.h"

#include "ui/commands/monitoring.h"
#include "ui/comparison.h"
#include "ui/pushing.h"

#include <inttypes.h>
#include <math.h>

enum {
    COLUMNS = 80,
    INDENT = 2,
    NAME_COLUMNS = 20,
};

/* Whole, which tuning_text() may not be; to be freed. */
static char *setting_text(const struct result *result)
{
    const struct tuning *tuning = &result->phase.tuning;
    if (!tuning->low)
        return xstrdup("tables not read");
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (tuning->high && vlarb_weighted_vls(tuning->high))
        fprintf(out, "high %s limit %d ", vlarb_format(tuning->high).text, tuning->limit);
    fprintf(out, "low %s", vlarb_format(tuning->low).text);
    if (result->remapped)
        fprintf(out, " sl2vl %s", tuning->row ? sl2vl_format(tuning->row).text : "by input");
    fclose(out);
    return text;
}

static bool opens_port(const struct results *results, const struct result *result)
{
    return result == results->at || result->port != result[-1].port;
}

static struct label vl_text(const struct results *results, const struct result *result, unsigned vl)
{
    struct label classes = phase_classes(&result->phase, &results->classes, vl);
    return label_printf("VL%u%s%s", vl, *classes.text ? " " : "", classes.text);
}

static struct label rate_text(struct figure rate)
{
    return rate.kind == FIGURE_UNSUPPORTED || rate.kind == FIGURE_PENDING ? label_printf("-")
                                                                          : figure_text(rate);
}

static struct label own_figure_text(const struct result *result, unsigned vl)
{
    if (isnan(result->figure[vl]))
        return (struct label){""};
    return label_printf("%.6g (%s)", result->figure[vl], share_text(result->figure_share[vl]).text);
}

/* "33.0% stalled" or, where the tick is not known, "1.2M ticks/s waiting". Empty if it did not. */
static struct label waiting_text(const struct traffic *traffic)
{
    if (traffic_shows_stall(traffic))
        return label_printf("%s stalled", traffic_stall_text(traffic).text);
    if (!figure_has_value(traffic->stall) && traffic->wait.value > 0)
        return label_printf("%s waiting", traffic_stall_text(traffic).text);
    return (struct label){""};
}

/* The benchmark's figures that stand for no VL, as "iops 91000, seconds 12"; to be freed. */
static char *other_figures(const struct results *results, const struct result *result)
{
    const struct benchmark *benchmark = result->event->benchmark;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (size_t i = 0; benchmark && i < benchmark->count; i++) {
        const struct benchmark_figure *figure = &benchmark->figure[i];
        unsigned vl;
        if (!vl_of_name(&results->classes, result->port, figure->name, &vl, &(struct error){""}))
            fprintf(out, "%s%s %.6g", ftell(out) ? ", " : "", figure->name, figure->value);
    }
    fclose(out);
    return text;
}

/* Breaks after a blank or a comma, or else between characters. */
static void print_wrapped(FILE *out, int indent, const char *text)
{
    for (; *text; indent = 2 * INDENT) {
        size_t room = COLUMNS - indent, length = strlen(text);
        if (length > room) {
            for (length = room; length && !strchr(" ,", text[length - 1]); length--)
                continue;
            for (length = length ? length : room; (text[length] & 0xc0) == 0x80; length--)
                continue;
        }
        fprintf(out, "%*s%.*s\n", indent, "", (int)(length - (text[length - 1] == ' ')), text);
        text += length;
    }
}

static void print_row(FILE *out, const char *name, const char *rate, const char *share,
                      const char *predicted, const char *figure)
{
    fprintf(out, "%*s%s %11s %9s %10s%s%s\n", INDENT, "", name_column(name, NAME_COLUMNS).text,
            rate, share, predicted, *figure ? "  " : "", figure);
}

static void print_result(FILE *out, const struct results *results, const struct result *result)
{
    const struct phase *phase = &result->phase;
    char *setting = setting_text(result), *others = other_figures(results, result);
    char *heading = xasprintf("%s, %.1f s%s%s", pushing_time_text(result->event->time).text,
                              phase->traffic.seconds, *result->mark ? ": " : "", result->mark);
    print_wrapped(out, 0, heading);
    print_wrapped(out, INDENT, setting);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (result->vls >> vl & 1)
            print_row(out, vl_text(results, result, vl).text,
                      rate_text(phase->traffic.vl_transmit[vl]).text,
                      share_text(phase_share(phase, vl)).text,
                      share_text(phase->predicted[vl]).text, own_figure_text(result, vl).text);
    print_row(out, "all", rate_text(phase->traffic.transmit).text,
              share_text(phase->traffic.load.value).text, "of link", "");
    if (*waiting_text(&phase->traffic).text)
        fprintf(out, "%*s%s %11s %20s\n", INDENT, "", name_column("lost", NAME_COLUMNS).text,
                rate_text(phase->traffic.lost).text, waiting_text(&phase->traffic).text);
    print_wrapped(out, INDENT, others);
    free(heading);
    free(setting);
    free(others);
}

void results_print_table(FILE *out, const struct results *results)
{
    bool has_figures = false;
    vec_each (result, results)
        has_figures |= result->event->benchmark != NULL;
    vec_each (result, results) {
        if (opens_port(results, result)) {
            fprintf(out, "%s%s: measured shares%s\n", result == results->at ? "" : "\n",
                    port_name(result->port).text, results->simulated ? " (simulated)" : "");
            print_row(out, "", "RATE", "MEASURED", "PREDICTED", has_figures ? "BENCHMARK" : "");
        }
        print_result(out, results, result);
    }
}

static void print_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~#!$", *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void print_cells(FILE *out, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fputs("| ", out);
        print_escaped(out, cells[i]);
        fputs(*cells[i] ? " " : "", out);
    }
    fputs("|\n", out);
}

static void print_markdown_heading(FILE *out, const struct results *results,
                                   const struct port *port)
{
    fputs(port == results->at[0].port ? "### " : "\n### ", out);
    print_escaped(out, port_name(port).text);
    fprintf(out,
            "\n\n%sDevice 0x%04x of vendor 0x%06x, %s, MTU %u.\n\n"
            "| Date | Setting | Note | Seconds | VL | Rate | Measured | Predicted | Benchmark |\n"
            "|---|---|---|--:|---|--:|--:|--:|--:|\n",
            results->simulated ? "All figures are simulated. " : "", port->node->device_id,
            port->node->vendor_id, text_rate(link_bits_per_second(port->rate)).text, port->mtu);
}

static void print_markdown_waiting(FILE *out, const struct traffic *traffic)
{
    struct label lost = rate_text(traffic->lost), waiting = waiting_text(traffic);
    const char *cells[] = {"", "", "", "", "lost", lost.text, waiting.text, "", ""};
    if (*waiting.text)
        print_cells(out, cells, COUNT_OF(cells));
}

void results_print_markdown(FILE *out, const struct results *results)
{
    vec_each (result, results) {
        const struct phase *phase = &result->phase;
        if (opens_port(results, result))
            print_markdown_heading(out, results, result->port);
        char *setting = setting_text(result), *others = other_figures(results, result);
        struct label date = pushing_time_text(result->event->time);
        struct label seconds = label_printf("%.1f", phase->traffic.seconds);
        struct label total = rate_text(phase->traffic.transmit);
        struct label load = label_printf("%s of link", share_text(phase->traffic.load.value).text);
        const char *first[] = {date.text,  setting,   result->mark, seconds.text, "all",
                               total.text, load.text, "",           others};
        print_cells(out, first, COUNT_OF(first));
        for (unsigned vl = 0; vl < DATA_VLS; vl++) {
            struct label name = vl_text(results, result, vl), own = own_figure_text(result, vl);
            struct label rate = rate_text(phase->traffic.vl_transmit[vl]);
            struct label share = share_text(phase_share(phase, vl));
            struct label predicted = share_text(phase->predicted[vl]);
            const char *cells[] = {
                "", "", "", "", name.text, rate.text, share.text, predicted.text, own.text};
            if (result->vls >> vl & 1)
                print_cells(out, cells, COUNT_OF(cells));
        }
        print_markdown_waiting(out, &phase->traffic);
        free(setting);
        free(others);
    }
}

static void print_csv_number(FILE *out, double value)
{
    fputs(isnan(value) ? "," : label_printf(",%.6g", value).text, out);
}

static void print_csv_row(FILE *out, const struct results *results, const struct result *result,
                          unsigned vl)
{
    const struct phase *phase = &result->phase;
    struct figure rate = phase->traffic.vl_transmit[vl];
    char *setting = setting_text(result), *others = other_figures(results, result);
    struct label classes = phase_classes(phase, &results->classes, vl);
    fprintf(out, "%s,", pushing_time_text(result->event->time).text);
    csv_print_text(out, result->port->node->name);
    fprintf(out, ",0x%016" PRIx64 ",%u,\"%s\",", result->port->node->guid, result->port->number,
            setting);
    csv_print_text(out, result->mark);
    print_csv_number(out, phase->traffic.seconds);
    print_csv_number(out, phase->traffic.load.value);
    fprintf(out, ",%u,", vl);
    csv_print_text(out, classes.text);
    fprintf(out, ",%s", figure_kind_name(rate.kind));
    print_csv_number(out, rate.kind == FIGURE_PREDICTED ? NAN : rate.value / 1e9);
    print_csv_number(out, phase_share(phase, vl));
    print_csv_number(out, phase->predicted[vl]);
    print_csv_number(out, result->figure[vl]);
    print_csv_number(out, result->figure_share[vl]);
    fputc(',', out);
    csv_print_text(out, others);
    fprintf(out, ",%d", results->simulated);
    print_csv_number(out, phase->traffic.stall.value);
    print_csv_number(out, phase->traffic.lost.value / 1e9);
    print_csv_number(out, phase->traffic.wait.value);
    fputc('\n', out);
    free(setting);
    free(others);
}

void results_print_csv(FILE *out, const struct results *results)
{
    fputs("date,node,guid,port,setting,mark,seconds,load,vl,class,source,gbps,share,"
          "predicted_share,benchmark,benchmark_share,other_figures,simulated,"
          "port_stall,port_lost_gbps,port_wait_ticks_per_second\n",
          out);
    vec_each (result, results)
        for (unsigned vl = 0; vl < DATA_VLS; vl++)
            if (result->vls >> vl & 1)
                print_csv_row(out, results, result, vl);
}
