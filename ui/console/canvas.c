#include "canvas.h"

static struct canvas canvas;
static bool ascii_only = true;

void canvas_set_ascii(bool ascii)
{
    ascii_only = ascii;
}

const char *glyph(const char *unicode, const char *ascii)
{
    return ascii_only ? ascii : unicode;
}

struct character {
    wchar_t code;
    size_t bytes;
    int columns;
};

static bool changes_direction(wchar_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Whatever the terminal should not or cannot be sent becomes one '?'. */
static struct character next_character(const char *text)
{
    unsigned char first = *text;
    if (first < 0x80)
        return (struct character){first == '\t'                  ? ' '
                                  : first < ' ' || first == 0x7f ? '?'
                                                                 : first,
                                  1, 1};
    size_t bytes = 1;
    while (bytes < 4 && (text[bytes] & 0xc0) == 0x80)
        bytes++;
    wchar_t code;
    if (ascii_only || mbrtowc(&code, text, bytes, &(mbstate_t){0}) != bytes || wcwidth(code) < 0 ||
        changes_direction(code))
        return (struct character){'?', bytes, 1};
    return (struct character){code, bytes, wcwidth(code)};
}

int text_columns(const char *text)
{
    int columns = 0;
    while (*text) {
        struct character next = next_character(text);
        columns += next.columns;
        text += next.bytes;
    }
    return columns;
}

size_t text_fitting(const char *text, int columns)
{
    size_t length = 0;
    while (text[length]) {
        struct character next = next_character(text + length);
        if (next.columns > columns)
            break;
        columns -= next.columns;
        length += next.bytes;
    }
    return length;
}

struct rect canvas_begin(int width, int height)
{
    if (width != canvas.width || height != canvas.height)
        canvas.cells = xreallocarray(canvas.cells, width * height + 1, sizeof *canvas.cells);
    canvas = (struct canvas){width, height, canvas.cells};
    for (int i = 0; i < width * height; i++)
        canvas.cells[i] = (struct cell){{' '}, ROLE_TEXT, ROLE_TEXT};
    return (struct rect){0, 0, width, height};
}

const struct canvas *canvas_picture(void)
{
    return &canvas;
}

void canvas_release(void)
{
    free(canvas.cells);
    canvas = (struct canvas){0};
}

void canvas_set_cursor(int x, int y)
{
    canvas.has_cursor = true;
    canvas.cursor_x = x;
    canvas.cursor_y = y;
}

/* NULL outside the pen's area or the screen. */
static struct cell *cell_at(const struct pen *pen, int offset)
{
    int column = pen->x + offset, x = pen->area.x + column, y = pen->area.y + pen->y;
    if (column < 0 || column >= pen->area.width || pen->y < 0 || pen->y >= pen->area.height ||
        x < 0 || x >= canvas.width || y < 0 || y >= canvas.height)
        return NULL;
    return &canvas.cells[y * canvas.width + x];
}

/* Half of a wide character cannot be shown, so overwriting one half blanks the other. */
static void overwrite(struct cell *cell, wchar_t code, enum role role, enum role ground)
{
    if (!cell->text[0])
        cell[-1] = (struct cell){{' '}, cell[-1].role, cell[-1].ground};
    if (cell + 1 < canvas.cells + canvas.width * canvas.height && !cell[1].text[0])
        cell[1].text[0] = ' ';
    *cell = (struct cell){{code}, role, ground};
}

static void add_accent(struct cell *cell, wchar_t accent)
{
    for (int i = 1; cell && cell->text[0] && i < CELL_CHARACTERS; i++) {
        if (!cell->text[i]) {
            cell->text[i] = accent;
            return;
        }
    }
}

void canvas_put(struct pen *pen, enum role role, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        struct character next = next_character(text);
        struct cell *cell = cell_at(pen, 0);
        if (!next.columns) {
            add_accent(cell_at(pen, -1), next.code);
        } else if (cell && cell_at(pen, next.columns - 1)) {
            enum role ground = pen->selected ? ROLE_SELECTED : cell->ground;
            if (next.columns > 1)
                overwrite(cell + 1, ' ', role, ground);
            overwrite(cell, next.code, role, ground);
            if (next.columns > 1)
                cell[1].text[0] = 0;
        }
        pen->x += next.columns;
        text += next.bytes;
    }
}

void canvas_fill(struct rect area, enum role ground)
{
    for (struct pen pen = {area}; pen.y < area.height; pen.y++) {
        for (int x = 0; x < area.width; x++) {
            struct cell *cell = cell_at(&pen, x);
            if (cell)
                overwrite(cell, ' ', ROLE_TEXT, ground);
        }
    }
}
