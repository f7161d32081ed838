/* Reading OpenSM's files from the disk, and writing them there. */
#include "qos/base/file.h"
#include "qos/config/side_files.h"
#include "reader.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

bool document_load(struct document *document, struct error *error)
{
    size_t length = 0;
    char *text = file_read(document->path, FILE_SIZE_LIMIT, &length, error);
    if (!text && error->code != ENOENT)
        return false;
    document_set_text(document, (struct slice){text, length});
    free(text);
    return true;
}

bool document_changed_on_disk(const struct document *document)
{
    struct stat status;
    if (!document->path)
        return false;
    if (stat(document->path, &status))
        return document->text;
    if (!S_ISREG(status.st_mode))
        return false;
    size_t length = 0;
    char *text = file_read(document->path, FILE_SIZE_LIMIT, &length, &(struct error){""});
    bool same = text && slice_equal((struct slice){text, length}, document_text(document));
    free(text);
    return !same;
}

/* Root may write whatever the mode says, which is still someone's wish. */
bool document_is_read_only(const struct document *document)
{
    struct stat status;
    return document->path && !stat(document->path, &status) &&
           !(status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH));
}

static bool is_forbidden(const struct error *error)
{
    return error->code == EACCES || error->code == EPERM;
}

static bool is_full(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT;
}

/* The file may hold keys, so the backup starts private and ends no more open than the file. */
static bool back_up(const struct document *document, struct error *error)
{
    struct stat status;
    if (!document->text || stat(document->path, &status) || !S_ISREG(status.st_mode))
        return true;
    char *backup = xasprintf("%s.bak", document->path);
    unlink(backup);
    bool kept = file_replace(backup, document->text, document->length, 0600, error);
    if (kept && !lchown(backup, status.st_uid, status.st_gid))
        chmod(backup, status.st_mode & 0777);
    free(backup);
    return kept;
}

/* If that fails, so does the write, which says why. */
static void make_folder_of(const char *path)
{
    char *copy = xstrdup(path);
    mkdir(dirname(copy), 0755);
    free(copy);
}

static bool write_file(const struct document *old, struct slice text, enum backup backup,
                       struct error *error)
{
    bool needs_room = backup == BACKUP_NEEDED;
    if (backup != BACKUP_NONE && !back_up(old, error) && !is_forbidden(error) &&
        (needs_room || !is_full(error)))
        return false;
    if (!text.at)
        return !unlink(old->path) || errno == ENOENT ||
               fail(error, "cannot remove %s: %m", old->path);
    if (!old->text)
        make_folder_of(old->path);
    /* A new opensm.conf with keys in it is for its owner alone. */
    mode_t mode = strstr(text.at, "_key") ? 0600 : 0644;
    if (file_replace(old->path, text.at, text.length, mode, error))
        return true;
    /* A member of its group may write the file, but not give a new one its owner. */
    return old->text && (is_forbidden(error) || (is_full(error) && !needs_room)) &&
           file_overwrite(old->path, text.at, text.length, error);
}

static struct document at_new_path(const struct config *old, const struct config *new,
                                   enum config_file file)
{
    struct document document = old->documents[file];
    document.path = new->documents[file].path;
    return document;
}

bool config_write(const struct config *old, const struct config *new, enum backup backup,
                  unsigned *written, struct error *error)
{
    unsigned files = config_differences(old, new);
    *written = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct document there = at_new_path(old, new, file);
        if (files >> file & 1 && !there.path)
            return fail(error, "%s has no place on disk: name a folder, as in \"save DIR\"",
                        config_file_name(file));
        if (files >> file & 1 && document_changed_on_disk(&there))
            return fail(error, "%s has changed on disk since it was read", there.path);
    }
    /* opensm.conf goes last, since it is what switches the others on. */
    for (enum config_file file = CONFIG_FILES; file--;) {
        struct document there = at_new_path(old, new, file);
        if (files >> file & 1 && !write_file(&there, config_text(new, file), backup, error))
            return false;
        *written |= files & 1U << file;
    }
    return true;
}

bool document_replace(const struct document *old, struct slice text, struct error *error)
{
    if (document_changed_on_disk(old))
        return fail(error, "%s has changed on disk since it was read", old->path);
    return write_file(old, text, BACKUP_NEEDED, error);
}

static bool export_file(const char *folder, const char *name, struct slice text,
                        struct error *error)
{
    struct document there = {xasprintf("%s/%s", folder, name)};
    bool written = !text.at || (document_load(&there, error) &&
                                (slice_equal(text, document_text(&there)) ||
                                 write_file(&there, text, BACKUP_NEEDED, error)));
    document_free(&there);
    return written;
}

bool config_export(const struct config *config, const char *folder, struct error *error)
{
    const struct document *torus = config_torus_document(config);
    bool written = !mkdir(folder, 0777) || errno == EEXIST ||
                   fail(error, "cannot make the folder %s: %m", folder);
    for (enum config_file file = 0; written && file < CONFIG_FILES; file++)
        written = export_file(folder, config_file_name(file), config_text(config, file), error);
    return written && (!torus || export_file(folder, config_torus_copy_name(config),
                                             document_text(torus), error));
}
