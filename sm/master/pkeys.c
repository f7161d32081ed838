/* P_Key tables: on end ports, and on the switch ports that guard them. */
#include "sm/master/visit.h"

#include <byteswap.h>
#include <endian.h>

enum {
    KEYS_PER_BLOCK = 32,
    MOST_SLOTS = 512, /* of a larger table, only these are used */
};

struct key_visit {
    uint16_t wanted[MOST_SLOTS], held[MOST_SLOTS], arranged[MOST_SLOTS];
    size_t count, slots, blocks;
    size_t block; /* the next to write */
};

bool pkeys_include(struct master *master, const struct port *port, unsigned pkey)
{
    vec_each (key, &managed_port(master, port)->pkeys)
        if (!((*key ^ pkey) & PKEY_MASK))
            return true;
    return false;
}

bool pkeys_shared(struct master *master, const struct port *a, const struct port *b)
{
    if (a == b)
        return true;
    const struct managed_port *other = managed_port(master, b);
    vec_each (mine, &managed_port(master, a)->pkeys)
        vec_each (theirs, &other->pkeys)
            if (!((*mine ^ *theirs) & PKEY_MASK) && (*mine | *theirs) & PKEY_FULL)
                return true;
    return false;
}

static size_t slots_of(const struct port *port)
{
    size_t slots = port_is_end(port) ? port->node->partition_cap : port->node->sw.enforcement_cap;
    return slots < MOST_SLOTS ? slots : MOST_SLOTS;
}

static bool has_keys(struct master *master, const struct port *port)
{
    (void)master;
    bool guards_host = port_is_linked(port) && port->peer->node->type != NODE_SWITCH;
    return (port_is_end(port) || guards_host) && slots_of(port);
}

static uint16_t *find(uint16_t *keys, size_t count, unsigned key, unsigned mask)
{
    for (size_t i = 0; i < count; i++)
        if (!((keys[i] ^ key) & mask))
            return &keys[i];
    return NULL;
}

/* Running queue pairs name a key by its slot, so one that stays must not move. Only slot 0 is
 * settled by the files. */
static void arrange(struct key_visit *keys)
{
    bool placed[MOST_SLOTS] = {true};
    keys->arranged[0] = keys->wanted[0];
    for (size_t slot = 1; slot < keys->slots; slot++) {
        const uint16_t *key = find(keys->wanted, keys->count, keys->held[slot], UINT16_MAX);
        if (!key)
            key = find(keys->wanted, keys->count, keys->held[slot], PKEY_MASK);
        if (key && !placed[key - keys->wanted]) {
            placed[key - keys->wanted] = true;
            keys->arranged[slot] = *key;
        }
    }
    for (size_t i = 0, slot = 1; i < keys->count; i++) {
        if (placed[i])
            continue;
        while (keys->arranged[slot])
            slot++;
        keys->arranged[slot] = keys->wanted[i];
    }
}

/* OpenSM on x86 fills the slots in this order, and a host should find the same under either. */
static int by_swapped_bytes(const void *a, const void *b)
{
    uint16_t first = *(const uint16_t *)a, second = *(const uint16_t *)b;
    int order = bswap_16(first & PKEY_MASK) - bswap_16(second & PKEY_MASK);
    return order ? order : first - second;
}

/* A switch that holds a full key lets the limited one through too. */
static void drop_covered_keys(struct key_visit *keys)
{
    size_t kept = 0;
    for (size_t i = 0; i < keys->count; i++) {
        unsigned key = keys->wanted[i];
        if (key & PKEY_FULL || !find(keys->wanted, keys->count, key | PKEY_FULL, UINT16_MAX))
            keys->wanted[kept++] = key;
    }
    keys->count = kept;
}

/* False if the port has these keys already. */
static bool plan(struct visit *visit, struct key_visit *keys)
{
    const struct port *port = visit->port;
    const struct managed_port *managed = visit->managed;
    keys->slots = slots_of(port);
    keys->blocks = (keys->slots + KEYS_PER_BLOCK - 1) / KEYS_PER_BLOCK;
    keys->count = subnet_pkeys(master_subnet(visit->master), port_is_end(port) ? port : port->peer,
                               keys->wanted, keys->slots);
    if (keys->count > keys->slots) {
        master_fault(visit->master, port, "it is in %zu partitions, and has room for %zu",
                     keys->count, keys->slots);
        keys->count = keys->slots;
    }
    if (!port_is_end(port))
        drop_covered_keys(keys);
    if (keys->count)
        qsort(keys->wanted + 1, keys->count - 1, sizeof *keys->wanted, by_swapped_bytes);
    return !managed->keyed || managed->pkeys.count != keys->count ||
           (keys->count &&
            memcmp(managed->pkeys.at, keys->wanted, keys->count * sizeof *keys->wanted) != 0);
}

static uint32_t block_modifier(const struct port *port, size_t block)
{
    return (port->node->type == NODE_SWITCH ? (uint32_t)port->number << 16 : 0) | block;
}

static bool block_differs(const struct key_visit *keys, size_t block)
{
    size_t first = block * KEYS_PER_BLOCK;
    return memcmp(&keys->held[first], &keys->arranged[first], BLOCK_BYTES) != 0;
}

static void finish(struct managed_port *managed, const struct key_visit *keys)
{
    managed->pkeys.count = 0;
    for (size_t i = 0; i < keys->count; i++)
        *vec_add(&managed->pkeys) = keys->wanted[i];
    managed->keyed = true;
}

/* Reads every block, then writes those that have to change. */
static bool keys_next(struct visit *visit, struct mad_request *request)
{
    struct key_visit *keys = visit->scratch;
    if (visit->step == 0 && !plan(visit, keys))
        return false;
    visit->managed->keyed = false;
    if (visit->step < keys->blocks) {
        smp_get(request, visit->port, IB_ATTR_PKEY_TBL, block_modifier(visit->port, visit->step));
        return true;
    }
    if (visit->step == keys->blocks)
        arrange(keys);
    while (keys->block < keys->blocks && !block_differs(keys, keys->block))
        keys->block++;
    if (keys->block == keys->blocks) {
        finish(visit->managed, keys);
        return false;
    }
    uint16_t wire[KEYS_PER_BLOCK];
    for (size_t i = 0; i < KEYS_PER_BLOCK; i++)
        wire[i] = htobe16(keys->arranged[keys->block * KEYS_PER_BLOCK + i]);
    memcpy(request->payload, wire, sizeof wire);
    smp_put(request, visit->port, IB_ATTR_PKEY_TBL, block_modifier(visit->port, keys->block));
    return true;
}

static bool keys_done(struct visit *visit, const uint8_t *payload)
{
    struct key_visit *keys = visit->scratch;
    bool reading = visit->step < keys->blocks;
    size_t block = reading ? visit->step : keys->block, first = block * KEYS_PER_BLOCK;
    uint16_t wire[KEYS_PER_BLOCK];
    memcpy(wire, payload, sizeof wire);
    for (size_t i = 0; i < KEYS_PER_BLOCK && first + i < keys->slots; i++)
        keys->held[first + i] = be16toh(wire[i]) & PKEY_MASK ? be16toh(wire[i]) : 0;
    return reading || !block_differs(keys, block);
}

void pkeys_program(struct master *master)
{
    static const struct visitor keys = {"P_Key table", sizeof(struct key_visit), keys_next,
                                        keys_done};
    visit_ports(master, has_keys, &keys, NULL);
}
