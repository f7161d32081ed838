#include "qos/base/file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

_Thread_local bool file_is_barred;

static char *refuse_size(const char *name, size_t limit, struct error *error)
{
    error_set_code(error, EFBIG, "%s: larger than the limit of %g MiB", name,
                   (double)limit / (1 << 20));
    return NULL;
}

char *file_read_fd(int fd, const char *name, size_t limit, size_t *length, struct error *error)
{
    struct stat status;
    size_t expected = fstat(fd, &status) ? 0 : (size_t)status.st_size;
    if (expected > limit)
        return refuse_size(name, limit, error);

    /* A pipe has no size, so the limit is watched while reading too. */
    size_t capacity = expected + BUFSIZ, used = 0;
    char *bytes = xcalloc(capacity + 1, 1);
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, bytes + used, capacity - used)));) {
        if (got < 0) {
            error_set_code(error, errno, "%s: %m", name);
            free(bytes);
            return NULL;
        }
        used += got;
        if (used > limit) {
            free(bytes);
            return refuse_size(name, limit, error);
        }
        if (used == capacity) {
            capacity *= 2;
            bytes = xreallocarray(bytes, capacity + 1, 1);
        }
    }
    bytes[used] = '\0';
    *length = used;
    return bytes;
}

char *file_read(const char *path, size_t limit, size_t *length, struct error *error)
{
    assert(!file_is_barred);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set_code(error, errno, "%s: %m", path);
        return NULL;
    }
    char *bytes = file_read_fd(fd, path, limit, length, error);
    close(fd);
    return bytes;
}

bool file_write_fd(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

static bool inherit_mode_and_owner(int fd, const char *path, mode_t mode)
{
    struct stat old, fresh;
    if (stat(path, &old) || fstat(fd, &fresh))
        return !fchmod(fd, mode);
    bool same_owner = old.st_uid == fresh.st_uid && old.st_gid == fresh.st_gid;
    return (same_owner || !fchown(fd, old.st_uid, old.st_gid)) && !fchmod(fd, old.st_mode & 07777);
}

static void sync_folder_of(char *path)
{
    int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

bool file_replace_with(const char *path, mode_t mode, void (*print)(FILE *out, void *context),
                       void *context, struct error *error)
{
    assert(!file_is_barred);
    struct stat status;
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return fail(error, "cannot replace %s: not a regular file", path);

    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    char *neighbour = xasprintf("%s.XXXXXX", target);
    int fd = mkostemp(neighbour, O_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (out)
        print(out, context);
    bool replaced = out && !fflush(out) && !ferror(out) &&
                    inherit_mode_and_owner(fd, target, mode) && !fsync(fd) &&
                    !rename(neighbour, target);
    if (replaced)
        sync_folder_of(neighbour);
    else
        error_set_code(error, errno, "cannot write %s: %m", path);
    if (out)
        fclose(out);
    if (fd >= 0 && !replaced)
        unlink(neighbour);
    free(neighbour);
    free(resolved);
    return replaced;
}

static void print_bytes(FILE *out, void *context)
{
    const struct iovec *bytes = context;
    fwrite(bytes->iov_base, 1, bytes->iov_len, out);
}

bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *error)
{
    return file_replace_with(path, mode, print_bytes, &(struct iovec){(void *)bytes, length},
                             error);
}

bool file_overwrite(const char *path, const void *bytes, size_t length, struct error *error)
{
    assert(!file_is_barred);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    /* The room is claimed first, so that a full disk leaves the old text whole. */
    bool written = fd >= 0 && !(length && (errno = posix_fallocate(fd, 0, (off_t)length))) &&
                   file_write_fd(fd, bytes, length) && !ftruncate(fd, (off_t)length) && !fsync(fd);
    if (!written)
        error_set_code(error, errno, "cannot write %s: %m", path);
    if (fd >= 0)
        close(fd);
    return written;
}
