/* The entries of partitions.conf. */
#include "partitions_syntax.h"

#include <arpa/inet.h>
#include <ctype.h>

enum {
    LONGEST_LINE = 4093
};

struct parser {
    struct reader *reader;
    const struct settings *settings;
    struct partitions *partitions;
    struct partition_builder builder;

    unsigned line;
    bool skipping;                 /* to the end of an entry whose header could not be read */
    bool had_no_colon;             /* the entry before this one */
    struct partition_entry *entry; /* the open one, or NULL */
    struct partition *partition;   /* where it goes; NULL also once OpenSM has given up */
};

static unsigned effective_sl(const struct parser *parser)
{
    return parser->settings->qos ? parser->entry->flags.sl : 0;
}

static void read_pkey(struct parser *parser, struct slice text)
{
    uint64_t value;
    if (!slice_number(text, &value)) {
        reader_refuse(parser->reader, RULE_SYNTAX, parser->line,
                      "The pkey \"%s\" is not a number such as 0x7fff", slice_label(text).text);
        return;
    }
    reader_check_octal(parser->reader, parser->line, text);
    parser->entry->pkey = value & PKEY_MASK;
    if (value > UINT16_MAX)
        reader_report(parser->reader, RULE_OUT_OF_RANGE, parser->line,
                      "A pkey has 16 bits, so OpenSM reads %s as 0x%04x", slice_label(text).text,
                      parser->entry->pkey);
}

static void open_partition(struct parser *parser)
{
    struct partition_entry *entry = parser->entry;
    parser->partition = NULL;
    if (parser->reader->refused_at)
        return;
    struct partition *partition = builder_open(&parser->builder, entry->name, entry->pkey);
    if (!partition) {
        reader_refuse(parser->reader, RULE_OUT_OF_RANGE, parser->line, "No pkey is left to give");
        return;
    }
    entry->pkey = partition->pkey;
    partition->line = parser->line;
    partition->sl = effective_sl(parser);
    partition->index0 |= entry->index0;
    struct group_flags flags = entry->flags;
    flags.sl = partition->sl;
    if (entry->ipoib)
        builder_add_broadcast(&parser->builder, partition, flags, parser->line);
    parser->partition = partition;
}

static void read_header(struct parser *parser, struct slice header)
{
    size_t column = header.at - document_line(parser->reader->document, parser->line).at;
    struct pair first = pair_split(slice_cut(&header, ','));
    if (!first.value.at && first.name.length && isdigit((unsigned char)*first.name.at))
        first = (struct pair){{"", 0}, first.name};

    parser->entry = vec_add(&parser->partitions->entries);
    *parser->entry = (struct partition_entry){
        .lines = {parser->line, parser->line},
        .column = column,
        .name = xstrndup(first.name.at, first.name.length),
        .default_membership = MEMBER_LIMITED,
        .flags = default_group_flags,
    };
    if (first.value.at)
        read_pkey(parser, first.value);
    while (header.at)
        partitions_read_flag(parser->reader, parser->line, pair_split(slice_cut(&header, ',')),
                             parser->entry);
    open_partition(parser);
}

