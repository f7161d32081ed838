/* The before-and-after table as text, for the `compare` command and the Traffic view alike. */
#pragma once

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

void comparison_tabulate(const struct comparison *comparison, struct comparison_table *table);
/* A VL's measured share; NAN if the lanes are only predicted. */
double phase_share(const struct phase *phase, unsigned vl);
/* "60.0%", or "-" for NAN. */
struct label share_text(double share);
