/* opensm.conf's tables: what OpenSM reads, set against what was written. */
#include "reader.h"

#include <ctype.h>
#include <stdio.h>

enum {
    MOST_NUMBERS = 2 * VLARB_ENTRIES
};

struct list {
    struct reader *reader;
    unsigned line;
    const char *key;
    struct slice value;
    bool pairs;
    unsigned room;

    unsigned read[MOST_NUMBERS]; /* OpenSM's numbers, before they wrap */
    struct table_text programmed;

    long long meant[MOST_NUMBERS];
    unsigned alone[MOST_NUMBERS]; /* each of those as OpenSM would read it by itself */
    unsigned count;               /* may be past `room` */
    bool malformed, octal;
};

/* OpenSM takes a number, or 0 if there is none, and then skips one character, whatever it is. */
static void read_as_opensm(struct list *list, const char *text)
{
    for (unsigned i = 0; i < list->room; i++) {
        char *end;
        list->read[i] = strtoul(text, &end, 0);
        text = end + (*end != '\0');
    }
}

/* A reader's view: numbers, with any run of blanks and punctuation between them. */
static void read_as_meant(struct list *list, const char *text)
{
    while (*text) {
        size_t gap = strspn(text, " \t,;:=");
        bool weight_next = list->pairs && list->count % 2;
        if (list->count && memchr(text, weight_next ? ',' : ':', gap))
            list->malformed = true;
        if (!text[gap])
            break;

        char *end;
        const char *start = text + gap;
        long long number = strtoll(start, &end, strncasecmp(start, "0x", 2) ? 10 : 16);
        if (end == start || (list->count && !gap)) {
            list->malformed = true;
            return;
        }
        list->octal |= number != strtoll(start, NULL, 0);
        if (list->count < list->room) {
            list->meant[list->count] = number;
            list->alone[list->count] = strtoul(start, NULL, 0);
        }
        list->count++;
        text = end;
    }
    list->malformed |= list->pairs && list->count % 2;
}

static unsigned kept_count(const struct list *list)
{
    return list->count < list->room ? list->count : list->room;
}

static void fix_with_meant(const struct list *list, struct finding *finding)
{
    char text[MOST_NUMBERS * sizeof ",-9223372036854775808"] = "", *end = text;
    for (unsigned i = 0; i < kept_count(list); i++) {
        const char *separator = list->pairs && i % 2 ? ":" : ",";
        end +=
            snprintf(end, text + sizeof text - end, "%s%lld", i ? separator : "", list->meant[i]);
    }
    reader_fix(list->reader, finding, list->value, text);
}

static bool is_misread(const struct list *list)
{
    for (unsigned i = 0; i < list->room; i++)
        if (list->read[i] != (unsigned)list->meant[i])
            return true;
    return false;
}

static const char *misreading_cause(const struct list *list, const char *text, bool shifted)
{
    if (shifted && (strstr(text, " ,") || strstr(text, "\t,")))
        return "a blank before a comma shifts the numbers after it";
    if (shifted && (strstr(text, " :") || strstr(text, "\t:")))
        return "a blank before a colon shifts the numbers after it";
    return list->octal ? "a number that starts with 0 is read as octal"
                       : "a stray separator shifts the numbers after it";
}

static void report_misreading(const struct list *list, const char *text)
{
    bool shifted = !list->octal || memcmp(list->read, list->alone, sizeof list->read) != 0;
    fix_with_meant(list,
                   reader_report(list->reader, shifted ? RULE_SHIFTED_LIST : RULE_OCTAL, list->line,
                                 "In %s, %s: OpenSM programs %s", list->key,
                                 misreading_cause(list, text, shifted), list->programmed.text));
}

/* Keeps the proportions, and every weight above zero. */
static void fix_by_scaling(const struct list *list, struct finding *finding)
{
    struct list scaled = *list;
    long long most = 0;
    for (unsigned i = 1; i < kept_count(list); i += 2)
        most = list->meant[i] > most ? list->meant[i] : most;
    for (unsigned i = 1; i < kept_count(list); i += 2) {
        if (list->meant[i] <= 0)
            continue;
        long long weight =
            (long long)((double)list->meant[i] * WEIGHT_MAX / (double)most * 2 + 1) / 2;
        scaled.meant[i] = weight ? weight : 1;
    }
    fix_with_meant(&scaled, finding);
}

