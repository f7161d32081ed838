/* Functions that can fail return false or NULL and say why in a struct error. */
#pragma once

#include "qos/base/alloc.h"

#include <stdbool.h>

struct error {
    char text[1024]; /* the cause and the place, then what to do; no final newline */
    int code;        /* an errno value, where a caller may act on the cause; otherwise 0 */
};

enum severity {
    SEVERITY_NOTE, /* the log's ordinary news; no finding has it */
    SEVERITY_HINT,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

/* The arguments may include error->text, to put the place before a cause. */
void error_set_code(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);
#define error_set(error, ...) error_set_code(error, 0, __VA_ARGS__)

static inline bool error_failed(void)
{
    return false;
}

/* `return fail(error, "...")`; a macro, so that the analyser sees that it gives false. */
#define fail(...) (error_set(__VA_ARGS__), error_failed())
#define fail_code(...) (error_set_code(__VA_ARGS__), error_failed())

const char *severity_name(enum severity severity);
