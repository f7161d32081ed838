/* Turns one port's successive readings into samples. */
#pragma once

#include "sm/monitor/reading.h"
#include "sm/monitor/sample.h"

/* All zeros to begin. */
struct meter {
    struct sample sample; /* the latest */

    /* What the next reading is compared with. */
    double time; /* 0 while there is none */
    uint64_t total[SLOT_VL_TRANSMIT];
    struct lanes transmit, wait;
    const struct sl2vl *row;
    bool extended;

    uint8_t mismatches; /* busy samples in a row whose lanes did not add up */
    uint8_t overruns;   /* samples in a row that stalled and sent for longer than they lasted */
};

/* False if that made no new sample: it was the first reading, or came too soon after the last. */
bool meter_update(struct meter *meter, const struct port *port, const struct reading *reading);
/* Its lanes have failed to add up so often that another source should be tried. */
bool meter_gives_up_on_lanes(const struct meter *meter);
/* The port did not answer: makes a stale sample, and starts afresh. */
void meter_lose(struct meter *meter, double now);

enum lane_verdict {
    LANES_AGREE,
    LANES_DISAGREE,
    LANES_RESET,
};

/* Each lane's bits a second between two readings, and whether they add up to `total`. */
enum lane_verdict lanes_compare(const struct lanes *before, const struct lanes *after, double total,
                                double skew, double rate[SL_COUNT]);