static bool is_ip_group(const uint8_t *mgid)
{
    return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

/* What keeps OpenSM from making an IP group in this partition, or NULL. */
static const char *ip_group_fault(const struct partition_entry *entry,
                                  const struct multicast_group *group)
{
    unsigned pkey = group->mgid[4] << 8 | group->mgid[5];
    bool any_partition = !pkey || (pkey == UINT16_MAX && group->broadcast);
    if (!any_partition && (pkey & PKEY_MASK) != entry->pkey)
        return "pkey";
    if (group->flags.rate != entry->flags.rate)
        return "rate";
    return group->flags.mtu != entry->flags.mtu ? "mtu" : NULL;
}

static bool adapt_ip_group(struct parser *parser, struct multicast_group *group)
{
    static const uint8_t broadcast_end[] = {0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff};
    group->broadcast =
        group->mgid[2] == 0x40 && !memcmp(group->mgid + 6, broadcast_end, sizeof broadcast_end);
    const char *fault = ip_group_fault(parser->entry, group);
    if (fault) {
        reader_report(parser->reader, RULE_GROUP_MISMATCH, parser->line,
                      "This IP group's %s is not its partition's, so OpenSM does not make it",
                      fault);
        return false;
    }
    group->mgid[4] = (parser->entry->pkey | PKEY_FULL) >> 8;
    group->mgid[5] = parser->entry->pkey & 0xff;
    group->flags.q_key = group->flags.q_key ? group->flags.q_key : IPOIB_Q_KEY;
    return true;
}

static void read_group(struct parser *parser, struct slice mgid, struct slice flags)
{
    struct multicast_group group = {.flags = parser->entry->flags, .line = parser->line};
    group.flags.sl = effective_sl(parser);
    group.flags.traffic_class = 0;
    if (!mgid.at || inet_pton(AF_INET6, slice_label(mgid).text, group.mgid) != 1 ||
        group.mgid[0] != 0xff) {
        reader_report(parser->reader, RULE_SYNTAX, parser->line,
                      "mgid needs a multicast GID such as ff12::1: OpenSM does not make the group");
        return;
    }
    while (flags.at)
        partitions_read_group_flag(parser->reader, parser->line, pair_split(slice_cut(&flags, ',')),
                                   &group.flags);
    if ((!is_ip_group(group.mgid) || adapt_ip_group(parser, &group)) && parser->partition)
        builder_add_group(&parser->builder, parser->partition, group);
}

static bool read_member(struct parser *parser, struct pair item)
{
    struct partition_member member = {.membership = parser->entry->default_membership,
                                      .line = parser->line};
    if (!partitions_read_member(parser->reader, item, &member))
        return false;
    if (member.membership == MEMBER_NONE)
        return true;
    if (member.membership == MEMBER_BOTH && !parser->settings->allow_both_pkeys)
        member.membership = MEMBER_FULL;
    *vec_add(&parser->entry->members) = member;
    if (parser->partition)
        *vec_add(&parser->partition->members) = member;
    return true;
}

/* OpenSM reads on past such a semicolon, into what an earlier line left in its buffer. */
static void refuse_semicolon(struct parser *parser, const char *semicolon, const char *where,
                             const char *mended)
{
    struct finding *finding = reader_refuse(parser->reader, RULE_SYNTAX, parser->line,
                                            "A semicolon cannot stand %s", where);
    reader_fix(parser->reader, finding, (struct slice){semicolon, 1}, mended);
    if (finding->fix.description)
        finding_fix(finding, *mended ? "end the entry with \"NONE;\"" : "take the semicolon out");
}

/* Members have no colon but in an mgid, so one elsewhere means that a new entry begins. */
static bool begins_entry(struct slice piece)
{
    struct slice rest = piece, before = slice_cut(&rest, ':');
    return rest.at && !memmem(before.at, before.length, "mgid", strlen("mgid"));
}

static void read_members(struct parser *parser, struct slice members, bool closed)
{
    const char *end = members.at + members.length;
    parser->entry->lines.last = parser->line;
    while (members.at) {
        struct pair item = pair_split(slice_cut(&members, ','));
        if (slice_is(item.name, "mgid")) {
            read_group(parser, item.value, members);
            if (closed && !members.at)
                refuse_semicolon(parser, end, "right after an mgid with no flags", "\n    NONE;");
            return;
        }
        if (read_member(parser, item))
            continue;
        partitions_refuse_member(parser->reader, parser->line, item.name);
        /* After a colon too many, all the flags that follow look like members. */
        if (members.at && begins_entry(members))
            return;
    }
}

static void refuse_unclosed(struct parser *parser)
{
    unsigned line = parser->entry->lines.last;
    struct finding *finding = reader_refuse(
        parser->reader, RULE_SYNTAX, line, "The entry does not end in a semicolon before the next");
    struct slice code = slice_trim(slice_code(document_line(parser->reader->document, line)));
    reader_fix(parser->reader, finding, (struct slice){code.at + code.length, 0}, ";");
    if (finding->fix.description)
        finding_fix(finding, "add the semicolon");
    parser->entry = NULL;
}

/* A piece is what lies between semicolons and the ends of a line. */
static void read_piece(struct parser *parser, struct slice piece, bool closed)
{
    if (!slice_trim(piece).length) {
        if (closed)
            refuse_semicolon(parser, piece.at + piece.length,
                             parser->entry ? "first on a line" : "after another",
                             parser->entry ? "NONE;" : "");
        if (parser->entry && closed)
            parser->entry->lines.last = parser->line;
        return;
    }
    if (parser->entry && begins_entry(piece))
        refuse_unclosed(parser);
    if (!parser->entry) {
        struct slice header = slice_cut(&piece, ':');
        if (!piece.at) {
            /* A semicolon in place of the colon makes two such pieces. */
            if (!parser->had_no_colon)
                reader_refuse(parser->reader, RULE_SYNTAX, parser->line,
                              "An entry starts with \"name=pkey, flags :\" on one line, but this "
                              "has no colon");
            parser->had_no_colon = !parser->had_no_colon;
            parser->skipping = true;
            return;
        }
        parser->had_no_colon = false;
        read_header(parser, header);
    }
    read_members(parser, piece, closed);
}

static void report_long_line(struct parser *parser, struct slice line)
{
    enum {
        WIDTH = 80
    };
    struct finding *finding =
        reader_report(parser->reader, RULE_LONG_LINE, parser->line,
                      "OpenSM cuts the line after %d characters, and so loses a member or %s",
                      LONGEST_LINE + 1, refusal_text(CONFIG_PARTITIONS));
    const char *colon = memchr(line.at, ':', line.length);
    if (reader_is_full(parser->reader) || slice_code(line).length < line.length ||
        memmem(line.at, line.length, "mgid", strlen("mgid")))
        return;
    char *wrapped = xcalloc(2 * line.length + 1, 1), *end = wrapped, *row = wrapped;
    for (const char *c = line.at; c < line.at + line.length; c++) {
        *end++ = *c;
        if (*c == ',' && (!colon || c > colon) && end - row > WIDTH && c[1] != ';')
            row = end = stpcpy(end, "\n");
    }
    edits_replace(finding_fix(finding, "spread the members over several lines"), CONFIG_PARTITIONS,
                  (struct span){parser->line, parser->line}, "%s", wrapped);
    free(wrapped);
}

static void read_line(struct parser *parser)
{
    struct slice line = document_line(parser->reader->document, parser->line);
    if (line.length > LONGEST_LINE)
        report_long_line(parser, line);
    for (struct slice rest = slice_code(line); rest.at;) {
        struct slice piece = slice_cut(&rest, ';');
        if (!parser->skipping)
            read_piece(parser, piece, rest.at);
        if (rest.at) {
            parser->entry = NULL;
            parser->skipping = false;
        }
    }
}

void partitions_parse(struct reader *reader, struct config *config)
{
    struct partitions *partitions = &config->partitions;
    *partitions = (struct partitions){.present = reader->document->text};
    struct parser parser = {reader, &config->settings, partitions};
    for (parser.line = 1; parser.line <= document_line_count(reader->document); parser.line++)
        read_line(&parser);

    bool empty = !partitions->entries.count;
    if (partitions->present && empty && !reader->refused_at)
        reader_report(reader, RULE_NO_PARTITIONS, 0,
                      "The file has no entry, so OpenSM makes every port a full member of the "
                      "default partition");
    partitions->failed_open = partitions->present && (empty || reader->refused_at);
    builder_finish(&parser.builder, !partitions->present || partitions->failed_open, partitions);
}
