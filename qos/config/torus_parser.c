/* Reads torus-2QoS.conf as OpenSM does: a keyword a line, numbers as far as they go, and spare
 * words passed over. Any error costs the whole file. */
#include "qos/torus.h"
#include "reader.h"
#include "torus_fixes.h"

#include <inttypes.h>

enum {
    MOST_FINDINGS = 1000,
    MOST_SEEDS = 1000,
    DEFAULT_PORTGROUP_MAX_PORTS = 16,
    SQUARE_RING = 4, /* a ring of this radix looks like a face of the torus */
};

struct parser {
    struct reader reader;
    struct torus_config *config;
    unsigned line;
    unsigned last_line; /* of those so far that are not blank or comments */
    const struct keyword *keyword;
    struct slice rest; /* of the line */
    bool has_shape;
    size_t early_dateline; /* the first such finding, counted from 1 */
};

struct keyword {
    const char *name, *form;
    void (*read)(struct parser *parser);
    int dimension;
    enum torus_way way;
};

#define report(parser, rule, ...)                                                                  \
    reader_report(&(parser)->reader, rule, (parser)->line, __VA_ARGS__)
#define warn(parser, ...) grade(parser, report(parser, __VA_ARGS__), SEVERITY_WARNING)
#define refuse(parser, ...) grade(parser, report(parser, __VA_ARGS__), SEVERITY_ERROR)

static struct finding *grade(struct parser *parser, struct finding *finding, enum severity severity)
{
    parser->config->refused |= severity == SEVERITY_ERROR;
    finding->severity = severity;
    return finding;
}

/* Without the usual fix: a torus may well be routed by the number as it is read. */
static void check_octal(struct parser *parser, struct slice digits)
{
    struct findings *findings = &parser->reader.findings;
    size_t before = findings->count;
    reader_check_octal(&parser->reader, parser->line, digits);
    if (findings->count > before)
        finding_drop_fix(&findings->at[before]);
}

static bool is_separator(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

/* Empty at the end of the line. */
static struct slice next_word(struct parser *parser)
{
    const char *at = parser->rest.at, *end = at + parser->rest.length;
    while (at < end && is_separator(*at))
        at++;
    const char *start = at;
    while (at < end && !is_separator(*at))
        at++;
    parser->rest = slice_between(at, end);
    return slice_between(start, at);
}

struct number {
    uint64_t value;
    struct label word;
    size_t digits; /* how much of the word was read */
};

static struct number number_of(struct slice word)
{
    struct number number = {.word = slice_label(word)};
    char *end;
    number.value = strtoull(number.word.text, &end, 0);
    number.digits = end - number.word.text;
    return number;
}

/* `suffixes` are the letters that may follow the digits. */
static bool read_number(struct parser *parser, const char *suffixes, struct number *number)
{
    struct slice word = next_word(parser);
    if (!word.length) {
        refuse(parser, RULE_SYNTAX, "A value is missing: write \"%s %s\"", parser->keyword->name,
               parser->keyword->form);
        return false;
    }
    *number = number_of(word);
    const char *tail = number->word.text + number->digits;
    if (torus_is_bare_guid(number->word.text))
        reader_fix(&parser->reader,
                   warn(parser, RULE_SYNTAX, "%s lacks its 0x, so OpenSM reads it as %" PRIu64,
                        number->word.text, number->value),
                   word, label_printf("0x%s", number->word.text).text);
    else if (*tail && (!number->digits || tail[1] || !strchr(suffixes, *tail)))
        warn(parser, RULE_SYNTAX, "\"%s\" is not a number, and OpenSM reads it as %" PRId64,
             number->word.text, (int64_t)number->value);
    else
        check_octal(parser, (struct slice){word.at, number->digits});
    return true;
}

static void read_shape(struct parser *parser)
{
    struct torus_config *config = parser->config;
    struct torus_shape shape;
    if (config->shape_line) {
        torus_offer_deleting_repeat(parser->reader.document,
                                    refuse(parser, RULE_DUPLICATE_KEY,
                                           "Line %u has given the size already: delete one of them",
                                           config->shape_line),
                                    config->shape_line);
        return;
    }
    config->shape_line = parser->line;
    if (parser->early_dateline)
        torus_offer_moving_size(parser->reader.document,
                                &parser->reader.findings.at[parser->early_dateline - 1],
                                parser->line);
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        struct number radix;
        if (!read_number(parser, "tTmM", &radix))
            return;
        if (!radix.value || radix.value > TORUS_MAX_PLACES) {
            refuse(parser, RULE_OUT_OF_RANGE,
                   "The radix in %c is \"%s\": write 1 to %d, and 1 for an unused dimension",
                   'x' + d, radix.word.text, TORUS_MAX_PLACES);
            return;
        }
        char suffix = radix.word.text[radix.digits];
        bool ring = suffix && strchr("tTmM", suffix) ? strchr("tT", suffix) != NULL
                                                     : !strcmp(parser->keyword->name, "torus");
        shape.radix[d] = radix.value;
        shape.ring[d] = ring && radix.value > 2;
    }
    if (torus_place_count(&shape) > TORUS_MAX_PLACES) {
        refuse(parser, RULE_OUT_OF_RANGE, "That is %s, more than a subnet has LIDs for",
               text_count(torus_place_count(&shape), "switch").text);
        return;
    }
    config->shape = shape;
    parser->has_shape = true;
}

