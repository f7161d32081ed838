/* OpenSM's files on disk. All of these wait for it, with the lock let go. */
#pragma once

#include "sm/push/journal.h"
#include "sm/push/operations.h"

/* The saved files as they are now, to be freed. */
struct config *session_read_files(struct session *session, struct error *error);
/* The first file that someone else has changed since it was read, or CONFIG_FILES. */
enum config_file session_changed_file(struct session *session);
/* For an answer by the files. False if one has changed; a read-only session reads it again. */
bool session_files_are_current(struct session *session, struct error *error);
/* The same for torus_config, which only `check` has to have as it is now. */
bool session_torus_is_current(struct session *session, struct error *error);
/* Takes in what others have changed, and drops the unpushed edits to the files. */
bool session_reload(struct session *session, struct error *error);
/* The same if anything has changed and there are no edits, for a session that pushes nothing. */
void session_follow_files(struct session *session);

/* A file that is read-only takes a yes, or `force`. */
bool session_may_replace(struct session *session, const struct config *old,
                         const struct config *new, const struct push_request *request,
                         struct error *error);
/* So that a rollback can reverse it; a failure is only logged. Needs the turn to write. */
void session_journal_write(struct session *session, const struct config *old,
                           const struct config *new, struct journal_write write);
/* config_write() and config_export(), of configs that no other thread has. */
bool session_write_files(struct session *session, const struct config *old,
                         const struct config *new, enum backup backup, unsigned *written,
                         struct error *error);
bool session_export_files(struct session *session, const struct config *files, const char *folder,
                          struct error *error);
/* Notes where the record's files are. */
void session_record_paths(struct session *session, struct record *record,
                          const struct config *files);
/* False if the record is about a file of the same name elsewhere. */
bool session_check_paths(struct session *session, const struct record *record, struct error *error);

/* Fills in `warning` if the master will not read one of these files, which have just been written.
 * The configs are no other thread's. */
void session_check_readers(struct session *session, const struct config *old,
                           const struct config *new, unsigned files, struct error *warning);

struct save_options {
    const char *folder; /* NULL: where they were read */
    bool takes_live;
    bool text_only; /* the edits to the files alone, and no tables */
};

struct save_report {
    char *paths[CONFIG_FILES]; /* of the files that were written, on failure too */
    char *torus_path;          /* in a copy */
    struct table_export export;
    bool is_copy;
    bool in_scratch;     /* the folder ends with the simulation */
    bool leaves_rows;    /* SL2VL was left to the routing */
    size_t off_files;    /* ports that differ from the files afterwards */
    struct error unread; /* why the master will not read them; empty if it will, or there is none */
    struct error error;
};

/* Refuses during a trial, and after a change on disk. */
bool session_may_save(struct session *session, struct error *error);
/* Replaces torus_config, of which `old` is a private copy, and goes by the new one. */
bool session_save_torus(struct session *session, const struct document *old, struct slice text,
                        const struct push_request *request, struct error *error);
/* Fills in a zeroed report. */
bool session_save(struct session *session, const struct save_options *options,
                  const struct push_request *request, struct save_report *report);
void save_report_free(struct save_report *report);
