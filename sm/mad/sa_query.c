#include "sm/mad/sa_query.h"

#include "sm/mad/path_record.h"

#include <infiniband/mad.h>

void sa_path_request(const struct session *session, const struct path_request *path, unsigned dlid,
                     struct mad_request *request)
{
    const struct port *local = session->fabric->local;
    *request = (struct mad_request){
        .address = {.lid = local->sm_lid, .qp = 1, .sl = local->sm_sl},
        .class = IB_SA_CLASS,
        .method = IB_MAD_METHOD_GET,
        .attribute = IB_SA_ATTR_PATHRECORD,
        .component_mask =
            PATH_HAS_SLID | PATH_HAS_DLID | (path->has_service_id ? PATH_HAS_SERVICE_ID : 0) |
            (path->has_pkey ? PATH_HAS_PKEY : 0) | (path->has_qos_class ? PATH_HAS_QOS_CLASS : 0) |
            (path->has_sl ? PATH_HAS_SL : 0),
    };
    struct path_record record = {
        .service_id = htobe64(path->service_id),
        .dlid = htobe16(dlid),
        .slid = htobe16(path->source->lid),
        .pkey = htobe16(path->pkey),
        .class_sl = htobe16(path->qos_class << 4 | path->sl),
    };
    memcpy(request->payload, &record, sizeof record);
}

struct mad_reply sa_query_path(struct session *session, const struct path_request *path)
{
    struct mad_request request;
    sa_path_request(session, path, path->destination->lid, &request);
    return engine_call(session->engine, &request);
}
