/* What a running command can ask for. */
#include "qos/model/target.h"
#include "sm/mad/gaps.h"
#include "sm/session/files.h"
#include "sm/session/jobs.h"
#include "ui/command.h"
#include "ui/files.h"

#include <inttypes.h>
#include <math.h>

const char *call_flag(const struct call *call, const char *name)
{
    const struct flag *flag = command_flag(call->command, name);
    return flag ? call->flag_values[flag - call->command->flags] : NULL;
}

bool call_flag_uint(struct call *call, const char *name, uint64_t max, uint64_t *value)
{
    const char *text = call_flag(call, name);
    return !text || text_to_uint(text, max, label_printf("--%s", name).text, value, &call->result);
}

bool call_flag_double(struct call *call, const char *name, double min, double max, double *value)
{
    const char *text = call_flag(call, name);
    return !text ||
           text_to_double(text, min, max, label_printf("--%s", name).text, value, &call->result);
}

enum status call_end(struct call *call, enum status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    error_set(&call->result, "%s", text);
    free(text);
    return status;
}

bool call_attach(struct call *call)
{
    struct error error;
    bool named =
        call->command->traits & COMMAND_NAMED && call->argc && call->front->caller == CALLER_SHELL;
    bool attached = named ? session_attach_named(call->session, call->argv[0], &error)
                          : session_attach(call->session, &error);
    return attached || fail(&call->result, "%s", error.text);
}

bool call_files_are_current(struct call *call)
{
    call->by_files = true;
    return session_files_are_current(call->session, &call->result);
}

bool call_target(struct call *call, const char *text, struct port_list *ports)
{
    struct error error;
    if (!call_attach(call) || !session_read_jobs_for(call->session, text, &call->result))
        return false;
    if (target_ports(call->session->fabric, call->session->config, text, ports, &error))
        return true;
    call_saw_whole_fabric(call, &error);
    return fail(&call->result, "%s", error.text);
}

struct port *call_endpoint(struct call *call, const char *text)
{
    return session_read_jobs_for(call->session, text, &call->result)
               ? target_endpoint(call->session->fabric, text, &call->result)
               : NULL;
}

bool call_ask(struct call *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *question = xvasprintf(format, args);
    va_end(args);
    bool yes = call->front->ask && call->front->ask(call->front, question);
    free(question);
    return yes;
}

bool call_sleep(struct call *call, double seconds)
{
    /* In slices, to notice a cancellation. A simulated minute passes in a moment. */
    struct session *session = call->session;
    bool stepped = session->options.stepped_clock;
    double until = monotonic_seconds() + seconds;
    while (seconds > 0 && !call->front->progress.cancelled) {
        double slice = fmin(seconds, stepped ? 60 : 0.05);
        session_sleep(session, slice);
        lock_yield(&session->lock);
        seconds = stepped ? seconds - slice : until - monotonic_seconds();
    }
    return !call->front->progress.cancelled;
}

void call_print_json(struct call *call, json_t *value)
{
    if (call->by_files && json_is_object(value) && !json_object_get(value, "files"))
        json_object_set_new(value, "files", json_files(workspace_saved(call->session->workspace)));
    /* A batch's reader takes an answer line by line. */
    size_t layout = call->front->caller == CALLER_BATCH ? 0 : JSON_INDENT(2);
    json_dumpf(value, call->out, layout | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY);
    fputc('\n', call->out);
    json_decref(value);
}

json_t *json_guid(uint64_t guid)
{
    return json_sprintf("0x%016" PRIx64, guid);
}

json_t *json_port(const struct port *port)
{
    return json_pack("{ss so si}", "node", port->node->name, "guid", json_guid(port->node->guid),
                     "port", port->number);
}

/* The arguments from `first` on, with blanks between; to be freed. */
char *call_join_arguments(const struct call *call, int first)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (int i = first; i < call->argc; i++)
        fprintf(out, "%s%s", i > first ? " " : "", call->argv[i]);
    fclose(out);
    return text;
}

bool call_saw_whole_fabric(const struct call *call, struct error *verdict)
{
    if (call->session->unanswered_links)
        gaps_append(call->session->fabric, verdict);
    return !call->session->unanswered_links;
}

bool call_judge_gaps(const struct call *call, const char *target, struct error *verdict)
{
    const struct session *session = call->session;
    return !session->unanswered_links || (target && target_is_all_known(session->fabric, target)) ||
           call_saw_whole_fabric(call, verdict) || target;
}

json_t *json_gaps(const struct session *session)
{
    json_t *gaps = json_array();
    if (!session->unanswered_links)
        return gaps;
    fabric_each_port (port, session->fabric) {
        if (!port->gap)
            continue;
        json_t *gap = json_port(port);
        json_object_set_new(gap, "reason", json_string(gap_reason(port->gap)));
        json_array_append_new(gaps, gap);
    }
    return gaps;
}
