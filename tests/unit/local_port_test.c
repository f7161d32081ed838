/* Choosing a port on hosts of all kinds. The functions here stand in for libibumad's. */
#include "sm/mad/umad.h"
#include "support/testing.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>

static umad_port_t host_ports[3];
static struct umad_device_node host_devices[3];
static size_t device_count;
static int open_errno;

static void add_device(const char *name, const char *link_layer, unsigned state)
{
    umad_port_t *port = &host_ports[device_count];
    *port = (umad_port_t){.portnum = 1, .state = state};
    snprintf(port->ca_name, sizeof port->ca_name, "%s", name);
    snprintf(port->link_layer, sizeof port->link_layer, "%s", link_layer);
    host_devices[device_count] = (struct umad_device_node){NULL, port->ca_name};
    if (device_count++)
        host_devices[device_count - 2].next = &host_devices[device_count - 1];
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
    for (size_t i = 0; i < device_count; i++)
        if (!strcmp(host_ports[i].ca_name, ca_name))
            *ca = (umad_ca_t){.numports = 1, .ports = {NULL, &host_ports[i]}};
    return 0;
}

int umad_release_ca(umad_ca_t *ca)
{
    (void)ca;
    return 0;
}

int umad_open_port(const char *ca_name, int portnum)
{
    (void)ca_name, (void)portnum;
    errno = open_errno;
    return -EIO;
}

static int empty_host(void **state)
{
    (void)state;
    device_count = 0;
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_reason_for_no_port_is_named, empty_host),
        cmocka_unit_test_setup(the_active_infiniband_port_is_chosen, empty_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
