/* Making one change to a text in another that has been edited elsewhere. */
#include "qos/config/document.h"

enum {
    MOST_CONTEXT_LINES = 4
};

static size_t line_start(struct slice text, size_t offset)
{
    while (offset && text.at[offset - 1] != '\n')
        offset--;
    return offset;
}

static size_t line_end(struct slice text, size_t offset)
{
    const char *end = memchr(text.at + offset, '\n', text.length - offset);
    return end ? (size_t)(end - text.at) + 1 : text.length;
}

/* NULL unless it is there exactly once, at the start of a line. */
static const char *only_place(struct slice text, struct slice part)
{
    const char *end = text.at + text.length, *found = NULL;
    for (const char *at = text.at; at < end && (at = memmem(at, end - at, part.at, part.length));
         at++) {
        if (at > text.at && at[-1] != '\n')
            continue;
        if (found)
            return NULL;
        found = at;
    }
    return found;
}

char *slice_merge(struct slice text, struct slice from, struct slice to, size_t *length)
{
    size_t most = from.length < to.length ? from.length : to.length, head = 0, tail = 0;
    while (head < most && from.at[head] == to.at[head])
        head++;
    while (head + tail < most && from.at[from.length - tail - 1] == to.at[to.length - tail - 1])
        tail++;
    size_t first = line_start(from, head), last = from.length - tail;
    for (unsigned lines = 1; lines <= MOST_CONTEXT_LINES; lines++) {
        first = first ? line_start(from, first - 1) : 0;
        last = line_end(from, last);
        struct slice part = {from.at + first, last - first};
        /* Were it twice in `from`, its twin could be taken for it. */
        const char *place = only_place(from, part) ? only_place(text, part) : NULL;
        if (!place)
            continue;
        size_t kept = place - text.at + head - first, removed = from.length - head - tail;
        size_t added = to.length - head - tail;
        *length = text.length - removed + added;
        char *merged = xcalloc(*length + 1, 1);
        memcpy(mempcpy(mempcpy(merged, text.at, kept), to.at + head, added),
               text.at + kept + removed, text.length - kept - removed);
        return merged;
    }
    return NULL;
}
