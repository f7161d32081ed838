/* Edits to items, which change as few lines as they can. */
#include "qos/check/rewrite.h"
#include "qos/config/outline.h"

#include <ctype.h>
#include <stdio.h>

#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

enum {
    MOST_FIELDS = 256 /* in what is typed */
};

struct typed_field {
    char *text; /* "sl: 2" */
    size_t key_length;
    bool placed;
};

struct typed_fields {
    struct typed_field *at;
    size_t count, capacity;
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool check_one_line(const char *text, struct error *error)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\t')
            return fail(error, "the text must be one line, with no control characters");
    return true;
}

static bool begins_field(const char *text)
{
    size_t length = strspn(text, KEY_LETTERS);
    return length && *skip_blanks(text + length) == ':';
}

/* A semicolon parts fields only before a key or at the end, so `use:` may hold one. */
static const char *field_end(const char *text)
{
    const char *end = strchrnul(text, ';');
    while (*end && *skip_blanks(end + 1) && !begins_field(skip_blanks(end + 1)))
        end = strchrnul(end + 1, ';');
    return end;
}

static bool split_fields(const char *text, struct typed_fields *fields, struct error *error)
{
    if (!begins_field(skip_blanks(text)))
        return fail(error, "expected fields such as \"name: io; sl: 2\"");
    while (*(text = skip_blanks(text))) {
        if (fields->count == MOST_FIELDS)
            return fail(error, "more than %d fields: use an editor", MOST_FIELDS);
        const char *end = field_end(text), *last = end;
        while (isblank((unsigned char)last[-1]))
            last--;
        *vec_add(fields) =
            (struct typed_field){xstrndup(text, last - text), strspn(text, KEY_LETTERS)};
        text = end + (*end != '\0');
    }
    return true;
}

static void free_fields(struct typed_fields *fields)
{
    vec_each (field, fields)
        free(field->text);
    vec_free(fields);
}

static bool has_value(const struct typed_field *field)
{
    return *skip_blanks(strchr(field->text, ':') + 1);
}

static bool has_key(const struct typed_field *field, const char *key)
{
    return strlen(key) == field->key_length && !strncmp(field->text, key, field->key_length);
}

/* A line that is typed again stays, so that its comment does not pass to another value. */
static bool keep_field(const struct config *config, const struct policy_field *old,
                       struct typed_fields *fields)
{
    char *text = rewrite_joined(&config->documents[CONFIG_POLICY], old->lines);
    bool kept = false;
    vec_each (field, fields)
        if (!kept && !field->placed && !strcmp(text, field->text))
            kept = field->placed = true;
    free(text);
    return kept;
}

/* Rewrites or deletes a field of the file, by the next typed one with its key. */
static void change_field(const struct config *config, const struct policy_field *old,
                         struct typed_fields *fields, bool merge, struct edits *edits)
{
    bool named = false;
    vec_each (field, fields) {
        named |= has_key(field, old->key);
        if (field->placed || !has_key(field, old->key) || !has_value(field))
            continue;
        rewrite_lines(config, CONFIG_POLICY, old->lines, field->text, edits);
        field->placed = true;
        return;
    }
    if (named || !merge)
        edits_delete(edits, CONFIG_POLICY, old->lines);
}

static bool change_block(const struct config *config, const struct policy_block *block,
                         const char *text, bool merge, struct edits *edits, struct error *error)
{
    struct typed_fields fields = {0};
    bool split = split_fields(text, &fields, error);
    bool *kept = xcalloc(block->fields.count + 1, sizeof *kept);
    for (size_t i = 0; split && i < block->fields.count; i++)
        kept[i] = keep_field(config, &block->fields.at[i], &fields);
    for (size_t i = 0; split && i < block->fields.count; i++)
        if (!kept[i])
            change_field(config, &block->fields.at[i], &fields, merge, edits);
    free(kept);
    vec_each (field, &fields)
        if (split && !field->placed && has_value(field))
            rewrite_add_field(config, block, field->text, edits);
    free_fields(&fields);
    return split;
}

/* Rewrites the one line that holds the whole difference between the texts, if there is one. */
static bool change_within_line(const struct config *config, const struct item *item,
                               const char *old, const char *text, struct edits *edits)
{
    size_t old_length = strlen(old), length = strlen(text), head = 0, tail = 0, start = 0;
    while (old[head] && old[head] == text[head])
        head++;
    while (tail < old_length && tail < length &&
           old[old_length - tail - 1] == text[length - tail - 1])
        tail++;
    for (unsigned line = item->lines.first; line <= item->lines.last && start <= head; line++) {
        size_t width = rewrite_content(&config->documents[item->file], line).length;
        if (!width || start + width > old_length)
            continue;
        size_t after = old_length - start - width;
        if (after <= tail && start + after <= length) {
            char *content = xstrndup(text + start, length - start - after);
            rewrite_lines(config, item->file, (struct span){line, line}, content, edits);
            free(content);
            return true;
        }
        start += width + 1;
    }
    return false;
}

