/* The journal's file. Programs that write to different fabrics may share it, so appending takes a
 * file lock; reading needs none, because a line that is still being written counts as torn. */
#include "sm/push/journal.h"

#include "qos/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define JOURNAL_FILE "journal"
#define LOCK_FILE "journal.lock"

/* A push sets this much aside, so that its end and its undo are noted even if the disk fills. */
enum {
    SPARE_BYTES = 64 << 10
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* -1 with the code ENOENT if there is none, and `status` is then zeros. */
static int open_journal(const struct journal *journal, struct stat *status, struct error *error)
{
    *status = (struct stat){0};
    lock_release(journal->lock);
    int fd = state_open_file(journal->state, JOURNAL_FILE, O_RDONLY, error);
    if (fd >= 0)
        fstat(fd, status);
    lock_take(journal->lock);
    return fd;
}

bool journal_changed_on_disk(const struct journal *journal)
{
    struct stat status;
    struct error error;
    int fd = open_journal(journal, &status, &error);
    if (fd >= 0)
        close(fd);
    return !is_same_file(&status, &journal->seen);
}

static bool load(struct journal *fresh, int fd, const char *path, struct error *error)
{
    size_t length;
    char *bytes = file_read_fd(fd, path, JOURNAL_SIZE_LIMIT, &length, error);
    bool loaded = bytes && (journal_parse(fresh, bytes, length, error) ||
                            fail(error, "%s: %s", path, error->text));
    free(bytes);
    return loaded;
}

bool journal_refresh(struct journal *journal, struct error *error)
{
    assert(session_has_turn(journal->session));
    struct journal fresh = {journal->state, journal->lock, journal->session};
    int fd = open_journal(journal, &fresh.seen, error);
    if (fd < 0 && error->code != ENOENT)
        return false;

    bool usable = true, same = is_same_file(&fresh.seen, &journal->seen);
    if (fd >= 0 && !same) {
        char *path = xasprintf("%s/" JOURNAL_FILE, state_path(journal->state));
        lock_release(journal->lock);
        usable = load(&fresh, fd, path, error);
        lock_take(journal->lock);
        free(path);
    }
    if (fd >= 0)
        close(fd);
    if (usable && !same) {
        journal_free(journal);
        *journal = fresh;
    } else {
        journal_free(&fresh);
    }
    return usable;
}

/* The lock lasts until the descriptor is closed. */
static int lock_file(struct journal *journal, struct error *error)
{
    assert(session_has_turn(journal->session));
    lock_release(journal->lock);
    int fd = state_open_file(journal->state, LOCK_FILE, O_RDWR, error);
    if (fd < 0 && error->code == ENOENT) /* only then, since creating syncs the folder */
        fd = state_open_file(journal->state, LOCK_FILE, O_RDWR | O_CREAT, error);
    bool locked =
        fd >= 0 && (!TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) ||
                    fail(error, "cannot lock %s/" LOCK_FILE ": %m", state_path(journal->state)));
    lock_take(journal->lock);
    if (locked && journal_refresh(journal, error))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool is_settled(enum push_state state)
{
    return state != PUSH_WRITING && state != PUSH_UNCONFIRMED && state != PUSH_OWED;
}

/* The oldest entry that is kept whatever its state. The newest always is, for the sake of its id.
 */
static size_t first_kept(const struct journal *journal)
{
    size_t first = journal->entries.count, bytes = 0;
    while (first && journal->entries.count - first < JOURNAL_ENTRIES) {
        bytes += strlen(journal->entries.at[first - 1].body);
        if (bytes > JOURNAL_KEPT_BYTES && first < journal->entries.count)
            break;
        first--;
    }
    return first;
}

static void put_line(char *line, FILE *stream)
{
    fputs(line, stream);
    free(line);
}

static void put_writes(const struct journal *journal, bool cuts, FILE *stream)
{
    size_t first = cuts ? journal->writes.count : 0;
    for (size_t bytes = 0; first && journal->writes.count - first < JOURNAL_ENTRIES; first--) {
        const char *body = journal->writes.at[first - 1].body;
        if (!body || (bytes += strlen(body)) > JOURNAL_KEPT_BYTES / 2)
            break;
    }
    if (first)
        put_line(journal_write_line(&(struct journal_write){journal->writes.at[first - 1].after}),
                 stream);
    for (size_t i = first; i < journal->writes.count; i++)
        put_line(journal_write_line(&journal->writes.at[i]), stream);
}

static bool is_too_long(const struct journal *journal)
{
    return journal->length > 2 * (size_t)JOURNAL_KEPT_BYTES ||
           journal->entries.count >= 2 * (size_t)JOURNAL_ENTRIES ||
           journal->writes.count >= 2 * (size_t)JOURNAL_ENTRIES;
}

/* Makes the file, brings it to this version, or cuts it back; that syncs the folder too. */
static bool rewrite(struct journal *journal, struct error *error)
{
    char *bytes = NULL;
    size_t length = 0, first = is_too_long(journal) ? first_kept(journal) : 0;
    FILE *stream = open_memstream(&bytes, &length);
    put_line(journal_first_line(), stream);
    for (size_t i = 0; i < journal->entries.count; i++) {
        const struct journal_entry *entry = &journal->entries.at[i];
        if (i < first && is_settled(entry->head.state))
            continue;
        put_line(journal_push_line(entry), stream);
        put_line(journal_state_line(&entry->head, entry->owed), stream);
        char *write = journal->version == 1 ? journal_version_1_write_line(entry) : NULL;
        if (write)
            put_line(write, stream);
        lock_yield(journal->lock);
    }
    put_writes(journal, is_too_long(journal), stream);
    fclose(stream);
    bool replaced;
    without_lock (journal->lock)
        replaced = state_replace(journal->state, JOURNAL_FILE, bytes, length, error);
    free(bytes);
    return replaced && journal_refresh(journal, error);
}

static bool make_ready(struct journal *journal, struct error *error)
{
    return (journal->version == JOURNAL_VERSION && !is_too_long(journal)) ||
           rewrite(journal, error);
}

static unsigned newest_id(const struct journal *journal)
{
    return journal->entries.count ? journal->entries.at[journal->entries.count - 1].head.id : 0;
}

/* Not every file system can promise room. */
static bool claim_room(int fd, off_t offset, size_t length)
{
    return !fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, (off_t)length) ||
           (errno != ENOSPC && errno != EDQUOT);
}

