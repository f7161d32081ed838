/* What a line that breaks the nesting was meant to be: the reading after which the next statements
 * have the fewest faults. Taken at its word, one wrong keyword would make all of them wrong. */
#include "policy_syntax.h"

#include <sys/param.h>

enum {
    STATEMENTS_AHEAD = 24,
    TOKENS_AHEAD = 1000,
    MOST_SLIPS = 100, /* a file with more findings is no policy, and not worth the work */
};

struct lookahead {
    size_t count;
    struct token statements[STATEMENTS_AHEAD];
};

bool block_is_within(enum block inner, enum block outer)
{
    while (inner != outer && inner != BLOCK_FILE)
        inner = block_syntax[inner].parent;
    return inner == outer;
}

/* How many keywords it takes to get from one block to another. */
static unsigned distance(enum block from, enum block to)
{
    unsigned keywords = 0;
    for (; !block_is_within(to, from); from = block_syntax[from].parent)
        keywords++;
    for (; to != from; to = block_syntax[to].parent)
        keywords++;
    return keywords;
}

static enum block home_of_field(enum block block, enum field field)
{
    for (enum block item = BLOCK_GROUP; item < BLOCK_FILE; item++)
        if (field_syntax[field].blocks >> item & 1 && block_syntax[item].parent == block)
            return item;
    return block;
}

/* Moves on as the parser would, and counts the faults. */
static unsigned take(enum block *block, const struct token *statement)
{
    enum block from = *block, which = statement->which;
    switch (statement->kind) {
    case TOKEN_OPEN:
        *block = which;
        return distance(from, block_syntax[which].parent);
    case TOKEN_CLOSE:
        if (!block_is_within(from, which))
            return 1;
        *block = block_syntax[which].parent;
        return distance(from, which);
    case TOKEN_FIELD:
        *block = home_of_field(from, statement->which);
        return !(field_syntax[statement->which].blocks >> from & 1);
    case TOKEN_ULP:
        return distance(from, *block = BLOCK_ULPS);
    case TOKEN_END:
        return distance(from, *block = BLOCK_FILE);
    default:
        return 0;
    }
}

static void look_ahead(const struct policy_parser *parser, struct lookahead *ahead)
{
    struct lexer lexer = parser->lexer;
    ahead->count = 0;
    for (unsigned i = 0; i < TOKENS_AHEAD && ahead->count < STATEMENTS_AHEAD; i++) {
        struct token token = lexer_next(&lexer);
        if (token.kind == TOKEN_END ||
            (token.kind >= TOKEN_OPEN && token.line > parser->token.line))
            ahead->statements[ahead->count++] = token;
        if (token.kind == TOKEN_END)
            break;
    }
}

static unsigned faults_after(enum block block, const struct token *first,
                             const struct lookahead *ahead)
{
    unsigned faults = take(&block, first);
    for (size_t i = 0; i < ahead->count; i++)
        faults += take(&block, &ahead->statements[i]);
    return faults;
}

/* An item with no field lacks some, which is one more fault. */
static bool leaves_empty_item(const struct policy_parser *parser, const struct token *written,
                              const struct lookahead *ahead)
{
    if (written->kind != TOKEN_OPEN)
        return false;
    bool repeats = parser->last.kind == TOKEN_OPEN && written->which == parser->last.which;
    return repeats || (written->which >= BLOCK_GROUP && ahead->count &&
                       ahead->statements->kind != TOKEN_FIELD);
}

struct token policy_meant_keyword(const struct policy_parser *parser, const struct token *written)
{
    struct token meant = {TOKEN_END}, nothing = {TOKEN_TEXT};
    struct lookahead ahead;
    if (parser->reader->findings.count > MOST_SLIPS)
        return meant;
    look_ahead(parser, &ahead);
    /* Any other reading is a fault itself, as is a word that is no keyword. */
    unsigned fewest = faults_after(parser->block, written, &ahead) + (written->kind == TOKEN_TEXT) +
                      leaves_empty_item(parser, written, &ahead);
    /* A keyword that may stand here is to blame for later faults only if another mends them all. */
    if (written->kind != TOKEN_TEXT && !take(&(enum block){parser->block}, written))
        fewest = MIN(fewest, 2);
    if (1 + faults_after(parser->block, &nothing, &ahead) < fewest) {
        fewest = 1 + faults_after(parser->block, &nothing, &ahead);
        meant = nothing;
    }
    for (enum block block = 0; written->kind < TOKEN_FIELD && block < BLOCK_FILE; block++) {
        bool closes = block == parser->block;
        const char *name = closes ? block_syntax[block].end : block_syntax[block].name;
        struct token other = {
            closes ? TOKEN_CLOSE : TOKEN_OPEN, {name, strlen(name)}, .which = block};
        unsigned faults = 1 + faults_after(parser->block, &other, &ahead);
        if ((closes || block_syntax[block].parent == parser->block) && faults < fewest) {
            fewest = faults;
            meant = other;
        }
    }
    return meant;
}
