/* The grid of cells that draw.h draws into. The terminal shows it later, without the lock. */
#pragma once

#include "ui/draw.h"

#include <stdint.h>
#include <wchar.h>

enum {
    CELL_CHARACTERS = 3
};

struct cell {
    wchar_t text[CELL_CHARACTERS]; /* a character and its accents; empty behind a wide one */
    uint16_t role;
    uint16_t ground; /* the role that gives the background, where `role` has none */
};

struct canvas {
    int width, height;
    struct cell *cells;
    bool has_cursor;
    int cursor_x, cursor_y;
};

/* Whether to keep to ASCII. Otherwise the locale must be a UTF-8 one. */
void canvas_set_ascii(bool ascii);
/* Starts a blank picture, and returns its area. */
struct rect canvas_begin(int width, int height);
const struct canvas *canvas_picture(void);
void canvas_release(void);

void canvas_fill(struct rect area, enum role ground);
void canvas_set_cursor(int x, int y);
/* Draws `length` bytes as they are, where the pen's area allows. */
void canvas_put(struct pen *pen, enum role role, const char *text, size_t length);
/* How many bytes of the text fit in `columns`. */
size_t text_fitting(const char *text, int columns);
