/* cmocka, with what it needs before it. Its fail() gives way to ours; use fail_msg(). */
#pragma once

#include "qos/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#undef fail_msg
#pragma pop_macro("fail")

/* The abort() is never reached, but tells the analyser that a failure does not return. */
#define fail_msg(...)                                                                              \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

/* An assertion that the analyser understands too. */
#define assume(condition) ((condition) ? (void)0 : fail_msg("not so: %s", #condition))

#define assert_contains(text, part) testing_assert_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) testing_assert_contains(text, part, false, __FILE__, __LINE__)
void testing_assert_contains(const char *text, const char *part, bool wanted, const char *file,
                             int line);
