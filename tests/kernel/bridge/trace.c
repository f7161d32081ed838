/* One line a packet, for the tests to search. Numbers are in hex, but for LIDs, SLs and segments.
 *
 *   gpu02 sent dlid=4 sl=3 pkey=ffff unicast ethertype=0800
 *   gpu01 sent dlid=4 sl=0 pkey=ffff class=03 method=92 attribute=0011 status=0000 segment=2
 */
#include "bridge.h"

#include <stdio.h>

enum {
    RMPP_DATA = 1
};

static void trace_mad(const uint8_t *mad)
{
    bool is_directed = mad[MAD_CLASS] == IB_SMI_DIRECT_CLASS;
    printf("class=%02x method=%02x attribute=%04x status=%04x", mad[MAD_CLASS], mad[MAD_METHOD],
           field(mad, IB_MAD_ATTRID_F),
           field(mad, is_directed ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F));
    if (mad[MAD_CLASS] == IB_SA_CLASS && field(mad, IB_SA_RMPP_TYPE_F) == RMPP_DATA)
        printf(" segment=%u", field(mad, IB_SA_RMPP_SEGNUM_F));
}

void trace(const struct host *host, const char *event, const struct wire_message *packet)
{
    printf("%s %s dlid=%u sl=%u pkey=%04x ", host->name, event, packet->dlid, packet->sl,
           packet->pkey);
    if (packet->source_qp <= 1)
        trace_mad(packet->data);
    else
        printf("%s ethertype=%02x%02x", packet->dlid >= IB_MIN_MCAST_LID ? "multicast" : "unicast",
               packet->data[0], packet->data[1]);
    putchar('\n');
}
