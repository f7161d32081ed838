#include "support/config_fuzz.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    config_fuzz(CONFIG_POLICY, data, size);
    return 0;
}
