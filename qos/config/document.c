#include "qos/config/document.h"

const char *config_file_name(enum config_file file)
{
    static const char *const names[] = {"opensm.conf", "qos-policy.conf", "partitions.conf", ""};
    return names[file];
}

void document_set_text(struct document *document, struct slice text)
{
    char *copy = (char *)slice_copy(text).at;
    free(document->text);
    document->text = copy;
    document->length = copy ? text.length : 0;
    document->starts.count = 0;
    for (size_t at = 0; at < document->length;) {
        *vec_add(&document->starts) = at;
        const char *end = memchr(copy + at, '\n', text.length - at);
        at = end ? (size_t)(end - copy) + 1 : text.length;
    }
}

struct slice document_text(const struct document *document)
{
    return (struct slice){document->text, document->length};
}

unsigned document_line_count(const struct document *document)
{
    return document->starts.count;
}

struct slice document_line(const struct document *document, unsigned line)
{
    if (!line || line > document->starts.count)
        return (struct slice){"", 0};
    size_t start = document->starts.at[line - 1];
    size_t end = line < document->starts.count ? document->starts.at[line] : document->length;
    if (end > start && document->text[end - 1] == '\n')
        end--;
    if (end > start && document->text[end - 1] == '\r')
        end--;
    return (struct slice){document->text + start, end - start};
}

char *document_copy_lines(const struct document *document, struct span lines)
{
    size_t size = 1;
    for (unsigned line = lines.first; line <= lines.last; line++)
        size += document_line(document, line).length + 1;
    char *text = xcalloc(size, 1), *end = text;
    for (unsigned line = lines.first; line <= lines.last; line++) {
        struct slice slice = document_line(document, line);
        end = mempcpy(end, slice.at, slice.length);
        if (line < lines.last)
            *end++ = '\n';
    }
    return text;
}

void document_copy(struct document *copy, const struct document *document)
{
    *copy = (struct document){document->path ? xstrdup(document->path) : NULL};
    document_set_text(copy, document_text(document));
}

void document_free(struct document *document)
{
    free(document->path);
    free(document->text);

    vec_free(&document->starts);
}
