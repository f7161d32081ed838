/* The flags and members of partitions.conf. OpenSM takes any beginning of a keyword for it. */
#include "partitions_syntax.h"

#include <inttypes.h>

/* In the order in which OpenSM tries them. */
enum flag {
    FLAG_MTU,
    FLAG_RATE,
    FLAG_SCOPE,
    FLAG_Q_KEY,
    FLAG_TRAFFIC_CLASS,
    FLAG_SL,
    FLAG_FLOW_LABEL,
    FLAG_IPOIB,
    FLAG_DEFAULT_MEMBERSHIP,
    FLAG_INDEX0,
    FLAG_COUNT,
};

static const char *const flag_names[FLAG_COUNT] = {
    "mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel", "ipoib", "defmember", "indx0",
};
static const char *const membership_names[] = {"full", "both", "limited"};
static const char *const member_names[] = {"NONE",         "ALL",         "ALL_CAS",
                                           "ALL_SWITCHES", "ALL_ROUTERS", "SELF"};

struct pair pair_split(struct slice text)
{
    struct slice name = slice_trim(slice_cut(&text, '='));
    return (struct pair){name, text.at ? slice_trim(text) : text};
}

/* The first of the words that begins with `typed`, or `count`. */
static size_t find_word(struct slice typed, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count &&
           (typed.length > strlen(words[i]) || memcmp(typed.at, words[i], typed.length) != 0))
        i++;
    return i;
}

static void fix_spelling(struct reader *reader, struct finding *finding, struct slice typed,
                         const char *const *words, size_t count)
{
    struct label text = slice_label(typed);
    struct suggestion suggestion = {text.text};
    for (size_t i = 0; i < count && !reader_is_full(reader); i++)
        suggestion_offer(&suggestion, words[i]);
    if (suggestion.best)
        reader_fix(reader, finding, typed, suggestion.best);
}

static enum membership read_membership(struct reader *reader, unsigned line, struct slice word,
                                       enum membership otherwise)
{
    static const enum membership kinds[] = {MEMBER_FULL, MEMBER_BOTH, MEMBER_LIMITED};
    size_t found = find_word(word, membership_names, COUNT_OF(membership_names));
    if (found < COUNT_OF(kinds))
        return kinds[found];
    struct finding *finding = reader_report(reader, RULE_UNKNOWN_KEY, line,
                                            "\"%s\" is not full, limited or both: OpenSM takes %s",
                                            slice_label(word).text, membership_name(otherwise));
    fix_spelling(reader, finding, word, membership_names, COUNT_OF(membership_names));
    return otherwise;
}

static void read_code(struct reader *reader, unsigned line, bool is_mtu, struct slice text,
                      unsigned *code)
{
    uint64_t value;
    bool whole = slice_number(text, &value);
    *code = value;
    if (whole && code_is_valid(is_mtu, value))
        return;
    struct finding *finding = reader_report(
        reader, RULE_OUT_OF_RANGE, line, "%s is %s, but must be a code from %s: OpenSM %s",
        is_mtu ? "mtu" : "rate", slice_label(text).text,
        is_mtu ? "1 (256 bytes) to 5 (4096 bytes)" : "2 (2.5 Gb/s) to 22 (600 Gb/s)",
        code_is_valid(is_mtu, value) ? label_printf("takes code %u", *code).text
                                     : "cannot make the multicast groups as asked");
    reader_explain_code(reader, finding, is_mtu, text);
}

static bool read_bounded(struct reader *reader, unsigned line, enum flag flag, struct slice text,
                         uint64_t most, uint64_t *value)
{
    bool whole = slice_number(text, value);
    reader_check_octal(reader, line, text);
    if (whole && *value <= most && (*value || flag != FLAG_SCOPE))
        return true;
    reader_report(reader, RULE_OUT_OF_RANGE, line,
                  "%s is \"%s\", not a number from %d to %" PRIu64 ": OpenSM %s", flag_names[flag],
                  slice_label(text).text, flag == FLAG_SCOPE, most,
                  flag == FLAG_Q_KEY || flag == FLAG_TRAFFIC_CLASS ? "takes what fits"
                                                                   : "ignores the flag");
    return false;
}

