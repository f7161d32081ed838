/* Reads a lesson file, and proves it: the arbiter picks the right choice and tries the solution. */
#include "ui/learn/lesson.h"

#define VERSION_KEY "ibqos-lesson"

static const char *const part_names[PART_COUNT] = {
    "",       "[setup]", "[question]", "[prediction]", "[answer]",
    "[task]", "[hint]",  "[solution]", "[summary]",
};

struct reader {
    struct lesson *lesson;
    enum lesson_part part;
    unsigned line, part_line[PART_COUNT];
    bool versioned, new_paragraph;
    struct error *error;
};

static void append(char **text, const char *more, size_t length)
{
    char *longer = xasprintf("%s%.*s", *text ? *text : "", (int)length, more);
    free(*text);
    *text = longer;
}

/* What follows "key:", or NULL if the line is something else. */
static char *value_of(char *line, const char *key)
{
    if (strncmp(line, key, strlen(key)) != 0)
        return NULL;
    char *colon = line + strlen(key) + strspn(line + strlen(key), " ");
    return *colon == ':' ? learn_trim(colon + 1) : NULL;
}

/* "share mpi; limit: 8" is that figure in the set-up, with those settings changed. */
static bool append_figure(struct reader *reader, char *inside, char **text)
{
    struct scene scene = reader->lesson->setup;
    char *what = strsep(&inside, ";");
    while (inside)
        if (!scene_set_line(&scene, strsep(&inside, ";"), reader->error))
            return false;
    struct measure measure;
    if (!measure_parse(what, &scene, &measure, reader->error))
        return false;
    if (measure.quantity == QUANTITY_LIVE)
        return fail(reader->error, "only a goal can look at the live demo");
    scene_settle(&scene);
    struct label figure = measure_text(&measure, measure_value(&measure, &scene, NULL));
    append(text, figure.text, strlen(figure.text));
    return true;
}

static bool append_prose(struct reader *reader, char *line, char **text)
{
    for (;;) {
        const char *plain = strsep(&line, "{");
        append(text, plain, strlen(plain));
        if (!line)
            return true;
        if (*line == '{') {
            append(text, line++, 1);
            continue;
        }
        char *inside = strsep(&line, "}");
        if (!line)
            return fail(reader->error, "a figure's { has no } on its line; write {{ for a brace");
        if (!append_figure(reader, inside, text))
            return false;
    }
}

static bool read_prose(struct reader *reader, char *line)
{
    char **text = &reader->lesson->prose[reader->part];
    if (*text)
        append(text, reader->new_paragraph ? "\n" : " ", 1);
    return append_prose(reader, line, text);
}

static bool read_item(struct reader *reader, char *line, struct lesson_items *items)
{
    char *bar = strrchr(line, '|');
    if (!bar || bar == line)
        return fail(reader->error, "expected TEXT | CONDITION, such as Half | share mpi = 50");
    if (items->count == LESSON_ITEMS)
        return fail(reader->error, "there is room for only %d of these", LESSON_ITEMS);
    *bar = '\0';
    struct lesson_item *item = &items->at[items->count++];
    if (!append_prose(reader, learn_trim(line), &item->text) ||
        !condition_parse(bar + 1, &reader->lesson->setup, &item->condition, reader->error))
        return false;
    if (condition_is_live(&item->condition) && items != &reader->lesson->goals)
        return fail(reader->error, "only a goal can look at the live demo");
    return true;
}

static bool read_allowed(struct reader *reader, char *list)
{
    for (const char *name; (name = strsep(&list, ", "));) {
        enum scene_key key;
        if (!*name)
            continue;
        if (!scene_key_parse(name, &key, reader->error))
            return false;
        reader->lesson->allowed |= 1U << key;
    }
    return true;
}

static bool read_version(struct reader *reader, char *line)
{
    const char *value = value_of(line, VERSION_KEY);
    uint64_t version;
    if (!value)
        return fail(reader->error, "a lesson begins with \"" VERSION_KEY ": %d\"", LESSON_VERSION);
    if (!text_to_uint(value, UINT32_MAX, "the version", &version, reader->error))
        return false;
    if (version != LESSON_VERSION)
        return fail(reader->error, "the lesson is of version %s, and this ibqos reads version %d",
                    value, LESSON_VERSION);
    reader->versioned = true;
    return true;
}

