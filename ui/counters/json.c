/* The report as JSON Lines: one object a port, with its lanes inside. */
#include "counters.h"
#include "ui/command.h"

#include <math.h>

enum {
    REPORT_VERSION = 1
};

static json_t *number_of(struct value value)
{
    if (value.state == VALUE_WHOLE)
        return json_integer((json_int_t)value.whole);
    return json_real(value.real);
}

static void add_fields(json_t *object, enum field_scope scope, const struct port_report *port,
                       unsigned lane)
{
    json_t *saturated = json_array();
    for (const struct field *field = counter_fields; field->name; field++) {
        if (field->scope != scope)
            continue;
        struct value value = field_value(field, port, lane);
        if (value.state == VALUE_SATURATED)
            json_array_append_new(saturated, json_string(field->name));
        else if (value.state != VALUE_ABSENT)
            json_object_set_new(object, field->name, number_of(value));
    }
    if (json_array_size(saturated))
        json_object_set(object, "saturated", saturated);
    json_decref(saturated);
}

static json_t *lanes_of(enum field_scope scope, const char *key, const struct port_report *port)
{
    json_t *lanes = json_array();
    for (unsigned lane = 0; lane < scope_lanes(scope); lane++) {
        json_t *object = json_pack("{si}", key, lane);
        add_fields(object, scope, port, lane);
        if (json_object_size(object) > 1)
            json_array_append(lanes, object);
        json_decref(object);
    }
    return lanes;
}

void report_print_json(FILE *out, const struct counter_report *report)
{
    vec_each (port, &report->ports) {
        json_t *line = json_pack("{si sf}", "version", REPORT_VERSION, "time",
                                 round(report->time * 1e3) / 1e3);
        json_object_update_new(line, json_port(port->tally->port));
        json_object_set_new(line, "simulated", json_boolean(session_is_simulated(report->session)));
        json_object_set_new(line, "source", json_string(report_source(port)));
        add_fields(line, OF_PORT, port, 0);
        json_object_set_new(line, "vls", lanes_of(OF_VL, "vl", port));
        json_object_set_new(line, "sls", lanes_of(OF_SL, "sl", port));
        json_dumpf(line, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
        fputc('\n', out);
        json_decref(line);
        lock_yield(&report->session->lock);
    }
}
