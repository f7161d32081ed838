#include "reader.h"

#include <ctype.h>

struct slice slice_between(const char *from, const char *to)
{
    return (struct slice){from, to - from};
}

struct slice slice_trim(struct slice slice)
{
    while (slice.length && isblank((unsigned char)*slice.at))
        slice = (struct slice){slice.at + 1, slice.length - 1};
    while (slice.length && isblank((unsigned char)slice.at[slice.length - 1]))
        slice.length--;
    return slice;
}

struct slice slice_cut(struct slice *rest, char separator)
{
    struct slice whole = *rest;
    const char *found = memchr(whole.at, separator, whole.length);
    *rest = found ? slice_between(found + 1, whole.at + whole.length) : (struct slice){0};
    return found ? slice_between(whole.at, found) : whole;
}

struct slice slice_code(struct slice line)
{
    return slice_cut(&line, '#');
}

bool slice_is(struct slice slice, const char *text)
{
    return slice.length == strlen(text) && !memcmp(slice.at, text, slice.length);
}

struct label slice_label(struct slice slice)
{
    enum {
        MOST = 80
    };
    bool cut = slice.length > MOST;
    return label_printf("%.*s%s", cut ? MOST : (int)slice.length, slice.at, cut ? "..." : "");
}

bool slice_number(struct slice slice, uint64_t *value)
{
    char digits[64] = "", *end;
    memcpy(digits, slice.at, slice.length < sizeof digits ? slice.length : sizeof digits - 1);
    *value = strtoull(digits, &end, 0);
    return slice.length && (size_t)(end - digits) == slice.length;
}

bool slice_equal(struct slice a, struct slice b)
{
    return a.at && b.at ? a.length == b.length && !memcmp(a.at, b.at, a.length) : a.at == b.at;
}

struct slice slice_copy(struct slice slice)
{
    if (slice.at)
        slice.at = memcpy(xcalloc(slice.length + 1, 1), slice.at, slice.length);
    return slice;
}