static bool read_header(struct reader *reader, char *line)
{
    const char *title = value_of(line, "title"), *demo = value_of(line, "demo");
    const char *view = value_of(line, "view");
    if (view) {
        reader->lesson->plain = !strcmp(view, "plain");
        return reader->lesson->plain || !strcmp(view, "full") ||
               fail(reader->error, "the view is plain or full, not \"%s\"", view);
    }
    if (!title && !demo)
        return fail(reader->error, "expected title:, demo:, view: or [setup]");
    struct label *label = title ? &reader->lesson->title : &reader->lesson->demo;
    if (strlen(title ? title : demo) >= sizeof label->text)
        return fail(reader->error, "that is longer than %zu bytes", sizeof label->text - 1);
    *label = label_printf("%s", title ? title : demo);
    return true;
}

static bool begin_part(struct reader *reader, const char *line)
{
    enum lesson_part part = PART_SETUP;
    while (part < PART_COUNT && strcmp(line, part_names[part]) != 0)
        part++;
    if (part == PART_COUNT || part <= reader->part)
        return fail(reader->error,
                    "%s cannot stand here; the order is [setup], [question], [prediction], "
                    "[answer], [task], [hint], [solution], [summary]",
                    line);
    if (reader->part == PART_SETUP) {
        scene_settle(&reader->lesson->setup);
        reader->lesson->solved = reader->lesson->setup;
    }
    reader->part = part;
    reader->part_line[part] = reader->line;
    return true;
}

static bool read_content(struct reader *reader, char *line)
{
    struct lesson *lesson = reader->lesson;
    enum lesson_part part = reader->part;
    char *choice = value_of(line, "choice"), *goal = value_of(line, "goal");
    char *allow = value_of(line, "allow"), *command = value_of(line, "type");
    if (!reader->versioned)
        return read_version(reader, line);
    if (line[0] == '[' && line[strlen(line) - 1] == ']')
        return begin_part(reader, line);
    if (part == PART_HEADER)
        return read_header(reader, line);
    if (part == PART_SOLUTION && command) {
        *vec_add(&lesson->commands) = xstrdup(command);
        return true;
    }
    if (part == PART_SETUP || part == PART_SOLUTION)
        return scene_set_line(part == PART_SETUP ? &lesson->setup : &lesson->solved, line,
                              reader->error);
    if (choice && part == PART_PREDICTION)
        return read_item(reader, choice, &lesson->choices);
    if ((goal || allow) && part == PART_TASK)
        return goal ? read_item(reader, goal, &lesson->goals) : read_allowed(reader, allow);
    if (choice || goal || allow)
        return fail(reader->error, "that line belongs in %s", choice ? "[prediction]" : "[task]");
    return read_prose(reader, line);
}

/* Tabs, no-break spaces and the CR of a line's end become plain blanks. */
static char *plain_line(const char *start, size_t length)
{
    char *line = xcalloc(length + 1, 1), *to = line;
    for (size_t i = 0; i < length; i++) {
        bool no_break = i + 1 < length && !memcmp(start + i, "\xc2\xa0", 2);
        bool blank = no_break || start[i] == '\t' || (start[i] == '\r' && i + 1 == length);
        *to++ = blank ? ' ' : start[i];
        i += no_break;
    }
    return line;
}

static bool is_clean_text(const char *line)
{
    char *safe = xstrdup(line);
    text_sanitize(safe);
    bool clean = !strcmp(safe, line);
    free(safe);
    return clean;
}

static bool read_line(struct reader *reader, const char *start, size_t length)
{
    char *buffer = plain_line(start, length), *line = learn_trim(buffer);
    bool ok = true;
    if (memchr(start, '\0', length) || !is_clean_text(line)) {
        ok = fail(reader->error, "this is not plain UTF-8 text with LF or CRLF line ends");
    } else if (*line != '#') {
        bool blank = !*line;
        ok = blank || read_content(reader, line);
        reader->new_paragraph = blank;
    }
    free(buffer);
    return ok;
}

