#include "ui/console/theme.h"
#include "support/fuzz.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct theme theme;
    struct error error;
    if (theme_parse(text, "fuzz", &theme, &error)) {
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            struct style few = theme_style(&theme, PALETTE_8, role, ROLE_SELECTED);
            struct style many = theme_style(&theme, PALETTE_256, role, ROLE_STATUS_BAR);
            assert(few.foreground >= COLOUR_DEFAULT && few.foreground < 8);
            assert(many.background >= COLOUR_DEFAULT && many.background < 256);
        }
    } else {
        assert(!strncmp(error.text, "fuzz:", 5) && error.text[5] > '0' && error.text[5] <= '9');
    }
    free(text);
    return 0;
}
