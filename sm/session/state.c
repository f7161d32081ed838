#include "sm/session/state.h"

#include "qos/base/file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pwd.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

struct state {
    char *path;
    atomic_int folder; /* -1 until it is first needed, perhaps by two threads at once */
    bool scratch, named;
};

static struct state *state_at(char *path, bool scratch, bool named)
{
    struct state *state = xcalloc(1, sizeof *state);
    *state = (struct state){path, -1, scratch, named};
    /* With a slash at its end, O_NOFOLLOW would follow a link after all. */
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    return state;
}

struct state *state_open(const char *path)
{
    const char *base = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (path)
        return state_at(xstrdup(path), false, true);
    if (base && *base == '/')
        return state_at(xasprintf("%s/ibqos", base), false, false);
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    return state_at(xasprintf("%s/.local/state/ibqos", home   ? home
                                                       : user ? user->pw_dir
                                                              : ""),
                    false, false);
}

struct state *state_open_scratch(struct error *error)
{
    const char *base = getenv("TMPDIR");
    char *path = xasprintf("%s/ibqos-demo-XXXXXX", base && *base ? base : P_tmpdir);
    if (mkdtemp(path))
        return state_at(path, true, false);
    error_set(error, "cannot make the scratch folder %s: %m", path);
    free(path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void state_close(struct state *state)
{
    if (!state)
        return;
    if (state->folder >= 0)
        close(state->folder);
    if (state->scratch)
        nftw(state->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(state->path);
    free(state);
}

const char *state_path(const struct state *state)
{
    return state->path;
}

bool state_is_scratch(const struct state *state)
{
    return state->scratch;
}

bool state_is_at_home(const struct state *state)
{
    char *path = xstrdup(state->path);
    struct stat status;
    bool exists;
    for (char *slash; !(exists = !stat(path, &status)) && (slash = strrchr(path, '/'));)
        *slash = '\0';
    free(path);
    return state->named || (exists && status.st_uid == geteuid());
}

static void make_folders(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

static bool open_folder(struct state *state, bool create, struct error *error)
{
    assert(!file_is_barred);
    if (state->folder >= 0)
        return true;
    if (create)
        make_folders(state->path);
    struct stat status;
    if (!lstat(state->path, &status) && S_ISLNK(status.st_mode)) {
        return fail(error,
                    "the state folder %s is a symbolic link; name the folder itself with "
                    "--state-dir",
                    state->path);
    }
    int folder = open(state->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return fail_code(error, errno, "the state folder %s: %m", state->path);
    if (fstat(folder, &status) || status.st_uid != geteuid() || status.st_mode & S_IWOTH) {
        close(folder);
        return fail(error,
                    "the state folder %s is another user's, or anyone may write in it; choose a "
                    "private one with --state-dir",
                    state->path);
    }
    if (!atomic_compare_exchange_strong(&state->folder, &(int){-1}, folder))
        close(folder);
    return true;
}

/* A second name could be a hard link to someone's file, planted like a symbolic one. */
static bool make_sure_is_ours(int fd, int flags)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_nlink > 1) {
        errno = ELOOP;
        return false;
    }
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        fchmod(fd, S_IRUSR | S_IWUSR);
    return !(flags & O_TRUNC) || !ftruncate(fd, 0);
}

int state_open_file(struct state *state, const char *name, int flags, struct error *error)
{
    if (!open_folder(state, flags & O_CREAT, error))
        return -1;
    int fd = openat(state->folder, name, (flags & ~O_TRUNC) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    if (fd >= 0 && make_sure_is_ours(fd, flags)) {
        if (flags & O_CREAT)
            fsync(state->folder);
        return fd;
    }
    if (errno == ELOOP)
        error_set(error, "%s/%s is a link, or not a plain file of this user's; remove it",
                  state->path, name);
    else
        error_set_code(error, errno, "%s/%s: %m", state->path, name);
    if (fd >= 0)
        close(fd);
    return -1;
}

char *state_read(struct state *state, const char *name, size_t limit, size_t *length,
                 struct error *error)
{
    int fd = state_open_file(state, name, O_RDONLY, error);
    if (fd < 0)
        return NULL;
    char *path = xasprintf("%s/%s", state->path, name);
    char *bytes = file_read_fd(fd, path, limit, length, error);
    free(path);
    close(fd);
    return bytes;
}

bool state_replace(struct state *state, const char *name, const void *bytes, size_t length,
                   struct error *error)
{
    if (!open_folder(state, true, error))
        return false;
    char *neighbour = xasprintf("%s.new-%d", name, (int)gettid());
    unlinkat(state->folder, neighbour, 0);
    int fd = openat(state->folder, neighbour, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    bool replaced = fd >= 0 && file_write_fd(fd, bytes, length) && !fsync(fd) &&
                    !renameat(state->folder, neighbour, state->folder, name) &&
                    !fsync(state->folder);
    if (!replaced) {
        error_set(error, "cannot write %s/%s: %m", state->path, name);
        unlinkat(state->folder, neighbour, 0);
    }
    if (fd >= 0)
        close(fd);
    free(neighbour);
    return replaced;
}
