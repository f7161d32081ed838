#include "sm/session/local_opensm.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *arguments = xcalloc(size + 1, 1);
    struct master_source source = {0};
    if (size)
        memcpy(arguments, data, size);
    opensm_read_arguments(arguments, size, &source);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (source.path[file] &&
            !memmem(arguments, size, source.path[file], strlen(source.path[file])))
            abort();
    master_source_free(&source);
    free(arguments);
    return 0;
}
