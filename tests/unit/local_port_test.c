/* Choosing and using a port on hosts of all kinds. The functions here stand in for libibumad's. */
#include "sm/mad/umad.h"
#include "sm/mad/wire.h"
#include "support/testing.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DEVICES = 3,
    NO_SMI = 0x400
};

/* An open device is one end of a socket pair, and the test is the kernel at the other. */
static struct device {
    int program, kernel;
    bool no_gsi;
    uint16_t pkeys[3];
} devices[DEVICES];

struct parcel {
    struct ib_user_mad *header;
    _Alignas(8) uint8_t bytes[sizeof(struct ib_user_mad) + MAD_BYTES];
};

static umad_port_t host_ports[DEVICES];
static struct umad_device_node host_devices[DEVICES];
static size_t device_count;
static int open_errno, send_errno;
static struct label issm_device;

static umad_port_t *add_device(const char *name, const char *link_layer, unsigned state)
{
    umad_port_t *port = &host_ports[device_count];
    devices[device_count] = (struct device){.pkeys = {0xffff}};
    *port = (umad_port_t){
        .portnum = 1, .state = state, .pkeys = devices[device_count].pkeys, .pkeys_size = 3};
    snprintf(port->ca_name, sizeof port->ca_name, "%s", name);
    snprintf(port->link_layer, sizeof port->link_layer, "%s", link_layer);
    host_devices[device_count] = (struct umad_device_node){NULL, port->ca_name};
    if (device_count++)
        host_devices[device_count - 2].next = &host_devices[device_count - 1];
    return port;
}

static size_t index_of(const char *name)
{
    size_t i = 0;
    while (i < device_count - 1 && strcmp(host_ports[i].ca_name, name) != 0)
        i++;
    return i;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
    return device_count ? host_devices : NULL;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
    (void)head;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
    *ca = (umad_ca_t){.numports = 1, .ports = {NULL, &host_ports[index_of(ca_name)]}};
    return 0;
}

int umad_release_ca(umad_ca_t *ca)
{
    (void)ca;
    return 0;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
    (void)portnum;
    *port = host_ports[index_of(ca_name)];
    return 0;
}

int umad_release_port(umad_port_t *port)
{
    (void)port;
    return 0;
}

int umad_open_port(const char *ca_name, int portnum)
{
    struct device *device = &devices[index_of(ca_name)];
    int ends[2];
    (void)portnum;
    errno = open_errno;
    if (open_errno || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends))
        return -EIO;
    device->kernel = ends[1];
    return device->program = ends[0];
}

/* As ib_register_mad_agent, which refuses a class whose queue pair the device lacks. */
int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)]) // NOLINT(readability-non-const-parameter)
{
    (void)mgmt_version, (void)rmpp_version, (void)method_mask;
    for (size_t i = 0; i < device_count; i++)
        if (devices[i].program == portid &&
            (wire_is_smp(mgmt_class) ? host_ports[i].capmask : devices[i].no_gsi))
            return -EPERM;
    return 0;
}

int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
    (void)portnum;
    issm_device = label_printf("%s", ca_name);
    return snprintf(path, max, "/dev/null");
}

size_t umad_size(void)
{
    return sizeof(struct ib_user_mad);
}

void *umad_get_mad(void *umad)
{
    return ((struct ib_user_mad *)umad)->data;
}

int umad_set_pkey(void *umad, int pkey_index)
{
    ((struct ib_user_mad *)umad)->addr.pkey_index = pkey_index;
    return 0;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    (void)agentid, (void)timeout_ms, (void)retries;
    errno = send_errno;
    return send_errno || write(portid, umad, umad_size() + length) < 0 ? -EIO : 0;
}

int umad_recv(int portid, void *umad, int *length,
              int timeout_ms) // NOLINT(readability-non-const-parameter)
{
    (void)timeout_ms;
    return read(portid, umad, umad_size() + *length) < 0 ? -errno : 0;
}

static int empty_host(void **state)
{
    (void)state;
    device_count = open_errno = send_errno = 0;
    return 0;
}

static void assert_refused(struct local_port port, const char *cause, const char *advice)
{
    struct error error;
    assert_null(umad_transport_open(port, &error));
    assert_contains(error.text, cause);
    assert_contains(error.text, advice);
    assert_contains(error.text, "--demo");
}

