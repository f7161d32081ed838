/* Two bytes that describe a port, then wanted shares as they are typed. */
#include "qos/arbiter/solve.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct solve_room room = {256U << data[0] % 5, DATA_VLS, data[1] % (VLARB_ENTRIES + 1), 1};
    char *text = xstrndup((const char *)data + 2, size - 2);
    struct wanted_shares wanted;
    struct solution solution;
    struct error error;
    if (solve_parse(text, &wanted, &error) &&
        solve_shares(&wanted, &room, data[0] >> 7, &solution, &error)) {
        uint16_t unserved =
            solve_wanted_vls(&wanted) & ~arbitration_weighted_vls(&solution.arbitration);
        if (unserved || solution.arbitration.low.count > room.low_entries)
            abort();
    }
    free(text);
    return 0;
}
