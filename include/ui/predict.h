/* What `predict`, `solve` and `preset` share. */
#pragma once

#include "qos/check.h"
#include "ui/command.h"

#define PRESETS "ui/presets/*.conf"

enum {
    DEFAULT_MTU = ASSUMED_MTU
};

/* All that a prediction is made from. */
struct forecast {
    struct arbitration arbitration;
    uint16_t busy;
    unsigned mtu;
    double bits_per_second; /* 0 if unknown */
};

/* A table of the busy VLs, and the warnings that are due. */
void forecast_print(FILE *out, const struct forecast *forecast, enum low_turn low_turn);
/* `high`, `low`, `limit`, `mtu`, `low_turn`, `vls` and `warnings`. */
json_t *forecast_json(const struct forecast *forecast, enum low_turn low_turn);

/* "0,1" or "0-3,7" as bits. */
bool vls_parse(const char *text, uint16_t *vls, struct error *error);
/* Like call_flag_uint(), for --mtu. */
bool call_flag_mtu(struct call *call, unsigned *mtu);
/* Resolves a TARGET to be edited and reads its tables. On false, return STATUS_USAGE. */
bool call_target_to_stage(struct call *call, const char *text, struct port_list *ports);
/* Ends a command that has staged tables, and says what makes them live. */
enum status call_end_staged(struct call *call, size_t ports, const char *detail);

enum status run_solve(struct call *call);
enum status run_preset(struct call *call);
