#include "canvas.h"
#include "qos/model/tables.h"

#include <math.h>

/* The formatted arguments of a variadic function, as a string to be freed. */
#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        (text) = xvasprintf(format, args);                                                         \
        va_end(args);                                                                              \
    } while (0)

enum role role_of_vl(unsigned vl)
{
    return vl < DATA_VLS ? ROLE_VL0 + vl : ROLE_DIM;
}

enum role role_of_severity(enum severity severity)
{
    static const enum role roles[] = {ROLE_TEXT, ROLE_HINT, ROLE_WARNING, ROLE_ERROR};
    return roles[severity];
}

const char *glyph_of_severity(enum severity severity)
{
    return severity == SEVERITY_ERROR     ? glyph("✗", "x")
           : severity == SEVERITY_WARNING ? "!"
           : severity == SEVERITY_HINT    ? "i"
                                          : " ";
}

int clamp(int value, int least, int most)
{
    if (value > most)
        value = most;
    return value < least ? least : value;
}

struct rect rect_take_top(struct rect *area, int rows)
{
    struct rect strip = {area->x, area->y, area->width, clamp(rows, 0, area->height)};
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct rect rect_take_bottom(struct rect *area, int rows)
{
    rows = clamp(rows, 0, area->height);
    area->height -= rows;
    return (struct rect){area->x, area->y + area->height, area->width, rows};
}

struct rect rect_take_left(struct rect *area, int columns)
{
    struct rect strip = {area->x, area->y, clamp(columns, 0, area->width), area->height};
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

struct rect rect_take_right(struct rect *area, int columns)
{
    columns = clamp(columns, 0, area->width);
    area->width -= columns;
    return (struct rect){area->x + area->width, area->y, columns, area->height};
}

bool rect_holds(struct rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

struct pen pen_at(struct rect area, int x, int y)
{
    return (struct pen){area, x, y};
}

void pen_repeat(struct pen *pen, enum role role, const char *text, int times)
{
    for (int i = 0; i < times; i++)
        canvas_put(pen, role, text, strlen(text));
}

/* Draws at most `room` columns, ending in an ellipsis if the text has more. */
static void put_cut(struct pen *pen, enum role role, const char *text, int room)
{
    size_t length = text_fitting(text, room);
    if (!text[length + strspn(text + length, " ")]) {
        canvas_put(pen, role, text, length);
    } else if (room > 0) {
        int end = pen->x + room;
        canvas_put(pen, role, text, text_fitting(text, room - 1));
        pen_repeat(pen, role, glyph("…", "~"), 1);
        pen_repeat(pen, role, " ", end - pen->x);
    }
}

static int room_left(const struct pen *pen)
{
    return pen->area.width - pen->x;
}

void pen_print(struct pen *pen, enum role role, const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    put_cut(pen, role, text, room_left(pen));
    free(text);
}

static void put_padded(struct pen *pen, enum role role, int width, int indent, const char *text)
{
    int end = pen->x + width;
    pen_repeat(pen, role, " ", indent);
    put_cut(pen, role, text, clamp(end - pen->x, 0, room_left(pen)));
    pen_repeat(pen, role, " ", end - pen->x);
}

void pen_left(struct pen *pen, enum role role, int width, const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    put_padded(pen, role, width, 0, text);
    free(text);
}

void pen_right(struct pen *pen, enum role role, int width, const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    put_padded(pen, role, width, width - text_columns(text), text);
    free(text);
}

void pen_newline(struct pen *pen)
{
    if (pen->selected)
        pen_repeat(pen, ROLE_TEXT, " ", room_left(pen));
    pen->x = 0;
    pen->y++;
}

/* Gives the length of the first wrapped line, and returns where the next one starts. */
static const char *wrap_line(const char *text, int columns, size_t *length)
{
    size_t fitting = text_fitting(text, columns < 2 ? 2 : columns);
    const char *newline = memchr(text, '\n', fitting + 1);
    if (newline) {
        *length = newline - text;
        return newline + 1;
    }
    const char *blank = text[fitting] ? memrchr(text, ' ', fitting + 1) : NULL;
    *length = blank && blank > text ? (size_t)(blank - text) : fitting;
    return text + *length + strspn(text + *length, " ");
}

int text_wrapped_lines(const char *text, int columns)
{
    int lines = 0;
    size_t length;
    do {
        text = wrap_line(text, columns, &length);
        lines++;
    } while (*text);
    return lines;
}

void pen_wrap(struct pen *pen, enum role role, const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    int indent = pen->x;
    const char *line = text;
    do {
        size_t length;
        pen_repeat(pen, role, " ", pen->selected ? indent - pen->x : 0);
        pen->x = indent;
        const char *next = wrap_line(line, room_left(pen), &length);
        if (*next && pen->y == pen->area.height - 1 && line[length] != '\n')
            put_cut(pen, role, line, room_left(pen));
        else
            canvas_put(pen, role, line, length);
        pen_newline(pen);
        line = next;
    } while (*line);
    free(text);
}

void pen_heading(struct pen *pen, const char *format, ...)
{
    char *title;
    FORMAT_INTO(title, format);
    pen_repeat(pen, ROLE_BORDER, glyph("─", "-"), 1);
    if (*title)
        pen_print(pen, ROLE_TITLE, " %s ", title);
    pen_repeat(pen, ROLE_BORDER, glyph("─", "-"), room_left(pen));
    pen_newline(pen);
    free(title);
}

void pen_bar(struct pen *pen, enum role role, int width, double fraction)
{
    int end = pen->x + width;
    int cells = fraction > 0 ? (int)lround(fmin(fraction, 1) * width) : 0;
    /* Not the full block, so that bars on neighbouring lines stay apart. */
    pen_repeat(pen, role, glyph("▇", "#"), cells);
    if (!cells && fraction >= 0.005 && width > 0)
        pen_repeat(pen, role, glyph("▖", ":"), 1);
    pen_repeat(pen, ROLE_BORDER, glyph("·", "."), end - pen->x);
}

void pen_sparkline(struct pen *pen, enum role role, const float *values, int count, double max)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    for (int i = 0; i < count; i++) {
        int level = max > 0 && values[i] > 0 ? (int)lround(fmin(values[i] / max, 1) * 7) : 0;
        pen_repeat(pen, role, isnan(values[i]) ? " " : glyph(blocks[level], marks[level]), 1);
    }
}

void draw_vertical_rule(struct rect area)
{
    for (struct pen pen = {area}; pen.y < area.height; pen_newline(&pen))
        pen_repeat(&pen, ROLE_BORDER, glyph("│", "|"), 1);
}
