/* The lines of qos-ulps, each of which stands for a match rule and a level. */
#include "policy_syntax.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    SDP_SERVICES = 0x10000,
    RDMA_CM_SERVICES = 0x1060000, /* plus a TCP port */
    RDS_PORT = 0x48ca,
    ISER_PORT = 0xcbc,
};

static void add_implied_condition(struct match_rule *rule)
{
    unsigned service = RDMA_CM_SERVICES + (rule->ulp == ULP_RDS ? RDS_PORT : ISER_PORT);
    if (rule->ulp == ULP_SDP)
        ranges_add(&rule->service_ids, SDP_SERVICES, SDP_SERVICES + UINT16_MAX);
    else if (rule->ulp == ULP_IPOIB)
        ranges_add(&rule->pkeys, PKEY_DEFAULT, PKEY_DEFAULT);
    else if (rule->ulp != ULP_DEFAULT)
        ranges_add(&rule->service_ids, service, service);
}

static bool read_port_numbers(struct policy_parser *parser, struct match_rule *rule)
{
    bool read = parser_ranges(parser, &rule->service_ids);
    uint64_t base = rule->ulp == ULP_SDP ? SDP_SERVICES : RDMA_CM_SERVICES;
    vec_each (range, &rule->service_ids) {
        if (range->high > UINT16_MAX)
            reader_refuse(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                          "port-num is %" PRIu64 ", but the most is 65535", range->high);
        *range = (struct range){base + (uint16_t)range->low, base + (uint16_t)range->high};
        if (range->high < range->low)
            range->high = base + UINT16_MAX;
    }
    return read;
}

static bool read_selector(struct policy_parser *parser, enum selector selector,
                          struct match_rule *rule)
{
    if (selector == SELECT_PORT_NUM)
        return read_port_numbers(parser, rule);
    if (selector == SELECT_SERVICE_ID)
        return parser_ranges(parser, &rule->service_ids);
    if (selector == SELECT_PKEY)
        return parser_pkeys(parser, &rule->pkeys);
    if (selector == SELECT_SOURCE)
        return parser_ranges(parser, &rule->source_guids);
    bool read = parser_ranges(parser, &rule->destination_guids);
    if (selector == SELECT_BOTH_ENDS)
        vec_each (range, &rule->destination_guids)
            *vec_add(&rule->source_guids) = *range;
    return read;
}

static bool read_rule(struct policy_parser *parser, struct match_rule *rule)
{
    struct token first = parser->token;
    parser_advance(parser);
    if (!first.selector)
        add_implied_condition(rule);
    else if (!read_selector(parser, first.selector, rule))
        return false;

    struct slice text =
        slice_between(first.text.at, parser->last.text.at + parser->last.text.length);
    rule->use =
        first.selector ? xstrndup(text.at, text.length) : xstrdup(ulp_syntax[rule->ulp].name);
    if (first.selector && !parser_accept(parser, ':'))
        return parser_expected(parser, "a colon and the SL");
    uint64_t sl;
    if (!parser_number(parser, &sl))
        return false;
    if (sl >= SL_COUNT) {
        reader_refuse(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                      "The SL is %" PRIu64 ", but the most is 15", sl);
        return false;
    }
    rule->block.lines = (struct span){first.line, parser->last.line};
    rule->own_level = (struct qos_level){{rule->block.lines}, rule->use, NULL,     (int)sl,
                                         NOT_GIVEN,           NOT_GIVEN, NOT_GIVEN};
    return true;
}

static void set_default(struct policy_parser *parser, const struct match_rule *rule)
{
    struct match_rule *old = &parser->policy->ulp_default;
    if (old->ulp) {
        struct finding *finding = reader_report(
            parser->reader, RULE_DUPLICATE_KEY, old->block.lines.first,
            "default is set again on line %u, so this line has no effect", rule->block.lines.first);
        if (old->block.lines.last < rule->block.lines.first &&
            old->block.lines.first > parser->open[BLOCK_ULPS].line)
            edits_delete(finding_fix(finding, "delete the line"), CONFIG_POLICY, old->block.lines);
    }
    match_rule_free(old);
    *old = *rule;
}

