#include "qos/model/lft.h"

const struct lft *lfts_table(const struct lfts *lfts, const struct node *node)
{
    return map_get(&lfts->by_node, node->index);
}

int lfts_route(const struct lfts *lfts, const struct node *node, unsigned lid)
{
    const struct lft *table = lfts_table(lfts, node);
    if (!table || (lfts->wanted && lid < table->lids && !lfts->wanted[lid / LFT_BLOCK_LIDS]))
        return LFT_UNREAD;
    return lid < table->lids && table->out[lid] <= node->port_count ? table->out[lid]
                                                                    : LFT_NO_ROUTE;
}

struct lft *lft_new(size_t lids)
{
    struct lft *table = xcalloc(1, sizeof *table + lids);
    table->lids = lids;
    memset(table->out, UINT8_MAX, lids);
    return table;
}

void lfts_put(struct lfts *lfts, const struct node *node, struct lft *table)
{
    free(map_get(&lfts->by_node, node->index));
    map_put(&lfts->by_node, node->index, table);
}

void lfts_clear(struct lfts *lfts)
{
    map_clear(&lfts->by_node, free);
}
