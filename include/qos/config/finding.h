/* What is wrong, where, and how to mend it. */
#pragma once

#include "qos/config/document.h"
#include "qos/model/slots.h"

enum rule {
#define RULE(name, id, severity, sentence) name,
#include "qos/config/rules_files.def"
#include "qos/config/rules_meaning.def"
#undef RULE
    RULE_COUNT,
};

/* How many come first, and need only a reading of the file. */
enum {
    READING_RULES = 0
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a term of a sum */
#define RULE(name, id, severity, sentence) +1
#include "qos/config/rules_files.def"
#undef RULE
};

struct rule_info {
    const char *id; /* stable: scripts depend on it */
    enum severity severity;
    const char *sentence;
};

extern const struct rule_info rule_table[RULE_COUNT];

/* Edits to the files, or a table for the finding's ports, or both. */
struct fix {
    char *description; /* "add 3:64"; NULL if there is no fix */
    struct edits edits;
    bool has_table;
    enum table_kind kind;
    union table_value value;
};

struct finding {
    enum rule rule;
    enum severity severity; /* the rule's, unless the finder changes it */
    enum config_file file;  /* CONFIG_FILES if it is in none of the three */
    unsigned line;          /* 0 for the file as a whole */
    char *message;          /* whole sentences, safe to print */
    struct port_list ports; /* the ports that it folds */
    struct fix fix;
    uint8_t *cycle_vls; /* if `ports` are a cycle, in its order: the VL of each */
    bool in_torus_file; /* `line` and the edits are then torus_config's */
};

struct findings {
    struct finding *at;
    size_t count, capacity;
};

/* The pointer is good until the next one is added. */
NEVER_NULL struct finding *findings_add(struct findings *findings, enum rule rule,
                                        enum config_file file, unsigned line, const char *format,
                                        ...) PRINTF_LIKE(5);
/* Describes the fix and gives its edits to fill in. */
NEVER_NULL struct edits *finding_fix(struct finding *finding, const char *format, ...)
    PRINTF_LIKE(2);
void finding_drop_fix(struct finding *finding);
/* Appends a deep copy. */
NEVER_NULL struct finding *findings_add_copy(struct findings *findings,
                                             const struct finding *finding);
size_t findings_count(const struct findings *findings, enum severity severity);
void findings_free(struct findings *findings);
