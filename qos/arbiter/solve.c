/* The solver counts whole packets: first how many each VL sends in a round of the low table, then
 * how to cut those into entries and order them. */
#include "qos/arbiter/solve.h"

#include <math.h>
#include <sys/param.h>

#define EPSILON 1e-9

struct problem {
    double want[DATA_VLS], floor[DATA_VLS];
    int priority;          /* a VL that sends `burst` high packets for each low one */
    unsigned burst, limit; /* 0 without a priority VL */
    unsigned entries, entry_packets;
};

struct allotment {
    unsigned packets[DATA_VLS];
    unsigned limit;
    double miss; /* INFINITY while there is none */
};

static unsigned divide_up(unsigned count, unsigned by)
{
    return (count + by - 1) / by;
}

static bool within_tolerance(double miss)
{
    return miss <= SOLVE_TOLERANCE + EPSILON;
}

/* The low packets that would give a VL exactly that share, in a round of `total`. */
static double packets_for(const struct problem *problem, int vl, double share, unsigned total)
{
    double high = (double)problem->burst * total;
    return share * (total + high) - (vl == problem->priority ? high : 0);
}

/* Gives out `left` more packets, up to `most`: first what fits the entries already in use, then
 * `spare` new entries, each to the VL that can take most. */
static bool top_up(const struct problem *problem, const unsigned most[DATA_VLS], unsigned left,
                   unsigned spare, unsigned packets[DATA_VLS])
{
    unsigned size = problem->entry_packets;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        unsigned room = MIN(most[vl], divide_up(packets[vl], size) * size) - packets[vl];
        packets[vl] += MIN(room, left);
        left -= MIN(room, left);
    }
    for (; left && spare; spare--) {
        unsigned best = 0;
        for (unsigned vl = 1; vl < DATA_VLS; vl++)
            if (most[vl] - packets[vl] > most[best] - packets[best])
                best = vl;
        unsigned room = MIN(most[best] - packets[best], size), taken = MIN(room, left);
        packets[best] += taken;
        left -= taken;
    }
    return left == 0;
}

/* Finds a round of `total` packets that misses no share by more than `miss`, if there is one. */
static bool allot(const struct problem *problem, unsigned total, double miss,
                  struct allotment *allotment)
{
    double on_wire = total * (problem->burst + 1.0), slack = miss * on_wire;
    unsigned packets[DATA_VLS] = {0}, most[DATA_VLS] = {0}, given = 0, entries = 0;
    for (int vl = 0; vl < DATA_VLS; vl++) {
        if (problem->want[vl] == 0)
            continue;
        double ideal = packets_for(problem, vl, problem->want[vl], total);
        double least = fmax(ceil(ideal - slack), vl != problem->priority);
        least = fmax(least, ceil(packets_for(problem, vl, problem->floor[vl], total) - EPSILON));
        if (least > ideal + slack)
            return false;
        packets[vl] = least;
        most[vl] = ideal + slack;
        given += packets[vl];
        entries += divide_up(packets[vl], problem->entry_packets);
    }
    if (given > total || entries > problem->entries ||
        !top_up(problem, most, total - given, problem->entries - entries, packets))
        return false;

    *allotment = (struct allotment){.limit = problem->limit};
    for (int vl = 0; vl < DATA_VLS; vl++) {
        allotment->packets[vl] = packets[vl];
        double off = fabs(packets[vl] - packets_for(problem, vl, problem->want[vl], total));
        allotment->miss = fmax(allotment->miss, off / on_wire);
    }
    return true;
}

/* A short round means short waits, so once one is close enough only rounds up to twice as long
 * are tried for a closer fit. */
static void search_rounds(const struct problem *problem, struct allotment *best)
{
    unsigned longest = problem->entries * problem->entry_packets;
    for (unsigned total = 1; total <= longest; total++) {
        while (best->miss > EPSILON && allot(problem, total, fmin(best->miss, 1) - EPSILON, best))
            ;
        if (within_tolerance(best->miss))
            longest = MIN(longest, 2 * total);
    }
}

static unsigned burst_packets(unsigned limit, unsigned mtu)
{
    return limit * LIMIT_BYTES / (mtu + PACKET_OVERHEAD) + 1;
}

