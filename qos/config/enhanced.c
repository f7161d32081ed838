/* NVIDIA's manual gives the two sections and their lines. What it leaves open (case, duplicates,
 * sections for virtual ports) is at most a warning. */
#include "qos/config/enhanced.h"

#include "reader.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MOST_FAULTS = 100,
    LARGEST_LIMIT = (1 << 20) - 1, /* a port's field has 20 bits */
    NAMES_COMPARED = 1000,
};

enum section {
    BEFORE_SECTIONS,
    IN_NAMES,
    IN_RULES,
    IN_OTHER, /* not checked */
};

struct bandwidth {
    struct label name;
    unsigned line;
    uint32_t mbps;
};

struct parser {
    struct enhanced_policy *policy;
    unsigned line;
    enum section section;
    struct map bandwidths; /* by the hash of the name */
    struct map targets;    /* by hash, where the line of its rule starts */
    const struct document *document;
};

static PRINTF_LIKE(3) void fault(struct parser *parser, enum severity severity, const char *format,
                                 ...)
{
    if (parser->policy->faults.count >= MOST_FAULTS)
        return;
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    text_sanitize(text);
    *vec_add(&parser->policy->faults) = (struct enhanced_fault){parser->line, severity, text};
}

static bool is_word(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isgraph((unsigned char)text.at[i]) || strchr("=:,", text.at[i]))
            return false;
    return text.length;
}

static bool read_uint(struct slice text, uint64_t most, uint64_t *value)
{
    return is_word(text) &&
           text_to_uint(slice_label(text).text, most, "", value, &(struct error){""});
}

static void read_bandwidth(struct parser *parser, struct slice name, struct slice value)
{
    uint64_t mbps = 0, hash = hash_bytes(name.at, name.length);
    if (!read_uint(value, UINT32_MAX, &mbps))
        fault(parser, SEVERITY_ERROR,
              "\"%s\" is not a rate: write a whole number of Mb/s, or 0 for no limit",
              slice_label(value).text);
    else if (mbps > LARGEST_LIMIT)
        fault(parser, SEVERITY_WARNING,
              "%" PRIu64 " Mb/s is more than a port's limit can hold (%d)", mbps, LARGEST_LIMIT);
    struct bandwidth *bandwidth = map_get(&parser->bandwidths, hash);
    if (bandwidth)
        fault(parser, SEVERITY_WARNING,
              "%s is defined on line %u too; the later one is taken to count", bandwidth->name.text,
              bandwidth->line);
    else
        map_put(&parser->bandwidths, hash, bandwidth = xcalloc(1, sizeof *bandwidth));
    *bandwidth = (struct bandwidth){slice_label(name), parser->line, mbps};
}

static void report_unknown_name(struct parser *parser, struct slice name)
{
    struct label typed = slice_label(name);
    struct suggestion suggestion = {typed.text};
    for (size_t i = 0; i < parser->bandwidths.capacity && i < NAMES_COMPARED; i++) {
        const struct bandwidth *bandwidth = parser->bandwidths.slots[i].value;
        if (bandwidth && parser->policy->faults.count < MOST_FAULTS)
            suggestion_offer(&suggestion, bandwidth->name.text);
    }
    fault(parser, SEVERITY_ERROR, "no line of BW_NAMES above defines %s%s", typed.text,
          suggestion_text(&suggestion).text);
}

/* One "5:slow". `seen` has the SLs that the rule has named. */
static bool read_limit(struct parser *parser, struct slice item, struct enhanced_rule *rule,
                       unsigned *seen)
{
    struct slice rest = item, number = slice_trim(slice_cut(&rest, ':'));
    struct slice name = rest.at ? slice_trim(rest) : (struct slice){"", 0};
    const struct bandwidth *bandwidth =
        is_word(name) ? map_get(&parser->bandwidths, hash_bytes(name.at, name.length)) : NULL;
    uint64_t sl;
    if (!is_word(name)) {
        fault(parser, SEVERITY_ERROR, "\"%s\" is not SL:NAME; a rule reads 0xGUID = 5:slow, 7:slow",
              slice_label(item).text);
    } else if (!read_uint(number, SL_COUNT - 1, &sl)) {
        fault(parser, SEVERITY_ERROR, "\"%s\" is not an SL from 0 to 15", slice_label(number).text);
    } else if (!bandwidth) {
        report_unknown_name(parser, name);
    } else {
        if (*seen >> sl & 1)
            fault(parser, SEVERITY_WARNING,
                  "the rule names SL%" PRIu64 " twice; the later one is taken to count", sl);
        *seen |= 1U << sl;
        rule->mbps[sl] = bandwidth->mbps;
        return true;
    }
    return false;
}

static void note_target(struct parser *parser, struct slice target,
                        const struct enhanced_rule *rule)
{
    uint64_t key =
        rule->target == ENHANCED_GUID ? rule->guid : hash_bytes(target.at, target.length);
    uint32_t *starts = parser->document->starts.at, *earlier = map_get(&parser->targets, key);
    if (earlier)
        fault(parser, SEVERITY_WARNING,
              "%s has a rule on line %td too; the later one is taken to count",
              slice_label(target).text, earlier - starts + 1);
    map_put(&parser->targets, key, &starts[parser->line - 1]);
}

