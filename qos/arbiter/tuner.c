/* An entry sends whole packets, so a share is a step function of the weight, and scaling weights by
 * the error goes round in circles. Instead each VL's packet size is fitted to all trials so far,
 * and the next table is solved for those sizes. What sizes do not explain is taken as a bias. */
#include "qos/arbiter/tuner.h"

#include <math.h>
#include <sys/param.h>

enum {
    SIZES = 256, /* the payloads that are considered: so many even steps up to the MTU */
    SMALLEST_PAYLOAD = 64,
    ENOUGH_ENTRIES = 16,
    FLAT_TRIALS = 3,
};

#define ODD_SIZE_COST 1e-5    /* of sizes that fit alike, the MTU wins, then a power of two */
#define OLDER_TRIAL 0.7       /* what a trial counts for, against the next one */
#define LIGHT_ENTRY_COST 2e-3 /* a wrong guess of the size does more harm to a light entry */
#define EPSILON 1e-9
#define FLAT_SHARE 0.003
#define LARGEST_BIAS 1.5 /* a VL that falls further below its weight is not busy */

/* NOLINTBEGIN(bugprone-macro-parentheses): `vl` is declared here */
#define each_tuned_vl(vl, tuner)                                                                   \
    for (unsigned vl = 0; vl < DATA_VLS; vl++)                                                     \
        if ((tuner)->wanted[vl] > 0)
/* NOLINTEND(bugprone-macro-parentheses) */

struct guess {
    unsigned payload[DATA_VLS];
    double bias[DATA_VLS]; /* the logarithm of what a VL gets over what its size explains */
};

uint16_t tuner_vls(const struct tuner *tuner)
{
    uint16_t vls = 0;
    each_tuned_vl (vl, tuner)
        vls |= 1U << vl;
    return vls;
}

static struct vlarb entries_of(const struct vlarb *table, uint16_t vls)
{
    struct vlarb part = {0};
    for (unsigned i = 0; i < table->count; i++)
        if (table->entry[i].weight && vls >> table->entry[i].vl & 1)
            part.entry[part.count++] = table->entry[i];
    return part;
}

static double round_packets(const struct vlarb *table, uint16_t vls, unsigned mtu)
{
    struct vlarb part = entries_of(table, vls);
    double packets = 0;
    for (unsigned i = 0; i < part.count; i++)
        packets += weight_packets(part.entry[i].weight, mtu);
    return packets;
}

static double kept_part(const struct tuner *tuner, const struct arbitration *start, unsigned vl)
{
    uint16_t vls = tuner_vls(tuner);
    return round_packets(&start->low, 1U << vl & ~vls, tuner->mtu) /
           fmax(round_packets(&start->low, vls, tuner->mtu), __builtin_popcount(vls));
}

static unsigned kept_packets(const struct tuner *tuner, double part, const struct vlarb *entries)
{
    return (unsigned)ceil(part * round_packets(entries, UINT16_MAX, tuner->mtu) * (1 - EPSILON));
}

bool tuner_add_port(struct tuner *tuner, const struct arbitration *start, unsigned entries)
{
    unsigned needed = 0;
    tuner->entries = MIN(entries, tuner->entries ? tuner->entries : VLARB_ENTRIES);
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        tuner->kept[vl] = fmax(tuner->kept[vl], kept_part(tuner, start, vl));
        needed += tuner->kept[vl] > 0 || tuner->wanted[vl] > 0;
    }
    return needed <= tuner->entries;
}

void tuner_add_trial(struct tuner *tuner, const struct arbitration *tables,
                     const double sent[DATA_VLS])
{
    uint16_t vls = tuner_vls(tuner);
    struct tuner_trial *trial = &tuner->trial[tuner->count++];
    *trial = (struct tuner_trial){0};
    if (!(vlarb_weighted_vls(&tables->high) & vls))
        trial->low = entries_of(&tables->low, vls);
    double sum = 0;
    each_tuned_vl (vl, tuner)
        sum += sent[vl];
    each_tuned_vl (vl, tuner)
        trial->share[vl] = sent[vl] / sum;
}

double tuner_miss(const struct tuner *tuner, const struct tuner_trial *trial)
{
    double miss = 0;
    each_tuned_vl (vl, tuner)
        miss = fmax(miss, fabs(trial->share[vl] - tuner->wanted[vl]));
    return miss;
}

/* The least share that the table gives a busy VL, whatever the packet sizes are. */
static double least_share(const struct tuner *tuner, const struct vlarb *low, unsigned vl)
{
    double own = vlarb_weight_of(low, vl) * WEIGHT_BYTES, others = 0;
    if (tuner->counts_payload)
        own *= (double)SMALLEST_PAYLOAD / (SMALLEST_PAYLOAD + PACKET_OVERHEAD);
    for (unsigned i = 0; i < low->count; i++)
        if (low->entry[i].vl != vl)
            others += low->entry[i].weight * WEIGHT_BYTES + tuner->mtu + PACKET_OVERHEAD;
    return own ? own / (own + others) : 0;
}

