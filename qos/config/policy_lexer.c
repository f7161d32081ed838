#include "policy_syntax.h"

#include <ctype.h>

#define BLOCK(name, parent)                                                                        \
    {                                                                                              \
        name, "end-" name, parent                                                                  \
    }

const struct block_syntax block_syntax[BLOCK_FILE] = {
    [BLOCK_GROUPS] = BLOCK("port-groups", BLOCK_FILE),
    [BLOCK_SETUP] = BLOCK("qos-setup", BLOCK_FILE),
    [BLOCK_VLARB_TABLES] = BLOCK("vlarb-tables", BLOCK_SETUP),
    [BLOCK_SL2VL_TABLES] = BLOCK("sl2vl-tables", BLOCK_SETUP),
    [BLOCK_LEVELS] = BLOCK("qos-levels", BLOCK_FILE),
    [BLOCK_RULES] = BLOCK("qos-match-rules", BLOCK_FILE),
    [BLOCK_ULPS] = BLOCK("qos-ulps", BLOCK_FILE),
    [BLOCK_GROUP] = BLOCK("port-group", BLOCK_GROUPS),
    [BLOCK_VLARB_SCOPE] = BLOCK("vlarb-scope", BLOCK_VLARB_TABLES),
    [BLOCK_SL2VL_SCOPE] = BLOCK("sl2vl-scope", BLOCK_SL2VL_TABLES),
    [BLOCK_LEVEL] = BLOCK("qos-level", BLOCK_LEVELS),
    [BLOCK_RULE] = BLOCK("qos-match-rule", BLOCK_RULES),
};

enum {
    IN_GROUP = 1 << BLOCK_GROUP,
    IN_VLARB = 1 << BLOCK_VLARB_SCOPE,
    IN_SL2VL = 1 << BLOCK_SL2VL_SCOPE,
    IN_LEVEL = 1 << BLOCK_LEVEL,
    IN_RULE = 1 << BLOCK_RULE,
};

const struct field_syntax field_syntax[FIELD_COUNT] = {
    [FIELD_NAME] = {"name", IN_GROUP | IN_LEVEL, MODE_NAMES, .once = true},
    [FIELD_USE] = {"use", IN_GROUP | IN_LEVEL | IN_RULE, MODE_DESCRIPTION, .once = true},
    [FIELD_PORT_GUID] = {"port-guid", IN_GROUP},
    [FIELD_PORT_NAME] = {"port-name", IN_GROUP, MODE_NAMES},
    [FIELD_PARTITION] = {"partition", IN_GROUP, MODE_NAMES},
    [FIELD_NODE_TYPE] = {"node-type", IN_GROUP, MODE_NODE_TYPES},
    [FIELD_PKEY] = {"pkey", IN_GROUP | IN_LEVEL | IN_RULE},
    [FIELD_GROUP] = {"group", IN_VLARB | IN_SL2VL, MODE_NAMES},
    [FIELD_ACROSS] = {"across", IN_VLARB | IN_SL2VL, MODE_NAMES},
    [FIELD_ACROSS_FROM] = {"across-from", IN_SL2VL, MODE_NAMES},
    [FIELD_ACROSS_TO] = {"across-to", IN_SL2VL, MODE_NAMES},
    [FIELD_FROM] = {"from", IN_SL2VL},
    [FIELD_TO] = {"to", IN_SL2VL},
    [FIELD_VLARB_HIGH] = {"vlarb-high", IN_VLARB},
    [FIELD_VLARB_LOW] = {"vlarb-low", IN_VLARB},
    [FIELD_HIGH_LIMIT] = {"vl-high-limit", IN_VLARB},
    [FIELD_SL2VL_TABLE] = {"sl2vl-table", IN_SL2VL, .once = true},
    [FIELD_SL] = {"sl", IN_LEVEL, .once = true},
    [FIELD_MTU_LIMIT] = {"mtu-limit", IN_LEVEL, .once = true},
    [FIELD_RATE_LIMIT] = {"rate-limit", IN_LEVEL, .once = true},
    [FIELD_PACKET_LIFE] = {"packet-life", IN_LEVEL, .once = true},
    [FIELD_PATH_BITS] = {"path-bits", IN_LEVEL},
    [FIELD_QOS_CLASS] = {"qos-class", IN_RULE},
    [FIELD_SOURCE] = {"source", IN_RULE, MODE_NAMES},
    [FIELD_DESTINATION] = {"destination", IN_RULE, MODE_NAMES},
    [FIELD_SERVICE_ID] = {"service-id", IN_RULE},
    [FIELD_LEVEL_NAME] = {"qos-level-name", IN_RULE, MODE_NAMES, .once = true},
};

const struct ulp_syntax ulp_syntax[ULP_ANY + 1] = {
    [ULP_DEFAULT] = {"default", 1 << SELECT_NOTHING},
    [ULP_SDP] = {"sdp", 1 << SELECT_NOTHING | 1 << SELECT_PORT_NUM},
    [ULP_RDS] = {"rds", 1 << SELECT_NOTHING | 1 << SELECT_PORT_NUM},
    [ULP_ISER] = {"iser", 1 << SELECT_NOTHING | 1 << SELECT_PORT_NUM},
    [ULP_IPOIB] = {"ipoib", 1 << SELECT_NOTHING | 1 << SELECT_PKEY},
    [ULP_SRP] = {"srp", 1 << SELECT_TARGET},
    [ULP_ANY] = {"any", 1 << SELECT_SERVICE_ID | 1 << SELECT_PKEY | 1 << SELECT_TARGET |
                            1 << SELECT_SOURCE | 1 << SELECT_BOTH_ENDS},
};

