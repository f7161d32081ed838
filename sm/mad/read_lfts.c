/* Reading switches' linear forwarding tables. */
#include "sm/mad/read.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

#include <sys/param.h>

struct lft_reading {
    struct lfts *lfts;
    struct progress *progress;
    VEC(struct lft_cursor {
        const struct node *node;
        struct lft *table; /* so far */
        size_t block;
        bool ended;
    })
    cursors;
};

/* SwitchInfo comes first, since the table's top may have moved since discovery. */
static bool next_block(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct lft_reading *reading = context;
    struct lft_cursor *cursor = &reading->cursors.at[item];
    if (cursor->ended || (reading->progress && reading->progress->cancelled))
        return false;
    if (step)
        smp_get(request, cursor->node->ports, IB_ATTR_LINEARFORWTBL, cursor->block);
    else
        smp_get(request, cursor->node->ports, IB_ATTR_SWITCH_INFO, 0);
    return true;
}

/* False while blocks are missing. */
static bool take_reply(struct lft_cursor *cursor, const bool *wanted, const uint8_t *payload)
{
    if (cursor->table) {
        size_t first = cursor->block++ * LFT_BLOCK_LIDS;
        memcpy(cursor->table->out + first, payload,
               MIN(cursor->table->lids - first, LFT_BLOCK_LIDS));
    } else {
        size_t top = wire_field(payload, IB_SW_LINEAR_FDB_TOP_F);
        cursor->table = lft_new(MIN(top, FABRIC_MAX_LID) + 1);
    }
    size_t blocks = howmany(cursor->table->lids, LFT_BLOCK_LIDS);
    while (wanted && cursor->block < blocks && !wanted[cursor->block])
        cursor->block++;
    return cursor->block == blocks;
}

static void done_block(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    (void)step;
    struct lft_reading *reading = context;
    struct lft_cursor *cursor = &reading->cursors.at[item];
    bool whole =
        reply->outcome == MAD_OK && take_reply(cursor, reading->lfts->wanted, reply->payload);
    if (whole) {
        lfts_put(reading->lfts, cursor->node, cursor->table);
        cursor->table = NULL;
    }
    cursor->ended = whole || reply->outcome != MAD_OK;
    if (cursor->ended && reading->progress)
        reading->progress->done++;
}

static void list_unread(struct lft_reading *reading, const struct fabric *fabric,
                        const struct port_list *ports)
{
    bool *listed = xcalloc(fabric->nodes.count, sizeof *listed);
    vec_each (port, ports ? ports : &fabric->ports) {
        const struct node *node = (*port)->node;
        if (node->type == NODE_SWITCH && node->present && !listed[node->index] &&
            !lfts_table(reading->lfts, node))
            vec_add(&reading->cursors)->node = node;
        listed[node->index] = true;
    }
    free(listed);
}

size_t read_lfts(struct session *session, const struct port_list *ports, struct lfts *lfts,
                 enum mad_priority priority, struct progress *progress)
{
    struct lft_reading reading = {lfts, progress};
    list_unread(&reading, session->fabric, ports);
    if (progress)
        *progress = (struct progress){"reading forwarding tables", 0, reading.cursors.count,
                                      progress->cancelled};
    if (reading.cursors.count && session->engine)
        engine_run(session->engine, &(struct mad_batch){.items = reading.cursors.count,
                                                        .priority = priority,
                                                        .context = &reading,
                                                        .next = next_block,
                                                        .done = done_block});
    size_t unread = 0;
    vec_each (cursor, &reading.cursors) {
        unread += !lfts_table(lfts, cursor->node);
        free(cursor->table);
    }
    if (progress)
        progress->phase = NULL;
    vec_free(&reading.cursors);
    return unread;
}
