#include "sm/session/jobs.h"

#include "qos/base/assets.h"
#include "sm/session/subshell.h"
#include "sm/session/worker.h"

#include <errno.h>

#define SQUEUE "squeue --all --noheader --states=R --format='%i %u %N'"

enum {
    COMMAND_SECONDS = 10,
    /* Each call is work for slurmctld. */
    FOLLOW_SECONDS = 60,
    NOT_FOUND_STATUS = 127,
};

struct job_watch {
    struct session *session;
    struct worker worker;
};

static struct job_list *no_scheduler(const char *why, struct error *error)
{
    error_set_code(error, ENOENT, "%s; --jobs-command names a command that prints JOB USER HOSTS",
                   why);
    return NULL;
}

static struct job_list *run_command(struct session *session, const char *command, const char *name,
                                    struct error *error)
{
    struct subshell_run run = {command, name, COMMAND_SECONDS, .keeps_output = true};
    struct job_list *jobs = NULL;
    if (session->job_watch)
        run.stop = &session->job_watch->worker.stopping;
    if (subshell_run(&run, &session->lock, error))
        without_lock (&session->lock)
            jobs = jobs_parse(run.output, run.length, name, error);
    free(run.output);
    if (!session->options.jobs_command && run.status == NOT_FOUND_STATUS)
        return no_scheduler("squeue is not installed here", error);
    /* Not to be taken for a missing scheduler. */
    error->code = 0;
    return jobs;
}

/* This host's scheduler knows nothing of a simulated fabric, or of a recording's time. */
static struct job_list *ask(struct session *session, struct error *error)
{
    const struct session_options *options = &session->options;
    const char *own = options->demo ? asset_text("sm/sim/demos/%s/jobs", options->demo) : NULL;
    if (options->jobs_command)
        return run_command(session, options->jobs_command, "the jobs command", error);
    if (own)
        return jobs_parse(own, strlen(own), "the demo's jobs", error);
    if (session->sim || options->replay)
        return no_scheduler("this fabric has no scheduler", error);
    return run_command(session, SQUEUE, "squeue", error);
}

bool session_read_jobs(struct session *session, struct error *error)
{
    struct job_list *jobs = ask(session, error);
    jobs_free(session->fabric->jobs);
    session->fabric->jobs = jobs;
    return jobs;
}

static void warn(struct session *session, const struct error *error)
{
    if (error->code != ENOENT)
        session_log(session, SEVERITY_WARNING, "jobs are not shown: %s", error->text);
}

void session_try_jobs(struct session *session)
{
    struct error error;
    if (!session_read_jobs(session, &error))
        warn(session, &error);
}

bool session_read_jobs_for(struct session *session, const char *target, struct error *error)
{
    return !strstr(target, "job:") || !thread_may_wait() || session_read_jobs(session, error);
}

static void follow(void *context)
{
    struct job_watch *watch = context;
    bool read = true;
    do {
        struct error error;
        bool read_before = read;
        read = session_read_jobs(watch->session, &error);
        if (!read && read_before && !watch->worker.stopping)
            warn(watch->session, &error);
        if (!read && error.code == ENOENT)
            return;
    } while (worker_rest(&watch->worker, FOLLOW_SECONDS));
}

void session_follow_jobs(struct session *session)
{
    if (session->job_watch)
        return;
    session->job_watch = xcalloc(1, sizeof *session->job_watch);
    session->job_watch->session = session;
    worker_start(&session->job_watch->worker, &session->lock, follow, session->job_watch);
}

void session_unfollow_jobs(struct session *session)
{
    if (session->job_watch)
        worker_stop(&session->job_watch->worker);
    free(session->job_watch);
    session->job_watch = NULL;
}

const struct slurm_job *job_of(const struct session *session, const struct node *node)
{
    return jobs_owner(session->fabric->jobs, node);
}
