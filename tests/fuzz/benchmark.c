/* A benchmark's output, whole and in two pieces. */
#include "sm/monitor/benchmark.h"

#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct benchmark whole = {0}, pieces = {0};
    benchmark_read(&whole, (const char *)data, size);
    benchmark_read(&pieces, (const char *)data, size / 2);
    benchmark_read(&pieces, (const char *)data + size / 2, size - size / 2);
    if (whole.count != pieces.count || whole.count > BENCHMARK_FIGURES)
        abort();
    for (size_t i = 0; i < whole.count; i++)
        if (!(whole.figure[i].value >= 0) || whole.figure[i].value != pieces.figure[i].value)
            abort();
    return 0;
}