/* The limit gives the priority VL its share in coarse steps, and low entries make up the rest.
 * The largest limit that fits serves it most promptly. */
static void search_limits(struct problem *problem, unsigned mtu, struct allotment *best)
{
    double want = problem->want[problem->priority];
    for (int limit = LIMIT_UNBOUNDED - 1; limit >= 0 && !within_tolerance(best->miss); limit--) {
        double below = limit ? burst_packets(limit - 1, mtu) : 0;
        if (below / (below + 1) >= want)
            continue;
        problem->limit = limit;
        problem->burst = burst_packets(limit, mtu);
        search_rounds(problem, best);
    }
}

/* Spreads a VL's packets, cut into `pieces` entries, evenly among the entries of a table. */
static struct vlarb weave_in(const struct vlarb *others, unsigned vl, unsigned packets,
                             unsigned pieces, unsigned mtu)
{
    struct vlarb table = {0};
    for (unsigned placed = 0, passed = 0; placed < pieces || passed < others->count;) {
        if (placed < pieces && placed * others->count <= passed * pieces)
            table.entry[table.count++] =
                (struct vlarb_entry){vl, weight_for_packets((packets + placed++) / pieces, mtu)};
        else
            table.entry[table.count++] = others->entry[passed++];
    }
    return table;
}

/* The VL with most entries goes in last, and so is spread most evenly. */
static struct vlarb interleave(const unsigned packets[DATA_VLS], const unsigned pieces[DATA_VLS],
                               unsigned mtu)
{
    struct vlarb table = {0};
    for (unsigned count = 1; count <= VLARB_ENTRIES; count++)
        for (int vl = DATA_VLS - 1; vl >= 0; vl--)
            if (pieces[vl] == count)
                table = weave_in(&table, vl, packets[vl], count, mtu);
    return table;
}

/* Cuts one more entry from the VL whose entries are longest; false if all hold one packet. */
static bool cut_finer(const unsigned packets[DATA_VLS], unsigned pieces[DATA_VLS])
{
    int next = -1;
    double longest = 1;
    for (int vl = 0; vl < DATA_VLS; vl++) {
        if (pieces[vl] && (double)packets[vl] / pieces[vl] > longest) {
            longest = (double)packets[vl] / pieces[vl];
            next = vl;
        }
    }
    if (next >= 0)
        pieces[next]++;
    return next >= 0;
}

static double total_wait(const struct vlarb *table, unsigned mtu)
{
    struct arbitration arbitration = {.low = *table};
    struct prediction prediction =
        arbiter_predict(&arbitration, vlarb_weighted_vls(table), mtu, LOW_TURN_PACKET);
    double total = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        total += prediction.wait_bytes[vl];
    return total;
}

/* The table with the shortest waits, and of those the one with fewest entries. */
static struct vlarb lay_out(const struct problem *problem, const unsigned packets[DATA_VLS],
                            unsigned mtu)
{
    unsigned pieces[DATA_VLS];
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        pieces[vl] = divide_up(packets[vl], problem->entry_packets);
    struct vlarb best = interleave(packets, pieces, mtu);
    double best_wait = total_wait(&best, mtu);
    for (unsigned used = best.count; used < problem->entries && cut_finer(packets, pieces);
         used++) {
        struct vlarb table = interleave(packets, pieces, mtu);
        double wait = total_wait(&table, mtu);
        if (wait < best_wait) {
            best = table;
            best_wait = wait;
        }
    }
    return best;
}

uint16_t solve_wanted_vls(const struct wanted_shares *wanted)
{
    uint16_t vls = wanted->rest;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        vls |= (wanted->share[vl] > 0) << vl;
    return vls;
}

static bool check_room(const struct wanted_shares *wanted, const struct solve_room *room,
                       struct error *error)
{
    unsigned high = wanted->priority == NO_PRIORITY ? 0 : 1U << wanted->priority;
    unsigned low = solve_wanted_vls(wanted) & ~high, count = __builtin_popcount(low);
    unsigned missing = (low | high) >> room->vls << room->vls;
    if (!solve_wanted_vls(wanted))
        return fail(error, "no VL has a share: write them as 0=50 1=30 2=20");
    if (missing)
        return fail(error, "the port runs only VL%s, so VL%s can have no share",
                    text_bit_ranges((1U << room->vls) - 1).text, text_bit_ranges(missing).text);
    if (count > room->low_entries || !room->low_entries)
        return fail(error, "each VL needs an entry, and the low table has room for only %u",
                    room->low_entries);
    if (high && !room->high_entries)
        return fail(error, "the port has no high table, so it can have no priority VL");
    return true;
}

