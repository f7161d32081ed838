#include "sm/mad/umad.h"

#include "sm/mad/discover.h"
#include "sm/mad/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <unistd.h>

enum {
    NO_AGENT = -1,
    MAD_HEADER_BYTES = 24,
    RMPP_RETRIES = 3
};

#define METHOD(name) (1UL << IB_MAD_METHOD_##name)

static const struct {
    int class, version, rmpp;
    unsigned long served; /* the methods that a subnet manager takes */
} classes[] = {
    {IB_SMI_DIRECT_CLASS, 1, 0, METHOD(GET) | METHOD(SET)},
    {IB_SMI_CLASS, 1, 0, METHOD(GET) | METHOD(SET) | METHOD(TRAP)},
    {IB_PERFORMANCE_CLASS, 1, 0, 0},
    {IB_SA_CLASS, 2, 1,
     METHOD(GET) | METHOD(SET) | METHOD(GET_TABLE) | METHOD(GET_TRACE_TABLE) | METHOD(GETMULTI) |
         METHOD(DELETE)},
};

enum {
    CLASSES = COUNT_OF(classes)
};

struct umad_transport {
    struct transport transport;
    struct local_port port;
    int fd, issm;
    int clients[CLASSES], servers[CLASSES];
    atomic_bool stop_discovery;
    void *buffer; /* the library's header, then `room` bytes */
    size_t room;
};

static struct umad_transport *self_of(struct transport *transport)
{
    return (struct umad_transport *)transport;
}

static void make_room(struct umad_transport *self, size_t length)
{
    if (length <= self->room)
        return;
    self->buffer = xreallocarray(self->buffer, umad_size() + length, 1);
    self->room = length;
}

static struct fabric *discover(struct transport *transport, uint64_t m_key, struct error *error)
{
    struct umad_transport *self = self_of(transport);
    return discover_in_child(&self->port, m_key, &self->stop_discovery, error);
}

static void stop_discovery(struct transport *transport)
{
    self_of(transport)->stop_discovery = true;
}

static int agent_for(const struct umad_transport *self, const uint8_t *mad, bool is_answer)
{
    for (size_t i = 0; i < CLASSES; i++)
        if (classes[i].class == (int)wire_field(mad, IB_MAD_MGMTCLASS_F))
            return is_answer ? self->servers[i] : self->clients[i];
    return NO_AGENT;
}

static bool send_packet(struct transport *transport, const struct mad_packet *packet,
                        int timeout_ms)
{
    struct umad_transport *self = self_of(transport);
    const struct mad_address *to = &packet->address;
    int agent = agent_for(self, packet->bytes, !timeout_ms);
    if (agent == NO_AGENT)
        return true;
    make_room(self, packet->length);
    memset(self->buffer, 0, umad_size());
    umad_set_addr(self->buffer, to->lid, (int)to->qp, to->sl,
                  to->qp ? (int)IB_DEFAULT_QP1_QKEY : 0);
    umad_set_pkey(self->buffer, to->pkey_index);
    memcpy(umad_get_mad(self->buffer), packet->bytes, packet->length);
    int retries = packet->length > MAD_BYTES ? RMPP_RETRIES : 0;
    if (umad_send(self->fd, agent, self->buffer, (int)packet->length, timeout_ms, retries) >= 0)
        return true;
    /* These are about one packet, which counts as lost. */
    return errno == EINVAL || errno == ENOMEM || errno == EAGAIN || errno == ENOBUFS;
}

static int receive_whole(struct umad_transport *self, int *length, int timeout_ms)
{
    *length = MAD_BYTES;
    int result = umad_recv(self->fd, self->buffer, length, timeout_ms);
    if (result != -ENOSPC)
        return result;
    /* A request of several packets stays at the head of the queue until it is taken whole. */
    make_room(self, *length);
    return umad_recv(self->fd, self->buffer, length, 0);
}