static void read_next_seed(struct parser *parser)
{
    if (parser->config->seeds.count < MOST_SEEDS)
        vec_add(&parser->config->seeds)->line = parser->line;
    else
        refuse(parser, RULE_OUT_OF_RANGE, "ibqos reads at most %d seeds", MOST_SEEDS);
}

static struct torus_seed *current_seed(struct parser *parser)
{
    if (!parser->config->seeds.count)
        read_next_seed(parser);
    return &parser->config->seeds.at[parser->config->seeds.count - 1];
}

static void read_link(struct parser *parser)
{
    const struct keyword *keyword = parser->keyword;
    struct torus_seed_link *link = &current_seed(parser)->link[keyword->dimension][keyword->way];
    struct number from, to;
    if (!read_number(parser, "", &from) || !read_number(parser, "", &to))
        return;
    if (link->line)
        reader_report(&parser->reader, RULE_DUPLICATE_KEY, link->line,
                      "Line %u gives this seed's %s again, so this line has no effect; another "
                      "seed starts with next_seed",
                      parser->line, keyword->name);
    /* OpenSM takes a link from GUID 0 for no link. */
    *link = (struct torus_seed_link){from.value ? parser->line : 0, from.value, to.value};
}

static void read_dateline(struct parser *parser)
{
    int dimension = parser->keyword->dimension;
    int64_t radix = parser->config->shape.radix[dimension];
    struct torus_seed *seed = current_seed(parser);
    struct number number;
    if (!read_number(parser, "", &number))
        return;
    int64_t dateline = (int64_t)number.value;
    if (!parser->config->shape_line) {
        refuse(parser, RULE_SYNTAX, "A dateline must come after the torus or mesh line");
        if (!parser->early_dateline)
            parser->early_dateline = parser->reader.findings.count;
    } else if (dateline > -radix && dateline < radix) {
        seed->dateline[dimension] = (int)dateline;
    } else if (parser->has_shape) {
        refuse(parser, RULE_OUT_OF_RANGE, "%s is %s: write %" PRId64 " to %" PRId64,
               parser->keyword->name, number.word.text, 1 - radix, radix - 1);
    }
}

static void read_portgroup(struct parser *parser)
{
    struct torus_config *config = parser->config;
    struct number most;
    if (!read_number(parser, "", &most))
        return;
    if (config->portgroup_line)
        reader_report(&parser->reader, RULE_DUPLICATE_KEY, config->portgroup_line,
                      "Line %u sets portgroup_max_ports again, so this line has no effect",
                      parser->line);
    config->portgroup_line = parser->line;
    config->portgroup_max_ports = (unsigned)most.value;
}

static void read_max_changes(struct parser *parser)
{
    read_number(parser, "", &(struct number){0});
}

static void read_port_order(struct parser *parser)
{
    struct torus_config *config = parser->config;
    bool listed[FABRIC_MAX_PORTS + 1] = {0}, warned = false;
    if (config->port_order_line)
        reader_report(&parser->reader, RULE_DUPLICATE_KEY, config->port_order_line,
                      "Line %u sets port_order again, so this line has no effect", parser->line);
    config->port_order_line = parser->line;
    config->port_order.count = 0;
    for (struct slice word; (word = next_word(parser)).length;) {
        struct number port = number_of(word);
        if (port.value > FABRIC_MAX_PORTS) {
            refuse(parser, RULE_OUT_OF_RANGE, "No switch has a port %s", port.word.text);
            return;
        }
        if (port.word.text[port.digits] && !warned) {
            struct finding *finding =
                warn(parser, RULE_SYNTAX,
                     "OpenSM reads \"%s\" as port %" PRIu64
                     ": part the ports with blanks, and put a comment on its own line",
                     port.word.text, port.value);
            torus_offer_plain_ports(parser->reader.document, finding);
            warned = true;
        }
        if (listed[port.value])
            continue;
        check_octal(parser, (struct slice){word.at, port.digits});
        listed[port.value] = true;
        *vec_add(&config->port_order) = port.value;
    }
}

