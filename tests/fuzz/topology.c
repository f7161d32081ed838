/* Any text as a topology; what is accepted must also come up, carry its flows and be found. */
#include "sm/sim/control.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    char *text = memcpy(xcalloc(size + 1, 1), data, size);
    struct sim *sim = sim_from_text(text, "fuzz", &error);
    free(text);
    if (!sim)
        return 0;
    sim_stop_clock(sim);
    sim_bring_up(sim);
    sim_advance(sim, 3);
    struct sim_flow_status status;
    for (size_t i = 0; sim_flow_at(sim, i, &status); i++)
        if (!(status.gbps >= 0 && status.gbps <= status.flow.gbps * 1.001))
            abort();
    struct transport *transport = sim_transport(sim);
    struct fabric *fabric = transport->ops->discover(transport, 0, &error);
    if (!fabric || !fabric->local)
        abort();
    fabric_free(fabric);
    transport->ops->close(transport);
    sim_close(sim);
    return 0;
}
