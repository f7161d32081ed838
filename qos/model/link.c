#include "qos/model/link.h"

#include <strings.h>

static const struct {
    const char *name;
    double nominal_gbps, data_gbps; /* of one lane */
    uint8_t code, ext_code;
} speeds[SPEED_COUNT] = {
    [SPEED_UNKNOWN] = {"?"},
    [SPEED_SDR] = {"SDR", 2.5, 2, 1, 0},
    [SPEED_DDR] = {"DDR", 5, 4, 2, 0},
    [SPEED_QDR] = {"QDR", 10, 8, 4, 0},
    [SPEED_FDR10] = {"FDR10", 10, 10, 4, 0},
    [SPEED_FDR] = {"FDR", 14, 14.0625 * 64 / 66, 0, 1},
    [SPEED_EDR] = {"EDR", 25, 25, 0, 2},
    [SPEED_HDR] = {"HDR", 50, 50, 0, 4},
    [SPEED_NDR] = {"NDR", 100, 100, 0, 8},
    [SPEED_XDR] = {"XDR", 200, 200, 0, LINK_EXT_XDR},
};

/* By the bit's place in the code. */
static const uint8_t lane_counts[] = {1, 4, 8, 12, 2};

static const double rate_codes[] = {
    [2] = 2.5,  [3] = 10,  [4] = 30,  [5] = 5,    [6] = 20,   [7] = 40,   [8] = 60,    [9] = 80,
    [10] = 120, [11] = 14, [12] = 56, [13] = 112, [14] = 168, [15] = 25,  [16] = 100,  [17] = 200,
    [18] = 300, [19] = 28, [20] = 50, [21] = 400, [22] = 600, [23] = 800, [24] = 1200,
};

const char *link_speed_name(enum link_speed speed)
{
    return speeds[speed].name;
}

enum link_speed link_speed_parse(const char *name)
{
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (!strcasecmp(name, speeds[speed].name))
            return speed;
    return SPEED_UNKNOWN;
}

const char *link_state_name(enum link_state state)
{
    static const char *const names[] = {"Unknown", "Down", "Init", "Armed", "Active"};
    return names[state <= LINK_ACTIVE ? state : LINK_UNKNOWN];
}

const char *link_physical_state_name(unsigned code)
{
    static const char *const names[] = {"Unknown",  "Sleep",  "Polling",    "Disabled",
                                        "Training", "LinkUp", "Recovering", "PhyTest"};
    return names[code < COUNT_OF(names) ? code : 0];
}

double link_nominal_gbps(struct link_rate rate)
{
    return rate.lanes * speeds[rate.speed].nominal_gbps;
}

double link_bits_per_second(struct link_rate rate)
{
    return rate.lanes * speeds[rate.speed].data_gbps * 1e9;
}

struct label link_rate_text(struct link_rate rate)
{
    if (!rate.lanes || !rate.speed)
        return label_printf("rate unknown");
    return label_printf("%ux %s %g Gb/s", rate.lanes, speeds[rate.speed].name,
                        link_nominal_gbps(rate));
}

struct label link_capacity_text(struct link_rate rate)
{
    double data_gbps = link_bits_per_second(rate) / 1e9;
    if (speeds[rate.speed].data_gbps == speeds[rate.speed].nominal_gbps || !rate.lanes)
        return link_rate_text(rate);
    return label_printf("%s (%.3g of data)", link_rate_text(rate).text, data_gbps);
}

unsigned link_lanes_from_code(unsigned code)
{
    for (unsigned bit = 0; bit < COUNT_OF(lane_counts); bit++)
        if (code == 1U << bit)
            return lane_counts[bit];
    return 0;
}

unsigned link_lanes_to_code(unsigned lanes)
{
    for (unsigned bit = 0; bit < COUNT_OF(lane_counts); bit++)
        if (lanes == lane_counts[bit])
            return 1U << bit;
    return 0;
}

unsigned link_speed_code(enum link_speed speed)
{
    return speeds[speed].code;
}

unsigned link_speed_ext_code(enum link_speed speed)
{
    return speeds[speed].ext_code;
}

enum link_speed link_speed_from_codes(unsigned code, unsigned ext_code, bool fdr10)
{
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (ext_code ? ext_code == speeds[speed].ext_code : code && code == speeds[speed].code)
            return speed == SPEED_QDR && fdr10 ? SPEED_FDR10 : speed;
    return SPEED_UNKNOWN;
}

unsigned mtu_from_code(unsigned code)
{
    return code >= 1 && code <= 5 ? 128U << code : 0;
}

unsigned mtu_to_code(unsigned bytes)
{
    for (unsigned code = 1; mtu_from_code(code); code++)
        if (mtu_from_code(code) == bytes)
            return code;
    return 0;
}

unsigned vls_from_code(unsigned code)
{
    static const uint8_t counts[] = {0, 1, 2, 4, 8, 15};
    return code < COUNT_OF(counts) ? counts[code] : 0;
}

unsigned vls_to_code(unsigned vls)
{
    for (unsigned code = 1; vls_from_code(code); code++)
        if (vls_from_code(code) == vls)
            return code;
    return 0;
}

double rate_code_gbps(unsigned code)
{
    return code < COUNT_OF(rate_codes) ? rate_codes[code] : 0;
}

unsigned rate_code_for(double gbps)
{
    unsigned best = 2;
    for (unsigned code = best; code < COUNT_OF(rate_codes); code++)
        if (rate_codes[code] <= gbps && rate_codes[code] > rate_codes[best])
            best = code;
    return best;
}
