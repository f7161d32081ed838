#include "qos/draft.h"

#include "qos/slots.h"

static void note_edit(struct fabric *fabric, const struct port *port)
{
    fabric->edited.at[port->index] = !tables_are_empty(&port->draft);
    fabric->draft_revision++;
}

void draft_set_slot(struct fabric *fabric, struct port *port, unsigned slot, slot_value value)
{
    slot_value live = slot_get(&port->live, slot);
    slot_set(port, &port->draft, slot, value == live ? NULL : value);
    slot_set(port, &port->base, slot, value == live ? NULL : live);
    note_edit(fabric, port);
}

void draft_set_vlarb(struct fabric *fabric, struct port *port, enum table_kind kind,
                     const struct vlarb *table)
{
    draft_set_slot(fabric, port, kind, fabric_vlarb(fabric, table));
}

void draft_set_limit(struct fabric *fabric, struct port *port, unsigned limit)
{
    draft_set_slot(fabric, port, TABLE_LIMIT, slot_of_limit((int)limit));
}

static bool rows_are_live(const struct port *port)
{
    unsigned inputs = port->draft.rows || port->live.rows ? port_input_count(port) : 1;
    for (unsigned input = 0; input < inputs; input++) {
        const struct sl2vl *row = tables_row(&port->draft, input);
        if (row && row != tables_row(&port->live, input))
            return false;
    }
    return true;
}

void draft_set_row(struct fabric *fabric, struct port *port, int input, const struct sl2vl *row)
{
    const struct sl2vl *stored = fabric_sl2vl(fabric, row);
    if (input == EVERY_INPUT || port_input_count(port) == 1) {
        draft_revert_table(fabric, port, TABLE_SL2VL);
        port->draft.every_row = stored;
        slots_copy(port, &port->base, &port->live,
                   &(struct port_tables){.limit = LIMIT_UNKNOWN, .every_row = stored});
        note_edit(fabric, port);
    } else {
        draft_set_slot(fabric, port, slot_of_row(input), stored);
    }
    if (rows_are_live(port))
        draft_revert_table(fabric, port, TABLE_SL2VL);
}

void draft_revert_table(struct fabric *fabric, struct port *port, enum table_kind kind)
{
    slots_clear_kind(&port->draft, kind);
    slots_clear_kind(&port->base, kind);
    note_edit(fabric, port);
}

void draft_revert(struct fabric *fabric, struct port *port)
{
    tables_clear(&port->draft);
    tables_clear(&port->base);
    note_edit(fabric, port);
}

void draft_settle(struct fabric *fabric, struct port *port, const struct port_tables *written)
{
    slot_each (slot, port, written)
        if (slot_get(written, slot) && slot_get(&port->draft, slot))
            slot_set(port, &port->base, slot, slot_get(&port->live, slot));
    for (enum table_kind kind = 0; kind < TABLE_SL2VL; kind++)
        if (slot_get(&port->draft, kind) == slot_get(&port->live, kind))
            draft_revert_table(fabric, port, kind);
    if (!(port->draft.every_row || port->draft.rows) || rows_are_live(port))
        draft_revert_table(fabric, port, TABLE_SL2VL);
}

size_t draft_count_ports(const struct fabric *fabric)
{
    size_t count = 0;
    vec_each (edited, &fabric->edited)
        count += *edited;
    return count;
}
