#include "support/testing.h"

#include <math.h>

void testing_assert_contains(const char *text, const char *part, bool wanted, const char *file,
                             int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    print_error("%s \"%s\" in:\n%s\n", wanted ? "no" : "unwanted", part, text ? text : "(null)");
    _fail(file, line);
}

void testing_assert_near(double actual, double wanted, double within, const char *file, int line)
{
    /* The slack is for values that were stored as floats. */
    double slack = isfinite(wanted) ? 1e-7 * fabs(wanted) : 0;
    if (actual == wanted || fabs(actual - wanted) <= within + slack)
        return;
    print_error("%.9g is not within %g of %.9g\n", actual, within, wanted);
    _fail(file, line);
}
