/* Turns the output of `tmux capture-pane -e -p -N` into a picture.
 * usage: screen_to_svg COLUMNS ROWS <capture >picture.svg
 * Blocks and lines are drawn as shapes, so that they join up whatever fonts the viewer has. */
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum {
    CELL_WIDTH = 9,
    CELL_HEIGHT = 19,
    BASELINE = 14,
    MARGIN = 12,
    MOST_CELLS = 300 * 100
};
enum {
    DEFAULT_INK = 0xd0d0d0,
    DEFAULT_PAPER = 0x1c1c1c
};

struct look {
    int ink, paper;
    bool bold, dim, underline, reverse;
};

struct spot {
    wchar_t character;
    struct look look;
};

static const struct look plain = {DEFAULT_INK, DEFAULT_PAPER};
static struct spot spots[MOST_CELLS];
static int columns, rows;

/* xterm's 256 colours. */
static int colour(int number)
{
    static const int first[] = {0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd,
                                0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
                                0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff};
    static const int levels[] = {0, 95, 135, 175, 215, 255};
    if (number < 16)
        return first[number & 15];
    if (number >= 232)
        return (8 + (number - 232) * 10) * 0x010101;
    number -= 16;
    return levels[number / 36] << 16 | levels[number / 6 % 6] << 8 | levels[number % 6];
}

/* Reads one parameter of an escape sequence; `last` says whether it ended there. */
static int read_parameter(bool *last)
{
    int value = 0;
    wint_t next;
    while ((next = getwchar()) >= '0' && next <= '9')
        value = value % 1000 * 10 + (int)(next - '0');
    *last = next != ';';
    return value;
}

static void read_look(struct look *look)
{
    getwchar();
    for (bool last = false; !last;) {
        int code = read_parameter(&last);
        if (code == 38 || code == 48) {
            read_parameter(&last);
            *(code == 38 ? &look->ink : &look->paper) = colour(read_parameter(&last));
        } else if (code / 10 == 3) {
            look->ink = code == 39 ? DEFAULT_INK : colour(code % 10);
        } else if (code / 10 == 4) {
            look->paper = code == 49 ? DEFAULT_PAPER : colour(code % 10);
        } else if (!code) {
            *look = plain;
        }
        look->bold = code == 1 || (look->bold && code != 22);
        look->dim = code == 2 || (look->dim && code != 22);
        look->underline = code == 4 || (look->underline && code != 24);
        look->reverse = code == 7 || (look->reverse && code != 27);
    }
}

static void read_screen(void)
{
    struct look look = plain;
    int x = 0, y = 0;
    for (int i = 0; i < columns * rows; i++)
        spots[i] = (struct spot){' ', plain};
    for (wint_t next; y < rows && (next = getwchar()) != WEOF;) {
        if (next == '\033') {
            read_look(&look);
        } else if (next == '\n') {
            x = 0;
            y++;
        } else if (x < columns) {
            struct spot *spot = &spots[y * columns + x];
            *spot = (struct spot){(wchar_t)next, look};
            spot->look.ink = look.reverse ? look.paper : look.ink;
            spot->look.paper = look.reverse ? look.ink : look.paper;
            x += wcwidth((wchar_t)next) > 1 ? 2 : 1;
        }
    }
}

static void print_box(double x, double y, double width, double height, int fill)
{
    printf("<path d='M%g %gh%gv%gh-%gz' fill='#%06x'/>\n", x, y, width, height, width, fill);
}

static void print_paper(const struct spot *row, int y, int page)
{
    for (int x = 0, end = 0; x < columns; x = end) {
        while (end < columns && row[end].look.paper == row[x].look.paper)
            end++;
        if (row[x].look.paper != page)
            print_box(x * CELL_WIDTH, y * CELL_HEIGHT, (end - x) * CELL_WIDTH, CELL_HEIGHT,
                      row[x].look.paper);
    }
}

static bool is_block(wchar_t character)
{
    return character >= L'▁' && character <= L'▏';
}

static void print_blocks(const struct spot *spot, int x, int y, int count)
{
    int eighths_up = spot->character <= L'█' ? spot->character - L'▁' + 1 : 8;
    int eighths_across = spot->character > L'█' ? L'▏' - spot->character + 1 : 8;
    double height = CELL_HEIGHT * eighths_up / 8.0;
    print_box(x * CELL_WIDTH, (y + 1) * CELL_HEIGHT - height,
              (count - 1 + eighths_across / 8.0) * CELL_WIDTH, height, spot->look.ink);
}

