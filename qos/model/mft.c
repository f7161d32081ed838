#include "qos/model/mft.h"

static uint64_t key_of(const struct node *node, unsigned mlid)
{
    return (uint64_t)node->index << 16 | mlid;
}

const struct mft_entry *mfts_entry(const struct mfts *mfts, const struct node *node, unsigned mlid)
{
    return map_get(&mfts->by_key, key_of(node, mlid));
}

bool mft_entry_has(const struct mft_entry *entry, unsigned port_number)
{
    return entry->masks[port_number / MFT_MASK_PORTS] >> port_number % MFT_MASK_PORTS & 1;
}

void mfts_put(struct mfts *mfts, const struct node *node, unsigned mlid, unsigned position,
              uint16_t mask)
{
    if (!mask)
        return;
    struct mft_entry *entry = map_get(&mfts->by_key, key_of(node, mlid));
    if (!entry) {
        entry = *vec_add(&mfts->entries) = xcalloc(1, sizeof *entry);
        *entry = (struct mft_entry){node, mlid};
        map_put(&mfts->by_key, key_of(node, mlid), entry);
    }
    entry->masks[position] = mask;
}

void mfts_clear(struct mfts *mfts)
{
    map_clear(&mfts->by_key, free);
    vec_free(&mfts->entries);
}
