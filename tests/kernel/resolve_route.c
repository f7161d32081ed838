/* usage: resolve_route ADDRESS PORT
 * Has the kernel's rdma_cm resolve a route, as Lustre or NFS would, and prints its SL and P_Key.
 * librdmacm wants a verbs provider, which the fake adapters lack, so this writes to the device. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ADDRESS_RESOLVED = 0,
    ROUTE_RESOLVED = 2,
    TIMEOUT_MS = 60000, /* the kernel asks the SA ten times within it */
};

static int device;

static void command(unsigned number, const void *request, size_t length, size_t answer_length)
{
    struct {
        struct rdma_ucm_cmd_hdr header;
        char request[512];
    } message = {{number, length, answer_length}};
    memcpy(message.request, request, length);
    if (write(device, &message, sizeof message.header + length) < 0)
        err(1, "command %u", number);
}

static void await(unsigned wanted)
{
    struct rdma_ucm_event_resp event = {0};
    struct rdma_ucm_get_event request = {(uintptr_t)&event};
    command(RDMA_USER_CM_CMD_GET_EVENT, &request, sizeof request, sizeof event);
    if (event.event != wanted)
        errx(1, "no %s: %s", wanted == ROUTE_RESOLVED ? "route" : "address",
             strerror(-(int)event.status));
}

static unsigned create_id(void)
{
    struct rdma_ucm_create_id_resp answer = {0};
    /* The kernel drops the events of a uid of 0. */
    struct rdma_ucm_create_id request = {1, (uintptr_t)&answer, RDMA_PS_TCP};
    command(RDMA_USER_CM_CMD_CREATE_ID, &request, sizeof request, sizeof answer);
    return answer.id;
}

static void resolve(unsigned id, const struct sockaddr_in *peer)
{
    struct rdma_ucm_resolve_ip address = {.id = id, .timeout_ms = TIMEOUT_MS};
    memcpy(&address.dst_addr, peer, sizeof *peer);
    command(RDMA_USER_CM_CMD_RESOLVE_IP, &address, sizeof address, 0);
    await(ADDRESS_RESOLVED);

    struct rdma_ucm_resolve_route route = {id, TIMEOUT_MS};
    command(RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof route, 0);
    await(ROUTE_RESOLVED);
}

int main(int argc, char **argv)
{
    struct sockaddr_in peer = {AF_INET};
    if (argc != 3 || inet_pton(AF_INET, argv[1], &peer.sin_addr) != 1)
        errx(2, "usage: resolve_route ADDRESS PORT");
    peer.sin_port = htons(strtoul(argv[2], NULL, 10));
    device = open("/dev/infiniband/rdma_cm", O_RDWR);
    if (device < 0)
        err(1, "/dev/infiniband/rdma_cm");

    struct rdma_ucm_query_route_resp route = {0};
    struct rdma_ucm_query query = {(uintptr_t)&route, create_id()};
    resolve(query.id, &peer);
    command(RDMA_USER_CM_CMD_QUERY_ROUTE, &query, sizeof query, sizeof route);
    printf("sl=%u pkey=%04x\n", route.ib_route[0].sl, ntohs(route.ib_route[0].pkey));
    return 0;
}
