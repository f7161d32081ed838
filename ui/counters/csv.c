/* The report as CSV: a row for each port, with an empty `vl`, then one for each of its VLs. */
#include "counters.h"

#include "ui/commands/monitoring.h"

#include <inttypes.h>

/* A port's field and a VL's that share a name share a column. */
static bool opens_column(const struct field *field)
{
    return field->scope == OF_PORT || (field->scope == OF_VL && !field_named(OF_PORT, field->name));
}

struct column {
    const char *name;
    const struct field *of[OF_VL + 1]; /* both NULL for `simulated` */
};

struct columns {
    struct column *at;
    size_t count, capacity;
};

void csv_print_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static struct value cell_value(const struct column *column, enum field_scope scope,
                               const struct port_report *port, unsigned lane)
{
    const struct field *field = column->of[scope];
    return field ? field_value(field, port, lane) : (struct value){VALUE_ABSENT};
}

static void print_row(FILE *out, const struct counter_report *report, const struct columns *columns,
                      const struct port_report *port, int vl)
{
    enum field_scope scope = vl == EVERY_VL ? OF_PORT : OF_VL;
    unsigned lane = vl == EVERY_VL ? 0 : vl;
    bool has_values = false;
    vec_each (column, columns)
        has_values |= cell_value(column, scope, port, lane).state != VALUE_ABSENT;
    if (!has_values)
        return;

    const struct port *subject = port->tally->port;
    fprintf(out, "%.3f,", report->time);
    csv_print_text(out, subject->node->name);
    fprintf(out, ",0x%016" PRIx64 ",%u,%s,%s", subject->node->guid, subject->number,
            scope == OF_VL ? label_printf("%u", lane).text : "", report_source(port));
    vec_each (column, columns) {
        struct value value = cell_value(column, scope, port, lane);
        if (!column->of[OF_PORT] && !column->of[OF_VL])
            value = (struct value){VALUE_WHOLE, session_is_simulated(report->session)};
        fprintf(out, ",%s", value.state == VALUE_SATURATED ? "saturated" : value_text(value).text);
    }
    fputc('\n', out);
}

static void add_columns(struct columns *columns, bool late)
{
    for (const struct field *field = counter_fields; field->name; field++)
        if (opens_column(field) && field->late == late)
            *vec_add(columns) = (struct column){
                field->name, {field_named(OF_PORT, field->name), field_named(OF_VL, field->name)}};
}

static void print_heading(FILE *out, const struct columns *columns)
{
    fputs("time,node,guid,port,vl,source", out);
    vec_each (column, columns)
        fprintf(out, ",%s", column->name);
    fputc('\n', out);
}

void report_print_csv(FILE *out, const struct counter_report *report)
{
    struct columns columns = {0};
    add_columns(&columns, false);
    vec_add(&columns)->name = "simulated";
    add_columns(&columns, true);
    if (!report->number)
        print_heading(out, &columns);

    vec_each (port, &report->ports) {
        for (int vl = EVERY_VL; vl < DATA_VLS; vl++)
            print_row(out, report, &columns, port, vl);
        lock_yield(&report->session->lock);
    }
    vec_free(&columns);
}
