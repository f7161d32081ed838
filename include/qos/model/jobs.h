/* A scheduler's running jobs, and which of the fabric's adapters are theirs. An adapter belongs to
 * the host that the first word of its name gives; domains are left out on both sides. */
#pragma once

#include "qos/model/fabric.h"
#include "qos/model/hostlist.h"

enum {
    JOBS_HOST_LIMIT = 262144 /* names in all lists together */
};

/* Its texts are safe to print. */
struct slurm_job {
    char *id, *user;
    struct host_names hosts;
};

struct job_list {
    VEC(struct slurm_job) all;
    struct map by_host;
};

/* Lines of "JOB USER HOSTLIST", as from `squeue -h -o '%i %u %N'`. `source` is for errors. */
struct job_list *jobs_parse(const char *text, size_t length, const char *source,
                            struct error *error);
void jobs_free(struct job_list *jobs);

/* NULL unless exactly one job has the node: a shared node's traffic is nobody's for certain.
 * `jobs` may be NULL. */
const struct slurm_job *jobs_owner(const struct job_list *jobs, const struct node *node);
/* Whether `id` names the job: 4411 also names the tasks 4411_7 and the components 4411+1. */
bool job_is_named(const struct slurm_job *job, const char *id);

/* Where a job is on the fabric. */
struct job_place {
    struct port_list ports;          /* its adapters' that carry traffic */
    VEC(const char *) unknown_hosts; /* which match no adapter */
    size_t shared_hosts;             /* which another job has too */
};

/* One for each of fabric->jobs, in their order. */
NEVER_NULL struct job_place *jobs_place(const struct fabric *fabric);
void job_places_free(struct job_place *places, size_t count);
/* Appends the ports of the jobs that `id` names. */
bool jobs_ports(const struct fabric *fabric, const char *id, struct port_list *ports,
                struct error *error);
