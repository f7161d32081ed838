/* Switches' multicast forwarding tables. Like those of lft.h, they are not part of the model. */
#pragma once

#include "qos/model/fabric.h"

enum {
    MFT_MASK_PORTS = 16
};

/* The ports by which one switch sends on the packets of one group. */
struct mft_entry {
    const struct node *node;
    uint16_t mlid;
    uint16_t masks[FABRIC_MAX_PORTS / MFT_MASK_PORTS + 1]; /* by position, as on the wire */
};

/* Only the entries that have a port. All zeros is empty. */
struct mfts {
    VEC(struct mft_entry *) entries;
    struct map by_key;
};

/* NULL if the switch has no port in that group. */
const struct mft_entry *mfts_entry(const struct mfts *mfts, const struct node *node, unsigned mlid);
bool mft_entry_has(const struct mft_entry *entry, unsigned port_number);

void mfts_put(struct mfts *mfts, const struct node *node, unsigned mlid, unsigned position,
              uint16_t mask);
void mfts_clear(struct mfts *mfts);
