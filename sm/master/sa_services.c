/* ServiceRecord: what hosts register for others to find. */
#include "sa.h"

#include <math.h>

#define FOR_EVER UINT32_MAX

enum {
    HAS_ID = COMPONENT(0),
    HAS_GID = COMPONENT(1),
    HAS_PKEY = COMPONENT(2),
    HAS_LEASE = COMPONENT(4),
};

struct service_record {
    __be64 id;
    struct gid gid;
    __be16 pkey, reserved;
    __be32 lease; /* seconds */
    uint8_t key[16], name[64], data[64];
};

_Static_assert(sizeof(struct service_record) == SERVICE_RECORD_BYTES, "as on the wire");

static struct service_record record_at(const uint8_t *bytes)
{
    struct service_record record;
    memcpy(&record, bytes, sizeof record);
    return record;
}

static void drop(struct managed_port *managed, struct service *service)
{
    *service = managed->services.at[--managed->services.count];
}

static struct managed_port *without_expired(struct master *master, const struct port *port)
{
    struct managed_port *managed = managed_port(master, port);
    for (size_t i = managed->services.count; i-- > 0;)
        if (managed->services.at[i].expiry <= session_now(master->session))
            drop(managed, &managed->services.at[i]);
    return managed;
}

/* With the lease that is left, and with its key only for a requester that has the SA's. */
static bool add_service(struct sa_call *call, const struct service *service)
{
    struct service_record record = record_at(service->record);
    double left = ceil(service->expiry - session_now(call->master->session));
    record.lease = htobe32((uint32_t)fmax(0, fmin(left, be32toh(record.lease))));
    if (!call->trusted)
        memset(record.key, 0, sizeof record.key);
    return sa_add(call, &record);
}

/* A service with no P_Key is for whoever can talk to its port. */
static bool may_see(const struct sa_call *call, const struct port *port,
                    const struct service *service)
{
    unsigned pkey = be16toh(record_at(service->record).pkey);
    return pkey & PKEY_MASK ? pkeys_include(call->master, call->requester, pkey)
                            : pkeys_shared(call->master, call->requester, port);
}

void sa_find_services(struct sa_call *call)
{
    static const uint16_t widths[] = {64, 128, 16, 16, 32, 128, 512, 8,  8,  8,  8,  8,  8,
                                      8,  8,   8,  8,  8,  8,   8,   8,  8,  8,  16, 16, 16,
                                      16, 16,  16, 16, 16, 32,  32,  32, 32, 64, 64, 0};
    fabric_each_port (port, call->master->fabric) {
        const struct managed_port *managed = without_expired(call->master, port);
        vec_each (service, &managed->services)
            if (sa_matches(call, call->mask & ~(uint64_t)HAS_LEASE, widths, service->record) &&
                may_see(call, port, service) && !add_service(call, service))
                return;
    }
}

/* The port whose services the request may change, or NULL with a status. */
static struct managed_port *provider(struct sa_call *call, const struct service_record *wanted)
{
    /* As in OpenSM, the prefix is the host's own affair. */
    const struct port *port = fabric_port_by_guid(call->master->fabric, be64toh(wanted->gid.guid));
    if (!port)
        call->status = UMAD_SA_STATUS_INVALID_GID;
    else if (port != call->requester && !call->trusted)
        call->status = UMAD_SA_STATUS_REQ_DENIED;
    else if (call->method == UMAD_METHOD_SET && be16toh(wanted->pkey) & PKEY_MASK &&
             !pkeys_include(call->master, port, be16toh(wanted->pkey)))
        call->status = UMAD_SA_STATUS_REQ_INVALID;
    return call->status ? NULL : without_expired(call->master, port);
}

static struct service *find(struct managed_port *managed, const struct service_record *wanted)
{
    vec_each (service, &managed->services) {
        struct service_record held = record_at(service->record);
        if (held.id == wanted->id && held.pkey == wanted->pkey)
            return service;
    }
    return NULL;
}

void sa_register_service(struct sa_call *call)
{
    struct service_record wanted = record_at(call->wanted);
    if (!(call->mask & HAS_ID && call->mask & HAS_GID)) {
        call->status = UMAD_SA_STATUS_INSUF_COMPS;
        return;
    }
    if (!(call->mask & HAS_PKEY))
        wanted.pkey = 0;
    struct managed_port *managed = provider(call, &wanted);
    if (!managed)
        return;
    struct service *service = find(managed, &wanted);
    if (!service && managed->services.count == MOST_SERVICES_A_PORT) {
        call->status = UMAD_SA_STATUS_NO_RESOURCES;
        return;
    }
    if (!service)
        service = vec_add(&managed->services);
    uint32_t lease = call->mask & HAS_LEASE ? be32toh(wanted.lease) : FOR_EVER;
    wanted.lease = htobe32(lease);
    memcpy(service->record, &wanted, sizeof wanted);
    service->expiry = lease == FOR_EVER ? INFINITY : session_now(call->master->session) + lease;
    add_service(call, service);
}

/* As in OpenSM, the record names the service whatever the mask says. */
void sa_delete_service(struct sa_call *call)
{
    struct service_record wanted = record_at(call->wanted);
    struct managed_port *managed = provider(call, &wanted);
    struct service *service = managed ? find(managed, &wanted) : NULL;
    if (!service)
        return;
    add_service(call, service);
    drop(managed, service);
}
