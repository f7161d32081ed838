#include "sm/session/files.h"

#include "qos/config/side_files.h"
#include "sm/master.h"

struct config *session_read_files(struct session *session, struct error *error)
{
    struct config *saved = config_copy(workspace_saved(session->workspace));
    lock_release(&session->lock);
    struct config *disk = config_read_again(saved, error);
    lock_take(&session->lock);
    config_free(saved);
    return disk;
}

static bool has_changed(struct session *session, const struct document *read)
{
    struct document document;
    document_copy(&document, read);
    lock_release(&session->lock);
    bool changed = document_changed_on_disk(&document);
    lock_take(&session->lock);
    document_free(&document);
    return changed;
}

enum config_file session_changed_file(struct session *session)
{
    enum config_file file = 0;
    while (file < CONFIG_FILES &&
           !has_changed(session, &workspace_saved(session->workspace)->documents[file]))
        file++;
    return file;
}

bool session_torus_is_current(struct session *session, struct error *error)
{
    const struct side_document *side = config_side_file(session->config, SIDE_TORUS);
    if (!side || side->failure)
        return true;
    struct error news;
    error_set(&news, "%s has changed on disk since it was read: \"reload\" reads it again",
              side->document.path);
    if (!has_changed(session, &side->document))
        return true;
    bool follows = session->options.read_only && !workspace_unsaved_files(session->workspace);
    return follows ? session_reload(session, error) : fail(error, "%s", news.text);
}

bool session_files_are_current(struct session *session, struct error *error)
{
    if (session->options.read_only)
        session_follow_files(session);
    enum config_file file = session_changed_file(session);
    return file == CONFIG_FILES || fail(error, "%s has changed on disk since it was read: %s",
                                        config_path(session->config, file),
                                        workspace_unsaved_files(session->workspace)
                                            ? "\"reload --force\" drops your edits to the files, "
                                              "and \"save DIR\" writes them elsewhere"
                                            : "\"reload\" reads it again");
}

bool session_reload(struct session *session, struct error *error)
{
    session_begin_writing(session);
    struct config *disk = session_read_files(session, error);
    bool as_master = disk && master_is_active(session->master);
    bool reloaded = disk && (!as_master || (master_check_none_gone(session->master, disk, error) &&
                                            master_accepts(session->master, disk, error)));
    if (reloaded)
        workspace_reload(session->workspace, disk);
    reloaded = reloaded && (!as_master || master_follow_files(session->master, false, error));
    config_free(disk);
    session_end_writing(session);
    return reloaded;
}

void session_follow_files(struct session *session)
{
    enum config_file file = session_changed_file(session);
    if (file != CONFIG_FILES && !workspace_unsaved_files(session->workspace) &&
        session_reload(session, &(struct error){""}))
        session_log(session, SEVERITY_NOTE, "%s has changed on disk, and was read again",
                    config_path(session->config, file));
}

bool session_may_replace(struct session *session, const struct config *old,
                         const struct config *new, const struct push_request *request,
                         struct error *error)
{
    unsigned files = request->force ? 0 : config_differences(old, new);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        lock_release(&session->lock);
        bool read_only = files >> file & 1 && document_is_read_only(&new->documents[file]);
        lock_take(&session->lock);
        if (read_only &&
            !request_ask(request, "%s is read-only. Replace it?", config_path(new, file)))
            return fail(error, "nothing was written: %s is read-only (--force replaces it)",
                        config_path(new, file));
    }
    return true;
}

/* The file itself may not exist yet. */
static struct slice absolute_path(struct session *session, const char *given)
{
    if (!given)
        return (struct slice){0};
    char *path = xstrdup(given);
    const char *name = basename(path);
    char *folder = xasprintf("%.*s.", (int)(name - path), path);
    lock_release(&session->lock);
    char *real = realpath(folder, NULL);
    lock_take(&session->lock);
    char *absolute = real ? xasprintf("%s/%s", real, name) : xstrdup(path);
    free(real);
    free(folder);
    free(path);
    return (struct slice){absolute, strlen(absolute)};
}

void session_record_paths(struct session *session, struct record *record,
                          const struct config *files)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (record->files[file].changed && !record->files[file].path.at)
            record->files[file].path = absolute_path(session, files->documents[file].path);
}

bool session_check_paths(struct session *session, const struct record *record, struct error *error)
{
    static const char *const options[CONFIG_FILES] = {"-F", "-Y", "--partitions"};
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct slice written = record->files[file].path;
        struct slice ours =
            absolute_path(session, written.at ? session->config->documents[file].path : NULL);
        bool same = slice_equal(written, ours);
        free((char *)ours.at);
        if (!same)
            return fail(error, "that wrote another %s; run this with %s %s", config_file_name(file),
                        options[file], written.at);
    }
    return true;
}

void session_journal_write(struct session *session, const struct config *old,
                           const struct config *new, struct journal_write write)
{
    struct record record = {0};
    struct error error;
    if (!config_differences(old, new))
        return;
    record_add_files(&record, old, new, config_differences(old, new));
    session_record_paths(session, &record, new);
    write.body = record_encode(&record, &session->lock);
    if (!journal_add_write(session->journal, write, &error))
        session_log(session, SEVERITY_WARNING,
                    "rollback will not know of this change to the files: %s", error.text);
    free(write.body);
    record_free(&record);
}

bool session_write_files(struct session *session, const struct config *old,
                         const struct config *new, enum backup backup, unsigned *written,
                         struct error *error)
{
    lock_release(&session->lock);
    bool whole = config_write(old, new, backup, written, error);
    lock_take(&session->lock);
    return whole;
}

bool session_export_files(struct session *session, const struct config *files, const char *folder,
                          struct error *error)
{
    lock_release(&session->lock);
    bool written = config_export(files, folder, error);
    lock_take(&session->lock);
    return written;
}
