/* Where flows meet: the VLs of the output ports that they use, and the inputs that feed each. */
#pragma once

#include "model.h"

/* The arrays that these point into are sorted so that each one's members are neighbours. */
struct hop_range {
    struct hop **at;
    size_t count;
};

/* What one input buffer holds for one queue. At its source, each flow is an input of its own. */
struct feed {
    struct hop_range hops;
    struct queue *from, *to; /* `from` is NULL at the source */
    struct feed *next_exit;  /* the next with the same `from` */
    double demand;           /* what it would bring if `to` held nothing back */
};

/* One VL of an output port. It serves its feeds in turn, and its credits stand for one buffer at
 * the far end, which its exits share. Rates are in bits a second. */
struct queue {
    struct hop_range hops;
    struct sim_port *port;
    uint8_t vl;
    unsigned payload; /* the mean of what is offered */
    bool has_weight;
    struct feed *exits;

    double level;            /* the most that one feed gets */
    struct feed *blocked_by; /* the exit that sets the level; NULL if the port itself does */
    double level_otherwise;  /* what the level would be without that exit */
    double asked, granted;   /* its last question to the arbiter, and the answer */
    bool backlogged;
};

struct output {
    struct queue *at;
    size_t count;
    unsigned depth; /* the most hops that a flow has made before it */
};

struct queues {
    VEC(struct hop *) hops;
    struct feed *feeds;
    struct queue *queues;
    VEC(struct output) outputs; /* by depth */
};

/* For the flows that offer something. It points into their hops, and they into it. */
struct queues queues_of_flows(struct sim *sim);
void queues_free(struct queues *queues);
