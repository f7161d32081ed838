#include "qos/base/alloc.h"

#include <stdio.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("ibqos: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

void *vec_grow(void *items, size_t count, size_t *capacity, size_t size)
{
    if (!items || count == *capacity) {
        *capacity = count ? 2 * count : 4;
        items = xreallocarray(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
