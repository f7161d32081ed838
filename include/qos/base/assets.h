/* Data files built into the binary, under their paths in the source tree, sorted by path. */
#pragma once

#include "qos/base/text.h"

struct asset {
    const char *path; /* "themes/dark.theme"; NULL ends the table */
    const char *text;
};

extern const struct asset assets[];

/* The text, or NULL. */
const char *asset_text(const char *path_format, ...) PRINTF_LIKE(1);
/* The first match of a glob after `previous` (NULL to begin), or NULL. */
const struct asset *asset_next(const struct asset *previous, const char *glob);
/* The file's name without its folder and ending. */
struct label asset_name(const struct asset *asset);
