#include "sm/mad/umad.h"

#include "sm/mad/discover.h"
#include "sm/mad/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum {
    NO_AGENT = -1,
    MAD_HEADER_BYTES = 24,
    RMPP_RETRIES = 3,
    DEFAULT_PKEY = 0xffff
};

enum device {
    SMI,
    GSI,
    DEVICES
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
    struct local_pair ports;
    int fds[DEVICES], issm; /* the same descriptor twice, unless the adapter has two devices */
    enum device last_heard;
    struct local_pkeys pkeys;
    double pkeys_read_at;
    VEC(struct { uint8_t header[MAD_HEADER_BYTES]; }) refused;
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
    return discover_in_child(&self->ports.smi, m_key, &self->stop_discovery, error);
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

static int fd_for(const struct umad_transport *self, unsigned class)
{
    return self->fds[wire_is_smp(class) ? SMI : GSI];
}

static void read_pkeys(struct umad_transport *self)
{
    local_port_read_pkeys(&self->ports.gsi, &self->pkeys);
    self->pkeys_read_at = monotonic_seconds();
    int index = local_pkeys_find(&self->pkeys, DEFAULT_PKEY);
    self->transport.limited_member = index >= 0 && self->pkeys.at[index] != DEFAULT_PKEY;
}

/* An SM may move the key at any time, and a lost GMP is the only sign. Reading the table is slow,
 * so it is done just often enough for one of a request's tries to come after it. */
static void suspect_pkeys(struct umad_transport *self)
{
    if (monotonic_seconds() - self->pkeys_read_at >= 2 * self->ports.gsi.timeout_ms / 1e3)
        read_pkeys(self);
}

static int pkey_index_for(const struct umad_transport *self, const struct mad_address *to)
{
    if (to->has_pkey_index || !to->qp)
        return to->pkey_index;
    int index = local_pkeys_find(&self->pkeys, to->pkey ? to->pkey : DEFAULT_PKEY);
    return index < 0 ? 0 : index;
}

static void set_address(struct umad_transport *self, const struct mad_address *to)
{
    uint32_t qkey = to->qkey ? to->qkey : IB_DEFAULT_QP1_QKEY;
    memset(self->buffer, 0, umad_size());
    umad_set_addr(self->buffer, to->lid, (int)to->qp, to->sl, to->qp ? (int)qkey : 0);
    umad_set_pkey(self->buffer, pkey_index_for(self, to));

    ib_mad_addr_t *address = umad_get_mad_addr(self->buffer);
    address->grh_present = to->grh.present;
    address->gid_index = to->grh.gid_index;
    address->hop_limit = to->grh.hop_limit;
    address->traffic_class = to->grh.traffic_class;
    address->flow_label = htobe32(to->grh.flow_label);
    memcpy(address->gid, to->grh.gid, sizeof to->grh.gid);
}

static struct mad_address address_of(const ib_mad_addr_t *from)
{
    struct mad_address address = {.lid = be16toh(from->lid),
                                  .qp = be32toh(from->qpn),
                                  .sl = from->sl,
                                  .has_pkey_index = true,
                                  .pkey_index = from->pkey_index};
    if (!from->grh_present)
        return address;
    address.grh = (struct mad_grh){true, from->gid_index, from->hop_limit, from->traffic_class,
                                   .flow_label = be32toh(from->flow_label)};
    memcpy(address.grh.gid, from->gid, sizeof address.grh.gid);
    return address;
}

/* The last two are what the socket of an ibsim that has ended gives. */
static bool means_gone(int code)
{
    return code == EIO || code == ENODEV || code == EBADF || code == ECONNREFUSED ||
           code == ENOTCONN;
}

static bool send_packet(struct transport *transport, const struct mad_packet *packet,
                        int timeout_ms)
{
    struct umad_transport *self = self_of(transport);
    int agent = agent_for(self, packet->bytes, !timeout_ms);
    if (agent == NO_AGENT)
        return true;
    make_room(self, packet->length);
    set_address(self, &packet->address);
    memcpy(umad_get_mad(self->buffer), packet->bytes, packet->length);
    int fd = fd_for(self, wire_field(packet->bytes, IB_MAD_MGMTCLASS_F));
    int retries = packet->length > MAD_BYTES ? RMPP_RETRIES : 0;
    if (umad_send(fd, agent, self->buffer, (int)packet->length, timeout_ms, retries) >= 0)
        return true;
    if (means_gone(errno))
        return false;
    /* These may pass, so the packet counts as lost and is tried again. */
    bool passing =
        errno == EINVAL || errno == ENOMEM || errno == EAGAIN || errno == ENOBUFS || errno == EINTR;
    if (!passing && timeout_ms)
        memcpy(vec_add(&self->refused)->header, packet->bytes, MAD_HEADER_BYTES);
    return true;
}

static int receive_whole(struct umad_transport *self, int fd, int *length, int timeout_ms)
{
    *length = MAD_BYTES;
    int result = umad_recv(fd, self->buffer, length, timeout_ms);
    if (result != -ENOSPC)
        return result;
    /* A request of several packets stays at the head of the queue until it is taken whole. */
    make_room(self, *length);
    return umad_recv(fd, self->buffer, length, 0);
}

/* Two devices that both have packets take turns. */
static int receive_from_either(struct umad_transport *self, int *length, int timeout_ms)
{
    if (self->fds[SMI] == self->fds[GSI])
        return receive_whole(self, self->fds[SMI], length, timeout_ms);
    struct pollfd polls[DEVICES] = {{umad_get_fd(self->fds[SMI]), POLLIN},
                                    {umad_get_fd(self->fds[GSI]), POLLIN}};
    if (poll(polls, DEVICES, timeout_ms) <= 0)
        return -ETIMEDOUT;
    enum device other = self->last_heard == SMI ? GSI : SMI;
    if (polls[other].revents)
        self->last_heard = other;
    if (polls[self->last_heard].revents & ~POLLIN)
        return -(errno = ENODEV);
    return receive_whole(self, self->fds[self->last_heard], length, 0);
}

static enum receipt receive_packet(struct transport *transport, struct mad_packet *packet,
                                   int timeout_ms)
{
    struct umad_transport *self = self_of(transport);
    if (self->refused.count) {
        packet->length = MAD_HEADER_BYTES;
        memcpy(packet->bytes, self->refused.at[--self->refused.count].header, packet->length);
        return RECEIPT_REFUSED;
    }
    int length = 0, result = receive_from_either(self, &length, timeout_ms);
    if (means_gone(-result))
        return errno == EINTR ? RECEIPT_NOTHING : RECEIPT_GONE;
    if (result < 0 || length < MAD_HEADER_BYTES)
        return RECEIPT_NOTHING;

    packet->address = address_of(umad_get_mad_addr(self->buffer));
    packet->length = length < MAD_BYTES ? length : MAD_BYTES;
    memcpy(packet->bytes, umad_get_mad(self->buffer), packet->length);
    if (!umad_status(self->buffer))
        return RECEIPT_PACKET;
    if (!wire_is_smp(wire_field(packet->bytes, IB_MAD_MGMTCLASS_F)))
        suspect_pkeys(self);
    return RECEIPT_EXPIRED;
}

static const char *why_not_registered(unsigned class, bool as_server)
{
    if (as_server)
        return "is another subnet manager running on this port?";
    if (!wire_is_smp(class))
        return "an SMI device needs its parent, and no other device here has its port GUID";
    return "it takes no SMPs. A virtual function may not manage the subnet, and a multi-plane "
           "adapter needs an SMI device: rdma dev add smi0 type SMI parent DEVICE";
}

static bool register_agents(struct umad_transport *self, bool as_server, struct error *error)
{
    int *agents = as_server ? self->servers : self->clients;
    for (size_t i = 0; i < CLASSES; i++) {
        long methods[16 / sizeof(long)] = {(long)classes[i].served};
        if (agents[i] != NO_AGENT || (as_server && !classes[i].served))
            continue;
        int agent = umad_register(fd_for(self, classes[i].class), classes[i].class,
                                  classes[i].version, classes[i].rmpp, as_server ? methods : NULL);
        if (agent < 0)
            return fail(error, "%s: cannot register for management class 0x%02x; %s",
                        self->transport.name, classes[i].class,
                        why_not_registered(classes[i].class, as_server));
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
    if (umad_get_issm_path(self->ports.smi.ca, self->ports.smi.number, path, sizeof path) < 0)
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
    vec_free(&self->pkeys);
    vec_free(&self->refused);
    free(self->buffer);
    free(self);
}

static int open_device(const struct local_port *port, struct error *error)
{
    int fd = local_port_open(port, error);
    /* The programs that we start have no business with the port. */
    if (fd >= 0)
        fcntl(umad_get_fd(fd), F_SETFD, FD_CLOEXEC);
    return fd;
}

struct transport *umad_transport_open(struct local_port port, struct error *error)
{
    static const struct transport_ops ops = {.discover = discover,
                                             .stop_discovery = stop_discovery,
                                             .send = send_packet,
                                             .receive = receive_packet,
                                             .listen = listen_as_sm,
                                             .close = close_transport};
    if (!local_port_choose(&port, error))
        return NULL;
    struct local_pair ports = local_port_pair(&port);
    bool split = strcmp(ports.smi.ca, ports.gsi.ca) != 0;
    int smi = open_device(&ports.smi, error);
    int gsi = split && smi >= 0 ? open_device(&ports.gsi, error) : smi;
    if (gsi < 0)
        return NULL;

    struct umad_transport *self = xcalloc(1, sizeof *self);
    self->transport.ops = &ops;
    snprintf(self->transport.name, sizeof self->transport.name, "%s port %d", ports.gsi.ca,
             ports.gsi.number);
    self->ports = ports;
    self->fds[SMI] = smi;
    self->fds[GSI] = gsi;
    read_pkeys(self);
    self->issm = -1;
    for (size_t i = 0; i < CLASSES; i++)
        self->clients[i] = self->servers[i] = NO_AGENT;
    make_room(self, MAD_BYTES);
    if (register_agents(self, false, error))
        return &self->transport;
    close_transport(&self->transport);
    return NULL;
}
