/* Finding the OpenSM that is this fabric's master, and making it read its files again.
 * SIGHUP ends most programs, so no process gets it unless it is shown to be that OpenSM. */
#include "pusher.h"
#include "sm/mad/read.h"
#include "sm/session/local_opensm.h"
#include "sm/session/subshell.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define RELOAD_SECONDS 60.0
#define RELOAD_POLL_SECONDS 0.02
#define STARTING_SECONDS 30.0

void opensm_note_named(struct pusher *pusher)
{
    pid_t pid = pusher->session->options.opensm_pid;
    without_lock (&pusher->session->lock)
        pid = pid && process_is_opensm(pid) ? pid : 0;
    pusher->opensm = pid;
}

/* One that has ended and was not waited for keeps its name, but not its program. */
static bool has_ended(struct session *session, pid_t pid)
{
    bool ended;
    without_lock (&session->lock)
        ended =
            readlink(label_printf("/proc/%d/exe", pid).text, &(char){0}, 1) < 0 && errno == ENOENT;
    return ended;
}

static bool is_master_process(struct session *session, const struct port *master, pid_t pid)
{
    if (session->sim)
        return false;
    struct label realm = identity_realm_of(session);
    bool hardware = identity_is_hardware(session), is_master;
    uint64_t guid = master->guid;
    without_lock (&session->lock)
        is_master = process_is_opensm(pid) && (hardware ? process_managed_port(pid, guid) == guid
                                                        : process_is_in_realm(pid, realm.text));
    return is_master;
}

/* How many there are; `found` gets the last. */
static unsigned search(struct session *session, const struct port *master, pid_t *found)
{
    /* Under ibsim every client is a process of this host, and only its port tells hosts apart. */
    if (!identity_is_hardware(session) && master->node != session->fabric->local->node)
        return 0;
    unsigned count = 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && is_master_process(session, master, pid)) {
            *found = pid;
            count++;
        }
    }
    if (processes)
        closedir(processes);
    return count;
}

static bool check_process(struct session *session, pid_t pid, struct error *error)
{
    const struct manager *master = session_other_master(session);
    return (master && pid > 0 && is_master_process(session, master->port, pid)) ||
           fail(error,
                "process %d is not the OpenSM that is this fabric's master, so it gets no SIGHUP",
                pid);
}

static bool approve(struct attempt *attempt, pid_t pid, unsigned count)
{
    if (count > 1)
        return fail(attempt->error,
                    "%u OpenSMs run on this fabric here: name the master with --opensm-pid", count);
    pid_t allowed = attempt->pusher->opensm;
    if (pid != allowed && !(allowed && has_ended(attempt->session, allowed)) &&
        !request_ask(attempt->request, "Save the files and send SIGHUP to OpenSM (process %d)?",
                     pid))
        return fail(attempt->error,
                    "nothing was written: OpenSM must get SIGHUP; allow it with --opensm-pid %d",
                    pid);
    attempt->pusher->opensm = pid;
    return true;
}

static bool is_starting(const struct session *session)
{
    vec_each (manager, &session->managers)
        if (manager->state == MANAGER_DISCOVERING)
            return true;
    return false;
}

/* One that has just been restarted is not in the model, and is not the master yet. */
static const struct manager *find_master(struct attempt *attempt)
{
    struct session *session = attempt->session;
    double deadline = monotonic_seconds() + STARTING_SECONDS;
    read_managers(session);
    if (!session_other_master(session) && session_rediscover(session, attempt->error))
        read_managers(session);
    while (!session_other_master(session) && is_starting(session) &&
           monotonic_seconds() < deadline) {
        attempt_pause(attempt, RELOAD_POLL_SECONDS);
        read_managers(session);
    }
    return session_other_master(session);
}

enum opensm_place opensm_find(struct attempt *attempt)
{
    struct session *session = attempt->session;
    const struct manager *master = find_master(attempt);
    if (!master) {
        error_set(attempt->error, "no master SM answers, so none here can take the policy");
        return OPENSM_ABSENT;
    }
    if (session->options.reload_command)
        return OPENSM_HERE;
    const struct port *port = master->port; /* the managers may be read again meanwhile */
    pid_t pid = session->options.opensm_pid;
    if (pid && !(attempt->pusher->opensm && has_ended(session, pid))) {
        if (!check_process(session, pid, attempt->error))
            return OPENSM_REFUSED;
        attempt->pusher->opensm = pid;
        return OPENSM_HERE;
    }

    unsigned count = search(session, port, &pid);
    if (count)
        return approve(attempt, pid, count) ? OPENSM_HERE : OPENSM_REFUSED;
    bool local = port->node == session->fabric->local->node;
    error_set(attempt->error, "the master SM is on %s, %s", port_name(port).text,
              local ? "and is no OpenSM that we may signal (`ibqos sm` takes SIGHUP too)"
                    : "another host");
    return OPENSM_ELSEWHERE;
}

bool opensm_reload(struct attempt *attempt, struct error *error)
{
    const char *command = attempt->session->options.reload_command;
    pid_t pid = attempt->pusher->opensm;
    attempt->request->progress->phase = "reloading the master";
    if (command)
        return subshell_run(&(struct subshell_run){command, "the reload command", RELOAD_SECONDS},
                            &attempt->session->lock, error);
    return check_process(attempt->session, pid, error) &&
           (!kill(pid, SIGHUP) ||
            fail(error, "cannot send SIGHUP to OpenSM (process %d): %m", pid));
}
