#include "qos/check/rewrite.h"

#include <stdio.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

struct slice rewrite_content(const struct document *document, unsigned line)
{
    struct slice text = document_line(document, line);
    const char *comment = text.length ? memchr(text.at, '#', text.length) : NULL;
    if (comment)
        text.length = comment - text.at;
    while (text.length && is_blank(*text.at))
        text = (struct slice){text.at + 1, text.length - 1};
    while (text.length && is_blank(text.at[text.length - 1]))
        text.length--;
    return text;
}

char *rewrite_joined(const struct document *document, struct span lines)
{
    VEC(char) joined = {0};
    for (unsigned line = lines.first; line <= lines.last; line++) {
        struct slice content = rewrite_content(document, line);
        if (content.length && joined.count)
            *vec_add(&joined) = ' ';
        for (size_t i = 0; i < content.length; i++)
            *vec_add(&joined) = content.at[i];
    }
    *vec_add(&joined) = '\0';
    return joined.at;
}

void rewrite_lines(const struct config *config, enum config_file file, struct span lines,
                   const char *text, struct edits *edits)
{
    struct slice whole = document_line(&config->documents[file], lines.first);
    struct slice content = rewrite_content(&config->documents[file], lines.first);
    int indent = (int)(content.at - whole.at);
    edits_replace(edits, file, lines, "%.*s%s%.*s", indent, whole.at, text,
                  (int)(whole.length - indent - content.length), content.at + content.length);
}

void rewrite_add_field(const struct config *config, const struct policy_block *block,
                       const char *text, struct edits *edits)
{
    const struct document *document = &config->documents[CONFIG_POLICY];
    unsigned model = block->fields.count ? block->fields.at->lines.first : block->lines.first;
    struct slice whole = document_line(document, model);
    int indent = (int)(rewrite_content(document, model).at - whole.at);
    edits_insert(edits, CONFIG_POLICY, block->lines.last, "%.*s%s%s", indent, whole.at,
                 block->fields.count ? "" : "    ", text);
}

void rewrite_field(const struct config *config, const struct policy_block *block, const char *key,
                   const char *value, struct edits *edits)
{
    char *text = xasprintf("%s: %s", key, value);
    const struct policy_field *last = policy_block_field(block, key);
    vec_each (field, &block->fields)
        if (field != last && !strcmp(field->key, key))
            edits_delete(edits, CONFIG_POLICY, field->lines);
    if (last)
        rewrite_lines(config, CONFIG_POLICY, last->lines, text, edits);
    else
        rewrite_add_field(config, block, text, edits);
    free(text);
}

void rewrite_rule_sl(const struct config *config, const struct match_rule *rule, unsigned sl,
                     struct edits *edits)
{
    if (rule->ulp == ULP_NONE) {
        const struct qos_level *level = policy_rule_level(&config->policy, rule);
        if (level)
            rewrite_field(config, &level->block, "sl", label_printf("%u", sl).text, edits);
        return;
    }
    char *old = rewrite_joined(&config->documents[CONFIG_POLICY], rule->block.lines);
    const char *colon = strrchr(old, ':');
    if (colon) {
        int kept = (int)(colon + 1 + strspn(colon + 1, " \t") - old);
        char *text = xasprintf("%.*s%u", kept, old, sl);
        rewrite_lines(config, CONFIG_POLICY, rule->block.lines, text, edits);
        free(text);
    }
    free(old);
}

struct span rewrite_with_comments(const struct document *document, struct span lines)
{
    for (; lines.first > 1; lines.first--) {
        struct slice above = document_line(document, lines.first - 1);
        if (rewrite_content(document, lines.first - 1).length ||
            !memchr(above.at, '#', above.length))
            break;
    }
    return lines;
}

void rewrite_move(const struct config *config, enum config_file file, struct span lines,
                  unsigned before, struct edits *edits)
{
    char *text = document_copy_lines(&config->documents[file], lines);
    edits_insert(edits, file, before, "%s", text);
    edits_delete(edits, file, lines);
    free(text);
}
