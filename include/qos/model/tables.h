/* SL2VL rows and VL arbitration tables, as values and as text. */
#pragma once

#include "qos/base/error.h"

#include <stdint.h>

enum {
    SL_COUNT = 16,
    DATA_VLS = 15,
    VL_DROP = 15,
    VLARB_ENTRIES = 64,
    VLARB_BLOCK_ENTRIES = 32,
    WEIGHT_MAX = 255,
    WEIGHT_BYTES = 64,
    LIMIT_BYTES = 4096,
    LIMIT_UNBOUNDED = 255,
    PACKET_OVERHEAD = 24,
};

/* The four things that QoS sets on a port. */
enum table_kind {
    TABLE_LOW,
    TABLE_HIGH,
    TABLE_LIMIT,
    TABLE_SL2VL,
    TABLE_KINDS,
};

/* Entries from `count` on are 0:0, which is also what a port holds in its unused entries. */
struct vlarb {
    uint8_t count;
    struct vlarb_entry {
        uint8_t vl, weight;
    } entry[VLARB_ENTRIES];
};

struct sl2vl {
    uint8_t vl[SL_COUNT];
};

/* All that an output port's arbiter works from. */
struct arbitration {
    struct vlarb high, low;
    uint8_t limit;
};

struct table_text {
    char text[VLARB_ENTRIES * sizeof "15:255"];
};

/* Strict readers for what an operator types: "0:64,1:192" and "0,1,2,3". Blanks around the
 * separators are fine, nothing wraps round, and a short SL2VL list is padded with VL0. */
bool vlarb_parse(const char *text, struct vlarb *table, struct error *error);
bool sl2vl_parse(const char *text, struct sl2vl *row, struct error *error);

/* As in opensm.conf; an empty table is "0:0". */
struct table_text vlarb_format(const struct vlarb *table);
struct table_text sl2vl_format(const struct sl2vl *row);

/* Drops the 0:0 entries at the end. */
void vlarb_trim(struct vlarb *table);
bool vlarb_equal(const struct vlarb *a, const struct vlarb *b);
/* Bit n: VL n has weight in this table. */
uint16_t vlarb_weighted_vls(const struct vlarb *table);
/* The sum of a VL's weights. */
unsigned vlarb_weight_of(const struct vlarb *table, unsigned vl);
/* Bit n: some SL maps to data VL n. */
uint16_t sl2vl_mapped_vls(const struct sl2vl *row);

/* What OpenSM makes of a table on a port with `vls` running lanes and room for `entries`. */
unsigned vl_fold(unsigned vl, unsigned vls);
struct vlarb vlarb_fit(const struct vlarb *table, unsigned vls, unsigned entries);
struct sl2vl sl2vl_fit(const struct sl2vl *row, unsigned vls);

/* Packets of `payload` bytes that one entry of this weight sends in its turn. */
unsigned weight_packets(unsigned weight, unsigned payload);
/* A weight that sends so many; past WEIGHT_MAX if no single entry can. */
unsigned weight_for_packets(unsigned packets, unsigned payload);
