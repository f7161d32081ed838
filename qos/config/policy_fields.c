/* The `key: value` lines of groups, scopes, levels and match rules. */
#include "policy_syntax.h"

#include <inttypes.h>

enum {
    SCOPE_PORTS = 128,
    PACKET_LIFE_MASK = 63,
};

static bool read_text(struct policy_parser *parser, enum field field, char **text)
{
    struct policy_name name;
    bool read = parser_name(parser, field, &name);
    free(*text);
    *text = name.text;
    return read;
}

static bool read_port_names(struct policy_parser *parser, struct policy_names *names)
{
    size_t first = names->count;
    bool read = parser_names(parser, FIELD_PORT_NAME, names);
    for (size_t i = first; i < names->count; i++) {
        const char *text = names->at[i].text, *slash = strrchr(text, '/');
        if (!slash || (slash[1] | ' ') != 'p' || !(unsigned)strtoul(slash + 2, NULL, 0))
            reader_refuse(parser->reader, RULE_SYNTAX, names->at[i].line,
                          "The port name %.80s does not end in a port from 1 up, such as /P1",
                          text);
    }
    return read;
}

static bool read_node_types(struct policy_parser *parser, unsigned *types)
{
    do {
        if (parser->token.kind != TOKEN_NODE_TYPE)
            return parser_expected(parser, "one of CA, SWITCH, ROUTER, ALL and SELF");
        *types |= parser->token.which;
        parser_advance(parser);
    } while (parser_accept(parser, ','));
    return true;
}

static bool read_group_field(struct policy_parser *parser, enum field field,
                             struct port_group *group)
{
    switch (field) {
    case FIELD_NAME:
        return read_text(parser, field, &group->name);
    case FIELD_USE:
        return read_text(parser, field, &group->use);
    case FIELD_PORT_GUID:
        return parser_ranges(parser, &group->guids);
    case FIELD_PORT_NAME:
        return read_port_names(parser, &group->port_names);
    case FIELD_PARTITION:
        return parser_names(parser, field, &group->partitions);
    case FIELD_NODE_TYPE:
        return read_node_types(parser, &group->node_types);
    default:
        return parser_pkeys(parser, &group->pkeys);
    }
}

static bool read_code(struct policy_parser *parser, bool is_mtu, int *code)
{
    struct slice written = parser_rest_of_line(parser);
    unsigned line = parser->token.line;
    uint64_t value;
    if (!parser_number(parser, &value))
        return false;
    bool has_unit = parser->token.kind == TOKEN_TEXT && !parser->token.starts_line;
    if (code_is_valid(is_mtu, value) && !has_unit) {
        *code = (int)value;
        return true;
    }
    struct finding *finding = reader_refuse(
        parser->reader, RULE_OUT_OF_RANGE, line, "%s is %s, but must be a code from %s",
        is_mtu ? "mtu-limit" : "rate-limit", slice_label(written).text,
        is_mtu ? "1 (256 bytes) to 5 (4096 bytes)" : "2 (2.5 Gb/s) to 22 (600 Gb/s)");
    reader_explain_code(parser->reader, finding, is_mtu, has_unit ? written : parser->last.text);
    return !has_unit;
}

static bool read_level_sl(struct policy_parser *parser, struct qos_level *level)
{
    uint64_t value;
    if (!parser_number(parser, &value))
        return false;
    uint8_t kept = value;
    level->sl = kept < SL_COUNT ? kept : NOT_GIVEN;
    if (value >= SL_COUNT)
        reader_report(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                      "sl is %" PRIu64 ", but the most is 15: OpenSM accepts it and then %s", value,
                      kept < SL_COUNT ? label_printf("uses SL%u", kept).text
                                      : "has no path for requests of this level");
    return true;
}

