/* usage: bridge NODE[:split]...
 * Makes an adapter for each of those nodes of ibsim, named after it, and traces their packets on
 * standard output. A split one is two devices, as a multi-plane adapter is: NODE without the SMI,
 * and smi_NODE with nothing else.
 *
 * While there is a file named hold-sa, a port with no SM keeps the latest SA request for its next
 * one, which so gets it at the very start. Otherwise the kernel refuses such a request. */
#include "bridge.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    MOST_HOSTS = 10, /* ibsim's limit on clients */
    PERMISSIVE_LID = 0xffff,
    DEFAULT_PKEY = 0xffff,
    PORT_ACTIVE = 4,
    CABLE_CHECK_NS = 250000000,
};

static struct host hosts[MOST_HOSTS], *hosts_end = hosts;

static void to_kernel(int device, const struct wire_message *message)
{
    if (write(device, message, WIRE_HEADER_BYTES + message->length) < 0)
        err(1, "/dev/fakeib");
}

static void describe_device(const struct host *host, int device)
{
    struct wire_message message = {WIRE_PORT, sizeof host->port};
    struct wire_port port = host->port;
    port.interfaces = (device == host->smi ? WIRE_SMI : 0) | (device == host->gsi ? WIRE_GSI : 0);
    snprintf(port.name, sizeof port.name, "%s%s", device == host->gsi ? "" : "smi_", host->name);
    memcpy(message.data, &port, sizeof port);
    to_kernel(device, &message);
}

/* ibsim answers SMPs itself and tells nobody, so this follows each Set, and runs on a timer. */
static void refresh_ports(void)
{
    for (struct host *host = hosts; host < hosts_end; host++) {
        struct wire_port port = host->port;
        ibsim_read_port(host, &port);
        port_info_complete(&port);
        if (!memcmp(&port, &host->port, sizeof port))
            continue;
        host->port = port;
        describe_device(host, host->gsi);
        if (host->smi != host->gsi)
            describe_device(host, host->smi);
        host->port.reregister = false;
    }
}

static bool is_active(const struct host *host)
{
    return field(host->port.port_info, IB_PORT_STATE_F) == PORT_ACTIVE;
}

/* ibsim carries only MADs, so IPoIB's packets skip the switches. */
static void send_data(const struct host *from, const struct wire_message *packet)
{
    for (const struct host *to = hosts; to < hosts_end; to++) {
        bool is_addressed = packet->dlid >= IB_MIN_MCAST_LID
                                ? to != from
                                : packet->dlid == field(to->port.port_info, IB_PORT_LID_F);
        if (is_addressed && is_active(to))
            to_kernel(to->gsi, packet);
    }
}

static void send_mad(const struct host *host, const struct wire_message *message)
{
    bool is_local = message->type == WIRE_LOCAL_SMP;
    bool is_directed = message->data[MAD_CLASS] == IB_SMI_DIRECT_CLASS;
    bool is_set = is_smp(message->data) && message->data[MAD_METHOD] == IB_MAD_METHOD_SET;
    struct sim_packet packet = {
        /* Linux 6.1 gives the SMI device of a split adapter address handles with no LID. */
        .dlid = htons(is_directed ? PERMISSIVE_LID : message->dlid),
        .slid = htons(is_directed ? PERMISSIVE_LID : message->slid),
        .dest_qp = htonl(SIM_ANY_QP),
        .source_qp = htonl(message->source_qp),
        .luggage = {message->pkey, message->sl, .is_local = is_local, .is_set = is_set},
    };
    memcpy(packet.mad, message->data, sizeof packet.mad);
    if (is_directed)
        packet.mad[SMP_HOP_POINTER] = 0; /* ibsim takes no other */
    port_info_before_request(host, &packet);
    ibsim_send(host, &packet);
}

static void set_is_sm(struct host *host, bool is_sm)
{
    host->is_sm = is_sm;
    ibsim_set_is_sm(host);
    if (is_sm && host->held.length)
        to_kernel(host->gsi, &host->held);
    host->held.length = 0;
}

static bool can_send(const struct host *host, int device, const struct wire_message *packet)
{
    if (packet->source_qp <= 1 && packet->dest_qp != packet->source_qp)
        return false;
    return !packet->source_qp || (device == host->gsi && is_active(host));
}

static void from_kernel(struct host *host, int device, const struct wire_message *message)
{
    if (message->type == WIRE_IS_SM) {
        set_is_sm(host, message->data[0]);
    } else if (!can_send(host, device, message)) {
        trace(host, "dropped", message);
    } else {
        trace(host, "sent", message);
        (message->source_qp > 1 ? send_data : send_mad)(host, message);
    }
}

