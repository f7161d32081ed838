#include "sm/sa_query.h"

#include <endian.h>
#include <infiniband/mad.h>

enum {
    /* PathRecord's component mask. */
    BY_SERVICE_ID = 3 << 0,
    BY_LIDS = 3 << 4,
    BY_PKEY = 1 << 13,
    BY_QOS_CLASS = 1 << 14,
    BY_SL = 1 << 15,
    /* libibmad has no fields for these. */
    PKEY_OFFSET = 50,
    CLASS_AND_SL_OFFSET = 52,
};

struct mad_reply sa_query_path(struct session *session, const struct path_request *path)
{
    struct mad_request request = {
        .address = {.lid = session->fabric->local->sm_lid, .qp = 1},
        .class = IB_SA_CLASS,
        .method = IB_MAD_METHOD_GET,
        .attribute = IB_SA_ATTR_PATHRECORD,
        .component_mask = BY_LIDS | (path->has_service_id ? BY_SERVICE_ID : 0) |
                          (path->has_pkey ? BY_PKEY : 0) |
                          (path->has_qos_class ? BY_QOS_CLASS : 0) | (path->has_sl ? BY_SL : 0),
    };
    uint64_t service_id = htobe64(path->service_id);
    uint16_t pkey = htobe16(path->pkey), class_and_sl = htobe16(path->qos_class << 4 | path->sl);
    memcpy(request.payload, &service_id, sizeof service_id);
    memcpy(request.payload + PKEY_OFFSET, &pkey, sizeof pkey);
    memcpy(request.payload + CLASS_AND_SL_OFFSET, &class_and_sl, sizeof class_and_sl);
    mad_set_field(request.payload, 0, IB_SA_PR_SLID_F, path->source->lid);
    mad_set_field(request.payload, 0, IB_SA_PR_DLID_F, path->destination->lid);
    return engine_call(session->engine, &request);
}