static bool read_packet_life(struct policy_parser *parser, struct qos_level *level)
{
    uint64_t value;
    if (!parser_number(parser, &value))
        return false;
    level->packet_life = (int)(value & PACKET_LIFE_MASK);
    if (value > PACKET_LIFE_MASK)
        reader_report(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                      "packet-life is %" PRIu64 ", but is an exponent of at most 63: OpenSM "
                      "answers %d",
                      value, level->packet_life);
    return true;
}

static bool read_level_field(struct policy_parser *parser, enum field field,
                             struct qos_level *level)
{
    switch (field) {
    case FIELD_NAME:
        return read_text(parser, field, &level->name);
    case FIELD_USE:
        return read_text(parser, field, &level->use);
    case FIELD_SL:
        return read_level_sl(parser, level);
    case FIELD_MTU_LIMIT:
        return read_code(parser, true, &level->mtu_limit);
    case FIELD_RATE_LIMIT:
        return read_code(parser, false, &level->rate_limit);
    case FIELD_PACKET_LIFE:
        return read_packet_life(parser, level);
    case FIELD_PATH_BITS:
        return parser_ranges(parser, &level->path_bits);
    default:
        return parser_pkeys(parser, &level->pkeys);
    }
}

static bool read_level_name(struct policy_parser *parser, struct policy_name *name)
{
    free(name->text);
    if (parser_name(parser, FIELD_LEVEL_NAME, name))
        return true;
    name->line = 0;
    return false;
}

static bool read_rule_field(struct policy_parser *parser, enum field field, struct match_rule *rule)
{
    switch (field) {
    case FIELD_USE:
        return read_text(parser, field, &rule->use);
    case FIELD_LEVEL_NAME:
        return read_level_name(parser, &rule->level_name);
    case FIELD_SOURCE:
        return parser_names(parser, field, &rule->sources);
    case FIELD_DESTINATION:
        return parser_names(parser, field, &rule->destinations);
    case FIELD_QOS_CLASS:
        return parser_ranges(parser, &rule->classes);
    case FIELD_SERVICE_ID:
        return parser_ranges(parser, &rule->service_ids);
    default:
        return parser_pkeys(parser, &rule->pkeys);
    }
}

static void report_scope_range(struct policy_parser *parser, const char *what, uint64_t value,
                               unsigned most)
{
    reader_report(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                  "%s is %" PRIu64 ", but the most is %u: OpenSM ignores qos-setup, and ibqos "
                  "leaves this out",
                  what, value, most);
}

static bool read_vlarb(struct policy_parser *parser, struct vlarb *table)
{
    bool full = false;
    do {
        uint64_t vl, weight;
        if (!parser_number(parser, &vl))
            return false;
        if (!parser_accept(parser, ':'))
            return parser_expected(parser, "a colon and a weight");
        if (!parser_number(parser, &weight))
            return false;
        if (vl >= DATA_VLS)
            report_scope_range(parser, "The VL", vl, DATA_VLS - 1);
        else if (weight > WEIGHT_MAX)
            report_scope_range(parser, "The weight", weight, WEIGHT_MAX);
        else if (table->count < VLARB_ENTRIES)
            table->entry[table->count++] = (struct vlarb_entry){vl, weight};
        else
            full = true;
    } while (parser_accept(parser, ','));
    if (full)
        reader_report(parser->reader, RULE_LONG_LIST, parser->last.line,
                      "ibqos ignores the table's entries after the first %d", VLARB_ENTRIES);
    return true;
}

static bool read_limit(struct policy_parser *parser, struct scope *scope)
{
    uint64_t value;
    if (!parser_number(parser, &value))
        return false;
    if (value > LIMIT_UNBOUNDED) {
        report_scope_range(parser, "vl-high-limit", value, LIMIT_UNBOUNDED);
    } else {
        scope->arbitration.limit = value;
        scope->line[TABLE_LIMIT] = parser->last.line;
    }
    return true;
}

