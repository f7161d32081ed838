/* The reading of one port, while it is being made: what to ask next, and what an answer means.
 * For sampler.c alone. */
#pragma once

#include "qos/torus.h"
#include "sampler.h"
#include "switch_sum.h"

/* What has been learnt of the agent that answers for a switch, or for an adapter's port. */
struct device {
    uint16_t has, lacks; /* by enum attribute; in neither until it has been tried */
    uint16_t mute;       /* those of `lacks` that merely went unanswered */
    uint16_t genuine;    /* those of `has` whose answer was surely not PortCounters again */
    double mute_since, patience;
    struct abilities abilities;
    uint16_t tick_bytes; /* a lane's, by PortSamplesControl; 0 if not known */
    bool distrusted, silent;
    struct switch_sum sum;
};

struct port_notes {
    struct device *device; /* on agents only, once they have been asked */
    /* The last totals, to tell whether the port is in use. */
    double time;
    uint64_t sent, waited;
    struct summand summand;
    struct discard_causes causes;
    uint64_t discards_explained; /* the count at which `causes` were read */
    /* All that has been cleared, so that readings go on counting. NULL if nothing has. */
    struct lanes *cleared;
};

struct sampler {
    struct session *session;
    bool on_ibsim;
    uint64_t epochs;              /* how many the switches' sums have begun */
    VEC(struct port_notes) notes; /* by port index; it may move between two callbacks */
    struct torus torus;           /* empty unless torus-2QoS routes the fabric */
    uint64_t placed_revision;     /* of the topology and the files together, plus one */
};

struct visit {
    struct sampler *sampler;
    const struct port *port;
    enum sampling_depth depth;
    uint64_t epoch; /* of the switch's sum, if that was read in this sweep */
    bool spared;    /* the sum shows that its errors and wait have not moved */

    uint16_t asked;           /* by enum attribute */
    enum attribute attribute; /* the last of them */
    bool clearing;            /* it has been read, and is to be cleared next */
    bool extended_errors; /* as the device said when it was asked; another round may forget it */
    struct reading reading;
    uint8_t counters[MAD_PAYLOAD_BYTES]; /* PortCounters as it came */
};

struct port_notes *notes_of(const struct sampler *sampler, const struct port *port);
struct device *device_of(const struct sampler *sampler, const struct port *port);
void device_distrust(struct device *device, enum attribute attribute);

/* False once there is no more to ask: `reading` is then whole. */
bool visit_next_request(struct visit *visit, struct mad_request *request);
/* The reply must be MAD_OK. */
void visit_take_answer(struct visit *visit, const struct mad_reply *reply);
