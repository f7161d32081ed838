/* A port's tables as numbered slots, so that one loop can compare or copy all of them:
 * the low table, the high table, the limit, then an SL2VL row for each input port. */
#pragma once

#include "qos/fabric.h"

/* Equal values are equal pointers, and NULL is "nothing here". */
typedef const void *slot_value;

#define slot_each(slot, port, tables)                                                              \
    for (unsigned(slot) = 0, slots_ = slot_count(port, tables); (slot) < slots_; (slot)++)

/* The slots that may hold something: none of the rows, if `tables` has no row. */
unsigned slot_count(const struct port *port, const struct port_tables *tables);
enum table_kind slot_kind(unsigned slot);
unsigned slot_of_row(unsigned input);
slot_value slot_of_limit(int limit);

slot_value slot_get(const struct port_tables *tables, unsigned slot);
void slot_set(const struct port *port, struct port_tables *tables, unsigned slot, slot_value value);
/* As in opensm.conf, or "not read". */
struct table_text slot_format(enum table_kind kind, slot_value value);

void slots_clear_kind(struct port_tables *tables, enum table_kind kind);
/* Bit n: it holds something of table kind n. */
unsigned slots_kinds(const struct port *port, const struct port_tables *tables);
/* Copies from `from` the slots that are filled in `chosen`, leaving the rest of `to` alone. */
void slots_copy(const struct port *port, struct port_tables *to, const struct port_tables *from,
                const struct port_tables *chosen);
/* Bit n: a table of kind n is known in both, and differs. */
unsigned slots_differ(const struct port *port, const struct port_tables *a,
                      const struct port_tables *b);
