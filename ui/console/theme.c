#include "theme.h"

#include "qos/base/assets.h"
#include "qos/base/file.h"

#include <glob.h>
#include <ini.h>
#include <stdio.h>
#include <unistd.h>

enum {
    THEME_VERSION = 1,
    THEME_SIZE_LIMIT = 64 << 10
};

static const char *const role_names[ROLE_COUNT] = {
    "text", "dim",     "title", "heading",    "border", "selected",   "edited", "good",
    "hint", "warning", "error", "status-bar", "tab",    "tab-active", "key",    "vl0",
    "vl1",  "vl2",     "vl3",   "vl4",        "vl5",    "vl6",        "vl7",    "vl8",
    "vl9",  "vl10",    "vl11",  "vl12",       "vl13",   "vl14",
};
static const char *const section_names[PALETTES] = {"no-colours", "8-colours", "256-colours"};
static const char *const colour_names[] = {"default", "black",   "red",  "green", "yellow",
                                           "blue",    "magenta", "cyan", "white"};
static const char *const attribute_names[] = {"bold", "dim", "underline", "reverse"};

/* What a theme starts from, and all that a terminal with no colours needs. */
static const unsigned plain_attributes[ROLE_COUNT] = {
    [ROLE_TITLE] = STYLE_BOLD,         [ROLE_HEADING] = STYLE_BOLD,
    [ROLE_SELECTED] = STYLE_REVERSE,   [ROLE_EDITED] = STYLE_BOLD | STYLE_UNDERLINE,
    [ROLE_WARNING] = STYLE_BOLD,       [ROLE_ERROR] = STYLE_BOLD,
    [ROLE_STATUS_BAR] = STYLE_REVERSE, [ROLE_TAB_ACTIVE] = STYLE_REVERSE,
    [ROLE_KEY] = STYLE_BOLD,
};

struct reader {
    const char *rest;
    int line, failed_line;
    struct error *error;
    bool versioned;
    struct theme theme;
    bool given[PALETTES][ROLE_COUNT];
};

static int find_name(const char *word, const char *const *names, size_t count,
                     struct suggestion *suggestion)
{
    for (size_t i = 0; i < count; i++) {
        if (!strcasecmp(word, names[i]))
            return (int)i;
        suggestion_offer(suggestion, names[i]);
    }
    return -1;
}

static bool parse_colour(const char *word, enum palette palette, struct suggestion *suggestion,
                         short *colour, struct error *error)
{
    int named = find_name(word, colour_names, COUNT_OF(colour_names), suggestion);
    uint64_t number = 0;
    if (named < 0 && (*word < '0' || *word > '9'))
        return fail(error, "\"%s\" is no colour or attribute%s", word,
                    suggestion_text(suggestion).text);
    if (palette == PALETTE_NONE)
        return fail(error, "[no-colours] takes attributes only, not \"%s\"", word);
    if (named < 0 &&
        !text_to_uint(word, palette == PALETTE_8 ? 7 : 255, "the colour", &number, error))
        return false;
    *colour = (short)(named < 0 ? (int)number : named - 1);
    return true;
}

/* "[COLOUR] [on COLOUR] [ATTRIBUTE...]", in any order. */
static bool parse_style(const char *value, enum palette palette, struct style *style,
                        struct error *error)
{
    char words[INI_MAX_LINE], *rest = words;
    snprintf(words, sizeof words, "%s", value);
    words[strcspn(words, "#;")] = 0;
    *style = (struct style){COLOUR_UNSET, COLOUR_UNSET};
    if (*value == '#')
        return fail(error, "a colour is a name or a number from 0 to 255, not \"%s\"", value);
    for (char *word; (word = strtok_r(rest, " \t,", &rest));) {
        bool behind = !strcasecmp(word, "on");
        if (behind && !(word = strtok_r(rest, " \t,", &rest)))
            return fail(error, "\"on\" needs a colour after it");
        struct suggestion suggestion = {.typed = word};
        int attribute = find_name(word, attribute_names, COUNT_OF(attribute_names), &suggestion);
        short *colour = behind ? &style->background : &style->foreground;
        if (attribute >= 0 && !behind)
            style->attributes |= 1U << attribute;
        else if (attribute >= 0)
            return fail(error, "\"on\" needs a colour after it, not \"%s\"", word);
        else if (*colour != COLOUR_UNSET)
            return fail(error, "\"%s\" is one colour too many; a background is \"on COLOUR\"",
                        word);
        else if (!parse_colour(word, palette, &suggestion, colour, error))
            return false;
    }
    return true;
}

static bool read_version(struct reader *reader, const char *value)
{
    uint64_t version;
    struct label number = label_printf("%.*s", (int)strcspn(value, " \t#;"), value);
    if (!text_to_uint(number.text, UINT32_MAX, "the version", &version, reader->error))
        return false;
    if (version != THEME_VERSION)
        return fail(reader->error, "this is a version %s theme, and this ibqos reads version %d",
                    number.text, THEME_VERSION);
    reader->versioned = true;
    return true;
}

static bool read_setting(struct reader *reader, const char *section, const char *key,
                         const char *value)
{
    if (!strcasecmp(section, "theme") && !strcasecmp(key, "version"))
        return read_version(reader, value);
    if (!reader->versioned)
        return fail(reader->error, "a theme begins with [theme] and version = %d", THEME_VERSION);
    if (!strcasecmp(section, "theme"))
        return fail(reader->error, "[theme] holds only the version, not \"%s\"", key);
    struct suggestion sections = {.typed = section}, roles = {.typed = key};
    int palette = find_name(section, section_names, PALETTES, &sections);
    if (palette < 0)
        return fail(reader->error,
                    "this is in [%s], not [256-colours], [8-colours] or [no-colours]", section);
    int role = find_name(key, role_names, ROLE_COUNT, &roles);
    if (role < 0)
        return fail(reader->error, "there is no role \"%s\"%s", key, suggestion_text(&roles).text);
    reader->given[palette][role] = true;
    return parse_style(value, palette, &reader->theme.style[palette][role], reader->error);
}

