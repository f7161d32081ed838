/* Asking Slurm, or --jobs-command, for the running jobs. The answer is kept in fabric->jobs. */
#pragma once

#include "qos/model/jobs.h"
#include "sm/session.h"

/* Waits. On a failure no jobs are known, and the code is ENOENT if there is no scheduler to ask. */
bool session_read_jobs(struct session *session, struct error *error);
/* The same, for an answer that is whole without jobs: a failure is only logged. */
void session_try_jobs(struct session *session);
/* The same if a TARGET names a job, and otherwise nothing. A thread that may not wait keeps the
 * latest list. */
bool session_read_jobs_for(struct session *session, const char *target, struct error *error);

/* For the console, whose views cannot wait: asks now, and again each minute. */
void session_follow_jobs(struct session *session);
void session_unfollow_jobs(struct session *session);

/* The one job that has this adapter's host, or NULL. Good until the next wait. */
const struct slurm_job *job_of(const struct session *session, const struct node *node);
