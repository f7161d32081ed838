/* The LID cache as text: a version line, then "0xGUID LID" lines. */
#include "lids.h"

#include <inttypes.h>
#include <stdio.h>

#define FORMAT_NAME "ibqos-lids"
#define BLANKS " \t\r"

enum {
    FORMAT_VERSION = 1
};

static enum guid2lid_reading parse_version(const char *name, const char *number,
                                           struct error *error)
{
    uint64_t version;
    if (strcmp(name, FORMAT_NAME) != 0) {
        error_set(error, "it does not start with " FORMAT_NAME);
        return GUID2LID_DAMAGED;
    }
    if (!text_to_uint(number, UINT32_MAX, "version", &version, error))
        return GUID2LID_DAMAGED;
    if (version <= FORMAT_VERSION)
        return GUID2LID_READ;
    error_set(error, "it has version %" PRIu64 ", and this ibqos reads up to %d", version,
              FORMAT_VERSION);
    return GUID2LID_NEWER;
}

static bool parse_entry(struct guid2lid *cache, const char *guid_text, const char *lid_text,
                        struct error *error)
{
    uint64_t guid, lid;
    if (!text_to_uint(guid_text, UINT64_MAX, "GUID", &guid, error) ||
        !text_to_uint(lid_text, FABRIC_MAX_LID, "LID", &lid, error))
        return false;
    if (!guid || !lid)
        return fail(error, "0 is neither a GUID nor a LID");
    cache->owner[lid] = guid;
    return true;
}

static enum guid2lid_reading parse_line(struct guid2lid *cache, char *line, bool *versioned,
                                        struct error *error)
{
    char *rest;
    const char *first = strtok_r(line, BLANKS, &rest);
    if (!first)
        return GUID2LID_READ;
    const char *second = strtok_r(NULL, BLANKS, &rest);
    if (second && !*versioned) {
        *versioned = true;
        return parse_version(first, second, error);
    }
    if (!second || strtok_r(NULL, BLANKS, &rest)) {
        error_set(error, "a line has two words");
        return GUID2LID_DAMAGED;
    }
    return parse_entry(cache, first, second, error) ? GUID2LID_READ : GUID2LID_DAMAGED;
}

enum guid2lid_reading guid2lid_parse(struct guid2lid *cache, const char *text, size_t length,
                                     struct error *error)
{
    if (memchr(text, 0, length)) {
        error_set(error, "it is not text");
        return GUID2LID_DAMAGED;
    }
    char *copy = xstrndup(text, length);
    char *rest = copy + text_bom_length(copy);
    enum guid2lid_reading reading = GUID2LID_READ;
    bool versioned = false;
    for (unsigned number = 1; rest && reading == GUID2LID_READ; number++) {
        reading = parse_line(cache, strsep(&rest, "\n"), &versioned, error);
        if (reading == GUID2LID_DAMAGED)
            error_set(error, "line %u: %s", number, error->text);
    }
    free(copy);
    return reading;
}

char *guid2lid_format(const struct guid2lid *cache)
{
    char *text = xcalloc(FABRIC_MAX_LID + 1, sizeof "0x0123456789abcdef 49151\n");
    char *end = text + sprintf(text, FORMAT_NAME " %d\n", FORMAT_VERSION);
    for (unsigned lid = 1; lid <= FABRIC_MAX_LID; lid++)
        if (cache->owner[lid])
            end += sprintf(end, "0x%016" PRIx64 " %u\n", cache->owner[lid], lid);
    return text;
}
