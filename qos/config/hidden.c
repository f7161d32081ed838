/* Characters that editors and web pages slip into a file, and that OpenSM takes literally. */
#include "reader.h"

static const struct hidden_character characters[] = {
    {"\xef\xbb\xbf", "a byte-order mark (U+FEFF)", ""},
    {"\xc2\xa0", "a no-break space (U+00A0)", " "},
    {"\xc2\xad", "a soft hyphen (U+00AD)", ""},
    {"\xe2\x80\x82", "an en space (U+2002)", " "},
    {"\xe2\x80\x83", "an em space (U+2003)", " "},
    {"\xe2\x80\x87", "a figure space (U+2007)", " "},
    {"\xe2\x80\x89", "a thin space (U+2009)", " "},
    {"\xe2\x80\x8b", "a zero-width space (U+200B)", ""},
    {"\xe2\x80\x8e", "a left-to-right mark (U+200E)", ""},
    {"\xe2\x80\x90", "a Unicode hyphen (U+2010)", "-"},
    {"\xe2\x80\x91", "a no-break hyphen (U+2011)", "-"},
    {"\xe2\x80\x93", "an en dash (U+2013)", "-"},
    {"\xe2\x80\x94", "an em dash (U+2014)", "-"},
    {"\xe2\x80\x98", "a curly quote (U+2018)", "'"},
    {"\xe2\x80\x99", "a curly quote (U+2019)", "'"},
    {"\xe2\x80\x9c", "a curly quote (U+201C)", "\""},
    {"\xe2\x80\x9d", "a curly quote (U+201D)", "\""},
    {"\xe2\x80\xaf", "a narrow no-break space (U+202F)", " "},
    {"\xe2\x81\xa0", "a word joiner (U+2060)", ""},
    {"\xe2\x88\x92", "a minus sign (U+2212)", "-"},
    {"\xe3\x80\x80", "an ideographic space (U+3000)", " "},
    {"\xef\xbc\x8c", "a full-width comma (U+FF0C)", ","},
    {"\xef\xbc\x9a", "a full-width colon (U+FF1A)", ":"},
    {"\xef\xbc\x9b", "a full-width semicolon (U+FF1B)", ";"},
};
static const struct hidden_character latin1_space = {"\xa0", "a no-break space (byte 0xA0)", " "};
static const struct hidden_character control = {"\x01", "a control character", ""};
/* Text copied from a PDF has soft hyphens where the policy's keywords have real ones. */
static const struct hidden_character *const soft_hyphen = &characters[2];

static const struct hidden_character *character_at(struct slice code, size_t at)
{
    unsigned char byte = code.at[at];
    if ((byte < ' ' && byte != '\t') || byte == 0x7f)
        return &control;
    if (byte == 0xa0 && (!at || (unsigned char)code.at[at - 1] < 0x80))
        return &latin1_space;
    for (size_t i = 0; byte >= 0xc2 && i < COUNT_OF(characters); i++) {
        size_t length = strlen(characters[i].bytes);
        if (length <= code.length - at && !memcmp(code.at + at, characters[i].bytes, length))
            return &characters[i];
    }
    return NULL;
}

const struct hidden_character *hidden_find(struct slice line)
{
    struct slice code = slice_code(line);
    const struct hidden_character *found = NULL;
    for (size_t at = 0; !found && at < code.length; at++)
        found = character_at(code, at);
    return found;
}

static bool follows_keyword_part(const char *start, const char *end)
{
    static const char *const parts[] = {
        "end",  "qos", "port", "match",  "level", "node",   "vlarb",   "sl2vl",  "vl",
        "high", "mtu", "rate", "packet", "path",  "across", "service", "target", "source",
    };
    const char *word = end;
    while (word > start && word > end - 8 && !strchr(" \t,-", word[-1]))
        word--;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (slice_is(slice_between(word, end), parts[i]))
            return true;
    return false;
}

char *hidden_clean(struct slice line)
{
    struct slice code = slice_code(line);
    char *clean = xcalloc(line.length + 1, 1), *end = clean;
    for (size_t at = 0; at < code.length;) {
        const struct hidden_character *found = character_at(code, at);
        at += found ? strlen(found->bytes) : 1;
        if (!found)
            *end++ = code.at[at - 1];
        else if (found == soft_hyphen && follows_keyword_part(clean, end) && at < code.length &&
                 !strchr("-_ :=", code.at[at]))
            *end++ = '-';
        else
            end = stpcpy(end, found->plain);
    }
    memcpy(end, code.at + code.length, line.length - code.length);
    return clean;
}

