#include "qos/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

struct label label_printf(const char *format, ...)
{
    struct label label;
    va_list args;
    va_start(args, format);
    vsnprintf(label.text, sizeof label.text, format, args);
    va_end(args);
    return label;
}

/* Names and files are UTF-8 whatever the operator's locale is. */
static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool reorders_text(wchar_t c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void text_sanitize(char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    locale_t previous = uselocale(utf8);
    for (char *end = text + strlen(text); text < end;) {
        wchar_t c;
        size_t length = mbrtowc(&c, text, end - text, &(mbstate_t){0});
        if (length > (size_t)(end - text))
            *text++ = '?';
        else if (iswcntrl(c) || reorders_text(c) || c > 0x10ffff)
            text = (char *)memset(text, '?', length) + length;
        else
            text += length;
    }
    uselocale(previous);
}

void text_to_one_line(char *text)
{
    for (char *line_end = text; (line_end = strchr(line_end, '\n'));)
        *line_end = ' ';
    text_sanitize(text);
}

size_t text_bom_length(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
}

bool text_to_uint(const char *text, uint64_t max, const char *what, uint64_t *value,
                  struct error *error)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    if (!isdigit((unsigned char)*text) || *end)
        return fail(error, "%s must be a whole number from 0 up, not \"%s\"", what, text);
    if (errno || number > max)
        return fail(error, "%s is %s, but the most is %" PRIu64, what, text, max);
    *value = number;
    return true;
}

bool text_to_double(const char *text, double min, double max, const char *what, double *value,
                    struct error *error)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= min && number <= max))
        return fail(error, "%s must be a number from %g to %g, not \"%s\"", what, min, max, text);
    *value = number;
    return true;
}

enum {
    SUGGESTION_LENGTH = 72
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[SUGGESTION_LENGTH + 1][SUGGESTION_LENGTH + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed = strnlen(suggestion->typed, SUGGESTION_LENGTH + 1);
    size_t length = strnlen(candidate, SUGGESTION_LENGTH + 1);
    size_t allowed = suggestion->best ? suggestion->distance : MIN(1 + typed / 5, 3) + 1;
    if (typed > SUGGESTION_LENGTH || length > SUGGESTION_LENGTH || typed >= length + allowed ||
        length >= typed + allowed)
        return;
    size_t distance = edit_distance(suggestion->typed, typed, candidate, length);
    if (distance < allowed) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

struct label suggestion_text(const struct suggestion *suggestion)
{
    return suggestion->best ? label_printf("; did you mean %s?", suggestion->best)
                            : (struct label){""};
}

static struct label with_commas(size_t count)
{
    struct label tail = {""};
    for (; count >= 1000; count /= 1000)
        tail = label_printf(",%03zu%s", count % 1000, tail.text);
    return label_printf("%zu%s", count, tail.text);
}

struct label text_count(size_t count, const char *noun)
{
    int length = (int)strlen(noun);
    const char *last_two = noun + (length > 2 ? length - 2 : 0);
    const char *ending = count == 1                                           ? ""
                         : !strcmp(last_two, "ch") || !strcmp(last_two, "sh") ? "es"
                                                                              : "s";
    if (count != 1 && !strcmp(last_two, "ry")) {
        length--;
        ending = "ies";
    }
    return label_printf("%s %.*s%s", with_commas(count).text, length, noun, ending);
}

struct label text_bit_ranges(uint32_t bits)
{
    struct label ranges = {""};
    for (unsigned first = 0; first < 32; first++) {
        if (!(bits >> first & 1))
            continue;
        unsigned last = first;
        while (last < 31 && bits >> (last + 1) & 1)
            last++;
        ranges = label_printf("%s%s%u", ranges.text, *ranges.text ? "," : "", first);
        if (last > first)
            ranges = label_printf("%s-%u", ranges.text, last);
        first = last;
    }
    return ranges;
}

struct label text_rate(double bits_per_second)
{
    if (bits_per_second >= 999.5e6)
        return label_printf("%.1f Gb/s", bits_per_second / 1e9);
    if (bits_per_second >= 999.5e3)
        return label_printf("%.0f Mb/s", bits_per_second / 1e6);
    if (bits_per_second >= 999.5)
        return label_printf("%.0f kb/s", bits_per_second / 1e3);
    return label_printf("%.0f b/s", bits_per_second);
}

struct label text_duration(double seconds)
{
    static const struct {
        double size, below;
        const char *name;
    } units[] = {{1e-9, 999.5, "ns"}, {1e-6, 999.5, "us"}, {1e-3, 999.5, "ms"},
                 {1, 120, "s"},       {60, 120, "min"},    {3600, INFINITY, "h"}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds / units[unit].size >= units[unit].below)
        unit++;
    double value = seconds / units[unit].size;
    return label_printf("%.*f %s", value < 9.95 && unit, value, units[unit].name);
}

struct label text_sanitized(const char *text)
{
    struct label label = label_printf("%s", text);
    text_sanitize(label.text);
    return label;
}
