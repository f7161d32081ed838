/* Running libibnetdisc in a child process. */
#include "sm/mad/discover.h"

#include "qos/base/file.h"
#include "sm/mad/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/ibnetdisc.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The child reads its order from one file and writes what it found to another, so no key is in
 * its arguments. It holds a pipe only so that its end can be waited for with a time-out. */
enum {
    ORDER_FD = STDIN_FILENO,
    RESULT_FD = 3,
    ALIVE_FD = 4,
    FIRST_FREE_FD
};

enum {
    TRIES = 3,
    STOP_CHECK_MS = 50,
    STALL_SLACK_MS = 5000,
    RESULT_LIMIT = 1 << 30
};

struct order {
    struct local_port port;
    uint64_t m_key;
};

static void write_port(const ibnd_port_t *port, FILE *out)
{
    struct found_port found = {0};
    if (port) {
        found.guid = port->guid;
        memcpy(found.port_info, port->info, sizeof found.port_info);
        found.fdr10 = wire_field(port->ext_info, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1;
    }
    if (port && port->remoteport) {
        found.peer_guid = port->remoteport->node->guid;
        found.peer_port = port->remoteport->portnum;
    }
    fwrite(&found, sizeof found, 1, out);
}

static void write_node(const ibnd_fabric_t *fabric, const ibnd_node_t *node, FILE *out)
{
    struct found_node found = {.is_local = node == fabric->from_node,
                               .local_port = fabric->from_portnum};
    memcpy(found.node_info, node->info, sizeof found.node_info);
    memcpy(found.switch_info, node->switchinfo, sizeof found.switch_info);
    memcpy(found.description, node->nodedesc, sizeof found.description);
    fwrite(&found, sizeof found, 1, out);
    for (int number = 0; number <= node->numports; number++)
        write_port(node->ports[number], out);
}

static int compare_guids(const void *a, const void *b)
{
    uint64_t left = (*(ibnd_node_t *const *)a)->guid, right = (*(ibnd_node_t *const *)b)->guid;
    return (left > right) - (left < right);
}

/* By GUID, so that the order does not depend on which answer came first. */
static void write_fabric(const ibnd_fabric_t *fabric, FILE *out)
{
    VEC(ibnd_node_t *) nodes = {0};
    for (ibnd_node_t *node = fabric->nodes; node; node = node->next)
        *vec_add(&nodes) = node;
    if (nodes.count)
        qsort(nodes.at, nodes.count, sizeof *nodes.at, compare_guids);
    vec_each (node, &nodes)
        write_node(fabric, *node, out);
    vec_free(&nodes);
}

int discover_main(void)
{
    struct order order;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    FILE *out =
        pread(ORDER_FD, &order, sizeof order, 0) == sizeof order ? fdopen(RESULT_FD, "w") : NULL;
    if (!out)
        return EXIT_FAILURE;
    ibnd_config_t config = {.max_smps = order.port.smps,
                            .timeout_ms = order.port.timeout_ms,
                            .retries = order.port.retries,
                            .flags = IBND_CONFIG_MLX_EPI,
                            .mkey = order.m_key};
    ibnd_fabric_t *fabric = ibnd_discover_fabric(order.port.ca, order.port.number, NULL, &config);
    if (fabric) {
        write_fabric(fabric, out);
        ibnd_destroy_fabric(fabric);
    }
    return !fclose(out) && fabric ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct child {
    pid_t pid;
    int order, result, messages, alive[2];
};

/* Out of the way of the numbers that the child's descriptors are given. */
static int moved_up(int fd)
{
    int moved = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    if (fd >= 0)
        close(fd);
    return moved;
}

static bool spawn(struct child *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child->order, ORDER_FD);
    posix_spawn_file_actions_adddup2(&actions, child->messages, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->messages, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->result, RESULT_FD);
    posix_spawn_file_actions_adddup2(&actions, child->alive[1], ALIVE_FD);

    /* A group of its own keeps the terminal's signals from cutting a discovery short. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    char *arguments[] = {"ibqos", DISCOVER_ARGUMENT, NULL};
    errno = posix_spawn(&child->pid, "/proc/self/exe", &actions, &attributes, arguments, environ);
    bool spawned = !errno;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return spawned;
}

static bool start_child(struct child *child, const struct order *order, struct error *error)
{
    *child = (struct child){.order = moved_up(memfd_create("order", MFD_CLOEXEC)),
                            .result = moved_up(memfd_create("result", MFD_CLOEXEC)),
                            .messages = moved_up(memfd_create("messages", MFD_CLOEXEC)),
                            .alive = {-1, -1}};
    if (!pipe2(child->alive, O_CLOEXEC))
        child->alive[1] = moved_up(child->alive[1]);
    bool started = child->result >= 0 && child->messages >= 0 && child->alive[1] >= 0 &&
                   file_write_fd(child->order, order, sizeof *order) && spawn(child);
    if (!started)
        error_set(error, "cannot start discovery: %m");
    close(child->alive[1]);
    return started;
}

static long long processor_time(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    if (!clock_getcpuclockid(pid, &clock))
        clock_gettime(clock, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

/* The library waits for ever for an answer, and not every lost request is reported to it. So a
 * child that has done nothing for far longer than a request may take is given up. */
static bool ends_by_itself(const struct child *child, const struct local_port *port,
                           const atomic_bool *stop)
{
    struct pollfd alive = {.fd = child->alive[0], .events = POLLIN};
    int patience_ms = port->timeout_ms * (int)(port->retries + 1) + STALL_SLACK_MS;
    long long used = 0;
    for (int idle_ms = 0; !*stop && idle_ms < patience_ms;) {
        if (poll(&alive, 1, STOP_CHECK_MS) > 0)
            return true;
        long long before = used;
        used = processor_time(child->pid);
        idle_ms = used == before ? idle_ms + STOP_CHECK_MS : 0;
    }
    return false;
}

static bool wait_for_child(const struct child *child, const struct local_port *port,
                           const atomic_bool *stop, struct error *error)
{
    bool ended = ends_by_itself(child, port, stop);
    if (!ended)
        kill(child->pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    if (!ended)
        return fail(error, *stop ? "discovery was stopped" : "discovery failed: it got stuck");
    if (!status)
        return true;
    if (WIFSIGNALED(status))
        return fail(error, "discovery failed: %s", strsignal(WTERMSIG(status)));
    char said[512] = "";
    if (pread(child->messages, said, sizeof said - 1, 0) > 0)
        text_to_one_line(said);
    return fail(error, "discovery failed: %s", *said ? said : "the local port does not answer");
}

static struct fabric *read_result(const struct child *child, struct error *error)
{
    size_t length;
    lseek(child->result, 0, SEEK_SET);
    char *bytes =
        file_read_fd(child->result, "the discovered fabric", RESULT_LIMIT, &length, error);
    struct fabric *fabric = bytes ? discover_decode((uint8_t *)bytes, length, error) : NULL;
    free(bytes);
    return fabric;
}

static struct fabric *discover_once(const struct order *order, const atomic_bool *stop,
                                    struct error *error)
{
    struct child child;
    bool found =
        start_child(&child, order, error) && wait_for_child(&child, &order->port, stop, error);
    struct fabric *fabric = found ? read_result(&child, error) : NULL;
    close(child.order);
    close(child.result);
    close(child.messages);
    close(child.alive[0]);
    return fabric;
}

/* One failed receive ends a discovery, and ibsim's preload can crash as the library closes a port.
 * Neither says anything about the fabric. */
struct fabric *discover_in_child(const struct local_port *port, uint64_t m_key,
                                 const atomic_bool *stop, struct error *error)
{
    struct fabric *fabric = NULL;
    for (unsigned try = 0; !fabric && try < TRIES && !(try && *stop); try++)
        fabric = discover_once(&(struct order){*port, m_key}, stop, error);
    return fabric;
}
