/* The nesting of qos-policy.conf. After a fault it carries on as was most likely meant. */
#include "policy_syntax.h"

static bool is_item(enum block block)
{
    return block >= BLOCK_GROUP && block < BLOCK_FILE;
}

static struct policy_block *open_item(const struct policy_parser *parser)
{
    struct policy *policy = parser->policy;
    switch (parser->block) {
    case BLOCK_GROUP:
        return &LAST_OF(policy->groups)->block;
    case BLOCK_LEVEL:
        return &LAST_OF(policy->levels)->block;
    case BLOCK_RULE:
        return &LAST_OF(policy->rules)->block;
    default:
        return &LAST_OF(policy->scopes)->block;
    }
}

static void add_item(struct policy *policy, enum block block)
{
    if (block == BLOCK_GROUP)
        *vec_add(&policy->groups) = (struct port_group){.name = xstrdup("")};
    else if (block == BLOCK_LEVEL)
        *vec_add(&policy->levels) = (struct qos_level){
            .name = xstrdup(""), NULL, NOT_GIVEN, NOT_GIVEN, NOT_GIVEN, NOT_GIVEN};
    else if (block == BLOCK_RULE)
        *vec_add(&policy->rules) = (struct match_rule){.level_name = {xstrdup(""), 0, NOT_GIVEN}};
    else
        *vec_add(&policy->scopes) = (struct scope){.is_sl2vl = block == BLOCK_SL2VL_SCOPE};
}

static void enter(struct policy_parser *parser, enum block block, unsigned line)
{
    for (enum block outer = block_syntax[block].parent;
         outer != parser->block && outer != BLOCK_FILE; outer = block_syntax[outer].parent)
        parser->open[outer] = (struct open_block){0, true};
    parser->open[parser->block].has_content = true;
    parser->open[block] = (struct open_block){line};
    parser->block = block;
    if (is_item(block)) {
        add_item(parser->policy, block);
        open_item(parser)->lines = (struct span){line, line};
        parser->fields_seen = 0;
        parser->item_faulty = false;
    }
}

static void require(struct policy_parser *parser, uint32_t any_of, const char *what)
{
    if (parser->fields_seen & any_of || parser->item_faulty)
        return;
    /* One that has slipped past the item's end is told as out of place. */
    struct lexer lexer = parser->lexer;
    struct token next = parser->token.kind == TOKEN_CLOSE ? lexer_next(&lexer) : parser->token;
    if (next.kind != TOKEN_FIELD || !(any_of >> next.which & 1))
        reader_refuse(parser->reader, RULE_SYNTAX, open_item(parser)->lines.first,
                      "This %s has no %s", block_syntax[parser->block].name, what);
}

static void check_item(struct policy_parser *parser)
{
    const uint32_t groups =
        1 << FIELD_GROUP | 1 << FIELD_ACROSS | 1 << FIELD_ACROSS_FROM | 1 << FIELD_ACROSS_TO;
    enum block block = parser->block;
    if (block == BLOCK_GROUP || block == BLOCK_LEVEL)
        require(parser, 1 << FIELD_NAME, "name");
    parser->lost_group_name |= block == BLOCK_GROUP && !*LAST_OF(parser->policy->groups)->name;
    parser->lost_level_name |= block == BLOCK_LEVEL && !*LAST_OF(parser->policy->levels)->name;
    if (block == BLOCK_LEVEL)
        require(parser, 1 << FIELD_SL, "sl");
    if (block == BLOCK_RULE)
        require(parser, 1 << FIELD_LEVEL_NAME, "qos-level-name");
    if (block == BLOCK_VLARB_SCOPE || block == BLOCK_SL2VL_SCOPE)
        require(parser, groups, "group or across");
    if (block == BLOCK_SL2VL_SCOPE)
        require(parser, 1 << FIELD_SL2VL_TABLE, "sl2vl-table");
}

static void check_section(struct policy_parser *parser, struct span lines)
{
    enum block block = parser->block;
    if ((block != BLOCK_GROUPS && block != BLOCK_ULPS) || parser->open[block].has_content)
        return;
    struct finding *finding = reader_refuse(parser->reader, RULE_EMPTY_SECTION, lines.first,
                                            "%s is empty", block_syntax[block].name);
    /* Comments inside it stay. */
    struct edits *edits = finding_fix(finding, "take the section out");
    edits_delete(edits, CONFIG_POLICY, (struct span){lines.first, lines.first});
    if (lines.last > lines.first)
        edits_delete(edits, CONFIG_POLICY, (struct span){lines.last, lines.last});
}

static void leave(struct policy_parser *parser, unsigned line)
{
    if (is_item(parser->block)) {
        open_item(parser)->lines.last = line;
        check_item(parser);
    }
    parser->block = block_syntax[parser->block].parent;
}