static void each_reason_for_no_port_is_named(void **state)
{
    (void)state;
    assert_refused((struct local_port){0}, "has no InfiniBand port", "ibstat");
    add_device("mlx5_0", "Ethernet", LINK_ACTIVE);
    assert_refused((struct local_port){0}, "only Ethernet RDMA ports (mlx5_0 port 1)", "link type");
    add_device("mlx5_1", "InfiniBand", LINK_ACTIVE);
    assert_refused((struct local_port){"mlx5_9"}, "no device is named mlx5_9", "mlx5_0, mlx5_1");
    assert_refused((struct local_port){"mlx5_1", 2}, "no InfiniBand port 2 on mlx5_1", "ibstat");
    open_errno = EACCES;
    assert_refused((struct local_port){0}, "no permission on the umad device of mlx5_1", "root");
    open_errno = ENOENT;
    assert_refused((struct local_port){0}, "cannot open the umad device", "modprobe ib_umad");
}

static void the_active_infiniband_port_is_chosen(void **state)
{
    (void)state;
    struct local_port port = {0};
    struct error error;
    add_device("mlx5_0", "Ethernet", LINK_ACTIVE);
    add_device("mlx5_1", "InfiniBand", LINK_DOWN);
    add_device("mlx5_2", "InfiniBand", LINK_ACTIVE);
    assert_true(local_port_choose(&port, &error));
    assert_string_equal(port.ca, "mlx5_2");
    assert_int_equal(port.number, 1);
}

static struct transport *open_port(struct local_port port)
{
    struct transport *transport = umad_transport_open(port, &(struct error){0});
    assert_non_null(transport);
    return transport;
}

static struct transport *open_plain_port(void)
{
    add_device("mlx5_0", "InfiniBand", LINK_ACTIVE);
    return open_port((struct local_port){0});
}

static bool send_get(struct transport *transport, unsigned class)
{
    uint8_t bytes[MAD_BYTES];
    struct mad_packet packet = {.bytes = bytes};
    struct mad_request get = {.address.lid = 1, .class = class, .method = IB_MAD_METHOD_GET};
    assert_true(wire_encode(&get, 7, &packet));
    return transport->ops->send(transport, &packet, 1);
}

static void take_sent(const struct device *device, struct parcel *parcel)
{
    parcel->header = (struct ib_user_mad *)parcel->bytes;
    assert_int_equal(read(device->kernel, parcel->bytes, sizeof parcel->bytes),
                     sizeof parcel->bytes);
}

static void deliver(const struct device *device, const struct parcel *parcel)
{
    assert_int_equal(write(device->kernel, parcel->bytes, sizeof parcel->bytes),
                     sizeof parcel->bytes);
}

static struct mad_packet expect_receipt(struct transport *transport, enum receipt receipt)
{
    static uint8_t bytes[MAD_BYTES];
    struct mad_packet packet = {.bytes = bytes};
    assert_int_equal(transport->ops->receive(transport, &packet, 0), receipt);
    return packet;
}

static void add_multi_plane_adapter(void)
{
    umad_port_t *parent = add_device("mlx5_0", "InfiniBand", LINK_ACTIVE);
    parent->capmask = htobe32(NO_SMI);
    parent->port_guid = 1;
    add_device("other", "InfiniBand", LINK_DOWN)->port_guid = 2;
    add_device("smi0", "InfiniBand", LINK_ACTIVE)->port_guid = 1;
    devices[2].no_gsi = true;
}

static void a_multi_plane_adapter_is_used_through_both_devices(void **state)
{
    static const struct local_port wishes[] = {{""}, {"mlx5_0"}, {"smi0", 1}};
    (void)state;
    add_multi_plane_adapter();
    for (size_t i = 0; i < COUNT_OF(wishes); i++) {
        struct transport *transport = open_port(wishes[i]);
        struct parcel smp, gmp;
        assert_string_equal(transport->name, "mlx5_0 port 1");
        assert_true(send_get(transport, IB_SMI_CLASS) && send_get(transport, IB_SA_CLASS));
        take_sent(&devices[2], &smp);
        take_sent(&devices[0], &gmp);
        deliver(&devices[2], &smp);
        deliver(&devices[0], &gmp);
        deliver(&devices[0], &gmp);
        for (unsigned turn = 0; turn < 3; turn++)
            assert_int_equal(expect_receipt(transport, RECEIPT_PACKET).address.qp, turn != 1);
        expect_receipt(transport, RECEIPT_NOTHING);

        assert_true(transport->ops->listen(transport, true, &(struct error){0}));
        assert_string_equal(issm_device.text, "smi0");
        close(devices[2].kernel);
        expect_receipt(transport, RECEIPT_GONE);
        transport->ops->close(transport);
    }
}