bool parser_ulp(struct policy_parser *parser)
{
    struct match_rule rule = {.ulp = parser->token.which, .level_name.index = NOT_GIVEN};
    if (!read_rule(parser, &rule)) {
        match_rule_free(&rule);
        return false;
    }
    if (rule.ulp == ULP_DEFAULT)
        set_default(parser, &rule);
    else
        *vec_add(&parser->policy->rules) = rule;
    return true;
}

/* Protocols that people expect a keyword for, and the port that each listens on. */
static unsigned port_of_protocol(const char *name)
{
    static const struct {
        const char *name;
        unsigned port;
    } protocols[] = {{"lustre", 987},  {"lnet", 987},     {"o2ib", 987},  {"nvme", 4420},
                     {"nvmeof", 4420}, {"nvme-of", 4420}, {"nfs", 20049}, {"nfsrdma", 20049}};
    for (size_t i = 0; i < COUNT_OF(protocols); i++)
        if (!strcasecmp(name, protocols[i].name))
            return protocols[i].port;
    return 0;
}

static void refuse_selector(struct policy_parser *parser, enum ulp ulp, struct slice rest)
{
    struct slice word = {rest.at, 0};
    while (word.length < rest.length && strchr(", \t", rest.at[word.length]))
        word.length++;
    struct slice gap = word;
    word.at += gap.length;
    word.length = strspn(word.at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-");
    struct label typed = slice_label(word), forms = {""};
    struct suggestion suggestion = {typed.text};
    for (enum selector selector = 0; selector < SELECTORS; selector++) {
        if (!(ulp_syntax[ulp].selectors >> selector & 1))
            continue;
        forms = label_printf("%s%s\"%s%s\"", forms.text, *forms.text ? " or " : "",
                             selector ? ", " : ": SL", selector_names[selector]);
        if (selector)
            suggestion_offer(&suggestion, selector_names[selector]);
    }
    struct finding *finding =
        reader_refuse(parser->reader, RULE_SYNTAX, parser->token.line, "%s must be followed by %s",
                      ulp_syntax[ulp].name, forms.text);
    if (suggestion.best)
        reader_fix(parser->reader, finding, slice_between(gap.at, word.at + word.length),
                   label_printf(", %s", suggestion.best).text);
}

void parser_unknown_ulp(struct policy_parser *parser)
{
    struct slice line = parser_rest_of_line(parser), word = {line.at, 0};
    while (word.length < line.length && !strchr(" \t,:=", line.at[word.length]))
        word.length++;
    struct slice rest = slice_between(word.at + word.length, line.at + line.length);
    struct label typed = slice_label(word.length ? word : line);
    struct suggestion suggestion = {typed.text};
    for (enum ulp ulp = ULP_DEFAULT; ulp <= ULP_ANY; ulp++) {
        if (!strcasecmp(typed.text, ulp_syntax[ulp].name)) {
            refuse_selector(parser, ulp, rest);
            return;
        }
        suggestion_offer(&suggestion, ulp_syntax[ulp].name);
    }

    unsigned port = port_of_protocol(typed.text);
    struct finding *finding = reader_refuse(
        parser->reader, RULE_UNKNOWN_ULP, parser->token.line,
        "\"%s\" is not one of default, sdp, rds, iser, ipoib, srp and any", typed.text);
    rest = slice_trim(rest);
    if (port && rest.length && *rest.at == ':')
        reader_fix(parser->reader, finding, word,
                   label_printf("any, service-id 0x%x", RDMA_CM_SERVICES + port).text);
    else if (!port && suggestion.best && word.length > 3)
        reader_fix(parser->reader, finding, word, suggestion.best);
}