/* It has had no more than now, and just that under several different parts of the weights. */
static bool stays_flat(const struct tuner *tuner, unsigned vl)
{
    const struct tuner_trial *last = &tuner->trial[tuner->count - 1];
    unsigned alike = 0;
    double lightest = 1, heaviest = 0;
    for (const struct tuner_trial *trial = tuner->trial; trial <= last; trial++) {
        if (trial->share[vl] > last->share[vl] + FLAT_SHARE)
            return false;
        if (trial->share[vl] < last->share[vl] - FLAT_SHARE || !trial->low.count)
            continue;
        double part = round_packets(&trial->low, 1U << vl, SMALLEST_PAYLOAD) /
                      round_packets(&trial->low, UINT16_MAX, SMALLEST_PAYLOAD);
        lightest = fmin(lightest, part);
        heaviest = fmax(heaviest, part);
        alike++;
    }
    return alike >= FLAT_TRIALS && heaviest > lightest + TUNER_TOLERANCE;
}

int tuner_lagging_vl(const struct tuner *tuner, bool has_no_other_cause)
{
    const struct tuner_trial *last = &tuner->trial[tuner->count - 1];
    each_tuned_vl (vl, tuner) {
        double most = last->share[vl] + TUNER_TOLERANCE, least = least_share(tuner, &last->low, vl);
        bool idle = least > 0 && (last->share[vl] == 0 || most * LARGEST_BIAS < least);
        if (most < tuner->wanted[vl] &&
            (idle || ((has_no_other_cause || most < least) && stays_flat(tuner, vl))))
            return (int)vl;
    }
    return -1;
}

/* Whether the low table alone can have made these shares, with every VL busy. */
static bool tells_of_sizes(const struct tuner *tuner, const struct tuner_trial *trial)
{
    each_tuned_vl (vl, tuner) {
        double least = least_share(tuner, &trial->low, vl);
        if (least == 0 || trial->share[vl] * LARGEST_BIAS < least)
            return false;
    }
    return true;
}

static unsigned payload_at(const struct tuner *tuner, unsigned size)
{
    return MAX(tuner->mtu * (SIZES - size) / SIZES, SMALLEST_PAYLOAD);
}

static double counted_bytes(const struct tuner *tuner, unsigned payload)
{
    return payload + (tuner->counts_payload ? 0 : PACKET_OVERHEAD);
}

/* By one VL and one size, the logarithm of how long each trial's round was. The right sizes make
 * all VLs agree on that. */
struct rounds {
    unsigned count;
    double weight[TUNER_MOST_TRIALS];
    float length[DATA_VLS][SIZES][TUNER_MOST_TRIALS];
};

static void add_round(const struct tuner *tuner, const struct tuner_trial *trial,
                      struct rounds *rounds)
{
    each_tuned_vl (vl, tuner) {
        struct vlarb own = entries_of(&trial->low, 1U << vl);
        for (unsigned size = 0; size < SIZES; size++) {
            unsigned payload = payload_at(tuner, size), packets = 0;
            for (unsigned i = 0; i < own.count; i++)
                packets += weight_packets(own.entry[i].weight, payload);
            rounds->length[vl][size][rounds->count] =
                (float)log(packets * counted_bytes(tuner, payload) / trial->share[vl]);
        }
    }
    rounds->weight[rounds->count] = pow(OLDER_TRIAL, rounds->count);
    rounds->count++;
}

static double size_cost(unsigned size)
{
    unsigned steps = SIZES - size;
    return !size ? 0 : steps & (steps - 1) ? 2 * ODD_SIZE_COST : ODD_SIZE_COST;
}

/* The size at which a VL agrees best with `length`. Returns how badly. */
static double best_size(const struct rounds *rounds, unsigned vl, const float *length,
                        unsigned *best)
{
    double least = INFINITY;
    for (unsigned size = 0; size < SIZES; size++) {
        double cost = size_cost(size);
        for (unsigned i = 0; i < rounds->count && cost < least; i++) {
            double off = rounds->length[vl][size][i] - length[i];
            cost += rounds->weight[i] * off * off;
        }
        if (cost < least) {
            least = cost;
            *best = size;
        }
    }
    return least;
}

static double mean_bias(const struct rounds *rounds, const float *own, const float *length)
{
    double sum = 0, weights = 0;
    for (unsigned i = 0; i < rounds->count; i++) {
        sum += rounds->weight[i] * (length[i] - own[i]);
        weights += rounds->weight[i];
    }
    return rounds->count ? sum / weights : 0;
}

/* Once one VL's size is chosen, each of the others can be fitted by itself. */
static struct guess guess_sizes(const struct tuner *tuner)
{
    struct rounds *rounds = xcalloc(1, sizeof *rounds);
    for (unsigned i = tuner->count; i--;)
        if (tells_of_sizes(tuner, &tuner->trial[i]))
            add_round(tuner, &tuner->trial[i], rounds);

