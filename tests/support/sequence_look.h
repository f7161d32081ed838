/* What can be seen of a sequence's world from outside ibqos. */
#pragma once

#include "qos/config.h"
#include "support/sequence.h"

/* A cell is one table or SL2VL row of a port, or the SL of a service. */
enum {
    PORT_SLOTS = TABLE_SL2VL + SEQUENCE_INPUTS,
    PORT_CELLS = SEQUENCE_PORTS * PORT_SLOTS,
    SERVICES = 3,
    CELLS = PORT_CELLS + SERVICES,
    LOOK_TEXT_BYTES = 16384,
};

#define each_cell(cell) for (unsigned(cell) = 0; (cell) < CELLS; (cell)++)
#define each_port_cell(cell) for (unsigned(cell) = 0; (cell) < PORT_CELLS; (cell)++)

/* Values as they are typed. An empty one is a row that the port lacks, or no opinion. */
struct cells {
    struct label at[CELLS];
};

struct look {
    struct cells live;  /* on the ports and in the SA */
    struct cells filed; /* what the files on disk give */
    char text[CONFIG_FILES][LOOK_TEXT_BYTES];
};

const struct sequence_port *cell_port(unsigned cell);
enum table_kind cell_kind(unsigned cell);
unsigned cell_service_id(unsigned cell);
struct label cell_name(unsigned cell);
bool cell_is_in(unsigned cell, const char *target);
bool cell_differs(const struct cells *a, const struct cells *b, unsigned cell);

void look_take(struct world *world, struct look *look);
void look_write_file(const struct world *world, enum config_file file, const char *text);
bool look_same_files(const struct look *a, const struct look *b);
/* In any order, since a key that is put back may get another place. */
bool look_same_lines(const struct look *a, const struct look *b);
