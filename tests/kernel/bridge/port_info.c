/* Keeps the fields of PortInfo that ibsim drops, for every port of the fabric.
 *
 * A PortInfo does not say whose it is. So a probe for NodeInfo goes ahead of each request, on the
 * same route, and ibsim answers the two in order. */
#include "bridge.h"

#include <err.h>

enum {
    MOST_PORTS = 1024,
    CAN_REREGISTER = 1 << 25,
};

struct kept {
    uint64_t node;
    int port;
    uint8_t sm_sl, subnet_timeout, high_limit;
    bool must_reregister;
};

static struct kept *kept_for(uint64_t node, int port)
{
    static struct kept ports[MOST_PORTS];
    for (struct kept *kept = ports; kept < ports + MOST_PORTS; kept++) {
        if (!kept->node)
            *kept = (struct kept){node, port};
        if (kept->node == node && kept->port == port)
            return kept;
    }
    errx(1, "the fabric has more than %d ports", MOST_PORTS);
}

static void fill_in(uint8_t *info, const struct kept *kept, bool is_adapter)
{
    mad_set_field(info, 0, IB_PORT_SMSL_F, kept->sm_sl);
    mad_set_field(info, 0, IB_PORT_SUBN_TIMEOUT_F, kept->subnet_timeout);
    mad_set_field(info, 0, IB_PORT_VL_HIGH_LIMIT_F, kept->high_limit);
    if (is_adapter)
        mad_set_field(info, 0, IB_PORT_CAPMASK_F, field(info, IB_PORT_CAPMASK_F) | CAN_REREGISTER);
}

static bool is_port_info(const uint8_t *mad)
{
    return is_smp(mad) && field(mad, IB_MAD_ATTRID_F) == IB_ATTR_PORT_INFO;
}

void port_info_before_request(const struct host *host, struct sim_packet *request)
{
    if (!is_port_info(request->mad))
        return;
    struct sim_packet probe = *request;
    probe.luggage.is_probe = true;
    probe.mad[MAD_METHOD] = IB_MAD_METHOD_GET;
    mad_set_field(probe.mad, 0, IB_MAD_ATTRID_F, IB_ATTR_NODE_INFO);
    mad_set_field(probe.mad, 0, IB_MAD_ATTRMOD_F, 0);
    ibsim_send(host, &probe);

    const uint8_t *info = request->mad + IB_SMP_DATA_OFFS;
    request->luggage.sm_sl = field(info, IB_PORT_SMSL_F);
    request->luggage.subnet_timeout = field(info, IB_PORT_SUBN_TIMEOUT_F);
    request->luggage.high_limit = field(info, IB_PORT_VL_HIGH_LIMIT_F);
    request->luggage.reregister = field(info, IB_PORT_CLIENT_REREG_F);
}

void port_info_take_probe(struct host *host, const struct sim_packet *answer)
{
    uint8_t *info = (uint8_t *)answer->mad + IB_SMP_DATA_OFFS;
    host->responder = (struct responder){
        .guid = answer->status ? 0 : mad_get_field64(info, 0, IB_NODE_GUID_F),
        .is_switch = field(info, IB_NODE_TYPE_F) == IB_NODE_SWITCH,
        .port = (int)field(info, IB_NODE_LOCAL_PORT_F),
    };
}

void port_info_after_answer(const struct host *host, struct sim_packet *answer)
{
    const struct responder *node = &host->responder;
    const struct luggage *sent = &answer->luggage;
    if (!is_port_info(answer->mad) || !node->guid || field(answer->mad, IB_DRSMP_STATUS_F))
        return;
    int port = (int)field(answer->mad, IB_MAD_ATTRMOD_F) & 0xff;
    struct kept *kept = kept_for(node->guid, port || node->is_switch ? port : node->port);
    if (sent->is_set) {
        kept->sm_sl = sent->sm_sl;
        kept->subnet_timeout = sent->subnet_timeout;
        kept->high_limit = sent->high_limit;
        kept->must_reregister |= sent->reregister;
    }
    fill_in(answer->mad + IB_SMP_DATA_OFFS, kept, !node->is_switch);
}

/* For a host's own port. It is told to reregister once for each time that it was asked. */
void port_info_complete(struct wire_port *port)
{
    struct kept *kept = kept_for(mad_get_field64(port->node_info, 0, IB_NODE_GUID_F), 1);
    fill_in(port->port_info, kept, true);
    port->reregister = kept->must_reregister;
    kept->must_reregister = false;
}
