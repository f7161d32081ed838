#include "qos/model/slots.h"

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
    return limit == LIMIT_UNKNOWN ? NULL
                                  : port_attributes[TABLE_LIMIT].store(NULL, &(uint8_t){limit});
}

static int limit_of(slot_value value)
{
    return value ? *(const uint8_t *)value : LIMIT_UNKNOWN;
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

slot_value port_slot(const struct port *port, enum stage stage, unsigned slot)
{
    slot_value drafted = stage == STAGE_DRAFT ? slot_get(&port->draft, slot) : NULL;
    return drafted ? drafted : slot_get(&port->live, slot);
}

struct table_text slot_format(enum table_kind kind, slot_value value)
{
    return value ? port_attributes[kind].format(value) : (struct table_text){"not read"};
}

void slots_clear(struct port_tables *tables, unsigned kinds)
{
    for (enum table_kind kind = 0; kinds >> kind & ALL_KINDS >> kind; kind++)
        if (kinds >> kind & 1)
            slot_set_whole(tables, kind, NULL);
}

void slot_set_whole(struct port_tables *tables, enum table_kind kind, slot_value value)
{
    if (kind != TABLE_SL2VL) {
        slot_set(NULL, tables, kind, value);
        return;
    }
    if (tables->rows)
        free(tables->rows);
    tables->rows = NULL;
    tables->every_row = value;
}

slot_value slot_fit(struct fabric *fabric, const struct port *port, enum table_kind kind,
                    slot_value value)
{
    if (!value || !port_has_table(port, kind))
        return NULL;
    union table_value fitted = table_value_of(kind, value);
    if (port_attributes[kind].fit)
        port_attributes[kind].fit(&fitted, port, kind);
    return port_attributes[kind].store(fabric, &fitted);
}

void slots_fit(struct fabric *fabric, const struct port *port, struct port_tables *tables)
{
    for (enum table_kind kind = 0; kind < (tables->rows ? TABLE_SL2VL : TABLE_KINDS); kind++)
        slot_set_whole(tables, kind, slot_fit(fabric, port, kind, slot_get(tables, kind)));
    for (unsigned input = 0; tables->rows && input < port_input_count(port); input++)
        tables_set_row(port, tables, input,
                       slot_fit(fabric, port, TABLE_SL2VL, tables_row(tables, input)));
}

unsigned slots_kinds(const struct port_tables *tables)
{
    return (tables->low != NULL) << TABLE_LOW | (tables->high != NULL) << TABLE_HIGH |
           (tables->limit != LIMIT_UNKNOWN) << TABLE_LIMIT |
           (tables->every_row || tables->rows) << TABLE_SL2VL;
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

static void copy_every_row(const struct port *port, struct port_tables *to,
                           const struct port_tables *from)
{
    const struct sl2vl *row = only_row(port, from);
    if (row || !from->rows) {
        slot_set_whole(to, TABLE_SL2VL, row);
        return;
    }
    if (!to->rows)
        to->rows = xcalloc(port_input_count(port), sizeof *to->rows);
    memmove(to->rows, from->rows, port_input_count(port) * sizeof *to->rows);
    to->every_row = from->every_row;
}

/* This and slots_held() run several times a port for one key, so they spell the slots out. */
void slots_copy(const struct port *port, struct port_tables *to, const struct port_tables *from,
                const struct port_tables *chosen)
{
    if (chosen->low)
        to->low = from->low;
    if (chosen->high)
        to->high = from->high;
    if (chosen->limit != LIMIT_UNKNOWN)
        to->limit = from->limit;
    if (chosen->every_row) {
        copy_every_row(port, to, from);
        return;
    }
    for (unsigned input = 0; chosen->rows && input < port_input_count(port); input++)
        if (chosen->rows[input])
            tables_set_row(port, to, input, tables_row(from, input));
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

unsigned slots_held(const struct port *port, const struct port_tables *a,
                    const struct port_tables *b)
{
    bool rows = a->every_row || a->rows;
    unsigned inputs = a->rows || b->rows ? port_input_count(port) : 1;
    for (unsigned input = 0; rows && input < inputs; input++)
        rows = !tables_row(a, input) || tables_row(a, input) == tables_row(b, input);
    return (a->low && a->low == b->low) << TABLE_LOW |
           (a->high && a->high == b->high) << TABLE_HIGH |
           (a->limit != LIMIT_UNKNOWN && a->limit == b->limit) << TABLE_LIMIT |
           (rows ? 1U << TABLE_SL2VL : 0);
}

void slots_overlay(const struct port *port, struct port_tables *to, const struct port_tables *from)
{
    slots_copy(port, to, from, from);
}

void slots_remove(const struct port *port, struct port_tables *tables,
                  const struct port_tables *chosen)
{
    if (chosen->every_row)
        slots_clear(tables, slots_kinds(chosen));
    else
        slots_copy(port, tables, &NO_TABLES, chosen);
}

void slots_remove_same(const struct port *port, struct port_tables *tables,
                       const struct port_tables *other)
{
    slots_clear(tables, slots_held(port, tables, other));
    for (unsigned input = 0;
         (tables->rows || (tables->every_row && other->rows)) && input < port_input_count(port);
         input++)
        if (tables_row(tables, input) == tables_row(other, input))
            tables_set_row(port, tables, input, NULL);
}
