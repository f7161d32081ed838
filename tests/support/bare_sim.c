#include "support/bare_sim.h"
#include "sm/mad/wire.h"

struct bare_sim *bare_sim_attach(struct sim *sim)
{
    assert_non_null(sim);
    struct bare_sim *bare = xcalloc(1, sizeof *bare);
    bare->sim = sim;
    bare->transport = sim_transport(sim);
    sim_stop_clock(sim);
    bare_sim_discover(bare);
    return bare;
}

int bare_sim_set_up_cold(void **state)
{
    *state = bare_sim_attach(sim_open_demo("pair", &(struct error){0}));
    return 0;
}

int bare_sim_set_up(void **state)
{
    bare_sim_set_up_cold(state);
    struct bare_sim *bare = *state;
    sim_bring_up(bare->sim);
    bare_sim_discover(bare);
    return 0;
}

void bare_sim_close(struct bare_sim *bare)
{
    fabric_free(bare->fabric);
    bare->transport->ops->close(bare->transport);
    sim_close(bare->sim);
    free(bare);
}

int bare_sim_tear_down(void **state)
{
    bare_sim_close(*state);
    return 0;
}

void bare_sim_discover(struct bare_sim *bare)
{
    if (bare->fabric)
        fabric_free(bare->fabric);
    bare->fabric = bare->transport->ops->discover(bare->transport, 0, &(struct error){0});
    assert_non_null(bare->fabric);
}

struct port *bare_sim_port(struct bare_sim *bare, const char *name)
{
    const struct sim_port *wanted = sim_port_named(bare->sim, name);
    fabric_each_port (port, bare->fabric)
        if (sim_port_of(bare->sim, port) == wanted)
            return port;
    fail_msg("%s was not discovered", name);
}

struct sim_port_state bare_sim_peek(struct bare_sim *bare, const char *name)
{
    return sim_peek(bare->sim, sim_port_named(bare->sim, name));
}

void bare_sim_send(struct bare_sim *bare, const struct mad_request *request)
{
    uint8_t mad[MAD_BYTES];
    struct mad_packet packet = {.bytes = mad, .length = sizeof mad};
    assert_true(wire_encode(request, ++bare->tid, &packet));
    assert_true(bare->transport->ops->send(bare->transport, &packet, 1));
}

enum receipt bare_sim_receive(struct bare_sim *bare, uint8_t mad[MAD_BYTES])
{
    return bare->transport->ops->receive(bare->transport, &(struct mad_packet){.bytes = mad}, 0);
}

struct mad_reply bare_sim_call(struct bare_sim *bare, const struct mad_request *request)
{
    uint8_t mad[MAD_BYTES];
    struct mad_reply reply = {.outcome = MAD_TIMEOUT};
    bare_sim_send(bare, request);
    enum receipt receipt = bare_sim_receive(bare, mad);
    assert_int_not_equal(receipt, RECEIPT_NOTHING);
    assert_int_equal(wire_tid(mad), bare->tid);
    if (receipt == RECEIPT_PACKET)
        wire_decode(mad, &reply);
    return reply;
}
