/* What the three parsers share. Private to qos/config/. */
#pragma once

#include "qos/config.h"

#define USUAL_FOLDER "/etc/opensm"

struct reader {
    const struct document *document;
    enum config_file file;
    struct findings findings;
    struct findings overflow; /* takes what comes past the limit, one at a time */
    unsigned refused_at;      /* the first line for which OpenSM gives up the file, or 0 */
};

/* The message is a sentence; its full stop is added. */
NEVER_NULL struct finding *reader_report(struct reader *reader, enum rule rule, unsigned line,
                                         const char *format, ...) PRINTF_LIKE(4);
/* A fault for which OpenSM gives up the file; the message gains what that means. */
NEVER_NULL struct finding *reader_refuse(struct reader *reader, enum rule rule, unsigned line,
                                         const char *format, ...) PRINTF_LIKE(4);
/* No more findings are kept, so slow work on them is wasted. */
bool reader_is_full(const struct reader *reader);
/* Gives the finding the fix of writing `text` in place of `old`, a part of the finding's line. */
void reader_fix(const struct reader *reader, struct finding *finding, struct slice old,
                const char *text);
/* Warns if OpenSM reads the digits as octal and that makes a difference. */
void reader_check_octal(struct reader *reader, unsigned line, struct slice digits);
/* For a bad `mtu` or `rate` (`is_mtu` false): whether it is bytes or Gb/s, and the fix. */
void reader_explain_code(const struct reader *reader, struct finding *finding, bool is_mtu,
                         struct slice digits);
/* Moves the findings out, in the order of their lines. */
void reader_finish(struct reader *reader, struct findings *findings);
void reader_free(struct reader *reader);

/* What it means that OpenSM gives up this file: "drops the whole policy". */
const char *refusal_text(enum config_file file);

/* A character that looks like another or like nothing. */
struct hidden_character {
    const char *bytes, *name, *plain;
};

/* The first one before the line's comment, or NULL. */
const struct hidden_character *hidden_find(struct slice line);
/* The line with those before its comment made plain; to be freed. */
char *hidden_clean(struct slice line);
/* "A no-break space (U+00A0) ...: `consequence`", with its fix. */
struct finding *hidden_report(struct reader *reader, unsigned line, const char *consequence);
/* Reports and refuses a file in UTF-16 or with carriage returns alone. */
bool hidden_refuse_encoding(struct reader *reader);

typedef void file_parser(struct reader *reader, struct config *config);
/* Reads a policy or partitions file, in which one hidden character would hide all other faults. */
void hidden_parse(struct reader *reader, struct config *config, file_parser *parse,
                  void (*discard)(struct config *config));

struct slice slice_between(const char *from, const char *to);
struct slice slice_trim(struct slice slice);
/* Gives what is before the first `separator` and leaves what is after it; `rest->at` becomes NULL
 * if there is none. */
struct slice slice_cut(struct slice *rest, char separator);
/* The line before its comment. */
struct slice slice_code(struct slice line);
bool slice_is(struct slice slice, const char *text);
/* Cut to a length that suits a message. */
struct label slice_label(struct slice slice);
/* As strtoull() with base 0 reads it; false if something is left over or nothing was read. */
bool slice_number(struct slice slice, uint64_t *value);

/* An absent file is no failure. */
bool document_load(struct document *document, struct error *error);

/* Where the files are that nothing names. */
const char *config_default_folder(const struct config_source *source);
/* A path in opensm.conf as OpenSM would open it; to be freed. */
char *config_resolve(const struct config *config, const char *named);
struct side_files *side_files_share(struct side_files *sides);
void side_files_release(struct side_files *sides);

void settings_parse(struct reader *reader, struct config *config);
void settings_free(struct config *config);
void policy_parse(struct reader *reader, struct config *config);
void policy_free(struct config *config);
void partitions_parse(struct reader *reader, struct config *config);
void partitions_free(struct config *config);

enum key_kind {
    KEY_UNKNOWN,
    KEY_VALUE,  /* upstream's, or one of NVIDIA's that ibqos follows */
    KEY_SWITCH, /* upstream, and TRUE or FALSE */
};

/* Of opensm.conf's keys other than the qos_* tables. */
enum key_kind settings_key_kind(const char *key);
bool settings_key_is_nvidia(const char *key);
/* With `nvidias_alone`, only those of NVIDIA's that ibqos follows. */
void settings_offer_keys(struct suggestion *suggestion, bool nvidias_alone);

/* Read a table as OpenSM does, and report where that is not what was meant. With no `reader`
 * they only read. */
struct vlarb settings_read_vlarb(struct reader *reader, unsigned line, const char *key,
                                 struct slice value);
struct sl2vl settings_read_sl2vl(struct reader *reader, unsigned line, const char *key,
                                 struct slice value);

/* Gathers partitions.conf's entries into what is in force. All zeros is empty. */
struct partition_builder {
    struct map by_pkey, by_name, mgids;
    unsigned last_generated;
};

/* The partition that a header means, made if need be; NULL when no pkey is left to give it. */
struct partition *builder_open(struct partition_builder *builder, const char *name, unsigned pkey);
/* One group for each of its scopes, unless it is there already or cannot be made. */
void builder_add_group(struct partition_builder *builder, struct partition *partition,
                       struct multicast_group group);
void builder_add_broadcast(struct partition_builder *builder, struct partition *partition,
                           struct group_flags flags, unsigned line);
/* With `open`, only the default partition is kept, and everyone is full in it. */
void builder_finish(struct partition_builder *builder, bool open, struct partitions *partitions);

extern const struct group_flags default_group_flags;

enum {
    IPOIB_Q_KEY = 0xb1b,
    LAST_RATE_CODE = 22, /* in OpenSM 3.3.23 */
};

bool code_is_valid(bool is_mtu, uint64_t code);