static struct wire_message message_of(const struct sim_packet *packet)
{
    bool is_gmp = !is_smp(packet->mad);
    struct wire_message message = {
        .type = packet->luggage.is_local ? WIRE_LOCAL_SMP : WIRE_PACKET,
        .length = WIRE_MAD_BYTES,
        .source_qp = is_gmp,
        .dest_qp = is_gmp,
        .qkey = IB_DEFAULT_QP1_QKEY,
        .slid = ntohs(packet->slid),
        .dlid = ntohs(packet->dlid),
        .pkey = packet->luggage.pkey,
        .sl = packet->luggage.sl,
    };
    uint8_t *mad = memcpy(message.data, packet->mad, WIRE_MAD_BYTES);
    /* ibsim's client number, where the kernel looks for the top half of its agent's. */
    mad[MAD_TID] = mad[MAD_TID + 1] = 0;
    if (mad[MAD_CLASS] == IB_SMI_DIRECT_CLASS)
        mad[SMP_HOP_POINTER] = mad[MAD_METHOD] & MAD_ANSWER ? 1 : mad[SMP_HOP_COUNT];
    return message;
}

/* The driver sleeps until its own SMA answers, and ibsim hands back what it does not know. */
static void refuse(struct sim_packet *packet)
{
    packet->status = 0;
    packet->mad[MAD_METHOD] = IB_MAD_METHOD_GET | MAD_ANSWER;
    mad_set_field(packet->mad, 0, IB_DRSMP_DIRECTION_F, 1);
    mad_set_field(packet->mad, 0, IB_DRSMP_STATUS_F, IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
}

static bool must_hold(const struct host *host, const uint8_t *mad)
{
    return !host->is_sm && mad[MAD_CLASS] == IB_SA_CLASS &&
           field(mad, IB_MAD_ATTRID_F) == IB_SA_ATTR_PATHRECORD &&
           !(mad[MAD_METHOD] & MAD_ANSWER) && !access("hold-sa", F_OK);
}

static void from_ibsim(struct host *host, struct sim_packet *packet)
{
    if (packet->mad[MAD_METHOD] == IB_MAD_METHOD_TRAP)
        packet->luggage = (struct luggage){DEFAULT_PKEY}; /* ibsim made this one */
    if (packet->luggage.is_probe) {
        port_info_take_probe(host, packet);
        return;
    }
    if (packet->luggage.is_local && !(packet->mad[MAD_METHOD] & MAD_ANSWER))
        refuse(packet);
    if (packet->status) /* lost, which the kernel learns by waiting */
        return;
    port_info_after_answer(host, packet);
    if (packet->luggage.is_set)
        refresh_ports();

    struct wire_message message = message_of(packet);
    if (must_hold(host, message.data)) {
        trace(host, "held", &message);
        host->held = message;
    } else {
        to_kernel(message.dest_qp ? host->gsi : host->smi, &message);
    }
}

static int open_device(void)
{
    int device = open("/dev/fakeib", O_RDWR);
    if (device < 0)
        err(1, "/dev/fakeib");
    return device;
}

static void add_host(char *argument)
{
    struct host *host = hosts_end++;
    host->name = strsep(&argument, ":");
    if (argument && strcmp(argument, "split") != 0)
        errx(2, "%s: an adapter can be 'split', not '%s'", host->name, argument);
    host->gsi = open_device();
    host->smi = argument ? open_device() : host->gsi;
    ibsim_attach(host, (int)(hosts_end - hosts));
}

static void serve_host(struct host *host, const struct pollfd *ready)
{
    struct wire_message message;
    struct sim_packet packet;
    for (int i = 0; i < 2; i++)
        while (ready[i].revents && read(ready[i].fd, &message, sizeof message) > 0)
            from_kernel(host, ready[i].fd, &message);
    while (ready[2].revents && recv(host->sim, &packet, sizeof packet, MSG_DONTWAIT) > 0)
        from_ibsim(host, &packet);
}

static void serve(void)
{
    const struct itimerspec period = {{0, CABLE_CHECK_NS}, {0, CABLE_CHECK_NS}};
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    if (timerfd_settime(timer, 0, &period, NULL))
        err(1, "timer");
    struct pollfd fds[1 + 3 * MOST_HOSTS] = {{timer, POLLIN}}, *end = fds + 1;
    for (const struct host *host = hosts; host < hosts_end; host++) {
        *end++ = (struct pollfd){host->gsi, POLLIN};
        *end++ = (struct pollfd){host->smi == host->gsi ? -1 : host->smi, POLLIN};
        *end++ = (struct pollfd){host->sim, POLLIN};
    }
    while (poll(fds, end - fds, -1) > 0) {
        uint64_t ticks;
        for (struct host *host = hosts; host < hosts_end; host++)
            serve_host(host, fds + 1 + 3 * (host - hosts));
        if (fds[0].revents && read(timer, &ticks, sizeof ticks) > 0)
            refresh_ports();
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 1 + MOST_HOSTS)
        errx(2, "usage: bridge NODE[:split]..., with at most %d nodes", MOST_HOSTS);
    /* A packet is in the trace before it has any effect. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++)
        add_host(argv[i]);
    refresh_ports();
    puts("ready");
    serve();
    err(1, "poll");
}