    struct guess guess = {0};
    unsigned first = __builtin_ctz(tuner_vls(tuner)), size[DATA_VLS] = {0};
    double least = INFINITY;
    for (; size[first] < SIZES; size[first]++) {
        const float *length = rounds->length[first][size[first]];
        double cost = size_cost(size[first]);
        each_tuned_vl (vl, tuner)
            if (vl != first && cost < least)
                cost += best_size(rounds, vl, length, &size[vl]);
        if (cost >= least)
            continue;
        least = cost;
        each_tuned_vl (vl, tuner) {
            guess.payload[vl] = payload_at(tuner, size[vl]);
            guess.bias[vl] = mean_bias(rounds, rounds->length[vl][size[vl]], length);
        }
    }
    free(rounds);
    return guess;
}

/* Midway between the weights that send one packet less and one more, in case the size is a little
 * off. Full packets get the round weights that `solve` gives them. */
static unsigned safe_weight(const struct tuner *tuner, unsigned packets, unsigned payload)
{
    if (payload == tuner->mtu)
        return weight_for_packets(packets, payload);
    double middle = (packets - 0.5) * (payload + PACKET_OVERHEAD) / WEIGHT_BYTES;
    return (unsigned)fmin(fmax(round(middle), 1), WEIGHT_MAX);
}

/* The VLs take turns while they have entries left. False if the table has no room for them. */
static bool lay_out(const struct tuner *tuner, const struct guess *guess,
                    const unsigned packets[DATA_VLS], struct vlarb *table)
{
    unsigned pieces[DATA_VLS] = {0}, total = 0;
    each_tuned_vl (vl, tuner) {
        pieces[vl] = howmany(packets[vl], weight_packets(WEIGHT_MAX, guess->payload[vl]));
        total += pieces[vl];
    }
    if (total > MIN(tuner->entries, ENOUGH_ENTRIES))
        return false;
    *table = (struct vlarb){0};
    for (unsigned turn = 0; table->count < total; turn++)
        each_tuned_vl (vl, tuner)
            if (turn < pieces[vl])
                table->entry[table->count++] = (struct vlarb_entry){
                    vl, safe_weight(tuner, (packets[vl] + turn) / pieces[vl], guess->payload[vl])};
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (tuner->kept[vl] > 0)
            total += howmany(kept_packets(tuner, tuner->kept[vl], table),
                             weight_packets(WEIGHT_MAX, tuner->mtu));
    return total <= tuner->entries;
}

static bool was_tried(const struct tuner *tuner, const struct vlarb *table)
{
    for (unsigned i = 0; i < tuner->count; i++)
        if (vlarb_equal(table, &tuner->trial[i].low))
            return true;
    return false;
}

static double lightness(const struct vlarb *table)
{
    double weights = 0;
    for (unsigned i = 0; i < table->count; i++)
        weights += table->entry[i].weight;
    return table->count * WEIGHT_MAX / weights;
}

/* The round grows a packet at a time, each for the VL that is then furthest behind. */
double tuner_next(const struct tuner *tuner, struct vlarb *entries)
{
    struct guess guess = guess_sizes(tuner);
    unsigned packets[DATA_VLS] = {0};
    double worth[DATA_VLS] = {0}, total = 0, least = INFINITY, expected = INFINITY;
    each_tuned_vl (vl, tuner) {
        packets[vl] = 1;
        total += worth[vl] = counted_bytes(tuner, guess.payload[vl]) * exp(guess.bias[vl]);
    }
    for (struct vlarb table; lay_out(tuner, &guess, packets, &table);) {
        double miss = 0, soonest = INFINITY;
        unsigned next = 0;
        each_tuned_vl (vl, tuner) {
            double due = (packets[vl] + 0.5) * worth[vl] / tuner->wanted[vl];
            miss = fmax(miss, fabs(packets[vl] * worth[vl] / total - tuner->wanted[vl]));
            next = due < soonest ? vl : next;
            soonest = fmin(soonest, due);
        }
        double cost = miss + LIGHT_ENTRY_COST * lightness(&table);
        if (cost < least && !was_tried(tuner, &table)) {
            least = cost;
            expected = miss;
            *entries = table;
        }
        packets[next]++;
        total += worth[next];
    }
    return expected;
}

struct arbitration tuner_tables(const struct tuner *tuner, const struct arbitration *start,
                                const struct vlarb *entries)
{
    uint16_t vls = tuner_vls(tuner);
    struct arbitration tables = {start->high, *entries, start->limit};
    if (vlarb_weighted_vls(&start->high) & vls)
        tables.high = entries_of(&start->high, ~vls);
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        unsigned packets = kept_packets(tuner, kept_part(tuner, start, vl), entries);
        unsigned pieces = howmany(packets, weight_packets(WEIGHT_MAX, tuner->mtu));
        for (unsigned turn = 0; turn < pieces; turn++)
            tables.low.entry[tables.low.count++] =
                (struct vlarb_entry){vl, weight_for_packets((packets + turn) / pieces, tuner->mtu)};
    }
    return tables;
}
