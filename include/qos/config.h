/* OpenSM's three files, as text that can be edited and as what OpenSM would make of it. */
#pragma once

#include "qos/config/partitions.h"
#include "qos/config/policy.h"
#include "qos/config/settings.h"
#include "qos/finding.h"

struct config_source {
    const char *path[CONFIG_FILES]; /* NULL: where OpenSM would look, and it may be absent */
    bool no_defaults;               /* a NULL path means no file: this host's are not meant */
    bool qos_forced;                /* -Q */
};

/* Read it freely, and change it only by the functions below. Each change parses the text again,
 * which ends the life of every pointer into it. */
struct config {
    struct document documents[CONFIG_FILES];
    struct settings settings;
    struct policy policy;
    struct partitions partitions;
    struct findings findings; /* what reading alone finds, by file and line */
    uint64_t revision;        /* goes up with every change, a save included */
    bool qos_forced;
    bool follows_name[CONFIG_FILES]; /* its path is the one that opensm.conf names */
    VEC(uint64_t) settled;           /* by port and table: see config_settle_tables() */
};

/* Fails only when a file cannot be read; what is wrong inside one is a finding. */
struct config *config_load(const struct config_source *source, struct error *error);
/* From memory; a NULL text is an absent file. */
struct config *config_from_texts(const char *const texts[CONFIG_FILES]);
struct config *config_copy(const struct config *config);
void config_free(struct config *config);

/* Whether there is any of the three files. */
bool config_has_files(const struct config *config);
bool config_is_dirty(const struct config *config);
/* Of what in the policy decides a path. Saving tables writes qos-setup, its groups and, in a new
 * file, a default of SL 0; none of that calls for a reload. */
uint64_t config_digest_paths(const struct config *config);
/* The first file that someone else has changed since it was read, or CONFIG_FILES. */
enum config_file config_changed_on_disk(const struct config *config);
/* The first error of a policy or partitions file that OpenSM would drop whole, or else NULL. */
const struct finding *config_fatal_error(const struct config *config, enum config_file file);
/* The first error in a file, or NULL. */
const struct finding *config_first_error(const struct config *config, enum config_file file);
/* The file's path, or else its usual name: for messages. */
const char *config_path(const struct config *config, enum config_file file);

/* Editing an absent file makes it. A fix is applied by passing its edits. */
void config_edit(struct config *config, const struct edits *edits);
/* Replaces a whole text, as after $EDITOR or for an undo. NULL makes the file absent. */
void config_set_text(struct config *config, enum config_file file, const char *text, size_t length);
/* Adds an edit that gives a key of opensm.conf a value: on its last line, keeping the comment,
 * or else on a new line. A NULL value deletes every line with that key. */
void config_edit_key(const struct config *config, const char *key, const char *value,
                     struct edits *edits);
/* Takes over the texts of a copy of itself that has been edited since, and frees that. */
void config_take_edits(struct config *config, struct config *copy);
/* Drops the unsaved edits. */
void config_revert(struct config *config);
/* Reads again the files that have a path, dropping unsaved edits. On failure nothing changes. */
bool config_reload(struct config *config, struct error *error);

/* Writes each edited file atomically, keeping the old one as NAME.bak; one made absent is removed.
 * Nothing is written if any of them has changed on disk or has no path. */
bool config_save(struct config *config, struct error *error);
/* Gives each file that has no path its usual name in `folder`, where it is not saved yet. */
void config_place(struct config *config, const char *folder);
/* For a policy or partitions file not saved yet: unless opensm.conf names a place for it or that
 * place is taken, moves it into opensm.conf's folder and names it there. */
void config_place_beside_settings(struct config *config, enum config_file file);
/* Writes the files that exist into `folder`, which is made if need be, under their usual names.
 * They keep their own paths and stay unsaved there. Files that it replaces get a backup. */
bool config_export(const struct config *config, const char *folder, struct error *error);

/* Called between ports, so that keys are answered; all zeros for none. */
struct pause {
    void (*run)(void *context);
    void *context;
};

struct adoption {
    bool takes_live; /* also the live tables, wherever they differ from the files */
    struct pause pause;

    size_t keys, scopes; /* how many were written */
    bool qos_switched_on;
};

/* Edits the files so that they give each port its pushed and its drafted tables, and, if there was
 * no opensm.conf, its live ones. That goes in a port type's key where the whole type shares it and
 * otherwise in qos-setup, and sets qos TRUE. It writes nothing to disk.
 * With a pause, work on a copy, and throw that away if the fabric or its draft changes meanwhile.
 */
bool config_adopt_tables(struct config *config, const struct fabric *fabric,
                         struct adoption *adoption, struct error *error);
/* Whether that would take the live tables unasked, which should then be read first. */
bool config_adopts_live(const struct config *config, const struct fabric *fabric);
/* Takes the pushed and drafted tables that the files now give as saved, so that adopting does not
 * put them back over a later edit of the files. Call it after each push. The files and the fabric
 * may change during a pause. */
void config_settle_tables(struct config *config, const struct fabric *fabric, struct pause pause);
/* Before edits to the files are dropped: tables that only those held are unsaved again. */
void config_unsettle(struct config *config);
/* The same for one table that an edit to the files has staged anew, since that may be dropped. */
void config_unsettle_table(struct config *config, const struct port *port, enum table_kind kind);

/* Appends the ports of a policy's port group. */
bool config_group_ports(const struct config *config, const struct fabric *fabric, const char *name,
                        struct port_list *ports, struct error *error);
