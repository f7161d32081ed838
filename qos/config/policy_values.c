/* The kinds of value in a policy: numbers, ranges and names. */
#include "policy_syntax.h"

#include <ctype.h>

void parser_advance(struct policy_parser *parser)
{
    parser->last = parser->token;
    parser->token = lexer_next(&parser->lexer);
}

static bool is_mark(const struct token *token, char mark)
{
    return token->kind == TOKEN_MARK && *token->text.at == mark;
}

bool parser_accept(struct policy_parser *parser, char mark)
{
    bool found = is_mark(&parser->token, mark);
    if (found)
        parser_advance(parser);
    return found;
}

void parser_skip_line(struct policy_parser *parser, unsigned line)
{
    while (parser->token.kind != TOKEN_END && parser->token.line <= line)
        parser_advance(parser);
}

struct slice parser_rest_of_line(const struct policy_parser *parser)
{
    enum {
        MORE_THAN_A_MESSAGE_NEEDS = 256
    };
    struct slice line = document_line(parser->reader->document, parser->token.line);
    const char *from = parser->token.text.at, *end = line.at + line.length;
    if (parser->token.kind == TOKEN_END || from > end)
        return (struct slice){from, 0};
    if (end - from > MORE_THAN_A_MESSAGE_NEEDS)
        end = from + MORE_THAN_A_MESSAGE_NEEDS;
    return slice_trim(slice_code(slice_between(from, end)));
}

bool parser_expected(struct policy_parser *parser, const char *what)
{
    const struct token *token = &parser->token, *last = &parser->last;
    if (token->starts_line) {
        struct finding *finding =
            reader_refuse(parser->reader, RULE_SYNTAX, last->line, "%s is missing after \"%s\"",
                          what, slice_label(slice_trim(last->text)).text);
        if (is_mark(last, ',')) {
            reader_fix(parser->reader, finding, last->text, "");
            finding_fix(finding, "take out the last comma");
        }
        return false;
    }
    struct finding *finding =
        reader_refuse(parser->reader, RULE_SYNTAX, token->line, "Expected %s, not \"%s\"", what,
                      slice_label(parser_rest_of_line(parser)).text);
    if (last->kind == TOKEN_ULP && last->selector && strchr("=:", *token->text.at)) {
        const char *after = token->text.at + 1 + strspn(token->text.at + 1, " \t");
        reader_fix(parser->reader, finding, slice_between(last->text.at + last->text.length, after),
                   " ");
        finding_fix(finding, "write a blank in place of the \"%c\"", *token->text.at);
    }
    return false;
}

bool parser_number(struct policy_parser *parser, uint64_t *number)
{
    if (parser->token.kind != TOKEN_NUMBER)
        return parser_expected(parser, "a number");
    reader_check_octal(parser->reader, parser->token.line, parser->token.text);
    slice_number(parser->token.text, number);
    parser_advance(parser);
    return true;
}

static bool read_ranges(struct policy_parser *parser, struct ranges *ranges, uint64_t mask)
{
    do {
        uint64_t low = 0;
        if (!parser_number(parser, &low))
            return false;
        uint64_t high = low;
        if (parser_accept(parser, '-') && !parser_number(parser, &high))
            return false;
        if (mask == PKEY_MASK && (low > UINT16_MAX || high > UINT16_MAX))
            reader_report(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                          "A pkey has 16 bits, so OpenSM reads this one as 0x%04x",
                          (unsigned)((low > UINT16_MAX ? low : high) & mask));
        ranges_add(ranges, low & mask, high & mask);
    } while (parser_accept(parser, ','));
    return true;
}

bool parser_ranges(struct policy_parser *parser, struct ranges *ranges)
{
    return read_ranges(parser, ranges, UINT64_MAX);
}

bool parser_pkeys(struct policy_parser *parser, struct ranges *pkeys)
{
    return read_ranges(parser, pkeys, PKEY_MASK);
}

