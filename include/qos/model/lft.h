/* Switches' linear forwarding tables, as far as they have been read. They are not part of the
 * model, since a subnet manager changes them without notice: whoever reads some keeps them for as
 * long as it can vouch for them. */
#pragma once

#include "qos/model/fabric.h"

enum {
    LFT_BLOCK_LIDS = 64,
    LFT_BLOCKS = FABRIC_MAX_LID / LFT_BLOCK_LIDS + 1,
    LFT_NO_ROUTE = -1,
    LFT_UNREAD = -2,
};

struct lft {
    size_t lids;   /* LinearFDBTop + 1 */
    uint8_t out[]; /* by LID */
};

/* All zeros is empty. */
struct lfts {
    struct map by_node; /* node->index to its struct lft */
    /* By block, the only ones that are read; NULL for all. Its owner keeps it. */
    const bool *wanted;
};

/* NULL while unread. */
const struct lft *lfts_table(const struct lfts *lfts, const struct node *node);
/* The output port, LFT_NO_ROUTE or LFT_UNREAD. */
int lfts_route(const struct lfts *lfts, const struct node *node, unsigned lid);

/* A table with no routes, to be filled and put. */
NEVER_NULL struct lft *lft_new(size_t lids);
/* Takes the table over, in place of any that the switch had. */
void lfts_put(struct lfts *lfts, const struct node *node, struct lft *table);
void lfts_clear(struct lfts *lfts);