static bool read_row(struct policy_parser *parser, struct scope *scope)
{
    unsigned line = parser->last.line;
    size_t count = 0;
    uint64_t most = 0;
    do {
        uint64_t vl;
        if (!parser_number(parser, &vl))
            return false;
        most = vl > most ? vl : most;
        if (count < SL_COUNT)
            scope->row.vl[count] = vl % (VL_DROP + 1);
        count++;
    } while (parser_accept(parser, ','));

    if (most > VL_DROP) {
        reader_refuse(parser->reader, RULE_OUT_OF_RANGE, line,
                      "sl2vl-table has VL%" PRIu64 ", but the most is 15", most);
    } else if (count != SL_COUNT) {
        struct finding *finding = reader_refuse(parser->reader, RULE_SYNTAX, line,
                                                "sl2vl-table has %zu values, not 16", count);
        struct slice end = {parser->last.text.at + parser->last.text.length, 0};
        const char *zeros = ",0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0";
        if (count < SL_COUNT && line == parser->last.line) {
            reader_fix(parser->reader, finding, end, zeros + 2 * count);
            finding_fix(finding, "map the other SLs to VL0");
        }
    } else {
        scope->line[TABLE_SL2VL] = line;
    }
    return true;
}

static bool read_ports(struct policy_parser *parser, struct ranges *ports)
{
    if (parser_accept(parser, '*')) {
        ranges_add(ports, 0, FABRIC_MAX_PORTS);
        return true;
    }
    size_t first = ports->count;
    bool read = parser_ranges(parser, ports);
    for (size_t i = first; i < ports->count; i++)
        if (ports->at[i].high >= SCOPE_PORTS)
            reader_refuse(parser->reader, RULE_OUT_OF_RANGE, parser->last.line,
                          "Port %" PRIu64 " is past 127, the last that a scope can name",
                          ports->at[i].high);
    return read;
}

static bool read_across(struct policy_parser *parser, struct scope *scope)
{
    size_t first = scope->across_to.count;
    bool read = parser_names(parser, FIELD_ACROSS, &scope->across_to);
    for (size_t i = first; scope->is_sl2vl && i < scope->across_to.count; i++) {
        const struct policy_name *name = &scope->across_to.at[i];
        *vec_add(&scope->across_from) =
            (struct policy_name){xstrdup(name->text), name->line, NOT_GIVEN};
    }
    return read;
}

static bool read_scope_field(struct policy_parser *parser, enum field field, struct scope *scope)
{
    switch (field) {
    case FIELD_GROUP:
        return parser_names(parser, field, &scope->groups);
    case FIELD_ACROSS:
        return read_across(parser, scope);
    case FIELD_ACROSS_FROM:
        return parser_names(parser, field, &scope->across_from);
    case FIELD_ACROSS_TO:
        return parser_names(parser, field, &scope->across_to);
    case FIELD_FROM:
        return read_ports(parser, &scope->from);
    case FIELD_TO:
        return read_ports(parser, &scope->to);
    case FIELD_VLARB_HIGH:
        scope->line[TABLE_HIGH] = parser->last.line;
        return read_vlarb(parser, &scope->arbitration.high);
    case FIELD_VLARB_LOW:
        scope->line[TABLE_LOW] = parser->last.line;
        return read_vlarb(parser, &scope->arbitration.low);
    case FIELD_HIGH_LIMIT:
        return read_limit(parser, scope);
    default:
        return read_row(parser, scope);
    }
}

bool parser_field(struct policy_parser *parser, enum field field)
{
    struct policy *policy = parser->policy;
    switch (parser->block) {
    case BLOCK_GROUP:
        return read_group_field(parser, field, LAST_OF(policy->groups));
    case BLOCK_LEVEL:
        return read_level_field(parser, field, LAST_OF(policy->levels));
    case BLOCK_RULE:
        return read_rule_field(parser, field, LAST_OF(policy->rules));
    default:
        return read_scope_field(parser, field, LAST_OF(policy->scopes));
    }
}
