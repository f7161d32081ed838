/* What a benchmark says of itself: the lines of its output that are NAME VALUE. */
#pragma once

#include "qos/base/text.h"

enum {
    BENCHMARK_FIGURES = 32,
    BENCHMARK_NAME_LIMIT = 64,
};

/* All zeros is empty. */
struct benchmark {
    size_t count;
    struct benchmark_figure {
        char name[BENCHMARK_NAME_LIMIT]; /* safe to print */
        double value;
    } figure[BENCHMARK_FIGURES];
    struct label last_remark; /* the last other line, which may say what went wrong */
    struct label line;        /* the one that has not ended yet */
    size_t line_length;
};

/* The values of one name add up. A negative one, a name too long and one too many are left out. */
bool benchmark_add(struct benchmark *benchmark, const char *name, double value);
/* Takes the output in any pieces; a line counts once it has ended. */
void benchmark_read(struct benchmark *benchmark, const char *bytes, size_t length);
