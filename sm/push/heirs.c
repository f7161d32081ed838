/* Undoing a push on the ports that came up after it, and got its tables from the embedded master.
 */
#include "sm/push/pusher.h"

#include "sm/master.h"

/* An inherited SL2VL row stands for every input, so the first slot of each kind is enough. */
static void set_whole(const struct port *port, struct port_tables *tables, enum table_kind kind,
                      slot_value value)
{
    if (kind == TABLE_SL2VL)
        tables->every_row = value;
    else
        slot_set(port, tables, kind, value);
}

static slot_value fitted(struct fabric *fabric, const struct port *port, enum table_kind kind,
                         slot_value value)
{
    if (kind == TABLE_SL2VL)
        return fabric_fit_row(fabric, port, value);
    return kind == TABLE_LIMIT ? value : fabric_fit_vlarb(fabric, port, kind, value);
}

/* It goes where the others of its type go: to an earlier push, or else to the files. */
static void add_heir(struct attempt *attempt, struct port *port, const struct port_change *model,
                     struct plan *heirs)
{
    struct session *session = attempt->session;
    const struct port_tables *inherited = master_inherited(session->master, port);
    struct port_tables files = {.limit = LIMIT_UNKNOWN};
    pusher_saved_tables(attempt->pusher, port, &files);
    struct port_change *change = plan_add(heirs, port);
    change->ours = model->ours;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        slot_value held = slot_get(inherited, kind), by_files = slot_get(&files, kind);
        slot_value restored = fitted(session->fabric, port, kind, slot_get(&model->after, kind));
        if (!held || held != slot_get(&port->pushed, kind) ||
            held != fitted(session->fabric, port, kind, slot_get(&model->before, kind)))
            continue;
        set_whole(port, &change->before, kind, held);
        set_whole(port, &change->after, kind,
                  by_files && !(model->ours >> kind & 1) ? by_files : restored);
    }
    tables_clear(&files);
    if (tables_are_empty(&change->after))
        plan_drop_last(heirs);
}

void heirs_add_to_undo(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct plan *plan = &attempt->record.plan, heirs = {0};
    if (!master_is_active(session->master))
        return;
    const struct port_change *models[PORT_TYPES] = {NULL};
    bool *planned = xcalloc(session->fabric->ports.count, sizeof *planned);
    vec_each (change, plan) {
        const struct port_change **model = &models[port_type_of(change->port)];
        planned[change->port->index] = true;
        if (!*model || change->port->vls > (*model)->port->vls)
            *model = change;
    }
    fabric_each_port (port, session->fabric)
        if (!planned[port->index] && models[port_type_of(port)] &&
            !tables_are_empty(master_inherited(session->master, port)))
            add_heir(attempt, port, models[port_type_of(port)], &heirs);
    free(planned);
    vec_each (change, &heirs)
        *vec_add(plan) = *change;
    vec_free(&heirs);
    plan_sort(plan);
}

void heirs_note_restored(struct attempt *attempt, const struct port_change *change)
{
    if (!master_is_active(attempt->session->master))
        return;
    struct port_tables *inherited = master_inherited(attempt->session->master, change->port);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (slot_get(inherited, kind) &&
            slot_get(inherited, kind) == slot_get(&change->before, kind))
            set_whole(change->port, inherited, kind, slot_get(&change->port->pushed, kind));
}