static void report_ranges(const struct list *list)
{
    for (unsigned i = 0; i < kept_count(list); i++) {
        bool is_weight = list->pairs && i % 2;
        unsigned most = is_weight ? WEIGHT_MAX : list->pairs ? DATA_VLS - 1 : VL_DROP;
        if (list->meant[i] >= 0 && list->meant[i] <= most)
            continue;
        const char *what = is_weight ? "weight " : "VL";
        struct finding *finding =
            reader_report(list->reader, RULE_OUT_OF_RANGE, list->line,
                          "In %s, %s%lld is not from 0 to %u and becomes %s%u: OpenSM programs %s",
                          list->key, what, list->meant[i], most, what,
                          (unsigned)list->meant[i] % (most + 1), list->programmed.text);
        if (is_weight && list->meant[i] > 0)
            fix_by_scaling(list, finding);
    }
}

static void report_length(const struct list *list)
{
    if (list->count > list->room) {
        unsigned each = list->pairs ? 2 : 1;
        fix_with_meant(list,
                       reader_report(list->reader, RULE_LONG_LIST, list->line,
                                     "%s has %u entries: OpenSM ignores all after the first %u",
                                     list->key, list->count / each, list->room / each));
    } else if (!list->pairs && list->count < SL_COUNT) {
        struct list padded = *list;
        padded.count = SL_COUNT;
        fix_with_meant(&padded,
                       reader_report(list->reader, RULE_SHORT_SL2VL, list->line,
                                     "%s lists %u of 16 VLs, so OpenSM maps SL%s to VL0", list->key,
                                     list->count,
                                     text_bit_ranges(0xffffU << list->count & 0xffff).text));
    }
}

static void review(struct list *list, const char *text)
{
    read_as_meant(list, text);
    if (!*text) {
        struct finding *finding =
            reader_report(list->reader, RULE_EMPTY_VALUE, list->line,
                          "%s has no value: OpenSM programs %s, not the default", list->key,
                          list->programmed.text);
        edits_delete(finding_fix(finding, "delete the line"), CONFIG_OPENSM,
                     (struct span){list->line, list->line});
    } else if (list->malformed || !list->count) {
        reader_report(list->reader, RULE_SYNTAX, list->line,
                      "%s is not a list like %s: OpenSM programs %s", list->key,
                      list->pairs ? "0:64,1:192" : "0,1,2,3", list->programmed.text);
    } else {
        if (is_misread(list))
            report_misreading(list, text);
        report_ranges(list);
        report_length(list);
    }
}

struct vlarb settings_read_vlarb(struct reader *reader, unsigned line, const char *key,
                                 struct slice value)
{
    struct list list = {reader, line, key, value, .pairs = true, .room = MOST_NUMBERS};
    char *text = xstrndup(value.at, value.length);
    read_as_opensm(&list, text);
    struct vlarb table = {.count = VLARB_ENTRIES};
    for (size_t i = 0; i < VLARB_ENTRIES; i++)
        table.entry[i] = (struct vlarb_entry){list.read[2 * i] % DATA_VLS, list.read[2 * i + 1]};
    vlarb_trim(&table);
    if (reader && !reader->overflow.count) {
        list.programmed = vlarb_format(&table);
        review(&list, text);
    }
    free(text);
    return table;
}

struct sl2vl settings_read_sl2vl(struct reader *reader, unsigned line, const char *key,
                                 struct slice value)
{
    struct list list = {reader, line, key, value, .room = SL_COUNT};
    char *text = xstrndup(value.at, value.length);
    read_as_opensm(&list, text);
    struct sl2vl row;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        row.vl[sl] = list.read[sl] % (VL_DROP + 1);
    if (reader && !reader->overflow.count) {
        list.programmed = sl2vl_format(&row);
        review(&list, text);
    }
    free(text);
    return row;
}
