/* A change to opensm.conf as the keys that it edits, since the file's text may hold secrets. */
#include "settings_line.h"

#include <stdio.h>

/* By the hash of a key, the last line that has it. */
static struct map index_keys(const struct document *document)
{
    struct map lines = {0};
    for (unsigned line = 1; line <= document_line_count(document); line++) {
        struct slice key = settings_split(document_line(document, line)).key;
        if (key.length)
            map_put(&lines, hash_bytes(key.at, key.length), &document->starts.at[line - 1]);
    }
    return lines;
}

struct keyed_text {
    struct document document;
    struct map lines;
};

static struct keyed_text keyed_text(struct slice text)
{
    struct keyed_text keyed = {0};
    document_set_text(&keyed.document, text);
    keyed.lines = index_keys(&keyed.document);
    return keyed;
}

static void keyed_text_free(struct keyed_text *keyed)
{
    document_free(&keyed->document);
    map_clear(&keyed->lines, NULL);
}

static unsigned line_of(const struct keyed_text *keyed, struct slice key)
{
    const uint32_t *start = map_get(&keyed->lines, hash_bytes(key.at, key.length));
    return start ? start - keyed->document.starts.at + 1 : 0;
}

/* NULL `at` if no line has the key. */
static struct slice value_of(const struct keyed_text *keyed, struct slice key)
{
    unsigned line = line_of(keyed, key);
    return line ? settings_split(document_line(&keyed->document, line)).value : (struct slice){0};
}

struct slice config_changed_keys(const struct config *config, const struct config *other)
{
    if (!config->documents[CONFIG_OPENSM].text)
        return (struct slice){0};
    struct keyed_text own = keyed_text(config_text(config, CONFIG_OPENSM));
    struct keyed_text others = keyed_text(config_text(other, CONFIG_OPENSM));
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    for (unsigned line = 1, printed = 0; line <= document_line_count(&own.document); line++) {
        struct slice code = slice_code(document_line(&own.document, line));
        struct settings_line parts = settings_split(code);
        if (line_of(&own, parts.key) != line ||
            slice_equal(parts.value, value_of(&others, parts.key)) ||
            settings_key_is_secret(parts.key) || settings_line_is_secret(code))
            continue;
        while (++printed < line)
            fputc('\n', out);
        code = slice_trim(code);
        fprintf(out, "%.*s\n", (int)code.length, code.at);
    }
    fclose(out);
    keyed_text_free(&own);
    keyed_text_free(&others);
    return (struct slice){text, length};
}

static bool merge_key(struct config *config, struct slice key, const struct keyed_text *from,
                      const struct keyed_text *to)
{
    struct keyed_text now = keyed_text(config_text(config, CONFIG_OPENSM));
    struct slice value = value_of(&now, key), wanted = value_of(to, key);
    bool made = slice_equal(value, wanted), clean = made || slice_equal(value, value_of(from, key));
    unsigned number = line_of(&now, key);
    struct slice comment = document_line(&now.document, number);
    slice_cut(&comment, '#');
    struct edits edits = {0};
    if (clean && !made && !value.at) {
        struct slice line = document_line(&to->document, line_of(to, key));
        edits_insert(&edits, CONFIG_OPENSM, line_of(to, key), "%.*s", (int)line.length, line.at);
    } else if (clean && !made && !wanted.at && comment.at) {
        /* No line that ibqos adds has one. */
        edits_replace(&edits, CONFIG_OPENSM, (struct span){number, number}, "#%.*s",
                      (int)comment.length, comment.at);
    } else if (clean && !made) {
        char *name = xstrndup(key.at, key.length);
        char *text = wanted.at ? xstrndup(wanted.at, wanted.length) : NULL;
        config_edit_key(config, name, text, &edits);
        free(name);
        free(text);
    }
    config_edit(config, &edits);
    edits_free(&edits);
    keyed_text_free(&now);
    return clean;
}

bool config_merge_keys(struct config *config, struct slice from, struct slice to)
{
    struct slice untouched = slice_copy(config_text(config, CONFIG_OPENSM));
    struct keyed_text sides[] = {keyed_text(from), keyed_text(to)};
    bool clean = true;
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        const struct document *document = &sides[side].document;
        for (unsigned line = 1; clean && line <= document_line_count(document); line++) {
            struct slice key = settings_split(document_line(document, line)).key;
            clean = !key.length || merge_key(config, key, &sides[0], &sides[1]);
        }
    }
    if (!clean)
        config_set_text(config, CONFIG_OPENSM, untouched);
    else if (!to.at && !config->documents[CONFIG_OPENSM].length)
        config_set_text(config, CONFIG_OPENSM, to);
    free((char *)untouched.at);
    keyed_text_free(&sides[0]);
    keyed_text_free(&sides[1]);
    return clean;
}
