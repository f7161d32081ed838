/* What the files and the ports' tables will really do: the rules of qos/config/rules_meaning.def.
 */
#pragma once

#include "qos/arbiter/arbiter.h"
#include "qos/classes.h"
#include "qos/config.h"

/* Appends every finding, those of reading included, the worst first. With a `fabric` the files are
 * checked against its ports, and so is each port's draft, as far as its tables have been read. */
void check_all(const struct config *config, const struct fabric *fabric, enum low_turn low_turn,
               struct findings *findings);

/* False if the files have an error; `error` then has the first, with its place, and a count.
 * `fabric` may be NULL. What its ports hold does not matter. */
bool check_files_pass(const struct config *config, const struct fabric *fabric,
                      struct error *error);
/* The same for opensm.conf alone, with no fabric. */
bool check_settings_pass(const struct config *config, struct error *error);

/* An error of reading in a file that the fix would edit, or NULL. A fix of what the file means
 * would write OpenSM's misreading back, and so hide that error. */
const struct finding *check_fix_blocker(const struct config *config, const struct finding *finding);
/* Its fix would bounce links, let more hosts talk, move a P_Key or overrule `qos FALSE`, so it is
 * never made unattended. */
bool check_fix_needs_operator(const struct finding *finding);
/* Applies the other fixes to the files, in memory, until none is left that touches only those in
 * `writable` (bit n for file n). Fills `mended`, whose lines are those of the time. Returns the
 * files that it left as they were, since their fixes would have made them no better. */
unsigned check_fix_files(struct config *config, unsigned writable, const struct fabric *fabric,
                         enum low_turn low_turn, struct findings *mended);

/* Each cable that the rule slow-link warns of, by its lower end, with the rate of its like. */
void check_each_slow_link(const struct fabric *fabric,
                          void (*visit)(void *context, struct port *port, struct link_rate usual),
                          void *context);

/* The file that it stands in, and that file's path; NULL if it is about ports alone. */
const struct document *check_document(const struct config *config, const struct finding *finding);
const char *check_path(const struct config *config, const struct finding *finding);
/* "opensm.conf:4", "opensm.conf:4, on 648 ports", "on leaf1/P9". */
struct label check_place(const struct config *config, const struct finding *finding);
/* The worst first, then by file and line. */
void check_sort(struct findings *findings);

enum {
    ASSUMED_MTU = 4096
};

/* The port that every command assumes when there is none to ask. It runs 8 VLs, or 15 for tables
 * that give weight to more, within max_op_vls, and has room for a whole table that was chosen. */
struct assumed_port {
    unsigned vls, room[2];          /* room by TABLE_LOW and TABLE_HIGH */
    struct arbitration arbitration; /* what the written tables become on it */
    struct sl2vl row;
};

struct assumed_port check_assumed_port(const struct settings *settings, enum port_type type,
                                       const struct type_tables *written);
/* The same before it has tables, for those that are to give weight to these VLs. */
struct assumed_port check_bare_port(unsigned most_vls, uint16_t weighted_vls);

/* What a traffic class is predicted to get of a full link, where it gets least. */
struct class_share {
    double share; /* NAN if no port's tables are known */
    uint16_t vls;
    const struct port *port; /* NULL with no fabric */
    bool met;                /* no port gives it less than it wants */
};

/* By the ports' drafts, or with no `fabric` by the files; as classes_list() orders them. To be
 * freed. */
struct class_share *check_class_shares(const struct config *config, const struct fabric *fabric,
                                       enum low_turn low_turn);
/* "30.0%", never rounded up; "up to 50%" for priority; "unknown". */
struct label class_share_text(const struct traffic_class *class, const struct class_share *least);
/* Whether the files give each class its share, on these ports; with no fabric, by type. */
bool check_classes_pass(const struct config *config, const struct fabric *fabric,
                        const struct port_list *ports, enum low_turn low_turn, struct error *error);

/* The rest does the same work in parts, for callers that cannot wait for a whole large fabric. */

/* It points into `config` and `fabric` (which may be NULL), and is good while it is current. */
NEVER_NULL struct checker *checker_new(const struct config *config, const struct fabric *fabric,
                                       enum low_turn low_turn);
void checker_free(struct checker *checker);
bool checker_is_current(const struct checker *checker);

/* check_class_shares() from nothing known, and then for `count` port indexes at a time. */
NEVER_NULL struct class_share *class_shares_new(size_t classes);
void class_shares_add(struct class_share *shares, const struct checker *checker, size_t first,
                      size_t count);

/* All that needs no port's QoS tables. */
void check_files(const struct checker *checker, struct findings *findings);
/* The errors of check_files() that `before` does not have. */
void check_new_file_errors(const struct checker *checker, const struct checker *before,
                           struct findings *errors);
/* One port's draft, whatever the files give it. Its fixes are tables. */
void check_port(const struct checker *checker, struct port *port, struct findings *findings);

/* A pass over every port. With `before` it finds only the errors that are new: those that the
 * draft and `checker`'s files have, and the live tables and `before`'s files do not. */
NEVER_NULL struct survey *survey_new(const struct checker *checker, const struct checker *before);
/* Does a few milliseconds' work; false once all is done. */
bool survey_step(struct survey *survey);
/* How many ports it has passed whose tables were not all there to check. */
size_t survey_unread(const struct survey *survey);
/* Frees it, first appending what it found to `findings` unless that is NULL. */
void survey_end(struct survey *survey, struct findings *findings);