/* OpenSM joins a line of bare words to the name before it. Any other line is a fault of its own. */
static bool line_continues_name(const struct policy_parser *parser)
{
    struct lexer lexer = parser->lexer;
    struct token token;
    do
        token = lexer_next(&lexer);
    while (token.kind == TOKEN_TEXT && !token.starts_line);
    if (!token.starts_line)
        return token.kind > TOKEN_OPEN || is_mark(&token, ',');
    return policy_meant_keyword(parser, &parser->token).kind != TOKEN_CLOSE;
}

struct characters {
    char *at;
    size_t count, capacity;
};

static void append_token(struct characters *text, const struct token *token)
{
    bool quoted = token->text.length > 1 && *token->text.at == '"';
    for (size_t i = quoted; i < token->text.length - quoted; i++)
        *vec_add(text) = token->text.at[i];
}

static void fix_by_quoting(struct policy_parser *parser, struct finding *finding, struct slice name)
{
    if (memchr(name.at, '"', name.length) || name.length > 100)
        return;
    reader_fix(parser->reader, finding, name,
               label_printf("\"%.*s\"", (int)name.length, name.at).text);
    if (finding->fix.description)
        finding_fix(finding, "put the name in double quotes");
}

static bool refuse_keyword_in_name(struct policy_parser *parser, const struct token *first)
{
    struct slice rest = parser_rest_of_line(parser), tail = slice_trim(slice_cut(&rest, ','));
    struct finding *finding = reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line,
                                            "The name has the keyword %s in it",
                                            slice_label(slice_trim(parser->token.text)).text);
    fix_by_quoting(parser, finding, slice_between(first->text.at, tail.at + tail.length));
    return false;
}

static void review_name(struct policy_parser *parser, enum field field, const struct token *first,
                        const char *name)
{
    struct slice written =
        slice_between(first->text.at, parser->last.text.at + parser->last.text.length);
    bool joined = field != FIELD_USE && parser->last.line > first->line;
    parser->lost_group_name |= joined;
    parser->lost_level_name |= joined;
    if (joined && memchr(first->text.at, '\n', first->text.length))
        reader_report(parser->reader, RULE_SYNTAX, first->line,
                      "The quotation is not closed, so OpenSM takes all up to line %u for the name",
                      parser->last.line);
    else if (joined)
        reader_report(parser->reader, RULE_SYNTAX, parser->last.line,
                      "OpenSM joins this line to the name before it, which becomes \"%.80s\"",
                      name);
    else if ((field == FIELD_PORT_NAME || field == FIELD_PARTITION) && *written.at != '"' &&
             written.length > strlen(name))
        fix_by_quoting(parser,
                       reader_report(parser->reader, RULE_UNQUOTED_NAME, first->line,
                                     "OpenSM takes the blanks out of %s and looks for %.80s",
                                     slice_label(written).text, name),
                       written);
}

bool parser_name(struct policy_parser *parser, enum field field, struct policy_name *name)
{
    const struct token first = parser->token, *token = &parser->token;
    struct characters text = {0};
    bool any = false;
    while (token->kind == TOKEN_TEXT && (!token->starts_line || line_continues_name(parser))) {
        if (field == FIELD_USE && token->follows_blank && any)
            *vec_add(&text) = ' ';
        append_token(&text, token);
        parser_advance(parser);
        any = true;
    }
    while (text.count && isspace((unsigned char)*LAST_OF(text)))
        text.count--;
    *vec_add(&text) = '\0';
    *name = (struct policy_name){xstrdup(text.at + strspn(text.at, " \t")), first.line, NOT_GIVEN};
    free(text.at);

    if (token->kind >= TOKEN_OPEN && !token->starts_line && !(any && token->follows_blank))
        return refuse_keyword_in_name(parser, &first);
    if (!any)
        return parser_expected(parser, field == FIELD_USE ? "a description" : "a name");
    review_name(parser, field, &first, name->text);
    return true;
}

bool parser_names(struct policy_parser *parser, enum field field, struct policy_names *names)
{
    do {
        struct policy_name name;
        if (!parser_name(parser, field, &name)) {
            free(name.text);
            return false;
        }
        *vec_add(names) = name;
    } while (parser_accept(parser, ','));
    return true;
}
