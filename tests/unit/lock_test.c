/* Each broken rule of the lock aborts, in a child process. */
#include "qos/base/file.h"
#include "sm/session.h"
#include "support/testing.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool aborts(unsigned rules, void (*act)(struct session *session))
{
    pid_t child = fork();
    if (!child) {
        static struct session session;
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGABRT, SIG_DFL);
        close(STDERR_FILENO);
        lock_init(&session.lock);
        lock_init_condition(&session.writer_done);
        lock_take(&session.lock);
        thread_set_rules(rules);
        act(&session);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
    return status;
}

static void log_unlocked(struct session *session)
{
    without_lock (&session->lock)
        session_log(session, SEVERITY_NOTE, "news");
}

static void wait_briefly(struct session *session)
{
    lock_wait(&session->lock, &session->writer_done, 0);
}

static void read_a_file(struct session *session)
{
    (void)session;
    free(file_read("/dev/null", 1, &(size_t){0}, &(struct error){""}));
}

static void read_unlocked(struct session *session)
{
    without_lock (&session->lock)
        read_a_file(session);
}

static void broken_rules_abort_and_kept_ones_do_not(void **state)
{
    (void)state;
    assert_true(aborts(0, log_unlocked));
    assert_true(aborts(THREAD_NO_WAIT, wait_briefly));
    assert_false(aborts(THREAD_NO_DISK, wait_briefly));
    assert_true(aborts(THREAD_NO_WAIT, session_begin_writing));
    assert_false(aborts(0, session_begin_writing));
    assert_true(aborts(0, session_end_writing));
    assert_true(aborts(THREAD_NO_DISK, read_a_file));
    assert_false(aborts(THREAD_NO_DISK, read_unlocked));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_rules_abort_and_kept_ones_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