static void set_group_flag(struct reader *reader, unsigned line, enum flag flag, struct slice text,
                           struct group_flags *flags)
{
    static const uint64_t most[FLAG_COUNT] = {
        [FLAG_SCOPE] = 15,        [FLAG_Q_KEY] = UINT32_MAX,   [FLAG_TRAFFIC_CLASS] = UINT8_MAX,
        [FLAG_SL] = SL_COUNT - 1, [FLAG_FLOW_LABEL] = 0xfffff,
    };
    if (flag == FLAG_MTU || flag == FLAG_RATE) {
        read_code(reader, line, flag == FLAG_MTU, text,
                  flag == FLAG_MTU ? &flags->mtu : &flags->rate);
        return;
    }
    uint64_t value;
    bool fits = read_bounded(reader, line, flag, text, most[flag], &value);
    if (flag == FLAG_Q_KEY)
        flags->q_key = value;
    else if (flag == FLAG_TRAFFIC_CLASS)
        flags->traffic_class = (uint8_t)value;
    else if (fits && flag == FLAG_SCOPE)
        flags->scopes |= 1 << value;
    else if (fits && flag == FLAG_SL)
        flags->sl = value;
    else if (fits)
        flags->flow_label = value;
}

/* One of the first `count` flags, or FLAG_COUNT if there is nothing to do. */
static enum flag identify(struct reader *reader, unsigned line, struct pair pair, size_t count)
{
    if (!pair.name.length && !pair.value.at)
        return FLAG_COUNT;
    size_t flag = find_word(pair.name, flag_names, count);
    if (flag == count || (flag == FLAG_INDEX0 && !slice_is(pair.name, flag_names[flag]))) {
        struct finding *finding =
            reader_report(reader, RULE_UNKNOWN_KEY, line, "OpenSM ignores the unknown flag \"%s\"",
                          slice_label(pair.name).text);
        fix_spelling(reader, finding, pair.name, flag_names, count);
        return FLAG_COUNT;
    }
    if (pair.value.at || flag == FLAG_IPOIB || flag == FLAG_INDEX0)
        return flag;
    reader_report(reader, RULE_SYNTAX, line, "%s has no \"=\" and value: OpenSM ignores the flag",
                  flag_names[flag]);
    return FLAG_COUNT;
}

void partitions_read_flag(struct reader *reader, unsigned line, struct pair pair,
                          struct partition_entry *entry)
{
    enum flag flag = identify(reader, line, pair, FLAG_COUNT);
    entry->ipoib |= flag == FLAG_IPOIB;
    entry->index0 |= flag == FLAG_INDEX0;
    if (flag == FLAG_DEFAULT_MEMBERSHIP)
        entry->default_membership =
            read_membership(reader, line, pair.value, entry->default_membership);
    if (flag < FLAG_IPOIB)
        set_group_flag(reader, line, flag, pair.value, &entry->flags);
}

void partitions_read_group_flag(struct reader *reader, unsigned line, struct pair pair,
                                struct group_flags *flags)
{
    enum flag flag = identify(reader, line, pair, FLAG_IPOIB);
    if (flag != FLAG_COUNT)
        set_group_flag(reader, line, flag, pair.value, flags);
}

bool partitions_read_member(struct reader *reader, struct pair item,
                            struct partition_member *member)
{
    static const unsigned types[] = {0,         NODES_ALL, NODES_CA, NODES_SWITCH, NODES_ROUTER,
                                     NODES_SELF};
    size_t word = find_word(item.name, member_names, COUNT_OF(member_names));
    if (word < COUNT_OF(types))
        member->node_types = types[word];
    else if (slice_number(item.name, &member->guid) && member->guid)
        reader_check_octal(reader, member->line, item.name);
    else
        return false;

    if (!word)
        member->membership = MEMBER_NONE;
    else if (item.value.at)
        member->membership = read_membership(reader, member->line, item.value, MEMBER_LIMITED);
    return true;
}

void partitions_refuse_member(struct reader *reader, unsigned line, struct slice name)
{
    struct label text = slice_label(name);
    struct finding *finding =
        reader_refuse(reader, RULE_SYNTAX, line,
                      "\"%s\" is neither a port GUID nor a word such as ALL or SELF", text.text);
    if (name.length == 16 && strspn(text.text, "0123456789abcdefABCDEF") == name.length)
        reader_fix(reader, finding, name, label_printf("0x%s", text.text).text);
    else
        fix_spelling(reader, finding, name, member_names, COUNT_OF(member_names));
}