static void read_rule(struct parser *parser, struct slice target, struct slice limits)
{
    struct enhanced_rule rule = {parser->line,
                                 slice_is(target, "default") ? ENHANCED_DEFAULT : ENHANCED_GROUP};
    if (target.length > 1 && !strncasecmp(target.at, "0x", 2)) {
        rule.target = ENHANCED_GUID;
        if (!read_uint(target, UINT64_MAX, &rule.guid) || !rule.guid) {
            fault(parser, SEVERITY_ERROR, "\"%s\" is not a port's GUID", slice_label(target).text);
            return;
        }
    }
    for (unsigned seen = 0; limits.at;)
        if (!read_limit(parser, slice_trim(slice_cut(&limits, ',')), &rule, &seen))
            return;
    note_target(parser, target, &rule);
    if (rule.target == ENHANCED_GROUP)
        rule.group = xstrdup(slice_label(target).text);
    *vec_add(&parser->policy->rules) = rule;
}

/* False if the line is not meant as one. A misspelt one still opens its section, so that one slip
 * gives one error. */
static bool read_heading(struct parser *parser, struct slice line)
{
    struct label word = slice_label(line);
    struct suggestion suggestion = {word.text};
    if (slice_is(line, "VPORT_BW_RULES")) {
        parser->section = IN_OTHER;
        return true;
    }
    suggestion_offer(&suggestion, "BW_NAMES");
    suggestion_offer(&suggestion, "BW_RULES");
    if (!suggestion.best)
        return false;
    parser->section = strcmp(suggestion.best, "BW_NAMES") ? IN_RULES : IN_NAMES;
    if (!slice_is(line, suggestion.best))
        fault(parser, suggestion.distance ? SEVERITY_ERROR : SEVERITY_WARNING,
              "there is no section %s%s", word.text, suggestion_text(&suggestion).text);
    return true;
}

static void read_line(struct parser *parser, struct slice line)
{
    const struct hidden_character *hidden = hidden_find(line);
    char *clean = hidden ? hidden_clean(line) : NULL;
    if (hidden)
        fault(parser, SEVERITY_ERROR, "the line has a hidden character: %s", hidden->name);
    line = slice_trim(slice_code(clean ? (struct slice){clean, strlen(clean)} : line));
    struct slice rest = line, left = slice_trim(slice_cut(&rest, '='));
    if (!line.length || (!rest.at && read_heading(parser, line)) || parser->section == IN_OTHER) {
        free(clean);
        return;
    }
    if (parser->section == BEFORE_SECTIONS) {
        fault(parser, SEVERITY_ERROR, "the file must start with a line BW_NAMES");
        parser->section = rest.at ? IN_NAMES : BEFORE_SECTIONS;
    }
    if (parser->section == IN_NAMES && rest.at && memchr(rest.at, ':', rest.length)) {
        fault(parser, SEVERITY_ERROR, "a line BW_RULES must come before the rules");
        parser->section = IN_RULES;
    }
    if (parser->section != BEFORE_SECTIONS && (!rest.at || !is_word(left)))
        fault(parser, SEVERITY_ERROR, "the line is not %s",
              parser->section == IN_NAMES ? "NAME = RATE" : "GUID = SL:NAME, SL:NAME");
    else if (parser->section == IN_NAMES)
        read_bandwidth(parser, left, slice_trim(rest));
    else if (parser->section == IN_RULES)
        read_rule(parser, left, rest);
    free(clean);
}

void enhanced_parse(const struct document *document, struct enhanced_policy *policy)
{
    struct parser parser = {policy, .document = document};
    if (document->text && memchr(document->text, '\0', document->length)) {
        fault(&parser, SEVERITY_ERROR, "it is not plain text (UTF-16?); save it as UTF-8");
        return;
    }
    if (document->text && strchr(document->text, '\r') && !strchr(document->text, '\n')) {
        fault(&parser, SEVERITY_ERROR, "its lines end in carriage returns alone; use line feeds");
        return;
    }
    for (parser.line = 1; parser.line <= document_line_count(document); parser.line++)
        read_line(&parser, document_line(document, parser.line));
    vec_each (rule, &policy->rules) {
        if (rule->target == ENHANCED_GUID)
            map_put(&policy->by_guid, rule->guid, rule);
        if (rule->target == ENHANCED_DEFAULT)
            policy->fallback = rule;
    }
    map_clear(&parser.bandwidths, free);
    map_clear(&parser.targets, NULL);
}

void enhanced_free(struct enhanced_policy *policy)
{
    vec_each (rule, &policy->rules)
        free(rule->group);
    vec_each (each, &policy->faults)
        free(each->text);
    vec_free(&policy->rules);
    vec_free(&policy->faults);
    map_clear(&policy->by_guid, NULL);
    policy->fallback = NULL;
}

const struct enhanced_rule *enhanced_rule_of(const struct enhanced_policy *policy,
                                             const struct port *port)
{
    const struct enhanced_rule *own = map_get(&policy->by_guid, port->guid);
    return own || port->node->type != NODE_CA ? own : policy->fallback;
}

struct label enhanced_target_text(const struct enhanced_rule *rule)
{
    if (rule->target == ENHANCED_GUID)
        return label_printf("port 0x%016" PRIx64, rule->guid);
    return rule->group ? label_printf("the ports of group %s", rule->group)
                       : label_printf("adapters with no rule of their own");
}
