/* Seeded sequences beside OpenSM, on an ibsim of tests/fabrics/two-switch.net.
 *   play_sequences IBQOS IBSIM_CONSOLE OPENSM_LOG OPENSM_COMMAND...
 * It runs under ibsim's preload, and starts OpenSM and ibqos on files in the current folder. */
#include "qos/base/file.h"
#include "qos/base/text.h"
#include "sm/session/lock.h"
#include "support/sequence.h"

#include <fcntl.h>
#include <infiniband/mad.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEEDS = 12,
    PATIENCE_SECONDS = 120,
    POLL_MICROSECONDS = 5000,
    MAD_TIMEOUT_MS = 5000,
    TABLE_ENTRIES = 8,
    LOW_BLOCK = 1,
    HIGH_BLOCK = 3,
};

static struct {
    char *program, *console, *log, **opensm_command;
    struct ibmad_port *port;
    pid_t opensm, ibqos;
    FILE *to_ibqos, *from_ibqos;
    char *output;
    unsigned sequences;
} here;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "play_sequences: cannot %s (sequence %u)\n", what, here.sequences);
    exit(2);
}

/* The child does not outlive this program. */
static pid_t start(char **command, int input, int output)
{
    pid_t pid = fork();
    require(pid >= 0, "fork");
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(open("children.log", O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
    execvp(command[0], command);
    _exit(127);
}

/* ---- OpenSM ---- */

static unsigned count_sweeps(void)
{
    struct error error;
    size_t length;
    unsigned count = 0;
    char *log = file_read(here.log, FILE_SIZE_LIMIT, &length, &error);
    for (const char *at = log; at && (at = strstr(at, "SUBNET UP")); at++)
        count++;
    free(log);
    return count;
}

static void await_sweep(unsigned before)
{
    double deadline = monotonic_seconds() + PATIENCE_SECONDS;
    while (count_sweeps() <= before) {
        require(monotonic_seconds() < deadline, "see OpenSM sweep");
        usleep(POLL_MICROSECONDS);
    }
}

static void hang_up_sm(struct world *world)
{
    (void)world;
    unsigned before = count_sweeps();
    kill(here.opensm, SIGHUP);
    await_sweep(before);
}

static void start_opensm(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    require(!truncate(here.log, 0), "empty OpenSM's log");
    here.opensm = start(here.opensm_command, null, null);
    close(null);
    await_sweep(0);
}

static void stop_opensm(void)
{
    kill(here.opensm, SIGTERM);
    waitpid(here.opensm, NULL, 0);
}

static void restart_sm(struct world *world)
{
    (void)world;
    stop_opensm();
    start_opensm();
}

static void tell_ibsim(const char *verb, const char *host)
{
    unsigned before = count_sweeps();
    FILE *console = fopen(here.console, "we");
    require(console, "open ibsim's console");
    fprintf(console, "%s \"%s\"[1]\n", verb, host);
    fclose(console);
    await_sweep(before);
}

static void flap(struct world *world, const char *host)
{
    (void)world;
    tell_ibsim("Unlink", host);
    tell_ibsim("ReLink", host);
}

/* ---- ibqos ---- */

static struct sequence_reply run(struct world *world, const char *line)
{
    (void)world;
    struct sequence_reply reply = {0};
    char *text = NULL;
    size_t room = 0;
    free(here.output);
    here.output = NULL;
    fprintf(here.to_ibqos, "%s\n", line);
    fflush(here.to_ibqos);
    alarm(PATIENCE_SECONDS);
    for (;;) {
        require(getline(&text, &room, here.from_ibqos) > 0, label_printf("run %s", line).text);
        reply.ok = !strncmp(text, "ok", 2);
        if (reply.ok || !strncmp(text, "error", 5))
            break;
        if (!here.output)
            here.output = xstrdup(text);
    }
    alarm(0);
    const char *result = text + strcspn(text, " \n");
    result += *result == ' ';
    error_set(&reply.result, "%.*s", (int)strcspn(result, "\n"), result);
    reply.output = here.output ? here.output : "";
    free(text);
    return reply;
}

static void start_ibqos(struct world *world)
{
    int in[2], out[2];
    require(!pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC), "make pipes");
    struct label state = label_printf("--state-dir=state-%u", here.sequences);
    struct label opensm = label_printf("--opensm-pid=%d", here.opensm);
    char *command[] = {here.program,
                       "--config=opensm.conf",
                       "--qos-policy=qos-policy.conf",
                       "--partitions=partitions.conf",
                       "--timeout=2000",
                       state.text,
                       opensm.text,
                       "batch",
                       "--json",
                       NULL};
    here.ibqos = start(command, in[0], out[1]);
    close(in[0]);
    close(out[1]);
    here.to_ibqos = fdopen(in[1], "w");
    here.from_ibqos = fdopen(out[0], "r");
    require(run(world, "show").ok, "attach ibqos");
}

static void stop_ibqos(void)
{
    int status = 0;
    kill(here.ibqos, SIGCONT);
    fclose(here.to_ibqos);
    waitpid(here.ibqos, &status, 0);
    fclose(here.from_ibqos);
    require(WIFEXITED(status) && WEXITSTATUS(status) <= 2, "end ibqos cleanly");
}

static void restart_ibqos(struct world *world)
{
    stop_ibqos();
    start_ibqos(world);
}

static void stop_time(struct world *world)
{
    (void)world;
    kill(here.ibqos, SIGSTOP);
}

static void pass_time(struct world *world)
{
    (void)world;
    kill(here.ibqos, SIGCONT);
    usleep(POLL_MICROSECONDS);
}

/* ---- Reading ---- */

static void query(const struct sequence_port *port, unsigned attribute, unsigned modifier,
                  uint8_t data[IB_SMP_DATA_SIZE])
{
    ib_portid_t where = {0};
    struct label route = label_printf("%s", port->route);
    str2drpath(&where.drpath, route.text, 0, 0);
    memset(data, 0, IB_SMP_DATA_SIZE);
    modifier |= port->inputs > 1 ? port->number : 0;
    require(smp_query_via(data, &where, attribute, modifier, MAD_TIMEOUT_MS, here.port),
            "read a port");
}

static struct vlarb read_vlarb(const struct sequence_port *port, unsigned block)
{
    uint8_t data[IB_SMP_DATA_SIZE];
    struct vlarb table = {.count = TABLE_ENTRIES};
    query(port, IB_ATTR_VL_ARBITRATION, block << 16, data);
    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        table.entry[i] = (struct vlarb_entry){data[2 * i] & 0xf, data[2 * i + 1]};
    return table;
}

static void read_port(struct world *world, const struct sequence_port *port,
                      struct sequence_tables *tables)
{
    (void)world;
    uint8_t data[IB_SMP_DATA_SIZE];
    tables->arbitration.low = read_vlarb(port, LOW_BLOCK);
    tables->arbitration.high = read_vlarb(port, HIGH_BLOCK);
    query(port, IB_ATTR_PORT_INFO, 0, data);
    tables->arbitration.limit = mad_get_field(data, 0, IB_PORT_VL_HIGH_LIMIT_F);
    for (unsigned input = 0; input < port->inputs; input++) {
        query(port, IB_ATTR_SLVL_TABLE, input << 8, data);
        for (unsigned sl = 0; sl < SL_COUNT; sl++)
            tables->rows[input].vl[sl] = sl % 2 ? data[sl / 2] & 0xf : data[sl / 2] >> 4;
    }
}

static int ask_sl(struct world *world, const uint8_t record[SEQUENCE_PATH_BYTES])
{
    (void)world;
    ib_portid_t sm = {0};
    uint8_t data[IB_MAD_SIZE] = {0};
    ib_sa_call_t call = {
        .attrid = IB_SA_ATTR_PATHRECORD, .mask = SEQUENCE_PATH_MASK, .method = IB_MAD_METHOD_GET};
    memcpy(data, record, SEQUENCE_PATH_BYTES);
    require(ib_resolve_smlid_via(&sm, MAD_TIMEOUT_MS, here.port) >= 0, "find the SM");
    if (!sa_rpc_call(here.port, data, &sm, &call, MAD_TIMEOUT_MS))
        return -1;
    return (int)mad_get_field(data, 0, IB_SA_PR_SL_F);
}

static void open_world(struct world *world)
{
    here.sequences++;
    start_opensm();
    start_ibqos(world);
}

static void close_world(struct world *world)
{
    (void)world;
    stop_ibqos();
    stop_opensm();
}

int main(int argc, char **argv)
{
    int classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_SA_CLASS};
    require(argc > 4, "run without IBQOS IBSIM_CONSOLE OPENSM_LOG OPENSM_COMMAND");
    here.program = argv[1];
    here.console = argv[2];
    here.log = argv[3];
    here.opensm_command = argv + 4;
    here.port = mad_rpc_open_port((char[]){"ibsim0"}, 0, classes, COUNT_OF(classes));
    require(here.port, "open ibsim's port");
    struct world world = {.drops_limit = true,
                          .folder = ".",
                          .open = open_world,
                          .close = close_world,
                          .run = run,
                          .read_port = read_port,
                          .ask_sl = ask_sl,
                          .flap = flap,
                          .restart_ibqos = restart_ibqos,
                          .restart_sm = restart_sm,
                          .hang_up_sm = hang_up_sm,
                          .stop_time = stop_time,
                          .pass_time = pass_time};
    unsigned failures = sequences_play(&world, SEEDS);
    mad_rpc_close_port(here.port);
    free(here.output);
    return failures > 0;
}
