/* Link widths, speeds and states, and the codes that stand for them on the wire. */
#pragma once

#include "qos/base/text.h"

enum link_speed {
    SPEED_UNKNOWN,
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    SPEED_COUNT,
};

enum {
    /* XDR has fields of its own, LinkSpeedExt*2. Here it is a bit above the LinkSpeedExt codes. */
    LINK_EXT_XDR = 1 << 5,
    /* Those fields share this byte of PortInfo, and Debian's libibmad does not know them. */
    PORT_INFO_EXT2_BYTE = 56,
    EXT2_ACTIVE = 0x60,
    EXT2_SUPPORTED = 0x18,
    EXT2_ENABLED = 0x07,
};

/* PortInfo's PortState. */
enum link_state {
    LINK_UNKNOWN,
    LINK_DOWN,
    LINK_INIT,
    LINK_ARMED,
    LINK_ACTIVE,
};

struct link_rate {
    uint8_t lanes; /* 1, 2, 4, 8 or 12; 0 if unknown */
    enum link_speed speed;
};

const char *link_speed_name(enum link_speed speed);
/* Ignores case; SPEED_UNKNOWN if it is no speed. */
enum link_speed link_speed_parse(const char *name);
const char *link_state_name(enum link_state state);
const char *link_physical_state_name(unsigned code);

/* The figure that a link is sold by, 40 for 4x QDR, in Gb/s; 0 if unknown. */
double link_nominal_gbps(struct link_rate rate);
/* What it carries after line coding, 32e9 for 4x QDR; 0 if unknown. */
double link_bits_per_second(struct link_rate rate);
/* "4x EDR 100 Gb/s". */
struct label link_rate_text(struct link_rate rate);
/* For beside a load, whose 100% is the data rate: "4x QDR 40 Gb/s (32 of data)" if they differ. */
struct label link_capacity_text(struct link_rate rate);

/* One bit of PortInfo's LinkWidth fields, and back; 0 if there is none. */
unsigned link_lanes_from_code(unsigned code);
unsigned link_lanes_to_code(unsigned lanes);
/* A speed's bit in the LinkSpeed fields and in the LinkSpeedExt fields; 0 where it has none.
 * FDR10 stands there as QDR. */
unsigned link_speed_code(enum link_speed speed);
unsigned link_speed_ext_code(enum link_speed speed);
enum link_speed link_speed_from_codes(unsigned code, unsigned ext_code, bool fdr10);

/* MTU codes 1-5 are 256-4096 bytes; VL codes 1-5 are 1, 2, 4, 8 and 15 lanes; 0 if invalid. */
unsigned mtu_from_code(unsigned code);
unsigned mtu_to_code(unsigned bytes);
unsigned vls_from_code(unsigned code);
unsigned vls_to_code(unsigned vls);

/* The SA's rate codes, which are not in order of speed; 0 if invalid. */
double rate_code_gbps(unsigned code);
/* The fastest code that is not above `gbps`. */
unsigned rate_code_for(double gbps);
