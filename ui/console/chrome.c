/* Lays out the screen: the bars, the view, and what rises over its foot. */
#include "frame.h"

enum {
    MESSAGE_ROWS = 5,
    MATCH_ROWS = 6,
    PROGRESS_WIDTH = 20
};

/* Clears rows over the foot of the view, under a rule, and gives a pen for them. */
static struct pen raise_panel(struct rect body, int rows, const char *title)
{
    struct rect panel = rect_take_bottom(&body, rows + 1);
    canvas_fill(panel, ROLE_TEXT);
    struct pen pen = pen_at(panel, 0, 0);
    pen_heading(&pen, "%s", title);
    return pen;
}

static void draw_marked(struct pen *pen, enum severity severity, const char *text)
{
    enum role role = role_of_severity(severity);
    pen->x = 1;
    if (severity != SEVERITY_NOTE)
        pen_print(pen, role, "%s ", glyph_of_severity(severity));
    pen_wrap(pen, role, "%s", text);
}

/* A message that needs more than its line grows upwards, so that the view does not jump. */
static void draw_message(struct rect body, struct rect line, enum severity severity,
                         const char *text)
{
    int rows = text_wrapped_lines(text, line.width - (severity == SEVERITY_NOTE ? 1 : 3));
    struct pen pen = pen_at(line, 0, 0);
    body.height += line.height;
    if (rows > 1 || !line.height)
        pen = raise_panel(body, clamp(rows, 1, MESSAGE_ROWS), "");
    draw_marked(&pen, severity, text);
}

static void draw_question(struct rect body, struct rect line, const char *question)
{
    char *text = xasprintf("%s (y/n)", question);
    body.height += line.height;
    struct pen pen = raise_panel(body, text_wrapped_lines(text, body.width - 1), "Question");
    pen.x = 1;
    pen_wrap(&pen, ROLE_WARNING, "%s", text);
    free(text);
}

static void draw_matches(struct strings *matches, struct rect body)
{
    int widest = 0, count = (int)matches->count;
    vec_each (match, matches)
        widest = clamp(text_columns(*match) + 2, widest, body.width - 1);
    int columns = clamp((body.width - 1) / clamp(widest, 1, body.width), 1, count);
    int rows = clamp((count + columns - 1) / columns, 1, MATCH_ROWS);
    struct label title = text_count(count, "match");
    if (count > rows * columns)
        title = label_printf("the first %d of %s", rows * columns, title.text);
    struct pen pen = raise_panel(body, rows, title.text);
    for (int i = 0; i < count && i < rows * columns; i++) {
        pen = pen_at(pen.area, 1 + i / rows * widest, 1 + i % rows);
        pen_print(&pen, ROLE_TEXT, "%s", matches->at[i]);
    }
}

static void draw_progress(const struct runner *runner, struct rect line)
{
    struct progress progress = runner->running ? runner->front.progress : (struct progress){0};
    struct label hint = label_printf("%s", progress.cancelled ? "cancelling" : "Esc cancels");
    if (runner->queue.count > 1)
        hint = label_printf("%zu more queued; %s", runner->queue.count - 1, hint.text);
    struct pen pen = pen_at(rect_take_right(&line, text_columns(hint.text) + 2), 1, 0);
    pen_print(&pen, ROLE_DIM, "%s", hint.text);
    pen = pen_at(line, 1, 0);
    if (progress.phase && progress.total) {
        pen_bar(&pen, ROLE_KEY, PROGRESS_WIDTH, (double)progress.done / (double)progress.total);
        pen_print(&pen, ROLE_TEXT, " %s %zu of %zu  ", progress.phase, progress.done,
                  progress.total);
    } else {
        pen_print(&pen, ROLE_KEY, "%c ", "|/-\\"[(long)(monotonic_seconds() * 8) % 4]);
        pen_print(&pen, ROLE_TEXT, "%s  ", progress.phase ? progress.phase : "running");
    }
    pen_print(&pen, ROLE_DIM, "%s", runner->queue.at[0]);
}

static void draw_foot(struct console *console, struct rect body, struct rect line)
{
    struct prompt *prompt = &console->prompt;
    const char *question =
        console->dialog.question ? console->dialog.question : console->runner.asking;
    struct rect no_line = {line.x, line.y, line.width, 0};
    if (prompt->open) {
        prompt_draw(line);
        if (prompt->matches.count)
            draw_matches(&prompt->matches, body);
        if (*prompt->refusal.text)
            draw_message(body, no_line, SEVERITY_ERROR, prompt->refusal.text);
    } else if (question) {
        draw_question(body, line, question);
    } else {
        bool busy = console->runner.queue.count;
        if (busy)
            draw_progress(&console->runner, line);
        if (*console->message.text)
            draw_message(body, busy ? no_line : line, console->message_severity,
                         console->message.text);
    }
}

static void draw_too_small(struct console *console, struct rect screen)
{
    console->body = (struct rect){0};
    console->bar_key_count = 0;
    struct pen pen = pen_at(screen, 0, 0);
    pen_wrap(&pen, ROLE_TEXT, "The terminal is too small: %dx%d. ibqos needs %dx%d.\nq quits.",
             screen.width, screen.height, SMALLEST_WIDTH, SMALLEST_HEIGHT);
    if (console->dialog.question)
        draw_question(screen, (struct rect){0}, console->dialog.question);
}

void chrome_draw(struct console *console, struct rect screen)
{
    if (screen.width < SMALLEST_WIDTH || screen.height < SMALLEST_HEIGHT) {
        draw_too_small(console, screen);
        return;
    }
    struct rect status = rect_take_top(&screen, 1), tabs = rect_take_top(&screen, 1);
    struct rect keys = rect_take_bottom(&screen, 1), line = rect_take_bottom(&screen, 1);
    console->body = screen;
    if (console->pager.draw)
        pager_draw(console, screen);
    else
        views[console->view]->draw(console, console->states[console->view], screen);
    bars_draw_status(console, status);
    bars_draw_tabs(console, tabs);
    bars_draw_keys(console, keys);
    draw_foot(console, screen, line);
}
