/* Reading switches' multicast forwarding tables, a block of every switch at a time. */
#include "sm/mad/read.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

#include <sys/param.h>

enum {
    FIRST_MLID = FABRIC_MAX_LID + 1,
    BLOCK_MLIDS = 32,
    POSITION_SHIFT = 28,
    TOP_ROUND = -1,
};

struct mft_reading {
    struct mfts *mfts;
    struct progress *progress;
    int block;      /* of this round, or TOP_ROUND for SwitchInfo */
    bool found_any; /* in this round */
    VEC(struct mft_cursor {
        const struct node *node;
        unsigned groups; /* that its table may hold */
        bool has_top;
        bool failed;
    })
    cursors;
    size_t failed;
};

static bool next_mask(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct mft_reading *reading = context;
    const struct mft_cursor *cursor = &reading->cursors.at[item];
    unsigned last_step =
        reading->block == TOP_ROUND ? 0 : cursor->node->port_count / MFT_MASK_PORTS;
    if (cursor->failed || step > last_step || reading->progress->cancelled)
        return false;
    if (reading->block == TOP_ROUND)
        smp_get(request, cursor->node->ports, IB_ATTR_SWITCH_INFO, 0);
    else
        smp_get(request, cursor->node->ports, IB_ATTR_MULTICASTFORWTBL,
                step << POSITION_SHIFT | (unsigned)reading->block);
    return true;
}

/* MulticastFDBTop tells nothing where it is 0, or has been set to the table's end. */
static void take_top(struct mft_cursor *cursor, const uint8_t *payload)
{
    unsigned top = wire_field(payload, IB_SW_MCAST_FDB_TOP_F);
    unsigned room = wire_field(payload, IB_SW_MCAST_FDB_CAP_F);
    cursor->has_top = top >= FABRIC_MAX_LID && top - FABRIC_MAX_LID < room;
    cursor->groups = cursor->has_top ? top - FABRIC_MAX_LID : MIN(room, UINT16_MAX - FIRST_MLID);
}

static void take_masks(struct mft_reading *reading, const struct mft_cursor *cursor,
                       unsigned position, const uint8_t *payload)
{
    unsigned first = (unsigned)reading->block * BLOCK_MLIDS;
    for (size_t i = 0; i < BLOCK_MLIDS && first + i < cursor->groups; i++) {
        uint16_t mask = payload[2 * i] << 8 | payload[2 * i + 1];
        mfts_put(reading->mfts, cursor->node, FIRST_MLID + first + i, position, mask);
        reading->found_any |= mask != 0;
    }
}

static void done_mask(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct mft_reading *reading = context;
    struct mft_cursor *cursor = &reading->cursors.at[item];
    cursor->failed = reply->outcome != MAD_OK;
    reading->progress->done += !step;
    if (cursor->failed)
        reading->failed++;
    else if (reading->block == TOP_ROUND)
        take_top(cursor, reply->payload);
    else
        take_masks(reading, cursor, step, reply->payload);
}

/* A table has room for thousands of groups, and SMs hand out the lowest MLIDs first. So one with no
 * top ends at the first block that is empty on every switch. */
static void keep_unfinished(struct mft_reading *reading)
{
    size_t kept = 0;
    vec_each (cursor, &reading->cursors)
        if (!cursor->failed && (unsigned)reading->block * BLOCK_MLIDS < cursor->groups &&
            (cursor->has_top || reading->found_any || !reading->block))
            reading->cursors.at[kept++] = *cursor;
    reading->cursors.count = kept;
    reading->found_any = false;
}

size_t read_mfts(struct session *session, struct mfts *mfts, struct progress *progress)
{
    struct mft_reading reading = {mfts, progress, TOP_ROUND};
    fabric_each_node (node, session->fabric)
        if (node->type == NODE_SWITCH)
            vec_add(&reading.cursors)->node = node;
    while (reading.cursors.count && session->engine && !progress->cancelled) {
        *progress = (struct progress){"reading multicast tables", 0, reading.cursors.count};
        engine_run(session->engine, &(struct mad_batch){.items = reading.cursors.count,
                                                        .context = &reading,
                                                        .next = next_mask,
                                                        .done = done_mask});
        reading.block++;
        keep_unfinished(&reading);
    }
    progress->phase = NULL;
    size_t unread = reading.failed + reading.cursors.count;
    vec_free(&reading.cursors);
    return unread;
}
