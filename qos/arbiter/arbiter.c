/* The arbitration rule itself. Everything that predicts or shows arbitration steps this. */
#include "qos/arbiter/arbiter.h"

const struct vlarb *arbitration_table(const struct arbitration *arbitration, enum table_kind kind)
{
    return kind == TABLE_HIGH ? &arbitration->high : &arbitration->low;
}

uint16_t arbitration_weighted_vls(const struct arbitration *arbitration)
{
    return vlarb_weighted_vls(&arbitration->high) | vlarb_weighted_vls(&arbitration->low);
}

int arbiter_weight_left(const struct arbiter *arbiter, const struct arbitration *arbitration,
                        enum table_kind kind)
{
    const struct arbiter_pointer *pointer = &arbiter->pointer[kind];
    unsigned weight = arbitration_table(arbitration, kind)->entry[pointer->entry].weight;
    return (int)(weight * WEIGHT_BYTES) - (int)pointer->spent;
}

int arbiter_budget_left(const struct arbiter *arbiter, const struct arbitration *arbitration)
{
    return arbitration->limit * LIMIT_BYTES - (int)arbiter->high_spent;
}

static bool can_send(const struct vlarb *table, struct arbiter_pointer pointer,
                     const unsigned waiting[DATA_VLS])
{
    struct vlarb_entry entry = table->entry[pointer.entry];
    return pointer.spent < entry.weight * (unsigned)WEIGHT_BYTES && entry.vl < DATA_VLS &&
           waiting[entry.vl];
}

/* Moves the pointer to the entry that would send; false if there is none. */
static bool seek(const struct vlarb *table, struct arbiter_pointer *pointer,
                 const unsigned waiting[DATA_VLS])
{
    for (unsigned moves = 0; !can_send(table, *pointer, waiting); moves++) {
        if (moves == table->count)
            return false;
        unsigned next = pointer->entry + 1U;
        *pointer = (struct arbiter_pointer){.entry = next < table->count ? next : 0};
    }
    return true;
}

/* Leaves in `next` the pointer of the table that is to send. */
static bool choose(const struct arbiter *arbiter, const struct arbitration *arbitration,
                   const unsigned waiting[DATA_VLS], enum low_turn low_turn,
                   struct arbiter_pointer next[2], enum arbiter_reason *reason)
{
    if (low_turn == LOW_TURN_ENTRY && arbiter->low_sent_last &&
        can_send(&arbitration->low, next[TABLE_LOW], waiting)) {
        *reason = SENT_LOW_ENTRY_GOES_ON;
        return true;
    }
    if (!seek(&arbitration->high, &next[TABLE_HIGH], waiting)) {
        *reason = SENT_LOW_HIGH_IDLE;
        return seek(&arbitration->low, &next[TABLE_LOW], waiting);
    }
    if (arbitration->limit == LIMIT_UNBOUNDED)
        *reason = SENT_HIGH_UNBOUNDED;
    else if (arbiter_budget_left(arbiter, arbitration) >= 0)
        *reason = SENT_HIGH_IN_BUDGET;
    else if (seek(&arbitration->low, &next[TABLE_LOW], waiting))
        *reason = SENT_LOW_BUDGET_SPENT;
    else
        *reason = SENT_HIGH_LOW_IDLE;
    return true;
}

bool arbiter_step(struct arbiter *arbiter, const struct arbitration *arbitration,
                  const unsigned waiting[DATA_VLS], enum low_turn low_turn,
                  struct arbiter_packet *packet)
{
    struct arbiter_pointer next[2] = {arbiter->pointer[0], arbiter->pointer[1]};
    enum arbiter_reason reason;
    if (!choose(arbiter, arbitration, waiting, low_turn, next, &reason))
        return false;

    enum table_kind kind = reason < SENT_LOW_HIGH_IDLE ? TABLE_HIGH : TABLE_LOW;
    struct arbiter_pointer pointer = next[kind];
    uint8_t vl = arbitration_table(arbitration, kind)->entry[pointer.entry].vl;
    *packet = (struct arbiter_packet){.vl = vl,
                                      .entry = pointer.entry,
                                      .table = kind,
                                      .reason = reason,
                                      .bytes = waiting[vl] + PACKET_OVERHEAD,
                                      .opens_turn = pointer.spent == 0};
    pointer.spent += packet->bytes;
    arbiter->pointer[kind] = pointer;
    arbiter->low_sent_last = kind == TABLE_LOW;
    if (reason != SENT_HIGH_IN_BUDGET)
        arbiter->high_spent = 0;
    if (kind == TABLE_HIGH && reason != SENT_HIGH_UNBOUNDED)
        arbiter->high_spent += packet->bytes;
    return true;
}
