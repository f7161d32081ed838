/* Lists of line edits, and making them. */
#include "qos/config/document.h"

#include <limits.h>
#include <stdio.h>

static void add(struct edits *edits, enum config_file file, unsigned line, unsigned remove,
                const char *format, va_list args)
{
    *vec_add(edits) = (struct line_edit){file, line, remove, xvasprintf(format, args)};
}

void edits_insert(struct edits *edits, enum config_file file, unsigned before, const char *format,
                  ...)
{
    va_list args;
    va_start(args, format);
    add(edits, file, before, 0, format, args);
    va_end(args);
}

void edits_append(struct edits *edits, enum config_file file, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(edits, file, UINT_MAX, 0, format, args);
    va_end(args);
}

void edits_replace(struct edits *edits, enum config_file file, struct span lines,
                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(edits, file, lines.first, lines.last - lines.first + 1, format, args);
    va_end(args);
}

void edits_delete(struct edits *edits, enum config_file file, struct span lines)
{
    *vec_add(edits) = (struct line_edit){file, lines.first, lines.last - lines.first + 1};
}

void edits_plain_line_ends(struct edits *edits, enum config_file file)
{
    *vec_add(edits) = (struct line_edit){file, .plain_line_ends = true};
}

void edits_extend(struct edits *edits, const struct edits *more)
{
    vec_each (edit, more) {
        struct line_edit *copy = vec_add(edits);
        *copy = *edit;
        copy->text = edit->text ? xstrdup(edit->text) : NULL;
    }
}

void edits_free(struct edits *edits)
{
    vec_each (edit, edits)
        free(edit->text);
    vec_free(edits);
}

/* Insertions go before a replacement of the same line; otherwise the order given holds. */
static int by_place(const void *left, const void *right)
{
    const struct line_edit *a = *(const struct line_edit *const *)left;
    const struct line_edit *b = *(const struct line_edit *const *)right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    if (!a->remove != !b->remove)
        return a->remove ? 1 : -1;
    return a < b ? -1 : a > b;
}

static size_t offset_of(const struct document *document, uint64_t line)
{
    if (line > document->starts.count)
        return document->length;
    return line ? document->starts.at[line - 1] : 0;
}

/* That of this line or, if it has none, of the first. */
static const char *line_end_of(const struct document *document, unsigned line)
{
    if (line >= document->starts.count && document->length &&
        (line > document->starts.count || document->text[document->length - 1] != '\n'))
        line = 1;
    size_t end = offset_of(document, (uint64_t)line + 1);
    return end >= 2 && !memcmp(document->text + end - 2, "\r\n", 2) ? "\r\n" : "\n";
}

struct output {
    FILE *stream;
    bool mid_line;
};

static void put_bytes(struct output *output, const struct document *document, size_t from,
                      size_t to)
{
    if (from == to)
        return;
    fwrite(document->text + from, 1, to - from, output->stream);
    output->mid_line = document->text[to - 1] != '\n';
}

static void put_lines(struct output *output, const char *text, const char *line_end, bool ended)
{
    if (output->mid_line)
        fputs(line_end, output->stream);
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        fprintf(output->stream, "%.*s%s", (int)(end - text), text, line_end);
    fprintf(output->stream, "%s%s", text, ended ? line_end : "");
    output->mid_line = !ended;
}

static void make_line_ends_plain(struct document *document)
{
    char *plain = xcalloc(document->length + 2, 1);
    size_t length = 0;
    for (size_t i = 0; i < document->length; i++) {
        char c = document->text[i];
        if (c != '\r')
            plain[length++] = c;
        else if (document->text[i + 1] != '\n')
            plain[length++] = '\n';
    }
    if (length && plain[length - 1] != '\n')
        plain[length++] = '\n';
    document_set_text(document, (struct slice){plain, length});
    free(plain);
}

static void rewrite(struct document *document, const struct line_edit **edits, size_t count)
{
    char *text = NULL;
    size_t length = 0, done = 0;
    struct output output = {open_memstream(&text, &length)};
    if (!output.stream)
        abort();
    for (size_t i = 0; i < count; i++) {
        const struct line_edit *edit = edits[i];
        size_t from = offset_of(document, edit->line);
        size_t to = offset_of(document, (uint64_t)edit->line + edit->remove);
        if (from < done)
            continue;
        put_bytes(&output, document, done, from);
        bool ended = from == to || document->text[to - 1] == '\n';
        if (edit->text)
            put_lines(&output, edit->text, line_end_of(document, edit->line), ended);
        done = to;
    }
    put_bytes(&output, document, done, document->length);
    fclose(output.stream);
    document_set_text(document, (struct slice){text, length});
    free(text);
}

void document_edit(struct document *document, enum config_file file, const struct edits *edits)
{
    VEC(const struct line_edit *) own = {0};
    bool plain_line_ends = false;
    vec_each (edit, edits) {
        if (edit->file == file && edit->plain_line_ends)
            plain_line_ends = true;
        else if (edit->file == file)
            *vec_add(&own) = edit;
    }
    if (own.count) {
        qsort(own.at, own.count, sizeof(struct line_edit *), by_place);
        rewrite(document, own.at, own.count);
    }
    if (plain_line_ends)
        make_line_ends_plain(document);
    vec_free(&own);
}
