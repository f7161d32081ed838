/* From wanted shares to arbitration tables. */
#pragma once

#include "qos/workspace.h"

#include "qos/arbiter/arbiter.h"
#include "qos/model/fabric.h"

enum {
    NO_PRIORITY = -1
};

/* Half a point: a solution that misses by more is only the nearest. */
#define SOLVE_TOLERANCE 0.005

struct wanted_shares {
    double share[DATA_VLS]; /* they add up to 1; 0 for a VL that gets no entry */
    /* The VL for the high table, or NO_PRIORITY. It needs no share, and is then taken as idle. */
    int priority;
    /* Each share is then the least that will do, and they add up to 1 or less. What is left goes
     * to the VLs of `rest` (bit n for VL n), which always keep a weight, or else to all. */
    bool floors;
    uint16_t rest;
};

/* What the tables must fit. */
struct solve_room {
    unsigned mtu, vls, low_entries, high_entries;
};

struct solution {
    struct arbitration arbitration;
    struct prediction prediction; /* with every wanted VL busy */
    double miss;                  /* the largest distance from a wanted share, or below a floor */
    unsigned mtu;
    bool close_enough;        /* within SOLVE_TOLERANCE; or every floor is met */
    bool priority_takes_half; /* it asked for less, which no limit can hold it to */
    bool floors;
    int idle_priority; /* a priority VL that has no share, or NO_PRIORITY */
};

/* "0=50 1=30 2=20", with blanks or commas between and an optional %. The numbers are parts of
 * their sum, so "0=1 1=3" is 25% and 75%. "priority=1" among them names the priority VL. */
bool solve_parse(const char *text, struct wanted_shares *wanted, struct error *error);
/* The same words as floors: "1=30 2=55 0=rest". The numbers are percentages. */
bool solve_parse_floors(const char *text, struct wanted_shares *wanted, struct error *error);

/* Bit n: VL n has a share, or a part of the rest. */
uint16_t solve_wanted_vls(const struct wanted_shares *wanted);

/* Fails only when a wanted VL can have no entry; otherwise gives the nearest tables. */
bool solve_shares(const struct wanted_shares *wanted, const struct solve_room *room,
                  enum low_turn low_turn, struct solution *solution, struct error *error);

/* "within 0.2 points of the wanted shares", or that these are only the nearest tables. */
struct label solve_verdict(const struct solution *solution);

/* Bit n: an SL of these ports maps to VL n, which the solution gives no weight. */
uint16_t solve_blocked_vls(const struct port_list *ports, const struct solution *solution);
/* The verdict, what it assumes of a priority VL, and those VLs. */
struct label solve_staged_text(const struct solution *solution, uint16_t blocked);

/* Solves for each port's own room and stages both tables, and the limit if there is a priority VL;
 * on failure, which a missed floor is, nothing. Ports without arbitration tables are passed over.
 * `worst` is the solution that misses most. Returns the number of ports staged, 0 on failure. */
size_t solve_stage(struct workspace *workspace, const struct port_list *ports,
                   const struct wanted_shares *wanted, enum low_turn low_turn,
                   struct solution *worst, struct error *error);