static const struct keyword keywords[] = {
    {"torus", "X Y Z", read_shape},
    {"mesh", "X Y Z", read_shape},
    {"xp_link", "GUID GUID", read_link, 0, TORUS_PLUS},
    {"xm_link", "GUID GUID", read_link, 0, TORUS_MINUS},
    {"yp_link", "GUID GUID", read_link, 1, TORUS_PLUS},
    {"ym_link", "GUID GUID", read_link, 1, TORUS_MINUS},
    {"zp_link", "GUID GUID", read_link, 2, TORUS_PLUS},
    {"zm_link", "GUID GUID", read_link, 2, TORUS_MINUS},
    {"x_dateline", "N", read_dateline, 0},
    {"y_dateline", "N", read_dateline, 1},
    {"z_dateline", "N", read_dateline, 2},
    {"next_seed", "", read_next_seed},
    {"portgroup_max_ports", "N", read_portgroup},
    {"port_order", "PORT...", read_port_order},
    {"max_changes", "N", read_max_changes},
};

static const struct keyword *find_keyword(struct slice word)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (slice_is(word, keywords[i].name))
            return &keywords[i];
    return NULL;
}

static void refuse_keyword(struct parser *parser, struct slice word)
{
    struct label typed = slice_label(word);
    struct suggestion suggestion = {typed.text};
    /* Of two that are as close, each order finds another. */
    struct suggestion backwards = suggestion;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        suggestion_offer(&suggestion, keywords[i].name);
        suggestion_offer(&backwards, keywords[COUNT_OF(keywords) - 1 - i].name);
    }
    struct finding *finding = refuse(parser, RULE_SYNTAX, "There is no keyword \"%s\"%s",
                                     typed.text, suggestion_text(&suggestion).text);
    if (suggestion.best && suggestion.best == backwards.best)
        reader_fix(&parser->reader, finding, word, suggestion.best);
}

static void read_words(struct parser *parser, struct slice line)
{
    parser->rest = line;
    struct slice word = next_word(parser);
    if (!word.length || *word.at == '#')
        return;
    parser->last_line = parser->line;
    parser->keyword = find_keyword(word);
    if (parser->keyword)
        parser->keyword->read(parser);
    else
        refuse_keyword(parser, word);
}

/* A line whose keyword a hidden character spoils is then read as meant, so that one slip gives one
 * error. */
static void read_line(struct parser *parser, struct slice line)
{
    const struct hidden_character *hidden = hidden_find(line);
    parser->rest = line = (struct slice){line.at, strnlen(line.at, line.length)};
    struct slice first = next_word(parser);
    if (!hidden || !first.length || find_keyword(first)) {
        size_t before = parser->reader.findings.count;
        read_words(parser, line);
        if (hidden && parser->reader.findings.count > before)
            grade(parser, hidden_report(&parser->reader, parser->line, "OpenSM misreads it"),
                  SEVERITY_WARNING);
        return;
    }
    grade(parser, hidden_report(&parser->reader, parser->line, "OpenSM finds no keyword"),
          SEVERITY_ERROR);
    char *clean = hidden_clean(line);
    read_words(parser, (struct slice){clean, strlen(clean)});
    free(clean);
}

static void check_origin(struct parser *parser, struct torus_seed *seed)
{
    const struct torus_seed_link *first = NULL;
    for (int i = 0; i < TORUS_DIMENSIONS * TORUS_WAYS; i++) {
        const struct torus_seed_link *link = &seed->link[i / TORUS_WAYS][i % TORUS_WAYS];
        if (!link->line)
            continue;
        first = first ? first : link;
        seed->origin = first->from;
        parser->line = link->line;
        if (link->from != first->from)
            refuse(parser, RULE_TORUS_SEED,
                   "All links of a seed must start at one switch, and line %u starts at 0x%" PRIx64,
                   first->line, first->from);
    }
}

