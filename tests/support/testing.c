#include "support/testing.h"

void testing_assert_contains(const char *text, const char *part, bool wanted, const char *file,
                             int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    print_error("%s \"%s\" in:\n%s\n", wanted ? "no" : "unwanted", part, text ? text : "(null)");
    _fail(file, line);
}
