/* qos-policy.conf's words and tokens, and its parser's state. Private to qos/config/. */
#pragma once

#include "reader.h"

/* The first seven are enum policy_section's. */
enum block {
    BLOCK_GROUPS,
    BLOCK_SETUP,
    BLOCK_VLARB_TABLES,
    BLOCK_SL2VL_TABLES,
    BLOCK_LEVELS,
    BLOCK_RULES,
    BLOCK_ULPS,
    BLOCK_GROUP,
    BLOCK_VLARB_SCOPE,
    BLOCK_SL2VL_SCOPE,
    BLOCK_LEVEL,
    BLOCK_RULE,
    BLOCK_FILE,
};

struct block_syntax {
    const char *name, *end;
    enum block parent;
};

enum field {
    FIELD_NAME,
    FIELD_USE,
    FIELD_PORT_GUID,
    FIELD_PORT_NAME,
    FIELD_PARTITION,
    FIELD_NODE_TYPE,
    FIELD_PKEY,
    FIELD_GROUP,
    FIELD_ACROSS,
    FIELD_ACROSS_FROM,
    FIELD_ACROSS_TO,
    FIELD_FROM,
    FIELD_TO,
    FIELD_VLARB_HIGH,
    FIELD_VLARB_LOW,
    FIELD_HIGH_LIMIT,
    FIELD_SL2VL_TABLE,
    FIELD_SL,
    FIELD_MTU_LIMIT,
    FIELD_RATE_LIMIT,
    FIELD_PACKET_LIFE,
    FIELD_PATH_BITS,
    FIELD_QOS_CLASS,
    FIELD_SOURCE,
    FIELD_DESTINATION,
    FIELD_SERVICE_ID,
    FIELD_LEVEL_NAME,
    FIELD_COUNT,
};

/* How the rest of a field's line is read. */
enum line_mode {
    MODE_PLAIN,
    MODE_NAMES,       /* digits, dashes and colons are text */
    MODE_DESCRIPTION, /* so are blanks, commas and keywords */
    MODE_NODE_TYPES,
};

struct field_syntax {
    const char *name;
    unsigned blocks; /* bit n: it may stand in block n */
    enum line_mode mode;
    bool once;
};

/* What the numbers of a ULP rule are. */
enum selector {
    SELECT_NOTHING,
    SELECT_PORT_NUM,
    SELECT_SERVICE_ID,
    SELECT_PKEY,
    SELECT_TARGET,
    SELECT_SOURCE,
    SELECT_BOTH_ENDS,
    SELECTORS,
};

struct ulp_syntax {
    const char *name;
    unsigned selectors; /* bit n: it takes selector n */
};

extern const struct block_syntax block_syntax[BLOCK_FILE];
extern const struct field_syntax field_syntax[FIELD_COUNT];
extern const struct ulp_syntax ulp_syntax[ULP_ANY + 1];
extern const char *const selector_names[SELECTORS];

/* The last four are the keywords, which OpenSM finds in the middle of a word too. */
enum token_kind {
    TOKEN_END,
    TOKEN_TEXT, /* one character, or a quotation */
    TOKEN_NUMBER,
    TOKEN_MARK,      /* one of - : , * */
    TOKEN_NODE_TYPE, /* `which` is its NODES_* bits */
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_FIELD, /* with its colon */
    TOKEN_ULP,   /* with its colon or its selector */
};

struct token {
    enum token_kind kind;
    struct slice text;
    unsigned line, which;
    enum selector selector;
    bool starts_line, follows_blank;
};

struct lexer {
    const char *at, *end;
    unsigned line;
    enum line_mode mode;
    bool mid_line;
};

struct token lexer_next(struct lexer *lexer);

struct policy_parser {
    struct reader *reader;
    struct policy *policy;
    struct lexer lexer;
    struct token token; /* the next one to be dealt with */
    struct token last;

    enum block block;
    struct open_block {
        unsigned line;    /* 0 if its keyword is missing */
        bool has_content; /* or has had a fault, which may be why it seems empty */
    } open[BLOCK_FILE + 1];
    /* The group, scope, level or rule being read is the last of its kind. */
    uint32_t fields_seen;
    bool item_faulty;
    /* A slip has cost such a name, so one that is missed later is no news. */
    bool lost_group_name, lost_level_name;
};

void parser_advance(struct policy_parser *parser);
bool parser_accept(struct policy_parser *parser, char mark);
void parser_skip_line(struct policy_parser *parser, unsigned line);
/* The line from the next token up to its comment. */
struct slice parser_rest_of_line(const struct policy_parser *parser);

/* These report what they miss, and then give false. */
bool parser_expected(struct policy_parser *parser, const char *what);
bool parser_number(struct policy_parser *parser, uint64_t *number);
bool parser_ranges(struct policy_parser *parser, struct ranges *ranges);
bool parser_pkeys(struct policy_parser *parser, struct ranges *pkeys);
bool parser_name(struct policy_parser *parser, enum field field, struct policy_name *name);
bool parser_names(struct policy_parser *parser, enum field field, struct policy_names *names);

/* The value of a field of the open item. */
bool parser_field(struct policy_parser *parser, enum field field);
bool parser_ulp(struct policy_parser *parser);
void parser_unknown_ulp(struct policy_parser *parser);
/* Ties names to groups and levels, once the whole file is read. */
void policy_resolve(const struct policy_parser *parser);

bool block_is_within(enum block inner, enum block outer);
/* For the line that the next token begins, read as `written`: the keyword that fits the following
 * lines better; TOKEN_TEXT if they are best without the line, and TOKEN_END if nothing is better.
 */
struct token policy_meant_keyword(const struct policy_parser *parser, const struct token *written);

uint64_t policy_name_hash(const char *name);
void match_rule_free(struct match_rule *rule);

#define LAST_OF(vec) (&(vec).at[(vec).count - 1])
