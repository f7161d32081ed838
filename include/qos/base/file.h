/* Whole files, read within a limit and replaced atomically. Errors carry a code. */
#pragma once

#include "qos/base/error.h"

#include <stdio.h>
#include <sys/types.h>

#define FILE_SIZE_LIMIT ((size_t)16 << 20)

/* Set while this thread holds a lock that others need. Reading and replacing assert it is not. */
extern _Thread_local bool file_is_barred;

/* The bytes with a NUL after them, to be freed. The code ENOENT means no such file. */
char *file_read(const char *path, size_t limit, size_t *length, struct error *error);
char *file_read_fd(int fd, const char *name, size_t limit, size_t *length, struct error *error);

/* Writes all of it or fails with errno set. */
bool file_write_fd(int fd, const void *bytes, size_t length);

/* Writes a neighbour, syncs it and renames it over `path`, or over what `path` links to.
 * An existing file keeps its mode and owner; a new one gets `mode`. */
bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *error);
/* The same, for more than should be held in memory. */
bool file_replace_with(const char *path, mode_t mode, void (*print)(FILE *out, void *context),
                       void *context, struct error *error);

/* Overwrites a file where it is, which needs no right to its folder and no room for a copy. */
bool file_overwrite(const char *path, const void *bytes, size_t length, struct error *error);
