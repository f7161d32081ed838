/* What `counters` prints: one list of fields, and the formats that walk it. */
#pragma once

#include "sm/monitor/tally.h"
#include "sm/push.h"

#include <stdio.h>

enum field_scope {
    OF_PORT,
    OF_VL,
    OF_SL,
};

enum metric_type {
    METRIC_NONE, /* a rate: Prometheus works out its own */
    METRIC_GAUGE,
    METRIC_COUNTER,
};

/* One port's part of a report. */
struct port_report {
    const struct tally *tally;
    double configured[DATA_VLS]; /* shares if every mapped VL were busy; NAN while unknown */
    enum port_drift drift;
};

struct counter_report {
    struct session *session;
    double time;
    size_t number; /* of the reports printed to this place before */
    VEC(struct port_report) ports;
};

struct value {
    enum {
        VALUE_ABSENT,
        VALUE_SATURATED,
        VALUE_WHOLE,
        VALUE_REAL
    } state;
    uint64_t whole;
    double real;
};

struct field {
    const char *name; /* the column, the JSON key, and the middle of the metric's name */
    enum field_scope scope;
    enum metric_type type;
    const char *help;
    struct value (*get)(const struct port_report *port, int index, unsigned lane);
    int index;
    bool late; /* added since the first release, so its CSV column comes after `simulated` */
};

/* A NULL name ends it. */
extern const struct field counter_fields[];

/* NULL if that scope has no such field. */
const struct field *field_named(enum field_scope scope, const char *name);
struct value field_value(const struct field *field, const struct port_report *port, unsigned lane);
/* How many lanes to walk: 1 for the port itself. */
unsigned scope_lanes(enum field_scope scope);
/* The number in full, or nothing. */
struct label value_text(struct value value);
/* "sl64", "totals" and so on, or "stale" or "down". */
const char *report_source(const struct port_report *port);

void report_print_table(FILE *out, const struct counter_report *report);
void report_print_csv(FILE *out, const struct counter_report *report);
void report_print_json(FILE *out, const struct counter_report *report);
void report_print_prometheus(FILE *out, const struct counter_report *report);

/* Pieces of Prometheus's format. */
void metric_print_heading(FILE *out, const char *metric, const char *type, const char *help);
/* The name and the port's labels; it leaves the braces open. */
void metric_print_port(FILE *out, const char *metric, const struct port *port);
/* A further label, with its comma. */
void metric_print_label(FILE *out, const char *name, const char *text);
/* What is not a port's counter: cables, links' faults, the master and congestion. */
void metrics_print_fabric(FILE *out, const struct counter_report *report);