struct finding *hidden_report(struct reader *reader, unsigned line, const char *consequence)
{
    struct slice text = document_line(reader->document, line);
    const struct hidden_character *found = hidden_find(text);
    struct finding *finding = reader_report(reader, RULE_HIDDEN_CHARACTER, line,
                                            "The line has %s: %s", found->name, consequence);
    char *clean = hidden_clean(text);
    edits_replace(finding_fix(finding, "retype the line in plain characters"), reader->file,
                  (struct span){line, line}, "%s", clean);
    free(clean);
    return finding;
}

bool hidden_refuse_encoding(struct reader *reader)
{
    const char *text = reader->document->text;
    if (!text)
        return false;
    struct slice first = document_line(reader->document, 1);
    if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2)) {
        reader_refuse(reader, RULE_HIDDEN_CHARACTER, 1, "The file is in UTF-16, not UTF-8");
    } else if (document_line_count(reader->document) == 1 && memchr(first.at, '\r', first.length)) {
        struct finding *finding = reader_refuse(reader, RULE_HIDDEN_CHARACTER, 1,
                                                "The lines end in carriage returns alone");
        edits_plain_line_ends(finding_fix(finding, "end the lines with line feeds"), reader->file);
    }
    return reader->refused_at;
}

/* A description may hold anything. */
static bool is_suspect(struct slice line)
{
    struct slice rest = slice_trim(line);
    return hidden_find(line) && !slice_is(slice_trim(slice_cut(&rest, ':')), "use");
}

static void report_line_ends(struct reader *reader)
{
    const struct document *document = reader->document;
    unsigned count = document_line_count(document), line = 1;
    for (; line <= count; line++) {
        struct slice code = slice_code(document_line(document, line));
        if (code.at[code.length] == '\r')
            break;
    }
    struct slice last = document_line(document, count);
    bool open_comment = reader->file == CONFIG_POLICY && memchr(last.at, '#', last.length) &&
                        document->text[document->length - 1] != '\n';
    if (line > count && !open_comment)
        return;
    struct finding *finding =
        reader_report(reader, RULE_LINE_ENDS, line > count ? count : line,
                      "%s, which ibqos reads as meant, but for which OpenSM %s",
                      line > count ? "The last comment has no line feed after it"
                                   : "Lines end in a carriage return (CRLF)",
                      refusal_text(reader->file));
    edits_plain_line_ends(finding_fix(finding, "end every line with a line feed alone"),
                          reader->file);
}

static void parse_cleaned(struct reader *reader, struct config *config, file_parser *parse)
{
    const struct document *original = reader->document;
    struct edits edits = {0};
    for (unsigned line = 1; line <= document_line_count(original); line++) {
        struct slice text = document_line(original, line);
        if (is_suspect(text))
            *vec_add(&edits) = (struct line_edit){reader->file, line, 1, hidden_clean(text)};
    }
    struct document cleaned;
    document_copy(&cleaned, original);
    document_edit(&cleaned, reader->file, &edits);
    edits_free(&edits);

    reader->document = &cleaned;
    parse(reader, config);
    reader->document = original;
    document_free(&cleaned);
}

void hidden_parse(struct reader *reader, struct config *config, file_parser *parse,
                  void (*discard)(struct config *config))
{
    const struct document *document = reader->document;
    if (hidden_refuse_encoding(reader)) {
        struct reader nothing = {&(struct document){.text = ""}, reader->file, .refused_at = 1};
        parse(&nothing, config);
        reader_free(&nothing);
        return;
    }

    parse(reader, config);
    unsigned count = document_line_count(document), first = 1;
    while (first <= count && !is_suspect(document_line(document, first)))
        first++;
    if (first <= count && reader->refused_at) {
        discard(config);
        reader_free(reader);
        parse_cleaned(reader, config, parse);
    }
    struct label consequence =
        reader->refused_at
            ? label_printf("OpenSM %s", refusal_text(reader->file))
            : label_printf("OpenSM takes it for part of the word beside it, which then "
                           "matches no name or keyword");
    for (unsigned line = first; line <= count && !reader->overflow.count; line++)
        if (is_suspect(document_line(document, line)))
            hidden_report(reader, line, consequence.text)->severity =
                reader->refused_at ? SEVERITY_ERROR : SEVERITY_WARNING;
    report_line_ends(reader);
}
