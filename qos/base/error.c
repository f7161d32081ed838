#include "qos/base/error.h"

#include <errno.h>
#include <stdio.h>

void error_set(struct error *error, const char *format, ...)
{
    int cause = errno;
    struct error fresh;
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    memcpy(error->text, fresh.text, strlen(fresh.text) + 1);
    errno = cause;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"note", "hint", "warning", "error"};
    return names[severity];
}
