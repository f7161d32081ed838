/* OpenSM's three files, as text that can be edited and as what OpenSM would make of it. */
#pragma once

#include "qos/config/finding.h"
#include "qos/config/partitions.h"
#include "qos/config/policy.h"
#include "qos/config/settings.h"

enum {
    ALL_FILES = (1 << CONFIG_FILES) - 1, /* a set of files has bit n for file n */
    RULE_FILES = 1 << CONFIG_POLICY | 1 << CONFIG_PARTITIONS,
};

#define UFM_FOLDER "/opt/ufm/files/conf/opensm"

/* Where systems keep the files, up to a NULL. */
extern const char *const config_folders[];

/* What a running OpenSM's command line says. All zeros is none. */
struct master_source {
    int pid;
    char *path[CONFIG_FILES]; /* -F, -Y and -P */
    bool qos;                 /* -Q */
    char *routing_engine;     /* -R */
    char *torus_file;         /* --torus_config */
    uint64_t guid;            /* -g */
    char *working_folder;     /* for the relative paths in its opensm.conf */
    const char *folder;       /* of its default files, if that is known */
};

struct config_source {
    const char *path[CONFIG_FILES]; /* NULL: where OpenSM would look, and it may be absent */
    const char *torus_file;         /* instead of the key torus_config */
    bool no_defaults;               /* a NULL path means no file: this host's are not meant */
    bool qos_forced;                /* -Q */
    struct master_source master;    /* for what the above leave open */
};

/* Read it freely, and change it only by the functions below. Each change parses the text again,
 * which ends the life of every pointer into it. */
struct config {
    struct document documents[CONFIG_FILES];
    struct settings settings;
    struct policy policy;
    struct partitions partitions;
    struct findings findings; /* what reading alone finds, by file and line */
    uint64_t revision;        /* goes up with every change */
    bool qos_forced;
    bool follows_name[CONFIG_FILES]; /* its path is one that opensm.conf or the master names */
    struct side_files *sides;        /* see side_files.h */

    int master_pid;     /* of the OpenSM whose command line was followed, or 0 */
    unsigned by_master; /* the files whose paths are from there */
    char *forced_engine, *forced_torus_file, *working_folder;
    bool torus_file_is_ours; /* forced by our command line, and not by OpenSM's */
    char *default_folder;    /* NULL where this host's files are not meant */
};

/* Fails only when a file cannot be read; what is wrong inside one is a finding. */
struct config *config_load(const struct config_source *source, struct error *error);
/* From memory; a NULL text is an absent file. */
struct config *config_from_texts(const char *const texts[CONFIG_FILES]);
struct config *config_copy(const struct config *config);
void config_free(struct config *config);

/* Whether there is any of the three files. */
bool config_has_files(const struct config *config);
struct slice config_text(const struct config *config, enum config_file file);
/* The files that have another text in the two. */
unsigned config_differences(const struct config *a, const struct config *b);
/* Of what in the policy decides a path. Saving tables writes qos-setup, its groups and, in a new
 * file, a default of SL 0; none of that calls for a reload. */
uint64_t config_digest_paths(const struct config *config);
/* The first error of a policy or partitions file that OpenSM would drop whole, or else NULL. */
const struct finding *config_fatal_error(const struct config *config, enum config_file file);
/* The line ends for which OpenSM drops a file that ibqos reads, or NULL. */
const struct finding *config_line_end_fault(const struct config *config, enum config_file file);
/* The first error in a file, or NULL. */
const struct finding *config_first_error(const struct config *config, enum config_file file);
/* The file's path, or else its usual name: for messages. */
const char *config_path(const struct config *config, enum config_file file);

/* Editing an absent file makes it. A fix is applied by passing its edits. */
void config_edit(struct config *config, const struct edits *edits);
/* Replaces a whole text, as after $EDITOR or for an undo. NULL `at` makes the file absent. */
void config_set_text(struct config *config, enum config_file file, struct slice text);
/* Makes the edit of config_edit_key() at once. */
void config_set_key(struct config *config, const char *key, const char *value);
/* Takes the texts of some files from another. */
void config_assign(struct config *config, const struct config *from, unsigned files);
void config_assign_side_files(struct config *config, const struct config *from);
void config_assign_paths(struct config *config, const struct config *from);
/* slice_merge() on one file. False, changing nothing, on a conflict. */
bool config_merge(struct config *config, enum config_file file, struct slice from, struct slice to);
/* An opensm.conf that has, each on its own line, only the keys whose values are others in `other`:
 * no comment, and no secret. Its `at` is to be freed. */
struct slice config_changed_keys(const struct config *config, const struct config *other);
/* Makes the change between two of those, key by key. False, changing nothing, on a conflict. */
bool config_merge_keys(struct config *config, struct slice from, struct slice to);
/* Adds an edit that gives a key of opensm.conf a value: on its last line, keeping the comment,
 * or else on a new line. A NULL value deletes every line with that key. */
void config_edit_key(const struct config *config, const char *key, const char *value,
                     struct edits *edits);

/* Gives each file that has no path its usual name in `folder`. */
void config_place(struct config *config, const char *folder);
/* For a policy or partitions file not saved yet: unless opensm.conf names a place for it or that
 * place is taken, moves it into opensm.conf's folder and names it there. */
void config_place_beside_settings(struct config *config, enum config_file file);

/* ---- These wait for the disk, as do config_load() and the one above. ---- */

/* Of `folders`, the one that holds `settings_path`, else the first that has an opensm.conf, else
 * one of the other files, else NULL. */
const char *config_pick_folder(const char *const *folders, const char *settings_path);
/* The files at the same paths, as they are now. */
struct config *config_read_again(const struct config *config, struct error *error);
/* Whether the file is no longer what the document holds. */
bool document_changed_on_disk(const struct document *document);
bool document_is_read_only(const struct document *document);
enum backup {
    BACKUP_NEEDED, /* NAME.bak, unless only the file itself may be written */
    BACKUP_IF_ROOM,
    BACKUP_NONE,
};
/* Writes the files in which `new` differs from `old`, and removes those that it lacks. Nothing is
 * written unless the disk has `old`'s. `written` gets the files that were, on failure too. */
bool config_write(const struct config *old, const struct config *new, enum backup backup,
                  unsigned *written, struct error *error);
/* Replaces one file, keeping NAME.bak, unless it has changed on disk. */
bool document_replace(const struct document *old, struct slice text, struct error *error);
/* Writes the files that exist into `folder`, which is made if need be, under their usual names; a
 * torus's goes by config_torus_copy_name(). */
bool config_export(const struct config *config, const char *folder, struct error *error);

/* Appends the ports of a policy's port group. */
bool config_group_ports(const struct config *config, const struct fabric *fabric, const char *name,
                        struct port_list *ports, struct error *error);
