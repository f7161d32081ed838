/* Whether the arbiter shares the link as the weights suggest, with every mapped VL busy. */
#include "checker.h"
#include "qos/arbiter/solve.h"

#include <math.h>

#define SHARE_TOLERANCE 0.02

enum {
    SMALLEST_MTU = 256
};

static struct label shares_text(const double share[DATA_VLS], uint16_t vls)
{
    struct label text = {""};
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (vls >> vl & 1)
            text = label_printf("%s%sVL%u %.3g%%", text.text, *text.text ? ", " : "", vl,
                                round(1000 * share[vl]) / 10);
    return text;
}

static double largest_gap(const double a[DATA_VLS], const double b[DATA_VLS])
{
    double gap = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        gap = fmax(gap, fabs(a[vl] - b[vl]));
    return gap;
}

static uint16_t busy_vls(const struct profile *profile)
{
    return profile_mapped_vls(profile) & profile_running_vls(profile) &
           arbitration_weighted_vls(&profile->arbitration);
}

static struct wanted_shares shares_by_weight(const struct vlarb *table, uint16_t vls)
{
    struct wanted_shares wanted = {.priority = NO_PRIORITY};
    double sum = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sum += wanted.share[vl] = vls >> vl & 1 ? vlarb_weight_of(table, vl) : 0;
    for (unsigned vl = 0; sum > 0 && vl < DATA_VLS; vl++)
        wanted.share[vl] /= sum;
    return wanted;
}

static struct prediction shares_by_packet(const struct vlarb *table, uint16_t vls, unsigned mtu)
{
    return arbiter_predict(&(struct arbitration){.low = *table}, vls, mtu, LOW_TURN_PACKET);
}

static bool follows_weights(const struct vlarb *table, uint16_t vls, unsigned mtu)
{
    return largest_gap(shares_by_weight(table, vls).share,
                       shares_by_packet(table, vls, mtu).share) <= SHARE_TOLERANCE;
}

