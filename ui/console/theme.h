/* Themes: a style for each role, read from INI files. */
#pragma once

#include "qos/base/text.h"
#include "ui/draw.h"

enum {
    COLOUR_DEFAULT = -1, /* the terminal's own */
    COLOUR_UNSET = -2,   /* that of what lies beneath */
};

enum style_attributes {
    STYLE_BOLD = 1 << 0,
    STYLE_DIM = 1 << 1,
    STYLE_UNDERLINE = 1 << 2,
    STYLE_REVERSE = 1 << 3,
};

struct style {
    short foreground, background;
    unsigned attributes;
};

/* How many colours a terminal has. */
enum palette {
    PALETTE_NONE,
    PALETTE_8,
    PALETTE_256,
    PALETTES,
};

struct theme {
    struct style style[PALETTES][ROLE_COUNT];
};

struct theme_names {
    struct label *at;
    size_t count, capacity;
};

/* By path, or by name from the user's folder or the built-in ones; NULL is the default. */
bool theme_load(const char *name, struct theme *theme, struct error *error);
/* `place` names the text in errors. */
bool theme_parse(const char *text, const char *place, struct theme *theme, struct error *error);
/* To be freed with vec_free(). */
struct theme_names theme_names(void);
/* How `role` looks on `ground`; no colour is left unset. */
struct style theme_style(const struct theme *theme, enum palette palette, enum role role,
                         enum role ground);