const char *const selector_names[SELECTORS] = {
    "",
    "port-num",
    "service-id",
    "pkey",
    "target-port-guid",
    "source-port-guid",
    "source-target-port-guid",
};

/* These give where the match ends, or NULL; they pass a NULL on. The text ends in a NUL. */
static const char *after_word(const char *at, const char *word)
{
    return at && *at == *word && !strncmp(at, word, strlen(word)) ? at + strlen(word) : NULL;
}

static const char *after_any_case(const char *at, const char *word)
{
    return (*at | ' ') == *word && !strncasecmp(at, word, strlen(word)) ? at + strlen(word) : NULL;
}

static const char *after_mark(const char *at, char mark)
{
    if (!at)
        return NULL;
    at += strspn(at, " \t");
    return *at == mark ? at + 1 + strspn(at + 1, " \t") : NULL;
}

/* The longest match wins. */
static void offer(struct token *token, const char *end, enum token_kind kind, unsigned which,
                  enum selector selector)
{
    if (!end || (size_t)(end - token->text.at) <= token->text.length)
        return;
    token->text.length = end - token->text.at;
    token->kind = kind;
    token->which = which;
    token->selector = selector;
}

static void offer_ulps(struct token *token)
{
    for (enum ulp ulp = ULP_DEFAULT; ulp <= ULP_ANY; ulp++) {
        const char *end = after_any_case(token->text.at, ulp_syntax[ulp].name);
        for (enum selector selector = 0; end && selector < SELECTORS; selector++)
            if (ulp_syntax[ulp].selectors >> selector & 1)
                offer(token,
                      selector ? after_word(after_mark(end, ','), selector_names[selector])
                               : after_mark(end, ':'),
                      TOKEN_ULP, ulp, selector);
    }
}

static void offer_keywords(struct token *token, enum line_mode mode)
{
    static const struct {
        const char *name;
        unsigned bits;
    } node_types[] = {{"ca", NODES_CA},
                      {"switch", NODES_SWITCH},
                      {"router", NODES_ROUTER},
                      {"all", NODES_ALL},
                      {"self", NODES_SELF}};
    const char *at = token->text.at;
    for (enum block block = 0; block < BLOCK_FILE; block++) {
        offer(token, after_word(at, block_syntax[block].name), TOKEN_OPEN, block, 0);
        offer(token, after_word(at, block_syntax[block].end), TOKEN_CLOSE, block, 0);
    }
    for (enum field field = 0; field < FIELD_COUNT; field++)
        offer(token, after_mark(after_word(at, field_syntax[field].name), ':'), TOKEN_FIELD, field,
              0);
    offer_ulps(token);
    for (size_t i = 0; mode == MODE_NODE_TYPES && i < COUNT_OF(node_types); i++)
        offer(token, after_any_case(at, node_types[i].name), TOKEN_NODE_TYPE, node_types[i].bits,
              0);
}

static const char *after_number(const char *at)
{
    if (*at == '0' && (at[1] | ' ') == 'x' && isxdigit((unsigned char)at[2]))
        return at + 2 + strspn(at + 2, "0123456789abcdefABCDEF");
    return at + strspn(at, "0123456789");
}

/* Carriage returns and a last comment with no line feed pass here, and are reported elsewhere. */
static bool skip_space(struct lexer *lexer)
{
    const char *start = lexer->at;
    for (; lexer->at < lexer->end; lexer->at++) {
        char c = *lexer->at;
        if (c == '#') {
            const char *end = memchr(lexer->at, '\n', lexer->end - lexer->at);
            lexer->at = (end ? end : lexer->end) - 1;
        } else if (c == '\n') {
            lexer->line++;
            lexer->mode = MODE_PLAIN;
            lexer->mid_line = false;
        } else if (c != ' ' && c != '\t' &&
                   (c != '\r' || (lexer->at[1] != '\n' && lexer->at + 1 < lexer->end))) {
            break;
        }
    }
    return lexer->at > start;
}

static void read_quotation(struct lexer *lexer, struct token *token)
{
    const char *close = memchr(lexer->at + 1, '"', lexer->end - lexer->at - 1);
    if (!close)
        return;
    token->text = slice_between(lexer->at, close + 1);
    for (const char *at = lexer->at; at < close; at++)
        lexer->line += *at == '\n';
}

struct token lexer_next(struct lexer *lexer)
{
    bool follows_blank = skip_space(lexer);
    struct token token = {TOKEN_TEXT,
                          {lexer->at, 1},
                          lexer->line,
                          .starts_line = !lexer->mid_line,
                          .follows_blank = follows_blank};
    if (lexer->at == lexer->end)
        return (struct token){TOKEN_END, {lexer->at, 0}, lexer->line, .starts_line = true};

    unsigned char c = *lexer->at;
    bool is_text = lexer->mode == MODE_NAMES || lexer->mode == MODE_DESCRIPTION;
    if (c == '"') {
        read_quotation(lexer, &token);
    } else if (isdigit(c)) {
        token.text = slice_between(lexer->at, after_number(lexer->at));
        token.kind = is_text ? TOKEN_TEXT : TOKEN_NUMBER;
    } else if (c == ',' ? lexer->mode != MODE_DESCRIPTION : c && !is_text && strchr("-:*", c)) {
        token.kind = TOKEN_MARK;
    } else if (isalpha(c) && lexer->mode != MODE_DESCRIPTION) {
        offer_keywords(&token, lexer->mode);
    }
    if (token.kind == TOKEN_FIELD && field_syntax[token.which].mode)
        lexer->mode = field_syntax[token.which].mode;
    lexer->at += token.text.length;
    lexer->mid_line = true;
    return token;
}
