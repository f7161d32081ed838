/* The arbiter's steady state.
 *
 * Its whole cycle can run to billions of packets. But each table keeps its own pointer, so the
 * cycle is made of three short ones: a round of the high table, a round of the low table, and the
 * high bursts between low turns. Each is found by stepping the arbiter until it repeats. */
#include "qos/arbiter/arbiter.h"

#include <math.h>

/* Bursts are all alike when packets are of one size. With mixed sizes they differ by less than a
 * packet, and their mean is taken over about this many packets if they do not repeat sooner. */
enum {
    BURST_SAMPLE_PACKETS = 2048
};

/* One pass over a table: the entries that send, in order. */
struct round {
    unsigned count, packets;
    double bytes;
    struct turn {
        unsigned vl, packets, bytes;
    } turn[VLARB_ENTRIES];
};

struct cycle {
    struct round high, low;
    double burst_bytes; /* high bytes for each low turn; 0 unless both tables get to send */
    enum low_turn low_turn;
};

static void record_round(const struct vlarb *table, const unsigned waiting[DATA_VLS],
                         struct round *round)
{
    struct arbitration alone = {.low = *table};
    struct arbiter arbiter = {0};
    struct arbiter_packet packet;
    int last_entry = -1;
    while (arbiter_step(&arbiter, &alone, waiting, LOW_TURN_PACKET, &packet)) {
        if (packet.opens_turn && packet.entry <= last_entry)
            return;
        last_entry = packet.entry;
        round->count += packet.opens_turn;
        struct turn *turn = &round->turn[round->count - 1];
        *turn = (struct turn){packet.vl, turn->packets + 1, turn->bytes + packet.bytes};
        round->packets++;
        round->bytes += packet.bytes;
    }
}

/* Brent's cycle detection, on where the high pointer stands at each low turn. */
static double mean_burst(const struct arbitration *arbitration, const unsigned waiting[DATA_VLS])
{
    struct arbiter arbiter = {0};
    struct arbiter_pointer mark = {0};
    struct arbiter_packet packet;
    unsigned bursts = 0, window = 1;
    double bytes = 0;
    for (unsigned sent = 0; arbiter_step(&arbiter, arbitration, waiting, LOW_TURN_PACKET, &packet);
         sent++) {
        if (packet.table == TABLE_HIGH) {
            bytes += packet.bytes;
            continue;
        }
        struct arbiter_pointer now = arbiter.pointer[TABLE_HIGH];
        bursts++;
        if (now.entry == mark.entry && now.spent == mark.spent)
            break;
        if (bursts < window)
            continue;
        if (sent > BURST_SAMPLE_PACKETS)
            break;
        mark = now;
        window *= 2;
        bytes = bursts = 0;
    }
    return bytes / bursts;
}

static struct cycle find_cycle(const struct arbitration *arbitration,
                               const unsigned waiting[DATA_VLS], enum low_turn low_turn)
{
    struct cycle cycle = {.low_turn = low_turn};
    record_round(&arbitration->high, waiting, &cycle.high);
    if (!cycle.high.count || arbitration->limit != LIMIT_UNBOUNDED)
        record_round(&arbitration->low, waiting, &cycle.low);
    if (cycle.high.count && cycle.low.count)
        cycle.burst_bytes = mean_burst(arbitration, waiting);
    return cycle;
}

static void add_shares(const struct round *round, double part, double share[DATA_VLS])
{
    double bytes[DATA_VLS] = {0};
    for (unsigned i = 0; i < round->count; i++)
        bytes[round->turn[i].vl] += round->turn[i].bytes;
    for (unsigned vl = 0; round->count && vl < DATA_VLS; vl++)
        share[vl] += part * bytes[vl] / round->bytes;
}

/* Adds to `share`, which starts as zeros. */
static void cycle_shares(const struct cycle *cycle, double share[DATA_VLS])
{
    const struct round *low = &cycle->low;
    double high_bytes =
        cycle->burst_bytes * (cycle->low_turn == LOW_TURN_ENTRY ? low->count : low->packets);
    double low_part = low->count ? low->bytes / (low->bytes + high_bytes) : 0;
    add_shares(low, low_part, share);
    add_shares(&cycle->high, 1 - low_part, share);
}

/* Others' packets from turn `from` on, until `vl` sends or `most_turns` have passed. */
static double packets_before(const struct round *round, unsigned vl, unsigned from,
                             double most_turns, double *turns)
{
    double packets = 0;
    unsigned passed = 0;
    for (; passed < most_turns; passed++) {
        const struct turn *turn = &round->turn[(from + passed) % round->count];
        if (turn->vl == vl)
            break;
        packets += turn->packets;
    }
    *turns = passed;
    return packets;
}

