/* The three files as lists of items that can be shown and edited, a line of text each.
 * The Policy view and the `policy` and `option` commands share it. */
#pragma once

#include "qos/workspace.h"

enum item_kind {
    ITEM_RULE,
    ITEM_ULP,
    ITEM_LEVEL,
    ITEM_GROUP,
    ITEM_PARTITION,
    ITEM_KEY, /* of opensm.conf: the tables of each port type, and the keys that they depend on */
    ITEM_SCOPE,
    ITEM_KINDS,
};

/* It points into the config, so any edit ends it. */
struct item {
    enum item_kind kind;
    size_t index; /* among those of its kind, from 0 */
    enum config_file file;
    struct span lines;                /* zeros for a key that the file lacks */
    const struct policy_block *block; /* if it is written as fields */
    const struct match_rule *rule;
    const struct qos_level *level; /* itself, or the rule's */
    const struct port_group *group;
    const struct partition_entry *partition;
    struct label key;
    enum port_type type;
    enum table_kind table; /* TABLE_KINDS for a key that is no table */
};

/* "rule", "ulp". */
const char *item_kind_name(enum item_kind kind);
enum config_file item_kind_file(enum item_kind kind);
size_t outline_count(const struct config *config, enum item_kind kind);
struct item outline_item(const struct config *config, enum item_kind kind, size_t index);
/* False if no item is on that line. */
bool outline_item_at(const struct config *config, enum config_file file, unsigned line,
                     struct item *item);
/* By its number, from 1, or its name. */
bool outline_find(const struct config *config, enum item_kind kind, const char *which,
                  struct item *item, struct error *error);

/* As it is typed: "name: io; sl: 2", "ipoib : 1", a key's value. To be sanitized and freed. */
char *item_text(const struct config *config, const struct item *item);
/* The SL that it gives paths, or NOT_GIVEN. */
int item_sl(const struct item *item);

/* An item in words, with codes as bytes and Gb/s. Safe to print. */
struct item_words {
    struct label name, meaning;
    bool inherited; /* a key's value is not its own */
};

struct item_words item_words(const struct config *config, const struct item *item);

/* Edits that are meant to leave `count` items of `kind`. */
struct outline_edit {
    enum item_kind kind;
    size_t count;
    struct edits edits;
};

/* These fill in a zeroed edit; the caller frees its `edits` whether they fail or not. */
bool outline_add(const struct config *config, enum item_kind kind, const char *text,
                 struct outline_edit *edit, struct error *error);
/* With `merge`, the fields that `text` leaves out stay, and "key:" alone takes one out. */
bool outline_change(const struct config *config, const struct item *item, const char *text,
                    bool merge, struct outline_edit *edit, struct error *error);
bool outline_change_sl(const struct config *config, const struct item *item, unsigned sl,
                       struct outline_edit *edit, struct error *error);
bool outline_delete(const struct config *config, const struct item *item, struct outline_edit *edit,
                    struct error *error);
bool outline_move(const struct config *config, const struct item *item, size_t index,
                  struct outline_edit *edit, struct error *error);
/* Any key of opensm.conf but a secret one. An empty value takes the key out. */
bool outline_set_key(const struct config *config, const char *key, const char *value,
                     struct outline_edit *edit, struct error *error);

/* A copy with the edit made, or NULL if OpenSM could not read it or it would hit another item. */
struct config *outline_try(const struct config *config, const struct outline_edit *edit,
                           struct error *error);
/* outline_add() for an item that is sound by itself, and that has others of its kind to join: its
 * edit then needs no trial on the whole file, and more can follow it before any is made. */
bool outline_add_alone(const struct config *config, enum item_kind kind, const char *text,
                       struct outline_edit *edit);
/* Tries it, makes it, and stages the tables that it changes. `result` says how it went. */
bool outline_commit(struct workspace *workspace, const struct outline_edit *edit,
                    struct error *result);
