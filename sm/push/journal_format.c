/* The journal's lines: a checksum, a head and a body, parted by tabs. The bodies are large, and are
 * parsed only when a push is taken back. */
#include "sm/push/journal.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>

#define FIRST_WORDS "ibqos journal "

enum {
    CHECKSUM_DIGITS = 16
};

static const char *const state_names[PUSH_STATES] = {
    [PUSH_WRITING] = "writing",         [PUSH_CUT_OFF] = "cut off",
    [PUSH_UNCONFIRMED] = "unconfirmed", [PUSH_LIVE] = "live",
    [PUSH_ROLLED_BACK] = "rolled back", [PUSH_OWED] = "owed",
    [PUSH_UNDONE] = "undone",           [PUSH_FORGOTTEN] = "forgotten",
};

const char *push_state_name(enum push_state state)
{
    return state_names[state];
}

char *journal_first_line(void)
{
    return xasprintf(FIRST_WORDS "%d\n", JOURNAL_VERSION);
}

/* Releases `head`. */
static char *make_line(json_t *head, const char *body)
{
    char *head_text = json_dumps(head, JSON_COMPACT);
    char *content = xasprintf("%s\t%s", head_text, body ? body : "");
    char *line = xasprintf("%016" PRIx64 "\t%s\n", hash_bytes(content, strlen(content)), content);
    free(content);
    free(head_text);
    json_decref(head);
    return line;
}

static json_t *json_label(struct label label)
{
    text_sanitize(label.text);
    return json_string(label.text);
}

char *journal_push_line(const struct journal_entry *entry)
{
    const struct push_entry *head = &entry->head;
    json_t *anchors = json_array();
    for (unsigned i = 0; i < entry->fabric.anchor_count; i++)
        json_array_append_new(anchors, json_sprintf("0x%016" PRIx64, entry->fabric.anchors[i]));
    return make_line(json_pack("{sI sf so so sI sb so so}", "push", (json_int_t)head->id, "time",
                               head->time, "user", json_label(head->user), "text",
                               json_label(head->text), "ports", (json_int_t)head->ports, "links",
                               head->bounces_links, "realm", json_label(entry->fabric.realm),
                               "anchors", anchors),
                     entry->body);
}

char *journal_state_line(const struct push_entry *head, const char *owed)
{
    return make_line(json_pack("{sI ss sf sI so*}", "of", (json_int_t)head->id, "state",
                               state_names[head->state], "time", head->state_time, "owed",
                               (json_int_t)head->owed, "flipped",
                               head->flipped ? json_true() : NULL),
                     owed);
}

char *journal_amend_line(unsigned id, const char *body)
{
    return make_line(json_pack("{sI}", "amends", (json_int_t)id), body);
}

char *journal_write_line(const struct journal_write *write)
{
    return make_line(json_pack("{sI sI sb}", "written_after", (json_int_t)write->after, "for",
                               (json_int_t)write->push, "rollback", write->rollback),
                     write->body);
}

char *journal_version_1_write_line(const struct journal_entry *entry)
{
    json_t *body = json_loads(entry->body, 0, NULL), *files = json_object_get(body, "files"), *file;
    const char *name;
    bool written = false;
    json_object_foreach (files, name, file)
        written |= json_is_string(json_object_get(file, "path"));
    json_object_del(body, "tables");
    struct journal_write write = {entry->head.id, entry->head.id,
                                  .body = json_dumps(body, JSON_COMPACT)};
    bool stands = entry->head.state != PUSH_UNDONE && entry->head.state != PUSH_ROLLED_BACK;
    char *line = written && stands ? journal_write_line(&write) : NULL;
    free(write.body);
    json_decref(body);
    return line;
}

bool journal_has_save_after(const struct journal *journal, unsigned id)
{
    vec_each (write, &journal->writes)
        if (!write->push && write->after >= id)
            return true;
    return false;
}

