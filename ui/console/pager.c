#include "frame.h"

#include <limits.h>
#include <time.h>

enum {
    SIDE_STEP = 8,
    FURTHEST_LEFT = 1000,
    THE_END = INT_MAX / 2
};

void pager_close(struct pager *pager)
{
    strings_free(&pager->lines);
    *pager = (struct pager){0};
}

void pager_open(struct console *console, const char *title,
                void (*draw)(struct console *console, struct pen *pen))
{
    pager_close(&console->pager);
    console->pager = (struct pager){draw, label_printf("%s", title)};
}

static void draw_lines(struct console *console, struct pen *pen)
{
    const struct pager *pager = &console->pager;
    int count = (int)pager->lines.count, start = pen->y;
    for (int line = -start; line < count && line + start < pen->area.height; line++) {
        *pen = pen_at(pen->area, -pager->left, line + start);
        pen_print(pen, ROLE_TEXT, "%s", pager->lines.at[line]);
    }
    pen->y = start + count;
}

/* Two blanks together make a row of a table, which is scrolled sideways instead. */
static void add_line(struct pager *pager, const char *text, size_t length, size_t room)
{
    int indent = (int)strspn(text, " ");
    bool is_prose = !memmem(text + indent, length - indent, "  ", 2);
    int hanging = 0;
    while (is_prose && length + hanging > room) {
        const char *blank = memrchr(text, ' ', room - hanging);
        if (!blank || blank - text <= indent)
            break;
        *vec_add(&pager->lines) = xasprintf("%*s%.*s", hanging, "", (int)(blank - text), text);
        length -= blank + 1 - text;
        text = blank + 1;
        hanging = indent + 2;
    }
    *vec_add(&pager->lines) = xasprintf("%*s%.*s", hanging, "", (int)length, text);
}

void pager_open_text(struct console *console, const char *title, const char *text)
{
    pager_open(console, title, draw_lines);
    while (*text) {
        size_t length = strcspn(text, "\n");
        add_line(&console->pager, text, length,
                 clamp(console->body.width, SMALLEST_WIDTH, INT_MAX) - 2);
        text += length + !!text[length];
    }
}

static void draw_log(struct console *console, struct pen *pen)
{
    const struct session *session = console->session;
    size_t first = session->log_count > LOG_ENTRIES ? session->log_count - LOG_ENTRIES : 0;
    for (size_t n = first; n < session->log_count; n++) {
        const struct log_entry *entry = &session->log[n % LOG_ENTRIES];
        enum role role = role_of_severity(entry->severity);
        char clock[16];
        strftime(clock, sizeof clock, "%T",
                 localtime_r(&(time_t){(time_t)entry->time}, &(struct tm){0}));
        pen_print(pen, ROLE_DIM, "%s ", clock);
        pen_print(pen, role, "%s ", glyph_of_severity(entry->severity));
        pen_wrap(pen, role, "%s", entry->text);
    }
    if (!session->log_count)
        pen_wrap(pen, ROLE_DIM, "Nothing has happened yet.");
}

void console_open_log(struct console *console)
{
    pager_open(console, "Log, the newest last", draw_log);
    console->pager.top = THE_END;
}

void pager_move(struct pager *pager, enum motion motion)
{
    int page = pager->rows > 1 ? pager->rows - 1 : 1, last = pager->length - pager->rows;
    const int steps[] = {
        [MOTION_UP] = -1,          [MOTION_DOWN] = 1,      [MOTION_PAGE_UP] = -page,
        [MOTION_PAGE_DOWN] = page, [MOTION_FIRST] = -last, [MOTION_LAST] = last,
    };
    if (motion == MOTION_LEFT || motion == MOTION_RIGHT)
        pager->left =
            clamp(pager->left + (motion == MOTION_LEFT ? -SIDE_STEP : SIDE_STEP), 0, FURTHEST_LEFT);
    pager->top = clamp(clamp(pager->top, 0, last) + steps[motion], 0, last);
    if (motion == MOTION_LAST)
        pager->top = THE_END;
}

void pager_draw(struct console *console, struct rect area)
{
    struct pager *pager = &console->pager;
    struct rect heading = rect_take_top(&area, 1);
    rect_take_left(&area, 1);
    rect_take_right(&area, 1);
    struct pen measure = pen_at((struct rect){area.x, area.y, area.width, 0}, 0, 0);
    pager->draw(console, &measure);
    pager->length = measure.y;
    pager->rows = area.height;
    int top = clamp(pager->top, 0, pager->length - pager->rows);
    struct pen pen = pen_at(area, 0, -top);
    pager->draw(console, &pen);

    pen = pen_at(heading, 0, 0);
    pen_heading(&pen, "%s", pager->title.text);
    if (pager->length > pager->rows) {
        struct label place =
            label_printf(" %d-%d of %d ", top + 1, top + pager->rows, pager->length);
        pen = pen_at(heading, heading.width - text_columns(place.text) - 1, 0);
        pen_print(&pen, ROLE_DIM, "%s", place.text);
    }
}
