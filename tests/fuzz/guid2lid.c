/* The LID cache: whatever is read from it must survive being written and read again. */
#include "sm/master/lids.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct guid2lid *caches = xcalloc(2, sizeof *caches);
    struct error error;
    guid2lid_parse(&caches[0], (const char *)data, size, &error);
    char *text = guid2lid_format(&caches[0]);
    if (guid2lid_parse(&caches[1], text, strlen(text), &error) != GUID2LID_READ ||
        memcmp(caches[0].owner, caches[1].owner, sizeof caches->owner) != 0)
        abort();
    free(text);
    free(caches);
    return 0;
}
