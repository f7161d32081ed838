/* `sm`: the master subnet manager without a screen. */
#include "sm/master.h"
#include "ui/command.h"

#include <errno.h>
#include <signal.h>

#define WAKE_SECONDS 0.1

enum {
    HIGHEST_PRIORITY = 15
};

static atomic_bool hung_up;

static void note_hangup(int signal)
{
    (void)signal;
    hung_up = true;
}

static void reload(struct session *session)
{
    struct error error;
    if (master_reload(session->master, &error))
        session_log(session, SEVERITY_NOTE, "the files have been reloaded");
    else
        session_log(session, SEVERITY_ERROR, "%s", error.text);
}

static enum status serve(struct call *call)
{
    while (call_sleep(call, WAKE_SECONDS)) {
        if (engine_port_is_gone(call->session->engine))
            return call_end(call, STATUS_USAGE, "the local port is gone");
        if (atomic_exchange(&hung_up, false))
            reload(call->session);
    }
    return call_end(call, STATUS_OK,
                    master_is_active(call->session->master)
                        ? "stopped: the links stay up, but the fabric has no SA now"
                        : "stopped");
}

static enum status report_once(struct call *call)
{
    const struct fabric *fabric = call->session->fabric;
    size_t ends = 0;
    if (!master_is_healthy(call->session->master, &call->result) ||
        !call_saw_whole_fabric(call, &call->result))
        return STATUS_FAILED;
    fabric_each_port (port, fabric)
        ends += port->peer && port->state == LINK_ACTIVE;
    fprintf(call->out, "subnet up: %s, %s, %s Active\n",
            text_count(fabric_count_nodes(fabric, NODE_SWITCH), "switch").text,
            text_count(fabric_count_nodes(fabric, NODE_CA), "host").text,
            text_count(ends / 2, "link").text);
    if (call->session->config->settings.routing_engine)
        fprintf(call->out, "routed by %s\n", master_routing(call->session->master).text);
    return STATUS_OK;
}

static bool start(struct call *call)
{
    struct session *session = call->session;
    struct error error;
    if (session_attach(session, &error))
        return true;
    if (error.code != EEXIST || session->options.erase_pkeys ||
        !call_ask(call, "%s.\nGo on without it?", error.text))
        return fail(&call->result, "%s", error.text);
    session->options.erase_pkeys = true;
    return call_attach(call);
}

static enum status run_sm(struct call *call)
{
    struct session *session = call->session;
    session->options.master = true;
    session->options.once = call_flag(call, "once");
    session->options.standby = call_flag(call, "standby");
    session->options.erase_pkeys = call_flag(call, "force");
    if (session->options.once && session->options.standby)
        return call_end(call, STATUS_USAGE, "--once rules out --standby");
    session->log_notes_too = !session->options.once;
    if (!session->options.once)
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_hangup, .sa_flags = SA_RESTART},
                  NULL);
    if (!start(call))
        return STATUS_USAGE;
    if (!session->master)
        return call_end(call, STATUS_USAGE, "a recording has no fabric to manage");
    return session->options.once ? report_once(call) : serve(call);
}

static const struct flag sm_flags[] = {
    {"once", NULL, "bring the fabric up, and exit"},
    {"standby", NULL, "where a master answers, wait, and take over when it stops"},
    {"force", NULL, "with no partitions file, erase the P_Keys of a partitioned fabric"},
    {0},
};

const struct command master_commands[] = {
    {"sm", "", "be the master subnet manager, without a screen", 0, 0,
     COMMAND_WAITS | COMMAND_WRITES | COMMAND_SHELL_ONLY, sm_flags, run_sm},
    {0},
};
