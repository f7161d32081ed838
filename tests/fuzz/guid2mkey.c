/* Any bytes as OpenSM's file of keys; a refusal never quotes it. */
#include "sm/mad/mkeys.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fabric *fabric = fabric_new();
    fabric->local = &fabric_add_node(fabric, 1, NODE_CA, 1, "host")->ports[1];
    fabric->local->guid = 2;
    fabric->local->known = true;
    fabric_index(fabric);

    struct error error;
    char *text = memcpy(xcalloc(size + 1, 1), data, size);
    if (!mkeys_parse(text, size, fabric, "keys", &error) && strlen(error.text) > 72)
        abort();
    free(text);
    fabric_free(fabric);
    return 0;
}