struct journal_entry *journal_find(const struct journal *journal, unsigned id)
{
    size_t low = 0, high = journal->entries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (journal->entries.at[middle].head.id == id)
            return &journal->entries.at[middle];
        if (journal->entries.at[middle].head.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool is_time(double seconds)
{
    return seconds >= 0 && seconds < 1e11;
}

static bool parse_anchors(json_t *anchors, struct identity *fabric)
{
    size_t i;
    json_t *anchor;
    struct error error;
    json_array_foreach (anchors, i, anchor) {
        if (i == IDENTITY_ANCHORS || !json_is_string(anchor) ||
            !text_to_uint(json_string_value(anchor), UINT64_MAX, "GUID", &fabric->anchors[i],
                          &error))
            return false;
        fabric->anchor_count++;
    }
    return fabric->anchor_count;
}

static bool parse_push(struct journal *journal, json_t *json, struct slice body)
{
    struct journal_entry entry = {.order = journal->records};
    json_int_t id, ports;
    const char *user, *text, *realm;
    int links;
    json_t *anchors;
    size_t count = journal->entries.count;
    if (json_unpack(json, "{sI sF ss ss sI sb ss so}", "push", &id, "time", &entry.head.time,
                    "user", &user, "text", &text, "ports", &ports, "links", &links, "realm", &realm,
                    "anchors", &anchors) ||
        id <= (count ? journal->entries.at[count - 1].head.id : 0) || id > INT_MAX || ports < 0 ||
        !is_time(entry.head.time) || !parse_anchors(anchors, &entry.fabric))
        return false;

    entry.head.id = id;
    entry.head.state = PUSH_WRITING;
    entry.head.state_time = entry.head.time;
    entry.head.user = text_sanitized(user);
    entry.head.text = text_sanitized(text);
    entry.head.ports = ports;
    entry.head.bounces_links = links;
    entry.fabric.realm = text_sanitized(realm);
    entry.body = xstrndup(body.at, body.length);
    *vec_add(&journal->entries) = entry;
    return true;
}

static bool parse_state(struct journal *journal, json_t *json, struct slice body)
{
    json_int_t id, owed;
    const char *name;
    double time;
    if (json_unpack(json, "{sI ss sF sI}", "of", &id, "state", &name, "time", &time, "owed",
                    &owed) ||
        id < 0 || id > INT_MAX || owed < 0 || !is_time(time))
        return false;
    enum push_state state = 0;
    while (state < PUSH_STATES && strcmp(state_names[state], name) != 0)
        state++;
    struct journal_entry *entry = journal_find(journal, id);
    if (!entry || state == PUSH_STATES)
        return false;

    entry->head.state = state;
    entry->head.state_time = time;
    entry->head.owed = owed;
    entry->head.flipped = json_is_true(json_object_get(json, "flipped"));
    entry->order = journal->records;
    free(entry->owed);
    entry->owed = body.length ? xstrndup(body.at, body.length) : NULL;
    return true;
}

static bool parse_amendment(struct journal *journal, json_t *json, struct slice body)
{
    int id;
    struct journal_entry *entry =
        json_unpack(json, "{si}", "amends", &id) ? NULL : journal_find(journal, id);
    if (!entry)
        return false;
    free(entry->body);
    entry->body = xstrndup(body.at, body.length);
    return true;
}

static bool parse_write(struct journal *journal, json_t *json, struct slice body)
{
    int after, push, rollback;
    if (json_unpack(json, "{si si sb}", "written_after", &after, "for", &push, "rollback",
                    &rollback) ||
        after < 0 || push < 0)
        return false;
    *vec_add(&journal->writes) = (struct journal_write){
        after, push, rollback, body.length ? xstrndup(body.at, body.length) : NULL};
    return true;
}

static bool parse_line(struct journal *journal, const char *line, const char *end)
{
    if (end - line <= CHECKSUM_DIGITS || line[CHECKSUM_DIGITS] != '\t')
        return false;
    const char *head = line + CHECKSUM_DIGITS + 1;
    const char *tab = memchr(head, '\t', end - head);
    struct label sum = label_printf("%016" PRIx64, hash_bytes(head, end - head));
    if (!tab || memcmp(sum.text, line, CHECKSUM_DIGITS) != 0)
        return false;

    json_t *json = json_loadb(head, tab - head, 0, NULL);
    struct slice body = {tab + 1, end - tab - 1};
    bool parsed = json_object_get(json, "push")     ? parse_push(journal, json, body)
                  : json_object_get(json, "of")     ? parse_state(journal, json, body)
                  : json_object_get(json, "amends") ? parse_amendment(journal, json, body)
                                                    : parse_write(journal, json, body);
    json_decref(json);
    return parsed;
}

static bool check_first_line(struct journal *journal, const char *bytes, size_t length,
                             struct error *error)
{
    size_t words = strlen(FIRST_WORDS);
    uint64_t version = 0;
    if (length > words && !memcmp(bytes, FIRST_WORDS, words))
        text_to_uint(label_printf("%.*s", (int)(length - words), bytes + words).text, INT_MAX,
                     "version", &version, error);
    if (version > JOURNAL_VERSION)
        return fail(error, "it has version %d, from a newer ibqos; this one reads version %d",
                    (int)version, JOURNAL_VERSION);
    journal->version = version;
    return version || fail(error, "it is not an ibqos journal; move it aside to start a new one");
}

/* A crash can leave a part of the first line, or zeros where the bytes never reached the disk. */
static bool is_torn_first_line(const char *bytes, size_t length)
{
    char *first = journal_first_line();
    size_t written = strnlen(bytes, length);
    bool torn = written < strlen(first) && !memcmp(bytes, first, written);
    free(first);
    return torn;
}

bool journal_parse(struct journal *journal, const char *bytes, size_t length, struct error *error)
{
    const char *line = bytes, *limit = bytes + length;
    if (!journal->length && !memchr(bytes, '\n', length))
        return is_torn_first_line(bytes, length) || check_first_line(journal, bytes, 0, error);

    for (const char *end; (end = memchr(line, '\n', limit - line)); line = end + 1) {
        const char *content_end = end - (end > line && end[-1] == '\r');
        if (!journal->length && !check_first_line(journal, line, content_end - line, error))
            return false;
        if (journal->length && content_end > line)
            journal->damaged += !parse_line(journal, line, content_end);
        journal->records++;
        journal->length += end + 1 - line;
    }
    return true;
}

void journal_free(struct journal *journal)
{
    vec_each (entry, &journal->entries) {
        free(entry->body);
        free(entry->owed);
    }
    vec_each (write, &journal->writes)
        free(write->body);
    vec_free(&journal->entries);
    vec_free(&journal->writes);
    *journal = (struct journal){journal->state, journal->lock, journal->session};
}
