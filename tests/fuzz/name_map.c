#include "qos/model/name_map.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fabric *fabric = fabric_new();
    struct node *node = fabric_add_node(fabric, 2, NODE_CA, 1, "host");
    struct map names = {0};
    struct error error;
    name_map_parse((const char *)data, size, "map", &names, &error);
    name_map_apply(&names, fabric);
    if (strpbrk(node->name, "\033\r\n\177"))
        abort();
    map_clear(&names, free);
    fabric_free(fabric);
    return 0;
}
