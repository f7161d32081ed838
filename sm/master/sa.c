/* Checking a request, handing it to its attribute's code, and sending the answer. */
#include "sa.h"

#include <limits.h>
#include <math.h>

enum {
    RESPONSE_TIME = 18, /* 4.096 us times 2 to this power */
    CAP2_SEND_ONLY_FULL_MEMBER = 1 << 12,
    LAST_ORIGINAL_RATE = 18, /* 300 Gb/s */
    RMPP_DATA = 1,
    RMPP_ACTIVE_FIRST_LAST = 7,
    RMPP_PAYLOAD_OFFSET = 36,
    SA_STATUS_SHIFT = 8,
};

static void describe_class(struct sa_call *call)
{
    uint8_t info[sizeof(struct umad_class_port_info)] = {0};
    mad_set_field(info, 0, IB_CPI_BASEVER_F, UMAD_BASE_VERSION);
    mad_set_field(info, 0, IB_CPI_CLASSVER_F, UMAD_SA_CLASS_VERSION);
    mad_set_field(info, 0, IB_CPI_CAPMASK_F,
                  UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP | UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP |
                      UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP);
    mad_set_field(info, 0, IB_CPI_CAPMASK2_F,
                  (call->master->config->settings.qos ? UMAD_SA_CAP_MASK2_IS_QOS_SUP : 0) |
                      UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP |
                      UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP | CAP2_SEND_ONLY_FULL_MEMBER);
    mad_set_field(info, 0, IB_CPI_RESP_TIME_VALUE_F, RESPONSE_TIME);
    mad_set_field(info, 0, IB_CPI_REDIRECT_QP_F, 1);
    mad_set_field(info, 0, IB_CPI_REDIRECT_QKEY_F, UMAD_QKEY);
    sa_add(call, info);
}

static const struct handler {
    uint16_t attribute;
    uint8_t method;
    bool has_table; /* GetTable is served as Get is */
    size_t record_bytes;
    void (*serve)(struct sa_call *call);
    record_source *by_port; /* instead of `serve` */
} handlers[] = {
    {UMAD_ATTR_CLASS_PORT_INFO, UMAD_METHOD_GET, false, 72, describe_class},
    {UMAD_ATTR_INFORM_INFO, UMAD_METHOD_SET, false, 40, sa_subscribe},
    {UMAD_SA_ATTR_INFORM_INFO_REC, UMAD_METHOD_GET, true, 64, sa_find_subscriptions},
    {UMAD_SA_ATTR_NODE_REC, UMAD_METHOD_GET, true, 112, NULL, sa_node_records},
    {UMAD_SA_ATTR_PORT_INFO_REC, UMAD_METHOD_GET, true, 72, NULL, sa_port_info_records},
    {UMAD_SA_ATTR_SLVL_REC, UMAD_METHOD_GET, true, 16, NULL, sa_sl2vl_records},
    {UMAD_SA_ATTR_VL_ARB_REC, UMAD_METHOD_GET, true, 72, NULL, sa_vlarb_records},
    {UMAD_SA_ATTR_GUID_INFO_REC, UMAD_METHOD_GET, true, 72, NULL, sa_guid_info_records},
    {UMAD_SA_ATTR_SM_INFO_REC, UMAD_METHOD_GET, true, 32, NULL, sa_sm_info_records},
    {UMAD_SA_ATTR_LINK_REC, UMAD_METHOD_GET, true, 8, NULL, sa_link_records},
    {UMAD_SA_ATTR_SWITCH_INFO_REC, UMAD_METHOD_GET, true, 24, NULL, sa_switch_info_records},
    {UMAD_SA_ATTR_LINEAR_FT_REC, UMAD_METHOD_GET, true, 72, NULL, sa_unicast_records},
    {UMAD_SA_ATTR_MCAST_FT_REC, UMAD_METHOD_GET, true, 72, NULL, sa_multicast_records},
    {UMAD_SA_ATTR_PKEY_TABLE_REC, UMAD_METHOD_GET, true, 72, sa_find_pkey_tables},
    {UMAD_SA_ATTR_PATH_REC, UMAD_METHOD_GET, true, 64, sa_find_paths},
    {UMAD_SA_ATTR_MULTI_PATH_REC, UMAD_SA_METHOD_GET_MULTI, false, 64, sa_find_multipaths},
    {UMAD_SA_ATTR_MCMEMBER_REC, UMAD_METHOD_GET, true, 56, sa_find_members},
    {UMAD_SA_ATTR_MCMEMBER_REC, UMAD_METHOD_SET, false, 56, sa_join},
    {UMAD_SA_ATTR_MCMEMBER_REC, UMAD_SA_METHOD_DELETE, false, 56, sa_leave},
    {UMAD_SA_ATTR_SERVICE_REC, UMAD_METHOD_GET, true, 176, sa_find_services},
    {UMAD_SA_ATTR_SERVICE_REC, UMAD_METHOD_SET, false, 176, sa_register_service},
    {UMAD_SA_ATTR_SERVICE_REC, UMAD_SA_METHOD_DELETE, false, 176, sa_delete_service},
};

