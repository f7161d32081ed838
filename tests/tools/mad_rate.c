/* Prints how many SMPs a second the neighbour of the first port answers, with four in flight and
 * nothing but libibumad in between: the floor under the benchmark's times. It sends only Gets. */
#include "sm/session/lock.h"

#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdio.h>

enum {
    IN_FLIGHT = 4,
    REQUESTS = 100000,
    TIMEOUT_MS = 5000,
};

static bool send_get(int port, int agent, void *buffer)
{
    ib_rpc_t rpc = {.mgtclass = IB_SMI_DIRECT_CLASS,
                    .method = IB_MAD_METHOD_GET,
                    .attr.id = IB_ATTR_NODE_INFO,
                    .trid = mad_trid()};
    ib_portid_t neighbour = {.drpath = {.cnt = 1, .p = {0, 1}}};
    memset(buffer, 0, umad_size() + IB_MAD_SIZE);
    return mad_build_pkt(buffer, &rpc, &neighbour, NULL, NULL) >= 0 &&
           umad_send(port, agent, buffer, IB_MAD_SIZE, TIMEOUT_MS, 0) == 0;
}

static bool exchange_all(int port, int agent, void *buffer)
{
    for (unsigned sent = 0, answered = 0; answered < REQUESTS; answered++) {
        for (; sent < REQUESTS && sent - answered < IN_FLIGHT; sent++)
            if (!send_get(port, agent, buffer))
                return false;
        int length = IB_MAD_SIZE;
        if (umad_recv(port, buffer, &length, TIMEOUT_MS) < 0 || umad_status(buffer))
            return false;
    }
    return true;
}

int main(void)
{
    int port = umad_open_port(NULL, 0);
    int agent = port < 0 ? -1 : umad_register(port, IB_SMI_DIRECT_CLASS, 1, 0, NULL);
    void *buffer = umad_alloc(1, umad_size() + IB_MAD_SIZE);
    double start = monotonic_seconds();
    bool answered = agent >= 0 && buffer && exchange_all(port, agent, buffer);
    umad_free(buffer);
    if (answered)
        printf("%.0f\n", REQUESTS / (monotonic_seconds() - start));
    else
        fputs("mad_rate: no port, or no answer\n", stderr);
    return !answered;
}