static int indentation_of(const struct policy_parser *parser, unsigned line, const char **blanks)
{
    enum {
        DEEPEST = 64
    };
    *blanks = document_line(parser->reader->document, line).at;
    int length = 0;
    while (length < DEEPEST && ((*blanks)[length] == ' ' || (*blanks)[length] == '\t'))
        length++;
    return length;
}

/* One finding for all the ends that are missing at one place. */
static void refuse_missing_ends(struct policy_parser *parser, enum block outer)
{
    struct label ends = {""};
    struct edits edits = {0};
    enum block first = BLOCK_FILE;
    for (enum block block = parser->block; !block_is_within(outer, block);
         block = block_syntax[block].parent) {
        const char *blanks, *end = block_syntax[block].end;
        if (!parser->open[block].line)
            continue;
        int indent = indentation_of(parser, parser->open[block].line, &blanks);
        first = edits.count ? first : block;
        ends = label_printf("%s%s%s", ends.text, edits.count ? " and " : "", end);
        edits_insert(&edits, CONFIG_POLICY, parser->last.line + 1, "%.*s%s", indent, blanks, end);
    }
    if (edits.count) {
        struct finding *finding =
            reader_refuse(parser->reader, RULE_SYNTAX, parser->open[first].line,
                          "This %s has no %s", block_syntax[first].name, ends.text);
        if (parser->token.starts_line)
            edits_extend(finding_fix(finding, "add %s", ends.text), &edits);
    }
    edits_free(&edits);
}

/* Closes blocks that lack their end, until the open one is `outer` or lies around it. */
static void leave_until(struct policy_parser *parser, enum block outer)
{
    refuse_missing_ends(parser, outer);
    while (!block_is_within(outer, parser->block))
        leave(parser, parser->last.line);
}

/* Makes `outer` the open block, for something that can stand only there. */
static void move_into(struct policy_parser *parser, enum block outer, const char *what)
{
    leave_until(parser, outer);
    if (parser->block == outer)
        return;
    struct finding *finding = reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line,
                                            "%s must stand between %s and %s", what,
                                            block_syntax[outer].name, block_syntax[outer].end);
    if (parser->token.starts_line)
        edits_insert(finding_fix(finding, "add %s", block_syntax[outer].name), CONFIG_POLICY,
                     parser->token.line, "%s", block_syntax[outer].name);
    enter(parser, outer, parser->token.line);
    parser->open[outer].line = 0;
}

static void open_block(struct policy_parser *parser, enum block block)
{
    move_into(parser, block_syntax[block].parent, block_syntax[block].name);
    enter(parser, block, parser->token.line);
}

static void close_block(struct policy_parser *parser, enum block block)
{
    unsigned line = parser->token.line;
    if (!block_is_within(parser->block, block)) {
        reader_refuse(parser->reader, RULE_SYNTAX, line, "%s has no %s before it",
                      block_syntax[block].end, block_syntax[block].name);
        return;
    }
    leave_until(parser, block);
    struct span lines = {parser->open[block].line, line};
    if (!is_item(block) && lines.first) {
        check_section(parser, lines);
        if (parser->token.starts_line)
            parser->policy->sections[block] = lines;
    }
    leave(parser, line);
}

static bool place_field(struct policy_parser *parser, const struct field_syntax *syntax)
{
    for (enum block item = BLOCK_GROUP; item < BLOCK_FILE; item++) {
        if (syntax->blocks >> item & 1 && block_syntax[item].parent == parser->block)
            move_into(parser, item, syntax->name);
    }
    if (syntax->blocks >> parser->block & 1)
        return true;
    reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line, "%s has no place %s%s",
                  syntax->name, parser->block == BLOCK_FILE ? "outside a section" : "in ",
                  parser->block == BLOCK_FILE ? "" : block_syntax[parser->block].name);
    parser_advance(parser);
    return false;
}

/* Two items that have run together repeat several fields, and keep only one name. */
static void refuse_second(struct policy_parser *parser, enum field field)
{
    if (!parser->item_faulty)
        reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line, "This %s has a second %s",
                      block_syntax[parser->block].name, field_syntax[field].name);
    parser->item_faulty = true;
    parser->lost_group_name |= field == FIELD_NAME && parser->block == BLOCK_GROUP;
    parser->lost_level_name |= field == FIELD_NAME && parser->block == BLOCK_LEVEL;
}

static bool read_field(struct policy_parser *parser)
{
    enum field field = parser->token.which;
    const struct field_syntax *syntax = &field_syntax[field];
    unsigned line = parser->token.line;
    if (!place_field(parser, syntax))
        return false;
    if (syntax->once && parser->fields_seen >> field & 1)
        refuse_second(parser, field);
    parser->fields_seen |= 1U << field;
    parser_advance(parser);
    bool read = parser_field(parser, field);
    struct policy_block *item = open_item(parser);
    *vec_add(&item->fields) = (struct policy_field){syntax->name, {line, parser->last.line}};
    return read;
}

