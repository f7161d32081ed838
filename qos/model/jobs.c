#include "qos/model/jobs.h"

#include <ctype.h>

/* A host, and the jobs that have it. */
struct tenancy {
    VEC(size_t) jobs;
};

static uint64_t host_key(const char *name)
{
    bool is_address = isdigit((unsigned char)*name);
    return hash_bytes(name, strcspn(name, is_address ? " " : " ."));
}

static const struct tenancy *tenancy_of(const struct job_list *jobs, const struct node *node)
{
    return jobs && node_is_host(node) ? map_get(&jobs->by_host, host_key(node->name)) : NULL;
}

static void free_tenancy(void *item)
{
    vec_free(&((struct tenancy *)item)->jobs);
    free(item);
}

void jobs_free(struct job_list *jobs)
{
    if (!jobs)
        return;
    vec_each (job, &jobs->all) {
        free(job->id);
        free(job->user);
        host_names_free(&job->hosts);
    }
    vec_free(&jobs->all);
    map_clear(&jobs->by_host, free_tenancy);
    free(jobs);
}

struct job_reader {
    struct job_list *jobs;
    size_t names;
    struct error *error;
};

/* False if the newest job has that host already. */
static bool add_tenant(struct job_list *jobs, const char *host)
{
    size_t newest = jobs->all.count - 1;
    struct tenancy *tenancy = map_get(&jobs->by_host, host_key(host));
    if (!tenancy)
        map_put(&jobs->by_host, host_key(host), tenancy = xcalloc(1, sizeof *tenancy));
    else if (tenancy->jobs.at[tenancy->jobs.count - 1] == newest)
        return false;
    *vec_add(&tenancy->jobs) = newest;
    return true;
}

static bool read_hosts(struct job_reader *reader, struct slurm_job *job, const char *list)
{
    bool good = true;
    for (const char *at = list; good && *at; at += strspn(at, ",")) {
        struct host_names names = {0};
        char *item = xstrndup(at, hostlist_item_length(at));
        good = !*item || hostlist_expand(item, &names, reader->error);
        good = good && ((reader->names += names.count) <= JOBS_HOST_LIMIT ||
                        fail(reader->error, "the jobs have more than %s together",
                             text_count(JOBS_HOST_LIMIT, "host").text));
        for (size_t i = 0; good && i < names.count; i++)
            if (add_tenant(reader->jobs, names.at[i]))
                *vec_add(&job->hosts) = xstrdup(names.at[i]);
        at += strlen(item);
        free(item);
        host_names_free(&names);
    }
    return good;
}

static void cut_blanks(char *text)
{
    for (size_t length = strlen(text); length && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
}

/* A user's name may hold blanks, so the hosts are the last word. A job that waits has none. */
static bool read_line(struct job_reader *reader, char *line)
{
    for (char *blank = line; (blank = strchr(blank, '\t')); blank++)
        *blank = ' ';
    text_sanitize(line);
    cut_blanks(line);
    char *rest = line + strspn(line, " "), *id = strsep(&rest, " ");
    if (!*id || *id == '#' || !strcmp(id, "JOBID"))
        return true;
    char *user = rest ? rest + strspn(rest, " ") : NULL, *hosts = user ? strrchr(user, ' ') : NULL;
    if (!user || (!hosts && strchr(user, '[')))
        return fail(reader->error, "expected JOB USER HOSTS, such as \"4411 alice gpu[01-16]\"");
    if (!hosts)
        return true;
    *hosts++ = '\0';
    cut_blanks(user);
    struct slurm_job *job = vec_add(&reader->jobs->all);
    *job = (struct slurm_job){xstrdup(id), xstrdup(user)};
    return read_hosts(reader, job, hosts);
}

/* A line ends in LF, CRLF or CR. */
static char *take_line(char **rest)
{
    bool is_crlf = !strncmp(*rest + strcspn(*rest, "\r\n"), "\r\n", 2);
    char *line = strsep(rest, "\r\n");
    if (is_crlf)
        ++*rest;
    return line;
}

struct job_list *jobs_parse(const char *text, size_t length, const char *source,
                            struct error *error)
{
    if (memchr(text, '\0', length)) {
        error_set(error, "%s: this is not UTF-8 text", source);
        return NULL;
    }
    struct job_reader reader = {xcalloc(1, sizeof *reader.jobs), 0, error};
    char *copy = xstrndup(text, length), *rest = copy + text_bom_length(copy);
    bool good = true;
    for (size_t number = 1; good && rest; number++)
        good = read_line(&reader, take_line(&rest)) ||
               fail(error, "%s, line %zu: %s", source, number, error->text);
    free(copy);
    if (good)
        return reader.jobs;
    jobs_free(reader.jobs);
    return NULL;
}

const struct slurm_job *jobs_owner(const struct job_list *jobs, const struct node *node)
{
    const struct tenancy *tenancy = tenancy_of(jobs, node);
    return tenancy && tenancy->jobs.count == 1 ? &jobs->all.at[tenancy->jobs.at[0]] : NULL;
}

bool job_is_named(const struct slurm_job *job, const char *id)
{
    size_t length = strlen(id);
    return length && !strncmp(job->id, id, length) && strchr("_+", job->id[length]);
}

struct job_place *jobs_place(const struct fabric *fabric)
{
    const struct job_list *jobs = fabric->jobs;
    struct job_place *places = xcalloc(jobs->all.count + 1, sizeof *places);
    struct map found = {0};
    fabric_each_port (port, fabric) {
        const struct tenancy *tenancy = tenancy_of(jobs, port->node);
        if (tenancy)
            map_put(&found, host_key(port->node->name), port);
        for (size_t i = 0; tenancy && port_carries_traffic(port) && i < tenancy->jobs.count; i++)
            *vec_add(&places[tenancy->jobs.at[i]].ports) = port;
    }
    for (size_t i = 0; i < jobs->all.count; i++) {
        vec_each (host, &jobs->all.at[i].hosts) {
            const struct tenancy *tenancy = map_get(&jobs->by_host, host_key(*host));
            places[i].shared_hosts += tenancy->jobs.count > 1;
            if (!map_get(&found, host_key(*host)))
                *vec_add(&places[i].unknown_hosts) = *host;
        }
    }
    map_clear(&found, NULL);
    return places;
}

void job_places_free(struct job_place *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        vec_free(&places[i].ports);
        vec_free(&places[i].unknown_hosts);
    }
    free(places);
}

bool jobs_ports(const struct fabric *fabric, const char *id, struct port_list *ports,
                struct error *error)
{
    const struct job_list *jobs = fabric->jobs;
    if (!jobs)
        return fail(error, "job:%s: no list of jobs has been read; `jobs` says why", id);
    struct job_place *places = jobs_place(fabric);
    size_t named = 0, before = ports->count;
    for (size_t i = 0; i < jobs->all.count; i++) {
        if (!job_is_named(&jobs->all.at[i], id))
            continue;
        named++;
        vec_each (port, &places[i].ports)
            *vec_add(ports) = *port;
    }
    job_places_free(places, jobs->all.count);
    if (!named)
        return fail(error, "no job %s is running; `jobs` lists those that are", id);
    return ports->count > before ||
           fail(error, "no host of job %s has an adapter that is up on this fabric", id);
}