/* The most packets of others between two of `vl` in one table; INFINITY if it has none there. */
static double longest_gap(const struct round *round, unsigned vl)
{
    double longest = -1, turns;
    for (unsigned i = 0; i < round->count; i++)
        if (round->turn[i].vl == vl)
            longest = fmax(longest, packets_before(round, vl, i + 1, round->count, &turns));
    return longest < 0 ? INFINITY : longest;
}

/* The wire alternates bursts and low turns. A wait that spans n low turns has room for n + 1
 * bursts, and one that spans g high packets has room for g / burst + 1 low turns. */
static double longest_wait(const struct cycle *cycle, unsigned vl, double burst)
{
    double high_gap = longest_gap(&cycle->high, vl), low_gap = longest_gap(&cycle->low, vl);
    if (burst == 0 || (isinf(high_gap) && isinf(low_gap)))
        return fmin(high_gap, low_gap);

    double most_turns = floor(high_gap / burst) + 1;
    if (cycle->low_turn == LOW_TURN_PACKET) {
        double turns = fmin(low_gap, most_turns);
        return turns + fmin(high_gap, burst * (turns + 1));
    }
    double longest = 0, turns;
    for (unsigned from = 0; from < cycle->low.count; from++) {
        double packets = packets_before(&cycle->low, vl, from, most_turns, &turns);
        longest = fmax(longest, packets + fmin(high_gap, burst * (turns + 1)));
    }
    return longest;
}

struct prediction arbiter_predict(const struct arbitration *arbitration, uint16_t busy,
                                  unsigned mtu, enum low_turn low_turn)
{
    unsigned waiting[DATA_VLS];
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        waiting[vl] = busy >> vl & 1 ? mtu : 0;
    struct cycle cycle = find_cycle(arbitration, waiting, low_turn);

    struct prediction prediction = {0};
    cycle_shares(&cycle, prediction.share);
    double size = mtu + PACKET_OVERHEAD;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (waiting[vl])
            prediction.wait_bytes[vl] = size * longest_wait(&cycle, vl, cycle.burst_bytes / size);
    return prediction;
}

double arbiter_low_turn_gap(const struct arbitration *arbitration, uint16_t busy, unsigned mtu)
{
    struct prediction packet = arbiter_predict(arbitration, busy, mtu, LOW_TURN_PACKET);
    struct prediction entry = arbiter_predict(arbitration, busy, mtu, LOW_TURN_ENTRY);
    double gap = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        gap = fmax(gap, fabs(packet.share[vl] - entry.share[vl]));
    return gap;
}

unsigned arbiter_doubtful_weight(const struct arbitration *arbitration, uint16_t busy, unsigned mtu)
{
    unsigned flits = (mtu + PACKET_OVERHEAD + WEIGHT_BYTES - 1) / WEIGHT_BYTES;
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++) {
        const struct vlarb *table = arbitration_table(arbitration, kind);
        bool competes = __builtin_popcount(vlarb_weighted_vls(table) & busy) > 1;
        for (unsigned i = 0; competes && i < table->count; i++) {
            unsigned weight = table->entry[i].weight;
            if (weight && busy >> table->entry[i].vl & 1 &&
                weight_packets(weight, mtu) != weight / flits + 1)
                return weight;
        }
    }
    return 0;
}

/* Hands out the link in the busy VLs' shares until one has all that it asked for, or the link is
 * full. Returns the part that is left. */
static double fill_until_one_is_served(const struct cycle *cycle,
                                       const struct lane_load load[DATA_VLS], double left,
                                       unsigned waiting[DATA_VLS], double granted[DATA_VLS])
{
    double share[DATA_VLS] = {0}, part = left;
    int served = -1;
    cycle_shares(cycle, share);
    for (int vl = 0; vl < DATA_VLS; vl++) {
        if (share[vl] > 0 && load[vl].offered - granted[vl] < part * share[vl]) {
            part = fmax(0, (load[vl].offered - granted[vl]) / share[vl]);
            served = vl;
        }
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        granted[vl] += part * share[vl];
    if (served >= 0) {
        granted[served] = load[served].offered;
        waiting[served] = 0;
    }
    return left - part;
}

void arbiter_share_link(const struct arbitration *arbitration,
                        const struct lane_load load[DATA_VLS], enum low_turn low_turn,
                        double granted[DATA_VLS])
{
    uint16_t weighted = arbitration_weighted_vls(arbitration);
    unsigned waiting[DATA_VLS];
    double asked = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        waiting[vl] = (weighted >> vl & 1) && load[vl].offered > 0 ? load[vl].payload : 0;
        granted[vl] = waiting[vl] ? load[vl].offered : 0;
        asked += granted[vl];
    }
    if (asked <= 1)
        return;

    memset(granted, 0, DATA_VLS * sizeof *granted);
    double left = 1;
    for (unsigned pass = 0; pass < DATA_VLS && left > 0; pass++) {
        struct cycle cycle = find_cycle(arbitration, waiting, low_turn);
        left = fill_until_one_is_served(&cycle, load, left, waiting, granted);
    }
}
