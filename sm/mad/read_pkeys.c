/* Reading end ports' P_Key tables. */
#include "qos/config/partitions.h"
#include "sm/mad/read.h"
#include "sm/mad/smp.h"

enum {
    KEYS_PER_BLOCK = 32
};

struct key_reading {
    struct fabric *fabric;
    const struct progress *progress;
    VEC(struct key_cursor {
        struct port *port;
        struct pkey_table *table; /* so far; NULL once it is stored or given up */
        unsigned room;
    })
    cursors;
};

static bool next_block(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct key_reading *reading = context;
    struct key_cursor *cursor = &reading->cursors.at[item];
    if (!cursor->table || (reading->progress && reading->progress->cancelled))
        return false;
    smp_get(request, cursor->port, IB_ATTR_PKEY_TBL, step);
    return true;
}

static void store(struct fabric *fabric, struct port *port, const struct pkey_table *table)
{
    size_t size = sizeof *table + table->count * sizeof *table->key;
    if (port->pkeys && port->pkeys->count == table->count && !memcmp(port->pkeys, table, size))
        return;
    free(port->pkeys);
    port->pkeys = memcpy(xcalloc(1, size), table, size);
    fabric->live_revision++;
}

static void done_block(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct key_reading *reading = context;
    struct key_cursor *cursor = &reading->cursors.at[item];
    bool read = reply->outcome == MAD_OK;
    unsigned index = step * KEYS_PER_BLOCK;
    for (size_t i = 0; read && i < KEYS_PER_BLOCK && index < cursor->room; i++, index++) {
        uint16_t key = reply->payload[2 * i] << 8 | reply->payload[2 * i + 1];
        if (key & PKEY_MASK) {
            cursor->table->key[index] = key;
            cursor->table->count = index + 1;
        }
    }
    if (read && index < cursor->room)
        return;
    if (read)
        store(reading->fabric, cursor->port, cursor->table);
    free(cursor->table);
    cursor->table = NULL;
}

void read_pkeys(struct session *session, const struct port_list *ports, enum mad_priority priority,
                const struct progress *progress)
{
    struct key_reading reading = {session->fabric, progress};
    if (!session->engine)
        return;
    vec_each (port, ports ? ports : &session->fabric->ports) {
        const struct node *node = (*port)->node;
        size_t size = sizeof(struct pkey_table) + node->partition_cap * sizeof(uint16_t);
        if (port_has_own_pkeys(*port) && node->present && !node->stale && (*port)->route)
            *vec_add(&reading.cursors) =
                (struct key_cursor){*port, xcalloc(1, size), node->partition_cap};
    }
    if (reading.cursors.count)
        engine_run(session->engine, &(struct mad_batch){.items = reading.cursors.count,
                                                        .priority = priority,
                                                        .context = &reading,
                                                        .next = next_block,
                                                        .done = done_block});
    vec_each (cursor, &reading.cursors)
        free(cursor->table);
    vec_free(&reading.cursors);
}