/* Writes over a torn end, and leaves none if it fails. Truncating gives up the spare room. */
static bool write_at(int fd, off_t offset, const char *line, size_t spare, struct stat *status)
{
    if ((lseek(fd, 0, SEEK_END) != offset && ftruncate(fd, offset)) ||
        !claim_room(fd, offset, strlen(line) + spare))
        return false;
    if (lseek(fd, offset, SEEK_SET) == offset && file_write_fd(fd, line, strlen(line)) &&
        !fdatasync(fd))
        return !fstat(fd, status);
    int cause = errno;
    if (ftruncate(fd, offset))
        cause = errno;
    errno = cause;
    return false;
}

/* Takes `line`. */
static bool append(struct journal *journal, char *line, size_t spare, struct error *error)
{
    const char *folder = state_path(journal->state);
    int fd = -1;
    if (journal->length + strlen(line) > JOURNAL_SIZE_LIMIT)
        error_set(error, "%s/" JOURNAL_FILE " would grow past its limit of %d MiB", folder,
                  JOURNAL_SIZE_LIMIT >> 20);
    else
        without_lock (journal->lock)
            fd = state_open_file(journal->state, JOURNAL_FILE, O_WRONLY, error);

    bool written = fd >= 0;
    if (written) {
        struct stat status;
        off_t offset = journal->length;
        lock_release(journal->lock);
        written = write_at(fd, offset, line, spare, &status) ||
                  fail(error, "cannot write %s/" JOURNAL_FILE ": %m", folder);
        close(fd);
        lock_take(journal->lock);
        if (written && journal_parse(journal, line, strlen(line), error))
            journal->seen = status;
    }
    free(line);
    return written;
}

bool journal_add(struct journal *journal, struct journal_entry *entry, struct error *error)
{
    int lock = lock_file(journal, error);
    if (lock < 0)
        return false;
    bool added = make_ready(journal, error);
    if (added) {
        entry->head.id = newest_id(journal) + 1;
        added = append(journal, journal_push_line(entry), SPARE_BYTES, error) &&
                (journal_find(journal, entry->head.id) ||
                 fail(error, "the journal has run out of numbers; move it aside"));
    }
    close(lock);
    return added;
}

/* Takes `line`. */
static bool append_about(struct journal *journal, unsigned id, char *line, struct error *error)
{
    int lock = lock_file(journal, error);
    bool present = lock >= 0 && (journal_find(journal, id) ||
                                 fail(error, "the journal no longer has push %u", id));
    bool set = present && append(journal, line, 0, error);
    if (!present)
        free(line);
    if (lock >= 0)
        close(lock);
    return set;
}

bool journal_set_state(struct journal *journal, const struct push_entry *head, const char *owed,
                       struct error *error)
{
    return append_about(journal, head->id, journal_state_line(head, owed), error);
}

bool journal_amend(struct journal *journal, unsigned id, const char *body, struct error *error)
{
    return append_about(journal, id, journal_amend_line(id, body), error);
}

bool journal_add_write(struct journal *journal, struct journal_write write, struct error *error)
{
    int lock = lock_file(journal, error);
    if (lock < 0)
        return false;
    write.after = newest_id(journal);
    bool added =
        make_ready(journal, error) && append(journal, journal_write_line(&write), 0, error);
    close(lock);
    return added;
}

bool journal_migrate(struct journal *journal, struct error *error)
{
    if (!journal->version || journal->version == JOURNAL_VERSION)
        return true;
    int lock = lock_file(journal, error);
    bool ready = lock >= 0 && make_ready(journal, error);
    if (lock >= 0)
        close(lock);
    return ready;
}