static void drop_unused_links(struct parser *parser, struct torus_seed *seed)
{
    for (int i = 0; i < TORUS_DIMENSIONS * TORUS_WAYS; i++) {
        struct torus_seed_link *link = &seed->link[i / TORUS_WAYS][i % TORUS_WAYS];
        if (!link->line || parser->config->shape.radix[i / TORUS_WAYS] > 1)
            continue;
        parser->line = link->line;
        warn(parser, RULE_TORUS_SEED, "The radix in %c is 1, so this link has no effect",
             'x' + i / TORUS_WAYS);
        link->line = 0;
    }
}

static void check_seed(struct parser *parser, struct torus_seed *seed)
{
    const struct torus_shape *shape = &parser->config->shape;
    drop_unused_links(parser, seed);
    check_origin(parser, seed);
    parser->line = seed->line;
    if (!seed->origin) {
        struct finding *finding =
            refuse(parser, RULE_TORUS_SEED,
                   "The seed that starts here has no link: add its links, or delete the line");
        /* Any lines after it would join the seed before. */
        if (seed->line == parser->last_line && seed != parser->config->seeds.at)
            edits_delete(finding_fix(finding, "delete it"), CONFIG_FILES,
                         (struct span){seed->line, seed->line});
        return;
    }
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        bool plus = seed->link[d][TORUS_PLUS].line, minus = seed->link[d][TORUS_MINUS].line;
        if (shape->ring[d] && shape->radix[d] == SQUARE_RING && !(plus && minus))
            refuse(
                parser, RULE_TORUS_SEED,
                "A ring of radix 4 needs both %cp_link and %cm_link in the seed that starts here",
                'x' + d, 'x' + d);
        else if (shape->radix[d] > 1 && !plus && !minus)
            refuse(parser, RULE_TORUS_SEED, "The seed that starts here needs %cp_link or %cm_link",
                   'x' + d, 'x' + d);
    }
}

static bool is_full(const struct parser *parser)
{
    return parser->reader.findings.count >= MOST_FINDINGS;
}

/* What is missing may be on a line that could not be read, so this is for a file with no error. */
static void check_whole(struct parser *parser)
{
    struct torus_config *config = parser->config;
    parser->line = 0;
    if (!config->shape_line)
        refuse(parser, RULE_SYNTAX, "No line gives the size: add one such as \"torus 6 6 1\"");
    else if (!config->seeds.count)
        refuse(parser, RULE_TORUS_SEED,
               "There is no seed: add \"xp_link GUID GUID\", and the like for y and z");
    for (size_t i = 0; parser->has_shape && i < config->seeds.count && !is_full(parser); i++)
        check_seed(parser, &config->seeds.at[i]);
}

static bool refuse_encoding(struct parser *parser, const struct document *document)
{
    const char *text = document->text ? document->text : "";
    parser->line = 1;
    if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
        refuse(parser, RULE_HIDDEN_CHARACTER, "The file is in UTF-16: save it as UTF-8");
    else if (strchr(text, '\r') && !strchr(text, '\n'))
        edits_plain_line_ends(finding_fix(refuse(parser, RULE_HIDDEN_CHARACTER,
                                                 "The lines end in carriage returns alone"),
                                          "end the lines with line feeds"),
                              CONFIG_FILES);
    return parser->config->refused;
}

void torus_config_parse(const struct document *document, struct torus_config *config)
{
    *config = (struct torus_config){.shape = {{1, 1, 1}},
                                    .portgroup_max_ports = DEFAULT_PORTGROUP_MAX_PORTS};
    struct parser parser = {{document, CONFIG_FILES}, config};
    unsigned count = refuse_encoding(&parser, document) ? 0 : document_line_count(document);
    for (parser.line = 1; parser.line <= count && !is_full(&parser); parser.line++)
        read_line(&parser, document_line(document, parser.line));
    if (!config->refused && !is_full(&parser))
        check_whole(&parser);
    parser.line = 0;
    if (is_full(&parser))
        refuse(&parser, RULE_TOO_MANY, "The rest is not read; is it really a torus_config?");
    reader_finish(&parser.reader, &config->findings);
    vec_each (finding, &config->findings)
        finding->in_torus_file = true;
}

void torus_config_free(struct torus_config *config)
{
    vec_free(&config->seeds);
    vec_free(&config->port_order);
    findings_free(&config->findings);
}
