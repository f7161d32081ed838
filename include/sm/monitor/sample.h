/* A port's rates over one span of time, in the compact form that is stored and averaged. */
#pragma once

#include "sm/monitor.h"

/* Times that are this close differ only by rounding. */
#define CLOCK_SLACK 5e-4

/* Where a port's VL rates come from or, from SOURCE_TOTALS on, why there are none. */
enum lane_source {
    SOURCE_UNKNOWN,
    SOURCE_SL64,
    SOURCE_SL32,
    SOURCE_ONE_LANE,
    SOURCE_TOTALS,
    SOURCE_DISTRUSTED,
    SOURCE_MAPS_DIFFER,
    SOURCE_MAP_UNREAD,
    LANE_SOURCES,
};

enum {
    SLOT_TRANSMIT,
    SLOT_RECEIVE,
    SLOT_WAIT,
    SLOT_DISCARDS,
    SLOT_ERRORS,
    SLOT_VL_TRANSMIT,
    SLOT_VL_WAIT = SLOT_VL_TRANSMIT + DATA_VLS,
    SLOTS = SLOT_VL_WAIT + DATA_VLS,
};

/* All zeros is a sample in which everything is pending. */
struct sample {
    double time; /* of its end */
    float seconds;
    float value[SLOTS];
    uint8_t kind[SLOTS]; /* enum figure_kind */
    uint8_t source;      /* enum lane_source */
    bool amid_writing;   /* the port's tables may have been changing */
    uint16_t tick_bits;  /* what the link could send in one tick of waiting; 0 if not known */
};

/* A mean in the making; all zeros is empty. */
struct mean {
    double time, seconds;
    double sum[SLOTS], weight[SLOTS];
    uint8_t kind[SLOTS], source;
    uint16_t tick_bits;
};

/* "sl64", "totals": as recordings and exports have it. */
const char *lane_source_name(enum lane_source source);

struct figure figure_without_value(enum figure_kind kind);
struct figure sample_get(const struct sample *sample, unsigned slot);
void sample_put(struct sample *sample, unsigned slot, struct figure figure);
/* Gives `count` slots a kind that has no value. */
void sample_fill(struct sample *sample, unsigned first, unsigned count, enum figure_kind kind);
struct figure sample_load(const struct sample *sample, const struct port *port);
/* Has no value if the port waited and its tick is not known, or is too long to be true. */
struct figure sample_stall(const struct sample *sample, const struct port *port);
/* Only what was measured: see traffic_predict_lanes(). */
struct traffic sample_traffic(const struct sample *sample, const struct port *port);

/* Counts `seconds` of the sample. Spans without a value are left out, but one in which a counter
 * was saturated makes the mean saturated: the rest would understate it. */
void mean_add(struct mean *mean, const struct sample *sample, double seconds);
struct sample mean_result(const struct mean *mean);
