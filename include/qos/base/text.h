/* Small text helpers shared by every layer. */
#pragma once

#include "qos/base/error.h"

#include <stdint.h>

/* A short string returned by value: `printf("%s", port_name(port).text)`. It lives only to the
 * end of the expression unless the struct is kept. */
struct label {
    char text[160];
};

struct label label_printf(const char *format, ...) PRINTF_LIKE(1);

/* Makes foreign bytes valid UTF-8 with no control characters, in place, by putting '?' there. */
void text_sanitize(char *text);
/* The same, but a line break becomes a blank. */
void text_to_one_line(char *text);
/* A sanitized copy, cut to fit. */
struct label text_sanitized(const char *text);

/* 3 if the text starts with a UTF-8 byte order mark, otherwise 0. */
size_t text_bom_length(const char *text);

/* A whole string as a decimal or 0x number of at most `max`. `what` names it in the error. */
bool text_to_uint(const char *text, uint64_t max, const char *what, uint64_t *value,
                  struct error *error);
bool text_to_double(const char *text, double min, double max, const char *what, double *value,
                    struct error *error);

/* "Did you mean": start from {.typed = word}, offer each candidate, then read `best`. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* "; did you mean X?", or nothing. */
struct label suggestion_text(const struct suggestion *suggestion);

/* "1 port", "11,664 ports", "2 switches". */
struct label text_count(size_t count, const char *noun);
/* The set bits as ranges: "0-3,7". */
struct label text_bit_ranges(uint32_t bits);
/* "59.4 Gb/s", "120 Mb/s". */
struct label text_rate(double bits_per_second);
/* "340 ns", "1.3 us", "2.5 s". */
struct label text_duration(double seconds);
