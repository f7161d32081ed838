#include "qos/base/error.h"

#include <stdio.h>

void error_set_code(struct error *error, int code, const char *format, ...)
{
    struct error fresh;
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    memcpy(error->text, fresh.text, strlen(fresh.text) + 1);
    error->code = code;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"note", "hint", "warning", "error"};
    return names[severity];
}
