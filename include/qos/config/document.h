/* One of OpenSM's files as bytes, seen as lines. Lines count from 1; 0 is "no line". */
#pragma once

#include "qos/base/error.h"

#include <stdint.h>

enum config_file {
    CONFIG_OPENSM,
    CONFIG_POLICY,
    CONFIG_PARTITIONS,
    CONFIG_FILES, /* in a finding or an origin: no file */
};

/* The first and the last line of an item. */
struct span {
    unsigned first, last;
};

/* Bytes that are not NUL-terminated: print with "%.*s", (int)length, at. */
struct slice {
    const char *at;
    size_t length;
};

struct document {
    char *path; /* where it is or would be saved; NULL if it has no place */
    char *text; /* NULL while there is no such file; a NUL follows, and it may hold others */
    size_t length;

    VEC(uint32_t) starts; /* the offset of each line */
};

/* Takes out `remove` lines from `line` on, and puts `text` there. */
struct line_edit {
    enum config_file file;
    unsigned line; /* past the last line, to append */
    unsigned remove;
    char *text;           /* lines parted by '\n', with none at the end; NULL only removes */
    bool plain_line_ends; /* instead of all that: make every line end in a bare line feed */
};

/* All lines are numbered as before the first edit. Insertions at one place keep their order. */
struct edits {
    struct line_edit *at;
    size_t count, capacity;
};

void edits_insert(struct edits *edits, enum config_file file, unsigned before, const char *format,
                  ...) PRINTF_LIKE(4);
void edits_append(struct edits *edits, enum config_file file, const char *format, ...)
    PRINTF_LIKE(3);
void edits_replace(struct edits *edits, enum config_file file, struct span lines,
                   const char *format, ...) PRINTF_LIKE(4);
void edits_delete(struct edits *edits, enum config_file file, struct span lines);
void edits_plain_line_ends(struct edits *edits, enum config_file file);
/* Copies `more` onto the end. */
void edits_extend(struct edits *edits, const struct edits *more);
void edits_free(struct edits *edits);

/* NULL `at` is a file that does not exist. */
bool slice_equal(struct slice a, struct slice b);
/* Its `at` is to be freed. */
struct slice slice_copy(struct slice slice);
/* Makes in `text` the change that leads from `from` to `to`, line by line, unless it is made
 * already. False if `text` has changed the same lines. The result's `at` is to be freed. */
bool slice_merge(struct slice text, struct slice from, struct slice to, struct slice *merged);

/* "opensm.conf", "qos-policy.conf", "partitions.conf". */
const char *config_file_name(enum config_file file);

struct slice document_text(const struct document *document);
unsigned document_line_count(const struct document *document);
/* Without its line end; empty if there is no such line. Sanitize it before showing it. */
struct slice document_line(const struct document *document, unsigned line);
/* The lines as an edit's text, to move them; to be freed. */
char *document_copy_lines(const struct document *document, struct span lines);

/* The rest is for qos/ alone: others go through config.h, which parses again. */
void document_set_text(struct document *document, struct slice text);
/* New lines get the file's own line end. Of edits that overlap, the first is made. */
void document_edit(struct document *document, enum config_file file, const struct edits *edits);
void document_copy(struct document *copy, const struct document *document);
void document_free(struct document *document);