/* Even limit 0 sends a high packet for each low one. The others keep their proportions. */
static bool raise_priority_to_half(struct problem *problem)
{
    double asked = problem->want[problem->priority];
    if (asked >= 0.5)
        return false;
    for (int vl = 0; vl < DATA_VLS; vl++)
        problem->want[vl] = vl == problem->priority ? 0.5 : problem->want[vl] / (1 - asked) / 2;
    return true;
}

/* The shares to come near, above the floors. */
static void aim_above_floors(const struct wanted_shares *wanted, struct problem *problem)
{
    double sum = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sum += wanted->share[vl];
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        problem->floor[vl] = wanted->share[vl];
        if (!wanted->rest)
            problem->want[vl] /= sum;
        else if (wanted->rest >> vl & 1)
            problem->want[vl] += fmax(1 - sum, EPSILON) / __builtin_popcount(wanted->rest);
    }
}

static struct allotment search(struct problem *problem, unsigned mtu)
{
    struct allotment best = {.miss = INFINITY};
    if (problem->priority == NO_PRIORITY)
        search_rounds(problem, &best);
    else
        search_limits(problem, mtu, &best);
    return best;
}

static void judge(const struct wanted_shares *wanted, struct solution *solution)
{
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        double below = wanted->share[vl] - solution->prediction.share[vl];
        solution->miss = fmax(solution->miss, wanted->floors ? below : fabs(below));
    }
    solution->close_enough =
        wanted->floors ? solution->miss < EPSILON : within_tolerance(solution->miss);
}

bool solve_shares(const struct wanted_shares *wanted, const struct solve_room *room,
                  enum low_turn low_turn, struct solution *solution, struct error *error)
{
    if (!check_room(wanted, room, error))
        return false;
    struct problem problem = {.priority = NO_PRIORITY,
                              .entries = MIN(room->low_entries, VLARB_ENTRIES),
                              .entry_packets = weight_packets(WEIGHT_MAX, room->mtu)};
    memcpy(problem.want, wanted->share, sizeof problem.want);
    if (wanted->floors)
        aim_above_floors(wanted, &problem);
    *solution = (struct solution){
        .mtu = room->mtu, .floors = wanted->floors, .idle_priority = wanted->priority};

    if (wanted->priority != NO_PRIORITY && problem.want[wanted->priority] > 0) {
        solution->idle_priority = NO_PRIORITY;
        problem.priority = wanted->priority;
        if (low_turn == LOW_TURN_ENTRY)
            problem.entry_packets = 1; /* so that a low turn is one packet by either reading */
        solution->priority_takes_half = raise_priority_to_half(&problem);
    }
    struct allotment best = search(&problem, room->mtu);
    if (isinf(best.miss)) { /* no table meets the floors, so the nearest it is */
        memset(problem.floor, 0, sizeof problem.floor);
        best = search(&problem, room->mtu);
    }

    struct arbitration *tables = &solution->arbitration;
    tables->low = lay_out(&problem, best.packets, room->mtu);
    tables->limit = best.limit;
    if (wanted->priority != NO_PRIORITY)
        tables->high = (struct vlarb){1, {{wanted->priority, weight_for_packets(1, room->mtu)}}};
    solution->prediction = arbiter_predict(tables, solve_wanted_vls(wanted), room->mtu, low_turn);
    judge(wanted, solution);
    return true;
}

struct label solve_verdict(const struct solution *solution)
{
    double points = 100 * solution->miss;
    if (solution->miss < EPSILON)
        return label_printf("%s the wanted shares", solution->floors ? "at least" : "exactly");
    if (solution->close_enough)
        return label_printf("within %.1f points of the wanted shares", fmax(points, 0.1));
    return label_printf("only the nearest tables, %.1f points %s: %s", fmax(points, 0.1),
                        solution->floors ? "short" : "off",
                        solution->priority_takes_half
                            ? "a busy priority VL takes at least half of the link"
                            : "the table has too few entries for these shares");
}