static const struct handler *find_handler(unsigned attribute, unsigned method)
{
    for (const struct handler *it = handlers; it < handlers + COUNT_OF(handlers); it++)
        if (it->attribute == attribute &&
            (it->method == method || (it->has_table && method == UMAD_SA_METHOD_GET_TABLE)))
            return it;
    return NULL;
}

static bool wants_table(const struct sa_call *call)
{
    return call->method == UMAD_SA_METHOD_GET_TABLE || call->method == UMAD_SA_METHOD_GET_MULTI;
}

bool sa_add(struct sa_call *call, const void *record)
{
    size_t end = IB_SA_DATA_OFFS + (call->count + 1) * call->record_bytes;
    if (call->count && !wants_table(call))
        call->status = UMAD_SA_STATUS_TOO_MANY_RECORDS;
    else if (end > SA_ANSWER_LIMIT)
        call->status = UMAD_SA_STATUS_NO_RESOURCES;
    if (call->status)
        return false;
    if (end > call->room) {
        call->room = 2 * end;
        call->answer = xreallocarray(call->answer, call->room, 1);
    }
    memcpy(call->answer + end - call->record_bytes, record, call->record_bytes);
    call->count++;
    return true;
}

static bool bits_equal(const uint8_t *a, const uint8_t *b, unsigned first, unsigned count)
{
    if (first % 8 == 0 && count % 8 == 0)
        return !memcmp(a + first / 8, b + first / 8, count / 8);
    for (unsigned bit = first; bit < first + count; bit++)
        if ((a[bit / 8] ^ b[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}

bool sa_matches(const struct sa_call *call, uint64_t mask, const uint16_t *widths,
                const void *record)
{
    for (unsigned first = 0; mask && *widths; first += *widths++, mask >>= 1)
        if (mask & 1 && !bits_equal(call->wanted, record, first, *widths))
            return false;
    return true;
}

struct gid sa_gid_of(const struct master *master, const struct port *port)
{
    return (struct gid){htobe64(master->config->settings.subnet_prefix), htobe64(port->guid)};
}

struct port *sa_port_by_gid(const struct master *master, const void *gid)
{
    struct gid parts;
    memcpy(&parts, gid, sizeof parts);
    uint64_t prefix = be64toh(parts.prefix);
    if (prefix != master->config->settings.subnet_prefix && prefix != IB_DEFAULT_SUBN_PREFIX)
        return NULL;
    return fabric_port_by_guid(master->fabric, be64toh(parts.guid));
}

uint8_t sa_exactly(unsigned code)
{
    return umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, code);
}

/* Something to compare codes by; negative for a code that means nothing. */
static double magnitude(enum quantity quantity, unsigned code)
{
    if (quantity == QUANTITY_LIFE)
        return code;
    double size = quantity == QUANTITY_RATE ? rate_code_gbps(code) : mtu_from_code(code);
    return size > 0 ? size : -1;
}

bool sa_satisfies(enum quantity quantity, unsigned code, uint8_t selection)
{
    double have = magnitude(quantity, code);
    unsigned asked = umad_sa_get_rate_mtu_or_life(selection);
    double bound = magnitude(quantity, asked);
    /* Codes that are yet to be given a meaning will stand for more. */
    if (bound < 0 && asked > 1)
        bound = INFINITY;
    switch (selection >> UMAD_SA_SELECTOR_SHIFT) {
    case UMAD_SA_SELECTOR_GREATER_THAN:
        return have > bound;
    case UMAD_SA_SELECTOR_LESS_THAN:
        return have < bound;
    case UMAD_SA_SELECTOR_EXACTLY:
        return have == bound;
    default:
        return true;
    }
}

int sa_select(enum quantity quantity, unsigned most, uint8_t selection)
{
    if (sa_satisfies(quantity, most, selection))
        return (int)most;
    int best = -1;
    for (unsigned code = 0; code <= UMAD_SA_RATE_MTU_PKT_LIFE_MASK; code++) {
        double size = magnitude(quantity, code);
        if (size >= 0 && size <= magnitude(quantity, most) &&
            sa_satisfies(quantity, code, selection) &&
            (best < 0 || size > magnitude(quantity, best)))
            best = (int)code;
    }
    return best;
}

unsigned sa_known_rate(const struct master *master, unsigned code)
{
    const struct settings *settings = &master->config->settings;
    unsigned last = rate_code_gbps(settings->max_rate_enum) ? settings->max_rate_enum : UINT_MAX;
    if (settings->original_rates && last > LAST_ORIGINAL_RATE)
        last = LAST_ORIGINAL_RATE;
    if (code <= last)
        return code;
    double most = fmin(rate_code_gbps(code), rate_code_gbps(last));
    unsigned best = rate_code_for(0);
    for (unsigned known = best; known <= last; known++)
        if (rate_code_gbps(known) <= most && rate_code_gbps(known) > rate_code_gbps(best))
            best = known;
    return best;
}

static bool is_sa_method(unsigned method)
{
    return method == UMAD_METHOD_GET || method == UMAD_METHOD_SET ||
           method == UMAD_SA_METHOD_GET_TABLE || method == UMAD_SA_METHOD_GET_MULTI ||
           method == UMAD_SA_METHOD_DELETE;
}

/* Gives the MAD's status. */
static unsigned serve(struct sa_call *call, const uint8_t *request)
{
    const struct handler *handler =
        find_handler(wire_field(request, IB_MAD_ATTRID_F), call->method);
    uint64_t key = wire_field64(request, IB_SA_MKEY_F);
    if (wire_field(request, IB_MAD_BASEVER_F) != UMAD_BASE_VERSION ||
        wire_field(request, IB_MAD_CLASSVER_F) != UMAD_SA_CLASS_VERSION)
        return UMAD_STATUS_BAD_VERSION;
    if (!handler)
        return is_sa_method(call->method) ? UMAD_STATUS_ATTR_NOT_SUPPORTED
                                          : UMAD_STATUS_METHOD_NOT_SUPPORTED;

    call->trusted = key && key == call->master->config->settings.sa_key;
    call->record_bytes = handler->record_bytes;
    if (!call->requester || (key && !call->trusted))
        call->status = UMAD_SA_STATUS_REQ_DENIED;
    else if (handler->by_port)
        sa_offer_ports(call, handler->by_port);
    else
        handler->serve(call);
    if (!call->status && !call->count && !wants_table(call))
        call->status = UMAD_SA_STATUS_NO_RECORDS;
    return call->status << SA_STATUS_SHIFT;
}

/* A table goes as one RMPP message, which the kernel cuts into packets. */
static size_t frame_table(const struct sa_call *call)
{
    size_t length = IB_SA_DATA_OFFS + call->count * call->record_bytes;
    mad_set_field(call->answer, 0, IB_SA_RMPP_VERS_F, UMAD_RMPP_VERSION);
    mad_set_field(call->answer, 0, IB_SA_RMPP_TYPE_F, RMPP_DATA);
    mad_set_field(call->answer, 0, IB_SA_RMPP_FLAGS_F, RMPP_ACTIVE_FIRST_LAST);
    mad_set_field(call->answer, 0, IB_SA_RMPP_SEGNUM_F, 1);
    mad_set_field(call->answer, 0, IB_SA_RMPP_LEN_F, length - RMPP_PAYLOAD_OFFSET);
    return length;
}

static void send_answer(struct sa_call *call, const uint8_t *request, unsigned status)
{
    struct mad_packet packet = {call->address, call->answer, MAD_BYTES};
    memcpy(packet.bytes, request, sizeof(struct umad_hdr));
    mad_set_field(packet.bytes, 0, IB_MAD_RESPONSE_F, 1);
    if (call->method == UMAD_METHOD_SET)
        mad_set_field(packet.bytes, 0, IB_MAD_METHOD_F, UMAD_METHOD_GET);
    if (call->method == UMAD_SA_METHOD_GET_MULTI)
        mad_set_field(packet.bytes, 0, IB_MAD_ATTRID_F, UMAD_SA_ATTR_PATH_REC);
    mad_set_field(packet.bytes, 0, IB_MAD_STATUS_F, status);
    mad_set_field64(packet.bytes, 0, IB_SA_COMPMASK_F, call->mask);
    if (status)
        memcpy(packet.bytes + IB_SA_DATA_OFFS, call->wanted, UMAD_LEN_SA_DATA);
    else
        mad_set_field(packet.bytes, 0, IB_SA_ATTROFFS_F, call->record_bytes / 8);
    if (!status && wants_table(call))
        packet.length = frame_table(call);
    engine_answer(call->master->session->engine, &packet);
}

void sa_handle(struct master *master, const struct mad_packet *packet)
{
    /* Linux asks again after a silence, but fails at once on any status, even "busy". */
    if (!master->serving)
        return;
    const uint8_t *request = packet->bytes;
    struct sa_call call = {.master = master,
                           .requester = fabric_port_by_lid(master->fabric, packet->address.lid),
                           .address = packet->address,
                           .method = wire_field(request, IB_MAD_METHOD_F),
                           .modifier = wire_field(request, IB_MAD_ATTRMOD_F),
                           .mask = wire_field64(request, IB_SA_COMPMASK_F),
                           .wanted = request + IB_SA_DATA_OFFS,
                           .answer = xcalloc(1, MAD_BYTES),
                           .room = MAD_BYTES};
    send_answer(&call, request, serve(&call, request));
    free(call.answer);
}