/* The keyword that could stand here and is most like `word`; its `text` is the right spelling. */
static struct token guess_keyword(const struct policy_parser *parser, const char *word)
{
    struct suggestion suggestion = {word};
    struct token guess = {TOKEN_END};
    for (unsigned i = 0; i < 2 * BLOCK_FILE + FIELD_COUNT; i++) {
        enum token_kind kind = i < 2 * BLOCK_FILE ? TOKEN_OPEN + i % 2 : TOKEN_FIELD;
        unsigned which = kind == TOKEN_FIELD ? i - 2 * BLOCK_FILE : i / 2;
        const char *name = kind == TOKEN_FIELD  ? field_syntax[which].name
                           : kind == TOKEN_OPEN ? block_syntax[which].name
                                                : block_syntax[which].end;
        if (kind == TOKEN_FIELD  ? field_syntax[which].blocks >> parser->block & 1
            : kind == TOKEN_OPEN ? block_syntax[which].parent == parser->block
                                 : which == parser->block)
            suggestion_offer(&suggestion, name);
        if (suggestion.best && suggestion.best == name)
            guess = (struct token){kind, {name, strlen(name)}, .which = which};
    }
    return guess;
}

/* The one field of the open item that has `word` in its name, as "mtu" or "qos-level" are. */
static struct token guess_shortened_field(const struct policy_parser *parser, const char *word)
{
    struct token guess = {TOKEN_END};
    for (enum field field = 0; strlen(word) >= strlen("mtu") && field < FIELD_COUNT; field++) {
        const char *name = field_syntax[field].name;
        if (!(field_syntax[field].blocks >> parser->block & 1) || !strcasestr(name, word))
            continue;
        if (guess.kind)
            return (struct token){TOKEN_END};
        guess = (struct token){TOKEN_FIELD, {name, strlen(name)}, .which = field};
    }
    return guess;
}

/* The word that the line goes on with, whatever keywords OpenSM would see in it. */
static struct slice next_word(const struct policy_parser *parser)
{
    struct slice rest = parser_rest_of_line(parser), word = {rest.at, 0};
    while (word.length < rest.length && !strchr(" \t:=", rest.at[word.length]))
        word.length++;
    return word.length ? word : rest;
}

/* Whether the line goes on after its first word and any punctuation. */
static bool has_value(const struct policy_parser *parser)
{
    struct slice rest = parser_rest_of_line(parser), word = next_word(parser);
    return word.length + strspn(word.at + word.length, " \t:=") < rest.length;
}

static void refuse_misspelt_field(struct policy_parser *parser, const char *field)
{
    struct slice word = next_word(parser), rest = parser_rest_of_line(parser);
    struct finding *finding =
        reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line, "\"%s\" should be \"%s:\"",
                      slice_label(word).text, field);
    if (!has_value(parser))
        return;
    word.length += strspn(word.at + word.length, " \t:=");
    reader_fix(parser->reader, finding, word, label_printf("%s: ", field).text);
    if (finding->fix.description)
        finding_fix(finding, "write \"%s: %s\"", field,
                    slice_label(slice_between(word.at + word.length, rest.at + rest.length)).text);
}

/* Carries on as if the line had the keyword `meant`, in place of `written`. */
static void refuse_keyword(struct policy_parser *parser, struct slice written, struct token meant)
{
    reader_fix(parser->reader,
               reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line,
                             "\"%s\" should be \"%s\"", slice_label(written).text, meant.text.at),
               written, meant.text.at);
    if (meant.kind == TOKEN_OPEN)
        open_block(parser, meant.which);
    else
        close_block(parser, meant.which);
}

static void refuse_unknown(struct policy_parser *parser)
{
    unsigned line = parser->token.line;
    struct slice word = next_word(parser), rest = parser_rest_of_line(parser);
    struct token guess = {TOKEN_END};
    if (parser->token.starts_line && !reader_is_full(parser->reader)) {
        guess = guess_keyword(parser, slice_label(word).text);
        if (guess.kind != TOKEN_FIELD && has_value(parser) &&
            guess_shortened_field(parser, slice_label(word).text).kind)
            guess = guess_shortened_field(parser, slice_label(word).text);
    }

    if (!parser->token.starts_line)
        reader_refuse(parser->reader, RULE_SYNTAX, line,
                      "\"%s\" is left over at the end of the line", slice_label(rest).text);
    else if (!guess.kind && parser->block == BLOCK_ULPS)
        parser_unknown_ulp(parser);
    else if (!guess.kind)
        reader_refuse(parser->reader, RULE_SYNTAX, line, "\"%s\" is not a keyword %s%s",
                      slice_label(word).text,
                      parser->block == BLOCK_FILE ? "that opens a section" : "of ",
                      parser->block == BLOCK_FILE ? "" : block_syntax[parser->block].name);
    else if (guess.kind == TOKEN_FIELD)
        refuse_misspelt_field(parser, guess.text.at);
    else
        refuse_keyword(parser, has_value(parser) && !slice_is(word, guess.text.at) ? word : rest,
                       guess);
    parser_advance(parser);
}

