/* cmocka, with what it needs before it. Its fail() gives way to ours; use fail_msg(). */
#pragma once

#include "qos/base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#undef fail_msg
#undef assert_float_equal
#pragma pop_macro("fail")

/* The abort() is never reached, but tells the analyser that a failure does not return. */
#define fail_msg(...)                                                                              \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

/* An assertion that the analyser understands too. */
#define assume(condition) ((condition) ? (void)0 : fail_msg("not so: %s", #condition))

/* cmocka's own lets NAN equal anything. */
#define assert_float_equal(actual, wanted, within)                                                 \
    testing_assert_near(actual, wanted, within, __FILE__, __LINE__)
void testing_assert_near(double actual, double wanted, double within, const char *file, int line);

#define assert_contains(text, part) testing_assert_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) testing_assert_contains(text, part, false, __FILE__, __LINE__)
void testing_assert_contains(const char *text, const char *part, bool wanted, const char *file,
                             int line);
