/* Every counter of some ports, read at the caller's own pace: what an export is made from. */
#pragma once

#include "sm/monitor/meter.h"

struct tally {
    const struct port *port;
    bool answered; /* the last time; `reading` is old otherwise */
    struct reading reading;
    struct meter meter;

    /* SL counters added up by VL. They keep counting smoothly when SL2VL changes. */
    uint64_t vl_words[DATA_VLS];
    uint16_t vl_stuck;
    bool sent_lanes_trusted, received_lanes_trusted;
};

/* All zeros to begin. */
struct tallies {
    VEC(struct tally *) current; /* the ports last read, in the order given */
    struct map by_port;
};

/* Rates, and trust in lanes, take two calls. Waits, and returns how many ports did not answer. */
size_t tallies_read(struct tallies *tallies, struct monitor *monitor,
                    const struct port_list *ports);
void tallies_free(struct tallies *tallies);
