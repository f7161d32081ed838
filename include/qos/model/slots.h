/* A port's tables as numbered slots, so that one loop can compare or copy all of them:
 * the low table, the high table, the limit, then an SL2VL row for each input port. */
#pragma once

#include "qos/model/attributes.h"

/* Equal values are equal pointers, and NULL is "nothing here". */
typedef const void *slot_value;

enum {
    ALL_KINDS = (1 << TABLE_KINDS) - 1 /* a set of kinds has bit n for table kind n */
};

#define slot_each(slot, port, tables)                                                              \
    for (unsigned(slot) = 0, slots_ = slot_count(port, tables); (slot) < slots_; (slot)++)

/* The slots that may hold something: none of the rows, if `tables` has no row. */
unsigned slot_count(const struct port *port, const struct port_tables *tables);
enum table_kind slot_kind(unsigned slot);
unsigned slot_of_row(unsigned input);
slot_value slot_of_limit(int limit);

slot_value slot_get(const struct port_tables *tables, unsigned slot);
void slot_set(const struct port *port, struct port_tables *tables, unsigned slot, slot_value value);
/* Its draft where it has one and that is asked for, else what is live. */
slot_value port_slot(const struct port *port, enum stage stage, unsigned slot);
/* As in opensm.conf, or "not read". */
struct table_text slot_format(enum table_kind kind, slot_value value);

void slots_clear(struct port_tables *tables, unsigned kinds);
/* The first slot of a kind, which for SL2VL stands for every input. */
void slot_set_whole(struct port_tables *tables, enum table_kind kind, slot_value value);
/* NULL where the port has no such table. */
slot_value slot_fit(struct fabric *fabric, const struct port *port, enum table_kind kind,
                    slot_value value);
void slots_fit(struct fabric *fabric, const struct port *port, struct port_tables *tables);
/* Bit n: it holds something of table kind n. */
unsigned slots_kinds(const struct port_tables *tables);
/* Copies from `from` the slots that are filled in `chosen`, leaving the rest of `to` alone. */
void slots_copy(const struct port *port, struct port_tables *to, const struct port_tables *from,
                const struct port_tables *chosen);
/* Bit n: a table of kind n is known in both, and differs. */
unsigned slots_differ(const struct port *port, const struct port_tables *a,
                      const struct port_tables *b);

/* The kinds of `a` of which `b` has every value. */
unsigned slots_held(const struct port *port, const struct port_tables *a,
                    const struct port_tables *b);
/* Lays all that `from` has over `to`. */
void slots_overlay(const struct port *port, struct port_tables *to, const struct port_tables *from);
/* Empties the slots that are filled in `chosen`. */
void slots_remove(const struct port *port, struct port_tables *tables,
                  const struct port_tables *chosen);
/* Empties the slots in which `other` has the same value. */
void slots_remove_same(const struct port *port, struct port_tables *tables,
                       const struct port_tables *other);