static bool blame(struct reader *reader, enum lesson_part part, const char *fault)
{
    if (reader->part_line[part])
        reader->line = reader->part_line[part];
    return fail(reader->error, "%s", fault);
}

static bool check_complete(struct reader *reader)
{
    const struct lesson *lesson = reader->lesson;
    if (!reader->versioned)
        return read_version(reader, (char[]){""});
    if (!*lesson->title.text)
        return blame(reader, PART_SETUP, "a title: line must come before [setup]");
    if (!lesson->setup.flow_count)
        return blame(reader, PART_SETUP, "[setup] needs a flow: line");
    for (enum lesson_part part = PART_QUESTION; part <= PART_TASK; part++)
        if (!lesson->prose[part])
            return blame(reader, part, label_printf("%s needs some text", part_names[part]).text);
    if (!lesson->goals.count)
        return blame(reader, PART_TASK, "[task] needs a goal: line");
    return true;
}

static bool find_right_choice(struct reader *reader)
{
    struct lesson *lesson = reader->lesson;
    unsigned right = 0;
    for (unsigned i = 0; i < lesson->choices.count; i++) {
        if (condition_holds(&lesson->choices.at[i].condition, &lesson->setup, NULL)) {
            lesson->right_choice = i;
            right++;
        }
    }
    if (right == 1 && lesson->choices.count > 1)
        return true;
    return blame(reader, PART_PREDICTION,
                 label_printf("of two or more choices exactly one must hold, but %u of %u do",
                              right, lesson->choices.count)
                     .text);
}

static bool try_solution(struct reader *reader)
{
    struct lesson *lesson = reader->lesson;
    scene_settle(&lesson->solved);
    unsigned forbidden = lesson_forbidden_changes(lesson, &lesson->solved);
    if (lesson_is_solved(lesson, &lesson->setup, NULL))
        return blame(reader, PART_TASK, "the set-up meets every goal already");
    if (forbidden)
        return blame(reader, PART_SOLUTION,
                     label_printf("the solution changes %s, which the task's allow: line lacks",
                                  scene_key_name(__builtin_ctz(forbidden)))
                         .text);
    for (unsigned i = 0; i < lesson->goals.count; i++) {
        const struct condition *goal = &lesson->goals.at[i].condition;
        if (!condition_is_live(goal) && !condition_holds(goal, &lesson->solved, NULL))
            return blame(reader, PART_SOLUTION,
                         label_printf("the solution misses goal %u", i + 1).text);
    }
    return true;
}

static bool read_lines(struct reader *reader, const char *text, size_t length)
{
    const char *end = text + length;
    if (length >= 3 && !memcmp(text, "\xef\xbb\xbf", 3))
        text += 3;
    do {
        const char *newline = memchr(text, '\n', end - text);
        reader->line++;
        if (!read_line(reader, text, (newline ? newline : end) - text))
            return false;
        text = newline ? newline + 1 : end;
    } while (text < end);
    return true;
}

/* "lessons/02-weights.lesson" is "weights": the number only orders the files. */
static struct label name_of(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t digits = strspn(name, "0123456789");
    if (digits && name[digits] == '-')
        name += digits + 1;
    const char *dot = strrchr(name, '.');
    struct label label =
        label_printf("%.*s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    text_sanitize(label.text);
    return label;
}

struct lesson *lesson_parse(const char *text, size_t length, const char *path, struct error *error)
{
    struct lesson *lesson = xcalloc(1, sizeof *lesson);
    lesson->name = name_of(path);
    lesson->setup = lesson->solved = scene_empty();
    struct reader reader = {.lesson = lesson, .error = error};
    if (read_lines(&reader, text, length) && check_complete(&reader) &&
        find_right_choice(&reader) && try_solution(&reader))
        return lesson;
    error_set(error, "%s:%u: %s", path, reader.line, error->text);
    text_sanitize(error->text);
    lesson_free(lesson);
    return NULL;
}