static enum receipt receive_packet(struct transport *transport, struct mad_packet *packet,
                                   int timeout_ms)
{
    struct umad_transport *self = self_of(transport);
    int length, result = receive_whole(self, &length, timeout_ms);
    if (result == -EIO || result == -ENODEV || result == -EBADF)
        return errno == EINTR ? RECEIPT_NOTHING : RECEIPT_GONE;
    if (result < 0 || length < MAD_HEADER_BYTES)
        return RECEIPT_NOTHING;

    const ib_mad_addr_t *from = umad_get_mad_addr(self->buffer);
    packet->address =
        (struct mad_address){be16toh(from->lid), be32toh(from->qpn), from->sl, from->pkey_index};
    packet->length = length < MAD_BYTES ? length : MAD_BYTES;
    memcpy(packet->bytes, umad_get_mad(self->buffer), packet->length);
    return umad_status(self->buffer) ? RECEIPT_EXPIRED : RECEIPT_PACKET;
}

static bool register_agents(struct umad_transport *self, bool as_server, struct error *error)
{
    int *agents = as_server ? self->servers : self->clients;
    for (size_t i = 0; i < CLASSES; i++) {
        long methods[16 / sizeof(long)] = {(long)classes[i].served};
        if (agents[i] != NO_AGENT || (as_server && !classes[i].served))
            continue;
        int agent = umad_register(self->fd, classes[i].class, classes[i].version, classes[i].rmpp,
                                  as_server ? methods : NULL);
        if (agent < 0)
            return fail(error, "%s: cannot register for management class 0x%02x; %s",
                        self->transport.name, classes[i].class,
                        as_server ? "is another subnet manager running on this port?"
                                  : "a virtual function may not manage the subnet");
        agents[i] = agent;
    }
    return true;
}

/* The agents stay registered until the port is closed, since ibsim crashes on a packet whose
 * class has lost an agent. It is issm that tells the fabric whether we are an SM. */
static bool listen_as_sm(struct transport *transport, bool on, struct error *error)
{
    struct umad_transport *self = self_of(transport);
    char path[PATH_MAX];
    if (self->issm >= 0)
        close(self->issm);
    self->issm = -1;
    if (!on)
        return true;
    if (!register_agents(self, true, error))
        return false;
    if (umad_get_issm_path(self->port.ca, self->port.number, path, sizeof path) < 0)
        return fail(error, "%s has no issm device", transport->name);
    self->issm = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (self->issm < 0 && errno == EAGAIN)
        return fail(error, "another subnet manager is running on %s", transport->name);
    return self->issm >= 0 || fail(error, "cannot open %s: %m", path);
}

/* The port itself stays open until the program ends, which is next: ibsim's preload crashes if it
 * is closed while a packet is being delivered. */
static void close_transport(struct transport *transport)
{
    struct umad_transport *self = self_of(transport);
    if (self->issm >= 0)
        close(self->issm);
    free(self->buffer);
    free(self);
}

struct transport *umad_transport_open(struct local_port port, struct error *error)
{
    static const struct transport_ops ops = {.discover = discover,
                                             .stop_discovery = stop_discovery,
                                             .send = send_packet,
                                             .receive = receive_packet,
                                             .listen = listen_as_sm,
                                             .close = close_transport};
    int fd = local_port_choose(&port, error) ? local_port_open(&port, error) : -1;
    if (fd < 0)
        return NULL;
    /* The programs that we start have no business with the port. */
    fcntl(umad_get_fd(fd), F_SETFD, FD_CLOEXEC);

    struct umad_transport *self = xcalloc(1, sizeof *self);
    self->transport.ops = &ops;
    snprintf(self->transport.name, sizeof self->transport.name, "%s port %d", port.ca, port.number);
    self->port = port;
    self->fd = fd;
    self->issm = -1;
    for (size_t i = 0; i < CLASSES; i++)
        self->clients[i] = self->servers[i] = NO_AGENT;
    make_room(self, MAD_BYTES);
    if (register_agents(self, false, error))
        return &self->transport;
    close_transport(&self->transport);
    return NULL;
}
