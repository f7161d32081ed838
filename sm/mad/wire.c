#include "sm/mad/wire.h"

enum {
    PERMISSIVE_LID = 0xffff
};

uint32_t wire_field(const uint8_t *bytes, enum MAD_FIELDS field)
{
    return mad_get_field((void *)bytes, 0, field);
}

uint64_t wire_field64(const uint8_t *bytes, enum MAD_FIELDS field)
{
    return mad_get_field64((void *)bytes, 0, field);
}

bool wire_is_smp(unsigned class)
{
    return class == IB_SMI_DIRECT_CLASS || class == IB_SMI_CLASS;
}

bool wire_is_write(const struct mad_request *request)
{
    return request->method != IB_MAD_METHOD_GET &&
           !(request->class == IB_SA_CLASS && request->method == IB_MAD_METHOD_GET_TABLE);
}

static int payload_offset(unsigned class)
{
    return class == IB_SA_CLASS ? IB_SA_DATA_OFFS : IB_SMP_DATA_OFFS;
}

static int payload_size(unsigned class)
{
    return wire_is_smp(class) ? IB_SMP_DATA_SIZE : MAD_BYTES - payload_offset(class);
}

static bool address_port(const struct port *agent, ib_rpc_t *rpc, ib_dr_path_t *path,
                         struct mad_address *address)
{
    if (!agent->route)
        return false;
    if (!wire_is_smp(rpc->mgtclass)) {
        *address = (struct mad_address){.lid = agent->lid, .qp = 1, .sl = address->sl};
        return true;
    }
    *address = (struct mad_address){.lid = PERMISSIVE_LID};
    rpc->mgtclass = IB_SMI_DIRECT_CLASS;
    rpc->mkey = agent->m_key;
    path->cnt = agent->route->hops;
    memcpy(path->p + 1, agent->route->out, agent->route->hops);
    return true;
}

bool wire_encode(const struct mad_request *request, uint32_t tid, struct mad_packet *packet)
{
    ib_dr_path_t path = {0};
    ib_rpc_t rpc = {
        .mgtclass = wire_is_smp(request->class) ? IB_SMI_CLASS : request->class,
        .method = request->method,
        .attr = {request->attribute, request->modifier},
        .dataoffs = payload_offset(request->class),
        .datasz = payload_size(request->class),
        .trid = tid,
        .mask = request->component_mask,
    };
    packet->address = request->address;
    if (!packet->address.qp)
        packet->address.qp = !wire_is_smp(request->class);
    if (request->port && !address_port(port_agent(request->port), &rpc, &path, &packet->address))
        return false;
    packet->length = MAD_BYTES;
    memset(packet->bytes, 0, MAD_BYTES);
    return packet->address.lid && mad_encode(packet->bytes, &rpc, &path, (void *)request->payload);
}

uint32_t wire_tid(const uint8_t *mad)
{
    return (uint32_t)wire_field64(mad, IB_MAD_TRID_F);
}

bool wire_is_response(const uint8_t *mad)
{
    return wire_field(mad, IB_MAD_RESPONSE_F);
}

/* It holds a ClassPortInfo, whatever was asked for. */
static bool is_redirect(const uint8_t *mad)
{
    return !wire_is_smp(wire_field(mad, IB_MAD_MGMTCLASS_F)) &&
           wire_field(mad, IB_MAD_STATUS_F) == IB_MAD_STS_REDIRECT;
}

bool wire_answers(const uint8_t *response, const uint8_t *request)
{
    return wire_field(response, IB_MAD_MGMTCLASS_F) == wire_field(request, IB_MAD_MGMTCLASS_F) &&
           (wire_field(response, IB_MAD_ATTRID_F) == wire_field(request, IB_MAD_ATTRID_F) ||
            is_redirect(response));
}

bool wire_redirects(const uint8_t *response, struct mad_address *to)
{
    const uint8_t *info = response + payload_offset(wire_field(response, IB_MAD_MGMTCLASS_F));
    /* One that gives only a GID would need a path from the SA. */
    if (!is_redirect(response) || !wire_field(info, IB_CPI_REDIRECT_LID_F))
        return false;
    *to = (struct mad_address){.lid = wire_field(info, IB_CPI_REDIRECT_LID_F),
                               .qp = wire_field(info, IB_CPI_REDIRECT_QP_F),
                               .qkey = wire_field(info, IB_CPI_REDIRECT_QKEY_F),
                               .sl = wire_field(info, IB_CPI_REDIRECT_SL_F),
                               .pkey = wire_field(info, IB_CPI_REDIRECT_PKEY_F)};
    return true;
}

void wire_decode(const uint8_t *mad, struct mad_reply *reply)
{
    unsigned class = wire_field(mad, IB_MAD_MGMTCLASS_F);
    unsigned status =
        wire_field(mad, class == IB_SMI_DIRECT_CLASS ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F);
    *reply = (struct mad_reply){status ? MAD_REJECTED : MAD_OK, status};
    memcpy(reply->payload, mad + payload_offset(class), payload_size(class));
}

struct label mad_reply_text(const struct mad_reply *reply)
{
    static const char *const texts[] = {
        [MAD_OK] = "answered",
        [MAD_TIMEOUT] = "no answer",
        [MAD_UNREACHABLE] = "no way to reach it",
        [MAD_READ_ONLY] = "not sent: read-only mode",
    };
    if (reply->refused)
        return label_printf("this host refused to send it");
    if (reply->outcome == MAD_REJECTED)
        return label_printf("rejected with status 0x%x", reply->status);
    return label_printf("%s", texts[reply->outcome]);
}
