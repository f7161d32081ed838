/* Corrects a low table by the shares that were measured under earlier ones. */
#pragma once

#include "qos/arbiter/arbiter.h"

#define TUNER_TOLERANCE 0.015

enum {
    TUNER_MOST_TRIALS = 33
};

/* Every share here is a part of what the tuned VLs send together. */
struct tuner {
    double wanted[DATA_VLS]; /* 0 for a VL that is not tuned */
    unsigned mtu;
    unsigned entries;      /* of the smallest low table */
    double kept[DATA_VLS]; /* what a VL that is not tuned must go on having of it, in that unit */
    bool counts_payload;   /* as a benchmark does, where counters count headers too */
    unsigned count;
    struct tuner_trial {
        struct vlarb low; /* the tuned VLs' entries; none if the high table served them too */
        double share[DATA_VLS];
    } trial[TUNER_MOST_TRIALS];
};

/* Bit n: VL n is tuned. */
uint16_t tuner_vls(const struct tuner *tuner);
/* Makes the tables fit one more port. False if they cannot, for want of an entry for each VL. */
bool tuner_add_port(struct tuner *tuner, const struct arbitration *start, unsigned entries);
/* `sent` is in any unit, and the tuned VLs sent something. */
void tuner_add_trial(struct tuner *tuner, const struct arbitration *tables,
                     const double sent[DATA_VLS]);
/* The largest distance from a wanted share. */
double tuner_miss(const struct tuner *tuner, const struct tuner_trial *trial);
/* A VL that falls short of its share, and that more weight does not help; or -1.
 * `has_no_other_cause` lets weaker signs count. */
int tuner_lagging_vl(const struct tuner *tuner, bool has_no_other_cause);

/* The tuned VLs' entries to try next, which have not been tried. Returns the miss to expect,
 * or INFINITY if there are none. */
double tuner_next(const struct tuner *tuner, struct vlarb *entries);

/* A port's tables with those entries. The tuned VLs leave the high table, and each other VL has
 * at least the part of the low table that it had, in full packets. */
struct arbitration tuner_tables(const struct tuner *tuner, const struct arbitration *start,
                                const struct vlarb *entries);
