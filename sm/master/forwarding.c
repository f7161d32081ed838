#include "forwarding.h"

#include <endian.h>

void forwarding_replace(struct forwarding *table, uint8_t *bytes, size_t blocks)
{
    bool *unsent = xcalloc(blocks, sizeof *unsent);
    for (size_t block = 0; block < blocks; block++) {
        size_t at = block * BLOCK_BYTES;
        unsent[block] = block >= table->blocks || table->unsent[block] ||
                        memcmp(bytes + at, table->bytes + at, BLOCK_BYTES) != 0;
    }
    forwarding_free(table);
    table->bytes = bytes;
    table->unsent = unsent;
    table->blocks = blocks;
}

void forwarding_resend(struct forwarding *table)
{
    for (size_t block = 0; block < table->blocks; block++)
        table->unsent[block] = true;
}

size_t forwarding_next_unsent(const struct forwarding *table, size_t block)
{
    while (block < table->blocks && !table->unsent[block])
        block++;
    return block;
}

void forwarding_free(struct forwarding *table)
{
    free(table->bytes);
    free(table->unsent);
}

unsigned forwarding_route(const struct forwarding *table, unsigned lid)
{
    return lid < table->blocks * BLOCK_BYTES ? table->bytes[lid] : NO_ROUTE;
}

unsigned forwarding_masks(const struct node *node)
{
    return node->port_count / PORTS_PER_MASK + 1;
}

static void grow(struct forwarding *table, size_t blocks)
{
    uint8_t *bytes = xcalloc(blocks, BLOCK_BYTES);
    if (table->blocks)
        memcpy(bytes, table->bytes, table->blocks * BLOCK_BYTES);
    forwarding_replace(table, bytes, blocks);
}

void forwarding_set_masks(struct forwarding *table, const struct node *node, unsigned mlid,
                          const uint16_t *masks)
{
    unsigned count = forwarding_masks(node);
    size_t first = (size_t)(mlid - FIRST_MLID) / MLIDS_PER_BLOCK * count;
    if (table->blocks < first + count)
        grow(table, first + count);
    for (unsigned position = 0; position < count; position++) {
        uint16_t mask = htobe16(masks[position]);
        uint8_t *entry =
            table->bytes + (first + position) * BLOCK_BYTES + mlid % MLIDS_PER_BLOCK * sizeof mask;
        table->unsent[first + position] |= memcmp(entry, &mask, sizeof mask) != 0;
        memcpy(entry, &mask, sizeof mask);
    }
}
