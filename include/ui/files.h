/* Telling which files a command goes by. */
#pragma once

#include "ui/command.h"

/* For each file that has a place: `path`, `state` (read, absent, unreadable) and `role`. */
json_t *json_files(const struct config *config);
/* The same, a line each. */
void files_print(FILE *out, const char *prefix, const struct session *session);
/* Adds to a verdict whose files it is about, and which are absent or lie unread beside them. */
void files_tell_sources(const struct config *config, struct error *verdict);
