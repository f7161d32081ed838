/* The nesting of qos-policy.conf. After a fault it carries on as was most likely meant. */
#include "policy_syntax.h"

static bool is_item(enum block block)
{
    return block >= BLOCK_GROUP && block < BLOCK_FILE;
}

static bool is_within(enum block inner, enum block outer)
{
    while (inner != outer && inner != BLOCK_FILE)
        inner = block_syntax[inner].parent;
    return inner == outer;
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
    if (!(parser->fields_seen & any_of) && !parser->item_faulty)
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

/* Closes blocks that lack their end, until the open one is `outer` or lies around it. */
static void leave_until(struct policy_parser *parser, enum block outer)
{
    while (!is_within(outer, parser->block)) {
        const struct block_syntax *syntax = &block_syntax[parser->block];
        unsigned line = parser->open[parser->block].line;
        if (line) {
            struct finding *finding = reader_refuse(parser->reader, RULE_SYNTAX, line,
                                                    "This %s has no %s", syntax->name, syntax->end);
            const char *blanks;
            int indent = indentation_of(parser, line, &blanks);
            if (parser->token.starts_line)
                edits_insert(finding_fix(finding, "add %s", syntax->end), CONFIG_POLICY,
                             parser->last.line + 1, "%.*s%s", indent, blanks, syntax->end);
        }
        leave(parser, parser->last.line);
    }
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
    if (!is_within(parser->block, block)) {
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

static bool read_field(struct policy_parser *parser)
{
    enum field field = parser->token.which;
    const struct field_syntax *syntax = &field_syntax[field];
    unsigned line = parser->token.line;
    if (!place_field(parser, syntax))
        return false;
    if (syntax->once && parser->fields_seen >> field & 1)
        reader_refuse(parser->reader, RULE_SYNTAX, line, "This %s has a second %s",
                      block_syntax[parser->block].name, syntax->name);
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

/* The word that the line goes on with, whatever keywords OpenSM would see in it. */
static struct slice next_word(const struct policy_parser *parser)
{
    struct slice rest = parser_rest_of_line(parser), word = {rest.at, 0};
    while (word.length < rest.length && !strchr(" \t:=", rest.at[word.length]))
        word.length++;
    return word.length ? word : rest;
}

static void refuse_unknown(struct policy_parser *parser)
{
    unsigned line = parser->token.line;
    struct slice word = next_word(parser);
    struct token guess = {TOKEN_END};
    if (parser->token.starts_line && !parser->reader->overflow.count)
        guess = guess_keyword(parser, slice_label(word).text);

    if (!parser->token.starts_line) {
        reader_refuse(parser->reader, RULE_SYNTAX, line,
                      "\"%s\" is left over at the end of the line",
                      slice_label(parser_rest_of_line(parser)).text);
    } else if (!guess.kind && parser->block == BLOCK_ULPS) {
        parser_unknown_ulp(parser);
    } else if (!guess.kind) {
        reader_refuse(parser->reader, RULE_SYNTAX, line, "\"%s\" is not a keyword %s%s",
                      slice_label(word).text,
                      parser->block == BLOCK_FILE ? "that opens a section" : "of ",
                      parser->block == BLOCK_FILE ? "" : block_syntax[parser->block].name);
    } else {
        struct label right =
            label_printf("%s%s", guess.text.at, guess.kind == TOKEN_FIELD ? ": " : "");
        struct finding *finding = reader_refuse(
            parser->reader, RULE_SYNTAX, line, "\"%s\" should be \"%s%s\"", slice_label(word).text,
            guess.text.at, guess.kind == TOKEN_FIELD ? ":" : "");
        if (guess.kind == TOKEN_FIELD)
            word.length += strspn(word.at + word.length, " \t:=");
        reader_fix(parser->reader, finding, word, right.text);
    }
    if (guess.kind == TOKEN_OPEN)
        open_block(parser, guess.which);
    else if (guess.kind == TOKEN_CLOSE)
        close_block(parser, guess.which);
    parser_advance(parser);
}

/* `qos-level-nam` is the keyword `qos-level` and some text to OpenSM, and a slip to anyone else. */
static bool is_part_of_word(const struct policy_parser *parser)
{
    const struct token *token = &parser->token;
    char next = token->text.at[token->text.length];
    if (token->kind == TOKEN_END || token->kind >= TOKEN_FIELD || strchr(" \t\r\n#", next))
        return false;
    struct lexer lexer = parser->lexer;
    return lexer_next(&lexer).kind < TOKEN_OPEN;
}

static bool read_statement(struct policy_parser *parser)
{
    enum token_kind kind = is_part_of_word(parser) ? TOKEN_TEXT : parser->token.kind;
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
    policy_resolve(reader, policy);
    policy->dropped = reader->refused_at;
}
