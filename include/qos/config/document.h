/* One of OpenSM's files as bytes, seen as lines. Lines count from 1; 0 is "no line". */
#pragma once

#include "qos/error.h"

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
    char *stored; /* what was last read or saved, in the same way */
    size_t stored_length;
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

/* `text` with the change that leads from `from` to `to`, to be freed. NULL unless the changed lines
 * and their neighbours stand in it once. */
char *slice_merge(struct slice text, struct slice from, struct slice to, size_t *length);

/* "opensm.conf", "qos-policy.conf", "partitions.conf". */
const char *config_file_name(enum config_file file);

unsigned document_line_count(const struct document *document);
/* Without its line end; empty if there is no such line. Sanitize it before showing it. */
struct slice document_line(const struct document *document, unsigned line);
/* The lines as an edit's text, to move them; to be freed. */
char *document_copy_lines(const struct document *document, struct span lines);
/* It differs from what was last read or saved. */
bool document_is_dirty(const struct document *document);
/* Whether saving would be refused because someone else has changed the file. */
bool document_changed_on_disk(const struct document *document);

/* The rest is for qos/config/ alone: others go through config.h, which parses again. */
bool document_load(struct document *document, struct error *error);
void document_set_text(struct document *document, const char *text, size_t length);
void document_revert(struct document *document);
void document_mark_stored(struct document *document);
/* New lines get the file's own line end. Of edits that overlap, the first is made. */
void document_edit(struct document *document, enum config_file file, const struct edits *edits);
bool document_save(struct document *document, struct error *error);
void document_copy(struct document *copy, const struct document *document);
void document_free(struct document *document);
