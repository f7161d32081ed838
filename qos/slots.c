#include "qos/slots.h"

#include <stdio.h>

/* A limit's value is its address in here. */
static const char limits[LIMIT_UNBOUNDED + 1];

unsigned slot_count(const struct port *port, const struct port_tables *tables)
{
    return TABLE_SL2VL + (tables->every_row || tables->rows ? port_input_count(port) : 0);
}

enum table_kind slot_kind(unsigned slot)
{
    return slot < TABLE_SL2VL ? (enum table_kind)slot : TABLE_SL2VL;
}

unsigned slot_of_row(unsigned input)
{
    return TABLE_SL2VL + input;
}

slot_value slot_of_limit(int limit)
{
    return limit == LIMIT_UNKNOWN ? NULL : &limits[limit];
}

static int limit_of(slot_value value)
{
    return value ? (int)((const char *)value - limits) : LIMIT_UNKNOWN;
}

slot_value slot_get(const struct port_tables *tables, unsigned slot)
{
    switch (slot) {
    case TABLE_LOW:
        return tables->low;
    case TABLE_HIGH:
        return tables->high;
    case TABLE_LIMIT:
        return slot_of_limit(tables->limit);
    default:
        return tables_row(tables, slot - TABLE_SL2VL);
    }
}

void slot_set(const struct port *port, struct port_tables *tables, unsigned slot, slot_value value)
{
    if (slot == TABLE_LOW)
        tables->low = value;
    else if (slot == TABLE_HIGH)
        tables->high = value;
    else if (slot == TABLE_LIMIT)
        tables->limit = limit_of(value);
    else
        tables_set_row(port, tables, slot - TABLE_SL2VL, value);
}

struct table_text slot_format(enum table_kind kind, slot_value value)
{
    struct table_text text = {"not read"};
    if (value && kind == TABLE_LIMIT)
        snprintf(text.text, sizeof text.text, "%d", limit_of(value));
    else if (value)
        text = kind == TABLE_SL2VL ? sl2vl_format(value) : vlarb_format(value);
    return text;
}

void slots_clear_kind(struct port_tables *tables, enum table_kind kind)
{
    if (kind != TABLE_SL2VL) {
        slot_set(NULL, tables, kind, NULL);
        return;
    }
    free(tables->rows);
    tables->rows = NULL;
    tables->every_row = NULL;
}

unsigned slots_kinds(const struct port *port, const struct port_tables *tables)
{
    unsigned kinds = 0;
    slot_each (slot, port, tables) {
        if (slot_get(tables, slot))
            kinds |= 1U << slot_kind(slot);
        if (kinds >> TABLE_SL2VL)
            break;
    }
    return kinds;
}

/* The row that every input has, if there is one. */
static const struct sl2vl *only_row(const struct port *port, const struct port_tables *tables)
{
    const struct sl2vl *first = tables_row(tables, 0);
    for (unsigned input = 1; tables->rows && first && input < port_input_count(port); input++)
        if (tables_row(tables, input) != first)
            return NULL;
    return first;
}

void slots_copy(const struct port *port, struct port_tables *to, const struct port_tables *from,
                const struct port_tables *chosen)
{
    unsigned slots = slot_count(port, chosen);
    const struct sl2vl *row = chosen->every_row ? only_row(port, from) : NULL;
    if (row) {
        slots_clear_kind(to, TABLE_SL2VL);
        to->every_row = row;
        slots = TABLE_SL2VL;
    }
    for (unsigned slot = 0; slot < slots; slot++)
        if (slot_get(chosen, slot))
            slot_set(port, to, slot, slot_get(from, slot));
}

unsigned slots_differ(const struct port *port, const struct port_tables *a,
                      const struct port_tables *b)
{
    unsigned kinds = 0;
    unsigned slots = a->rows || b->rows ? slot_count(port, a) : slot_of_row(1);
    for (unsigned slot = 0; slot < slots; slot++) {
        slot_value one = slot_get(a, slot), other = slot_get(b, slot);
        if (one && other && one != other)
            kinds |= 1U << slot_kind(slot);
    }
    return kinds;
}
