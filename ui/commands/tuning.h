/* What `compare`, `results`, `run` and `tune` share. */
#pragma once

#include "qos/classes.h"
#include "sm/monitor/events.h"
#include "ui/command.h"

/* A command that comes hard on a push, or on the start, waits until there is this much to show. */
#define FIRST_SECONDS 1.0

/* The call's TARGET, or else the main port. On false, return STATUS_USAGE. */
bool call_tuned_ports(struct call *call, struct port_list *ports);
bool call_let_it_settle(struct call *call);
/* Samples these ports alone, that far apart, unless the sweeps have given them rates. */
bool call_sample_twice(struct call *call, const struct port_list *ports, double seconds);
/* Settles, and waits until these ports have rates. */
bool call_measure(struct call *call, const struct port_list *ports);
/* Runs a shell command to its end, or until the call is cancelled. `out`, unless NULL, gets what it
 * prints. */
bool call_run_benchmark(struct call *call, const char *command, FILE *out,
                        struct benchmark *benchmark);

/* "1", "VL1", or a class that has one VL on this port. */
bool vl_of_name(const struct classes *classes, const struct port *port, const char *name,
                unsigned *vl, struct error *error);
/* Adds up by VL the figures whose names stand for one. Bit n: VL n has some. */
uint16_t benchmark_by_vl(const struct benchmark *benchmark, const struct classes *classes,
                         const struct port *port, double value[DATA_VLS]);

json_t *json_number_or_null(double value);
json_t *json_event(const struct event *event, const struct port *port);
json_t *json_phase(const struct phase *phase, uint16_t vls, const struct classes *classes);

/* A row of `results`: a run, or a push that no run follows. */
struct result {
    const struct event *event;
    const struct port *port;
    const char *mark; /* made before it, or right after the push */
    struct phase phase;
    uint16_t vls;
    bool remapped; /* SL2VL differs among this port's results */
    /* The benchmark's figure for each VL, and its part of their sum; NAN where it gave none. */
    double figure[DATA_VLS], figure_share[DATA_VLS];
};

/* Those of one port stand together. */
struct results {
    struct result *at;
    size_t count, capacity;
    struct classes classes;
    bool simulated;
};

void results_print_table(FILE *out, const struct results *results);
void results_print_markdown(FILE *out, const struct results *results);
void results_print_csv(FILE *out, const struct results *results);
