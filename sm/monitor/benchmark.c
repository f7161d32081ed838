#include "sm/monitor/benchmark.h"

#include <string.h>

#define BLANKS " \t\r"
#define LARGEST_VALUE 1e30

bool benchmark_add(struct benchmark *benchmark, const char *name, double value)
{
    struct label safe = text_sanitized(name);
    size_t length = strlen(safe.text), at = 0;
    while (at < benchmark->count && strcmp(benchmark->figure[at].name, safe.text) != 0)
        at++;
    if (at == BENCHMARK_FIGURES || length >= BENCHMARK_NAME_LIMIT ||
        !(value >= 0 && value <= LARGEST_VALUE))
        return false;
    benchmark->count += at == benchmark->count;
    memcpy(benchmark->figure[at].name, safe.text, length + 1);
    benchmark->figure[at].value += value;
    return true;
}

static void end_line(struct benchmark *benchmark)
{
    struct label words = benchmark->line;
    char *rest;
    const char *name = strtok_r(words.text, BLANKS, &rest), *text = strtok_r(NULL, BLANKS, &rest);
    double value;
    bool is_figure = text && !strtok_r(NULL, BLANKS, &rest) &&
                     benchmark->line_length == strlen(benchmark->line.text) &&
                     text_to_double(text, 0, LARGEST_VALUE, name, &value, &(struct error){""}) &&
                     benchmark_add(benchmark, name, value);
    if (name && !is_figure)
        benchmark->last_remark = text_sanitized(benchmark->line.text);
    benchmark->line = (struct label){""};
    benchmark->line_length = 0;
}

void benchmark_read(struct benchmark *benchmark, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n')
            end_line(benchmark);
        else if (benchmark->line_length++ < sizeof benchmark->line.text - 1)
            benchmark->line.text[benchmark->line_length - 1] = bytes[i];
    }
}