static void half_of_a_pair_says_what_is_missing(void **state)
{
    struct error error;
    (void)state;
    add_multi_plane_adapter();
    host_ports[2].port_guid = 3;
    assert_null(umad_transport_open((struct local_port){"mlx5_0"}, &error));
    assert_contains(error.text, "rdma dev add smi0 type SMI");
    assert_null(umad_transport_open((struct local_port){"smi0"}, &error));
    assert_contains(error.text, "an SMI device needs its parent");
}

/* The index that a GMP went with, which then gets no answer. */
static unsigned lose_gmp(struct transport *transport)
{
    struct parcel parcel;
    assert_true(send_get(transport, IB_PERFORMANCE_CLASS));
    take_sent(&devices[0], &parcel);
    parcel.header->status = ETIMEDOUT;
    deliver(&devices[0], &parcel);
    expect_receipt(transport, RECEIPT_EXPIRED);
    return parcel.header->addr.pkey_index;
}

static void the_default_pkey_is_followed_to_any_index(void **state)
{
    struct transport *transport = open_plain_port();
    (void)state;
    memcpy(devices[0].pkeys, (uint16_t[]){0x8010, 0x7fff, 0xffff}, sizeof devices[0].pkeys);
    assert_int_equal(lose_gmp(transport), 0);
    assert_int_equal(lose_gmp(transport), 2);
    assert_false(transport->limited_member);
    devices[0].pkeys[2] = 0;
    lose_gmp(transport);
    assert_int_equal(lose_gmp(transport), 1);
    assert_true(transport->limited_member);
    transport->ops->close(transport);
}

static void an_answer_goes_back_as_its_request_came(void **state)
{
    struct transport *transport = open_plain_port();
    struct parcel request, answer;
    (void)state;
    assert_true(transport->ops->listen(transport, true, &(struct error){0}));
    assert_true(send_get(transport, IB_SA_CLASS));
    take_sent(&devices[0], &request);
    ib_mad_addr_t *from = &request.header->addr;
    assert_false(from->grh_present);
    from->grh_present = from->gid_index = from->pkey_index = 1;
    from->sl = from->hop_limit = from->traffic_class = from->gid[15] = 5;
    from->flow_label = htobe32(0x12345);
    deliver(&devices[0], &request);

    struct mad_packet packet = expect_receipt(transport, RECEIPT_PACKET);
    assert_true(transport->ops->send(transport, &packet, 0));
    take_sent(&devices[0], &answer);
    assert_memory_equal(&answer.header->addr, from, sizeof *from);
    transport->ops->close(transport);
}

static void a_refused_send_fails_that_request_alone(void **state)
{
    struct transport *transport = open_plain_port();
    struct mad_request set = {.address.lid = 1, .class = IB_SMI_CLASS, .method = IB_MAD_METHOD_SET};
    struct lock lock;
    (void)state;
    lock_init(&lock);
    lock_take(&lock);
    struct engine *engine = engine_start(transport, &lock, (struct engine_settings){0});
    send_errno = EACCES;
    struct mad_reply reply = engine_call(engine, &set);
    assert_int_equal(reply.outcome, MAD_UNREACHABLE);
    assert_string_equal(mad_reply_text(&reply).text, "this host refused to send it");
    assert_false(engine_port_is_gone(engine));
    send_errno = EIO;
    engine_call(engine, &set);
    assert_true(engine_port_is_gone(engine));
    engine_stop(engine);
    lock_release(&lock);
    lock_destroy(&lock);
    transport->ops->close(transport);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_reason_for_no_port_is_named, empty_host),
        cmocka_unit_test_setup(the_active_infiniband_port_is_chosen, empty_host),
        cmocka_unit_test_setup(a_multi_plane_adapter_is_used_through_both_devices, empty_host),
        cmocka_unit_test_setup(half_of_a_pair_says_what_is_missing, empty_host),
        cmocka_unit_test_setup(the_default_pkey_is_followed_to_any_index, empty_host),
        cmocka_unit_test_setup(an_answer_goes_back_as_its_request_came, empty_host),
        cmocka_unit_test_setup(a_refused_send_fails_that_request_alone, empty_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
