/* The built-in classes. Each row names where its program's source or manual gives the number. */
#include "internal.h"

#include <strings.h>

#define PORT(number)                                                                               \
    {                                                                                              \
        RDMA_CM_TCP + (number), RDMA_CM_TCP + (number)                                             \
    }

static const struct known_class known[] = {
    {"lustre", {PORT(987)}},              /* o2iblnd's `service` */
    {"nfs-rdma", {PORT(20049)}},          /* Linux's NFS_RDMA_PORT */
    {"nvme-of", {PORT(4420)}},            /* NVME_RDMA_IP_PORT */
    {"iser", {PORT(3260)}},               /* iSCSI's port, as in OpenSM's own iser rule */
    {"beegfs", {PORT(8003), PORT(8005)}}, /* connStoragePortTCP and connMetaPortTCP */
    /* ib_srpt's service ID is a node GUID, and those of rdma_cm and SDP fit 32 bits. */
    {"srp",
     {{1ULL << 32, UINT64_MAX}},
     .caveat = "a path query cannot tell SRP from other services with a GUID for an ID; "
               "@hosts:TARGET goes by its targets instead"},
    {"ipoib"},
    {"gpfs", .setting = "mmchconfig verbsRdmaQpRtrSl=",
     .caveat = "look for that setting in mmdiag --config first: it is not confirmed by a manual"},
    {"nccl", .setting = "NCCL_IB_SL="},
    {"mpi", .setting = "UCX_IB_SL="},
    {"admin"}, /* an SL for whatever is told to use it */
};

const struct known_class *known_class_at(size_t index)
{
    return index < COUNT_OF(known) ? &known[index] : NULL;
}

const char *class_built_in_name(size_t index)
{
    return index < COUNT_OF(known) ? known[index].name : NULL;
}

const struct known_class *known_class_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcasecmp(known[i].name, name))
            return &known[i];
    return NULL;
}
