/* A switch's forwarding table as SMP-sized blocks, with the ones that it has yet to be sent. */
#pragma once

#include "qos/model/fabric.h"

enum {
    BLOCK_BYTES = 64,
    NO_ROUTE = 255,
    FIRST_MLID = 0xc000,
    MLIDS_PER_BLOCK = 32,
    PORTS_PER_MASK = 16,
};

struct forwarding {
    uint8_t *bytes;
    bool *unsent;
    size_t blocks;
};

/* Takes over `bytes`. The blocks that differ from the old ones, or are new, become unsent. */
void forwarding_replace(struct forwarding *table, uint8_t *bytes, size_t blocks);
void forwarding_resend(struct forwarding *table);
/* The first unsent block from `block` on, or table->blocks. */
size_t forwarding_next_unsent(const struct forwarding *table, size_t block);
void forwarding_free(struct forwarding *table);

/* In a unicast table: the output port, or NO_ROUTE. */
unsigned forwarding_route(const struct forwarding *table, unsigned lid);

/* In a multicast table each run of 32 MLIDs has one block for each 16 ports. */
unsigned forwarding_masks(const struct node *node);
void forwarding_set_masks(struct forwarding *table, const struct node *node, unsigned mlid,
                          const uint16_t *masks);
