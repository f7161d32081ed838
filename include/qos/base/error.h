/* Functions that can fail return false or NULL and say why in a struct error. */
#pragma once

#include "qos/base/alloc.h"

#include <stdbool.h>

struct error {
    char text[1024]; /* the cause and the place, then what to do; no final newline */
};

enum severity {
    SEVERITY_NOTE, /* the log's ordinary news; no finding has it */
    SEVERITY_HINT,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

/* Sets the text. The arguments may include error->text, to put the place before a cause. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_failed(void)
{
    return false;
}

/* `return fail(error, "...")`; a macro, so that the analyser sees that it gives false. */
#define fail(...) (error_set(__VA_ARGS__), error_failed())

const char *severity_name(enum severity severity);
