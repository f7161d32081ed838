/* Seeded sequences of commands and outside events on tests/fabrics/two-switch.net. After each step
 * the ports, the SA and the files are read from outside ibqos and judged.
 *
 * SEEDS=first:last in the environment plays those seeds, and SEEDS=n that one. */
#pragma once

#include "qos/model/tables.h"

enum {
    SEQUENCE_PORTS = 10,
    SEQUENCE_INPUTS = 5,
    SEQUENCE_PATH_BYTES = 64,
    SEQUENCE_PATH_MASK = 0x300f, /* ServiceID, DGID, SGID, NumbPath and P_Key */
};

struct sequence_port {
    const char *node, *route;
    uint64_t node_guid;
    unsigned number;
    unsigned inputs; /* SL2VL rows: 1 on an adapter */
};

struct sequence_tables {
    struct arbitration arbitration;
    struct sl2vl rows[SEQUENCE_INPUTS];
};

struct sequence_reply {
    bool ok;
    const char *output; /* good until the next command */
    struct error result;
};

/* Where a sequence is played. Each function returns once the fabric has settled. */
struct world {
    bool is_master;   /* ibqos is the SM, so restarting one restarts the other */
    bool drops_limit; /* ports keep a VLHighLimit of 0 */
    const char *folder;

    /* Around each sequence: an SM and an ibqos on the files in `folder`, with an empty journal. */
    void (*open)(struct world *world);
    void (*close)(struct world *world);
    struct sequence_reply (*run)(struct world *world, const char *line);
    void (*read_port)(struct world *world, const struct sequence_port *port,
                      struct sequence_tables *tables);
    /* The SL that the SA gives for this PathRecord, or -1. */
    int (*ask_sl)(struct world *world, const uint8_t record[SEQUENCE_PATH_BYTES]);
    void (*flap)(struct world *world, const char *host);
    void (*restart_ibqos)(struct world *world);
    void (*restart_sm)(struct world *world);
    void (*hang_up_sm)(struct world *world);
    /* No trial runs out between these two, and no command is run. The second lets a little time
     * pass, and is called until the trial is over. */
    void (*stop_time)(struct world *world);
    void (*pass_time)(struct world *world);
};

/* Plays seeds 1 to `seeds`. Prints the steps of each that fails, and returns how many did. */
unsigned sequences_play(struct world *world, unsigned seeds);
