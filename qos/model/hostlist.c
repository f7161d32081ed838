#include "qos/model/hostlist.h"

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 9
};

struct range {
    unsigned long first, last;
    int width;
};

void host_names_free(struct host_names *names)
{
    vec_each (name, names)
        free(*name);
    vec_free(names);
}

size_t hostlist_item_length(const char *text)
{
    const char *at = text;
    for (bool inside = false; *at && (inside || *at != ','); at++)
        inside = *at == '[' || (inside && *at != ']');
    return at - text;
}

bool hostlist_is_meant(const char *item)
{
    for (const char *at = item; (at = strchr(at, '[')); at++) {
        size_t length = strspn(at + 1, DIGITS ",-");
        bool numbers = at[1 + length] == ']' || !at[1 + length];
        bool long_range = memchr(at + 1, '-', length) && length > strlen("0-9");
        if (numbers && (long_range || memchr(at + 1, ',', length)))
            return true;
    }
    return false;
}

static bool take_number(const char **at, unsigned long *number)
{
    size_t digits = strspn(*at, DIGITS);
    *number = strtoul(*at, NULL, 10);
    *at += digits;
    return digits && digits <= MOST_DIGITS;
}

/* Stops on the comma or the bracket that ends it. */
static bool take_range(const char **at, struct range *range, struct error *error)
{
    const char *start = *at;
    int shown = (int)strcspn(start, ",]");
    range->width = (int)strspn(start, DIGITS);
    bool good = take_number(at, &range->first);
    range->last = range->first;
    if (good && **at == '-') {
        ++*at;
        good = take_number(at, &range->last);
    }
    if (good && !**at)
        return fail(error, "a ] is missing");
    if (!good || (**at != ',' && **at != ']'))
        return fail(error, "\"%.*s\" is no number or range, such as 7 or 01-16", shown, start);
    return range->first <= range->last || fail(error, "%.*s counts down", shown, start);
}

/* Appends to `longer` each of `stems` with each number of the brackets that open at `*at`. */
static bool multiply(const struct host_names *stems, const char **at, struct host_names *longer,
                     struct error *error)
{
    VEC(struct range) ranges = {0};
    size_t total = 0;
    bool good = true;
    while (good && *(*at)++ != ']') {
        struct range *range = vec_add(&ranges);
        good = take_range(at, range, error);
        total += (range->last - range->first + 1) * stems->count;
        good = good && (total <= HOSTLIST_LIMIT || fail(error, "it has more than 65,536 hosts"));
    }
    for (size_t i = 0; good && i < stems->count; i++)
        vec_each (range, &ranges)
            for (unsigned long number = range->first; number <= range->last; number++)
                *vec_add(longer) = xasprintf("%s%0*lu", stems->at[i], range->width, number);
    vec_free(&ranges);
    return good;
}

static bool extend(struct host_names *stems, const char **at, struct error *error)
{
    struct host_names longer = {0};
    int plain = (int)strcspn(*at, "[");
    bool good = plain || multiply(stems, at, &longer, error);
    for (size_t i = 0; plain && i < stems->count; i++)
        *vec_add(&longer) = xasprintf("%s%.*s", stems->at[i], plain, *at);
    *at += plain;
    host_names_free(stems);
    *stems = longer;
    if (good && stems->count && strlen(stems->at[0]) >= sizeof(struct label))
        return fail(error, "its names are longer than any node's");
    return good;
}

bool hostlist_expand(const char *item, struct host_names *names, struct error *error)
{
    struct host_names stems = {0};
    bool good = true;
    *vec_add(&stems) = xstrdup("");
    for (const char *at = item; good && *at;)
        good = extend(&stems, &at, error);
    for (size_t i = 0; good && i < stems.count; i++)
        *vec_add(names) = xstrdup(stems.at[i]);
    host_names_free(&stems);
    return good || fail(error, "the host list \"%.60s\": %s", item, error->text);
}
