/* The state folder is private, and nothing planted in it leads a write elsewhere. */
#include "qos/base/file.h"
#include "support/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned mode_of(struct label path)
{
    struct stat status;
    assert_int_equal(lstat(path.text, &status), 0);
    return status.st_mode & 0777;
}

static void files_are_private_and_made_only_when_written(void **unused)
{
    (void)unused;
    struct error error;
    size_t length;
    struct label path = label_printf("%s/deep/state", rig_folder());
    struct state *state = state_open(path.text);
    assert_null(state_read(state, "lids", 10, &length, &error));
    assert_int_equal(error.code, ENOENT);
    assert_int_equal(access(path.text, F_OK), -1);

    mode_t mask = umask(0);
    assert_true(state_replace(state, "lids", "abc", 3, &error));
    assert_int_equal(close(state_open_file(state, "journal", O_RDWR | O_CREAT, &error)), 0);
    umask(mask);
    assert_int_equal(mode_of(path), 0700);
    assert_int_equal(mode_of(label_printf("%s/lids", path.text)), 0600);
    assert_int_equal(mode_of(label_printf("%s/journal", path.text)), 0600);
    state_close(state);
}

static void planted_links_are_not_followed(void **unused)
{
    (void)unused;
    struct error error;
    size_t length;
    const char *folder = rig_folder(), *victim = rig_file(rig_folder(), "victim", "precious");
    assert_int_equal(symlink(victim, label_printf("%s/soft", folder).text), 0);
    assert_int_equal(link(victim, label_printf("%s/hard", folder).text), 0);
    assert_int_equal(mkfifo(label_printf("%s/pipe", folder).text, 0600), 0);

    struct state *state = state_open(folder);
    static const char *const names[] = {"soft", "hard", "pipe"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(state_open_file(state, names[i], O_RDWR | O_CREAT | O_TRUNC, &error), -1);
        assert_contains(error.text, "is a link, or not a plain file");
        assert_null(state_read(state, names[i], 100, &length, &error));
        assert_true(state_replace(state, names[i], "x", 1, &error));
    }
    state_close(state);
    char *text = file_read(victim, 100, &length, &error);
    assert_string_equal(text, "precious");
    free(text);
}

static void an_open_or_linked_folder_is_refused(void **unused)
{
    (void)unused;
    struct error error;
    const char *folder = rig_folder();
    struct label link = label_printf("%s/link", rig_folder());
    assert_int_equal(symlink(folder, link.text), 0);
    struct state *linked = state_open(label_printf("%s/", link.text).text),
                 *open = state_open(folder);
    assert_false(state_replace(linked, "lids", "", 0, &error));
    assert_contains(error.text, "is a symbolic link");
    assert_int_equal(chmod(folder, 0777), 0);
    assert_false(state_replace(open, "lids", "", 0, &error));
    assert_contains(error.text, "anyone may write in it");
    state_close(linked);
    state_close(open);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_private_and_made_only_when_written),
        cmocka_unit_test(planted_links_are_not_followed),
        cmocka_unit_test(an_open_or_linked_folder_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
