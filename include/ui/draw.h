/* Drawing for views: clipped, in theme roles, and without curses in sight.
 * Text is UTF-8, is measured in columns, and never reaches the terminal as a control character. */
#pragma once

#include "qos/base/error.h"

struct rect {
    int x, y, width, height;
};

enum role {
    ROLE_TEXT,
    ROLE_DIM,
    ROLE_TITLE,
    ROLE_HEADING, /* a table's header row */
    ROLE_BORDER,
    ROLE_SELECTED,
    ROLE_EDITED,
    ROLE_GOOD,
    ROLE_HINT,
    ROLE_WARNING,
    ROLE_ERROR,
    ROLE_STATUS_BAR,
    ROLE_TAB,
    ROLE_TAB_ACTIVE,
    ROLE_KEY,
    ROLE_VL0, /* and one for each data VL after it: see role_of_vl() */
    ROLE_COUNT = ROLE_VL0 + 15,
};

enum role role_of_vl(unsigned vl);
enum role role_of_severity(enum severity severity);

/* Picks by what the terminal can show: glyph("▸", ">"). */
const char *glyph(const char *unicode, const char *ascii);
/* One column that tells a severity without colour. */
const char *glyph_of_severity(enum severity severity);
int text_columns(const char *text);
/* `least` wins if the bounds cross. */
int clamp(int value, int least, int most);

/* These cut a strip off `area` and return it; the strip is smaller if `area` is. */
struct rect rect_take_top(struct rect *area, int rows);
struct rect rect_take_bottom(struct rect *area, int rows);
struct rect rect_take_left(struct rect *area, int columns);
struct rect rect_take_right(struct rect *area, int columns);
bool rect_holds(struct rect area, int x, int y);

/* A writing position; x and y count from the area's corner. Nothing is drawn outside the area. */
struct pen {
    struct rect area;
    int x, y;
    bool selected; /* while set, everything is drawn as part of the selected row */
};

struct pen pen_at(struct rect area, int x, int y);
/* Text that overruns the area ends in an ellipsis. */
void pen_print(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3);
/* Padded or cut to `width` columns, on the left or the right of the cell. */
void pen_left(struct pen *pen, enum role role, int width, const char *format, ...) PRINTF_LIKE(4);
void pen_right(struct pen *pen, enum role role, int width, const char *format, ...) PRINTF_LIKE(4);
void pen_repeat(struct pen *pen, enum role role, const char *text, int times);
/* Moves to the next line, first filling this one if it is selected. */
void pen_newline(struct pen *pen);
/* Wraps at blanks, indenting to where it began, and ends on a new line. */
void pen_wrap(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3);
/* The lines that pen_wrap() needs for this text. */
int text_wrapped_lines(const char *text, int columns);
/* A title on a rule across the area, then a new line. */
void pen_heading(struct pen *pen, const char *format, ...) PRINTF_LIKE(2);
void pen_bar(struct pen *pen, enum role role, int width, double fraction);
/* One column a value, scaled to `max`; NAN leaves a gap. */
void pen_sparkline(struct pen *pen, enum role role, const float *values, int count, double max);
void draw_vertical_rule(struct rect area);
