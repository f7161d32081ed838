#include "reader.h"

#include <ctype.h>

enum {
    MOST_FINDINGS = 5000,
    /* Each fix holds a copy of its line. */
    LONGEST_FIXED_LINE = 8192,
};

const char *refusal_text(enum config_file file)
{
    static const char *const texts[CONFIG_FILES] = {
        "ignores the whole file",
        "drops the whole policy",
        "drops the whole file and makes every port a full member of the default partition",
    };
    return texts[file];
}

bool reader_is_full(const struct reader *reader)
{
    return reader->findings.count >= MOST_FINDINGS;
}

static struct finding *report(struct reader *reader, enum rule rule, unsigned line, bool refused,
                              const char *format, va_list args)
{
    if (reader_is_full(reader)) {
        if (!reader->overflow.count)
            findings_add(&reader->overflow, RULE_TOO_MANY, reader->file, line, "overflow");
        edits_free(&reader->overflow.at->fix.edits);
        return reader->overflow.at;
    }
    char *text = xvasprintf(format, args);
    bool is_question = !refused && *text && text[strlen(text) - 1] == '?';
    struct finding *finding = findings_add(
        &reader->findings, rule, reader->file, line, "%s%s%s%s", text, refused ? ": OpenSM " : "",
        refused ? refusal_text(reader->file) : "", is_question ? "" : ".");
    free(text);
    return finding;
}

struct finding *reader_report(struct reader *reader, enum rule rule, unsigned line,
                              const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct finding *finding = report(reader, rule, line, false, format, args);
    va_end(args);
    return finding;
}

struct finding *reader_refuse(struct reader *reader, enum rule rule, unsigned line,
                              const char *format, ...)
{
    if (!reader->refused_at)
        reader->refused_at = line ? line : 1;
    va_list args;
    va_start(args, format);
    struct finding *finding = report(reader, rule, line, true, format, args);
    va_end(args);
    return finding;
}

void reader_fix(const struct reader *reader, struct finding *finding, struct slice old,
                const char *text)
{
    struct slice line = document_line(reader->document, finding->line);
    const char *after = old.at + old.length, *end = line.at + line.length;
    if (reader->overflow.count || line.length > LONGEST_FIXED_LINE || old.at < line.at ||
        after > end)
        return;
    edits_replace(finding_fix(finding, "write \"%s\"", text), reader->file,
                  (struct span){finding->line, finding->line}, "%.*s%s%.*s",
                  (int)(old.at - line.at), line.at, text, (int)(end - after), after);
}

void reader_check_octal(struct reader *reader, unsigned line, struct slice digits)
{
    if (digits.length < 2 || *digits.at != '0' || !isdigit((unsigned char)digits.at[1]))
        return;
    struct label text = slice_label(digits);
    unsigned long long read = strtoull(text.text, NULL, 0), meant = strtoull(text.text, NULL, 10);
    if (read == meant)
        return;
    struct finding *finding =
        reader_report(reader, RULE_OCTAL, line,
                      "%s starts with 0, so OpenSM reads it as octal: %llu", text.text, read);
    reader_fix(reader, finding, digits, label_printf("%llu", meant).text);
}

bool code_is_valid(bool is_mtu, uint64_t code)
{
    return code <= LAST_RATE_CODE && (is_mtu ? mtu_from_code(code) : rate_code_gbps(code)) > 0;
}

void reader_explain_code(const struct reader *reader, struct finding *finding, bool is_mtu,
                         struct slice digits)
{
    struct label text = slice_label(digits);
    char *unit;
    double value = strtod(text.text, &unit);
    if (is_mtu && tolower((unsigned char)*unit) == 'k')
        value *= 1024;
    if (!(value > 0 && value < UINT16_MAX) || reader->overflow.count)
        return;
    unsigned code = is_mtu ? mtu_to_code((unsigned)value) : rate_code_for(value);
    if ((is_mtu ? mtu_from_code(code) : rate_code_gbps(code)) != value ||
        !code_is_valid(is_mtu, code))
        return;
    finding->rule = is_mtu ? RULE_MTU_IN_BYTES : RULE_RATE_IN_GBPS;
    reader_fix(reader, finding, digits, label_printf("%u", code).text);
    if (finding->fix.description)
        finding_fix(finding, "write %u, the code for %g %s", code, value,
                    is_mtu ? "bytes" : "Gb/s");
}

static int by_line(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a < b ? -1 : a > b;
}

void reader_finish(struct reader *reader, struct findings *findings)
{
    size_t count = reader->findings.count;
    struct finding **order = xcalloc(count + 1, sizeof(struct finding *));
    for (size_t i = 0; i < count; i++)
        order[i] = &reader->findings.at[i];
    qsort(order, count, sizeof(struct finding *), by_line);
    for (size_t i = 0; i < count; i++)
        *vec_add(findings) = *order[i];
    free(order);
    if (reader->overflow.count)
        findings_add(findings, RULE_TOO_MANY, reader->file, reader->overflow.at->line,
                     "Only the first %s of this file are listed; is it really %s?",
                     text_count(count, "finding").text, config_file_name(reader->file));
    reader->findings.count = 0;
    reader_free(reader);
}

void reader_free(struct reader *reader)
{
    findings_free(&reader->findings);
    findings_free(&reader->overflow);
}