/* Comments, and multicast groups, which end at the line's end, would not survive joining. */
static bool needs_its_lines(const struct document *document, struct span lines)
{
    for (unsigned line = lines.first; line <= lines.last; line++) {
        struct slice text = document_line(document, line);
        if (memmem(text.at, text.length, "mgid", 4) ||
            (line > lines.first && memchr(text.at, '#', text.length)))
            return true;
    }
    return false;
}

/* A partition's final semicolon is easily left out. To be freed. */
static char *completed(enum item_kind kind, const char *text)
{
    return xasprintf("%s%s", skip_blanks(text),
                     kind == ITEM_PARTITION && !strchr(text, ';') ? ";" : "");
}

static bool change_lines(const struct config *config, const struct item *item, const char *typed,
                         struct edits *edits, struct error *error)
{
    char *old = item_text(config, item), *text = completed(item->kind, typed);
    bool changed = !strcmp(old, text) || change_within_line(config, item, old, text, edits);
    if (!changed && !needs_its_lines(&config->documents[item->file], item->lines)) {
        rewrite_lines(config, item->file, item->lines, text, edits);
        changed = true;
    }
    free(old);
    free(text);
    return changed ||
           fail(error, "that spans several of lines %u-%u: change one at a time, or use an editor",
                item->lines.first, item->lines.last);
}

static void begin(const struct config *config, enum item_kind kind, int growth,
                  struct outline_edit *edit)
{
    edit->kind = kind;
    edit->count = outline_count(config, kind) + growth;
}

/* A table is read strictly and written in its plain form, so OpenSM cannot misread it. */
static bool tidy_table(enum table_kind kind, const char *value, struct table_text *text,
                       struct error *error)
{
    union table_value table = {0};
    bool read = port_attributes[kind].parse(value, &table, error);
    *text = slot_format(kind, &table);
    return read;
}

bool outline_set_key(const struct config *config, const char *key, const char *value,
                     struct outline_edit *edit, struct error *error)
{
    begin(config, ITEM_KEY, 0, edit);
    if (!isalpha((unsigned char)*key) || key[strspn(key, KEY_LETTERS)])
        return fail(error, "\"%s\" is no key of opensm.conf", key);
    if (settings_key_is_secret((struct slice){key, strlen(key)}))
        return fail(error, "%s is a secret, which ibqos neither shows nor sets", key);
    if (!check_one_line(value, error))
        return false;
    value = skip_blanks(value);
    enum port_type type;
    enum table_kind kind;
    struct table_text table;
    bool unsets = !*value || !strcmp(value, "(null)") || !strcmp(value, "-1");
    if (!unsets && settings_table_key(key, &type, &kind) && kind != TABLE_KINDS) {
        if (!tidy_table(kind, value, &table, error))
            return false;
        value = table.text;
    }
    config_edit_key(config, key, *value ? value : NULL, &edit->edits);
    return true;
}

bool outline_change(const struct config *config, const struct item *item, const char *text,
                    bool merge, struct outline_edit *edit, struct error *error)
{
    if (item->kind == ITEM_KEY)
        return outline_set_key(config, item->key.text, text, edit, error);
    begin(config, item->kind, 0, edit);
    if (!check_one_line(text, error))
        return false;
    if (!*skip_blanks(text))
        return fail(error, "the text is empty; to take the %s out, delete it",
                    item_kind_name(item->kind));
    return item->block ? change_block(config, item->block, text, merge, &edit->edits, error)
                       : change_lines(config, item, text, &edit->edits, error);
}

bool outline_change_sl(const struct config *config, const struct item *item, unsigned sl,
                       struct outline_edit *edit, struct error *error)
{
    struct label value = label_printf("%u", sl);
    begin(config, item->kind, 0, edit);
    if (item->partition)
        partitions_edit_flag(&config->documents[item->file], item->partition, "sl", value.text,
                             &edit->edits);
    else if (item->rule)
        rewrite_rule_sl(config, item->rule, sl, &edit->edits);
    else if (item->level)
        rewrite_field(config, item->block, "sl", value.text, &edit->edits);
    return edit->edits.count || fail(error, "this %s has no SL", item_kind_name(item->kind));
}

static bool add_block(const struct config *config, enum policy_section section, const char *word,
                      const char *text, struct edits *edits, struct error *error)
{
    struct typed_fields fields = {0};
    bool split = split_fields(text, &fields, error);
    char *block = NULL;
    size_t length;
    FILE *out = open_memstream(&block, &length);
    fprintf(out, "%s\n", word);
    vec_each (field, &fields)
        if (has_value(field))
            fprintf(out, "    %s\n", field->text);
    fprintf(out, "end-%s", word);
    fclose(out);
    policy_edit_add(&config->policy, section, block, edits);
    free(block);
    free_fields(&fields);
    return split;
}

