/* The topology cache: whatever is read from it must survive being written and read again. An input
 * is tried as it is, and with a right last line, which no mutation would find. */
#include "sm/session/topology_cache.h"
#include "qos/model/names.h"
#include "support/fuzz.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    REALM = 1,
    SEAL_ROOM = 32
};

static void try_text(const char *text, size_t length)
{
    struct error error;
    struct fabric *fabric = topology_parse(text, length, REALM, &error);
    if (!fabric)
        return;
    fabric_each_port (port, fabric)
        if (!*port_name(port).text || (port->peer && port->peer->peer != port))
            abort();
    size_t first_length, second_length;
    char *first = topology_format(fabric, REALM, &first_length);
    struct fabric *again = topology_parse(first, first_length, REALM, &error);
    if (!again)
        abort();
    char *second = topology_format(again, REALM, &second_length);
    if (strcmp(first, second) != 0)
        abort();
    free(first);
    free(second);
    fabric_free(again);
    fabric_free(fabric);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_text((const char *)data, size);
    char *sealed = memcpy(xcalloc(size + SEAL_ROOM, 1), data, size);
    int added = snprintf(sealed + size, SEAL_ROOM, "end %016" PRIx64 "\n", hash_bytes(data, size));
    try_text(sealed, size + added);
    free(sealed);
    return 0;
}
