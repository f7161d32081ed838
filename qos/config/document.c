#include "qos/config/document.h"

#include "qos/file.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

const char *config_file_name(enum config_file file)
{
    static const char *const names[] = {"opensm.conf", "qos-policy.conf", "partitions.conf", ""};
    return names[file];
}

static char *copy_bytes(const char *bytes, size_t length)
{
    return bytes ? memcpy(xcalloc(length + 1, 1), bytes, length) : NULL;
}

static bool same_bytes(const char *a, size_t a_length, const char *b, size_t b_length)
{
    return a && b ? a_length == b_length && !memcmp(a, b, a_length) : a == b;
}

void document_set_text(struct document *document, const char *text, size_t length)
{
    char *copy = copy_bytes(text, length);
    free(document->text);
    document->text = copy;
    document->length = copy ? length : 0;
    document->starts.count = 0;
    for (size_t at = 0; at < document->length;) {
        *vec_add(&document->starts) = at;
        const char *end = memchr(copy + at, '\n', length - at);
        at = end ? (size_t)(end - copy) + 1 : length;
    }
}

void document_mark_stored(struct document *document)
{
    free(document->stored);
    document->stored = copy_bytes(document->text, document->length);
    document->stored_length = document->length;
}

void document_revert(struct document *document)
{
    document_set_text(document, document->stored, document->stored_length);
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

bool document_is_dirty(const struct document *document)
{
    return !same_bytes(document->text, document->length, document->stored, document->stored_length);
}

bool document_load(struct document *document, struct error *error)
{
    size_t length = 0;
    char *text = file_read(document->path, FILE_SIZE_LIMIT, &length, error);
    if (!text && errno != ENOENT)
        return false;
    document_set_text(document, text, length);
    document_mark_stored(document);
    free(text);
    return true;
}

bool document_changed_on_disk(const struct document *document)
{
    struct stat status;
    if (!document->path)
        return false;
    if (stat(document->path, &status))
        return document->stored;
    if (!S_ISREG(status.st_mode))
        return false;

    size_t length = 0;
    struct error ignored;
    char *text = file_read(document->path, FILE_SIZE_LIMIT, &length, &ignored);
    bool same = text && same_bytes(text, length, document->stored, document->stored_length);
    free(text);
    return !same;
}

/* The file may hold keys, so the backup starts private and ends no more open than the file. */
static bool back_up(const struct document *document, struct error *error)
{
    struct stat status;
    if (!document->stored || stat(document->path, &status) || !S_ISREG(status.st_mode))
        return true;
    char *backup = xasprintf("%s.bak", document->path);
    unlink(backup);
    bool kept = file_replace(backup, document->stored, document->stored_length, 0600, error);
    if (kept && !lchown(backup, status.st_uid, status.st_gid))
        chmod(backup, status.st_mode & 0777);
    free(backup);
    return kept;
}

/* If that fails, so does the write, which says why. */
static void make_folder_of(const char *path)
{
    char *copy = xstrdup(path);
    mkdir(dirname(copy), 0755);
    free(copy);
}

bool document_save(struct document *document, struct error *error)
{
    if (!back_up(document, error))
        return false;
    if (!document->text && unlink(document->path) && errno != ENOENT)
        return fail(error, "cannot remove %s: %m", document->path);
    if (!document->stored)
        make_folder_of(document->path);
    /* A new opensm.conf with keys in it is for its owner alone. */
    mode_t mode = document->text && strstr(document->text, "_key") ? 0600 : 0644;
    if (document->text &&
        !file_replace(document->path, document->text, document->length, mode, error))
        return false;
    document_mark_stored(document);
    return true;
}

void document_copy(struct document *copy, const struct document *document)
{
    *copy = (struct document){
        .path = document->path ? xstrdup(document->path) : NULL,
        .stored = copy_bytes(document->stored, document->stored_length),
        .stored_length = document->stored_length,
    };
    document_set_text(copy, document->text, document->length);
}

void document_free(struct document *document)
{
    free(document->path);
    free(document->text);
    free(document->stored);
    vec_free(&document->starts);
}
