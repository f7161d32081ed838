/* Keys that upstream OpenSM lacks: NVIDIA's, and slips. */
#include "settings_line.h"

#include <ctype.h>

enum {
    KEYS_NAMED = 2
};

struct slice settings_leading_word(struct slice text)
{
    size_t length = 0;
    while (length < text.length) {
        unsigned char c = text.at[length];
        bool may_be_secret = !length ||
                             (length >= 3 && !strncasecmp(text.at + length - 3, "key", 3)) ||
                             !strncasecmp(text.at + length, "0x", 2);
        if (!(isalpha(c) || c == '_' || c == '-' || (isdigit(c) && !may_be_secret)))
            break;
        length++;
    }
    return (struct slice){text.at, length};
}

bool settings_key_is_known(const char *key)
{
    enum port_type type;
    enum table_kind kind;
    return settings_table_key(key, &type, &kind) || settings_key_kind(key) != KEY_UNKNOWN;
}

void foreign_keys_note(struct foreign_keys *keys, unsigned line, const char *key)
{
    if (!settings_key_is_known(key))
        *vec_add(&keys->unknown) = line;
    if (settings_key_is_nvidia(key))
        *vec_add(&keys->nvidia) = line;
}

static struct slice key_at(const struct reader *reader, unsigned line)
{
    return settings_split(document_line(reader->document, line)).key;
}

/* Empty if none is near. NVIDIA's families are wide, so only a key that ibqos follows can be meant
 * by one of their members. */
static struct label nearest_key(const char *key, bool *same_but_for_case)
{
    struct label tables[PORT_ANY + 1][TABLE_KINDS + 1];
    struct suggestion suggestion = {key};
    for (enum port_type type = PORT_ANY + 1; type--;) {
        for (enum table_kind kind = 0; kind <= TABLE_KINDS; kind++) {
            tables[type][kind] = settings_key_name(type, kind);
            suggestion_offer(&suggestion, tables[type][kind].text);
        }
    }
    settings_offer_keys(&suggestion, settings_key_is_nvidia(key));
    *same_but_for_case = !suggestion.distance;
    return label_printf("%s", suggestion.best ? suggestion.best : "");
}

/* NVIDIA names new keys after old ones: sm_db_dump beside sa_db_dump, or max_wire_smps3 beside
 * max_wire_smps2. A slip leaves the first word, and any number, as they are. */
static bool is_sibling(const char *key, const char *known)
{
    const char *rest = strchr(key, '_'), *known_rest = strchr(known, '_');
    size_t first = strcspn(key, "_"), known_first = strcspn(known, "_");
    if (!strncmp(known, "qos", 3) || !strcasecmp(key, known))
        return false;
    return isdigit((unsigned char)key[strlen(key) - 1]) ||
           (rest && known_rest && first <= 3 && known_first <= 3 && !strcmp(rest, known_rest));
}

/* False if it is more likely a key of NVIDIA's: it has more of them than we know. */
static bool report_slip(struct reader *reader, unsigned line, bool in_nvidias_file)
{
    struct slice text = key_at(reader, line), word = settings_leading_word(text);
    if (!word.length) {
        reader_report(reader, RULE_UNKNOWN_KEY, line,
                      "The line does not start with a key: OpenSM ignores it");
        return true;
    }
    bool same_but_for_case, obsolete = slice_is(word, "no_qos");
    struct label key = slice_label(word), meant = nearest_key(key.text, &same_but_for_case);
    if (in_nvidias_file && !obsolete && (!*meant.text || is_sibling(key.text, meant.text)))
        return false;
    struct finding *finding = reader_report(
        reader, RULE_UNKNOWN_KEY, line, "OpenSM has no key %s and ignores the line%s", key.text,
        obsolete
            ? "; QoS is now switched on by \"qos TRUE\""
            : suggestion_text(&(struct suggestion){.best = *meant.text ? meant.text : NULL}).text);
    /* Other near misses may be keys of another OpenSM, so they are not for an unasked fix. */
    if (*meant.text && word.length == text.length &&
        (!strncmp(meant.text, "qos", 3) || same_but_for_case))
        reader_fix(reader, finding, word, meant.text);
    return true;
}

struct vendor_tally {
    unsigned first_line;
    size_t count, guessed;
    struct label names;
};

static void tally_key(struct vendor_tally *tally, const struct reader *reader, unsigned line)
{
    struct label key = slice_label(settings_leading_word(key_at(reader, line)));
    if (!tally->count)
        tally->first_line = line;
    if (tally->count++ < KEYS_NAMED)
        tally->names =
            label_printf("%s%s%s", tally->names.text, *tally->names.text ? ", " : "", key.text);
    tally->guessed += !settings_key_is_nvidia(key.text);
}

static void report_vendor(struct reader *reader, const struct vendor_tally *tally)
{
    struct label more = {""}, guessed = {""};
    if (tally->count > KEYS_NAMED)
        more = label_printf(" and %s", text_count(tally->count - KEYS_NAMED, "more key").text);
    if (tally->guessed)
        guessed = label_printf(" (%zu unknown, but probably NVIDIA-only)", tally->guessed);
    reader_report(reader, RULE_VENDOR_KEY, tally->first_line,
                  "%s%s %s NVIDIA-only%s, so the file is read as NVIDIA's SM reads it. Upstream "
                  "OpenSM ignores such keys",
                  tally->names.text, more.text, tally->count > 1 ? "are" : "is", guessed.text);
}

void foreign_keys_report(struct foreign_keys *keys, struct reader *reader)
{
    struct vendor_tally tally = {0};
    size_t next = 0;
    for (size_t i = 0; i <= keys->unknown.count && !reader->overflow.count; i++) {
        unsigned line = i < keys->unknown.count ? keys->unknown.at[i] : UINT32_MAX;
        for (; next < keys->nvidia.count && keys->nvidia.at[next] <= line; next++)
            if (keys->nvidia.at[next] < line)
                tally_key(&tally, reader, keys->nvidia.at[next]);
        if (i < keys->unknown.count && !report_slip(reader, line, keys->nvidia.count))
            tally_key(&tally, reader, line);
    }
    if (tally.count)
        report_vendor(reader, &tally);
    vec_free(&keys->nvidia);
    vec_free(&keys->unknown);
}
