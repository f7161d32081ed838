/* A fabric packet by packet, as a judge of the simulator's flow model, with which it shares no
 * code. Each link has a buffer for each VL at its far end, and sends only against a credit for it.
 * An output port takes its VLs in turn, and within a VL its inputs. All packets have one size. */
#pragma once

#include <stdbool.h>

enum {
    MODEL_LINKS = 64, /* one way each */
    MODEL_FLOWS = 16,
    MODEL_HOPS = 8,
    MODEL_VLS = 2,
};

struct model_link {
    double gbps;
    double drain_gbps; /* of the host at its end; 0 if that takes all, or is a switch */
    bool slowed;       /* by 2%, to break a tie */
    double waiting;    /* the result: the part of the time with packets queued and none sent */
};

struct model_flow {
    unsigned links[MODEL_HOPS], hops, vl;
    double offered_gbps;
    double gbps; /* the result */
};

struct packet_model {
    struct model_link links[MODEL_LINKS];
    struct model_flow flows[MODEL_FLOWS];
    unsigned link_count, flow_count;
};

/* Fills in the results, once the buffers have had `patience` times the usual time to fill. No link
 * may pass 200 Gb/s. */
void packet_model_run(struct packet_model *model, unsigned patience);
