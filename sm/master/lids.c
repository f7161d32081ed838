/* Choosing LIDs: a port keeps the one that it has, else gets the one that it had, else a new one.
 */
#include "lids.h"

#include "qos/base/file.h"

#include <errno.h>
#include <inttypes.h>

struct assignment {
    struct master *master;
    struct guid2lid *cache;
    struct map remembered;     /* GUID to its place in cache->owner */
    struct port_list unplaced; /* end ports with no LID yet */
    unsigned limit;            /* the highest LID that every switch can forward */
    unsigned next_unused, next_free;
    bool taken[FABRIC_MAX_LID + 1];
};

/* One host may manage a subnet on each of its ports. */
static struct label guid2lid_file_name(const struct master *master)
{
    return label_printf("lids-%016" PRIx64, master_port(master)->guid);
}

bool lids_load(struct master *master, struct error *error)
{
    struct state *state = master->session->state;
    struct label name = guid2lid_file_name(master);
    struct error cause;
    size_t length;
    master->lids = xcalloc(1, sizeof *master->lids);
    char *text;
    without_lock (&master->session->lock)
        text = state_read(state, name.text, FILE_SIZE_LIMIT, &length, &cause);
    if (!text && cause.code == ENOENT)
        return true;
    enum guid2lid_reading reading =
        text ? guid2lid_parse(master->lids, text, length, &cause) : GUID2LID_DAMAGED;
    free(text);
    if (reading == GUID2LID_NEWER)
        return fail(error, "%s/%s: %s; use a newer ibqos, or move that file away",
                    state_path(state), name.text, cause.text);
    if (reading == GUID2LID_DAMAGED)
        session_log(master->session, SEVERITY_WARNING,
                    "%s/%s: %s; ports that have lost their LID may get another", state_path(state),
                    name.text, cause.text);
    master->lids->unsaved = reading == GUID2LID_DAMAGED;
    return true;
}

static void save(struct master *master)
{
    struct error error;
    char *text = guid2lid_format(master->lids);
    struct label name = guid2lid_file_name(master);
    bool saved;
    master->lids->unsaved = false;
    without_lock (&master->session->lock)
        saved = state_replace(master->session->state, name.text, text, strlen(text), &error);
    if (!saved && !master->lids->failing)
        session_log(master->session, SEVERITY_WARNING, "LIDs will not be remembered: %s",
                    error.text);
    master->lids->failing = !saved;
    free(text);
}

/* Each of these proposes a LID, or 0. */
typedef unsigned lid_source(struct assignment *assignment, const struct port *port);

static unsigned remembered_lid(struct assignment *assignment, const struct port *port)
{
    const uint64_t *owner = map_get(&assignment->remembered, port->guid);
    return owner && *owner == port->guid ? owner - assignment->cache->owner : 0;
}

static unsigned given_lid(struct assignment *assignment, const struct port *port)
{
    unsigned lid = managed_port(assignment->master, port)->lid;
    return assignment->cache->owner[lid] == port->guid ? lid : 0;
}

/* Of two ports that claim one LID, the one that is on record keeps it. */
static unsigned confirmed_lid(struct assignment *assignment, const struct port *port)
{
    return remembered_lid(assignment, port) == port->lid ? port->lid : 0;
}

static unsigned current_lid(struct assignment *assignment, const struct port *port)
{
    (void)assignment;
    return port->lid;
}

static unsigned unused_lid(struct assignment *assignment, const struct port *port)
{
    (void)port;
    unsigned *lid = &assignment->next_unused;
    while (*lid <= assignment->limit && (assignment->taken[*lid] || assignment->cache->owner[*lid]))
        ++*lid;
    return *lid;
}

static unsigned absent_ports_lid(struct assignment *assignment, const struct port *port)
{
    (void)port;
    unsigned *lid = &assignment->next_free;
    while (*lid <= assignment->limit && assignment->taken[*lid])
        ++*lid;
    return *lid;
}

static void give(struct assignment *assignment, const struct port *port, unsigned lid)
{
    struct guid2lid *cache = assignment->cache;
    unsigned former = remembered_lid(assignment, port);
    cache->unsaved |= cache->owner[lid] != port->guid;
    if (!assignment->taken[former])
        cache->owner[former] = 0;
    cache->owner[lid] = port->guid;
    assignment->taken[lid] = true;
    managed_port(assignment->master, port)->lid = lid;
    if (lid > assignment->master->top_lid)
        assignment->master->top_lid = lid;
}

static void place(struct assignment *assignment, lid_source *source)
{
    size_t left = 0;
    vec_each (port, &assignment->unplaced) {
        unsigned lid = source(assignment, *port);
        if (lid && lid <= assignment->limit && !assignment->taken[lid])
            give(assignment, *port, lid);
        else
            assignment->unplaced.at[left++] = *port;
    }
    assignment->unplaced.count = left;
}

static unsigned forwarding_limit(const struct fabric *fabric)
{
    unsigned limit = FABRIC_MAX_LID;
    fabric_each_node (node, fabric)
        if (node->type == NODE_SWITCH && node->sw.linear_cap && node->sw.linear_cap <= limit)
            limit = node->sw.linear_cap - 1;
    return limit;
}

void lids_assign(struct master *master)
{
    static lid_source *const sources[] = {given_lid,      confirmed_lid, current_lid,
                                          remembered_lid, unused_lid,    absent_ports_lid};
    struct assignment *assignment = xcalloc(1, sizeof *assignment);
    assignment->master = master;
    assignment->cache = master->lids;
    assignment->limit = forwarding_limit(master->fabric);
    assignment->next_unused = assignment->next_free = 1;
    for (unsigned lid = 1; lid <= FABRIC_MAX_LID; lid++)
        if (master->lids->owner[lid])
            map_put(&assignment->remembered, master->lids->owner[lid], &master->lids->owner[lid]);
    fabric_each_port (port, master->fabric)
        if (port_is_end(port))
            *vec_add(&assignment->unplaced) = port;

    /* The top never falls, so that a host that leaves does not cost a Set on every switch. */
    if (master->top_lid > assignment->limit)
        master->top_lid = assignment->limit;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        place(assignment, sources[i]);
    vec_each (port, &assignment->unplaced) {
        managed_port(master, *port)->lid = 0;
        master_fault(master, *port, "no LID is left: the switches forward %s at most",
                     text_count(assignment->limit, "LID").text);
    }
    if (master->lids->unsaved || master->lids->failing)
        save(master);
    vec_free(&assignment->unplaced);
    map_clear(&assignment->remembered, NULL);
    free(assignment);
}