static void add_partition(const struct config *config, const char *typed, struct outline_edit *edit)
{
    /* Once there is a file, hosts are only limited members of the default partition unless it
     * says otherwise, and would stop talking to each other. */
    bool is_default = strcasestr(typed, "0x7fff") || strcasestr(typed, "0xffff");
    if (!config->partitions.entries.count && !is_default) {
        edits_append(&edit->edits, CONFIG_PARTITIONS, "Default=0x7fff, ipoib : ALL=full;");
        edit->count++;
    }
    char *text = completed(ITEM_PARTITION, typed);
    edits_append(&edit->edits, CONFIG_PARTITIONS, "%s", text);
    free(text);
}

bool outline_add(const struct config *config, enum item_kind kind, const char *text,
                 struct outline_edit *edit, struct error *error)
{
    struct edits *edits = &edit->edits;
    begin(config, kind, 1, edit);
    if (!check_one_line(text, error))
        return false;
    if (!*skip_blanks(text))
        return fail(error, "there is nothing to add");
    switch (kind) {
    case ITEM_RULE:
        return add_block(config, SECTION_RULES, "qos-match-rule", text, edits, error);
    case ITEM_LEVEL:
        return add_block(config, SECTION_LEVELS, "qos-level", text, edits, error);
    case ITEM_GROUP:
        return add_block(config, SECTION_GROUPS, "port-group", text, edits, error);
    case ITEM_SCOPE:
        return strstr(text, "sl2vl-table")
                   ? add_block(config, SECTION_SL2VL_TABLES, "sl2vl-scope", text, edits, error)
                   : add_block(config, SECTION_VLARB_TABLES, "vlarb-scope", text, edits, error);
    case ITEM_ULP:
        policy_edit_add(&config->policy, SECTION_ULPS, skip_blanks(text), edits);
        return true;
    case ITEM_PARTITION:
        add_partition(config, text, edit);
        return true;
    default:
        text = skip_blanks(text);
        return outline_set_key(config, label_printf("%.*s", (int)strcspn(text, " \t"), text).text,
                               text + strcspn(text, " \t"), edit, error);
    }
}

/* The nearest line above or below that says anything, if it says `word`; else 0. */
static unsigned neighbour_saying(const struct document *document, unsigned line, int step,
                                 const char *word)
{
    for (line += step; line && line <= document_line_count(document); line += step) {
        struct slice content = rewrite_content(document, line);
        if (content.length)
            return content.length == strlen(word) && !memcmp(content.at, word, content.length)
                       ? line
                       : 0;
    }
    return 0;
}

/* OpenSM drops a policy with an empty section of these kinds, so it goes with its last item. */
static void delete_emptied_section(const struct config *config, const struct item *item,
                                   struct edits *edits)
{
    const struct document *document = &config->documents[CONFIG_POLICY];
    const char *name = policy_section_name(item->group ? SECTION_GROUPS : SECTION_ULPS);
    unsigned first = neighbour_saying(document, item->lines.first, -1, name);
    unsigned last =
        neighbour_saying(document, item->lines.last, 1, label_printf("end-%s", name).text);
    if (first && last) {
        edits_delete(edits, CONFIG_POLICY, (struct span){first, first});
        edits_delete(edits, CONFIG_POLICY, (struct span){last, last});
    }
}

bool outline_delete(const struct config *config, const struct item *item, struct outline_edit *edit,
                    struct error *error)
{
    if (!item->lines.first)
        return fail(error, "%s is not in the file", item->key.text);
    if (item->kind == ITEM_KEY)
        return outline_set_key(config, item->key.text, "", edit, error);
    begin(config, item->kind, -1, edit);
    /* A comment that begins the file is about all of it. */
    struct span lines = rewrite_with_comments(&config->documents[item->file], item->lines);
    edits_delete(&edit->edits, item->file, lines.first > 1 ? lines : item->lines);
    if (item->kind == ITEM_GROUP || item->kind == ITEM_ULP)
        delete_emptied_section(config, item, &edit->edits);
    return true;
}

bool outline_move(const struct config *config, const struct item *item, size_t index,
                  struct outline_edit *edit, struct error *error)
{
    const struct document *document = &config->documents[item->file];
    begin(config, item->kind, 0, edit);
    if (item->kind == ITEM_KEY)
        return fail(error, "the order of keys makes no difference");
    if (index >= edit->count)
        return fail(error, "it can go no further: there are places 1 to %zu", edit->count);
    struct item other = outline_item(config, item->kind, index);
    if (item->rule && (item->rule->ulp == ULP_DEFAULT || other.rule->ulp == ULP_DEFAULT))
        return fail(error, "the default is always tried last, wherever it is written");
    if (index != item->index && other.lines.first <= item->lines.last &&
        item->lines.first <= other.lines.last)
        return fail(error, "the two share a line: part them in an editor first");
    if (index != item->index)
        rewrite_move(config, item->file, rewrite_with_comments(document, item->lines),
                     index < item->index ? rewrite_with_comments(document, other.lines).first
                                         : other.lines.last + 1,
                     &edit->edits);
    return true;
}