/* `qos-level-nam` is the keyword `qos-level` and some text to OpenSM, and a slip to anyone else.
 * So is `qos-level DEFAULT` in a rule. */
static bool is_part_of_slip(const struct policy_parser *parser)
{
    const struct token *token = &parser->token;
    if (token->kind != TOKEN_OPEN && token->kind != TOKEN_CLOSE)
        return false;
    struct lexer lexer = parser->lexer;
    struct token next = lexer_next(&lexer);
    bool in_place =
        token->kind == TOKEN_CLOSE || block_syntax[token->which].parent == parser->block;
    return !next.starts_line && next.kind < TOKEN_OPEN && !(next.follows_blank && in_place);
}

/* Whether the line may be a keyword gone wrong, or a stray. Items that are in their place and
 * have fields are most of a file, and are taken at their word. */
static bool is_doubtful(const struct policy_parser *parser, const struct token *token)
{
    struct slice rest = parser_rest_of_line(parser);
    if (!token->starts_line)
        return false;
    if (token->kind == TOKEN_FIELD)
        return !is_item(parser->block);
    if (token->kind == TOKEN_ULP)
        return parser->block != BLOCK_ULPS;
    if (token->kind == TOKEN_TEXT)
        return !has_value(parser) || !memchr(rest.at, ':', rest.length);
    enum block place = token->kind == TOKEN_OPEN ? block_syntax[token->which].parent : token->which;
    struct lexer lexer = parser->lexer;
    return rest.length == token->text.length &&
           (!is_item(token->which) || place != parser->block ||
            (token->kind == TOKEN_OPEN && lexer_next(&lexer).kind != TOKEN_FIELD));
}

static bool refuse_slip(struct policy_parser *parser, const struct token *written)
{
    struct token meant = {TOKEN_END};
    if (is_doubtful(parser, written))
        meant = policy_meant_keyword(parser, written);
    if (!meant.kind)
        return false;
    struct slice rest = parser_rest_of_line(parser);
    if (meant.kind != TOKEN_TEXT) {
        refuse_keyword(parser, rest, meant);
    } else {
        struct finding *finding = reader_refuse(parser->reader, RULE_SYNTAX, written->line,
                                                "\"%s\" has no place here", slice_label(rest).text);
        if (written->kind < TOKEN_FIELD)
            edits_delete(finding_fix(finding, "delete it"), CONFIG_POLICY,
                         (struct span){written->line, written->line});
    }
    parser_advance(parser);
    return true;
}

static bool read_statement(struct policy_parser *parser)
{
    struct token written = parser->token;
    if (written.kind < TOKEN_OPEN || is_part_of_slip(parser))
        written.kind = TOKEN_TEXT;
    enum token_kind kind = written.kind;
    if (refuse_slip(parser, &written))
        return false;
    if (kind == TOKEN_FIELD)
        return read_field(parser);
    if (kind == TOKEN_ULP) {
        move_into(parser, BLOCK_ULPS, ulp_syntax[parser->token.which].name);
        parser->open[BLOCK_ULPS].has_content = true;
        return parser_ulp(parser);
    }
    if (kind == TOKEN_OPEN) {
        open_block(parser, parser->token.which);
    } else if (kind == TOKEN_CLOSE) {
        close_block(parser, parser->token.which);
    } else {
        refuse_unknown(parser);
        return false;
    }
    parser_advance(parser);
    return true;
}

void policy_parse(struct reader *reader, struct config *config)
{
    const struct document *document = reader->document;
    struct policy *policy = &config->policy;
    *policy = (struct policy){.present = document->text, .default_level = NOT_GIVEN};
    if (!policy->present)
        return;

    struct policy_parser parser = {reader,
                                   policy,
                                   {document->text, document->text + document->length, 1},
                                   .block = BLOCK_FILE};
    for (parser_advance(&parser); parser.token.kind != TOKEN_END;) {
        if (read_statement(&parser))
            continue;
        parser.item_faulty = parser.open[parser.block].has_content = true;
        parser_skip_line(&parser, parser.last.line);
    }
    leave_until(&parser, BLOCK_FILE);
    policy_resolve(&parser);
    policy->dropped = reader->refused_at;
}