/* The path of a line-drawing character, from its cell's middle; NULL for other characters. */
static const char *line_path(wchar_t character)
{
    static const wchar_t lines[] = L"─│╭╮╰╯┬┴├┤┼┌┐└┘";
    static const char *const paths[] = {
        "m-4.5 0h9",
        "m0-9.5v19",
        "m4.5 0q-4.5 0-4.5 5v4.5",
        "m-4.5 0q4.5 0 4.5 5v4.5",
        "m4.5 0q-4.5 0-4.5-5v-4.5",
        "m-4.5 0q4.5 0 4.5-5v-4.5",
        "v9.5m-4.5-9.5h9",
        "v-9.5m-4.5 9.5h9",
        "h4.5m-4.5-9.5v19",
        "h-4.5m4.5-9.5v19",
        "m-4.5 0h9m-4.5-9.5v19",
        "m4.5 0h-4.5v9.5",
        "m-4.5 0h4.5v9.5",
        "m4.5 0h-4.5v-9.5",
        "m-4.5 0h4.5v-9.5",
    };
    const wchar_t *found = wcschr(lines, character);
    return found && *found ? paths[found - lines] : NULL;
}

static void print_lines(const struct spot *spot, int x, int y, int count)
{
    printf("<path d='M%g %g%s", (x + 0.5) * CELL_WIDTH, (y + 0.5) * CELL_HEIGHT,
           line_path(spot->character));
    if (count > 1)
        printf("h%d", (count - 1) * CELL_WIDTH);
    printf("' fill='none' stroke='#%06x'/>\n", spot->look.ink);
}

static void print_word(const struct spot *spot, int x, int y, int count)
{
    printf("<text x='%d' y='%d' textLength='%d' fill='#%06x'%s%s%s>", x * CELL_WIDTH,
           y * CELL_HEIGHT + BASELINE, count * CELL_WIDTH, spot->look.ink,
           spot->look.bold ? " font-weight='bold'" : "", spot->look.dim ? " opacity='.6'" : "",
           spot->look.underline ? " text-decoration='underline'" : "");
    for (int i = 0; i < count; i++) {
        wchar_t character = spot[i].character;
        printf(character == '<' || character == '&' || character == '>' ? "&#%u;" : "%lc",
               (wint_t)character);
    }
    puts("</text>");
}

/* Whether the next cell can be part of the same shape or word. */
static bool continues(const struct spot *spot, const struct spot *next)
{
    wchar_t a = spot->character, b = next->character;
    if (spot->look.ink != next->look.ink || spot->look.bold != next->look.bold)
        return false;
    if (is_block(a) || line_path(a))
        return a == b && (a == L'─' || (a >= L'▁' && a <= L'█'));
    return a != ' ' && b != ' ' && !is_block(b) && !line_path(b);
}

static void print_ink(const struct spot *row, int y)
{
    for (int x = 0, count; x < columns; x += count) {
        for (count = 1; x + count < columns && continues(&row[x], &row[x + count]);)
            count++;
        if (is_block(row[x].character))
            print_blocks(&row[x], x, y, count);
        else if (line_path(row[x].character))
            print_lines(&row[x], x, y, count);
        else if (row[x].character != ' ')
            print_word(&row[x], x, y, count);
    }
}

int main(int argc, char **argv)
{
    columns = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    rows = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (columns < 1 || rows < 3 || columns > MOST_CELLS / rows || !setlocale(LC_CTYPE, "C.UTF-8")) {
        fputs("usage: screen_to_svg COLUMNS ROWS <capture >picture.svg\n", stderr);
        return 2;
    }
    read_screen();
    /* The end of the line of tabs is always bare. */
    int page = spots[2 * columns - 1].look.paper;
    int width = columns * CELL_WIDTH + 2 * MARGIN, height = rows * CELL_HEIGHT + 2 * MARGIN;
    printf("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
           "font-family='DejaVu Sans Mono,Menlo,Consolas,monospace' font-size='14.95'>\n"
           "<rect width='100%%' height='100%%' rx='8' fill='#%06x'/>\n"
           "<g transform='translate(%d %d)'>\n",
           width, height, width, height, page, MARGIN, MARGIN);
    for (int y = 0; y < rows; y++) {
        print_paper(spots + y * columns, y, page);
        print_ink(spots + y * columns, y);
    }
    puts("</g>\n</svg>");
    return 0;
}
