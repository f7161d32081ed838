/* A client of ibsim, over its abstract datagram sockets. */
#include "bridge.h"

#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum request {
    CONNECT = 1,
    GET_NODE_INFO = 7,
    GET_PORT_INFO,
    SET_IS_SM,
    GET_PKEYS,
};

_Static_assert(sizeof(struct sim_packet) == 288, "ibsim takes no other size");

static int control_socket = -1;

/* A negative number is left out of the name. */
static void name_socket(int fd, bool is_own, const char *role, int number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1;
    const char *base = getenv("IBSIM_SOCKNAME");
    int length = snprintf(name, sizeof address.sun_path - 1, number < 0 ? "%s:%s" : "%s:%s%d",
                          base ? base : "sim", role, number);
    /* ibsim's names include their final NUL. */
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + length + 2;
    if (is_own ? bind(fd, (void *)&address, size) : connect(fd, (void *)&address, size))
        err(1, "socket %s", name);
}

static int open_socket(const char *role, int number)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0)
        err(1, "socket");
    name_socket(fd, true, role, number);
    return fd;
}

static void control(int client, enum request request, void *data, size_t length)
{
    struct {
        uint32_t magic, client, request, length;
        uint8_t data[64];
    } message = {0xdeadbeef, client, request, length};
    memcpy(message.data, data, length);
    if (write(control_socket, &message, sizeof message) < 0 ||
        read(control_socket, &message, sizeof message) < 0)
        err(1, "ibsim");
    if (message.request != request)
        errx(1, "ibsim refuses request %d", request);
    memcpy(data, message.data, length);
}

void ibsim_attach(struct host *host, int number)
{
    struct {
        uint32_t id, qp, is_sm;
        char node[32];
    } hello = {number, SIM_ANY_QP};
    if (control_socket < 0) {
        control_socket = open_socket("ctl", number);
        name_socket(control_socket, false, "ctl", -1);
    }
    snprintf(hello.node, sizeof hello.node, "%s", host->name);
    host->sim = open_socket("in", number);
    control(0, CONNECT, &hello, sizeof hello);
    host->client = (int)hello.id;
    name_socket(host->sim, false, "out", host->client);

    /* This request gives the node's GUID for the port's, where an SMP gives one more. */
    uint8_t *info = host->port.node_info;
    control(host->client, GET_NODE_INFO, info, sizeof host->port.node_info);
    mad_set_field64(info, 0, IB_NODE_PORT_GUID_F, mad_get_field64(info, 0, IB_NODE_GUID_F) + 1);
}

void ibsim_read_port(const struct host *host, struct wire_port *port)
{
    port->port_info[0] = 0; /* the port that the client is attached to */
    control(host->client, GET_PORT_INFO, port->port_info, sizeof port->port_info);
    control(host->client, GET_PKEYS, port->pkeys, sizeof port->pkeys);
}

void ibsim_set_is_sm(const struct host *host)
{
    uint32_t is_sm = host->is_sm;
    control(host->client, SET_IS_SM, &is_sm, sizeof is_sm);
}

void ibsim_send(const struct host *host, const struct sim_packet *packet)
{
    if (write(host->sim, packet, sizeof *packet) < 0)
        err(1, "ibsim");
}