static unsigned common_divisor(unsigned a, unsigned b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* The same ratios in whole packets, if the weights have room for that. */
static bool scale_to_packets(struct vlarb *table, unsigned mtu)
{
    struct vlarb scaled = *table;
    unsigned divisor = 0;
    for (unsigned i = 0; i < table->count; i++)
        divisor = common_divisor(divisor, table->entry[i].weight);
    for (unsigned i = 0; divisor && i < table->count; i++) {
        unsigned weight = table->entry[i].weight / divisor * mtu / WEIGHT_BYTES;
        if (weight > WEIGHT_MAX + 1)
            return false;
        scaled.entry[i].weight = weight < WEIGHT_MAX ? weight : WEIGHT_MAX;
    }
    *table = scaled;
    return true;
}

/* The solver may break a torus's equal weights, so there only scaling will do. */
static bool solve_in_packets(const struct profile *profile, enum table_kind kind,
                             struct vlarb *table)
{
    const struct vlarb *fitted = arbitration_table(&profile->arbitration, kind);
    struct wanted_shares wanted = shares_by_weight(fitted, vlarb_weighted_vls(fitted));
    struct solve_room room = {profile->mtu, profile->vls, profile->room[kind]};
    struct solution solution;
    struct error unsolvable;
    if (profile->torus || !solve_shares(&wanted, &room, LOW_TURN_PACKET, &solution, &unsolvable))
        return false;
    *table = solution.arbitration.low;
    return solution.miss <= SHARE_TOLERANCE;
}

static void offer_whole_packets(const struct table_check *check, struct finding *finding,
                                enum table_kind kind)
{
    const struct profile *profile = check->profile;
    struct type_tables tables = profile->written;
    struct vlarb *table = kind == TABLE_HIGH ? &tables.arbitration.high : &tables.arbitration.low;
    if (scale_to_packets(table, profile->mtu) || solve_in_packets(profile, kind, table))
        table_offer(check, finding, kind, &tables,
                    label_printf("write %s", vlarb_format(table).text).text);
}

/* Bit n: an entry of VL n has weight, but less than one packet's. */
static uint16_t vls_below_packet(const struct vlarb *table, unsigned mtu)
{
    uint16_t vls = 0;
    for (unsigned i = 0; i < table->count; i++)
        if (table->entry[i].weight && table->entry[i].weight * WEIGHT_BYTES < mtu)
            vls |= 1U << table->entry[i].vl;
    return vls;
}

static void check_rounding(const struct table_check *check, enum table_kind kind)
{
    const struct vlarb *table = arbitration_table(&check->profile->arbitration, kind);
    uint16_t vls = vlarb_weighted_vls(table) & busy_vls(check->profile);
    unsigned mtu = check->profile->mtu, holds_at = mtu;
    while (holds_at >= SMALLEST_MTU && !follows_weights(table, vls, holds_at))
        holds_at /= 2;
    if (holds_at == mtu)
        return;

    uint16_t below = vls_below_packet(table, mtu) & vls;
    struct label cause =
        label_printf("The %s weights round up to whole packets", table_kind_name(kind));
    if (below == vls)
        cause = label_printf("Every %s weight is under one packet", table_kind_name(kind));
    else if (below)
        cause = label_printf("The %s weight of %s is under one packet", table_kind_name(kind),
                             vls_text(below).text);
    struct label smaller = {""};
    if (holds_at >= SMALLEST_MTU)
        smaller = label_printf(" The weights hold at MTU %u.", holds_at);
    struct finding *finding = table_report(
        check, below ? RULE_BELOW_PACKET : RULE_BETWEEN_PACKETS, kind,
        "%s (%u at MTU %u), so the table gives %s, not %s.%s", cause.text, mtu / WEIGHT_BYTES, mtu,
        shares_text(shares_by_packet(table, vls, mtu).share, vls).text,
        shares_text(shares_by_weight(table, vls).share, vls).text, smaller.text);
    offer_whole_packets(check, finding, kind);
}

static void check_starving(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t high = vlarb_weighted_vls(&profile->arbitration.high) & busy_vls(profile);
    uint16_t starved = busy_vls(profile) & ~high;
    if (profile->arbitration.limit != LIMIT_UNBOUNDED || !high || !starved)
        return;
    table_report(check, RULE_LIMIT_STARVES, TABLE_LIMIT,
                 "Limit 255 never interrupts the high table: while %s %s busy, %s (%s) can starve. "
                 "Any lower limit gives the low table turns.",
                 vls_text(high).text, by_number(high, "is", "are"), vls_text(starved).text,
                 sls_text(profile_sls_on(profile, starved)).text);
}

static void check_default_high(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t busy = busy_vls(profile);
    if (!profile_is_built_in(profile, TABLE_HIGH) || profile_is_built_in(profile, TABLE_LOW))
        return;
    struct prediction with =
        arbiter_predict(&profile->arbitration, busy, profile->mtu, check->checker->low_turn);
    struct prediction without = shares_by_packet(&profile->arbitration.low, busy, profile->mtu);
    if (largest_gap(with.share, without.share) <= SHARE_TOLERANCE || busy == 1)
        return;
    struct finding *finding = table_report(
        check, RULE_DEFAULT_HIGH, TABLE_LOW,
        "The default high table (0:4) is still in force, so busy VLs get %s, not the low "
        "table's %s.",
        shares_text(with.share, busy).text, shares_text(without.share, busy).text);
    if (vlarb_weight_of(&profile->arbitration.low, 0))
        table_offer(check, finding, TABLE_HIGH, &(struct type_tables){0},
                    "empty the high table (0:0)");
}

static void check_low_turn(const struct table_check *check)
{
    const struct arbitration *arbitration = &check->profile->arbitration;
    uint16_t busy = busy_vls(check->profile);
    unsigned mtu = check->profile->mtu;
    if (arbiter_low_turn_gap(arbitration, busy, mtu) <= LOW_TURN_TOLERANCE)
        return;
    table_report(
        check, RULE_LOW_TURN, TABLE_LOW,
        "The shares depend on the device: %s if a low turn is one packet, but %s if it is a whole "
        "entry. Low entries of one packet (%u) avoid that.",
        shares_text(arbiter_predict(arbitration, busy, mtu, LOW_TURN_PACKET).share, busy).text,
        shares_text(arbiter_predict(arbitration, busy, mtu, LOW_TURN_ENTRY).share, busy).text,
        mtu / WEIGHT_BYTES);
}

void check_shares(const struct table_check *check)
{
    check_rounding(check, TABLE_HIGH);
    check_rounding(check, TABLE_LOW);
    check_starving(check);
    check_default_high(check);
    check_low_turn(check);
}
