/* A scene in motion: its queues and its arbiter, one packet time after another. */
#pragma once

#include "ui/learn/scene.h"

enum {
    SANDBOX_WIRE = 256,
    SANDBOX_CREDITS = 4, /* packets that the next switch can hold for each VL */
    SANDBOX_END = 50000, /* shares have long settled, and a step back still takes no time */
};

/* One packet time on the wire. */
struct wire_slot {
    int flow; /* FLOW_NONE: the link was idle */
    struct arbiter_packet packet;
    int weight_left; /* of its entry, afterwards */
    bool skipped;    /* the pointer passed over an entry that could not send */
    bool stuck;      /* idle, although packets were waiting */
    bool no_credits; /* a VL had packets, and the next switch no room for them */
};

struct sandbox {
    struct scene scene;
    unsigned now; /* packet times since the start */
    struct arbiter arbiter;
    double queued[SCENE_FLOWS];   /* packets; the fraction is one that is still on its way */
    double buffered[SCENE_FLOWS]; /* packets that the next switch has yet to pass on */
    unsigned sent[SCENE_FLOWS];
    unsigned next_flow[DATA_VLS];
    struct wire_slot wire[SANDBOX_WIRE];
};

/* Settles the scene and starts it from the beginning. It may be the sandbox's own. */
void sandbox_start(struct sandbox *sandbox, const struct scene *scene);
/* Forward or back to a time, but not past SANDBOX_END. */
void sandbox_seek(struct sandbox *sandbox, unsigned time);

/* The slot `ago` packet times before the latest; NULL if it is before the start or forgotten. */
const struct wire_slot *sandbox_slot(const struct sandbox *sandbox, unsigned ago);
/* The part of the time so far in which the flow has sent. */
double sandbox_share(const struct sandbox *sandbox, unsigned flow);
/* Why that packet went, or why none did; to be freed. `plain` leaves the tables out. */
char *sandbox_explain(const struct sandbox *sandbox, const struct wire_slot *slot, bool plain);
