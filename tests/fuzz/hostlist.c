#include "qos/model/hostlist.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct host_names names = {0};
    struct error error;
    text[hostlist_item_length(text)] = '\0';
    hostlist_is_meant(text);
    bool good = hostlist_expand(text, &names, &error);
    if (good != (names.count > 0) || names.count > HOSTLIST_LIMIT)
        abort();
    host_names_free(&names);
    free(text);
    return 0;
}
