/* The before-and-after table as text, for the `compare` command and the Traffic view alike. */
#pragma once

#include "qos/classes.h"
#include "sm/monitor/events.h"

enum {
    COMPARISON_COLUMNS = 80
};

struct comparison_table {
    size_t count;
    struct comparison_line {
        enum {
            LINE_HEADING,
            LINE_VL,
            LINE_TOTAL
        } kind;
        unsigned vl;
        struct label text;
    } line[DATA_VLS + 3];
};

void comparison_tabulate(const struct comparison *comparison, const struct classes *classes,
                         struct comparison_table *table);
/* How many lines that gives. */
int comparison_lines(const struct comparison *comparison);
/* A VL's measured share; NAN if the lanes are only predicted. */
double phase_share(const struct phase *phase, unsigned vl);
/* The classes that its SL2VL put on the VL, or nothing. */
struct label phase_classes(const struct phase *phase, const struct classes *classes, unsigned vl);
/* Padded to so many characters, or cut and ended with ">". */
struct label name_column(const char *name, unsigned columns);
/* "60.0%", or "-" for NAN. */
struct label share_text(double share);
