/* Allocation that cannot fail, and growable arrays. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* These abort when memory runs out. xcalloc's memory is zeroed. */
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
NEVER_NULL char *xvasprintf(const char *format, va_list args);

/* A growable array; all zeros is empty. Growing moves the items. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *at;                                                                      \
        size_t count, capacity;                                                                    \
    }

/* Appends a zeroed item and gives its address: `*vec_add(&ports) = port`. */
#define vec_add(vec)                                                                               \
    ((vec)->at = vec_grow((vec)->at, (vec)->count, &(vec)->capacity, sizeof *(vec)->at),           \
     &(vec)->at[(vec)->count++])

/* `item` points at each element in turn. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__((vec)->at + 0)(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->count; \
         (item)++)

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)

NEVER_NULL void *vec_grow(void *items, size_t count, size_t *capacity, size_t size);