static int on_setting(void *context, const char *section, const char *key, const char *value)
{
    struct reader *reader = context;
    if (!reader->failed_line && !read_setting(reader, section, key, value ? value : ""))
        reader->failed_line = reader->line;
    return !reader->failed_line;
}

/* Hands inih whole lines without their indent, which it would take for a continuation. */
static char *next_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    if (!*reader->rest || reader->failed_line)
        return NULL;
    const char *line = reader->rest + strspn(reader->rest, " \t");
    size_t length = strcspn(line, "\r\n");
    reader->rest = line + length + (strncmp(line + length, "\r\n", 2) ? !!line[length] : 2);
    reader->line++;
    snprintf(buffer, size, "%.*s", (int)length, line);
    if (length >= (size_t)size && !strpbrk(buffer, "#;")) {
        error_set(reader->error, "the line is longer than %d bytes", size - 1);
        reader->failed_line = reader->line;
        return NULL;
    }
    return buffer;
}

bool theme_parse(const char *text, const char *place, struct theme *theme, struct error *error)
{
    struct reader reader = {.rest = text, .error = error};
    int bad_line = ini_parse_stream(next_line, &reader, on_setting, &reader);
    if (bad_line && bad_line != reader.failed_line)
        return fail(error, "%s:%d: expected [SECTION] or ROLE = STYLE", place, bad_line);
    if (reader.failed_line)
        return fail(error, "%s:%d: %s", place, reader.failed_line, error->text);
    if (!reader.versioned)
        return fail(error, "%s:1: a theme begins with [theme] and version = %d", place,
                    THEME_VERSION);
    for (int role = 0; role < ROLE_COUNT; role++) {
        struct style style = {COLOUR_UNSET, COLOUR_UNSET, plain_attributes[role]};
        for (int palette = 0; palette < PALETTES; palette++) {
            if (reader.given[palette][role])
                style = reader.theme.style[palette][role];
            theme->style[palette][role] = style;
        }
    }
    return true;
}

static char *user_theme_path(const char *name)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (config && *config)
        return xasprintf("%s/ibqos/themes/%s.theme", config, name);
    return xasprintf("%s/.config/ibqos/themes/%s.theme", home ? home : "", name);
}

static void add_name(struct theme_names *names, struct label name)
{
    vec_each (known, names) {
        if (!strcmp(known->text, name.text))
            return;
    }
    *vec_add(names) = name;
}

struct theme_names theme_names(void)
{
    struct theme_names names = {0};
    for (const struct asset *asset = NULL; (asset = asset_next(asset, "themes/*.theme"));)
        add_name(&names, asset_name(asset));
    char *pattern = user_theme_path("*");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_name(&names, asset_name(&(struct asset){found.gl_pathv[i]}));
    globfree(&found);
    free(pattern);
    return names;
}

static bool load_file(const char *path, struct theme *theme, struct error *error)
{
    size_t length;
    char *text = file_read(path, THEME_SIZE_LIMIT, &length, error);
    bool loaded = text && (strlen(text) == length
                               ? theme_parse(text, path, theme, error)
                               : fail(error, "%s holds NUL bytes: save it as UTF-8 text", path));
    free(text);
    return loaded;
}

static bool load_built_in(const char *name, struct theme *theme, struct error *error)
{
    const char *text = asset_text("themes/%s.theme", name);
    if (text)
        return theme_parse(text, name, theme, error);
    struct theme_names names = theme_names();
    struct suggestion suggestion = {.typed = name};
    struct label all = {""};
    vec_each (known, &names) {
        suggestion_offer(&suggestion, known->text);
        all = label_printf("%s%s%s", all.text, *all.text ? ", " : "", known->text);
    }
    error_set(error, "there is no theme \"%s\" among %s%s", name, all.text,
              suggestion_text(&suggestion).text);
    vec_free(&names);
    return false;
}

bool theme_load(const char *name, struct theme *theme, struct error *error)
{
    if (!name)
        name = "dark";
    if (strchr(name, '/') || strstr(name, ".theme"))
        return load_file(name, theme, error);
    char *path = user_theme_path(name);
    bool loaded =
        access(path, F_OK) ? load_built_in(name, theme, error) : load_file(path, theme, error);
    free(path);
    return loaded;
}

static struct style laid_over(struct style top, struct style beneath)
{
    if (top.foreground == COLOUR_UNSET)
        top.foreground = beneath.foreground;
    if (top.background == COLOUR_UNSET) {
        top.background = beneath.background;
        top.attributes |= beneath.attributes;
    }
    return top;
}

struct style theme_style(const struct theme *theme, enum palette palette, enum role role,
                         enum role ground)
{
    const struct style *styles = theme->style[palette];
    struct style page =
        laid_over(styles[ROLE_TEXT], (struct style){COLOUR_DEFAULT, COLOUR_DEFAULT});
    struct style beneath = laid_over(styles[ground], page);
    /* In reverse video each colour would become a background of its own. */
    if (role == ROLE_TEXT || beneath.attributes & STYLE_REVERSE)
        return beneath;
    struct style style = laid_over(styles[role], beneath);
    return style.foreground == style.background
               ? (struct style){beneath.foreground, beneath.background, style.attributes}
               : style;
}
