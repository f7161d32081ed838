/* `jobs`: the running jobs, and what their hosts send and receive. */
#include "sm/session/jobs.h"
#include "tuning.h"

#include <math.h>
#include <sys/param.h>
#include <wchar.h>

enum {
    UNKNOWN_HOSTS_NAMED = 3,
    NAME_COLUMNS = 12,
    WIDEST_NAME = 32, /* a longer one pushes its own row aside, and no other */
};

struct name_columns {
    int id, user;
};

struct job_row {
    const struct slurm_job *job;
    const struct job_place *place;
    struct figure transmit, receive;
};

/* A sum with a part that is not known is not known either. */
static void add_figure(struct figure *sum, struct figure part)
{
    if (figure_has_value(*sum))
        *sum = figure_has_value(part) ? (struct figure){sum->value + part.value, part.kind} : part;
}

static struct job_row measure_job(const struct monitor *monitor, const struct slurm_job *job,
                                  const struct job_place *place)
{
    struct figure none = place->ports.count ? (struct figure){0, FIGURE_MEASURED}
                                            : (struct figure){NAN, FIGURE_DOWN};
    struct job_row row = {job, place, none, none};
    vec_each (port, &place->ports) {
        struct traffic traffic = monitor_traffic(monitor, *port);
        add_figure(&row.transmit, traffic.transmit);
        add_figure(&row.receive, traffic.receive);
    }
    return row;
}

static void print_doubts(FILE *out, const struct job_place *place)
{
    size_t unknown = place->unknown_hosts.count;
    if (place->shared_hosts)
        fprintf(out, "    its rates include other jobs' traffic on %s\n",
                text_count(place->shared_hosts, "shared host").text);
    for (size_t i = 0; i < unknown && i < UNKNOWN_HOSTS_NAMED; i++)
        fprintf(out, "%s%s", i ? ", " : "    no adapter is named after ",
                place->unknown_hosts.at[i]);
    if (unknown > UNKNOWN_HOSTS_NAMED)
        fprintf(out, " or %s", text_count(unknown - UNKNOWN_HOSTS_NAMED, "other host").text);
    if (unknown)
        fputc('\n', out);
}

/* On a terminal; printf() pads by bytes. */
static int name_width(const char *name)
{
    wchar_t wide[WIDEST_NAME];
    size_t count = mbstowcs(wide, name, WIDEST_NAME);
    int width = count == (size_t)-1 ? -1 : wcswidth(wide, count);
    return MIN(width < 0 ? (int)strlen(name) : width, WIDEST_NAME);
}

static struct name_columns columns_for(const struct job_list *jobs)
{
    struct name_columns columns = {NAME_COLUMNS, NAME_COLUMNS};
    for (size_t i = 0; i < jobs->all.count; i++) {
        const struct slurm_job *job = &jobs->all.at[i];
        columns.id = MAX(columns.id, name_width(job->id));
        columns.user = MAX(columns.user, name_width(job->user));
    }
    return columns;
}

static void print_name(FILE *out, const char *name, int columns)
{
    fprintf(out, "%s%*s ", name, columns - name_width(name), "");
}

static void print_row(FILE *out, const struct job_row *row, struct name_columns columns)
{
    bool placed = row->place->ports.count;
    print_name(out, row->job->id, columns.id);
    print_name(out, row->job->user, columns.user);
    fprintf(out, "%6zu %6zu %11s %11s\n", row->job->hosts.count, row->place->ports.count,
            placed ? figure_text(row->transmit).text : "-",
            placed ? figure_text(row->receive).text : "-");
    print_doubts(out, row->place);
}

static json_t *json_row(const struct job_row *row)
{
    json_t *hosts = json_array(), *unknown = json_array();
    vec_each (host, &row->job->hosts)
        json_array_append_new(hosts, json_string(*host));
    vec_each (host, &row->place->unknown_hosts)
        json_array_append_new(unknown, json_string(*host));
    return json_pack("{ss ss so so sI sI so so}", "id", row->job->id, "user", row->job->user,
                     "hosts", hosts, "unknown_hosts", unknown, "shared_hosts",
                     (json_int_t)row->place->shared_hosts, "ports",
                     (json_int_t)row->place->ports.count, "transmit_bps",
                     json_number_or_null(row->transmit.value), "receive_bps",
                     json_number_or_null(row->receive.value));
}

/* Nothing here waits, since the console's next look at the scheduler frees the list. */
static void report(struct call *call)
{
    const struct session *session = call->session;
    const struct job_list *jobs = session->fabric->jobs;
    struct job_place *places = jobs_place(session->fabric);
    struct name_columns columns = columns_for(jobs);
    json_t *list = json_array();
    if (!call->json && jobs->all.count)
        fprintf(call->out, "%-*s %-*s %6s %6s %11s %11s\n", columns.id, "JOB", columns.user, "USER",
                "HOSTS", "PORTS", "SENDS", "RECEIVES");
    vec_each (job, &jobs->all) {
        struct job_row row = measure_job(session->monitor, job, &places[job - jobs->all.at]);
        if (call->json)
            json_array_append_new(list, json_row(&row));
        else
            print_row(call->out, &row, columns);
    }
    if (call->json)
        call_print_json(call, json_pack("{sO}", "jobs", list));
    else if (!jobs->all.count)
        fputs("No job is running.\n", call->out);
    json_decref(list);
    job_places_free(places, jobs->all.count);
}

static enum status run_jobs(struct call *call)
{
    struct session *session = call->session;
    struct port_list ports = {0};
    if (!session_read_jobs(session, &call->result))
        return STATUS_FAILED;
    fabric_each_port (port, session->fabric)
        if (node_is_host(port->node) && port_carries_traffic(port))
            *vec_add(&ports) = port;
    bool measured = call_measure(call, &ports);
    vec_free(&ports);
    if (!measured || (!session->fabric->jobs && !session_read_jobs(session, &call->result)))
        return STATUS_FAILED;
    report(call);
    return STATUS_OK;
}

const struct command job_commands[] = {
    {"jobs", "", "Slurm's running jobs, with what their hosts send and receive", 0, 0,
     COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON, NULL, run_jobs},
    {0},
};
